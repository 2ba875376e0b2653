"""Tying the states of triphones by decision trees, one for each phone and position."""

import heapq
from itertools import count, product
from typing import NamedTuple

import torch
from scipy.cluster.hierarchy import linkage
from torch import Tensor

from dcrf_bench.tasks.speech.compiling import POSITIONS, SILENCE
from dcrf_bench.training.gaussians import described

LEAST_VARIANCE = 0.02  # the features have variance 1
LEAST_FRAMES = 50  # in a leaf
Statistics = dict[tuple[int, int], Tensor]  # by phone and position: (left, right, moments)


class Leaf(NamedTuple):
    phone: int
    position: int
    contexts: Tensor  # (left, right): whether that triphone belongs to it


def grow(statistics: Statistics, phones: int, most_states: int) -> tuple[Tensor, Tensor]:
    """Return the tying, and the statistics of each tied state.

    Each step makes the split, in any tree, that most raises the likelihood of its frames under
    one Gaussian a leaf. A triphone that was never heard falls into a leaf like any other.
    """
    asked, order = questions(statistics, phones), count()
    leaves: list[tuple[float, int, Leaf, Tensor]] = []

    def add(leaf: Leaf) -> None:
        gain, yes = _best_split(statistics[leaf[:2]] * leaf.contexts[..., None], asked)
        heapq.heappush(leaves, (-gain * (leaf.phone != SILENCE), next(order), leaf, yes))

    for root in product(range(phones), range(POSITIONS)):
        add(Leaf(*root, torch.ones(phones, phones, dtype=torch.bool)))
    while len(leaves) < most_states and leaves[0][0] < 0:
        *_, leaf, yes = heapq.heappop(leaves)
        for side in (yes, ~yes):
            add(leaf._replace(contexts=leaf.contexts & side))

    tying, sums = torch.zeros(phones, phones, phones, POSITIONS, dtype=torch.int16), []
    for state, leaf in enumerate(sorted((each[2] for each in leaves), key=lambda leaf: leaf[:2])):
        tying[:, leaf.phone, :, leaf.position][leaf.contexts] = state
        sums.append(statistics[leaf[:2]][leaf.contexts].sum(dim=0))
    return tying, torch.stack(sums)


def questions(statistics: Statistics, phones: int) -> Tensor:
    """Find sets of phones that sound alike, as (questions, phones), so any lexicon will do.

    They are the clusters of the phones' first states, and of their last.
    """
    found = [*torch.eye(phones, dtype=torch.bool)]
    for position in (0, POSITIONS - 1):
        sums = torch.stack([statistics[phone, position].sum((0, 1)) for phone in range(phones)])
        clusters = found[:phones]
        for first, second, *_ in linkage(described(sums, LEAST_VARIANCE)[1], "ward").astype(int):
            clusters.append(clusters[first] | clusters[second])
        found += clusters[phones:-1]
    return torch.stack(found)


def _best_split(statistics: Tensor, asked: Tensor) -> tuple[float, Tensor]:
    """Return its gain, 0 if no split leaves enough frames, and the contexts that answer yes."""
    yes = torch.cat([asked.double() @ statistics.sum(other) for other in (1, 0)])
    whole = statistics.sum((0, 1))
    gains = _likelihood(yes) + _likelihood(whole - yes) - _likelihood(whole)
    gains[torch.minimum(yes, whole - yes)[:, 0] < LEAST_FRAMES] = 0
    of_right, question = divmod(int(gains.argmax()), len(asked))
    return float(gains.max()), asked[question][None] if of_right else asked[question][:, None]


def _likelihood(statistics: Tensor) -> Tensor:
    """Return the log-likelihood under one Gaussian, but for a constant in each frame."""
    counts, _, variances = described(statistics, LEAST_VARIANCE)
    return -0.5 * counts * variances.log().sum(dim=-1)
