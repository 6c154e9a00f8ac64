import pytest

from phrasewise_core.errors import UserError
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.run_inputs import RunInputs


@pytest.fixture
def corpus(tmp_path):
    rows = ["fine day\tpositive", "grim day\tnegative", "Secret  word :)\tpositive"]
    (tmp_path / "corpus.tsv").write_text("text\tlabel\n" + "".join(f"{row}\n" for row in rows * 20))
    return str(tmp_path / "corpus.tsv")


def pmi_words(corpus, inputs):
    return set(named_resources.load_lexicon(f"pmi:{corpus}", "tweet", inputs=inputs)[0].index.words)


def test_held_out_texts_reach_neither_a_lexicon_nor_vectors(corpus):
    inputs = RunInputs(held_out=["secret WORD", "unrelated"])
    assert pmi_words(corpus, RunInputs()) - pmi_words(corpus, inputs) == {"secret", "word"}
    vectors, _ = named_resources.load_vectors(f"skipgram:{corpus}", "tweet", inputs)
    assert set(vectors.index.words) == {"", "fine", "grim", "day"}
    assert inputs.left_out == {corpus: 20}


def test_a_corpus_of_only_held_out_texts_is_refused_unless_they_are_trained_on_too(corpus):
    texts = ["fine day", "grim day", "secret word"]
    with pytest.raises(UserError, match="Every text of the corpus"):
        RunInputs(held_out=texts).corpus(corpus)
    assert "secret" in pmi_words(corpus, RunInputs(held_out=texts, trained=texts))


@pytest.mark.parametrize("checked_from_the_start", [False, True])
def test_a_run_resumes_with_the_corpus_that_it_began_with(corpus, tmp_path, checked_from_the_start):
    first = RunInputs(tmp_path, ["secret word"] if checked_from_the_start else [])
    before = pmi_words(corpus, first)
    if checked_from_the_start:
        first.keep()
    (tmp_path / "identity.json").write_text("{}")
    assert pmi_words(corpus, RunInputs(tmp_path, ["secret word"])) == before
    assert ("secret" in before) != checked_from_the_start


def test_a_released_run_gets_its_lexicon_tokenised_as_it_was(tmp_path):
    (tmp_path / "lexicon.tsv").write_text("don`t\t-1\n")
    (tmp_path / "identity.json").write_text('{"seed": 0}')
    found = [
        named_resources.load_lexicon(str(tmp_path / "lexicon.tsv"), "tweet", inputs=RunInputs(tmp_path, new_key=key))[0]
        for key in ("seed", "later")
    ]
    assert [next(lexicon.entries()).phrase for lexicon in found] == ["don't", "don ' t"]
