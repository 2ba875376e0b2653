"""Where a recording has nothing to name. The models themselves always name a pitch class."""

import numpy as np

QUIET_DB = 35  # below the level of the sounding frames
FLOOR_DB = 60  # below the loudest frame
LEAST_PEAK = 6.0  # over the median bin; noise alone stays under this
_BLOCK = 10_000


def level_and_sound(wave: np.ndarray, hop: int) -> tuple[float, np.ndarray]:
    """The RMS of the frames that sound, and which frames those are. Gain moves only the first."""
    frames = 1 + len(wave) // hop
    power = np.concatenate([_power(wave, hop, first) for first in range(0, frames, _BLOCK)])[
        :frames
    ]
    if not power.any():
        return 1.0, np.zeros(frames, bool)
    typical = power[power > power.max() * 10 ** (-FLOOR_DB / 10)].mean()
    sounding = power > typical * 10 ** (-QUIET_DB / 10)
    return float(np.sqrt(power[sounding].mean())), sounding


def has_a_tone(spectra: np.ndarray) -> np.ndarray:
    """For each frame of compressed spectra."""
    return np.expm1(spectra.max(axis=1)) > LEAST_PEAK * np.expm1(np.median(spectra, axis=1))


def _power(wave: np.ndarray, hop: int, first: int) -> np.ndarray:
    """Of a block of frames, each centred on its time."""
    count = min(_BLOCK, 1 + len(wave) // hop - first)
    places = np.arange(count * hop) + first * hop - hop // 2
    return wave.take(places, mode="clip").reshape(count, hop).var(axis=1, dtype=np.float64)
