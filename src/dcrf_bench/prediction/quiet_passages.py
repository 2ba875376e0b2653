"""Passages far below the music beside them, which a model would take for its background."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP

DROP_DB = 15
SHORTEST = FRAME_RATE + 1  # frames; a breath is shorter
REACH = 10 * FRAME_RATE + 1  # to both sides, a little more than a model remembers
CLICK = 7
HUM_PITCH, HUM_DB = 35.5, 25  # under C2, and this far below the loudest
TAIL_DB = 6  # above its usual level, the start of a passage is still the echo of what came before


def quiet_passages(audio: np.ndarray) -> Iterator[slice]:
    """Their frames, in (channels, samples)."""
    if len(level := _levels(audio)) < SHORTEST:
        return
    bridged = _around(_around(level, SHORTEST).max(axis=1), SHORTEST).min(axis=1)
    loudest = _around(_around(level, CLICK).min(axis=1), REACH).max(axis=1)
    edges = np.flatnonzero(np.diff(bridged < loudest - DROP_DB, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2).tolist():
        usual = np.quantile(bridged[first:stop], 0.5)
        first += int(np.argmax(bridged[first:stop] <= usual + TAIL_DB))
        if stop - first >= SHORTEST // 2:
            yield slice(first, stop)


def is_hum(audio: np.ndarray, midi: np.ndarray) -> np.ndarray:
    """For each of (voices, frames): it is faint, and as low as the mains or a room's rumble."""
    level = _levels(np.pad(audio, ((0, 0), (0, HOP))))
    return (midi < HUM_PITCH) & (level < _around(level, CLICK).min(axis=1).max() - HUM_DB)


def _levels(audio: np.ndarray) -> np.ndarray:
    frames = audio.shape[1] // HOP
    power = audio[:, : frames * HOP].reshape(len(audio), frames, HOP).var(axis=2).sum(axis=0)
    return 10 * np.log10(power + 1e-20)


def _around(values: np.ndarray, size: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, size // 2, mode="edge"), size)
