"""The real Snakefile on tiny recordings, with eight jobs at once and nothing cached."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from filelock import FileLock

from dcrf_bench.files import read_json
from dcrf_bench.results import Results
from dcrf_bench.stages.restore import restore
from tests.fixtures import BACH10_SONGS, write_bach10
from tests.tracking.mlflow_runs import live_runs

ROOT = Path(__file__).parents[2]
STUDY = {
    "study": "tiny",
    "dataset": {"name": "bach10", "root": "my recordings"},
    "split": {"test": [BACH10_SONGS[0]]},
    "device": "cpu",
    "seeds": 2,
    "training": {"epochs": 2, "validate_every": 1, "segment_seconds": 0.5},
    "evaluation": {"sir_db": [2, 20]},
    "toy": {"seeds": 1},
    "enabled": ["modules", "gamma_tuning"],
    "experiments": {"gamma_tuning": {"tune": {"trials": 1, "seeds": 2}}},
}


def snakemake(folder, *arguments, cores=8, **changes):
    (folder / "study.yaml").write_text(yaml.safe_dump(STUDY | changes))
    command = [sys.executable, "-m", "snakemake", *arguments, f"--cores={cores}"]
    done = subprocess.run(
        [*command, "--configfile=study.yaml"],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")},
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a study")
    for name in ("workflow", "profiles"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    write_bach10(folder / "my recordings", songs=3, seconds=1)
    status, log = snakemake(folder)
    assert status == 0, log
    return folder


def test_every_stage_leaves_its_results(folder):
    metrics = pd.read_csv(folder / "results/tiny/metrics.csv", keep_default_na=False)
    test = metrics[(metrics.experiment == "modules") & (metrics.split == "test")]
    assert len(test.groupby(["temporal", "seed", "sir_db"])) == len(test) == 5 * 2 * 2

    pairs = pd.read_csv(folder / "results/tiny/pairs.csv.gz")
    pairs = pairs[pairs.split == "test"].groupby(["evaluation", "sir_db"])
    assert set(pairs.size()) == {12}
    pooled = (pairs.correct.sum() / pairs.active.sum()).to_dict()
    assert pooled == pytest.approx(test.set_index(["evaluation", "sir_db"]).accuracy.to_dict())

    figures = {path.stem for path in (folder / "reports/tiny/figures").glob("*.pdf")}
    assert figures >= {"modules.sir", "gamma_tuning.trials", "transition_profile", "temperatures"}
    runs = live_runs(folder / "results", "tiny")
    assert sorted(run.data.tags["kind"] for run in runs) == ["run"] * 10 + ["search", "trial"]
    assert "my recordings" not in (folder / "results/tiny/study.json").read_text(encoding="utf-8")


def test_a_second_run_does_nothing_whatever_the_cores(folder):
    with (folder / "config.yaml").open("a") as config:
        config.write("# a comment\n")
    assert "Nothing to be done" in snakemake(folder, cores=1, device="auto")[1]


def test_a_forced_rerun_gives_the_same_numbers_and_one_mlflow_run(folder):
    record = next(folder.glob("results/tiny/runs/dcrf-seed1-*/run.json"))
    before = read_json(record)["curve"], (folder / "results/tiny/metrics.csv").read_bytes()
    status, log = snakemake(folder, "all", "--forcerun", str(record.relative_to(folder)))
    assert status == 0, log
    assert log.count(": Training ") == 1
    assert (
        read_json(record)["curve"],
        (folder / "results/tiny/metrics.csv").read_bytes(),
    ) == before
    names = [run.info.run_name for run in live_runs(folder / "results", "tiny")]
    assert names.count(record.parent.name) == 1


def test_one_more_variant_trains_only_itself_even_without_the_feature_cache(folder):
    cache = folder / "results/tiny/features"
    cache.rename(folder / "set aside")
    experiments = STUDY["experiments"] | {"more": {"grid": {"model.gamma": [1, 2]}, "seeds": 1}}
    enabled = [*STUDY["enabled"], "more"]
    _, log = snakemake(folder, "--dry-run", experiments=experiments, enabled=enabled)
    (folder / "set aside").rename(cache)
    assert (log.count(": Training "), log.count(": Evaluating ")) == (1, 1), log


@pytest.mark.parametrize(
    ("changes", "first_job"),
    [
        ({"training": STUDY["training"] | {"epochs": 3}}, "Tuning round"),
        ({"split": {"test": [BACH10_SONGS[1]]}}, "Listing and splitting"),
    ],
)
def test_a_finished_study_notices_a_change_that_it_cannot_plan_yet(folder, changes, first_job):
    assert first_job in snakemake(folder, "--dry-run", **changes)[1]


def test_a_restored_study_trains_only_the_runs_that_its_pictures_need(folder):
    restore(Results.load(folder / "results/tiny"), folder / "results/copy")
    for name in ("manifests", "proposals"):  # so that a dry run can plan to the end
        shutil.copytree(
            folder / "results/tiny" / name,
            folder / "results/copy" / name,
            copy_function=shutil.copy,
        )
    trained = re.findall(
        r": Training \w+-(seed\d)", snakemake(folder, "--dry-run", study="copy")[1]
    )
    assert trained == ["seed0"] * 5


def test_a_study_that_is_running_is_not_started_twice(folder):
    with FileLock(folder / "results/tiny/.lock"):
        status, log = snakemake(folder, seeds=3)
    assert status != 0
    assert "Another Snakemake is running" in log
    assert not list(folder.glob("results/tiny/runs/*seed2*"))


def test_bad_settings_stop_the_workflow_before_any_job(folder):
    status, log = snakemake(folder, study="bad", model={"gama": 1})
    assert status != 0
    assert "model.gama: unknown setting" in log
    assert "Traceback" not in log
    assert not (folder / "results/bad").exists()
