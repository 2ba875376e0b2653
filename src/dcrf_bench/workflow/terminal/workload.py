"""The work that a study has left, with what cannot be planned before a check or a search ends."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.digests import digest
from dcrf_bench.settings.keys import training_settings
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.workflow.backlog import Backlog
from dcrf_bench.workflow.jobs import ProposeJob, TrainJob
from dcrf_bench.workflow.plan import Plan


class Chore(NamedTuple):
    """Jobs of one rule and kind take about the same time for each unit of their size."""

    rule: str
    kind: str = ""
    size: int = 1


class StudyWork:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._planned: set[str] = set()
        self._expected = cache(self._expect)
        self._variants = cache(lambda name: [each.settings for each in plan.study.variants(name)])

    def outputs(self, experiment: str) -> list[Path]:
        """The backlog's. It raises while the experiment waits, and notes that it no longer does."""
        found = Backlog(self.plan).outputs(experiment)
        self._planned.add(experiment)
        return found

    def chore(self, rule: str, name: str) -> Chore:
        settings = getattr(self.plan.planner.jobs.get((rule, name)), "settings", None)
        return _chore(rule, settings) if settings else Chore(rule)

    def unplanned(self) -> list[Chore]:
        """A guess, which is too high if some of those runs turn out to be stored already."""
        waiting = [name for name in self.plan.study.enabled if name not in self._planned]
        if not waiting:
            return []
        trials = Counter(chore for name in waiting for chore in self._trials(name))
        trials -= Counter(self._proposed())
        jobs = {key: chore for name in waiting for key, chore in self._expected(name).items()}
        known = {key for name in self._planned for key in self._expected(name)}
        return [*trials.elements(), *(jobs[key] for key in jobs.keys() - known)]

    def _trials(self, experiment: str) -> Iterator[Chore]:
        if tuning := self.plan.study.experiments[experiment].tune:
            for settings in self._variants(experiment):
                runs = tuning.trials * len(_seeds(settings, tuning.seeds))
                yield from [_chore("train", settings)] * runs

    def _proposed(self) -> Iterable[Chore]:
        """The trials that the searches which are under way have so far."""
        jobs = self.plan.planner.jobs
        over = {search.id for name in self._planned for search in self.plan.searches(name)}
        rounds = (job for job in jobs.values() if isinstance(job, ProposeJob))
        trials = (trial for job in rounds if job.search_id not in over for trial in job.earlier)
        names = {run.parent.name for trial in trials for run in trial.runs}
        runs = (jobs.get(("train", name)) for name in names)
        return [_chore("train", run.settings) for run in runs if isinstance(run, TrainJob)]

    def _expect(self, experiment: str) -> dict[str, Chore]:
        """Its runs and their tests, under keys that are equal where experiments share them."""
        study = self.plan.study
        jobs: dict[str, Chore] = {}
        declared = study.experiments[experiment]
        for settings in self._variants(experiment) if experiment in study.tested else []:
            data = settings.dataset.model_dump(), settings.split.model_dump()
            for seed in _seeds(settings, study.seeds_of(experiment)):
                run = digest(training_settings(settings), data, seed, declared.use_tuned)
                test = digest(run, settings.evaluation.model_dump())
                jobs |= {run: _chore("train", settings), test: _chore("evaluate", settings)}
                if declared.tune:  # the variant again, with what the search chooses
                    jobs[digest(test, experiment)] = jobs[test]
                    if seed >= declared.tune.seeds:
                        jobs[digest(run, experiment)] = jobs[run]
        return jobs


def _seeds(settings: BaseRunSettings, count: int) -> range:
    return range(count if settings.system.seeded else 1)


def _chore(rule: str, settings: BaseRunSettings) -> Chore:
    system = settings.model.temporal
    if rule == "evaluate":
        return Chore(rule, system, len(settings.evaluation.conditions))
    if rule == "train" and settings.system.learns:
        return Chore(rule, system, settings.training.epochs)
    return Chore(rule, system)
