"""Which frequency a recording takes for A4."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dcrf_bench.common.errors import InputError

USUAL_HZ = 440.0
STATED_HZ = 380, 500
MOST_FRAMES, FEWEST_FRAMES = 3000, 25  # the first that sound, so that a file's end plays no part
VIBRATO_FRAMES = 9
LEAST_AGREEMENT = 0.3  # below it, as in speech or wayward singing, there is no tuning to find


def check_tuning(hz: float | None) -> None:
    if hz is not None and not STATED_HZ[0] <= hz <= STATED_HZ[1]:
        raise InputError(
            f"the tuning is A4 in Hz, from {STATED_HZ[0]} to {STATED_HZ[1]} (got {hz})"
        )


def tuning_of(midi: np.ndarray) -> float:
    """In whole hertz, from pitches (voices, frames) with NaN in a rest.

    >>> tuning_of(np.repeat([[60.23, np.nan, 64.23]], 40, axis=1))
    446.0
    """
    pitches = midi[:, np.isfinite(midi).any(axis=0)][:, :MOST_FRAMES]
    if pitches.shape[1] < FEWEST_FRAMES:
        return USUAL_HZ
    # A wide vibrato spends most of its time between the semitones, so it is averaged out.
    pitches = sliding_window_view(pitches, VIBRATO_FRAMES, axis=1).mean(axis=-1)
    phases = np.exp(2j * np.pi * pitches[np.isfinite(pitches)])
    if not len(phases) or abs(phases.mean()) < LEAST_AGREEMENT:
        return USUAL_HZ
    # Tunings a semitone apart look alike, so this is the one nearest to 440 Hz.
    offset = np.angle(phases.mean()) / (2 * np.pi)
    return float(round(USUAL_HZ * 2 ** (offset / 12)))


def semitones_sharp(tuning_hz: float) -> float:
    return float(12 * np.log2(tuning_hz / USUAL_HZ))
