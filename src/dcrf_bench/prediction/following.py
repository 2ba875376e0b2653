"""Following each voice's pitch through a whole recording, at any level."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn import functional

from dcrf_bench.prediction.sound import Sound, as_mono
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, Tracker

QUIET_DB = 15  # a passage this far below the music beside it would be taken for its background
QUIET_FRAMES = FRAME_RATE + 1  # the shortest such passage; a breath is shorter
BESIDE_FRAMES = 10 * FRAME_RATE + 1  # to both sides, a little more than a model remembers
CLICK_FRAMES = 7
ECHO_DB = 6  # above its usual level, the start of a passage is still the echo of what came before
HUM_PITCH, HUM_DB = 35.5, 25  # under C2, and this far below the loudest


class Pitches(NamedTuple):
    """Each array is (voices, frames). The first two have NaN in a rest."""

    midi: np.ndarray
    confidence: np.ndarray
    guesses: np.ndarray  # the pitch also in a rest, but not in digital silence


@torch.no_grad()
def follow(sound: Sound, system: Tracker, voices: int) -> Pitches:
    """Find each voice's pitch in every frame. Quiet passages are predicted again on their own."""
    pieces = []
    for audio, kept, _ in sound.windows(RATE, HOP):
        found = _pitches(audio, system, voices)
        for passage in _quiet_passages(audio):
            alone = audio[:, passage.start * HOP : passage.stop * HOP - 1]
            found[..., passage] = _pitches(alone, system, voices)
        found[:2, _is_hum(audio, found[0])] = np.nan
        pieces.append(found[..., kept])
    return Pitches(*np.concatenate(pieces, axis=-1).astype(float))


def _pitches(audio: np.ndarray, system: Tracker, voices: int) -> np.ndarray:
    audio = audio / (np.abs(audio).max() or 1)  # so that no power leaves the range of float32
    heard = audio if isinstance(system, NetworkTracker) else as_mono(audio)[None]
    lines = system.predict(torch.from_numpy(heard), voices)
    confidence = lines.voicing if lines.confidence is None else lines.confidence
    sounding = np.where(lines.voicing >= USUAL_THRESHOLD, [lines.midi, confidence], np.nan)
    return np.where(has_signal(torch.from_numpy(audio)), [*sounding, lines.midi], np.nan)


def has_signal(audio: torch.Tensor) -> torch.Tensor:
    """Tell for each frame that it is not digital silence, which no model was trained on."""
    changes = functional.pad(audio.diff().abs().sum(dim=0), (HOP // 2 + 1, HOP // 2))
    return changes.unfold(0, HOP, HOP).amax(dim=1) > 0


def _quiet_passages(audio: np.ndarray) -> Iterator[slice]:
    """Yield the frames of each quiet passage of (channels, samples)."""
    if len(level := _levels(audio)) < QUIET_FRAMES:
        return
    bridged = _around(_around(level, QUIET_FRAMES).max(axis=1), QUIET_FRAMES).min(axis=1)
    loudest = _around(_around(level, CLICK_FRAMES).min(axis=1), BESIDE_FRAMES).max(axis=1)
    edges = np.flatnonzero(np.diff(bridged < loudest - QUIET_DB, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2).tolist():
        usual = np.quantile(bridged[first:stop], 0.5)
        first += int(np.argmax(bridged[first:stop] <= usual + ECHO_DB))
        if stop - first >= QUIET_FRAMES // 2:
            yield slice(first, stop)


def _is_hum(audio: np.ndarray, midi: np.ndarray) -> np.ndarray:
    """Tell for each pitch whether it is faint, and as low as the mains or a room's rumble."""
    level = _levels(np.pad(audio, ((0, 0), (0, HOP))))
    return (midi < HUM_PITCH) & (level < _around(level, CLICK_FRAMES).min(axis=1).max() - HUM_DB)


def _levels(audio: np.ndarray) -> np.ndarray:
    frames = audio.shape[1] // HOP
    power = audio[:, : frames * HOP].reshape(len(audio), frames, HOP).var(axis=2).sum(axis=0)
    return 10 * np.log10(power + 1e-20)


def _around(values: np.ndarray, size: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, size // 2, mode="edge"), size)
