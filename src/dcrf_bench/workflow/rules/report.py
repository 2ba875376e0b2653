"""Write a study's report from its result files."""

from pathlib import Path

from dcrf_bench.report.compose import compose
from dcrf_bench.report.listing import Listing, Others, made_from
from dcrf_bench.report.page import Page, files_of
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.terminal import leading_result
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.workflow.jobs import RESULT_TEXT, ReportJob
from dcrf_bench.workflow.versions import report_source


def run(job: ReportJob) -> None:
    write_report(Results.load(job.folder), job.report, "backup")


def reported(results: Results) -> ReportedStudy:
    """Read the results with the declaration of their task."""
    return ReportedStudy(results, task_named(results.summary["task"]).declared_report)


def result_as_text(results: Results, width: int = 80) -> str:
    """Return the leading table and its verdict, for a terminal of this width."""
    return leading_result(reported(results), width)


def write_report(results: Results, folder: Path, others: Others = "refuse") -> None:
    Listing.read(folder).check(others)
    origin = made_from(results.folder, report_source(task_named(results.summary["task"])))
    text = {RESULT_TEXT: f"{result_as_text(results)}\n".encode()}
    write_page(compose(reported(results)), text, folder, origin, others)


def write_page(
    page: Page, more: dict[str, bytes], folder: Path, origin: dict[str, str | None], others: Others
) -> None:
    """Write a page with `more` files. Only the figures whose data changed are drawn again."""
    listing = Listing.read(folder)
    figures = {each.name: f"{origin['source']} {each.fingerprint()}" for each in page.pictures}

    def draw(picture: Picture) -> tuple[bytes, bytes]:
        png, pdf = (listing.unchanged(f"figures/{picture.name}.{kind}") for kind in ("png", "pdf"))
        if png and pdf and listing.figures.get(picture.name) == figures[picture.name]:
            return png, pdf
        return picture.draw()

    files = files_of(page, draw) | more
    Listing.read(folder).replace(files, origin, others, figures)
