"""These matrix products work by a register tile, for (+, ×) and for (max, +).

The tile keeps up to `ROWS` rows of the result in registers while it walks down one *panel*, a strip
of columns of the right matrix. Each element is summed in the same order wherever it falls in a
tile, so results do not depend on how rows are shared among threads.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from dcrf_bench.crf.cpu.compiling import Array, helper, intrinsic
from dcrf_bench.crf.cpu.memory import aligned, round_up
from dcrf_bench.crf.cpu.vectors import LANES, REGISTER_BYTES, REGISTERS, broadcast, call, greater_of

ROWS = 4
# The width of a panel. Beside the tile, the registers must hold one row of the panel and a
# broadcast, and for (max, +) the sum that is about to be compared.
SUM_BYTES = REGISTER_BYTES * (3 if REGISTERS == 16 else 4)
MAX_BYTES = REGISTER_BYTES * (2 if REGISTERS == 16 else 4)


def panel_count(states: int, panel_bytes: int, itemsize: int) -> int:
    return -(-round_up(states, LANES) * itemsize // panel_bytes)


def empty_panels(states: int, panel_bytes: int, dtype: DTypeLike) -> Array:
    """Make room for a square matrix as (panels, rows, panel width), each panel in one piece."""
    itemsize = np.dtype(dtype).itemsize
    count = panel_count(states, panel_bytes, itemsize)
    return aligned(count, states, panel_bytes // itemsize, dtype=dtype)


class Matrix:
    """This is a two-dimensional array in generated code. Its offsets are in bytes."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self.builder, self.itemsize = builder, array_type.dtype.bitwidth // 8
        self.element = context.get_value_type(array_type.dtype)
        self.register = ir.VectorType(self.element, REGISTER_BYTES // self.itemsize)
        self.data = builder.bitcast(array.data, cgutils.voidptr_t)
        self.shape = cgutils.unpack_tuple(builder, array.shape)
        self.strides = cgutils.unpack_tuple(builder, array.strides)
        if array_type.layout != "A":  # a constant stride needs no register of its own
            self.strides[array_type.layout == "C"] = cgutils.intp_t(self.itemsize)

    def row(self, index: Any) -> Any:
        return self.builder.gep(self.data, [self.builder.mul(index, self.strides[0])])

    def scalar(self, row: Any, column: Any) -> Any:
        address = self.builder.gep(row, [self.builder.mul(column, self.strides[1])])
        return self.builder.load(self.builder.bitcast(address, self.element.as_pointer()))

    def address(self, row: Any, register: int) -> Any:
        """Return the address of one register of a contiguous row."""
        first = self.builder.bitcast(row, self.register.as_pointer())
        return self.builder.gep(first, [cgutils.intp_t(register)])

    def load(self, row: Any, register: int) -> Any:
        return self.builder.load(self.address(row, register), align=self.itemsize)


Accumulate = Callable[[Any, Any, Any, Any], Any]


def _emit_tile(
    builder: Any,
    accumulate: Accumulate,
    left: Matrix,
    panel: Matrix,
    out: Matrix,
    height: int,
    width: int,
) -> None:
    lefts, outs = ([side.row(cgutils.intp_t(i)) for i in range(height)] for side in (left, out))
    tile = [
        [cgutils.alloca_once_value(builder, out.load(row, index)) for index in range(width)]
        for row in outs
    ]
    with cgutils.for_range(builder, panel.shape[0]) as loop:
        rights = [panel.load(panel.row(loop.index), index) for index in range(width)]
        for row, cells in zip(lefts, tile, strict=True):
            factor = broadcast(builder, left.scalar(row, loop.index), out.register.count)
            for right, cell in zip(rights, cells, strict=True):
                builder.store(accumulate(builder, factor, right, builder.load(cell)), cell)
    for row, cells in zip(outs, tile, strict=True):
        for index, cell in enumerate(cells):
            builder.store(builder.load(cell), out.address(row, index), align=out.itemsize)


def _product(accumulate: Accumulate, panel_bytes: int) -> Any:
    registers = panel_bytes // REGISTER_BYTES

    @intrinsic
    def tile(_: Any, left: Any, row: Any, panel: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            left, panel, out = (
                Matrix(context, builder, signature.args[index], values[index])
                for index in (0, 2, 3)
            )
            left.data = left.row(values[1])
            # Tiles at the edges of the result are smaller, and each size has its own loop.
            rows, columns = out.shape
            for height, width in itertools.product(range(ROWS, 0, -1), range(registers, 0, -1)):
                fits = builder.and_(
                    builder.icmp_signed("==", rows, rows.type(height)),
                    builder.icmp_signed("==", columns, columns.type(width * out.register.count)),
                )
                with builder.if_then(fits):
                    _emit_tile(builder, accumulate, left, panel, out, height, width)

        return types.none(left, types.intp, panel, out), generate

    @helper
    def product(left: Array, panels: Array, out: Array) -> None:
        """Accumulate into `out`, which is whole registers wide."""
        width = panels.shape[2]
        for index in range(len(panels)):
            columns = out[:, index * width : (index + 1) * width]
            for row in range(0, len(out), ROWS):
                tile(left, row, panels[index], columns[row : row + ROWS])

    return product


def multiply_add(builder: Any, left: Any, right: Any, sums: Any) -> Any:
    return call(builder, "fmuladd", left, right, sums)


def add_max(builder: Any, left: Any, right: Any, best: Any) -> Any:
    return greater_of(builder, best, builder.fadd(left, right))


sum_product, max_plus = _product(multiply_add, SUM_BYTES), _product(add_max, MAX_BYTES)
