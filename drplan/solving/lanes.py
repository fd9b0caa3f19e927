"""Numbers that hold one value for each of `WIDTH` paths, for use inside kernels.

A kernel written with them reads like scalar code, and every operation is one vector instruction.
LLVM splits the vectors on processors with narrower registers.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

WIDTH = 8
# Not a literal, for which numba would compile the kernel that is given it a second time.
ZERO = cast(int, np.intp(0))
_BYTES = 2 * 8 * WIDTH
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_PAIR = ir.LiteralStructType([_VECTOR, _VECTOR])
_FUSE = ("contract", "reassoc")

# A number inside the compiler: its real part, then its imaginary part if it has one.
Parts = list[Any]


class LanesType(types.Type):  # type: ignore[misc]
    """`WIDTH` real or complex doubles."""


REAL, COMPLEX = LanesType("real_lanes"), LanesType("complex_lanes")


@register_model(LanesType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR if kind == REAL else _PAIR)


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _split(builder: Any, value: Any, kind: Any) -> Parts:
    if kind == COMPLEX:
        return [builder.extract_value(value, part) for part in range(2)]
    if kind == types.complex128:
        return [_spread(builder, builder.extract_value(value, part)) for part in range(2)]
    return [value if kind == REAL else _spread(builder, value)]


def _join(builder: Any, parts: Parts) -> Any:
    return parts[0] if len(parts) == 1 else cgutils.make_anonymous_struct(builder, parts)


def _add(builder: Any, a: Parts, b: Parts) -> Parts:
    sums = [builder.fadd(x, y, flags=_FUSE) for x, y in zip(a, b, strict=False)]
    return sums + max(a, b, key=len)[len(sums) :]


def _subtract(builder: Any, a: Parts, b: Parts) -> Parts:
    return _add(builder, a, [builder.fneg(part, flags=_FUSE) for part in b])


def _multiply(builder: Any, a: Parts, b: Parts) -> Parts:
    terms = [builder.fmul(x, y, flags=_FUSE) for x in a for y in b]
    if len(terms) < 4:
        return terms
    return _add(builder, terms[:2], [builder.fneg(terms[3], flags=_FUSE), terms[2]])


def _divide(builder: Any, a: Parts, b: Parts) -> Parts:
    (real_divisor,) = b
    return _multiply(builder, a, [builder.fdiv(_VECTOR(1.0), real_divisor)])


def _define(function: Any, build: Callable[[Any, Parts, Parts], Parts]) -> None:
    def result(a: Any, b: Any) -> Any:
        if not {a, b} & {REAL, COMPLEX} or not {a, b} <= {REAL, COMPLEX, types.float64}:
            return None
        return COMPLEX if COMPLEX in (a, b) else REAL

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_split(builder, *pair) for pair in zip(values, signature.args, strict=True))
        return _join(builder, build(builder, a, b))

    type_callable(function)(lambda context: result)
    for pair in (LanesType, LanesType), (LanesType, types.Float), (types.Float, LanesType):
        lower_builtin(function, *pair)(lower)


for _name, _build in {"add": _add, "sub": _subtract, "mul": _multiply, "truediv": _divide}.items():
    _define(getattr(operator, _name), _build)
    _define(getattr(operator, f"i{_name}"), _build)


def _unary(result: Any, argument: Any, build: Callable[[Any, Parts], Parts]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _join(builder, build(builder, _split(builder, values[0], argument)))

    return result(argument), generate


def _constant(context: Any, value: Any) -> Any:
    """The same complex number in every lane."""
    return _unary(COMPLEX, types.complex128, lambda builder, parts: parts)


def _conj(context: Any, value: Any) -> Any:
    return _unary(COMPLEX, COMPLEX, lambda builder, z: [z[0], builder.fneg(z[1], flags=_FUSE)])


def _abs2(context: Any, value: Any) -> Any:
    """The squared modulus."""

    def build(builder: Any, z: Parts) -> Parts:
        return _add(builder, *(_multiply(builder, [part], [part]) for part in z))

    return _unary(REAL, COMPLEX, build)


def _sqrt(context: Any, value: Any) -> Any:
    def build(builder: Any, x: Parts) -> Parts:
        signature = ir.FunctionType(_VECTOR, [_VECTOR])
        root = cgutils.get_or_insert_function(builder.module, signature, f"llvm.sqrt.v{WIDTH}f64")
        return [builder.call(root, x)]

    return _unary(REAL, REAL, build)


def _where(context: Any, flag: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `flag` is positive."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.fcmp_ordered(">", values[0], _VECTOR(None))
        a, b = (_split(builder, value, COMPLEX) for value in values[1:])
        return _join(builder, [builder.select(mask, x, y) for x, y in zip(a, b, strict=True)])

    return COMPLEX(REAL, COMPLEX, COMPLEX), generate


def _lane_of(context: Any, value: Any, lane: Any) -> Any:
    """One lane, as an ordinary number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = _split(builder, values[0], value)
        return _join(builder, [builder.extract_element(part, values[1]) for part in parts])

    return (types.float64 if value == REAL else types.complex128)(value, types.intp), generate


def _with_lane(context: Any, value: Any, lane: Any, number: Any) -> Any:
    """A copy with one lane replaced."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [
            builder.insert_element(part, builder.extract_value(values[2], index), values[1])
            for index, part in enumerate(_split(builder, values[0], COMPLEX))
        ]
        return _join(builder, parts)

    return COMPLEX(COMPLEX, types.intp, types.complex128), generate


def _from_array(context: Any, array: Any) -> Any:
    """The `WIDTH` doubles of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.bitcast(data, _VECTOR.as_pointer()), align=8, typ=_VECTOR)

    return REAL(array), generate


def _zeros(context: Any, shape: Any) -> Any:
    """A new array of complex lanes, aligned for vector loads. `shape` is a tuple."""
    kind = types.Array(COMPLEX, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sizes = cgutils.unpack_tuple(builder, values[0])
        strides = [cgutils.intp_t(_BYTES)]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        owner = context.nrt.meminfo_alloc_aligned(builder, strides[0], _BYTES // 2)
        data = context.nrt.meminfo_data(builder, owner)
        cgutils.memset(builder, data, strides[0], 0)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(data, _PAIR.as_pointer())
        populate_array(array, data, sizes, strides[1:], _BYTES, owner)
        return array._getvalue()

    return kind(types.UniTuple(types.intp, len(shape))), generate


constant = intrinsic(_constant)
conj = intrinsic(_conj)
abs2 = intrinsic(_abs2)
sqrt = intrinsic(_sqrt)
where = intrinsic(_where)
lane_of = intrinsic(_lane_of)
with_lane = intrinsic(_with_lane)
from_array = intrinsic(_from_array)
zeros = intrinsic(_zeros)
