"""What every backend must compute, in every regime."""

import math

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import nll, regimes, soft_score, soft_viterbi, viterbi
from dcrf_bench.crf.chain import Chain
from tests.crf.oracle import batched, enumeration, path_scores, recursion

INF = math.inf
TOLERANCE = {torch.float32: 2e-5, torch.float64: 1e-11}
both_dtypes = pytest.mark.parametrize("dtype", TOLERANCE, ids=["single", "double"])


def assert_near(actual, expected, tolerance):
    """Within `tolerance` of the largest expected value, or of 1."""
    scale = max(1.0, float(expected.detach().abs().max()))
    assert_close(actual.double(), expected.double(), rtol=0, atol=tolerance * scale)


def assert_matches(reference, scores, transitions, gamma=1.0, lengths=None, slack=1):
    """Compare Θ, the soft score and their gradients; return Θ and the layer's gradients."""
    inputs = scores.requires_grad_(), transitions.requires_grad_()
    lengths = lengths or [scores.shape[1]] * len(scores)
    outputs = soft_viterbi(*inputs, gamma, lengths), soft_score(*inputs, gamma, lengths)
    tolerance, gradients = slack * TOLERANCE[scores.dtype], []
    for output, expected in zip(outputs, batched(reference, *inputs, gamma, lengths), strict=True):
        assert output.dtype == scores.dtype
        assert_near(output, expected, tolerance)
        weights = torch.randn_like(output)  # the plain sum of Θ is a constant
        got = torch.autograd.grad(output, inputs, weights)
        wanted = torch.autograd.grad(
            expected, inputs, weights.double(), retain_graph=True, materialize_grads=True
        )
        for pair in zip(got, wanted, strict=True):
            assert_near(*pair, tolerance)
        gradients.append(got)
    return outputs[0], gradients


@both_dtypes
@pytest.mark.parametrize("gamma", [0.1, 1.0, 7.0])
def test_equals_enumeration(regime, dtype, gamma):
    scores, transitions = torch.randn(5, 5, 3, dtype=dtype), torch.randn(3, 3, dtype=dtype)
    assert_matches(enumeration, scores, transitions, gamma, [5, 2, 4, 1, 5])


@both_dtypes
@pytest.mark.parametrize("states", [2, 8, 13, 24, 33, 70])
def test_any_number_of_states(regime, dtype, states):
    scores = torch.randn(5, 19, states, dtype=dtype)
    transitions = torch.randn(states, states, dtype=dtype)
    assert_matches(recursion, scores, transitions, 0.7, [19, 19, 3, 18, 19])


@pytest.mark.parametrize("function", [soft_viterbi, soft_score])
def test_gradcheck(regime, function):
    shapes = (2, 4, 3), (3, 3), (3,), (3,)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(
        lambda s, t, start, end: function(s, t, 0.6, [4, 2], start=start, end=end), inputs
    )


def test_nll_equals_enumeration_with_start_and_end(regime):
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 5, 3), (3, 3), (3,), (3,))]
    scores, transitions, start, end = inputs
    labels, lengths = torch.randint(3, (2, 5)), [5, 3]
    expected = []
    for item, length in enumerate(lengths):
        paths, totals = path_scores(scores[item, :length], transitions)
        totals = totals + start[paths[:, 0]] + end[paths[:, -1]]
        expected.append(-totals.log_softmax(0)[(paths == labels[item, :length]).all(1)])
    expected = torch.cat(expected).float()
    loss = nll(scores, transitions, labels, lengths, start=start, end=end)
    assert_close(loss, expected)
    assert_close(*(torch.autograd.grad(value.sum(), inputs) for value in (loss, expected)))


@both_dtypes
def test_viterbi_equals_enumeration_and_breaks_ties_low(backend, dtype):
    scores, transitions = torch.randint(2, (30, 5, 3)).to(dtype), torch.randint(2, (3, 3)).to(dtype)
    transitions[2, 0] = -INF
    lengths = torch.randint(1, 6, (30,))
    for item, path, length in zip(
        scores, viterbi(scores, transitions, lengths), lengths, strict=True
    ):
        paths, totals = path_scores(item[:length], transitions)
        assert path.tolist() == paths[totals.argmax()].tolist() + [0] * int(5 - length)


@pytest.mark.parametrize("gamma", [1e-5, 1e-20, 1e-200])
def test_theta_becomes_the_viterbi_path(backend, gamma):
    scores, transitions = torch.randn(3, 20, 37, requires_grad=True), torch.randn(37, 37)
    theta = soft_viterbi(scores, transitions, gamma)
    assert_close(theta, torch.nn.functional.one_hot(viterbi(scores, transitions), 37).float())
    theta.backward(torch.randn_like(theta))
    assert_close(scores.grad, torch.zeros_like(scores))


@pytest.mark.parametrize("gamma", [1e9, 1e200])
def test_theta_becomes_uniform(regime, gamma):
    theta = soft_viterbi(torch.randn(2, 9, 4), torch.randn(4, 4), gamma)
    assert_close(theta, torch.full_like(theta, 0.25))


@pytest.mark.parametrize("gamma", [1.0, 0.1])
@pytest.mark.parametrize("switch", [-1000.0, -INF])
def test_a_state_that_starts_far_behind_can_win(backend, switch, gamma):
    scores = torch.tensor([[[0.0, -120.0]] + [[-20.0, 0.0]] * 10])
    theta = soft_viterbi(scores, torch.tensor([[0, switch], [switch, 0]]), gamma)
    assert_close(theta[0, :, 1], torch.ones(11))


@pytest.mark.parametrize("share", [0.6, 0.999, 1.3, 2.0])
@pytest.mark.parametrize(
    ("dtype", "product"),
    [
        (torch.float32, torch.float32),
        (torch.float32, torch.float64),
        (torch.float64, torch.float64),
    ],
)
def test_exact_on_both_sides_of_a_regimes_reach(backend, dtype, product, share):
    """Every switch costs the whole spread, and scores are on that scale too."""
    shape = (40, 6, 3)
    probe = Chain.of(torch.zeros(shape, dtype=dtype), torch.zeros(3, 3), torch.full((40,), 6), 1.0)
    spread = math.floor(share * regimes.rescaling(probe, product).reach / probe.rate)
    scores = spread * torch.randint(-2, 1, shape) + torch.randn(shape, dtype=dtype)
    transitions = spread * (torch.eye(3, dtype=dtype) - 1)
    assert_matches(enumeration, scores, transitions, slack=spread / 20)


@pytest.mark.parametrize("spread", [3.0, 15.0])
def test_tiny_probabilities_keep_their_precision_under_a_log_loss(regime, spread):
    inputs = 6 * torch.randn(4, 12, 20), spread * torch.rand(20, 20)
    inputs = [tensor.requires_grad_() for tensor in inputs]
    labels = torch.randint(20, (4, 12, 1))
    thetas = soft_viterbi(*inputs), batched(recursion, *inputs, 1.0, [12] * 4)[0]
    assert_close(thetas[0].double(), thetas[1], rtol=1e-4, atol=1e-20)
    assert (thetas[1].gather(2, labels) < 1e-8).any()
    losses = (-(theta.gather(2, labels) + 1e-8).log().sum() for theta in thetas)
    for pair in zip(*(torch.autograd.grad(loss, inputs) for loss in losses), strict=True):
        assert_near(*pair, 2e-5)


@pytest.mark.parametrize("size", [1e-20, 1e30])
@pytest.mark.parametrize("function", [soft_viterbi, soft_score])
def test_gradients_scale_with_the_incoming_gradient(regime, function, size):
    inputs = torch.randn(2, 9, 5, requires_grad=True), torch.randn(5, 5, requires_grad=True)
    output = function(*inputs, 0.1)
    weights = torch.randn_like(output)
    scaled = torch.autograd.grad(output, inputs, size * weights, retain_graph=True)
    for got, expected in zip(scaled, torch.autograd.grad(output, inputs, weights), strict=True):
        assert_near(got / size, expected, 2e-5)


def test_results_are_never_subnormal(regime):
    inputs = (30 * torch.randn(4, 30, 20)).requires_grad_(), torch.randn(20, 20, requires_grad=True)
    theta = soft_viterbi(*inputs)
    for result in (theta, *torch.autograd.grad(theta, inputs, 1e-4 * torch.randn_like(theta))):
        assert result[result != 0].abs().min() >= torch.finfo(torch.float32).tiny


@both_dtypes
def test_forbidden_transitions_and_an_unreachable_state(backend, dtype):
    allowed = torch.ones(4, 4).triu().tril(1).bool()
    allowed[:, 3] = False
    transitions = torch.randn(4, 4, dtype=dtype).masked_fill(~allowed, -INF)
    scores = torch.randn(2, 5, 4, dtype=dtype)
    scores[:, 0, 3] = -INF
    theta, gradients = assert_matches(enumeration, scores, transitions)
    assert not theta[..., 3].any()
    for to_scores, to_transitions in gradients:
        assert not to_scores[..., 3].any()
        assert not to_transitions[~allowed].any()
    labels = torch.tensor([[0, 1, 1, 2, 2], [0, 1, 0, 1, 2]])
    assert nll(scores, transitions, labels).isinf().tolist() == [False, True]


def test_forbidden_states(regime):
    scores = torch.randn(2, 5, 3)
    scores[0, 2, :2] = scores[1, :, 1] = -INF
    theta, _ = assert_matches(enumeration, scores, torch.randn(3, 3))
    assert not theta[scores == -INF].any()


def test_each_item_equals_its_result_alone_whatever_the_padding_holds(regime):
    lengths = [11, 5, 1]
    padding = torch.arange(13) >= torch.tensor(lengths)[:, None]
    scores, weights = torch.randn(2, 3, 13, 4).masked_fill(padding[..., None], math.nan)
    labels = torch.randint(4, (3, 13)).masked_fill(padding, -100)
    transitions = torch.randn(4, 4, requires_grad=True)

    def results(scores, weights, labels, lengths):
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


def test_one_frame_is_a_softmax(regime):
    scores = torch.randn(1, 1, 4)
    theta, gradients = assert_matches(enumeration, scores, torch.randn(4, 4), 0.5)
    assert_close(theta, (scores / 0.5).softmax(2))
    assert not any(to_transitions.any() for _, to_transitions in gradients)


def test_one_state(regime):
    assert_matches(enumeration, torch.randn(2, 6, 1), torch.randn(1, 1))


def test_a_large_offset_costs_no_precision(regime):
    scores, transitions = torch.randn(2, 5, 3) + 1e5, torch.randn(3, 3) - 1e5
    theta, _ = batched(enumeration, scores, transitions, 1.0, [5, 5])
    assert_near(soft_viterbi(scores, transitions), theta, 2e-6)


@pytest.mark.parametrize(("frames", "size"), [(20, 1e4), (20, 1e30), (2000, 30.0)])
def test_large_scores_and_long_sequences(regime, frames, size):
    scores, transitions = size * torch.randn(8, frames, 3), torch.randn(3, 3)
    assert_close(soft_viterbi(scores, transitions).sum(2), torch.ones(8, frames))
    loss = nll(scores, transitions, viterbi(scores, transitions))
    assert loss.isfinite().all()
    assert (loss >= 0).all()


def test_errors_do_not_grow_along_a_sequence(regime):
    assert_matches(recursion, torch.randn(1, 600, 4), torch.randn(4, 4) + 3 * torch.eye(4))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_under_autocast_is_computed_in_float32(regime, dtype):
    scores = torch.randn(2, 7, 5).to(dtype).requires_grad_()
    transitions, weights = torch.randn(5, 5, requires_grad=True), torch.randn(2, 7, 5)
    with torch.autocast(scores.device.type, dtype):
        theta = soft_viterbi(scores, transitions)
        got = torch.autograd.grad(theta, (scores, transitions), weights)
    expected = soft_viterbi(scores.float(), transitions)
    assert torch.equal(theta, expected)
    assert [gradient.dtype for gradient in got] == [dtype, torch.float32]
    assert_close(got, torch.autograd.grad(expected, (scores, transitions), weights))


def test_strided_inputs_are_read_correctly_and_left_unchanged(regime):
    scores, transitions = torch.randn(3, 10, 2).permute(2, 1, 0)[:, ::2], torch.randn(3, 3).T
    copies = scores.clone(), transitions.clone()
    theta, _ = assert_matches(enumeration, scores, transitions)
    with torch.inference_mode():
        assert torch.equal(soft_viterbi(scores, transitions), theta)
        assert torch.equal(viterbi(scores, transitions), viterbi(*copies))
    assert_close((scores, transitions), copies, rtol=0, atol=0)
