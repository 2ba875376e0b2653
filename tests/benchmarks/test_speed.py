import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from dcrf_bench.benchmarks import page, race, targets
from dcrf_bench.benchmarks.cases import Case, Work
from dcrf_bench.benchmarks.contestants import ALGORITHM_1, OURS, Contestant
from dcrf_bench.benchmarks.race import Effort
from dcrf_bench.benchmarks.record import Run
from dcrf_bench.cli import main

THETA = Case(Work.THETA, 2, 6, 4)
ABSENT = Contestant("dynamax", {Work.THETA: "no_such_library:theta"})

BARE_NODE = """
from dcrf_bench.benchmarks import race, speed, targets
from dcrf_bench.benchmarks.cases import Case, Work
from dcrf_bench.benchmarks.contestants import ALGORITHM_1

works = Work.THETA, Work.STEP
targets.TARGETS = [targets.Target(Case(work, 2, 6, 36), (ALGORITHM_1,), {}) for work in works]
targets.SWEEPS = race.CONTESTANTS = ()
speed.main([])
"""


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    goals = [targets.Target(THETA, (peer,), {"cpu": 2}) for peer in (ALGORITHM_1, ABSENT)]
    monkeypatch.setattr(targets, "TARGETS", goals)
    monkeypatch.setattr(targets, "LINEAR", [THETA])
    lines = [targets.Sweep(axis, (2, 4, 6), (2, 6, 4)) for axis in ("frames", "states")]
    monkeypatch.setattr(targets, "SWEEPS", lines)
    monkeypatch.setattr(targets, "WORKS", [Work.THETA])
    monkeypatch.setattr(race, "CONTESTANTS", [OURS, ALGORITHM_1])
    for effort in "FOR_TARGETS", "FOR_SWEEPS":
        monkeypatch.setattr(race, effort, Effort(1, 1, 0, limit_seconds=60))


def speed(folder, *options):
    main(["speed", "--backend", "torch", "--output", str(folder), *options])


def test_a_run_is_stored_drawn_and_redrawn(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(targets, "reason_to_skip", lambda case, *_: "too big" * (case.states > 4))
    speed(tmp_path)
    assert "dynamax (Θ): No module named 'no_such_library'" in capsys.readouterr().out
    run = Run.load(tmp_path)
    assert len(run.cases) == 6
    assert run.at(THETA)[OURS.name].regime == "rescaled float64"
    assert run.at(THETA)[ALGORITHM_1.name].difference < 1e-4
    assert list(run.timed(replace(THETA, states=6))) == [OURS.name]
    written = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert "| dynamax | missing |" in written
    assert "| Θ at 2 × 6 × 6 | Algorithm 1 | skipped: too big |" in written

    for path in tmp_path.iterdir():
        if path.suffix != ".json":
            path.unlink()
    speed(tmp_path, "--redraw")
    assert (tmp_path / "README.md").read_text(encoding="utf-8") == written
    for plot in "time", "memory":
        assert f"({plot}.png)" in written
        assert (tmp_path / f"{plot}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{plot}.pdf").read_bytes().startswith(b"%PDF")

    speed(tmp_path, "--quick")
    assert Run.load(tmp_path).cases == [THETA, replace(THETA, frames=60)]
    assert {path.name for path in tmp_path.iterdir()} == {"README.md", "measurements.json"}


def test_only_a_runs_own_files_are_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    folder = shutil.copytree(Path(__file__).parents[2] / "docs/speed", tmp_path / "earlier")
    monkeypatch.setattr(race, "measure", lambda *_: sys.exit("measuring"))
    (folder / "README.md").write_text("My project")
    with pytest.raises(SystemExit, match=r"README\.md was not written by"):
        speed(folder)
    (folder / "README.md").write_text(page.whole(Run.load(folder), ["time", "memory"]), "utf-8")
    with pytest.raises(SystemExit, match="measuring"):
        speed(folder)

    def measure(setup, run, quick):
        run.conditions = stored.conditions | {"sweep_limit_seconds": None}

    stored = Run.load(folder)
    monkeypatch.setattr(race, "measure", measure)
    (folder / "time.png").write_text("my photograph")
    (folder / "README.md").write_text("My project")
    speed(folder, "--quick", "--force")
    speed(folder, "--quick")
    assert {p.name for p in folder.iterdir()} == {"README.md", "measurements.json", "time.png"}


def test_a_disagreement_fails_the_command_and_writes_nothing(tmp_path, monkeypatch):
    peer = Contestant("wrong", {Work.NLL: "tests.benchmarks.stand_ins:transposing"})
    monkeypatch.setattr(targets, "TARGETS", [targets.Target(Case(Work.NLL, 2, 40, 4), (peer,), {})])
    with pytest.raises(SystemExit, match="wrong differs from the layer"):
        speed(tmp_path, "--quick")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--redraw"], "holds no stored run"),
        (["--memory-limit", "0"], "must be positive"),
        (["--backend", "triton"], "no triton backend for"),
    ],
)
def test_bad_options_are_named(tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        speed(tmp_path, *options)


def test_measuring_needs_only_torch_and_numpy(tmp_path):
    for name in "numba", "pydantic", "pandas", "matplotlib", "seaborn", "scipy", "librosa":
        (tmp_path / f"{name}.py").write_text(f"raise ImportError('no {name} here')")
    done = subprocess.run(
        [sys.executable, "-c", BARE_NODE],
        cwd=tmp_path,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "No plots were drawn" in done.stdout
    run = Run.load(tmp_path / "reports/speed")
    assert run.missing == {
        "the numba backend": "no numba here",
        "dcrf-bench (training step)": "no pydantic here",
    }
    assert [found.contestant for found in run.measurements] == [OURS.name, ALGORITHM_1.name]
