"""Does learning to cut help? One classifier learns from sentence labels alone, and only its cut differs.

Units see no context, so a phrase can only count as a whole if the cut makes it one. docs/exact.md has the table.
jsc-jax sweep --config=cuts --workdir=runs/cuts
"""

import jsc_jax

METRICS = ("macro_f1", "phrase_f1", "long_unit_share")
SIZES = {
    "5,000 labelled": {"data.train": "semeval2013:train", "exact.passes": 1.0},
    "50,000 distant": {"data.train": "tweets", "data.limit": "negative:25000,positive:25000", "exact.passes": 0.5},
    "481,000 distant": {"data.train": "tweets", "exact.passes": 0.25},
}
# What share of the learned cut's units have 1, 2, ... words on dev, from `unit_length_shares` in its results.
LENGTHS = dict.fromkeys(SIZES, (0.985, 0.005, 0.004, 0.003, 0.003))
LENGTHS["5,000 labelled"] = (0.991, 0.003, 0.004, 0.001, 0.001)
CUTS = {"word by word": "words", "learned": "exact", "phrase table": "table", "random": "random", "beam": "candidates"}
BASELINES = {f"{size}: {cut}": f"{size}: word by word" for size in SIZES for cut in CUTS}


def get_config():
    config = jsc_jax.get_config("", {"segmenter": "exact", "seeds": 5, "rounds": 4})
    config.data.update(dev="phrases-tweets:dev", test="phrases-tweets:test", classes=2)
    config.encoder.update(kind="words", pretrained="sentence-transformers/all-MiniLM-L6-v2", word_size=64, min_count=5)
    config.exact.update(
        max_words=5, threshold=0.4, span_weight=0.0, target_weight=0.0, unit_cost=0.0, learning_rate=3e-3
    )
    return config


def get_sweep():
    return {
        f"{size}: {cut}": changes
        | {"segmenter": name}
        | ({"options.segmenter.random.shares": LENGTHS[size]} if name == "random" else {})
        for size, changes in SIZES.items()
        for cut, name in CUTS.items()
    }
