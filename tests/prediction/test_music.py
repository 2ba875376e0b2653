"""The shipped models on what musicians do: rests, repeated notes, scoops, trills and bands."""

import os
from pathlib import Path

import mido
import numpy as np
import pytest
import scipy.signal
import soundfile

from dcrf_bench.audio.effects import drums
from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict
from tests.prediction.test_shipped import RATE, TUNE, middles, played, predicted

TIME = np.arange(4 * RATE) / RATE
CHORALE = np.array(
    [
        [72, 74, 76, 77, 76, 74, 71, 72],
        [67, 65, 67, 69, 67, 65, 65, 64],
        [58, 59, 60, 62, 60, 57, 62, 55],
        [51, 50, 45, 43, 46, 48, 44, 47],
    ]
)


def sounded(midi, loudness=1.0, slope=1.0):
    """A sawtooth that follows a pitch for each sample, with no break in its phase."""
    hz = 440 * 2 ** ((midi - 69) / 12)
    phase = 2 * np.pi * np.cumsum(hz) / RATE
    return loudness * sum(np.sin(k * phase) / k**slope for k in range(1, int(7000 / hz.max())))


def by_voice(table):
    return middles(table.pivot(index="time", columns="voice", values="midi"), 8, 1).to_numpy().T


def wrong_notes(found, score):
    assert found.shape == score.shape
    return np.count_nonzero(~np.isclose(found, score, 0, 0.3, equal_nan=True))


@pytest.mark.parametrize("resting", range(4))
def test_a_resting_voice_is_blank_and_the_others_keep_their_notes(resting):
    stems, score = np.array([played(line, 1) for line in CHORALE]), CHORALE.astype(float)
    stems[resting, 2 * RATE : 6 * RATE], score[resting, 2:6] = 0, np.nan
    found = by_voice(predicted(stems.sum(axis=0), voices=4))
    assert wrong_notes(found, score) <= 1  # a major chord's missing root can be heard


def test_a_duet_that_is_given_four_voices_has_two():
    found = by_voice(predicted(played(CHORALE[0], 1) + played(CHORALE[3], 1), voices=4))
    sounding = found[np.isfinite(found).any(axis=1)]
    assert wrong_notes(sounding, CHORALE[[0, 3]]) <= 1


@pytest.mark.parametrize("parts", [[0], [0, 3], [0, 1, 3], [0, 1, 2, 3]])
def test_the_voices_are_counted(parts):
    table = predicted(sum(played(line, 1) for line in CHORALE[parts]), voices="auto")
    assert table.attrs["voices"] == len(parts)
    np.testing.assert_allclose(by_voice(table), CHORALE[parts], atol=0.3)


@pytest.mark.parametrize("voices", [1, 4])
@pytest.mark.parametrize("hz", [100, 120])
def test_a_pause_over_a_faint_buzz_is_blank(hz, voices):
    tune = np.r_[played(TUNE), np.zeros(12 * RATE)]
    buzz = sounded(np.full(len(tune), 69 + 12 * np.log2(hz / 440)))
    table = predicted(tune / played(TUNE).std() + buzz / buzz.std() / 100, voices=voices)
    assert table[table.time > 4].hz.isna().all()
    assert table[table.time < 3.5].hz.notna().sum() > 160


@pytest.mark.parametrize("pitch", [45, 57, 69])
@pytest.mark.parametrize("steps", [[0], [0, 2, 4, 5]])
def test_a_held_note_or_a_tune_is_followed_beside_digital_silence(pitch, steps):
    audio, still = played(np.add(pitch, steps), 2 / len(steps)), np.zeros(2 * RATE)
    table = predicted(np.r_[still, audio, still, audio])
    assert table[table.time.between(2.1, 3.9)].hz.notna().mean() > 0.95


@pytest.mark.parametrize("pitch", [45, 60, 76])
@pytest.mark.parametrize("manner", ["plucked", "tongued"])
def test_repeated_notes_are_separate(manner, pitch):
    since = TIME % 0.5
    loudness = {
        "plucked": np.exp(-3 * since),
        "tongued": 0.2 + 0.8 * np.minimum(np.minimum(since, 0.5 - since) / 0.03, 1),
    }
    notes = predicted(sounded(np.full(len(TIME), pitch), loudness[manner]), notes=True)
    assert notes.note.tolist() == [pitch] * 8
    np.testing.assert_allclose(notes.start, np.arange(8) / 2, atol=0.05)


@pytest.mark.parametrize("slide", [0.08, 0.15])
def test_a_scoop_belongs_to_its_note(slide):
    tune = np.array([60, 64, 67, 65, 69, 72, 71, 67])
    midi = tune.repeat(RATE // 2) - 2 * (1 - TIME % 0.5 / slide).clip(min=0)
    assert predicted(sounded(midi), notes=True).note.tolist() == tune.tolist()


@pytest.mark.parametrize("pitch", [57, 72])
def test_a_trill_is_many_notes_and_a_wide_vibrato_one(pitch):
    trill = np.resize([pitch, pitch + 1], 16)
    assert predicted(sounded(trill.repeat(RATE // 8)), notes=True).note.tolist() == trill.tolist()
    vibrato = pitch + 1.25 * np.sin(2 * np.pi * 5.5 * TIME)
    assert predicted(sounded(vibrato), notes=True).note.tolist() == [pitch]


def test_midi_has_each_notes_loudness(tmp_path):
    """General MIDI plays half the velocity 12 dB more quietly."""
    gains = np.repeat([1, 0.25, 0.5, 1 / 16], RATE)
    predicted(sounded(np.repeat([60, 64, 67, 72], RATE), gains), output=tmp_path / "a.mid")
    played = [m.velocity for m in mido.MidiFile(tmp_path / "a.mid") if m.type == "note_on"]
    np.testing.assert_allclose(played, [112, 56, 79, 28], atol=4)


def test_each_voice_has_a_loudness_of_its_own():
    swapping = np.repeat([1, 0.4], 2 * RATE)
    high, low = (np.repeat(line, 2 * RATE) for line in ([73, 75], [50, 53]))
    notes = predicted(sounded(high, swapping) + sounded(low, swapping[::-1]), voices=2, notes=True)
    velocity = notes.set_index("note").velocity
    np.testing.assert_allclose(velocity[[73, 53, 75, 50]], [112, 112, 71, 71], atol=8)


def test_a_synthesiser_leads_over_kick_drum_and_bass_but_is_no_singer():
    tune = np.array([69, 72, 76, 74, 72, 71, 69, 64])
    lead = sounded(tune.repeat(RATE // 2))
    bass = sounded(np.repeat([33, 33, 36, 40], RATE), np.exp(-4 * (TIME % 0.25)), slope=1.5)
    kick = scipy.signal.sosfilt(
        scipy.signal.butter(4, 200, fs=RATE, output="sos"),
        drums(len(TIME), RATE, np.random.default_rng(0)),
    )
    band = bass / bass.std() + kick / kick.std()
    audio = lead / lead.std() + band / band.std()
    np.testing.assert_allclose(middles(predicted(audio), 8, 0.5).midi, tune, atol=0.3)
    assert predicted(audio, lead="voice").hz.notna().mean() < 0.1
    assert predicted(audio).hz.notna().mean() > 0.9  # the shared model kept its own lead


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"voices": "many"}, "or auto"),
        ({"lead": "guitar"}, "`any` or `voice`"),
        ({"lead": "voice", "voices": 2}, "does not go with --voices"),
        ({"lead": "voice", "voices": "auto"}, "does not go with --voices"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        predicted(TIME, **options)


def test_the_command_says_how_many_voices_it_found(tmp_path, capsys):
    audio = played(CHORALE[0], 1) + played(CHORALE[3], 1)
    soundfile.write(path := tmp_path / "duet.wav", 0.5 * audio / np.abs(audio).max(), RATE)
    main(["predict", str(path), "--voices", "auto", "-o", str(tmp_path / "duet.mid")])
    assert "It has 2 voices" in capsys.readouterr().out
    assert len(mido.MidiFile(tmp_path / "duet.mid").tracks) == 2


@pytest.mark.skipif("MIREX05_PATH" not in os.environ, reason="needs MIREX05")
def test_a_real_singer_is_followed_in_a_commercial_mix():
    folder = Path(os.environ["MIREX05_PATH"])
    truth = np.loadtxt(folder / "train01REF.txt")[::2, 1]
    found = predict(next(folder.glob("train01.*")), lead="voice").hz.fillna(0).to_numpy()
    truth, found = truth[: len(found)], found[: len(truth)]
    assert np.isclose(found, truth, rtol=0.03).mean() > 0.75
