"""What happens between parsing a command line and the command's own work."""

import os

from phrasewise_core import registry
from phrasewise_core.cli.flags import Call
from phrasewise_core.errors import UserError
from phrasewise_core.io import interrupts


def check_paths(call: Call) -> None:
    """Refuses paths that the command could not read or must not write."""
    with interrupts.exiting_at_once():
        from phrasewise_core.cli import paths

        if call.flags.data_dir:
            os.environ["PHRASEWISE_DATA"] = call.flags.data_dir
        paths.check(call)


def _claim_device(call: Call) -> None:
    with interrupts.exiting_at_once():
        from phrasewise_core.data import catalogue
        from phrasewise_core.nn import devices
    if not call.given("coordinator process_count"):
        call.refuse("process_id", "without --process_count")
    devices.keep_freed_memory()
    # Without a coordinator, a sweep's processes share its runs and never talk to each other.
    joins = "coordinator" in call.flags and (call.flags.coordinator or "workers" not in call.flags)
    hosts = [call.flags[flag].value for flag in ("coordinator", "process_count", "process_id") if joins]
    devices.start(call.flags.platform, catalogue.cache_dir() / "xla", *hosts)


def start(call: Call, computes: bool = True) -> None:
    """Claims the device if the command `computes`, and runs the user's own files."""
    if computes:
        _claim_device(call)
    elif call.flags.platform != "cpu":
        call.refuse("platform", "on this command, which always runs on the CPU")
    for path in call.flags["import"].value:
        if not os.path.isfile(path):
            raise UserError(f"--import={path}: no such file. Give the path of a Python file.")
        registry.run_file(path)
        registry.imported_files.append(os.path.abspath(path))
