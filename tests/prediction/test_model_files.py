"""A model as one file: `export model` writes it, and `predict` needs nothing else."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import safetensors.torch
import torch

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict
from dcrf_bench.prediction.choosing import shipped_model
from dcrf_bench.tasks.registry import load_study
from tests.f0_fixtures import f0_config, write_mir1k
from tests.fixtures import harmonic_tones
from tests.studies import run_study

AUDIO = harmonic_tones([(0.2, 1, 69), (0.2, 1, 53)], 1.2, 16_000)
SCALED = """
from pathlib import Path
import torch

class Scaled(torch.nn.Module):
    def __init__(self, states, prior=""):
        super().__init__()
        self.scale = self.tied = torch.nn.Parameter(torch.ones(states))
        self.register_buffer("bias", torch.tensor(float(Path(prior).read_text())))

    def forward(self, scores):
        return (self.scale * scores + self.bias * torch.arange(len(self.scale))).softmax(dim=-1)
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with chdir(home := tmp_path_factory.mktemp("exporter")):
        Path("scaled.py").write_text(SCALED)
        Path("prior.txt").write_text("-0.01")
        own = {"source": f"{home}/scaled.py:Scaled", "settings": {"prior": f"{home}/prior.txt"}}
        config = f0_config(
            "melody",
            {"name": "mir1k", "root": str(write_mir1k(home / "mir1k"))},
            split={"validation": ["ariel"], "test": ["stool"]},
            model={"gamma": 2},
            models={"mine": own},
            evaluation={"conditions": {"alone": {"over": "nothing"}}},
            experiments={"modules": {"grid": {"model.temporal": ["dcrf", "mine"]}}},
        )
        results = run_study(load_study(config))
        return home, results.metrics


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(origin, words):
    main(["export", "model", str(origin), *words.split()])


def predicted(**options):
    return predict(AUDIO, sample_rate=16_000, **options)


def test_the_file_predicts_as_its_study_does_and_has_its_scores(study):
    home, metrics = study
    export(home / "results/melody", "--model dcrf -o a.safetensors")
    expected = predicted(study=home / "results/melody", model="dcrf", guesses=True)
    pd.testing.assert_frame_equal(predicted(model="a.safetensors", guesses=True), expected)
    export("a.safetensors", "-o card.json")
    card = json.loads(Path("card.json").read_text())["card"]
    assert [(each["train"], each["validation"]) for each in card["seen"]] == [(["amy"], ["ariel"])]
    assert [(row["condition"], row["overall_accuracy"]) for row in card["scores"]] == list(
        metrics[metrics.temporal == "dcrf"][["condition", "overall_accuracy"]].itertuples(False)
    )
    export(home / "results/melody", "--model dcrf -o again.safetensors")
    assert Path("again.safetensors").read_bytes() == Path("a.safetensors").read_bytes()


def test_a_users_class_is_named_apart_and_no_path_is_in_the_file(study, capsys):
    home, _ = study
    export(home / "results/melody", "--model mine -o a.safetensors")
    assert "--source FILE.py:Scaled" in capsys.readouterr().out
    content = Path("a.safetensors").read_bytes()
    assert home.name.encode() not in content
    assert b"scaled.py" not in content

    Path("scaled.py").write_text("raise SystemExit('this file was run')")
    export("a.safetensors", "-o card.json")
    with pytest.raises(InputError, match=r"name it: --source FILE\.py:Scaled"):
        predicted(model="a.safetensors")
    with pytest.raises(InputError, match=r"cannot read gone\.py"):
        predicted(model="a.safetensors", source="gone.py:Scaled")

    shutil.copy(home / "prior.txt", ".")
    Path("theirs.py").write_text(SCALED)
    found = predicted(model="a.safetensors", source="theirs.py:Scaled", guesses=True)
    expected = predicted(study=home / "results/melody", model="mine", guesses=True)
    pd.testing.assert_frame_equal(found, expected)
    assert not capsys.readouterr().err
    Path("theirs.py").write_text(SCALED.replace('"bias"', '"offset"'))
    with pytest.raises(InputError, match=r"does not fit its model: the file has no .*offset"):
        predicted(model="a.safetensors", source="theirs.py:Scaled")
    assert "is not the code that trained" in capsys.readouterr().err


def test_a_shipped_model_is_such_a_file():
    export("shipped", "--voices 2 -o a.safetensors")
    assert Path("a.safetensors").read_bytes() == shipped_model("ensemble").stored.path.read_bytes()
    pd.testing.assert_frame_equal(predicted(model="a.safetensors", voices=2), predicted(voices=2))
    with pytest.raises(InputError, match=r"a\.safetensors follows 2 to 4 voices"):
        predicted(model="a.safetensors")


def test_what_is_no_whole_model_is_refused_and_never_run():
    class Payload:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    whole = shipped_model("melody").stored.path.read_bytes()
    torch.save(Payload(), "pickle.pt")
    for content, cause in (
        (Path("pickle.pt").read_bytes(), "is not a whole model's file"),
        (safetensors.torch.save({"weight": torch.ones(1)}), "is not a whole model's file"),
        (whole[:-100], "is not a whole model's file"),
        (b"", "is not a whole model's file"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "is damaged"),
        (whole.replace(b'gamma\\": 1.0', b'gamma\\": 3.0'), "is damaged"),
    ):
        Path("a.safetensors").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            predicted(model="a.safetensors")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("shipped -o a.pt", r"-o names a \.safetensors"),
        ("shipped -o theirs.safetensors", "was not written by"),
        ("shipped --model dcrf -o a.safetensors", "choose within a study"),
        ("shipped --voices 5 -o a.safetensors", "from 1 to 4"),
        ("shipped --sir-db 0 -o a.safetensors", "takes no --sir-db"),
        ("gone.safetensors -o a.json", "there is no model's file"),
        ("results/gone -o a.safetensors", "no finished study"),
    ],
)
def test_a_slip_is_refused(words, cause):
    Path("theirs.safetensors").write_text("theirs")
    with pytest.raises(SystemExit, match=cause):
        main(["export", "model", *words.split()])
    assert [path.read_text() for path in Path().iterdir()] == ["theirs"]
