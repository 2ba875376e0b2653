"""This module joins each differentiable operation to its backward operation.

The transforms of `torch.func` cannot differentiate a registered operation, so under them each runs
inside an `autograd.Function` with the same derivative. Elsewhere it is called directly, which is
quicker, and which `torch.compile` and `torch.export` can trace.
"""

from typing import Any, NoReturn

import torch
from torch import Tensor

from dcrf_bench.crf import ops
from dcrf_bench.crf.checks import under_torch_func
from dcrf_bench.crf.ops import Function

_SHARED = slice(1, 4)  # the arguments that hold the transitions


def transformable(
    operation: Any,
    save: Function | None = None,
    differentiate: Function | None = None,
    *,
    by_item: bool = False,
) -> Function:
    """Register an operation's derivative, if it has one, and return the function to call.

    `by_item` says that each of its tensors but the transitions has the batch first, results too.
    """
    if differentiate:
        torch.library.register_autograd(operation, differentiate, setup_context=save)

    class Transformed(torch.autograd.Function):
        setup_context = staticmethod(save or _nothing)
        backward = staticmethod(differentiate or _nothing)

        @staticmethod
        def forward(*arguments: Any) -> Any:
            return operation(*arguments)

        @staticmethod
        def vmap(info: Any, axes: tuple[int | None, ...], *arguments: Any) -> tuple[Any, int]:
            together = by_item and _serves_any_batch(axes, arguments)
            rule = _as_one_batch if together else _in_turn
            return rule(call, info.batch_size, axes, arguments), 0

    def call(*arguments: Any) -> Any:
        return Transformed.apply(*arguments) if under_torch_func() else operation(*arguments)

    return call


def _nothing(*_: object, **__: object) -> None:
    pass


def _serves_any_batch(axes: tuple[int | None, ...], arguments: tuple[Any, ...]) -> bool:
    weights, arcs, _ = arguments[_SHARED]
    of_items = (weights.ndim > 2 and len(weights) > 1) or (arcs is not None and len(arcs) == 3)
    return not of_items and all(axis is None for axis in axes[_SHARED])


def _as_one_batch(call: Function, size: int, axes: Any, arguments: tuple[Any, ...]) -> Any:
    def joined(value: Any, axis: int | None) -> Any:
        if not isinstance(value, Tensor):
            return value
        first = value.expand(size, *value.shape) if axis is None else value.movedim(axis, 0)
        return first.flatten(0, 1)

    scores, *rest = (
        joined(value, axis)
        for place, (value, axis) in enumerate(zip(arguments, axes, strict=True))
        if not _SHARED.start <= place < _SHARED.stop
    )
    results = call(scores, *arguments[_SHARED], *rest)
    if isinstance(results, Tensor):
        return results.unflatten(0, (size, -1))
    return tuple(result.unflatten(0, (size, -1)) for result in results)


def _in_turn(call: Function, size: int, axes: Any, arguments: tuple[Any, ...]) -> Any:
    """Call once for each index, since a call sums the gradient of its transitions over items."""
    pairs = [*zip(arguments, axes, strict=True)]
    results = [
        call(*(value if axis is None else value.select(axis, index) for value, axis in pairs))
        for index in range(size)
    ]
    if isinstance(results[0], Tensor):
        return torch.stack(results)
    return tuple(map(torch.stack, zip(*results, strict=True)))


_GAMMA = 6  # how many arguments come up to γ, in every operation here


def _save(ctx: Any, values: tuple[Any, ...]) -> None:
    ctx.save_for_backward(*(value if isinstance(value, Tensor) else None for value in values))
    ctx.others = [None if isinstance(value, Tensor) else value for value in values]


def _saved(ctx: Any) -> list[Any]:
    pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
    return [other if tensor is None else tensor for tensor, other in pairs]


def _first(forward: Any, backward: Function, keeps_result: bool = False) -> Function:
    """Differentiate the first output of `forward`. The others, peaks first, serve `backward`."""

    def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        result, peaks, *swept = output
        kept = [result, *swept] if keeps_result else swept
        _save(ctx, (*inputs[:_GAMMA], peaks, *inputs[_GAMMA:], *kept))
        ctx.constants = (None,) * (len(inputs) - 2)
        ctx.mark_non_differentiable(peaks, *swept)
        ctx.set_materialize_grads(False)

    def differentiate(ctx: Any, grad: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
        if grad is None:
            return None, None, *ctx.constants
        wanted = [ctx.needs_input_grad[1]] if forward is ops.soft_score else []
        return *backward(*_saved(ctx), grad, *wanted), *ctx.constants

    return transformable(forward, save, differentiate, by_item=True)


def _later(backward: Any, differentiate: Function) -> Function:
    return transformable(backward, lambda ctx, inputs, output: _save(ctx, inputs), differentiate)


def _second_of_score(ctx: Any, *along: Tensor) -> tuple[Tensor | None, ...]:
    *inputs, grad, _ = _saved(ctx)
    to_scores, to_weights, to_grad = _curvature(inputs, grad, along)
    return to_scores, to_weights, *(None,) * (len(inputs) - 2), to_grad, None


def _curvature(inputs: list[Any], grad: Tensor, along: tuple[Tensor, ...]) -> list[Tensor]:
    """Return a curvature that is differentiable in `along` alone, as Hessian products need."""
    scores, weights, *rest = inputs
    found = _score_curvature(scores.detach(), weights.detach(), *rest, grad.detach(), *along)
    if not torch.is_grad_enabled():
        return found
    nothing = _NoThirdDerivative.apply(scores, weights, grad)
    return [each + nothing for each in found]


def _transposed_curvature(ctx: Any, *along: Tensor) -> tuple[Tensor | None, ...]:
    """The Hessian is symmetric, and the third result is linear in the counts."""
    *inputs, grad, _, _ = _saved(ctx)
    bent = _score_curvature(*inputs, grad, *along[:2])[:2]
    found = list(map(torch.add, bent, _score_backward(*inputs, along[2], True)))
    if torch.is_grad_enabled():
        nothing = _NoThirdDerivative.apply(*along)
        found = [each + nothing for each in found]
    return *(None,) * (len(inputs) + 1), *found


class _NoThirdDerivative(torch.autograd.Function):
    """This is a zero whose backward pass runs only if its inputs really need a gradient."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*tensors: Tensor) -> Tensor:
        return tensors[0].new_zeros(())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> NoReturn:
        raise NotImplementedError("the CRF layer has no third derivatives")


def _refuse_second_derivative(*_: object) -> NoReturn:
    raise NotImplementedError("Θ and the entropy have no second derivatives; soft_score and nll do")


_score_backward = _later(ops.soft_score_backward, _second_of_score)
_score_curvature = _later(ops.soft_score_curvature, _transposed_curvature)
_theta_backward = transformable(ops.soft_viterbi_backward, None, _refuse_second_derivative)
_entropy_backward = transformable(ops.entropy_backward, None, _refuse_second_derivative)

soft_viterbi = _first(ops.soft_viterbi, _theta_backward, keeps_result=True)
soft_score = _first(ops.soft_score, _score_backward)
entropy = _first(ops.entropy, _entropy_backward)
viterbi = transformable(ops.viterbi, by_item=True)
best_paths, sample = transformable(ops.best_paths), transformable(ops.sample)
