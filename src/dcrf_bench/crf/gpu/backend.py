"""This module runs the functions of `protocol.Backend` as launches. None waits for the card."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.gpu import framewise, pairs, sweeps
from dcrf_bench.crf.gpu.launching import Tiling, launch
from dcrf_bench.crf.protocol import Direction

_PAIR_PROGRAMS = 512  # enough to fill a card; each has a tile of partial sums in memory


def sweep(chain: Chain, directions: Sequence[Direction]) -> tuple[list[Tensor], Tensor]:
    return _sweep(chain, directions, *_soft_step(chain, _padded(chain)))


def marginals(chain: Chain, before: Tensor, after: Tensor, spare: Tensor | None = None) -> Tensor:
    theta = torch.empty_like(chain.scores)
    tensors = chain.scores, chain.peaks, chain.padding, before, after, theta
    _launch_framewise(framewise.marginals, chain, *tensors, chain.rate)
    return theta


def marginals_backward(
    chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    batch, frames, states = theta.shape
    past, future, to_scores = (torch.empty_like(theta) for _ in range(3))
    padded = _padded(chain)
    step, matrices, lift = _soft_step(chain, padded)
    inputs = *_batch(chain), matrices, _exchanges(chain, 2), before, after, theta, grad
    numbers = chain.rate, 1 / scale, lift, frames, states
    launch(sweeps.tangents, (batch, 2), *inputs, past, future, *numbers, step=step)

    gain = min(scale / chain.gamma, torch.finfo(theta.dtype).max)
    tensors = theta, chain.padding, grad, past, future, to_scores
    _launch_framewise(framewise.score_gradients, chain, *tensors, 1 / scale, gain)
    return to_scores, _pair_sums(chain, padded[1], before, theta, past, future, gain)


def transition_counts(
    chain: Chain, before: Tensor, theta: Tensor, weights: Tensor, scale: float
) -> Tensor:
    return _pair_sums(chain, _padded(chain)[1], before, theta, None, weights / scale, scale)


def viterbi(chain: Chain) -> tuple[Tensor, Tensor]:
    batch, frames, states = chain.scores.shape
    padded = _padded(chain)
    (before,), totals = _sweep(chain, [Direction.FORWARD], "best", padded, lift=0)
    paths = chain.lengths.new_zeros(batch, frames)
    launch(sweeps.backtrack, (batch,), *_batch(chain), padded[1], before, paths, frames, states)
    return paths, totals


def _sweep(
    chain: Chain, directions: Sequence[Direction], step: str, matrices: Tensor, lift: int
) -> tuple[list[Tensor], Tensor]:
    batch, frames, states = chain.scores.shape
    messages = {direction: torch.zeros_like(chain.scores) for direction in directions}
    unused = messages[directions[0]]
    before, after = messages.get(Direction.FORWARD, unused), messages.get(Direction.REVERSE, unused)
    totals = chain.scores.new_empty(len(messages), batch, dtype=torch.float64)
    tensors = *_batch(chain), matrices, _exchanges(chain, len(messages)), before, after, totals
    numbers = chain.rate, lift, int(Direction.FORWARD not in messages), frames, states
    launch(sweeps.messages, (batch, len(messages)), *tensors, *numbers, step=step)
    return [messages[direction] for direction in directions], totals[0]


def _pair_sums(
    chain: Chain,
    into: Tensor,
    before: Tensor,
    theta: Tensor,
    left: Tensor | None,
    right: Tensor,
    gain: float,
) -> Tensor:
    batch, frames, states = theta.shape
    tiles = math.ceil(states / Tiling.of(theta).rows)
    spans_per_item = math.ceil(frames / pairs.SPAN.value)
    shares = min(max(_PAIR_PROGRAMS // tiles, 1), batch * spans_per_item)
    partial_sums = theta.new_empty(shares, states, states, dtype=torch.float64)
    tensors = *_batch(chain), into, before, theta, left, right, partial_sums
    numbers = chain.rate, batch * spans_per_item, spans_per_item, frames, states
    launch(pairs.pair_sums, (tiles, shares), *tensors, *numbers)
    return regimes.as_result(partial_sums.sum(0).T * gain, theta.dtype)


def _launch_framewise(kernel: object, chain: Chain, *arguments: Tensor | float) -> None:
    batch, frames, states = chain.scores.shape
    grid = (math.ceil(batch * frames / Tiling.of(chain.scores).rows),)
    floor = regimes.smallest_result(chain.scores.dtype)
    launch(kernel, grid, *arguments, floor, batch * frames, states)


def _soft_step(chain: Chain, padded: Tensor) -> tuple[str, Tensor, int]:
    """Return the fastest exact step, its matrices and its lift.

    Float32 scores never take float64 products, which most cards run at 1/32 of the rate or less.
    """
    rescaling = regimes.choose(chain)
    if rescaling is None or rescaling.dtype != padded.dtype:
        return "log", padded, 0
    root = (padded.double() * (chain.rate / 2)).exp2()
    return "products", (root * 2.0**rescaling.lift * root).to(padded.dtype), rescaling.lift


def _padded(chain: Chain) -> Tensor:
    """Return the transitions and their transpose, filled out to whole tiles with -inf."""
    both = torch.stack([chain.transitions, chain.transitions.T])
    extra = Tiling.of(chain.scores).width - both.shape[2]
    return torch.nn.functional.pad(both, (0, extra, 0, extra), value=-math.inf).contiguous()


def _exchanges(chain: Chain, directions: int) -> Tensor:
    return chain.scores.new_empty(directions, len(chain.scores), 2, Tiling.of(chain.scores).width)


def _batch(chain: Chain) -> tuple[Tensor, Tensor, Tensor]:
    return chain.scores, chain.peaks, chain.lengths
