"""The shipped models, on sounds whose answer is known."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import torch

from dcrf_bench.audio.effects import pink_noise
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict, sound
from dcrf_bench.prediction.choosing import SHIPPED_MODELS, shipped_model
from tests.fixtures import harmonic_tones

RATE = 16_000
TUNE = [69, 71, 73, 74, 76, 73]


def played(pitches, seconds=0.6, sharp=0.0):
    notes = [(n * seconds, (n + 1) * seconds, pitch + sharp) for n, pitch in enumerate(pitches)]
    return harmonic_tones(notes, len(pitches) * seconds, RATE)


def predicted(audio, **options):
    return predict(audio, sample_rate=RATE, **options)


def middles(table, count, seconds=0.6):
    return table.iloc[np.rint(50 * seconds * (np.arange(count) + 0.5)).astype(int)]


@pytest.mark.parametrize("task", SHIPPED_MODELS)
def test_each_is_under_a_megabyte_and_has_a_card(task):
    file = shipped_model(task).stored
    assert file.path.stat().st_size < 1e6
    assert f"results/{task}_model" in file.path.with_suffix(".md").read_text(encoding="utf-8")
    assert file.header.card.seen[0].dataset == {"melody": "songs", "ensemble": "quartets"}[task]


def test_notes_from_c1_to_c8_are_given_in_hertz():
    pitches = [24, 31, 40, 48, 57, 69, 81, 93, 98, 103, 108]
    time, tones = np.arange(RATE) / RATE, 440 * 2 ** ((np.array(pitches) - 69) / 12)
    notes = (
        sum(np.sin(2 * np.pi * k * hz * time) / k for k in range(1, int(7500 / hz) + 1))
        for hz in tones
    )
    rows = pd.DataFrame([predicted(note).iloc[25] for note in notes])
    np.testing.assert_allclose(rows.midi, pitches, atol=0.3)
    np.testing.assert_allclose(rows.hz, 440 * 2 ** ((rows.midi - 69) / 12), rtol=1e-3)
    assert " ".join(rows.name) == "C G E C A A A A D G C"


@pytest.mark.parametrize(
    ("hz", "stated"), [(452, None), (446, None), (430, None), (429, None), (415, 415)]
)
def test_hertz_are_true_and_names_follow_the_tuning(hz, stated):
    table = predicted(played(TUNE, sharp=12 * np.log2(hz / 440)), tuning=stated)
    assert table.attrs["tuning"] == pytest.approx(hz, abs=2)
    assert table.hz[15] == pytest.approx(hz, abs=3)
    assert " ".join(middles(table, 6).name) == "A B C# D E C#"


def test_the_lead_is_followed_when_it_changes_hands():
    high, low = played(TUNE), played([45, 50, 52, 47, 45, 54])
    table = predicted(np.r_[high + 0.316 * low, 0.316 * high + low])
    np.testing.assert_allclose(middles(table, 12).midi, [*TUNE, 45, 50, 52, 47, 45, 54], atol=0.3)


def test_rows_depend_neither_on_where_a_file_ends_nor_on_the_windows(monkeypatch):
    audio = np.tile(played(TUNE) + 0.3 * played([45, 50] * 3), 12)
    whole = predicted(audio)
    monkeypatch.setattr(sound, "WINDOW_SECONDS", 16)
    pd.testing.assert_frame_equal(predicted(audio), whole, atol=0.011)
    pd.testing.assert_frame_equal(predicted(audio[: 38 * RATE])[:1500], whole[:1500], atol=0.011)


def test_channels_gain_rate_and_integers_change_nothing():
    lead, band = played(TUNE), 0.2 * played([45, 50] * 3)
    silent = 0 * lead
    for audio, rate in (
        (np.c_[lead + band, band - lead], RATE),
        (np.array([band / 2, band / 2, lead, silent, band / 2, band / 2]), RATE),
        (1e-6 * (lead + band), RATE),
        ((30_000 * soxr.resample(lead + band, RATE, 44_100)).astype(np.int16), 44_100),
    ):
        np.testing.assert_allclose(
            middles(predict(audio, sample_rate=rate), 6).midi, TUNE, atol=0.2
        )


@pytest.mark.parametrize("voices", [1, 2])
def test_a_passage_35_db_below_the_rest_is_predicted(voices):
    audio = played(TUNE) + (voices - 1) * played([50, 55] * 3)
    table = predicted(np.r_[audio, audio / 56, audio], voices=voices)[::voices]
    np.testing.assert_allclose(middles(table, 18).midi, TUNE * 3, atol=0.3)


@pytest.mark.parametrize("voices", [1, 4])
def test_silence_breath_and_hum_are_blank(voices):
    noise = pink_noise(2 * RATE, RATE, np.random.default_rng(0))
    noise /= noise.std()
    hum = 3e-3 * np.sin(2 * np.pi * 50 * np.arange(2 * RATE) / RATE) + 2e-4 * noise
    chord = sum(played([pitch] * 2, 1) for pitch in [69, 64, 61, 45][:voices])
    for pause in (0 * noise, 0.02 * np.diff(noise, prepend=0) * np.hanning(len(noise)), hum):
        table = predicted(np.r_[chord, pause, chord], voices=voices)
        assert table[table.time.between(2.2, 3.8)].hz.isna().all()
        assert table[table.time.between(0.2, 1.8)].hz.notna().all()
    assert predicted(np.zeros(7), voices=voices).hz.isna().tolist() == [True] * voices


@pytest.mark.parametrize("parts", [[0, 3], [0, 1, 3], [0, 1, 2, 3]])
def test_each_voice_of_a_cadence_is_followed(parts):
    score = np.array([[72, 74, 71, 72], [67, 65, 65, 64], [64, 57, 62, 55], [48, 50, 43, 48]])[
        parts
    ]
    table = predicted(sum(played(line, 1) for line in score), voices=len(parts))
    assert list(table) == ["time", "voice", "pitch_class", "name", "confidence", "hz", "midi"]
    found = middles(table.pivot(index="time", columns="voice", values="midi"), 4, 1)
    assert (np.abs(found.T - score) < 0.3).mean(axis=None) > 0.8  # a doubled octave can be missed


def test_a_wide_vibrato_is_one_note():
    time = np.arange(2 * RATE) / RATE
    midi = np.where(time < 1, 64, 65) + 0.7 * np.sin(2 * np.pi * 5.5 * time)
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((midi - 69) / 12)) / RATE
    notes = predicted(sum(np.sin(k * phase) / k for k in range(1, 6)), notes=True)
    assert notes.note.tolist() == [64, 65]
    np.testing.assert_allclose(notes[["start", "end"]], [[0, 1], [1, 2]], atol=0.12)


@pytest.mark.parametrize(
    ("audio", "options", "cause"),
    [
        (np.ones(99), {}, "needs its sample_rate"),
        (["a.wav", "b.wav"], {}, "expected one path"),
        (np.ones(0), {"sample_rate": RATE}, "is empty"),
        ("a.wav", {"model": "ensemble"}, "is chosen by `voices`"),
        ("a.wav", {"sample_rate": RATE}, "is for an array"),
        (np.ones((2, 3, 99)), {"sample_rate": RATE}, "one or two axes"),
        (np.ones((99, 99)), {"sample_rate": RATE}, "over 32 channels"),
        (np.full(99, np.nan), {"sample_rate": RATE}, "not finite"),
        (np.ones(99), {"sample_rate": RATE, "voices": 5}, "from 1 to 4"),
        (np.ones(99), {"sample_rate": RATE, "tuning": 44}, "from 380 to 500"),
    ],
)
def test_bad_input_is_named(audio, options, cause):
    with pytest.raises(InputError, match=cause):
        predict(audio, **options)


def test_the_callers_array_is_left_alone():
    audio = torch.from_numpy(played(TUNE)).float()
    before = audio.clone()
    assert predicted(audio).hz.notna().any()
    assert audio.equal(before)


@pytest.mark.skipif("BACH10_PATH" not in os.environ, reason="needs Bach10")
def test_a_real_violin_hands_the_lead_to_a_real_bassoon():
    paths = (
        next(Path(os.environ["BACH10_PATH"]).glob(f"04*/*{n}.wav")) for n in ("violin", "bassoon")
    )
    violin, bassoon = (
        soxr.resample(a / a.std(), rate, RATE)[: 20 * RATE]
        for a, rate in map(soundfile.read, paths)
    )
    both = predicted(np.r_[violin + 0.316 * bassoon, 0.316 * violin + bassoon]).midi
    alone = predicted(np.r_[violin, bassoon]).midi
    same = ((both - alone).abs() < 0.5)[alone.notna()]
    assert min(same.loc[:999].mean(), same.loc[1000:].mean()) > 0.85
