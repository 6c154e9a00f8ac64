"""Self-contained HTML of predictions, for a file or a notebook. Templates escape every value."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from phrasewise_core.explain import terminal
from phrasewise_core.io.console import printable
from phrasewise_core.protocols import Prediction
from phrasewise_core.text.labels import FIVE

TEMPLATES = Path(__file__).parent / "templates"

_SPACES = re.compile(r"\s+")


class Drawable(Prediction):
    """A prediction that draws itself. A subclass needs only `phrases`, each with a `text`, `label` and `score`.

    A notebook shows its key phrases, and `details()` its whole analysis. A model whose analysis is more than a row
    of units overrides the two `_analysis` methods.
    """

    phrases: Any

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds `phrases` in place of the functions that reach back to a whole batch or model."""
        return {name: None if callable(each) else each for name, each in vars(self).items()} | {"phrases": self.phrases}

    def _analysis_text(self, colour: bool) -> str:
        """The label and the whole analysis, as lines for a terminal."""
        return f"{terminal.headline(self, colour)}  {terminal.units(self.phrases, colour)}".rstrip() + "\n"

    def _analysis_html(self) -> str:
        """The whole analysis, as escaped HTML."""
        return fragment(TEMPLATES / "units.html", result=self)

    def _repr_html_(self) -> str:
        return "".join(render([(self, {})], whole=False))

    def details(self) -> "Drawing":
        """The whole analysis behind the key phrases, to show in a notebook or to print."""
        return Drawing(self)


class Drawing:
    """A prediction's whole analysis: a picture in a notebook, and text anywhere else."""

    def __init__(self, prediction: Drawable) -> None:
        self._prediction = prediction

    def __repr__(self) -> str:
        return self._prediction._analysis_text(colour=False).rstrip()

    def _repr_html_(self) -> str:
        return "".join(render([(self._prediction, {})], whole=False, details=True))


def _tone(label: str) -> str:
    """The CSS class of a label. Users' own labels share one, so their words never reach an attribute."""
    return f"pw-{FIVE.index(label)}" if label in FIVE else "pw-own"


@functools.cache
def load_template(path: Path, **filters: Any) -> Any:
    """A template that escapes every value. `filters` are added to those of the page, or replace them."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, TEMPLATES]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "tone": _tone,
        "percent": "{:.0%}".format,
        "signed": "{:+.2f}".format,
        "shown": lambda text: printable(_SPACES.sub(" ", text)),
        "stretches": terminal.stretches,
        "leaning": terminal.leaning,
    } | filters
    return environment.get_template(path.name)


def fragment(template: Path, **values: Any) -> str:
    """Fills a template, which may use the filters and the style of the page."""
    return load_template(template).render(**values)


def render(
    results: Iterable[tuple[Prediction, Mapping[str, str]]], whole: bool, details: bool = False
) -> Iterator[str]:
    """Streams HTML that marks each text's key phrases.

    Args:
      results: Each prediction with the other columns of its row.
      whole: Whether to make a whole page rather than a notebook's fragment.
      details: Whether to add each model's whole analysis, for which the predictions must be `Drawable`.
    """
    return load_template(TEMPLATES / "page.html").generate(results=results, whole=whole, details=details)
