"""A model that gives hertz, as an ONNX graph that takes samples of any length."""

import logging
import warnings
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction.choosing import Chosen
from dcrf_bench.prediction.following import has_signal
from dcrf_bench.results.model_file import KEY, Header
from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.network import StagedTracker
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD


class SamplesToHertz(nn.Module):
    """Maps mono samples at RATE to hertz and confidence, as (voices, frames) with 0 in a rest."""

    def __init__(self, system: StagedTracker, voices: int) -> None:
        super().__init__()
        self.system, self.voices = system, voices

    def forward(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        audio = samples[None] / samples.abs().max().clamp(min=1e-30)
        inputs = self.system.inputs(audio[None], self.voices)
        midi, voicing, confidence, *_ = self.system.decode(inputs)
        sounding = (voicing >= USUAL_THRESHOLD) & has_signal(audio)
        return 440 * 2 ** ((midi - 69) / 12) * sounding, confidence * sounding


@torch.no_grad()
def as_onnx(chosen: Chosen, voices: int | None, header: Header) -> bytes:
    """Return the file, with the model's card in it. By default it follows the most voices."""
    if (gives := chosen.system.gives) != "hertz":
        raise InputError(f"{chosen.name} names only {gives}; ONNX is for models that give hertz")
    if not find_spec("onnxscript"):
        raise InputError("writing ONNX needs onnxscript: pip install 'dcrf-bench[onnx]'")
    from onnx_ir import Shape
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass
    from onnxscript import optimizer

    from dcrf_bench.crf.onnx import TRANSLATIONS

    chosen.check_voices(voices := chosen.system.voices[-1] if voices is None else voices)
    model, example = SamplesToHertz(chosen.system, voices).eval(), torch.arange(9.0 * RATE).sin()
    model(example)  # so that what is cached holds numbers, and not a tracer's stand-ins
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            free = [{0: torch.export.Dim.DYNAMIC}]
            traced = torch.export.export(model, (example,), dynamic_shapes=free)
            attention = torch.ops.aten.scaled_dot_product_attention.default  # has 4 axes in ONNX
            spelt_out = {attention: torch.export.default_decompositions()[attention]}
            program = torch.onnx.export(
                traced.run_decompositions(spelt_out),
                opset_version=18,
                optimize=False,  # which takes adding 1e-20 for adding 0, so that silence gives NaN
                input_names=["samples"],
                output_names=["hz", "confidence"],
                custom_translation_table=TRANSLATIONS,
                verbose=False,
            )
    except Exception as error:  # a user's module can stop the tracer in any way
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"{chosen.name} cannot be written as ONNX: {cause}") from None
    assert program
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    optimizer.remove_unused_nodes(program.model)
    graph = program.model.graph
    for node in graph:  # after an LSTM, torch states the example's length as fixed
        for value in node.outputs:
            value.shape = Shape([voices, "frames"]) if value.is_graph_output() else None
    graph.inputs[0].shape = Shape(["samples"])
    ClearMetadataAndDocStringPass()(program.model)  # its tracebacks name this machine's folders
    program.model.metadata_props[KEY] = header.model_dump_json()
    return program.model_proto.SerializeToString()
