import copy
import pickle

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import DCRF, nll, soft_score, soft_viterbi, viterbi


def test_toeplitz_weight_is_indexed_by_the_step():
    layer = DCRF(3, toeplitz=True, initial=torch.arange(-2, 3))
    assert layer.transitions.tolist() == [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]]


def test_toeplitz_gradient_sums_the_diagonals():
    toeplitz = DCRF(4, toeplitz=True)
    dense = DCRF(4, initial=toeplitz.transitions)
    scores, weights = torch.randn(2, 2, 6, 4)
    for layer in (toeplitz, dense):
        layer(scores).backward(weights)
    diagonals = [dense.weight.grad.diagonal(offset).sum() for offset in range(-3, 4)]
    assert_close(toeplitz.weight.grad, torch.stack(diagonals))


def test_methods_use_the_current_gamma_and_the_boundaries():
    layer = DCRF(4, boundaries=True)
    layer.gamma = 0.3
    ends = {"start": 5 * torch.randn(4), "end": 5 * torch.randn(4)}
    layer.load_state_dict(ends, strict=False)
    scores, labels, lengths = torch.randn(2, 6, 4), torch.randint(4, (2, 6)), [6, 3]
    inputs = scores, layer.weight
    assert_close(layer(scores, lengths), soft_viterbi(*inputs, 0.3, lengths, **ends))
    assert_close(layer.soft_score(scores, lengths), soft_score(*inputs, 0.3, lengths, **ends))
    assert_close(layer.viterbi(scores, lengths), viterbi(*inputs, lengths, **ends))
    assert_close(layer.nll(scores, labels, lengths), nll(*inputs, labels, lengths, **ends))


def test_fixed_transitions_are_a_saved_copy_and_no_parameter():
    initial = torch.eye(3)
    layer = DCRF(3, learnable=False, initial=initial)
    initial.zero_()
    assert not list(layer.parameters())
    assert_close(dict(layer.state_dict()), {"weight": torch.eye(3)})


@pytest.mark.parametrize("learnable", [True, False])
def test_survives_copying_pickling_and_a_state_dict(learnable):
    options = {"gamma": 0.5, "toeplitz": True, "boundaries": True, "learnable": learnable}
    layer, loaded, scores = DCRF(4, **options), DCRF(4, **options), torch.randn(2, 6, 4)
    for tensor in layer.state_dict().values():
        tensor.normal_()
    loaded.load_state_dict(layer.state_dict())
    for twin in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)), loaded):
        assert torch.equal(twin(scores), layer(scores))


def test_a_model_trains_under_autocast():
    encoder, layer = torch.nn.Linear(5, 4), DCRF(4, boundaries=True)
    labels = torch.randint(4, (2, 6))
    with torch.autocast("cpu", torch.bfloat16):
        scores = encoder(torch.randn(2, 6, 5))
        loss = layer.nll(scores, labels)
    assert scores.dtype == torch.bfloat16
    assert torch.equal(loss, layer.nll(scores.float(), labels))
    loss.sum().backward()
    for parameter in (*encoder.parameters(), *layer.parameters()):
        assert parameter.grad.dtype == torch.float32
        assert parameter.grad.any()


def test_initial_must_fit():
    with pytest.raises(ValueError, match=r"initial must have shape \(5,\), got \(3, 3\)"):
        DCRF(3, toeplitz=True, initial=torch.eye(3))
