"""No temporal module: each frame is judged alone."""

from torch import Tensor, nn


class Framewise(nn.Module):
    """A softmax in each frame, at the temperature `gamma`."""

    takes_lengths = True

    def __init__(self, states: int, gamma: float = 1.0) -> None:
        super().__init__()
        self.gamma = gamma

    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        return (scores if self.gamma == 1 else scores / self.gamma).softmax(dim=-1)
