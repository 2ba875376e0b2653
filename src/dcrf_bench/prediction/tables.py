"""An answer as a table of frames, or of notes."""

from itertools import groupby

import numpy as np
import pandas as pd
import torch

from dcrf_bench.crf import viterbi
from dcrf_bench.prediction.following import Followed
from dcrf_bench.prediction.tuning import USUAL_HZ
from dcrf_bench.tasks.f0.grid import FRAME_RATE

NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
CHANGE_COST = 1.5  # of a new note, in squared semitones: vibrato costs less than following it
FARTHEST = 1.5  # semitones; a frame that is farther from its note costs no more
SHORTEST_FRAMES = 3
_NOTE = ["start", "end", "voice", "note", "confidence", "midi"]


def frame_table(found: Followed, sharp: float) -> pd.DataFrame:
    """`sharp` is how many semitones the recording's tuning lies above 440 Hz."""
    voices, frames = found.midi.shape
    midi = found.midi.T.ravel()
    table = pd.DataFrame({"time": np.arange(frames).repeat(voices) / FRAME_RATE})
    if voices > 1:
        table["voice"] = np.tile(np.arange(1, voices + 1), frames)
    named = class_columns(np.rint(midi - sharp), found.confidence.T.ravel())
    return table.assign(**named, **_pitch_columns(midi))


def note_table(found: Followed, sharp: float) -> pd.DataFrame:
    rows = []
    for voice, (midi, confidence) in enumerate(zip(*found, strict=True), 1):
        first = 0
        for note, run in groupby(_notes_of(midi - sharp)):
            span = slice(first, first := first + len(list(run)))
            if np.count_nonzero(np.abs(midi[span] - sharp - note) < 1) >= SHORTEST_FRAMES:
                # A frame reaches half a step to each side of its time.
                times = (
                    np.clip(np.array([span.start, span.stop]) - 0.5, 0, len(midi) - 1) / FRAME_RATE
                )
                rows.append((*times, voice, note, confidence[span].mean(), np.median(midi[span])))
    notes = pd.DataFrame(sorted(rows), columns=_NOTE, dtype=float).astype(
        {"voice": int, "note": int}
    )
    table = notes[["start", "end", *["voice"] * (len(found.midi) > 1), "note"]]
    named = class_columns(notes.note.to_numpy(float), notes.confidence.to_numpy())
    return table.assign(**named, **_pitch_columns(notes.midi.to_numpy()))


def class_columns(notes: np.ndarray, confidence: np.ndarray) -> dict[str, pd.Series]:
    """From whole numbers, with NaN in a rest."""
    classes = pd.Series(notes % 12).astype("Int64")
    return {
        "pitch_class": classes,
        "name": classes.astype(object).map(dict(enumerate(NAMES))),
        "confidence": pd.Series(confidence.round(3)).mask(classes.isna()),
    }


def _pitch_columns(midi: np.ndarray) -> dict[str, np.ndarray]:
    return {"hz": (USUAL_HZ * 2 ** ((midi - 69) / 12)).round(2), "midi": midi.round(2)}


def _notes_of(midi: np.ndarray) -> list[int]:
    """The whole notes that fit a line best, with a cost for each change; 0 in a rest."""
    sounding, notes = np.isfinite(midi), np.zeros(len(midi), int)
    if sounding.any():
        pitches = torch.from_numpy(midi[sounding]).float()
        candidates = torch.arange(int(pitches.min()), int(pitches.max()) + 2)
        misfit = (pitches[:, None] - candidates).abs_().clamp_(max=FARTHEST).square_()
        changes = CHANGE_COST * (torch.eye(len(candidates)) - 1)
        notes[sounding] = candidates[viterbi(-misfit[None], changes)[0]].numpy()
    return notes.tolist()
