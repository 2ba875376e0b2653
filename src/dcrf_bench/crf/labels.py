"""Labels give the whole of each item's path, or the states that each frame may have."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from dcrf_bench.crf.backends import backend_of
from dcrf_bench.crf.chain import Chain, first
from dcrf_bench.crf.moves import places_along
from dcrf_bench.crf.protocol import Direction

UNLABELLED = -100


@dataclass(frozen=True)
class Path:
    """This is one labelled path through each item, with its score and its part in the gradients."""

    chain: Chain
    states: Tensor  # (batch, frames) int64; 0 in padding

    @classmethod
    def of(cls, chain: Chain, labels: Tensor) -> Self | None:
        """Return the path, or None unless every frame has one label."""
        if labels.dtype == torch.bool:
            return None
        states, count = labels.masked_fill(chain.padding, 0), chain.scores.shape[2]
        lowest, highest = map(int, states.aminmax())
        if lowest >= 0 and highest < count:
            return cls(chain, states)
        check_range(states, count)
        return None

    def totals(self, dtype: torch.dtype) -> Tensor:
        """Return the score of each path, less `chain.offsets` like a backend's totals."""
        chain = self.chain
        steps = (chain.scores.gather(2, self.states[..., None]).squeeze(2) - chain.peaks).to(dtype)
        steps[:, 1:].add_(chain.transitions.take(places_along(chain, self.states)))
        return steps.masked_fill_(chain.padding, 0).sum(1)

    def add_counts(self, visits: Tensor, moves: Tensor, weights: Tensor) -> None:
        """Add each item's weight at its states in `visits`, and at its transitions in `moves`."""
        framewise = torch.where(self.chain.padding, 0, weights[:, None])
        visits.scatter_add_(2, self.states[..., None], framewise[..., None])
        counted = 0, places_along(self.chain, self.states).flatten(), framewise[:, 1:].flatten()
        if moves.shape[:-2] == framewise[:, 1:].shape:  # no place is met twice
            moves.view(-1).scatter_add_(*counted)
        else:  # summed apart, so that small expected counts are rounded once
            moves += moves.new_zeros(moves.numel()).scatter_add_(*counted).view_as(moves)


def check_range(states: Tensor, count: int) -> None:
    wrong = ((states < 0) | (states >= count)) & (states != UNLABELLED)
    if (found := first(wrong)) is not None:
        raise ValueError(
            f"batch item {found[0]} has state {int(states[found])} in frame {found[1]}; "
            f"states must be from 0 to {count - 1}, or {UNLABELLED} for no label"
        )


def as_mask(labels: Tensor, states: int) -> Tensor:
    """Return the states that the labels allow, as (batch, frames, states)."""
    if labels.dtype == torch.bool:
        return labels
    each = torch.arange(states, device=labels.device)
    return (labels[..., None] == each) | (labels == UNLABELLED)[..., None]


def narrowed(chain: Chain, labels: Tensor) -> tuple[Chain, Tensor, Tensor]:
    """Return the chain of the paths that fit the labels, its forward messages, and its totals.

    The totals are less the offsets of the whole chain. An item that no path fits has -inf, and
    keeps all of its paths, so that its gradient is 0.
    """
    scores = chain.scores.masked_fill(~as_mask(labels, chain.scores.shape[2]), -math.inf)
    peaks = scores.amax(2).masked_fill_(chain.padding, 0)

    def sweep_without(unfit: Tensor) -> tuple[Chain, Tensor, Tensor]:
        scores[unfit], peaks[unfit] = chain.scores[unfit], chain.peaks[unfit]
        part = replace(chain, scores=scores, peaks=peaks)
        (before,), totals = backend_of(part).sweep(part, [Direction.FORWARD])
        return part, before, (totals + part.offsets - chain.offsets).masked_fill(unfit, -math.inf)

    empty = peaks.isinf().any(1)
    part, before, totals = sweep_without(empty)
    if (totals.isinf() & ~empty).any():
        return sweep_without(totals.isinf())
    return part, before, totals
