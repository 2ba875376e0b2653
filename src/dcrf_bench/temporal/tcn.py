"""A temporal convolutional network (TCN): residual convolutions whose dilations double."""

from torch import Tensor, nn

from dcrf_bench.temporal.layers import candidates


class Tcn(nn.Module):
    """It corrects the scores from `2 ** layers - 1` frames each way, and starts as no module."""

    def __init__(self, states: int, units: int, layers: int) -> None:
        super().__init__()
        self.input = nn.Linear(states, units)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(units, units, 3, padding=2**depth, dilation=2**depth),
                nn.ReLU(),
                nn.Conv1d(units, units, 1),
            )
            for depth in range(layers)
        )
        self.output = nn.Sequential(nn.LayerNorm(units), nn.Linear(units, states, bias=False))
        nn.init.zeros_(self.output.get_parameter("1.weight"))

    def forward(self, scores: Tensor) -> Tensor:
        hidden = self.input(candidates(scores)).mT
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return (scores + self.output(hidden.mT)).softmax(dim=-1)
