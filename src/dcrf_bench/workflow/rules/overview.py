"""Write the overview of all finished studies in a folder."""

from pathlib import Path

from filelock import FileLock

from dcrf_bench.common.errors import InputError
from dcrf_bench.report.listing import Listing, Others, made_from_all, studies_in
from dcrf_bench.report.overview import NUMBERS, compose_overview, numbers, tasks_in
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import TASKS
from dcrf_bench.workflow.jobs import OverviewJob
from dcrf_bench.workflow.rules.report import reported, write_page
from dcrf_bench.workflow.versions import report_source


def run(job: OverviewJob) -> None:
    with FileLock(job.folder.parent / ".overview.lock"):  # two studies may end together
        write_overview(job.folder.parent, job.report, "backup")


def write_overview(results: Path, folder: Path, others: Others = "refuse") -> None:
    """Write the page and its files. A study that cannot be read is named there, and left out."""
    Listing.read(folder).check(others)
    origin, studies, left_out = made_from_all(results, report_source()), {}, []
    for name in studies_in(results):
        try:
            studies[name] = reported(Results.load(results / name))
        except InputError as error:
            left_out.append(f"The study “{name}” is left out: {error}.")
    rows = sorted(tasks_in(studies), key=lambda each: list(TASKS).index(each.task))
    page = compose_overview(rows, left_out)
    write_page(page, {NUMBERS: numbers(rows)}, folder, origin, others)
