"""Which variants of an experiment are compared, and which of each pair wins."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from dcrf_bench.report.experiment import SYSTEM, Experiment, ReportedVariant
from dcrf_bench.report.intervals import LEVEL, Difference, holm, paired_difference

FEWEST_UNITS = 5  # that a single split must test for a winner to be named
TOO_FEW = "too few to tell"  # the verdict with fewer

Pair = tuple[str, str]  # of labels: A and B in "A − B"


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    test: str
    differences: np.ndarray  # the first's score less the second's, on each unit
    interval: Difference
    decisive: bool  # its test is large enough to name a winner
    corrected_p: float = np.nan
    winner: str | None = None

    @property
    def name(self) -> str:
        return f"{self.first} − {self.second}"

    def other(self, label: str) -> str:
        return self.second if label == self.first else self.first


@lru_cache(maxsize=256)
def verdicts(experiment: Experiment) -> list[Comparison]:
    """Judge the experiment's pairs. Holm's correction covers all that this returns."""
    return judged(experiment, differences(experiment, experiment.judged_tests))


def judged(experiment: Experiment, found: list[Comparison]) -> list[Comparison]:
    """Name the winners of these comparisons, with Holm's correction for them all."""
    named = []
    for each, p in zip(found, holm([each.interval.p for each in found]), strict=True):
        ahead = each.first if experiment.measure.merit(each.interval.mean) > 0 else each.second
        wins = each.decisive and p < 1 - LEVEL
        named.append(replace(each, corrected_p=float(p), winner=ahead if wins else None))
    return named


def differences(
    experiment: Experiment, tests: Iterable[str], pairs: Iterable[Pair] = ()
) -> list[Comparison]:
    """Return each pair's difference in each of these tests in which it shares two units."""
    scores: dict[tuple[str, str], dict[tuple[str, str], Any]] = {}
    for row in experiment.units.itertuples():
        scores.setdefault((row.test, row.label), {})[row.dataset, row.unit] = row
    found = []
    for test, (first, second) in itertools.product(tests, pairs or pairs_of(experiment)):
        ours, theirs = (scores.get((test, label), {}) for label in (first, second))
        if len(shared := sorted(ours.keys() & theirs.keys())) < 2:
            continue
        gaps = np.array([ours[unit].score - theirs[unit].score for unit in shared])
        folds, weights = np.array([(ours[unit].fold, ours[unit].weight) for unit in shared]).T
        decisive = len(set(folds)) > 1 or len(shared) >= FEWEST_UNITS
        interval = paired_difference(gaps, folds, weights)
        found.append(Comparison(first, second, test, gaps, interval, decisive))
    return found


def pairs_of(experiment: Experiment) -> list[Pair]:
    """Return the pairs that `compare` declares, or else the usual ones. Each stands once."""
    pairs: dict[frozenset[str], Pair] = {}
    for pair in (_declared if experiment.declared["compare"] else _usual)(experiment):
        if pair[0] != pair[1]:
            pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


def crfs_with_baselines(experiment: Experiment) -> list[Pair]:
    """Pair each dCRF with the network without one, under the same other settings."""
    return [
        (variant.label, baseline.label)
        for group in _alike_but_for(experiment, SYSTEM)
        if (baseline := _baseline(experiment, group))
        for variant in group
        if variant.system in experiment.report.crfs
    ]


def _usual(experiment: Experiment) -> Iterator[Pair]:
    """Set the first dCRF against the other systems, and each variant against its references.

    Those are the variant that it starts from, the network without a module, and the first variant.
    """
    yield from crfs_with_baselines(experiment)
    crfs = experiment.report.crfs
    for group in _alike_but_for(experiment, SYSTEM):
        if crf := next((variant for variant in group if variant.system in crfs), None):
            yield from ((crf.label, other.label) for other in group if other.system not in crfs)
    runs = experiment.metrics.drop_duplicates("run").set_index("run").label
    for run, label in runs.items():
        if (origin := experiment.study.runs[str(run)].get("started_from")) in runs:
            yield label, runs[origin]
    for group in _alike_but_for(experiment, SYSTEM):
        if baseline := _baseline(experiment, group):
            yield from ((variant.label, baseline.label) for variant in group)
    yield from ((label, experiment.labels[0]) for label in experiment.labels)


def _declared(experiment: Experiment) -> Iterator[Pair]:
    """Compare two cases, or two values of one grid key, under each setting of all else."""
    for typed in experiment.declared["compare"]["pairs"]:
        for key in [*experiment.grid, None]:
            for group in _alike_but_for(experiment, key):
                first, second = (
                    [v.label for v in group if _same(value, v.changes[key] if key else v.case)]
                    for value in typed
                )
                yield from zip(first, second, strict=False)


def _alike_but_for(experiment: Experiment, key: str | None) -> list[list[ReportedVariant]]:
    """Group the variants that differ only in this key of the grid, or else only in their case."""
    groups: dict[str, list[ReportedVariant]] = {}
    for variant in experiment.by_label.values():
        others = {name: value for name, value in variant.changes.items() if name != key}
        case = variant.case if key in experiment.grid else None
        groups.setdefault(repr([others, case, variant.tuned]), []).append(variant)
    return list(groups.values())


def _baseline(experiment: Experiment, group: list[ReportedVariant]) -> ReportedVariant | None:
    found = (each for name in experiment.report.baselines for each in group if each.system == name)
    return next(found, None)


def _same(typed: Any, checked: Any) -> bool:
    """Tell whether a value in a study file became this setting. YAML reads 1e-3 as text."""
    if isinstance(typed, list) and isinstance(checked, list):
        return len(typed) == len(checked) and all(map(_same, typed, checked))
    if isinstance(typed, dict) and isinstance(checked, dict):
        return all(key in checked and _same(typed[key], checked[key]) for key in typed)
    if isinstance(typed, str) and isinstance(checked, int | float):
        try:
            typed = TypeAdapter(type(checked)).validate_python(typed)
        except ValidationError:
            return False
    return typed == checked
