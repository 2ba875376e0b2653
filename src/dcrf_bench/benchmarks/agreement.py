"""This module checks that a peer computed the same thing as the layer."""

from collections.abc import Mapping

import numpy as np

from dcrf_bench.benchmarks.cases import Problem

Results = Mapping[str, np.ndarray]

_EPSILON = float(np.finfo(np.float32).eps)


class Disagreement(Exception):
    """Two contestants gave different results, so their times cannot be compared."""


def check(
    problem: Problem, ours: Results, theirs: Results, who: str, drifts: bool = False
) -> float:
    """Return the largest relative difference of any result; raise if rounding cannot explain it."""
    worst = 0.0
    for name, expected in ours.items():
        actual = theirs.get(name)
        if actual is None or actual.shape != expected.shape:
            raise Disagreement(f"{who} gives no {name} of shape {expected.shape}")
        if name == "paths":
            difference, allowed = _path_gap(problem, expected, actual), 100 * _EPSILON
        else:
            difference = _distance(expected, actual)
            allowed = _tolerance(problem, drifts and name.startswith("to_"))
        if not difference <= allowed:
            raise Disagreement(
                f"{who} differs from the layer in {name} by {difference:.2g}; "
                f"rounding explains {allowed:.2g}"
            )
        worst = max(worst, difference)
    return worst


def _tolerance(problem: Problem, drifts: bool) -> float:
    """Allow for the rounding of a float32 path score, which grows with frames / γ.

    A gradient that is never renormalised collects that error from each frame, as a random walk.
    """
    frames = problem.scores.shape[1]
    return 1e-3 + 10 * _EPSILON * frames / problem.gamma * (frames**0.5 if drifts else 1)


def _distance(expected: np.ndarray, actual: np.ndarray) -> float:
    # The floor of 1 keeps rounding from counting where the true result is about 0.
    size = np.sqrt(np.square(expected, dtype=np.float64).sum())
    return float(np.sqrt(np.square(actual - expected, dtype=np.float64).sum()) / max(size, 1.0))


def _path_gap(problem: Problem, expected: np.ndarray, actual: np.ndarray) -> float:
    """Compare paths by their scores, because rounding may break a near tie either way."""
    ours, theirs = _path_terms(problem, expected), _path_terms(problem, actual)
    return float(np.max(np.abs((ours - theirs).sum(1)) / np.abs(ours).sum(1)))


def _path_terms(problem: Problem, paths: np.ndarray) -> np.ndarray:
    paths = paths.astype(np.int64)
    visits = np.take_along_axis(problem.scores, paths[..., None], axis=2)[..., 0]
    moves = problem.matrix().numpy()[paths[:, :-1], paths[:, 1:]]
    return np.concatenate([visits, moves], axis=1, dtype=np.float64)
