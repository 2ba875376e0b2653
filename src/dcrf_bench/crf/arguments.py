"""This module checks a caller's arguments, and brings them into the form that operations take."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf.backends import backend_for, route
from dcrf_bench.crf.checks import (
    check_boundary,
    check_gamma,
    check_integers,
    check_scores,
    under_torch_func,
)
from dcrf_bench.crf.transitions import Band, Transitions, flatten

Lengths = Tensor | Sequence[int] | None


class Inputs(NamedTuple):
    """These are the first arguments of every operation. `graph_of` reads the middle three."""

    scores: Tensor
    # All of the transitions' numbers. A matrix has 2 axes and a graph 1, and 2 more if they vary.
    weights: Tensor
    arcs: Tensor | None  # (2, arcs): sources and targets; a third row gives each arc's item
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
    card_has_kernels: bool = True,
) -> Inputs:
    """Bring the inputs to one float type and to the device that will do the work.

    The start and end scores are added to their frames.
    """
    check_scores(scores)
    (batch, frames, states), device = scores.shape, scores.device
    transitions, worker = route(transitions, states, device, card_has_kernels)
    weights, arcs, extra = flatten(transitions, states, device, batch)
    if weights.ndim > 2 and not (
        _fits(weights.shape[0], batch) and _fits(weights.shape[1], frames - 1)
    ):
        given = transitions.weights if isinstance(transitions, Band) else weights
        raise ValueError(
            f"transitions that vary must have shape {(batch, frames - 1, *given.shape[2:])}, with "
            f"1 allowed for the batch and for the frames, got {tuple(given.shape)}"
        )
    dtype = common_type(scores, weights, start, end)

    if lengths is None:
        lengths = torch.full((batch,), frames, device=device)
    else:
        lengths = torch.as_tensor(lengths, device=device)
        check_integers("lengths", lengths, (batch,))
        lengths = lengths.long()

    scores = _with_boundaries(scores.to(dtype), lengths, start, end)
    if worker != device:
        scores, weights, lengths = scores.to(worker), weights.to(worker), lengths.to(worker)
        arcs = None if arcs is None else arcs.to(worker)
    return Inputs(scores, weights.to(dtype), arcs, extra, lengths)


def _with_boundaries(
    scores: Tensor, lengths: Tensor, start: Tensor | None, end: Tensor | None
) -> Tensor:
    """Add the start and end scores in one copy. The operation refuses a length out of range."""
    if start is None and end is None:
        return scores
    (batch, frames, states), places, values = scores.shape, [], []
    for boundary, frame in ((start, 0 * lengths), (end, (lengths - 1).clamp(0, frames - 1))):
        if boundary is not None:
            places.append(frame)
            values.append(boundary.to(scores.dtype).expand(batch, states))
    index = torch.stack(places, dim=1)[..., None].expand(-1, -1, states)
    if torch.compiler.is_compiling() or under_torch_func() or type(scores) is not Tensor:
        return scores.scatter_add(1, index, torch.stack(values, dim=1))
    # New pages would cost as much as a sweep, and a backend may have used ones to spare.
    fresh = getattr(backend_for(scores.device, dense=False), "fresh", torch.empty_like)
    return fresh(scores).copy_(scores).scatter_add_(1, index, torch.stack(values, dim=1))


def _fits(size: int, wanted: int) -> bool:
    return size == 1 or size == wanted


def common_type(
    scores: Tensor, weights: Tensor, start: Tensor | None, end: Tensor | None
) -> torch.dtype:
    wide = torch.float64 in (scores.dtype, weights.dtype)
    for name, boundary in (("start", start), ("end", end)):
        if boundary is not None:
            check_boundary(name, boundary, scores)
            wide = wide or boundary.dtype == torch.float64
    return torch.float64 if wide else torch.float32


def type_for(gamma: float, dtype: torch.dtype) -> torch.dtype:
    """Return float64 if γ itself is at the edge of float32."""
    check_gamma(gamma)
    return dtype if 1e-30 < gamma < 1e30 else torch.float64
