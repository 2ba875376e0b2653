"""This module makes the arrays that kernels work in."""

import ctypes
import gc
import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from dcrf_bench.crf.cpu.compiling import Array
from dcrf_bench.crf.cpu.vectors import CACHE_LINE, LANES

# The C allocator hands blocks of this size back to the system, and faulting their pages in again
# costs more than a sweep. So a few freed ones are kept, until the next full garbage collection.
_KEPT_BYTES = range(2**18, 2**25 + 1)
_spare: deque[Array] = deque(maxlen=8)


def _release(phase: str, details: dict[str, int]) -> None:
    if phase == "stop" and details["generation"] == 2:
        _spare.clear()


gc.callbacks.append(_release)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned(*shape: int, dtype: DTypeLike) -> Array:
    """Return an array that starts on a cache line, and holds anything."""
    block = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return _within(block, shape, dtype)


def scratch(*shape: int, dtype: DTypeLike) -> Array:
    """Return zeros, with each row made up to whole vectors."""
    shape = *shape[:-1], round_up(shape[-1], LANES)
    block = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return _within(block, shape, dtype)


def staggered(columns: int, itemsize: int) -> int:
    """Round a row up to an odd number of cache lines, so that a column spreads over the cache."""
    line = CACHE_LINE // itemsize
    return (-(-columns // line) | 1) * line


def fresh(like: Tensor, *shape: int) -> Tensor:
    """Return an empty float tensor on the CPU like this one, with another shape if one is given."""
    shape = shape or like.shape
    size = math.prod(shape) * like.itemsize
    if size < _KEPT_BYTES.start:
        return like.new_empty(shape)
    # NumPy also asks for huge pages, which make the blocks that are too large to keep cheap.
    block = _block(size + CACHE_LINE)
    array = _within(block, shape, f"f{like.itemsize}")
    if size in _KEPT_BYTES:
        # The tensor's storage holds `array`, which so outlives every view of it.
        weakref.finalize(array, _spare.append, block)
    return torch.from_numpy(array)


def transposed(matrices: Array) -> Array:
    """Swap the last two axes in a copy. Torch is quicker on many matrices, and NumPy on few."""
    if matrices.nbytes < _KEPT_BYTES.start:
        return np.ascontiguousarray(matrices.swapaxes(-1, -2))
    tensor = torch.from_numpy(matrices)
    return fresh(tensor).copy_(tensor.mT).numpy()


def _block(size: int) -> Array:
    for _ in range(len(_spare)):
        with suppress(IndexError):  # another thread may have taken the last
            if size <= len(block := _spare.pop()) <= 2 * size:
                return block
            _spare.appendleft(block)
    return np.empty(size, np.uint8)


def _within(block: Array, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    address = ctypes.addressof(ctypes.c_char.from_buffer(block.data))
    return np.ndarray(shape, dtype, block, -address % CACHE_LINE)
