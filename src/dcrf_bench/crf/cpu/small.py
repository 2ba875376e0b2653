"""These shortcuts serve the likelihood and the best path of problems too small to repay a plan.

A tagger's batch takes less time to compute than to share out, so each pass is one call here. The
products are in float64, where they need no lift. Whatever is unusual, from a NaN to a message
that lies too deep, gives None and is left to the general path.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.cpu import threads
from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper
from dcrf_bench.crf.cpu.memory import aligned, fresh, round_up
from dcrf_bench.crf.cpu.plan import STATE_COST
from dcrf_bench.crf.cpu.rows import INF, fill
from dcrf_bench.crf.cpu.slots import index_of
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    flush,
    get,
    lanes_above,
    largest,
    load,
    log2,
    maximum,
    put,
    splat,
    store,
    total,
    where_above,
)

_RATE = math.log2(math.e)
_MATRIX_COST = 32  # of a transition that is read and exponentiated, in multiply-adds
_REACH = 400.0  # above it, all that float64 loses is under 1e-130 of a sum


def nll(
    scores: Tensor, transitions: Tensor, lengths: Tensor, _: float, labels: Tensor | None
) -> Any:
    """Return the results of `ops.soft_score`."""
    if (inputs := _arrays(scores, transitions, lengths, labels)) is None:
        return None
    shape, dtype = inputs[0].shape, inputs[0].dtype
    results = np.empty(shape[0]), np.zeros(shape[:2], dtype), np.zeros(shape, dtype)
    done = _run(_forward, [*inputs, *results], shape[2] + 1)
    return tuple(map(torch.from_numpy, results)) if done else None


def nll_backward(
    scores: Tensor, transitions: Tensor, lengths: Tensor, _: float, *saved: Any
) -> Any:
    """Return the results of `ops.soft_score_backward`."""
    peaks, labels, before, grad, _ = saved
    if (inputs := _arrays(scores, transitions, lengths, labels)) is None:
        return None
    states, floor = scores.shape[2], regimes.smallest_result(scores.dtype)
    visits, moves = np.zeros_like(inputs[0]), fresh(transitions).zero_()
    swept = (np.ascontiguousarray(each.numpy(force=True)) for each in (peaks, before, grad))
    outputs = visits, moves.numpy().reshape(inputs[1].shape)
    done = _run(partial(_backward, floor), [*inputs, *swept, *outputs], 2 * states + 2)
    return (torch.from_numpy(visits), moves) if done else None


def viterbi(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor | None:
    """Return the best paths under one matrix, if its states fit in a vector."""
    shape = scores.shape
    if transitions.ndim != 2 or shape[2] > LANES or not is_small(shape, transitions.shape):
        return None
    inputs = [np.ascontiguousarray(x.numpy(force=True)) for x in (scores, transitions, lengths)]
    rows = np.empty((shape[2] + shape[0], LANES), inputs[0].dtype)
    sources, paths = np.empty_like(inputs[0]), np.zeros(shape[:2], np.int64)
    return torch.from_numpy(paths) if _best_paths(rows, *inputs, sources, paths) else None


def is_small(scores: Sequence[int], transitions: Sequence[int]) -> bool:
    """Judge by shapes. The general path would copy matrices that vary, so those may be larger."""
    most = regimes.SMALL_WORK * (10 if len(transitions) == 4 and transitions[1] > 1 else 1)
    work = math.prod(scores) * (scores[2] + STATE_COST)
    return len(transitions) in (2, 4) and 0 not in transitions and work <= most


def _arrays(scores: Tensor, transitions: Tensor, lengths: Tensor, labels: Tensor | None) -> Any:
    if labels is None or labels.ndim != 2 or not is_small(scores.shape, transitions.shape):
        return None
    arrays = [
        np.ascontiguousarray(x.numpy(force=True)) for x in (scores, transitions, lengths, labels)
    ]
    arrays[1] = arrays[1].reshape((1, 1, *transitions.shape)[-4:])
    return arrays


def _run(kernel: Callable[..., bool], arrays: list[Array], rows: int) -> bool:
    """Run a kernel. Items are shared among threads only if each has its own matrices."""
    (batch, _, states), transitions = arrays[0].shape, arrays[1]
    room = partial(aligned, rows, round_up(states, LANES), dtype=np.float64)
    workers = threads.at_most(threads.worth(_MATRIX_COST * transitions.size))
    if len(transitions) == 1 or workers == 1:
        return kernel(room(), *arrays)
    done: list[bool] = []

    def job(own: slice) -> None:
        done.append(kernel(room(), *(array[own] for array in arrays)))

    threads.run([partial(job, own) for own in threads.split(batch, workers)], workers)
    return all(done)


@Kernel
def _forward(
    rows: Array,
    scores: Array,
    transitions: Array,
    lengths: Array,
    labels: Array,
    losses: Array,
    peaks: Array,
    before: Array,
) -> bool:
    states, at = scores.shape[2], (0, 0)
    matrix, weights = rows[:states], rows[states]
    top = _exponentiate(transitions[at], matrix)
    for item, length in enumerate(lengths):
        if not _is_whole(labels[item], length, states):
            return False
        losses[item] = 0
        for frame in range(length):
            here, messages, state = scores[item, frame], before[item, frame], labels[item, frame]
            if frame > 0 and at != index_of(transitions, item, frame - 1):
                at = index_of(transitions, item, frame - 1)
                top = _exponentiate(transitions[at], matrix)
            for j in range(0, states if frame > 0 else 0, LANES):
                sums = splat(0.0, matrix)
                for i in range(states):
                    sums = sums + get(matrix[i], j) * weights[i]
                store(messages, j, log2(sums, 0, messages) * (1 / _RATE))
            peak = peaks[item, frame] = _peak(here)
            shift = _weigh(here, peak, messages, weights)
            if not (shift > -INF and top > -INF):
                return False
            losses[item] += np.float64(shift) - (here[state] - peak)
            if frame > 0:
                losses[item] -= transitions[at][labels[item, frame - 1], state] - top
        losses[item] = max(0.0, losses[item] + np.log(_sum(weights)))
    return True


@Kernel
def _backward(
    floor: float,
    rows: Array,
    scores: Array,
    transitions: Array,
    lengths: Array,
    labels: Array,
    peaks: Array,
    before: Array,
    grad: Array,
    visits: Array,
    moves: Array,
) -> bool:
    """Each frame's Θ follows from the next one's, so no reverse messages are needed."""
    states, at = scores.shape[2], (0, 0)
    matrix, sums, theta, ahead = rows[:states], rows[states : 2 * states], rows[-1], rows[-2]
    top = _exponentiate(transitions[at], matrix)
    fill(sums, 0.0)
    for item, length in enumerate(lengths):
        if not _is_whole(labels[item], length, states):
            return False
        for frame in range(length - 1, -1, -1):
            messages, state = before[item, frame], labels[item, frame]
            if not _weigh(scores[item, frame], peaks[item, frame], messages, theta) > -INF:
                return False
            if frame + 1 < length:
                if at != index_of(transitions, item, frame):
                    _add_expected(sums, matrix, floor, moves[at])
                    at = index_of(transitions, item, frame)
                    top = _exponentiate(transitions[at], matrix)
                if not top > -INF:
                    return False
                moves[at][state, labels[item, frame + 1]] -= grad[item]
                for i in range(states):
                    onward, source = splat(0.0, matrix), theta[i] * grad[item]
                    for j in range(0, states, LANES):
                        onward = onward + get(matrix[i], j) * get(ahead, j)
                        put(sums[i], j, get(sums[i], j) + get(ahead, j) * source)
                    theta[i] *= total(onward)
            inverse = 1 / _sum(theta)
            for j in range(0, states, LANES):
                share = get(theta, j) * inverse
                put(ahead, j, share * exp2(load(messages, j, 0.0) * -_RATE, 0, ahead))
                store(visits[item, frame], j, flush(share, floor) * grad[item])
            visits[item, frame, state] -= grad[item]
    _add_expected(sums, matrix, floor, moves[at])
    return True


@Kernel
def _best_paths(
    rows: Array, scores: Array, transitions: Array, lengths: Array, sources: Array, paths: Array
) -> bool:
    """Round as the general path does. Items take turns, so that none waits for its own frame."""
    (_, frames, states), top = scores.shape, _peak(transitions.reshape(-1))
    matrix, beliefs = rows[:states], rows[states:]
    for i in range(states):
        put(matrix[i], 0, load(transitions[i], 0, -INF) - top)
    for length in lengths:
        if not (1 <= length <= frames and top > -INF):
            return False
    for frame in range(frames):
        for item in range(len(lengths)):
            if frame >= lengths[item]:
                continue
            best, source = splat(-INF if frame else 0.0, rows), splat(0.0, rows)
            for i in range(states if frame else 0):
                term = get(matrix[i], 0) + beliefs[item, i]
                source, best = where_above(term, best, splat(i, rows), source), maximum(term, best)
            store(sources[item, frame], 0, source)
            here = load(scores[item, frame], 0, -INF)
            arrived = here - largest(here) + best
            # Every lane but a NaN's is below 1, and a +inf has become a NaN.
            if lanes_above(1.0 - arrived, 0.0) != 2**LANES - 1 or not lanes_above(arrived, -INF):
                return False
            put(beliefs[item], 0, arrived - largest(arrived))
    for item, length in enumerate(lengths):
        while beliefs[item, paths[item, length - 1]] < 0:
            paths[item, length - 1] += 1
    for frame in range(frames - 1, 0, -1):
        for item in range(len(lengths)):
            if frame < lengths[item]:
                paths[item, frame - 1] = sources[item, frame, paths[item, frame]]
    return True


@helper
def _add_expected(sums: Array, matrix: Array, floor: float, moves: Array) -> None:
    """Add the expected counts to `moves`, and clear the sums for the next matrix."""
    for i, row in enumerate(moves):
        for j in range(0, len(row), LANES):
            expected = flush(get(sums[i], j) * get(matrix[i], j), floor)
            put(sums[i], j, expected + load(row, j, 0.0))
    for i, row in enumerate(moves):  # apart, or each load would wait for the last row's store
        for j in range(0, len(row), LANES):
            store(row, j, get(sums[i], j))
            put(sums[i], j, 0.0)


@helper
def _peak(row: Array) -> float:
    """Return a row's maximum, or NaN if it holds NaN or +inf."""
    best, bad, top = splat(-INF, row), splat(0.0, row), splat(INF, row)
    for j in range(0, len(row), LANES):
        values = load(row, j, -INF)
        best, bad = maximum(values, best), where_above(top, values, bad, top)
    return largest(splat(np.nan, row)) if lanes_above(bad, 0.0) else largest(best)


@helper
def _exponentiate(transitions: Array, matrix: Array) -> float:
    top = _peak(transitions.reshape(-1))
    for i, row in enumerate(transitions):
        for j in range(0, len(row), LANES):
            put(matrix[i], j, exp2((load(row, j, -INF) - top) * _RATE, 0, matrix))
    return top


@helper
def _weigh(scores: Array, peak: float, messages: Array, weights: Array) -> float:
    """Exponentiate a frame's belief. Return what was taken off, or -inf to give up."""
    best = splat(-INF, scores)
    for j in range(0, len(scores), LANES):
        if lanes_above(0.0 - load(messages, j, 0.0), _REACH):
            return largest(splat(-INF, scores))
        best = maximum(load(scores, j, -INF) - peak + load(messages, j, 0.0), best)
    shift = largest(best)
    for j in range(0, len(scores), LANES):
        belief = load(scores, j, -INF) - peak + load(messages, j, 0.0) - shift
        put(weights, j, exp2(belief * _RATE, 0, weights))
    return shift


@helper
def _sum(row: Array) -> float:
    sums = splat(0.0, row)
    for j in range(0, len(row), LANES):
        sums = sums + get(row, j)
    return total(sums)


@helper
def _is_whole(labels: Array, length: int, states: int) -> bool:
    fits = 1 <= length <= len(labels)
    for state in labels[:length]:
        fits &= 0 <= state < states
    return fits
