"""Filter banks and MFCCs: a frame of 25 ms every 10 ms."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy.fft
import torch
from torch import Tensor

RATE, HOP, WINDOW, TRANSFORM = 16_000, 160, 400, 512
BANDS, CEPSTRA = 40, 13
MFCCS = 3 * CEPSTRA


def filter_banks(audio: np.ndarray) -> Tensor:
    """Log energies on the mel scale, as (frames, BANDS)."""
    emphasised = torch.from_numpy(np.append(audio[:1], audio[1:] - 0.97 * audio[:-1]))
    window = torch.hamming_window(WINDOW)
    spectrum = torch.stft(
        emphasised, TRANSFORM, HOP, WINDOW, window, pad_mode="constant", return_complex=True
    )
    return (spectrum.abs().square().T @ _triangles() + 1e-7).log()


def mfccs(banks: Tensor) -> Tensor:
    """Return the cepstra with their first and second slopes, as (frames, MFCCS)."""
    cepstra = torch.from_numpy(scipy.fft.dct(banks.numpy(), norm="ortho")[:, :CEPSTRA])
    return torch.cat([cepstra, slopes := _slopes(cepstra), _slopes(slopes)], dim=1)


def normalised(utterances: Sequence[Tensor]) -> list[Tensor]:
    """Scale to mean 0 and variance 1 over all that one speaker says, with no transcript."""
    deviation, mean = torch.std_mean(torch.cat(list(utterances)), dim=0, correction=0)
    return [(frames - mean) / (deviation + 1e-3) for frames in utterances]


def _slopes(frames: Tensor) -> Tensor:
    """Return the slope of a line through each five frames."""
    wide = frames[torch.arange(-2, len(frames) + 2).clamp(0, len(frames) - 1)]
    return (wide[3:-1] - wide[1:-3] + 2 * (wide[4:] - wide[:-4])) / 10


@cache
def _triangles() -> Tensor:
    mels = np.log1p(np.fft.rfftfreq(TRANSFORM, 1 / RATE) / 700)
    edges = np.linspace(np.log1p(60 / 700), np.log1p(7600 / 700), BANDS + 2)
    weights = [np.interp(mels, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return torch.tensor(np.array(weights).T, dtype=torch.float32)
