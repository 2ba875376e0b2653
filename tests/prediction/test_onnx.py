"""The guide's example runs an exported model with none of our packages."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict
from dcrf_bench.prediction.choosing import shipped_model
from dcrf_bench.prediction.onnx import as_onnx
from dcrf_bench.settings.keys import changed
from dcrf_bench.training.system import build_system
from tests.fixtures import harmonic_tones

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/evaluation.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"## ONNX.*?```python\n(.*?)```", GUIDE, re.S)[1]
ALONE = "import sys; sys.modules.update(dict.fromkeys(['torch', 'dcrf_bench', 'onnx']))\n"
AUDIO = harmonic_tones([(0.2, 1, 69), (1, 1.8, 72), (0.2, 1.8, 53)], 2.21, 16_000) / 4


@pytest.mark.parametrize("voices", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_example_agrees_with_predict(voices, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    main(["export", "model", "shipped", "--voices", str(voices), "-o", "melody.onnx"])
    content = Path("melody.onnx").read_bytes()
    assert [path for path in (ROOT, sys.prefix, tmp_path) if str(path).encode() in content] == []
    soundfile.write("song.wav", AUDIO, 16_000)
    subprocess.run([sys.executable, "-c", ALONE + EXAMPLE], check=True)
    table = predict("song.wav", voices=voices).fillna({"hz": 0, "confidence": 0})
    assert len(EXAMPLE.splitlines()) <= 10
    np.testing.assert_allclose(np.loadtxt("song.txt")[:, 1:].ravel(), table.hz, atol=0.021)

    session = onnxruntime.InferenceSession("melody.onnx")
    _, confidence = session.run(None, {"samples": soundfile.read("song.wav", dtype="float32")[0]})
    np.testing.assert_allclose(confidence.T.ravel(), table.confidence, atol=0.001)
    for length in (1, 320, 5000):
        hz, _ = session.run(None, {"samples": np.zeros(length, np.float32)})
        assert hz.tolist() == [[0] * (1 + length // 320)] * voices
    assert not capfd.readouterr().err


def with_module(name):
    shipped = shipped_model("melody")
    system = build_system(changed(shipped.settings, {"model.temporal": name})).eval()
    system.front_end = shipped.system.front_end
    return shipped._replace(system=system)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["none_viterbi", "bilstm", "tcn", "transformer"])
def test_every_module_keeps_its_length_free(name, capfd):
    torch.manual_seed(0)
    chosen, samples = with_module(name), torch.from_numpy(AUDIO[4000:28_000]).float()
    with torch.no_grad():
        for weight in chosen.system.temporal.parameters():
            weight += 0.05 * torch.randn_like(weight)
        expected = chosen.system.predict(samples[None]).sounding(0.5, -np.inf)
    session = onnxruntime.InferenceSession(as_onnx(chosen, None, chosen.stored.header))
    hz, _ = session.run(None, {"samples": samples.numpy()})
    np.testing.assert_allclose(hz, 440 * 2 ** ((expected - 69) / 12), rtol=1e-4)
    assert "Expected shape" not in capfd.readouterr().err


def test_a_module_that_cannot_be_traced_is_named():
    chosen = with_module("none")
    chosen.system.temporal.module.forward = lambda scores, lengths: scores.numpy()
    with pytest.raises(InputError, match=r"melody cannot be written as ONNX: .*numpy"):
        as_onnx(chosen, None, chosen.stored.header)
