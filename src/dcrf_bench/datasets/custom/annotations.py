"""From an annotation file of any kind to labels, and to words on how it was read."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.columns import Reading
from dcrf_bench.datasets.custom.formats import jams_readings, pitch_tier_reading
from dcrf_bench.datasets.custom.layouts import has_labels, table_readings
from dcrf_bench.datasets.custom.midi import read_midi
from dcrf_bench.datasets.custom.parts import choose
from dcrf_bench.datasets.custom.rows import NO_HINTS, Hints
from dcrf_bench.datasets.custom.values import LONGEST_F0_STEP, Annotation, annotation_of
from dcrf_bench.datasets.labels import MOST_OVERLAP, Notes, overlap
from dcrf_bench.datasets.tables import NUMBER, Rows, read_sheets

LEAST_CONFIDENCE = 0.5
_MOST_NAMED = 3


def read_annotation(
    path: Path, hints: Hints = NO_HINTS, least_confidence: float = LEAST_CONFIDENCE
) -> Notes:
    return interpret(path, hints, least_confidence).notes


def interpret(
    path: Path, hints: Hints = NO_HINTS, least_confidence: float = LEAST_CONFIDENCE
) -> Annotation:
    """F0 rows with a confidence under `least_confidence` are rests."""
    if path.suffix.lower() in (".mid", ".midi"):
        return _one_voice(path, Annotation(*read_midi(path, hints.track)))
    faults: dict[str, InputError] = {}
    for rivals in _readings(path, hints):
        sensible = {}
        for reading in rivals:
            try:
                found = annotation_of(reading, hints.units, least_confidence)
                sensible[reading.layout] = _one_voice(path, found)
            except InputError as error:
                if not reading.guessed:
                    raise
                faults[reading.layout] = error
        if len(sensible) == 1:
            return sensible.popitem()[1]
        if sensible:
            raise InputError(
                f"{path} has no header, and its values fit more than one order of columns. In the "
                f"manifest, set the column annotation_layout to {' or '.join(map(repr, sensible))}"
            )
    if list(faults) == ["start pitch"] and _rise(reading.table.rows):
        raise faults["start pitch"]  # its first column is the time, so a header would not help
    tried = [f"As {layout!r}: {str(error).splitlines()[0]}" for layout, error in faults.items()]
    advice = (
        f"{path} has no header. Unless it is {' or '.join(map(repr, faults))}, name its columns "
        "in the manifest's column annotation_layout, as in 'skip start end pitch'"
    )
    raise InputError(
        "\n".join([*(tried if len(faults) > 1 else map(str, faults.values())), advice])
    )


def summarise(annotations: Iterable[tuple[Path, Annotation]]) -> list[str]:
    """A line for each way in which files were read. One score may be read for several voices."""
    alike: dict[str, dict[Path, float | None]] = {}
    for path, annotation in annotations:
        alike.setdefault(annotation.how, {})[path] = annotation.doubted
    lines = []
    for how, doubted in alike.items():
        paths = list(doubted)
        more = f" and {len(paths) - 1} more" if len(paths) > _MOST_NAMED else ""
        shares = [share for share in doubted.values() if share is not None]
        if shares:
            span = dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares)))
            how += f", which takes {' to '.join(span)} of the rows"
        lines.append(f"{', '.join(map(str, paths[:1] if more else paths))}{more}: read as {how}")
    return lines


def _readings(path: Path, hints: Hints) -> list[list[Reading]]:
    """Groups of rivals. A later group is tried only if nothing in the earlier ones fits."""
    sheets = read_sheets(path)
    text = "".join(sheets[0].lines).lstrip()
    if path.suffix.lower() == ".jams" or (text.startswith("{") and '"annotations"' in text):
        found = jams_readings(path, text)
        return [[found[choose(path, [each.source for each in found], hints.track)]]]
    if '"ooTextFile' in text[:40]:
        return [[pitch_tier_reading(path, text)]]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if has_labels(sheet.lines)] or sheets[:1]
    sheet = sheets[choose(path, [sheet.name for sheet in sheets], hints.track)]
    return table_readings(path, sheet.lines, hints)


def _rise(rows: Rows) -> bool:
    """Return whether the first cells start as the times of F0 do: rising, in small steps."""
    cells = [row[0].replace(",", ".") for row in rows.values() if NUMBER.fullmatch(row[0])]
    steps = np.diff(np.array(cells[:10], float))
    return len(steps) > 0 and 0 < np.median(steps) <= LONGEST_F0_STEP


def _one_voice(path: Path, annotation: Annotation) -> Annotation:
    notes = annotation.notes
    if not (notes.end_seconds > notes.start_seconds).any():
        doubt = ": every confidence is under dataset.least_confidence" if annotation.doubted else ""
        raise InputError(f"{path} has no note{doubt}")
    if overlap(notes) > MOST_OVERLAP:
        raise InputError(
            f"{path}: its notes overlap {overlap(notes):.0%} of the time, but a track has one "
            "voice. Save each voice in its own file, and check what the columns mean"
        )
    return annotation
