"""The parts of the front ends. They work on (batch, units, frames, semitones)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from dcrf_bench.tasks.f0.grid import STEPS, PitchRange
from dcrf_bench.tasks.f0.spectrum import BINS, FIRST, OCTAVE, STRIP, VIEWS

# Those halfway between betray the octave below.
HARMONICS = (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 12)
COARSE, PHRASE_CONTEXT = 4, 84  # frames that `Phrases` pools, and that it hears to each side


class Harmonics(nn.Module):
    """Each semitone is judged by the same weights, from the bins at its harmonics."""

    def __init__(self, units: int, pitch_range: PitchRange) -> None:
        super().__init__()
        lowest = round(STEPS * (pitch_range.first - FIRST))
        self.firsts = [lowest + round(OCTAVE * math.log2(each)) for each in HARMONICS]
        self.pitch_range = pitch_range
        bins = STEPS * torch.arange(pitch_range.semitones)[:, None] + torch.tensor(self.firsts)
        self.bins = nn.Buffer(bins.flatten(), persistent=False)
        self.weigh = pointwise(len(HARMONICS) * VIEWS * STEPS, units)
        self.register = nn.Parameter(torch.zeros(1, 1, pitch_range.semitones, units))

    def forward(self, spectra: Tensor) -> Tensor:
        pitches = self.pitch_range.pitches
        missing = max(0, self.firsts[-1] + pitches - BINS)
        padded = nn.functional.pad(spectra.mT, (0, 0, 0, missing)).contiguous()
        if torch.is_autocast_enabled(padded.device.type):  # before the stack, which is far larger
            padded = padded.bfloat16()
        # Each bin with those above it is one row, so that whole rows are copied.
        rows = padded.flatten(2).unfold(2, STEPS * VIEWS, VIEWS).contiguous()
        stacked = rows.flatten(0, 1).index_select(1, self.bins)
        stacked = stacked.view(*padded.shape[:2], self.pitch_range.semitones, -1)
        return self.weigh(image(stacked)).add_(image(self.register.to(stacked.dtype))).relu_()


class Nearby(nn.Module):
    """This layer adds to each semitone what its neighbours in time and pitch hold."""

    def __init__(self, units: int, frames_apart: int, narrow: int = 16) -> None:
        super().__init__()
        self.narrow, apart = pointwise(units, narrow), (frames_apart, 1)
        self.wide = nn.Conv2d(narrow, units, 3, padding=apart, dilation=apart)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.wide(self.narrow(hidden).relu_()).add_(hidden)


class Phrases(nn.Module):
    """These layers hear how each candidate goes on, beside the others and the spectrum's envelope.

    They work on every `COARSE` frames, so a long context costs little.
    """

    def __init__(self, units: int, wide: int) -> None:
        super().__init__()
        self.down, self.up = pointwise(2 * units, wide), pointwise(wide, units)
        self.envelope = nn.Conv1d(VIEWS * BINS // OCTAVE * 4, wide, 3, padding=1)
        self.nearby = nn.ModuleList(Nearby(wide, apart, 32) for apart in (1, 2, 4, 8))
        self.others = nn.ModuleList(nn.Conv1d(wide, wide, 3, padding=1) for _ in self.nearby)
        nn.init.zeros_(self.up.weight)

    def forward(self, hidden: Tensor, spectra: Tensor) -> Tensor:
        def pooled(frames: slice) -> Tensor:
            pools = nn.functional.avg_pool2d, nn.functional.max_pool2d
            both = [pool(hidden[:, :, frames], (COARSE, 1), ceil_mode=True) for pool in pools]
            return self.down(torch.cat(both, dim=1))

        bands = nn.functional.avg_pool2d(
            spectra.flatten(2)[:, None], (COARSE, OCTAVE // 4), ceil_mode=True
        )
        # On a whole recording, fresh memory for each sum would take a quarter of the time.
        in_place = not (torch.is_grad_enabled() or torch.compiler.is_exporting())
        add = Tensor.add_ if in_place else Tensor.add
        strips = (
            (slice(at, at + STRIP) for at in range(0, hidden.shape[2], STRIP))
            if in_place
            else [slice(None)]
        )
        coarse = add(
            torch.cat([*map(pooled, strips)], dim=2),
            for_every_semitone(self.envelope(bands[:, 0].mT)),
        )
        for nearby, others in zip(self.nearby, self.others, strict=True):
            coarse = nearby(add(coarse, for_every_semitone(others(strongest(coarse)) / 4)))
        coarse = self.up(coarse)
        if in_place:
            for frames in (hidden[:, :, first::COARSE] for first in range(COARSE)):
                frames += coarse[:, :, : frames.shape[2]]
            return hidden
        fine = coarse.permute(0, 2, 3, 1).repeat_interleave(COARSE, dim=1)
        return hidden + image(fine[:, : hidden.shape[2]])


def with_onsets(scores: Tensor, onsets: Tensor) -> Tensor:
    """Append the score of an onset at the likely pitch, from those of all semitones."""
    pitches = scores.detach()[..., :-1].softmax(dim=-1).unflatten(-1, (-1, STEPS)).sum(dim=-1)
    return torch.cat([scores, (pitches * onsets).sum(dim=-1, keepdim=True) - 2], dim=-1)


def in_strips(work: Callable[[slice], Tensor], frames: int, reach: int) -> Tensor:
    """Apply `work` to all frames, as (batch, frames, ...). A frame moves those within `reach`.

    On a whole recording at once, more time would go to fresh memory than to arithmetic.
    """
    whole = None
    for first in range(0, frames, STRIP):
        start = max(0, first - reach)
        strip = work(slice(start, first + STRIP + reach))[:, first - start :][:, :STRIP]
        whole = strip.new_empty(len(strip), frames, *strip.shape[2:]) if whole is None else whole
        whole[:, first : first + STRIP] = strip
    assert whole is not None
    return whole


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
