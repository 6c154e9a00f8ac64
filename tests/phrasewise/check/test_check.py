import json
import re

import numpy as np
import pytest

from phrasewise import models
from phrasewise.check.scoring import RULES, run_suite
from phrasewise.check.suite import cases, texts_and_words
from phrasewise.check.words import SLOTS
from phrasewise_core.errors import UserError
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.model import Model
from phrasewise_core.text.labels import STANDARD


class WordCounter(Model):
    """Knows the suite's opinion words and nothing else, so what it passes and fails is known."""

    save = None

    def score_batch(self, texts, explain):
        shares = []
        for text in texts:
            words = re.findall(r"\w+", text)
            lead = sum(
                (word in SLOTS["good"] + SLOTS["like"]) - (word in SLOTS["bad"] + SLOTS["dislike"]) for word in words
            )
            winners = [self.labels[-(lead > 0)]] if lead else ["neutral"] if len(self.labels) > 2 else self.labels
            shares.append([(name in winners) / len(winners) for name in self.labels])
        return Batch(texts, self.labels, np.array(shares))


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_a_word_counter_passes_and_fails_what_it_must(classes):
    rates = {
        name: each["pass_rate"] for name, each in run_suite(WordCounter(STANDARD[classes]))["capabilities"].items()
    }
    assert {name for name, rate in rates.items() if rate == 0} == {"negation", "time", "contrast"}
    assert {name for name, rate in rates.items() if 0 < rate < 1} == {"typos", "key_phrases"}


def test_the_command_prints_one_object_and_a_table(run, monkeypatch):
    monkeypatch.setattr(models, "load", lambda *_, **__: WordCounter(STANDARD[3]))
    done = run("phrasewise", "check")
    found = json.loads(done.stdout)
    assert found["capabilities"]["vocabulary"]["failures"] == []
    failure = found["capabilities"]["negation"]["failures"][0]
    assert (failure["expected"], failure["label"]) == ("not positive", "positive")
    assert re.search(r"negation +0% of 108", done.stderr)


def test_classes_of_the_users_own_are_refused():
    with pytest.raises(UserError, match="classes are ham, spam"):
        run_suite(WordCounter(("ham", "spam")))


def test_every_case_is_filled_in_has_a_rule_and_differs_from_the_text_beside_it():
    texts, words = texts_and_words()
    for case in (case for group in cases().values() for case in group):
        assert case.expected in RULES and case.text != case.beside and "{" not in case.text and case.text in texts
    assert all(word in " ".join(texts).lower() for word in words)
