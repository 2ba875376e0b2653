"""These products run over a graph's slots, for (+, ×) and (max, +), as `tile`'s do over a matrix.

Up to `ROWS` rows share each slot's weights and places. A row is summed in the same order with or
without the others, so results do not depend on how rows are shared among threads.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle
from typing import Any

from numba import types
from numba.core import cgutils

from dcrf_bench.crf.cpu.compiling import intrinsic
from dcrf_bench.crf.cpu.slots import NEIGHBOURS, SHARED, WAYS, Slots
from dcrf_bench.crf.cpu.tile import ROWS, Accumulate, Matrix, add_max, multiply_add
from dcrf_bench.crf.cpu.vectors import LANES, Vector, broadcast, gathered, greater_of

# Rows of pairs that are added to their sums at once. Weights that vary take one move at a time.
DEPTH, MOVE_DEPTH = 8, 2
_index = cgutils.intp_t


class _SlotCode:
    """This generates code for one vector's slots, given `(slots, at, j, sources, own, table)`.

    `at` is where the vector's bounds begin. Then come rows of sources, as many rows that hold the
    vector, and rows with a vector for each slot or pattern.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        slots, self.builder, self.at, self.j = signature.args[0], builder, values[1], values[2]

        def data_of(name: str) -> Any:
            field = Slots._fields.index(name)
            if slots[field] == types.none:
                return None
            value = builder.extract_value(values[0], field)
            return context.make_array(slots[field])(context, builder, value).data

        self.bounds, self.reads, self.scattered, self.patterns, self.runs = map(
            data_of, ("bounds", "reads", "scattered", "patterns", "runs")
        )
        self.sources, self.own, self.table = (
            Matrix(context, builder, signature.args[index], values[index]) for index in (3, 4, 5)
        )
        self.vector = context.get_value_type(Vector(signature.args[5].dtype))

    def rows(self, matrix: Matrix, indices: Iterable[Any], vectors: int = 1) -> list[Any]:
        """Return pointers to some rows. Each further vector of a run counts as another row."""
        kind, builder = matrix.element.as_pointer(), self.builder
        rows = [builder.bitcast(matrix.row(index), kind) for index in indices]
        return [builder.gep(row, [_index(n * LANES)]) for row in rows for n in range(vectors)]

    def when(self, value: Any, count: int) -> Any:
        return self.builder.if_then(self.builder.icmp_signed("==", value, _index(count)))

    def run(self) -> Any:
        """Return how many vectors, from this one on, are to be done now."""
        vector = self.builder.sdiv(self.j, _index(LANES))
        return self._integer(self.runs, vector) if self.runs else _index(1)

    def load(self, row: Any, start: Any) -> Any:
        return self.builder.load(self._address(row, start), align=self.own.itemsize)

    def store(self, row: Any, start: Any, value: Any) -> None:
        self.builder.store(value, self._address(row, start), align=self.own.itemsize)

    def each_slot(self, rows: list[Any], body: Callable[[Any, list[Any]], None]) -> None:
        """Call `body` with the start of each slot's vector in the table, and with its sources."""
        builder = self.builder
        edges = [self._integer(self.bounds, builder.add(self.at, _index(n))) for n in range(4)]
        for way in WAYS:
            with cgutils.for_range(builder, edges[way + 1], edges[way]) as loop:
                start = self._integer(self.reads, loop.index)
                if way == NEIGHBOURS:
                    found = [self.load(row, start) for row in rows]
                elif way == SHARED:
                    found = [
                        broadcast(builder, builder.load(builder.gep(row, [start]))) for row in rows
                    ]
                else:
                    found = gathered(builder, rows, builder.gep(self.scattered, [start]))
                row = self._integer(self.patterns, loop.index) if self.patterns else loop.index
                body(builder.mul(row, _index(LANES)), found)

    def _address(self, row: Any, start: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(row, [start]), self.vector.as_pointer())

    def _integer(self, array: Any, index: Any) -> Any:
        return self.builder.sext(self.builder.load(self.builder.gep(array, [index])), _index)


def _product(accumulate: Accumulate, join: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(code: _SlotCode, indices: list[Any], vectors: int, start: Any) -> None:
        builder, own = code.builder, code.rows(code.own, indices, vectors)
        tables = code.rows(code.table, indices if code.patterns else [_index(0)])
        # Two sums take turns, so that a row alone waits less for its last addition.
        sums = [[cgutils.alloca_once_value(builder, start) for _ in range(2)] for _ in own]

        def body(at: Any, sources: list[Any]) -> None:
            loaded = [code.load(table, at) for table in tables]
            for source, (older, newer), weights in zip(sources, sums, cycle(loaded)):
                found = accumulate(builder, source, weights, builder.load(older))
                builder.store(builder.load(newer), older)
                builder.store(found, newer)

        code.each_slot(code.rows(code.sources, indices, vectors), body)
        for row, pair in zip(own, sums, strict=True):
            code.store(row, code.j, join(builder, *map(builder.load, pair)))

    @intrinsic
    def product(
        _: Any, slots: Any, at: Any, j: Any, sources: Any, out: Any, weights: Any, start: Any
    ) -> Any:
        """Write the vector from j of `out`, which has one row or `ROWS`. Sums begin at `start`."""

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            code, begin = (
                _SlotCode(context, builder, signature, values),
                broadcast(builder, values[6]),
            )
            for count in (1, ROWS):
                with code.when(code.run(), 1), code.when(code.own.shape[0], count):
                    emit(code, [*map(_index, range(count))], 1, begin)
            if code.runs:
                with (
                    code.when(code.run(), ROWS),
                    cgutils.for_range(builder, code.own.shape[0]) as row,
                ):
                    emit(code, [row.index], ROWS, begin)

        return types.none(
            slots, types.intp, types.intp, sources, out, weights, weights.dtype
        ), generate

    return product


@intrinsic
def add_pairs(_: Any, slots: Any, at: Any, j: Any, sources: Any, targets: Any, sums: Any) -> Any:
    """Add sources times targets, over all rows of each, to the slots of the vector from j."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = _SlotCode(context, builder, signature, values)
        indices = [*map(_index, range(MOVE_DEPTH if code.patterns else DEPTH))]
        (table,) = code.rows(code.table, indices[:1])

        def body(factors: list[Any], at: Any, found: list[Any]) -> None:
            total = code.load(table, at)
            for source, factor in zip(found, factors, strict=True):
                total = multiply_add(builder, source, factor, total)
            code.store(table, at, total)

        for vectors in (1, ROWS) if code.runs else (1,):
            with code.when(code.run(), vectors):
                factors = [code.load(row, code.j) for row in code.rows(code.own, indices, vectors)]
                code.each_slot(code.rows(code.sources, indices, vectors), partial(body, factors))

    return types.none(slots, types.intp, types.intp, sources, targets, sums), generate


slot_sums = _product(multiply_add, lambda builder, left, right: builder.fadd(left, right))
slot_maxima = _product(add_max, greater_of)
