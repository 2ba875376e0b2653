import os
import subprocess
import sys
from contextlib import suppress

import pytest

from dcrf_bench.results.tables import Results
from dcrf_bench.results.tracking import local
from dcrf_bench.results.tracking.entries import entries
from dcrf_bench.results.tracking.store import sync_locally
from dcrf_bench.tasks.louder_voice.task import TASK
from tests.made_up_results import ACCURACY, write_results
from tests.results.mlflow_runs import client, live_runs


def track(folder, draw=lambda run, path: path.write_text(run), live=4):
    local.prepare(folder.parent)
    sync_locally(
        folder.parent, folder.name, list(entries(Results.load(folder), TASK.name_in_mlflow)), draw
    )
    runs = live_runs(folder.parent, folder.name)
    assert len(runs) == live
    return {run.data.tags.get("run"): run for run in runs}


def test_runs_are_logged_once_through_a_kill_and_a_changed_result(tmp_path):
    folder = write_results(tmp_path / "study")

    def killed(run, path):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track(folder, killed)
    first, mlflow = track(folder), client(tmp_path)
    run = first["none-0"]
    assert run.data.params["training.epochs"] == "500"
    assert "model.gamma" not in run.data.params
    assert run.data.metrics["test_accuracy_5dB"] == 0.70
    assert run.data.tags["commit"] == "abc123"
    assert (run.info.run_name, run.info.end_time - run.info.start_time) == ("none, seed 0", 1000)
    history = mlflow.get_metric_history(run.info.run_id, "validation_accuracy")
    assert sorted((point.step, point.value) for point in history) == [(10, 0.5), (20, 0.6)]
    artifacts = {artifact.path for artifact in mlflow.list_artifacts(run.info.run_id)}
    assert artifacts == {"overview.png", "weights.pt"}

    mlflow.set_tag(run.info.run_id, "mlflow.note.content", "my note")
    mlflow.update_run(run.info.run_id, name="my name")
    mlflow.set_tag(run.info.run_id, "hardware", "my desk")
    ours = mlflow.get_experiment(run.info.experiment_id).tags["mlflow.note.content"]
    mlflow.set_experiment_tag(run.info.experiment_id, "mlflow.note.content", f"Mine. {ours}")
    second = track(write_results(folder, ACCURACY | {"none": (0.5, 0.72)}))
    replaced = {name for name in first if first[name].info.run_id != second[name].info.run_id}
    assert replaced == {"none-0"}
    assert second["none-0"].data.metrics["test_accuracy_5dB"] == 0.5
    assert second["none-0"].data.tags["mlflow.note.content"] == "my note"
    assert second["none-0"].info.run_name == "my name"
    assert second["none-0"].data.tags["hardware"] == "my desk"
    note = mlflow.get_experiment(run.info.experiment_id).tags["mlflow.note.content"]
    assert note == f"Mine. {ours}"


def test_a_deleted_experiment_is_used_again_and_its_runs_stay_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    folder = write_results(tmp_path / "study")
    ours, mlflow = track(folder)["none-0"].info, client(tmp_path)
    mlflow.set_tag(ours.run_id, "mlflow.note.content", "my note")
    theirs = mlflow.create_run(ours.experiment_id, tags={"mlflow.user": "ben"}).info.run_id
    mlflow.delete_run(theirs)
    mlflow.delete_experiment(ours.experiment_id)

    with monkeypatch.context() as patch, suppress(SystemExit):
        patch.setattr(type(mlflow), "delete_run", lambda *_: sys.exit("killed"))
        track(folder)
    runs = track(folder)
    assert mlflow.get_run(theirs).info.lifecycle_stage == "deleted"
    assert runs["none-0"].data.tags["mlflow.note.content"] == "my note"
    assert {(r.info.user_id, r.data.tags["mlflow.user"]) for r in runs.values()} == {("ada", "ada")}

    mlflow.restore_run(theirs)
    mlflow.delete_run(runs["none-1"].info.run_id)
    assert track(folder).keys() == runs.keys() - {"none-1"} | {None}


def test_a_run_that_the_study_no_longer_has_is_marked_until_it_is_wanted_again(tmp_path):
    folder = write_results(tmp_path / "study")
    first = track(folder)
    client(tmp_path).set_tag(first["none-0"].info.run_id, "mine", "kept")
    for _ in range(2):
        later = track(write_results(folder, {"dcrf_t": ACCURACY["dcrf_t"]}))
    old = later["none-0"]
    assert (old.info.run_name, old.data.tags["kind"]) == ("(replaced) none, seed 0", "replaced")
    assert "in.modules" not in old.data.tags and "in.modules" in later["dcrf_t-0"].data.tags
    again = track(write_results(folder))["none-0"]
    assert (again.info.run_id, again.info.run_name) == (old.info.run_id, "none, seed 0")
    assert again.data.tags == first["none-0"].data.tags | {"mine": "kept"}


def test_a_deleted_run_stays_deleted_though_its_result_changes(tmp_path):
    folder = write_results(tmp_path / "study")
    deleted = track(folder)["none-0"].info.run_id
    client(tmp_path).delete_run(deleted)
    assert "none-0" not in track(write_results(folder, ACCURACY | {"none": (0.5, 0.72)}), live=3)
    client(tmp_path).restore_run(deleted)
    assert track(folder)["none-0"].data.metrics["test_accuracy_5dB"] == 0.5


def test_telemetry_is_off_outside_tests_and_ci():
    # MLflow turns it off by itself under pytest and CI, so the child inherits neither.
    check = (
        "import dcrf_bench.results.tracking, os;"
        "assert os.environ['MLFLOW_DISABLE_TELEMETRY'] == 'true';"
        "from mlflow.telemetry.utils import is_telemetry_disabled; print(is_telemetry_disabled())"
    )
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    done = subprocess.run([sys.executable, "-c", check], env=kept, capture_output=True, text=True)
    assert done.stdout.strip() == "True", done.stderr
