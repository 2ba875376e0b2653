"""The kinds of panel that several sections use."""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcrf_bench.report.looks import Look
from dcrf_bench.report.pictures import LETTERS, LINE, Axes, Panel

_MOST_MARKERS = 8
PALE = "#b5b5b5"


class Mark(NamedTuple):
    """A mean, with a line between two ends and a stroke for each value that it sums up."""

    look: Look
    mean: float
    ends: Sequence[float] = (nan, nan)
    samples: Sequence[float] = ()


def lines(
    rows: pd.DataFrame,
    x: str,
    y: str,
    looks: Mapping[str, Look],
    scale: float = 1,
    ticks: Mapping[float, str] | None = None,
    log: str = "",
) -> partial[None]:
    """Plot a line for each label in `looks`, with a band of one standard deviation.

    `log` names the axes that are logarithmic, such as "x".
    """
    known = rows[rows.label.isin(looks)].dropna(subset=y)
    found = scale * known.groupby(["label", x])[y].agg(["mean", "std"])
    return partial(_lines, found.rename_axis(["label", "x"]).reset_index(), looks, ticks, log)


def _lines(
    found: pd.DataFrame,
    looks: Mapping[str, Look],
    ticks: Mapping[float, str] | None,
    log: str,
    axes: Axes,
) -> None:
    for label, look in looks.items():
        x, mean, deviation = found.loc[found.label == label, ["x", "mean", "std"]].to_numpy(float).T
        axes.plot(x, mean, markevery=max(1, len(x) // _MOST_MARKERS), **look._asdict())
        if (deviation > 0).any():
            edges = mean - deviation, mean + deviation
            axes.fill_between(x, *edges, color=look.color, alpha=0.15, linewidth=0)
    for name in log:
        log_scale(axes, name)
    if ticks:
        axes.set_xticks(list(ticks), list(ticks.values()))
    elif "x" not in log:
        axes.locator_params(axis="x", nbins=6, integer=bool((found.x % 1 == 0).all()))


def log_scale(axes: Axes, name: str) -> None:
    """Make the axis "x" or "y" logarithmic, with a few ticks that are plain numbers."""
    from matplotlib.ticker import LogLocator, NullLocator

    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    if high < 6 * low:  # or it might have no tick at all
        axes.set(**{f"{name}lim": (low / 2, high * 2)})
    steps = (1, 2, 5) if high < 15 * low else (1, 3) if high < 150 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=5 if steps == (1,) else 10))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")


def dots(
    rows: pd.DataFrame,
    down: str,
    value: str,
    looks: Mapping[str, Look],
    x: str,
    title: str = "",
    scale: float = 1,
) -> tuple[Panel, float]:
    """Plot each label's mean and standard deviation in a row for each value of `down`.

    Return the panel, and the height that it needs.
    """
    found = scale * rows.groupby([down, "label"])[value].agg(["mean", "std"])
    cells = dict(zip(found.index, found.to_numpy().tolist(), strict=True))
    marks: dict[str, list[Mark]] = {name: [] for name in rows[down]}
    for name, (label, look) in itertools.product(marks, looks.items()):
        mean, deviation = cells.get((name, label), [nan, nan])
        marks[name].append(Mark(look, mean, (mean - deviation, mean + deviation)))
    return named_rows(marks, x, title)


def named_rows(
    marks: Mapping[str, Sequence[Mark]], x: str, title: str = "", zero: bool = False
) -> tuple[Panel, float]:
    """Plot some marks in each named row. Return the panel, and the height that it needs.

    A name stands above its marks, so that they have the whole width of a phone.
    """
    names = [textwrap.fill(name, LETTERS - 6, max_lines=3) for name in marks]
    above = 0.02 + LINE * max(1 + name.count("\n") for name in names)
    height = above + 0.07 + 0.04 * max(map(len, marks.values()))
    draw = partial(_named_rows, names, list(marks.values()), above / height, zero)
    return Panel(draw, title, x, left=0.22), 0.4 + LINE * bool(title) + height * len(names)


def _named_rows(
    names: list[str], rows: list[Sequence[Mark]], name_share: float, zero: bool, axes: Axes
) -> None:
    if zero:
        axes.axvline(0, color=PALE, linewidth=0.8, zorder=1)
    beside = axes.get_yaxis_transform()
    for place, (name, marks) in enumerate(zip(names, rows, strict=True)):
        ground = "white" if place % 2 else "#f1f3f5"
        box = {"color": ground, "linewidth": 0, "pad": 0} if zero else None  # it hides the line
        axes.annotate(name, (0.01, place), (0, -1.5), beside, "offset points", va="top", bbox=box)
        if place % 2 == 0:
            axes.axhspan(place, place + 1, color=ground, zorder=0, linewidth=0)
        heights = place + np.linspace(name_share, 1, len(marks) + 2)[1:-1]
        for height, (look, mean, ends, samples) in zip(heights, marks, strict=True):
            if len(samples) > 1:
                axes.plot(samples, [height] * len(samples), "|", color=PALE, markersize=5)
            # One line with a marker in its middle is quicker to draw than two.
            line, size = [ends[0], mean, ends[1]], 4.8 if len(marks) == 1 else 3.2
            axes.plot(line, [height] * 3, markevery=[1], markersize=size, **look._asdict())
    axes.set(yticks=[], ylim=(len(names), 0))
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
