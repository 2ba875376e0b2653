"""The checks that all loaders of pitch share, each tried on every loader."""

import os
import shutil
from functools import partial

import numpy as np
import pytest
import soundfile

from dcrf_bench.common.errors import Findings
from dcrf_bench.datasets.tracks import loader_of
from dcrf_bench.settings.run import DatasetSettings, SplitSettings
from dcrf_bench.workflow.checks import check_needs
from dcrf_bench.workflow.needs import DataUse, Needs
from tests.f0_fixtures import write_mir1k, write_mirex05, write_soundfont
from tests.fixtures import write_bach10, write_choralebricks
from tests.studies import write_custom, write_rows

HEADER = ("song", "voice", "audio", "annotation")
# Each with its writer, and with a test track's audio, its labels and a training track's audio.
LOADERS = {
    "custom": (partial(write_custom, seconds=2), "0-0.wav", "0-0.csv", "2-0.wav"),
    "mir1k": (write_mir1k, "amy_1_01.wav", "amy_1_01.pv", "stool_1_01.wav"),
    "bach10": (partial(write_bach10, songs=3), "01-*violin.wav", "01-*.mat", "03-*violin.wav"),
    "choralebricks": (
        partial(write_choralebricks, step=-1),
        "Anon*/tracks_normalized/01_fl.wav",
        "Anon*/annotations/01_fl_f0_filled.csv",
        "Vulp*/tracks_normalized/01_fl.wav",
    ),
}


def checked(name, root, labels="hertz", **keys):
    dataset, findings = (
        DatasetSettings(name=name, root=str(root), labels=labels, **keys),
        Findings(),
    )
    check_needs(Needs([DataUse(dataset, SplitSettings(), 1)], []), findings)
    return findings


def damaged(name, root, change):
    """Write a dataset, and change the audio of its first track."""
    write, audio, *_ = LOADERS[name]
    write(root)
    (path,) = root.rglob(audio)
    samples, rate = soundfile.read(path)
    soundfile.write(path, change(samples), rate)
    return path


def an_octave_up(samples):
    """Play each sixteenth of the audio twice, at twice the speed."""
    return np.concatenate([piece[::2] for piece in np.array_split(samples, 16) for _ in range(2)])


@pytest.mark.parametrize("name", LOADERS)
def test_sound_data_passes_without_a_word(tmp_path, name):
    LOADERS[name][0](tmp_path)
    found = checked(name, tmp_path)
    assert [each for each in found.problems + found.remarks if "read as" not in each] == []


@pytest.mark.parametrize("name", LOADERS)
def test_labels_in_another_octave_are_refused_where_hertz_are_scored(tmp_path, name):
    damaged(name, tmp_path, an_octave_up)
    (problem,) = checked(name, tmp_path).problems
    assert any(f"{path} is an octave below" in problem for path in tmp_path.rglob(LOADERS[name][2]))


@pytest.mark.parametrize("name", LOADERS)
def test_labels_that_stop_early_are_refused_where_hertz_are_scored(tmp_path, name):
    damaged(name, tmp_path, lambda samples: np.concatenate([samples] * 3))
    (problem,) = checked(name, tmp_path).problems
    assert any(f"{path} ends at" in problem for path in tmp_path.rglob(LOADERS[name][2]))


@pytest.mark.parametrize("keys", [{"labels": "notes"}, {"least_agreement": 0}])
def test_for_pitch_classes_or_on_request_both_faults_are_only_named(tmp_path, keys):
    damaged("custom", tmp_path, lambda samples: np.tile(an_octave_up(samples), 3))
    found = checked("custom", tmp_path, **keys)
    assert found.problems == []
    assert "0-0.csv is an octave below the audio" in found.remarks[0]
    assert "0-0.csv ends at 1.78 s, but the sound goes on to 6.00 s" in found.remarks[1]


def test_faults_in_a_published_test_set_are_named_and_its_labels_are_kept(tmp_path):
    write_mirex05(tmp_path)
    first, second, third = (np.loadtxt(tmp_path / f"train0{n}REF.txt") for n in (1, 2, 3))
    third[50, 1] = 8.4
    for number, rows in enumerate([first * [1, 2], second[:50], third], 1):
        np.savetxt(tmp_path / f"train0{number}REF.txt", rows)
    found = checked("mirex05", tmp_path)
    assert found.problems == []
    causes = "1REF.txt is an octave above", "2REF.txt ends at 0.49 s", "3REF.txt has a frequency"
    assert all(cause in remark for cause, remark in zip(causes, found.remarks, strict=True))


@pytest.mark.parametrize("name", LOADERS)
def test_a_test_recording_in_a_training_song_is_refused(tmp_path, name):
    write, source, _, copy = LOADERS[name]
    write(tmp_path)
    (source,), (copy,) = tmp_path.rglob(source), tmp_path.rglob(copy)
    samples, rate = soundfile.read(source)
    soundfile.write(copy, samples / 2, rate)
    problem = checked(name, tmp_path).problems[-1]
    assert f"{copy} is the same recording" in problem
    assert "one is for train and the other for test" in problem


def test_the_singers_of_the_quartets_are_checked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("MIR1K_PATH", str(write_mir1k(tmp_path)))
    for folder, suffix in (("Wavfile", "wav"), ("PitchLabel", "pv")):
        shutil.copy(
            *(tmp_path / folder / f"{name}.{suffix}" for name in ("stool_1_01", "amy_2_01"))
        )
    (problem,) = checked("quartets", write_soundfont(tmp_path / "a.sf2"), singers=True).problems
    assert "amy_2_01.wav, but one is for test and the other for train" in problem


def test_a_mix_is_checked_for_its_octave_its_end_and_a_test_solo(tmp_path):
    write_custom(tmp_path, seconds=3)
    lead, band = (soundfile.read(tmp_path / name)[0] for name in ("0-0.wav", "1-1.wav"))
    rows = [HEADER, ("a", "solo", "0-0.wav", "0-0.csv"), ("b", "solo", "1-0.wav", "1-0.csv")]
    write_rows(tmp_path / "manifest.csv", [*rows, ("c", "mix", "mix.wav", "0-0.csv")])
    soundfile.write(tmp_path / "mix.wav", np.tile(lead + band, 2), 16_000)
    found = checked("custom", tmp_path)
    (problem,) = found.problems
    assert "mix.wav has the same recording in it as that of" in problem
    assert "0-0.csv ends at 2.98 s" in found.remarks[0]
    soundfile.write(tmp_path / "mix.wav", an_octave_up(lead) + band / 4, 16_000)
    assert (
        "line 4: " + str(tmp_path / "0-0.csv is an octave")
        in checked("custom", tmp_path).problems[0]
    )


@pytest.mark.parametrize(
    ("listed", "read"),
    [
        ("BSBS", "1032"),
        ("SBSB", "0123"),
        ("BSSBS", "12043"),
        ("BS", "01"),
        ("SSBB", ""),
        ("BSB", ""),
    ],
)
def test_each_solo_comes_before_its_own_backing_or_the_user_is_asked(tmp_path, listed, read):
    write_custom(tmp_path, songs=range(len(listed)), voices=["solo"])
    rows = [
        ("a", "solo", f"{n}-0.wav", f"{n}-0.csv") if kind == "S" else ("a", "backing", f"{n}-0.wav")
        for n, kind in enumerate(listed)
    ]
    manifest = write_rows(tmp_path / "manifest.csv", [HEADER, *rows])
    dataset = DatasetSettings(name="custom", root=str(manifest), labels="hertz")
    if read:
        tracks = loader_of(dataset).read_song(dataset, "a", 16_000)
        assert [track.source for track in tracks] == [str(tmp_path / f"{n}-0.wav") for n in read]
    else:
        assert "which backing goes with which solo" in checked("custom", manifest).problems[0]


@pytest.mark.parametrize("name", ["bach10", "mir1k", "mirex05"])
def test_real_data_raises_no_alarm(name):
    if not (root := os.environ.get(variable := f"{name.upper()}_PATH")):
        pytest.skip(f"{variable} is not set")
    found = checked(name, root)
    assert found.problems == []
    strays = ["train08REF.txt has a frequency under 16 Hz" in each for each in found.remarks]
    assert strays == [True] * (name == "mirex05")
