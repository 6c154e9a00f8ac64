"""A report as one HTML page without scripts, and the sentences that the workbook shares with it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from phrasewise.report.masking import masked
from phrasewise.report.summary import Summary
from phrasewise_core.explain.pages import load_template
from phrasewise_core.io.console import printable
from phrasewise_core.text import labels

# With every list and every text cut to a length, the page's size has a bound whatever the file holds.
_GROUPS, _PERIODS, _LEAST_SURE, _QUOTES, _CHARTS, _CHANGES = 40, 60, 10, 6, 6, 30
_SPACES = re.compile(r"\s+")
_REASONS = {"blank": "blank", "no_answer": "with no answer", "not_english": "not in English", "too_long": "too long"}


def shortened(text: str, most: int) -> str:
    """A text on one line, cut to `most` characters."""
    text = _SPACES.sub(" ", text)
    return text if len(text) <= most else text[: most - 1] + "…"


def excerpt(quote: Mapping[str, Any], most: int) -> tuple[str, str, str]:
    """What stands before a quote's marked phrase, the phrase, and what follows, in about `most` characters.

    The room is shared so that the topic's word stays in view.
    """
    text, start, end = quote["text"], quote["start"], quote["end"]
    before, after = _SPACES.sub(" ", text[:start]), _SPACES.sub(" ", text[end:])
    phrase = shortened(text[start:end], most // 2)
    room = most - len(phrase)
    word = quote["word"]
    needed = 0 if word in (phrase + after[: room // 2]).lower() else len(before) - before.lower().rfind(word) + 12
    room = max(room // 2, room - len(after), needed * (needed < room))
    if len(before) > room:
        before = "…" + before[-room:].split(" ", 1)[-1]
    room = max(most - len(phrase) - len(before), 0)
    return before, phrase, after if len(after) <= room else after[:room].rsplit(" ", 1)[0] + "…"


def _pieces(quote: Mapping[str, Any]) -> list[list[str]]:
    """The masked parts of an `excerpt`, each split so that every second piece is the topic's word."""
    word = re.compile(rf"(?i)\b({re.escape(quote['word'])})\b")
    return [word.split(printable(part)) for part in excerpt({**quote, "text": masked(quote["text"])}, 220)]


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def headline(summary: Summary) -> str:
    """The report in a sentence or two."""
    count = int(summary.scored.sum())
    shares = summary.estimator.shares(summary.scored - 1, 1).estimate[0]
    negative = [share for name, share in zip(summary.classes, shares, strict=True) if labels.sign(name) < 0]
    name, share = ("negative", sum(negative)) if negative else (summary.classes[0], shares[0])
    said = f"{share:.0%} of {count:,} {'texts are' if count > 1 else 'text is'} {shortened(name, 60)}."
    topics = [f"“{topic}”" for topic, _ in summary.topics.commonest(-1, 3)[:3]]
    return f"{said} Complaints are most often about {_listed(topics)}." if topics else said


def left_out(summary: Summary) -> str:
    """Counts the unscored and the repeated rows, if there are any."""
    said = []
    if summary.unscored:
        reasons = _listed([f"{count:,} {_REASONS[reason]}" for reason, count in summary.unscored.most_common()])
        said.append(f"Unscored, and outside all figures: {_rows(summary.unscored.total())} ({reasons}).")
    if duplicates := summary.duplicates:
        said.append(f"Duplicates, which repeat an earlier text and are counted: {_rows(duplicates)}.")
    return " ".join(said)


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


def change(entry: Mapping[str, Any]) -> tuple[str, str]:
    """One thing that rose or fell: what did, and its figures."""
    what = {"label": "The {} share", "complaint": "Complaints about “{}”", "praise": "Praise for “{}”"}[entry["kind"]]
    figures = f"from {_percent(entry['before'])} to {_percent(entry['after'])} of rows, since {entry['period']}"
    return f"{what.format(entry['name'])} {'rose' if entry['after'] > entry['before'] else 'fell'}", figures


def _direction(entry: Mapping[str, Any]) -> int:
    """-1 for a change for the worse, 1 for the better, and 0 for a class without a side."""
    side = {"complaint": -1, "praise": 1}.get(entry["kind"]) or labels.sign(entry["name"])
    return side if entry["after"] > entry["before"] else -side


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


_FILTERS: dict[str, Any] = {
    "percent": _percent,
    "range": lambda share: f"{100 * share['low']:.0f}–{share['high']:.0%}",
    "extent": "{:.1%}".format,
    "number": "{:,}".format,
    "rows": _rows,
    "shown": lambda text, most=60: printable(shortened(masked(text), most)),
    "pieces": _pieces,
    "difference": difference,
    "change": change,
    "direction": _direction,
    # Which of so many periods an axis names: the first, the last and two between.
    "ticks": lambda count: sorted({round(step * (count - 1) / 3) for step in range(4)}),
}


def render(summary: Summary, whole: bool) -> str:
    """The page or, without `whole`, the fragment that a notebook shows."""
    # The classes' shares mirror each other, so only the first class that changed gets a chart.
    classes = [each for name in summary.classes for each in summary.changes if each[0]["name"] == name]
    charts = [each for each in summary.changes if each[0]["kind"] != "label" or each is classes[0]][:_CHARTS]
    # Users' own classes are styled by number, so that their words never reach an attribute.
    tones = {
        name: f"t{labels.FIVE.index(name)}" if name in labels.FIVE else f"own{number % 4}"
        for number, name in enumerate(summary.classes)
    }
    return load_template(Path(__file__).with_name("page.html"), **_FILTERS).render(
        whole=whole,
        summary=summary,
        total=summary.whole(_QUOTES),
        headline=headline(summary),
        left_out=left_out(summary),
        whose=whose_shares(summary),
        tones=tones,
        charts=sorted(charts, key=lambda chart: _direction(chart[0])),
        other_changes=[each[0] for each in summary.changes[:_CHANGES] if each not in charts],
        groups=list(summary.groups(_GROUPS, quotes=0)),
        periods=list(summary.over_time(quotes=0))[-_PERIODS:],
        least_sure=summary.least_sure()[:_LEAST_SURE],
    )
