"""Self-contained HTML pages of predictions. Templates escape every value."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from phrasewise_core.io.console import printable
from phrasewise_core.text.labels import FIVE


def _tone(label: str) -> str:
    """The style of a label. Users' own labels share one, so their words never reach an attribute."""
    return f"pw-{FIVE.index(label)}" if label in FIVE else "pw-own"


def render(package: Path, title: str, results: Iterable[Any], whole: bool) -> Iterator[str]:
    """Streams a page, or a notebook's fragment, with the package's `result.html` for each result."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([package / "templates", Path(__file__).parent / "templates"]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "tone": _tone,
        "percent": "{:.0%}".format,
        "signed": "{:+.2f}".format,
        "shown": lambda text: printable(" ".join(text.split())),
    }
    return environment.get_template("page.html").generate(title=title, results=results, whole=whole, five=FIVE)
