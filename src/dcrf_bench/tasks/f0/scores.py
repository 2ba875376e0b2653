"""From a tracker's predictions on some clips to what the harness stores, times and plays."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.tasks.f0 import measures, notes
from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, PitchTracks, Tracker
from dcrf_bench.tasks.task import Evaluation, TimedSteps

TIMED_SECONDS = 30


class Clip(NamedTuple):
    song: str
    name: str
    midi: np.ndarray  # (voices, frames), and 0 in a rest
    notes: np.ndarray  # of all voices, if they are known: (notes, 3) with start, end and pitch


Mixtures = Iterable[tuple[Clip, np.ndarray]]
Predictions = list[tuple[Clip, PitchTracks]]
# Of one clip, from it, its tracks and their threshold. The first is the task's measure.
Measures = Callable[[Clip, PitchTracks, float], dict[str, float]]


class Tested(NamedTuple):
    """The predictions in one condition."""

    split: str
    condition: str
    predictions: Predictions
    threshold: float = USUAL_THRESHOLD


@torch.no_grad()
def predict(system: Tracker, mixtures: Mixtures, device: torch.device) -> Predictions:
    return [
        (clip, system.predict(torch.from_numpy(audio)[None].to(device), len(clip.midi)))
        for clip, audio in mixtures
    ]


def note_measures(clip: Clip, tracks: PitchTracks, threshold: float) -> dict[str, float]:
    """Score the notes that `predict` would write, if the clip's own are known."""
    names = "note_f_measure", "note_f_measure_with_offsets", "repeated_note_recall"
    if not len(clip.notes):
        return dict.fromkeys(names, np.nan)
    if (rows := tracks.notes) is None:
        midi = tracks.sounding(threshold, np.nan)
        cut = notes.cut(midi, tracks.onsets, notes.semitones_sharp(notes.tuning_of(midi)))
        rows = np.array([(note.start, note.end, note.midi) for note in cut]).reshape(-1, 3)
    true, repeated, found = (
        from_notes(each[:, 0], each[:, 1], each[:, 2], clip.name)
        for each in (clip.notes, measures.repeated(clip.notes), rows)
    )
    scores, recall = measures.notes(true, found), measures.notes(repeated, found)["recall"]
    return dict(
        zip(names, (scores["f_measure"], scores["f_measure_with_offsets"], recall), strict=True)
    )


def mean_of(values: Iterable[float]) -> float | None:
    """Return the mean of the values that are defined, or None if none is."""
    counted = [value for value in values if not np.isnan(value)]
    return round(float(np.mean(counted)), 6) if counted else None


def evaluation_of(tests: Sequence[Tested], measure: Measures) -> Evaluation:
    return Evaluation([_score(tested, measure) for tested in tests], _frames(tests))


def timed_prediction(system: Tracker, samples: np.ndarray, voices: int) -> TimedSteps:
    """Count all as decoding, since each tracker has its own transform."""
    audio = torch.from_numpy(np.resize(samples, TIMED_SECONDS * RATE))[None]
    decode = torch.no_grad()(lambda: system.predict(audio, voices))
    return TimedSteps(TIMED_SECONDS, lambda: None, decode)


def _score(tested: Tested, measure: Measures) -> dict[str, Any]:
    each = [measure(clip, tracks, tested.threshold) for clip, tracks in tested.predictions]
    means = {name: mean_of(values[name] for values in each) for name in each[0]}
    clips = [
        {"song": clip.song, "clip": clip.name, "frames": clip.midi.shape[1]}
        | {name: mean_of([value]) for name, value in values.items()}
        for (clip, _), values in zip(tested.predictions, each, strict=True)
    ]
    first = next(iter(means))
    return {
        "split": tested.split,
        "condition": tested.condition,
        first: means.pop(first),
        "counts": means | {"threshold": tested.threshold, "clips": len(clips)},
        "clips": clips,
    }


def _frames(tests: Sequence[Tested]) -> dict[str, np.ndarray]:
    """Return the columns for `export`. With several voices, each name ends in a voice's number."""
    clips = [
        {"truth": clip.midi, "midi": tracks.midi, "voiced": tracks.voicing >= tested.threshold}
        for tested in tests
        for clip, tracks in tested.predictions
    ]
    columns: dict[str, np.ndarray] = {}
    for name in clips[0]:
        most = max(len(clip[name]) for clip in clips)
        rows = np.hstack([np.pad(c[name], ((0, most - len(c[name])), (0, 0))) for c in clips])
        columns |= {f"{name}{at if most > 1 else ''}": row for at, row in enumerate(rows, 1)}
    return columns
