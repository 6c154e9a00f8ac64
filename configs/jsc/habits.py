"""How far does one set's habit of marking phrases carry? Trains on one marked set, and scores on each.

jsc-jax sweep --config=habits --workdir=runs/habits
"""

import jsc_jax

METRICS = ("phrase_f1",)
SETS = ("tweets", "restaurants")
BASELINES = {f"{trained} on {scored}": f"{scored} on {scored}" for trained in SETS for scored in SETS}


def get_config():
    config = jsc_jax.get_config(
        "", {"segmenter": "exact", "seeds": 3, "rounds": 2, "data.classes": 3, "exact.passes": 3}
    )
    config.encoder.update(pretrained="sentence-transformers/all-MiniLM-L6-v2", min_count=5)
    config.options.encoder.gru.size = 64
    return config


def get_sweep():
    return {
        f"{trained} on {scored}": {
            "data.train": f"phrases-{trained}:train",
            "data.dev": f"phrases-{trained}:dev",
            "data.test": f"phrases-{scored}:test",
        }
        for trained in SETS
        for scored in SETS
    }
