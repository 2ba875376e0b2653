"""What `dcrf-bench predict` writes, read back by other libraries."""

import signal
import subprocess
import sys
from pathlib import Path

import mir_eval
import numpy as np
import pandas as pd
import pretty_midi
import pytest
import soundfile

from dcrf_bench.audio.containers import Part
from dcrf_bench.cli import main
from dcrf_bench.prediction import predict
from tests.audio.media import film
from tests.fixtures import harmonic_tones

HIGH, LOW = [(0.2, 1, 69), (1, 1.8, 72)], [(0.2, 1.8, 53)]


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("solo.wav", harmonic_tones(HIGH, 2.2, 16_000), 16_000)
    soundfile.write("duet.flac", harmonic_tones(HIGH + LOW, 2.2, 44_100), 44_100)


def run(words):
    main(["predict", *words.split()])


def test_csv_has_its_columns_and_the_tuning_is_reported(capsys):
    run("solo.wav -o a.csv")
    lines = Path("a.csv").read_text().splitlines()
    assert lines[:2] == ["time,pitch_class,name,confidence,hz,midi", "0.00,,,,,"]
    assert (len(lines), lines[26][:9]) == (112, "0.50,9,A,")
    assert "A4 = 44" in capsys.readouterr().out


def test_text_is_read_by_mir_eval():
    run("solo.wav -o a.txt")
    times, hz = mir_eval.io.load_time_series("a.txt")
    assert (times[25], hz[0], hz[25]) == (0.5, 0, pytest.approx(440, abs=4))
    run("duet.flac --voices 2 -o b.txt")
    _, pitches = mir_eval.io.load_ragged_time_series("b.txt")
    assert (len(pitches[0]), list(pitches[25])) == (0, pytest.approx([440, 174.6], rel=0.01))
    run("solo.wav --notes -o c.txt")
    intervals, hz = mir_eval.io.load_valued_intervals("c.txt")
    np.testing.assert_allclose(intervals, np.array(HIGH)[:, :2], atol=0.08)
    np.testing.assert_allclose(hz, [440, 523.3], rtol=0.01)


def test_guesses_fill_the_rests_with_negative_hertz_and_change_nothing_else():
    tune = harmonic_tones(HIGH, 2.2, 16_000)
    hiss = 0.01 * np.random.default_rng(0).normal(size=len(tune))
    soundfile.write("a.wav", np.r_[tune + hiss, np.zeros(8000)], 16_000)
    run("a.wav -o plain.txt")
    run("a.wav --guesses -o guesses.txt")
    (times, plain), (_, hz) = map(mir_eval.io.load_time_series, ("plain.txt", "guesses.txt"))
    assert np.array_equal(hz.clip(min=0), plain)
    assert (hz[(times > 1.95) & (times < 2.2)] < -30).all()
    assert not hz[times > 2.22].any()  # digital silence
    # mir_eval counts a right guess in a false rest, so every frame is labelled with its guess.
    scores = mir_eval.melody.evaluate(times, np.abs(hz), times, hz)
    assert scores["Raw Pitch Accuracy"] == 1 > scores["Voicing Recall"]
    table, guessed = predict("a.wav"), predict("a.wav", guesses=True)
    pd.testing.assert_frame_equal(guessed.assign(hz=guessed.hz.where(guessed.hz > 0)), table)


def test_midi_has_a_track_for_each_voice():
    run("duet.flac --voices 2 -o a.MID --picture a.svg")
    tracks = pretty_midi.PrettyMIDI("a.MID").instruments
    assert [track.name for track in tracks] == ["Voice 1", "Voice 2"]
    for track, played in zip(tracks, (HIGH, LOW), strict=True):
        np.testing.assert_allclose(
            [(n.start, n.end, n.pitch) for n in track.notes], played, atol=0.06
        )
    assert "Voice 2" in Path("a.svg").read_text()


def test_silence_gives_empty_files():
    soundfile.write("still.wav", np.zeros(800), 16_000)
    run("still.wav --notes --voices 2 -o a.csv --picture a.png --listen a.wav")
    run("still.wav -o a.mid")
    assert pd.read_csv("a.csv").empty
    assert not pretty_midi.PrettyMIDI("a.mid").instruments


def test_the_answer_is_played_beside_the_recording():
    run("solo.wav -o a.csv --listen a.wav")
    both, rate = soundfile.read("a.wav")
    assert np.corrcoef(both[:, 0], soundfile.read("solo.wav")[0])[0, 1] > 0.999
    assert np.abs(np.fft.rfft(both[4000:12_000, 1], rate)).argmax() == pytest.approx(440, abs=4)
    assert not both[-2000:, 1].any()


def test_a_bad_file_among_many_is_named_and_stops_nothing(capsys):
    Path("takes/day 2").mkdir(parents=True)
    for name in ("b.wav", "b.flac", "day 2/c.1.wav", "._b.wav"):
        soundfile.write(Path("takes", name), soundfile.read("solo.wav")[0], 16_000)
    Path("takes/a.mp3").write_text("no sound")
    Path("takes/notes.txt").write_text("not audio")
    with pytest.raises(SystemExit, match="2 of 6 recordings got no answer"):
        run("takes missing.wav solo.wav -o out --format txt --listen takes")
    errors = capsys.readouterr().err
    assert "takes/a.mp3" in errors
    assert "missing.wav" in errors
    written = {str(path.relative_to("out")) for path in Path("out").rglob("*.txt")}
    assert written == {"b.wav.txt", "b.flac.txt", "day 2/c.1.txt", "solo.txt"}
    Path("takes/a.mp3").unlink()
    run("takes -o out/")
    assert "Wrote 3 answers" in capsys.readouterr().out


@pytest.mark.parametrize("first", ["A -o out", "A/01.flac -o out/01.csv"])
def test_the_answer_of_another_recording_of_the_same_name_is_kept(first, capsys):
    for album, take in (("A", "solo.wav"), ("B", "duet.flac")):
        Path(album).mkdir()
        soundfile.write(f"{album}/01.flac", *soundfile.read(take))
    run(first)
    run("A -o out --notes")
    answer = Path("out/01.csv").read_text()
    with pytest.raises(SystemExit, match="1 of 1 recordings got no answer"):
        run("B -o out --notes")
    assert "for another recording" in capsys.readouterr().err
    assert Path("out/01.csv").read_text() == answer
    run("B -o out --force")
    assert Path("out/01.csv").read_text() != answer


def test_each_file_of_a_folder_is_read_or_named_as_skipped(capsys):
    for folder in ("takes", "elsewhere"):
        Path(folder).mkdir()
    for name in ("takes/a.m4v", "takes/b.M4B", "takes/c.mpg", "takes/d.wma", "elsewhere/e.aifc"):
        Path(name).symlink_to("../solo.wav")  # the content tells the format
    Path("takes/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../takes")
    run("takes -o out")
    assert {path.stem for path in Path("out").rglob("*.csv")} == set("abce")
    skipped = [line.split()[-1] for line in capsys.readouterr().err.splitlines()]
    assert skipped == ["takes/linked/back", "takes/d.wma"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("solo.wav duet.flac -o a.csv", "go in a folder"),
        ("solo.wav other/solo.wav -o out", "would share an output"),
        ("solo.wav -o a.csv --format mid", "--format is for a folder"),
        ("solo.wav -o a.csv --listen solo.wav --force", "cannot take the place of the recording"),
        ("solo.wav -o a.csv --listen a.mp3", "writes a .wav file"),
        ("solo.wav -o mine.mid", "mine.mid differs from what"),
        ("solo.wav -o a.mid --guesses", "is for a melody's frames"),
        ("solo.wav -o a.txt --guesses --voices 2", "is for a melody's frames"),
        ("solo.wav -o a.csv --model dcrf", "no finished study 'demo'"),
    ],
)
def test_a_slip_is_refused_and_nothing_is_lost(words, cause):
    Path("mine.mid").write_bytes(b"MThd mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit, match=cause):
        run(words)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_rows_have_the_containers_times_and_a_gap_is_blank():
    def time(seconds):  # it starts 2 s late, and loses 60 ms of each second
        return None if 0.49 <= seconds % 1 < 0.55 else seconds + 2

    tune = harmonic_tones([(0, 3, 69), (3, 4, 72)], 4, 48_000).astype(np.float32)
    Path("a.mkv").write_bytes(film("matroska", "libopus", tune / np.abs(tune).max() / 2, time))
    names = predict("a.mkv").set_index("time").name.fillna("")
    assert names.index[-1] == pytest.approx(6, abs=0.02)
    assert set(names[:1.96]) == set(names[[2.52, 3.52, 4.52, 5.52]]) == {""}
    assert names[[2.1, 2.6, 4.94, 5.06, 5.9]].tolist() == ["A", "A", "A", "C", "C"]


def test_an_array_gives_what_its_file_gives():
    audio, rate = soundfile.read("duet.flac")
    found = predict(audio, sample_rate=rate, voices=2)
    pd.testing.assert_frame_equal(found, predict("duet.flac", voices=2), atol=0.011)


def test_a_shipped_model_loads_none_of_the_slow_libraries():
    blocked = ["librosa", "scipy.signal", "matplotlib", "mlflow", "optuna", "snakemake"]
    code = f"import sys; sys.modules.update(dict.fromkeys({blocked})); import dcrf_bench.__main__"
    subprocess.run([sys.executable, "-c", code, "predict", "solo.wav", "-o", "a.csv"], check=True)
    assert pd.read_csv("a.csv").name[25] == "A"


def test_a_picture_alone_can_be_asked_for():
    run("solo.wav --picture a.png")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_within_ffmpegs_reading_stops_a_batch_and_blames_no_file(
    monkeypatch, capsys, request
):
    read = Part.read

    def interrupted(self, count):
        signal.raise_signal(signal.SIGINT)
        return read(self, count)

    monkeypatch.setattr(Part, "read", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    with pytest.raises(SystemExit) as stop:
        run("solo.wav duet.flac -o out")
    assert (stop.value.code, list(Path().glob("out/*"))) == (130, [])
    assert "damaged" not in capsys.readouterr().err


def test_a_blank_answer_is_said_to_be_blank(capsys):
    soundfile.write("still.wav", np.zeros(8000), 16_000)
    run("still.wav --lead voice -o a.mid")
    assert "No singer was found" in capsys.readouterr().out
