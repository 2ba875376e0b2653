"""A graph holds `Arcs` or a `Band` alike: as a list of arcs, and one weight for all other moves.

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
    """A graph keeps its arcs in the order of their items, their targets and then their sources.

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
    items: int = 1  # more if each item of the batch has its own arcs
    owners: Indices | int = 0  # each arc's item, in that case
    prepared: dict[Any, Any] = field(default_factory=dict, init=False)  # by backends

    def nodes(self, states: Indices) -> Indices:
        """Number one end of each arc among the states of all items."""
        return self.owners * self.states + states

    @cached_property
    def reversed(self) -> Self:
        order = np.argsort(self.nodes(self.sources), kind="stable")
        return replace(
            self,
            sources=self.targets[order],
            targets=self.sources[order],
            places=self.places[order],
        )

    @cached_property
    def terms(self) -> tuple[Indices, Indices, Indices]:
        """Return sources, targets and places in order of targets, with running states' arcs.

        Source `states + i` is the sum of states up to i, and `2 * states + i` of those from i on.
        """
        if not self.span:
            return self.sources, self.targets, self.places
        apart = self.reach + 1
        low = np.arange(max(0, self.span - apart))
        sources = np.concatenate([self.sources, self.states + low, 2 * self.states + low + apart])
        targets = np.concatenate([self.targets, low + apart, low])
        places = np.concatenate([self.places, np.full(2 * len(low), self.otherwise)])
        order = np.argsort(targets, kind="stable")
        return sources[order], targets[order], places[order]

    @cached_property
    def used(self) -> Indices:
        """Return the places that some move has."""
        return np.unique(self.terms[2])

    @cached_property
    def firsts(self) -> Indices:
        """Return where each state's incoming arcs begin, and where the last one's end."""
        return np.searchsorted(self.nodes(self.targets), np.arange(self.items * self.states + 1))

    def nodes_of(self, states: Tensor) -> Tensor:
        """Number states (..., batch, n) among those of all items."""
        return states + self.states * torch.arange(self.items, device=states.device)[:, None]

    def places_of(self, sources: Tensor, targets: Tensor) -> Tensor:
        """Return the places of moves that are given as (..., batch, n)."""
        keys, places = (torch.from_numpy(each).to(sources.device) for each in self._lookup)
        wanted = self.nodes_of(targets) * self.states + sources
        found = torch.searchsorted(keys, wanted.contiguous())
        return torch.where(keys[found] == wanted, places[found], self.otherwise)

    @cached_property
    def _lookup(self) -> tuple[Indices, Indices]:
        keys = self.nodes(self.targets) * self.states + self.sources
        return np.append(keys, self.items * self.states**2), np.append(self.places, self.otherwise)


def graph_of(
    weights: Tensor, arcs: Tensor | None, extra: int, states: int, batch: int = 1
) -> Graph | None:
    """Return the graph for the results of `transitions.flatten`, or None for matrices."""
    if arcs is not None:
        return _of_arcs(arcs.cpu().numpy().tobytes(), states, batch if len(arcs) == 3 else None)
    if weights.ndim in (2, 4):
        return None
    width = band_width(weights.shape[-1], extra, states)
    return _of_band(width // 2, extra, states, bool((weights[..., width] != -math.inf).any()))


def band_width(size: int, extra: int, states: int) -> int:
    """Return how many of a band's `size` numbers come before `outside` and the dense states."""
    return size - 1 - extra * (2 * states - extra)


def forget_graphs() -> None:
    """Empty the cache of arcs, so that a benchmark pays for them as it would for a new batch."""
    _of_arcs.cache_clear()


@lru_cache(_KEPT)
def _of_arcs(content: bytes, states: int, items: int | None) -> Graph:
    """Read sources and targets, and with `items` also each arc's item, which must ascend."""
    arcs = np.frombuffer(content, np.int64).reshape(3 if items else 2, -1)
    owners = arcs[2] if items else np.zeros_like(arcs[0])

    def item_of(arc: Any) -> tuple[str, int]:
        """Return the words that name an arc's item, and where that item's arcs begin."""
        words = f"batch item {owners[arc]}: " if items else ""
        return words, int(np.searchsorted(owners, owners[arc]))

    for arc in np.flatnonzero(((arcs[:2] < 0) | (arcs[:2] >= states)).any(axis=0)):
        item, first = item_of(arc)
        raise ValueError(
            f"{item}arc {arc - first} leads from state {arcs[0, arc]} to {arcs[1, arc]}; "
            f"the scores have states from 0 to {states - 1}"
        )
    keys = (owners * states + arcs[1]) * states + arcs[0]
    order = np.argsort(keys, kind="stable")
    sources, targets = arcs[0, order], arcs[1, order]
    for at in np.flatnonzero(np.diff(keys[order]) == 0):
        item, first = item_of(order[at])
        raise ValueError(
            f"{item}arcs {order[at] - first} and {order[at + 1] - first} both lead from state "
            f"{sources[at]} to {targets[at]}; list each move once"
        )
    graph = Graph(states, len(order), sources, targets, order, otherwise=len(order))
    return replace(graph, items=items, owners=owners) if items else graph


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
