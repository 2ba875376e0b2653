"""The constant-Q transform (CQT), and its grid of frames and frequency bins."""

import math
from typing import Self

import numpy as np
from pydantic import model_validator

from dcrf_bench.settings.fields import Count, Settings

LOWEST_PITCH = 24  # C1, the centre of bin 0
LOWEST_HZ = 440 * 2 ** ((LOWEST_PITCH - 69) / 12)


class FeatureSettings(Settings):
    sample_rate: Count = 16_000
    """Audio is resampled to this rate, in Hz."""
    hop: Count = 320
    """Samples between frames."""
    bins: Count = 207
    """Constant-Q bins, upwards from C1 (32.7 Hz)."""
    bins_per_semitone: Count = 3
    """Frequency resolution."""

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop

    @model_validator(mode="after")
    def _bins_fit(self) -> Self:
        octave = 12 * self.bins_per_semitone
        if self.bins < octave:
            raise ValueError(f"features.bins must cover an octave, which is {octave} bins")
        # Two bins of room for the highest filter's bandwidth.
        if (self.bins + 2) / octave > 20 or (
            LOWEST_HZ * 2 ** ((self.bins + 2) / octave) > self.sample_rate / 2
        ):
            raise ValueError("features.bins reaches past half of features.sample_rate")
        return self


def spectra_of(waves: np.ndarray, features: FeatureSettings, sharp: float = 0.0) -> np.ndarray:
    """Return the real and imaginary parts of each track's CQT, as (tracks, 2, frames, bins)."""
    spectra = (constant_q(wave, features, sharp).T for wave in waves)
    return np.array([(spectrum.real, spectrum.imag) for spectrum in spectra], dtype=np.float32)


def constant_q(wave: np.ndarray, features: FeatureSettings, sharp: float = 0.0) -> np.ndarray:
    """Return the complex CQT as (bins, frames). Frame `i` is centred on sample `i * features.hop`.

    The bins lie `sharp` semitones above those of A = 440 Hz.
    """
    from dcrf_bench.patches.safe_librosa import librosa  # slow, and not on every training node

    octave = 12 * features.bins_per_semitone
    # librosa needs a signal as long as its longest FFT, which is under two of the longest filter.
    longest_filter = features.sample_rate / LOWEST_HZ / (1 - 2 ** (-1 / octave))
    size = max(len(wave), math.ceil(2 * longest_filter))
    spectrum = librosa.cqt(
        librosa.util.fix_length(wave.astype(np.float32), size=size),
        sr=features.sample_rate,
        hop_length=features.hop,
        fmin=LOWEST_HZ * 2 ** (sharp / 12),
        n_bins=features.bins,
        bins_per_octave=octave,
        tuning=0.0,
    )
    return spectrum[:, : 1 + len(wave) // features.hop]
