"""The layer in `torch.export` and in ONNX, at other sizes than it was exported at."""

import math

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import DCRF, Arcs, Band, soft_viterbi, viterbi
from tests.crf.test_ops import everything

STATES = 5
SOURCES, TARGETS = [0, 0, 1, 1, 2, 3, 3], [0, 1, 1, 3, 2, 0, 3]  # nothing leads to the last state
KINDS = {
    "matrix": lambda w, scores: w.view(STATES, STATES),
    "matrix beyond the reach of products": lambda w, _: 300 * w.view(STATES, STATES),
    "matrices": lambda w, scores: w.view(STATES, STATES) * scores[:, 1:, None],
    "band and rest": lambda w, _: Band(w[:3], w[3], rows=w[None, 4:9], columns=w[9:13, None]),
    "band that varies": lambda w, scores: Band(w[:3] * scores[:, 1:, :3]),
    "arcs": lambda w, _: Arcs(SOURCES, TARGETS, w[:7]),
    "graphs": lambda w, _: [Arcs(SOURCES, TARGETS, w[:7]), Arcs([4, 4], [4, 0], w[7:9])],
}


class Decoder(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.weights = kind, torch.nn.Parameter(3 * torch.randn(STATES**2))
        self.ends = torch.nn.Parameter(torch.randn(2, STATES))

    def forward(self, scores, lengths):
        inputs, (start, end) = (scores, KINDS[self.kind](self.weights, scores)), self.ends
        theta = soft_viterbi(*inputs, 0.7, lengths, start=start, end=end)
        return theta, viterbi(*inputs, lengths, start=start, end=end)


def padded(*lengths):
    scores, lengths = 4 * torch.randn(len(lengths), max(lengths), STATES), torch.tensor(lengths)
    scores[torch.arange(scores.shape[1]) >= lengths[:, None]] = math.nan
    return scores, lengths


def free_sizes(kind):
    batch = {} if kind == "graphs" else {0: torch.export.Dim.DYNAMIC}
    return {**batch, 1: torch.export.Dim.DYNAMIC}, batch


def in_onnx(model, inputs, sizes):
    runtime = pytest.importorskip("onnxruntime")
    table = pytest.importorskip("dcrf_bench.crf.onnx").TRANSLATIONS
    options = {"dynamic_shapes": sizes, "custom_translation_table": table, "verbose": False}
    program = torch.onnx.export(model.eval(), inputs, dynamo=True, **options)
    session = runtime.InferenceSession(program.model_proto.SerializeToString())
    names = [each.name for each in session.get_inputs()]

    def run(*values):
        feeds = {name: value.numpy() for name, value in zip(names, values, strict=True)}
        return [torch.from_numpy(each) for each in session.run(None, feeds)]

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_both_exports_serve_any_batch_and_length(kind):
    model, example = Decoder(kind), padded(6, 4)
    program = torch.export.export(model, example, dynamic_shapes=free_sizes(kind))
    run = in_onnx(model, example, free_sizes(kind))
    batch = padded(9, 3) if kind == "graphs" else padded(9, 1, 40, 2)
    assert_close(program.module()(*batch), model(*batch))
    for inputs in (batch, padded(1, 1) if kind == "graphs" else padded(1)):
        assert_close(run(*inputs), list(model(*inputs)), rtol=0, atol=1e-4)


def test_every_function_survives_an_export_to_a_file(tmp_path):
    class Everything(torch.nn.Module):
        def forward(self, scores, band, labels, lengths):
            return everything(scores, Band(band, -2.0), labels, lengths)

    scores, lengths = padded(6, 4)
    inputs = scores, torch.randn(3), torch.zeros(2, 6).long(), lengths
    torch.export.save(torch.export.export(Everything(), inputs), tmp_path / "model.pt2")
    assert_close(torch.export.load(tmp_path / "model.pt2").module()(*inputs), Everything()(*inputs))


def test_the_module_in_onnx_lets_a_state_win_from_far_behind():
    layer = DCRF(2, gamma=0.1, initial=torch.eye(2).log())
    run = in_onnx(layer, (torch.zeros(2, 3, 2),), free_sizes("matrix")[:1])
    (theta,) = run(torch.tensor([[[0.0, -120.0]] + [[-20.0, 0.0]] * 10]))
    assert_close(theta[0, :, 1], torch.ones(11))
