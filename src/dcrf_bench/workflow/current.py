"""This is the one place that decides which of a study's files are current.

A job's id holds all that its result depends on, so its files are current if they exist and are
whole. Snakemake is asked only for what is not, and so never judges a file by its time.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from zipfile import ZipFile

from dcrf_bench.common.errors import DamagedFile, InputError
from dcrf_bench.common.files import SCRATCH, file_checksum, is_damaged, read_result, write_text
from dcrf_bench.report.listing import PAGE, Listing, is_current, made_from_all
from dcrf_bench.results.tracking import destination
from dcrf_bench.workflow.jobs import CostJob, EvaluateJob, Job, TrainJob
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.versions import report_source

# The rules that sum up a study, each with those that it comes after.
SUMMARIES = {
    "collect": (),
    "illustrate": (),
    "report": ("collect", "illustrate"),
    "track": ("collect", "illustrate"),
    "overview": ("collect",),
    "divergence": ("report", "track", "overview"),
}
VERIFIED = ".verified"  # its time is that of the last search for damage
ABANDONED_SECONDS = 3600


class Backlog:
    """A backlog holds the jobs of a plan that have to run.

    A job stays in it once it has been found there. Otherwise Snakemake, which asks again after
    each checkpoint, could lose sight of a job that has written its files but not yet ended.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.forced: Collection[str] = ()  # the rules and files that the user wants made again
        self._found: set[tuple[str, str]] = set()
        self._users_of_weights = lru_cache(1)(self._index_users)

    def must_run(self, job: Job) -> bool:
        key = job.rule, job.id
        if key not in self._found and (self._is_due(job) or self._follows_a_new_run(job)):
            self._found.add(key)
        return key in self._found

    def files_to_make(self, jobs: Iterable[Job]) -> list[Path]:
        """Return a file for each of these jobs that has to run, by which to ask for it."""
        return [
            next((path for path in job.outputs if not path.exists()), job.output)
            for job in jobs
            if self.must_run(job)
        ]

    def inputs(self, job: Job) -> list[Path]:
        """Return what a job has to wait for. Features are a cache, so a finished job needs none."""
        return self.files_to_make(map(self.plan.maker, job.inputs)) if self.must_run(job) else []

    def stale_summaries(self, report: Path) -> set[str]:
        """Return the rules that sum up the study and have to run."""
        try:
            stale = self._stale_by_themselves(report)
        except (InputError, FileNotFoundError):
            return set(SUMMARIES)
        for rule, earlier in SUMMARIES.items():
            if rule in self.forced or stale.intersection(earlier):
                stale.add(rule)
        return stale

    def _is_due(self, job: Job) -> bool:
        if self.forced and any(name in self.forced for name in (job.rule, *map(str, job.outputs))):
            return True
        return not job.output.exists() or (isinstance(job, TrainJob) and self._lacks_weights(job))

    def _follows_a_new_run(self, job: Job) -> bool:
        return job.weights_used is not None and self.must_run(self.plan.maker(job.weights_used))

    def _lacks_weights(self, run: TrainJob) -> bool:
        """Say whether a restored run must be trained, for a picture or a job that is to run."""
        if run.weights.exists():
            return False
        users = self._users_of_weights(len(self.plan.planner.jobs))[run.id]
        return run.id in self.plan.shown_runs or any(map(self._is_due, users))

    def _index_users(self, jobs_planned: int) -> dict[str, list[Job]]:
        """Return the jobs that use each run's weights. The count keys the cache."""
        users = defaultdict(list)
        for job in self.plan.planner.jobs.values():
            if job.weights_used:
                users[job.weights_used.parent.name].append(job)
        return users

    def _stale_by_themselves(self, report: Path) -> set[str]:
        plan, folder = self.plan, self.plan.planner.folder
        jobs = [job for name in plan.study.enabled for job in plan.jobs(name)]
        jobs += filter(None, [plan.toy])
        if any(map(self.must_run, jobs)):
            return set(SUMMARIES)
        summary = read_result(folder / "study.json")
        tables = {folder / name: checksum for name, checksum in summary.get("files", {}).items()}
        whole = all(path.is_file() and file_checksum(path) == tables[path] for path in tables)
        collect, illustrate = plan.summary("collect"), plan.summary("illustrate")
        # A job that ran again kept its id, and a kill may have come before the summaries.
        last_job = max(job.output.stat().st_mtime for job in jobs)
        current = {
            "collect": whole and _is_result_of(collect, summary.get("id"), last_job),
            "illustrate": _is_result_of(illustrate, _id_in(illustrate), last_job),
            "report": is_current(folder, report, report_source(plan.planner.task)),
            "overview": Listing.read(report.parent).is_made_from(
                made_from_all(folder.parent, report_source())
            ),
            "track": not destination.is_behind(folder),
            "divergence": all(run["trial"] for run in summary["diverged"]),
        }
        return {rule for rule in current if not current[rule]}


def whole_study_for(targets: Collection[str], study: str) -> set[str]:
    """Replace each target that is one of the study's summaries by the rule that makes them all."""
    return {"all" if _is_a_summary(target, study) else target for target in targets}


def _is_a_summary(target: str, study: str) -> bool:
    if Path(target).resolve() == Path("reports", PAGE).resolve():
        return True
    for top in (Path("results"), Path("reports")):
        # Not resolved to the end, since a study's folder may be a link to another disk.
        places = (path for path in [Path(target), *Path(target).parents] if path.name)
        path = next((path for path in places if path.parent.resolve() == top.resolve()), None)
        if path is None or path.name == "reference":
            continue
        if path.name != study and (Path("results") / path.name / "study.json").exists():
            raise InputError(
                f"{target} belongs to the study {path.name}, but the settings are those of "
                f"{study}. Is a --configfile missing?"
            )
        inside = Path(target).relative_to(path).parts
        return path.name == study and (top.name == "reports" or len(inside) <= 1)
    return target in SUMMARIES


def _is_result_of(job: Job, stored_id: str | None, not_before: float) -> bool:
    return stored_id == job.id and job.output.stat().st_mtime >= not_before


def _id_in(job: Job) -> str | None:
    """Return the id that an .npz file holds, without the time that importing NumPy takes."""
    if not job.output.exists() or is_damaged(job.output):
        return None
    with ZipFile(job.output) as arrays:
        stored = arrays.read("id.npy") if "id.npy" in arrays.namelist() else b""
    return stored.partition(b"\n")[2].decode("utf-32-le")


def discard_tests_of(run: TrainJob) -> None:
    """Remove what was measured on an earlier training of this run, which a GPU need not repeat."""
    for kind in (EvaluateJob, CostJob):
        for pattern in kind.patterns:
            for path in run.folder.glob(pattern.format(id=f"{run.id}-*")):
                path.unlink(missing_ok=True)


def damaged_files(folder: Path) -> list[Path]:
    """Return the files of jobs that are damaged, or lack their other half. It changes nothing.

    It reads only what has changed since the last `recover`, or everything in a copied folder.
    """
    marker, found = folder / VERIFIED, []
    in_place = marker.exists() and marker.read_bytes() == _place(folder).encode()
    since = marker.stat().st_mtime if in_place else 0
    for path in folder.glob("*/**/*.*"):
        try:
            files = _job_files(path)
            changed = (not file.exists() or file.stat().st_ctime >= since for file in files)
            if not path.name.startswith(SCRATCH) and any(changed) and _is_faulty(path):
                found.append(path)
        except FileNotFoundError:  # replaced by a job that is running
            continue
    return found


def recover(folder: Path) -> None:
    """Set damaged files aside, so that they are made again, and remove what a kill left."""
    if not folder.is_dir():
        return
    began = time.time()
    for path in damaged_files(folder):
        _set_aside(path)
    for path in folder.rglob(f"{SCRATCH}*"):
        with suppress(FileNotFoundError):
            if path.stat().st_ctime < began - ABANDONED_SECONDS:
                path.unlink()
    write_text(folder / VERIFIED, _place(folder))
    os.utime(folder / VERIFIED, (began - 2, began - 2))  # some file systems round their times


def set_aside_if_damaged(path: Path) -> bool:
    """Check one file whatever its time, and say whether it had to be set aside."""
    if faulty := path.is_file() and _is_faulty(path):
        _set_aside(path)
    return faulty


def _is_faulty(path: Path) -> bool:
    if path.suffix != ".json":
        return (path.suffix == ".npz" or path.name == "weights.pt") and is_damaged(path)
    try:
        record = read_result(path)
    except DamagedFile:
        return True
    name = path.parent.name if path.name == "run.json" else path.stem
    if record.get("id", name) != name:  # another job's result was put here
        return True
    *_, other = _job_files(path)
    if other.exists():
        return "weights" in record and record["weights"] != file_checksum(other)
    if "id" in record:
        return not record.get("restored")
    # Format 1 did not mark restored jobs, but those have neither frames nor weights.
    return (path.parents[1] / "runs" / name.rpartition("-")[0] / "weights.pt").exists()


def _job_files(path: Path) -> list[Path]:
    if path.name in ("run.json", "weights.pt"):
        return [path.with_name("run.json"), path.with_name("weights.pt")]
    if path.parent.name == "evaluations":
        return [path.with_suffix(".json"), path.with_suffix(".npz")]
    return [path]


def _set_aside(path: Path) -> None:
    """Rename a file and its job's other output, so that the workflow makes them again."""
    if present := list(filter(Path.exists, _job_files(path))):
        for output in present:
            output.replace(output.with_name(f"{output.name}.damaged"))
        print(f"{path} is damaged or incomplete. It is set aside, and made again.", file=sys.stderr)


def _place(folder: Path) -> str:
    return f"{folder.resolve()} {folder.stat().st_ino}"
