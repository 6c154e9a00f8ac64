import numpy as np
import pytest

import phrasewise
from phrasewise_core import UserError
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.predict.model import Corrected, Model
from phrasewise_core.predict.phrase_list import read_phrases
from phrasewise_core.protocols import KeyPhrase, Span
from phrasewise_core.text import labels

THREE = ("negative", "neutral", "positive")


class WordList(Model):
    """Calls a text negative if it says `sick`, and neutral otherwise."""

    save = None

    def score_batch(self, texts, explain):
        starts = [text.find("sick") for text in texts]
        shares = [[0.9, 0.08, 0.02] if start >= 0 else [0.001, 0.998, 0.001] for start in starts]
        keys = [[KeyPhrase("sick", start, start + 4, "negative", -1.0)] * (start >= 0) for start in starts]
        return Batch(texts, self.labels, np.array(shares), KeyPhraseColumns.of(keys))


def found_in(text, *phrases):
    return [text[span.start : span.end] for span in read_phrases(dict.fromkeys(phrases, "negative")).find(text)]


def test_phrases_match_as_whole_words_in_any_case_and_with_any_apostrophe():
    assert found_in("ON\n Hold! Not a lion holder, or on holdings", "on hold") == ["ON\n Hold"]
    assert found_in("won’t boot, WON`T BOOT, won't", "Won't boot", "won") == ["won’t boot", "WON`T BOOT"]
    assert found_in("Straße CAFE\u0301 👎 c++ (a.b) axb", "café", "👎", "C++", "a.b") == [
        "CAFE\u0301",
        "👎",
        "c++",
        "a.b",
    ]


def test_hyphens_and_spacing_do_not_matter_unless_they_make_another_word():
    spellings = ["Pop-ups", "pop  ups", "POPUPS", "#popups", "pop‑ups"]
    assert found_in(", ".join(spellings) + "; pop. Ups", "pop ups") == spellings
    assert found_in("check in, checkin, e-mail", "check-in", "email") == ["check in", "checkin", "e-mail"]
    assert found_in("notable, now here, not-able", "not able", "nowhere") == ["not-able"]


@pytest.mark.parametrize("name", ["jsc-english", "pesn-english"])
def test_a_listed_phrase_composes_with_negation_in_the_papers_models(name):
    model = phrasewise.load(name, phrases={"helpful": "positive", "on hold": "negative", "nothing": "neutral"})
    signs = {
        "The porter was helpful": 1,
        "The porter was not very helpful": -1,
        "I didn't find it helpful": -1,
        "Cheap and not only helpful": 1,
        "I was never on hold": 1,
        "I don't like being on hold": -1,
    }
    results = model.predict(signs.keys())
    assert {result.text: labels.sign(result.label) for result in results} == signs
    assert [(each.text, each.label) for each in results[1].key_phrases] == [("not very helpful", "negative")]
    assert model.predict("Nothing helps.") == phrasewise.load(name).predict("Nothing helps.")


def test_the_longest_of_overlapping_phrases_wins():
    assert found_in("put on hold for ages", "put on", "on hold for ages", "hold", "put") == ["put", "on hold for ages"]


@pytest.mark.parametrize(
    "content",
    [
        "on hold\tnegative\nsick\tneutral\n",
        "\ufeffphrase,label\r\non hold,Negative\r\n\r\nsick,neutral\r\n",
        "My list\nSentiment\tNote\tPhrase\nnegative\tthe word that most callers use\ton hold\nneutral\t\tsick\n",
        "review\tneutral\nlabel\tneutral\nsick\tneutral\non hold\tnegative\n",
        "sick;NEU\non hold;neg\n",
    ],
)
def test_a_table_reads_with_or_without_a_header(tmp_path, content):
    (tmp_path / "mine.txt").write_text(content, "utf-8", newline="")
    assert read_phrases(tmp_path / "mine.txt").find("sick on hold") == [Span(0, 4, "neutral"), Span(5, 12, "negative")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("on hold\tnegative\nsick\tnegatve\n", "line 2.*negatve.*negative, neutral or positive"),
        ("on hold\tnegatve\n", "line 1.*negatve"),
        ("on hold\tnegative\nsick\n", "line 2"),
        ("on hold\tnegative\nOn Hold\tpositive\n", "line 2.*already listed as negative"),
        ("on hold\n", "line 1.*no label"),
        ("phrase\tlabel\n", "lists no phrase"),
    ],
)
def test_a_bad_row_is_named(tmp_path, content, message):
    (tmp_path / "mine.tsv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_phrases(tmp_path / "mine.tsv")


def test_the_label_follows_the_listed_phrases_and_other_texts_are_untouched():
    texts = ["I was on hold", "sick beats", "sick of being on hold", "sickly", "plain"]
    model = Corrected.of(WordList(THREE), read_phrases({"on hold": "negative", "sick": "neutral"}))
    found = model.predict(texts)
    assert [each.label for each in found[:3]] == ["negative", "neutral", "negative"]
    assert [[phrase.text for phrase in each.key_phrases] for each in found[:3]] == [["on hold"], [], ["on hold"]]
    assert found[3:] == WordList(THREE).predict(texts[3:])
    assert next(model.classify(texts)).tolist() == [list(each.probabilities.values()) for each in found]


def test_a_model_without_polar_classes_is_refused():
    model = WordList(("billing", "delivery"))
    with pytest.raises(UserError, match="billing, delivery"):
        Corrected.of(model, read_phrases({"late": "negative"}))
