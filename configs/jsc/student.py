"""A new student of the default model's size, from MiniLM's word table. `make model` trains the default model by it.

jsc-jax distill --config=student --teacher=runs/teacher --input=corpus.txt --workdir=runs/student
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("", {"segmenter": "exact", "data.train": "", "rounds": 4})
    config.encoder.update(pretrained="sentence-transformers/all-MiniLM-L6-v2", min_count=5, learning_rate=7e-3)
    config.options.encoder.gru.size = 64
    config.exact.update(passes=2.5, batch_words=2048, learning_rate=3e-3, dropout=0.2, span_weight=1.0)
    return config
