"""Rendered and remixed audio has the pitches that its labels say, as heard by SwiftF0."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from dcrf_bench.audio.synthesis.bands import play_band
from dcrf_bench.audio.synthesis.soundfont import SoundFont
from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.datasets import mir1k, quartets, songs
from dcrf_bench.datasets.checks.survey import survey
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.f0.ensemble.batches import EnsembleData
from dcrf_bench.tasks.f0.ensemble.scoring import mixtures
from dcrf_bench.tasks.f0.ensemble.settings import EnsembleCondition
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.melody import features
from dcrf_bench.tasks.f0.melody.batches import MelodyData
from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.outside import SwiftTracker
from dcrf_bench.tasks.f0.variation import Excerpt
from dcrf_bench.tasks.registry import task_named
from tests.f0_fixtures import few_songs, write_mir1k, write_soundfont
from tests.fixtures import harmonic_tones

MELODY, ENSEMBLE = task_named("melody").defaults, task_named("ensemble").defaults
TRACKER = SwiftTracker(MELODY)


def agreement(audio, midi):
    found = TRACKER.predict(torch.tensor(audio[None]).float()).midi[0, : len(midi)]
    return (np.abs(found - midi) < 0.3)[(midi > 36) & (midi < 90)]


@pytest.fixture
def chorales(tmp_path, monkeypatch):
    monkeypatch.setenv("MIR1K_PATH", str(write_mir1k(tmp_path / "mir1k")))
    font = write_soundfont(tmp_path / "a.sf2")
    return changed(ENSEMBLE, {"dataset.root": str(font), "dataset.singers": True}).dataset


def test_each_kind_of_take_is_labelled_as_it_sounds(chorales):
    tracks = quartets.read_song(chorales, "bwv295", 16_000)
    assert len(tracks) == 24
    for track in tracks[6:12]:
        midi = track.notes.exactly_at(np.arange(500) / 50)
        assert agreement(track.samples[:160_000], midi).mean() > 0.85, track.name
        starts, ends, pitches = track.note_rows.T
        np.testing.assert_allclose(track.notes.exactly_at((starts + ends) / 2), pitches, atol=1.3)


def test_a_singer_sings_in_one_split_alone(chorales):
    before = quartets.list_songs(chorales)
    labels = os.environ["MIR1K_PATH"] + "/PitchLabel/stool_1_01.pv"
    np.savetxt(labels, np.loadtxt(labels) * 1.001)
    moved = [a for a, b in zip(before, quartets.list_songs(chorales), strict=True) if a != b]
    assert {(song.id, song.tune) for song in moved} == {
        (f"bwv{n}", "bwv259") for n in (259, 263, 267)
    }


def test_a_file_that_is_no_general_midi_font_is_refused(chorales, tmp_path):
    write_soundfont(tmp_path / "a.sf2", program=0)
    with pytest.raises(InputError, match="has none of General MIDI's"):
        survey(chorales, Findings())
    (tmp_path / "a.sf2").write_text("text")
    with pytest.raises(InputError, match=r"cannot read .*a\.sf2 as a SoundFont"):
        survey(chorales, Findings())


def test_remixed_leads_are_labelled_as_they_sound(tmp_path):
    changes = {"dataset.root": str(write_mir1k(tmp_path)), "training.sir_db": (30, 30)}
    settings = changed(MELODY, changes | {"augmentation.instruments": 0.4, "augmentation.rooms": 0})
    features.cache("amy", mir1k.read_song(settings.dataset, "amy", 0), {}, tmp_path / "a.npz")
    remixer = MelodyData(settings, Clips.load([tmp_path / "a.npz"]), None, None)
    segments = (remixer.segment(np.random.default_rng(seed)) for seed in range(20))
    assert np.concatenate([agreement(audio, midi[0]) for audio, midi, _ in segments]).mean() > 0.85


@pytest.mark.parametrize("kind", ["singing", "solos"])
def test_rendered_singers_and_soloists_are_labelled_as_they_sound(kind, tmp_path):
    if kind == "singing" and not find_spec("pyworld"):
        pytest.skip("needs the WORLD vocoder")
    root = str(write_mir1k(tmp_path / "mir1k"))
    dataset = changed(MELODY, {"dataset.name": "songs", "dataset.root": root}).dataset
    with few_songs(tmp_path, kind):
        tracks = songs.read_song(dataset, f"{kind}-1", 16_000)
    for track in tracks:
        midi = track.notes.exactly_at(np.arange(len(track.samples) // 320) / 50)
        assert agreement(track.samples, midi).mean() > 0.8
        assert (track.voice == "instrument") == (kind == "solos")


def test_only_training_singers_lend_their_voices_and_a_missing_source_is_named(
    tmp_path, monkeypatch
):
    root = write_mir1k(tmp_path)
    assert songs._sources("singing", root) == [[root / "Wavfile/amy_1_01.wav"]]
    monkeypatch.delenv("AN4_PATH", raising=False)
    with pytest.raises(InputError, match="needs AN4_PATH"):
        songs.list_songs(changed(MELODY, {"dataset.root": str(root)}).dataset)


@pytest.mark.skipif("SOUNDFONT_PATH" not in os.environ, reason="needs a General MIDI SoundFont")
def test_a_band_plays_throughout():
    font = SoundFont(Path(os.environ["SOUNDFONT_PATH"]))
    audio = play_band(font, 6, 16_000, np.random.default_rng(0))
    assert audio.reshape(6, -1).std(axis=1).min() > 0.2 * audio.std()


def test_a_resting_voice_is_silent_and_unlabelled_at_the_same_frames():
    audio = np.array([harmonic_tones([(0, 4, pitch)], 4, 16_000) for pitch in (72, 48)])
    midi = np.array([[72.0], [48]]).repeat(201, axis=1)
    song = Stems("a", ["high", "low"], np.arange(2), audio, midi, np.zeros((0, 4)))
    ((clip, mixed),) = mixtures([song], EnsembleCondition(rest_seconds=1))
    assert (clip.midi > 0).sum(axis=0)[::25].tolist() == [2, 1, 1, 2, 2, 1, 1, 2, 2]
    for frame in (10, 50, 100, 150):
        at = slice(320 * frame, 320 * frame + 320)
        np.testing.assert_allclose(mixed[at], (clip.midi[:, frame] > 0) @ audio[:, at], atol=1e-6)


def test_an_excerpt_past_the_end_of_its_recording_is_a_rest():
    excerpt = Excerpt(16_000, 100, 12, np.random.default_rng(0))
    audio = excerpt.play(excerpt.cut(harmonic_tones([(0, 1, 57)], 1, 16_000)))
    midi = excerpt.pitches(np.full(51, 57.0))
    assert midi.tolist() == [69] * 26 + [0] * 74
    assert agreement(audio, midi)[2:-2].all()


def test_mir1k_has_the_voice_on_the_right_and_its_first_label_at_20_ms(tmp_path):
    dataset = changed(MELODY, {"dataset.root": str(write_mir1k(tmp_path))}).dataset
    (tmp_path / "PitchLabel/amy_1_01.pv").write_bytes(b"\xef\xbb\xbf60.5\r\n0\r\n61\r\n")
    lead, backing = mir1k.read_song(dataset, "amy", 0)
    assert lead.notes.exactly_at(np.arange(5) / 50).tolist() == [0, 60.5, 0, 61, 0]
    assert (lead.samples[:1000].any(), backing.samples[:1000].any()) == (False, True)


@pytest.mark.skipif("MIR1K_PATH" not in os.environ, reason="needs MIR-1K")
def test_the_real_mir1k_is_labelled_as_it_sounds():
    dataset = changed(MELODY, {"dataset.root": os.environ["MIR1K_PATH"]}).dataset
    lead = mir1k.read_song(dataset, "ariel", 0)[0]
    midi = lead.notes.exactly_at(np.arange(len(lead.samples) // 320) / 50)
    assert agreement(lead.samples, midi).mean() > 0.85


def test_each_mixture_is_ordered_by_the_takes_that_are_in_it():
    """The second take of the soprano is an octave down, and so lies under the alto."""
    midi = np.array([[72.0], [60], [65]]).repeat(26, axis=1)
    audio = np.random.default_rng(0).normal(size=(3, 8000))
    song = Stems(
        "a", ["flute", "baritone", "alto"], np.array([0, 0, 1]), audio, midi, np.zeros((0, 4))
    )
    tested = [clip.midi[:, 0].tolist() for clip, _ in mixtures([song], EnsembleCondition())]
    assert tested == [[72, 65], [65, 60]]
    still = {"augmentation.shift_semitones": 0, "augmentation.pauses": 0}
    data = EnsembleData(changed(ENSEMBLE, still), [song], [], None)
    trained = data.draw(12, np.random.default_rng(0))
    assert {tuple(midi[:, 0]) for _, midi, _ in trained} == {(72, 65), (65, 60)}
