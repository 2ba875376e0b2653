"""A tracker's lines through a whole recording."""

from typing import NamedTuple

import numpy as np
import torch

from dcrf_bench.prediction.quiet_passages import is_hum, quiet_passages
from dcrf_bench.prediction.sound import Sound, as_mono
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.system import USUAL_THRESHOLD, Tracker


class Followed(NamedTuple):
    """Each is (voices, frames), and NaN in a rest."""

    midi: np.ndarray
    confidence: np.ndarray


@torch.no_grad()
def follow(sound: Sound, system: Tracker, voices: int) -> Followed:
    pieces = []
    for audio, kept, _ in sound.windows(RATE, HOP):
        found = _lines(audio, system, voices)
        for passage in quiet_passages(audio):  # heard again, on their own
            alone = audio[:, passage.start * HOP : passage.stop * HOP - 1]
            found[..., passage] = _lines(alone, system, voices)
        pieces.append(np.where(is_hum(audio, found[0]), np.nan, found)[..., kept])
    return Followed(*np.concatenate(pieces, axis=-1).astype(float))


def _lines(audio: np.ndarray, system: Tracker, voices: int) -> np.ndarray:
    audio = audio / (np.abs(audio).max() or 1)  # so that no power leaves the range of float32
    heard = audio if isinstance(system, NetworkTracker) else as_mono(audio)[None]
    lines = system.follow(torch.from_numpy(heard), voices)
    sounding = (lines.voicing >= USUAL_THRESHOLD) & _has_signal(audio)
    confidence = lines.voicing if lines.confidence is None else lines.confidence
    return np.where(sounding, [lines.midi, confidence], np.nan)


def _has_signal(audio: np.ndarray) -> np.ndarray:
    """False for a frame of digital silence, which no model has been trained on."""
    changes = np.append(False, (audio[:, 1:] != audio[:, :-1]).any(axis=0))
    frames = 1 + len(changes) // HOP
    return np.pad(changes, (HOP // 2, HOP))[: frames * HOP].reshape(frames, HOP).max(axis=1)
