"""Generated texts that differ from one another in one respect, so that the model learns what decides a label.

Swapping a sign, adding a negation, or changing a duration or the order of then and now changes the label. Swapping an
identity, a name or a target, or adding facts, does not. Every text is a line in texts/'s format, and is model-labelled.
"""

import functools
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_HERE = Path(__file__).parent
_CHOICE, _SLOT = re.compile(r"\(([^()]*)\)"), re.compile(r"<([a-z ]+)>")
_TARGET, _PHRASE = re.compile(r"\{([^{}]+)\}"), re.compile(r"\[([+-])([^\[\]]+)\](\d?)")
_LINKING = r"\b(?:is|was|are|were|very|really|so|pretty|quite|extremely|feels|looks|seems)"
_PREDICATE = re.compile(rf"({_LINKING}) \[([+-])([a-z-]+)\](?=\d?(?:[.,!]| and | but |$))")
_SIGNED = {
    "+": {"good": "positive", "bad": "negative", "like": "positive verbs", "hate": "negative verbs"},
    "-": {"good": "negative", "bad": "positive", "like": "negative verbs", "hate": "positive verbs"},
    "0": {"good": "plain", "bad": "plain", "like": "plain verbs", "hate": "plain verbs"},
}
_SIGNED["+"] |= {"soon": "short waits", "lasting": "long lives"}
_SIGNED["-"] |= {"soon": "long waits", "lasting": "short lives"}
_DURATION = re.compile("<soon>|<lasting>")
_OPPOSITE = {"+": "-", "-": "+"}


def _entries(name: str) -> list[str]:
    return [line for line in (_HERE / name).read_text("utf-8").splitlines() if line and not line.startswith("#")]


@functools.cache
def frames() -> list[str]:
    return _entries("frames.txt")


@functools.cache
def slots() -> dict[str, list[str]]:
    """The words of each slot, as words.txt lists them."""
    listed = (line.partition(": ") for line in _entries("words.txt"))
    # A bar inside brackets belongs to a choice.
    return {
        name: words.split("|") if "signs" in name else re.split(r"\|(?![^()]*\))", words) for name, _, words in listed
    }


def _flipped(line: str) -> str:
    return _OPPOSITE[line[0]] + _PHRASE.sub(lambda mark: f"[{_OPPOSITE[mark[1]]}{mark[2]}]{mark[3]}", line[1:])


def _joined(label: str, lines: Sequence[str]) -> str:
    """Several texts as one, with their links renumbered."""
    parts, targets = [], 0
    for line in lines:
        text = _PHRASE.sub(lambda m, n=targets: f"[{m[1]}{m[2]}]{int(m[3]) + n if m[3] else ''}", line[2:])  # type: ignore[misc]
        parts.append(text if text[-1] in ".!?" else f"{text}.")
        targets += len(_TARGET.findall(line))
    return f"{label} {' '.join(parts)}"


def phrases_alone(lines: Sequence[str]) -> list[str]:
    """Each marked phrase as a text of its own, unless the lines give it both signs."""
    found = {(mark[1], mark[2]) for line in lines for mark in _PHRASE.finditer(line)}
    return sorted(f"{sign} [{sign}{phrase}]" for sign, phrase in found if (_OPPOSITE[sign], phrase) not in found)


class Generator:
    """Makes counterfactuals from the frames and from written lines.

    Args:
      lines: Texts in the format of texts/.
      rarest: Further words for any slots, such as `positive` and `negative`.
      seed: For every choice.
    """

    def __init__(self, lines: Sequence[str], rarest: dict[str, list[str]], seed: int) -> None:
        self._random, self._lines = random.Random(seed), lines
        self._by_label = {label: [line for line in lines if line[0] == label] for label in "+-0"}
        self._predicates = [line for line in lines if _PREDICATE.search(line)]
        found = {(mark[2], mark[3]) for line in lines for mark in _PREDICATE.finditer(line)}
        self._rare = {
            name: sorted({word for sign, word in found if sign == mark and (_OPPOSITE[mark], word) not in found})
            for name, mark in (("positive", "+"), ("negative", "-"))
        }
        self._rarest = rarest
        self._facts = [frame for frame in frames() if frame[0] == "0"]
        self._rare["thing"] = sorted({target for line in lines for target in _TARGET.findall(line) if target.islower()})

    def _word(self, slot: str) -> str:
        """One of a slot's own words or, more often, of the wider lists that it has."""
        lists = [slots()[slot], *(each[slot] for each in (self._rare, self._rarest) if each.get(slot))]
        return self._random.choice(self._random.choices(lists, [3, 3, 2][: len(lists)])[0])

    def _fill(self, frame: str, label: str) -> str:
        while _CHOICE.search(frame) or _SLOT.search(frame):
            frame = _CHOICE.sub(lambda choice: self._random.choice(choice[1].split("|")), frame)
            if not _CHOICE.search(frame):
                frame = _SLOT.sub(lambda slot: self._word(_SIGNED[label].get(slot[1], slot[1])), frame)
        return re.sub(r"\ba (?=(?:\[[+-])?[aeiouAEIOU])", "an ", " ".join(frame.split()))

    def framed(self) -> Iterator[str]:
        """A frame as a positive text, as a negative one, and now and then with nothing but plain words."""
        frame = self._random.choice(frames())
        if frame[0] == "0":
            yield from (self._fill(frame, "0") for _ in range(3))
            return
        yield from (self._fill(frame, "+"), self._fill(_flipped(frame), "-"))
        if self._random.random() < 0.8 and not _DURATION.search(frame):
            yield "0" + _TARGET.sub(r"\1", _PHRASE.sub(r"\2", self._fill(frame.replace("<very>", ""), "0")))[1:]

    def reworded(self, line: str = "") -> Iterator[str]:
        """A line, by default a written one, with other adjectives and perhaps other targets, and then negated."""
        line = line or self._random.choice(self._predicates)
        if self._random.random() < 0.5:
            line = _TARGET.sub(lambda _: f"{{{self._word('thing')}}}", line)

        def adjective(sign: str) -> str:
            return self._word(_SIGNED[sign]["good"])

        yield _PREDICATE.sub(lambda mark: f"{mark[1]} [{mark[2]}{adjective(mark[2])}]", line)
        mark = _PREDICATE.search(line)
        if mark and len(_PHRASE.findall(line)) == 1 and line[0] == mark[2] and mark[1] in ("is", "was", "are", "were"):
            opposite, negator = _OPPOSITE[line[0]], self._word("not")
            yield _PREDICATE.sub(f"{mark[1]} [{opposite}{negator} {adjective(line[0])}]", _flipped(line))

    def retargeted(self) -> Iterator[str]:
        """A written line about other things."""
        yield _TARGET.sub(lambda _: f"{{{self._word('thing')}}}", self._random.choice(self._lines))

    def _fact(self) -> str:
        if self._random.random() < 0.4:
            return self._random.choice(self._by_label["0"])
        return self._fill(self._random.choice(self._facts), "0")

    def after_aside(self) -> Iterator[str]:
        """A frame's texts behind some plain words, so that no frame is known by how it starts."""
        for line in self.framed():
            yield f"{line[0]} {self._fill('<opening>', '0')} {line[2:]}"

    def among_facts(self) -> Iterator[str]:
        """A written line among plain facts, or next to another of its label."""
        label = self._random.choice("+-0")
        lines = [self._fact() for _ in range(self._random.choice([1, 1, 2, 3, 4, 5]))]
        if self._random.random() < 0.2:
            lines = [self._random.choice(self._by_label[label])]
        lines.insert(self._random.randint(0, len(lines)), self._random.choice(self._by_label[label]))
        yield _joined(label, lines)

    def with_sign(self) -> Iterator[str]:
        """A written line with an emoji or an emoticon. One that has a sign decides only a text that has none."""
        label, line = self._random.choice("+-0"), self._random.choice(self._lines)
        sign = self._word({"+": "positive", "-": "negative", "0": "plain"}[label] + " signs")
        if label == "0":
            yield self._random.choice([f"{line} {sign}", f"{line[0]} {sign} {line[2:]}"])
        else:
            line = self._random.choice(self._by_label[self._random.choice([label, label, "0"])])
            yield f"{label}{line[1:]} [{label}{sign}]"

    def generate(self, count: int) -> list[str]:
        """About `count` distinct lines."""
        kinds = [self.framed, self.after_aside, self.reworded, self.retargeted, self.among_facts, self.with_sign]
        found: dict[str, None] = {}
        while len(found) < count:
            found |= dict.fromkeys(self._random.choices(kinds, [8, 3, 4, 4, 4, 1])[0]())
        return list(found)
