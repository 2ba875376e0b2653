"""The network's input: spectra on a logarithmic axis, which no gain changes."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from dcrf_bench.audio.effects import pink_noise
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE, STEPS, WHOLE_RANGE

# Long windows part the harmonics of low notes, and short ones follow a quick voice.
WINDOWS = ((2048, 2000), (1024, 8000), (512, 8000))  # samples, and the highest frequency in Hz
OCTAVE = 12 * STEPS
FIRST = WHOLE_RANGE.first - 12  # the pitch of bin 0
BINS = 9 * OCTAVE
VIEWS = len(WINDOWS) + 1
STRIP = 128  # frames that are worked on at once, so that they stay in the processor's cache
FLOORS = 3e-3, 3e-3, 3e-3  # low, since a bass may have hardly any fundamental
NOISE_FLOOR = 2e-4  # of the peak
STEADY_FRAMES = 25
LEVEL_FRAMES = 3 * FRAME_RATE + 1
REACH = LEVEL_FRAMES // 2 + 4  # frames to each side whose samples can move a frame's views


def with_noise_floor(waves: Tensor) -> Tensor:
    """Add faint pink noise to (batch, channels, samples). It is the same in every second."""
    noise = _noise(waves.device)[torch.arange(waves.shape[-1], device=waves.device) % RATE]
    return waves + NOISE_FLOOR * waves.abs().amax(dim=(1, 2), keepdim=True) * noise


def powers(waves: Tensor) -> Tensor:
    """Map (..., samples) to (..., frames, windows, bins), centred on each hop."""
    found = []
    for size, highest in WINDOWS:
        window, bands = _filters(size, highest, waves.device)
        frames = nn.functional.pad(waves, (size // 2, size // 2)).unfold(-1, size, HOP)
        strips = [frames] if torch.compiler.is_exporting() else frames.split(STRIP, -2)
        found.append(torch.cat([_banded(own, window, bands) for own in strips], -2))
    return torch.stack(found, dim=-2)


def views(power: Tensor, floors: tuple[float, ...] = FLOORS) -> tuple[Tensor, Tensor]:
    """Turn `powers` into spectra (batch, frames, VIEWS, bins), and levels (batch, frames).

    Two windows are scaled by their frame's own level, so that a quiet passage looks like a loud
    one. The middle one is scaled by the three seconds around it, so that a pause looks quiet.
    Below each one's floor, which is a share of that level, little shows.
    """
    level = power[:, :, 1].sum(dim=-1) + 1e-20
    around = _running_mean(level[:, None], LEVEL_FRAMES)[:, 0]
    least = torch.stack([level, around, level], dim=-1) * power.new_tensor(floors).square()
    spectra = (power / least[..., None]).log1p_().mul_(0.2)
    # A voice wavers, where a keyboard's partials stand still.
    moving = spectra[:, :, 1] - _running_mean(spectra[:, :, 1].mT, STEADY_FRAMES).mT
    return torch.cat([spectra, 2 * moving[:, :, None]], dim=2), (level / around + 1e-4).log() / 4


def _banded(frames: Tensor, window: Tensor, bands: Tensor) -> Tensor:
    transform = torch.view_as_real(torch.fft.rfft(frames * window))
    real, imaginary = transform[..., : len(bands), :].unbind(-1)
    return real.square().addcmul_(imaginary, imaginary) @ bands


def _running_mean(values: Tensor, frames: int) -> Tensor:
    padded = nn.functional.pad(values, (frames // 2, frames // 2), mode="replicate")
    return padded.unfold(-1, frames, 1).mean(dim=-1)


@cache
def _noise(device: torch.device) -> Tensor:
    noise = pink_noise(RATE, RATE, np.random.default_rng(0))
    return torch.tensor(noise / noise.std(), dtype=torch.float32, device=device)


@cache
def _filters(size: int, highest: float, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the window, and each bin's triangle, never narrower than the FFT's spacing."""
    midi = FIRST + torch.arange(BINS, dtype=torch.float64) / STEPS
    centres = 440 * 2 ** ((midi - 69) / 12)
    spacing = RATE / size
    hz = spacing * torch.arange(round(highest / spacing) + 1)
    widths = (centres * (2 ** (1 / OCTAVE) - 1)).clamp(min=spacing)
    bands = (1 - (hz[:, None] - centres).abs() / widths).clamp(min=0)
    bands[:2] = 0  # an offset in the samples
    return (torch.hann_window(size) / size).to(device), bands.float().to(device)
