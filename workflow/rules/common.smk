import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dcrf_bench.errors import InputError
from dcrf_bench.planning.identity import PACKAGE, digest, source_digest
from dcrf_bench.planning.plan import Plan
from dcrf_bench.planning.planner import DOWNLOADS
from dcrf_bench.settings.loading import load_study
from dcrf_bench.settings.yaml_file import check_yaml


def wait_for(job):
    getattr(checkpoints, job.stage).get(id=job.id)


@contextmanager
def explained():
    try:
        yield
    except InputError as error:
        sys.exit(f"The settings cannot be used.\n{error}")


with explained():
    for path in ("config.yaml", *workflow.configfiles):
        check_yaml(Path(path))


configfile: "config.yaml"


with explained():
    plan = Plan(load_study(config), wait_for)

RESULTS = plan.planner.folder
REPORT = Path("reports") / plan.study.study
COMMAND = f"{shlex.quote(sys.executable)} -m dcrf_bench"
RUN_JOB = COMMAND + " job {rule} {params.job:q}"
study_lock = FileLock(RESULTS / ".lock", thread_local=False)

# Otherwise glibc hands each step's tensors back to the system, and the page faults that bring
# them in again cost about a tenth of a training step.
for name in ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"):
    os.environ.setdefault(name, str(2**30))


wildcard_constraints:
    id=r"[\w-]+",


onstart:
    try:
        study_lock.acquire(blocking=False)
    except Timeout:
        raise WorkflowError(f"Another Snakemake is running the study {plan.study.study}.")


def inputs_of(stage):
    return lambda wildcards: plan.inputs(plan.job(stage, wildcards.id))


def description_of(stage):
    # Snakemake does not compare a param whose function takes `input`. That is wanted: a
    # description also holds the device and the dataset's folder, which change no result.
    return lambda wildcards, input: plan.job(stage, wildcards.id).model_dump_json()
