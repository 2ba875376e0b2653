import os
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dcrf_bench.errors import InputError
from dcrf_bench.identity import PACKAGE, digest, source_digest
from dcrf_bench.planning.plan import Plan
from dcrf_bench.planning.recovery import recover
from dcrf_bench.planning.roots import DOWNLOADS
from dcrf_bench.settings.jobs import JOBS
from dcrf_bench.settings.loading import load_study
from dcrf_bench.settings.yaml_file import check_yaml
from dcrf_bench.tracking.destination import forget_if_behind


def wait_for(job):
    if job.stage == "manifest":  # on which all else depends
        wait_for(plan.check())
    getattr(checkpoints, job.stage).get(id=job.id)


@contextmanager
def explained():
    try:
        yield
    except InputError as error:
        sys.exit(f"The study cannot run. `dcrf-bench check` lists every problem.\n{error}")
    except OSError as error:
        sys.exit(f"The study cannot run: {error}")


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

if workflow.is_main_process:  # and not again in each job on a cluster
    with explained():
        recover(RESULTS)
        forget_if_behind(RESULTS)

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
    recover(RESULTS)  # notes where a new folder is


def inputs_of(stage):
    return lambda wildcards: plan.inputs(plan.job(stage, wildcards.id))


def description_without_id(stage):
    return lambda wildcards, input: JOBS[stage](folder=RESULTS, id="").model_dump_json()


def description_of(stage):
    # Snakemake does not compare a param whose function takes `input`. That is wanted: a
    # description also holds the device and the dataset's folder, which change no result.
    return lambda wildcards, input: plan.job(stage, wildcards.id).model_dump_json()
