"""A caller's arguments in the form that the operations take, checked for shapes and types."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf.checks import check_floats, check_gamma, check_integers, check_scores
from dcrf_bench.crf.transitions import Transitions, flatten

Lengths = Tensor | Sequence[int] | None


class Inputs(NamedTuple):
    """The first arguments of every operation. `graph.graph_of` reads the middle three."""

    scores: Tensor
    weights: Tensor  # all of the transitions' numbers
    arcs: Tensor | None  # (2, arcs): sources and targets
    extra: int  # a band's dense states
    lengths: Tensor

    def detached(self) -> "Inputs":
        return Inputs(self.scores.detach(), self.weights.detach(), *self[2:])

    def fit_to(self, gamma: float) -> "Inputs":
        if (dtype := type_for(gamma, self.scores.dtype)) == self.scores.dtype:
            return self
        return Inputs(self.scores.to(dtype), self.weights.to(dtype), *self[2:])


def prepare(
    scores: Tensor,
    transitions: Transitions,
    lengths: Lengths,
    start: Tensor | None,
    end: Tensor | None,
) -> Inputs:
    """Bring the inputs to one float type, with start and end scores added to their frames."""
    check_scores(scores)
    (batch, frames, states), device = scores.shape, scores.device
    weights, arcs, extra = flatten(transitions, states, device)
    if weights.ndim == 4 and not (
        _fits(weights.shape[0], batch) and _fits(weights.shape[1], frames - 1)
    ):
        raise ValueError(
            f"transitions that vary must have shape {(batch, frames - 1, states, states)}, with 1 "
            f"allowed for the batch and for the frames, got {tuple(weights.shape)}"
        )
    dtype = common_type(scores, weights, start, end)

    if lengths is None:
        lengths = torch.full((batch,), frames, device=device)
    else:
        lengths = torch.as_tensor(lengths, device=device)
        check_integers("lengths", lengths, (batch,))
        lengths = lengths.long()

    scores = scores.to(dtype)
    if start is not None or end is not None:
        frame = torch.arange(frames, device=device)[:, None]
        for boundary, index in ((start, 0), (end, lengths[:, None, None] - 1)):
            if boundary is not None:
                scores = scores + torch.where(frame == index, boundary.to(dtype), 0)
    return Inputs(scores, weights.to(dtype), arcs, extra, lengths)


def _fits(size: int, wanted: int) -> bool:
    return size == 1 or size == wanted


def common_type(
    scores: Tensor, weights: Tensor, start: Tensor | None, end: Tensor | None
) -> torch.dtype:
    wide = torch.float64 in (scores.dtype, weights.dtype)
    for name, boundary in (("start", start), ("end", end)):
        if boundary is not None:
            check_floats(name, boundary, scores.shape[2:], scores.device)
            wide = wide or boundary.dtype == torch.float64
    return torch.float64 if wide else torch.float32


def type_for(gamma: float, dtype: torch.dtype) -> torch.dtype:
    """Float64 if γ itself is at the edge of float32."""
    check_gamma(gamma)
    return dtype if 1e-30 < gamma < 1e30 else torch.float64
