import gzip

import pytest

from phrasewise_core.errors import UserError
from phrasewise_core.io.files import open_output, read_lines, write_text


def test_a_name_that_ends_in_gz_is_packed_and_reads_back(tmp_path):
    write_text(tmp_path / "a.csv.gz", "é\r\nb\n")
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == "é\r\nb\n".encode()
    assert list(read_lines(tmp_path / "a.csv.gz")) == [(1, "é"), (2, "b")]


def test_an_interrupted_write_leaves_only_the_earlier_file(tmp_path):
    write_text(tmp_path / "a.txt", "earlier")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "a.txt") as stream:
        stream.write("later")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_stray_byte_is_found_on_its_line_and_no_flag_advised_that_would_garble_the_rest(tmp_path):
    (tmp_path / "a.txt").write_bytes("é\n".encode() * 9000 + b"\x92\n")
    with pytest.raises(UserError, match="line 9001.*would garble"):
        list(read_lines(tmp_path / "a.txt", ""))
    with pytest.raises(UserError, match="line 9001.*correct this one.$"):
        list(read_lines(tmp_path / "a.txt"))
