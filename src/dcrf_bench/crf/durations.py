"""Each state can have a distribution over how long it lasts, as in a semi-Markov model."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from dcrf_bench.crf.checks import (
    check_boundary,
    check_floats,
    check_integers,
    check_scores,
    check_tensor,
    under_torch_func,
)
from dcrf_bench.crf.labels import as_mask, check_range
from dcrf_bench.crf.transitions import Arcs


@dataclass(frozen=True, eq=False)
class Durations:
    """A path is a row of segments, each with a state and a length, and the last ends with the item.

    `expand` writes this as a chain of `states × longest` states for any function of the layer. A
    segment's first frame picks its length, and the other frames count it down. So the chain has
    only `2 × states × (states + longest)` arcs, and each way to cut an item is one path.

    Args:
        transitions: (states, states): from one segment to the next. The diagonal lets a state
            follow itself, as a repeated note does.
        length_scores: (states, longest): `[s, d - 1]` is the score of state s lasting d frames.

    >>> from dcrf_bench.crf import viterbi
    >>> pairs = Durations(torch.zeros(2, 2), torch.tensor([[0.0, 1.0], [0.0, 1.0]]).log())
    >>> scores = torch.tensor([[[3.0, 0.0], [0.0, 1.0], [0.0, 3.0], [1.0, 0.0]]])
    >>> pairs.path(viterbi(**pairs.expand(scores)))
    tensor([[0, 0, 1, 1]])
    """

    transitions: Tensor
    length_scores: Tensor

    def __post_init__(self) -> None:
        lengths = self.length_scores
        check_tensor("length_scores", lengths)
        if lengths.ndim != 2 or 0 in lengths.shape:
            raise ValueError(f"length_scores must be (states, longest), got {tuple(lengths.shape)}")
        check_floats("length_scores", lengths, lengths.shape, lengths.device)
        check_floats("transitions", self.transitions, (len(lengths),) * 2, lengths.device)

    def expand(
        self, scores: Tensor, *, start: Tensor | None = None, end: Tensor | None = None
    ) -> dict[str, Any]:
        """Return the `scores`, `transitions`, `start` and `end` to give to a function.

        State `s` of that chain begins a segment, and `left × states + s` has `left` frames to go.
        """
        (states, longest), single = self.length_scores.shape, self.length_scores[:, 0]
        check_scores(scores)
        if scores.shape[2] != states:
            raise ValueError(f"scores must be (batch, frames, {states}), got {tuple(scores.shape)}")
        start, end = (torch.zeros_like(single) if each is None else each for each in (start, end))
        for name, boundary in (("start", start), ("end", end)):
            check_boundary(name, boundary, scores)
        return {
            "scores": scores.repeat(1, 1, longest),
            "transitions": self._arcs(),
            "start": self._filled(start),
            "end": self._filled(torch.cat([end + single, end], dim=-1)),
        }

    def theta(self, expanded: Tensor) -> Tensor:
        """Turn Θ of the expanded chain into (batch, frames, states)."""
        return expanded.unflatten(-1, self.length_scores.shape[::-1]).sum(-2)

    def path(self, expanded: Tensor) -> Tensor:
        """Turn paths of the expanded chain into states. A segment begins where both agree."""
        return expanded % len(self.transitions)

    def labels(self, states: Tensor) -> Tensor:
        """Turn labels of any form that `nll` takes into a mask for the expanded chain.

        They are checked here, where the lengths are not known, so pad them with -100.
        """
        count, longest = self.length_scores.shape
        check_tensor("states", states)
        if states.dtype != torch.bool:
            check_integers("states", states, states.shape[:2])
            if not (torch.compiler.is_compiling() or under_torch_func()):
                check_range(states, count)
        return as_mask(states, count).repeat(1, 1, longest)

    def _arcs(self) -> Arcs:
        (states, longest), lengths = self.length_scores.shape, self.length_scores
        pairs, later = torch.arange(states**2), torch.arange(states, states * longest)
        counting = later[states:]
        groups = [
            # A segment of one frame ends where it begins.
            (pairs // states, pairs % states, (lengths[:, :1] + self.transitions).flatten()),
            (later % states, later, lengths[:, 1:].T.flatten()),
            (counting, counting - states, lengths.new_zeros(len(counting))),
        ]
        if longest > 1:
            groups.append((states + pairs // states, pairs % states, self.transitions.flatten()))
        sources, targets, weights = map(torch.cat, zip(*groups, strict=True))
        return Arcs(sources, targets, weights)

    def _filled(self, values: Tensor) -> Tensor:
        """Fit scores for the first states to the expanded chain, with -inf for all others."""
        missing = self.length_scores.numel() - values.shape[-1]
        return torch.nn.functional.pad(values, (0, missing), value=-math.inf)
