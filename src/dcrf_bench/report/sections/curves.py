"""Scores along something that grows: the epochs of training, or a number in the grid."""

from collections.abc import Mapping
from functools import lru_cache

import pandas as pd

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Panel, Picture
from dcrf_bench.report.plots import lines
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.wording import (
    capitalised,
    gap_text,
    heading_of,
    listed,
    scale_of,
)

MOST_LINES, MOST_TICKS = 8, 7


def add_learning_curves(section: Section, experiment: Experiment) -> None:
    """Add the curves of the variants that learn, and say whether they had converged."""
    only_retests = set(experiment.metrics.run) <= set(experiment.study.leading.metrics.run)
    if (only_retests and not experiment.leads) or (curves := own_curves(experiment)).empty:
        return
    measure = experiment.measure
    looks = {key: look for key, look in experiment.looks().items() if key in set(curves.label)}
    log = "y" if 0 < 30 * curves.loss.min() < curves.loss.max() else ""
    panels = [
        Panel(lines(curves, "epoch", "loss", looks, log=log), x="Epoch", y="Loss"),
        Panel(
            lines(curves, "epoch", measure.validation, looks, scale_of(measure)),
            x="Epoch",
            y=f"Validation {heading_of(measure)}",
        ),
    ]
    caption = (
        f"Learning curves, {experiment.over_runs}. Each run keeps its best validated epoch. "
        "Systems with different objectives cannot be compared by their loss. A variant that learns "
        f"nothing, or differs only in its test, has no curve.{experiment.left_out}"
    )
    picture = Picture(f"{experiment.name}.learning", caption, panels, looks)
    section.details += [_convergence(experiment, curves), picture]


def own_curves(experiment: Experiment) -> pd.DataFrame:
    """Return each run's curve, for the first variant that is tested as that run validated."""
    measure, curves = experiment.measure, experiment.study.results.curves
    runs = experiment.validation[["label", "run", measure.name]].merge(curves, on="run")
    reached = runs[(runs[measure.name] - runs[measure.validation]).abs() < 1e-3]
    labels = reached.drop_duplicates("run").label
    return runs[runs.label.isin(labels) & runs.label.isin(runs.label[runs.loss.notna()])]


@lru_cache(maxsize=16)
def late_gains(study: ReportedStudy, start: float) -> pd.Series:
    """Return how much each run's best validation score improved after this share of its epochs."""
    curves = study.results.curves
    merits = study.measure.merit(curves[study.measure.validation])
    early = merits.where(curves.epoch <= start * curves.groupby("run").epoch.transform("max"))
    return merits.groupby(curves.run).max() - early.groupby(curves.run).max()


def _convergence(experiment: Experiment, curves: pd.DataFrame) -> str:
    measure, sentences = experiment.measure, []
    runs = curves[["label", "run"]].drop_duplicates()
    for name, start in {"second half": 0.5, "last quarter": 0.75}.items():
        gains = (
            runs.run.map(late_gains(experiment.study, start)).groupby(runs.label).mean().dropna()
        )
        if len(gains):
            gain = gap_text(measure, gains.max())
            sentences.append(f"its {name} by at most {gain} (“{gains.idxmax()}”)")
    if not sentences:
        return "Training was too short to say whether it converged."
    return (
        f"Had training converged? Along the runs' own curves, the best validation {measure.title} "
        f"improved in {', and in '.join(sentences)}."
    )


def add_sweep(section: Section, experiment: Experiment) -> None:
    """If the grid has a number with three or more values, draw the scores against it."""
    if not (key := swept_setting(experiment)):
        return
    measure, name = experiment.measure, experiment.study.setting_name(key)
    rows = along(experiment, experiment.headline_rows, key)
    if rows.label.nunique() == 1:
        best = experiment.best_first(experiment.validated).index[0]
        section.finding = f"Validation prefers “{best}”. {section.finding}"
    else:
        means = rows.groupby(["label", "value"])[measure.name].mean().unstack()
        low, high = means.columns[[0, -1]]
        changes = (means[high] - means[low]).dropna().items()
        gains = [f"{gap_text(measure, gain, signed=True)} for “{label}”" for label, gain in changes]
        if gains:
            start = f"{experiment.where}, going from {name} = {low:g} to {high:g}"
            section.finding = f"{start} changes test {measure.title} by {listed(gains)}."
    titles = {measure.name: capitalised(heading_of(measure))}
    panels = [
        *sweep_panels(experiment, key, experiment.validation, titles, "Validation"),
        *sweep_panels(experiment, key, experiment.headline_rows, titles, experiment.headline),
    ]
    caption = f"{titles[measure.name]} on validation and in the test, {experiment.over_runs}."
    file = f"{experiment.name}.{key.rpartition('.')[2]}"
    looks = experiment.looks(rows.label.unique())
    section.blocks.append(Picture(file, f"{caption} Data: {experiment.data}.", panels, looks))


def swept_setting(experiment: Experiment) -> str | None:
    """Return the grid's last key with three or more numbers, if the rest makes few enough lines."""
    for key in reversed(experiment.grid if experiment.headline and not experiment.search else []):
        values = [variant.changes[key] for variant in experiment.by_label.values()]
        numbers = all(type(value) in (int, float) for value in values)
        if numbers and len(set(values)) >= max(3, len(values) / MOST_LINES):
            return key
    return None


def along(experiment: Experiment, rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Move one key of the grid out of each row's `label`, into the column `value`."""
    variants = [experiment.variants[name] for name in rows.variant]
    labels = [experiment.label_of(variant, without=key) for variant in variants]
    return rows.assign(value=[variant.changes[key] for variant in variants], label=labels)


def sweep_panels(
    experiment: Experiment, key: str, rows: pd.DataFrame, axes: Mapping[str, str], title: str = ""
) -> list[Panel]:
    """Return a panel against the swept setting for each column that `axes` names."""
    rows, measure = along(experiment, rows, key), experiment.measure
    values, looks = sorted(rows.value.unique()), experiment.looks(rows.label.unique())
    ticks = {float(value): f"{value:g}" for value in values} if len(values) <= MOST_TICKS else None
    log = "x" * bool(0 < 10 * values[0] <= values[-1])
    scales = {measure.name: scale_of(measure)}
    x = experiment.study.setting_name(key)
    return [
        Panel(lines(rows, "value", column, looks, scales.get(column, 1), ticks, log), title, x, y)
        for column, y in axes.items()
    ]
