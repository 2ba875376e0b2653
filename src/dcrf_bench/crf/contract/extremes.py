"""At these temperatures, spreads and magnitudes a fast recursion can be silently wrong."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.testing import assert_close

from dcrf_bench.crf import nll, regimes, soft_score, soft_viterbi, viterbi
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.contract.cases import assert_matches, assert_near, check
from dcrf_bench.crf.contract.oracle import batched, enumeration, recursion

SINGLE, DOUBLE = torch.float32, torch.float64


@check(every_regime=False, gamma=[1e-5, 1e-20, 1e-200], batch=[3], small={"batch": [1]})
def theta_becomes_the_viterbi_path(gamma: float, batch: int) -> None:
    scores, transitions = torch.randn(batch, 20, 37, requires_grad=True), torch.randn(37, 37)
    theta = soft_viterbi(scores, transitions, gamma)
    assert_close(theta, torch.nn.functional.one_hot(viterbi(scores, transitions), 37).float())
    theta.backward(torch.randn_like(theta))
    assert_close(scores.grad, torch.zeros_like(scores))


@check(gamma=[1e9, 1e200])
def theta_becomes_uniform(gamma: float) -> None:
    theta = soft_viterbi(torch.randn(2, 9, 4), torch.randn(4, 4), gamma)
    assert_close(theta, torch.full_like(theta, 0.25))


@check(every_regime=False, switch=[-1000.0, -math.inf], gamma=[1.0, 0.1])
def a_state_that_starts_far_behind_can_win(switch: float, gamma: float) -> None:
    scores = torch.tensor([[[0.0, -120.0]] + [[-20.0, 0.0]] * 10])
    theta = soft_viterbi(scores, torch.tensor([[0, switch], [switch, 0]]), gamma)
    assert_close(theta[0, :, 1], torch.ones(11))


@check(
    every_regime=False,
    dtypes=[(SINGLE, SINGLE), (SINGLE, DOUBLE), (DOUBLE, DOUBLE)],
    share=[0.6, 0.999, 1.3, 2.0],
    batch=[40],
    small={"share": [0.999, 1.3], "batch": [8]},
)
def exact_on_both_sides_of_a_regimes_reach(
    dtypes: tuple[torch.dtype, torch.dtype], share: float, batch: int
) -> None:
    """Every switch costs the whole spread, and scores are on that scale too."""
    (dtype, product), shape = dtypes, (batch, 6, 3)
    lengths = torch.full((batch,), 6)
    probe = Chain.of(torch.zeros(shape, dtype=dtype), torch.zeros(3, 3), lengths, 1.0)
    spread = math.floor(share * regimes.rescaling(probe, product).reach / probe.rate)
    scores = spread * torch.randint(-2, 1, shape) + torch.randn(shape, dtype=dtype)
    transitions = spread * (torch.eye(3, dtype=dtype) - 1)
    assert_matches(enumeration, scores, transitions, slack=spread / 20)


@check(spread=[3.0, 15.0])
def tiny_probabilities_keep_their_precision_under_a_log_loss(spread: float) -> None:
    scores = (6 * torch.randn(4, 12, 20)).requires_grad_()
    inputs = scores, (spread * torch.rand(20, 20)).requires_grad_()
    labels = torch.randint(20, (4, 12, 1))
    thetas = soft_viterbi(*inputs), batched(recursion, *inputs, 1.0, [12] * 4)[0]
    assert_close(thetas[0].double(), thetas[1], rtol=1e-4, atol=1e-20)
    assert (thetas[1].gather(2, labels) < 1e-8).any()
    losses = (-(theta.gather(2, labels) + 1e-8).log().sum() for theta in thetas)
    for got, expected in zip(*(torch.autograd.grad(loss, inputs) for loss in losses), strict=True):
        assert_near(got, expected, 2e-5)


@check(function=[soft_viterbi, soft_score], size=[1e-20, 1e30])
def gradients_scale_with_the_incoming_gradient(
    function: Callable[..., Tensor], size: float
) -> None:
    inputs = torch.randn(2, 9, 5, requires_grad=True), torch.randn(5, 5, requires_grad=True)
    output = function(*inputs, 0.1)
    weights = torch.randn_like(output)
    scaled = torch.autograd.grad(output, inputs, size * weights, retain_graph=True)
    for got, expected in zip(scaled, torch.autograd.grad(output, inputs, weights), strict=True):
        assert_near(got / size, expected, 2e-5)


@check(batch=[4], small={"batch": [1]})
def results_are_never_subnormal(batch: int) -> None:
    scores = (30 * torch.randn(batch, 30, 20)).requires_grad_()
    inputs = scores, torch.randn(20, 20, requires_grad=True)
    theta = soft_viterbi(*inputs)
    for result in (theta, *torch.autograd.grad(theta, inputs, 1e-4 * torch.randn_like(theta))):
        assert result[result != 0].abs().min() >= torch.finfo(torch.float32).tiny


@check()
def a_large_offset_costs_no_precision() -> None:
    scores, transitions = torch.randn(2, 5, 3) + 1e5, torch.randn(3, 3) - 1e5
    theta, _ = batched(enumeration, scores, transitions, 1.0, [5, 5])
    assert_near(soft_viterbi(scores, transitions), theta, 2e-6)


@check(
    frames_and_size=[(20, 1e4), (20, 1e30), (2000, 30.0)],
    batch=[8],
    small={"frames_and_size": [(20, 1e4), (20, 1e30), (40, 30.0)], "batch": [1]},
)
def large_scores_and_long_sequences(frames_and_size: tuple[int, float], batch: int) -> None:
    frames, size = frames_and_size
    scores, transitions = size * torch.randn(batch, frames, 3), torch.randn(3, 3)
    assert_close(soft_viterbi(scores, transitions).sum(2), torch.ones(batch, frames))
    loss = nll(scores, transitions, viterbi(scores, transitions))
    assert loss.isfinite().all()
    assert (loss >= 0).all()
