"""How a score is played: a shared tempo, and each player's timing, tuning and dynamics."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from dcrf_bench.audio.synthesis.scores import Score, WrittenNote

_BEATS_PER_MINUTE = (90, 100)
_RUBATO = 0.03
_FERMATA_SECONDS = 0.45
_MARGIN_SECONDS = 0.4  # of silence before and after the music
_GRID_BEATS = 0.25

_ONSET_SECONDS = 0.025
_TONGUING_SECONDS = (0.01, 0.06)
_BREATH_SECONDS = (0.15, 0.4)
_SHARP_CENTS = 8  # wind players tune to about 442 Hz
_PLAYER_CENTS = 6
_NOTE_CENTS = 8
_MOST_CENTS = 35  # so that a note stays nearest to its written pitch
_PHRASE_DB = 1.2
_ARCH_DB = (0.0, 4.0)
_NOTE_DB = 1.5
_REGISTER_DB = (0.0, 0.35)  # louder by this for each semitone up


class PlayedNote(NamedTuple):
    start_seconds: float
    end_seconds: float
    pitch: int
    cents: float
    level_db: float


@dataclass(frozen=True)
class Tempo:
    """Holds the conductor's time at each point of a grid of beats."""

    beats: np.ndarray
    seconds: np.ndarray

    def at(self, beats: np.ndarray) -> np.ndarray:
        return np.interp(beats, self.beats, self.seconds)

    @property
    def recording_seconds(self) -> float:
        return float(self.seconds[-1]) + _MARGIN_SECONDS


def conduct(score: Score, random: Generator) -> Tempo:
    """Return a pulse that wavers from beat to beat and waits at fermatas."""
    beats = np.arange(0, score.fermatas[-1].end_beats + _GRID_BEATS, _GRID_BEATS)
    whole = beats[:-1].astype(int)
    rubato = random.normal(1, _RUBATO, whole[-1] + 1)[whole]
    steps = _GRID_BEATS * 60 / random.uniform(*_BEATS_PER_MINUTE) * rubato
    for fermata in score.fermatas:
        steps[np.searchsorted(beats, fermata.end_beats) - 1] += _FERMATA_SECONDS
    return Tempo(beats, _MARGIN_SECONDS + np.append(0, np.cumsum(steps)))


def perform(
    part: list[WrittenNote], fermatas: list[WrittenNote], tempo: Tempo, random: Generator
) -> list[PlayedNote]:
    """Return one player's take of one part."""
    start_beats, end_beats, pitches = (np.array(column) for column in zip(*part, strict=True))
    count = len(part)
    bounds = np.array([0, *(fermata.end_beats for fermata in fermatas)])
    phrase = np.searchsorted(bounds, start_beats, side="right") - 1

    starts = tempo.at(start_beats) + _ONSET_SECONDS * random.normal(size=count).clip(-2, 2)
    joined = np.append(start_beats[1:] == end_beats[:-1], False)
    following = np.where(joined, np.roll(starts, -1), tempo.at(end_beats))
    gaps = np.where(
        np.isin(end_beats, bounds),
        random.uniform(*_BREATH_SECONDS, count),
        random.uniform(*_TONGUING_SECONDS, count),
    )
    ends = following - np.minimum(gaps, (following - starts) / 2)

    cents = random.normal(random.normal(_SHARP_CENTS, _PLAYER_CENTS), _NOTE_CENTS, count)
    cents = cents.clip(-_MOST_CENTS, _MOST_CENTS)

    progress = ((start_beats + end_beats) / 2 - bounds[phrase]) / np.diff(bounds)[phrase]
    levels = (
        random.normal(0, _PHRASE_DB, len(fermatas))[phrase]
        + random.uniform(*_ARCH_DB, len(fermatas))[phrase] * np.sin(np.pi * progress)
        + random.uniform(*_REGISTER_DB) * (pitches - pitches.mean())
        + random.normal(0, _NOTE_DB, count)
    )
    columns = (column.tolist() for column in (starts, ends, pitches, cents, levels))
    return [PlayedNote(*note) for note in zip(*columns, strict=True)]
