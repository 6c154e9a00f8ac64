"""How a command declares its flags, and how absl parses a command line into a `Call`."""

import dataclasses
import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from phrasewise_core.errors import UserError

if TYPE_CHECKING:
    from phrasewise_core.data.tables import TableOptions

# A flag's default, its help and, for some, its choices. The default's type is the flag's; a list may be repeated.
Flag = tuple[Any, ...]

_SHARED: dict[str, Flag] = {
    "config": ("", "A config file or its name. Change any key with --config.a.b=VALUE."),
    "workdir": ("", "The folder of the run or sweep."),
    "train": ("", "Labelled data to train on."),
    "dev": ("", "Labelled data to choose on. By default, part of --train."),
    "test": ("", "Labelled data to report on."),
    "init": ("", "A model to start from."),
    "model": ("", "A workdir, a model folder or a bundled model's name. By default, the bundled one."),
    "input": ("", "The file to read, or - for standard input."),
    "output": ("", "Where to write."),
    "phrases": ("", "A table of your own phrases, each negative, neutral or positive, that overrule the model."),
    "input_format": (
        "auto",
        "How to read the input.",
        ["auto", "text", "csv", "tsv", "jsonl", "json", "xlsx", "parquet", "trees"],
    ),
    "text_column": ([], "The text's column, by name or number. Repeat it for a survey's several questions."),
    "label_column": ("", "The label's column, by name or number."),
    "label_map": ("", "Renames labels, as in 0:negative,1:positive."),
    "separator": ("", "The character between a table's cells, such as ; or tab. By default, as the file shows."),
    "encoding": ("", "The input's encoding, such as cp1252, if it is not UTF-8 and has no byte-order mark."),
    "sheet": ("", "A workbook's sheet, by name or number. By default, the one that was open when it was saved."),
    "platform": ("auto", "The device to run on.", ["auto", "cpu", "gpu", "tpu"]),
    "data_dir": ("", "The data directory. By default PHRASEWISE_DATA, else the user's cache folder."),
    "import": ([], "A Python file of yours to run first, so that the parts it registers are known. May be repeated."),
    "workers": (0, "Runs at a time. By default, one for each core or device."),
    "coordinator": ("", "HOST:PORT of process 0, or auto, to train on several hosts."),
    "process_count": (0, "How many processes share the work."),
    "process_id": (0, "Which of them this is, from 0."),
}
TABLE_FLAGS = "input_format text_column label_column label_map separator encoding sheet"
TRAIN_FLAGS = f"config train dev test init {TABLE_FLAGS} coordinator process_count process_id"
_EVERYWHERE = "platform data_dir import"
_LONG_FLAG = re.compile(r"--([\w.-]+)(?:=.*)?", re.DOTALL)


@dataclasses.dataclass(frozen=True)
class Call:
    """A parsed command line.

    Attributes:
      flags: absl's `FlagValues`, read as `call.flags.model`.
      overrides: The value of each `--config.a.b`, under `a.b`.
      arguments: The words that are not flags.
    """

    flags: Any
    overrides: dict[str, str]
    arguments: list[str]

    @property
    def table_options(self) -> "TableOptions":
        """What the table flags say about the input."""
        from phrasewise_core.data.tables import TableOptions

        return TableOptions(**{name: self.flags[name].value for name in self.given(TABLE_FLAGS)})

    def given(self, names: str) -> list[str]:
        """Those of the space-separated flags that this command has and that the user changed from the default."""
        known = (name for name in names.split() if name in self.flags)
        return [name for name in known if self.flags[name].value != self.flags[name].default]

    def refuse(self, names: str, reason: str) -> None:
        """Stops if one of these flags is given where it could do nothing. `reason` completes "has no effect"."""
        if given := self.given(names):
            raise UserError(f"--{given[0]} has no effect {reason}. Leave it out.")

    def refuse_sharing(self, names: str, stream: str) -> None:
        """Stops if more than one of these flags is given as `-`, which stands for `stream`."""
        if [self.flags[name].value for name in self.given(names)].count("-") > 1:
            *others, last = (f"--{name}" for name in names.split())
            raise UserError(f"Only one of {', '.join(others)} and {last} can be {stream}.")

    def config_changes(self) -> dict[str, str]:
        """The overrides, together with the flags that are short for config keys, such as `--train`."""
        keys = {name: f"data.{name}" for name in f"train dev test {TABLE_FLAGS}".split()} | {"init": "init"}
        changes = dict(self.overrides)
        for name in (name for name in keys if name in self.flags and self.flags[name].present):
            value = self.flags[name].value
            if isinstance(value, list):
                if len(value) > 1:
                    raise UserError(f"Training takes one text a row. Give --{name} once.")
                value = value[0]
            if changes.setdefault(keys[name], value) != value:
                raise UserError(f"--{name} and --config.{keys[name]} set the same thing. Give only one of them.")
        return changes


@dataclasses.dataclass(frozen=True)
class Command:
    """One command of a program.

    Attributes:
      run: Does the work, and may return an exit status. The first line of its docstring is the command's help.
      required: The flags that must be given, separated by spaces.
      optional: The shared flags that may be given.
      arguments: How the usage line shows the words after the command. Empty if it takes none.
      own: Flags that only this command has, or whose help it words differently.
      computes: Whether it needs JAX and a device.
      starts_itself: Whether `run` calls `startup.start`, having work to set going before JAX loads.
    """

    run: Callable[[Call], int | None]
    required: str = ""
    optional: str = ""
    arguments: str = ""
    own: Mapping[str, Flag] = dataclasses.field(default_factory=dict)
    computes: bool = True
    starts_itself: bool = False

    @property
    def summary(self) -> str:
        return (self.run.__doc__ or "").strip().partition("\n")[0]

    @property
    def flags(self) -> dict[str, Flag]:
        known = {**_SHARED, **self.own}
        return {name: known[name] for name in " ".join([self.required, self.optional, *self.own, _EVERYWHERE]).split()}


def _define(declared: Mapping[str, Flag]) -> Any:
    """absl's `FlagValues` with these flags."""
    from absl import flags

    values = flags.FlagValues()
    definers: dict[type, Any] = {
        str: flags.DEFINE_string,
        bool: flags.DEFINE_boolean,
        int: flags.DEFINE_integer,
        float: flags.DEFINE_float,
        list: flags.DEFINE_multi_string,
    }
    for name, (default, text, *choices) in declared.items():
        bound = {"lower_bound": 0} if type(default) in (int, float) else {}
        define: Any = flags.DEFINE_enum if choices else definers[type(default)]
        define(name, default, *choices, text, flag_values=values, module_name=__name__, **bound)
    return values


def _with_underscores(word: str) -> str:
    """Lets `--text-column` stand for `--text_column`."""
    match = _LONG_FLAG.fullmatch(word)
    return f"--{match[1].replace('-', '_')}{word[match.end(1) :]}" if match and word.strip("-") else word


def parse(name: str, command: Command, words: Sequence[str]) -> Call:
    """Parses the words of a command line, less the program and the command.

    A word that starts with a dash but is not shaped like a flag, such as `-_- late again`, is a text.
    So is every word after `--`.
    """
    from absl import flags

    cut = words.index("--") if "--" in words else len(words)
    switches = [_with_underscores(word) for word in words[:cut]]
    named = [match[1] for word in switches if (match := _LONG_FLAG.fullmatch(word))]
    keys = [flag for flag in named if flag.startswith("config.") and "config" in command.flags]
    values = _define(command.flags | dict.fromkeys(keys, ("", "A key of the config.")))
    try:
        _, *arguments = values([name, *switches], known_only=True)
    except (flags.Error, ValueError) as error:
        raise UserError(f"{str(error).rstrip('.')}. See {name} --help.") from error
    if unknown := [match[1] for word in arguments if word.strip("-") and (match := _LONG_FLAG.fullmatch(word))]:
        nearest = "".join(
            f" Did you mean --{near}?" for near in difflib.get_close_matches(unknown[0], command.flags, 1)
        )
        raise UserError(f"{name} has no flag --{unknown[0]}.{nearest} See {name} --help.")
    arguments += words[cut + 1 :]
    if missing := [flag for flag in command.required.split() if not values[flag].value]:
        raise UserError(f"{name} needs --{missing[0]}: {command.flags[missing[0]][1]}")
    if arguments and not command.arguments:
        raise UserError(f"{name} takes only flags, not {arguments[0]!r}. See {name} --help.")
    return Call(values, {key.removeprefix("config."): values[key].value for key in keys}, arguments)
