"""A job of any rule runs here, on no other code than its id stands for."""

import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from zipfile import BadZipFile

from dcrf_bench.common.digests import PACKAGE, content_digest
from dcrf_bench.common.errors import ChangedWhileRunning, DamagedFile, InputError
from dcrf_bench.common.files import write_text
from dcrf_bench.common.watching import Use, watching
from dcrf_bench.workflow.current import discard_tests_of, set_aside_if_damaged
from dcrf_bench.workflow.jobs import JOBS, Job, NetworkJob, TrainJob
from dcrf_bench.workflow.versions import Versions


def run_described(rule: str, description: str) -> None:
    """Run the job that a rule of the Snakefile describes in JSON."""
    if rule not in JOBS:
        raise InputError(f"there is no rule {rule!r}; there are {', '.join(JOBS)}")
    run_job(JOBS[rule].model_validate_json(description))


def run_job(job: Job) -> None:
    if isinstance(job, TrainJob):
        discard_tests_of(job)
    if isinstance(job, NetworkJob):
        with suppress(OSError):  # this only serves watching
            job.failure.unlink(missing_ok=True)
            job.announcement.parent.mkdir(parents=True, exist_ok=True)
            job.announcement.write_bytes(job.model_dump_json().encode())
    try:
        with watching(Guard(job)):
            import_module(f"dcrf_bench.workflow.rules.{job.rule}").run(job)
    except Exception as error:
        if isinstance(job, TrainJob):
            with suppress(OSError, InputError):
                write_text(job.failure, f"{type(error).__name__}: {error}"[:1000])
        # Damage that leaves a file's times alone shows only when the file is read.
        unreadable = isinstance(error, BadZipFile | DamagedFile)
        suspects = list(job.folder.glob("*/**/*.*")) if unreadable else job.inputs
        if sum(map(set_aside_if_damaged, suspects)):
            raise InputError(f"{job.id} met a damaged file. Give the same command again") from None
        raise


class Guard:
    """A guard checks the code at the start, and before the job reads a file edited since."""

    def __init__(self, job: Job) -> None:
        self.parts, self.began = job.parts, time.time() - 2  # some file systems round their times
        models = job.settings.models.values() if hasattr(job, "settings") else []
        files = (item for model in models for item in model.files.items())
        self.own = {Path(name).absolute(): expected for name, expected in files}
        self._check_parts()

    def __call__(self, path: Path, use: Use) -> None:
        if path in self.own and content_digest(path) != self.own[path]:
            raise ChangedWhileRunning(path)
        ours = path.suffix == ".py" and path.is_relative_to(PACKAGE) and path.exists()
        if ours and path.stat().st_ctime > self.began:
            self._check_parts()

    def _check_parts(self) -> None:
        now = Versions().marks(*self.parts)
        if edited := [part for part, mark in self.parts.items() if now[part] != mark]:
            raise ChangedWhileRunning(f"the source of {edited[0]}")
