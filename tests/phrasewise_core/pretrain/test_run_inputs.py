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
    assert inputs.left_out == {corpus: 20}
    pytest.importorskip("gensim")
    vectors, _ = named_resources.load_vectors(f"skipgram:{corpus}", "tweet", inputs)
    assert set(vectors.index.words) == {"", "fine", "grim", "day"}


def test_a_corpus_of_only_held_out_texts_is_refused_unless_they_are_trained_on_too(corpus):
    texts = ["fine day", "grim day", "secret word"]
    with pytest.raises(UserError, match="Every text of the corpus"):
        RunInputs(held_out=texts).corpus(corpus)
    assert "secret" in pmi_words(corpus, RunInputs(held_out=texts, trained=texts))
