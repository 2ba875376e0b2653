"""A whole study folder of each format, with its own Snakefile, settings, profile and model."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import FORMAT
from dcrf_bench.prediction import predict
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import load_study, read_config
from dcrf_bench.workflow.running import run_job
from tests.results.mlflow_runs import client, live_runs
from tests.studies import run_study

HERE = Path(__file__).parent
FOLDER = Path("results/lab")


@pytest.fixture(params=range(1, FORMAT + 1), autouse=True)
def stored(request, tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / f"format{request.param}-folder.zip", tmp_path / "lab")
    monkeypatch.chdir(tmp_path / "lab")


def go_on():
    """The systems that had to be trained."""
    trained = []

    def run(job):
        trained.extend([job.settings.model.temporal] if job.rule == "train" else [])
        run_job(job)

    run_study(load_study(read_config([Path("config.yaml"), Path("lab.yaml")])), run)
    return trained


def notes():
    """A run that only lent its weights to another was not tracked then, and so has none."""
    tags, note = (run.data.tags for run in live_runs(Path("results"), "lab")), "mlflow.note.content"
    return {each["dcrf_bench.key"]: each[note] for each in tags if note in each}


@pytest.mark.slow
def test_it_goes_on_with_nothing_done_again_and_keeps_its_notes():
    def snakemake():
        command = [sys.executable, "-m", "snakemake", "--cores=2", "--configfile=lab.yaml"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr + max(Path(".snakemake/log").iterdir()).read_text()

    before = {name: pd.read_csv(FOLDER / name) for name in ("metrics.csv", "trials.csv", "toy.csv")}
    assert (noted := notes())
    assert not re.search(": (Training|Evaluating|Measuring|Tuning|Studying) ", snakemake())
    for name, table in before.items():
        pd.testing.assert_frame_equal(pd.read_csv(FOLDER / name), table, check_like=True)
    assert notes() == noted
    assert Path("reports/lab/index.html").exists()
    assert "Nothing to be done" in snakemake()


def test_its_mlflow_runs_get_names_and_durations_and_keep_what_the_user_wrote():
    noted, (first, *_) = notes(), live_runs(Path("results"), "lab")
    mlflow = client(Path("results"))
    mlflow.update_run(first.info.run_id, name="my favourite")
    mlflow.set_tag(first.info.run_id, "chosen", "by me")
    mlflow.set_experiment_tag(first.info.experiment_id, "mlflow.note.content", "My study")
    main(["track", str(FOLDER)])
    assert notes() == noted
    runs = {run.info.run_name: run for run in live_runs(Path("results"), "lab")}
    assert runs["my favourite"].data.tags["chosen"] == "by me"
    mine = runs["mine, seed 0"]
    assert mine.info.end_time - mine.info.start_time == round(1000 * mine.data.metrics["seconds"])
    note = mlflow.get_experiment(first.info.experiment_id).tags["mlflow.note.content"]
    assert note.startswith("My study\n\nRuns on your data")


def test_a_users_model_is_trained_again_only_after_an_edit():
    assert go_on() == []
    torch.save(torch.ones(60), "gains.pt")
    assert go_on() == ["mine"]


def test_a_file_that_was_edited_before_the_upgrade_is_noticed():
    torch.save(torch.ones(60), "gains.pt")
    os.utime("gains.pt", (time.time() + 3600,) * 2)
    assert go_on() == ["mine"]


def test_its_own_model_predicts_from_another_folder_until_it_is_edited(monkeypatch):
    monkeypatch.chdir("..")
    arguments = "lab/recordings/0-0.wav", "lab/results/lab", "mine"
    assert predict(*arguments).attrs["run"].startswith("mine-seed0")
    Path("lab/helper.py").write_text("def sharpen(scores, power): return scores")
    with pytest.raises(InputError, match="no longer the code of this run"):
        predict(*arguments)


@pytest.mark.parametrize("name", ["metrics", "curves", "toy"])
def test_a_table_without_its_last_row_is_refused(name):
    path = FOLDER / f"{name}.csv"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match=f"{name}.csv is damaged"):
        getattr(Results.load(FOLDER), name)
