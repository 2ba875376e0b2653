"""What is done again after a change: a job runs again exactly when its id is new."""

import shutil

import pytest
import soundfile

from dcrf_bench import identity
from dcrf_bench.errors import InputError
from dcrf_bench.files import write_json
from dcrf_bench.planning.plan import Plan
from dcrf_bench.settings.loading import load_study
from dcrf_bench.stages import manifest
from tests.fixtures import write_bach10

MODULES = ["none", "bilstm", "dcrf", "dcrf_t"]
ALL = {"train": set(MODULES), "evaluate": set(MODULES)}
CRFS = {"train": {"dcrf", "dcrf_t"}, "evaluate": {"dcrf", "dcrf_t"}}


def jobs(root, **config):
    identity.source_digest.cache_clear()
    base = {
        "dataset": {"name": "bach10", "root": str(root)},
        "seeds": 1,
        "enabled": ["modules"],
        "experiments": {"modules": {"grid": {"model.temporal": MODULES}}},
    }
    plan = Plan(load_study(base | config), wait_for=manifest.run)
    for experiment in plan.study.enabled:
        plan.results(experiment)
    return {key: job for key, job in plan.planner.jobs.items() if job.stage != "manifest"}


def redone(before, after):
    new = {}
    for key in after.keys() - before.keys():
        job = after[key]
        name = job.song[:2] if job.stage == "features" else job.settings.model.temporal
        new.setdefault(job.stage, set()).add(name)
    return new


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"model": {"gamma": 2}}, CRFS),
        ({"model": {"lstm_units": 8}}, {"train": {"bilstm"}, "evaluate": {"bilstm"}}),
        ({"mixing": {"rms": 10, "compression": 0.1}}, ALL),  # two values swapped
        ({"evaluation": {"sir_db": [3]}}, {"evaluate": set(MODULES)}),
        ({"evaluation": {"gamma": 2}}, {"evaluate": {"dcrf", "dcrf_t"}}),
        ({"features": {"hop": 160}}, ALL | {"features": {"01", "02", "03", "04", "05"}}),
        ({"evaluation": {"gamma": 1}, "model": {"gamma": 1}}, {}),
        ({"gmm_hmm": {"components": 2}, "training": {"segments_per_epoch": 8}}, {}),
        ({"evaluation": {"conditions": {"clean": {"title": "Plain"}}}}, {}),
        ({"device": "cpu", "jobs_per_gpu": 7}, {}),
    ],
)
def test_a_changed_setting_redoes_exactly_its_dependants(recordings, config, expected):
    assert redone(jobs(recordings), jobs(recordings, **config)) == expected


def test_equal_runs_in_two_experiments_are_one_job(recordings):
    experiments = {
        "sweep": {"grid": {"model.gamma": [1, 3]}},
        "modules": {"grid": {"model.temporal": MODULES[::-1]}},
    }
    before, after = (
        jobs(recordings),
        jobs(recordings, experiments=experiments, enabled=list(experiments)),
    )
    assert sorted(stage for stage, _ in after.keys() - before.keys()) == ["evaluate", "train"]


@pytest.mark.parametrize(("song", "stages"), [("01", {"evaluate": set(MODULES)}), ("05", ALL)])
def test_a_replaced_stem_redoes_its_song_and_what_reads_it(recordings, song, stages):
    before = jobs(recordings)
    stem = next(recordings.glob(f"{song}*/*violin.wav"))
    audio, rate = soundfile.read(stem)
    soundfile.write(stem, audio[::-1], rate)
    assert redone(before, jobs(recordings)) == stages | {"features": {song}}


def test_a_moved_dataset_redoes_nothing(recordings):
    before = jobs(recordings)
    assert redone(before, jobs(recordings.rename(recordings.with_name("moved")))) == {}


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        ("models/bilstm.py", "EDIT = 1", {"train": {"bilstm"}, "evaluate": {"bilstm"}}),
        ("crf/functional.py", "EDIT = 1", CRFS | {"evaluate": set(MODULES)}),
        ("evaluation/counts.py", "EDIT = 1", {"evaluate": set(MODULES)}),
        ("baselines/hmm.py", "EDIT = 1", {}),
        ("models/front_end.py", "EDIT = 1", ALL),
        ("models/front_end.py", "# a comment", {}),
        ("report/plots.py", "EDIT = 1", {}),
        ("data/rendered.py", "EDIT = 1", {}),
    ],
)
def test_edited_source_redoes_what_imports_it(
    recordings, tmp_path, monkeypatch, file, addition, expected
):
    before = jobs(recordings)
    copy = tmp_path / "dcrf_bench"
    shutil.copytree(identity.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / file).write_bytes((copy / file).read_bytes() + f"\n{addition}\n".encode())
    monkeypatch.setattr(identity, "PACKAGE", copy)
    assert redone(before, jobs(recordings)) == expected


def test_a_run_and_the_one_that_it_starts_from_have_epochs_of_one_length(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = jobs(
        write_bach10(tmp_path / "recordings", songs=6, seconds=0.5),
        split={"train_songs": 1},
        training={"segments_per_epoch": 4},
        experiments={"modules": {"grid": {"model.temporal": ["none", "none_viterbi"]}}},
    )
    assert sum(stage == "train" for stage, _ in found) == 2


def test_a_missing_folder_is_refused_before_planning(tmp_path, monkeypatch):
    monkeypatch.delenv("BACH10_PATH", raising=False)
    with pytest.raises(InputError, match="BACH10_PATH"):
        jobs(None, dataset={"name": "bach10"})
    with pytest.raises(InputError, match=r"dataset\.root: .*nowhere"):
        jobs(tmp_path / "nowhere")


def test_only_a_job_that_has_to_run_asks_for_features(recordings):
    config = {"enabled": ["a"], "experiments": {"a": {}}, "seeds": 2}
    study = load_study(config | {"dataset": {"name": "bach10", "root": str(recordings)}})
    plan = Plan(study, wait_for=manifest.run)
    shown, other = plan.results("a")

    def asking():
        jobs = (shown.run, shown.evaluation, other.run, other.evaluation)
        return [job.validation[0] in plan.inputs(job) for job in jobs]

    assert asking() == [True] * 4
    for row in (shown, other):
        write_json(row.run.output, {})
    assert asking() == [True] * 4  # as restored: their evaluations need weights
    for row in (shown, other):
        write_json(row.evaluation.output, {})
    assert asking() == [True, True, False, False]  # the pictures need the first seed's
    shown.run.weights.touch()
    assert asking() == [False] * 4
