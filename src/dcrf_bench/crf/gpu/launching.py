"""This module says how large a program is, and starts it."""

from dataclasses import dataclass
from typing import Any, Self

import torch
import triton
from torch import Tensor

_NARROWEST = 16  # narrower rows would only be more kernels to compile
_TILE_BYTES = 16 * 1024
# Eight tiles are half of a multiprocessor's registers. With as many, the log step would spill.
_KEPT_TILES = {"products": 8, "best": 8, "log": 4}
_FEWEST_ROWS_TO_KEEP = 8
_MOST_WARPS = 8  # with more, a thread could not have its full 255 registers
_WARP_BYTES = _TILE_BYTES // _MOST_WARPS


@dataclass(frozen=True)
class Tiling:
    """A program works on tiles of whole rows, so that a sum over states never leaves it."""

    width: int  # the states, padded to a power of two
    rows: int
    warps: int

    @classmethod
    def of(cls, scores: Tensor) -> Self:
        width = max(1 << (scores.shape[2] - 1).bit_length(), _NARROWEST)
        row_bytes = width * scores.dtype.itemsize
        rows = min(max(_TILE_BYTES // row_bytes, 1), width)
        warps = min(max(rows * row_bytes // _WARP_BYTES, 1), _MOST_WARPS)
        return cls(width, rows, warps)

    def kept(self, step: str) -> int:
        """Return how many tiles of the transitions stay in registers for a whole sweep."""
        # A long row needs the registers itself, and a few tiles would be little of its matrix.
        most = _KEPT_TILES[step] if self.rows >= _FEWEST_ROWS_TO_KEEP else 1
        return min(self.width // self.rows, most)


def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any, step: str | None = None) -> None:
    """Run a kernel. Its first argument is shaped like the scores, and sets device and tiling."""
    scores = arguments[0]
    if not (scores.is_cuda or triton.knobs.runtime.interpret):
        raise ValueError(
            f"the Triton backend needs CUDA tensors, got {scores.device}; "
            "to run it on the CPU, start Python with TRITON_INTERPRET=1"
        )
    with torch.cuda.device_of(scores):
        kernel[grid](*arguments, **options(kernel, scores, step))


def options(kernel: Any, scores: Tensor, step: str | None) -> dict[str, object]:
    tiling = Tiling.of(scores)
    constants: dict[str, object] = {"WIDTH": tiling.width}
    if "ROWS" in kernel.arg_names:
        constants["ROWS"] = tiling.rows
    if step:
        constants |= {"STEP": step, "KEPT": tiling.kept(step)}
    return constants | {
        "num_warps": tiling.warps,
        # No load may be moved to an earlier turn of a loop, ahead of the store that it reads.
        "num_stages": 1,
        # A value less its maximum must be exactly 0, which holds if all copies round alike.
        "enable_fp_fusion": False,
    }
