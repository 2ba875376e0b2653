"""One song's cached features. Reading them needs only NumPy."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from dcrf_bench.files import replacing

INACTIVE = -1


@dataclass(frozen=True)
class SongFeatures:
    """The CQT is linear, so any mixture of these tracks is a weighted sum of their spectra."""

    song: str
    names: tuple[str, ...]
    voices: tuple[str, ...]
    cqt: np.ndarray  # float32 (tracks, 2, frames, bins): real, imaginary; each track at RMS 1
    pitches: np.ndarray  # int16 (tracks, frames): MIDI pitch, or INACTIVE
    correlation: np.ndarray  # float64 (tracks, tracks): mean product of the RMS-1 waveforms

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            np.savez(scratch, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> "SongFeatures":
        with np.load(path) as stored:
            return cls(
                song=str(stored["song"]),
                names=tuple(stored["names"].tolist()),
                voices=tuple(stored["voices"].tolist()),
                cqt=stored["cqt"],
                pitches=stored["pitches"],
                correlation=stored["correlation"],
            )
