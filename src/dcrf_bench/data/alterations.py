"""Test songs in harder conditions: in a room, at another pitch, or over a background."""

import zlib

import numpy as np
import scipy.signal

from dcrf_bench.data.cache import BACKGROUND, INACTIVE, SongFeatures
from dcrf_bench.data.features import spectra_of
from dcrf_bench.safe_librosa import librosa
from dcrf_bench.settings.run import Alteration, FeatureSettings

LOWEST_NOISE_HZ = 30
BEAT_SECONDS = 0.5


def alter(song: SongFeatures, alteration: Alteration, features: FeatureSettings) -> SongFeatures:
    """The song must have its audio. Its name seeds the noise, so all systems hear the same."""
    assert song.waves is not None
    rng, rate = np.random.default_rng(zlib.crc32(song.song.encode())), features.sample_rate
    waves, pitches = song.waves.astype(np.float64), song.pitches
    names, voices = song.names, song.voices
    if alteration.one_register:
        waves, pitches = _in_one_register(waves, pitches, rate)
    if alteration.shift_semitones:
        waves, pitches = _shifted(waves, pitches, alteration.shift_semitones, features)
    if seconds := alteration.reverb_seconds:
        rooms = np.array([room_response(seconds, rate, rng) for _ in waves])
        waves = scipy.signal.fftconvolve(waves, rooms, axes=1)[:, : waves.shape[1]]
    if alteration.background:
        make = pink_noise if alteration.background == "noise" else drums
        waves = np.vstack([waves, make(waves.shape[1], rate, rng)])
        pitches = np.vstack([pitches, np.full_like(pitches[0], INACTIVE)])
        names, voices = (*names, alteration.background), (*voices, BACKGROUND)
    waves /= np.sqrt(np.mean(waves**2, axis=1, keepdims=True))
    correlation = waves @ waves.T / waves.shape[1]
    cqt = spectra_of(waves, features)
    return SongFeatures(song.song, names, voices, cqt, pitches, correlation, waves.astype("f4"))


def room_response(seconds: float, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The direct sound, and a tail of equal energy that falls by 60 dB in `seconds`."""
    time = np.arange(1, max(2, round(seconds * rate))) / rate
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * (time - time[0]) / seconds)
    return np.concatenate([[1], tail / np.linalg.norm(tail)])


def pink_noise(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    hz = np.fft.rfftfreq(samples, 1 / rate)
    slope = (hz >= LOWEST_NOISE_HZ) / np.sqrt(hz.clip(min=LOWEST_NOISE_HZ))
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * slope, samples)


def drums(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Kick and snare take turns on the beat, with a hi-hat on each half beat."""
    time = np.arange(samples) / rate
    since_hat, since_kick = time % (BEAT_SECONDS / 2), time % (2 * BEAT_SECONDS)
    since_snare = (time + BEAT_SECONDS) % (2 * BEAT_SECONDS)
    noise = rng.standard_normal(samples)
    # The kick's pitch falls from 150 to 50 Hz.
    kick = np.sin(2 * np.pi * (50 * since_kick + 3 * (1 - np.exp(-since_kick / 0.03))))
    snare = 0.5 * noise + 0.5 * np.sin(2 * np.pi * 190 * since_snare)
    return (
        kick * np.exp(-since_kick / 0.08)
        + snare * np.exp(-since_snare / 0.06)
        + 0.15 * np.diff(noise, prepend=0) * np.exp(-since_hat / 0.02)
    )


def _in_one_register(
    waves: np.ndarray, pitches: np.ndarray, rate: int
) -> tuple[np.ndarray, np.ndarray]:
    """By a phase vocoder, because the voices must stay in time with each other."""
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
    """Played faster or slower, as a tape is, which leaves no artefacts."""
    speed, rate = 2 ** (semitones / 12), features.sample_rate
    waves = librosa.resample(waves, orig_sr=rate * speed, target_sr=rate)
    sources = np.rint(np.arange(1 + waves.shape[1] // features.hop) * speed).astype(int)
    pitches = pitches.take(sources, axis=1, mode="clip")
    return waves, np.where(pitches == INACTIVE, INACTIVE, pitches + round(semitones))
