"""A song's cached audio and labels. Reading them needs only NumPy."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from dcrf_bench.common.files import replacing


class Stems(NamedTuple):
    song: str
    names: list[str]
    voices: np.ndarray  # of each track, from 0 for the highest
    audio: np.ndarray  # float16 (tracks, samples), at their own levels, with a mean power of 1
    midi: np.ndarray  # (tracks, frames), and 0 in a rest
    notes: np.ndarray  # a row for each known note: its track, start, end and pitch

    def notes_of(self, track: int) -> np.ndarray:
        return self.notes[self.notes[:, 0] == track, 1:]

    def takes(self, named: str = "") -> list[list[int]]:
        """Return each voice's tracks that have this in their names, if it has any."""
        chosen = [place for place, name in enumerate(self.names) if named in name]
        by_voice = (
            [at for at in chosen if self.voices[at] == each] for each in np.unique(self.voices)
        )
        return [tracks for tracks in by_voice if tracks]

    def from_the_top(self, tracks: list[int]) -> list[int]:
        """Order the tracks of one mixture by their own mean pitch.

        A voice's name cannot tell, since one of its takes may lie an octave from the others.
        """
        midi = self.midi[tracks]
        heights = midi.sum(axis=1) / np.count_nonzero(midi, axis=1).clip(min=1)
        return [tracks[place] for place in np.argsort(-heights, kind="stable")]

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            np.savez(scratch, allow_pickle=False, **self._asdict())

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as song:
            arrays = song["voices"], song["audio"], song["midi"], song["notes"]
            return cls(str(song["song"]), song["names"].tolist(), *arrays)
