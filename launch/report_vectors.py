"""Builds the word vectors by which a report gathers its topics. It takes about five minutes on two cores.

python -m launch.report_vectors [--output=F]
"""

import argparse
import functools
import gzip
import itertools
import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_score

from launch.default_model.records import Record, public, written
from phrasewise.report.topics import vectors
from phrasewise.report.topics.vectors import unit
from phrasewise_core.data import catalogue
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.data.datasets import read_stars, splits_of
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.encoders.transformer import Transformer
from phrasewise_core.io.files import atomic_path
from phrasewise_core.text import ragged
from phrasewise_core.text.english import STOP_WORDS

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# These bring out the sense that a word has in customers' texts.
FRAMES = ("complaints about {}", "customer review: {}")
WORDS, COMMON_WORDS, SIZE = 36_000, 10_000, 192
_WORD = re.compile(r"[a-z]+(?:['-][a-z]+)*")
_DETERMINERS = ("the", "my", "their", "your", "no", "our")
_USES_OF_A_WORD, _CELLS = 16, 2048
# Vectors are stored in steps of this size, which moves a likeness by about 0.01.
_STEP = 0.025


def count_words(texts: Iterable[str]) -> dict[str, Counter[str]]:
    """How often each word occurs `anywhere`, and after a `determiner`."""
    counts = {"anywhere": Counter[str](), "determiner": Counter[str]()}
    for text in texts:
        words = re.findall(f"{_WORD.pattern}|[.,!?;]", re.sub(r"[@#]\w+|http\S+", "", text).lower().replace("’", "'"))
        counts["anywhere"].update(words)
        counts["determiner"].update([word for first, word in itertools.pairwise(words) if first in _DETERMINERS])
    return counts


def choose_words(corpora: Sequence[dict[str, Counter[str]]]) -> list[str]:
    """The commonest words, with a bias to nouns.

    A rare word must be one that many tweets spell so, and is left out if its singular or its plain verb is there.
    """
    with gzip.open(catalogue.paths("clusters")[0], "rt", encoding="utf-8", newline="\n") as lines:
        spelled = {word: int(count) for _, word, count in (line.split("\t") for line in lines) if int(count) >= 100}
    # The tweets behind the clusters add words that the corpora lack, if the encoder knows their stems. Slang has none.
    pieces, tweeted = _encoder()[0].encode_batch(list(spelled), add_special_tokens=False), sum(spelled.values())
    stemmed = (word for word, own in zip(spelled, pieces, strict=True) if 0 < len(own) < 3 and len(own.tokens[0]) > 3)
    rates: Any = Counter({word: 5 * spelled[word] / tweeted for word in stemmed if _WORD.fullmatch(word)})
    for counts in corpora:
        total = counts["anywhere"].total()
        rates.update({word: (n + 10 * counts["determiner"][word]) / total for word, n in counts["anywhere"].items()})
    words: dict[str, None] = {}
    for word in sorted(rates, key=lambda word: (-rates[word], word)):
        plain = 1 < len(word) < 20 and "'" not in word and not re.search(r"(.)\1\1", word)
        inflected = any(word.removesuffix(ending) in words for ending in ("s", "es", "d", "ed", "ing", "ly"))
        if plain and (len(words) < COMMON_WORDS or (len(word) > 3 and word in spelled and not inflected)):
            words[word] = None
    return list(words)[:WORDS]


@functools.cache
def _encoder() -> tuple[Any, Any]:
    checkpoint = load_checkpoint(ENCODER)
    network, params = Transformer(checkpoint.architecture, bfloat16=True), jax.device_put({"params": checkpoint.params})
    read = jax.jit(lambda params, ids: network.apply(params, ids, ids > 0))
    return Pieces(checkpoint.tokenizer).tokenizer, functools.partial(read, params)


def encode(texts: Sequence[str]) -> Iterator[tuple[int, Any, Float[np.ndarray, "pieces size"]]]:
    """Each short text's number, its pieces, and the encoder's vector for each piece."""
    tokenizer, read = _encoder()
    pieces = tokenizer.encode_batch(list(texts))
    widths = np.array([ragged.round_up(len(each), 2 if len(each) < 9 else 6) for each in pieces])
    for width in np.unique(widths):
        alike, height = np.flatnonzero(widths == width), _CELLS // width
        for rows in np.split(alike, range(height, len(alike), height)):
            ids = np.array([pieces[row].ids + [0] * (width - len(pieces[row])) for row in np.resize(rows, height)])
            for row, states in zip(rows, np.asarray(read(ids)), strict=False):
                yield row, pieces[row], states[: len(pieces[row])]


def in_frames(words: Sequence[str]) -> Float[np.ndarray, "frames words size"]:
    """The encoder's vector of each frame around each word."""
    means = {row: states.mean(axis=0) for row, _, states in encode([f.format(w) for f in FRAMES for w in words])}
    return np.stack([means[row] for row in sorted(means)]).reshape(len(FRAMES), len(words), -1)


def in_use(words: Sequence[str], texts: Sequence[str]) -> tuple[Float[np.ndarray, "words size"], np.ndarray]:
    """The sum of each word's vectors in some short clauses that use it, and their number."""
    entries, uses, chosen = {word: n for n, word in enumerate(words) if word not in STOP_WORDS}, Counter[str](), []
    clauses = [each.strip() for text in texts for each in re.split(r"[.!?;\n]| but ", text.lower())]
    for clause in random.Random(0).sample(clauses, len(clauses)):
        own = [word for word in _WORD.findall(clause) if word in entries]
        if len(clause) < 90 and sum(uses[word] < _USES_OF_A_WORD for word in own) > len(own) / 3:
            uses.update(own)
            chosen.append(clause)
    sums, counts = np.zeros((len(words), 384), np.float32), np.zeros(len(words))
    for row, pieces, states in encode(chosen):
        for word in _WORD.finditer(chosen[row]):
            if word[0] in entries:
                first, last = pieces.char_to_token(word.start()), pieces.char_to_token(word.end() - 1)
                sums[entries[word[0]]] += states[first : last + 1].mean(axis=0)
                counts[entries[word[0]]] += 1
    return sums, counts


def blend(framed: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> Int[np.ndarray, "words size"]:
    """Joins each word's vector in the frames with that in use, which a linear map supplies for a word of few uses."""
    alone = unit(unit(unit(framed) - unit(framed)[:, :COMMON_WORDS].mean(axis=1, keepdims=True)).sum(axis=0))
    means, seen = sums / np.maximum(counts, 1)[:, None], counts >= 3
    used = unit(means - means[counts >= 8].mean(axis=0))
    fitted = Ridge(fit_intercept=False).fit(alone[seen], used[seen], np.minimum(counts[seen] / 12, 1)).predict(alone)
    both = unit(alone + unit(used * counts[:, None] + 6 * unit(fitted)))
    variances, axes = np.linalg.eigh(both[:COMMON_WORDS].T @ both[:COMMON_WORDS])
    return (unit(both @ axes[:, -SIZE:] / variances[-SIZE:] ** 0.1) / _STEP).round().astype(np.int8)


def _smoothed(features: np.ndarray, hits: np.ndarray, uses: np.ndarray) -> Float[np.ndarray, "words"]:
    """Each word's share of hits among its uses, drawn towards what a regression on its features expects."""
    seen = uses >= 2
    expected = Ridge(2).fit(features[seen], hits[seen] / uses[seen], np.minimum(uses[seen] / 10, 2)).predict(features)
    return np.clip((hits + 6 * expected) / (uses + 6), 0, 1)


def _classify(features: np.ndarray, yes: np.ndarray, no: np.ndarray) -> Float[np.ndarray, "words"]:
    """Each word's chance of being like the examples of `yes` rather than those of `no`."""
    classifier, known = LogisticRegression(C=30, class_weight="balanced", max_iter=500), yes | no
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(classifier, features[known], yes[known], cv=folds, scoring="balanced_accuracy")
    print(f"Balanced accuracy on {known.sum()} examples, by five-fold cross-validation: {scores.mean():.1%}")
    return classifier.fit(features[known], yes[known]).predict_proba(features)[:, 1]


def chances(
    words: Sequence[str], table: np.ndarray, corpora: Sequence[dict[str, Counter[str]]], marked: Sequence[Record]
) -> Float[np.ndarray, "3 words"]:
    """The `specific`, `thing` and `whole` of `WordVectors`."""

    def column(*counters: Counter[str]) -> np.ndarray:
        return np.array([sum(counts[word] for counts in counters) for word in words])

    anywhere, determined = (column(*(counts[place] for counts in corpora)) for place in ("anywhere", "determiner"))
    features = np.c_[table, 2 * np.sqrt((determined + 0.3) / (anywhere + 4))]
    uses, heads = Counter[str](), Counter[str]()
    for text, _, spans in marked:
        targets = [text[slice(*span.target)].lower() for span in spans or () if span.target]
        uses.update(set(_WORD.findall(text.lower())) if spans else ())
        heads.update({word for target in targets for word in _WORD.findall(target)[-1:]})
    thing = _smoothed(features, column(heads), column(uses))
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    vague, specific, parts, whole = (np.isin(words, examples.split()) for examples in listed.values())
    is_specific = _classify(np.c_[features, thing], specific | parts, vague)
    # A word's forms, which lie very near it, should agree.
    for block in np.array_split(np.arange(len(words))[::-1], 20):
        forms = (table[block] @ table[:COMMON_WORDS].T > 0.8).astype(np.float32)
        is_specific[block] = (is_specific[block] + forms @ is_specific[:COMMON_WORDS]) / (1 + forms.sum(axis=1))
    return np.stack([is_specific, thing, _classify(table, whole, parts)])


def save(path: Path, words: Sequence[str], table: np.ndarray, shares: np.ndarray) -> None:
    """Writes the table, with the entry for unknown words first."""
    with atomic_path(path) as scratch, open(scratch, "wb") as stream:
        np.savez_compressed(
            stream,
            words=np.frombuffer("\n".join(["", *words]).encode(), np.uint8),
            vectors=np.pad(table, [(1, 0), (0, 0)]),
            chances=np.pad(255 * shares, [(0, 0), (1, 0)]).round().astype(np.uint8),
        )


def read_texts() -> tuple[list[dict[str, Counter[str]]], list[Record]]:
    """The counts of four corpora, and all the marked reviews and model-written texts to learn from."""
    names = [name for name in catalogue.sources() if name.startswith(("dmaste-", "memd-", "oats-"))]
    sets = {name: public(f"{name}:train") for name in names if "train" in splits_of(name)}
    own = list(itertools.chain(*written().values()))
    corpora = [
        (text for name in catalogue.sources() if name.startswith("stars-") for text, _ in read_stars(name)),
        (record.text for name in sets if not name.startswith("dmaste-") for record in sets[name]),
        (text for text, _ in itertools.islice(read_corpus("sentiment140", labelled=False), 220_000)),
        (record.text for record in own),
    ]
    return list(map(count_words, corpora)), [*itertools.chain(*sets.values()), *own]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", type=Path, default=vectors.PATH)
    path = parser.parse_args().output
    corpora, marked = read_texts()
    words = choose_words(corpora)
    table = blend(in_frames(words), *in_use(words, [record.text for record in marked]))
    save(path, words, table, chances(words, table * _STEP, corpora, marked))


if __name__ == "__main__":
    main()
