"""These are the kinds of transitions that a caller can give, beside a plain tensor."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import TypeGuard

import torch
from torch import Tensor

from dcrf_bench.crf.checks import (
    check_floats,
    check_integers,
    check_tensor,
    type_name,
    under_torch_func,
)
from dcrf_bench.crf.graph import graph_of


@dataclass(frozen=True, eq=False)
class Band:
    """A band has `T[i, j] = weights[j - i + w]` for moves of up to w states, and else `outside`.

    Args:
        weights: (2w + 1,), or (batch, frames - 1, 2w + 1) if they vary, where 1 broadcasts.
        outside: A number, or a tensor of one element if it is to have a gradient. Beside weights
            that vary, it may be (batch, frames - 1) too.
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
        """Return the same transitions as a (states, states) matrix, or as one for each move."""
        numbers, _, extra = flatten(self, states, torch.as_tensor(self.weights).device)
        width, span = self.weights.shape[-1], states - extra
        weights, outside, rows, columns = numbers.split(
            [width, 1, extra * states, span * extra], dim=-1
        )
        margin = outside.expand(*outside.shape[:-1], span)
        diagonals = torch.cat([margin, weights, margin], dim=-1).narrow(
            -1, width // 2 + 1, 2 * span
        )
        matrix = torch.cat(
            [toeplitz_matrix(diagonals, span), columns.unflatten(-1, (span, extra))], dim=-1
        )
        return torch.cat([matrix, rows.unflatten(-1, (extra, states))], dim=-2)


@dataclass(frozen=True, eq=False)
class Arcs:
    """Arcs have `T[sources[k], targets[k]] = weights[k]`, and forbid every other move.

    Each is (arcs,), in any order. No move may be listed twice.

    >>> Arcs([0, 0, 1], [0, 1, 1], torch.zeros(3)).dense(2)
    tensor([[0., 0.],
            [-inf, 0.]])
    """

    sources: Tensor | Sequence[int]
    targets: Tensor | Sequence[int]
    weights: Tensor

    def dense(self, states: int) -> Tensor:
        """Return the same transitions as a (states, states) matrix."""
        weights, arcs, _ = flatten(self, states, torch.as_tensor(self.weights).device)
        if not (torch.compiler.is_compiling() or under_torch_func()):
            graph_of(weights, arcs, 0, states)  # it checks the arcs
        ends = (torch.as_tensor(end).long() for end in (self.sources, self.targets))
        return self.weights.new_full((states, states), -math.inf).index_put((*ends,), self.weights)


# A tensor is (states, states), or (batch, frames - 1, states, states), where 1 broadcasts. A list
# has a graph for each item.
Transitions = Tensor | Band | Arcs | Sequence[Arcs]


def toeplitz_matrix(diagonals: Tensor, states: int) -> Tensor:
    """Return `T[i, j] = diagonals[j - i + states - 1]`, for any axes before the last."""
    if under_torch_func():  # `vmap` has no rule for the gradient of `unfold`
        each = torch.arange(states, device=diagonals.device)
        return diagonals[..., each - each[:, None] + states - 1]
    return diagonals.unfold(-1, states, 1).narrow(-2, 0, states).flip(-2)


def is_list_of_graphs(value: object) -> TypeGuard[Sequence[Arcs]]:
    """Tell a list of graphs from a matrix that was written as a list."""
    return isinstance(value, list | tuple) and any(isinstance(each, Arcs) for each in value)


def flatten(
    transitions: Transitions, states: int, device: torch.device, batch: int | None = None
) -> tuple[Tensor, Tensor | None, int]:
    """Check transitions of any kind, and return them as the `weights`, `arcs` and `extra`.

    Those are fields of `arguments.Inputs`. Weights that vary have (batch, frames - 1) first.
    """
    if isinstance(transitions, Band):
        return _flat_band(transitions, states, device)
    if isinstance(transitions, Arcs):
        return transitions.weights, torch.stack(_ends(transitions, device)), 0
    if is_list_of_graphs(transitions):
        return _flat_graphs(transitions, device, batch)
    check_tensor("transitions", transitions)
    assert isinstance(transitions, Tensor)
    if transitions.ndim not in (2, 4) or transitions.shape[-2:] != (states, states):
        raise ValueError(
            f"transitions must have shape {(states, states)}, or (batch, frames - 1, {states}, "
            f"{states}), got {tuple(transitions.shape)}"
        )
    check_floats("transitions", transitions, transitions.shape, device)
    return transitions, None, 0


def _ends(arcs: Arcs, device: torch.device, item: str = "") -> list[Tensor]:
    """Check arcs, and return their sources and targets. `item` goes before each error."""
    weights, name = arcs.weights, f"{item}the weights of Arcs"
    check_tensor(name, weights)
    if weights.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {tuple(weights.shape)}")
    check_floats(name, weights, weights.shape, device)
    ends = [torch.as_tensor(end) for end in (arcs.sources, arcs.targets)]
    for name, end in zip(("sources", "targets"), ends, strict=True):
        check_integers(item + name, end if end.numel() else end.long(), weights.shape)
    return [end.long() for end in ends]


def _flat_graphs(
    graphs: Sequence[Arcs], device: torch.device, batch: int | None
) -> tuple[Tensor, Tensor, int]:
    if batch is not None and len(graphs) != batch:
        raise ValueError(f"there are graphs for {len(graphs)} items, but scores for {batch}")
    columns = []
    for item, arcs in enumerate(graphs):
        if not isinstance(arcs, Arcs):
            raise TypeError(f"batch item {item}: its graph must be Arcs, got {type_name(arcs)}")
        sources, targets = _ends(arcs, device, f"batch item {item}: ")
        columns.append((sources, targets, torch.full_like(sources, item)))
    rows = [torch.cat(row) for row in zip(*columns, strict=True)]
    return torch.cat([arcs.weights for arcs in graphs]), torch.stack(rows), 0


def _flat_band(band: Band, states: int, device: torch.device) -> tuple[Tensor, None, int]:
    weights = band.weights
    check_tensor("the weights of a Band", weights)
    if weights.ndim not in (1, 3):
        raise ValueError(
            "the weights of a Band must be (2w + 1,) or (batch, frames - 1, 2w + 1), "
            f"got {tuple(weights.shape)}"
        )
    check_floats("the weights of a Band", weights, weights.shape, device)
    if weights.shape[-1] % 2 == 0:
        raise ValueError(
            "a Band needs an odd number of weights, with the one for staying in the middle, "
            f"got {weights.shape[-1]}"
        )
    parts, extra = [weights, _outside(band, device)], 0
    if (band.rows is None) != (band.columns is None):
        raise ValueError("a Band with dense states needs both their rows and their columns")
    if band.rows is not None and band.columns is not None:
        check_tensor("rows", band.rows)
        extra = len(band.rows) if band.rows.ndim == 2 else 1
        check_floats("rows", band.rows, (min(extra, states), states), device)
        check_floats("columns", band.columns, (states - extra, extra), device)
        parts += [band.rows.flatten(), band.columns.flatten()]
    if weights.ndim == 3:
        parts = [part.expand(*weights.shape[:2], -1) for part in parts]
    return torch.cat(parts, dim=-1), None, extra


def _outside(band: Band, device: torch.device) -> Tensor:
    """Return a band's `outside` with a last axis of size 1."""
    outside, weights = band.outside, band.weights
    if isinstance(outside, Real | torch.SymFloat | torch.SymInt):
        # Half precision would round it, or overflow.
        dtype = torch.promote_types(weights.dtype, torch.float32)
        return weights.new_full((1,), float(outside), dtype=dtype)
    if not isinstance(outside, Tensor):
        raise TypeError(f"outside must be a number or a torch.Tensor, got {type_name(outside)}")
    if weights.ndim == 3 and outside.numel() != 1:
        check_floats("outside", outside, weights.shape[:2], device)
        return outside[..., None]
    check_floats("outside", outside.squeeze(), (), device)
    return outside.reshape(1)
