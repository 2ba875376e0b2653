"""Reading CSV files, also after a spreadsheet has saved them again."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dcrf_bench.errors import InputError

_SEPARATORS = ";,\t"


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file. Every cell has text."""

    path: Path
    columns: tuple[str, ...]
    rows: dict[int, list[str]]  # by line number

    def numbers(self) -> np.ndarray:
        """(rows, columns) of finite floats."""
        # Beside decimal points a comma would be grouping thousands, or a slip. Neither is guessed.
        points = any("." in cell for row in self.rows.values() for cell in row)
        values = []
        for line, row in self.rows.items():
            for column, cell in zip(self.columns, row, strict=True):
                try:
                    value = float(cell if points else cell.replace(",", "."))
                except ValueError:
                    value = math.nan
                if not math.isfinite(value):
                    raise InputError(
                        f"{self.path}, line {line}: {column} is {cell!r}. Expected a plain "
                        "number, with the same decimal mark as the rest of the file"
                    )
                values.append(value)
        return np.reshape(values, (len(self.rows), len(self.columns)))


def read_table(path: Path, *layouts: tuple[str, ...]) -> Table:
    """Read the columns of whichever of these layouts the file's header has."""
    try:
        # Spreadsheets may save free text in any encoding. The columns that we read are ASCII.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    lines = io.StringIO(text).readlines()
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(separator)]
            for columns in layouts:
                if all(column.lower() in header for column in columns):
                    rows = _split(path, lines[number:], separator, header_line=number)
                    return Table(path, columns, _pick(path, rows, header, columns))
    expected = " or ".join(f"({', '.join(columns)})" for columns in layouts)
    raise InputError(
        f"{path}: expected UTF-8 text with a header that has the columns {expected}, "
        f"separated by semicolons, commas or tabs, but the file starts with {text[:60]!r}"
    )


def _split(path: Path, lines: list[str], separator: str, header_line: int) -> dict[int, list[str]]:
    """The rows that are not blank, by line number."""
    # Without strict, a quote that is never closed would swallow the rest of the file.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = {}
    line = header_line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                rows[line] = cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: not valid CSV, check its quotes ({error})"
        ) from error
    return rows


def _pick(
    path: Path, rows: dict[int, list[str]], header: list[str], columns: Sequence[str]
) -> dict[int, list[str]]:
    for column in columns:
        if header.count(column.lower()) > 1:
            raise InputError(f"{path}: the header has {column} more than once")
    places = [header.index(column.lower()) for column in columns]
    width = max(place for place, name in enumerate(header, start=1) if name)
    picked = {}
    for line, cells in rows.items():
        if any(cells[width:]):
            raise InputError(f"{path}, line {line}: more cells than the header's {width} columns")
        picked[line] = [cells[place] if place < len(cells) else "" for place in places]
        if "" in picked[line]:
            raise InputError(f"{path}, line {line}: {columns[picked[line].index('')]} is empty")
    return picked
