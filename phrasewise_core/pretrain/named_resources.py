"""Loads lexicons and vectors by the names that configs give them. What must be built is built once, and cached."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phrasewise_core.data import catalogue
from phrasewise_core.data.catalogue import CORPORA
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.files import file_hash, value_hash
from phrasewise_core.pretrain import pmi
from phrasewise_core.pretrain.cache import cached
from phrasewise_core.pretrain.run_inputs import Corpus, RunInputs
from phrasewise_core.pretrain.skip_gram import Pretraining, pretrain
from phrasewise_core.resources.lexicon import Lexicon, read_lexicon
from phrasewise_core.resources.published_lexicons import PUBLISHED, VADER_TERMS, read_published, vader_path
from phrasewise_core.resources.vectors import Vectors, read_vectors
from phrasewise_core.text.english import SEEDS
from phrasewise_core.text.tokens import Style

_BUNDLED_VECTORS = {"tweet": "jsc-english", "treebank": "pesn-english"}
_BUNDLED_TERMS = "Trained on tweets and reviews; see the model card."
_OWN_TERMS = "The user's own file."
_SKIP_GRAM = {"tweet": Pretraining(min_count=15, epochs=2), "treebank": Pretraining(passes=0, size=128, epochs=6)}


class Credit(NamedTuple):
    """What a model records of a resource that it embeds."""

    name: str
    hash: str
    terms: str


def corpus_terms(corpus: str) -> str:
    """The terms of use of a corpus, or of several joined by `+`."""
    return " ".join(catalogue.sources()[name].terms if name in CORPORA else _OWN_TERMS for name in corpus.split("+"))


def corpus_credit(corpus: Corpus) -> Credit:
    """What a model records of a corpus that it was pretrained on."""
    return Credit(public_name(corpus.name), value_hash(corpus.key), corpus_terms(corpus.name))


def public_name(name: str) -> str:
    """A name without the folders of the machine that trained the model."""
    return re.sub(r"[^:+]*[/\\](?=.)", "", name)


def split_lengths(name: str) -> tuple[str, range | None]:
    """Parts `name@2-3` or `name@2` into the name and the lengths of phrase that are wanted."""
    if match := re.fullmatch(r"(.+)@(\d+)(?:-(\d+))?", name):
        return match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
    return name, None


def load_lexicon(
    name: str, style: Style, min_count: int = 0, inputs: RunInputs | None = None
) -> tuple[Lexicon, Credit]:
    """Loads a lexicon by name.

    Args:
      name: A published lexicon, `pmi:CORPUS` or a file. `NAME@2-3` keeps only phrases of two or three words.
      style: How entries are tokenised.
      min_count: Entries with a known count below this are dropped.
      inputs: The run that asks, whose held-out texts are left out of a corpus.

    Returns:
      The lexicon, and what a model that embeds it records.
    """
    source, lengths = split_lengths(name)
    inputs = inputs or RunInputs()
    corpus = inputs.corpus(source.removeprefix("pmi:")) if source.startswith("pmi:") else None
    paths: Sequence[Path]
    if corpus:
        paths, terms = [], corpus_terms(corpus.name)
    elif source == "vader":
        paths, terms = [vader_path()], VADER_TERMS
    elif source in PUBLISHED:
        paths, terms = catalogue.paths(source), catalogue.sources()[source].terms
    elif Path(source).is_file():
        paths, terms = [Path(source)], _OWN_TERMS
    else:
        raise UserError(f"The lexicon {source} is not a file, pmi:CORPUS, or one of {', '.join(PUBLISHED)}.")

    def build() -> storage.Arrays:
        if corpus:
            longest = lengths[-1] if lengths else 3
            lexicon = pmi.learn_lexicon(corpus.rows(), style, SEEDS, longest, max(min_count, pmi.MIN_COUNT))
        else:
            entries = read_published(source, paths) if source in PUBLISHED else read_lexicon(source)
            lexicon = Lexicon.from_entries(entries, style)
        wanted = (lexicon.counts == 0) | (lexicon.counts >= min_count)
        if lengths:
            wanted &= np.isin(lexicon.index.lengths(), lengths)
        return lexicon.keep(wanted).to_arrays()

    hashes = corpus.key if corpus else [file_hash(path) for path in paths]
    key = [bool(corpus), hashes, style, list(lengths or ()), min_count]
    arrays, digest = cached("lexicon", key, build)
    return Lexicon.from_arrays(arrays), Credit(public_name(name), digest, terms)


def load_vectors(name: str, style: Style, inputs: RunInputs | None = None) -> tuple[Vectors, Credit]:
    """Loads word and phrase vectors by name.

    Args:
      name: `english`, `skipgram:CORPUS`, `sswe:CORPUS`, a model or folder of ours, or a word2vec or GloVe file.
      style: How a corpus is tokenised, and so which bundled model `english` means.
      inputs: The run that asks. Its held-out texts are left out of a corpus, and it keeps the vectors learned.

    Returns:
      The vectors, and what a model that embeds them records.
    """
    inputs = inputs or RunInputs()
    name = _BUNDLED_VECTORS[style] if name == "english" else name
    bundled = name in _BUNDLED_VECTORS.values()
    method, _, corpus = name.partition(":")
    if method == "skipgram":
        settings, source = _SKIP_GRAM[style], inputs.corpus(corpus)
        texts = (text for text, _ in source.rows(labelled=False))
        key = [method, source.key, style, dataclasses.asdict(settings)]
        arrays, digest = inputs.learned("vectors", key, lambda: pretrain(texts, style, settings).to_arrays())
    elif method == "sswe":
        from phrasewise_core.pretrain.sswe import learn_sswe

        (units, base), source = load_vectors("english", "tweet"), inputs.corpus(corpus)
        key = [method, source.key, style, base.hash]
        arrays, digest = inputs.learned("vectors", key, lambda: learn_sswe(source.rows(), style, units).to_arrays())
    elif bundled or Path(name).is_dir():
        folder = storage.BUNDLED / name if bundled else storage.locate(name)
        manifest = storage.read_manifest(folder)
        arrays, digest = storage.read_part(folder, manifest, "vectors"), manifest["parts"]["vectors"]
    elif Path(name).is_file():
        arrays, digest = cached("vectors", [file_hash(name)], lambda: read_vectors(Path(name)).to_arrays())
    else:
        raise UserError(f"The vectors {name} are not a file, a folder, english, skipgram:CORPUS or sswe:CORPUS.")
    terms = corpus_terms(corpus) if method in ("skipgram", "sswe") else _BUNDLED_TERMS if bundled else _OWN_TERMS
    return Vectors.from_arrays(arrays), Credit(public_name(name), digest, terms)
