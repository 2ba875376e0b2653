"""From a speaker's recordings to one cached file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from dcrf_bench.common.files import replacing


def cache(speaker: str, tracks: list[Any], features: dict[str, Any], path: Path) -> None:
    """Store a speaker's audio itself, since training plays it at several speeds."""
    waves = [soxr.resample(t.samples, t.sample_rate, features["sample_rate"]) for t in tracks]
    audio = np.concatenate(waves)
    text = {
        "speaker": speaker,
        "transcripts": [(track.name, track.words) for track in tracks],
        "language": {"lexicon": tracks[0].lexicon, "ngrams": tracks[0].ngrams},
    }
    with replacing(path) as scratch:
        np.savez(
            scratch,
            audio=audio / np.abs(audio).max(),
            ends=np.cumsum([len(wave) for wave in waves]),
            text=np.frombuffer(json.dumps(text).encode(), np.uint8),
        )
