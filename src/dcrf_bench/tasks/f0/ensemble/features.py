"""From a song's recordings to its cached stems."""

from pathlib import Path
from typing import Any

import numpy as np
import soxr

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.tracks import BACKING, MIX, Recording, check_recordings
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE


def cache(song: str, tracks: list[Recording], features: dict[str, Any], path: Path) -> None:
    """Store the stems, with the voices in order by their mean pitch, whatever their names."""
    for track in tracks:
        if track.voice.casefold() in (BACKING, MIX):
            raise InputError(
                f"{track.source} is a {track.voice}, but an ensemble takes labelled stems"
            )
    check_recordings(tracks)
    waves = [soxr.resample(track.samples, track.sample_rate, RATE) for track in tracks]
    length = max(map(len, waves))
    audio = np.array([np.pad(wave, (0, length - len(wave))) for wave in waves])
    times = np.arange(1 + length // HOP) / FRAME_RATE
    midi = np.array([track.notes.exactly_at(times) for track in tracks])
    voices = np.array([track.voice for track in tracks])

    def height(voice: str) -> float:
        return midi[voices == voice].sum() / max(1, np.count_nonzero(midi[voices == voice]))

    order = sorted(dict.fromkeys(voices), key=height, reverse=True)
    places = np.array([order.index(voice) for voice in voices])
    levelled = (audio / audio.std(dtype=float)).astype(np.float16)
    notes = np.vstack([np.insert(each.note_rows, 0, at, 1) for at, each in enumerate(tracks)])
    Stems(song, [track.name for track in tracks], places, levelled, midi, notes).save(path)
