"""The dCRF layer as the temporal module, with a full or a Toeplitz transition matrix."""

from collections.abc import Sequence
from functools import partial

import torch

from dcrf_bench.crf import DCRF
from dcrf_bench.data.cache import SongFeatures
from dcrf_bench.data.mixing import Batch
from dcrf_bench.models.network import Network
from dcrf_bench.models.system import Chain
from dcrf_bench.models.transitions import band, counted, diagonals
from dcrf_bench.settings.run import LOWEST_PITCH, RunSettings


class CrfNetwork(Network):
    temporal: DCRF

    def __init__(self, settings: RunSettings) -> None:
        model = settings.model
        toeplitz, learnable = model.temporal != "dcrf", model.transitions == "learned"
        super().__init__(
            settings, partial(DCRF, gamma=model.gamma, toeplitz=toeplitz, learnable=learnable)
        )
        self.transition_start = model.transition_start if learnable else model.transitions

    @torch.no_grad()
    def prepare(self, songs: Sequence[SongFeatures]) -> None:
        layer = self.temporal
        match self.transition_start:
            case "normal":
                return
            case "zeros":
                start = torch.zeros(layer.states, layer.states)
            case "band":
                start = band(layer.states)
            case "counted" if self.pools_first:
                start = counted(songs, self.state_classes, circular=True)
            case "counted":
                start = counted(songs, LOWEST_PITCH + self.pooling.semitones)
        layer.weight.copy_(diagonals(start) if layer.toeplitz else start)

    def chain(self, batch: Batch) -> Chain:
        layer = self.temporal
        return Chain(self.scores(batch.spectra), layer.transitions, self.state_classes, layer.gamma)


build = CrfNetwork
