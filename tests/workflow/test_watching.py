"""MLflow while a study runs, and after it."""

import re
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from dcrf_bench.cli import main
from dcrf_bench.results.tables import Results
from dcrf_bench.results.tracking import destination, local
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.workflow.jobs import TrackJob
from dcrf_bench.workflow.rules.train import ProgressLines
from dcrf_bench.workflow.running import run_job
from dcrf_bench.workflow.ui import Mirror, study_folders
from tests.f0_fixtures import f0_config, write_mir1k
from tests.made_up_results import write_results
from tests.results.mlflow_runs import client, live_runs
from tests.studies import run_study, small_study, write_custom

ROOT, FOLDER = Path("results"), Path("results/small")
REFERENCE = Path(__file__).parents[2] / "results/reference"
SEARCH = {"search": {"model.gamma": {"low": 0.5, "high": 2}}, "trials": 2, "seeds": 1}


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    local.prepare(root := tmp_path_factory.mktemp("store"))
    return root


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, empty_store):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(empty_store, ROOT)
    write_custom(Path("recordings"))


def filters_of(study):
    """The runs that each filter of the description finds."""
    experiment = client(ROOT).get_experiment_by_name(study)
    lines = re.findall(r"- (.*): `(.*)`", experiment.tags["mlflow.note.content"])
    search = client(ROOT).search_runs
    return {title: search([experiment.experiment_id], text) for title, text in lines}


def test_a_run_grows_through_a_kill_and_keeps_its_page_and_note(monkeypatch):
    study = small_study(training={"epochs": 3}, enabled=["g"], experiments={"g": {"tune": SEARCH}})
    mirror, mlflow, seen = Mirror(ROOT, FOLDER), client(ROOT), []

    def look():
        mirror.update()
        run = min(live_runs(ROOT, "small"), key=lambda run: run.data.params["model.gamma"] != "1.0")
        steps = [point.step for point in mlflow.get_metric_history(run.info.run_id, "loss")]
        seen.append((run.info.status, sorted(steps)))
        return run

    def after_an_epoch(self, progress, epochs):
        if len(seen) < 4:
            look()
        if len(seen) == 2:
            assert len(filters_of("small")["Training now"]) == 1
            raise KeyboardInterrupt

    monkeypatch.setattr(ProgressLines, "__call__", after_an_epoch)
    with suppress(KeyboardInterrupt):
        run_study(study)
    page = look().info.run_id
    mlflow.set_tag(page, "mlflow.note.content", "promising")
    run_study(study, summarise=False)
    early = look()
    assert seen == [
        ("RUNNING", [1]),
        ("RUNNING", [1, 2]),
        ("KILLED", [1, 2]),
        ("RUNNING", [1, 2, 3]),
        ("FINISHED", [1, 2, 3]),
    ]

    results = run_study(study)
    run_job(TrackJob(folder=FOLDER))
    mirror.update()
    final = mlflow.get_run(page)
    assert (final.info.lifecycle_stage, final.info.run_name) == ("active", "dCRF-T, γ = 1, seed 0")
    assert final.data.tags["mlflow.note.content"] == "promising"
    assert "test_accuracy_5dB" in early.data.metrics
    assert (early.data.metrics, early.data.params) == (final.data.metrics, final.data.params)
    seconds = results.summary["runs"][final.data.tags["run"]]["seconds"]
    assert final.info.end_time - final.info.start_time == round(1000 * seconds)
    assert not list(FOLDER.glob("started/*/*"))

    found = filters_of("small")
    assert all(found.values())
    best = results.trials.loc[results.trials.validation_accuracy.idxmax()]
    chosen = {run.data.tags["kind"]: run for run in found["What they chose"]}
    assert len(found["What they chose"]) == 2
    assert chosen["run"].data.tags["run"] == best.runs
    assert chosen["trial"].info.run_name.startswith(f"trial {best.trial} (chosen): γ = ")
    assert (len(found["The trained runs"]), len(found["The searches"])) == (2, 1)
    assert {run.data.params["model.gamma"] for run in found["One γ"]} == {"1.0"}
    assert [run.data.tags["system"] for run in found["One system"]] == ["dCRF-T"] * 2


def test_a_run_that_crashed_has_failed_with_its_cause_until_it_runs_again(monkeypatch):
    study = small_study(experiments={"modules": {"grid": {"model.temporal": ["none"]}}})
    mirror = Mirror(ROOT, FOLDER)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ProgressLines, "__call__", lambda *_: 1 / 0)
        run_study(study)
    for status, cause in (("FAILED", "ZeroDivisionError: division by zero"), ("FINISHED", None)):
        mirror.update()
        (run,) = live_runs(ROOT, "small")
        assert (run.info.status, run.data.tags.get("failed")) == (status, cause)
        run_study(study, summarise=False)
    note = client(ROOT).get_experiment_by_name("small").tags["mlflow.note.content"]
    assert note.startswith("Runs on your data of No module.")


def test_a_run_that_crashed_is_replaced_once_the_study_has_ended_without_it(monkeypatch):
    crashing, mended = ({"modules": {"set": {"training.lr": lr}}} for lr in (0.002, 0.003))
    mirror = Mirror(ROOT, FOLDER)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ProgressLines, "__call__", lambda *_: 1 / 0)
        run_study(small_study(experiments=crashing))
    mirror.update()
    run_study(small_study(experiments=mended))
    mirror.update()
    runs = {run.info.status: run for run in live_runs(ROOT, "small")}
    assert [runs[each].data.tags["kind"] for each in ("FAILED", "FINISHED")] == ["replaced", "run"]
    assert runs["FAILED"].info.run_name == "(replaced) No module, lr = 0.002, seed 0"


@pytest.mark.slow
def test_a_melody_run_shows_its_tests_before_the_study_ends():
    write_mir1k(Path("mir1k"), ["amy", "ariel", "stool"])
    config = f0_config(
        "melody",
        {"name": "mir1k", "root": "mir1k"},
        split={"validation": ["ariel"], "test": ["stool"]},
        experiments={"modules": {"grid": {"model.temporal": ["none"]}}},
    )
    run_study(load_study(config), summarise=False)
    Mirror(ROOT, ROOT / "melody").update()
    (early,) = live_runs(ROOT, "melody")
    scores = run_study(load_study(config)).metrics.set_index("condition").overall_accuracy
    assert early.data.metrics["alone/test_overall_accuracy"] == pytest.approx(scores["alone"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bach10", "melody", "ensemble", "an4"])
def test_the_reference_results_can_be_browsed_and_each_filter_is_exact(name):
    shutil.copytree(REFERENCE / name, ROOT / "reference" / name)
    mirror = Mirror(ROOT, *study_folders(ROOT))
    mirror.update()
    while mirror.is_catching_up:
        mirror.update()
    found = filters_of(f"reference/{name}")
    assert all(found.values())
    names = [run.info.run_name for run in found["The trained runs"]]
    assert len(set(names)) == len(names)
    results = Results.load(REFERENCE / name)
    assert len(names) == len(results.summary["runs"])
    for experiment, rows in results.metrics.groupby("experiment"):
        trials = results.trials.runs[results.trials.experiment == experiment]
        shown = {run.data.tags.get("run") for run in found[f"Experiment {experiment}"]}
        assert shown - {None} == {*rows.run, *" ".join(trials).split()}


def test_tracking_that_cannot_write_stops_no_job(capsys):
    FOLDER.mkdir()
    (FOLDER / "started").write_text("a file, where a folder should be")
    (ROOT / "mlflow.db").unlink()
    (ROOT / "mlflow.db").mkdir()
    assert len(run_study(small_study()).summary["runs"]) == 2
    run_job(TrackJob(folder=FOLDER))
    assert "No result is lost. To catch it up: dcrf-bench track" in capsys.readouterr().err
    assert destination.is_behind(FOLDER)


def test_the_ui_refuses_an_empty_folder_and_a_port_that_it_cannot_have():
    with pytest.raises(SystemExit, match="holds no study"):
        main(["ui"])
    write_results(FOLDER)
    with pytest.raises(SystemExit, match="from 1 to 65535"):
        main(["ui", "--port=70000"])
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="in use"):
        main(["ui", f"--port={taken.getsockname()[1]}"])
