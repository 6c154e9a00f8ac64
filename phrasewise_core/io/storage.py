"""The folder format of models, vectors and cached lexicons: safetensors parts and one JSON file."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from jaxtyping import UInt8

from phrasewise_core import __version__
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, atomic_path, value_hash, write_json
from phrasewise_core.io.paths import require_local

FORMAT_VERSION = 2
MANIFEST = "model.json"
BUNDLED = Path(__file__).parents[1] / "bundled"

_REMEDY = "Restore it from a copy, or repeat the train command that made it, which rebuilds it from its checkpoint."

# Arrays under names, nested to any depth.
Arrays = dict[str, Any]
Loaded = TypeVar("Loaded")


def pack_strings(strings: Sequence[str]) -> UInt8[np.ndarray, "bytes"]:
    """Strings as the bytes of a JSON list, since safetensors holds only numbers."""
    return np.frombuffer(json.dumps(list(strings), separators=(",", ":")).encode(), np.uint8)


def unpack_strings(packed: UInt8[np.ndarray, "bytes"]) -> list[str]:
    """The inverse of `pack_strings`."""
    return json.loads(packed.tobytes())


def flatten(tree: Any, separator: str = ".") -> dict[str, Any]:
    """Every value of a nested mapping or config under its joined keys, such as `model.size`."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if hasattr(value, "items"):
            flat |= {f"{key}{separator}{path}": leaf for path, leaf in flatten(value, separator).items()}
        else:
            flat[key] = value
    return flat


def _nest(flat: Arrays) -> Arrays:
    nested: Arrays = {}
    for path, value in flat.items():
        *parents, name = path.split("/")
        node = nested
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = value
    return nested


def _part_file(name: str, digest: str) -> str:
    return f"{name}-{digest[:12]}.safetensors"


def save(folder: PathLike, kind: str, description: Mapping[str, Any], parts: Mapping[str, Arrays]) -> None:
    """Writes a model folder. Wherever the writing stops, the folder holds a whole model: the earlier one or this.

    Parts are named after their content, so they land beside the earlier ones, and replacing the
    manifest switches from one set to the other.

    Args:
      folder: Where to write.
      kind: What the folder holds, such as `jsc` or `vectors`.
      description: Anything that JSON can hold, for the manifest.
      parts: Arrays by part. Each part is a file, which can be read without the others.
    """
    require_local(folder)
    folder = Path(folder)
    digests = {}
    for name, arrays in parts.items():
        flat = {path: np.asarray(array, order="C") for path, array in flatten(arrays, "/").items()}
        content = safetensors.numpy.save(flat)
        digests[name] = hashlib.sha256(content).hexdigest()
        with atomic_path(folder / _part_file(name, digests[name])) as scratch:
            scratch.write_bytes(content)
    manifest = {"format_version": FORMAT_VERSION, "kind": kind, "written_by": __version__}
    manifest |= {**description, "parts": digests}
    write_json(folder / MANIFEST, manifest | {"checksum": value_hash(manifest)})
    for name, digest in digests.items():
        for earlier in folder.glob(_part_file(name, "?" * 12)):
            if earlier.name != _part_file(name, digest):
                earlier.unlink()


def locate(name: PathLike) -> Path:
    """Finds the model folder, given itself, its workdir or a bundled model's name."""
    require_local(name)
    for folder in (Path(name), Path(name) / "model", BUNDLED / name):
        if (folder / MANIFEST).is_file():
            return folder
    if (Path(name) / "identity.json").is_file():
        raise UserError(f"{name} holds a run but no model. Repeat its train command, which resumes it and writes one.")
    bundled = ", ".join(sorted(path.parent.name for path in BUNDLED.glob(f"*/{MANIFEST}")))
    raise UserError(
        f"{name}: no {MANIFEST} here. Give a finished workdir, a model folder or a bundled model ({bundled})."
    )


def read_manifest(folder: Path, kind: str = "") -> dict[str, Any]:
    """Reads a folder's `model.json`. Refuses one that is damaged, too new or, if `kind` is given, of another kind."""
    path = folder / MANIFEST
    damaged = UserError(f"{path} is cut off or altered. {_REMEDY}")
    try:
        manifest = json.loads(path.read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise damaged from error
    if newer:
        raise UserError(
            f"{path} has format version {manifest['format_version']}, newer than the "
            f"{FORMAT_VERSION} that this release reads. Upgrade phrasewise."
        )
    if manifest.pop("checksum", None) != value_hash(manifest):
        raise damaged
    if kind and manifest["kind"] != kind:
        raise UserError(
            f"{folder} holds {manifest['kind']}, not {kind}. Give a {kind} model, or use the other command."
        )
    return manifest


def load(folder: Path, loaders: Mapping[str, Callable[[Path], Loaded]]) -> Loaded:
    """Opens a folder with the loader for its kind, and refuses a kind that has none."""
    if (kind := read_manifest(folder)["kind"]) not in loaders:
        raise UserError(
            f"{folder} holds {kind}, not {' or '.join(loaders)}. Give such a model, or use another command."
        )
    return loaders[kind](folder)


def _part_content(folder: Path, manifest: Mapping[str, Any], name: str) -> bytes:
    if name not in manifest["parts"]:
        raise UserError(f"{folder} holds no {name}. Give a folder that does.")
    path = folder / _part_file(name, manifest["parts"][name])
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != manifest["parts"][name]:
        raise UserError(f"{path} is missing, cut off or altered. {_REMEDY}")
    return content


def read_part(folder: Path, manifest: Mapping[str, Any], name: str) -> Arrays:
    """Reads one part's arrays, nested as they were saved, once its hash matches the manifest's."""
    return _nest(safetensors.numpy.load(_part_content(folder, manifest, name)))


def verify(folder: Path) -> None:
    """Raises unless the manifest and every part of a folder are whole."""
    manifest = read_manifest(folder)
    for name in manifest["parts"]:
        _part_content(folder, manifest, name)


def content_hash(name: PathLike) -> str:
    """A hash of a model's arrays, which stays the same wherever its folder is moved."""
    return value_hash(read_manifest(locate(name))["parts"])
