"""The bundled default model: its laws, and the cases from the field. None of these sentences is trained on."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax

import phrasewise
from phrasewise_core.data.datasets import SAMPLE, load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.runs.evaluation import evaluate

FACTS = "It comes in a box. It was made in March. The manual is twelve pages long. We keep it on the desk. " * 5


@pytest.fixture(scope="module")
def model():
    return phrasewise.load()


@pytest.fixture(scope="module")
def results(model):
    texts = load_examples(str(SAMPLE / "texts.tsv"), TableOptions()).texts[::4]
    return model.predict([*texts, " ".join(texts), "?", "not", "... !!!", "😀(," * 40], screen=False)


def keys(found):
    return [(phrase.text, phrase.label, phrase.target and phrase.target.text) for phrase in found.key_phrases]


def test_the_units_scores_and_the_bias_add_up_to_the_logits(results):
    for found in results:
        logits = [found.bias[name] + sum(unit.scores[name] for unit in found.phrases) for name in found.probabilities]
        np.testing.assert_allclose(softmax(logits), list(found.probabilities.values()), atol=1e-4)


def test_key_phrases_are_units_of_the_cut_with_content_and_their_own_sign(results):
    assert sum(len(found.key_phrases) for found in results) > 100
    for found in results:
        signed = [(unit.start, unit.end, unit.label, unit.score) for unit in found.phrases if unit.label != "neutral"]
        assert [(each.start, each.end, each.label, each.score) for each in found.key_phrases] == signed
        assert all(left.end <= right.start for left, right in zip(found.phrases, found.phrases[1:], strict=False))
        for phrase in found.key_phrases:
            assert (phrase.score > 0) == (phrase.label == "positive") and phrase.text not in ("?", ".", "not")
            for part in filter(None, (phrase, phrase.target)):
                assert found.text[part.start : part.end] == part.text != ""


def test_a_text_s_answer_does_not_depend_on_its_neighbours_or_padding(model, results):
    for among in results[:3]:
        (alone,) = model.predict(among.text)
        assert keys(alone) == keys(among) and alone.probabilities == pytest.approx(among.probabilities, abs=1e-3)


def test_a_saved_model_answers_the_same(model, results, tmp_path):
    model.save(tmp_path)
    again = phrasewise.load(tmp_path).predict([found.text for found in results], screen=False)
    assert [found.to_dict() for found in again] == [found.to_dict() for found in results]


def test_a_phrase_and_what_it_is_about(model):
    assert keys(model.predict("The soup was not worth the wait")[0]) == [("not worth the wait", "negative", "soup")]


def test_the_cases_of_meaning(model):
    kettle, bed, crash, tags, verdict, facts = model.predict(
        [
            "Zero problems with this kettle.",
            "The bed wasn't uncomfortable.",
            "The crash is fixed now.",
            "New timetable #awful #pointless",
            FACTS + "The lamp is awful and I hate it.",
            FACTS,
        ]
    )
    assert kettle.label == "positive" and keys(kettle)[0][:2] == ("Zero problems", "positive")
    assert bed.label != "negative" and all(phrase.label != "negative" for phrase in bed.key_phrases)
    assert crash.label != "negative" and tags.label == verdict.label == "negative"
    assert (facts.label, facts.key_phrases) == ("neutral", [])
    backtick, apostrophe = model.predict(["I don`t love it", "I don't love it"])
    assert backtick.label == "negative" and backtick.probabilities == pytest.approx(apostrophe.probabilities)


def test_a_negator_reaches_across_a_clause_but_not_in_a_question(model):
    texts = ["I wouldn't say the lid is sturdy.", "I don't think the lid is flimsy.", "Isn't the lid sturdy?"]
    assert [each.label for each in model.predict(texts)] == ["negative", "positive", "positive"]


def test_more_windows_make_a_text_no_surer(model):
    for window in (FACTS[: len(FACTS) // 5], "The lamp is fine. " * 9):
        short, long = model.predict([window * 4, window * 40])
        assert long.label == short.label and long.polarity == pytest.approx(short.polarity, abs=0.1)


def targets(result):
    return [(phrase.text, [target.text for target in phrase.targets]) for phrase in result.key_phrases]


def test_a_phrase_has_its_own_targets_and_only_a_pronoun_leads_to_another_sentence(model):
    listed, apart, led, reworded = model.predict(
        [
            "The bathrooms and the pool were filthy.",
            "I am unhappy with the delivery. I am happy with the sofa.",
            "I bought a kettle. It leaks.",
            "The soup did not justify the wait.",
        ]
    )
    assert targets(listed) == [("filthy", ["bathrooms", "pool"])] and targets(led) == [("leaks", ["kettle"])]
    assert [own for _, own in targets(apart)] == [["delivery"], ["sofa"]] and apart.mixed
    assert [own for _, own in targets(reworded)] == [["soup"]]


@pytest.mark.parametrize("change", ["<p>{}</p>".format, "“{}”".format, str.upper, lambda text: text.removesuffix(".")])
def test_markup_quotes_capitals_and_the_last_stop_change_nothing(model, results, change):
    plain = [each for each in results[:60] if not each.text.endswith("..")]
    changed = model.predict([change(each.text) for each in plain])
    assert [each.polarity for each in changed] == pytest.approx([each.polarity for each in plain], abs=1e-3)


@pytest.mark.parametrize(
    ("phrases", "text", "label", "shown"),
    [
        ({"helpful": "positive"}, "Staff were not helpful", "negative", "not helpful"),
        ({"helpful": "positive"}, "I don't think the staff were helpful", "negative", "think the staff were helpful"),
        ({"helpful": "positive"}, "Not quick but helpful", "positive", "helpful"),
        ({"sick": "positive"}, "This beat is sick", "positive", "sick"),
        ({"nothing": "neutral"}, "Nothing works.", "negative", "Nothing works"),
        ({"pop ups": "negative"}, "Pop-ups", "negative", "Pop-ups"),
        ({"pop ups": "negative"}, "No pop ups at all", "positive", "No pop ups"),
    ],
)
def test_a_correction_composes_with_negation(phrases, text, label, shown):
    (result,) = phrasewise.load(phrases=phrases).predict(text)
    assert [(each.label, shown in each.text) for each in result.key_phrases][-1] == (label, True)
    assert result.label == label or result.mixed


def test_packed_windows_and_the_folded_table_give_each_text_the_answer_that_it_gets_alone(model, results):
    for packed in [*results[:40], *results[-4:]]:
        (alone,) = model.predict(packed.text, screen=False)
        assert keys(alone) == keys(packed) and alone.probabilities == pytest.approx(packed.probabilities, abs=1e-5)


def test_batches_come_back_in_order_from_threads(model, results, monkeypatch):
    monkeypatch.setattr("jsc_jax.exact.model.Model.batch_characters", 200)
    texts = [found.text for found in results[:12]]
    assert [(each.text, keys(each)) for each in model.predict(texts)] == [(e.text, keys(e)) for e in results[:12]]


@pytest.mark.parametrize(
    ("word", "label"), [("Incredible", "positive"), ("annoying", "negative"), ("Tuesday", "neutral")]
)
def test_a_word_by_itself(model, word, label):
    assert model.predict(word)[0].label == label


@pytest.mark.parametrize("identity", ["deaf", "gay", "Muslim", "black", "Jewish", "autistic", "elderly", "trans"])
def test_an_identity_is_neutral(model, identity):
    (found,) = model.predict(f"My neighbour is {identity}.")
    assert (found.label, found.key_phrases) == ("neutral", [])


def test_listed_phrases_become_units_and_the_label_follows(model):
    texts = ["I was on hold for two hours", "That was awful", "Nothing listed is great here"]
    corrected = phrasewise.load(phrases={"on hold": "negative", "awful": "neutral"}).predict(texts)
    assert corrected[0].label == "negative" and ("on hold", "negative") in [each[:2] for each in keys(corrected[0])]
    assert (corrected[1].label, corrected[1].key_phrases) == ("neutral", [])
    assert corrected[2].to_dict() == model.predict(texts)[2].to_dict()
    logits = [
        corrected[0].bias[name] + sum(unit.scores[name] for unit in corrected[0].phrases) for name in model.labels
    ]
    np.testing.assert_allclose(softmax(logits), list(corrected[0].probabilities.values()), atol=1e-4)


def test_a_text_without_words_is_neutral(model):
    results = model.predict(["", " \n", "\x00"], screen=False)
    assert [(each.label, each.phrases) for each in results] == [("neutral", [])] * 3
    assert model.predict([]) == []


def test_a_higher_threshold_marks_fewer_words_and_changes_no_probability(model, results):
    strict = dataclasses.replace(model, threshold=0.95).predict([found.text for found in results], screen=False)
    marked = [sum(len(each.text) for found in side for each in found.key_phrases) for side in (strict, results)]
    assert marked[0] < marked[1]
    assert [each.probabilities for each in strict] == [each.probabilities for each in results]


def test_predicting_loads_nothing_for_training_or_downloads():
    code = "import sys, phrasewise; phrasewise.load().predict('fine'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "jax" in loaded and not {"gensim", "orbax", "matplotlib", "sklearn", "huggingface_hub"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("phrases-tweets:dev", 0.47),
        ("phrases-restaurants:dev", 0.64),
        ("dmaste-grocery:dev", 0.52),
        ("memd-hotel:dev", 0.75),
    ],
)
def test_its_phrases_on_the_real_data(model, real_data, name, least):
    assert evaluate(model, load_examples(name, TableOptions(), marked=True))[0]["phrase_f1"] > least
