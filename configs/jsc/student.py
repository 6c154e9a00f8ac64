"""A new student of the default model's size, from MiniLM's word table. `make model` trains the default model by it.

jsc-jax distill --config=student --teacher=runs/teacher --input=corpus.txt --workdir=runs/student
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("", {"segmenter": "exact", "data.train": "", "rounds": 4})
    config.encoder.update(pretrained="sentence-transformers/all-MiniLM-L6-v2", min_count=8, learning_rate=6e-3)
    config.options.encoder.gru.update(size=48, reset_gate=False)
    config.exact.update(passes=1.75, batch_words=4096, learning_rate=4e-3, dropout=0.15, threshold=0.4)
    config.exact.update(span_weight=0.7, target_weight=0.3)
    return config
