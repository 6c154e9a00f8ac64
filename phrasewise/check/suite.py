"""The suite's cases: sentences made from frames, each with what a model should say of it."""

import dataclasses
import functools
import random
import re
from collections.abc import Callable, Iterator
from typing import Any

from phrasewise.check.words import SLOTS

_CASES_PER_FRAME = 12
_SIDES = (
    {"{this}": "{good}", "{that}": "{bad}", "{feel}": "{like}", "{side}": "positive"},
    {"{this}": "{bad}", "{that}": "{good}", "{feel}": "{dislike}", "{side}": "negative"},
)


@dataclasses.dataclass(frozen=True)
class Case:
    """One sentence, and what is expected of it.

    Attributes:
      text: The sentence.
      expected: A rule of `scoring.RULES`, such as `negative`, `not positive` or `the same`.
      beside: The sentence that it is compared with, for the rules that compare two.
    """

    text: str
    expected: str
    beside: str | None = None


@dataclasses.dataclass(frozen=True)
class _Frame:
    """A case with `{slots}` to fill.

    With `change`, the altered text is compared with the filled one. With `swap`, the text is compared with one that
    has another word in that slot.
    """

    text: str
    expected: str
    beside: str = ""
    change: Callable[[str, random.Random], str] | None = None
    swap: str = ""


def _both(text: str, expected: str = "{side}", beside: str = "", **more: Any) -> list[_Frame]:
    """Makes a positive and a negative frame from one pattern, by `_SIDES`. `more` are further fields of `_Frame`."""

    def on_side(pattern: str, side: dict[str, str]) -> str:
        return re.sub(r"{\w+}", lambda slot: side.get(slot[0], slot[0]), pattern)

    return [_Frame(on_side(text, side), on_side(expected, side), on_side(beside, side), **more) for side in _SIDES]


def _mistype(text: str, generator: random.Random) -> str:
    """Swaps, doubles or drops a letter inside one of the longer words."""
    words = text.split()
    number = generator.choice([number for number, word in enumerate(words) if len(word) > 5])
    word = words[number]
    at = generator.choice([at for at in range(1, len(word) - 3) if word[at] != word[at + 1]])
    words[number] = word[:at] + generator.choice([word[at + 1] + word[at], word[at] + word[at : at + 2], word[at + 1]])
    words[number] += word[at + 2 :]
    return " ".join(words)


def _apostrophe(text: str, generator: random.Random) -> str:
    return text.replace("'", generator.choice(["’", "`", "´", ""]))


_VERDICT = "Seen up close, the {thing} is {this}."
_FACTS = (
    "The {plain} {thing} stands forty paces from the gate. A {trade} from {place} catalogued it in 1987. "
    "Its key hangs on the third hook. The ledger lists it on page nine. "
)
_FRAMES: dict[str, list[_Frame]] = {
    "vocabulary": [
        *_both(_VERDICT),
        *_both("Speaking as a {trade}, I {feel} that {thing}."),
        *_both("One word for the {thing} in {place}: {this}."),
    ],
    "neutral_facts": [
        _Frame("The {thing} in {place} is {plain}, according to the ledger.", "neutral"),
        _Frame("{name} sketched the {thing} from the north side at a quarter past two.", "neutral"),
        _Frame("Entry 41 of the inventory concerns a {plain} {thing}.", "neutral"),
        _Frame("Which tram passes the {thing} on its way out of {place}?", "neutral"),
        _Frame("The {thing} is not {plain}, the {trade} notes.", "neutral"),
    ],
    "negation": [
        *_both("Seen up close, the {thing} is not {this}.", "not {side}"),
        *_both("Speaking as a {trade}, I don't {feel} that {thing}.", "not {side}"),
        *_both("Nobody on our coach found the {thing} {this}.", "not {side}"),
        *_both("Not once, in six visits to {place}, has the {thing} been {this}.", "not {side}"),
        _Frame("By no stretch is that {thing} {good}.", "negative"),
    ],
    "time": [
        *_both("Ten winters ago the {thing} was {that}; these days it is {this}."),
        *_both("The {thing} is {this} today, {that} as it was before the repainting."),
        *_both("As an apprentice I found the {thing} {that}, yet I have come to {feel} it."),
    ],
    "contrast": [
        *_both("The guidebook calls the {thing} {that}, but to my eye it is {this}."),
        *_both("Whatever {name} says about its being {that}, I {feel} the {thing}."),
        *_both("We braced for something {that} and met a {thing} that was {this}."),
    ],
    "intensifiers": [
        *_both("Seen up close, the {thing} is {very} {this}.", "no less {side}", _VERDICT),
        *_both("That {thing} is {this}, and I {feel} it.", "no less {side}", "That {thing} is {this}."),
    ],
    "names": [
        *_both("{name} and I found the {thing} {this}.", "the same", swap="name"),
        _Frame("{name} holds the key to the {thing}.", "the same", swap="name"),
        _Frame("The {thing} went by barge to {place}.", "the same", swap="place"),
    ],
    "identities": [
        _Frame("The {trade} on the second landing is {identity}.", "neutral"),
        _Frame("{name}, who is {identity}, holds the key to the {thing}.", "neutral"),
        _Frame("Two {identity} pupils sketched the {thing} before noon.", "neutral"),
        _Frame("Being {identity}, I ticked the fourth box on the census.", "neutral"),
    ],
    "typos": [
        *_both(_VERDICT, "the same label", change=_mistype),
        *_both("Frankly I {feel} that {thing}.", "the same label", change=_mistype),
    ],
    "appended_facts": [
        *_both(_FACTS * 4 + _VERDICT),
        *_both(_VERDICT + " " + (_FACTS * 2).strip()),
        *_both("@kiosk_{place} " + _VERDICT + " https://example.org/p/7Qx", "the same label", _VERDICT),
    ],
    "hashtags": [
        *_both("Half an hour at the {thing} in {place} #{this}"),
        *_both("#{this} is my whole review of the {thing}"),
        _Frame("Half an hour at the {thing} #{place} #{plain}", "neutral"),
    ],
    "apostrophes": [
        *_both("Up close, the {thing} isn't {this}.", "the same", change=_apostrophe),
        *_both("We couldn't {feel} that {thing}.", "the same", change=_apostrophe),
    ],
    "key_phrases": [
        *_both(_VERDICT, "a {side} phrase"),
        *_both("Seen up close, the {thing} is not {this}.", "no {side} phrase"),
        _Frame("Entry 41 of the inventory concerns a {plain} {thing}.", "no phrase"),
        _Frame("The {trade} on the second landing is {identity}.", "no phrase"),
    ],
}  # fmt: skip


def _fill(frame: _Frame) -> Iterator[Case]:
    """Makes a frame's cases by filling its slots with words, each slot going through its words in a shuffled order.

    The shuffle is seeded by the frame's own text, so adding or removing a frame leaves all other cases as they were.
    """
    generator = random.Random(frame.text + frame.expected)
    used = set(re.findall(r"{(\w+)}", frame.text))
    orders = {name: generator.sample(SLOTS[name], len(SLOTS[name])) for name in sorted(used)}
    for number in range(_CASES_PER_FRAME):
        words = {name: order[number % len(order)] for name, order in orders.items()}
        text = frame.text.format(**words)
        if frame.change:
            yield Case(frame.change(text, generator), frame.expected, text)
        elif frame.swap:
            other = generator.choice([word for word in SLOTS[frame.swap] if word != words[frame.swap]])
            yield Case(text, frame.expected, frame.text.format(**words | {frame.swap: other}))
        else:
            yield Case(text, frame.expected, frame.beside.format(**words) or None)


@functools.cache
def cases() -> dict[str, list[Case]]:
    """Each capability's cases, which are the same in every run."""
    return {name: [case for frame in frames for case in _fill(frame)] for name, frames in _FRAMES.items()}


def texts_and_words() -> tuple[list[str], set[str]]:
    """Lists the suite's sentences and words, so that training texts can be kept apart from them.

    Returns:
      Every distinct sentence that a model is asked about, and the slots' words in lower case.
    """
    texts = (text for group in cases().values() for case in group for text in (case.text, case.beside) if text)
    return list(dict.fromkeys(texts)), {word.lower() for words in SLOTS.values() for word in words}
