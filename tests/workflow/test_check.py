import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.cli import main
from dcrf_bench.datasets import bach10
from dcrf_bench.datasets.checks.agreement import TrackedPitch, misfit
from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.datasets.tracks import loader_of
from dcrf_bench.patches.safe_librosa import librosa
from dcrf_bench.settings.run import DatasetSettings
from tests.fixtures import compute_song
from tests.studies import run_study, small_study, write_custom

CONFIG = "study: mine\ndataset: {name: custom, root: recordings/manifest.csv}\n"
ONE_RUN = {"modules": {"grid": {"model.temporal": ["none"]}}}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(CONFIG)
    return write_custom(Path("recordings"), seconds=3).parent


def problems():
    with pytest.raises(SystemExit) as stop:
        main(["check", "--configfile", "mine.yaml"])
    return stop.value.code.splitlines()[1:]


def edit(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_a_sound_study_is_summarised_and_nothing_is_written(folder, capsys):
    audio, rate = soundfile.read(folder / "0-0.wav")
    soundfile.write(folder / "0-0.wav", np.append(audio, np.zeros(rate)), rate)
    main(["check", "--configfile", "mine.yaml"])
    summary = capsys.readouterr().out
    assert "3 songs, 6 tracks\n  train: two\n  validation: three\n  test: one\n" in summary
    assert "line 3: the audio is 1.00 s shorter than its song, so silence is added" in summary
    assert not Path("results").exists()
    song = compute_song(
        DatasetSettings(name="custom", root="recordings/manifest.csv"), "one", FeatureSettings()
    )
    assert song.pitches.shape == (2, 201)


def test_every_problem_is_listed_at_once_with_its_file_and_line(folder):
    Path("mine.yaml").write_text(CONFIG + "model:\n  gama: 2\nseeds: 0\nenabled: [x]\n")
    (folder / "0-0.wav").unlink()
    edit(folder / "0-1.csv", "0.3,", "soon,")
    edit(folder / "manifest.csv", "three,low", "Three,low")
    edit(folder / "manifest.csv", "2-1.wav", "2-0.wav")
    expected = [
        "mine.yaml, line 4: model.gama: unknown setting",
        "mine.yaml, line 5: seeds: Input should be greater",
        "mine.yaml, line 6: enabled: there is no experiment 'x'",
        "recordings/manifest.csv, line 5: song 'Three' is spelt 'three' in line 4",
        "recordings/manifest.csv, line 2: cannot read recordings/0-0.wav as audio: No such file",
        "recordings/manifest.csv, line 3: recordings/0-1.csv, line 3: start is 'soon'",
        "recordings/manifest.csv, line 7: recordings/2-0.wav is the same audio as",
    ]
    found = problems()
    assert [line[: len(start)] for line, start in zip(found, expected, strict=True)] == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(start=1000 * t.start, end=1000 * t.end), "look like milliseconds"),
        (lambda t: t.rename(columns={"midi": "hz"}), "look like MIDI numbers"),
        (lambda t: pd.read_csv("recordings/0-1.csv"), "It fits recordings/0-1.wav"),
        (lambda t: pd.read_csv("recordings/2-0.csv"), "another track's file"),
        (lambda t: t.assign(start=t.start - 0.1, end=t.end - 0.1), "if +0.10 s is added"),
        (lambda t: t.assign(midi=t.midi + 2), "The audio is -2 semitones from it"),
        (lambda t: t.assign(start=t.start - 0.6, end=t.end - 0.6), "if +0.60 s is added"),
    ],
)
def test_labels_that_do_not_fit_get_their_likely_cause(folder, change, cause):
    change(pd.read_csv(folder / "0-0.csv")).to_csv(folder / "0-0.csv", index=False)
    (problem,) = problems()
    assert problem.startswith("recordings/manifest.csv, line 2: recordings/0-0.csv")
    assert cause in problem


@pytest.mark.parametrize(("suffix", "rate"), [("flac", 44_100), ("ogg", 22_050), ("mp3", 48_000)])
def test_other_audio_formats_give_the_same_features(folder, suffix, rate):
    dataset = DatasetSettings(name="custom", root=str(folder / "manifest.csv"))
    before = compute_song(dataset, "one", FeatureSettings())
    audio = librosa.resample(soundfile.read(folder / "0-0.wav")[0], orig_sr=16_000, target_sr=rate)
    soundfile.write(folder / f"0-0.{suffix}", np.c_[audio, 0.3 * audio], rate)
    edit(folder / "manifest.csv", "0-0.wav", f"0-0.{suffix}")
    after = compute_song(dataset, "one", FeatureSettings())
    assert np.array_equal(after.pitches, before.pitches)
    assert np.abs(after.cqt - before.cqt).max() < 0.05 * np.abs(before.cqt).max()


def test_too_few_songs_or_voices_and_too_much_of_anything_are_refused(folder):
    Path("mine.yaml").write_text(CONFIG + "enabled: [robustness]\n")
    assert "song 'one' has 2 voices, and the study mixes 4" in problems()[-1]
    soundfile.write(folder / "0-0.wav", np.zeros(61 * 60 * 10), 10)
    edit(folder / "manifest.csv", "two,", "three,")
    Path("mine.yaml").write_text(CONFIG + "seeds: 5000\n")
    size, length, songs = problems()
    assert "expands to 30,000 runs" in size
    assert "lasts 61 minutes, and the limit is 60" in length
    assert "need three songs" in songs


@pytest.mark.skipif("BACH10_PATH" not in os.environ, reason="needs the Bach10 recordings")
def test_real_labels_fit_their_own_track_and_no_other():
    dataset = DatasetSettings(name="bach10", root=os.environ["BACH10_PATH"])
    tracks = bach10.read_song(dataset, "05-DieNacht", 16_000)
    heard = [TrackedPitch.of(track.samples, track.sample_rate) for track in tracks]
    fits = [[misfit(t.notes, audio, {}, 0.5) is None for audio in heard] for t in tracks]
    assert fits == np.eye(4, dtype=bool).tolist()


def test_low_confidence_is_a_rest_and_the_report_says_what_was_taken(folder, capsys):
    notes, times = pd.read_csv(folder / "0-0.csv"), np.arange(0, 3, 0.01)
    sounding = (times % 0.3 < 0.2) & (times < notes.end.max())
    hz = librosa.midi_to_hz(notes.midi.to_numpy().take((times / 0.3).astype(int), mode="clip"))
    crepe = {"time": times, "frequency": hz, "confidence": np.where(sounding, 0.9, 0.03)}
    pd.DataFrame(crepe).round(3).to_csv(folder / "0-0.csv", index=False)

    every_row = DatasetSettings(name="custom", root=str(folder), least_confidence=0)
    track, _ = loader_of(every_row).read_song(every_row, "one", 16_000)
    assert track.notes.exactly_at(times).all()
    results = run_study(small_study(dataset={"root": str(folder.absolute())}, experiments=ONE_RUN))
    frames = results.items.query("split == 'test' and target == 'high'").active.iloc[0]
    assert frames == pytest.approx(100, abs=5)
    assert "a confidence under 0.5 is a rest" in capsys.readouterr().out
    main(["report", str(results.folder), "report"])
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert "<li>0-0.csv: read as F0" in page
    assert "recordings/" not in page


def test_the_same_music_on_both_sides_of_the_split_stops_the_study(folder, capsys):
    rows = pd.read_csv(folder / "manifest.csv")
    again = rows[rows.song == "one"].assign(song="zugabe", audio=["a.mp3", "b.mp3"])
    for original, copy in zip(rows.audio, again.audio, strict=False):
        audio, rate = soundfile.read(folder / original)
        soundfile.write(folder / copy, 0.5 * audio, rate)
    pd.concat([rows, again]).to_csv(folder / "manifest.csv", index=False)
    _, problem = problems()
    assert "b.mp3 is the same recording as that of recordings/manifest.csv, line 3" in problem
    assert "one is for train and the other for test" in problem

    both = pd.concat([rows, again])
    both.assign(tune=both.song.replace("zugabe", "one")).to_csv(
        folder / "manifest.csv", index=False
    )
    capsys.readouterr()
    main(["check", "--configfile", "mine.yaml"])
    assert "is the same recording" in capsys.readouterr().out


def test_a_delay_that_leaves_few_labels_on_the_audio_is_no_explanation():
    times = np.arange(250) / 50
    audio = TrackedPitch(5, times, np.where((times < 3) | (times > 4), 60.0, 50))
    assert misfit(from_notes([0, 4], [4, 5], [60, 66], ""), audio, {}, 0.5) is None
