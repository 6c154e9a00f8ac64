"""Checks on the paths of a command line, made before any work: no output may harm an input."""

import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from phrasewise_core.cli.flags import Call
from phrasewise_core.data import catalogue
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.paths import joined_names, require_local

_MODELS = "model init teacher"
_INPUTS = f"input train dev test labelled phrases topics seeds gold predicted config import {_MODELS}"
_OUTPUTS = "output word2vec to_label rows workdir"


def _values(call: Call, names: str) -> Iterator[tuple[str, str]]:
    """Each of these flags that was given, with each of its values."""
    for name in call.given(names):
        value = call.flags[name].value
        yield from ((name, each) for each in (value if isinstance(value, list) else [value]))


def _places(flag: str, value: str) -> list[Path]:
    """The files and folders that an input flag makes a command read."""
    if flag in _MODELS.split():
        # A workdir may hold the user's own outputs beside the run's files.
        folder = Path(value)
        if (folder / storage.MANIFEST).is_file():
            return [folder]
        owned = "model checkpoints config.json identity.json results.json metrics.jsonl outcomes.safetensors"
        return [folder / name for name in owned.split()]
    if value in catalogue.CORPORA:
        return [catalogue.data_dir() / "corpora"]
    return [Path(part) for part in joined_names(value) if part]


def _holds(place: Path, output: Path) -> bool:
    """Whether `output` is `place` or lies inside it, by any link or spelling. A device or a pipe holds nothing."""
    if not (place.is_file() or place.is_dir()):
        return False
    output = output.resolve()
    return any(each.exists() and each.samefile(place) for each in (output, *output.parents))


def _is_stream(descriptor: int, path: Path) -> bool:
    """Whether the shell has tied this standard stream to the file at `path`."""
    try:
        return path.is_file() and os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError:
        return False


def check(call: Call) -> None:
    """Refuses remote addresses, and an output that is an input or lies inside one, such as a model's folder."""
    for flag, value in _values(call, f"{_INPUTS} {_OUTPUTS} data_dir"):
        require_local(value, f"--{flag}")
    inputs = [(f"--{flag}={value}", place) for flag, value in _values(call, _INPUTS) for place in _places(flag, value)]
    piped = any(value == "-" for _, value in _values(call, _INPUTS))
    for flag, value in _values(call, _OUTPUTS):
        harmed = [
            name for name, place in [*inputs, ("a bundled model", storage.BUNDLED)] if _holds(place, Path(value))
        ] + ["standard input"] * (piped and _is_stream(0, Path(value)))
        if harmed and value != "-":
            raise UserError(
                f"--{flag}={value} would overwrite the input, or write inside it ({harmed[0]}). Choose another name."
            )
    outputs = [(flag, Path(value).resolve()) for flag, value in _values(call, _OUTPUTS) if value != "-"]
    for (first, one), (second, other) in itertools.combinations(outputs, 2):
        if one == other and not one.is_char_device():
            raise UserError(f"--{first} and --{second} name the same file. Give each its own.")
    if sys.stdout is sys.__stdout__ and (fed := [name for name, place in inputs if _is_stream(1, place)]):
        raise UserError(f"Standard output goes to the file that {fed[0]} reads. Send it to another file.")
