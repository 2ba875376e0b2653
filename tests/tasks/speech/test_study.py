"""The whole recipe on a tiny language: from files to the report, MLflow and export."""

import sys
from contextlib import chdir
from pathlib import Path

import jiwer
import pandas as pd
import pytest

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict
from dcrf_bench.tasks.registry import load_study, read_config
from dcrf_bench.workflow.rules.report import write_report
from tests.results.mlflow_runs import client, live_runs
from tests.speech_fixtures import speech_config, write_speech
from tests.studies import run_study

ROOT = Path(__file__).parents[3]
OWN = {"name": "speech", "root": "speech"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoken")
    with chdir(folder):
        write_speech(Path("speech"))
        return folder, run_study(load_study(speech_config(OWN)))


@pytest.fixture
def results(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return trained[1]


def test_every_system_learns_the_language_from_transcripts_alone(results):
    tests = results.metrics.query("split == 'test'").groupby(["temporal", "condition"]).wer.max()
    assert len(tests) == 7 * 2
    assert tests.max() < 0.15
    runs = results.summary["runs"]
    parents = {
        run.partition("-")[0]: (runs[run]["started_from"] or "-").partition("-")[0] for run in runs
    }
    assert parents == {"monophone": "", "triphone": "monophone"} | {
        **dict.fromkeys(["dnn", "dnn_dcrf", "dnn_softmax"], "triphone"),
        **dict.fromkeys(["dnn_mmi", "dnn_smbr"], "dnn"),
    }


def test_a_stored_run_validates_as_it_did_in_training(results):
    for row in results.metrics.query("split == 'validation'").itertuples():
        assert row.wer == pytest.approx(results.summary["runs"][row.run]["validation_wer"])


def test_jiwer_finds_the_same_errors_in_the_exported_words(results):
    """With a penalty that is made to cause errors."""
    one = {"systems": {"grid": {"model.temporal": ["monophone"]}}}
    config = speech_config(OWN, study="wrong", enabled=["systems"], experiments=one)
    config["decoding"]["word_penalties"] = [1500]
    score = run_study(load_study(config)).metrics.query("condition == 'bigram'").iloc[0]
    main(["export", "frames", "results/wrong", "-o", "frames.csv"])
    frames = pd.read_csv("frames.csv").query("condition == 'bigram'")
    said, heard = [], []
    for (speaker, name), own in frames.groupby(["song", "utterance"]):
        said.append(Path(f"speech/{speaker}/{name}.txt").read_text())
        heard.append(" ".join(own.groupby("place").word.first()))
    found = jiwer.process_words(said, heard)
    assert 0 < found.wer < 1
    for key in ("wer", "substitutions", "deletions", "insertions"):
        assert score[key] == pytest.approx(getattr(found, key))


def test_the_report_and_mlflow_show_every_system(results):
    write_report(results, Path("report"))
    page = Path("report/index.html").read_text(encoding="utf-8")
    for words in ("Not shown.", "DNN-HMM + dCRF − DNN-HMM", "with 2 test speakers"):
        assert words in page
    costs = pd.read_csv("report/tables/systems.costs.csv")
    assert len(costs) == 5 and (costs["Real-time factor"] > 0).all()
    main(["track", "results/spoken"])
    assert (
        sum("bigram/test_wer" in run.data.metrics for run in live_runs(Path("results"), "spoken"))
        == 7
    )
    note = client(Path("results")).get_experiment_by_name("spoken").tags["mlflow.note.content"]
    assert "metrics.best_validation_wer <= " in note
    with pytest.raises(InputError, match="a study of speech"):
        predict("speech/ann/ann0.wav", study="spoken")


def test_a_search_at_the_root_reaches_every_system_above_it_and_seeds_share_the_gmms(results):
    search = {"search": {"monophone.components": {"low": 3, "high": 4}}, "trials": 1, "test": False}
    config = speech_config(OWN, study="tuned", seeds=2, enabled=["search", "top"])
    config["training"]["epochs"] = 1
    config["experiments"] = {
        "search": {"set": {"model.temporal": "monophone"}, "tune": search},
        "top": {"set": {"model.temporal": "dnn_mmi"}, "use_tuned": ["search"]},
    }
    tuned = run_study(load_study(config))
    chosen = tuned.trials["monophone.components"].item()
    assert {run["settings"]["monophone.components"] for run in tuned.summary["runs"].values()} == {
        chosen
    }
    trained = sorted(path.name.rpartition("-")[0] for path in Path("results/tuned/runs").iterdir())
    assert [name for name in trained if name.endswith("1")] == ["dnn-seed1", "dnn_mmi-seed1"]


def test_the_an4_study_holds_out_training_speakers():
    study = load_study(read_config([ROOT / "config.yaml", ROOT / "workflow/studies/an4.yaml"]))
    assert [each.settings.model.temporal for each in study.variants("systems")] == [
        "monophone",
        "triphone",
        "dnn",
        "dnn_mmi",
        "dnn_smbr",
    ]
    assert len(study.split.test) == 10 and len(study.split.validation) == 11


def test_the_study_file_of_the_docs_passes_the_checks(results, capsys):
    text = (ROOT / "docs/speech.md").read_text(encoding="utf-8").split("```yaml")[1].split("```")[0]
    Path("mine.yaml").write_text(text.replace("path/to/folder", "speech"))
    main(["check", "--configfile", "mine.yaml"])
    assert "5 speakers, 45 utterances" in capsys.readouterr().out


def test_without_the_extra_the_study_is_refused_by_name(monkeypatch):
    monkeypatch.setitem(sys.modules, "kaldilm", None)
    with pytest.raises(InputError, match=r"needs kaldilm\. Install"):
        load_study(speech_config(OWN))
