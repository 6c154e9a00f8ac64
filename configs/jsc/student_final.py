"""The default model's last pass, at half of student.py's rates. `make model` gives it the student as `init`."""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("distill", {"rounds": 1, "encoder.learning_rate": 3e-3})
    config.exact.update(batch_words=4096, learning_rate=2e-3, dropout=0.15, span_weight=0.7, target_weight=0.3)
    return config
