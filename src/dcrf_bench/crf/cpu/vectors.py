"""A SIMD vector type for Numba, as wide as the host's registers.

A vector has `LANES` elements whatever its type, so a float64 vector takes two registers. The four
operators work on vectors and on scalars beside them. Nothing here is fast-math: infinities keep
their meaning, and sums keep their order.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from dcrf_bench.crf.cpu.compiling import intrinsic

try:
    _TARGET = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
except RuntimeError:  # LLVM cannot tell on some ARM machines
    _TARGET = ""
_FEATURES = _TARGET.split(",")
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
REGISTERS = 16 if "+sse2" in _FEATURES and "+avx512f" not in _FEATURES else 32
LANES = REGISTER_BYTES // 4
CACHE_LINE = 64  # bytes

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


def as_vector(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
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
            return emit(builder, *(as_vector(context, builder, *side, result) for side in sides))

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


@intrinsic
def where_above(_: Any, left: Any, right: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `left > right`, and `other` in the rest. All are of one type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return chosen(left, right, chosen, other), generate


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
def lanes_above(_: Any, vector: Any, bound: Any) -> Any:
    """An integer with a bit set for each lane above `bound`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bounds = as_vector(context, builder, values[1], bound, vector)
        bits = builder.bitcast(builder.fcmp_ordered(">", values[0], bounds), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(vector, bound), generate


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """A scalar in every lane, or a vector's own lanes, in the element type of `like`."""
    result = Vector(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_vector(context, builder, values[0], value, result)

    return result(value, like), generate


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """The vector in float64."""
    result = Vector(types.float64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_vector(context, builder, values[0], vector, result)

    return result(vector), generate
