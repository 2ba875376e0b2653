"""A mixture of diagonal Gaussians for each state of a hidden Markov model, and its training."""

import math

import torch
from torch import Tensor, nn

NEGLIGIBLE = -30  # a log share. Far lower ones would be subnormal numbers, which are slow
EVERY = slice(None)


class Gaussians(nn.Module):
    """Each state starts as a standard normal, with its first Gaussian alone in use."""

    log_weights: Tensor  # (states, components); -inf for one that is not in use
    means: Tensor
    variances: Tensor

    def __init__(self, states: int, components: int, features: int) -> None:
        super().__init__()
        self.register_buffer("log_weights", torch.eye(1, components).log().repeat(states, 1))
        self.register_buffer("means", torch.zeros(states, components, features))
        self.register_buffer("variances", torch.ones(states, components, features))

    def forward(self, frames: Tensor, states: Tensor | slice = EVERY) -> tuple[Tensor, Tensor]:
        """Return the log-likelihoods as (states, frames), and each Gaussian's share in them."""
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
        """Return zeros, to hold the sum of `moments` over the frames of each Gaussian."""
        states, components, features = self.means.shape
        return self.means.new_zeros(states, components, 1 + 2 * features, dtype=torch.float64)

    def update(self, statistics: Tensor, least_variance: float, least_frames: float) -> None:
        """Take the likeliest values. A Gaussian or a state with too few frames stays as it is."""
        found = described(statistics, least_variance)
        counts, means, variances = (each.to(self.means.dtype) for each in found)
        used = counts[..., None] > least_frames
        self.means = torch.where(used, means, self.means)
        self.variances = torch.where(used, variances, self.variances)
        total = counts.sum(dim=1, keepdim=True)
        log_weights = torch.where(self.log_weights.isfinite(), (counts / total).log(), -math.inf)
        self.log_weights = torch.where(total > least_frames, log_weights, self.log_weights)

    def split(self, components: Tensor) -> None:
        """Halve each state's heaviest Gaussians, until it has so many."""
        for state, wanted in enumerate(components.tolist()):
            weights, means, variances = (each[state] for each in self.buffers())
            while weights.isfinite().sum() < wanted:
                old, new = weights.argmax(), weights.argmin()
                step = 0.2 * variances[old].sqrt()
                weights[new] = weights[old] = weights[old] - math.log(2)
                means[new], means[old] = means[old] + step, means[old] - step
                variances[new] = variances[old]


def moments(frames: Tensor) -> Tensor:
    """Return 1, x and x² side by side. A Gaussian's log density is linear in them."""
    return torch.cat([torch.ones_like(frames[:, :1]), frames, frames**2], dim=1)


def statistics_of(frames: Tensor, shares: Tensor, occupancy: Tensor) -> Tensor:
    """Sum each Gaussian's moments, given how likely each state is, as (states, frames)."""
    occupancy = occupancy * (occupancy > math.exp(NEGLIGIBLE))
    return (shares * occupancy[:, None].to(shares.device)) @ moments(frames).to(shares.device)


def described(statistics: Tensor, least_variance: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return the counts, means and variances that sums of `moments` stand for."""
    counts = statistics[..., :1]
    means, squares = (statistics[..., 1:] / counts.clamp(min=1e-9)).chunk(2, dim=-1)
    return counts[..., 0], means, (squares - means**2).clamp(min=least_variance)
