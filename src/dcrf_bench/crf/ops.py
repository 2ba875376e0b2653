"""The operations as torch sees them: schemas, fake implementations and derivatives.

Every check that reads a value happens in here, where `torch.compile` does not trace.
"""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from dcrf_bench.crf.backends import Direction, backend_for
from dcrf_bench.crf.chain import Chain, check_paths_exist, first, padding_mask, widest_float

Pair = tuple[Tensor, Tensor]
Function = Callable[..., Any]


def _operation(fake: Function) -> Callable[[Function], Function]:
    """Like `torch.library.custom_op`, whose first call spends a second importing the compiler."""

    def register(function: Function) -> Function:
        name = f"dcrf::{function.__name__}"
        torch.library.define(name, torch.library.infer_schema(function, mutates_args=()))
        torch.library.impl(name, "default", function)
        torch.library.register_fake(name, fake)
        return getattr(torch.ops.dcrf, function.__name__).default

    return register


def _like(tensor: Tensor) -> Tensor:
    return tensor.new_empty(tensor.shape)


def _fake_totals(scores: Tensor) -> Tensor:
    return scores.new_empty(scores.shape[0], dtype=widest_float(scores.device))


def _fake_gradients(scores: Tensor, transitions: Tensor, *_: object) -> Pair:
    return _like(scores), _like(transitions)


@_operation(fake=lambda scores, *_: (_like(scores), _like(scores), _like(scores)))
def soft_viterbi(
    scores: Tensor, transitions: Tensor, lengths: Tensor, gamma: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Θ, and the messages that its backward pass needs."""
    chain, backend = Chain.of(scores, transitions, lengths, gamma), backend_for(scores.device)
    chain.check()
    (before, after), totals = backend.sweep(chain, [Direction.FORWARD, Direction.REVERSE])
    check_paths_exist(totals)
    return backend.marginals(chain, before, after), before, after


@_operation(fake=_fake_gradients)
def soft_viterbi_backward(
    scores: Tensor,
    transitions: Tensor,
    lengths: Tensor,
    gamma: float,
    theta: Tensor,
    before: Tensor,
    after: Tensor,
    grad: Tensor,
) -> Pair:
    chain, backend = Chain.of(scores, transitions, lengths, gamma), backend_for(scores.device)
    grad = grad.detach().contiguous()
    largest = torch.maximum(grad.amax(-1), -grad.amin(-1)).masked_fill(chain.padding, 0)
    return backend.marginals_backward(chain, before, after, theta.detach(), grad, _scale(largest))


@_operation(fake=lambda scores, *_: (_fake_totals(scores), _like(scores)))
def soft_score(scores: Tensor, transitions: Tensor, lengths: Tensor, gamma: float) -> Pair:
    """The soft score, unrounded, and the forward messages. The reverse sweep can wait."""
    chain = Chain.of(scores, transitions, lengths, gamma)
    chain.check()
    (before,), totals = backend_for(scores.device).sweep(chain, [Direction.FORWARD])
    check_paths_exist(totals)
    return totals + chain.offsets, before


@_operation(fake=_fake_gradients)
def soft_score_backward(
    scores: Tensor, transitions: Tensor, lengths: Tensor, gamma: float, before: Tensor, grad: Tensor
) -> Pair:
    chain, backend = Chain.of(scores, transitions, lengths, gamma), backend_for(scores.device)
    weights = grad.detach().to(scores.dtype).contiguous()
    (after,), _ = backend.sweep(chain, [Direction.REVERSE])
    theta = backend.marginals(chain, before, after)
    counts = backend.transition_counts(chain, before, theta, weights, _scale(weights.abs()))
    return theta.mul_(weights[:, None, None]), counts


@_operation(fake=lambda scores, *_: scores.new_empty(scores.shape[:2], dtype=torch.int64))
def viterbi(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    chain = Chain.of(scores, transitions, lengths, gamma=1.0)
    chain.check()
    paths, totals = backend_for(scores.device).viterbi(chain)
    check_paths_exist(totals)
    return paths


@_operation(fake=lambda labels, *_: _like(labels))
def checked_labels(labels: Tensor, lengths: Tensor, states: int) -> Tensor:
    """Labels that are safe to index with: checked inside each sequence, and 0 in padding."""
    labels = labels.masked_fill(padding_mask(lengths, labels.shape[1]), 0).contiguous()
    if (found := first((labels < 0) | (labels >= states))) is not None:
        raise ValueError(
            f"batch item {found[0]} has state {int(labels[found])} in frame {found[1]}; "
            f"states must be from 0 to {states - 1}"
        )
    return labels


def _scale(magnitudes: Tensor) -> float:
    """A power of two near the largest magnitude, whose inverse is a normal number too."""
    _, exponent = math.frexp(float(magnitudes.max()))
    limit = round(-math.log2(torch.finfo(magnitudes.dtype).tiny))
    return 2.0 ** min(max(exponent, -limit), limit)


def _register_derivative(forward: Any, backward: Any, first_saved_output: int) -> None:
    """Differentiate the first output of `forward`. Its other outputs only serve `backward`."""

    def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        *tensors, ctx.gamma = inputs
        ctx.save_for_backward(*tensors, *output[first_saved_output:])
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)

    def differentiate(ctx: Any, grad: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
        if grad is None:
            return None, None, None, None
        scores, transitions, lengths, *saved = ctx.saved_tensors
        return *backward(scores, transitions, lengths, ctx.gamma, *saved, grad), None, None

    torch.library.register_autograd(forward, differentiate, setup_context=save)
    torch.library.register_autograd(backward, _refuse_second_derivative)


def _refuse_second_derivative(*_: object) -> NoReturn:
    raise NotImplementedError(
        "the CRF layer has no second derivatives; "
        "for the Hessian of soft_score in the scores, differentiate soft_viterbi once"
    )


_register_derivative(soft_viterbi, soft_viterbi_backward, first_saved_output=0)
_register_derivative(soft_score, soft_score_backward, first_saved_output=1)
