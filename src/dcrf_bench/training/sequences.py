"""Measures of a sequence of labels as a whole."""

from typing import NamedTuple

import numpy as np


class Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int


def run_starts(labels: np.ndarray) -> np.ndarray:
    """Return where each run of equal labels begins."""
    return np.flatnonzero(np.diff(labels, prepend=labels[:1] - 1))


def stays(labels: np.ndarray) -> np.ndarray:
    """Tell for each two neighbouring frames whether they have one label."""
    return labels[..., 1:] == labels[..., :-1]


def flips(labels: np.ndarray) -> np.ndarray:
    """Tell for each inner frame whether its neighbours agree with each other and not with it."""
    return (labels[..., :-2] == labels[..., 2:]) & (labels[..., 1:-1] != labels[..., 2:])


def edits(reference: np.ndarray, estimate: np.ndarray) -> Edits:
    """Count the fewest edits from one to the other; of equals, those that substitute most."""
    # A substitution is a little cheaper than the others, so one total encodes both counts.
    whole = len(reference) + 1
    ramp = whole * np.arange(len(estimate) + 1)
    costs = ramp
    for label in reference:
        arriving = costs + whole
        arriving[1:] = np.minimum(arriving[1:], costs[:-1] + (whole - 1) * (estimate != label))
        costs = np.minimum.accumulate(arriving - ramp) + ramp
    distance = -(-int(costs[-1]) // whole)
    substitutions = distance * whole - int(costs[-1])
    deletions = (distance - substitutions + len(reference) - len(estimate)) // 2
    return Edits(substitutions, deletions, distance - substitutions - deletions)
