"""The custom dataset, as every dataset's module presents itself."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from dcrf_bench.common.errors import Findings
from dcrf_bench.datasets.custom.annotations import LEAST_CONFIDENCE, read_annotation
from dcrf_bench.datasets.custom.rows import Row, leads_before_backings, read_rows
from dcrf_bench.datasets.custom.rows import listed_files as listed_files
from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.datasets.stems import Stem, root_of
from dcrf_bench.datasets.tracks import Recording, Song
from dcrf_bench.patches.safe_librosa import librosa
from dcrf_bench.settings.fields import Number, Settings
from dcrf_bench.settings.run import DatasetSettings

CREDIT = "Recordings and labels supplied by the author of this study."
ROOT_FILE = "manifest.csv"


class CustomSettings(Settings):
    least_confidence: Annotated[Number, Field(ge=0, le=1)] = LEAST_CONFIDENCE
    """`custom`: a row of F0 whose confidence is under this is a rest."""


SETTINGS = CustomSettings


def release(dataset: DatasetSettings) -> str:
    return "unnumbered"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    return [
        Song(song, tune_of(rows), [_stem(row, dataset).entry() for row in rows])
        for song, rows in by_song(_rows(dataset)).items()
    ]


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    """All tracks start together. Where they are mixed in pairs, the shorter end in silence."""
    recordings = [_stem(row, dataset).read() for row in _rows(dataset) if row.song == song_id]
    if dataset.labels == "hertz":
        return recordings
    seconds = max((len(each.samples) / each.sample_rate for each in recordings), default=0)
    sizes = (round(seconds * each.sample_rate) for each in recordings)
    return [
        replace(each, samples=librosa.util.fix_length(each.samples, size=size))
        for each, size in zip(recordings, sizes, strict=True)
    ]


def by_song(rows: list[Row]) -> dict[str, list[Row]]:
    songs: dict[str, list[Row]] = {}
    for row in rows:
        songs.setdefault(row.song, []).append(row)
    return songs


def tune_of(rows: list[Row]) -> str:
    """A song that names no tune is its own."""
    return max(row.tune for row in rows) or rows[0].song


def _rows(dataset: DatasetSettings) -> list[Row]:
    findings = Findings()
    rows = read_rows(root_of(dataset), findings, dataset.labels == "hertz")
    findings.raise_any()
    if dataset.labels != "hertz":
        return rows
    return [row for song in by_song(rows).values() for row in leads_before_backings(song)]


def _stem(row: Row, dataset: DatasetSettings) -> Stem:
    least, notes = dataset.own(CustomSettings).least_confidence, from_notes([], [], [], "")
    if row.annotation:
        notes = read_annotation(row.annotation, row.hints, least)
    return Stem(row.name, row.voice, row.voice, row.audio, notes, dataset.labels)
