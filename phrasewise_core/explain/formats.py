"""Which format an output has: the one that its extension names, or none at all."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

from phrasewise_core.errors import UserError

_NAMED = {name: name for name in ("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "html", "trees")} | {
    "ndjson": "jsonl",
    "tab": "tsv",
    "htm": "html",
    "pq": "parquet",
}
# These say only that a file holds text of some kind.
_PLAIN = ("", "txt", "text", "out", "log", "dat", "tmp", "vec", "lex", "mrg", "ptb")
_FOREIGN = """7z arrow bin bz2 db doc docx feather gif h5 jpeg jpg md npy npz ods odt pdf pickle pkl png pptx
    rtf safetensors sqlite svg tar tex tgz toml xls xlsb xlsm xml xz yaml yml zip zst""".split()  # noqa: SIM905


def choose(path: str, formats: Sequence[str], stated: str = "", flag: str = "output") -> str:
    """Picks an output's format, and refuses a name that would promise another.

    Args:
      path: The output's name. A last `.gz` compresses any format but xlsx and Parquet.
      formats: What the command can write. The first is for a name that says nothing, such as `out.txt`.
      stated: The value of `--format`, if any.
      flag: The flag that gave `path`, for the message.
    """
    if stated and stated not in formats:
        raise UserError(f"--format={stated} is not one of {', '.join(formats)}.")
    name = Path(path).name.lower()
    extension = Path(name.removesuffix(".gz")).suffix[1:]
    named = _NAMED.get(extension, "")
    # Many tools call a file of JSON lines `.json`.
    if stated and named not in ("", stated) and (named, stated) != ("json", "jsonl"):
        raise UserError(f"--format={stated} disagrees with the extension of --{flag}={path}. Change one of them.")
    chosen = stated or named or formats[0]
    unknown = not named and extension not in _PLAIN and extension.isalpha() and len(formats) > 1 and not stated
    if chosen not in formats or extension in _FOREIGN or unknown:
        endings = ", ".join(f".{'txt' if each == 'text' else each}" for each in formats)
        raise UserError(f"--{flag}={path}: this command cannot write .{extension} files. End the name in {endings}.")
    if chosen in ("xlsx", "parquet") and (path in ("", "-") or name.endswith(".gz")):
        raise UserError(f"{chosen} needs a file of its own, without .gz, as in --{flag}=scored.{chosen}.")
    if chosen == "parquet" and not importlib.util.find_spec("pyarrow"):
        raise UserError("Writing Parquet needs pyarrow. Install it with: pip install 'phrasewise[parquet]'")
    return chosen
