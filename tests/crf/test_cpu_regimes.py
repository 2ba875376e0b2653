"""The Numba backend keeps a product beyond the bound on the spread if the messages allow it."""

import math

import pytest
import torch

from dcrf_bench.crf import regimes, soft_viterbi
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.contract.cases import assert_matches
from dcrf_bench.crf.contract.oracle import enumeration, recursion
from dcrf_bench.crf.cpu.plan import DensePlan


@pytest.fixture
def arithmetic(monkeypatch):
    """The type of the product in each sweep that is started, or "log"."""
    started, steps = [], DensePlan.steps

    def watched(plan, reverse, rescaling):
        started.append(rescaling.dtype if rescaling else "log")
        return steps(plan, reverse, rescaling)

    monkeypatch.setattr(DensePlan, "steps", watched)
    return started


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_few_forbidden_transitions_need_no_log_domain(arithmetic, dtype):
    forbidden = torch.rand(5, 5).fill_diagonal_(1) < 0.4
    transitions = torch.randn(5, 5, dtype=dtype).masked_fill(forbidden, -math.inf)
    _, gradients = assert_matches(enumeration, torch.randn(3, 5, 5, dtype=dtype), transitions)
    assert set(arithmetic) == {dtype}
    assert not any(to_transitions[forbidden].any() for _, to_transitions in gradients)


@pytest.mark.parametrize(
    ("product", "share", "kept"),
    [
        (torch.float32, 0.98, torch.float32),
        (torch.float32, 1.02, torch.float64),
        (torch.float64, 0.98, torch.float64),
        (torch.float64, 1.02, "log"),
    ],
)
def test_a_state_can_come_back_from_either_side_of_the_reach(arithmetic, product, share, kept):
    scores, transitions = torch.randn(2, 6, 2) / 10, torch.eye(2).log()
    chain = Chain.of(scores, transitions, torch.tensor([6, 6]), 1.0)
    deficit = math.floor(share * regimes.rescaling(chain, product).reach / chain.rate)
    scores[1, 3, 1] -= deficit
    scores[1, 5, 0] -= deficit
    assert soft_viterbi(scores, transitions)[1].min() > 0.2
    assert arithmetic[-1] == kept
    assert_matches(enumeration, scores, transitions, slack=deficit / 20)


@pytest.mark.parametrize("size", [3, 30, 300])
@pytest.mark.parametrize("states", [5, 70])
def test_wide_transitions_and_scores(states, size):
    scores, transitions = size * torch.randn(5, 12, states), 10 * size * torch.randn(states, states)
    assert_matches(recursion, scores.double(), transitions.double(), slack=size)
    assert_matches(recursion, scores, transitions, slack=size)
