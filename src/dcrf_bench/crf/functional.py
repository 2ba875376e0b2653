"""These are the public functions. `arguments` checks their inputs, and `ops` does the work.

All take `scores` as (batch, frames, states) and any kind of `transitions`, indexed [from, to]. They
may also take `lengths` as (batch,), and `start` and `end` scores as (states,) or (batch, states).
A score of -inf forbids a state or a transition. Padding may hold anything. Results are float64 if
an input is, and float32 otherwise. For each item, time is O(frames × (states + arcs)) and memory
O(frames × states + arcs), where a matrix has states² arcs.
"""

import math

import torch
from torch import Tensor

from dcrf_bench.crf import derivatives
from dcrf_bench.crf.arguments import Lengths, prepare
from dcrf_bench.crf.chain import padding_mask, widest_float
from dcrf_bench.crf.checks import check_count, check_integers, check_shape, check_tensor
from dcrf_bench.crf.transitions import Transitions


def soft_viterbi(
    scores: Tensor,
    transitions: Transitions,
    gamma: float = 1.0,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
) -> Tensor:
    """Return Θ, the probability of each state in each frame at temperature γ, with 0 in padding.

    It is the gradient of `soft_score` to the scores, and nears the one-hot Viterbi path as γ → 0.

    >>> soft_viterbi(torch.zeros(1, 1, 2), torch.eye(2))
    tensor([[[0.5000, 0.5000]]])
    """
    inputs = prepare(scores, transitions, lengths, start, end)
    theta, *_ = derivatives.soft_viterbi(*inputs.fit_to(gamma), float(gamma))
    return theta.to(scores.device, inputs.scores.dtype)


def soft_score(
    scores: Tensor,
    transitions: Transitions,
    gamma: float = 1.0,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
) -> Tensor:
    """Return `γ log Σ exp(path score / γ)` over all paths, as (batch,). At γ = 1 it is log Z.

    >>> soft_score(torch.zeros(1, 3, 2), torch.zeros(2, 2)).exp()
    tensor([8.])
    """
    inputs = prepare(scores, transitions, lengths, start, end)
    totals, *_ = derivatives.soft_score(*inputs.fit_to(gamma), float(gamma), None)
    return totals.to(scores.device, inputs.scores.dtype)


def nll(
    scores: Tensor,
    transitions: Transitions,
    states: Tensor,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
) -> Tensor:
    """Return the labels' negative log-likelihood as (batch,), or inf if no legal path fits them.

    `states` is (batch, frames) integers, with -100 in a frame that has no label. Or it is a mask
    of the states that are allowed, shaped like the scores. All paths that fit count together.

    >>> nll(torch.zeros(2, 3, 2), torch.zeros(2, 2), torch.tensor([[0, 1, 1], [0, -100, 1]])).exp()
    tensor([8., 4.])
    """
    inputs = prepare(scores, transitions, lengths, start, end)
    check_tensor("states", states)
    if states.dtype == torch.bool:
        check_shape("a mask of allowed states", states, scores.shape)
    elif states.ndim == 3:
        raise TypeError(f"a mask of allowed states must be torch.bool, got {states.dtype}")
    else:
        check_integers("states", states, scores.shape[:2])
        states = states.long()
    loss, *_ = derivatives.soft_score(*inputs, 1.0, states.to(inputs.scores.device))
    return loss.to(scores.device, inputs.scores.dtype)


def entropy(
    scores: Tensor,
    transitions: Transitions,
    gamma: float = 1.0,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
) -> Tensor:
    """Return the entropy of whole paths at temperature γ, in nats, as (batch,).

    >>> entropy(torch.zeros(1, 3, 2), torch.zeros(2, 2)).exp()
    tensor([8.])
    """
    inputs = prepare(scores, transitions, lengths, start, end, card_has_kernels=False)
    nats, *_ = derivatives.entropy(*inputs.fit_to(gamma), float(gamma))
    return nats.to(scores.device, inputs.scores.dtype)


def viterbi(
    scores: Tensor,
    transitions: Transitions,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
) -> Tensor:
    """Return the best path, as (batch, frames) int64 with 0 in padding.

    Ties go to the lowest state, from the last frame back.

    >>> viterbi(torch.tensor([[[2.0, 0.0], [0.0, 1.0]]]), 3 * torch.eye(2))
    tensor([[0, 0]])
    """
    inputs = prepare(scores, transitions, lengths, start, end)
    return derivatives.viterbi(*inputs.detached()).to(scores.device)


def best_paths(
    scores: Tensor,
    transitions: Transitions,
    count: int,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the best paths in order (count, batch, frames), and their scores (count, batch).

    The scores have gradients. Where an item has fewer legal paths, the rest are all 0 and score
    -inf.

    >>> paths, totals = best_paths(torch.tensor([[[2.0, 0.0], [0.0, 1.0]]]), 3 * torch.eye(2), 2)
    >>> paths[:, 0].tolist(), totals[:, 0].tolist()
    ([[0, 0], [1, 1]], [5.0, 4.0])
    """
    check_count("count", count, least=1)
    inputs = prepare(scores, transitions, lengths, start, end, card_has_kernels=False)
    paths, places, found = derivatives.best_paths(*inputs.detached(), count)
    padding, wide = padding_mask(inputs.lengths, paths.shape[2]), widest_float(paths.device)
    visits = inputs.scores.gather(2, paths.permute(1, 2, 0)).permute(2, 0, 1)
    totals = visits.masked_fill(padding, 0).sum(2, dtype=wide)
    if inputs.weights.numel():
        moves = inputs.weights.flatten()[places]
        totals = totals + moves.masked_fill(padding[:, 1:], 0).sum(2, dtype=wide)
    # The search rounds as it goes, so it can meet two paths that nearly tie in the other order.
    totals = totals.to(inputs.scores.dtype).masked_fill(~found, -math.inf)
    totals, order = totals.sort(dim=0, descending=True, stable=True)
    paths = paths.gather(0, order[..., None].expand_as(paths))
    return paths.to(scores.device), totals.to(scores.device)


def sample(
    scores: Tensor,
    transitions: Transitions,
    count: int,
    gamma: float = 1.0,
    lengths: Lengths = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Draw independent paths at temperature γ, as (count, batch, frames) with 0 in padding.

    >>> sample(torch.tensor([[[0.0, -torch.inf], [0.0, 0.0]]]), torch.eye(2).log(), 2)[:, 0]
    tensor([[0, 0],
            [0, 0]])
    """
    check_count("count", count, least=1)
    inputs = prepare(scores, transitions, lengths, start, end, card_has_kernels=False)
    inputs = inputs.detached().fit_to(gamma)
    shape, dtype = (count, *scores.shape[:2]), widest_float(scores.device)
    if generator is None:
        draws = torch.rand(shape, dtype=dtype, device=scores.device)
    elif isinstance(generator, torch.Generator):
        draws = torch.rand(shape, dtype=dtype, device=generator.device, generator=generator)
    else:
        raise TypeError(f"generator must be a torch.Generator, got {generator!r}")
    return derivatives.sample(*inputs, float(gamma), draws.to(inputs.scores.device)).to(
        scores.device
    )
