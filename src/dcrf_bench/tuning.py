"""Optuna's part in a search: proposing trials, and keeping the finished ones.

A proposal depends only on the trials before it, so a search that was killed or extended
takes the same course as an unbroken one. The store holds finished trials only.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import optuna
from filelock import FileLock
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import FrozenTrial

from dcrf_bench.settings.study import Range

Point = dict[str, float]
# Optuna's own ten would leave a short search entirely random.
RANDOM_TRIALS = 4

optuna.logging.set_verbosity(optuna.logging.WARNING)


def propose(
    search: Mapping[str, Range],
    untuned: Mapping[str, float | None],
    finished: Sequence[tuple[Point, float]],
    count: int,
) -> list[Point]:
    """The next points to try. The first of all is the untuned one, if it lies in the ranges."""
    # A seed for each round: one seed would propose the same random points again.
    sampler = optuna.samplers.TPESampler(seed=len(finished), n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(_as_trials(search, finished))
    in_range = all(
        value is not None and search[key].low <= value <= search[key].high
        for key, value in untuned.items()
    )
    if in_range and not finished:
        study.enqueue_trial(dict(untuned))
    return [study.ask(_distributions(search)).params for _ in range(count)]


def store(
    database: Path, name: str, search: Mapping[str, Range], finished: Sequence[tuple[Point, float]]
) -> None:
    """Bring the stored study up to date with the finished trials."""
    with FileLock(database.with_name(f".{database.name}.lock")):
        storage = optuna.storages.RDBStorage(f"sqlite:///{database}")
        study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize", load_if_exists=True
        )
        stored = [(trial.params, trial.value) for trial in study.trials]
        if any(old != new for old, new in zip(stored, finished, strict=False)):
            # Runs were made again and came out differently, as they can on a GPU.
            optuna.delete_study(study_name=name, storage=storage)
            study = optuna.create_study(storage=storage, study_name=name, direction="maximize")
            stored = []
        study.add_trials(_as_trials(search, finished[len(stored) :]))


def _distributions(search: Mapping[str, Range]) -> dict[str, BaseDistribution]:
    return {
        key: FloatDistribution(bounds.low, bounds.high, log=bounds.log)
        for key, bounds in search.items()
    }


def _as_trials(
    search: Mapping[str, Range], finished: Sequence[tuple[Point, float]]
) -> list[FrozenTrial]:
    distributions = _distributions(search)
    return [
        optuna.trial.create_trial(params=point, distributions=distributions, value=score)
        for point, score in finished
    ]
