"""JSC to the letter: the features of Tables 3 and 4 and of eq. 4 as printed, on SemEval-2013's two classes.

jsc-jax train --config=letter --workdir=runs/jsc-letter
"""

import jsc_jax

TABLE_4 = ("capitals", "literal_emoticons", "hashtags", "elongated", "literal_lexicon_scores", "negators", "units")
TABLE_4 += ("punctuation", "unit_clusters")


def get_config():
    config = jsc_jax.get_config("paper", {"features.negation": False})
    config.ranker.features = ("literal_embedding", "literal_segmentation")
    config.classifier.features = ("literal_embedding", *TABLE_4)
    return config
