"""Kills, full disks, damage, divergence, moves and awkward names."""

import os
import re
import resource
import shutil
import signal
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import pandas as pd
import pytest
import torch

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.results.tables import table_files
from dcrf_bench.workflow.current import Backlog, recover
from dcrf_bench.workflow.jobs import DivergenceJob, TrackJob
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.rules.report import write_report
from dcrf_bench.workflow.running import run_job
from tests.results.mlflow_runs import live_runs
from tests.studies import run_study, small_study, write_custom

FOLDER = Path("results/small")
SEARCH = {"search": {"model.gamma": {"low": 0.5, "high": 2}}, "trials": 1, "seeds": 1}
ROOM = {"evaluation.conditions": {"clean": {}, "room": {"reverb_seconds": 0.1}}}
STUDY = small_study(
    enabled=["all"],
    experiments={"all": {"set": ROOM, "tune": SEARCH, "costs": True}},
    toy={"seeds": 1, "chains": {"basic": {}}},
)
RUN = {"train", "evaluate", "cost"}  # a run that is trained again is measured again
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def finish(run=run_job):
    results = run_study(STUDY, run)
    run(TrackJob(folder=FOLDER, id=""))
    return results


def tables():
    return {name: (FOLDER / name).read_bytes() for name in table_files("pairs").values()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_custom(Path("recordings"))
        write_report(finish(), Path("report"))
        recover(FOLDER)
        return folder, tables()


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_custom(Path("recordings"))


@pytest.fixture
def copied(unbroken, tmp_path, monkeypatch):
    shutil.copytree(unbroken[0], tmp_path / "a 50% cöpy", copy_function=shutil.copy)
    monkeypatch.chdir(tmp_path / "a 50% cöpy")


def in_a_child(work, sabotage):
    """Returns the child's exit code: 0, -9 if it was killed, or 1 if it raised."""
    if (child := os.fork()) == 0:
        try:
            sabotage()
            work()
        except BaseException:
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kill_at_write(count):
    """SIGKILL while a file is half written, after so many whole ones."""
    real, written = os.fsync, []

    def fsync(descriptor):
        if len(written) == count:
            for scratch in Path().rglob(f".part-{os.getpid()}.*"):
                os.truncate(scratch, scratch.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        written.append(real(descriptor))

    os.fsync = fsync


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_full_disk_and_then_kills_in_every_stage_change_no_number(unbroken, fresh):
    struck = set()

    def survive(work, rule):
        if rule not in struck:
            assert in_a_child(work, fill_the_disk) == 1, rule
            assert in_a_child(work, lambda: kill_at_write(0)) == -9, rule
            if rule in ("train", "evaluate", "propose", "collect"):  # these write several files
                assert in_a_child(work, lambda: kill_at_write(1)) == -9, rule
        struck.add(rule)
        work()

    results = finish(lambda job: survive(lambda: run_job(job), job.rule))
    survive(lambda: write_report(results, Path("report")), "report")
    assert len(struck) == 13
    assert tables() == unbroken[1]
    accuracies = "report/tables/all.5dB.csv"
    assert Path(accuracies).read_bytes() == (unbroken[0] / accuracies).read_bytes()
    assert len(live_runs(Path("results"), "small")) == 3


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("pattern", "rules"),
    [
        ("features/*.npz", {"features"}),
        ("runs/*/weights.pt", RUN),
        ("runs/*/run.json", RUN),
        ("evaluations/*.npz", {"evaluate"}),
    ],
)
def test_a_damaged_file_is_rebuilt_and_a_copy_redoes_nothing_else(unbroken, copied, pattern, rules):
    damaged = next(FOLDER.glob(pattern))
    if damaged.suffix == ".pt":  # its middle may be padding
        damaged.write_bytes(damaged.read_bytes().replace(b"dcrf_t", b"dcrf_u"))
    else:
        flip_a_byte(damaged)
    done = set()
    run_study(STUDY, lambda job: (done.add(job.rule), run_job(job)))
    assert done - {"check", "manifest", "collect", "illustrate"} == rules
    assert tables() == unbroken[1]


def change_a_digit(path):
    path.write_bytes(re.sub(rb'(accuracy": 0\.)\d', rb"\g<1>99", path.read_bytes(), count=1))


@pytest.mark.parametrize(
    ("pattern", "harm", "rules"),
    [
        ("evaluations/*.npz", Path.unlink, {"evaluate"}),
        ("evaluations/*.json", change_a_digit, {"evaluate"}),
        ("evaluations/*.json", lambda path: path.write_text("{}"), {"evaluate"}),
        ("runs/*/run.json", change_a_digit, RUN),
        ("runs/*/weights.pt", Path.unlink, RUN),
        ("runs/*/weights.pt", lambda path: torch.save({"format": 2}, path), RUN),
        ("costs/*.json", lambda path: shutil.copy(next(FOLDER.glob("toy/*")), path), {"cost"}),
    ],
)
def test_a_file_that_reads_well_but_is_wrong_or_is_gone_is_made_again(
    unbroken, copied, pattern, harm, rules
):
    recover(FOLDER)
    harm(next(FOLDER.glob(pattern)))
    done = set()
    run_study(STUDY, lambda job: (done.add(job.rule), run_job(job)))
    assert done - {"check", "manifest", "collect", "illustrate"} == rules
    assert tables() == unbroken[1]


def drop_the_last_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def test_summaries_are_stale_after_a_job_ran_again_under_its_id(copied):
    write_report(finish(), Path("report"))
    next(FOLDER.glob("evaluations/*.json")).unlink()
    run_study(STUDY, summarise=False)
    assert Backlog(Plan(STUDY)).stale_summaries(Path("report")) >= {"collect", "report", "track"}


def test_a_summary_that_is_harmed_is_stale_and_is_never_read(copied):
    report = Path("report")
    write_report(finish(), report)
    main(["report", "results", "."])
    assert Backlog(Plan(STUDY)).stale_summaries(report) == set()
    for path, harm, rule in [
        (FOLDER / "metrics.csv", drop_the_last_line, "collect"),
        (FOLDER / "pairs.csv.gz", lambda path: os.truncate(path, 100), "collect"),
        (FOLDER / "curves.csv", Path.unlink, "collect"),
        (FOLDER / "study.json", change_a_digit, "collect"),
        (FOLDER / "illustrations.npz", flip_a_byte, "illustrate"),
        (report / "figures/all.trials.pdf", Path.unlink, "report"),
        (Path("index.html"), Path.unlink, "overview"),
        (FOLDER.parent / "mlflow.db", Path.unlink, "track"),
    ]:
        whole = path.read_bytes()
        harm(path)
        assert rule in Backlog(Plan(STUDY)).stale_summaries(report), path
        if path.parent == FOLDER:
            with pytest.raises(SystemExit, match=path.name):
                main(["report", str(FOLDER), "another"])
        path.write_bytes(whole)


@pytest.mark.parametrize("name", ["0-0.csv", "0-0.wav", "manifest.csv"])
def test_data_that_is_edited_during_a_run_leaves_nothing_behind(unbroken, fresh, name):
    path = Path("recordings", name)
    clean = path.read_bytes()

    def editing(job):
        if job.rule == "features" and job.song.id == "one":
            if name == "0-0.csv":
                notes = pd.read_csv(path)
                notes.assign(midi=notes.midi + 1).to_csv(path, index=False)
            elif name == "0-0.wav":
                shutil.copy(path.with_stem("1-0"), path)
            else:
                path.write_bytes(clean.replace(b"one,", b"four,"))
        run_job(job)

    with pytest.raises(InputError, match="'one' was changed while the study ran"):
        run_study(STUDY, editing)
    path.write_bytes(clean)
    run_study(STUDY)
    assert tables() == unbroken[1]


def test_damage_that_shows_only_in_use_is_rebuilt_too(unbroken, fresh):
    def damaging(job):
        if job.rule == "train":
            flip_a_byte(job.train[0])
            job.output.with_name("checkpoint.pt").write_bytes(b"PK half a checkpoint")
        run_job(job)

    with pytest.raises(InputError, match="met a damaged file"):
        run_study(STUDY, damaging)
    next(FOLDER.glob("runs/*/checkpoint.pt")).write_bytes(b"PK half a checkpoint")
    (FOLDER / "optuna.db").write_bytes(b"not a database")
    run_study(STUDY)
    assert tables() == unbroken[1]


def test_mlflow_finds_its_pictures_in_a_moved_folder(unbroken, copied):
    before = {run.info.run_id for run in live_runs(unbroken[0] / "results", "small")}
    main(["track", str(FOLDER)])
    runs = live_runs(Path("results"), "small")
    assert {run.info.run_id for run in runs} == before
    (uri,) = (run.info.artifact_uri for run in runs if run.data.tags["kind"] == "run")
    picture = Path(unquote(urlparse(uri).path)) / "overview.png"
    assert picture.is_relative_to(Path.cwd())
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_run_that_diverges_fails_by_name_and_is_in_no_mean(fresh):
    grid = {"model.temporal": ["dcrf_t", "none", "none_viterbi"], "training.lr": [1e37, 0.01]}
    search = {"search": {"training.lr": {"low": 1e37, "high": 2e37}}, "trials": 1, "seeds": 1}
    experiments = {
        "rates": {"grid": grid, "costs": True},
        "search": {"set": {"model.temporal": "none"}, "tune": search},
    }
    training = {"transition_lr_factor": 1, "epochs": 20, "validate_every": 10}
    results = run_study(
        small_study(enabled=[*experiments], experiments=experiments, training=training)
    )
    diverged = {each["run"] for each in results.summary["diverged"]}
    assert len(diverged) == 4
    assert diverged.isdisjoint(results.metrics.run)
    assert results.metrics.query("experiment == 'rates'").variant.nunique() == 3
    write_report(results, Path("report"))
    page = Path("report/index.html").read_text(encoding="utf-8")
    with pytest.raises(InputError) as failure:
        run_job(DivergenceJob(folder=FOLDER, id=""))
    assert all(run in page and run in str(failure.value) for run in diverged)


def test_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    songs, voices = ("'=1+1", "../../up $(x)", "<b>50% a_b"), ("=cmd()", "background", "NA")
    write_custom(Path("recordings"), songs, voices)
    cases = {"@SUM(1) <i>": {}, "$a^2$ & b": {"model.temporal": "none"}}
    conditions = {"evaluation.conditions": {"a": {"title": "=A1"}, "b": {"interferers": 2}}}
    study = small_study(enabled=["a"], experiments={"a": {"cases": cases, "set": conditions}})
    results = run_study(study)
    write_report(results, Path("report"))
    main(["export", "pairs", str(FOLDER), "-o", "report/tables/export.csv"])

    assert set(results.items.song) == set(songs[:2])
    assert set(results.items.target_voice) == set(voices)
    assert set(results.metrics.variant) == set(cases)
    assert {path.name for path in tmp_path.iterdir()} == {"recordings", "results", "report"}
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;50%" in page
    assert "<b>" not in page
    assert "<i>" not in page
    latex = Path("report/tables/a.5dB.tex").read_text(encoding="utf-8")
    assert r"\$a\textasciicircum{}2\$" in latex
    for path in [*FOLDER.glob("*.csv*"), *Path("report/tables").glob("*.csv")]:
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False).stack()
        assert not cells.str.match("[=@]").any(), path
