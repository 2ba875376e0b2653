"""`dcrf-bench ui` serves MLflow, and copies into it what the studies' files say.

A run that no summary has yet gets an early entry, from its job's own files.
"""

import signal
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from dcrf_bench.common.digests import digest, stamp
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import read_result
from dcrf_bench.results.tables import Results
from dcrf_bench.results.tracking import local, store
from dcrf_bench.results.tracking.entries import Entry, run_entry, with_scores
from dcrf_bench.results.tracking.local import UiServer, check_port, serving
from dcrf_bench.results.tracking.names import run_names
from dcrf_bench.results.tracking.store import DrawRun
from dcrf_bench.settings.keys import training_settings
from dcrf_bench.training.tensor_files import load_tensors
from dcrf_bench.workflow.jobs import STARTED, EvaluateJob, Job, TrainJob
from dcrf_bench.workflow.rules.track import drawing, entries_of

LEAST_PAUSE_SECONDS, MOST_PAUSE_SECONDS = 2, 30
PAUSE_FOR_EACH_SECOND = 10  # of work, so that watching takes little from a study's cores
REFERENCE = "reference"
AT_ONCE = 40  # entries of a reference study, so that a running study is not kept waiting
J = TypeVar("J", bound=Job)
Values = dict[str, Any]
# A file may be half written, or replaced while it is read. The next look finds it whole.
_UNREADABLE = OSError, ValueError


def browse(root: Path, port: int) -> None:
    if not study_folders(root):
        raise InputError(f"{root} holds no study; start one first")
    check_port(port)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # so that the server ends with us
        signal.signal(ending, signal.default_int_handler)
    print("MLflow is starting (Ctrl-C ends it)", flush=True)
    with suppress(KeyboardInterrupt):
        local.prepare(root)
        with serving(root, port) as server:
            _follow(root, server)


def _follow(root: Path, server: UiServer) -> None:
    mirrors: dict[Path, Mirror] = {}
    said: set[str] = set()
    while True:
        began, known = time.process_time(), len(mirrors)
        # A study that is being deleted is left to the next round.
        with suppress(FileNotFoundError):
            for folder in study_folders(root):
                mirror = mirrors.setdefault(folder, Mirror(root, folder))
                if (problem := _update(mirror)) and problem not in said:
                    print(problem, file=sys.stderr, flush=True)
                    said.add(problem)
                whole = None if mirror.is_catching_up else mirror.experiment
                if whole and (address := server.address(whole)) not in said:
                    server.wait_until_it_answers()
                    print(f"{mirror.name}: {address}", flush=True)
                    said.add(address)
        pause = max(PAUSE_FOR_EACH_SECOND * (time.process_time() - began), LEAST_PAUSE_SECONDS)
        hurry = len(mirrors) > known or any(each.is_catching_up for each in mirrors.values())
        server.keep_serving(0 if hurry else min(pause, MOST_PAUSE_SECONDS))


def study_folders(root: Path) -> list[Path]:
    """Return the studies: the one that was last worked on first, and the reference results last."""
    signs = ("study.json", ".verified", f"{STARTED}/train")  # finished, begun, training
    found = [path for sign in signs for path in root.glob(f"*/{sign}")]
    found.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    own = dict.fromkeys(root / path.relative_to(root).parts[0] for path in found)
    return [*own, *sorted(path.parent for path in root.glob(f"{REFERENCE}/*/study.json"))]


class Mirror:
    """A mirror keeps one study's experiment in the local store up to date, while the study runs."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.name = folder.relative_to(root).as_posix()
        self.is_reference = folder.parent != root
        self.experiment: str | None = None
        self._stamp, self._synced = stamp([]), ""
        self._records: dict[str, dict[str, object]] = {}
        self._entries: list[Entry] = []
        self._draw_run: DrawRun | None = None
        self._copied, self._summed_up_at = 0, 0.0

    @property
    def is_catching_up(self) -> bool:
        return self.is_reference and self._copied < len(self._entries)

    def update(self) -> None:
        """Copy what is new. A summary that cannot be read is reported after the rest is shown."""
        try:
            self._read_summary()
        except InputError:
            self._sync()
            raise
        self._sync()

    def _read_summary(self) -> None:
        summary = self.folder / "study.json"
        # Snakemake removes it while it makes the next, and what it said still holds.
        if summary.exists() and (now := stamp(self.folder.glob("[!.]*"))) != self._stamp:
            results = Results.load(self.folder)
            self._records, self._entries = results.summary["runs"], entries_of(results)
            if not self.is_reference:  # whose hundreds of pictures would take minutes
                self.name, self._draw_run = results.summary["study"], drawing(results)
            self._stamp, self._summed_up_at = now, summary.stat().st_mtime

    def _sync(self) -> None:
        early = [
            # A study that was summed up after a run stopped, and without it, no longer has it.
            store.as_replaced(k) if k.status != "RUNNING" and k.ended < self._summed_up_at else k
            for k in early_entries(self.folder, self._records)
        ]
        state = digest(self._stamp, [entry.fingerprint for entry in early])
        if state != self._synced or self.is_catching_up:
            wanted = [*early, *self._entries]
            self._copied += AT_ONCE
            if self.is_reference:
                wanted = wanted[: self._copied]
            whole = bool(self._entries) and not self.is_catching_up
            self.experiment = store.sync_locally(
                self.root, self.name, wanted, self._draw_run, whole
            )
            self._synced = state


def _update(mirror: Mirror) -> str | None:
    """Return a study's trouble, which leaves the others in view. The next round tries again."""
    try:
        mirror.update()
    except Exception as error:
        return f"{mirror.name} is not up to date: {error}"
    return None


def early_entries(folder: Path, summed_up: Mapping[str, Values]) -> list[Entry]:
    """Return an entry for each run that has begun and is not among the `summed_up` records."""
    jobs = {job.id: job for job in _jobs(folder, TrainJob) if job.id not in summed_up}
    records = {}
    for run, job in jobs.items():
        with suppress(*_UNREADABLE):
            records[run] = _record(job)
    rows: dict[str, list[Any]] = defaultdict(list)
    for test in _jobs(folder, EvaluateJob):
        with suppress(*_UNREADABLE):
            scores = _scores(test.announcement, folder, stamp([test.output]))
            rows[test.weights.parent.name] += scores
    titles = {k: system.title for job in jobs.values() for k, system in job.task.systems.items()}
    names, found = run_names({**summed_up, **records}, titles), []
    for run, record in records.items():
        task = jobs[run].task
        curve, ended = record["curve"], record["ended"]
        entry = run_entry(run, names[run], record, curve, task.measure, ended, titles)
        entry = with_scores(entry, rows[run], task.measure, task.name_in_mlflow)
        found.append(replace(entry, status=record["status"], early=True))
    return found


def _jobs(folder: Path, kind: type[J]) -> Iterator[J]:
    for path in sorted((folder / STARTED / kind.rule).glob("*")):
        with suppress(*_UNREADABLE):
            # The folder may have moved, or be seen from elsewhere than the job saw it.
            yield _job(kind, path, stamp([path])).model_copy(update={"folder": folder})


@lru_cache(4096)
def _job(kind: Any, path: Path, stamp: str) -> Any:
    return kind.model_validate_json(path.read_bytes())


def _record(job: TrainJob) -> Values:
    """Return as much of run.json as is known, with a status and the time of the last news."""
    training = not job.output.exists() and _is_training(job)
    news = next(filter(Path.exists, (job.output, job.checkpoint)), job.announcement)
    dataset = job.settings.dataset
    settings = training_settings(job.settings)
    settings |= {"dataset.name": dataset.name, "dataset.labels": dataset.labels}
    settings |= {f"split.{part}": names for part, names in job.songs.items()}
    record = {"seed": job.seed, "settings": settings, "curve": [], "ended": news.stat().st_mtime}
    if news == job.output:
        record |= read_result(news)
        return record | {"status": "FAILED" if "diverged" in record else "FINISHED"}
    if news == job.checkpoint:
        record |= _progress(news, stamp([news]))
    if not training and job.failure.exists():
        return record | {"status": "FAILED", "failed": job.failure.read_text("utf-8")}
    return record | {"status": "RUNNING" if training else "KILLED"}


def _is_training(job: TrainJob) -> bool:
    """Say whether the job holds its lock. It would wait for the instant that we hold it."""
    lock = job.output.with_name(".lock")
    try:
        if lock.exists():
            with FileLock(lock, timeout=0):
                pass
    except Timeout:
        return True
    return False


@lru_cache(256)
def _progress(checkpoint: Path, stamp: str) -> Values:
    progress = load_tensors(checkpoint)["progress"]
    return {"curve": progress["curve"], "seconds": progress["seconds"]}


@lru_cache(4096)
def _scores(announced_in: Path, folder: Path, stamp: str) -> list[Any]:
    """Return what `metric_name` reads of a test's rows in metrics.csv."""
    job = EvaluateJob.model_validate_json(announced_in.read_bytes())
    task, rows = job.task, []
    for score in read_result(job.model_copy(update={"folder": folder}).output)["scores"]:
        row = {key: score[key] for key in ("split", *task.conditions, task.measure.name)}
        row |= task.columns(job.settings, score)
        rows.append(SimpleNamespace(evaluation=job.id, **row))
    return rows
