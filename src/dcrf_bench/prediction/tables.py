"""The tables of a recording's frames and of its notes."""

import numpy as np
import pandas as pd

from dcrf_bench.datasets.labels import midi_to_hz
from dcrf_bench.prediction.following import Pitches
from dcrf_bench.tasks.f0.grid import FRAME_RATE
from dcrf_bench.tasks.f0.notes import cut

NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
LOUDEST_VELOCITY = 112  # of a recording's loudest note
VELOCITY_DB = 40  # General MIDI plays a tenth of the velocity this much more quietly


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
    rows = [
        (*note[:5], found.confidence[at].mean(), np.quantile(found.decibels[at], 0.9))
        for note in cut(found.midi, found.onsets, sharp)
        for at in [(note.voice, note.frames)]
    ]
    columns = ["start", "end", "voice", "note", "midi", "confidence", "decibels"]
    notes = pd.DataFrame(rows, columns=columns, dtype=float).astype({"voice": int, "note": int})
    notes["voice"] += 1
    table = notes[["start", "end", *["voice"] * (len(found.midi) > 1), "note"]]
    named = class_columns(notes.note.to_numpy(float), notes.confidence.to_numpy())
    velocity = LOUDEST_VELOCITY * 10 ** ((notes.decibels - notes.decibels.max()) / VELOCITY_DB)
    pitches = _pitch_columns(notes.midi.to_numpy())
    return table.assign(**named, **pitches, velocity=velocity.round().clip(lower=1).astype(int))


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
