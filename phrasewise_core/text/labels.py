"""Class names, and the rules that turn a file's labels into them."""

import math
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float

from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log

FIVE = ("very negative", "negative", "neutral", "positive", "very positive")
STANDARD = {2: ("negative", "positive"), 3: FIVE[1:4], 5: FIVE}

_ALIASES = {name: name for name in FIVE} | {
    "neg": "negative",
    "pos": "positive",
    "neu": "neutral",
    "objective": "neutral",
    "objective or neutral": "neutral",
}
# Each rule applies when the file's numbers include the first set and stay within the mapping.
_NUMERIC_RULES: list[tuple[set[int], dict[int, str]]] = [
    ({0, 1}, {0: "negative", 1: "positive"}),
    ({-1}, {-1: "negative", 0: "neutral", 1: "positive"}),
    ({0, 4}, {0: "negative", 2: "neutral", 4: "positive"}),
    ({0, 4}, dict(enumerate(FIVE))),
    ({5}, dict(enumerate(FIVE, 1))),
]


def fold(name: str) -> str:
    """Strips a label or a column's name of case, spacing, `_`, `-` and a final stop, for comparing."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ")
    return " ".join(plain.split()).removesuffix(".")


def is_standard(label: str) -> bool:
    """Whether a label spells one of the five standard classes."""
    return fold(label) in _ALIASES


def standard_name(label: str) -> str | None:
    """The standard class that a label spells, such as `positive` for `POS`, or None for any other label."""
    return _ALIASES.get(fold(label))


def sign(label: str) -> int:
    """-1 for a negative class, 1 for a positive one, and 0 for any other."""
    return (label in FIVE[3:]) - (label in FIVE[:2])


def blank_probabilities(classes: Sequence[str]) -> list[float]:
    """The probabilities for a text without a token: all on neutral or, without that class, evenly split."""
    return [float(name == "neutral") if "neutral" in classes else 1 / len(classes) for name in classes]


def number_in(cell: str) -> float | None:
    """The finite number that a cell spells, with a decimal point or comma, or None."""
    try:
        number = float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _key(label: str) -> float | str:
    """What two spellings of one label have in common."""
    number = number_in(label)
    return fold(label) if number is None else number


def _parse_map(label_map: str) -> dict[float | str, str]:
    pairs = [pair.replace("=", ":").partition(":") for pair in label_map.split(",") if pair.strip()]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise UserError(f"--label_map={label_map} is not a list of OLD:NEW pairs, such as 0:negative,1:positive.")
    return {_key(old): _ALIASES.get(fold(new), new.strip()) for old, _, new in pairs}


def name_labels(first_lines: dict[str, int], label_map: str, file: str, use_rules: bool = True) -> dict[str, str]:
    """Decides the class name for each distinct label of a file.

    Args:
      first_lines: The labels as written, each with the line on which it first appears.
      label_map: The user's `OLD:NEW` pairs, which come before any rule.
      file: The file's name, for messages.
      use_rules: Whether numbers such as 0 and 1 may be read by our rules. Those need all of a file's labels,
        so a reader that streams turns them off.

    Returns:
      The class name of each label.
    """
    given = _parse_map(label_map)
    keys = {label: _key(label) for label in first_lines}
    if use_rules and (unused := [key for key in given if key not in keys.values()]):
        spelled = ", ".join(f"{key:g}" if isinstance(key, float) else key for key in unused)
        log.warning(f"{file}: --label_map renames {spelled}, which no row has.")
    numeric = {key for key in keys.values() if isinstance(key, float) and key not in given}
    if numeric:
        alone = use_rules and not given and numeric == set(keys.values())
        rule = next((rule for needed, rule in _NUMERIC_RULES if alone and needed <= numeric <= set(rule)), None)
        if rule is None:
            label = next(label for label, key in keys.items() if key in numeric)
            raise UserError(
                f"{file}, line {first_lines[label]}: no rule says what the label {label} means among "
                f"{', '.join(sorted(keys)[:12])}. Name the numbers, as in --label_map=1:negative,2:neutral,3:positive."
            )
        given = {float(number): name for number, name in rule.items() if number in numeric}
        log.warning(
            f"{file}: reading {', '.join(f'{k:g} as {v}' for k, v in given.items())}. --label_map changes this."
        )
    spellings: dict[float | str, str] = {**_ALIASES, **given}  # type: ignore[dict-item]
    return {label: spellings.setdefault(key, " ".join(label.split())) for label, key in keys.items()}


def choose_classes(names: Collection[str], count: int) -> tuple[str, ...]:
    """Chooses a model's classes.

    Args:
      names: The labels of the training data. The empty one is ignored.
      count: 2, 3 or 5 for that many standard classes, or 0 for those in `names`.

    Returns:
      The standard classes from negative to positive, then the user's own.
    """
    if count:
        return STANDARD[count]
    return tuple(
        sorted(set(names) - {""}, key=lambda name: (FIVE.index(name) if name in FIVE else len(FIVE), fold(name)))
    )


def class_number(name: str, classes: Sequence[str]) -> int | None:
    """Finds the class that a label falls in, dropping `very` if the classes lack it.

    Returns:
      Its place in `classes`; -1 for `neutral` where there is no such class; None if it fits none.
    """
    folded = [fold(label) for label in classes]
    for spelling in (fold(name), name.removeprefix("very ") if name in FIVE else None):
        if spelling in folded:
            return folded.index(spelling)
    return -1 if name == "neutral" else None


def inheritance(old: Sequence[str], new: Sequence[str]) -> Float[np.ndarray, "new old"]:
    """The matrix that carries a trained output layer over to other classes.

    Each new class becomes the mean of the old ones that fall in it. A class without any starts from zeros.
    """
    falls = np.array([[class_number(name, new) == number for name in old] for number in range(len(new))], np.float32)
    return falls / np.maximum(falls.sum(axis=1, keepdims=True), 1)
