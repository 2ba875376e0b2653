"""`training.start_from`, and the shipped models as rows."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import torch

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction.choosing import load_file, shipped_model
from dcrf_bench.results.weights import load_weights
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.training import checkpoints
from dcrf_bench.workflow.rules.report import write_report
from dcrf_bench.workflow.running import run_job
from tests.f0_fixtures import f0_config, write_mir1k
from tests.studies import run_study, small_study, write_custom

SHIPPED = shipped_model("melody").stored


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_mir1k(Path("mir1k"))


def melody(start="shipped", systems=("dcrf",), units=32, test="stool", lr=1e-3, **changes):
    config = f0_config(
        "melody",
        {"name": "mir1k", "root": "mir1k"},
        split={"validation": ["ariel"], "test": [test]},
        model={"units": units, "phrase_units": 48},
        training={"start_from": start, "segments_per_epoch": 4, "lr": lr},
        evaluation={"conditions": {"band": {}}},
        experiments={"modules": {"grid": {"model.temporal": list(systems)}}},
        **changes,
    )
    return load_study(config)


def weights_of(results, system):
    run = results.metrics.run[results.metrics.temporal == system].iloc[0]
    return load_weights(results.folder / "runs" / run / "weights.pt")


def test_the_fine_tuned_rows_stand_beside_the_untouched_one():
    results = run_study(melody(systems=["shipped", "dcrf", "bilstm"], lr=1e-5))
    torch.testing.assert_close(weights_of(results, "shipped"), SHIPPED.weights, rtol=0, atol=0)
    for system, part in (("dcrf", ""), ("bilstm", "front_end.")):
        found = weights_of(results, system)
        moves = [
            (found[k] - v).abs().max() for k, v in SHIPPED.weights.items() if k.startswith(part)
        ]
        assert 0 < max(moves) < 1e-3
    write_report(results, Path("report"))
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert (
        "The shipped model was trained on MIR-1K with rendered songs (Ani, Kenshin, abjones, amy,"
        in page
    )
    assert "gives the fine-tuned bilstm its front end alone" in page
    assert "are too high" not in page

    main(["export", "model", "results/melody", "--model", "dcrf", "-o", "a.safetensors"])
    seen = load_file(Path("a.safetensors")).stored.header.card.seen
    assert [len(each.train) for each in seen] == [31, 31, 1]


def test_the_shipped_row_keeps_its_settings_and_a_test_on_its_singers_is_remarked_on():
    results = run_study(melody(None, ["shipped"], units=4, test="amy", seeds=3))
    assert set(results.metrics.total_parameters) == {175_751}
    assert set(results.metrics.seed) == {0}
    assert (
        "was trained or chosen on amy, which this study tests on" in results.summary["remarks"][0]
    )


def planned(study):
    """Return the ids of its runs, none of which is trained."""
    jobs = []

    def put_off(job):
        (jobs.append if job.rule in ("train", "evaluate") else run_job)(job)

    run_study(study, put_off, summarise=False)
    return {job.id for job in jobs if job.rule == "train"}


def test_a_runs_id_follows_the_files_contents_and_not_its_name():
    shutil.copy(SHIPPED.path, "a.safetensors")
    ids = planned(melody())
    assert planned(melody("a.safetensors")) == ids != planned(melody(None))
    weights = {name: 2 * value for name, value in SHIPPED.weights.items()}
    other = type(SHIPPED)(SHIPPED.path, SHIPPED.header, weights)
    Path("a.safetensors").write_bytes(other.to_bytes())
    assert planned(melody("a.safetensors")) != ids
    assert planned(melody(systems=["pyin"])) == planned(melody(None, ["pyin"]))

    shutil.copy(shipped_model("ensemble").stored.path, "a.safetensors")
    with pytest.raises(InputError, match="is a model of the task ensemble, not melody"):
        planned(melody("a.safetensors"))


@pytest.mark.parametrize("system", ["dcrf", "none_viterbi"])
def test_a_model_that_does_not_fit_is_refused_before_any_work(system):
    with pytest.raises(InputError, match=r"start_from: .*does not fit.*model\.units: 32, not 8"):
        run_study(melody(systems=[system], units=8))
    assert not Path("results/melody/features").exists()


def test_a_file_that_is_missing_is_refused():
    with pytest.raises(InputError, match="start_from: there is no such file"):
        melody("gone.safetensors")
    with pytest.raises(InputError, match="this task ships no model"):
        small_study(training={"start_from": "shipped"})


def test_a_resumed_run_equals_an_unbroken_one(monkeypatch):
    unbroken, save = weights_of(run_study(melody()), "dcrf"), checkpoints.save

    def save_and_stop(*arguments, **more):
        save(*arguments, **more)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(checkpoints, "save", save_and_stop)
        run_study(melody(study="broken"))
    assert list(Path("results/broken/runs").glob("*/checkpoint.pt"))
    resumed = weights_of(run_study(melody(study="broken")), "dcrf")
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_a_model_of_the_papers_task_knows_its_recordings_under_any_name():
    write_custom(Path("recordings"))
    run_study(small_study())
    main(["export", "model", "results/small", "--model", "dcrf_t", "-o", "a.safetensors"])
    shutil.rmtree("recordings")
    write_custom(Path("recordings"), songs=("z", "b", "a"))
    tuned = {"study": "tuned", "training": {"start_from": "a.safetensors"}}
    results = run_study(small_study(**tuned))
    assert "a.safetensors was trained or chosen on a," in results.summary["remarks"][0]
    with pytest.raises(InputError, match=r"It has features\.hop: \d+, not 160"):
        run_study(small_study(**tuned, features={"hop": 160}))
