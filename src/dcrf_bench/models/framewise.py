"""No temporal modelling: a softmax in each frame."""

from torch import Tensor, nn

from dcrf_bench.models.network import Network
from dcrf_bench.settings.run import RunSettings


class Framewise(nn.Module):
    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        return scores.softmax(dim=-1)


def build(settings: RunSettings) -> Network:
    return Network(settings, lambda states: Framewise())
