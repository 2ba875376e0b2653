"""This module lists a study's work, and guesses at the jobs that cannot be planned yet."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.digests import digest
from dcrf_bench.settings.keys import training_settings
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.workflow.current import Backlog
from dcrf_bench.workflow.jobs import ProposeJob, TrainJob
from dcrf_bench.workflow.plan import Place, seeds_for


class JobKind(NamedTuple):
    """Jobs of one rule and system take about the same time for each unit of their size."""

    rule: str
    system: str = ""
    size: int = 1  # epochs, or conditions


class RemainingWork:
    def __init__(self, backlog: Backlog) -> None:
        self.plan = backlog.plan
        self.backlog = backlog
        self._planned: set[Place] = set()
        self._expected = cache(self._expect)

    def files_to_make(self, place: Place) -> list[Path]:
        """Return what a variant lacks, and count it as planned. It raises while that waits."""
        found = self.backlog.files_to_make(self.plan.jobs_of(place))
        self._planned.add(place)
        return found

    def kind_of(self, rule: str, name: str) -> JobKind:
        settings = getattr(self.plan.planner.jobs.get((rule, name)), "settings", None)
        return _kind(rule, settings) if settings else JobKind(rule)

    def unplanned(self) -> list[JobKind]:
        """Guess the jobs that cannot be planned yet. Some may turn out to be stored already."""
        waiting = set(self.plan.places(*self.plan.study.enabled)) - self._planned
        if not waiting:
            return []
        trials = Counter(kind for place in waiting for kind in self._trials(place))
        trials -= Counter(self._proposed())
        jobs = {key: kind for place in waiting for key, kind in self._expected(place).items()}
        known = {key for place in self._planned for key in self._expected(place)}
        return [*trials.elements(), *(jobs[key] for key in jobs.keys() - known)]

    def _trials(self, place: Place) -> list[JobKind]:
        settings = self.plan.declared(place.experiment)[place.number].settings
        tuning = self.plan.study.experiments[place.experiment].tune
        runs = tuning.trials * len(seeds_for(settings, tuning.seeds)) if tuning else 0
        return [_kind("train", settings)] * runs

    def _proposed(self) -> Iterable[JobKind]:
        """Return the trials that the searches which are under way have so far."""
        jobs = self.plan.planner.jobs
        over = {search.id for search in map(self.plan.search, self._planned) if search}
        rounds = (job for job in jobs.values() if isinstance(job, ProposeJob))
        trials = (trial for job in rounds if job.search_id not in over for trial in job.earlier)
        names = {run.parent.name for trial in trials for run in trial.runs}
        runs = (jobs.get(("train", name)) for name in names)
        return [_kind("train", run.settings) for run in runs if isinstance(run, TrainJob)]

    def _expect(self, place: Place) -> dict[str, JobKind]:
        """Return a variant's runs and tests, under keys that experiments share."""
        study, experiment = self.plan.study, place.experiment
        jobs: dict[str, JobKind] = {}
        declared = study.experiments[experiment]
        if experiment in study.tested:
            settings = self.plan.declared(experiment)[place.number].settings
            data = settings.dataset.model_dump(), settings.split.model_dump()
            for seed in seeds_for(settings, study.seeds_of(experiment)):
                run = digest(training_settings(settings), data, seed, declared.use_tuned)
                test = digest(run, settings.evaluation.model_dump())
                jobs |= {run: _kind("train", settings), test: _kind("evaluate", settings)}
                if declared.tune:  # the variant again, with what the search chooses
                    jobs[digest(test, experiment)] = jobs[test]
                    if seed >= declared.tune.seeds:
                        jobs[digest(run, experiment)] = jobs[run]
        return jobs


def _kind(rule: str, settings: BaseRunSettings) -> JobKind:
    system = settings.model.temporal
    if rule == "evaluate":
        return JobKind(rule, system, len(settings.evaluation.conditions))
    if rule == "train" and settings.system.learns:
        return JobKind(rule, system, settings.training.epochs)
    return JobKind(rule, system)
