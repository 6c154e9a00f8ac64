"""Sources of priors and of word features, by the names that a config gives them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pesn_jax.priors.sources import Encoding, Source, treebank_lexicon
from pesn_jax.syntax.trees import Tree
from phrasewise_core.io.files import value_hash
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.resources.lexicon import Lexicon

PAPER_LENGTHS = range(2, 4)  # The paper gives priors to bigrams and trigrams.
# The config keys that name lexicons or vectors, with how their entries become numbers.
SOURCE_KEYS: dict[str, Encoding] = {
    "words.vectors": "vectors",
    "words.lexicons": "scored",
    "priors.binned": "binned",
    "priors.scored": "scored",
    "priors.vectors": "vectors",
}


class NamedSource(NamedTuple):
    """A source with its credit. `own` says that it was made from the labels of the training trees alone."""

    source: Source
    credit: Credit
    own: bool = False


def load_source(name: str, encoding: Encoding, min_count: int, inputs: RunInputs) -> NamedSource:
    """Loads vectors or a lexicon. The lexicon `blank` knows no phrase, and so is a control for any other."""
    if encoding == "vectors":
        vectors, credit = named_resources.load_vectors(name, "treebank", inputs)
        return NamedSource(Source.of_vectors(vectors), credit)
    if name == "blank":
        empty = Lexicon.from_words([], np.zeros(0), np.zeros(0, np.int64))
        return NamedSource(Source(encoding, empty), Credit(name, value_hash(name), "It holds nothing."))
    lexicon, credit = named_resources.load_lexicon(name, "treebank", min_count, inputs)
    return NamedSource(Source(encoding, lexicon), credit)


def label_source(name: str, encoding: Encoding, splits: Mapping[str, tuple[Sequence[Tree], str]]) -> NamedSource | None:
    """Makes priors from people's labels of phrases, if `name` asks for that.

    Args:
      name: `treebank` for the training split's labels, or `oracle` for those of dev and test too. `NAME@2-5` keeps
        phrases of two to five words. Any other name gives None.
      encoding: How a label becomes numbers.
      splits: Each split's trees and hash.
    """
    base, lengths = named_resources.split_lengths(name)
    if base not in ("treebank", "oracle") or encoding == "vectors":
        return None
    used = list(splits.values()) if base == "oracle" else [splits["train"]]
    lexicon = treebank_lexicon([tree for trees, _ in used for tree in trees], lengths or PAPER_LENGTHS)
    digest = value_hash([name, [digest for _, digest in used]])
    credit = Credit(name, digest, "Those of the trees that it is read from.")
    return NamedSource(Source(encoding, lexicon), credit, own=base == "treebank")
