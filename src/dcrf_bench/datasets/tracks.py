"""Describes what a dataset's module provides: songs, and the recordings of their tracks."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.datasets.labels import NO_NOTES, Notes
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.settings.run import DatasetSettings

# With `labels: hertz`, these voices are accompaniment with no labels, and a lead that has its own.
BACKING, MIX = "backing", "mix"
INSTRUMENT = "instrument"  # a lead that is not sung
# Stems of one song may differ in length by this much. The shorter ones end in silence.
SLACK_SECONDS = 0.1


@dataclass(frozen=True)
class Song:
    id: str
    tune: str  # songs of one tune stay in one split
    tracks: list[TrackEntry]


@dataclass(frozen=True)
class Recording:
    """One instrument playing one voice."""

    name: str
    voice: str
    source: str  # what an error calls it, such as its file
    samples: np.ndarray  # mono
    sample_rate: int
    notes: Notes
    digest: str = ""  # as in its TrackEntry, of what was read just now
    written: Notes | None = None  # the notes that were played, if `notes` holds F0

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    @property
    def note_rows(self) -> np.ndarray:
        """Return the rows of the notes that were played, or none if they are not known."""
        return (self.written or NO_NOTES).rows

    @property
    def is_mix(self) -> bool:
        return self.voice.casefold() == MIX


class Loader(Protocol):
    """The names in a dataset's module.

    It may also have `SETTINGS`, a class of its own keys under `dataset`; `DOWNLOAD`, an `Archive`;
    and, if its root is one file, `ROOT_FILE`, `ROOT_KIND` and `listed_files(root)`. A setting that
    changes a track must change that track's digest.
    """

    CREDIT: str | Mapping[str, str]  # by name, if it reads several datasets

    def release(self, dataset: DatasetSettings) -> str:
        """Say which version of the dataset this is."""

    def list_songs(self, dataset: DatasetSettings) -> list[Song]:
        """Return every song, without decoding any audio."""

    def read_song(
        self, dataset: DatasetSettings, song_id: str, sample_rate: int
    ) -> list[Recording]:
        """Return a song's tracks in listed order. They may be at any sample rate."""


def loader_of(dataset: DatasetSettings) -> Loader:
    # By name, so that no dataset's source counts as part of another's.
    return cast(Loader, importlib.import_module(DATASETS[dataset.name].module))


def check_recordings(recordings: list[Recording]) -> None:
    """Refuse tracks that cannot be mixed with each other, or whose labels outlast them."""
    longest = max(recordings, key=lambda recording: recording.seconds)
    for recording in recordings:
        samples, source, seconds = recording.samples, recording.source, recording.seconds
        if len(samples) == 0:
            raise InputError(f"{source} is empty")
        if not np.isfinite(samples).all():
            raise InputError(f"{source} has samples that are not finite")
        if np.ptp(samples) == 0:
            raise InputError(f"{source} is silent")
        if seconds < longest.seconds - SLACK_SECONDS:
            raise InputError(
                f"{source} lasts {seconds:.2f} s, but {longest.source} lasts "
                f"{longest.seconds:.2f} s: the tracks of a song must be equally long"
            )
        last_onset = recording.notes.start_seconds.max(initial=0)
        if last_onset > seconds + SLACK_SECONDS:
            raise InputError(
                f"{source} lasts {seconds:.2f} s, but its labels have a note at {last_onset:.2f} s"
            )
