"""Scratch memory, and what kernels do to one row of states."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf.cpu.compiling import Array, helper
from dcrf_bench.crf.cpu.tile import PANEL_BYTES, ROWS, panels_of
from dcrf_bench.crf.cpu.vectors import LANES, largest, load, maximum, splat, store, total

INF = math.inf


class Batch(NamedTuple):
    """The arrays of a chain that differ between items."""

    scores: Array
    peaks: Array
    lengths: Array


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def scratch(rows: int, states: int, dtype: torch.dtype) -> Array:
    """Zeros, in whole tiles and whole vectors. Torch aligns them to a cache line."""
    return torch.zeros(round_up(rows, ROWS), round_up(states, LANES), dtype=dtype).numpy()


def widened(matrix: Tensor) -> Tensor:
    """The matrix with columns of zeros added, up to whole vectors and then whole panels."""
    columns = matrix.shape[1]
    width = round_up(round_up(columns, LANES), PANEL_BYTES // matrix.element_size())
    return torch.nn.functional.pad(matrix, (0, width - columns))


def packed(matrix: Tensor) -> Array:
    """The matrix as the right side of a tiled product, each panel in one piece."""
    return panels_of(widened(matrix)).contiguous().numpy()


@helper
def fill(array: Array, value: float) -> None:
    flat = array.flat
    for index in range(array.size):
        flat[index] = value


@helper
def copy(source: Array, target: Array) -> None:
    """Copy a row into one that may be shorter, or longer and then gets zeros."""
    for j in range(0, len(target), LANES):
        store(target, j, load(source, j, 0.0))


@helper
def believe(scores: Array, peak: float, message: Array, belief: Array) -> float:
    """Write a frame's belief, with -inf past the last state, and return the maximum taken off."""
    best = splat(-INF, belief)
    for j in range(0, len(scores), LANES):
        arrival = load(scores, j, -INF) - peak + load(message, j, 0.0)
        store(belief, j, arrival)
        best = maximum(arrival, best)
    shift = largest(best)
    if shift > -INF:
        for j in range(0, len(scores), LANES):
            store(belief, j, load(belief, j, 0.0) - shift)
    return shift


@helper
def centre(values: Array, theta: Array) -> None:
    """Take the mean under Θ off `values`."""
    mean = splat(0.0, values)
    for j in range(0, len(theta), LANES):
        mean = mean + load(theta, j, 0.0) * load(values, j, 0.0)
    shift = total(mean)
    for j in range(0, len(theta), LANES):
        store(values, j, load(values, j, 0.0) - shift)
