"""The look that all figures share. Importing this does not import matplotlib."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 10.0
LEGEND_LETTERS = 130  # that fit across a figure
PITCH_CLASSES = ("C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "A♭", "A", "B♭", "B")
_COLOURS = "#0173b2 #de8f05 #029e73 #cc78bc #56b4e9 #d55e00 #949494 #ca9161 #ece133 #fbafe4"
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], ".15"),
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], 10.2),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 9.35),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "xtick.bottom", "ytick.left"], False),
    "font.sans-serif": ["DejaVu Sans"],
    "savefig.dpi": 130,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "legend.frameon": False,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.edgecolor": ".8",
    "axes.linewidth": 1.25,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
}


@contextmanager
def themed(changes: Mapping[Any, Any] = {}) -> Iterator[None]:
    """Draw in the shared style, with some of matplotlib's settings changed."""
    import matplotlib

    with matplotlib.rc_context(_STYLE | dict(changes)):
        yield


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def palette(count: int) -> list[str]:
    """Return colours that suit colour-blind readers."""
    return _COLOURS.split()[:count]


def legend_below(axes: Axes) -> None:
    """Put the legend of one panel under the whole figure, where it hides no line."""
    if legend := axes.get_legend():
        legend.remove()
    handles, labels = axes.get_legend_handles_labels()
    if labels:
        columns = max(1, min(LEGEND_LETTERS // (max(map(len, labels)) + 8), 6))
        axes.figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def log_axis(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.set_xticks([], minor=True)


def octave_ticks(bins: int, bins_per_semitone: int) -> tuple[list[int], list[str]]:
    places = list(range(0, bins, 12 * bins_per_semitone))
    return places, [f"C{octave}" for octave in range(1, len(places) + 1)]
