"""The plots show time and peak memory against frames, states and batch."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from dcrf_bench.benchmarks import page, targets
from dcrf_bench.benchmarks.cases import Work
from dcrf_bench.benchmarks.contestants import OURS, PLOTTED, PRODUCTS
from dcrf_bench.benchmarks.record import Measurement, Run
from dcrf_bench.benchmarks.targets import Sweep
from dcrf_bench.common import figure_style as style

_LOSS: dict[str, Any] = {"marker": "o", "ms": 12, "mfc": "none", "mec": "#c00000", "ls": "none"}
_SKIP: dict[str, Any] = {"marker": "x", "ms": 6, "mew": 1.6, "ls": "none"}
_UNITS = {"time": "ms", "memory": "MB"}
_LEAST_MEGABYTES = 0.1


def draw(run: Run) -> dict[str, bytes]:
    """Return each plot as PNG and PDF, by the name of its file."""
    files = {}
    with style.themed():
        for quantity in _UNITS:
            figure = _figure(run, quantity)
            for suffix, metadata in ("png", {}), ("pdf", {"CreationDate": None}):
                figure.savefig(drawn := io.BytesIO(), format=suffix, metadata=metadata)
                files[f"{quantity}.{suffix}"] = drawn.getvalue()
    return files


def _figure(run: Run, quantity: str) -> Figure:
    rows, columns = len(targets.WORKS), len(targets.SWEEPS)
    figure, panels = style.panels(rows, columns, height=9.5, sharey="row")
    for row, work in enumerate(targets.WORKS):
        in_row = panels[row * columns : (row + 1) * columns]
        for axes, sweep in zip(in_row, targets.SWEEPS, strict=True):
            _panel(axes, run, quantity, work, sweep)
        lowest, highest = in_row[0].get_ylim()
        in_row[0].set_ylim(lowest, highest * (highest / lowest) ** 0.14)  # room for the crosses
        in_row[0].set_ylabel(f"{work.heading} ({_UNITS[quantity]})")

    present = {found.contestant for found in run.measurements}
    handles = [
        Line2D([], [], label=name, **look)
        for name, look in _looks(quantity).items()
        if name in present
    ]
    handles.append(Line2D([], [], label="the layer loses", **_LOSS))
    handles.append(Line2D([], [], label="skipped: over a limit", color="#444444", **_SKIP))
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    facts = run.conditions
    machine = facts["gpu"] or f"{facts['processor']}; threads: {facts['threads']}"
    what = "Median time and quartiles" if quantity == "time" else "Peak memory of a call"
    floor = "" if quantity == "time" else f", from {_LEAST_MEGABYTES} MB"
    figure.suptitle(f"{what}{floor}; lower is better\n{machine}", fontsize="medium")
    return figure


def _panel(axes: Axes, run: Run, quantity: str, work: Work, sweep: Sweep) -> None:
    outcomes = dict(zip(sweep.values, map(run.at, sweep.cases(work)), strict=True))
    height = 0.97
    for name, look in _looks(quantity).items():
        own = {size: found[name] for size, found in outcomes.items() if name in found}
        points = {size: y for size, found in own.items() if (y := _value(found, quantity))}
        axes.plot(list(points), list(points.values()), **look)
        if quantity == "time" and points:
            lower, upper = ([own[size].quartiles[side] * 1e3 for size in points] for side in (0, 1))
            axes.fill_between(list(points), lower, upper, color=look["color"], alpha=0.2, lw=0)
        if skipped := [size for size, found in own.items() if found.skipped]:
            top = {"transform": axes.get_xaxis_transform(), "color": look["color"]}
            axes.plot(skipped, [height] * len(skipped), **top, **_SKIP)
            height -= 0.045

    winner = page.faster_peer if quantity == "time" else page.leaner_peer
    for size, case in zip(sweep.values, sweep.cases(work), strict=True):
        if winner(run, case):
            axes.plot([size], [_value(outcomes[size][OURS.name], quantity) or 0], **_LOSS, zorder=4)

    style.log_axis(axes, sweep.values)
    axes.set_xticks(sweep.values, [f"{size:,}" for size in sweep.values])
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.yaxis.set_minor_locator(NullLocator())
    sizes = zip(("batch", "frames", "states"), sweep.fixed, strict=True)
    fixed = ", ".join(f"{axis} {size}" for axis, size in sizes if axis != sweep.axis)
    axes.set_xlabel(f"{sweep.axis.capitalize()} ({fixed})")


def _value(found: Measurement, quantity: str) -> float | None:
    if found.skipped:
        return None
    if quantity == "time":
        return found.seconds * 1e3
    return None if found.peak_bytes is None else max(found.peak_bytes / 1e6, _LEAST_MEGABYTES)


def _looks(quantity: str) -> dict[str, dict[str, Any]]:
    """Give each contestant a colour and a marker of its own, so that grey print works too."""
    colours = style.palette(len(PLOTTED))
    looks: dict[str, dict[str, Any]] = {
        contestant.name: {"color": colour, "marker": "os^Dvp"[place % 6], "ms": 4, "lw": 1.3}
        for place, (contestant, colour) in enumerate(zip(PLOTTED, colours, strict=True))
    }
    looks[OURS.name] |= {"lw": 2.4, "ms": 5, "zorder": 3}
    looks[PRODUCTS.name] = {"color": "#777777", "ls": "--", "lw": 1.0}
    if quantity == "memory":
        del looks[PRODUCTS.name]
    return looks
