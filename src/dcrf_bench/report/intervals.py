"""Paired differences over the songs of a cross-validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.stats

LEVEL = 0.95


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p: float  # two-sided, and not yet corrected


def paired_difference(differences: np.ndarray, folds: np.ndarray) -> Difference:
    """A t interval on the mean of one difference for each song.

    The songs of a fold are scored by the same trained models, so their differences can move
    together. The standard error is therefore the larger of that over songs and that over folds.
    """
    count, mean = len(differences), float(differences.mean())
    residuals = differences - mean
    _, fold_of = np.unique(folds, return_inverse=True)
    error = max(
        np.sqrt(np.sum(sums**2) * len(sums) / (len(sums) - 1)) / count
        for sums in (residuals, np.bincount(fold_of, residuals))
    )
    if error == 0:
        return Difference(mean, mean, mean, float(mean == 0))
    spread = scipy.stats.t(count - 1)
    margin = float(error * spread.ppf((1 + LEVEL) / 2))
    return Difference(mean, mean - margin, mean + margin, float(2 * spread.sf(abs(mean) / error)))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """The p-values corrected for their number, in the order given."""
    order = np.argsort(p_values)
    stepped = np.sort(p_values) * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(stepped).clip(max=1)[np.argsort(order)]
