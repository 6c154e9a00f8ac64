"""`phrasewise train`: tunes the default model on the user's rows, and says whether their labels helped."""

from collections.abc import Mapping
from typing import Any

from phrasewise_core.cli import commands
from phrasewise_core.cli.flags import TABLE_FLAGS, Call, Command
from phrasewise_core.io.console import log

_CLEAR = 0.001  # An end of the interval that is nearer to zero than this, a tenth of a point, is not clear of it.


def describe(figures: Mapping[str, Any]) -> str:
    """The comparison in words."""
    lines = [f"On {figures['count']:,} rows, by {figures['method']}:"]
    for key, name in (("macro_f1", "macro-F1"), ("accuracy", "accuracy")):
        estimate, low, high = (100 * figures["difference"][key][part] for part in ("estimate", "low", "high"))
        lines.append(
            f"  {name}: before {figures['before'][key]:.1%}, after {figures['after'][key]:.1%}, "
            f"difference {estimate:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
        )
    gap = figures["difference"]["macro_f1"]
    if gap["low"] >= _CLEAR:
        return "\n".join([*lines, "Your labels helped."])
    if gap["high"] <= -_CLEAR:
        return "\n".join([*lines, "Tuning made the model worse on these rows. Check the labels, or keep the default."])
    return "\n".join(
        [*lines, "The interval reaches zero, so these rows cannot show a difference. More rows would tell."]
    )


def train(call: Call) -> None:
    """Tunes the default model on your labelled rows, and prints its scores before and after."""
    from jsc_jax import get_config, training

    figures = training.tune(get_config(call.flags.config or "tune", call.config_changes()), call.flags.workdir)
    log.info(f"{describe(figures)}\nUse the tuned model with --model={call.flags.workdir}")
    commands.print_json(figures)


COMMAND = Command(
    train,
    "train workdir",
    f"dev test init config {TABLE_FLAGS}",
    own={
        "dev": ("", "Labelled data to judge on. By default, cross-validation or, from 2,000 rows on, part of --train.")
    },
)
