"""These references are in float64, and share no code with the layer. Each takes one item."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Reference = Callable[[Tensor, Tensor, float], tuple[Tensor, Tensor]]


def path_scores(scores: Tensor, transitions: Tensor) -> tuple[Tensor, Tensor]:
    """Return every path and its score. The last frame varies slowest, as in the rule for ties.

    The transitions are one matrix, or one for each move.
    """
    frames, states = scores.shape
    paths = torch.arange(states**frames)[:, None] // states ** torch.arange(frames) % states
    visits = scores.double()[torch.arange(frames), paths].sum(1)
    matrices = transitions.double().expand(frames - 1, states, states)
    return paths, visits + matrices[torch.arange(frames - 1), paths[:, :-1], paths[:, 1:]].sum(1)


def enumeration(scores: Tensor, transitions: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """Return Θ and the soft score, by listing every path."""
    paths, totals = path_scores(scores, transitions)
    visited = torch.nn.functional.one_hot(paths, scores.shape[1]).double()
    theta = torch.einsum("p,pfs->fs", (totals / gamma).softmax(0), visited)
    return theta, gamma * (totals / gamma).logsumexp(0)


def recursion(scores: Tensor, transitions: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """Return the same by the textbook forward-backward in the log domain, for finite inputs."""
    scores, transitions = scores.double() / gamma, transitions.double() / gamma
    alphas, betas = [scores[0]], [torch.zeros_like(scores[0])]
    for ahead, behind in zip(scores[1:], scores.flip(0), strict=False):
        alphas.append(ahead + (alphas[-1][:, None] + transitions).logsumexp(0))
        betas.append((transitions + behind + betas[-1]).logsumexp(1))
    theta = (torch.stack(alphas) + torch.stack(betas[::-1])).softmax(1)
    return theta, gamma * alphas[-1].logsumexp(0)


def best_path(scores: Tensor, transitions: Tensor) -> list[int]:
    """Return the textbook Viterbi path, with back-pointers. Ties go to the lowest state."""
    best, pointers = scores[0].double(), []
    for frame in scores[1:]:
        candidates = best[:, None] + transitions
        pointers.append(candidates.argmax(0))
        best = frame + candidates.amax(0)
    path = [int(best.argmax())]
    for sources in reversed(pointers):
        path.append(int(sources[path[-1]]))
    return path[::-1]


def batched(
    reference: Reference, scores: Tensor, transitions: Tensor, gamma: float, lengths: Sequence[int]
) -> tuple[Tensor, Tensor]:
    results = [
        reference(item[:length], transitions, gamma)
        for item, length in zip(scores, lengths, strict=True)
    ]
    pad, frames = torch.nn.functional.pad, scores.shape[1]
    theta = torch.stack([pad(theta, (0, 0, 0, frames - len(theta))) for theta, _ in results])
    return theta, torch.stack([score for _, score in results])
