"""No temporal modelling: a softmax in each frame."""

from torch import Tensor, nn

from dcrf_bench.settings.run import ModelSettings


class Framewise(nn.Module):
    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        return scores.softmax(dim=-1)


def build(states: int, settings: ModelSettings) -> nn.Module:
    return Framewise()
