"""The registered operations behave under torch's tracing."""

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import DCRF, ops


@pytest.mark.parametrize("name", ["soft_viterbi", "soft_score", "viterbi"])
def test_opcheck(backend, name):
    soft = name != "viterbi"
    tensors = torch.randn(2, 5, 3, requires_grad=soft), torch.randn(3, 3, requires_grad=soft)
    arguments = *tensors, torch.tensor([5, 2]), *([0.7] if soft else [])
    torch.library.opcheck(getattr(ops, name), arguments)


def test_one_compiled_graph_serves_every_length():
    layer = DCRF(4, gamma=0.5, toeplitz=True, boundaries=True)

    def model(scores, labels, lengths):
        loss = layer(scores, lengths).square().sum() + layer.nll(scores, labels, lengths).sum()
        return loss, layer.viterbi(scores, lengths)

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for frames, stance in ((7, "default"), (12, "fail_on_recompile")):
        scores = torch.randn(3, frames, 4, requires_grad=True)
        batch = scores, torch.randint(4, (3, frames)), torch.tensor([frames, 2, 5])
        with torch.compiler.set_stance(stance):
            results = compiled(*batch), model(*batch)
        assert_close(*results)
        inputs = scores, *layer.parameters()
        assert_close(*(torch.autograd.grad(loss, inputs) for loss, _ in results))
