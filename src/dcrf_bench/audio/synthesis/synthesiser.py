"""Additive synthesis of one player in a small room."""

import numpy as np
import scipy.signal
from numpy.random import Generator

from dcrf_bench.audio.synthesis.instruments import Instrument
from dcrf_bench.audio.synthesis.performance import PlayedNote

_HARMONICS = 32
_HIGHEST_HZ = 6000
_HARMONIC_DB = 2.5  # no two notes have quite the same spectrum
_SOFT_SLOPE_DB = 4  # a note is duller while it starts and stops
_RELEASE_SECONDS = 0.06
_SWELL_DB = 1.2
_SWELL_SECONDS = 0.3
_DRIFT_CENTS = 4
_DRIFT_SECONDS = 0.12
_SCOOP_CENTS = (-15, 20)  # mean and spread of the error with which a note begins
_SCOOP_SECONDS = 0.04
_VIBRATO_HZ = (4.8, 6.2)
_VIBRATO_ONSET_SECONDS = 0.3
_ROOM_SECONDS = 0.35  # for the reverberation to fall by 60 dB
_ROOM_DB = -12
_HISS_DB = -50


def synthesise(
    notes: list[PlayedNote],
    instrument: Instrument,
    seconds: float,
    sample_rate: int,
    random: Generator,
) -> np.ndarray:
    """Return the notes as mono float32 audio, at an arbitrary level."""
    # Noise takes a number for each sample. Its own stream keeps the playing alike at any rate.
    playing, noise = random.spawn(2)
    dry = np.zeros(round(seconds * sample_rate), dtype=np.float32)
    for note in notes:
        first = round(note.start_seconds * sample_rate)
        sound = _sound(note, instrument, sample_rate, playing, noise)[: len(dry) - first]
        dry[first : first + len(sound)] += sound
    wet = scipy.signal.oaconvolve(dry, _room(sample_rate, noise))[: len(dry)]
    hiss = _gain(_HISS_DB) * wet.std() * noise.standard_normal(len(wet))
    return (wet + hiss).astype(np.float32)


def _gain(decibels: np.ndarray | float) -> np.ndarray:
    return np.power(10, decibels / 20)


def _wander(time: np.ndarray, length: float, step: float, random: Generator) -> np.ndarray:
    """Return a line through standard normal values, one every `step` seconds."""
    knots = np.arange(0, length + step, step)
    return np.interp(time, knots, random.normal(size=len(knots)))


def _sound(
    note: PlayedNote, instrument: Instrument, sample_rate: int, playing: Generator, noise: Generator
) -> np.ndarray:
    length = note.end_seconds - note.start_seconds + _RELEASE_SECONDS
    time = np.arange(round(length * sample_rate)) / sample_rate
    hz = _frequency(note, instrument, time, length, playing)

    attack = instrument.attack_seconds * playing.uniform(0.6, 1.6)
    ramp = np.minimum(time / attack, (length - time) / _RELEASE_SECONDS).clip(0, 1)
    envelope = np.sin(np.pi / 2 * ramp) ** 2
    loudness = _gain(note.level_db + _SWELL_DB * _wander(time, length, _SWELL_SECONDS, playing))

    harmonics = np.arange(1, _HARMONICS + 1)
    spectrum_db = instrument.spectrum_db(float(np.median(hz)), harmonics)
    full = _gain(playing.normal(spectrum_db, _HARMONIC_DB))
    full /= np.linalg.norm(full)
    soft = full * _gain(-_SOFT_SLOPE_DB * np.log2(harmonics))
    offsets = playing.uniform(0, 2 * np.pi, (_HARMONICS, 1)).astype(np.float32)

    # Harmonics near half the sample rate are left out, since they would alias.
    kept = harmonics * hz.max() < min(_HIGHEST_HZ, 0.48 * sample_rate)
    # Sines are far faster in float32, which is precise enough once the phase is wrapped.
    phase = (2 * np.pi * (np.cumsum(hz / sample_rate) % 1)).astype(np.float32)
    partials = np.sin(np.outer(harmonics[kept].astype(np.float32), phase) + offsets[kept])
    soft_tone, full_tone = np.array([soft[kept], full[kept]], dtype=np.float32) @ partials
    tone = soft_tone + envelope * (full_tone - soft_tone)

    chiff = 1 + 4 * np.exp(-time / attack)
    breath = _gain(instrument.noise_db) * chiff * noise.standard_normal(len(time))
    return loudness * envelope * (tone + breath)


def _frequency(
    note: PlayedNote, instrument: Instrument, time: np.ndarray, length: float, random: Generator
) -> np.ndarray:
    depth = instrument.vibrato_cents * random.uniform(0.5, 1.3)
    vibrato = depth * np.sin(2 * np.pi * (random.uniform(*_VIBRATO_HZ) * time + random.random()))
    cents = (
        note.cents
        + vibrato * np.minimum(time / _VIBRATO_ONSET_SECONDS, 1)
        + _DRIFT_CENTS * _wander(time, length, _DRIFT_SECONDS, random)
        + random.normal(*_SCOOP_CENTS) * np.exp(-time / _SCOOP_SECONDS)
    )
    return 440 * np.exp2((note.pitch - 69 + cents / 100) / 12)


def _room(sample_rate: int, random: Generator) -> np.ndarray:
    """Return an impulse response: the direct sound, then decaying noise."""
    time = np.arange(round(_ROOM_SECONDS * sample_rate)) / sample_rate
    response = random.standard_normal(len(time)) * _gain(-60 * time / _ROOM_SECONDS)
    response *= _gain(_ROOM_DB) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)
