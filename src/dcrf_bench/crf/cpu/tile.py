"""Matrix products by a register tile, for (+, ×) and for (max, +).

The tile keeps `ROWS` × `VECTORS` registers of the result while it walks down one *panel*, a strip
of columns of the right matrix. Each element is summed in the same order wherever it falls in a
tile, so results do not depend on how rows are shared among threads.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from torch import Tensor

from dcrf_bench.crf.cpu.compiling import Array, helper, intrinsic
from dcrf_bench.crf.cpu.vectors import REGISTER_BYTES, REGISTERS, broadcast, call, greater_of

ROWS = 4
VECTORS = 3 if REGISTERS == 16 else 4  # leaves registers for one row of the panel and a broadcast
PANEL_BYTES = VECTORS * REGISTER_BYTES


def panels_of(matrix: Tensor) -> Tensor:
    """A (panels, rows, panel width) view of a matrix that is a whole number of panels wide."""
    return matrix.unflatten(1, (-1, PANEL_BYTES // matrix.element_size())).transpose(0, 1)


class _Matrix:
    """Addresses in a two-dimensional array, for generated code."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self.builder, self.array_type, self.array = builder, array_type, array
        self.context, self.itemsize = context, array_type.dtype.bitwidth // 8
        self.lanes = REGISTER_BYTES // self.itemsize
        self.shape = cgutils.unpack_tuple(builder, array.shape)

    def element(self, row: Any, column: Any) -> Any:
        indices = [row, column]
        return cgutils.get_item_pointer(
            self.context, self.builder, self.array_type, self.array, indices
        )

    def register(self, row: Any, index: int) -> Any:
        """The address of a row's `index`-th register. Rows must be contiguous."""
        first = self.element(row, row.type(0))
        kind = ir.VectorType(self.context.get_value_type(self.array_type.dtype), self.lanes)
        return self.builder.gep(self.builder.bitcast(first, kind.as_pointer()), [row.type(index)])

    def load(self, row: Any, index: int) -> Any:
        return self.builder.load(self.register(row, index), align=self.itemsize)


Accumulate = Callable[[Any, Any, Any, Any], Any]


def _emit_tile(
    builder: Any, accumulate: Accumulate, left: _Matrix, panel: _Matrix, out: _Matrix, vectors: int
) -> None:
    depth = panel.shape[0]
    rows = [depth.type(row) for row in range(ROWS)]
    tile = [
        [cgutils.alloca_once_value(builder, out.load(row, index)) for index in range(vectors)]
        for row in rows
    ]
    with cgutils.for_range(builder, depth) as loop:
        rights = [panel.load(loop.index, index) for index in range(vectors)]
        for row, cells in zip(rows, tile, strict=True):
            factor = broadcast(builder, builder.load(left.element(row, loop.index)), out.lanes)
            for right, cell in zip(rights, cells, strict=True):
                builder.store(accumulate(builder, factor, right, builder.load(cell)), cell)
    for row, cells in zip(rows, tile, strict=True):
        for index, cell in enumerate(cells):
            builder.store(builder.load(cell), out.register(row, index), align=out.itemsize)


def _product(accumulate: Accumulate) -> Any:
    @intrinsic
    def tile(_: Any, left: Any, panel: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            left, panel, out = (
                _Matrix(context, builder, *argument)
                for argument in zip(signature.args, values, strict=True)
            )
            # The last panel may be narrower than the others.
            width = out.shape[1]
            for vectors in range(1, VECTORS + 1):
                with builder.if_then(
                    builder.icmp_signed("==", width, width.type(vectors * out.lanes))
                ):
                    _emit_tile(builder, accumulate, left, panel, out, vectors)

        return types.none(left, panel, out), generate

    @helper
    def product(left: Array, panels: Array, out: Array) -> None:
        """Accumulate into `out`, which is whole tiles high and whole registers wide."""
        width = panels.shape[2]
        for index in range(len(panels)):
            columns = out[:, index * width : (index + 1) * width]
            for row in range(0, len(out), ROWS):
                tile(left[row:], panels[index], columns[row:])

    return product


sum_product = _product(lambda builder, a, b, sums: call(builder, "fmuladd", a, b, sums))
max_plus = _product(lambda builder, a, b, best: greater_of(builder, best, builder.fadd(a, b)))
