"""Two references in float64 that share no code with the layer. Both take one item."""

import itertools

import torch


def path_scores(scores, transitions):
    """Every path and its score. The last frame varies slowest, as in the rule for ties."""
    frames, states = scores.shape
    paths = torch.tensor(list(itertools.product(range(states), repeat=frames))).flip(1)
    visits = scores.double()[torch.arange(frames), paths].sum(1)
    return paths, visits + transitions.double()[paths[:, :-1], paths[:, 1:]].sum(1)


def enumeration(scores, transitions, gamma):
    """Θ and the soft score, by listing every path."""
    paths, totals = path_scores(scores, transitions)
    visited = torch.nn.functional.one_hot(paths, scores.shape[1]).double()
    theta = torch.einsum("p,pfs->fs", (totals / gamma).softmax(0), visited)
    return theta, gamma * (totals / gamma).logsumexp(0)


def recursion(scores, transitions, gamma):
    """The same by the textbook forward-backward in the log domain, for finite inputs."""
    scores, transitions = scores.double() / gamma, transitions.double() / gamma
    alphas, betas = [scores[0]], [torch.zeros_like(scores[0])]
    for ahead, behind in zip(scores[1:], scores.flip(0), strict=False):
        alphas.append(ahead + (alphas[-1][:, None] + transitions).logsumexp(0))
        betas.append((transitions + behind + betas[-1]).logsumexp(1))
    theta = (torch.stack(alphas) + torch.stack(betas[::-1])).softmax(1)
    return theta, gamma * alphas[-1].logsumexp(0)


def batched(reference, scores, transitions, gamma, lengths):
    results = [
        reference(item[:length], transitions, gamma)
        for item, length in zip(scores, lengths, strict=True)
    ]
    pad, frames = torch.nn.functional.pad, scores.shape[1]
    theta = torch.stack([pad(theta, (0, 0, 0, frames - len(theta))) for theta, _ in results])
    return theta, torch.stack([score for _, score in results])
