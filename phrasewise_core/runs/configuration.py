"""Config files and `--config.a.b=V` overrides."""

import ast
import copy
import difflib
import math
import runpy
import traceback
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "names with commas between",
}

# A check on one key: the test that its value must pass, and the words for that.
Rule = tuple[Callable[[Any], bool], str]
POSITIVE: Rule = (lambda value: value > 0, "above 0")
SHARE: Rule = (lambda value: 0 <= value < 1, "at least 0 and below 1")


def one_of(choices: Collection[Any]) -> Rule:
    return (
        lambda value: set(value if isinstance(value, tuple) else [value]) <= set(choices),
        f"among {', '.join(map(str, choices))}",
    )


def shared_defaults(train: str) -> dict[str, Any]:
    """The keys that both models have."""
    return {
        "seed": 0,
        "seeds": 1,
        "init": "",
        "data_parallel": False,
        "data": {
            "train": train,
            "dev": "",
            "test": "",
            "dev_share": 0.15,
            "classes": 0,
            "text_column": "",
            "label_column": "",
            "label_map": "",
            "encoding": "",
            "input_format": "auto",
        },
    }


SHARED_RULES: dict[str, Rule] = {
    "seeds": POSITIVE,
    "data.classes": one_of((0, 2, 3, 5)),
    "data.dev_share": (lambda value: 0 < value < 1, "between 0 and 1"),
}


def table_options(config: ConfigDict) -> TableOptions:
    return TableOptions(**{name: config.data[name] for name in TableOptions.__dataclass_fields__})


def flatten(config: ConfigDict | Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, ConfigDict | Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _convert(value: Any, kind: type) -> Any:
    if kind is tuple:
        if isinstance(value, str):
            value = ast.literal_eval(value) if value.startswith(("(", "[")) else value.split(",")
        return tuple(part.strip() for part in ([value] if isinstance(value, str) else value) if part.strip())
    if kind is bool:
        return _BOOLEANS[str(value).lower()]
    converted = kind(str(value))
    if kind is float and not math.isfinite(converted):
        raise ValueError(value)
    return converted


def override(config: ConfigDict, changes: Mapping[str, Any]) -> ConfigDict:
    """A copy with dotted keys changed. Values may be text, as on the command line."""
    config = copy.deepcopy(config)
    known = flatten(config)
    for key, value in changes.items():
        if key not in known:
            same_leaf = [name for name in known if name.endswith("." + key)]
            nearest = (same_leaf or difflib.get_close_matches(key, known, 1, 0))[0]
            raise UserError(f"The config has no key {key}. Did you mean {nearest}?")
        try:
            converted = _convert(value, type(known[key]))
        except (ValueError, KeyError, SyntaxError, TypeError, AttributeError) as error:
            raise UserError(f"config.{key}={value}: expected {_KINDS[type(known[key])]}.") from error
        *parents, leaf = key.split(".")
        (config[".".join(parents)] if parents else config)[leaf] = converted
    return config


def complete(config: ConfigDict | Mapping[str, Any], default: ConfigDict, rules: Mapping[str, Rule]) -> ConfigDict:
    """Fills in the keys that `config` lacks, and checks every value. No number may be negative."""
    full = override(default, flatten(config))
    for key, value in flatten(full).items():
        passes, wanted = rules.get(key, (lambda value: not isinstance(value, int | float) or value >= 0, "0 or more"))
        if not passes(value):
            raise UserError(f"config.{key}={value}: the value must be {wanted}.")
    return full


def read_config_file(name: str, package: Path) -> dict[str, Any]:
    """Runs a config file, given its path or the name of one of the package's, and returns what it defines."""
    installed = package / "configs"
    folder = installed if installed.is_dir() else package.parent / "configs" / package.name.removesuffix("_jax")
    named = {path.stem: path for path in sorted(folder.glob("*.py"))}
    path = Path(name) if Path(name).is_file() else named.get(name.removesuffix(".py"))
    if path is None:
        raise UserError(f"--config={name} is neither a file nor one of: {', '.join(named)}.")
    defined = call_config(path, lambda: runpy.run_path(str(path)))
    if "get_config" not in defined:
        raise UserError(f"{path} defines no get_config(). Add one that returns the config.")
    return defined


def call_config(path: Path | str, function: Callable[[], Any]) -> Any:
    """Calls code from a config file, and reports its failure as the user's mistake."""
    try:
        return function()
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise UserError(f"{place}: {' '.join(str(error).split())}") from error


def load_config(name: str, package: Path, default: ConfigDict) -> ConfigDict:
    if not name:
        return default
    defined = read_config_file(name, package)
    return call_config(defined["__file__"], lambda: override(default, flatten(defined["get_config"]())))
