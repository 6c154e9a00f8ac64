"""Starting from a trained model (`--init`), whose weights fix some of a config's keys."""

from collections.abc import Callable, Mapping
from typing import Any

from phrasewise_core.errors import UserError


def check_init(
    init: str, stated: Mapping[str, Any], fixed: Mapping[str, Any], agrees: Callable[[str], bool] | None = None
) -> None:
    """Refuses the settings that could not take effect, since the initial model was trained with others.

    Args:
      init: The initial model's name or path.
      stated: The settings that the user chose, by dotted key.
      fixed: The model's own value for each key that its weights depend on. None stands for a key that has no
        effect on this model, or whose value it does not record.
      agrees: Asked about each key whose stated value differs from the model's, for those that may mean the same
        all the same, such as two paths to one lexicon.
    """
    conflicts = [
        f"config.{key}={_shown(value)}" + ("" if fixed[key] is None else f" (the model has {_shown(fixed[key])})")
        for key, value in stated.items()
        if key in fixed and _plain(value) != _plain(fixed[key]) and not (agrees and agrees(key))
    ]
    if conflicts:
        raise UserError(
            f"{'; '.join(conflicts)} cannot take effect with --init={init}, whose weights were learned for its own "
            "settings. Leave out the setting, or start afresh with an empty --init=."
        )


def _plain(value: Any) -> Any:
    """A config holds tuples where a saved model holds lists."""
    return list(value) if isinstance(value, tuple) else value


def _shown(value: Any) -> str:
    return (",".join(map(str, value)) or "none") if isinstance(value, tuple | list) else str(value)
