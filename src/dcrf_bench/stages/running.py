"""Running one job of any stage."""

from importlib import import_module
from zipfile import BadZipFile

from dcrf_bench.errors import InputError
from dcrf_bench.planning.recovery import set_aside_if_damaged
from dcrf_bench.settings.jobs import Job


def run_job(job: Job) -> None:
    try:
        import_module(f"dcrf_bench.stages.{job.stage}").run(job)
    except Exception as error:
        # Damage that leaves a file's times alone shows only when the file is read.
        suspects = list(job.folder.rglob("*.npz")) if isinstance(error, BadZipFile) else job.inputs
        if sum(map(set_aside_if_damaged, suspects)):
            raise InputError(f"{job.id} met a damaged file. Give the same command again") from None
        raise
