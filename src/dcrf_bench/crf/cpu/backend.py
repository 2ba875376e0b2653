"""The functions of `backends.Backend`, as jobs for the kernels.

Results do not depend on the number of threads: items never mix in a sweep, and the sum over frames
for the transitions is split by the size of the problem alone.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.backends import Direction
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.cpu import kernels, threads
from dcrf_bench.crf.cpu.compiling import Array
from dcrf_bench.crf.cpu.log_domain import HardStep, LogPairs, LogStep
from dcrf_bench.crf.cpu.rescaled import RescaledPairs, RescaledStep
from dcrf_bench.crf.cpu.rows import Batch, packed, round_up, scratch
from dcrf_bench.crf.cpu.tile import ROWS

_MOST_PARTIAL_SUMS = 8


def sweep(chain: Chain, directions: Sequence[Direction]) -> tuple[list[Tensor], Tensor]:
    messages = [torch.empty_like(chain.scores) for _ in directions]
    shifts = np.zeros((len(directions), len(chain.scores)))
    jobs, last_beliefs = [], []
    for direction, out, shift in zip(directions, messages, shifts, strict=True):
        for items in _shares(chain, len(directions)):
            step, work = _step(chain, direction, items), _work(chain, items, 2)
            arrays = work, out.numpy()[items], shift[items]
            reverse = direction is Direction.REVERSE
            jobs.append(partial(kernels.sweep, _batch(chain, items), step, reverse, *arrays))
            if direction is directions[0]:
                last_beliefs.append(work[0, : items.stop - items.start])
    _run(chain, jobs)
    beliefs = torch.from_numpy(np.concatenate(last_beliefs)).double()
    remainder = (beliefs * chain.rate).exp2().sum(1).log2() / chain.rate
    return messages, torch.from_numpy(shifts[0]) + remainder


def marginals(chain: Chain, before: Tensor, after: Tensor) -> Tensor:
    theta = torch.empty_like(chain.scores)
    floor = regimes.smallest_result(theta.dtype)

    def job(items: slice) -> None:
        messages, out = _rows(items, before, after), theta.numpy()[items]
        kernels.marginals(_batch(chain, items), *messages, chain.rate, floor, _row(chain), out)

    _run(chain, [partial(job, items) for items in _shares(chain)])
    return theta


def marginals_backward(
    chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    past, future = torch.empty_like(theta), torch.empty_like(theta)
    jobs = []
    for direction, messages, out in (
        (Direction.FORWARD, before, past),
        (Direction.REVERSE, after, future),
    ):
        for items in _shares(chain, directions=2):
            step, work = _step(chain, direction, items), _work(chain, items, 4)
            course = _batch(chain, items), step, direction is Direction.REVERSE, work
            arrays = *_rows(items, messages, theta, grad), 1 / scale, out.numpy()[items]
            jobs.append(partial(kernels.tangent_sweep, *course, *arrays))
    _run(chain, jobs)

    gain = min(scale / chain.gamma, torch.finfo(theta.dtype).max)
    to_transitions = _pair_sums(chain, before, theta, past.numpy(), future.numpy(), gain)
    numbers = 1 / scale, gain, regimes.smallest_result(theta.dtype)

    def job(items: slice) -> None:
        inputs, tangents = _rows(items, theta, grad), _rows(items, past, future)
        kernels.score_gradients(_batch(chain, items), *inputs, *numbers, _row(chain), *tangents)

    _run(chain, [partial(job, items) for items in _shares(chain)])
    return past, to_transitions


def transition_counts(
    chain: Chain, before: Tensor, theta: Tensor, weights: Tensor, scale: float
) -> Tensor:
    right = (weights / scale)[:, None, None].repeat(1, 1, theta.shape[2])
    return _pair_sums(chain, before, theta, None, right.numpy(), scale)


def viterbi(chain: Chain) -> tuple[Tensor, Tensor]:
    paths = torch.zeros(chain.padding.shape, dtype=torch.int64)
    totals = torch.zeros(len(paths), dtype=torch.float64)
    messages = torch.empty_like(chain.scores)
    step, into = HardStep(packed(chain.transitions)), chain.transitions.T.contiguous().numpy()

    def job(items: slice) -> None:
        batch, (best, shifts, states) = _batch(chain, items), _rows(items, messages, totals, paths)
        kernels.sweep(batch, step, False, _work(chain, items, 2), best, shifts)
        kernels.backtrack(batch, into, best, _row(chain), states)

    _run(chain, [partial(job, items) for items in _shares(chain)])
    return paths, totals


def _pair_sums(
    chain: Chain, before: Tensor, theta: Tensor, left: Array | None, right: Array, gain: float
) -> Tensor:
    """`gain Σ P(i, j) (left[i] + right[j])` over the batch and its frames."""
    _, frames, states = theta.shape
    rescaling = regimes.choose(chain)
    batch, inputs = _batch(chain, slice(None)), (before.numpy(), theta.numpy(), left, right)
    jobs, partial_sums = [], []
    for span in threads.split(frames, min(threads.worth(_size(chain)), _MOST_PARTIAL_SUMS)):
        pairs = (
            RescaledPairs.of(chain.transitions, chain.rate, rescaling)
            if rescaling
            else LogPairs.of(chain.transitions, chain.rate)
        )
        course = batch, pairs, span.start, span.stop, _row(chain)
        jobs.append(partial(kernels.pair_sums, *course, *inputs))
        partial_sums.append(pairs.sums[:states, :states])
    _run(chain, jobs)

    sums = torch.from_numpy(sum(partial_sums, np.zeros((states, states))))
    if rescaling:
        sums = RescaledPairs.expectation(sums, chain.transitions, chain.rate, rescaling)
    return regimes.as_result(sums * gain, theta.dtype)


def _step(chain: Chain, direction: Direction, items: slice) -> Any:
    transitions = chain.transitions.T if direction is Direction.REVERSE else chain.transitions
    if rescaling := regimes.choose(chain):
        return RescaledStep.of(transitions, chain.rate, rescaling, items.stop - items.start)
    return LogStep.of(transitions, chain.rate)


def _size(chain: Chain) -> int:
    """The multiply-adds of one sweep."""
    return chain.scores.numel() * chain.scores.shape[2]


def _shares(chain: Chain, directions: int = 1) -> list[slice]:
    """The batch, split so that each thread has one share of one direction."""
    parts = -(-threads.available(_size(chain)) // directions)
    return threads.split(len(chain.scores), parts, multiple=ROWS)


def _run(chain: Chain, jobs: Sequence[Callable[[], object]]) -> None:
    threads.run(jobs, threads.available(_size(chain)))


def _batch(chain: Chain, items: slice) -> Batch:
    return Batch(*_rows(items, chain.scores, chain.peaks, chain.lengths))


def _rows(items: slice, *tensors: Tensor) -> list[Array]:
    return [tensor.numpy()[items] for tensor in tensors]


def _row(chain: Chain) -> Array:
    return scratch(1, chain.scores.shape[2], chain.scores.dtype)[0]


def _work(chain: Chain, items: slice, arrays: int) -> Array:
    """Scratch arrays that each have a row for every item."""
    rows = round_up(items.stop - items.start, ROWS)
    return scratch(arrays * rows, chain.scores.shape[2], chain.scores.dtype).reshape(
        arrays, rows, -1
    )
