"""From a tracker's predictions on some clips to what the harness stores, times and plays."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, PitchTracks, Tracker
from dcrf_bench.tasks.task import Evaluation, TimedSteps

TIMED_SECONDS = 30


class Clip(NamedTuple):
    song: str
    name: str
    midi: np.ndarray  # (voices, frames), and 0 in a rest


Mixtures = Iterable[tuple[Clip, np.ndarray]]
Predictions = list[tuple[Clip, PitchTracks]]
# Of one clip, from its labels, its tracks and their threshold. The first is the task's measure.
Measures = Callable[[np.ndarray, PitchTracks, float], dict[str, float]]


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


def mean_of(values: Iterable[float]) -> float | None:
    """Return the mean of the values that are defined, or None if none is."""
    counted = [value for value in values if not np.isnan(value)]
    return round(float(np.mean(counted)), 6) if counted else None


def evaluation_of(tests: Sequence[Tested], measures: Measures) -> Evaluation:
    return Evaluation([_score(tested, measures) for tested in tests], _frames(tests))


def timed_prediction(system: Tracker, samples: np.ndarray, voices: int) -> TimedSteps:
    """Count all as decoding, since each tracker has its own transform."""
    audio = torch.from_numpy(np.resize(samples, TIMED_SECONDS * RATE))[None]
    decode = torch.no_grad()(lambda: system.predict(audio, voices))
    return TimedSteps(TIMED_SECONDS, lambda: None, decode)


def _score(tested: Tested, measures: Measures) -> dict[str, Any]:
    each = [measures(clip.midi, tracks, tested.threshold) for clip, tracks in tested.predictions]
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
