"""This module gives Numba a SIMD vector type, as wide as the host's registers.

A vector has `LANES` elements whatever its type, so a float64 vector takes two registers. The four
operators work on vectors and on scalars beside them. Nothing here is fast-math: infinities keep
their meaning, and sums keep their order.
"""

import math
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from dcrf_bench.crf.cpu.compiling import INLINED, intrinsic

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
    """Call an elementwise LLVM intrinsic."""
    kind = operands[0].type
    signature = ir.FunctionType(kind, [kind] * len(operands))
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def greater_of(builder: Any, left: Any, right: Any) -> Any:
    """Pick the greater in one x86 instruction, unlike `llvm.maxnum`. A NaN gives the right."""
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
    """Return a function of two operands, in the widest type of those that are vectors."""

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

    @overload(symbol, jit_options=INLINED, strict=False)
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
    """Pick `chosen` in the lanes where `left > right`, and else `other`. All are of one type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return chosen(left, right, chosen, other), generate


@_elementwise
def flush(builder: Any, vector: Any, floor: Any) -> Any:
    """Put 0 where the magnitude is below `floor`."""
    small = builder.fcmp_ordered("<", call(builder, "fabs", vector), floor)
    return builder.select(small, constant(vector, 0), vector)


@_elementwise
def normal_product(builder: Any, left: Any, right: Any) -> Any:
    """Multiply, with 0 where the product would be subnormal. No subnormal is ever formed."""
    wide = left.type.element == ir.DoubleType()
    tiny = float(np.finfo(np.float64 if wide else np.float32).tiny)
    sizes = (call(builder, "fabs", side) for side in (left, right))
    raised = call(builder, "fmuladd", *sizes, constant(left, tiny))
    small = builder.fcmp_ordered("<=", raised, constant(left, 2 * tiny))
    return builder.fmul(builder.select(small, constant(left, 0), left), right)


def _reduction(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Return a function that folds a vector's halves together until one lane is left."""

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
    """Return an integer with a bit set for each lane above `bound`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bounds = as_vector(context, builder, values[1], bound, vector)
        bits = builder.bitcast(builder.fcmp_ordered(">", values[0], bounds), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(vector, bound), generate


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """Put a scalar in every lane, or convert a vector, in the element type of `like`."""
    result = Vector(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_vector(context, builder, values[0], value, result)

    return result(value, like), generate


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """Return the vector in float64."""
    result = Vector(types.float64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_vector(context, builder, values[0], vector, result)

    return result(vector), generate


# `load` and `store` stop at the end of a row. `get` and `put` are for scratch rows, which hold
# whole vectors, and so need not check.


class _Window:
    """This is the lanes of a contiguous row from `start` on. Some may lie past its end."""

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
    """Return `row[start : start + LANES]`, with `beyond` in the lanes past its end."""
    result = Vector(row.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        window = _Window(context, builder, row, values[0], values[1])
        loaded = cgutils.alloca_once(builder, window.kind)
        with builder.if_else(window.is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(window.pointer, align=window.alignment), loaded)
            with part:
                rest = as_vector(context, builder, values[2], beyond, result)
                operands = window.pointer, _INT32(window.alignment), window.mask(), rest
                builder.store(window.masked("load", window.kind, *operands), loaded)
        return builder.load(loaded)

    return result(row, types.intp, beyond), generate


@intrinsic
def store(_: Any, row: Any, start: Any, value: Any) -> Any:
    """Set `row[start : start + LANES]` to a vector or a scalar."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        window = _Window(context, builder, row, values[0], values[1])
        vector = as_vector(context, builder, values[2], value, Vector(row.dtype))
        with builder.if_else(window.is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(vector, window.pointer, align=window.alignment)
            with part:
                operands = vector, window.pointer, _INT32(window.alignment), window.mask()
                window.masked("store", ir.VoidType(), *operands)

    return types.none(row, types.intp, value), generate


@intrinsic
def get(_: Any, row: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        window = _Window(context, builder, row, values[0], values[1])
        return builder.load(window.pointer, align=window.alignment)

    return Vector(row.dtype)(row, types.intp), generate


def gathered(builder: Any, rows: list[Any], places: Any) -> list[Any]:
    """Generate code for a vector from each row. Single loads beat most processors' gather."""
    vectors = []
    at = [builder.load(builder.gep(places, [_INT32(lane)])) for lane in range(LANES)]
    for row in rows:
        elements = [builder.load(builder.gep(row, [place])) for place in at]
        vector = ir.Constant(ir.VectorType(elements[0].type, LANES), ir.Undefined)
        for lane, element in enumerate(elements):
            vector = builder.insert_element(vector, element, _INT32(lane))
        vectors.append(vector)
    return vectors


@intrinsic
def gather(_: Any, row: Any, places: Any, start: Any) -> Any:
    """Return `row[places[start : start + LANES]]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, indices = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip((row, places), values, strict=False)
        )
        return gathered(builder, [data], builder.gep(indices, [values[2]]))[0]

    return Vector(row.dtype)(row, places, types.intp), generate


@intrinsic
def put(_: Any, row: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        window = _Window(context, builder, row, values[0], values[1])
        vector = as_vector(context, builder, values[2], value, Vector(row.dtype))
        builder.store(vector, window.pointer, align=window.alignment)

    return types.none(row, types.intp, value), generate


@intrinsic
def prefetch(_: Any, row: Any, start: Any) -> Any:
    """Ask for the cache line of `row[start]`, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(context.make_array(row)(context, builder, values[0]).data, values[1:])
        operands = builder.bitcast(address, cgutils.voidptr_t), *map(_INT32, (0, 2, 1))  # read, L2
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, operands)

    return types.none(row, types.intp), generate


# `exp2` and `log2` carry an extra power of two in the exponent, where it is exact. Only that field
# needs the wide type, so float32 inputs get the range of float64 at little extra cost.
# Terms for an error below half an ulp, by the width of the type.
_EXP_TERMS = {32: 8, 64: 14}
_LOG_TERMS = {32: 5, 64: 11}


class _Format:
    """This holds the bit layout of a float type."""

    def __init__(self, context: Any, dtype: Any) -> None:
        info = np.finfo(dtype.name)
        self.fraction_bits, self.bias = info.nmant, info.maxexp - 1
        self.floats = context.get_value_type(Vector(dtype))
        self.integers = ir.VectorType(ir.IntType(dtype.bitwidth), LANES)
        self.root_half = int(np.array(math.sqrt(0.5), info.dtype).view(f"i{info.bits // 8}"))


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    result = constant(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = call(builder, "fmuladd", result, x, constant(x, coefficient))
    return result


@intrinsic
def exp2(_: Any, x: Any, lift: Any, like: Any) -> Any:
    """Return `2 ** (x + lift)` in the type of `like`, or 0 for NaN and near the subnormals."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power, lifts = values[0], broadcast(builder, values[1])
        wide = _Format(context, like.dtype)
        lowest = builder.sitofp(builder.sub(constant(lifts, 1 - wide.bias), lifts), power.type)
        in_range = builder.fcmp_ordered(">", power, lowest)
        power = builder.select(in_range, power, constant(power, 0))

        whole = call(builder, "rint", power)
        terms = range(_EXP_TERMS[x.dtype.bitwidth])
        taylor = [math.log(2) ** k / math.factorial(k) for k in terms]
        fraction = _polynomial(builder, builder.fsub(power, whole), taylor)

        exponent = builder.add(builder.fptosi(whole, lifts.type), lifts)
        exponent = builder.add(exponent, constant(lifts, wide.bias))
        exponent = builder.select(in_range, exponent, constant(lifts, 0))
        exponent = builder.zext(exponent, wide.integers)
        scale = builder.shl(exponent, constant(exponent, wide.fraction_bits))
        fraction = convert(builder, fraction, wide.floats)
        return builder.fmul(fraction, builder.bitcast(scale, wide.floats))

    return Vector(like.dtype)(x, types.int32, like), generate


@intrinsic
def log2(_: Any, x: Any, lift: Any, like: Any) -> Any:
    """Return `log2(x) - lift` in the type of the array `like`. It is finite even for 0."""
    result = Vector(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide, narrow = _Format(context, x.dtype), context.get_value_type(result)
        bits, lifts = builder.bitcast(values[0], wide.integers), broadcast(builder, values[1])

        # Split x into 2^exponent and a mantissa from √½ to √2.
        places = constant(bits, wide.fraction_bits)
        exponent = builder.ashr(builder.sub(bits, constant(bits, wide.root_half)), places)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, places)), wide.floats)
        mantissa = convert(builder, mantissa, narrow)
        exponent = builder.sitofp(builder.sub(builder.trunc(exponent, lifts.type), lifts), narrow)

        # ln m = 2 artanh z, for z = (m - 1) / (m + 1).
        one = constant(mantissa, 1)
        z = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
        series = [2 / math.log(2) / (2 * k + 1) for k in range(_LOG_TERMS[like.dtype.bitwidth])]
        quotient = _polynomial(builder, builder.fmul(z, z), series)
        return call(builder, "fmuladd", z, quotient, exponent)

    return result(x, types.int32, like), generate
