"""What a dataset holds and how it is split, as it is stored with a study's results."""

from typing import Literal

from pydantic import BaseModel

Split = Literal["train", "validation", "test"]


class TrackEntry(BaseModel):
    name: str  # unique within its song
    voice: str
    instrument: str
    digest: str  # of the contents of its audio and labels


class SongEntry(BaseModel):
    id: str
    split: Split
    tracks: list[TrackEntry]


class Manifest(BaseModel):
    """A dataset's songs. It holds no path, so that results can be shared."""

    dataset: str
    release: str
    credit: str
    songs: list[SongEntry]
