"""An installed wheel and the real Snakefile, on tiny recordings, with eight jobs at once."""

import os
import re
import shutil
import signal
import site
import subprocess
import sys
import time
import venv
from pathlib import Path

import pandas as pd
import pytest
import yaml
from filelock import FileLock

from dcrf_bench.common.files import read_json
from dcrf_bench.results.tables import Results
from dcrf_bench.workflow.restore import restore
from tests.results.mlflow_runs import live_runs
from tests.studies import write_custom

ROOT = Path(__file__).parents[2]
LOG = "\n--- the log ---\n"
SONGS = ("$(touch x) {a}", "it's; b", "c")
STUDY = {
    "study": "tiny",
    "dataset": {"name": "custom", "root": "my recordings"},
    "device": "cpu",
    "seeds": 2,
    "training": {"epochs": 2, "validate_every": 1, "segment_seconds": 0.5},
    "evaluation": {"sir_db": [2, 20]},
    "toy": None,
    "enabled": ["modules", "gamma_tuning"],
    "experiments": {
        "modules": {"grid": {"model.temporal": ["dcrf_t"]}},
        "gamma_tuning": {"tune": {"trials": 1, "seeds": 2}},
    },
}


def install(source, folder):
    """A new environment that has the package from `source`, and borrows our dependencies."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    pip = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([folder / "bin/python", *pip, "--ignore-installed", source], check=True)
    return packages / "dcrf_bench"


def start(folder, *arguments, cores=8, base=STUDY, **changes):
    (folder / "study.yaml").write_text(yaml.safe_dump(base | changes))
    command = [folder.parent / "env/bin/python", "-m", "snakemake", *arguments, f"--cores={cores}"]
    return subprocess.Popen(
        [*command, "--configfile=study.yaml"],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def snakemake(folder, *arguments, **changes):
    """The status, and the terminal's text followed by that of the log that it names."""
    process = start(folder, *arguments, **changes)
    shown = process.communicate()[0]
    named = re.search(r"The log is (\S+)", shown)
    return process.returncode, shown + (LOG + (folder / named[1]).read_text() if named else "")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study that was killed while it trained, and then finished."""
    top = tmp_path_factory.mktemp("lab")
    build = ["-m", "hatchling", "build", "--target=wheel", f"--directory={top}"]
    subprocess.run([sys.executable, *build], cwd=ROOT, check=True)
    install(next(top.glob("*.whl")), top / "env")
    folder = top / "a study"
    subprocess.run([top / "env/bin/dcrf-bench", "init", folder], check=True)
    write_custom(folder / "my recordings", SONGS)
    with start(folder) as first:
        while not list(folder.glob("results/tiny/started/train/*")):
            assert first.poll() is None, first.stdout.read()
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    status, log = snakemake(folder)
    assert status == 0, log
    assert str(ROOT / "workflow") not in log
    shown = log.partition(LOG)[0]
    assert len(shown.splitlines()) < 25, shown
    assert re.search(r"\d+ jobs done in .*\nThe report is ", shown), shown
    assert shown.endswith((folder / "reports/tiny/result.txt").read_text(encoding="utf-8")), shown
    assert "epoch 2/2, loss" in log.partition(LOG)[2]
    return folder


def test_every_stage_leaves_its_results(folder):
    metrics = pd.read_csv(folder / "results/tiny/metrics.csv", keep_default_na=False)
    test = metrics[(metrics.experiment == "modules") & (metrics.split == "test")]
    assert len(test.groupby(["temporal", "seed", "sir_db"])) == len(test) == 2 * 2

    pairs = pd.read_csv(folder / "results/tiny/pairs.csv.gz")
    assert set(pairs.song) == {SONGS[0], SONGS[2]}
    assert not (folder / "x").exists()
    pairs = pairs[pairs.split == "test"].groupby(["evaluation", "sir_db"])
    pooled = (pairs.correct.sum() / pairs.active.sum()).to_dict()
    assert pooled == pytest.approx(test.set_index(["evaluation", "sir_db"]).accuracy.to_dict())

    figures = {path.stem for path in (folder / "reports/tiny/figures").glob("*.pdf")}
    assert figures >= {"modules.sir", "gamma_tuning.trials", "transition_profile", "temperatures"}
    assert "No experiment sets a module" in (folder / "reports/index.html").read_text("utf-8")
    runs = live_runs(folder / "results", "tiny")
    assert sorted(run.data.tags["kind"] for run in runs) == ["run", "run", "search", "trial"]
    assert "my recordings" not in (folder / "results/tiny/study.json").read_text(encoding="utf-8")


def test_a_git_url_installs_the_same_files_as_the_wheel(folder, tmp_path):
    clone = tmp_path / "clone"
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(Path.is_file, ROOT.iterdir()):
        if path.name != ".git":
            shutil.copy(path, clone)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        subprocess.run(["git", *command], cwd=clone, check=True, capture_output=True)

    def contents(package):
        paths = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package): path.read_bytes() for path in paths if path.is_file()}

    from_git = contents(install(f"git+{clone.as_uri()}", tmp_path / "env"))
    assert Path("template/workflow/rules/runs.smk") in from_git
    assert from_git == contents(next(folder.parent.glob("env/lib/*/site-packages/dcrf_bench")))


def test_a_second_run_does_nothing_whatever_the_cores(folder):
    with (folder / "config.yaml").open("a") as config:
        config.write("# a comment\n")
    shown = snakemake(folder, cores=1, device="auto")[1]
    assert re.search(r"Nothing to be done(.|\n)*\ndCRF-T +\d\.\d+ ± ", shown), shown


@pytest.mark.slow
def test_a_copy_with_its_times_upside_down_trains_and_tests_nothing(folder):
    copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=shutil.copy)
    for path in copy.glob("results/tiny/evaluations/*"):
        os.utime(path, (1e9, 1e9))
    status, log = snakemake(copy)
    assert status == 0, log
    assert not re.search(": (Training|Evaluating|Caching|Tuning) ", log)
    runs = live_runs(copy / "results", "tiny")
    assert all(run.info.artifact_uri.startswith(copy.as_uri()) for run in runs)


@pytest.mark.slow
def test_damaged_weights_are_trained_again_to_the_same_numbers_and_one_mlflow_run(folder):
    record = next(folder.glob("results/tiny/runs/*-seed1-*/run.json"))
    metrics = folder / "results/tiny/metrics.csv"
    before = read_json(record)["curve"], metrics.read_bytes()
    os.truncate(record.with_name("weights.pt"), 100)
    status, log = snakemake(folder)
    assert status == 0, log
    assert log.count(": Training ") == 1
    assert (read_json(record)["curve"], metrics.read_bytes()) == before
    names = [run.data.tags.get("run") for run in live_runs(folder / "results", "tiny")]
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
        ({"split": {"test": ["c"]}}, "Checking the data"),
    ],
)
def test_a_finished_study_notices_a_change_that_it_cannot_plan_yet(folder, changes, first_job):
    assert first_job in snakemake(folder, "--dry-run", **changes)[1]


@pytest.mark.parametrize("target", ["reports/index.html", "results/tiny/metrics.csv"])
def test_a_named_target_notices_a_change_too(folder, target):
    log = snakemake(folder, target, "--dry-run", training=STUDY["training"] | {"epochs": 3})[1]
    assert "Tuning round" in log
    assert "Writing reports/tiny/index.html" in log


@pytest.mark.slow
@pytest.mark.parametrize("target", ["collect", "report", "reports/tiny/figures/modules.sir.pdf"])
def test_a_rule_or_a_figure_as_the_target_notices_edited_labels(folder, target):
    copy = shutil.copytree(folder, folder.with_name("edited"), dirs_exist_ok=True)
    (copy / "my recordings/0-0.csv").write_text("start,end,midi\n0,1,60\n")
    assert "Checking the data" in snakemake(copy, target, "--dry-run")[1]


@pytest.mark.slow
def test_a_target_of_another_study_is_refused(folder):
    status, log = snakemake(folder, "results/tiny/metrics.csv", study="other")
    assert status != 0
    assert "Is a --configfile missing?" in log


@pytest.mark.slow
def test_a_cut_table_and_a_lost_figure_are_made_again(folder):
    metrics, figure = folder / "results/tiny/metrics.csv", "reports/tiny/figures/modules.sir.pdf"
    whole = metrics.read_bytes()
    metrics.write_bytes(b"".join(whole.splitlines(keepends=True)[:-1]))
    (folder / figure).unlink()
    status, log = snakemake(folder, figure)
    assert status == 0, log
    assert (metrics.read_bytes(), (folder / figure).exists()) == (whole, True)
    assert not re.search(": (Training|Evaluating) ", log)


def test_two_configfile_options_are_both_read_and_what_is_inherited_is_named(folder):
    first = "enabled: [streams_parts]\nexperiments: {streams_parts: {cases: {No CRF: {}}}}"
    (folder / "first.yaml").write_text(first)
    without = {key: value for key, value in STUDY.items() if key != "enabled"}
    log = snakemake(folder, "--dry-run", "--configfile", "first.yaml", base=without)[1]
    assert "streams_parts.cases also inherits Whole model; One stream" in log
    assert "Training dcrf_streams" in log


def test_a_dry_run_in_a_moved_and_damaged_study_changes_no_file(folder):
    copy = shutil.copytree(folder, folder.with_name("moved"))
    os.truncate(next(copy.glob("results/tiny/runs/*/weights.pt")), 100)

    def files():
        paths = [*copy.glob("results/**/*"), *copy.glob("reports/**/*")]
        return {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths}

    before = files()
    assert "weights.pt is damaged" in snakemake(copy, "--dry-run")[1]
    assert files() == before


def test_a_restored_study_trains_only_the_runs_that_its_pictures_need(folder):
    restored = folder / "results/restored"
    restore(Results.load(folder / "results/tiny"), restored)
    for name in ("checks", "manifests", "proposals"):  # so that a dry run can plan to the end
        shutil.rmtree(restored / name, ignore_errors=True)
        shutil.copytree(folder / "results/tiny" / name, restored / name, copy_function=shutil.copy)
    log = snakemake(folder, "--dry-run", study="restored")[1]
    assert re.findall(r": Training \w+-(seed\d)", log) == ["seed0"]


@pytest.mark.slow
def test_a_restored_run_is_trained_again_if_only_the_end_of_a_search_shows_the_need(folder):
    tuned = STUDY["experiments"]["modules"] | {"use_tuned": ["gamma_tuning"]}
    search = {"tune": {"trials": 1, "seeds": 2, "test": False}}
    experiments = {"gamma_tuning": search, "modules": tuned}
    changes = {"study": "late", "enabled": list(experiments), "experiments": experiments}
    restore(Results.load(folder / "results/tiny"), folder / "results/late")
    status, log = snakemake(folder, **changes)
    assert status == 0, log
    assert re.findall(r": Training \w+-(seed\d)", log) == ["seed0"]
    before, after = (Results.load(folder / "results" / name).metrics for name in ("tiny", "late"))
    assert list(after.accuracy) == list(before.accuracy[before.experiment == "modules"])


def test_a_study_that_is_running_is_not_started_twice(folder):
    with FileLock(folder / "results/tiny/.lock"):
        status, log = snakemake(folder, seeds=3)
    assert status != 0
    assert "Another Snakemake is running" in log
    assert not list(folder.glob("results/tiny/runs/*seed2*"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"gama": 1}}, "model.gama: unknown setting"),
        ({"split": {"test": ["d"]}, "toy": {}}, "split.test: there is no song 'd'"),
    ],
)
def test_the_checks_stop_the_workflow_before_any_other_job(folder, changes, message):
    status, log = snakemake(folder, study="bad", **changes)
    assert status != 0
    assert message in log.partition(LOG)[0]
    assert "client.py" not in log.partition(LOG)[0]
    assert "most recent call last" not in log
    assert not list(folder.glob("results/bad/*/*"))
