"""Flags, dispatch and exit statuses, shared by `jsc-jax` and `pesn-jax`."""

import dataclasses
import difflib
import gc
import inspect
import io
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from phrasewise_core import __version__
from phrasewise_core.cli.commands import Call
from phrasewise_core.data import catalogue
from phrasewise_core.errors import UserError
from phrasewise_core.io import console, interrupts

# Each flag's default, help and, for some, choices.
_FLAGS: dict[str, tuple[Any, ...]] = {
    "config": ("", "A config file or its name. Change any key with --config.a.b=VALUE."),
    "workdir": ("", "The folder of the run or sweep."),
    "train": ("", "Labelled data to train on."),
    "dev": ("", "Labelled data to choose on. By default, part of --train."),
    "test": ("", "Labelled data to report on."),
    "init": ("", "A model to start from."),
    "model": ("", "A workdir, a model folder or a bundled model's name. By default, the bundled one."),
    "input": ("", "The file to read, or - for standard input."),
    "output": ("", "Where to write."),
    "format": ("", "text, jsonl, csv or html; for PESN also trees. By default, as --output is named, else text."),
    "input_format": ("auto", "How to read the input.", ["auto", "text", "csv", "tsv", "jsonl", "xlsx", "trees"]),
    "text_column": ("", "The text's column, by name or number."),
    "label_column": ("", "The label's column, by name or number."),
    "label_map": ("", "Renames labels, as in 0:negative,1:positive."),
    "encoding": ("", "The input's encoding, where it is not UTF-8, UTF-16 or Windows-1252."),
    "platform": ("auto", "The device to run on.", ["auto", "cpu", "gpu", "tpu"]),
    "data_dir": ("", "The data directory. By default PHRASEWISE_DATA, else the user's cache folder."),
    "workers": (0, "Runs at a time. By default, one for each core or device."),
    "coordinator": ("", "HOST:PORT of process 0, or auto, to train on several hosts."),
    "process_count": (0, "How many processes share the work."),
    "process_id": (0, "Which of them this is, from 0."),
}
TABLE_FLAGS = "input_format text_column label_column label_map encoding"
TRAIN_FLAGS = f"config train dev test init {TABLE_FLAGS} process_count process_id"
_EVERYWHERE = ["platform", "data_dir"]


@dataclasses.dataclass(frozen=True)
class Command:
    """The first line of `run`'s docstring is its help. `own` holds flags that only this command has."""

    run: Callable[[Call], int | None]
    required: str = ""
    optional: str = ""
    arguments: str = ""
    own: Mapping[str, tuple[Any, ...]] = dataclasses.field(default_factory=dict)
    computes: bool = True

    @property
    def flags(self) -> dict[str, tuple[Any, ...]]:
        return {
            name: _FLAGS[name]
            for name in [*self.required.split(), *self.optional.split(), *_EVERYWHERE]
            if name in _FLAGS
        } | dict(self.own)


def _usage(program: str, commands: Mapping[str, Command], name: str) -> str:
    if name not in commands:
        lines = [f"  {each:10}{inspect.getdoc(command.run)}" for each, command in commands.items()]
        return "\n".join(
            [f"Usage: {program} COMMAND [FLAGS]", "", *lines, "", f"{program} COMMAND --help lists a command's flags."]
        )
    command = commands[name]
    needed = "".join(f" --{flag}=..." for flag in command.required.split())
    lines = [
        f"  --{flag:15}{text}"
        + (f" One of {', '.join(choices[0])}." if choices else f" Default: {default}." if default else "")
        for flag, (default, text, *choices) in command.flags.items()
    ]
    return "\n".join(
        [
            f"Usage: {program} {name}{needed} [FLAGS] {command.arguments}".strip(),
            "",
            inspect.getdoc(command.run) or "",
            "",
            *lines,
        ]
    )


def _parse(name: str, command: Command, words: Sequence[str]) -> Call:
    values = flags.FlagValues()
    for flag, (default, text, *choices) in command.flags.items():
        if choices:
            flags.DEFINE_enum(flag, default, choices[0], text, flag_values=values, module_name=__name__)
        else:
            define: Any = {str: flags.DEFINE_string, int: flags.DEFINE_integer, float: flags.DEFINE_float}[
                type(default)
            ]
            bound = {} if isinstance(default, str) else {"lower_bound": 0}
            define(flag, default, text, flag_values=values, module_name=__name__, **bound)
    overrides, known = {}, [name]
    arguments: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            arguments += rest
        elif match := re.fullmatch(r"--([\w.-]+)(?:=(.*))?", word, re.DOTALL):
            flag, value = match[1].replace("-", "_"), next(rest, None) if match[2] is None else match[2]
            is_override = flag.startswith("config.") and "config" in command.flags
            if not is_override and flag not in command.flags:
                nearest = "".join(
                    f" Did you mean --{near}?" for near in difflib.get_close_matches(flag, command.flags, 1)
                )
                raise UserError(f"{name} has no flag --{flag}.{nearest} See {name} --help.")
            if value is None:
                raise UserError(f"--{flag} needs a value, as in --{flag}=VALUE.")
            if is_override:
                overrides[flag.removeprefix("config.")] = value
            else:
                known.append(f"--{flag}={value}")
        else:
            arguments.append(word)
    try:
        values(known)
    except flags.Error as error:
        raise UserError(str(error)) from error
    if missing := [flag for flag in command.required.split() if not values[flag].value]:
        raise UserError(f"{name} needs --{missing[0]}: {command.flags[missing[0]][1]}")
    if arguments and not command.arguments:
        raise UserError(f"{name} takes only flags, not {arguments[0]!r}. See {name} --help.")
    return Call(values, overrides, arguments)


def _protect_inputs(values: flags.FlagValues) -> None:
    if "output" not in values or not Path(values.output).is_file():
        return
    source = values.input if "input" in values else ""
    reads = (
        [os.fstat(0)]
        if source == "-"
        else [os.stat(path) for path in (source, *source.split("+")) if os.path.isfile(path)]
    )
    if any(os.path.samestat(read, os.stat(values.output)) for read in reads):
        raise UserError(f"--output={values.output} would overwrite the input. Choose another name.")


def _dispatch(program: str, commands: Mapping[str, Command], words: list[str]) -> int:
    name = next((word for word in words if word in commands or not word.startswith("-")), "")
    switches = words[: words.index("--")] if "--" in words else words
    if "--version" in switches:
        print(f"phrasewise {__version__}")
        return 0
    if {"--help", "-h", "--helpfull", "--helpshort"} & set(switches) or name == "help":
        print(_usage(program, commands, name))
        return 0
    if name not in commands:
        raise UserError(
            f"{f'There is no command {name}.' if name else 'Give a command.'}\n{_usage(program, commands, name)}"
        )
    words.remove(name)
    call = _parse(name, commands[name], words)
    _protect_inputs(call.flags)
    if call.flags.data_dir:
        os.environ["PHRASEWISE_DATA"] = call.flags.data_dir
    if commands[name].computes:
        from phrasewise_core.nn import devices

        cluster = (
            [call.flags[flag].value for flag in ("coordinator", "process_count", "process_id")]
            if "coordinator" in call.flags
            else []
        )
        devices.start(call.flags.platform, catalogue.cache_dir() / "xla", *cluster)
    return commands[name].run(call) or 0


def main(program: str, commands: Mapping[str, Command], words: Sequence[str] | None) -> int:
    """Runs a command line and returns its exit status."""
    console.show_logs()
    gc.set_threshold(100_000)  # Imports and batches make many objects and few cycles.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with interrupts.never_lost():
            status = _dispatch(program, commands, list(sys.argv[1:] if words is None else words))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on its way out.
        return 141
    except KeyboardInterrupt:
        import multiprocessing

        for worker in multiprocessing.active_children():
            worker.kill()
        return 130
    except UserError as error:
        console.log.error(f"{program}: {error}")
        return 2
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        console.log.error(
            f"{program}: {place}{error.strerror or error}. Check the path, its permissions and the free space."
        )
        return 2
    return status
