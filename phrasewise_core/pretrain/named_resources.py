"""Lexicons and vectors by the names that configs give them, built on first need and cached."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phrasewise_core.data import catalogue
from phrasewise_core.data.corpora import CORPORA, corpus_files, read_corpus
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import file_hash, value_hash
from phrasewise_core.pretrain import pmi
from phrasewise_core.pretrain.skip_gram import Pretraining, pretrain
from phrasewise_core.resources.lexicon import Lexicon, read_lexicon
from phrasewise_core.resources.published_lexicons import PUBLISHED, VADER_TERMS, read_published, vader_path
from phrasewise_core.resources.vectors import Vectors, read_vectors
from phrasewise_core.text.seeds import SEEDS
from phrasewise_core.text.tokens import Style

_PATIENCE = 2.0  # Seconds, in which a process that only reads the cache is done with it.
# Raise this when a change to the tokeniser or to a builder outdates what is cached.
_CACHE_VERSION = 1
_BUNDLED_VECTORS = {"tweet": "jsc-english", "treebank": "pesn-english"}
_BUNDLED_TERMS = "Trained on tweets and IMDB reviews; see the model card."
_OWN_TERMS = "The user's own file."
_SKIP_GRAM = {"tweet": Pretraining(min_count=15, epochs=2), "treebank": Pretraining(passes=0, size=128, epochs=6)}


class Credit(NamedTuple):
    """What a model records of a resource that it embeds."""

    name: str
    hash: str
    terms: str


def cached(kind: str, key: Any, build: Callable[[], storage.Arrays]) -> tuple[storage.Arrays, str]:
    """Builds arrays once for each key, however many processes ask. Also gives their hash."""
    from filelock import FileLock, Timeout

    folder = catalogue.cache_dir() / f"{kind}-{value_hash([_CACHE_VERSION, key])[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)

    def read() -> tuple[storage.Arrays, str]:
        manifest = storage.read_manifest(folder)
        return storage.read_part(folder, manifest, kind), manifest["parts"][kind]

    lock = FileLock(f"{folder}.lock")
    try:
        held = lock.acquire(timeout=_PATIENCE)
    except Timeout:
        log.info(f"Waiting for another process to build {kind} in {folder}")
        held = lock.acquire()
    with held:
        try:
            return read()
        except (UserError, FileNotFoundError):
            log.info(f"Building {kind}, once, in {folder}")
        storage.save(folder, kind, {"key": key}, {kind: build()})
        return read()


def corpus_key(corpus: str) -> list[str]:
    return [file_hash(path) for path in corpus_files(corpus)]


def corpus_terms(corpus: str) -> str:
    return " ".join(catalogue.sources()[name].terms if name in CORPORA else _OWN_TERMS for name in corpus.split("+"))


def corpus_credit(corpus: str) -> Credit:
    return Credit(_public_name(corpus), value_hash(corpus_key(corpus)), corpus_terms(corpus))


def _public_name(name: str) -> str:
    """A name without the folders of the machine that trained the model."""
    return re.sub(r"[^:+]*[/\\](?=.)", "", name)


def split_lengths(name: str) -> tuple[str, range | None]:
    """Parts `name@2-3` or `name@2` into the name and the lengths of phrase that are wanted."""
    if match := re.fullmatch(r"(.+)@(\d+)(?:-(\d+))?", name):
        return match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
    return name, None


def load_lexicon(name: str, style: Style, min_count: int = 0) -> tuple[Lexicon, Credit]:
    """A published lexicon, `pmi:CORPUS`, or a file. Entries with a known count below `min_count` are dropped."""
    source, lengths = split_lengths(name)
    paths: Sequence[Path]
    if source.startswith("pmi:"):
        paths, terms = corpus_files(source[4:]), corpus_terms(source[4:])
    elif source == "vader":
        paths, terms = [vader_path()], VADER_TERMS
    elif source in PUBLISHED:
        paths, terms = catalogue.paths(source), catalogue.sources()[source].terms
    elif Path(source).is_file():
        paths, terms = [Path(source)], _OWN_TERMS
    else:
        raise UserError(f"The lexicon {source} is not a file, pmi:CORPUS, or one of {', '.join(PUBLISHED)}.")

    def build() -> storage.Arrays:
        if source.startswith("pmi:"):
            longest = lengths[-1] if lengths else 3
            lexicon = pmi.learn_lexicon(read_corpus(source[4:]), style, SEEDS, longest, max(min_count, pmi.MIN_COUNT))
        else:
            entries = read_published(source, paths) if source in PUBLISHED else read_lexicon(source)
            lexicon = Lexicon.from_entries(entries, style)
        wanted = (lexicon.counts == 0) | (lexicon.counts >= min_count)
        if lengths:
            wanted &= np.isin(lexicon.index.lengths(), lengths)
        return lexicon.keep(wanted).to_arrays()

    key = [source.startswith("pmi:"), [file_hash(path) for path in paths], style, list(lengths or ()), min_count]
    arrays, digest = cached("lexicon", key, build)
    return Lexicon.from_arrays(arrays), Credit(_public_name(name), digest, terms)


def load_vectors(name: str, style: Style) -> tuple[Vectors, Credit]:
    """`english`, `skipgram:CORPUS`, `sswe:CORPUS`, a model or folder of ours, or a word2vec or GloVe file."""
    name = _BUNDLED_VECTORS[style] if name == "english" else name
    bundled = name in _BUNDLED_VECTORS.values()
    method, _, corpus = name.partition(":")
    if method == "skipgram":
        settings = _SKIP_GRAM[style]
        texts = (text for text, _ in read_corpus(corpus, labelled=False))
        key = [method, corpus_key(corpus), style, dataclasses.asdict(settings)]
        arrays, digest = cached("vectors", key, lambda: pretrain(texts, style, settings).to_arrays())
    elif method == "sswe":
        from phrasewise_core.pretrain.sswe import learn_sswe

        units, base = load_vectors("english", "tweet")
        key = [method, corpus_key(corpus), style, base.hash]
        arrays, digest = cached("vectors", key, lambda: learn_sswe(read_corpus(corpus), style, units).to_arrays())
    elif bundled or Path(name).is_dir():
        folder = storage.BUNDLED / name if bundled else storage.locate(name)
        manifest = storage.read_manifest(folder)
        arrays, digest = storage.read_part(folder, manifest, "vectors"), manifest["parts"]["vectors"]
    elif Path(name).is_file():
        arrays, digest = cached("vectors", [file_hash(name)], lambda: read_vectors(Path(name)).to_arrays())
    else:
        raise UserError(f"The vectors {name} are not a file, a folder, english, skipgram:CORPUS or sswe:CORPUS.")
    terms = corpus_terms(corpus) if method in ("skipgram", "sswe") else _BUNDLED_TERMS if bundled else _OWN_TERMS
    return Vectors.from_arrays(arrays), Credit(_public_name(name), digest, terms)
