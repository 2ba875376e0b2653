"""Songs to test or train on: in a room, at another pitch, or over a background."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal

from dcrf_bench.audio.effects import drums, pink_noise, room_response
from dcrf_bench.audio.grid import FeatureSettings, spectra_of
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.patches.safe_librosa import librosa
from dcrf_bench.tasks.louder_voice.settings import Alteration, AugmentationSettings
from dcrf_bench.tasks.louder_voice.songs import BACKGROUND, SongFeatures


def cache(original: Path, alteration: dict[str, Any], features: dict[str, Any], path: Path) -> None:
    song = SongFeatures.load(original, audio=True)
    make = _training_copy if "copy" in alteration else _test_song
    make(song, FeatureSettings(**features), **alteration).save(path)


def _test_song(song: SongFeatures, features: FeatureSettings, **values: Any) -> SongFeatures:
    return alter(song, Alteration(**values), features)


def _training_copy(
    song: SongFeatures,
    features: FeatureSettings,
    copy: int,
    backgrounds: list[str],
    drawn: dict[str, Any] | None = None,
) -> SongFeatures:
    seed, alteration = zlib.crc32(song.song.encode()), Alteration()
    if drawn:
        wanted, rng = AugmentationSettings(**drawn), np.random.default_rng([seed, 0])
        # Each copy takes another part of each range, so that a few copies cover them all.
        parts = np.array([rng.permutation(wanted.copies) for _ in range(4)]).T
        key, tuning, room, size = ((parts + rng.random(parts.shape)) / wanted.copies)[copy - 1]
        semitones = int(key * (2 * wanted.shift_semitones + 1)) - wanted.shift_semitones
        seconds = float(np.interp(size, (0, 1), wanted.reverb_seconds))
        alteration = Alteration.model_construct(  # detuning may pass the octave
            shift_semitones=float(semitones + (2 * tuning - 1) * wanted.detune_cents / 100),
            reverb_seconds=seconds if room < wanted.reverb else None,
        )
    return _altered(song, alteration, backgrounds, features, np.random.default_rng([seed, 1, copy]))


def alter(song: SongFeatures, alteration: Alteration, features: FeatureSettings) -> SongFeatures:
    """Alter a song that has its audio. Its name seeds the noise, so all systems hear the same."""
    rng = np.random.default_rng(zlib.crc32(song.song.encode()))
    backgrounds: list[str] = [alteration.background] if alteration.background else []
    return _altered(song, alteration, backgrounds, features, rng)


def _altered(
    song: SongFeatures,
    alteration: Alteration,
    backgrounds: list[str],
    features: FeatureSettings,
    rng: np.random.Generator,
) -> SongFeatures:
    assert song.waves is not None
    rate = features.sample_rate
    waves, pitches = song.waves.astype(np.float64), song.pitches
    names, voices = song.names, song.voices
    if alteration.one_register:
        waves, pitches = _in_one_register(waves, pitches, rate)
    if alteration.shift_semitones:
        waves, pitches = _shifted(waves, pitches, alteration.shift_semitones, features)
    if seconds := alteration.reverb_seconds:
        rooms = np.array([room_response(seconds, rate, rng) for _ in waves])
        waves = scipy.signal.fftconvolve(waves, rooms, axes=1)[:, : waves.shape[1]]
    for background in backgrounds:
        make = pink_noise if background == "noise" else drums
        waves = np.vstack([waves, make(waves.shape[1], rate, rng)])
        pitches = np.vstack([pitches, np.full_like(pitches[0], INACTIVE)])
        names, voices = (*names, background), (*voices, BACKGROUND)
    waves /= np.sqrt(np.mean(waves**2, axis=1, keepdims=True))
    correlation = waves @ waves.T / waves.shape[1]
    cqt = spectra_of(waves, features)
    return SongFeatures(song.song, names, voices, cqt, pitches, correlation, waves.astype("f4"))


def _in_one_register(
    waves: np.ndarray, pitches: np.ndarray, rate: int
) -> tuple[np.ndarray, np.ndarray]:
    """Move each track by octaves with a phase vocoder, which keeps the voices in time."""
    notes = np.ma.masked_equal(pitches, INACTIVE)
    steps = 12 * np.rint((notes.mean() - notes.mean(axis=1)).filled(0) / 12).astype(pitches.dtype)
    moved = [
        librosa.effects.pitch_shift(wave, sr=rate, n_steps=step, n_fft=1024) if step else wave
        for wave, step in zip(waves, steps.tolist(), strict=True)
    ]
    return np.array(moved), (notes + steps[:, None]).filled(INACTIVE)


def _shifted(
    waves: np.ndarray, pitches: np.ndarray, semitones: float, features: FeatureSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Play the song faster or slower, as a tape, which leaves no artefacts."""
    speed, rate = 2 ** (semitones / 12), features.sample_rate
    waves = librosa.resample(waves, orig_sr=rate * speed, target_sr=rate)
    sources = np.rint(np.arange(1 + waves.shape[1] // features.hop) * speed).astype(int)
    pitches = pitches.take(sources, axis=1, mode="clip")
    return waves, np.where(pitches == INACTIVE, INACTIVE, pitches + round(semitones))
