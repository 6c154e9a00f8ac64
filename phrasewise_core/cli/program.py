"""Running a command line: help, dispatch, signals and exit statuses, for all three programs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Mapping, Sequence

from phrasewise_core import __version__, versions
from phrasewise_core.cli import startup
from phrasewise_core.cli.flags import Command, parse
from phrasewise_core.errors import UserError
from phrasewise_core.io import console, interrupts


def _overview(program: str, commands: Mapping[str, Command]) -> str:
    lines = [f"  {name:10}{command.summary}" for name, command in commands.items()]
    ending = f"{program} COMMAND --help lists a command's flags."
    return "\n".join([f"Usage: {program} COMMAND [FLAGS]", "", *lines, "", ending])


def _usage(program: str, name: str, command: Command) -> str:
    needed = "".join(f" --{flag}=..." for flag in command.required.split())
    lines = [f"Usage: {program} {name}{needed} [FLAGS] {command.arguments}".strip(), "", command.summary, ""]
    for flag, (default, text, *choices) in command.flags.items():
        values = f" One of {', '.join(choices[0])}." if choices else f" Default: {default}." if default else ""
        lines.append(f"  --{flag:14} {text}{values}")
    return "\n".join(lines)


def _dispatch(program: str, commands: Mapping[str, Command], words: list[str]) -> int:
    switches = words[: words.index("--")] if "--" in words else words
    names = [word for word in words if not word.startswith("-")]
    if "--version" in switches:
        print(f"phrasewise {__version__}")
        return 0
    if {"--help", "-h"} & set(switches) or names[:1] == ["help"]:
        name = next((name for name in names if name in commands), "")
        print(_usage(program, name, commands[name]) if name else _overview(program, commands))
        return 0
    if not names or names[0] not in commands:
        problem = f"There is no command {names[0]}." if names else "Give a command."
        raise UserError(f"{problem}\n{_overview(program, commands)}")
    words.remove(names[0])
    command = commands[names[0]]
    call = parse(names[0], command, words)
    startup.check_paths(call)
    if not command.starts_itself:
        startup.start(call, command.computes)
    return command.run(call) or 0


def _interruption(error: BaseException | None) -> KeyboardInterrupt | None:
    """The Ctrl-C behind an error. A library that is stopped while it loads reports some other failure."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error


def _failure(program: str, error: BaseException) -> int:
    """Tells the user why a command stopped, and returns the exit status. A bug of ours keeps its traceback."""
    if stop := _interruption(error):
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.kill()
        return interrupts.exit_status(stop)
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on its way out.
        return 141
    if isinstance(error, UserError):
        console.log.error(f"{program}: {error.with_flags or error}")
    elif isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        console.log.error(
            f"{program}: {place}{error.strerror or error}. Check the path, its permissions and the free space."
        )
    else:
        raise error
    return 2


def main(program: str, commands: Mapping[str, Command], words: Sequence[str] | None) -> int:
    """Runs a command line.

    Args:
      program: The program's name, for its help and its errors.
      commands: Its commands by name.
      words: The command line after the program's name. None reads `sys.argv`.

    Returns:
      The exit status: 0, 2 for a mistake that the user can mend, or 128 plus the signal that stopped it.
    """
    try:
        with interrupts.never_lost(), versions.mismatch_explained():
            console.show_logs()
            gc.set_threshold(100_000)  # Imports and batches make many objects and few cycles.
            atexit.register(gc.freeze)  # Searching them for cycles on the way out takes a tenth of a short run.
            if isinstance(sys.stdout, io.TextIOWrapper):
                # Windows would otherwise turn the \r\n that ends a CSV row into \r\r\n.
                sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
            status = _dispatch(program, commands, list(sys.argv[1:] if words is None else words))
            sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        return _failure(program, error)
    return status
