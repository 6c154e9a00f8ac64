"""A report as JSON."""

import json
from collections.abc import Iterator
from typing import Any

from phrasewise.report.summary import Summary


def _without_groups(summary: Summary) -> dict[str, Any]:
    return summary.whole() | {
        "changes": [change for change, _ in summary.changes],
        "unscored": dict(summary.unscored),
        "blank": summary.unscored["blank"],
        "duplicates": summary.duplicates,
        "basis": summary.basis,
        "period": summary.periods and summary.periods.unit,
        "periods": {name: part for name, part in summary.over_time() if part["count"]},
        "undated": summary.undated,
        "least_sure": summary.least_sure(),
        "group_by": summary.group_by,
    }


def as_dict(summary: Summary) -> dict[str, Any]:
    """The whole report as plain values."""
    return _without_groups(summary) | {"groups": dict(summary.groups())}


def pieces(summary: Summary) -> Iterator[str]:
    """The JSON of `as_dict`, with a line for each field and each group, holding one group at a time."""
    yield "{\n"
    yield from (f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in _without_groups(summary).items())
    yield '"groups": {'
    for number, (name, part) in enumerate(summary.groups()):
        yield f"{',' * bool(number)}\n{json.dumps(name)}: {json.dumps(part)}"
    yield "\n}\n}\n"
