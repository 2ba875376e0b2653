"""The dCRF layer as a temporal module, with a full or a Toeplitz transition matrix."""

import torch
from torch import Tensor, nn

from dcrf_bench.crf import DCRF
from dcrf_bench.settings.run import ModelSettings

LEAP_COST = 6


def band(states: int) -> Tensor:
    """Hand-set transitions: staying is free, and a move costs 1 a bin, up to LEAP_COST."""
    bins = torch.arange(states, dtype=torch.float32)
    return -(bins[:, None] - bins).abs().clamp(max=LEAP_COST)


def build(states: int, settings: ModelSettings) -> nn.Module:
    toeplitz = settings.temporal == "dcrf_t"
    initial = None
    if settings.transition_start != "normal":
        dense = band(states) if settings.transition_start == "band" else torch.zeros(states, states)
        initial = torch.cat([dense[1:, 0].flip(0), dense[0]]) if toeplitz else dense
    return DCRF(
        states,
        gamma=settings.gamma,
        toeplitz=toeplitz,
        learnable=settings.learn_transitions,
        initial=initial,
    )
