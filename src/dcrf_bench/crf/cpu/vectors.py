"""A SIMD vector type for Numba, as wide as the host's registers.

A vector has `LANES` elements whatever its type, so a float64 vector takes two registers. The four
operators work on vectors and on scalars beside them. Loads and stores stop at the end of a row.
Nothing here is fast-math: infinities keep their meaning, and sums keep their order.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

from dcrf_bench.crf.cpu.compiling import intrinsic

_TARGET = os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features())
_FEATURES = _TARGET.split(",")
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 16 if "+sse2" in _FEATURES and "+avx512f" not in _FEATURES else 32
LANES = REGISTER_BYTES // 4

_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def broadcast(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    single = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(single, empty, ir.VectorType(_INT32, lanes)(None))


def constant(like: Any, value: float) -> Any:
    return like.type([value] * like.type.count)


def call(builder: Any, name: str, *operands: Any) -> Any:
    """An elementwise LLVM intrinsic."""
    kind = operands[0].type
    signature = ir.FunctionType(kind, [kind] * len(operands))
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def greater_of(builder: Any, left: Any, right: Any) -> Any:
    """One instruction on x86, unlike `llvm.maxnum`. A NaN on the left gives the right."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def convert(builder: Any, vector: Any, kind: Any) -> Any:
    if vector.type == kind:
        return vector
    return (builder.fpext if kind.element == ir.DoubleType() else builder.fptrunc)(vector, kind)


def _as_vector(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    if isinstance(source, Vector):
        return convert(builder, value, context.get_value_type(target))
    return broadcast(builder, context.cast(builder, value, source, target.dtype))


def _elementwise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of two operands, in the widest type of those that are vectors."""

    @intrinsic
    def function(_: Any, left: Any, right: Any) -> Any:
        result = Vector(max(side.dtype for side in (left, right) if isinstance(side, Vector)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            sides = zip(values, signature.args, strict=True)
            return emit(builder, *(_as_vector(context, builder, *side, result) for side in sides))

        return result(left, right), generate

    return function


def _define_operator(symbol: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    function = _elementwise(emit)

    @overload(symbol, strict=False)
    def on_vectors(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: function(left, right)
        return None


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)

maximum = _elementwise(greater_of)


@_elementwise
def flush(builder: Any, vector: Any, floor: Any) -> Any:
    """0 where the magnitude is below `floor`."""
    small = builder.fcmp_ordered("<", call(builder, "fabs", vector), floor)
    return builder.select(small, constant(vector, 0), vector)


@_elementwise
def normal_product(builder: Any, left: Any, right: Any) -> Any:
    """The product, or 0 where it would be subnormal; no subnormal is formed to find that out."""
    wide = left.type.element == ir.DoubleType()
    tiny = float(np.finfo(np.float64 if wide else np.float32).tiny)
    sizes = (call(builder, "fabs", side) for side in (left, right))
    raised = call(builder, "fmuladd", *sizes, constant(left, tiny))
    small = builder.fcmp_ordered("<=", raised, constant(left, 2 * tiny))
    return builder.fmul(builder.select(small, constant(left, 0), left), right)


def _reduction(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """A function that folds a vector's halves together until one lane is left."""

    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (folded,) = values
            while (half := folded.type.count // 2) > 0:
                low, high = (ir.VectorType(_INT32, half)([*range(i, i + half)]) for i in (0, half))
                halves = (builder.shuffle_vector(folded, folded, lanes) for lanes in (low, high))
                folded = emit(builder, *halves)
            return builder.extract_element(folded, _INT32(0))

        return vector.dtype(vector), generate

    return function


largest = _reduction(greater_of)
total = _reduction(ir.IRBuilder.fadd)


@intrinsic
def any_above(_: Any, vector: Any, bound: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bounds = _as_vector(context, builder, values[1], bound, vector)
        bits = builder.bitcast(builder.fcmp_ordered(">", values[0], bounds), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, bound), generate


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, in the element type of the array `like`."""
    result = Vector(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], value, result)

    return result(value, like), generate


class _Window:
    """The lanes of a contiguous row from `start` on, some of which may lie past its end."""

    def __init__(self, context: Any, builder: Any, row_type: Any, row: Any, start: Any) -> None:
        array = context.make_array(row_type)(context, builder, row)
        self.builder, self.alignment = builder, row_type.dtype.bitwidth // 8
        self.kind = context.get_value_type(Vector(row_type.dtype))
        self.pointer = builder.bitcast(builder.gep(array.data, [start]), self.kind.as_pointer())
        self.room = builder.sub(builder.extract_value(array.shape, 0), start)
        self.is_whole = builder.icmp_signed(">=", self.room, self.room.type(LANES))

    def mask(self) -> Any:
        room = broadcast(self.builder, self.builder.trunc(self.room, _INT32))
        return self.builder.icmp_signed("<", room.type([*range(LANES)]), room)

    def masked(self, action: str, result: Any, *operands: Any) -> Any:
        name = f"llvm.masked.{action}.v{LANES}{self.kind.element.intrinsic_name}.p0"
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, operands)


@intrinsic
def load(_: Any, row: Any, start: Any, beyond: Any) -> Any:
    """`row[start : start + LANES]`, with `beyond` in the lanes past its end."""
    result = Vector(row.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        window = _Window(context, builder, row, values[0], values[1])
        loaded = cgutils.alloca_once(builder, window.kind)
        with builder.if_else(window.is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(window.pointer, align=window.alignment), loaded)
            with part:
                rest = _as_vector(context, builder, values[2], beyond, result)
                operands = window.pointer, _INT32(window.alignment), window.mask(), rest
                builder.store(window.masked("load", window.kind, *operands), loaded)
        return builder.load(loaded)

    return result(row, types.intp, beyond), generate


@intrinsic
def store(_: Any, row: Any, start: Any, value: Any) -> Any:
    """`row[start : start + LANES] = value`, for a vector or a scalar."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        window = _Window(context, builder, row, values[0], values[1])
        vector = _as_vector(context, builder, values[2], value, Vector(row.dtype))
        with builder.if_else(window.is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(vector, window.pointer, align=window.alignment)
            with part:
                operands = vector, window.pointer, _INT32(window.alignment), window.mask()
                window.masked("store", ir.VoidType(), *operands)

    return types.none(row, types.intp, value), generate
