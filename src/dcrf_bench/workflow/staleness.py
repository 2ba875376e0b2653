"""Which of the rules that sum up a study have to run, whatever the times of their files."""

from pathlib import Path

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import file_checksum, is_damaged, read_result
from dcrf_bench.report.listing import is_current
from dcrf_bench.results.tracking.destination import is_behind
from dcrf_bench.settings.study import Study
from dcrf_bench.workflow.backlog import Backlog
from dcrf_bench.workflow.jobs import Job
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.versions import report_source

SUMMARIES = ("collect", "illustrate", "report", "track", "divergence")


def stale_rules(study: Study, report: Path) -> set[str]:
    """Snakemake runs those that come after these by itself."""
    plan = Plan(study)
    folder = plan.planner.folder
    try:
        if not Backlog(plan).is_finished():
            return set(SUMMARIES)
        collect, illustrate = plan.summary("collect"), plan.summary("illustrate")
        summary = read_result(collect.output)
    except (InputError, FileNotFoundError):
        return set(SUMMARIES)
    files = {folder / name: checksum for name, checksum in summary.get("files", {}).items()}
    whole = all(path.is_file() and file_checksum(path) == files[path] for path in files)
    stale = {
        "collect": summary.get("id") != collect.id or not whole,
        "illustrate": not _made_by(illustrate),
        "report": not is_current(folder, report, report_source(plan.planner.task)),
        "track": is_behind(folder),
        "divergence": any(not run["trial"] for run in summary["diverged"]),
    }
    return {rule for rule in stale if stale[rule]}


def _made_by(job: Job) -> bool:
    if not job.output.exists() or is_damaged(job.output):
        return False
    with np.load(job.output) as arrays:
        return str(arrays.get("id")) == job.id
