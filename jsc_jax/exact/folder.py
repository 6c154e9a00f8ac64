"""The parts of an exact JSC's folder that open without JAX, so that texts can be read while JAX loads."""

from pathlib import Path
from typing import Any

from jsc_jax.exact.spec import ModelSpec
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.words import WordReader
from phrasewise_core.io import storage
from phrasewise_core.predict.screening import Screen

KIND = "jsc-exact"


def read_design(folder: Path) -> tuple[dict[str, Any], ModelSpec, Vocabulary]:
    """A model's manifest, its shape and its vocabulary."""
    manifest = storage.read_manifest(folder, KIND)
    spec = ModelSpec(**{"format_1": manifest["format_version"] == 1} | manifest["design"])
    vocabulary = Vocabulary.from_arrays(storage.read_part(folder, manifest, "vocabulary"), not spec.transformer)
    return manifest, spec, vocabulary


def word_reader(spec: ModelSpec, vocabulary: Vocabulary) -> WordReader:
    return WordReader(vocabulary, skips_markup=not spec.format_1)


def read_screen(folder: Path) -> Screen:
    """The first stage of the model in a folder."""
    manifest, spec, vocabulary = read_design(folder)
    return Screen(manifest.get("language"), word_reader(spec, vocabulary).read)
