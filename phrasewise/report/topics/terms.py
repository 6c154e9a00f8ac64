"""Reading the *terms* that each key phrase may be about: a word or two that could name a topic, as *battery life*."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise.report.topics import vectors
from phrasewise.report.topics.mentions import Mentions
from phrasewise_core.text import ragged
from phrasewise_core.text.english import CONJUNCTIONS, STOP_WORDS, is_negator
from phrasewise_core.text.token_arrays import Texts, numbering, numbers

# Where a phrase's term stands, from the surest place to the least sure.
TARGET, INSIDE, BESIDE, NEARBY = range(4)
LINK = np.dtype([(name, np.int32) for name in ("phrase", "term", "place", "gap")])

_WORD = re.compile(r"[^\W\d_](?:[^\W_]|['-]){1,29}")
# A word in lower case, or an abbreviation such as UI.
_NO_NAME = re.compile(r"(?<!\S)(?:[^\sA-Z]+|[A-Z]{2,4})(?!\S)")
_DETERMINED = re.compile(r" th(is|ese|e) (?=([^\W\d_]+)(?: ([^\W\d_]+))?)")
# From these chances on, a word is specific; specific enough for a target; and a thing that an opinion could be about.
_SPECIFIC, _SPECIFIC_TARGET, _THING = 0.5, 0.25, 0.1


def _is_word(word: str) -> bool:
    plain = word.removeprefix("#")
    if plain.partition("'")[0] in STOP_WORDS or plain in CONJUNCTIONS or is_negator(plain):
        return False
    return bool(_WORD.fullmatch(plain))


class Terms:
    """The terms of a file, and their links to its key phrases.

    Attributes:
      names: Each term, in lower case.
      links: For each phrase and term that it may be about, the `place` where the term stands and its `gap` from the
        phrase: in characters for a target, and else in words.
      directions: Each term's vector, which is zero if the table has none of its words.
      specific: Whether it says what is good or bad.
      thing: Whether it is something that an opinion could be about.
      whole: Whether it is the thing itself, such as the app in a file of its reviews.
    """

    def __init__(self, mentions: Mentions, sample: Iterable[str], examples: Collection[str]) -> None:
        """Reads the terms. `sample` has some of the texts, and `examples` are terms whatever the table says of them."""
        self._table, self._numbers = vectors.WordVectors(), numbering()
        self._listed = {word for example in examples for word in example.split()[-1:]}
        targets = self._of_targets(list(mentions.targets))[mentions.column("target")]
        around = self._of_words([word.lower().strip("\"'“”‘’*") for word in mentions.words])[mentions.column("word")]
        gaps = mentions.column("word_gap")
        parts: list[tuple[Any, ...]] = [
            (mentions.column("target_phrase"), targets, TARGET, mentions.column("target_gap")),
            (*self._of_phrases(mentions), INSIDE, 0),
            (mentions.column("word_phrase"), around, np.where((gaps >= -3) & (gaps <= 0), BESIDE, NEARBY), abs(gaps)),
        ]
        links = np.concatenate([np.rec.fromarrays(np.broadcast_arrays(*part), LINK) for part in parts])
        self.links = links[links["term"] >= 0]
        self.examples = numbers(self._numbers, examples)
        self.names = list(self._numbers)
        self._describe(" ".join(["", *sample]).lower())

    def _of_words(self, words: Sequence[str]) -> Int[np.ndarray, "words"]:
        """The term of each word that could name a topic or the thing itself, and -1 for the others."""
        terms, table = np.full(len(words), -1), self._table
        entries = np.fromiter(map(table.entry, words), int)
        likely = (table.specific[entries] >= _SPECIFIC) | (table.thing[entries] >= _THING)
        for number, word in enumerate(words):
            if (likely[number] or word in self._listed) and _is_word(word):
                terms[number] = self._numbers[word.removeprefix("#").removesuffix("'s")]
        return terms

    def _of_phrases(self, mentions: Mentions) -> tuple[Int[np.ndarray, "links"], Int[np.ndarray, "links"]]:
        """Each phrase with each term among its own words."""
        tokens, wordings = Texts.tokenise(list(mentions.wordings)), mentions.column("wording")
        terms = self._of_words(tokens.words)[tokens.tokens]
        # Two things in a row, as in *paper catalogue*, are one term.
        things = (self._table.thing[list(map(self._table.entry, tokens.words))] >= _THING)[tokens.tokens] & (terms >= 0)
        for place in np.flatnonzero(things[:-1] & things[1:] & (tokens.room[:-1] > 1)).tolist():
            compound = " ".join(tokens.words[token] for token in tokens.tokens[place : place + 2])
            terms[place : place + 2] = -1, self._numbers[compound]
        counts = np.bincount(tokens.owner[terms >= 0], minlength=len(tokens.lengths))
        picked = ragged.ranges(ragged.starts(counts)[wordings], counts[wordings])
        return ragged.owners(counts[wordings]), terms[terms >= 0][picked]

    def _of_targets(self, targets: Sequence[str]) -> Int[np.ndarray, "targets"]:
        """The term of each target, or -1 for a pronoun, a handle or a name that the table lacks.

        It is the end of the first run of words that has a specific one: *seats* in "number of seats in the hall".
        """
        table, tokens = self._table, Texts.tokenise(targets)
        plain = {word: word.removeprefix("#").removesuffix("'s") for word in tokens.words if _is_word(word)}
        known = {word: table.entry(word) for word in plain.values()}
        specific = {word for word, entry in known.items() if table.specific[entry] >= _SPECIFIC_TARGET}
        common = {word.lower() for word in _NO_NAME.findall(" ".join(targets))} | self._listed
        terms = np.full(len(targets), -1)
        for number, spelled in enumerate(tokens.spell()):
            words = [plain.get(word, "") for word in spelled.split()]
            words = [word if known.get(word) or word in common else "" for word in words]
            runs = [list(run)[-2:] for is_word, run in itertools.groupby(words, bool) if is_word]
            if runs:
                terms[number] = self._numbers[" ".join(max(runs, key=lambda run: not specific.isdisjoint(run)))]
        return terms

    def _describe(self, sample: str) -> None:
        """Gives each term its vector, and says what kind it is. In *hotel staff*, the thing itself adds no meaning."""
        table, words = self._table, numbering()
        pairs = numbers(words, (word for name in self.names for word in self._two_words(name))).reshape(-1, 2)
        entries = np.fromiter(map(table.entry, words), int)
        # A slip that swaps or doubles letters, as in *baterry*, keeps the first and the set of them.
        shapes = [word[0] + "".join(sorted(set(word))) if len(word) > 5 else word for word in words]
        spelled = {shape: entry for shape, entry in zip(shapes[::-1], entries[::-1], strict=True) if entry}
        entries = np.where(entries, entries, [spelled.get(shape, vectors.UNKNOWN) for shape in shapes]).astype(int)
        whole = self._find_whole(sample, list(words), entries, pairs[:, 1])
        specific = np.where(entries == vectors.UNKNOWN, 1, table.specific[entries]) * ~whole
        # An unknown word, as in *dim sum*, makes a term of its own. A vague one, as in *battery life*, adds little.
        weights = (specific[pairs].astype(np.float32) + 0.01) * np.array([0.8, 1], np.float32)
        directions = table.directions(entries)
        self.directions: Float[np.ndarray, "terms size"] = vectors.unit(
            directions[pairs[:, 0]] * weights[:, :1] + directions[pairs[:, 1]] * weights[:, 1:]
        )
        self.whole: Bool[np.ndarray, "terms"] = whole[pairs[:, 1]]
        self.thing: Bool[np.ndarray, "terms"] = table.thing[entries[pairs[:, 1]]] >= _THING
        enough = specific[pairs].max(axis=1) >= np.where(self.thing, _SPECIFIC_TARGET, _SPECIFIC)
        self.specific: Bool[np.ndarray, "terms"] = enough & ~self.whole

    def _two_words(self, name: str) -> list[str]:
        """A term's modifier and its head, which are the same for one word, and for one that is written apart."""
        words = [word for word in name.split() if word not in STOP_WORDS] or [name]
        closed = name.replace(" ", "")
        return [closed] * 2 if closed != name and self._table.entry(closed) else [*words[:1], *words][-2:]

    def _find_whole(self, sample: str, words: list[str], entries: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """Which words stand for the thing itself.

        Three signs point to it. People write *this hotel* but *the room*, they name it more than any part, and the
        table knows the kinds of thing that are reviewed. Two signs are enough, or all three if they are weak.
        """
        table, uses = self._table, {"the": Counter[str](), "this": Counter[str]()}
        for (ending, first, second), count in Counter(_DETERMINED.findall(sample)).items():
            head = second if table.thing[table.entry(second)] >= _THING else first
            uses["the" if ending == "e" else "this"][head] += count
        the, this = (np.array([counts[word] for word in words], int) for counts in uses.values())
        stated = np.bincount(heads[self.links["term"][self.links["place"] <= BESIDE]], minlength=len(words))
        named = (stated / max(stated.sum(), 1) + (this + the) / max((this + the).sum(), 1)) * (stated > 0)
        named *= table.thing[entries] >= _THING
        second, first = np.sort(np.r_[1e-9, 1e-9, named])[-2:]
        pointed, kind = this / (this + the + 1), table.whole[entries]
        whole = (pointed * kind >= 0.18) & (kind >= 0.5) & (named > 0)
        whole |= (pointed >= 0.2) & (this > 2) & (named >= 0.7 * first)
        whole |= (kind >= 0.5) & ((named > 2 * second) & (stated > 3) | ((pointed >= 0.08) & (named >= 0.4 * first)))
        # Its other forms and its synonyms are the thing itself too.
        directions = table.directions(entries)
        whole |= (directions @ directions[whole & (named >= 0.1 * first)].T >= 0.78).any(axis=1)
        return whole & ~np.isin(words, list(self._listed))
