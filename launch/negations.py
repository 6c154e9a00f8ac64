"""Short model-labelled texts in which a negator reverses a word, for training the bundled JSC.

The real training sets have few negated complaints, and without these the model reads *not bad* as negative.
"""

import itertools

import numpy as np

_SUBJECTS = ("that", "this", "it", "the film", "the food", "the service", "the battery", "my day", "the new album")
# Each frame is a plain wording, its negated wordings, and the favourable and unfavourable words that fit it.
_FRAMES = (
    (
        "{subject} is {word}",
        (
            "{subject} is not {word}",
            "{subject} was not {word}",
            "{subject} isn't {word}",
            "{subject} wasn't {word} at all",
            "it's not {word}",
            "not {word}",
            "not too {word}",
            "not {word} at all",
        ),
        "good great nice funny pleasant useful impressive enjoyable reliable interesting easy fresh",
        "bad terrible awful boring dull disappointing annoying ugly difficult slow useless shabby",
    ),
    (
        "I {word} {subject}",
        ("I don't {word} {subject}", "I do not {word} {subject}", "I didn't {word} {subject}"),
        "like love enjoy recommend",
        "hate dislike regret resent",
    ),
    (
        "{subject} had many {word}",
        ("no {word}", "no {word} so far", "{subject} had no {word}", "I have no {word}"),
        "benefits merits laughs",
        "problems complaints issues regrets",
    ),
)
_COPIES = 6


def examples() -> list[tuple[str, str]]:
    """Texts and labels, each wording several times with another subject, case or ending."""
    random, rows = np.random.default_rng(0), []
    for plain, negated, *words in _FRAMES:
        for wording, favourable in itertools.product((plain, *negated), (True, False)):
            label = "positive" if favourable == (wording == plain) else "negative"
            for word in words[not favourable].split() * _COPIES:
                text = wording.format(subject=random.choice(_SUBJECTS), word=word)
                rows.append((text if random.random() < 0.5 else f"{text[0].upper()}{text[1:]}.", label))
    return rows
