"""A table. Its page, CSV, LaTeX and plain text all come from the same columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from dcrf_bench.common.files import not_a_formula
from dcrf_bench.report import latex
from dcrf_bench.report.wording import scale_of, with_sign
from dcrf_bench.settings.systems import Measure

HIGHEST, LOWEST = 1, -1
GAP = "–"


@dataclass(frozen=True)
class Column:
    heading: str
    values: Sequence[Any]
    digits: int | None = None  # None for text
    best: int = 0  # HIGHEST or LOWEST, if its best cell is to be bold
    deviations: Sequence[float] | None = None
    intervals: Sequence[tuple[float, float]] | None = None
    signed: bool = False
    least: float | None = None  # a smaller number is shown as "<" this
    quantity: str = ""  # what it holds, if only the caption says so; the CSV's heading adds it

    @classmethod
    def of(
        cls,
        measure: Measure,
        heading: str,
        values: Iterable[float],
        deviations: Iterable[float] | None = None,
        intervals: Iterable[tuple[float, float]] | None = None,
        **options: Any,
    ) -> Self:
        """Make a column of a measure's stored values, in its unit, digits and direction."""
        scale = scale_of(measure)
        if deviations is not None:
            options["deviations"] = [scale * each for each in deviations]
        if intervals is not None:
            options["intervals"] = [(scale * low, scale * high) for low, high in intervals]
        options.setdefault("best", measure.merit(HIGHEST) * measure.ranked)
        return cls(heading, [scale * each for each in values], measure.digits, **options)

    def cell(self, row: int) -> str:
        if pd.isna(value := self.values[row]):
            return GAP
        if self.digits is None:
            return str(value)
        if self.least is not None and value < self.least:
            return f"< {self.least:g}"
        text = self._number(value)
        if self.deviations is not None and pd.notna(self.deviations[row]):
            text += f" ± {self.deviations[row]:.{self.digits}f}"
        if self.intervals is not None and pd.notna(self.intervals[row][0]):
            text += " ({} to {})".format(*map(self._number, self.intervals[row]))
        return text

    def _number(self, value: float) -> str:
        digits = self.digits or 0
        return with_sign(value, digits) if self.signed else f"{value:,.{digits}f}".replace("-", "−")

    def best_rows(self, rows: Iterable[int]) -> set[int]:
        """Return those of these rows that are best as shown. One row alone is not marked."""
        if not self.best:
            return set()
        known = (row for row in rows if pd.notna(self.values[row]))
        merits = {row: self.best * round(self.values[row], self.digits) for row in known}
        best = {row for row in merits if merits[row] == max(merits.values())}
        return best if len(best) < len(merits) else set()

    def numbers(self) -> list[pd.Series]:
        """Return its columns of the CSV file, with one number in each cell."""
        name = ", ".join(filter(None, [self.quantity, self.heading]))
        parts: dict[str, Sequence[Any]] = {name: self.values}
        if self.deviations is not None:
            parts = {f"{name} mean": self.values, f"{name} sd": self.deviations}
        if self.intervals is not None:
            parts[f"{name} low"] = [low for low, _ in self.intervals]
            parts[f"{name} high"] = [high for _, high in self.intervals]
        return [
            pd.Series([not_a_formula(each) for each in values], name=not_a_formula(heading))
            for heading, values in parts.items()
        ]


@dataclass
class Table:
    name: str
    caption: str
    data: str  # what it was measured on; every form of the table says so
    columns: list[Column]  # the first names the rows
    unranked: tuple[str, ...] = ()  # rows that are never bold
    caution: str = ""  # why its rows may not be comparable

    @cached_property
    def cells(self) -> list[list[tuple[str, bool]]]:
        """Return each row's cells as text, each with whether it is bold."""
        names = self.columns[0].values
        ranked = [row for row, name in enumerate(names) if name not in self.unranked]
        bold = [(column, column.best_rows(ranked)) for column in self.columns]
        return [[(each.cell(row), row in best) for each, best in bold] for row in range(len(names))]

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def full_caption(self) -> str:
        marked = any(bold for row in self.cells for _, bold in row)
        parts = [self.caption, "Bold is the best of its column." * marked, f"Data: {self.data}."]
        return " ".join(filter(None, [*parts, self.caution]))

    def csv(self) -> bytes:
        data = Column("data", [self.data] * len(self.cells))
        parts = [part for column in (*self.columns, data) for part in column.numbers()]
        # The byte-order mark makes spreadsheets read γ as γ.
        return pd.concat(parts, axis="columns").to_csv(index=False).encode("utf-8-sig")

    def latex(self, study: str, title: str = "", context: str = "") -> str:
        """Return it as a float, whose caption stands alone with a `title` and some `context`."""
        caption = " ".join([title, self.full_caption, context])
        return latex.table(self.headings, self.cells, caption, f"{study}:{self.name}")

    def text(self) -> str:
        """Return its headings and cells as aligned lines."""
        rows = [self.headings, *([text for text, _ in row] for row in self.cells)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
