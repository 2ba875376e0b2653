"""What is counted in one mixture. Every rate in the report is a ratio of sums of these."""

from collections.abc import Sequence

import numpy as np

from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.training.sequences import edits, flips, run_starts, stays

# Frames are grouped by their distance from the nearest onset, up to each of these and beyond.
ONSET_MILLISECONDS = (20, 60, 140, 300)


def count(
    predicted: np.ndarray, pitches: np.ndarray, rivals: Sequence[np.ndarray], frame_rate: float
) -> dict[str, int]:
    """Count pitch classes against MIDI pitches or INACTIVE: the target's, and its rivals'."""
    active = pitches != INACTIVE
    truth = pitches % 12
    correct = active & (predicted == truth)
    wrong = active & ~correct

    def sounded_by_a_rival(classes: np.ndarray) -> np.ndarray:
        matches = [(rival != INACTIVE) & (rival % 12 == classes) for rival in rivals]
        return np.any([np.zeros_like(active), *matches], axis=0)

    followed, shared = sounded_by_a_rival(predicted), sounded_by_a_rival(truth)
    starts = run_starts(pitches)
    sounding = active[starts]
    side_by_side = active[1:] & active[:-1]
    counts = {
        "active": active,
        "correct": correct,
        "wrong_interferer": wrong & followed,
        "wrong_semitone": wrong & ~followed & np.isin((predicted - truth) % 12, (1, 11)),
        "unshared": active & ~shared,
        "unshared_correct": correct & ~shared,
        "notes": sounding,
        "notes_correct": sounding & np.logical_and.reduceat(correct, starts),
        "flips": flips(predicted) & side_by_side[1:] & side_by_side[:-1],
        "neighbours": side_by_side,
        "stays": stays(predicted) & side_by_side,
        "true_stays": stays(truth) & side_by_side,
    }
    groups = _onset_groups(starts[sounding], len(pitches), frame_rate)
    for group, name in enumerate([*map(str, ONSET_MILLISECONDS), "far"]):
        counts[f"onset_{name}"] = active & (groups == group)
        counts[f"onset_{name}_correct"] = correct & (groups == group)

    reference, estimate = (line[run_starts(line)] for line in (truth[active], predicted[active]))
    melody = {"melody_notes": len(reference)} | edits(reference, estimate)._asdict()
    return {name: int(frames.sum()) for name, frames in counts.items()} | melody


def _onset_groups(onsets: np.ndarray, frames: int, frame_rate: float) -> np.ndarray:
    """Group the frames by their distance from an onset, which lies between two frames."""
    edges = np.concatenate([[-np.inf], onsets - 0.5, [np.inf]])
    places = np.arange(frames)
    following = np.searchsorted(edges, places)
    distance = np.minimum(edges[following] - places, places - edges[following - 1])
    return np.searchsorted(ONSET_MILLISECONDS, 1000 * distance / frame_rate)
