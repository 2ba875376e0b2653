"""The transforms of `torch.func` give what `torch.autograd` and a loop give, with no warning."""

import pytest
import torch
from torch import func
from torch.autograd.functional import hessian, jacobian
from torch.testing import assert_close

from dcrf_bench import crf
from dcrf_bench.crf import DCRF, Arcs, Band

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LENGTHS, LABELS = [4, 2], torch.tensor([[0, 0, -100, 1], [1, 1, 0, 0]])
KINDS = {
    "matrix": lambda w: w[:9].view(3, 3),
    "by item": lambda w: w.view(2, 1, 3, 3),
    "band": lambda w: Band(w[:3], w[3]),
    "band that varies": lambda w: Band(w.view(2, 3, 3)),
    "graphs": lambda w: [Arcs([0, 0, 1], [0, 1, 1], w[:3]), Arcs([1, 2], [1, 1], w[3:5])],
    "band as a matrix": lambda w: Band(w[:3], w[3]).dense(3),
    "arcs as a matrix": lambda w: Arcs([0, 0, 1], [0, 1, 1], w[:3]).dense(3),
}
FUNCTIONS = {
    "theta": lambda *inputs: crf.soft_viterbi(*inputs, 0.7, LENGTHS),
    "score": lambda *inputs: crf.soft_score(*inputs, 0.7, LENGTHS, end=inputs[0][:, 0]),
    "nll": lambda *inputs: crf.nll(*inputs, LABELS, LENGTHS),
    "entropy": lambda *inputs: crf.entropy(*inputs, 0.7, LENGTHS),
    "best paths": lambda *inputs: crf.best_paths(*inputs, 2, LENGTHS)[1],
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def of_weights(function, kind):
    return lambda scores, weights: function(scores, KINDS[kind](weights))


def assert_maps_like_a_loop(function):
    scores, weights = torch.randn(2, 3, 4, 3), torch.randn(3, 18)
    for axes in ((1, None), (None, 0), (1, 0)):
        pairs = [*zip((scores, weights), axes, (scores[:, 0], weights[0]), strict=True)]
        found = func.vmap(function, axes)(*(one if at is None else x for x, at, one in pairs))
        for index in range(3):
            own = (one if at is None else x.select(at, index) for x, at, one in pairs)
            assert_close(found[index], function(*own))


@every_kind
@pytest.mark.parametrize("name", FUNCTIONS)
def test_grad_jacrev_and_vmap(name, kind):
    function, inputs = of_weights(FUNCTIONS[name], kind), (torch.randn(2, 4, 3), torch.randn(18))

    def loss(*inputs):
        return function(*inputs).square().sum()

    assert_close(func.grad(loss, (0, 1))(*inputs), jacobian(loss, inputs))
    assert_close(func.jacrev(function, (0, 1))(*inputs), jacobian(function, inputs))
    result, pull_back = func.vjp(function, *inputs)
    assert_close(pull_back(2 * result), jacobian(loss, inputs))
    assert_maps_like_a_loop(function)
    assert_maps_like_a_loop(func.grad(loss, 1))


@every_kind
def test_second_derivatives(kind):
    function, inputs = of_weights(FUNCTIONS["nll"], kind), (torch.randn(2, 4, 3), torch.randn(18))

    def loss(*inputs):
        return function(*inputs).square().sum()

    assert_close(func.jacrev(func.grad(loss, (0, 1)), (0, 1))(*inputs), hessian(loss, inputs))


@every_kind
def test_paths_are_mapped(kind):
    assert_maps_like_a_loop(of_weights(lambda *inputs: crf.viterbi(*inputs, LENGTHS), kind))


def test_samples_follow_the_randomness_of_vmap():
    def draw(scores):
        return crf.sample(scores, torch.zeros(3, 3), 1)

    for randomness, count in (("same", 1), ("different", 2)):
        paths = func.vmap(draw, randomness=randomness)(torch.zeros(2, 1, 30, 3))
        assert len(paths.unique(dim=0)) == count


def test_a_mapped_call_has_gradients_in_plain_autograd():
    layer, scores = DCRF(3), torch.randn(5, 2, 4, 3)
    mapped, whole = func.vmap(layer)(scores), layer(scores.flatten(0, 1))
    assert_close(*(torch.autograd.grad(x.square().sum(), layer.weight) for x in (mapped, whole)))


def test_the_module_has_a_gradient_for_each_item():
    layer, scores = DCRF(3, toeplitz=True, boundaries=True), torch.randn(5, 1, 4, 3)

    def loss(parameters, item):
        return func.functional_call(layer, parameters, item).square().sum()

    parameters = dict(layer.named_parameters())
    found = func.vmap(func.grad(loss), (None, 0))(parameters, scores)
    expected = torch.autograd.grad(loss(parameters, scores[3]), [*parameters.values()])
    assert_close([each[3] for each in found.values()], expected)
