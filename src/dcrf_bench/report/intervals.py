"""The statistics of paired differences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit  # scipy.stats takes a second to import

LEVEL = 0.95


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p: float  # two-sided, and not yet corrected


def paired_difference(
    differences: np.ndarray, folds: np.ndarray | None = None, weights: np.ndarray | None = None
) -> Difference:
    """Return the t interval of the mean of one difference for each of two or more songs.

    The songs of a fold are scored by the same trained models, so their differences can move
    together. The standard error is therefore the larger of that over songs and that over folds.
    With weights, it is that of a ratio of sums, such as all errors over all words.
    """
    count = len(differences)
    shares = np.ones(count) if weights is None else weights / weights.mean()
    mean = float(np.mean(shares * differences))
    clusters = [shares * (differences - mean)]
    if folds is not None and len(set(folds)) > 1:
        clusters.append(np.bincount(np.unique(folds, return_inverse=True)[1], clusters[0]))
    error = max(np.sqrt(np.sum(sums**2) * len(sums) / (len(sums) - 1)) for sums in clusters) / count
    if error == 0:
        return Difference(mean, mean, mean, float(mean == 0))
    margin = float(error * stdtrit(count - 1, (1 + LEVEL) / 2))
    p = float(2 * stdtr(count - 1, -abs(mean) / error))
    return Difference(mean, mean - margin, mean + margin, p)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Return the p-values corrected for their number by Holm's method, in the order given."""
    order = np.argsort(p_values)
    stepped = np.sort(p_values) * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(stepped).clip(max=1)[np.argsort(order)]
