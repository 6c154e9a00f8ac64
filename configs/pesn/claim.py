"""Do priors help once the merge's extra layer is accounted for? Each row is tested against blank priors.

python -m launch.teacher_priors --teacher=MODEL --output=runs/teacher.tsv
pesn-jax sweep --config=claim --workdir=runs/pesn-claim

Every row is trained by paper.py's recipe, with its confined-tensor merge unless the row has none.
"""

import pesn_jax


def get_config():
    return pesn_jax.get_config("paper", {"seeds": 5, "parser": ""})


def get_sweep():
    return {
        "Blank priors": {"priors.binned": ("blank",)},
        "No merge": {"model.merge": "none"},
        "Teacher, 2 and 3 words": {"priors.binned": ("runs/teacher.tsv@2-3",)},
        "Teacher, 2 to 6 words": {"priors.binned": ("runs/teacher.tsv@2-6",)},
    }
