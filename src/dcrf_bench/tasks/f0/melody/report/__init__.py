"""This task's report."""

from functools import partial
from pathlib import Path

from dcrf_bench.report.naming import SystemNaming
from dcrf_bench.report.run_picture import draw_run
from dcrf_bench.tasks.f0.melody.report import terms
from dcrf_bench.tasks.f0.melody.report.ratio import MEASURES, headline, ratio_picture
from dcrf_bench.tasks.f0.melody.task import TASK
from dcrf_bench.tasks.f0.report.page import Layout, compose_page

LAYOUT = Layout(
    Path(__file__).with_name("page.html"),
    SystemNaming(TASK.systems),
    MEASURES,
    headline,
    ratio_picture,
    why_untested="A band needs backing among the test songs, and nothing is added to a ready mix.",
    on_thresholds="An outside tracker's voicing threshold is chosen for each condition, on the "
    "validation songs, where those can be mixed in that way. The "
    "models trained here keep 0.5 in all.",
    where=terms.where,
    task=terms.TASK_IN_A_SENTENCE,
    terms=terms.TERMS,
    on_data=terms.ON_DATA,
)
compose = partial(compose_page, layout=LAYOUT)

__all__ = ["compose", "draw_run"]
