"""The parts of the front ends. They work on (batch, units, frames, semitones)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from dcrf_bench.tasks.f0.grid import STEPS, PitchRange
from dcrf_bench.tasks.f0.spectrum import BINS, FIRST, OCTAVE, STRIP, VIEWS

# Those halfway between betray the octave below.
HARMONICS = (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 12)
NARROW = 16


class Harmonics(nn.Module):
    """Each semitone is judged by the same weights, from the bins at its harmonics."""

    def __init__(self, units: int, pitch_range: PitchRange) -> None:
        super().__init__()
        lowest = round(STEPS * (pitch_range.first - FIRST))
        self.firsts = [lowest + round(OCTAVE * math.log2(each)) for each in HARMONICS]
        self.pitch_range = pitch_range
        self.weigh = pointwise(len(HARMONICS) * VIEWS * STEPS, units)
        self.register = nn.Parameter(torch.zeros(1, 1, pitch_range.semitones, units))

    def forward(self, spectra: Tensor) -> Tensor:
        pitches = self.pitch_range.pitches
        missing = max(0, self.firsts[-1] + pitches - BINS)
        padded = nn.functional.pad(spectra.mT, (0, 0, 0, missing)).contiguous()
        shape = (*padded.shape[:2], self.pitch_range.semitones, -1)
        stacked = torch.cat(
            [padded[:, :, at : at + pitches].reshape(shape) for at in self.firsts], -1
        )
        return self.weigh(image(stacked)).add_(image(self.register)).relu_()


class Nearby(nn.Module):
    """This layer adds to each semitone what its neighbours in time and pitch hold."""

    def __init__(self, units: int, frames_apart: int) -> None:
        super().__init__()
        self.narrow, apart = pointwise(units, NARROW), (frames_apart, 1)
        self.wide = nn.Conv2d(NARROW, units, 3, padding=apart, dilation=apart)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.wide(self.narrow(hidden).relu_()).add_(hidden)


def in_strips(work: Callable[[slice], Tensor], frames: int, reach: int) -> Tensor:
    """Apply `work` to all frames, as (batch, frames, ...). A frame moves those within `reach`.

    On a whole recording at once, more time would go to fresh memory than to arithmetic.
    """
    strips = []
    for first in range(0, frames, STRIP):
        start = max(0, first - reach)
        strips.append(work(slice(start, first + STRIP + reach))[:, first - start :][:, :STRIP])
    return torch.cat(strips, dim=1)


def pointwise(inputs: int, outputs: int) -> nn.Conv2d:
    """Return a 1 × 1 convolution. Its dilation makes torch take a quicker kernel."""
    return nn.Conv2d(inputs, outputs, 1, dilation=2)


def strongest(hidden: Tensor) -> Tensor:
    """Return the most that any semitone has of each unit, as (batch, units, frames)."""
    return nn.functional.max_pool2d(hidden, (1, hidden.shape[3])).squeeze(-1)


def for_every_semitone(values: Tensor) -> Tensor:
    """Shape (batch, units, frames) so that it is added to every semitone."""
    return image(values.mT.contiguous()[:, :, None])


def image(values: Tensor) -> Tensor:
    """View (batch, frames, semitones, units) as a convolution takes it, with no copy."""
    return values.permute(0, 3, 1, 2)
