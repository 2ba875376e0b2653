"""The layer stands in for pytorch-crf, in the way that docs/pytorch-crf.md shows."""

import pytest
import torch
from torch.testing import assert_close
from torchcrf import CRF

from dcrf_bench.crf import DCRF

NAMES = {"transitions": "weight", "start_transitions": "start", "end_transitions": "end"}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_equal_loss_gradients_and_paths(dtype):
    theirs, ours = CRF(9, batch_first=True).to(dtype), DCRF(9, boundaries=True).to(dtype)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict({NAMES[name]: value for name, value in theirs.state_dict().items()})
    emissions = torch.randn(5, 12, 9, dtype=dtype, requires_grad=True)
    tags, lengths = torch.randint(9, (5, 12)), torch.tensor([7, 12, 1, 2, 12])
    mask = torch.arange(12) < lengths[:, None]

    expected = -theirs(emissions, tags, mask, reduction="none")
    loss = ours.nll(emissions, tags, lengths)
    assert_close(loss, expected)

    weights = torch.randn_like(loss)
    assert_close(
        torch.autograd.grad(loss, [emissions, *map(ours.get_parameter, NAMES.values())], weights),
        torch.autograd.grad(expected, [emissions, *map(theirs.get_parameter, NAMES)], weights),
    )

    paths = ours.viterbi(emissions, lengths)
    lists = [path[:length].tolist() for path, length in zip(paths, lengths, strict=True)]
    assert lists == theirs.decode(emissions, mask)
