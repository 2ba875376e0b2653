"""Optuna's part in a search: proposing trials, and keeping the finished ones.

A proposal depends only on the trials before it, so a search that was killed or extended
takes the same course as an unbroken one. The store holds finished trials only.
"""

import math
import shutil
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import optuna
from filelock import FileLock
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from dcrf_bench.common.files import is_damaged, replacing
from dcrf_bench.settings.experiment import Range

Point = dict[str, int | float]
Direction = Literal["maximize", "minimize"]
Space = dict[str, Any]  # each a FloatDistribution or an IntDistribution
# Optuna's own ten would leave a short search entirely random.
FIRST_TRIALS = 4

optuna.logging.set_verbosity(optuna.logging.WARNING)


def space_of(search: Mapping[str, Range], whole: Sequence[str]) -> Space:
    return {
        key: IntDistribution(int(bounds.low), int(bounds.high), log=bounds.log)
        if key in whole
        else FloatDistribution(bounds.low, bounds.high, log=bounds.log)
        for key, bounds in search.items()
    }


def propose(
    space: Space,
    untuned: Point | None,
    finished: Sequence[tuple[Point, float]],
    count: int,
    direction: Direction = "maximize",
    spread: bool = False,
) -> list[Point]:
    """Return the next points to try. The first of all is the untuned one, if there is one.

    If they are `spread`, each other of the first few is far from those before it, and else random.
    None comes twice, so there are fewer than `count` once the whole numbers are used up.
    """
    # A seed for each round: one seed would propose the same random points again.
    sampler = optuna.samplers.TPESampler(seed=len(finished), n_startup_trials=FIRST_TRIALS)
    study = optuna.create_study(direction=direction, sampler=sampler)
    study.add_trials(_as_trials(space, finished))
    first = [point for point, _ in finished] or ([untuned] if untuned else [])
    while spread and len(first) < FIRST_TRIALS:
        first.append({key: _farthest(space[key], [each[key] for each in first]) for key in space})
    for point in first[len(finished) :]:
        study.enqueue_trial(point)
    points = [study.ask(space).params for _ in range(count)]
    whole = {key: each for key, each in space.items() if isinstance(each, IntDistribution)}
    if len(whole) < len(space):  # a real number does not come twice
        return points
    tried = [point for point, _ in finished]
    for point in points:
        if untried := _nearest_untried(whole, point, tried):
            tried.append(untried)
    return tried[len(finished) :]


def _farthest(bounds: FloatDistribution | IntDistribution, tried: Sequence[float]) -> float:
    """Return the value of the range that is farthest from all that were tried, or its middle."""
    there, back = (math.log, math.exp) if bounds.log else (float, float)
    places = sorted(map(there, tried or [bounds.low, bounds.high]))
    values = [bounds.low, bounds.high, *(back((a + b) / 2) for a, b in pairwise(places))]
    found = max(values, key=lambda value: min(abs(there(value) - place) for place in places))
    return (
        round(found)
        if isinstance(bounds, IntDistribution)
        else min(max(found, bounds.low), bounds.high)
    )


def _nearest_untried(
    space: Mapping[str, IntDistribution], start: Point, tried: Sequence[Point]
) -> Point | None:
    """Find an untried point near the sampler's, since asking it again might never end."""
    waiting, passed = deque([start]), []
    while waiting:
        point = waiting.popleft()
        if point not in tried:
            return point
        if point not in passed:
            passed.append(point)
            waiting += (
                point | {key: value}
                for key in sorted(space)
                for value in (point[key] + 1, point[key] - 1)
                if space[key].low <= value <= space[key].high
            )
    return None


def store(
    database: Path,
    name: str,
    space: Space,
    finished: Sequence[tuple[Point, float]],
    direction: Direction,
) -> None:
    """Bring the stored study up to date with the finished trials."""
    # In a copy, since a kill or a full disk can leave Optuna's tables half made.
    with FileLock(database.with_name(f".{database.name}.lock")), replacing(database) as scratch:
        if database.exists() and is_damaged(database):
            database.replace(database.with_name(f"{database.name}.damaged"))
        if database.exists():
            shutil.copyfile(database, scratch)
        storage = optuna.storages.RDBStorage(f"sqlite:///{scratch}")
        study = optuna.create_study(
            storage=storage, study_name=name, direction=direction, load_if_exists=True
        )
        stored = [(trial.params, trial.value) for trial in study.trials]
        if any(old != new for old, new in zip(stored, finished, strict=False)):
            # Runs were made again and came out differently, as they can on a GPU.
            optuna.delete_study(study_name=name, storage=storage)
            study = optuna.create_study(storage=storage, study_name=name, direction=direction)
            stored = []
        study.add_trials(_as_trials(space, finished[len(stored) :]))
        storage.remove_session()
        storage.engine.dispose()


def _as_trials(space: Space, finished: Sequence[tuple[Point, float]]) -> list[FrozenTrial]:
    return [
        optuna.trial.create_trial(params=point, distributions=space, value=score)
        for point, score in finished
    ]
