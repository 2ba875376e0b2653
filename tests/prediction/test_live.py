"""Piped and live audio, and a batch that goes on where it stopped."""

import io
import os
import signal
import subprocess
import sys
from itertools import islice, repeat
from pathlib import Path

import mir_eval
import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

from dcrf_bench.audio.decoding import Block
from dcrf_bench.audio.reading import read_arriving, read_blocks
from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict, predict_live
from dcrf_bench.prediction.choosing import shipped_model
from dcrf_bench.prediction.live import Schedule, follow_live
from dcrf_bench.prediction.predicting import Predictor
from dcrf_bench.settings.keys import changed
from dcrf_bench.training.system import build_system
from tests.audio.media import encode, encoded
from tests.fixtures import harmonic_tones

HIGH, LOW = [(0.2, 1, 69), (1, 1.8, 72)], [(0.2, 1.8, 53)]


def tune(rate=16_000, notes=HIGH):
    samples = harmonic_tones(notes, 2.2, rate)
    return (samples / np.abs(samples).max() / 2).astype(np.float32)


def piped(kind="wav", rate=16_000):
    return encode(kind, tune(rate), rate, piped=True)


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def with_input(words, data=b""):
        Path(".input").write_bytes(data)
        with Path(".input").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            main(["predict", *words.split()])

    return with_input


def arriving(data):
    Path("a").write_bytes(data)
    with Path("a").open("rb") as file:
        return np.vstack([block.samples for block in read_arriving(file.fileno(), "a", 48_000)])


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "ogg", "m4a"])
def test_standard_input_gives_what_its_file_gives(kind, run, capfd):
    Path("a").write_bytes(data := encode(kind, tune(), 16_000, piped=kind != "m4a"))
    run("a -o a.csv --listen a.wav")
    capfd.readouterr()
    run("- -o - --listen b.wav", data)
    assert capfd.readouterr().out == Path("a.csv").read_text()
    assert Path("a.wav").read_bytes() == Path("b.wav").read_bytes()


def test_standard_output_takes_any_format(run, capfdbinary):
    run("- -o a.mid --picture a.svg", piped())
    capfdbinary.readouterr()
    run("- -o - --format mid", piped())
    assert capfdbinary.readouterr().out == Path("a.mid").read_bytes()
    assert "Standard input" in Path("a.svg").read_text()


@pytest.mark.parametrize("kind", ["wav", "au", "flac", "mp3", "ogg", "opus", "webm", "fragments"])
def test_a_pipe_is_decoded_as_its_file_is(kind):
    found = arriving(encoded(kind, piped=True))
    whole = np.vstack([block.samples for block in read_blocks(Path("a"))])
    assert 0 <= len(found) - len(whole) < 2048  # a pipe may not say where its last packet ends
    np.testing.assert_array_equal(found[: len(whole)], whole)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_of_unknown_length_is_read_to_its_end(size):
    head, _, rest = encoded("wav").partition(b"data")
    assert len(arriving(head + b"data" + size.to_bytes(4, "little") + rest[4:])) == 3 * 48_000


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "FLOAT", "IMA_ADPCM"])
def test_a_wav_of_any_depth_arrives_whole(subtype):
    soundfile.write(file := io.BytesIO(), np.c_[tune(), -tune()], 48_000, subtype, format="WAV")
    np.testing.assert_array_equal(
        arriving(file.getvalue()), soundfile.read("a", dtype="float32")[0]
    )


def test_tags_are_not_taken_for_sound():
    assert len(arriving(encoded("wav") + b"LIST\x10\0\0\0INFOINAM\4\0\0\0abc\0")) == 3 * 48_000
    assert len(arriving(b"ID3\4\0\0\0\x10\0\0" + bytes(2**18) + encoded("flac"))) == 3 * 48_000


@pytest.mark.parametrize(("voices", "notes"), [(1, HIGH), (2, HIGH + LOW)])
def test_live_rows_are_the_offline_rows_however_the_audio_is_divided(voices, notes):
    audio = np.r_[tune(notes=notes), np.zeros(4001, np.float32)]
    audio = np.c_[audio, -audio]
    live = pd.concat(predict_live([audio], 16_000, voices=voices))
    blocks = np.array_split(audio, 777)
    divided = pd.concat(predict_live(blocks, 16_000, voices=voices))
    pd.testing.assert_frame_equal(divided, live)
    offline = predict(audio, sample_rate=16_000, voices=voices)
    pd.testing.assert_series_equal(live.time, offline.time)
    assert np.isclose(live.midi, offline.midi, atol=0.2, equal_nan=True).mean() > 0.95


@pytest.mark.parametrize(
    ("temporal", "decoder"),
    [
        ("dcrf", "own"),
        ("dcrf", "marginals"),
        ("dcrf", "viterbi"),
        ("none", "viterbi"),
        ("none", "own"),
    ],
)
def test_with_all_the_context_every_decoder_gives_its_offline_answer(temporal, decoder):
    shipped = shipped_model("melody")
    changes = {"model.temporal": temporal, "model.decoder": decoder, "model.onsets": False}
    changes["model.singers"] = False
    system = build_system(changed(shipped.settings, changes)).eval()
    # Scores that depend on no frame ahead, so that only the joining of steps can differ.
    scores = 3 * torch.randn(1, 61, 256, generator=torch.Generator().manual_seed(0))
    scores[:, 20:30, -1] += 15
    system.inputs = lambda audio, voices: scores[:, : 1 + audio.shape[-1] // 320]
    audio = np.random.default_rng(0).normal(size=(60 * 320, 1)).astype(np.float32)
    schedule = Schedule.within(1.5, system)._replace(step=7, ahead=20)
    runs = follow_live(iter([Block(audio, 16_000)]), system, 1, schedule)
    midi, guesses = np.hstack([[run.midi[0], run.guesses[0]] for _, run in runs])
    with torch.no_grad():
        offline = system.predict(torch.from_numpy(audio.T))
    np.testing.assert_allclose(guesses, offline.midi[0], atol=0.01)
    np.testing.assert_array_equal(np.isnan(midi), offline.voicing[0] < 0.5)


@pytest.mark.parametrize(
    ("rate", "lag"), [(8000, 0.75), (16_000, 0.3), (22_050, 0.75), (44_100, 0.75), (48_000, 1)]
)
def test_no_row_is_later_than_the_lag(rate, lag, monkeypatch):
    Path("a").write_bytes(piped(rate=rate))
    read, late = os.read, []
    with Path("a").open("rb", buffering=0) as file, monkeypatch.context() as patch:
        patch.setattr(os, "read", lambda descriptor, count: read(descriptor, min(count, 64)))
        predictor = Predictor(None, None, (), 1, "any", False, False, None)
        for table in predictor.live(read_arriving(file.fileno(), "a", 16_000), lag):
            late.append(file.tell() / 2 / rate - table.time.iloc[0])
    assert lag - 0.2 < max(late) <= lag


def test_an_endless_input_is_scored_in_windows_of_one_size(monkeypatch):
    system, seconds = shipped_model("melody").system, []
    inputs = system.inputs

    def measured(audio, voices):
        seconds.append(audio.shape[-1] / 16_000)
        return inputs(audio, voices)

    monkeypatch.setattr(system, "inputs", measured)
    last = pd.concat(islice(predict_live(repeat(tune()), 16_000, lag=3), 12)).tail(110)
    assert seconds[-1] == seconds[-4] == max(seconds) <= 6
    into = (last.time % 2.2).round(2)  # the rows keep their times after the window has moved on
    assert set(last.name[into.between(0.04, 0.96)].dropna()) == {"A"}
    assert set(last.name[into.between(1.04, 2.16)].dropna()) <= {"C"}


def test_a_live_file_keeps_its_rows_after_an_error_and_is_replaced_only_while_unchanged(run):
    whole = encode("wav", tune(), 16_000)
    with pytest.raises(SystemExit, match="standard input as audio: it is cut off"):
        run("- --live -o a.txt", whole[:-32_000])
    times, hz = mir_eval.io.load_time_series("a.txt")
    assert (times[-1], hz[25]) == (1.2, pytest.approx(440, abs=4))
    with pytest.raises(SystemExit, match="is empty"):
        run("- --live -o a.txt")
    assert len(Path("a.txt").read_text().splitlines()) == 61
    run("- --live --lag 2 -o a.txt", whole)
    Path("a.txt").write_text(Path("a.txt").read_text() + "corrected")
    with pytest.raises(SystemExit, match="has changed"):
        run("- --live -o a.txt", whole)


@pytest.mark.parametrize("ending", ["ctrl-c", "closed"])
def test_rows_come_while_the_pipe_is_open_and_it_ends_cleanly(ending):
    words = [sys.executable, "-m", "dcrf_bench", "predict", "-", "--live"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, bufsize=0, **pipes) as process:
        process.stdin.write(piped()[:40_001])  # 1.25 s, and half a sample
        rows = [process.stdout.readline() for _ in range(26)]
        if ending == "ctrl-c":
            process.send_signal(signal.SIGINT)
            table = pd.read_csv(io.BytesIO(b"".join(rows) + process.stdout.read()))
            assert (table.name[25], table.time.iloc[-1]) == ("A", 1.24)
        else:
            process.stdout.close()
            process.stdin.write(bytes(40_000))
        assert (process.wait(60), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize(
    ("words", "data", "cause"),
    [
        ("- -o a.csv", b"", "standard input is empty"),
        ("- --live", b"", "standard input is empty"),
        ("- -o a.csv", b"no sound", "standard input as audio: it is damaged or of another kind"),
        ("- --live -o a.csv", b"no sound", "of another kind"),
        ("- --live", "m4a", "cannot be streamed"),
        ("- a.wav -o out", "wav", "for one recording"),
        (". -o -", "wav", "for one recording"),
        ("- --live --notes", "wav", "writes frames"),
        ("- --live -o a.mid", "wav", "writes frames"),
        ("- --live --picture a.png", "wav", "writes frames"),
        ("- --live --lag 0.1", "wav", "lag is from 0.3"),
        ("- --live --lag nan", "wav", "lag is from 0.3"),
        ("- --lag 1 -o a.csv", "wav", "is for --live"),
        ("missing.wav --live", b"", "missing.wav"),
    ],
)
def test_a_slip_is_refused_and_nothing_is_written(words, data, cause, run):
    with pytest.raises(SystemExit, match=cause):
        run(words, data if isinstance(data, bytes) else encoded(data))
    assert not list(Path().glob("[!.]*"))


def test_a_terminal_is_refused(monkeypatch):
    screen, keys = os.openpty()
    with os.fdopen(screen), os.fdopen(keys) as terminal:
        monkeypatch.setattr(sys, "stdin", terminal)
        with pytest.raises(SystemExit, match="reads audio from a pipe"):
            main(["predict", "-", "--live"])


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ([], "is empty"),
        (np.zeros(9), "a block must be"),
        ([np.zeros((2, 99))], "a block must be"),
        ([[np.nan]], "not finite"),
    ],
)
def test_bad_blocks_are_refused(blocks, cause):
    with pytest.raises(InputError, match=cause):
        list(predict_live(blocks, 16_000))


def test_a_batch_goes_on_where_it_stopped(run, monkeypatch, capsys):
    Path("takes").mkdir()
    for name in "abc":
        soundfile.write(f"takes/{name}.wav", tune()[:8000], 16_000)
    real, predicted, stop_at = Predictor.predict, [], ["b.wav"]

    def watched(self, sound, outputs):
        if sound.name in stop_at:
            stop_at.clear()
            outputs.answer.write(b"time,")  # and it is stopped before its other file
            raise KeyboardInterrupt
        predicted.append(sound.name[0])
        return real(self, sound, outputs)

    def predicted_by(words=""):
        predicted.clear()
        run(f"takes -o out --listen heard {words}")
        return "".join(predicted)

    monkeypatch.setattr(Predictor, "predict", watched)
    with pytest.raises(SystemExit, match="130"):
        predicted_by()
    assert predicted_by() == "bc"
    said = capsys.readouterr().out
    assert "takes/a.wav: skipped" in said
    assert "Wrote 2 answers to out, and kept 1" in said
    assert predicted_by() == ""
    soundfile.write("takes/a.wav", tune()[8000:16_000], 16_000)
    Path("heard/b.check.wav").unlink()
    Path("takes/c.wav").touch()
    assert predicted_by() == "ab"
    Path("out/c.csv").write_text("time,")
    with pytest.raises(SystemExit, match="1 of 3 recordings"):
        predicted_by()
    assert predicted_by("--force") == "c"
    assert predicted_by("--tuning 415") == "abc"
    Path("mine.safetensors").write_bytes(shipped_model("melody").stored.path.read_bytes())
    assert predicted_by("--model mine.safetensors") == "abc"
    file = shipped_model("melody").stored
    halved = {name: value / 2 for name, value in file.weights.items()}
    Path("mine.safetensors").write_bytes(type(file)(file.path, file.header, halved).to_bytes())
    assert predicted_by("--model mine.safetensors") == "abc"
