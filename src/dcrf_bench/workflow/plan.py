"""A plan holds a whole study as jobs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.digests import digest
from dcrf_bench.common.errors import ChangedWhileRunning
from dcrf_bench.common.files import read_result
from dcrf_bench.datasets.roots import named_root
from dcrf_bench.settings.keys import changed, flatten
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.settings.study import Study, Variant
from dcrf_bench.workflow.jobs import (
    JOBS,
    CollectJob,
    CostJob,
    EvaluateJob,
    Job,
    ProposeJob,
    TrainJob,
    Trial,
)
from dcrf_bench.workflow.planner import Planner
from dcrf_bench.workflow.versions import RULES

MOST_SHOWN = 6
_CACHED_BY = {"features": "features", "altered": "alter"}


class Pending(ChangedWhileRunning):
    """Planning cannot go on before a job has run. A job that plans meets this after an edit."""


class Place(NamedTuple):
    """A variant, by its number in its experiment. Each is planned by itself."""

    experiment: str
    number: int


@dataclass(frozen=True)
class VariantRun:
    """This is one seed of one variant. Several of them may share a training run."""

    experiment: str
    variant: Variant
    tuned: bool
    run: TrainJob
    evaluation: EvaluateJob
    cost: CostJob | None

    @property
    def name(self) -> str:
        return f"tuned: {self.variant.name}" if self.tuned else self.variant.name


@dataclass(frozen=True)
class Search:
    """This is the finished tuning of one variant."""

    id: str  # the same however many trials it has
    variant: Variant
    trials: list[Trial]
    scores: list[float | None]  # None where a trial diverged

    @property
    def best(self) -> int | None:
        finished = [score for score in self.scores if score is not None]
        return (
            self.scores.index(max(finished, key=self.variant.settings.measure.merit))
            if finished
            else None
        )

    @property
    def choice(self) -> dict[str, int | float]:
        return {} if self.best is None else self.trials[self.best].point


def seeds_for(settings: BaseRunSettings, count: int) -> range:
    """Return the seeds to train with: only 0 for a system that has no random start."""
    return range(count if settings.system.seeded else 1)


def _with_best(variant: Variant, searches: list[Search]) -> Variant:
    """Give a variant the grid values, the case and the choice of the best of these searches."""
    merits = [
        (variant.settings.measure.merit(search.scores[search.best]), search)
        for search in searches
        if search.best is not None
    ]
    if not merits:
        return variant
    best = max(merits, key=lambda each: each[0])[1]
    values = flatten(best.variant.settings)
    chosen = {key: values[key] for key in (*best.variant.changes, *best.variant.case_keys)}
    return replace(variant, settings=changed(variant.settings, chosen | best.choice))


def _must_exist(job: Job) -> None:
    if not job.output.exists():
        raise Pending


class Plan:
    def __init__(self, study: Study, wait_for: Callable[[Job], object] = _must_exist) -> None:
        self.study = study
        self.planner = Planner(study, wait_for)
        self.declared = cache(study.variants)
        self.results = cache(self._results)
        self.search = cache(self._plan_search)
        self._variant, self._rows = cache(self._plan_variant), cache(self._plan_rows)
        self.shown_runs: set[str] = set()
        self.toy = self.planner.toy(study.toy) if study.toy else None
        for dataset in {use.dataset for use in self.planner.needs.data}:
            named_root(dataset)  # a missing folder is refused before any job starts

    @classmethod
    def again(cls, job: CollectJob) -> "Plan":
        """Return the plan that this job was made from, in the job's own process."""
        plan = cls(job.study)
        if plan.summary(job.rule).id != job.id:
            raise ChangedWhileRunning
        return plan

    def places(self, *experiments: str) -> list[Place]:
        return [Place(name, at) for name in experiments for at in range(len(self.declared(name)))]

    def searches(self, experiment: str, of: Callable[[Variant], bool] = bool) -> list[Search]:
        """Return an experiment's searches, or only those of some variants."""
        places = zip(self.places(experiment), self.declared(experiment), strict=True)
        return list(filter(None, (self.search(place) for place, each in places if of(each))))

    def jobs(self, experiment: str) -> list[Job]:
        """Return every job that an experiment's tables are made from."""
        self.results(experiment)  # which notes the runs that are shown
        return [job for place in self.places(experiment) for job in self.jobs_of(place)]

    def jobs_of(self, place: Place) -> list[Job]:
        rows, search = self._rows(place), self.search(place)
        jobs = [job for row in rows for job in (row.run, row.evaluation, row.cost) if job]
        trials = search.trials if search else []
        return jobs + [self.maker(run) for trial in trials for run in trial.runs]

    def maker(self, path: Path) -> Job:
        """Return the job that makes an input of another: features, or a file of a run."""
        *_, folder, name = path.parts
        if folder in _CACHED_BY:
            return self.job(_CACHED_BY[folder], name.removesuffix(".npz"))
        return self.job("train", folder)

    def summary(self, rule: str) -> Job:
        """Return the `collect` or `illustrate` job, which take in the whole study."""
        called = self.planner.task.columns if rule == "collect" else self.planner.task.illustrations
        parts = self.planner.versions.marks(f"{RULES}.{rule}", *[called.__name__] if called else [])
        key = digest(
            # As text, since the order of conditions and of a grid's keys shows in the report.
            self.study.model_dump_json(exclude={"device", "jobs_per_gpu"}),
            [[job.id for job in self.jobs(experiment)] for experiment in self.study.enabled],
            self.toy and self.toy.id,
            self.remarks(),
            parts,
        )
        fields = {"folder": self.planner.folder, "id": key, "parts": parts, "study": self.study}
        return JOBS[rule].model_validate(fields | {"task_name": self.study.task})

    def remarks(self) -> list[str]:
        """Return what the checks found that stops nothing."""
        self.planner.check()
        *_, last = (job for job in self.planner.jobs.values() if job.rule == "check")
        return list(dict.fromkeys(read_result(last.output)["remarks"]))

    def shown(self) -> list[VariantRun]:
        """Return the runs that the report's example shows: the leading experiment's first seed."""
        return self._first_seeds(self.results(self.study.leading_experiment))

    def _first_seeds(self, results: list[VariantRun]) -> list[VariantRun]:
        room = MOST_SHOWN if self.planner.task.illustrations else 0
        heard = (row for row in results if not row.variant.settings.system.from_files)
        return [row for row in heard if row.run.seed == 0][:room]

    def job(self, rule: str, name: str) -> Job:
        """Return a job by its id, also in a process that has not planned it yet."""
        if job := self.planner.find(rule, name):
            return job
        fresh = Plan(self.study)
        for place in self.places(*self.study.enabled):
            with suppress(Pending):
                fresh._rows(place)
        if job := fresh.planner.find(rule, name):
            self.planner.jobs |= fresh.planner.jobs
            return job
        raise Pending

    def _results(self, experiment: str) -> list[VariantRun]:
        rows = [row for place in self.places(experiment) for row in self._rows(place)]
        rows.sort(key=lambda row: row.tuned)
        if experiment == self.study.leading_experiment:
            self.shown_runs = {row.run.id for row in self._first_seeds(rows)}
        return rows

    def _plan_rows(self, place: Place) -> list[VariantRun]:
        experiment, variants = place.experiment, [(self._variant(place), False)]
        if (search := self.search(place)) and search.choice:
            settings = changed(search.variant.settings, search.choice)
            changes = search.variant.changes | search.choice
            variants.append((replace(search.variant, changes=changes, settings=settings), True))
        rows = []
        for variant, tuned in variants if experiment in self.study.tested else []:
            seeds = seeds_for(variant.settings, self.study.seeds_of(experiment))
            runs = self.planner.runs(variant.settings, seeds)
            tests = self.planner.tests(variant.settings, runs)
            for run, evaluation in zip(runs, tests, strict=True):
                costed = self.study.experiments[experiment].costs and run.seed == 0
                costed &= not variant.settings.system.from_files
                cost = self.planner.cost(run) if costed else None
                rows.append(VariantRun(experiment, variant, tuned, run, evaluation, cost))
        return rows

    def _plan_variant(self, place: Place) -> Variant:
        """Return a variant with what searches chose for it. It waits for no other search."""
        variant = self.declared(place.experiment)[place.number]
        experiment = self.study.experiments[place.experiment]
        for other in experiment.use_tuned:
            for search in self.searches(other, partial(Variant.can_tune, other=variant)):
                variant = replace(variant, settings=changed(variant.settings, search.choice))
        for other in experiment.use_best:
            variant = _with_best(variant, self.searches(other, variant.is_rival_of))
        return variant

    def _plan_search(self, place: Place) -> Search | None:
        """Follow the rounds of proposals. A trial's runs are ordinary training jobs."""
        if (tuning := self.study.experiments[place.experiment].tune) is None:
            return None
        planner, variant = self.planner, self._variant(place)
        search = dict(sorted(tuning.search.items()))
        untuned = {key: flatten(variant.settings)[key] for key in search}
        lowest = flatten(changed(variant.settings, {key: search[key].low for key in search}))
        origin = planner.train(variant.settings, seed=0)
        method = tuning.model_dump(exclude={"trials", "test", "spread"})
        search_id = planner.former.of_search(origin, method) or digest(origin.id, method)
        # A stored search that began at random goes on so, as releases up to 0.2 had no other way.
        spread = tuning.spread and not any(planner.folder.glob(f"proposals/{search_id}-*"))
        search_id = digest(search_id, "spread") if spread else search_id
        trials: list[Trial] = []
        while True:
            # The round after the last trial proposes nothing: it waits for the last scores.
            count = tuning.trials_at_once if len(trials) < tuning.trials else 0
            job = planner.add(
                ProposeJob,
                id=f"{search_id}-{len(trials)}-{count}",
                search_id=search_id,
                search=search,
                whole=[key for key in search if isinstance(lowest[key], int)],
                untuned=untuned,
                earlier=trials,
                count=count,
                spread=spread,
            )
            planner.wait_for(job)
            proposal = read_result(job.output)
            if not proposal["points"]:  # also if every point has been tried
                return Search(search_id, variant, trials, proposal["scores"])
            for point in proposal["points"][: tuning.trials - len(trials)]:
                settings = changed(variant.settings, point)
                seeds = seeds_for(variant.settings, tuning.seeds)
                runs = [run.output for run in planner.runs(settings, seeds)]
                trials = [*trials, Trial(point=point, runs=runs)]
