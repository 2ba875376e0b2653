"""These are the operations as torch sees them, with schemas and fake implementations.

Every check that reads a value happens in here, where `torch.compile` does not trace. Each begins
with the fields of `arguments.Inputs`. `derivatives` joins them to their backward operations.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from dcrf_bench.crf import moves, ranking
from dcrf_bench.crf.backends import backend_for, backend_of
from dcrf_bench.crf.chain import Chain, check_paths_exist, widest_float
from dcrf_bench.crf.graph import graph_of
from dcrf_bench.crf.labels import Path, narrowed
from dcrf_bench.crf.moments import Posterior, expected_counts
from dcrf_bench.crf.protocol import Direction

Function = Callable[..., Any]
Tensors = tuple[Tensor, ...]
_INPUTS = "Tensor scores, Tensor weights, Tensor? arcs, SymInt extra, Tensor lengths"
_SWEPT = "Tensor theta, Tensor before, Tensor after"


def _operation(more: str, results: int, fake: Function) -> Callable[[Function], Any]:
    """Register a function that takes a chain, and the arguments after γ and the peaks in `more`.

    `torch.library.custom_op` would spend a second of the first call importing the compiler.
    """
    kept = sum(name in more for name in ("float gamma", "Tensor peaks"))

    def register(function: Function) -> Function:
        def run(
            scores: Tensor, weights: Tensor, arcs: Any, extra: int, lengths: Tensor, *rest: Any
        ) -> Any:
            if weights.ndim in (2, 4):
                shortcut = getattr(
                    backend_for(scores.device, weights.ndim == 2), "SHORTCUTS", {}
                ).get(function.__name__)
                if shortcut and (results := shortcut(scores, weights, lengths, *rest)) is not None:
                    return results
            gamma, peaks = rest[0] if kept else 1.0, rest[1] if kept == 2 else None
            graph = graph_of(weights, arcs, extra, scores.shape[2], len(scores))
            chain = Chain.of(scores, weights, lengths, gamma, peaks, graph)
            if peaks is None:
                chain.check()
            return function(chain, *rest[kept:])

        name, outputs = f"dcrf::{function.__name__}", ", ".join(["Tensor"] * results)
        torch.library.define(name, f"({_INPUTS}{more and ', '}{more}) -> ({outputs})")
        torch.library.impl(name, "default", run)
        torch.library.register_fake(name, fake)
        return getattr(torch.ops.dcrf, function.__name__).default

    return register


def _like(tensor: Tensor) -> Tensor:
    return tensor.new_empty(tensor.shape)


def _fake_totals(scores: Tensor) -> Tensor:
    return scores.new_empty(scores.shape[0], dtype=widest_float(scores.device))


def _fake_swept(scores: Tensor, *_: object) -> Tensors:
    return _like(scores), scores.new_empty(scores.shape[:2]), _like(scores), _like(scores)


def _fake_gradients(scores: Tensor, weights: Tensor, *_: object) -> Tensors:
    return _like(scores), _like(weights)


def _fake_paths(scores: Tensor, *count: int) -> Tensor:
    return scores.new_empty(*count, *scores.shape[:2], dtype=torch.int64)


def _fake_ranking(scores: Tensor, *rest: Any) -> Tensors:
    paths = _fake_paths(scores, rest[-1])
    return paths, _like(paths[..., 1:]), paths.new_empty(paths.shape[:2], dtype=torch.bool)


@_operation("float gamma", 4, _fake_swept)
def soft_viterbi(chain: Chain) -> Tensors:
    """Return Θ, and the peaks and messages that its backward pass needs."""
    swept = Posterior.of(chain)
    return swept.theta, chain.peaks, swept.before, swept.after


@_operation(f"float gamma, Tensor peaks, {_SWEPT}, Tensor grad", 2, _fake_gradients)
def soft_viterbi_backward(
    chain: Chain, theta: Tensor, before: Tensor, after: Tensor, grad: Tensor
) -> Tensors:
    swept = Posterior(chain, theta.detach(), before, after)
    return _to_weights(chain, *swept.theta_backward(_incoming(chain, grad)))


@_operation("float gamma, Tensor? labels", 3, lambda s, *_: (_fake_totals(s), *_fake_swept(s)[1:3]))
def soft_score(chain: Chain, labels: Tensor | None) -> Tensors:
    """Return the soft score unrounded, the peaks and the forward messages.

    With labels, the soft score of the paths that fit them is taken off.
    """
    (before,), totals = backend_of(chain).sweep(chain, [Direction.FORWARD])
    check_paths_exist(totals)
    if labels is None:
        return totals + chain.offsets, chain.peaks, before
    path = Path.of(chain, labels)
    fitting = path.totals(totals.dtype) if path else narrowed(chain, labels)[2]
    # Rounding can take a certain path just below 0.
    return (totals - fitting).clamp_(min=0), chain.peaks, before


@_operation(
    "float gamma, Tensor peaks, Tensor? labels, Tensor before, Tensor grad, bool to_weights",
    2,
    _fake_gradients,
)
def soft_score_backward(
    chain: Chain, labels: Tensor | None, before: Tensor, grad: Tensor, to_weights: bool
) -> Tensors:
    """Return both gradients. Without `to_weights`, the second is not worked out: ignore it."""
    grad = _incoming(chain, grad)
    visits, counts = expected_counts(chain, before, grad, to_weights)
    if labels is not None and (path := Path.of(chain, labels)):
        path.add_counts(visits, counts, -grad)
    elif labels is not None:
        fitting = expected_counts(*narrowed(chain, labels)[:2], grad, to_weights)
        visits, counts = visits.sub_(fitting[0]), counts.sub_(fitting[1])
    return _to_weights(chain, visits, counts)


@_operation(
    "float gamma, Tensor peaks, Tensor? labels, Tensor before, Tensor grad, "
    "Tensor along_scores, Tensor along_weights",
    3,
    lambda s, w, *_: (*_fake_gradients(s, w), _fake_totals(s)),
)
def soft_score_curvature(
    chain: Chain, labels: Tensor | None, before: Tensor, grad: Tensor, *along: Tensor
) -> Tensors:
    """Differentiate `soft_score_backward` to the scores, the weights and `grad`."""
    visits, values, grad = (_incoming(chain, each) for each in (*along, grad))
    if chain.transitions.ndim == 1:
        values = torch.nn.functional.pad(values, (0, 1))
    found = Posterior.of(chain, before).curvature(visits, values, grad)
    if labels is not None:
        fitting = Posterior.of(*narrowed(chain, labels)[:2]).curvature(visits, values, grad)
        found = tuple(map(torch.sub, found, fitting))
    return *_to_weights(chain, *found[:2]), found[2]


@_operation(
    "float gamma", 5, lambda s, *_: (_fake_totals(s), _fake_swept(s)[1], *map(_like, [s] * 3))
)
def entropy(chain: Chain) -> Tensors:
    swept = Posterior.of(chain)
    return swept.entropy(), chain.peaks, swept.theta, swept.before, swept.after


@_operation(f"float gamma, Tensor peaks, {_SWEPT}, Tensor grad", 2, _fake_gradients)
def entropy_backward(
    chain: Chain, theta: Tensor, before: Tensor, after: Tensor, grad: Tensor
) -> Tensors:
    swept = Posterior(chain, theta, before, after)
    return _to_weights(chain, *swept.entropy_backward(_incoming(chain, grad)))


@_operation("", 1, lambda scores, *_: _fake_paths(scores))
def viterbi(chain: Chain) -> Tensor:
    paths, totals = backend_of(chain).viterbi(chain)
    check_paths_exist(totals)
    return paths


@_operation("SymInt count", 3, _fake_ranking)
def best_paths(chain: Chain, count: int) -> Tensors:
    """Return the paths, their moves' places among the flattened weights, and which paths exist."""
    paths, found = ranking.best_paths(chain, count)
    places = moves.places_along(chain, paths)
    return paths, places.masked_fill_(chain.padding[:, 1:] | ~found[..., None], 0), found


@_operation("float gamma, Tensor draws", 1, lambda s, *rest: _fake_paths(s, rest[-1].shape[0]))
def sample(chain: Chain, draws: Tensor) -> Tensor:
    backend, paths = backend_of(chain), draws.new_zeros(draws.shape, dtype=torch.int64)
    (before,), totals = backend.sweep(chain, [Direction.FORWARD])
    check_paths_exist(totals)
    backend.walk_back(chain, before, paths, chain.lengths.repeat(len(draws), 1), draws.contiguous())
    return paths


def _incoming(chain: Chain, grad: Tensor) -> Tensor:
    return grad.detach().to(chain.scores.dtype).contiguous()


def _to_weights(chain: Chain, to_scores: Tensor, to_transitions: Tensor) -> Tensors:
    """Drop the place that a graph keeps for forbidden moves."""
    return to_scores, to_transitions[:-1] if to_transitions.ndim == 1 else to_transitions
