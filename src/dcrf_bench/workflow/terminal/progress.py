"""This module counts a study's jobs, and estimates the time that they have left."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from dcrf_bench.workflow.terminal import job_log
from dcrf_bench.workflow.terminal.workload import JobKind

UNMEASURED_SECONDS = 3.0  # for a rule none of whose jobs has ended


class Snapshot(NamedTuple):
    share: float  # of the whole time
    headline: str
    running: list[str]


@dataclass(frozen=True)
class RunningJob:
    kind: JobKind
    seconds: float
    seconds_left: float | None  # as the job itself says


@dataclass
class StartedJob:
    title: str
    kind: JobKind
    log: Path | None
    began: float = field(default_factory=time.monotonic)
    said: str = ""
    ends: float | None = None

    def look(self, now: float) -> RunningJob:
        said, left = job_log.latest(self.log)
        if said != self.said:
            # A job's first estimate includes compiling, and is several times too long.
            self.ends = now + left if self.said and left is not None else None
            self.said = said
        return RunningJob(self.kind, now - self.began, self.ends and max(self.ends - now, 1))


class JobCounts:
    """This keeps the state of each job, under the number that Snakemake gave it."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.planned: dict[int, JobKind] = {}
        self.unplanned: list[JobKind] = []
        self.running: dict[int, StartedJob] = {}
        self.done: dict[int, tuple[JobKind, float]] = {}
        self.failed: set[int] = set()
        self.places = 1  # a cluster does not say how many jobs it will run at once

    def start(self, number: int, job: StartedJob) -> None:
        self.running[number] = job
        self.failed.discard(number)  # it is tried again
        self.places = max(self.places, len(self.running))

    def end(self, number: int, failed: bool) -> StartedJob | None:
        job = self.running.pop(number, None)
        if job and failed:
            self.failed.add(number)
        elif job:
            self.done[number] = job.kind, time.monotonic() - job.began
        return job

    def snapshot(self) -> Snapshot:
        now = time.monotonic()
        running = [job.look(now) for job in self.running.values()]
        numbers = self.planned.keys() - self.running.keys() - self.done.keys() - self.failed
        waiting = [*(self.planned[number] for number in numbers), *self.unplanned]
        left = seconds_left(self.done.values(), running, waiting, self.places)
        total = len(self.done) + len(running) + len(waiting) + len(self.failed)
        parts = [
            f"{len(self.done)} of {'about ' * bool(self.unplanned)}{total} jobs",
            *[f"{len(self.failed)} failed"] * bool(self.failed),
            f"{in_words(now - self.began)} so far",
            "time left not known yet" if left is None else f"about {in_words(left)} left",
        ]
        share = 0 if left is None else (now - self.began) / (now - self.began + left)
        lines = [": ".join(filter(None, [job.title, job.said])) for job in self.running.values()]
        return Snapshot(share, ", ".join(parts), lines)

    def outcome(self) -> str:
        jobs = f"{len(self.done)} job{'s' * (len(self.done) != 1)}"
        failed = f", and {len(self.failed)} failed" * bool(self.failed)
        return f"{jobs} done in {in_words(time.monotonic() - self.began)}{failed}."


def seconds_left(
    done: Iterable[tuple[JobKind, float]],
    running: list[RunningJob],
    waiting: list[JobKind],
    places: int,
) -> float | None:
    """Estimate the time left, once a training has been timed, since those take most of it.

    It goes by medians, because the first jobs also wait for libraries to load and to compile.
    """
    told = [(job.kind, job.seconds + job.seconds_left) for job in running if job.seconds_left]
    paces: dict[object, list[float]] = defaultdict(list)
    for kind, taken in [*done, *told]:
        for group in _groups(kind):
            paces[group].append(taken / kind.size)
    usual = {group: median_low(paces[group]) for group in paces}

    def expected(kind: JobKind) -> float:
        group = next((group for group in _groups(kind) if group in usual), None)
        return kind.size * usual[group] if group else UNMEASURED_SECONDS

    trainings = (k for k in [*waiting, *(job.kind for job in running)] if k.rule == "train")
    if any(kind.size > 1 and _groups(kind)[-1] not in usual for kind in trainings):
        return None
    left = [job.seconds_left or max(expected(job.kind) - job.seconds, 0) for job in running]
    left += map(expected, waiting)
    return max(sum(left) / places, *left, 0) if left else 0


def _groups(kind: JobKind) -> tuple[object, ...]:
    """Return the groups to go by, the most alike first. A job with no epochs times no epoch."""
    return kind, (kind.rule, kind.system), (kind.rule, kind.rule == "train" and kind.size > 1)


def in_words(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
