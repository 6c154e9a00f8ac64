"""A report as one HTML page without scripts, and the sentences that the workbook shares with it."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phrasewise.report.summary import Summary
from phrasewise_core.io.console import printable
from phrasewise_core.text.labels import FIVE

# With every list and every text cut to a length, the page's size has a bound whatever the file holds.
_GROUPS, _PERIODS, _LEAST_SURE = 40, 60, 10
_SPACES = re.compile(r"\s+")


def shortened(text: str, most: int) -> str:
    """A text on one line, cut to `most` characters."""
    text = _SPACES.sub(" ", text)
    return text if len(text) <= most else text[: most - 1] + "…"


def excerpt(quote: Mapping[str, Any], most: int) -> tuple[str, str, str]:
    """What stands before a quote's marked phrase, the phrase, and what follows, in about `most` characters."""
    text, start, end = quote["text"], quote["start"], quote["end"]
    before, after = _SPACES.sub(" ", text[:start]), _SPACES.sub(" ", text[end:])
    phrase = shortened(text[start:end], most // 2)
    room = max((most - len(phrase)) // 2, most - len(phrase) - len(after))
    if len(before) > room:
        before = "…" + before[-room:].split(" ", 1)[-1]
    room = most - len(phrase) - len(before)
    return before, phrase, after if len(after) <= room else after[:room].rsplit(" ", 1)[0] + "…"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def headline(summary: Summary) -> str:
    """The report in a sentence or two."""
    count = len(summary.rows)
    name, [share] = summary.leading_share(np.zeros(count, int), 1)
    said = f"{share['estimate']:.0%} of {count:,} text{'s' * (count > 1)} are {shortened(name, 60)}."
    topics = [f"“{topic['topic']}”" for topic in summary.overall["complaints"][:3]]
    return f"{said} Complaints are most often about {_listed(topics)}." if topics else said


def whose_shares(summary: Summary) -> str:
    """Says whether the shares are the model's own or corrected, and what their intervals allow for."""
    basis = summary.basis
    if basis["corrected"]:
        said = (
            f"The shares are corrected for the model's errors with {basis['sampled']:,} labelled rows, taken to be a "
            f"random sample; the model agreed with {basis['agreement']:.0%} of them. The 95% intervals allow for "
            "those errors. Counts of rows and topics are still the model's."
        )
    else:
        said = (
            "The shares are the model's own, and have not been checked against people's labels. The 95% intervals "
            "allow for the number of rows, but not for the model's errors."
        )
    if basis["not_at_random"]:
        said += f" {basis['not_at_random']:,} labelled rows that were not drawn at random count only for themselves."
    return said


def difference(entry: Mapping[str, Any]) -> tuple[str, str]:
    """One thing that sets a group apart: what it is, and its figures."""
    lead = {"label": "More often", "complaint": "More complaints about", "praise": "More praise for"}[entry["kind"]]
    return f"{lead} {entry['name']}", f"{_percent(entry['share'])} of rows, {_percent(entry['elsewhere'])} elsewhere"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.02 else f"{share:.0%}"


def _shown(text: str, most: int = 60) -> str:
    return printable(shortened(text, most))


@functools.cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "percent": _percent,
        "range": lambda share: f"{100 * share['low']:.0f}–{share['high']:.0%}",
        "extent": "{:.1%}".format,
        "number": "{:,}".format,
        "shown": _shown,
        "excerpt": lambda quote: [printable(piece) for piece in excerpt(quote, 220)],
        "difference": difference,
    }
    return environment.get_template("page.html")


def render(summary: Summary, whole: bool) -> str:
    """The page or, without `whole`, the fragment that a notebook shows."""
    periods, leading = list(summary.over_time()), ""
    trend: list[dict[str, float]] = []
    if summary.periods:
        leading, trend = summary.leading_share(summary.periods.numbers, len(periods))
    # Users' own classes are styled by number, so that their words never reach an attribute.
    tones = {
        name: f"t{FIVE.index(name)}" if name in FIVE else f"own{number % 4}"
        for number, name in enumerate(summary.classes)
    }
    return _template().render(
        whole=whole,
        summary=summary,
        overall=summary.overall,
        headline=headline(summary),
        whose=whose_shares(summary),
        tones=tones,
        groups=list(summary.groups(_GROUPS)),
        periods=periods[-_PERIODS:],
        trend=trend[-_PERIODS:],
        earlier=max(0, len(periods) - _PERIODS),
        leading=leading,
        least_sure=summary.least_sure()[:_LEAST_SURE],
    )
