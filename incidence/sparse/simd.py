"""Vectors for numba kernels: a few LLVM operations, which compile for any processor.

A vector is two registers wide. Wherever a vector is expected, a number stands for a vector
full of it. `load` and `store` check no bounds: rows are padded to whole vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 128 if "+avx512f" in _FEATURES else 64


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for VECTOR_BYTES of numbers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


register_model(Vector)(_VectorModel)


def _operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(definition)
    return compiled


def _shuffle(builder: Any, value: Any, picks: Any, then: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks))
    return builder.shuffle_vector(value, then or value, mask)


def _add_neighbours(builder: Any, value: Any, then: Any = None) -> Any:
    count = value.type.count * (2 if then else 1)
    return builder.add(*(_shuffle(builder, value, range(i, count, 2), then) for i in (0, 1)))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, vector.dtype)
    empty = ir.Constant(context.get_value_type(vector), None)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * vector.count)


def _vector_among(*kinds: Any) -> Vector | None:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        vector = signature.return_type
        return emit(builder, *(_spread(context, builder, *pair, vector) for pair in pairs))

    return generate


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _vector_among(left, right))
    generate = _lanewise(lambda builder, *pair: getattr(builder, instruction)(*pair))
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *kinds)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    array_type, index_type = signature.args[:2]
    several = isinstance(index_type, types.BaseTuple)
    parts = cgutils.unpack_tuple(builder, values[1]) if several else [values[1]]
    pairs = zip(parts, index_type if several else [index_type], strict=True)
    index = [context.cast(builder, *pair, types.intp) for pair in pairs]
    array = context.make_array(array_type)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, kind.as_pointer())


def _call(builder: Any, name: str, vector: Vector, result: Any, operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    name = "llvm." + name.format(f"v{vector.count}f{vector.dtype.bitwidth}")
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        low, high = range(half), range(half, 2 * half)
        value = combine(builder, _shuffle(builder, value, low), _shuffle(builder, value, high))
    return builder.extract_element(value, ir.IntType(32)(0))


@_operation
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's numbers a vector holds."""
    count = Vector(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@_operation
def epsilon(_: Any, array: Any) -> Any:
    """The relative spacing of the array's numbers."""
    value = float(np.finfo(array.dtype.name).eps)
    return types.float64(array), lambda context, *_: context.get_constant(types.float64, value)


@_operation
def smallest(_: Any, array: Any) -> Any:
    """The least positive number that the array holds with all its digits."""
    value = float(np.finfo(array.dtype.name).smallest_normal)
    return types.float64(array), lambda context, *_: context.get_constant(types.float64, value)


@_operation
def zero(_: Any, array: Any) -> Any:
    """The vector of zeros, of the array's precision."""
    vector = Vector(array.dtype)
    return vector(array), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, values, kind), align=1)

    return Vector(array.dtype)(array, index), generate


@_operation
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """As `load`, but only `count` numbers are read, and any other lanes are zero."""
    vector = Vector(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(vector)
        places = ir.Constant(kind, [float(lane) for lane in range(vector.count)])
        bound = _spread(context, builder, values[2], count, vector)
        mask = builder.fcmp_ordered("<", places, bound)
        address = _address(context, builder, signature, values, kind)
        operands = address, ir.IntType(32)(1), mask, ir.Constant(kind, None)
        return _call(builder, "masked.load.{}.p0", vector, kind, operands)

    return vector(array, index, count), generate


@_operation
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector from `array[index]` on. Floats are cut off if the array has integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _spread(context, builder, values[2], value, Vector(array.dtype))
        kind = ir.VectorType(context.get_value_type(array.dtype), vector.type.count)
        if kind != vector.type:
            vector = builder.fptosi(vector, kind)
        builder.store(vector, _address(context, builder, signature, values, kind), align=1)

    return types.void(array, index, value), generate


@_operation
def muladd(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left·right + addend, fused where the processor can."""
    vector: Any = _vector_among(left, right, addend)

    def emit(builder: Any, *operands: Any) -> Any:
        return _call(builder, "fmuladd.{}", vector, operands[0].type, operands)

    return vector(left, right, addend), _lanewise(emit)


@_operation
def add_products(_: Any, left: Any, right: Any, sums: Any) -> Any:
    """Add the products of 16-bit integers to 32-bit sums, two to each. It is one instruction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), left.count)
        products = builder.mul(builder.sext(values[0], kind), builder.sext(values[1], kind))
        return builder.add(_add_neighbours(builder, products), values[2])

    return sums(left, right, sums), generate


@_operation
def store_totals(_: Any, array: Any, index: Any, sums: Any) -> Any:
    """Write the sums of the lanes of 2ᵏ vectors of integers, sharing the work between them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts, half = cgutils.unpack_tuple(builder, values[2]), sums.dtype.count // 2
        halves = range(half), range(half, 2 * half)
        parts = [builder.add(*(_shuffle(builder, part, own) for own in halves)) for part in parts]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [_add_neighbours(builder, *pair) for pair in pairs]
        totals = parts[0]
        while totals.type.count > sums.count:
            totals = _add_neighbours(builder, totals)
        builder.store(totals, _address(context, builder, signature, values, totals.type), align=1)

    return types.void(array, index, sums), generate


@_operation
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`."""

    def emit(builder: Any, *operands: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *operands[:2]), *operands[2:])

    return left(left, right, then, otherwise), _lanewise(emit)


@_operation
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _fold(builder, values[0], ir.IRBuilder.fadd)

    return vector.dtype(vector), generate


@_operation
def lead(_: Any, leaders: Any, scores: Any, start: Any) -> Any:
    """One step of an arg-max, over the `scores` of the places from `start` on.

    `leaders` is a pair of vectors: each lane's best score so far, and the start that gave it.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        best, starts = cgutils.unpack_tuple(builder, values[0])
        better = builder.fcmp_ordered(">", values[1], best)
        here = _spread(context, builder, values[2], start, scores)
        pair = builder.select(better, values[1], best), builder.select(better, here, starts)
        return context.make_tuple(builder, leaders, pair)

    return leaders(leaders, scores, start), generate


@_operation
def winner(_: Any, leaders: Any) -> Any:
    """The first place with the best score that `lead` has seen."""
    vector = leaders.dtype

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        best, starts = cgutils.unpack_tuple(builder, values[0])
        top = _spread(context, builder, _fold(builder, best, _larger), vector.dtype, vector)
        offsets = ir.Constant(best.type, [-float(lane) for lane in range(vector.count)])
        never = ir.Constant(best.type, [-np.inf] * vector.count)
        # Places are negated, so that the largest is the first.
        places = builder.select(
            builder.fcmp_ordered("==", best, top), builder.fsub(offsets, starts), never
        )
        first = builder.fptosi(_fold(builder, places, _larger), context.get_value_type(types.intp))
        return builder.neg(first)

    return types.intp(leaders), generate
