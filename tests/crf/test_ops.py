"""The registered operations behave under torch's tracing."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from dcrf_bench import crf
from dcrf_bench.crf import DCRF, Arcs, Band
from dcrf_bench.crf.contract import examples

KINDS = [examples.matrix, examples.by_item_and_frame, examples.band_with_a_rest, examples.arcs]
KINDS += [examples.arcs_by_item, examples.band_by_item_and_frame]


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation.namespace == "dcrf":
            self.found.append((operation, arguments))
        return operation(*arguments, **keywords or {})


@pytest.mark.parametrize("kind", KINDS)
def test_opcheck_of_every_operation(backend, kind):
    example = examples.Example.of(kind, (2, 4, 3))
    for leaf in example.leaves:
        leaf.detach().nan_to_num_(0)
    inputs, lengths = (example.scores, example.transitions), example.lengths
    with Calls() as calls:
        labels = crf.viterbi(*inputs, lengths)
        crf.sample(*inputs, 2, 0.7, lengths), crf.best_paths(*inputs, 2, lengths)
        for function in (crf.soft_viterbi, crf.entropy):
            function(*inputs, 0.7, lengths).square().sum().backward()
        crf.nll(*inputs, labels, lengths).sum().backward()
        score = crf.soft_score(*inputs, 0.7, lengths).sum()
        torch.autograd.grad(score, inputs[0], create_graph=True)[0].square().sum().backward()
    defined = {
        name for name in dir(crf.ops) if isinstance(getattr(crf.ops, name), torch._ops.OpOverload)
    }
    assert {operation._opname for operation, _ in calls.found} == defined
    # Tracing never reaches a backend, so only one of them is tried under it.
    checks = {} if backend == "numba" else {"test_utils": ("test_schema", "test_faketensor")}
    for operation, (scores, weights, *rest) in calls.found:
        learns = operation._opname in ("soft_viterbi", "soft_score", "entropy")
        leaves = [each.detach().clone().requires_grad_(learns) for each in (scores, weights)]
        rest = [each.detach() if torch.is_tensor(each) else each for each in rest]
        torch.library.opcheck(operation, (*leaves, *rest), **checks)


def everything(scores, transitions, labels, lengths):
    inputs = scores, transitions
    paths, totals = crf.best_paths(*inputs, 2, lengths)
    loss = crf.soft_viterbi(*inputs, 0.5, lengths).square().sum() + totals.sum()
    loss += (crf.nll(*inputs, labels, lengths) + crf.entropy(*inputs, 0.5, lengths)).sum()
    return loss, paths, crf.viterbi(*inputs, lengths), crf.sample(*inputs, 2, 1e-6, lengths)


@pytest.mark.parametrize(
    "made",
    [
        lambda weights, scores: weights.view(4, 4),
        lambda weights, scores: weights.view(4, 4) * scores[:, 1:, None],
        lambda weights, scores: Band(weights[:3]),
        lambda weights, scores: Band(weights[:3], -2.0),
        lambda w, scores: Band(w[:3], w[3], rows=w[None, 4:8], columns=w[8:11, None]),
        lambda weights, scores: Arcs(torch.arange(8) // 2, torch.arange(8) % 4, weights[:8]),
        lambda weights, scores: Band(weights[:3] * scores[:, 1:, :3], -2.0),
        lambda w, _: [Arcs(torch.arange(4), torch.arange(4), own) for own in w[:12].split(4)],
    ],
    ids=[
        "matrix",
        "varying",
        "closed band",
        "band",
        "band and rest",
        "arcs",
        "varying band",
        "graphs",
    ],
)
def test_one_compiled_graph_serves_every_length(made):
    def model(scores, weights, labels, lengths):
        return everything(scores, made(weights, scores), labels, lengths)

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for frames, stance in ((7, "default"), (12, "fail_on_recompile")):
        leaves = torch.randn(3, frames, 4, requires_grad=True), torch.randn(16, requires_grad=True)
        labels = torch.full((3, frames), -100).index_fill(1, torch.tensor(1), 2)
        batch = *leaves, labels, torch.tensor([frames, 2, 5])
        with torch.compiler.set_stance(stance):
            results = compiled(*batch), model(*batch)
        assert_close(*results)
        assert_close(*(torch.autograd.grad(loss, leaves) for loss, *_ in results))


@pytest.mark.parametrize(
    "options",
    [
        {"toeplitz": True, "boundaries": True},
        {"initial": Band(torch.ones(3), -1.0)},
        {"initial": Arcs([0, 1, 3], [1, 0, 3], torch.ones(3))},
        {"initial": torch.ones(1, 6, 4, 4)},
    ],
    ids=["toeplitz", "band", "arcs", "by frame"],
)
def test_the_module_compiles(options):
    torch.compiler.reset()
    layer, scores = DCRF(4, gamma=0.5, **options), torch.randn(3, 7, 4)
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    losses = [each(scores).square().sum() for each in (compiled, layer)]
    assert_close(*(torch.autograd.grad(loss, layer.parameters()) for loss in losses))
