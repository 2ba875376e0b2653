"""A song's cached audio and labels. Reading them needs only NumPy."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from dcrf_bench.common.files import replacing


class Lead(NamedTuple):
    song: str
    name: str
    audio: np.ndarray  # float32, at RMS 1
    midi: np.ndarray  # its pitch in each frame, and 0 in a rest
    mixed: bool  # it has its accompaniment in it already
    backing: np.ndarray | None  # the one that it was recorded with
    notes: np.ndarray = np.zeros((0, 3))  # the start, end and pitch of each, if they are known
    sung: bool = True


class Clips(NamedTuple):
    leads: list[Lead]
    backings: list[np.ndarray]  # likewise at RMS 1

    def save(self, path: Path) -> None:
        """Write the song to a file. A lead's backing must be among `backings`."""
        places = {id(backing): place for place, backing in enumerate(self.backings)}
        arrays = {f"backing{place}": backing for place, backing in enumerate(self.backings)}
        for place, lead in enumerate(self.leads):
            arrays |= {f"audio{place}": lead.audio, f"midi{place}": lead.midi}
            arrays |= {f"notes{place}": lead.notes, f"sung{place}": np.array(lead.sung)}
        arrays |= {
            "names": np.array([(lead.song, lead.name) for lead in self.leads], str),
            "mixed": np.array([lead.mixed for lead in self.leads], bool),
            "partners": np.array([places.get(id(lead.backing), -1) for lead in self.leads], int),
            "backings": np.array(len(self.backings)),
        }
        with replacing(path) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, paths: Iterable[Path]) -> Self:
        clips = cls([], [])
        for path in paths:
            with np.load(path) as song:
                backings = [song[f"backing{place}"] for place in range(song["backings"])]
                rows = zip(
                    *(song[key].tolist() for key in ("names", "mixed", "partners")), strict=True
                )
                for place, ((title, name), mixed, partner) in enumerate(rows):
                    own = backings[partner] if partner >= 0 else None
                    audio, midi = song[f"audio{place}"], song[f"midi{place}"]
                    notes, sung = song[f"notes{place}"], bool(song[f"sung{place}"])
                    clips.leads.append(Lead(title, name, audio, midi, mixed, own, notes, sung))
            clips.backings.extend(backings)
        return clips
