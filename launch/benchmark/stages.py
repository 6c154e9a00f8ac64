"""Where the default model's time goes, stage by stage on one thread.

PJRT_NPROC=1 python -m launch.benchmark.stages
"""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import jax

from jsc_jax.exact.model import Model
from jsc_jax.exact.predictions import as_batch
from jsc_jax.exact.targets import POINTER_SIZE
from launch.benchmark.tweet_work import distinct_tweets, starred_reviews
from phrasewise_core.io import storage
from phrasewise_core.nn import devices
from phrasewise_core.predict.unscored import find_reasons
from phrasewise_core.text import ragged


def _stages(model: Model, texts: Sequence[str]) -> tuple[Counter[str], int]:
    """The seconds of each stage, and the number of padded words."""
    seconds: Counter[str] = Counter()
    cells = 0

    @contextlib.contextmanager
    def timed(stage: str) -> Iterator[None]:
        started = time.process_time()
        yield
        seconds[stage] += time.process_time() - started  # type: ignore[assignment]

    for batch in ragged.text_batches(texts, model.batch_characters):
        with timed("Unscored rows and the language"):
            find_reasons(batch, model.language)
        with timed("Words"):
            words = model._reader.read(batch)
        windows, _ = model._cut(words)
        padded = [windows.pad(group, None) for group in model._groups(windows, 1)]
        cells += sum(each.roles.size for each in padded)
        with timed("Network and lattice"):
            jax.block_until_ready(model._start(padded, True, False, None))
        with timed("Padding and unpadding"):
            analysis = model._decode(words)
        with timed("Pooling, targets and columns"):
            analysis.pool_windows(model.spec.format_1)
            as_batch(analysis, model.targets(analysis), batch).columns()
    seconds["Padding and unpadding"] -= seconds["Network and lattice"]  # `_decode` runs the network again.
    return seconds, cells


def _products(model: Model) -> int:
    """The network's multiply-adds for one word. The first layer's input is folded away, and the host makes pointers."""
    params = model.params
    layers = [each for name, each in params["encoder"].items() if name != "table"]
    folded = sum(each.size for name, each in layers[0].items() if name.endswith("_input"))
    heads = model.spec.max_words * (params["ranker"]["kernel"].size + params["strengths"]["kernel"].size)
    projections = params["projections"]["kernel"][:, :-POINTER_SIZE].size
    return sum(each.size for each in jax.tree.leaves(layers)) - folded + projections + heads


def main() -> None:
    devices.keep_freed_memory()
    folder = storage.BUNDLED / "english"
    for title, texts in (("tweets", distinct_tweets(200_000)), ("reviews", starred_reviews())):
        _stages(Model.read(folder), texts[:10_000])  # Compiles, and leaves the next one's caches cold.
        seconds, cells = _stages(model := Model.read(folder), texts)
        print(f"{len(texts):,} {title}, in microseconds a text")
        for stage, spent in seconds.items():
            print(f"  {stage}: {1e6 * spent / len(texts):.1f}")
        rate = 2 * _products(model) * cells / seconds["Network and lattice"]
        print(f"  {_products(model):,} multiply-adds a word, at {rate / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
