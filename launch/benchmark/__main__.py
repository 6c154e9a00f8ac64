"""Runs phrasewise and each peer in turn, each in a fresh process, and prints a Markdown table."""

import argparse
import multiprocessing
import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np

from launch.benchmark import encoder_work, tree_work, tweet_work
from launch.benchmark.timing import Timing, repeat, whole_process
from phrasewise_core.nn import devices

Work = Callable[[argparse.Namespace], Timing]


def matrix_peak(options: argparse.Namespace) -> Timing:
    size = 2048 if devices.on_cpu() else 8192
    matrix, product = jax.device_put(np.ones((size, size), np.float32)), jax.jit(lambda matrix: matrix @ matrix)
    return repeat(lambda _: product(matrix).block_until_ready(), 15, 1, 2.0 * size**3)


def import_jax(options: argparse.Namespace) -> Timing:
    return whole_process([sys.executable, "-c", "import jax"], 5, 1)


def default_cold(options: argparse.Namespace) -> Timing:
    return whole_process([sys.executable, "-m", "phrasewise", "predict", "that is not bad"], 5, 1)


def jsc_cold(options: argparse.Namespace) -> Timing:
    return whole_process([sys.executable, "-m", "jsc_jax", "predict", "that is not bad"], 5, 1)


def pesn_cold(options: argparse.Namespace) -> Timing:
    return whole_process([sys.executable, "-m", "pesn_jax", "predict", "that is not bad"], 5, 1)


# Each group's pairs of our work and what it is compared with.
GROUPS: dict[str, list[tuple[Work, Work]]] = {
    "default": [
        (tweet_work.default_predict, tweet_work.vader),
        (tweet_work.default_on_reviews, tweet_work.vader_on_reviews),
    ],
    "distilbert": [(tweet_work.default_predict, tweet_work.distilbert_on_tweets)],
    "report": [(tweet_work.default_report, tweet_work.default_predict_half)],
    "encoder": [
        (encoder_work.teacher_step, encoder_work.transformers_teacher_step),
        (encoder_work.encoder_step, encoder_work.transformers_step),
    ],
    "epoch": [
        (tree_work.rntn_epoch, tree_work.corenlp_epoch),
        (tree_work.rntn_epoch, tree_work.torch_epoch),
        (tree_work.confined_epoch, tree_work.rntn_epoch),
    ],
    "round": [(tweet_work.jsc_round, tweet_work.liblinear_round)],
    "tweets": [(tweet_work.jsc_predict, tweet_work.vader)],
    "trees": [(tree_work.pesn_on_trees, tree_work.distilbert), (tree_work.pesn_on_text, tree_work.distilbert)],
    "cold": [(default_cold, import_jax), (jsc_cold, import_jax), (pesn_cold, import_jax)],
    "growth": [
        (tree_work.rntn_tenfold, tree_work.rntn_epoch),
        (tweet_work.jsc_predict, tweet_work.jsc_predict_tenth),
        (tweet_work.jsc_distant, tweet_work.jsc_distant_tenth),
    ],
    "seeds": [(tree_work.rntn_32_seeds, tree_work.torch_epoch)],
}


def _measure(work: Work, options: argparse.Namespace) -> Timing | str:
    """The timing, or why the work could not be run."""
    try:
        timing = work(options)
    except (ImportError, LookupError, OSError, subprocess.CalledProcessError) as error:
        return str(error).splitlines()[0]
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 1024
    return timing._replace(peak_megabytes=timing.peak_megabytes or peak)


def _print_timings(found: dict[Work, Timing]) -> None:
    print("| Work | Seconds | Items a second | First-time extra (s) | Peak MB | GFLOP/s | Share of peak |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for work, timing in found.items():
        rate, peak = (each.flops / each.seconds for each in (timing, found[matrix_peak]))
        cells = [f"{timing.seconds:.3g}", f"{timing.items / timing.seconds:,.0f}", f"{timing.warm_up:.1f}"]
        cells += [f"{timing.peak_megabytes:,.0f}", *([f"{rate / 1e9:.0f}", f"{rate / peak:.0%}"] if rate else ["", ""])]
        print(f"| {work.__name__} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m launch.benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"Any of {', '.join(GROUPS)}. By default all but the last two.")
    parser.add_argument("--rounds", type=int, default=1, help="How often to go through all the work.")
    parser.add_argument("--corenlp", default="", help="CoreNLP's classpath.")
    parser.add_argument("--jsc_model", default="", help="The workdir of `jsc-jax train --config=paper`.")
    parser.add_argument("--pesn_model", default="", help="By default, the bundled model.")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is called {min(unknown)}")
    pairs = [pair for group in options.groups or list(GROUPS)[:-2] for pair in GROUPS[group]]

    found: dict[Work, list[Timing]] = {work: [] for work in [matrix_peak, *(work for pair in pairs for work in pair)]}
    for work in list(found) * options.rounds:  # Ours and the peer take turns, since a machine's pace drifts.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            timing = pool.submit(_measure, work, options).result()
        if isinstance(timing, str):
            print(f"{work.__name__}: not run: {timing}", file=sys.stderr)
        else:
            print(f"{work.__name__}: {timing.seconds:.3g} s", file=sys.stderr)
            found[work].append(timing)
    _print_timings({work: Timing._make(np.median(timings, axis=0)) for work, timings in found.items() if timings})

    print("\n| Work | Against | Times as fast, per item | Least and most of the rounds |\n|---|---|---:|---:|")
    for ours, peer in pairs:
        rounds = zip(found[ours], found[peer], strict=False)
        ratios = [own.items / own.seconds * other.seconds / other.items for own, other in rounds]
        cells = f"{np.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f}" if ratios else "not run |"
        print(f"| {ours.__name__} | {peer.__name__} | {cells} |")


if __name__ == "__main__":
    from launch.benchmark import __main__ as importable  # A spawned worker cannot find functions in `__main__`.

    importable.main()
