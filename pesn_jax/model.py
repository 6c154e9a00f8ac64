"""A trained PESN: prediction, and its folder."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from pesn_jax.explain.predictions import Prediction
from pesn_jax.fast.inference import node_probabilities, text_probabilities
from pesn_jax.nn.network import Network, Params
from pesn_jax.priors.sources import Source
from pesn_jax.priors.tree_arrays import Encoder
from pesn_jax.syntax.documents import Document, parse_texts
from pesn_jax.syntax.parser import Parser
from pesn_jax.syntax.trees import Tree
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.limits import checked_texts
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged

KIND = "pesn"
_BATCH_CHARACTERS = 200_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained PESN, made by `load` or by training. It parses a text, and labels every node of its trees.

    Attributes:
      labels: The names of its classes.
      network: The architecture.
      params: The weights, with a leading axis for the members of an ensemble.
      encoder: Turns trees into the network's arrays, with each node's priors.
      parser: Turns text into trees. Without one the model takes only trees.
      oracle: Whether its priors come from gold labels, so that its scores are an upper bound and no result.
      resources: The lexicons and vectors that it embeds, with their terms.
    """

    labels: tuple[str, ...]
    network: Network
    params: Params
    encoder: Encoder
    parser: Parser | None
    oracle: bool
    resources: tuple[Credit, ...]

    def predict(self, texts: str | Iterable[str]) -> list[Prediction]:
        """One result for each text, in a list even for a single one."""
        return list(self.predict_stream(texts))

    def predict_stream(self, texts: str | Iterable[str]) -> Iterator[Prediction]:
        """Results in order, holding only a batch of texts at a time."""
        for batch in ragged.batches(checked_texts(texts), _BATCH_CHARACTERS, lambda text: len(text) + 20):
            yield from self._analyse(parse_texts(self.parser, batch))

    def classify(self, texts: Iterable[str]) -> Iterator[Float[np.ndarray, "texts classes"]]:
        """The probabilities alone, a batch at a time."""
        for batch in ragged.batches(self.predict_stream(texts), _BATCH_CHARACTERS, lambda found: len(found.text) + 20):
            yield np.array([list(found.probabilities.values()) for found in batch])

    def predict_trees(self, trees: Tree | str | Iterable[Tree | str]) -> list[Prediction]:
        """One result for each tree or bracketed string, keeping its brackets."""
        given = [trees] if isinstance(trees, Tree | str) else trees
        return list(stream_trees(self, (Tree.parse(tree) if isinstance(tree, str) else tree for tree in given)))

    def _analyse(self, documents: Sequence[Document]) -> Iterator[Prediction]:
        forest = self.encoder.encode([tree for document in documents for tree in document.trees])
        nodes = node_probabilities(self.network, self.params, forest)
        counts = np.array([len(document.trees) for document in documents])
        overall = text_probabilities(forest, nodes, counts, self.labels).tolist()
        merged = self.network.merges & (self.network.merge_words | (forest.lengths > 1))
        priors = np.where(merged, forest.prior_scores, np.nan)
        bounds = itertools.pairwise(np.append(0, np.cumsum(forest.sizes))[np.append(0, np.cumsum(counts))].tolist())
        for document, shares, (first, last) in zip(documents, overall, bounds, strict=True):
            yield Prediction(self, document, shares, nodes[first:last], priors[first:last])

    def _without_priors(self, tree: Tree, nodes: Sequence[int]) -> Float[np.ndarray, "removed nodes classes"]:
        """The tree's probabilities with the prior of each of `nodes` taken away in turn."""
        forest = self.encoder.encode([tree] * len(nodes))
        forest.priors[forest.roots + nodes] = 0
        return node_probabilities(self.network, self.params, forest).reshape(len(nodes), len(tree.labels), -1)

    def save(self, folder: PathLike) -> None:
        """Writes a self-contained model folder."""
        parts = {"network": {"params": self.params, "vocabulary": storage.pack_strings(self.encoder.vocabulary)}}
        listed: dict[str, list[dict[str, Any]]] = {"word_sources": [], "prior_sources": []}
        for role, entries in listed.items():
            for source in getattr(self.encoder, role):
                # The first word vectors go under the name at which other runs look for them.
                name = "vectors" if source.encoding == "vectors" and "vectors" not in parts else f"source{len(parts)}"
                parts[name] = source.table.to_arrays()
                entries.append({"part": name, "encoding": source.encoding, "gain": source.gain})
        if self.parser:
            parts["parser"] = self.parser.to_arrays()
        if self.encoder.pieces:
            parts["tokenizer"] = {"json": self.encoder.pieces.to_array()}
        description = {
            "labels": self.labels,
            "oracle": self.oracle,
            "resources": [credit._asdict() for credit in self.resources],
            "network": dataclasses.asdict(self.network),
            "lower_case": self.encoder.lower_case,
        }
        storage.save(folder, KIND, description | listed, parts)


def stream_trees(model: Model, trees: Iterable[Tree]) -> Iterator[Prediction]:
    """Analyses given trees in order, holding only a batch at a time."""
    for batch in ragged.batches(trees, _BATCH_CHARACTERS // 5, lambda tree: len(tree.words)):
        yield from model._analyse([Document.of_tree(tree) for tree in batch])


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
        Encoder(vocabulary, manifest["lower_case"], sources("word_sources"), sources("prior_sources"), pieces),
        Parser.from_arrays(parts["parser"]) if "parser" in parts else None,
        manifest["oracle"],
        tuple(Credit(**credit) for credit in manifest["resources"]),
    )
