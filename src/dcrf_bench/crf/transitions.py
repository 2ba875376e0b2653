"""The kinds of transitions that a caller can give, beside a plain tensor."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real

import torch
from torch import Tensor

from dcrf_bench.crf.checks import check_floats, check_integers, check_tensor, type_name
from dcrf_bench.crf.graph import graph_of


@dataclass(frozen=True, eq=False)
class Band:
    """`T[i, j] = weights[j - i + w]` for moves of at most w states, and `outside` for all others.

    Args:
        weights: (2w + 1,).
        outside: A number, or a tensor of one element if it is to have a gradient.
        rows: (n, states). With `columns`, it makes the last n states dense, such as a rest.
            These are the moves from them: `T[-n:, :]`.
        columns: (states - n, n). The moves from the band's states to those: `T[:-n, -n:]`.

    >>> Band(torch.tensor([1.0, 2.0, 3.0]), outside=0.0).dense(3)
    tensor([[2., 3., 0.],
            [1., 2., 3.],
            [0., 1., 2.]])
    """

    weights: Tensor
    outside: float | Tensor = -math.inf
    _: KW_ONLY
    rows: Tensor | None = None
    columns: Tensor | None = None

    def dense(self, states: int) -> Tensor:
        """The same transitions as a (states, states) matrix."""
        _check(self, states)
        reach, extra = len(self.weights) // 2, 0 if self.rows is None else len(self.rows)
        index = torch.arange(states - extra, device=self.weights.device)
        moves = index - index[:, None]
        near = self.weights[moves.clamp(-reach, reach) + reach]
        matrix = torch.where(moves.abs() <= reach, near, self.outside)
        if self.rows is None or self.columns is None:
            return matrix
        return torch.cat([torch.cat([matrix, self.columns], dim=1), self.rows])


@dataclass(frozen=True, eq=False)
class Arcs:
    """`T[sources[k], targets[k]] = weights[k]`. Every other move is forbidden.

    Each is (arcs,), in any order. No move may be listed twice.

    >>> Arcs([0, 0, 1], [0, 1, 1], torch.zeros(3)).dense(2)
    tensor([[0., 0.],
            [-inf, 0.]])
    """

    sources: Tensor | Sequence[int]
    targets: Tensor | Sequence[int]
    weights: Tensor

    def dense(self, states: int) -> Tensor:
        """The same transitions as a (states, states) matrix."""
        _check(self, states)
        ends = (torch.as_tensor(end).long() for end in (self.sources, self.targets))
        return self.weights.new_full((states, states), -math.inf).index_put((*ends,), self.weights)


def _check(transitions: Band | Arcs, states: int) -> None:
    weights, arcs, extra = flatten(transitions, states, torch.as_tensor(transitions.weights).device)
    if arcs is not None and not torch.compiler.is_compiling():
        graph_of(weights, arcs, extra, states)


# A tensor is (states, states), or (batch, frames - 1, states, states), where 1 broadcasts.
Transitions = Tensor | Band | Arcs


def flatten(
    transitions: Transitions, states: int, device: torch.device
) -> tuple[Tensor, Tensor | None, int]:
    """The `weights`, `arcs` and `extra` of `Inputs`."""
    if isinstance(transitions, Band):
        return _flat_band(transitions, states, device)
    if isinstance(transitions, Arcs):
        _check_list("the weights of Arcs", transitions.weights, device)
        ends = [torch.as_tensor(end) for end in (transitions.sources, transitions.targets)]
        for name, end in zip(("sources", "targets"), ends, strict=True):
            check_integers(name, end if end.numel() else end.long(), transitions.weights.shape)
        return transitions.weights, torch.stack([end.long() for end in ends]), 0
    check_tensor("transitions", transitions)
    if transitions.ndim not in (2, 4) or transitions.shape[-2:] != (states, states):
        raise ValueError(
            f"transitions must have shape {(states, states)}, or (batch, frames - 1, {states}, "
            f"{states}), got {tuple(transitions.shape)}"
        )
    check_floats("transitions", transitions, transitions.shape, device)
    return transitions, None, 0


def _flat_band(band: Band, states: int, device: torch.device) -> tuple[Tensor, None, int]:
    _check_list("the weights of a Band", band.weights, device)
    if len(band.weights) % 2 == 0:
        raise ValueError(
            "a Band needs an odd number of weights, with the one for staying in the middle, "
            f"got {len(band.weights)}"
        )
    if isinstance(outside := band.outside, Tensor):
        check_floats("outside", outside.squeeze(), (), device)
    elif isinstance(outside, Real | torch.SymFloat | torch.SymInt):
        # Half precision would round it, or overflow.
        dtype = torch.promote_types(band.weights.dtype, torch.float32)
        outside = band.weights.new_full((1,), float(outside), dtype=dtype)
    else:
        raise TypeError(f"outside must be a number or a torch.Tensor, got {type_name(outside)}")
    parts = [band.weights, outside.reshape(1)]
    if band.rows is None and band.columns is None:
        return torch.cat(parts), None, 0
    if band.rows is None or band.columns is None:
        raise ValueError("a Band with dense states needs both their rows and their columns")
    check_tensor("rows", band.rows)
    extra = len(band.rows) if band.rows.ndim == 2 else 1
    check_floats("rows", band.rows, (min(extra, states), states), device)
    check_floats("columns", band.columns, (states - extra, extra), device)
    return torch.cat([*parts, band.rows.flatten(), band.columns.flatten()]), None, extra


def _check_list(name: str, weights: Tensor, device: torch.device) -> None:
    check_tensor(name, weights)
    if weights.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {tuple(weights.shape)}")
    check_floats(name, weights, weights.shape, device)
