"""A figure as data: panels of one size, which are drawn only when that data has changed.

Each panel is as wide as one column of a paper. The PDF stacks the panels. The page gets each as an
image of its own, so they lie side by side on a laptop and one above the other on a phone.
"""

from __future__ import annotations

import hashlib
import io
import json
import math
import string
import textwrap
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from dcrf_bench.common.figure_style import themed
from dcrf_bench.common.files import write_bytes
from dcrf_bench.report.looks import Look

if TYPE_CHECKING:
    import matplotlib.axes
    from matplotlib.figure import Figure
    from PIL.Image import Image

Axes: TypeAlias = "matplotlib.axes.Axes"  # as text, since matplotlib loads only to draw
WIDTH, MOST_HEIGHT = 3.05, 8.0  # inches: the narrowest usual column, and a page less a caption
FONT_SIZE, DPI = 7, 220
LETTERS, LINE = 50, 0.125  # how many letters fit across a figure, and a line's height in inches
_LETTERS_OF_THE_FONT = string.printable + "−–“”…γΘ♯♭"
_STYLE: dict[str, Any] = {
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], FONT_SIZE),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], FONT_SIZE),
    **dict.fromkeys(["xtick.major.pad", "ytick.major.pad", "axes.labelpad"], 2),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 0),
    **{"axes.titlepad": 3, "axes.titley": 1, "axes.linewidth": 0.7, "grid.linewidth": 0.6},
    **{"lines.linewidth": 1.1, "lines.markersize": 3.8, "axes.formatter.useoffset": False},
}


@dataclass(frozen=True)
class Panel:
    draw: partial[None]  # it is called with the axes; its arguments hold all the data that it shows
    title: str = ""
    x: str = ""
    y: str = ""
    left: float = 0.4  # inches for the labels of the ticks
    below: float = 0.17


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    panels: list[Panel]
    legend: Mapping[str, Look] = field(default_factory=dict)
    height: float = 2.1  # of each panel, in inches
    most_height: float = MOST_HEIGHT  # of all together

    def fingerprint(self) -> str:
        """Return a digest of all that is drawn."""
        drawn = [[vars(each) for each in self.panels], self.legend, self.height]
        return hashlib.sha256(json.dumps(drawn, default=_as_json).encode()).hexdigest()[:16]

    def draw(self) -> tuple[bytes, bytes]:
        """Return its PNG file and its PDF file."""
        with styled():
            figure, pdf = self.figure(), io.BytesIO()
            figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
            return self.png(figure), pdf.getvalue()

    def png(self, figure: Figure | None = None) -> bytes:
        """Return its PNG file, in which the panels lie side by side."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from PIL import Image

        with styled():
            canvas = FigureCanvasAgg(figure or self.figure())
            canvas.draw()
        column = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        boxes = self._boxes()
        wide = Image.new("RGB", (max(box[2] for box in boxes), boxes[-1][3]), "white")
        top = 0
        for left, upper, right, lower in boxes:
            wide.paste(column.crop((0, top, right - left, top + lower - upper)), (left, upper))
            top += lower - upper
        return _png(wide)

    def tiles(self, png: bytes) -> list[bytes]:
        """Cut its PNG file into the images of the page: one for each panel, and the legend."""
        from PIL import Image

        if len(boxes := self._boxes()) == 1:
            return [png]
        wide = Image.open(io.BytesIO(png))
        return [_png(wide.crop(box)) for box in boxes]

    def figure(self) -> Figure:
        """Lay the panels out in one column. Fixed margins are quicker than a layout engine."""
        from matplotlib.figure import Figure
        from matplotlib.lines import Line2D

        height, (labels, columns, legend) = self._panel_height(), self._legend()
        total = len(self.panels) * height + legend
        figure = Figure(figsize=(WIDTH, total + 0.5 / DPI), dpi=DPI)
        for place, panel in enumerate(self.panels):
            y = textwrap.wrap(panel.y, round(17 * height) - 4)
            left = panel.left + LINE * len(y)
            title, x = (
                textwrap.wrap(t, round(LETTERS - 17 * left)) for t in (panel.title, panel.x)
            )
            below, above = panel.below + LINE * len(x), 0.08 + LINE * len(title)
            bottom = total - (place + 1) * height + below
            size = (WIDTH - left - 0.18) / WIDTH, (height - below - above) / total
            axes = figure.add_axes((left / WIDTH, bottom / total, *size))
            axes.set(title="\n".join(title), xlabel="\n".join(x), ylabel="\n".join(y))
            panel.draw(axes)
        if labels:
            handles = [Line2D([], [], **look._asdict()) for look in self.legend.values()]
            spacing: dict[str, Any] = {"columnspacing": 1, "labelspacing": 0.25, "borderpad": 0}
            figure.legend(handles, labels, loc="lower center", ncols=columns, **spacing)
        return figure

    def _legend(self) -> tuple[list[str], int, float]:
        """Return the legend's labels, its number of columns and its height."""
        if len(self.legend) < 2:
            return [], 1, 0.0
        labels = [textwrap.fill(label, LETTERS - 8) for label in self.legend]
        columns = max(1, LETTERS // (max(map(len, labels)) + 6))
        lines = math.ceil(sum(1 + label.count("\n") for label in labels) / columns)
        return labels, columns, round((0.1 + 0.13 * lines) * DPI) / DPI

    def _panel_height(self) -> float:
        most = (self.most_height - self._legend()[2]) / len(self.panels)
        return math.floor(min(self.height, most) * DPI) / DPI

    def _boxes(self) -> list[tuple[int, int, int, int]]:
        """Return the left, top, right and bottom pixel of each tile of the PNG file."""
        count, width = len(self.panels), round(WIDTH * DPI)
        height, legend = round(self._panel_height() * DPI), round(self._legend()[2] * DPI)
        if count == 1:
            return [(0, 0, width, count * height + legend)]
        across = 3 if count % 3 == 0 or count > 4 else 2
        corners = [(width * (at % across), height * (at // across)) for at in range(count)]
        boxes = [(left, top, left + width, top + height) for left, top in corners]
        left, top = (across - 1) * width // 2, boxes[-1][3]
        return boxes + [(left, top, left + width, top + legend)] * bool(legend)


def styled() -> AbstractContextManager[None]:
    """Return the context in which a picture is laid out and drawn."""
    return themed(_STYLE | {"font.family": [_small_font(), "DejaVu Sans"]})


@cache
def _small_font() -> str:
    """Register DejaVu Sans with only the usual letters, and return its name.

    Each PDF embeds the letters that it uses. Cutting them from the whole font takes half its time.
    """
    from fontTools import subset
    from matplotlib import font_manager, get_cachedir

    path = Path(get_cachedir(), f"dcrf-bench-{zlib.crc32(_LETTERS_OF_THE_FONT.encode())}.ttf")
    if not path.exists():
        options = subset.Options(drop_tables=["GSUB", "GPOS", "MATH", "FFTM"], legacy_kern=True)
        font = subset.load_font(font_manager.findfont("DejaVu Sans"), options)
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_LETTERS_OF_THE_FONT)
        subsetter.subset(font)
        font.save(file := io.BytesIO())
        write_bytes(path, file.getvalue())
    entry = font_manager.FontEntry(fname=str(path), name=path.stem, weight=400, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
    return path.stem


def _png(image: Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _as_json(value: object) -> object:
    if isinstance(value, partial):
        return value.func.__qualname__, value.args, value.keywords
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a panel's data must be numbers, text, arrays or tables, not {value!r}")
