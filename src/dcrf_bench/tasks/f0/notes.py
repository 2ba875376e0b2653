"""Finds a recording's tuning, and cuts its lines of pitches into notes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from dcrf_bench.crf import Band, viterbi
from dcrf_bench.tasks.f0.grid import FRAME_RATE

USUAL_HZ = 440.0
TUNING_FRAMES = 3000  # the first that sound, so that a file's end plays no part
FEWEST_TUNING_FRAMES, VIBRATO_FRAMES = 25, 9
LEAST_AGREEMENT = 0.3  # below it, as in speech or wayward singing, there is no tuning to find

# What a change of note costs, in squared semitones. A vibrato must cost less than following it.
USUAL_COST = 1.5  # if nothing is known of onsets
LEAST_COST, MOST_COST = 0.1, 9.0  # at an onset, and with no sign of one
FARTHEST = 1.5  # semitones; a frame that is farther from its note costs no more
ONSET = 0.3  # the probability from which a peak starts a note
SHORTEST_FRAMES = 3


class Note(NamedTuple):
    start: float  # seconds
    end: float
    voice: int  # from 0
    note: int  # the whole MIDI number, by the recording's tuning
    midi: float  # its true median pitch
    frames: slice


def tuning_of(midi: np.ndarray) -> float:
    """Return A4 in whole hertz, from pitches (voices, frames) with NaN in a rest.

    >>> tuning_of(np.repeat([[60.23, np.nan, 64.23]], 40, axis=1))
    446.0
    """
    pitches = midi[:, np.isfinite(midi).any(axis=0)][:, :TUNING_FRAMES]
    if pitches.shape[1] < FEWEST_TUNING_FRAMES:
        return USUAL_HZ
    # A wide vibrato lies between the semitones unless it is averaged out, and a trill if it is.
    smooth = sliding_window_view(pitches, VIBRATO_FRAMES, axis=1).mean(axis=-1)
    phases = (np.exp(2j * np.pi * each[np.isfinite(each)]) for each in (pitches, smooth))
    mean = max((each.mean() for each in phases if len(each)), key=abs)
    if abs(mean) < LEAST_AGREEMENT:
        return USUAL_HZ
    # Tunings a semitone apart look alike, so this is the one nearest to 440 Hz.
    offset = np.angle(mean) / (2 * np.pi)
    return float(round(USUAL_HZ * 2 ** (offset / 12)))


def semitones_sharp(tuning_hz: float) -> float:
    return float(12 * np.log2(tuning_hz / USUAL_HZ))


def cut(midi: np.ndarray, onsets: np.ndarray | None, sharp: float) -> list[Note]:
    """Return the notes of (voices, frames) with NaN in a rest, in the order of their starts.

    `onsets` is the probability that a note starts in each frame. The tuning lies `sharp`
    semitones above 440 Hz.
    """
    found, last = [], midi.shape[1] - 1
    for voice, line in enumerate(midi - sharp):
        notes, struck = _notes_of(line, None if onsets is None else onsets[voice])
        edges = np.flatnonzero(np.diff(notes, prepend=-1, append=-1) | np.append(struck, 1))
        for first, stop in pairwise(edges.tolist()):
            own, note = line[first:stop], int(notes[first])
            if np.count_nonzero(np.abs(own - note) < 1) >= SHORTEST_FRAMES:
                # A frame reaches half a step to each side of its time.
                start, end = max(first - 0.5, 0) / FRAME_RATE, min(stop - 0.5, last) / FRAME_RATE
                pitch = float(np.median(own) + sharp)
                found.append(Note(start, end, voice, note, pitch, slice(first, stop)))
    return sorted(found)


def _notes_of(midi: np.ndarray, onsets: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the whole note that fits each frame best, or 0; and the frames with an onset."""
    sounding, notes = np.isfinite(midi), np.zeros(len(midi), int)
    struck, costs = np.zeros(len(midi), bool), np.full(len(midi), USUAL_COST)
    if onsets is not None and np.isfinite(onsets).all():
        around = sliding_window_view(np.pad(onsets, SHORTEST_FRAMES), 2 * SHORTEST_FRAMES + 1)
        peaks = onsets * (around.argmax(axis=1) == SHORTEST_FRAMES) / ONSET
        struck, costs = peaks >= 1, np.interp(peaks, [0, 1], [MOST_COST, LEAST_COST])
    costs[1:][~sounding[:-1]] = 0
    if sounding.any():
        pitches = torch.from_numpy(midi[sounding]).float()
        candidates = torch.arange(int(pitches.min()), int(pitches.max()) + 2)
        misfit = (pitches[:, None] - candidates).abs_().clamp_(max=FARTHEST).square_()
        staying = torch.from_numpy(costs[sounding][None, 1:, None]).float()
        notes[sounding] = candidates[viterbi(-misfit[None], Band(staying, 0.0))[0]].numpy()
    return notes, struck
