"""The exact JSC on RoBERTa-base, whose upper six layers are fine-tuned: the default model's teacher.

`make model` adds more training texts, and docs/model_card.md has the score that it then reaches.
jsc-jax train --config=teacher --workdir=runs/teacher
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("exact", {"rounds": 4, "data.classes": 3, "data.test": ""})
    config.encoder.update(kind="transformer", pretrained="FacebookAI/roberta-base", learning_rate=7e-5)
    config.options.encoder.transformer.update(frozen_layers=6, bfloat16=True)
    config.exact.update(passes=0.25, batch_words=1024, learning_rate=1e-3, dropout=0.1, unit_size=96, threshold=0.4)
    config.exact.target_weight = 0.4
    return config
