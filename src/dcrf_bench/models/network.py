"""The whole model."""

from importlib import import_module

from torch import Tensor, nn

from dcrf_bench.models.front_end import FrontEnd
from dcrf_bench.models.pooling import PitchClassPooling
from dcrf_bench.settings.catalogue import TEMPORAL_MODULES
from dcrf_bench.settings.run import FeatureSettings, ModelSettings

# Keeps the loss and its gradient finite where a class gets no probability at all.
FLOOR = 1e-8


class Network(nn.Module):
    """Spectra (batch, frames, bins) to pitch-class log-probabilities (batch, frames, 12)."""

    def __init__(self, features: FeatureSettings, settings: ModelSettings) -> None:
        super().__init__()
        self.front_end = FrontEnd(features.bins)
        source = import_module(TEMPORAL_MODULES[settings.temporal].module)
        self.temporal: nn.Module = source.build(features.bins, settings)
        self.pooling = PitchClassPooling(
            features.bins, features.bins_per_semitone, settings.pooling_grid == "centred"
        )
        self.renormalise = settings.renormalise

    def forward(self, spectra: Tensor, lengths: Tensor | None = None) -> Tensor:
        pooled = self.pooling(self.temporal(self.front_end(spectra), lengths)) + FLOOR
        if self.renormalise:
            pooled = pooled / pooled.sum(dim=-1, keepdim=True)
        return pooled.log()


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
