"""From a song's recordings to its cached clips."""

from pathlib import Path
from typing import Any

import numpy as np
import soxr

from dcrf_bench.datasets.tracks import BACKING, INSTRUMENT, MIX, Recording, check_recordings
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.melody.clips import Clips, Lead
from dcrf_bench.tasks.f0.variation import at_unit_level


def cache(song: str, tracks: list[Recording], features: dict[str, Any], path: Path) -> None:
    """Store each labelled track as a lead, with the next listed backing or else the last."""
    for track in tracks:
        check_recordings([track])
    waves = [at_unit_level(soxr.resample(each.samples, each.sample_rate, RATE)) for each in tracks]
    voices = [track.voice.casefold() for track in tracks]
    backings = [wave for wave, voice in zip(waves, voices, strict=True) if voice == BACKING]
    leads = []
    for place, (track, wave, voice) in enumerate(zip(tracks, waves, voices, strict=True)):
        if voice != BACKING:
            following = min(voices[:place].count(BACKING), len(backings) - 1)
            backing = backings[following] if backings else None
            midi = track.notes.exactly_at(np.arange(1 + len(wave) // HOP) / FRAME_RATE)
            facts = voice == MIX, backing, track.note_rows, voice != INSTRUMENT
            leads.append(Lead(song, track.name, wave, midi, *facts))
    Clips(leads, backings).save(path)
