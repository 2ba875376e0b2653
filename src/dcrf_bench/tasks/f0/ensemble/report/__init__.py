"""This task's report."""

from functools import partial
from pathlib import Path

from dcrf_bench.report.naming import SystemNaming
from dcrf_bench.report.run_picture import draw_run
from dcrf_bench.tasks.f0.ensemble.report import terms
from dcrf_bench.tasks.f0.ensemble.report.voices import MEASURES, headline, voices_picture
from dcrf_bench.tasks.f0.ensemble.task import TASK
from dcrf_bench.tasks.f0.report.page import Layout, compose_page

LAYOUT = Layout(
    Path(__file__).with_name("page.html"),
    SystemNaming(TASK.systems),
    MEASURES,
    headline,
    voices_picture,
    why_untested="No test song has enough voices with those takes.",
    on_thresholds="No threshold was chosen on a test song.",
    where=terms.where,
    task=terms.TASK_IN_A_SENTENCE,
    terms=terms.TERMS,
    on_data=terms.ON_DATA,
)
compose = partial(compose_page, layout=LAYOUT)

__all__ = ["compose", "draw_run"]
