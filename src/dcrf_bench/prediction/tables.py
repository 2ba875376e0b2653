"""Naming pitches: a recording's tuning, and the tables of its frames and its notes."""

from itertools import groupby

import numpy as np
import pandas as pd
import torch
from numpy.lib.stride_tricks import sliding_window_view

from dcrf_bench.crf import viterbi
from dcrf_bench.datasets.labels import midi_to_hz
from dcrf_bench.prediction.following import Pitches
from dcrf_bench.tasks.f0.grid import FRAME_RATE

NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")

USUAL_HZ = 440.0
TUNING_FRAMES = 3000  # the first that sound, so that a file's end plays no part
FEWEST_TUNING_FRAMES, VIBRATO_FRAMES = 25, 9
LEAST_AGREEMENT = 0.3  # below it, as in speech or wayward singing, there is no tuning to find

CHANGE_COST = 1.5  # of a new note, in squared semitones: vibrato costs less than following it
FARTHEST = 1.5  # semitones; a frame that is farther from its note costs no more
SHORTEST_FRAMES = 3
_NOTE = ["start", "end", "voice", "note", "confidence", "midi"]


def tuning_of(midi: np.ndarray) -> float:
    """Return A4 in whole hertz, from pitches (voices, frames) with NaN in a rest.

    >>> tuning_of(np.repeat([[60.23, np.nan, 64.23]], 40, axis=1))
    446.0
    """
    pitches = midi[:, np.isfinite(midi).any(axis=0)][:, :TUNING_FRAMES]
    if pitches.shape[1] < FEWEST_TUNING_FRAMES:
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


def frame_table(found: Pitches, sharp: float) -> pd.DataFrame:
    """Return a row for each frame and voice. The tuning lies `sharp` semitones above 440 Hz."""
    voices, frames = found.midi.shape
    midi = found.midi.T.ravel()
    table = pd.DataFrame({"time": np.arange(frames).repeat(voices) / FRAME_RATE})
    if voices > 1:
        table["voice"] = np.tile(np.arange(1, voices + 1), frames)
    named = class_columns(np.rint(midi - sharp), found.confidence.T.ravel())
    return table.assign(**named, **_pitch_columns(midi))


def note_table(found: Pitches, sharp: float) -> pd.DataFrame:
    """Return a row for each note of each voice, in the order of their starts."""
    rows, last = [], found.midi.shape[1] - 1
    for voice, (midi, confidence) in enumerate(zip(found.midi, found.confidence, strict=True), 1):
        first = 0
        for note, run in groupby(_notes_of(midi - sharp)):
            span = slice(first, first := first + len(list(run)))
            if np.count_nonzero(np.abs(midi[span] - sharp - note) < 1) >= SHORTEST_FRAMES:
                # A frame reaches half a step to each side of its time.
                times = np.clip([span.start - 0.5, span.stop - 0.5], 0, last) / FRAME_RATE
                rows.append((*times, voice, note, confidence[span].mean(), np.median(midi[span])))
    notes = pd.DataFrame(sorted(rows), columns=_NOTE, dtype=float)
    notes = notes.astype({"voice": int, "note": int})
    table = notes[["start", "end", *["voice"] * (len(found.midi) > 1), "note"]]
    named = class_columns(notes.note.to_numpy(float), notes.confidence.to_numpy())
    return table.assign(**named, **_pitch_columns(notes.midi.to_numpy()))


def class_columns(notes: np.ndarray, confidence: np.ndarray) -> dict[str, pd.Series]:
    """Return the pitch class, name and confidence of whole MIDI numbers, with NaN in a rest."""
    classes = pd.Series(notes % 12).astype("Int64")
    return {
        "pitch_class": classes,
        "name": classes.astype(object).map(dict(enumerate(NAMES))),
        "confidence": pd.Series(confidence.round(3)).mask(classes.isna()),
    }


def _pitch_columns(midi: np.ndarray) -> dict[str, np.ndarray]:
    return {"hz": midi_to_hz(midi).round(2), "midi": midi.round(2)}


def _notes_of(midi: np.ndarray) -> list[int]:
    """Return the whole notes that fit the pitches best, at a cost for each change; 0 is a rest."""
    sounding, notes = np.isfinite(midi), np.zeros(len(midi), int)
    if sounding.any():
        pitches = torch.from_numpy(midi[sounding]).float()
        candidates = torch.arange(int(pitches.min()), int(pitches.max()) + 2)
        misfit = (pitches[:, None] - candidates).abs_().clamp_(max=FARTHEST).square_()
        changes = CHANGE_COST * (torch.eye(len(candidates)) - 1)
        notes[sounding] = candidates[viterbi(-misfit[None], changes)[0]].numpy()
    return notes.tolist()
