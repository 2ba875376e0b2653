"""What is done again after a change: a job runs again exactly when its id is new."""

import shutil

import pytest
import soundfile

from dcrf_bench.common import digests as identity
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import write_json
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.workflow import versions
from dcrf_bench.workflow.current import Backlog
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.running import run_job
from tests.fixtures import write_bach10
from tests.frozen.renew import renewed
from tests.studies import list_only

MODULES = ["none", "bilstm", "dcrf", "dcrf_t"]
ALL = {"train": set(MODULES), "evaluate": set(MODULES)}
CRFS = {"train": {"dcrf", "dcrf_t"}, "evaluate": {"dcrf", "dcrf_t"}}


def jobs(root, **config):
    base = {
        "dataset": {"name": "bach10", "root": str(root)},
        "seeds": 1,
        "enabled": ["modules"],
        "experiments": {"modules": {"grid": {"model.temporal": MODULES}}},
    }
    plan = Plan(load_study(base | config), wait_for=list_only)
    for experiment in plan.study.enabled:
        plan.results(experiment)
    return {
        key: job for key, job in plan.planner.jobs.items() if job.rule not in ("check", "manifest")
    }


def redone(before, after):
    new = {}
    for key in after.keys() - before.keys():
        job = after[key]
        name = job.song.id[:2] if job.rule == "features" else job.settings.model.temporal
        new.setdefault(job.rule, set()).add(name)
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
    assert sorted(rule for rule, _ in after.keys() - before.keys()) == ["evaluate", "train"]


@pytest.mark.parametrize(("song", "rules"), [("01", {"evaluate": set(MODULES)}), ("05", ALL)])
def test_a_replaced_stem_redoes_its_song_and_what_reads_it(recordings, song, rules):
    before = jobs(recordings)
    stem = next(recordings.glob(f"{song}*/*violin.wav"))
    audio, rate = soundfile.read(stem)
    soundfile.write(stem, audio[::-1], rate)
    assert redone(before, jobs(recordings)) == rules | {"features": {song}}


def test_a_moved_dataset_redoes_nothing(recordings):
    before = jobs(recordings)
    assert redone(before, jobs(recordings.rename(recordings.with_name("moved")))) == {}


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy of the package, from which ids are taken."""
    copy = tmp_path / "dcrf_bench"
    shutil.copytree(identity.PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(identity, "PACKAGE", copy)
    return copy


def edit(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


PAPER = "tasks/louder_voice"
EDIT = "\nfrom ", "\nEDIT = 1\nfrom "
USERS_OF_THE_LAYER = CRFS | {"evaluate": set(MODULES)}
SONGS = {"features": {"01", "02", "03", "04", "05"}}


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("temporal/bilstm.py", *EDIT, {"train": {"bilstm"}, "evaluate": {"bilstm"}}),
        ("crf/functional.py", *EDIT, USERS_OF_THE_LAYER),
        ("crf/cpu/log_domain.py", " + ", " - ", USERS_OF_THE_LAYER),
        ("crf/portable/backend.py", *EDIT, USERS_OF_THE_LAYER),
        ("crf/gpu/sweeps.py", *EDIT, USERS_OF_THE_LAYER),
        ("audio/grid.py", "LOWEST_PITCH = 24", "LOWEST_PITCH = 25", ALL | SONGS),
        ("audio/grid.py", "self.sample_rate / self.hop", "self.hop", ALL | SONGS),
        (f"{PAPER}/counts.py", *EDIT, {"evaluate": set(MODULES)}),
        (f"{PAPER}/systems/network.py", *EDIT, ALL),
        (f"{PAPER}/systems/hmm.py", *EDIT, {}),
        ("report/plots.py", *EDIT, {}),
        ("datasets/rendered.py", *EDIT, {}),
        (f"{PAPER}/systems/network.py", "\nimport ", "\n# a comment\nimport ", {}),
        (f"{PAPER}/mixing.py", "no training track has", "no track for training has", {}),
        (f"{PAPER}/settings.py", "    lstm_units:", "    new: int = 1\n    lstm_units:", {}),
    ],
)
def test_edited_source_redoes_what_uses_it(recordings, source, file, old, new, expected):
    before = jobs(recordings)
    edit(source / file, old, new)
    assert redone(before, jobs(recordings)) == expected


def test_a_release_that_moves_code_redoes_nothing_and_a_new_version_does(
    recordings, source, monkeypatch
):
    def release(*raised):
        write_json(recordings.parent / "versions.json", renewed(raised))
        monkeypatch.setattr(versions, "TABLE", recordings.parent / "versions.json")
        return jobs(recordings)

    before = release()
    shutil.copy(source / "temporal/layers.py", source / "temporal/moved.py")
    edit(source / "temporal/bilstm.py", "temporal.layers", "temporal.moved")
    bilstm = {"train": {"bilstm"}, "evaluate": {"bilstm"}}
    assert redone(before, jobs(recordings)) == bilstm
    assert redone(before, release()) == {}
    assert redone(before, release("louder_voice/system/bilstm")) == bilstm


def test_a_new_default_is_not_taken_for_the_old(recordings, monkeypatch):
    before, table = jobs(recordings), renewed()
    table["defaults"]["louder_voice"]["training.lr"] = 0.5  # as if the source had changed it since
    write_json(recordings.parent / "versions.json", table)
    monkeypatch.setattr(versions, "TABLE", recordings.parent / "versions.json")
    assert redone(before, jobs(recordings)) == ALL
    assert redone(before, jobs(recordings, training={"lr": 0.5})) == {}


def test_a_job_refuses_code_that_was_edited_after_it_was_planned(recordings, source):
    job = next(job for job in jobs(recordings).values() if job.rule == "features")
    edit(source / "audio/grid.py", "tuning=0.0", "tuning=0.5")
    with pytest.raises(
        InputError, match="source of louder_voice/features was changed while the study ran"
    ):
        run_job(job)
    assert not job.output.exists()


def test_source_has_one_digest_on_every_python(tmp_path):
    # The f-strings are those that Python 3.12 parses or writes in another way.
    code = (
        """def f(a, /, *, b=None):\n    return f"{a['x']:>{b}} é" f"{a!r:.3f}"\nclass C: pass\n"""
    )
    (tmp_path / "code.py").write_text(code, encoding="utf-8")
    assert identity.content_digest(tmp_path / "code.py") == "ed389948769b6d5e"


def test_a_run_and_the_one_that_it_starts_from_have_epochs_of_one_length(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = jobs(
        write_bach10(tmp_path / "recordings", songs=6, seconds=0.5),
        split={"train_songs": 1},
        training={"segments_per_epoch": 4},
        experiments={"modules": {"grid": {"model.temporal": ["none", "none_viterbi"]}}},
    )
    assert sum(rule == "train" for rule, _ in found) == 2


def test_a_missing_folder_is_refused_before_planning(tmp_path, monkeypatch):
    monkeypatch.delenv("BACH10_PATH", raising=False)
    with pytest.raises(InputError, match="BACH10_PATH"):
        jobs(None, dataset={"name": "bach10"})
    with pytest.raises(InputError, match=r"dataset\.root: .*nowhere"):
        jobs(tmp_path / "nowhere")


def test_a_restored_run_that_is_needed_has_its_restored_ancestors_trained_first(recordings):
    config = {"enabled": ["a"], "experiments": {"a": {"set": {"model.temporal": "dnn_hmm_mmi"}}}}
    study = load_study(config | {"dataset": {"name": "bach10", "root": str(recordings)}})
    plan = Plan(study, wait_for=list_only)
    plan.results("a")
    for job in plan.planner.jobs.values():
        if job.rule in ("train", "evaluate"):
            write_json(job.output, {})
    runs = [job for job in plan.planner.jobs.values() if job.rule == "train" and job.seed == 0]
    assert len(runs) > 1
    assert all(job.validation[0] in Backlog(plan).inputs(job) for job in runs)


def test_only_a_job_that_has_to_run_asks_for_features(recordings):
    config = {"enabled": ["a"], "experiments": {"a": {}}, "seeds": 2}
    study = load_study(config | {"dataset": {"name": "bach10", "root": str(recordings)}})
    plan = Plan(study, wait_for=list_only)
    shown, other = plan.results("a")

    def asking():
        jobs = (shown.run, shown.evaluation, other.run, other.evaluation)
        return [job.validation[0] in Backlog(plan).inputs(job) for job in jobs]

    assert asking() == [True] * 4
    for row in (shown, other):
        write_json(row.run.output, {})
    assert asking() == [True] * 4  # as restored: their evaluations need weights
    for row in (shown, other):
        write_json(row.evaluation.output, {})
    assert asking() == [True, True, False, False]  # the pictures need the first seed's
    shown.run.weights.touch()
    assert asking() == [False] * 4
