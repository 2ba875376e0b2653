"""The frames and the pitch states."""

from typing import NamedTuple

RATE, HOP = 16_000, 320
FRAME_RATE = RATE // HOP
STEPS = 3  # states in a semitone; the middle one is in tune at A = 440 Hz


class PitchRange(NamedTuple):
    lowest: int  # MIDI numbers
    highest: int

    @property
    def semitones(self) -> int:
        return self.highest - self.lowest + 1

    @property
    def pitches(self) -> int:
        """Count the pitch states. The state of this number is the rest."""
        return STEPS * self.semitones

    @property
    def first(self) -> float:
        """Return the pitch of state 0."""
        return self.lowest - 1 / STEPS


WHOLE_RANGE = PitchRange(24, 108)  # C1 to C8
