"""These checks cover padding, other types and layouts, and values that define no distribution."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.testing import assert_close

from dcrf_bench.crf import nll, soft_score, soft_viterbi, viterbi
from dcrf_bench.crf.contract.cases import assert_matches, assert_refused, check
from dcrf_bench.crf.contract.oracle import enumeration, recursion


def nll_of_zeros(scores: Tensor, transitions: Tensor, **options: Any) -> Tensor:
    return nll(scores, transitions, torch.zeros(scores.shape[:2], dtype=torch.int64), **options)


FUNCTIONS = [soft_viterbi, soft_score, viterbi, nll_of_zeros]


@check()
def each_item_equals_its_result_alone_whatever_the_padding_holds() -> None:
    lengths = [11, 5, 1]
    padding = torch.arange(13) >= torch.tensor(lengths)[:, None]
    scores, weights = torch.randn(2, 3, 13, 4).masked_fill(padding[..., None], math.nan)
    labels = torch.randint(4, (3, 13)).masked_fill(padding, -100)
    transitions = torch.randn(4, 4, requires_grad=True)

    def results(
        scores: Tensor, weights: Tensor, labels: Tensor, lengths: list[int] | None
    ) -> tuple[list[Tensor], Tensor, Tensor]:
        inputs = scores.clone().requires_grad_(), transitions
        theta, loss = soft_viterbi(*inputs, 0.5, lengths), nll(*inputs, labels, lengths)
        gradients = torch.autograd.grad((theta, loss.sum()), inputs, (weights, None))
        return [theta, viterbi(*inputs, lengths), gradients[0]], loss, gradients[1]

    framewise, losses, to_transitions = results(scores, weights, labels, lengths)
    assert not any(result[padding].any() for result in framewise)
    for item, length in enumerate(lengths):
        own = slice(item, item + 1), slice(length)
        alone, loss, share = results(scores[own], weights[own], labels[own], None)
        assert_close([result[own] for result in framewise], alone)
        assert_close(losses[item], loss[0])
        to_transitions -= share
    assert_close(to_transitions, torch.zeros(4, 4))


@check(dtype=[torch.float16, torch.bfloat16])
def half_precision_under_autocast_is_computed_in_float32(dtype: torch.dtype) -> None:
    scores = torch.randn(2, 7, 5).to(dtype).requires_grad_()
    transitions, weights = torch.randn(5, 5, requires_grad=True), torch.randn(2, 7, 5)
    with torch.autocast(scores.device.type, dtype):
        theta = soft_viterbi(scores, transitions)
        got = torch.autograd.grad(theta, (scores, transitions), weights)
    expected = soft_viterbi(scores.float(), transitions)
    assert torch.equal(theta, expected)
    assert [gradient.dtype for gradient in got] == [dtype, torch.float32]
    assert_close(got, torch.autograd.grad(expected, (scores, transitions), weights))


@check(every_regime=False, shape=[(2, 6, 64)], large={"shape": [(16, 40, 64)]})
def allowing_tf32_costs_no_precision(shape: tuple[int, int, int]) -> None:
    previous = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        assert_matches(recursion, 3 * torch.randn(shape), torch.randn(shape[2], shape[2]))
    finally:
        torch.set_float32_matmul_precision(previous)


@check()
def strided_inputs_are_read_correctly_and_left_unchanged() -> None:
    scores, transitions = torch.randn(3, 10, 2).permute(2, 1, 0)[:, ::2], torch.randn(3, 3).T
    copies = scores.clone(), transitions.clone()
    theta, _ = assert_matches(enumeration, scores, transitions)
    with torch.inference_mode():
        assert torch.equal(soft_viterbi(scores, transitions), theta)
        assert torch.equal(viterbi(scores, transitions), viterbi(*copies))
    assert_close((scores, transitions), copies, rtol=0, atol=0)


@check(every_regime=False, function=FUNCTIONS)
def no_legal_path_is_refused(function: Callable[..., Tensor]) -> None:
    scores = torch.zeros(3, 6, 2)
    scores[1, 1, 0] = scores[1, 3, 1] = -math.inf
    with assert_refused("item 1 has no legal path"):
        function(scores, torch.eye(2).log())
    with assert_refused("item 2 has no legal path"):
        function(scores, torch.full((2, 2), -math.inf), lengths=[1, 1, 2])


@check(every_regime=False, function=FUNCTIONS)
def bad_scores_are_refused(function: Callable[..., Tensor]) -> None:
    for frame, message in (
        ([0, math.nan], "item 2 has a NaN or +inf score in frame 4"),
        ([math.inf, 0], "item 2 has a NaN or +inf score in frame 4"),
        ([-math.inf, -math.inf], "item 2 has no legal path: frame 4"),
    ):
        scores = torch.zeros(3, 6, 2)
        scores[2, 4] = torch.tensor(frame)
        with assert_refused(message):
            function(scores, torch.zeros(2, 2))
