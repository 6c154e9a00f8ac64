"""A sweep's tables and figures."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from phrasewise_core.explain.output import write_delimited
from phrasewise_core.io.files import atomic_path, write_text
from phrasewise_core.runs import significance
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.sweep_jobs import Job
from phrasewise_core.runs.workdir import OUTCOMES

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")


class SweepResults:
    """The results of a sweep's runs, by setting. A sweep file's `draw(report)` receives one, to make figures."""

    def __init__(self, jobs: Sequence[Job], folder: Path) -> None:
        self._folder = folder
        self._jobs: dict[str, list[Job]] = {}
        for job in jobs:
            self._jobs.setdefault(job.setting, []).append(job)

    def _done(self, setting: str) -> list[Job]:
        return [job for job in self._jobs.get(setting, []) if job.results]

    def results(self, setting: str) -> list[dict[str, Any]]:
        """The `results.json` of each finished seed."""
        return [job.results for job in self._jobs.get(setting, []) if job.results]

    def values(self, setting: str, split: str, metric: str) -> np.ndarray:
        """A metric's value on a split (`dev` or `test`), for each finished seed that has it."""
        return np.array([run[split][metric] for run in self.results(setting) if metric in run.get(split, {})])

    def seconds(self, setting: str) -> float:
        """The median time of an epoch or round, which leaves compilation out."""
        logs = [(job.folder / "metrics.jsonl").read_text().splitlines() for job in self._done(setting)]
        return float(np.median([json.loads(line)["seconds"] for lines in logs for line in lines] or np.nan))

    @contextlib.contextmanager
    def figure(self, name: str, panels: int = 1, size: tuple[float, float] = (7, 4)) -> Iterator[Any]:
        """Yields Matplotlib axes (an array of them for several panels), and then saves `name`.png by the table."""
        import matplotlib as mpl
        from matplotlib.figure import Figure
        from matplotlib.rcsetup import cycler

        style = {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "text.parse_math": False,
        }
        with mpl.rc_context(style):  # type: ignore[arg-type]
            figure = Figure(size, layout="constrained")
            yield figure.subplots(1, panels)
            with atomic_path(self._folder / f"{name}.png") as scratch:
                figure.savefig(scratch, format="png", dpi=110)

    def _p_value(self, setting: str, baseline: str, split: str, metric: str) -> float | None:
        if setting == baseline:
            return None
        sides = [
            [
                Outcomes(*stored[f"{split}/{metric}"])
                for job in self._done(name)
                if f"{split}/{metric}" in (stored := safetensors.numpy.load_file(job.folder / OUTCOMES))
            ]
            for name in (setting, baseline)
        ]
        return significance.compare(metric, sides[0], sides[1], len(self.results(setting)[0][split].get("labels", ())))

    def _row(self, setting: str, names: Sequence[str], baseline: str, paper: Mapping[str, float]) -> dict[str, Any]:
        done, errors = self.results(setting), [job.error for job in self._jobs[setting] if not job.results]
        row: dict[str, Any] = {"setting": setting, "status": "failed" if errors else "ok", "seeds": len(done)}
        if done:
            picked = int(np.argmax([results["selection_score"] for results in done]))
            row |= {
                "oracle": done[0].get("oracle", False),
                "picked_seed": self._done(setting)[picked].config.seed,
                "seconds": self.seconds(setting),
            }
            last = "test" if "test" in done[0] else "dev"
            for metric in names:
                for split in ("dev", "test"):
                    if len(values := self.values(setting, split, metric)):
                        row[f"{split}_{metric}"] = values.mean()
                        row[f"{split}_{metric}_deviation"] = values.std(ddof=1) if len(values) > 1 else None
                if metric in done[picked][last]:
                    row |= {
                        f"picked_{metric}": done[picked][last][metric],
                        f"p_{metric}": self._p_value(setting, baseline, last, metric),
                    }
                if metric in paper:
                    row[f"paper_{metric}"] = paper[metric]
        return row | {"baseline": baseline, "error": errors[0] if errors else ""}


def write_report(report: SweepResults, defined: Mapping[str, Any], default_metrics: Sequence[str]) -> str:
    """Writes `table.csv`, `table.md` and the figures, and returns the Markdown."""
    names, settings = defined.get("METRICS", default_metrics), list(report._jobs)
    baselines, paper = defined.get("BASELINES", {}), defined.get("PAPER", {})
    rows = [
        report._row(setting, names, baselines.get(setting, settings[0]), paper.get(setting, {})) for setting in settings
    ]
    columns = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    cells = (["" if row.get(key) is None else row[key] for key in columns] for row in rows)
    write_delimited(report._folder / "table.csv", [columns, *cells], "csv", for_spreadsheet=False)
    markdown = _markdown(rows, names)
    write_text(report._folder / "table.md", markdown)
    _draw_scores(report, rows, names)
    return markdown


def _markdown(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> str:
    def cell(row: Mapping[str, Any], key: str) -> str:
        value, deviation = row.get(key), row.get(f"{key}_deviation")
        if value is None:
            return ""
        if key.startswith("p_"):
            return f"{value:.3f}"
        return f"{100 * value:.2f}" + ("" if deviation is None else f" ± {100 * deviation:.2f}")

    keys = [f"{kind}_{name}" for name in names for kind in ("dev", "test", "picked", "p", "paper")]
    keys = [key for key in keys if any(row.get(key) is not None for row in rows)]
    lines = [["setting", "seeds", *(key.replace("_", " ") for key in keys)], ["---", *["---:"] * (len(keys) + 1)]]
    for row in rows:
        marks = " (oracle)" if row.get("oracle") and "oracle" not in row["setting"] else ""
        marks += " (failed)" if row["status"] != "ok" else ""
        name = row["setting"].replace("|", "\\|").replace("<", "\\<")
        lines.append([name + marks, str(row["seeds"]), *(cell(row, key) for key in keys)])
    note = (
        "Per cent, as mean ± standard deviation over seeds. *picked* is the seed that dev picks. "
        "*p* is a paired bootstrap against the baseline that table.csv names.\n"
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n" + note


def _draw_scores(report: SweepResults, rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> None:
    split = "test" if any(key.startswith("test_") for row in rows for key in row) else "dev"
    with report.figure("scores", len(names), (3 + 3.5 * len(names), 1.2 + 0.3 * len(rows))) as panels:
        for number, (axes, name) in enumerate(zip(np.atleast_1d(panels), names, strict=True)):
            means, spreads, papers = (
                100 * np.array([row.get(key) for row in rows], float)
                for key in (f"{split}_{name}", f"{split}_{name}_deviation", f"paper_{name}")
            )
            axes.errorbar(means, range(len(rows)), xerr=np.nan_to_num(spreads), fmt="o", label="ours")
            if np.isfinite(papers).any():
                axes.plot(papers, range(len(rows)), "x", label="paper")
                axes.legend()
            axes.set_yticks(range(len(rows)), [row["setting"] if number == 0 else "" for row in rows])
            axes.set(xlabel=f"{split} {name.replace('_', ' ')} (%)", ylim=(len(rows) - 0.5, -0.5))
            axes.grid(alpha=0.3)
