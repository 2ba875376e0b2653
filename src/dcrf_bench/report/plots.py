"""Plots that several sections use."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dcrf_bench.common.figure_style import legend_below, panels
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report.blocks import Picture
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.looks import Look, of_others

_MOST_MARKERS = 8


def lines(axes: Axes, data: pd.DataFrame, x: str, y: str, looks: Mapping[str, Look]) -> None:
    """A line for each label, with a band of one standard deviation over seeds."""
    for label, rows in data.dropna(subset=y).groupby("label", sort=False):
        found, look = rows.groupby(x)[y].agg(["mean", "std"]), looks[label]
        every = max(1, len(found) // _MOST_MARKERS)
        axes.plot(found["mean"], label=label, markevery=every, markersize=5.5, **look._asdict())
        edges = found["mean"] - found["std"], found["mean"] + found["std"]
        axes.fill_between(found.index, *edges, color=look.color, alpha=0.15, linewidth=0)


def dots(axes: Axes, data: pd.DataFrame, down: str, value: str, looks: Mapping[str, Look]) -> None:
    """A shaded row for each value of `down`, with each label's mean and standard deviation."""
    names, count = list(data[down].unique()), data.label.nunique()
    for place, (label, rows) in enumerate(data.groupby("label", sort=False)):
        found = rows.groupby(down)[value].agg(["mean", "std"]).reindex(names)
        heights = np.arange(len(names)) + 0.8 * (place - (count - 1) / 2) / count
        style: dict[str, Any] = {"linestyle": "", "markersize": 5, **looks[label]._asdict()}
        axes.errorbar(found["mean"], heights, xerr=found["std"].fillna(0), label=label, **style)
    for place in range(0, len(names), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f1f3f5", zorder=0, linewidth=0)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.yaxis.grid(False)


def opening_picture(
    scores: pd.DataFrame,
    looks: Mapping[str, Look],
    axis: str,
    caption: str,
    single: str = "one seed",
    lowest_first: bool = False,
) -> Picture:
    """Each `label`'s mean `score`, best first, over its single scores. It suits a phone."""
    means = (
        scores.groupby("label", sort=False)
        .score.mean()
        .sort_values(ascending=lowest_first, kind="stable")
    )
    figure = Figure(figsize=(4.8, 0.75 + 0.3 * len(means)), layout="constrained")
    axes = figure.subplots()
    for place, (label, mean) in enumerate(means.items()):
        each = scores.score[scores.label == label]
        axes.plot(each, np.full(len(each), place), "|", color="#b5b5b5", markersize=7)
        axes.plot(mean, place, markersize=8, **looks[label]._asdict())
    names = [textwrap.fill(label, 26) for label in means.index]
    axes.set_yticks(range(len(means)), names)
    axes.set(xlabel=axis, ylim=(len(means) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    strokes = f" Each grey stroke is {single}." * (len(scores) > len(means))
    return Picture("the.answer", caption + strokes, figure)


def learning_curves(experiment: Experiment, ordered: bool = False) -> Picture | None:
    """None if no variant is tested as it was trained."""
    experiment, choice = experiment.drawable()
    measure, curves = experiment.measure, experiment.own_curves
    if curves.empty:
        return None
    trained_on = " and ".join(DATASETS[name].title for name in experiment.metrics.dataset.unique())
    looks = of_others(experiment.labels, ordered=True) if ordered else experiment.looks
    figure, (left, right) = panels(1, 2, 4.0)
    lines(left, curves, "epoch", "loss", looks)
    left.set(xlabel="Epoch", ylabel="Loss", title=f"Training loss ({trained_on})")
    left.set_ylim(bottom=0)
    lines(right, curves, "epoch", measure.validation, looks)
    right.set(
        xlabel="Epoch",
        ylabel=measure.title[0].upper() + measure.title[1:],
        title=f"Validation {measure.title}",
    )
    legend_below(right)
    caption = f"Learning curves, {experiment.averaging}. Each run keeps its best validated epoch."
    if curves.label.nunique() < experiment.curves.label.nunique():
        caption += " A variant that differs only in how it is tested has no curve of its own."
    return Picture(f"{experiment.name}.learning", caption + choice, figure)
