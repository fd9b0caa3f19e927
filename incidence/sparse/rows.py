"""Kernels on rows that are padded with zeros to whole vectors."""

import math
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from incidence.sparse.checks import Array, not_finite, precision
from incidence.sparse.simd import VECTOR_BYTES, lanes, load, load_first, muladd, store, total, zero
from pebblegame.jit import Function, inlined, inner, outer, wide

# In units of epsilon: what may be rounding error in one number, and in a sum over a whole code.
NOISE, DRIFT = 16, 64
_CACHE_LINE = 64


def allocator(function: Function) -> Function:
    """Let kernels call this plain function too."""
    register_jitable(function)
    return function


def padded(count: int, length: int, dtype: Any) -> Array:
    """`count` rows of at least `length` zeros. A vector does not straddle cache lines."""
    itemsize = np.dtype(dtype).itemsize
    row_bytes = -(-length * itemsize // VECTOR_BYTES) * VECTOR_BYTES
    memory = np.zeros(count * row_bytes + _CACHE_LINE, np.uint8)
    return np.ndarray((count, row_bytes // itemsize), dtype, memory, _misalignment(memory))


@overload(padded)
def _padded_in_kernels(count, length, dtype):  # type: ignore[no-untyped-def]
    """The same, but only the padding is cleared: kernels write the rest before they read it."""

    def allocate(count, length, dtype):  # type: ignore[no-untyped-def]
        width = lanes(np.empty(0, dtype))
        stride = -(-length // width) * width
        memory = np.empty(count * stride + width, dtype)
        first = -wide(memory.ctypes.data) % _CACHE_LINE // memory.itemsize
        rows = memory[first : first + count * stride].reshape((count, stride))
        for row in range(count):
            store(rows, (row, stride - width), 0)
        return rows

    return allocate


def padded_copy(rows: Array) -> Array:
    """The same rows, padded."""
    copy = padded(len(rows), rows.shape[1], rows.dtype)
    copy[:, : rows.shape[1]] = rows
    return copy


@outer
def _misalignment(memory: Array) -> int:
    return -wide(memory.ctypes.data) % _CACHE_LINE


def readable(rows: Array, dtype: Any) -> Array:
    """The rows as kernels take them. All are read-only, so that one compilation serves all."""
    view = np.ascontiguousarray(rows, dtype).view()
    view.setflags(write=False)
    return view


def unit_rows(rows: Array, dtype: Any, noun: str, first: int = 0) -> tuple[Array, Array]:
    """Padded rows of length 1, or 0, and their former lengths. Errors count from `first`."""
    if dtype == np.float32 and precision(rows) is np.float64:
        # Doubles may be past the range of float32 until they have length 1.
        units, lengths = directions(rows, noun, first)
        return padded_copy(units.astype(dtype)), lengths
    units, lengths = padded(len(rows), rows.shape[1], dtype), np.empty(len(rows))
    bad = normalize_all(readable(rows, dtype), units, lengths)
    if bad >= 0:
        raise not_finite(noun, first + bad)
    return units, lengths


def directions(rows: Array, noun: str, first: int = 0) -> tuple[Array, Array]:
    """`unit_rows` in double precision, without the padding."""
    units, lengths = unit_rows(rows, np.float64, noun, first)
    return units[:, : rows.shape[1]], lengths


@outer
def normalize_all(rows: Array, units: Array, lengths: Array) -> int:
    """Fill `units` and `lengths`, and return the first row that is not finite, or −1."""
    for row in range(len(rows)):
        lengths[row] = normalize(rows, row, units, row)
        if not math.isfinite(lengths[row]):
            return row
    return -1


@inlined
def squared_length(source: Array, row: int) -> float:
    """The sum of the squares of an unpadded row. It can be trusted if it `is_in_range`."""
    last = (source.shape[1] - 1) // lanes(source) * lanes(source)
    part = load_first(source, (row, last), source.shape[1] - last)
    squares = part * part
    for start in range(0, last, lanes(source)):
        part = load(source, (row, start))
        squares = muladd(part, part, squares)
    return np.float64(total(squares))


@inlined
def is_in_range(energy: float) -> bool:
    """Whether no square that matters to this sum has overflowed or underflowed, even in float32."""
    return 1e-24 < energy < 1e36


@inlined
def copy_scaled(target: Array, row: int, factor: float, source: Array, source_row: int) -> None:
    """target[row] = factor · source[source_row], from an unpadded row."""
    last = (source.shape[1] - 1) // lanes(source) * lanes(source)
    for start in range(0, last, lanes(source)):
        store(target, (row, start), factor * load(source, (source_row, start)))
    end = load_first(source, (source_row, last), source.shape[1] - last)
    store(target, (row, last), factor * end)


@inner
def normalize(source: Array, row: int, target: Array, target_row: int) -> float:
    """Copy an unpadded row at length 1. Its length is returned, and is not finite if it is not."""
    length, energy = source.shape[1], squared_length(source, row)
    if is_in_range(energy):
        norm = math.sqrt(energy)
        copy_scaled(target, target_row, 1 / norm, source, row)
        return norm
    # Unlike the squares, hypot neither overflows nor underflows.
    norm = 0.0
    for entry in range(length):
        norm = math.hypot(norm, np.float64(source[row, entry]))
    for entry in range(length):
        target[target_row, entry] = source[row, entry] / norm if norm > 0 else 0.0
    return norm


@inlined
def dot(left: Array, left_row: int, right: Array, right_row: int) -> float:
    """The inner product of two rows."""
    products = zero(left)
    for start in range(0, left.shape[1], lanes(left)):
        products = muladd(load(left, (left_row, start)), load(right, (right_row, start)), products)
    product: float = total(products)
    return product


@inlined
def add_multiple(target: Array, row: int, factor: float, source: Array, source_row: int) -> None:
    """target[row] += factor · source[source_row]."""
    for start in range(0, target.shape[1], lanes(target)):
        part = muladd(factor, load(source, (source_row, start)), load(target, (row, start)))
        store(target, (row, start), part)


@inlined
def set_multiple(target: Array, row: int, factor: float, source: Array, source_row: int) -> None:
    """target[row] = factor · source[source_row]."""
    for start in range(0, target.shape[1], lanes(target)):
        store(target, (row, start), factor * load(source, (source_row, start)))


@inlined
def subtract_rows(
    source: Array, row: int, rows: Array, picks: Array, weights: Array, count: int, target: Array
) -> None:
    """target[0] = source[row] − Σ weights[i] · rows[picks[i]], over i < count."""
    for start in range(0, target.shape[1], lanes(target)):
        part = zero(target)
        for place in range(count):
            part = muladd(weights[place], load(rows, (picks[place], start)), part)
        store(target, (0, start), load(source, (row, start)) - part)


@inlined
def back_substitute(factor: Array, projections: Array, count: int, coefficients: Array) -> None:
    """Solve factorᵀ · coefficients = projections, for a lower triangle with inverted diagonal."""
    for place in range(count - 1, -1, -1):
        value = projections[place]
        for later in range(count - 1, place, -1):
            value -= factor[later, place] * coefficients[later]
        coefficients[place] = value * factor[place, place]
