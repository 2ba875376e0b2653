"""From the lines that a tracker found in some clips to a score that the harness stores."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from dcrf_bench.tasks.f0.system import USUAL_THRESHOLD, Lines, Tracker

TOLERANCE = 0.5  # semitones


class Clip(NamedTuple):
    song: str
    name: str
    midi: np.ndarray  # (voices, frames), and 0 in a rest


Heard = list[tuple[Clip, Lines]]
# Of one clip, from its labels, lines and threshold. The first is the one to choose by.
Measures = Callable[[np.ndarray, Lines, float], dict[str, float]]


class Finding(NamedTuple):
    split: str
    condition: str
    heard: Heard
    threshold: float = USUAL_THRESHOLD


@torch.no_grad()
def hear(system: Tracker, clips: Iterable[tuple[Clip, np.ndarray]], device: torch.device) -> Heard:
    return [
        (clip, system.follow(torch.from_numpy(audio)[None].to(device), len(clip.midi)))
        for clip, audio in clips
    ]


def share(hits: np.ndarray) -> float:
    """NaN if there is no frame to count."""
    return float(hits.mean()) if hits.size else np.nan


def score_of(found: Finding, measures: Measures) -> dict[str, Any]:
    each = [measures(clip.midi, lines, found.threshold) for clip, lines in found.heard]
    means = {name: _mean([values[name] for values in each]) for name in each[0]}
    clips = [
        {"song": clip.song, "clip": clip.name, "frames": clip.midi.shape[1]}
        | {name: _mean([value]) for name, value in values.items()}
        for (clip, _), values in zip(found.heard, each, strict=True)
    ]
    first = next(iter(means))
    return {
        "split": found.split,
        "condition": found.condition,
        first: means.pop(first),
        "counts": means | {"threshold": found.threshold, "clips": len(clips)},
        "clips": clips,
    }


def frames_of(findings: Sequence[Finding]) -> dict[str, np.ndarray]:
    """For `export`. With several voices, each column's name ends in its voice's number."""
    clips = [
        {"truth": clip.midi, "midi": lines.midi, "voiced": lines.voicing >= found.threshold}
        for found in findings
        for clip, lines in found.heard
    ]
    columns: dict[str, np.ndarray] = {}
    for name in clips[0]:
        most = max(len(clip[name]) for clip in clips)
        rows = np.hstack([np.pad(c[name], ((0, most - len(c[name])), (0, 0))) for c in clips])
        columns |= {f"{name}{at if most > 1 else ''}": row for at, row in enumerate(rows, 1)}
    return columns


def _mean(values: list[float]) -> float | None:
    counted = [value for value in values if not np.isnan(value)]
    return round(float(np.mean(counted)), 6) if counted else None
