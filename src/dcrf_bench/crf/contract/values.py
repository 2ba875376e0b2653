"""Results and gradients equal the references'."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.testing import assert_close

from dcrf_bench.crf import nll, soft_score, soft_viterbi, viterbi
from dcrf_bench.crf.contract.cases import DTYPES, assert_matches, check
from dcrf_bench.crf.contract.oracle import best_path, enumeration, path_scores, recursion

# On both sides of the widths at which a GPU kernel changes its tiles.
MANY_STATES = [64, 65, 128, 129, 207, 256, 257, 700, 1024, 1025]


@check(dtype=DTYPES, gamma=[0.1, 1.0, 7.0], small={"gamma": [0.1, 7.0]})
def equals_enumeration(dtype: torch.dtype, gamma: float) -> None:
    scores, transitions = torch.randn(5, 5, 3, dtype=dtype), torch.randn(3, 3, dtype=dtype)
    assert_matches(enumeration, scores, transitions, gamma, [5, 2, 4, 1, 5])


@check(
    dtype=DTYPES,
    states=[2, 8, 13, 24, 33, 70],
    lengths=[[19, 19, 3, 18, 19]],
    small={"states": [16, 33, 207], "lengths": [[2, 4]]},
    large={"states": [2, 8, 13, 16, 24, 33, *MANY_STATES]},
)
def any_number_of_states(dtype: torch.dtype, states: int, lengths: list[int]) -> None:
    scores = torch.randn(len(lengths), max(lengths), states, dtype=dtype)
    assert_matches(recursion, scores, torch.randn(states, states, dtype=dtype), 0.7, lengths)


@check(every_regime=False)
def a_thousand_states() -> None:
    assert_matches(recursion, torch.randn(1, 2, 1024), torch.randn(1024, 1024))


@check(function=[soft_viterbi, soft_score], fast=[False], small={"fast": [True]})
def gradcheck(function: Callable[..., Tensor], fast: bool) -> None:
    shapes = (2, 4, 3), (3, 3), (3,), (3,)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(
        lambda s, t, start, end: function(s, t, 0.6, [4, 2], start=start, end=end),
        inputs,
        fast_mode=fast,
    )


@check()
def nll_equals_enumeration_with_start_and_end() -> None:
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 5, 3), (3, 3), (3,), (3,))]
    scores, transitions, start, end = inputs
    labels, lengths = torch.randint(3, (2, 5)), [5, 3]
    losses = []
    for item, length in enumerate(lengths):
        paths, totals = path_scores(scores[item, :length], transitions)
        totals = totals + start[paths[:, 0]] + end[paths[:, -1]]
        losses.append(-totals.log_softmax(0)[(paths == labels[item, :length]).all(1)])
    expected = torch.cat(losses).float()
    loss = nll(scores, transitions, labels, lengths, start=start, end=end)
    assert_close(loss, expected)
    assert_close(*(torch.autograd.grad(value.sum(), inputs) for value in (loss, expected)))


@check(every_regime=False, dtype=DTYPES)
def viterbi_equals_enumeration_and_breaks_ties_low(dtype: torch.dtype) -> None:
    scores, transitions = torch.randint(2, (30, 5, 3)).to(dtype), torch.randint(2, (3, 3)).to(dtype)
    transitions[2, 0] = -math.inf
    lengths = torch.randint(1, 6, (30,))
    for item, path, length in zip(
        scores, viterbi(scores, transitions, lengths), lengths, strict=True
    ):
        paths, totals = path_scores(item[:length], transitions)
        assert path.tolist() == paths[totals.argmax()].tolist() + [0] * int(5 - length)


@check(
    every_regime=False,
    dtype=DTYPES,
    states=[33, 207, 1024],
    frames=[4],
    large={"states": [16, 24, *MANY_STATES], "frames": [60]},
)
def viterbi_breaks_ties_low_among_many_states(dtype: torch.dtype, states: int, frames: int) -> None:
    """Whole numbers add exactly, and this range leaves a few states tied in most frames."""
    scores = torch.randint(states // 4, (1, frames, states)).to(dtype)
    transitions = torch.randint(3, (states, states)).to(dtype)
    assert viterbi(scores, transitions)[0].tolist() == best_path(scores[0], transitions)


@check(every_regime=False, dtype=DTYPES)
def forbidden_transitions_and_an_unreachable_state(dtype: torch.dtype) -> None:
    allowed = torch.ones(4, 4).triu().tril(1).bool()
    allowed[:, 3] = False
    transitions = torch.randn(4, 4, dtype=dtype).masked_fill(~allowed, -math.inf)
    scores = torch.randn(2, 5, 4, dtype=dtype)
    scores[:, 0, 3] = -math.inf
    theta, gradients = assert_matches(enumeration, scores, transitions)
    assert not theta[..., 3].any()
    for to_scores, to_transitions in gradients:
        assert not to_scores[..., 3].any()
        assert not to_transitions[~allowed].any()
    labels = torch.tensor([[0, 1, 1, 2, 2], [0, 1, 0, 1, 2]])
    assert nll(scores, transitions, labels).isinf().tolist() == [False, True]


@check()
def forbidden_states() -> None:
    scores = torch.randn(2, 5, 3)
    scores[0, 2, :2] = scores[1, :, 1] = -math.inf
    theta, _ = assert_matches(enumeration, scores, torch.randn(3, 3))
    assert not theta[scores == -math.inf].any()


@check()
def one_frame_is_a_softmax() -> None:
    scores = torch.randn(1, 1, 4)
    theta, gradients = assert_matches(enumeration, scores, torch.randn(4, 4), 0.5)
    assert_close(theta, (scores / 0.5).softmax(2))
    assert not any(to_transitions.any() for _, to_transitions in gradients)


@check()
def one_state() -> None:
    assert_matches(enumeration, torch.randn(2, 6, 1), torch.randn(1, 1))


@check(
    shape=[(1, 600, 4)],
    small={"shape": [(1, 70, 4)]},
    large={"shape": [(1, 600, 4), (2, 500, 207)]},
)
def errors_do_not_grow_along_a_sequence(shape: tuple[int, int, int]) -> None:
    states = shape[2]
    transitions = torch.randn(states, states) + 3 * torch.eye(states)
    assert_matches(recursion, torch.randn(shape), transitions)


@check(
    shape=[(3, 20, 40)],
    small={"shape": [(1, 3, 5)]},
    large={"shape": [(8, 500, 207), (600, 40, 9), (300, 40, 70), (4, 40, 1024)]},
)
def a_second_run_changes_no_bit(shape: tuple[int, int, int]) -> None:
    """A race between threads shows here, even if its errors are within every tolerance."""
    states = shape[2]
    inputs = torch.randn(shape).requires_grad_(), torch.randn(states, states).requires_grad_()
    weights = torch.randn(shape)

    def results() -> list[Tensor]:
        theta, totals = soft_viterbi(*inputs), soft_score(*inputs)
        gradients = torch.autograd.grad((theta, totals.sum()), inputs, (weights, None))
        return [theta, totals, viterbi(*inputs), *gradients]

    assert_close(results(), results(), rtol=0, atol=0)
