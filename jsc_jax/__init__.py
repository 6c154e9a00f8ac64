"""JSC (Tang et al. 2014): sentence labels alone teach it to cut a text into phrases, and to classify them.

`load`, `get_config`, `train_and_evaluate` and `JSCClassifier` serve both of its forms. For a loop of your own:

- The paper's JSC, which tries a beam of cuts: `pad_candidates`, then `apply`, `loss` and `train_step` for its
  classifier, and `score`, `marginal_loss` and `ranker_step` for its ranker.
- The exact JSC, which is the default model: `exact.pad_texts`, then `exact.apply`, `exact.loss` and `exact.train_step`.
- The lattice of all cuts: `log_partition`, `marginals` and `best_segmentation`.
"""

from phrasewise_core.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
