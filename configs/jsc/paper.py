"""JSC as the paper sets it up: SemEval-2013, positive against negative, with its five lexicons and the clusters.

jsc-jax train --config=paper --workdir=runs/jsc
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config()
    config.data.update(train="semeval2013:train", dev="semeval2013:dev", test="semeval2013:test", classes=2)
    config.lexicons = ("hu-liu", "mpqa", "nrc-emotion", "nrc-hashtag", "nrc-sentiment140")
    # Beyond Table 4, the lexicons are read as the NRC system reads them: with negation scopes, and bigrams too.
    config.features.negation = True
    config.classifier.update(features=("PF", "CF", "lexicon_pairs"), balance=0.0)
    config.rounds = 4
    return config
