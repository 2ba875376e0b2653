"""A tiny study of each task, as a release stored it, with that release's answers in `answers/`.

They were trained on generated tones for a few steps, so their answers are fixed but not good.
To keep the archives small, they lack the cached features and the arrays behind the pictures.
"""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from dcrf_bench.cli import main
from dcrf_bench.prediction import predict
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import load_study, read_config
from dcrf_bench.workflow.running import run_job
from tests.studies import run_study

HERE = Path(__file__).parent
FOLDER = Path("results/lab")
TASKS = ("louder_voice", "melody", "ensemble", "speech")


@pytest.fixture(autouse=True)
def stored(task, tmp_path, monkeypatch):
    with tarfile.open(HERE / f"format2-{task}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def assert_holds(table, released, tolerance=1e-3):
    """A later release may add columns."""
    pd.testing.assert_frame_equal(
        table[released.columns], released, check_dtype=False, atol=tolerance, rtol=0
    )


@pytest.mark.parametrize("task", TASKS)
def test_it_opens_and_gives_a_report(task):
    results = Results.load(FOLDER)
    main(["report", str(FOLDER), "report"])
    best = results.metrics.query("split == 'test'")[results.measure.name].max()
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert (f"{100 * best:.1f}" if task == "speech" else f"{best:.3f}") in page


@pytest.mark.parametrize("task", ["melody", "ensemble"])
def test_where_training_has_changed_its_runs_are_kept_beside_the_new_ones(task):
    released = {path: path.read_bytes() for path in FOLDER.glob("runs/*/*")}
    again = run_study(load_study(read_config([Path("config.yaml"), Path("lab.yaml")])))
    assert not {path.parent.name for path in released} & set(again.metrics.run)
    assert {path: path.read_bytes() for path in released} == released


@pytest.mark.parametrize("task", ["louder_voice", "speech"])
def test_it_trains_nothing_again_and_its_weights_give_the_same_scores_and_frames(task):
    def run(job):
        assert job.rule != "train", f"{job.id} would be trained again"
        run_job(job)

    released = Results.load(FOLDER)
    scores = released.metrics[["run", "split", "condition", released.measure.name]]
    shutil.rmtree(FOLDER / "evaluations")
    study = load_study(read_config([Path("config.yaml"), Path("lab.yaml")]))
    assert_holds(run_study(study, run).metrics, scores)
    main(["export", "frames", str(FOLDER), "-o", "frames.csv"])
    assert_holds(pd.read_csv("frames.csv"), pd.read_csv("answers/frames.csv"))


@pytest.mark.parametrize("task", TASKS[:3])
def test_each_of_its_models_predicts_what_it_did(task):
    options = {"voices": 2} if task == "ensemble" else {}
    columns = ["time", "pitch_class" if task == "louder_voice" else "midi", "confidence"]
    for model in Results.load(FOLDER).metrics.temporal.unique():
        predict("answers/tones.wav", "lab", model, **options).to_csv("now.csv", index=False)
        released = pd.read_csv(f"answers/{model}.csv")[columns]
        assert_holds(pd.read_csv("now.csv"), released, tolerance=0.011)
