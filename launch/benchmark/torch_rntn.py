"""The PyTorch peer: an RNTN that composes all nodes of one height in a batch at once."""

import numpy as np
import torch

from pesn_jax.priors.tree_arrays import Featuriser, heights
from pesn_jax.syntax.trees import Tree
from phrasewise_core.text import ragged

_SIZE, _BATCH = 25, 27


class Trainer:
    """Trains the RNTN of configs/pesn/rntn.py, with PyTorch's own AdaGrad."""

    def __init__(self, trees: list[Tree]) -> None:
        featuriser = Featuriser((), lower_case=False).grown(trees)
        self.forest = featuriser.encode(trees)
        self.heights = heights(self.forest.lengths)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.words = torch.nn.Embedding(len(featuriser.vocabulary) + 1, _SIZE, device=self.device)
        self.tensor = torch.nn.Parameter(0.005 * torch.randn(2 * _SIZE, 2 * _SIZE * _SIZE, device=self.device))
        self.linear = torch.nn.Linear(2 * _SIZE, _SIZE, device=self.device)
        self.classifier = torch.nn.Linear(_SIZE, 5, device=self.device)
        weights = [self.words.weight, self.tensor, *self.linear.parameters(), *self.classifier.parameters()]
        self.optimiser = torch.optim.Adagrad(weights, 0.01, weight_decay=1e-4, fused=self.device == "cpu" or None)

    def _loss(self, trees: np.ndarray) -> torch.Tensor:
        forest = self.forest
        nodes = ragged.ranges(forest.roots[trees], forest.sizes[trees])
        order = np.argsort(self.heights[nodes], kind="stable")
        place, nodes = np.argsort(order), nodes[order]
        leaves, *counts = np.bincount(self.heights[nodes])[1:].tolist()
        inner = order[leaves:]
        pairs = place[np.stack([inner + 1, inner + forest.right_offsets[nodes[leaves:]]], axis=1)]
        children, words, labels = (
            torch.as_tensor(array, dtype=torch.int64, device=self.device)
            for array in (pairs, forest.word_rows[forest.words[nodes[:leaves]]], forest.labels[nodes])
        )
        states = torch.tanh(self.words(words))
        for level in children.split(counts):
            joined = states.index_select(0, level.view(-1)).view(-1, 2 * _SIZE)
            crossed = torch.bmm(joined[:, None], (joined @ self.tensor).view(-1, 2 * _SIZE, _SIZE))[:, 0]
            states = torch.cat([states, torch.tanh(crossed + self.linear(joined))])
        return torch.nn.functional.cross_entropy(self.classifier(states), labels, reduction="sum") / len(trees)

    def epoch(self, number: int) -> float:
        """Trains for one epoch, shuffled by its number, and returns the mean loss."""
        order, losses = np.random.default_rng(number).permutation(len(self.forest.sizes)), []
        for first in range(0, len(order), _BATCH):
            self.optimiser.zero_grad()
            loss = self._loss(order[first : first + _BATCH])
            loss.backward()
            self.optimiser.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()
