"""A `Chain` is a batch in the form that backends take, with the checks on its values."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from dcrf_bench.crf.graph import Graph


class UndefinedScores(ValueError, FloatingPointError):
    """A NaN, +inf or no legal path is bad input to the layer, and divergence to a training loop."""


@dataclass(frozen=True)
class Chain:
    """The inputs are contiguous, in float32 or float64. Padding may hold anything, NaN included.

    Backends work on `scores - peaks` and on transitions that peak at 0, so that a large offset
    costs no precision. The total of a path is its score in those terms, plus `offsets`.
    """

    scores: Tensor  # (batch, frames, states)
    # Less `transition_peak`. A matrix as [from, to], or the weights of `graph` and then -inf. If
    # they vary: (batch, frames - 1) matrices or rows of weights, where 1 broadcasts.
    transitions: Tensor
    graph: Graph | None
    lengths: Tensor  # (batch,) int64
    gamma: float
    peaks: Tensor  # (batch, frames): the best score of each frame; 0 in padding
    padded: bool  # whether any item has another length than the frames
    transition_peak: float | Tensor  # or one for each item and move, where 1 broadcasts
    spread: float  # largest less smallest transition; inf unless one finite matrix serves all
    prepared: dict[Any, Any] = field(default_factory=dict, init=False)  # by backends, for reuse

    @classmethod
    def of(
        cls,
        scores: Tensor,
        transitions: Tensor,
        lengths: Tensor,
        gamma: float,
        peaks: Tensor | None = None,
        graph: Graph | None = None,
    ) -> Self:
        """Make a chain. A backward pass gives the `peaks` of its forward pass, to save work."""
        scores, frames = scores.detach().contiguous(), scores.shape[1]
        padded = set(lengths.tolist()) != {frames}
        if peaks is None:
            peaks = scores.amax(-1)
            if padded:
                peaks.masked_fill_(padding_mask(lengths, frames), 0)
        transitions, spread = transitions.detach(), math.inf
        peak: float | Tensor
        if transitions.ndim > 2:
            transitions, peak = _less_own_peaks(transitions, padding_mask(lengths, frames), graph)
        elif graph and graph.items > 1:
            transitions, peak = _less_items_peaks(transitions, graph)
        else:
            if graph:
                transitions = torch.nn.functional.pad(transitions, (0, 1), value=-math.inf)
            lowest, highest = _extremes(transitions, graph)
            peak = highest if highest > -math.inf else 0.0
            transitions, spread = transitions - peak, math.inf if graph else peak - lowest
        return cls(
            scores=scores,
            transitions=transitions.contiguous(),
            graph=graph,
            lengths=lengths.contiguous(),
            gamma=gamma,
            peaks=peaks,
            padded=padded,
            transition_peak=peak,
            spread=spread,
        )

    @cached_property
    def padding(self) -> Tensor:
        """Tell which frames are padding, as (batch, frames)."""
        return padding_mask(self.lengths, self.scores.shape[1])

    @property
    def dense(self) -> bool:
        """Say whether one matrix serves every item and frame."""
        return self.transitions.ndim == 2

    @property
    def varies(self) -> bool:
        """Say whether the transitions begin with axes for the items and the moves."""
        return self.transitions.ndim > 2

    @cached_property
    def rate(self) -> float:
        """Return the bits of log-probability for each unit of score."""
        return min(math.log2(math.e) / self.gamma, torch.finfo(self.scores.dtype).max)

    @property
    def offsets(self) -> Tensor:
        dtype = widest_float(self.scores.device)
        if isinstance(self.transition_peak, Tensor):
            moves = torch.where(self.padding[:, 1:], 0, self.transition_peak).sum(1, dtype=dtype)
        else:
            moves = (self.lengths - 1).to(dtype) * self.transition_peak
        return self.peaks.sum(1, dtype=dtype) + moves

    def check(self) -> None:
        """Refuse lengths and scores that define no distribution."""
        frames, lengths = self.scores.shape[1], self.lengths.tolist()
        if min(lengths) >= 1 and max(lengths) <= frames and math.isfinite(self.peaks.sum()):
            return  # the usual case, in few operations
        if (found := first((self.lengths < 1) | (self.lengths > frames))) is not None:
            raise ValueError(
                f"batch item {found[0]} has length {int(self.lengths[found])}; "
                f"lengths must be from 1 to {frames}"
            )
        if (found := first(~self.peaks.isfinite())) is not None:
            item, frame = found
            if self.peaks[found] == -math.inf:
                raise UndefinedScores(
                    f"batch item {item} has no legal path: frame {frame} is all -inf"
                )
            raise UndefinedScores(f"batch item {item} has a NaN or +inf score in frame {frame}")


_UNDEFINED = "transitions hold NaN or +inf{}; write a forbidden transition as -inf"


def _extremes(transitions: Tensor, graph: Graph | None) -> tuple[float, float]:
    if graph:  # a band may be wider than its states, and the weights beyond must not count
        transitions = (
            transitions[torch.from_numpy(graph.used)] if len(graph.used) else transitions[-1]
        )
    lowest, highest = map(float, transitions.aminmax())
    if not highest < math.inf:
        raise UndefinedScores(_UNDEFINED.format(""))
    return lowest, highest


def _less_own_peaks(weights: Tensor, padding: Tensor, graph: Graph | None) -> tuple[Tensor, Tensor]:
    """Take its peak off each matrix or row of weights. Those that serve only padding become 0."""
    unused, rows = padding[:, 1:], weights.flatten(2)
    for axis in (0, 1):
        if weights.shape[axis] == 1:
            unused = unused.all(axis, keepdim=True)
    if graph and len(graph.used) < graph.size:
        counts = torch.zeros(graph.size, dtype=torch.bool, device="cpu")
        counts[graph.used] = True
        rows = rows.masked_fill(~counts.to(rows.device), -math.inf)
    peaks = rows.amax(2).masked_fill_(unused, 0)
    if (found := first(~(peaks < math.inf))) is not None:
        where = f"{'band' if graph else 'matrix'} at {list(found)}"
        item = f", which batch item {found[0]} takes" if len(weights) > 1 else ""
        raise UndefinedScores(_UNDEFINED.format(f" in the {where}{item}"))
    rows = rows - peaks.nan_to_num_(neginf=0)[..., None]
    if unused.any():
        rows[unused] = 0
    return rows.reshape(weights.shape), peaks


def _less_items_peaks(weights: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
    """Take its peak off the weights of each item's graph, and end them with -inf."""
    owners = torch.tensor(graph.owners, device=weights.device)
    if (found := first(~(weights < math.inf))) is not None:
        raise UndefinedScores(_UNDEFINED.format(f" in the arcs of batch item {int(owners[found])}"))
    peaks = weights.new_full((graph.items,), -math.inf).scatter_reduce_(0, owners, weights, "amax")
    weights = weights - peaks.nan_to_num_(neginf=0)[owners]
    return torch.nn.functional.pad(weights, (0, 1), value=-math.inf), peaks[:, None]


def check_paths_exist(totals: Tensor) -> None:
    if -math.inf in (listed := totals.tolist()):
        item = listed.index(-math.inf)
        raise UndefinedScores(f"batch item {item} has no legal path: every path scores -inf")


def first(mask: Tensor) -> tuple[int, ...] | None:
    """Return the index of the first true element, if there is one."""
    return tuple(mask.nonzero()[0].tolist()) if mask.any() else None


def padding_mask(lengths: Tensor, frames: int) -> Tensor:
    return torch.arange(frames, device=lengths.device) >= lengths[:, None]


def widest_float(device: torch.device) -> torch.dtype:
    """Return the type for sums over frames. Apple's GPUs have no float64."""
    return torch.float32 if device.type == "mps" else torch.float64
