"""Reads an annotation file of any kind, and says how it was read."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.columns import (
    Hints,
    Meaning,
    Reading,
    has_labels,
    multipitch_reading,
    plain_reading,
    table_readings,
)
from dcrf_bench.datasets.custom.values import Annotation, annotation_of, choose_part
from dcrf_bench.datasets.labels import MOST_OVERLAP, NO_NOTES
from dcrf_bench.datasets.tables import Cells, Sheet, is_number, read_sheets

LEAST_CONFIDENCE = 0.5
NO_HINTS = Hints()
_MOST_NAMED = 3
_NAMESPACES = ("note_hz", "note_midi", "pitch_contour", "pitch_hz", "pitch_midi")  # of JAMS


def read_annotation(
    path: Path,
    hints: Hints = NO_HINTS,
    least_confidence: float = LEAST_CONFIDENCE,
    one_voice: bool = True,
) -> Annotation:
    """Return a file's labels. F0 rows with a confidence under `least_confidence` are rests.

    Without `one_voice` it may have any number of voices, also none, and F0 is kept as frames.
    """
    if path.suffix.lower() in (".mid", ".midi"):
        from dcrf_bench.datasets.custom.midi import read_midi  # mido is slow to import

        found = read_midi(path, hints.track, one_voice)
        return _one_voice(path, found) if one_voice else found
    sheets = read_sheets(path)
    if not one_voice and _is_empty(sheets):
        return Annotation(replace(NO_NOTES, source=str(path)), "silence, since it has no rows")
    faults: dict[str, InputError] = {}
    # Columns that are read in a wrong order make notes overlap, so chords are the last resort.
    groups = _readings(path, sheets, hints, one_voice)
    for chords, rivals in product([False] if one_voice else [False, True], groups):
        sensible = {}
        for reading in rivals:
            try:
                found = annotation_of(reading, hints.units, least_confidence, one_voice)
                free = not one_voice and (chords or found.frames or not reading.guessed)
                sensible[reading.layout] = found if free else _one_voice(path, found)
            except InputError as error:
                if not reading.guessed:
                    raise
                faults[reading.layout] = error
        if not one_voice and "start end pitch" in sensible:  # mir_eval's order
            return sensible["start end pitch"]
        if len(sensible) == 1:
            return sensible.popitem()[1]
        if sensible:
            raise InputError(
                f"{path} has no header, and its values fit more than one order of columns. In the "
                f"manifest, set the column annotation_layout to {' or '.join(map(repr, sensible))}"
            )
    tried = [f"As {layout!r}: {str(error).splitlines()[0]}" for layout, error in faults.items()]
    raise InputError(
        "\n".join(tried if len(faults) > 1 else map(str, faults.values()))
        + f"\n{path} was tried as {' or '.join(map(repr, faults))}. If it has other columns, name "
        "them in the manifest's column annotation_layout, as in 'skip start end pitch'"
    )


def summarise(annotations: Iterable[tuple[Path, Annotation]]) -> list[str]:
    """Return a line for each way in which files were read."""
    alike: dict[str, dict[Path, float | None]] = {}
    for path, annotation in annotations:
        alike.setdefault(annotation.how, {})[path] = annotation.unsure_share
    lines = []
    for how, unsure in alike.items():
        paths = list(unsure)
        more = f" and {len(paths) - 1} more" if len(paths) > _MOST_NAMED else ""
        shares = [share for share in unsure.values() if share is not None]
        if shares:
            span = dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares)))
            how += f", which takes {' to '.join(span)} of the rows"
        lines.append(f"{', '.join(map(str, paths[:1] if more else paths))}{more}: read as {how}")
    return lines


def _is_empty(sheets: list[Sheet]) -> bool:
    """Return whether a tool has written nothing, or only a header."""
    lines = list(islice((line for sheet in sheets for line in sheet.lines if line.strip()), 2))
    return len(lines) < 2 and not any(re.search(r"(?<![a-zA-Z_])\d", line) for line in lines)


def _readings(
    path: Path, sheets: list[Sheet], hints: Hints, one_voice: bool
) -> list[list[Reading]]:
    """Return groups of rival readings. A group is tried only if no earlier reading fits."""
    text = "".join(sheets[0].lines).lstrip()
    if path.suffix.lower() == ".jams" or (text.startswith("{") and '"annotations"' in text):
        found = _jams_readings(path, text)
        return [[found[choose_part(path, [each.source for each in found], hints.track)]]]
    if '"ooTextFile' in text[:40]:
        return [[_pitch_tier_reading(path, text)]]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if has_labels(sheet.lines)] or sheets[:1]
    sheet = sheets[choose_part(path, [sheet.name for sheet in sheets], hints.track)]
    for read in [plain_reading] if one_voice else [plain_reading, multipitch_reading]:
        if sheet.lines and not hints.layout and (reading := read(path, sheet.lines, hints)):
            return [[reading]]
    return table_readings(path, sheet.lines, hints)


def _one_voice(path: Path, annotation: Annotation) -> Annotation:
    """Return the annotation, unless it has no notes or those of several voices."""
    notes = annotation.notes
    if not (notes.end_seconds > notes.start_seconds).any():
        doubt = (
            ": every confidence is under dataset.least_confidence"
            if annotation.unsure_share
            else ""
        )
        raise InputError(f"{path} has no note{doubt}")
    if notes.overlap > MOST_OVERLAP:
        raise InputError(
            f"{path}: its notes overlap {notes.overlap:.0%} of the time, but a track has one "
            "voice. Save each voice in its own file, and check what the columns mean"
        )
    return annotation


def _pitch_tier_reading(path: Path, text: str) -> Reading:
    """Read Praat's file. Its three forms all hold a start, an end, a count and then the points."""
    if '"PitchTier"' not in text[:100]:
        raise InputError(f"{path} is from Praat, but no PitchTier. Save a PitchTier as a text file")
    numbers = [word for word in re.split(r"[\s=]+", text) if is_number(word)]
    count, points = numbers[2:3], numbers[3:]
    if count != [f"{len(points) / 2:.10g}"]:
        raise InputError(f"{path} does not hold as many points as it says. Is it cut short?")
    rows = {n // 2 + 1: points[n : n + 2] for n in range(0, len(points), 2)}
    columns = (Meaning("start", "s"), Meaning("pitch", "hz"))
    return Reading(columns, Cells(path, ("time", "value"), rows), "PitchTier")


def _jams_readings(path: Path, text: str) -> list[Reading]:
    """Return a reading for each annotation of pitch that is not empty."""
    try:
        found = [
            _jams_reading(path, annotation["namespace"], annotation["data"])
            for annotation in json.loads(text)["annotations"]
            if annotation["namespace"] in _NAMESPACES
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"cannot read {path} as JAMS: {type(error).__name__}: {error}") from error
    if not (found := [reading for reading in found if reading.table.rows]):
        raise InputError(f"{path} has no annotation of these kinds: {', '.join(_NAMESPACES)}")
    return found


def _jams_reading(path: Path, namespace: str, data: Any) -> Reading:
    if isinstance(data, dict):  # dense data is stored by column
        data = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    third = "duration" if namespace.startswith("note") else "confidence"
    rows = {}
    for number, point in enumerate(data, start=1):
        pitch = point["value"]
        if namespace == "pitch_contour":
            pitch = pitch["frequency"] if pitch.get("voiced", True) else 0
        rows[number] = [str(point["time"]), str(pitch), str(point.get(third))]
    unit = "midi" if namespace.endswith("midi") else "hz"
    columns = (Meaning("start", "s"), Meaning("pitch", unit), Meaning(third))
    return Reading(columns, Cells(path, ("time", "value", third), rows), namespace)
