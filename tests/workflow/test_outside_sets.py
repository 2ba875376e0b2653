"""Conditions that test on datasets of their own."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from dcrf_bench.cli import main
from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.workflow.checks import check_needs
from dcrf_bench.workflow.needs import needs_of
from dcrf_bench.workflow.plan import Plan
from tests.f0_fixtures import f0_config, write_clip, write_mir1k, write_mirex05
from tests.studies import list_only, run_study, small_config, write_custom, write_rows

HEADER = ("song", "voice", "audio", "annotation")
ONE_RUN = {"modules": {"grid": {"model.temporal": ["none"]}}}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def melody_study(experiments=ONE_RUN, **conditions):
    dataset = {"name": "mir1k", "root": str(write_mir1k(Path("mir1k")))}
    split = {"validation": ["ariel"], "test": ["stool"]}
    config = f0_config("melody", dataset, split=split, evaluation={"conditions": conditions})
    return load_study(config | {"experiments": experiments})


def one_clip(folder, number, voice):
    write_clip(Path(folder, "a.wav"), Path(folder, "a.csv"), number, band=0.2 * (voice == "mix"))
    write_rows(Path(folder, "manifest.csv"), [HEADER, ("song", voice, "a.wav", "a.csv")])
    return {"dataset": {"name": "custom", "root": folder}}


def problems_of(study):
    check_needs(needs_of(study), findings := Findings())
    return findings.problems


def test_several_sets_are_tested_whole_and_none_is_called_training_data(monkeypatch):
    monkeypatch.setenv("MIREX05_PATH", str(write_mirex05(Path("mirex"))))
    solos, mixes = one_clip("secret1", 4, "singer"), one_clip("secret2", 5, "mix")
    results = run_study(melody_study(mirex={"dataset": "mirex05"}, solos=solos, mixes=mixes))
    clips = results.items.query("split == 'test'").groupby("condition")["clip"].agg(list).to_dict()
    mirex = ["train01", "train02", "train03"]
    assert clips == {"mirex": mirex, "mixes": ["mix"], "solos": ["singer"]}
    main(["report", str(results.folder), "report"])
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert "MIREX05, release of 3 tracks. Test: train01, train02, train03<" in page
    assert page.count("Train: ") == 1
    assert "secret" not in page + (results.folder / "study.json").read_text()


def test_a_test_depends_on_its_files_and_not_on_their_folder():
    write_custom(Path("recordings"))

    def evaluation(root):
        tests = {"conditions": {"other": {"dataset": {"name": "custom", "root": root}}}}
        study = load_study(small_config(evaluation=tests, experiments=ONE_RUN))
        (row,) = Plan(study, list_only).results("modules")
        return row.evaluation

    before = evaluation(str(write_custom(Path("here"), songs=("x", "y"), seconds=1.5)))
    assert len(before.tests["other"]) == 2
    assert evaluation(shutil.move("here", "there")).id == before.id
    soundfile.write("there/0-0.wav", soundfile.read("there/0-0.wav")[0] / 2, 16_000)
    assert evaluation("there").id != before.id


@pytest.mark.parametrize(("singer", "part"), [("amy", "train"), ("ariel", "validation")])
@pytest.mark.parametrize("voice", ["singer", "mix"])
def test_test_audio_that_a_run_has_learned_from_is_refused(singer, part, voice):
    study = melody_study(other=one_clip("other", 4, voice))
    assert problems_of(study) == []
    for name, refused in ((singer, True), ("stool", False)):
        audio, rate = soundfile.read(f"mir1k/Wavfile/{name}_1_01.wav")
        soundfile.write("other/a.wav", audio @ [1.0 * (voice == "mix"), 0.5], rate)
        leaks = [each for each in problems_of(study) if "same recording" in each]
        assert len(leaks) == refused
        assert all(
            f"{name}_1_01.wav, but one is for test and the other for {part}" in each
            for each in leaks
        )


@pytest.mark.parametrize(
    ("dataset", "cause"),
    [
        ({"root": "x"}, "its dataset needs a name"),
        ({"name": "mirx", "root": "x"}, r"other.dataset.name: expected one of .*\(got 'mirx'\)"),
        ({"name": "custom", "rot": "x"}, "other.dataset.rot: unknown setting"),
        ({"name": "mir1k", "root": "mir1k"}, "on its own training songs"),
        ({"name": "rendered", "root": "x"}, "rendered, which has no folder"),
    ],
)
def test_a_dataset_that_cannot_be_meant_is_refused(dataset, cause):
    with pytest.raises(InputError, match=cause):
        needs_of(melody_study(other={"dataset": dataset}))


def test_folders_of_answers_are_rows_whose_ids_follow_their_files(monkeypatch):
    monkeypatch.setenv("MIREX05_PATH", str(write_mirex05(Path("mirex"))))
    for folder, factor in (("secret/right", 1), ("secret/high", 2)):
        Path(folder).mkdir(parents=True)
        for labels in Path("mirex").glob("*.txt"):
            np.savetxt(f"{folder}/{labels.name[:7]}.f0.csv", np.loadtxt(labels) * [1, factor])

    def study(right="secret/right"):
        cases = {"Ours": {"model.temporal": "none"}} | {
            name: {"model.temporal": "answers", "evaluation.answers": {"mirex": folder}}
            for name, folder in (("Right", right), ("High", "secret/high"))
        }
        rows = {"modules": {"grid": {}, "cases": cases, "costs": True}}
        return melody_study(rows, alone={"over": "nothing"}, mirex={"dataset": "mirex05"})

    def evaluation_ids(**folder):
        return [row.evaluation.id for row in Plan(study(**folder), list_only).results("modules")]

    results = run_study(study())
    tests = results.metrics.query("split == 'test' and temporal == 'answers'").set_index("variant")
    assert tests.raw_pitch_accuracy.to_dict() == {"Right": 1, "High": 0}
    assert tests.raw_chroma_accuracy.tolist() == [1, 1]
    main(["report", str(results.folder), "report"])
    main(["export", "frames", str(results.folder), "-o", "frames.csv"])
    main(["restore", str(results.folder), "restored"])
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert "High − Ours" in page
    assert "secret" not in page + (results.folder / "study.json").read_text()

    before = evaluation_ids()
    assert evaluation_ids(right=shutil.move("secret/right", "moved")) == before
    Path("moved/train02.f0.csv").unlink()
    assert np.equal(evaluation_ids(right="moved"), before).tolist() == [True, False, True]
    with pytest.raises(InputError, match="moved has no answer for train02"):
        run_study(study("moved"))


def test_an_ensembles_answers_are_named_after_their_songs():
    write_custom(Path("stems"))
    Path("answers").mkdir()
    shutil.copy("stems/0-0.csv", "answers/one.csv")  # the upper of two voices
    rows = {"modules": {"grid": {"model.temporal": ["none", "answers"]}}}
    stems, tests = {"name": "custom", "root": "stems"}, {"answers": {"whole": "answers"}}
    results = run_study(
        load_study(f0_config("ensemble", stems, evaluation=tests, experiments=rows))
    )
    (row,) = results.metrics.query("split == 'test' and temporal == 'answers'").itertuples()
    assert (row.precision, row.recall) == (1, 0.5)
    main(["report", str(results.folder), "report"])
