"""Digests and reads a track whose audio is a file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dcrf_bench.audio.reading import decoding_mark, read_blocks, read_mono
from dcrf_bench.common.digests import stamp
from dcrf_bench.common.errors import ChangedWhileRunning, InputError
from dcrf_bench.datasets.labels import Notes
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.tracks import Recording


@dataclass(frozen=True)
class Stem:
    name: str
    voice: str
    instrument: str
    audio: Path
    notes: Notes
    labels: str  # the dataset's setting, which says how exactly the notes count
    channel: int | None = None  # of two; by default, the mean of all
    written: Notes | None = None

    def entry(self) -> TrackEntry:
        """Return its entry in a manifest, without decoding the audio."""
        try:
            with self.audio.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise InputError(f"cannot read {self.audio}: {error.strerror}") from error
        digest.update(decoding_mark(self.audio))
        digest.update(self.notes.to_bytes(exact=self.labels == "hertz"))
        digest.update(self.written.to_bytes() if self.written else b"")
        return TrackEntry(
            name=self.name, voice=self.voice, instrument=self.instrument, digest=digest.hexdigest()
        )

    def read(self) -> Recording:
        before, (samples, rate) = stamp([self.audio]), self._samples()
        digest = self.entry().digest
        if stamp([self.audio]) != before:
            raise ChangedWhileRunning(self.audio)
        labels = self.notes, digest, self.written
        return Recording(self.name, self.voice, str(self.audio), samples, rate, *labels)

    def _samples(self) -> tuple[np.ndarray, int]:
        if self.channel is None:
            return read_mono(self.audio)
        blocks = list(read_blocks(self.audio))
        if {block.samples.shape[1] for block in blocks} != {2}:
            raise InputError(f"{self.audio} does not have two channels")
        return np.concatenate([block.samples[:, self.channel] for block in blocks]), blocks[0].rate
