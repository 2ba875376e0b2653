"""Random tunes with known notes: repeats, trills and runs, and how a soloist shapes them."""

from typing import NamedTuple

import numpy as np
import scipy.ndimage
from numpy.random import Generator

from dcrf_bench.audio.synthesis.performance import PlayedNote
from dcrf_bench.audio.synthesis.sampler import Manner
from dcrf_bench.audio.synthesis.timbres import Timbre

STEP_SECONDS = 0.002  # between the points of a contour
_REPEATS, _TRILLS, _RESTS = 0.25, 0.06, 0.17  # as shares of the notes


class Contour(NamedTuple):
    """One unbroken line through a tune, with a value every STEP_SECONDS."""

    midi: np.ndarray  # in a rest it holds the last pitch
    loudness: np.ndarray
    sounding: np.ndarray


def invent(
    seconds: float, centre: float, limits: tuple[float, float], random: Generator
) -> list[PlayedNote]:
    """Return a tune around the pitch `centre`, which ends within these seconds."""
    pace, spread_db = np.exp(random.uniform(np.log(0.13), np.log(1.1))), random.uniform(0, 3)
    notes, start, pitch = [], random.uniform(0, 0.3) * (random.random() < 0.4), round(centre)
    while start < seconds:
        if random.random() > _REPEATS:
            pitch += round(random.normal(0.3 * (centre - pitch), 3.5))
        pitch = int(np.clip(pitch, limits[0], limits[1] - 2))
        pitches, length = [pitch], max(0.1, pace * random.uniform(0.5, 2))
        if random.random() < _TRILLS:
            pitches = [pitch, pitch + int(random.choice([1, 1, 2]))] * random.integers(2, 8)
            length = random.uniform(0.09, 0.18)
        for each in pitches:
            cents, level_db = random.normal(0, [6, spread_db])
            notes.append(PlayedNote(start, min(start + length, seconds), each, cents, level_db))
            start += length
        start += (random.random() < _RESTS) * random.uniform(0.12, 1.0)
    return [note for note in notes if note is notes[0] or note.start_seconds < seconds - 0.02]


def shape(notes: list[PlayedNote], seconds: float, manner: Manner, random: Generator) -> Contour:
    """Join the notes. A repeated one is parted from the last by a dip, as tonguing makes it."""
    time = np.arange(0, seconds + 2 * STEP_SECONDS, STEP_SECONDS)
    midi, loudness = np.full(len(time), float(notes[0].pitch)), np.zeros(len(time))
    dips = np.ones(len(time))
    for before, note in zip([notes[0], *notes], notes, strict=False):
        first, stop = np.searchsorted(time, [note.start_seconds, note.end_seconds])
        if stop > first:
            since = time[: stop - first]
            bend = manner.bend(since, before.pitch - note.pitch, random)
            midi[first:stop] = note.pitch + note.cents / 100 + bend
            midi[stop:] = midi[stop - 1]
            loudness[first:stop] = 10 ** (note.level_db / 20) * manner.swell(since, random)
        if not manner.legato or before.pitch == note.pitch:
            apart = time - note.start_seconds
            width = np.where(apart < 0, manner.release, manner.attack) * random.uniform(0.3, 0.8)
            dips *= 1 - random.uniform(0.5, 1) * np.exp(-np.square(apart / width).clip(max=30))
    smooth = scipy.ndimage.uniform_filter1d(loudness * dips, int(random.integers(2, 12)))
    return Contour(midi, smooth, loudness > 0)


def play_made_up(
    contour: Contour, notes: list[PlayedNote], samples: int, rate: int, random: Generator
) -> np.ndarray:
    """Play a contour with no break in its phase, quickly enough to be made for each segment."""
    places = np.arange(samples) / (rate * STEP_SECONDS)
    hz, loudness = (
        np.interp(places, np.arange(len(each)), each)
        for each in (440 * np.exp2((contour.midi - 69) / 12), contour.loudness)
    )
    phases, audio, timbre = np.cumsum(hz) / rate % 1, np.zeros(samples, np.float32), Timbre(random)
    starts = [0, *(round(note.start_seconds * rate) for note in notes[1:])]
    if random.random() < 0.4 and hz.max() < 3 * hz.min():  # one waveform, as a synthesiser has
        starts = [0]
    fade = np.linspace(1, 0, rate // 100, dtype=np.float32)
    for first, stop in zip(starts, [*starts[1:], samples], strict=True):
        own = slice(first, stop + len(fade))
        period = timbre.period(hz[(first + stop) // 2], 0.48 * rate / hz[first:stop].max(), random)
        wave = period[(phases[own] * len(period)).astype(int)]
        shared = fade[: len(wave)] * (first > 0)
        wave[: len(shared)] += shared * (audio[first:][: len(shared)] - wave[: len(shared)])
        audio[own] = wave
    return audio * loudness.astype(np.float32)
