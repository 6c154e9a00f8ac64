from collections import Counter

import pytest

from pesn_jax import read_trees
from phrasewise_core.data import catalogue
from phrasewise_core.data.datasets import load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.pretrain import named_resources

pytestmark = pytest.mark.usefixtures("real_data")
COUNTS = {"train": [3640, 1458, 4586], "dev": [575, 340, 739], "test": [1572, 601, 1640]}


def counts(name):
    found = Counter(load_examples(str(name), TableOptions()).labels)
    return [found[label] for label in ("positive", "negative", "neutral")]


def test_semeval_releases(real_data):
    assert {split: counts(f"semeval2013:{split}") for split in COUNTS} == COUNTS
    assert sum(counts("semeval2016")) == 30_631
    escaped = sorted((real_data / "semeval2013" / "escaped").iterdir())
    assert sorted(map(counts, escaped)) == [COUNTS["dev"], COUNTS["train"]]


def test_the_treebank_round_trips():
    path = catalogue.paths("sst")[2]
    trees = read_trees(path)
    assert (len(trees), sum(len(tree.labels) for tree in trees)) == (2210, 82_600)
    assert "".join(f"{tree}\n" for tree in trees) == path.read_text("utf-8")


@pytest.mark.parametrize("name", ["hu-liu", "mpqa", "nrc-emotion", "nrc-hashtag", "nrc-sentiment140"])
def test_published_lexicons_agree_on_plain_words(name):
    lexicon, _ = named_resources.load_lexicon(name, "tweet")
    excellent, horrible = lexicon.scores[lexicon.index.word_rows(["excellent", "horrible"])]
    assert excellent > 0 > horrible


def test_semeval_2016_s_dates_stay_out_of_the_texts():
    assert not [text for text in load_examples("semeval2016", TableOptions()).texts if "+0000 2015" in text]


@pytest.mark.parametrize(("name", "sizes"), [("tweets", [5347, 667, 2416]), ("restaurants", [1266, 310, 492])])
def test_the_marked_phrases(real_data, name, sizes):
    if not (real_data / "phrases" / name).is_dir():
        pytest.skip("the marked phrases are not in PHRASEWISE_DATA")
    splits = [load_examples(f"phrases-{name}:{split}", TableOptions(), marked=True) for split in COUNTS]
    assert [sum(map(bool, split.spans)) for split in splits] == sizes
