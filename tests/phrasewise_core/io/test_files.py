import gzip
import signal

import pytest

from phrasewise_core.errors import UserError
from phrasewise_core.io import interrupts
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


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_an_output_keeps_its_mode_and_is_private_while_it_is_written(tmp_path, mode):
    (tmp_path / "a.txt").touch()
    (tmp_path / "a.txt").chmod(mode)
    with open_output(tmp_path / "a.txt"):
        assert [path.stat().st_mode & 0o777 for path in tmp_path.glob(".*")] == [0o600]
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == mode


def test_a_hang_up_leaves_nothing_even_if_it_comes_twice(tmp_path):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    with pytest.raises(KeyboardInterrupt) as stop, interrupts.never_lost(), open_output(tmp_path / "a.txt"):
        try:
            signal.raise_signal(signal.SIGHUP)
        finally:
            signal.raise_signal(signal.SIGHUP)
    assert (interrupts.exit_status(stop.value), stop.value.__context__, list(tmp_path.iterdir())) == (129, None, [])


def test_a_hang_up_stays_ignored_under_nohup():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with interrupts.never_lost():
        during = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, earlier)
    assert during == signal.SIG_IGN


def test_a_stray_byte_is_found_on_its_line_and_no_flag_advised_that_would_garble_the_rest(tmp_path):
    (tmp_path / "a.txt").write_bytes("é\n".encode() * 9000 + b"\x92\n")
    with pytest.raises(UserError, match="line 9001.*would garble"):
        list(read_lines(tmp_path / "a.txt", ""))
    with pytest.raises(UserError, match="line 9001.*correct this one.$"):
        list(read_lines(tmp_path / "a.txt"))
