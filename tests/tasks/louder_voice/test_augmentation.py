from pathlib import Path

import numpy as np
import pytest
import torch

from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.louder_voice import batches
from dcrf_bench.tasks.louder_voice.task import TASK
from dcrf_bench.tasks.task import SongFiles
from dcrf_bench.training.progress import TrainingRun
from dcrf_bench.training.system import build_system
from dcrf_bench.workflow.running import run_job
from tests.songs import CPU
from tests.studies import run_study, small_study, write_custom

ALL = {"shift_semitones": 2, "detune_cents": 20, "reverb": 0.4, "noise": 0.5, "percussion": 0.2}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The job of a run with every kind of augmentation, in its study's folder."""
    jobs = []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("augmented"))
        write_custom(Path("recordings"))
        study = small_study(
            augmentation=ALL | {"copies": 5},
            experiments={"modules": {"grid": {"model.temporal": ["none"]}}},
        )
        run_study(study, lambda job: (jobs.append(job), run_job(job)), summarise=False)
        yield next(job for job in jobs if job.rule == "train")


def load(job, *copies, **changes):
    settings = changed(job.settings, changes)
    return batches.load(settings, SongFiles(job.train, job.validation, copies), CPU)


def test_copies_cover_the_keys_and_their_labels_move_with_the_sound(job):
    data = load(job, *job.copies)
    (original,), (copies,) = data.songs, data.copies.values()
    np.testing.assert_allclose(copies[0].cqt[:2], original.cqt, atol=1e-3)
    assert sorted(each.pitches[0, 5] - original.pitches[0, 5] for each in copies[1:]) == [
        *range(-2, 3)
    ]
    for copy in copies:
        assert copy.names[2:] == ("noise", "percussion")
        peaks, labels = 24 + np.hypot(*copy.cqt[0]).argmax(axis=1), copy.pitches[0]
        assert (peaks == labels)[labels > 0].mean() > 0.7


def test_backgrounds_come_as_often_as_asked_and_the_voices_stay_the_same(job):
    def epoch(*copies):
        data = load(job, *copies, **{"training.segments_per_epoch": 400})
        return [each for batch in data.epoch(np.random.default_rng(0)) for each in batch.mixtures]

    plain, augmented = epoch(), epoch(*job.copies)
    for before, after in zip(plain, augmented, strict=True):
        assert before.target == after.target
        assert before.gains.items() <= after.gains.items()
        assert len(after.pitches) == len(before.pitches)
    assert len({id(each.song) for each in augmented}) == 6
    shares = [np.mean([track in each.gains for each in augmented]) for track in (2, 3)]
    assert shares == pytest.approx([0.5, 0.2], abs=0.07)


def fit(job, system, checkpoint, *copies, **options):
    short = {"fine_tuning.epochs": 1, "gmm_hmm.epochs": 2, "gmm_hmm.iterations": 1}
    data = load(job, *copies, **short, **{"model.temporal": system})
    torch.manual_seed(0)
    model = build_system(data.settings)
    model.prepare(data.train)
    return model.fit(TrainingRun(data.settings, 0, data, CPU, checkpoint, **options)).curve


@pytest.mark.parametrize("system", [k for k, v in TASK.systems.items() if v.learns])
def test_every_system_that_learns_is_augmented(job, system, tmp_path):
    assert fit(job, system, tmp_path / "a.pt", *job.copies) != fit(job, system, tmp_path / "b.pt")


def test_a_resumed_run_equals_an_unbroken_one(job, tmp_path):
    def kill(progress, epochs):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(job, "none", tmp_path / "broken.pt", *job.copies, report=kill)
    resumed = fit(job, "none", tmp_path / "broken.pt", *job.copies)
    assert resumed == fit(job, "none", tmp_path / "unbroken.pt", *job.copies)


@pytest.mark.parametrize(("setting", "value"), [("reverb", 0.5), ("detune_cents", 40)])
def test_rooms_and_detuning_change_the_sound_and_not_the_pitches(job, tmp_path, setting, value):
    off = {f"augmentation.{name}": 0 for name in ALL}
    wanted = {f"augmentation.{setting}": value, "augmentation.copies": 4}
    settings, copies = changed(job.settings, off | wanted), []
    for alteration in settings.training_copies:
        path = tmp_path / "copy.npz"
        TASK.alterations.cache(job.train[0], alteration, settings.features.model_dump(), path)
        copies.append(batches.SongFeatures.load(path, audio=True))
    altered = [not np.allclose(c.waves[:, :9000], copies[0].waves[:, :9000]) for c in copies]
    assert sum(altered) == (2 if setting == "reverb" else 4)
    assert all(set(c.pitches[0]) - {-1} == set(copies[0].pitches[0]) - {-1} for c in copies)
