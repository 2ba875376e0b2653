"""Pitch annotations, and the label that they give each frame."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dcrf_bench.common.errors import InputError

INACTIVE = -1  # the label of a frame with no pitch
# F0 rows more than this many of their usual steps apart have a rest between them.
REST_STEPS = 1.5
MOST_OVERLAP = 0.25  # of one voice's time; legato and reverberation make a little


@dataclass(frozen=True)
class Notes:
    """Spans of one pitch in order of onset. Each includes its start and excludes its end."""

    start_seconds: np.ndarray
    end_seconds: np.ndarray
    unrounded: np.ndarray  # fractional MIDI pitches
    source: str = ""  # what a message calls them, such as their file
    last_row_seconds: float | None = None  # known only for F0 that has rows in its rests
    remark: str = ""  # on how their file was read

    @property
    def pitches(self) -> np.ndarray:
        return np.rint(self.unrounded).astype(np.int16)

    def at(self, seconds: np.ndarray) -> np.ndarray:
        """Return the pitch at each rising time, or INACTIVE. In an overlap the later note wins."""
        return self._sample(seconds, self.pitches, np.int16(INACTIVE))

    def exactly_at(self, seconds: np.ndarray) -> np.ndarray:
        """Return the unrounded pitch at each rising time, or 0 in a rest."""
        return self._sample(seconds, self.unrounded, np.float32(0))

    @property
    def rows(self) -> np.ndarray:
        """Return a row for each note: its start, its end and its unrounded pitch."""
        return np.c_[self.start_seconds, self.end_seconds, self.unrounded]

    def to_bytes(self, exact: bool = False) -> bytes:
        """Return the content to digest, which is the same however the file was saved."""
        pitches = self.unrounded.round(4) if exact else self.pitches
        return np.array([self.start_seconds, self.end_seconds, pitches], "<f8").tobytes()

    @property
    def overlap(self) -> float:
        """Return the share of the notes' time in which an earlier note still sounds."""
        starts, ends = self.start_seconds, self.end_seconds
        shared = np.minimum(np.maximum.accumulate(ends)[:-1], ends[1:]) - starts[1:]
        return float(shared.clip(min=0).sum() / max((ends - starts).sum(), 1e-9))

    def _sample(self, seconds: np.ndarray, pitches: np.ndarray, rest: np.number) -> np.ndarray:
        labels = np.full(len(seconds), rest)
        firsts, stops = np.searchsorted(seconds, [self.start_seconds, self.end_seconds])
        for first, stop, pitch in zip(firsts, stops, pitches, strict=True):
            labels[first:stop] = pitch
        return labels


NO_NOTES = Notes(np.zeros(0), np.zeros(0), np.zeros(0))


class Frames(NamedTuple):
    """The rows of an F0 file, as it has them."""

    seconds: np.ndarray
    midi: np.ndarray  # (voices, frames); in a rest, the file's guess or 0
    voiced: np.ndarray

    @property
    def sounding(self) -> np.ndarray:
        return np.where(self.voiced, self.midi, 0)


def hz_to_midi(hz: np.ndarray) -> np.ndarray:
    """Return the fractional MIDI pitch of positive frequencies, with A4 at 440 Hz."""
    return 69 + 12 * np.log2(hz / 440)


def midi_to_hz(midi: np.ndarray) -> np.ndarray:
    return 440 * 2 ** ((midi - 69) / 12)


def from_notes(starts: ArrayLike, ends: ArrayLike, midi: ArrayLike, source: str) -> Notes:
    """Make notes from times in seconds and fractional MIDI pitches. Errors name `source`."""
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
    return Notes(start[order].round(6), end[order].round(6), pitch[order], source)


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
    joined = steps <= REST_STEPS * step
    midpoints = seconds[:-1] + steps / 2
    starts, ends = seconds - step / 2, seconds + step / 2
    starts[1:][joined] = midpoints[joined]
    ends[:-1][joined] = midpoints[joined]
    voiced = midi != 0
    notes = from_notes(starts[voiced], ends[voiced], midi[voiced], source)
    return notes if voiced.all() else replace(notes, last_row_seconds=float(seconds[-1]))
