"""The exact JSC without any pretrained encoder, on the marked tweets and restaurant reviews. It takes two minutes.

jsc-jax train --config=exact --workdir=runs/exact
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("", {"segmenter": "exact"})
    for split in ("train", "dev", "test"):
        config.data[split] = f"phrases-tweets:{split}+phrases-restaurants:{split}"
    return config
