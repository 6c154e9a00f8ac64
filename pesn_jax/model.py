"""A trained PESN: prediction, and its folder."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Float

from pesn_jax.explain.nodes import key_nodes
from pesn_jax.explain.predictions import Prediction
from pesn_jax.fast.inference import node_probabilities, text_probabilities, with_encoder_vectors
from pesn_jax.nn.network import Network, Params
from pesn_jax.priors.sources import Source
from pesn_jax.priors.tree_arrays import Featuriser
from pesn_jax.syntax.documents import Document, parse_texts
from pesn_jax.syntax.parser import Parser
from pesn_jax.syntax.trees import Tree, as_trees
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.predict.model import Model as BaseModel
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged

if TYPE_CHECKING:
    from pesn_jax.nn.padded_trees import PaddedTree

KIND = "pesn"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model(BaseModel):
    """A trained PESN, made by `load` or by training. It parses a text, and labels every node of its trees.

    Attributes:
      labels: The names of its classes.
      network: The architecture.
      params: The weights, with a leading axis for the members of an ensemble.
      featuriser: Turns trees into the network's arrays, with each node's priors.
      parser: Turns text into trees. Without one the model takes only trees.
      oracle: Whether its priors come from gold labels, so that its scores are an upper bound and no result.
      resources: The lexicons and vectors that it embeds, with their terms.
    """

    labels: tuple[str, ...]
    network: Network
    params: Params
    featuriser: Featuriser
    parser: Parser | None
    oracle: bool
    resources: tuple[Credit, ...]

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        return self._analyse(parse_texts(self.parser, texts), explain)

    def predict_trees(self, trees: Tree | str | Iterable[Tree | str]) -> list[Any]:
        """One result for each tree or bracketed string, keeping its brackets."""
        return list(itertools.chain.from_iterable(stream_trees(self, as_trees(trees))))

    def pad_trees(self, trees: Tree | str | Iterable[Tree | str], nodes: int = 0) -> "PaddedTree":
        """Makes the arrays that `apply`, `loss` and `train_step` take with this model's `network` and `params`.

        Args:
          trees: Trees, or their bracketed strings.
          nodes: The size to pad to, or 0 for that of the largest tree.

        Returns:
          The trees along a leading axis, with the model's word features and priors. A pretrained encoder's vectors
          are among the features, so a loop of your own leaves that encoder as it is.
        """
        from pesn_jax.nn.padded_trees import pad_forest  # It imports Optax, which a prediction does without.

        forest = self.featuriser.encode(list(as_trees(trees)))
        if self.network.transformer:
            forest = with_encoder_vectors(self.network, self.params, forest)
        return pad_forest(forest, nodes)

    def _analyse(self, documents: Sequence[Document], explain: bool = True) -> Batch:
        forest = self.featuriser.encode([tree for document in documents for tree in document.trees])
        nodes = node_probabilities(self.network, self.params, forest)
        counts = np.array([len(document.trees) for document in documents])
        overall = text_probabilities(forest, nodes, counts, self.labels)
        texts = [document.text for document in documents]
        if not explain:
            return Batch(texts, self.labels, overall)
        merged = self.network.merges & (self.network.merge_words | (forest.lengths > 1))
        priors = np.where(merged, forest.prior_scores, np.nan)
        bounds = itertools.pairwise(np.append(0, np.cumsum(forest.sizes))[np.append(0, np.cumsum(counts))].tolist())
        own = [slice(*each) for each in bounds]
        key_phrases = [
            key_nodes(document, self.labels, nodes[part], self.labels[winner])
            for document, part, winner in zip(documents, own, overall.argmax(axis=1), strict=True)
        ]

        def result(row: int, **fields: Any) -> Prediction:
            fields |= {"_document": documents[row], "_nodes": nodes[own[row]], "_priors": priors[own[row]]}
            return Prediction(**fields, _without_priors=self._without_priors)

        return Batch(texts, self.labels, overall, KeyPhraseColumns.of(key_phrases), result)

    def _without_priors(self, tree: Tree, nodes: Sequence[int]) -> Float[np.ndarray, "removed nodes classes"]:
        """The tree's probabilities with the prior of each of `nodes` taken away in turn."""
        forest = self.featuriser.encode([tree] * len(nodes))
        forest.priors[forest.roots + nodes] = 0
        return node_probabilities(self.network, self.params, forest).reshape(len(nodes), len(tree.labels), -1)

    def save(self, folder: PathLike) -> None:
        """Writes a self-contained model folder."""
        parts = {"network": {"params": self.params, "vocabulary": storage.pack_strings(self.featuriser.vocabulary)}}
        listed: dict[str, list[dict[str, Any]]] = {"word_sources": [], "prior_sources": []}
        for role, entries in listed.items():
            for source in getattr(self.featuriser, role):
                # The first word vectors go under the name at which other runs look for them.
                name = "vectors" if source.encoding == "vectors" and "vectors" not in parts else f"source{len(parts)}"
                parts[name] = source.table.to_arrays()
                entries.append({"part": name, "encoding": source.encoding, "gain": source.gain})
        if self.parser:
            parts["parser"] = self.parser.to_arrays()
        if self.featuriser.pieces:
            parts["tokenizer"] = {"json": self.featuriser.pieces.to_array()}
        description = {
            "labels": self.labels,
            "language": self.language,
            "oracle": self.oracle,
            "resources": [credit._asdict() for credit in self.resources],
            "network": dataclasses.asdict(self.network),
            "lower_case": self.featuriser.lower_case,
        }
        storage.save(folder, KIND, description | listed, parts)


def stream_trees(model: Model, trees: Iterable[Tree]) -> Iterator[Batch]:
    """Analyses given trees in order, holding only a batch at a time."""
    for batch in ragged.batches(trees, model.batch_characters // 5, lambda tree: len(tree.words)):
        yield model._analyse([Document.of_tree(tree) for tree in batch])


def load(model: PathLike | None = None) -> Model:
    """Opens a PESN model.

    Args:
      model: A workdir, a model folder or a bundled model's name. By default, `pesn-english`.
    """
    folder = storage.locate(model) if model else storage.BUNDLED / "pesn-english"
    manifest = storage.read_manifest(folder, KIND)
    parts = {name: storage.read_part(folder, manifest, name) for name in manifest["parts"]}

    def sources(role: str) -> list[Source]:
        return [
            Source(
                entry["encoding"],
                (Vectors if entry["encoding"] == "vectors" else Lexicon).from_arrays(parts[entry["part"]]),
                entry["gain"],
            )
            for entry in manifest[role]
        ]

    vocabulary = storage.unpack_strings(parts["network"]["vocabulary"])
    pieces = Pieces.from_array(parts["tokenizer"]["json"]) if "tokenizer" in parts else None
    return Model(
        tuple(manifest["labels"]),
        Network(**manifest["network"]),
        jax.device_put(jax.tree.map(np.float32, parts["network"]["params"])),
        Featuriser(vocabulary, manifest["lower_case"], sources("word_sources"), sources("prior_sources"), pieces),
        Parser.from_arrays(parts["parser"]) if "parser" in parts else None,
        manifest["oracle"],
        tuple(Credit(**credit) for credit in manifest["resources"]),
        language=manifest.get("language"),
    )
