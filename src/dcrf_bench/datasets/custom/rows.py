"""The manifest's rows."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.errors import MOST_LISTED, Findings, InputError
from dcrf_bench.datasets.tables import CsvTable, listed_path, read_table
from dcrf_bench.datasets.tracks import BACKING, MIX

COLUMNS = ("song", "voice", "audio", "annotation")
# With a prefix, since a manifest may have a column `track` or `layout` of its own.
HINTS = ("annotation_layout", "annotation_units", "annotation_track")


class Hints(NamedTuple):
    """What the manifest says about an annotation that does not explain itself."""

    layout: str = ""
    units: str = ""
    track: str = ""


NO_HINTS = Hints()
UNLABELLED = f". Only the voice `{BACKING}` has none, and only with `task: melody`"


class Row(NamedTuple):
    where: str  # its file and line
    song: str
    voice: str
    name: str  # of the track, unique within its song
    tune: str
    audio: Path
    annotation: Path | None  # None for backing
    hints: Hints = NO_HINTS


def read_rows(manifest: Path, findings: Findings, with_backing: bool = False) -> list[Row]:
    """The rows that can be used. What is wrong with the others goes to `findings`."""
    table = read_table(manifest, COLUMNS, optional=("tune", *HINTS), full=False)
    if not table.rows:
        raise InputError(f"{manifest} lists no track")
    rows: list[Row] = []
    takes: Counter[tuple[str, str]] = Counter()
    spellings: dict[tuple[str, ...], tuple[str, int]] = {}
    for line, values in table.rows.items():
        where = f"{manifest}, line {line}"
        cells = dict(zip(table.columns, values, strict=True))
        with findings.attempt(f"{where}: "):
            unlabelled = with_backing and _name(cells["voice"]).casefold() == BACKING
            if empty := [column for column in COLUMNS[: 4 - unlabelled] if not cells[column]]:
                hint = UNLABELLED if empty == ["annotation"] else ""
                raise InputError("\n".join(f"{column} is empty{hint}" for column in empty))
            if "\ufffd" in "".join(values):
                raise InputError("some of its letters are unreadable; save the file as “CSV UTF-8”")
            song, voice, tune = (_name(cells.get(key, "")) for key in ("song", "voice", "tune"))
            for kind, name in (("song", song), ("voice", voice), ("tune", tune)):
                key = (
                    kind,
                    unicodedata.normalize("NFKC", name).casefold(),
                    song if kind == "voice" else "",
                )
                first, first_line = spellings.setdefault(key, (name, line))
                if name != first:
                    fault = f"{kind} {name!r} is spelt {first!r} in line {first_line}"
                    findings.problems.append(f"{where}: {fault}")
                cells[kind] = first
            song, voice, tune = cells["song"], cells["voice"], cells["tune"]
            takes[song, voice] += 1
            name = voice if takes[song, voice] == 1 else f"{voice} ({takes[song, voice]})"
            audio = listed_path(manifest.parent, cells["audio"])
            annotation = None if unlabelled else listed_path(manifest.parent, cells["annotation"])
            hints = Hints(*(cells.get(column, "") for column in HINTS))
            rows.append(Row(where, song, voice, name, tune, audio, annotation, hints))
    if table.code_page:
        _show_guessed_letters(table, findings)
    return rows


def leads_before_backings(rows: list[Row]) -> list[Row]:
    """Order a song's rows so that each solo's backing is the next one, as melody pairs them."""
    kinds = "".join({BACKING: "B", MIX: "M"}.get(row.voice.casefold(), "S") for row in rows)
    pattern = kinds.replace("M", "")
    if pattern.count("B") < 2 or re.fullmatch("(S+B)+|(SB)*B*", pattern):
        return rows
    if not re.fullmatch("(BS+)+", pattern):
        raise InputError(
            f"{rows[0].where}: which backing goes with which solo of the song {rows[0].song!r}? "
            "List each backing straight after its solos, or give each pair a song of its own"
        )
    places = sorted(range(len(rows)), key=lambda n: (kinds[: n + 1].count("B"), kinds[n] == "B"))
    return [rows[place] for place in places]


def listed_files(manifest: Path) -> list[Path]:
    """The manifest and what it names. Its faults are left for the checks to explain."""
    rows = []
    with suppress(InputError):
        rows = read_rows(manifest, Findings())
        rows += [row for row in read_rows(manifest, Findings(), True) if row not in rows]
    return [manifest, *(path for row in rows for path in (row.audio, row.annotation) if path)]


def _show_guessed_letters(table: CsvTable, findings: Findings) -> None:
    """A file does not state its code page, and only its author can tell if the guess is right."""
    cells = dict.fromkeys(cell for row in table.rows.values() for cell in row if not cell.isascii())
    if cells:
        findings.remark(
            f"{table.path} is not in Unicode. Read as {table.code_page}, it has "
            f"{', '.join(f'“{cell}”' for cell in list(cells)[:MOST_LISTED])}. "
            "If that is misspelt, save it as “CSV UTF-8”"
        )


def _name(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))
