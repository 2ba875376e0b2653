"""The registered operations behave under torch's tracing."""

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import DCRF, ops


@pytest.mark.parametrize("name", ["soft_viterbi", "soft_score", "nll", "viterbi"])
def test_opcheck(backend, name):
    soft = name != "viterbi"
    tensors = torch.randn(2, 5, 3, requires_grad=soft), torch.randn(3, 3, requires_grad=soft)
    last = {"nll": [torch.randint(3, (2, 5))], "viterbi": []}.get(name, [0.7])
    arguments = *tensors, torch.tensor([5, 2]), *last
    torch.library.opcheck(getattr(ops, name), arguments)


@pytest.mark.parametrize("name", ["soft_viterbi", "soft_score", "nll"])
def test_opcheck_of_the_backward_operations(name):
    last = torch.randint(3, (2, 5)) if name == "nll" else 0.7
    inputs = torch.randn(2, 5, 3), torch.randn(3, 3), torch.tensor([5, 2]), last
    outputs = getattr(ops, name)(*inputs)
    saved = outputs if name == "soft_viterbi" else outputs[1:]
    arguments = *inputs, *saved, torch.randn_like(outputs[0])
    torch.library.opcheck(getattr(ops, f"{name}_backward"), arguments)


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
