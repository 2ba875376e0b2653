"""Finds the rows and the columns of a table of notes or F0 values."""

import re
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.tables import Cells, Rows, is_number, pick, refuse_wider, split_rows

NOTE_NAME = re.compile(r"[A-Ga-g](#{1,2}|b{1,2}|[♯♭])?\d")
MISSING = re.compile(r"|-+|nan|na|n/a|#n/a|null|none|--undefined--", re.IGNORECASE)
FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_HERTZ = r"f ?0|freq|frequency|value|fundamental( frequency)?"
_ROLES = {
    "start": r"t|time|times|time ?stamp|start|onset|begin|tmin|(start|onset|begin) ?time",
    "end": r"end|offset|stop|tmax|(end|offset|stop) ?time",
    "duration": r"duration|dur|length",
    "pitch": rf"{_HERTZ}|hz|pitch|note|midi|(midi )?(note|pitch)( number| name)?",
    "voicing": r"(is )?voiced( flag)?|voicing( flag)?|vuv",
    "confidence": r"((f0|pitch) )?conf(idence)?|periodicity|((voiced|voicing) )?prob(s|ability)?",
}
_UNITS = {"s": "s|sec|secs|seconds", "ms": "ms|msec|milliseconds", "hz": "hz", "midi": "midi"}
_SAMPLED_LINES = 2000
LOWEST_HZ, HIGHEST_HZ = 16, 12_000
LONGEST_F0_STEP = 0.1  # seconds
_MOST_NOTES = 20_000  # a longer table is hardly notes, and slow to try as such
# A comment, or the line in which Audacity gives a label's band of frequencies.
_REMARK = re.compile(r"#(?![A-Z/0]+[!?]?$).*|\\")


class Hints(NamedTuple):
    """What the manifest says about an annotation that does not explain itself."""

    layout: str = ""
    units: str = ""
    track: str = ""
    in_hertz: bool = False  # of two pitch columns, read the one that can hold a guess in a rest


class Meaning(NamedTuple):
    role: str  # start, end, duration, pitch, voicing or confidence
    unit: str = ""  # empty if its name does not say


class Reading(NamedTuple):
    """One way to understand a file."""

    columns: tuple[Meaning, ...]
    table: Cells
    source: str = ""  # the format, if it is no plain table
    guessed: bool = False  # nothing names its columns
    numbers: np.ndarray | None = (
        None  # each row's line and then its values, in place of the table's
    )

    @property
    def layout(self) -> str:
        """Name the columns as the manifest's `annotation_layout` would."""
        return " ".join(column.role for column in self.columns)


def table_readings(path: Path, lines: list[str], hints: Hints) -> list[list[Reading]]:
    """Return groups of rival readings, the likeliest first, or one if the columns are named."""
    if not has_labels(lines) or hints.layout.lower() in ("pitch", "hz", "midi"):
        return [[_pitches_alone(path, lines, hints)]]
    separator = _separator(lines)
    rows = split_rows(path, [line.replace("−", "-") for line in lines], separator)
    first = next((line for line, cells in rows.items() if _count_values(cells) > 1), None)
    if first is None:
        raise _no_labels(path, lines)
    above = [line for line in rows if line < first]
    # An F0 file may begin with rows that have a time and no value.
    top = next(line for line, cells in rows.items() if line == first or is_number(cells[0]))
    if hints.layout:
        return [[_reading(path, _rows_from(top, rows), _stated_columns(path, hints.layout))]]
    for line in above:
        header = _header(rows[line], rows[first], separator)
        if columns := _find_columns(path, f"line {line}", header, hints.in_hertz):
            below = _rows_from(line + 1, rows)
            if line + 1 in below and not re.search(
                r"\d", "".join(below[line + 1])
            ):  # a row of units
                both = map(" ".join, zip_longest(header, below.pop(line + 1), fillvalue=""))
                columns = _find_columns(path, f"line {line}", list(both)) or columns
            if "pitch_bend" not in header:  # Basic Pitch ends a row with any number of them
                refuse_wider(path, below, header)
            return [[_reading(path, below, columns)]]
    if above and _is_a_header(rows[above[-1]], rows[first], separator):
        raise InputError(
            f"{path}, line {above[-1]}: the header has no known time and pitch column. Name its "
            "columns in the manifest's column annotation_layout: 'time hz' for F0, or such as "
            "'start end midi' or 'skip start duration hz' for notes"
        )
    return _guesses(path, _rows_from(top, rows))


def plain_reading(path: Path, lines: list[str], hints: Hints) -> Reading | None:
    """Read F0 as programs write it, with one row to a line. This is many times as quick."""
    comma = "," if "," in lines[0] else None
    header = lines[0].strip().split(comma)
    named = _find_columns(path, "line 1", header, hints.in_hertz) if comma else {}
    columns, rows = named or {0: Meaning("start"), 1: Meaning("pitch")}, lines[bool(named) :]
    roles = [column.role for column in columns.values()]
    widths = {len(row.split(comma)) for row in rows}
    if widths != {len(header) if named else 2} or "end" in roles or "duration" in roles:
        return None
    try:
        number = (lambda cell: float(cell or "nan")) if named else None
        values = np.loadtxt(rows, float, None, comma, number, usecols=list(columns), ndmin=2)
    except ValueError:
        return None
    missing = [{"start": np.nan, "pitch": 0}.get(role, 1) for role in roles]
    values = np.where(np.isnan(values), missing, values)
    numbers = np.c_[1 + bool(named) + np.arange(len(values)), values]
    reading = _reading(path, {}, columns)._replace(guessed=not named, numbers=numbers)
    return reading if np.isfinite(values).all() else None


def multipitch_reading(path: Path, lines: list[str], hints: Hints) -> Reading | None:
    """Read evenly spaced rows that have a time and then any number of pitches, as MIREX's have."""
    rows = {number: line.split() for number, line in enumerate(lines, 1) if line.strip()}
    try:  # numbers and spaces alone, which are quick to read
        values, cells = np.array([*zip_longest(*rows.values(), fillvalue="0")], float), None
    except ValueError:
        rows = _times_and_pitches(path, lines)
        cells = Cells(
            path, ("time", *["pitch"] * (max(map(len, rows.values()), default=1) - 1)), rows
        )
        loose = ([c.replace(",", ".") if is_number(c) else 0 for c in r] for r in rows.values())
        values = np.array(list(loose), float).T
    values[1:][np.isnan(values[1:])] = 0
    if len(rows) < 2 or len(values) == 2 or not np.isfinite(values).all():
        return None
    steps, sizes = np.diff(np.sort(values[0])), np.abs(values[1:])
    if not len(sizes) and max(values[0].min(), steps.max()) > LONGEST_F0_STEP:
        return None  # these are pitches with no times, and not the times of a silence
    even = np.mean(np.abs(steps - np.median(steps)) < 0.3 * np.median(steps)) > 0.8
    if not even or np.median(steps) > LONGEST_F0_STEP or (sizes[sizes > 0] < LOWEST_HZ).any():
        return None
    times, *pitches = cells.numbers() if cells else values
    numbers = np.vstack(
        [np.c_[list(rows), times, each] for each in pitches or [np.zeros(len(rows))]]
    )
    reading = _reading(path, {}, {0: Meaning("start"), 1: Meaning("pitch")})
    return reading._replace(source="several pitches", guessed=True, numbers=numbers)


def _times_and_pitches(path: Path, lines: list[str]) -> Rows:
    """Return each row's time and its cells of any other column of numbers, with 0 in a gap."""
    rows = split_rows(path, lines, _separator(lines))
    headers = [rows.pop(line) for line in list(rows) if not any(map(is_number, rows[line]))]
    named = {n: len(name) for row in headers[-1:] for n, name in enumerate(row) if _meaning(name)}
    time = max(named, key=named.__getitem__, default=0)  # "T" may be the tenor
    places = {n for row in rows.values() for n, cell in enumerate(row) if is_number(cell)} - {time}
    if not places or any(_find_columns(path, "header", row) for row in headers):
        return {}
    picked = pick(rows, [time, *sorted(places)]).items()
    return {n: [t, *("0" if MISSING.fullmatch(c) else c for c in row)] for n, (t, *row) in picked}


def parse_units(path: Path, text: str) -> tuple[str, str, float, float]:
    """Return the units of time and pitch, and the step and start in ms of rows with no time."""
    number = r"(\d+(?:\.\d+)?) ?ms"
    found = re.fullmatch(
        rf"(?:(?:(s|ms)\b|(hz|midi)\b|every {number}(?: from {number})?)[ ,;]*)*",
        " ".join(text.lower().split()),
    )
    if not found:
        raise InputError(
            f"annotation_units of {path} is {text!r}. Expected s or ms, hz or midi, or both; "
            "for a file with no times, such as 'midi every 32 ms from 16 ms'"
        )
    time, pitch, every, start = found.groups("")
    return time, pitch, float(every or 0), float(start or 0)


def has_labels(lines: list[str]) -> bool:
    """Return whether any line could hold a time and a pitch."""
    return _lines_of_values(lines, _separator(lines))[0] > 0


def _guesses(path: Path, rows: Rows) -> list[list[Reading]]:
    """Return the orders in which programs write rows with no header."""

    def guess(layout: str, rows: Rows) -> Reading:
        columns = _find_columns(path, "", layout.split())
        return _reading(path, rows, columns)._replace(guessed=True)

    # Empty columns come from a margin, or from two tabs in a row.
    filled = {place for cells in rows.values() for place, cell in enumerate(cells) if cell}
    if not filled >= {0, 1}:
        rows = pick(rows, sorted(filled))
    third = [cell for (cell,) in pick(rows, [2]).values() if not MISSING.fullmatch(cell)]
    f0 = guess("start pitch", rows)
    if any(map(NOTE_NAME.fullmatch, third)):
        # In F0 the third cell is a point's label, which may be a note's name too.
        return [[guess("start end pitch", rows)], [guess("start duration pitch", rows)], [f0]]
    if not third or not all(is_number(cell) or cell.lower() in FLAGS for cell in third):
        return [[f0]]
    notes = ("start pitch duration", "start duration pitch", "start end pitch")
    paired = {line: cells for line, cells in rows.items() if any(cells[1:])}  # aubio has lone times
    as_notes = [guess(layout, rows) for layout in notes]
    tracked = [guess("start pitch confidence", rows)]
    groups = [tracked, as_notes] if len(rows) > _MOST_NOTES else [as_notes, tracked]
    return [*groups, [guess("midi start end", paired)]]


def _pitches_alone(path: Path, lines: list[str], hints: Hints) -> Reading:
    """Read a file that has one pitch on each line, at a steady rate."""
    rows = split_rows(path, lines, "\t")
    top = next((line for line, cells in rows.items() if is_number(cells[0])), None)
    if top is None:
        raise _no_labels(path, lines)
    _, _, every, start = parse_units(path, hints.units)
    is_pv = path.suffix.lower() == ".pv"  # as in MIR-1K
    if not every and is_pv:
        every = start = 20
    if not every:
        raise InputError(
            f"{path} has pitches and no times. In the manifest, set the column annotation_units "
            "to such as 'hz every 10 ms' or 'midi every 32 ms from 16 ms'"
        )
    timed = {
        line: [f"{start + every * (line - top):.6f}", cells[0].replace(",", ".")]
        for line, cells in _rows_from(top, rows).items()
    }
    pitch = _meaning(hints.layout) or Meaning("pitch", "midi" if is_pv else "")
    source = f"a pitch every {every:g} ms from {start:g} ms"
    return _reading(path, timed, {0: Meaning("start", "ms"), 1: pitch})._replace(source=source)


def _reading(path: Path, rows: Rows, columns: dict[int, Meaning]) -> Reading:
    names = tuple(unit if unit in ("hz", "midi") else role for role, unit in columns.values())
    return Reading(tuple(columns.values()), Cells(path, names, pick(rows, columns)))


def _stated_columns(path: Path, layout: str) -> dict[int, Meaning]:
    names = re.findall(r"[^\s,;'\"]+", layout)
    columns = _find_columns(path, "annotation_layout", names)
    if not columns or not all(_meaning(name) or name.lower() == "skip" for name in names):
        raise InputError(
            f"annotation_layout is {layout!r}. Expected a word for each column, with a time and a "
            "pitch among them: time, start, end, duration, pitch, hz, midi, confidence or skip"
        )
    return columns


def _rows_from(top: int, rows: Rows) -> Rows:
    return {n: cells for n, cells in rows.items() if n >= top and not _REMARK.fullmatch(cells[0])}


def _header(cells: list[str], first_row: list[str], separator: str) -> list[str]:
    """Return a header's names. NumPy puts `#` before them, and may not separate them as rows."""
    words = re.findall(r"[^\s#,;]+", " ".join(cells))
    width = sum(map(bool, first_row))
    if separator == " ":  # where `#` may also head a column of row numbers
        return words if cells[0].split()[:1] == ["#"] and len(words) >= width else cells
    is_comment = cells[0].startswith("#") and not any(cells[1:])
    return words if is_comment and len(words) == width else cells


def _is_a_header(cells: list[str], first_row: list[str], separator: str) -> bool:
    """Tell a header from a title, which has one cell, or any number of words."""
    filled = sum(map(bool, cells))
    alike = filled == sum(map(bool, first_row)) and cells[0] != "#"
    fits = alike if separator == " " else filled > 1
    return fits and not is_number(cells[0])


def _no_labels(path: Path, lines: list[str]) -> InputError:
    return InputError(
        f"{path}: no row has a time and a pitch as plain numbers, such as 12.5 (seconds) and "
        f"440 (Hz). It starts with {''.join(lines)[:60]!r}"
    )


def _separator(lines: list[str]) -> str:
    # Spaces come before commas, which may be decimal ones.
    return max(";\t ,|", key=lambda mark: _lines_of_values(lines, mark))


def _lines_of_values(lines: list[str], separator: str) -> tuple[int, int]:
    """Count the lines that have two values, and those of them that start with a number."""
    step = 1 + len(lines) // _SAMPLED_LINES
    cut = (re.findall(rf'"[^"]*"|[^{separator}]+', line) for line in lines[::step])
    bare = ([cell.strip().strip('"') for cell in cells] for cells in cut)
    starts = [is_number(cells[0]) for cells in bare if _count_values(cells) > 1]
    return len(starts), sum(starts)


def _count_values(cells: list[str]) -> int:
    """Count a row's numbers, and a note's name if it follows the only number."""
    numbers = sum(map(is_number, cells))
    named = numbers == 1 and is_number(cells[0]) and any(map(NOTE_NAME.fullmatch, cells))
    return numbers + named


def _find_columns(
    path: Path, where: str, names: list[str], in_hertz: bool = False
) -> dict[int, Meaning]:
    """Return the columns to read by their place, or none if a time or a pitch is missing."""
    found = {place: column for place, name in enumerate(names) if (column := _meaning(name))}
    roles = {column.role for column in found.values()}
    if not roles >= {"start", "pitch"}:
        return {}
    # Notes have no rows in rests, so only F0 needs a confidence.
    third = [role for role in ("end", "duration", "voicing", "confidence") if role in roles][:1]
    chosen = []
    for role in ("start", "pitch", *third):
        rivals = [place for place, column in found.items() if column.role == role]
        # A pitch in a known unit goes before a note's name or number.
        rivals = [place for place in rivals if found[place].unit] or rivals
        if len({found[place] for place in rivals}) < len(rivals):
            cells = " and ".join(repr(names[place]) for place in rivals)
            kept = {n: column.role for n, column in found.items() if n not in rivals[1:]}
            layout = (kept.get(n, "skip") for n in range(len(names)))
            raise InputError(
                f"{path}, {where}: {cells} both look like the {role}. To take the first, "
                f"set the manifest's column annotation_layout to {' '.join(layout)!r}"
            )
        choose = min if in_hertz and role == "pitch" else max  # by unit: hz, then midi
        chosen.append(choose(rivals, key=found.__getitem__))
    return {place: found[place] for place in sorted(chosen)}


def _meaning(cell: str) -> Meaning | None:
    """Return the role and the unit that a column's name gives."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", cell).lower())
    units = [unit for word in words for unit in _UNITS if re.fullmatch(_UNITS[unit], word)]
    bare = [word for word in words if not re.fullmatch("in|" + "|".join(_UNITS.values()), word)]
    name = " ".join(bare or words)
    role = next((role for role in _ROLES if re.fullmatch(_ROLES[role], name)), None)
    if re.fullmatch(_HERTZ, name):
        units.append("hz")
    return Meaning(role, units[0] if units else "") if role else None
