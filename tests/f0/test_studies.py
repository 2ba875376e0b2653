"""Each task from files to its report, MLflow, export and `predict`."""

import re
from pathlib import Path

import pandas as pd
import pytest
import yaml

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict
from dcrf_bench.tasks.registry import load_study, read_config
from dcrf_bench.workflow.rules.report import write_report
from tests.f0_fixtures import f0_config, write_mir1k
from tests.fixtures import write_bach10
from tests.results.mlflow_runs import live_runs
from tests.studies import run_study, write_custom, write_rows

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page_of(results):
    write_report(results, Path("report"))
    return Path("report/index.html").read_text(encoding="utf-8")


def test_a_melody_study_with_the_model_of_the_docs():
    text = (ROOT / "docs/melody.md").read_text(encoding="utf-8")
    Path("smoother.py").write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1])
    own = yaml.safe_load(re.search(r"```yaml\n(task.*?)```", text, re.DOTALL)[1])
    write_mir1k(Path("mir1k"), ["amy", "ariel", "stool", "titon"])
    config = f0_config(
        "melody",
        {"name": "mir1k", "root": "mir1k"},
        split={"validation": ["ariel"], "test": ["stool", "titon"]},
        models=own["models"],
        experiments={"modules": {"grid": {"model.temporal": ["dcrf", "smoother", "swiftf0"]}}},
    )
    results = run_study(load_study(config))
    tests = results.metrics.query("split == 'test'").set_index(["temporal", "condition"])
    assert len(tests) == 3 * 8
    assert (
        tests.overall_accuracy["swiftf0", "alone"]
        > 0.9
        > tests.overall_accuracy["swiftf0", "band-5"]
    )
    page = page_of(results)
    assert all(words in page for words in ("<td>smoother</td>", "t interval", "SwiftF0 0.3.0 was"))

    main(["export", "frames", "results/melody", "-o", "frames.csv"])
    frames = pd.read_csv("frames.csv").query("split == 'test' and condition == 'alone'")
    frames = frames[frames.variant.str.endswith("swiftf0") & (frames.truth > 0)]
    again = ((frames.midi - frames.truth).abs() < 0.5).groupby(frames["clip"]).mean().mean()
    assert again == pytest.approx(tests.raw_pitch_accuracy["swiftf0", "alone"], abs=1e-5)

    main(["track", "results/melody"])
    runs = live_runs(Path("results"), "melody")
    assert sum("alone/test_overall_accuracy" in run.data.metrics for run in runs) == 3
    table = predict("mir1k/Wavfile/amy_1_01.wav", "melody", "smoother")
    assert (table.attrs["run"].split("-")[0], len(table), "hz" in table) == ("smoother", 76, True)
    with pytest.raises(InputError, match="follows only one voice"):
        predict("mir1k/Wavfile/amy_1_01.wav", "melody", voices=2)


def test_solos_backing_and_ready_mixes_of_ones_own():
    write_custom(Path("recordings"), songs="abcd", voices=("high", "low"))
    rows = [
        ("song", "voice", "audio", "annotation"),
        *((song, "lead", f"{n}-0.wav", f"{n}-0.csv") for n, song in enumerate("abc")),
        ("c", "backing", "2-1.wav", ""),
        ("d", "mix", "3-0.wav", "3-0.csv"),
    ]
    write_rows(Path("recordings/manifest.csv"), rows)
    split = {"test": ["a", "d"], "validation": ["b"]}
    results = run_study(
        load_study(f0_config("melody", {"name": "custom", "root": "recordings"}, split=split))
    )
    songs = results.items.query("split == 'test'").groupby("condition").song.agg(set).to_dict()
    assert songs == {"alone": {"a", "d"}, "noise": {"a"}, "percussion": {"a"}}
    assert "Not tested: −5 dB" in page_of(results)


def test_an_ensemble_study_on_ones_own_stems_and_all_of_another_dataset(monkeypatch):
    write_custom(Path("recordings"), voices=("high", "middle", "low"))
    monkeypatch.setenv("BACH10_PATH", str(write_bach10(Path("bach10"), 3, 1.1)))
    conditions = {"all": {"dataset": "bach10", "songs": "all"}, "duets": {"voices": 2}}
    config = f0_config(
        "ensemble",
        {"name": "custom", "root": "recordings", "least_agreement": 0.3},
        evaluation={"conditions": conditions},
        experiments={"modules": {"grid": {"model.temporal": ["dcrf", "none", "basic_pitch"]}}},
    )
    results = run_study(load_study(config))
    tests = results.metrics.query("split == 'test'").set_index(["temporal", "condition"])
    assert tests.clips["dcrf"].to_dict() == {"all": 3, "duets": 1}
    assert tests.f_measure["basic_pitch", "all"] > 0.6
    assert tests.note_f_measure["basic_pitch", "all"] > 0.3
    assert tests.note_f_measure.notna().all()
    assert tests.voice_accuracy["basic_pitch"].isna().all()
    assert "Each voice&#39;s accuracy" in page_of(results)
    main(["export", "frames", "results/ensemble", "-o", "frames.csv"])
    duets = pd.read_csv("frames.csv").query("condition == 'duets' and truth2 > 0")
    assert (duets.truth1 > duets.truth2).all()
    assert predict("recordings/0-0.wav", "ensemble", voices=3).voice.unique().tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="give --voices"):
        predict("recordings/0-0.wav", "ensemble")


def test_a_run_cannot_be_tested_on_its_own_training_songs():
    conditions = {"all": {"dataset": "bach10", "songs": "all"}}
    with pytest.raises(InputError, match="on its own training songs"):
        load_study(f0_config("ensemble", {"name": "bach10"}, evaluation={"conditions": conditions}))


@pytest.mark.parametrize("task", ["melody", "ensemble"])
def test_the_trained_modules_of_a_study_get_the_same_search(task):
    study = load_study(read_config([ROOT / "config.yaml", ROOT / f"workflow/studies/{task}.yaml"]))
    searches = {
        name: study.experiments[name].tune for name in study.experiments["modules"].use_tuned
    }
    rates = {name: tune for name, tune in searches.items() if "training.lr" in tune.search}
    assert len({(tune.trials, tune.seeds) for tune in rates.values()}) == 1
    searched = {each.settings.model.temporal for name in rates for each in study.variants(name)}
    compared = [each.settings for each in study.variants("modules") if each.settings.system.learns]
    assert {each.model.temporal for each in compared} == searched >= {"dcrf", "none", "bilstm"}
    assert len({each.training for each in compared}) == 1
