"""A mixture of diagonal Gaussians for each tied state, and its re-estimation."""

import math

import torch
from torch import Tensor, nn

LEAST_VARIANCE = 0.02  # the features have variance 1
LEAST_FRAMES = 20  # for a Gaussian of its own
NEGLIGIBLE = -30  # a log share. Far lower ones would be subnormal numbers, which are slow


class Gaussians(nn.Module):
    """Every state starts as the distribution of all frames: the flat start."""

    log_weights: Tensor  # (states, components); -inf for one that is not in use
    means: Tensor
    variances: Tensor

    def __init__(self, states: int, components: int, features: int) -> None:
        super().__init__()
        self.register_buffer("log_weights", torch.eye(1, components).log().repeat(states, 1))
        self.register_buffer("means", torch.zeros(states, components, features))
        self.register_buffer("variances", torch.ones(states, components, features))

    def forward(
        self, frames: Tensor, states: Tensor | slice = slice(None)
    ) -> tuple[Tensor, Tensor]:
        """Each state's log-likelihood as (states, frames), and each Gaussian's share in it."""
        means, variances = self.means[states], self.variances[states]
        constant = -0.5 * (means**2 / variances + (2 * math.pi * variances).log()).sum(-1)
        constant = constant + self.log_weights[states]
        factors = torch.cat([constant[..., None], means / variances, -0.5 / variances], dim=-1)
        parts = factors @ moments(frames.to(means.device)).T
        best = parts.amax(dim=1, keepdim=True)
        shares = (parts - best).clamp(min=NEGLIGIBLE).exp()
        total = shares.sum(dim=1, keepdim=True)
        return (best + total.log())[:, 0], shares / total

    def empty_statistics(self) -> Tensor:
        """To hold the sum of `moments` over the frames of each Gaussian."""
        states, components, features = self.means.shape
        return self.means.new_zeros(states, components, 1 + 2 * features, dtype=torch.float64)

    def update(self, statistics: Tensor) -> None:
        """A Gaussian or a state that has had hardly a frame stays as it is."""
        counts, means, variances = (each.float() for each in described(statistics))
        heard = counts[..., None] > 3
        self.means = torch.where(heard, means, self.means)
        self.variances = torch.where(heard, variances, self.variances)
        total = counts.sum(dim=1, keepdim=True)
        log_weights = torch.where(self.log_weights.isfinite(), (counts / total).log(), -math.inf)
        self.log_weights = torch.where(total > 3, log_weights, self.log_weights)

    def split(self, frames: Tensor, most: int) -> None:
        """Halve each state's heaviest Gaussians, as far as its count of `frames` allows."""
        for state, wanted in enumerate((frames // LEAST_FRAMES).clamp(1, most).tolist()):
            weights, means, variances = (each[state] for each in self.buffers())
            while weights.isfinite().sum() < wanted:
                old, new = weights.argmax(), weights.argmin()
                step = 0.2 * variances[old].sqrt()
                weights[new] = weights[old] = weights[old] - math.log(2)
                means[new], means[old] = means[old] + step, means[old] - step
                variances[new] = variances[old]

    def size(self) -> int:
        return int(self.log_weights.isfinite().sum()) * (1 + 2 * self.means.shape[-1])


def moments(frames: Tensor) -> Tensor:
    """1, x and x² side by side. A Gaussian's log density is linear in them."""
    return torch.cat([torch.ones_like(frames[:, :1]), frames, frames**2], dim=1)


def described(statistics: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The counts, means and variances that sums of `moments` stand for."""
    counts = statistics[..., :1]
    means, squares = (statistics[..., 1:] / counts.clamp(min=1e-9)).chunk(2, dim=-1)
    return counts[..., 0], means, (squares - means**2).clamp(min=LEAST_VARIANCE)
