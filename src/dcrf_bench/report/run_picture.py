"""The picture that MLflow shows of one run."""

from pathlib import Path

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report import plots
from dcrf_bench.report.pictures import Panel, Picture
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.wording import heading_of, scale_of


def draw_run(study: ReportedStudy, run: str, path: Path) -> None:
    """Write a PNG file with the run's learning curve, its tests, and the task's own panels."""
    results, measure, settings = study.results, study.measure, study.runs[run]["settings"]
    title = study.system_title(settings["model.temporal"])
    looks, scale = {title: study.system_looks[title]}, scale_of(measure)
    curve = results.curves[results.curves.run == run].assign(label=title)
    panels = [
        Panel(
            plots.lines(curve, "epoch", measure.validation, looks, scale),
            f"{run} ({DATASETS[settings['dataset.name']].title})",
            "Epoch",
            f"Validation {heading_of(measure)}",
        )
    ]
    height = Picture.height
    if tested := next((each for each in study.experiments if run in set(each.tests.run)), None):
        rows, axis = tested.tests[tested.tests.run == run], f"Test {heading_of(measure)}"
        rows = rows[rows.label == rows.label.iloc[0]].assign(label=title)
        panel, needed = plots.dots(rows, "test", measure.name, looks, axis, tested.title, scale)
        panels, height = [*panels, panel], max(height, needed)
    panels += study.report.run_panels(study, run) if study.report.run_panels else []
    path.write_bytes(Picture(run, "", panels, height=height).png())
