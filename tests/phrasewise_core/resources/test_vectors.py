import struct

import pytest

from phrasewise_core.errors import UserError
from phrasewise_core.resources.vectors import Vectors, read_vectors
from phrasewise_core.text.tokens import phrase_words


def first_numbers(vectors, text):
    return vectors.at(vectors.index.word_rows(phrase_words(text, "tweet")))[:, 0].tolist()


def test_glove_s_placeholders_match_our_tokens(tmp_path):
    (tmp_path / "g.txt").write_text("<user> 1 0\n<url> 2 0\n<number> 3 0\n<smile> 4 0\n7 5 0\n:D 6 0\n")
    vectors = Vectors.from_arrays(read_vectors(tmp_path / "g.txt").to_arrays())
    assert first_numbers(vectors, "@ann https://a.b/c 3.50 120 :-) 7 :D 2nd") == [1, 2, 3, 3, 4, 5, 6, 0]


def test_without_the_placeholder_an_unknown_number_has_no_vector(tmp_path):
    (tmp_path / "g.txt").write_text("7 5 0\n")
    assert first_numbers(read_vectors(tmp_path / "g.txt"), "7 8") == [5, 0]


def test_a_fasttext_model_is_named(tmp_path):
    (tmp_path / "cc.bin").write_bytes(struct.pack("<4i", 793712314, 12, 300, 5))
    with pytest.raises(UserError, match=r"fastText.*\.vec"):
        read_vectors(tmp_path / "cc.bin")


@pytest.mark.parametrize("line_end", [b"", b"\n"])
def test_a_binary_word2vec_file_is_read_whole_or_refused(tmp_path, line_end):
    entries = (word.encode() + b" " + struct.pack("<2f", number, 0) for number, word in enumerate(["café", "ok"], 1))
    content = b"2 2\n" + line_end.join(entries)
    (tmp_path / "v.bin").write_bytes(content + line_end)
    assert first_numbers(read_vectors(tmp_path / "v.bin"), "ok café") == [2, 1]
    for damaged in (content[:-1], content[:-11], content[4:], b""):
        (tmp_path / "v.bin").write_bytes(damaged)
        with pytest.raises(UserError, match="not a whole binary"):
            read_vectors(tmp_path / "v.bin")
