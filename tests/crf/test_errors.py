"""Bad input is refused with a message that names the cause. The contract covers bad scores."""

import math

import pytest
import torch

from dcrf_bench.crf import (
    DCRF,
    Arcs,
    Band,
    Durations,
    best_paths,
    entropy,
    nll,
    sample,
    soft_score,
    soft_viterbi,
)
from dcrf_bench.crf.backends import use_backend
from dcrf_bench.crf.contract.inputs import FUNCTIONS, nll_of_zeros

LOOP = Arcs([0], [0], torch.zeros(1))
every_function = pytest.mark.parametrize("function", FUNCTIONS)

NOTES = Durations(torch.eye(3), torch.zeros(3, 2))


@every_function
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lengths": [4, 0]}, "item 1 has length 0"),
        ({"lengths": [5, 4]}, "item 0 has length 5; lengths must be from 1 to 4"),
        ({"lengths": [4]}, r"lengths must have shape \(2,\), got \(1,\)"),
        ({"lengths": [4.0, 2.0]}, "lengths must be integers"),
        ({"scores": torch.zeros(4, 3)}, r"must be \(batch, frames, states\)"),
        ({"scores": torch.zeros(2, 0, 3)}, "each at least 1"),
        ({"scores": torch.zeros(2, 4, 3, dtype=torch.int64)}, "scores must be floating point"),
        ({"scores": torch.zeros(2, 4, 3).numpy()}, "scores must be a torch.Tensor, got numpy"),
        ({"transitions": torch.eye(3).numpy()}, "transitions must be a torch.Tensor, got numpy"),
        ({"transitions": None}, "transitions must be a torch.Tensor, got NoneType"),
        ({"start": torch.zeros(3).numpy()}, "start must be a torch.Tensor, got numpy"),
        ({"transitions": torch.zeros(3, 2)}, r"transitions must have shape \(3, 3\)"),
        ({"transitions": torch.zeros(3, 3, device="meta")}, "transitions must be on cpu"),
        ({"transitions": torch.eye(3).neg().sqrt()}, "transitions hold NaN"),
        ({"transitions": 1 / torch.eye(3)}, r"transitions hold NaN or \+inf"),
        ({"transitions": torch.zeros(3, 3, 3)}, r"or \(batch, frames - 1, 3, 3\), got \(3, 3, 3\)"),
        ({"transitions": torch.zeros(2, 4, 3, 3)}, r"must have shape \(2, 3, 3, 3\), with 1"),
        ({"transitions": torch.zeros(2, 3, 3, 3) / 0}, r"NaN or \+inf in the matrix at \[0, 0\]"),
        ({"transitions": Band(torch.zeros(2))}, "an odd number of weights"),
        ({"transitions": Band([0.0])}, "weights of a Band must be a torch.Tensor, got list"),
        ({"transitions": Band(torch.zeros(1), math.nan)}, "transitions hold NaN"),
        ({"transitions": Band(torch.zeros(1), None)}, "outside must be a number"),
        ({"transitions": Band(torch.zeros(1), torch.zeros(3))}, r"outside must have shape \(\)"),
        ({"transitions": Band(torch.zeros(1), rows=torch.zeros(1, 3))}, "both their rows and"),
        ({"transitions": Arcs([0, 1], [1, 3], torch.zeros(2))}, "arc 1 leads from state 1 to 3;"),
        ({"transitions": Arcs([-1], [0], torch.zeros(1))}, "states from 0 to 2"),
        ({"transitions": Arcs([0, 2, 0], [1, 2, 1], torch.zeros(3))}, "arcs 0 and 2 both lead"),
        ({"transitions": Arcs([0.0], [1], torch.zeros(1))}, "sources must be integers"),
        ({"transitions": Arcs([0], [1, 2], torch.zeros(1))}, r"targets must have shape \(1,\)"),
        ({"end": torch.zeros(1)}, r"end must have shape \(3,\)"),
        ({"start": torch.zeros(3, 3)}, r"start must have shape \(2, 3\)"),
        ({"start": torch.tensor([[0.0] * 3, [math.nan] * 3])}, "item 1 has a NaN"),
        ({"transitions": [LOOP]}, "graphs for 1 items, but scores for 2"),
        ({"transitions": [LOOP, torch.eye(3)]}, "item 1: its graph must be Arcs, got torch.Tensor"),
        ({"transitions": [LOOP, Arcs([0, 1], [0, 3], torch.zeros(2))]}, "item 1: arc 1 leads from"),
        (
            {"transitions": [LOOP, Arcs([1, 1], [0, 0], torch.zeros(2))]},
            "item 1: arcs 0 and 1 both",
        ),
        ({"transitions": [LOOP, Arcs([0], [0, 1], torch.zeros(1))]}, "item 1: targets must have"),
        ({"transitions": [LOOP, Arcs([0], [0], torch.zeros(1) / 0)]}, "arcs of batch item 1"),
        ({"transitions": [LOOP, Arcs([0], [1], torch.zeros(1))]}, "item 1 has no legal path"),
        ({"transitions": [LOOP, Arcs([], [], torch.zeros(0))]}, "item 1 has no legal path"),
        ({"transitions": Band(torch.zeros(2, 4, 3))}, r"must have shape \(2, 3, 3\), with 1"),
        ({"transitions": Band(torch.zeros(2, 3))}, r"or \(batch, frames - 1, 2w \+ 1\), got"),
        ({"transitions": Band(torch.tensor([0, math.inf]).view(2, 1, 1))}, "batch item 1 takes"),
    ],
)
def test_bad_arguments(function, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(**{"scores": torch.zeros(2, 4, 3), "transitions": torch.zeros(3, 3)} | change)


@pytest.mark.parametrize("gamma", [0, -1.0, math.inf, math.nan, torch.ones(())])
def test_bad_gamma(gamma):
    with pytest.raises((ValueError, TypeError), match="gamma must be"):
        soft_viterbi(torch.zeros(1, 2, 3), torch.zeros(3, 3), gamma)
    with pytest.raises((ValueError, TypeError), match="gamma must be"):
        DCRF(3, gamma=gamma)


@pytest.mark.parametrize("label", [-1, 3])
def test_bad_label(label):
    with pytest.raises(ValueError, match=f"item 1 has state {label} in frame 0"):
        nll(torch.zeros(2, 2, 3), torch.zeros(3, 3), torch.tensor([[0, 1], [label, 2]]))


def test_a_mask_of_numbers_is_refused():
    with pytest.raises(TypeError, match=r"mask of allowed states must be torch\.bool"):
        nll(torch.zeros(2, 2, 3), torch.zeros(3, 3), torch.ones(2, 2, 3))


@pytest.mark.parametrize("function", [sample, best_paths])
@pytest.mark.parametrize("count", [0, 2.0, True])
def test_bad_count(function, count):
    with pytest.raises((ValueError, TypeError), match="count must be"):
        function(torch.zeros(2, 2, 3), torch.zeros(3, 3), count)


def test_hessian_products_need_no_third_derivative():
    def score(*inputs):
        return soft_score(*inputs, 0.6).square().sum()

    inputs, along = ((torch.randn(2, 4, 3).double(), torch.randn(3, 3).double()) for _ in range(2))
    ways = torch.autograd.functional.hvp, torch.autograd.functional.vhp
    torch.testing.assert_close(*(way(score, inputs, along) for way in ways))


@pytest.mark.parametrize(
    ("function", "order"), [(soft_viterbi, 2), (entropy, 2), (soft_score, 3), (nll_of_zeros, 3)]
)
def test_unsupported_derivatives_raise(function, order):
    scores, transitions = torch.randn(2, 4, 3, requires_grad=True), torch.randn(3, 3)
    gradient = function(scores, transitions)
    for _ in range(order - 1):
        (gradient,) = torch.autograd.grad(gradient.square().sum(), scores, create_graph=True)
    with pytest.raises(NotImplementedError, match=f"no {['second', 'third'][order - 2]} deriv"):
        gradient.square().sum().backward()
    with pytest.raises(NotImplementedError, match="no forward-mode derivatives"):
        torch.func.jvp(lambda s: function(s, transitions), (scores.detach(),), (gradient.detach(),))


def test_unknown_backend():
    with pytest.raises(ValueError, match="unknown backend 'fortran'"), use_backend("fortran"):
        pass


def test_states_in_numpy_are_refused_by_name():
    with pytest.raises(TypeError, match=r"states must be a torch\.Tensor, got numpy\.ndarray"):
        DCRF(3).nll(torch.zeros(2, 4, 3), torch.zeros(2, 4, dtype=torch.int64).numpy())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: DCRF(4, initial=Band(torch.zeros(1)))(x), r"must be \(batch, frames, 4\), got"),
        (lambda x: Arcs([0, 0], [1, 1], torch.zeros(2)).dense(2), "list each move once"),
        (lambda x: Durations(torch.eye(3), torch.zeros(3)), r"must be \(states, longest\), got"),
        (lambda x: Durations(torch.eye(2), torch.zeros(3, 5)), r"must have shape \(3, 3\), got"),
        (lambda x: Durations(torch.eye(4), torch.eye(4)).expand(x), r"\(batch, frames, 4\), got"),
        (lambda x: NOTES.labels(torch.tensor([[0, 1], [3, 0]])), "item 1 has state 3 in frame 0"),
        (lambda x: NOTES.labels(torch.tensor([[0.5]])), "states must be integers"),
        (lambda x: soft_viterbi(x, NOTES), "use its method expand"),
        (lambda x: Band(torch.zeros(4)).dense(3), "an odd number"),
        (lambda x: soft_viterbi(x, torch.eye(3), [4, 2]), "gamma must be a number, got list"),
        (lambda x: sample(x, torch.eye(3), 2, generator=0), r"must be a torch\.Generator"),
    ],
)
def test_other_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(torch.zeros(2, 4, 3))
