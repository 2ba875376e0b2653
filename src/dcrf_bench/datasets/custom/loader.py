"""Loads the user's own recordings from the rows of a manifest."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from dcrf_bench.common.errors import Findings, InputError, listed
from dcrf_bench.datasets.custom.annotations import LEAST_CONFIDENCE, read_annotation
from dcrf_bench.datasets.custom.columns import Hints
from dcrf_bench.datasets.labels import NO_NOTES
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.stems import Stem
from dcrf_bench.datasets.tables import listed_path, read_table
from dcrf_bench.datasets.tracks import BACKING, MIX, Recording, Song
from dcrf_bench.settings.fields import Number, Settings
from dcrf_bench.settings.run import DatasetSettings

CREDIT = "Recordings and labels supplied by the author of this study."
ROOT_FILE = "manifest.csv"
COLUMNS = ("song", "voice", "audio", "annotation")
# These have a prefix, since a manifest may have a column `track` or `layout` of its own.
HINTS = ("annotation_layout", "annotation_units", "annotation_track")
_UNLABELLED = f". Only the voice `{BACKING}` has none, and only with `task: melody`"


class CustomSettings(Settings):
    least_confidence: Annotated[Number, Field(ge=0, le=1)] = LEAST_CONFIDENCE
    """`custom`: a row of F0 whose confidence is under this is a rest."""


SETTINGS = CustomSettings


class Row(NamedTuple):
    where: str  # its file and line
    voice: str
    name: str  # of the track, unique within its song
    tune: str
    audio: Path
    annotation: Path | None  # None for backing
    hints: Hints


def release(dataset: DatasetSettings) -> str:
    return "unnumbered"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    return [
        Song(song, tune_of(song, rows), [_stem(row, dataset).entry() for row in rows])
        for song, rows in _songs(dataset).items()
    ]


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    """Read a song's tracks. Where they are mixed in pairs, the shorter ones end in silence."""
    recordings = [_stem(row, dataset).read() for row in _songs(dataset).get(song_id, [])]
    if dataset.labels == "hertz":
        return recordings
    seconds = max((each.seconds for each in recordings), default=0)
    added = ((each, round(seconds * each.sample_rate) - len(each.samples)) for each in recordings)
    return [replace(each, samples=np.pad(each.samples, (0, count))) for each, count in added]


def listed_files(manifest: Path) -> list[Path]:
    """Return the manifest and the files that it names. The checks explain its faults."""
    rows: list[Row] = []
    with suppress(InputError):
        for with_backing in (False, True):
            rows += chain(*read_manifest(manifest, Findings(), with_backing).values())
    named = (path for row in rows for path in (row.audio, row.annotation) if path)
    return [manifest, *dict.fromkeys(named)]


def tune_of(song: str, rows: list[Row]) -> str:
    """Return the tune that a song's rows name, or else the song itself."""
    return max(row.tune for row in rows) or song


def read_manifest(
    manifest: Path, findings: Findings, with_backing: bool = False
) -> dict[str, list[Row]]:
    """Return the usable rows by song. What is wrong with the others goes to `findings`."""
    table = read_table(manifest, COLUMNS, optional=("tune", *HINTS), full=False)
    if not table.rows:
        raise InputError(f"{manifest} lists no track")
    songs: dict[str, list[Row]] = {}
    spellings: dict[tuple[str, ...], tuple[str, int]] = {}

    def first_spelling(column: str, cell: str, line: int, song: str = "") -> str:
        name = unicodedata.normalize("NFC", " ".join(cell.split()))
        folded = unicodedata.normalize("NFKC", name).casefold()
        first, first_line = spellings.setdefault((column, song, folded), (name, line))
        if name != first:
            fault = f"{column} {name!r} is spelt {first!r} in line {first_line}"
            findings.problems.append(f"{manifest}, line {line}: {fault}")
        return first

    for line, values in table.rows.items():
        where, cells = f"{manifest}, line {line}", dict(zip(table.columns, values, strict=True))
        with findings.attempt(f"{where}: "):
            unlabelled = with_backing and cells["voice"].casefold() == BACKING
            if empty := [column for column in COLUMNS[: 4 - unlabelled] if not cells[column]]:
                hint = _UNLABELLED if empty == ["annotation"] else ""
                raise InputError("\n".join(f"{column} is empty{hint}" for column in empty))
            if "\ufffd" in "".join(values):
                raise InputError("some of its letters are unreadable; save the file as “CSV UTF-8”")
            song = first_spelling("song", cells["song"], line)
            voice = first_spelling("voice", cells["voice"], line, song)
            tune = first_spelling("tune", cells.get("tune", ""), line)
            rows = songs.setdefault(song, [])
            take = 1 + sum(row.voice == voice for row in rows)
            name = voice if take == 1 else f"{voice} ({take})"
            audio = listed_path(manifest.parent, cells["audio"])
            annotation = None if unlabelled else listed_path(manifest.parent, cells["annotation"])
            layout, units, track = (cells.get(column, "") for column in HINTS)
            rows.append(
                Row(where, voice, name, tune, audio, annotation, Hints(layout, units, track))
            )
    for song, rows in songs.items():
        with findings.attempt(f"{rows[0].where}: song {song!r} "):
            if len({row.tune for row in rows} - {""}) > 1:
                raise InputError("is given several tunes")
            songs[song] = _solos_before_backings(rows) if with_backing else rows
    # A file does not state its code page, and only its author can tell if the guess is right.
    accented = (cell for row in table.rows.values() for cell in row if not cell.isascii())
    if table.code_page and (guessed := dict.fromkeys(f"“{cell}”" for cell in accented)):
        findings.remark(
            f"{manifest} is not in Unicode. Read as {table.code_page}, it has {listed(guessed)}. "
            "If that is misspelt, save it as “CSV UTF-8”"
        )
    return songs


def _solos_before_backings(rows: list[Row]) -> list[Row]:
    """Order a song's rows so that each solo's backing is the next one, as melody pairs them."""
    kinds = "".join({BACKING: "B", MIX: "M"}.get(row.voice.casefold(), "S") for row in rows)
    pattern = kinds.replace("M", "")
    if pattern.count("B") < 2 or re.fullmatch("(S+B)+|(SB)*B*", pattern):
        return rows
    if not re.fullmatch("(BS+)+", pattern):
        raise InputError(
            "does not show which backing goes with which solo. List each backing straight after "
            "its solos, or give each pair a song of its own"
        )
    places = sorted(range(len(rows)), key=lambda n: (kinds[: n + 1].count("B"), kinds[n] == "B"))
    return [rows[place] for place in places]


def _songs(dataset: DatasetSettings) -> dict[str, list[Row]]:
    songs = read_manifest(root_of(dataset), findings := Findings(), dataset.labels == "hertz")
    findings.raise_any()
    return songs


def _stem(row: Row, dataset: DatasetSettings) -> Stem:
    least = dataset.own(CustomSettings).least_confidence
    notes, written = NO_NOTES, None
    if row.annotation:
        notes = (annotation := read_annotation(row.annotation, row.hints, least)).notes
        written = notes if dataset.labels == "hertz" and not annotation.is_f0 else None
    return Stem(row.name, row.voice, row.voice, row.audio, notes, dataset.labels, None, written)
