"""An example is a padded batch with one kind of transitions, whose legal paths are enumerated."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from dcrf_bench.crf import Arcs, Band
from dcrf_bench.crf.contract.oracle import path_scores
from dcrf_bench.crf.transitions import Transitions

Shape = tuple[int, int, int]
Draw = Callable[..., Tensor]  # makes a leaf of this shape
# The transitions, and the same written out move by move from their definition.
Both = tuple[Transitions, Tensor]
LONG, WIDE = (6, 5, 4), (5, 3, 37)  # more items than share a tile; the second spans vectors


def matrix(shape: Shape, draw: Draw) -> Both:
    return (weights := draw(shape[2], shape[2])), weights


def by_item(shape: Shape, draw: Draw) -> Both:
    return (weights := draw(shape[0], 1, shape[2], shape[2])), weights


def by_frame(shape: Shape, draw: Draw) -> Both:
    return (weights := draw(1, shape[1] - 1, shape[2], shape[2])), weights


def by_item_and_frame(shape: Shape, draw: Draw) -> Both:
    return (weights := draw(shape[0], shape[1] - 1, shape[2], shape[2])), weights


def closed_band(shape: Shape, draw: Draw) -> Both:
    return _spelled_out(Band(draw(3)), shape[2])


def wide_band(shape: Shape, draw: Draw) -> Both:
    return _spelled_out(Band(draw(2 * (shape[2] // 3) + 1), draw()), shape[2])


def band_with_a_rest(shape: Shape, draw: Draw) -> Both:
    rows, columns = draw(1, shape[2]), draw(shape[2] - 1, 1)
    return _spelled_out(Band(draw(3), draw(), rows=rows, columns=columns), shape[2])


def arcs(shape: Shape, draw: Draw) -> Both:
    """Draw arcs in no order. One state is reached from all, and one from none."""
    states = shape[2]
    listed = (torch.rand(states, states) < 0.2) | torch.eye(states).bool()
    listed[:, 1], listed[:, 2] = True, False
    ends = listed.nonzero()
    sources, targets = ends[torch.rand(len(ends)).argsort()].T
    weights = draw(len(ends))
    full = weights.new_full((states, states), -math.inf).index_put((sources, targets), weights)
    return Arcs(sources, targets, weights), full


def arcs_by_item(shape: Shape, draw: Draw) -> Both:
    """Draw a graph for each item. All but the first leave the last states out."""
    (batch, frames, states), graphs, matrices = shape, list[Any](), []
    for item in range(batch):
        missing = min(item * (states // 4), states - 3)
        graph, full = arcs((1, frames, states - missing), draw)
        graphs.append(graph)
        matrices.append(torch.nn.functional.pad(full, (0, missing, 0, missing), value=-math.inf))
    return graphs, torch.stack(matrices)[:, None]


def band_by_item(shape: Shape, draw: Draw) -> Both:
    return _spelled_out(Band(draw(shape[0], 1, 3)), shape[2])


def band_by_frame(shape: Shape, draw: Draw) -> Both:
    rows, columns = draw(1, shape[2]), draw(shape[2] - 1, 1)
    band = Band(draw(1, shape[1] - 1, 3), draw(), rows=rows, columns=columns)
    return _spelled_out(band, shape[2])


def band_by_item_and_frame(shape: Shape, draw: Draw) -> Both:
    moves = shape[0], shape[1] - 1
    return _spelled_out(Band(draw(*moves, 2 * (shape[2] // 3) + 1), draw(*moves)), shape[2])


def _spelled_out(band: Band, states: int) -> Both:
    *moves, width = band.weights.shape
    reach, span = width // 2, states - (0 if band.rows is None else len(band.rows))
    weights = band.weights.unbind(-1)
    entries: list[Any] = []
    for i, j in itertools.product(range(states), repeat=2):
        if band.rows is not None and i >= span:
            entries.append(band.rows[i - span, j])
        elif band.columns is not None and j >= span:
            entries.append(band.columns[i, j - span])
        else:
            entries.append(weights[j - i + reach] if abs(j - i) <= reach else band.outside)
    found = [torch.as_tensor(entry, dtype=band.weights.dtype).expand(moves) for entry in entries]
    return band, torch.stack(found, dim=-1).view(*moves, states, states)


Kind = Callable[[Shape, Draw], Both]
KINDS: list[Kind] = [
    *(matrix, by_item, by_frame, by_item_and_frame),
    *(closed_band, wide_band, band_with_a_rest, arcs),
    *(arcs_by_item, band_by_item, band_by_frame, band_by_item_and_frame),
]


@dataclass(frozen=True)
class Example:
    scores: Tensor
    transitions: Transitions
    lengths: list[int]
    leaves: list[Tensor]  # the scores first
    matrices: Tensor  # (batch, frames - 1, states, states)

    @classmethod
    def of(
        cls,
        kind: Kind,
        shape: Shape,
        dtype: torch.dtype = torch.float32,
        size: float = 1,
        steps: float = 0,
    ) -> Self:
        """Draw a batch. Padding holds NaN, in the transitions too, and one score is -inf."""
        (batch, frames, _), leaves = shape, list[Tensor]()

        def draw(*own: int) -> Tensor:
            values = size * torch.randn(own, dtype=dtype) + steps * torch.randint(-2, 1, own)
            leaves.append(values.requires_grad_())
            return leaves[-1]

        scores, lengths = draw(*shape), [frames, 2, frames, 1, frames - 1, frames][:batch]
        transitions, matrices = kind(shape, draw)
        own_moves = kind in (by_item_and_frame, band_by_item_and_frame)
        with torch.no_grad():
            scores[0, 1, 0] = -math.inf
            for item, length in enumerate(lengths):
                scores[item, length:] = math.nan
                for leaf in leaves[1:] if own_moves else []:
                    leaf[item, length - 1 :] = math.nan
        return cls(scores, transitions, lengths, leaves, matrices.expand(batch, frames - 1, -1, -1))

    def legal(self, item: int, frames: int | None = None) -> tuple[Tensor, Tensor]:
        """Return the paths through an item's first frames, and their scores in float64."""
        frames = frames or self.lengths[item]
        paths, totals = path_scores(self.scores[item, :frames], self.matrices[item, : frames - 1])
        return paths[totals > -math.inf], totals[totals > -math.inf]

    def each(self, measure: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """Apply a measure to each item's paths and their scores."""
        return torch.stack([measure(*self.legal(item)) for item in range(len(self.lengths))])

    def theta(self, paths: Tensor, totals: Tensor) -> Tensor:
        """Return the marginals of some paths, with 0 past their end."""
        shares = totals.softmax(0).expand(paths.shape[1], -1)
        return totals.new_zeros(self.scores.shape[1:]).scatter_add(1, paths.T, shares)
