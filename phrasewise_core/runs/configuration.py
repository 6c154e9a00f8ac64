"""Reading config files, applying `--config.a.b=V` overrides, and checking the result."""

import ast
import copy
import difflib
import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.storage import flatten
from phrasewise_core.registry import Registry, blamed_on, run_file

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "names with commas between",
}
_OPTIONS = "options"

# A check on one key: the test that its value must pass, and the words for that.
Rule = tuple[Callable[[Any], bool], str]
POSITIVE: Rule = (lambda value: value > 0, "above 0")
SHARE: Rule = (lambda value: 0 <= value < 1, "at least 0 and below 1")


def one_of(choices: Collection[Any]) -> Rule:
    """The rule that a value, or each item of a tuple, is one of `choices`."""
    return (
        lambda value: set(value if isinstance(value, tuple) else [value]) <= set(choices),
        f"among {', '.join(map(str, choices))}",
    )


def shared_defaults(train: str) -> dict[str, Any]:
    """The keys that both models have, with `train` as the default training data."""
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
            "separator": "",
            "sheet": "",
        },
    }


SHARED_RULES: dict[str, Rule] = {
    "seeds": POSITIVE,
    "data.limit": (lambda value: all(re.fullmatch(r".+:\d+", each) for each in value), "a list of LABEL:COUNT"),
    "data.classes": one_of((0, 2, 3, 5)),
    "data.dev_share": (lambda value: 0 < value < 1, "between 0 and 1"),
}


def table_options(config: ConfigDict) -> TableOptions:
    """How the config says that its tables are to be read."""
    return TableOptions(
        **{name: config.data[name] for name in TableOptions.__dataclass_fields__ if name in config.data}
    )


def _section(registry: Registry[Any]) -> str:
    return registry.kind.replace(" ", "_")


def own_keys(part: Callable[..., Any], given: Collection[str] = ()) -> dict[str, Any]:
    """The config keys of a class or function, with their defaults.

    Args:
      part: Each of its arguments whose default is a bool, int, float, str or tuple becomes a key.
      given: The arguments that the model passes by itself, which become no keys.
    """
    arguments = inspect.signature(part).parameters.values()
    return {each.name: each.default for each in arguments if type(each.default) in _KINDS and each.name not in given}


def add_part_keys(config: ConfigDict, registry: Registry[Any], given: Collection[str] = ()) -> None:
    """Adds `options.<kind>.<part>.<key>` to a default config, for the `own_keys` of every registered part."""
    if parts := {name: keys for name, part in registry.items() if (keys := own_keys(part, given))}:
        config.update({_OPTIONS: {_section(registry): parts}})


def part_options(config: ConfigDict, registry: Registry[Any], name: str) -> dict[str, Any]:
    """The keyword arguments that the config holds for the part called `name`. Save them with the model."""
    prefix = f"{_OPTIONS}.{_section(registry)}.{name}."
    return {key.removeprefix(prefix): value for key, value in flatten(config).items() if key.startswith(prefix)}


def drop_unused_parts(config: ConfigDict, registry: Registry[Any], used: Collection[str]) -> None:
    """Removes the keys of parts that a run does not use, so that it resumes whatever else is registered."""
    section = config.get(_OPTIONS, {}).get(_section(registry), {})
    for name in [name for name in section if name not in used]:
        if not section[name].to_dict().items() <= own_keys(registry[name]).items():
            log.warning(f"config.{_OPTIONS}.{_section(registry)}.{name} is set, but this run does not use {name}.")
        del section[name]


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, tuple) and any(isinstance(item, int | float) for item in value)


def _convert(value: Any, like: Any) -> Any:
    """`value` as the type of `like`. A tuple holds names, unless `like` holds numbers."""
    kind = type(like)
    if kind is tuple:
        if isinstance(value, str):
            value = ast.literal_eval(value) if value.startswith(("(", "[")) else value.split(",")
        if _holds_numbers(like):
            return tuple(_convert(part, like[0]) for part in (value if isinstance(value, tuple | list) else [value]))
        return tuple(part.strip() for part in ([value] if isinstance(value, str) else value) if part.strip())
    if kind is bool:
        return _BOOLEANS[str(value).lower()]
    converted = kind(str(value))
    if kind is float and not math.isfinite(converted):
        raise ValueError(value)
    return converted


def override(config: ConfigDict, changes: Mapping[str, Any]) -> ConfigDict:
    """Changes keys in a copy of a config.

    Args:
      config: Its keys are the only ones allowed, and its values fix their types.
      changes: New values by dotted key. They may be text, as on the command line.

    Returns:
      The changed copy.
    """
    config = copy.deepcopy(config)
    known = flatten(config)
    for key, value in changes.items():
        if key not in known:
            same_leaf = [name for name in known if name.endswith("." + key)]
            nearest = (same_leaf or difflib.get_close_matches(key, known, 1, 0))[0]
            raise UserError(f"The config has no key {key}. Did you mean {nearest}?")
        try:
            converted = _convert(value, known[key])
        except (ValueError, KeyError, SyntaxError, TypeError, AttributeError) as error:
            expected = "numbers with commas between" if _holds_numbers(known[key]) else _KINDS[type(known[key])]
            raise UserError(f"config.{key}={value}: expected {expected}.") from error
        *parents, leaf = key.split(".")
        (config[".".join(parents)] if parents else config)[leaf] = converted
    return config


def complete(config: ConfigDict | Mapping[str, Any], default: ConfigDict, rules: Mapping[str, Rule]) -> ConfigDict:
    """Fills in the keys that a config lacks, and checks every value.

    Args:
      config: The user's config, whole or in part.
      default: Every key, with its default.
      rules: Checks by dotted key. A number with no rule may not be negative, unless it is a part's own key.

    Returns:
      A whole config.
    """
    # Another process may have registered other parts. The rules refuse such a part if the config uses it.
    sections = {key.rpartition(".")[0] for key in flatten(default)}
    known = {
        key: value
        for key, value in flatten(config).items()
        if not key.startswith(f"{_OPTIONS}.") or key.rpartition(".")[0] in sections
    }
    full = override(default, known)
    for key, value in flatten(full).items():
        passes, wanted = rules.get(key, (lambda value: not isinstance(value, int | float) or value >= 0, "0 or more"))
        if (key in rules or not key.startswith(f"{_OPTIONS}.")) and not passes(value):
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
    defined = run_file(path)
    if "get_config" not in defined:
        raise UserError(f"{path} defines no get_config(). Add one that returns the config.")
    return defined


def load_config(name: str, package: Path, over_defaults: Callable[[Mapping[str, Any]], ConfigDict]) -> ConfigDict:
    """Reads a config file over the defaults.

    Args:
      name: A path, the name of one of the package's configs, or nothing for the defaults.
      package: The folder of the package whose configs can be named.
      over_defaults: Makes a whole config from values by dotted key. The file, which may register parts, runs first.
    """
    if not name:
        return over_defaults({})
    defined = read_config_file(name, package)
    with blamed_on(defined["__file__"]):
        return over_defaults(flatten(defined["get_config"]()))
