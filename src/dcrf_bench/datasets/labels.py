"""Pitch annotations, and the label that they give each frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dcrf_bench.common.errors import InputError

INACTIVE = -1  # the label of a frame with no pitch
# F0 rows more than this many of their usual steps apart have a rest between them.
_REST_STEPS = 1.5
MOST_OVERLAP = 0.25  # of one voice's time; legato and reverberation make a little


@dataclass(frozen=True)
class Notes:
    """Spans of one pitch in order of onset. Each includes its start and excludes its end."""

    start_seconds: np.ndarray
    end_seconds: np.ndarray
    pitches: np.ndarray  # int16: MIDI
    unrounded: np.ndarray | None = None
    source: str = ""  # what a message calls them, such as their file
    last_row_seconds: float | None = None  # known only for F0 that has rows in its rests

    def at(self, seconds: np.ndarray) -> np.ndarray:
        """The pitch at each of these rising times, or INACTIVE. In an overlap the later wins."""
        labels = np.full(len(seconds), INACTIVE, dtype=np.int16)
        for frames, pitch in zip(self._frames(seconds), self.pitches, strict=True):
            labels[frames] = pitch
        return labels

    def exactly_at(self, seconds: np.ndarray) -> np.ndarray:
        """Likewise, but not rounded, and with 0 in a rest."""
        labels = np.zeros(len(seconds), np.float32)
        for frames, pitch in zip(self._frames(seconds), self._exact, strict=True):
            labels[frames] = pitch
        return labels

    def to_bytes(self, exact: bool = False) -> bytes:
        """The content to digest: the same however the annotation file was saved."""
        pitches = self._exact.round(4) if exact else self.pitches
        return np.array([self.start_seconds, self.end_seconds, pitches], "<f8").tobytes()

    @property
    def _exact(self) -> np.ndarray:
        return self.pitches if self.unrounded is None else self.unrounded

    def _frames(self, seconds: np.ndarray) -> Iterator[slice]:
        firsts, stops = np.searchsorted(seconds, [self.start_seconds, self.end_seconds])
        return map(slice, firsts, stops)


NO_NOTES = Notes(np.zeros(0), np.zeros(0), np.zeros(0, np.int16))


def overlap(notes: Notes) -> float:
    """The share of the notes' time in which an earlier note still sounds."""
    starts, ends = notes.start_seconds, notes.end_seconds
    shared = np.minimum(np.maximum.accumulate(ends)[:-1], ends[1:]) - starts[1:]
    return float(shared.clip(min=0).sum() / max((ends - starts).sum(), 1e-9))


def hz_to_midi(hz: np.ndarray) -> np.ndarray:
    """Fractional MIDI pitch on the A4 = 440 Hz grid. Takes positive frequencies."""
    return 69 + 12 * np.log2(hz / 440)


def midi_to_hz(midi: np.ndarray) -> np.ndarray:
    return 440 * 2 ** ((midi - 69) / 12)


def from_notes(starts: ArrayLike, ends: ArrayLike, midi: ArrayLike, source: str) -> Notes:
    """Notes from times in seconds and fractional MIDI pitches. Errors name `source`."""
    start, end, pitch = (np.asarray(values, dtype=np.float64) for values in (starts, ends, midi))
    usable = np.isfinite(start) & np.isfinite(end) & (start <= end) & (pitch > 0) & (pitch <= 127)
    if not usable.all():
        bad = np.argmin(usable)
        raise InputError(
            f"{source}: MIDI pitch {pitch[bad]:g} from {start[bad]:g} s to {end[bad]:g} s is not "
            "a note: expected a pitch from 1 to 127, and an end that is not before the start"
        )
    order = np.argsort(start, kind="stable")
    # To the microsecond, so that rounding error cannot decide a frame that lies on a boundary.
    start, end, pitch = start[order].round(6), end[order].round(6), pitch[order]
    return Notes(start, end, np.rint(pitch).astype(np.int16), pitch, source)


def from_f0(seconds: np.ndarray, midi: np.ndarray, source: str) -> Notes:
    """Give each row of an F0 track the time that is nearest to it, without bridging a rest.

    `midi` is fractional pitch. A rest is rows of 0, or no rows.
    """
    if len(seconds) == 0:
        return from_notes([], [], [], source)
    if len(seconds) == 1:
        raise InputError(f"{source}: one F0 value is too few to tell how long it lasts")
    steps = np.diff(seconds)
    if not (steps > 0).all():
        bad = np.argmin(steps > 0)
        raise InputError(
            f"{source}: times must rise, but {seconds[bad + 1]:g} s follows {seconds[bad]:g} s"
        )
    step = np.quantile(steps, 0.5, method="lower")
    joined = steps <= _REST_STEPS * step
    midpoints = seconds[:-1] + steps / 2
    starts, ends = seconds - step / 2, seconds + step / 2
    starts[1:][joined] = midpoints[joined]
    ends[:-1][joined] = midpoints[joined]
    voiced = midi != 0
    notes = from_notes(starts[voiced], ends[voiced], midi[voiced], source)
    return notes if voiced.all() else replace(notes, last_row_seconds=float(seconds[-1]))
