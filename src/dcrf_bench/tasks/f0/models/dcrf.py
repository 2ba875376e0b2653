"""The network, trained through a dCRF with one score for each size of move."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from dcrf_bench.crf import DCRF, soft_viterbi
from dcrf_bench.tasks.f0.models.chain import with_rest
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.settings import F0Settings

SWITCH_SCALE = 5  # so that this one number learns as quickly as the moves


class CrfTracker(NetworkTracker):
    reads: ClassVar = (*NetworkTracker.reads, "model.gamma", "training.transition_lr_factor")

    def __init__(self, settings: F0Settings) -> None:
        super().__init__(settings)
        pitches = self.compass.pitches
        band = -0.5 * torch.arange(1 - pitches, pitches).abs().clamp(max=12)
        self.moves = DCRF(pitches, toeplitz=True, initial=band)
        self.switch, self.gamma = nn.Parameter(torch.tensor(-1.0)), settings.model.gamma

    @property
    def transitions(self) -> Tensor:
        return with_rest(self.moves.transitions, SWITCH_SCALE * self.switch)

    def forward(self, scores: Tensor) -> Tensor:
        return soft_viterbi(scores, self.transitions, self.gamma)
