import atexit
import gc

# Snakemake keeps nearly all that it makes, so sweeping it, as it plans and at exit, is wasted.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from snakemake.exceptions import IncompleteCheckpointException
from snakemake.utils import update_config

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.logins import hide_in_text
from dcrf_bench.datasets.roots import DOWNLOADS
from dcrf_bench.patches import snakemake_hooks
from dcrf_bench.results.tables import table_files
from dcrf_bench.settings.logins import split_off
from dcrf_bench.tasks.registry import load_study, read_config
from dcrf_bench.workflow import current, machine, warm
from dcrf_bench.workflow.jobs import (
    JOBS,
    RESULT_TEXT,
    DivergenceJob,
    OverviewJob,
    ReportJob,
    TrackJob,
)
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.terminal import events, job_log
from dcrf_bench.workflow.terminal.workload import RemainingWork


def wait_for(job):
    if backlog.must_run(job):
        getattr(checkpoints, job.rule).get(id=job.id)


@contextmanager
def explained():
    try:
        yield
    except InputError as error:
        sys.exit(f"The study cannot run. `dcrf-bench check` lists every problem.\n{error}")
    except OSError as error:
        sys.exit(f"The study cannot run: {hide_in_text(str(error))}")


notes = []
with explained():
    snakemake_hooks.hide_command_line(
        workflow, hide_in_text, split_off(workflow.config_settings.config)
    )
    config = read_config(snakemake_hooks.config_files(workflow), notes)
    update_config(config, workflow.config_settings.config)  # from --config
    plan = Plan(load_study(config), wait_for)

RESULTS = plan.planner.folder
REPORT = Path("reports") / plan.study.study
RUN_JOB = warm.COMMAND + " {rule} {params.job:q} > {log:q} 2>&1"
study_lock = FileLock(RESULTS / ".lock", thread_local=False)
backlog = current.Backlog(plan)
stale = set()  # the rules that sum up the study and have to run
work = RemainingWork(backlog)
ASKS_FOR_GPUS = machine.asks_for_gpus(workflow.resource_settings.overwrite_resources)


def result(rules_run):
    """Return the leading table and its verdict, unless the report is out of date."""
    if "report" in stale - rules_run:
        return ""
    text = (REPORT / RESULT_TEXT).read_text(encoding="utf-8")
    return f"The report is {REPORT / 'index.html'}, and the overview reports/index.html\n\n{text}"


machine.keep_freed_memory()
events.follow(workflow, work, result)


wildcard_constraints:
    id=r"[\w-]+",
    study=plan.study.study,


@snakemake_hooks.before_planning(workflow)
@explained()
def prepare(will_run):
    """A dry run, or a listing such as --summary, changes no file."""
    if will_run:
        machine.check_machine(plan.study.device, ASKS_FOR_GPUS)
        try:
            study_lock.acquire(blocking=False)
        except Timeout:
            sys.exit(f"Another Snakemake is running the study {plan.study.study}.")
        current.recover(RESULTS)
    damaged = current.damaged_files(RESULTS) if not will_run else []
    notes.extend(f"{path} is damaged or incomplete, and would be made again" for path in damaged)
    sys.stderr.writelines(f"{note}\n" for note in notes)
    backlog.forced = snakemake_hooks.forced_by_user(workflow)
    named = set(workflow.dag_settings.targets)
    wanted = current.whole_study_for(named, plan.study.study)
    stale.update(current.SUMMARIES)
    if not damaged and not (workflow.dag_settings.forcetargets and wanted != named):
        with suppress(IncompleteCheckpointException):
            stale.intersection_update(backlog.stale_summaries(REPORT))
    snakemake_hooks.set_targets(workflow, wanted, forced=stale)
    if will_run and stale and workflow.local_exec:
        snakemake_hooks.start_jobs_at_any_rate(workflow)
        variants = (each for name in plan.study.enabled for each in plan.declared(name))
        warm.start(plan.planner.task.name, {each.settings.model.temporal for each in variants})


def outputs_of(name, folder=RESULTS):
    return [folder / pattern for pattern in JOBS[name].patterns]


def log_of(name, wildcard="{id}"):
    return job_log.FOLDER / plan.study.study / name / (wildcard + ".log")


def inputs_of(name):
    return lambda wildcards: backlog.inputs(plan.job(name, wildcards.id))


def description_of(name):
    return lambda wildcards, input: plan.job(name, wildcards.id).model_dump_json()
