"""`Arcs` and a `Band` as one thing: a list of arcs, and one weight for all other moves.

A band's moves outside it are too many to list. They reach state j from two *running states*: the
sum of all states below its band, and of all above. So each costs one more arc.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Indices = NDArray[np.int64]
_KEPT = 4  # graphs, since a backward pass and the next step of training bring the same arcs


@dataclass(frozen=True, eq=False)
class Graph:
    """Arcs in the order of their targets, then of their sources.

    A *place* is an index into the weights. The place after the last stands for -inf.
    """

    states: int
    size: int  # how many weights there are
    sources: Indices
    targets: Indices
    places: Indices
    otherwise: int  # the place of any move that is not listed
    span: int = 0  # how many states, from the first, the running states cover
    reach: int = 0  # the widest move within the band
    prepared: dict[str, Any] = field(default_factory=dict, init=False)  # by backends

    @cached_property
    def reversed(self) -> Self:
        order = np.argsort(self.sources, kind="stable")
        return replace(
            self,
            sources=self.targets[order],
            targets=self.sources[order],
            places=self.places[order],
        )

    @cached_property
    def terms(self) -> tuple[Indices, Indices, Indices]:
        """Sources, targets and places, with the arcs from running states, in order of targets.

        Source `states + i` is the sum of states up to i, and `2 * states + i` of those from i on.
        """
        apart = self.reach + 1
        low = np.arange(max(0, self.span - apart))
        sources = np.concatenate([self.sources, self.states + low, 2 * self.states + low + apart])
        targets = np.concatenate([self.targets, low + apart, low])
        places = np.concatenate([self.places, np.full(2 * len(low), self.otherwise)])
        order = np.argsort(targets, kind="stable")
        return sources[order], targets[order], places[order]

    @cached_property
    def used(self) -> Indices:
        """The places that some move has."""
        return np.unique(self.terms[2])

    @cached_property
    def firsts(self) -> Indices:
        """Where each state's incoming arcs begin, and where the last one's end."""
        return np.searchsorted(self.targets, np.arange(self.states + 1))

    def places_of(self, sources: Tensor, targets: Tensor) -> Tensor:
        keys, places = (torch.from_numpy(each).to(sources.device) for each in self._lookup)
        wanted = targets * self.states + sources
        found = torch.searchsorted(keys, wanted.contiguous())
        return torch.where(keys[found] == wanted, places[found], self.otherwise)

    @cached_property
    def _lookup(self) -> tuple[Indices, Indices]:
        keys = self.targets * self.states + self.sources
        return np.append(keys, self.states**2), np.append(self.places, self.otherwise)


def graph_of(weights: Tensor, arcs: Tensor | None, extra: int, states: int) -> Graph | None:
    """From `transitions.flatten`. None for matrices."""
    if arcs is not None:
        return _of_arcs(arcs.cpu().numpy().tobytes(), states)
    if weights.ndim > 1:
        return None
    width = len(weights) - 1 - extra * (2 * states - extra)
    return _of_band(width // 2, extra, states, bool(weights[width] != -math.inf))


@lru_cache(_KEPT)
def _of_arcs(content: bytes, states: int) -> Graph:
    arcs = np.frombuffer(content, np.int64).reshape(2, -1)
    for arc in np.flatnonzero(((arcs < 0) | (arcs >= states)).any(axis=0)):
        raise ValueError(
            f"arc {arc} leads from state {arcs[0, arc]} to {arcs[1, arc]}; "
            f"the scores have states from 0 to {states - 1}"
        )
    order = np.argsort(arcs[1] * states + arcs[0], kind="stable")
    sources, targets = arcs[0, order], arcs[1, order]
    for at in np.flatnonzero((np.diff(sources) == 0) & (np.diff(targets) == 0)):
        raise ValueError(
            f"arcs {order[at]} and {order[at + 1]} both lead from state {sources[at]} to "
            f"{targets[at]}; list each move once"
        )
    return Graph(states, len(order), sources, targets, order, otherwise=len(order))


@lru_cache(_KEPT)
def _of_band(reach: int, extra: int, states: int, has_outside: bool) -> Graph:
    """The weights are the band's, then `outside`, the dense rows and the dense columns."""
    span, outside = states - extra, 2 * reach + 1
    widest = min(reach, span)
    starts, moves = np.broadcast_arrays(np.arange(span)[:, None], np.arange(-widest, widest + 1))
    inside = (starts + moves >= 0) & (starts + moves < span)
    rows = np.indices((extra, states)).reshape(2, -1)
    columns = np.indices((span, extra)).reshape(2, -1)
    sources = np.concatenate([starts[inside], span + rows[0], columns[0]])
    targets = np.concatenate([(starts + moves)[inside], rows[1], span + columns[1]])
    dense = outside + 1 + np.arange(extra * (states + span))
    places = np.concatenate([moves[inside] + reach, dense])
    order = np.argsort(targets * states + sources, kind="stable")
    arcs = sources[order], targets[order], places[order]
    return Graph(
        states, outside + 1 + len(dense), *arcs, outside, span if has_outside else 0, reach
    )
