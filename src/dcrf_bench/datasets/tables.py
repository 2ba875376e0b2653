"""Reads workbooks, and CSV files however a spreadsheet has saved them."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from dcrf_bench.common.errors import InputError, refuse_rows

SEPARATORS = ";,\t"
MOST_MEGABYTES = 200
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# One code page to a script: a few accented names cannot tell two Latin ones apart.
CODE_PAGES = ("cp1252", "cp1251", "cp932", "cp949", "gb18030")
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and .xls
_LONGEST_HEADER = 100_000  # the csv module refuses a longer cell
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)?|\.\d+|\d+\.)([eE][-+]?\d+)?")
Rows = dict[int, list[str]]  # by line number


class Sheet(NamedTuple):
    """A text file, or a workbook's sheet with tabs between its cells."""

    lines: list[str]
    name: str = ""
    code_page: str = ""  # which is a guess; empty for Unicode


@dataclass(frozen=True)
class Cells:
    """The wanted columns of a file."""

    path: Path
    columns: tuple[str, ...]
    rows: Rows
    code_page: str = ""

    def numbers(self) -> list[list[float]]:
        """Return a list of finite floats for each column, and refuse any other cell."""
        # Beside decimal points a comma would be grouping thousands, or a slip. Neither is guessed.
        points = any("." in cell for row in self.rows.values() for cell in row)
        values: list[list[float]] = [[] for _ in self.columns]
        problems = []
        for line, row in self.rows.items():
            for column, cell, found in zip(self.columns, row, values, strict=True):
                plain = is_number(cell) and not (points and "," in cell)
                found.append(float(cell.replace(",", ".")) if plain else math.nan)
                if not cell:
                    problems.append(f"line {line}: {column} is empty")
                elif not math.isfinite(found[-1]):
                    problems.append(
                        f"line {line}: {column} is {cell!r}. Expected a plain number, "
                        "with no thousands separator and the decimal mark of the rest of the file"
                    )
        refuse_rows(self.path, problems)
        return values


def read_table(
    path: Path, *layouts: tuple[str, ...], optional: tuple[str, ...] = (), full: bool = True
) -> Cells:
    """Read the columns of the first of these layouts that the file's header has.

    Those of `optional` that it has come after them. With `full`, an empty cell is an error.
    """
    sheets = read_sheets(path)
    for lines, _, code_page in sheets:
        for (number, line), separator in product(enumerate(lines, start=1), SEPARATORS):
            cells = csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            header = [_key(cell) for cell in next(cells)]
            for layout in (each for each in layouts if set(map(_key, each)) <= set(header)):
                columns = (*layout, *(name for name in optional if _key(name) in header))
                if twice := [name for name in columns if header.count(_key(name)) > 1]:
                    raise InputError(f"{path}: the header has {twice[0]} more than once")
                rows = split_rows(path, lines[number:], separator, header_line=number)
                refuse_wider(path, rows, header)
                rows = pick(rows, [header.index(_key(name)) for name in columns])
                gaps = ((n, columns[row.index("")]) for n, row in rows.items() if "" in row)
                refuse_rows(path, [f"line {n}: {name} is empty" for n, name in gaps if full])
                return Cells(path, columns, rows, code_page)
    expected = " or ".join(f"({', '.join(columns)})" for columns in layouts[-2:])
    raise InputError(
        f"{path}: expected a header that has the columns {expected}, separated by semicolons, "
        f"commas or tabs, but the file starts with {''.join(sheets[0].lines)[:60]!r}"
    )


def listed_path(folder: Path, cell: str) -> Path:
    """Return the file that a cell names, also with Windows' slashes or a Mac's form of accents."""
    name = cell.replace("\\", "/")
    spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    paths = [folder / (Path(each).expanduser() if each[:2] == "~/" else each) for each in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_MEGABYTES * 1e6:
            raise InputError(f"{path} is too large for a table: the limit is {MOST_MEGABYTES} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_sheets(path: Path) -> list[Sheet]:
    """Return the sheets of a table file; a CSV has one."""
    data = read_bytes(path)
    if data.startswith(WORKBOOKS):
        return _workbook(path, data) or [Sheet([])]
    encoding = "utf-8" if data.isascii() and b"\0" not in data else _encoding(data)
    # A stray byte in a column that is not read does no harm.
    text = data.decode(encoding, errors="replace") if encoding else ""
    if not encoding or "\0" in text or text.startswith("<?xml"):
        raise InputError(f"{path} is neither a table in text nor a workbook. Export it as CSV")
    lines = io.StringIO(text, newline=None).readlines()
    return [Sheet(lines, code_page="" if encoding.lower() in UNICODE else encoding)]


def _encoding(data: bytes) -> str | None:
    import chardet  # loading and running it takes longer than reading a file of F0

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=UNICODE + CODE_PAGES)
    return found["encoding"]


def _workbook(path: Path, data: bytes) -> list[Sheet]:
    sheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            sheets.append(Sheet(["\t".join(map(_as_text, row)) + "\n" for row in rows], name))
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a workbook: {error}") from error
    return sheets


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # the song 12 is not "12.0"
    return '"' + re.sub(r"[\t\r\n]", " ", str(cell)).replace('"', '""') + '"'


def split_rows(path: Path, lines: list[str], separator: str, header_line: int = 0) -> Rows:
    """Return the cells of each row that is not blank."""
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


def pick(rows: Rows, places: Collection[int]) -> Rows:
    """Return these columns of each row. A row that is too short has empty cells."""
    return {
        line: [cells[place] if place < len(cells) else "" for place in places]
        for line, cells in rows.items()
    }


def refuse_wider(path: Path, rows: Rows, header: list[str]) -> None:
    """Refuse rows that are wider than the header, since decimal commas may have shifted them."""
    width = max(place for place, name in enumerate(header, start=1) if name)
    too_wide = (line for line, cells in rows.items() if any(cells[width:]))
    refuse_rows(path, [f"line {n}: more cells than the header's {width} columns" for n in too_wide])


def _key(name: str) -> str:
    return "_".join(name.replace('"', " ").lower().split())


def is_number(cell: str) -> bool:
    """Return whether a cell is a plain number, with a decimal point or comma."""
    return bool(_NUMBER.fullmatch(cell))
