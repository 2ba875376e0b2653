"""This module finds single moves of a chain, whatever its kind of transitions.

Move `t` leads from frame t to the next. All index arguments broadcast together.
"""

import torch
from torch import Tensor

from dcrf_bench.crf.chain import Chain


def places_along(chain: Chain, paths: Tensor) -> Tensor:
    """Return the index of each move of paths (..., batch, frames) in the flattened transitions."""
    sources, targets = paths[..., :-1], paths[..., 1:]
    if chain.graph:
        within = chain.graph.places_of(sources, targets)
    else:
        within = targets.add(sources, alpha=chain.scores.shape[2])
    if not chain.varies:
        return within
    return within + _starts(chain, torch.arange(within.shape[-1], device=paths.device))


def _starts(chain: Chain, moves: Tensor) -> Tensor:
    """Return where each item's weights for these moves begin, among transitions that vary."""
    (items, count), size = chain.transitions.shape[:2], chain.transitions.shape[2:].numel()
    firsts = count * torch.arange(items, device=moves.device)[:, None]
    return (firsts + moves.clamp(max=count - 1)) * size


def into(chain: Chain, moves: Tensor, targets: Tensor) -> Tensor:
    """Return the moves from every state, on a new last axis, to `targets` (..., batch, n)."""
    transitions, device = chain.transitions, targets.device
    if chain.dense:
        return transitions.T[targets]
    if not (graph := chain.graph):
        items = torch.arange(len(transitions), device=device)[:, None]
        return transitions.mT[items, moves.clamp(max=transitions.shape[1] - 1), targets]
    firsts, sources, places = (
        torch.from_numpy(each).to(device) for each in (graph.firsts, graph.sources, graph.places)
    )
    nodes, weights = graph.nodes_of(targets).flatten(), transitions.flatten()
    starts = _starts(chain, moves).expand_as(targets).flatten() if chain.varies else 0 * nodes
    begins, ends = firsts[nodes], firsts[nodes + 1]
    rows = torch.repeat_interleave(ends - begins)
    arcs = torch.arange(len(rows), device=device) + (ends - (ends - begins).cumsum(0))[rows]
    columns = weights[starts + graph.otherwise, None].repeat(1, graph.states)
    columns[rows, sources[arcs]] = weights[starts[rows] + places[arcs]]
    return columns.view(*targets.shape, graph.states)
