"""A report as JSON."""

import json
from collections.abc import Iterator

from phrasewise.report.summary import Summary


def pieces(summary: Summary) -> Iterator[str]:
    """The JSON, with a line for each field and each group. It holds one group at a time."""
    fields = summary.whole() | {
        "changes": [change for change, _ in summary.changes],
        "unscored": summary.unscored,
        "blank": summary.unscored["blank"],
        "duplicates": summary.duplicates,
        "basis": summary.basis,
        "period": summary.periods and summary.periods.unit,
        "periods": {name: part for name, part in summary.over_time() if part["count"]},
        "undated": summary.undated,
        "least_sure": summary.least_sure(),
        "group_by": summary.group_by,
    }
    yield "{\n" + "".join(f'"{key}": {json.dumps(value)},\n' for key, value in fields.items()) + '"groups": {'
    for number, (name, part) in enumerate(summary.groups()):
        yield f"{',' * bool(number)}\n{json.dumps(name)}: {json.dumps(part)}"
    yield "\n}\n}\n"
