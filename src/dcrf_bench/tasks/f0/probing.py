"""Trying a user's model on made-up input, before any training."""

from collections.abc import Sequence

import torch

from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.system import Segments
from dcrf_bench.training.own_probe import Probed, try_model


def probe(settings: F0Settings) -> Probed:
    return try_model(settings, _made_up, _batch)[1]


def _made_up(frames: int, step: int) -> Segments:
    """A tone, and then a rest."""
    midi = torch.where(torch.arange(frames) < frames // 2, 57.0 + step, 0)
    hz = (440 * 2 ** ((midi - 69) / 12) * (midi > 0)).repeat_interleave(HOP)[:-HOP]
    audio = (2 * torch.pi * hz.double().cumsum(dim=0) / RATE).sin().float() * (hz > 0)
    return Segments(audio[None] + 0.01 * torch.randn(len(audio)), midi[None, None])


def _batch(items: Sequence[Segments]) -> Segments:
    return Segments(*map(torch.cat, zip(*items, strict=True)))
