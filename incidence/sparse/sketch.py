"""OMP for signals that are too few to repay a Gram matrix.

Every step must then read all the atoms, and memory sets the pace. So it reads a sketch of them in
16-bit integers, whose error has a bound, and only the atoms that may be the best are read in full.
"""

import math

import numpy as np

from incidence.sparse.batches import FINISHED, REFUSED, Trimmed, emit, new_codes, trimmed
from incidence.sparse.checks import Array
from incidence.sparse.rows import (
    DRIFT,
    NOISE,
    add_multiple,
    back_substitute,
    copy_scaled,
    dot,
    is_in_range,
    normalize,
    padded,
    set_multiple,
    squared_length,
)
from incidence.sparse.simd import add_products, epsilon, lanes, load, store_totals, zero
from pebblegame.jit import inner, kernel, wide

# The length of a row of the sketch. The product of two fits in 32 bits.
_UNIT = 2**15 - 1
# Atoms that are measured together, so that their square roots overlap in time.
_GROUP = 8


@kernel(error_model="numpy")
def sketched_pursuit(
    signals: Array, rows: Array, most: int, tol: float, rtol: float, recursive: bool
) -> Trimmed:
    """The codes of `omp`. Bad input and nearly dependent atoms are REFUSED.

    Row 0 of `basis` is the residual, and the next are the chosen atoms made orthonormal.
    """
    n_atoms, dimension = rows.shape
    basis = padded(most + 1, dimension, rows.dtype)
    # Atoms are read four at a time. The last row is for the vector that they are multiplied with.
    sketch = padded(n_atoms + 4, dimension, np.int16)
    lengths, distances = np.empty(n_atoms), np.empty(n_atoms)
    rough = np.empty(n_atoms + 3, np.int32)
    screen = sketch, rough, lengths, distances
    factor, projections, coefficients = np.empty((most, most)), np.empty(most), np.empty(most)
    support, codes = np.empty(most, np.int32), new_codes(signals, most)
    rounding, residual = epsilon(rows), wide(0)
    if not _draw(rows, sketch, lengths):
        return trimmed(codes, REFUSED)
    for signal in range(len(signals)):
        norm = normalize(signals, signal, basis, residual)
        count, finished = wide(0), True
        if tol < norm < math.inf and rtol < 1:
            goal = max(tol / norm, rtol) ** 2
            energy = growth = steadiness = 1.0
            while count < most and energy > max(goal, (NOISE * rounding) ** 2 * growth):
                atom = _best_atom(rows, screen, basis, energy, count, recursive)
                new = count + 1
                normalize(rows, atom, basis, new)
                correlation = dot(basis, residual, basis, new)
                if correlation**2 <= (NOISE * rounding) ** 2 * growth:
                    break
                for earlier in range(count):
                    factor[count, earlier] = dot(basis, new, basis, earlier + 1)
                    add_multiple(basis, new, -factor[count, earlier], basis, earlier + 1)
                distance = dot(basis, new, basis, new)
                steadiness *= distance
                if steadiness < DRIFT**2 * rounding:
                    return trimmed(codes, REFUSED)
                factor[count, count] = scale = 1 / math.sqrt(distance)
                set_multiple(basis, new, scale, basis, new)
                support[count], projections[count] = atom, dot(basis, residual, basis, new)
                add_multiple(basis, residual, -projections[count], basis, new)
                energy = dot(basis, residual, basis, residual)
                growth += (projections[count] * scale) ** 2
                count, distances[atom] = new, math.inf
            back_substitute(factor, projections, count, coefficients)
            finished = energy <= max(goal, (DRIFT * rounding) ** 2 * growth)
        emit(codes, signal, norm, lengths, support, coefficients, count, finished)
    return trimmed(codes, FINISHED)


@inner
def _draw(rows: Array, sketch: Array, lengths: Array) -> bool:
    """Fill the sketch and the lengths, unless an atom is zero, not finite or of extreme length."""
    for first in range(0, len(rows), _GROUP):
        last = min(first + _GROUP, len(rows))
        for atom in range(first, last):
            energy = squared_length(rows, atom)
            if not is_in_range(energy):
                return False
            lengths[atom] = math.sqrt(energy)
        for atom in range(first, last):
            copy_scaled(sketch, atom, _UNIT / lengths[atom], rows, atom)
    return True


@inner
def _multiply(sketch: Array, basis: Array, row: int, length: float, rough: Array) -> None:
    """The sketch's products with that of basis[row], which has this `length`."""
    probe = len(sketch) - 1
    copy_scaled(sketch, probe, _UNIT / length, basis, row)
    for atom in range(0, probe - 3, 4):
        sum0 = sum1 = sum2 = sum3 = zero(rough)
        for start in range(0, sketch.shape[1], lanes(sketch)):
            part = load(sketch, (probe, start))
            sum0 = add_products(part, load(sketch, (atom, start)), sum0)
            sum1 = add_products(part, load(sketch, (atom + 1, start)), sum1)
            sum2 = add_products(part, load(sketch, (atom + 2, start)), sum2)
            sum3 = add_products(part, load(sketch, (atom + 3, start)), sum3)
        store_totals(rough, atom, (sum0, sum1, sum2, sum3))


@inner
def _best_atom(
    rows: Array, screen: tuple[Array, ...], basis: Array, energy: float, count: int, recursive: bool
) -> int:
    """The first atom with the best score, which is that of `omp`'s own kernel.

    `distances` are lower bounds on the atoms' squared distances from the span of the chosen ones.
    """
    sketch, rough, lengths, distances = screen
    residual, new, margin = wide(0), count + 1, math.sqrt(epsilon(rows))
    # Each entry of both factors is cut off by less than 1; the rest allows for rounding.
    slack, scale = 2.1 * math.sqrt(rows.shape[1]) * _UNIT, 1 / float(_UNIT) ** 4
    if count == 0:
        for atom in range(len(rows)):
            distances[atom] = 1.0
    elif recursive:
        _multiply(sketch, basis, count, 1.0, rough)
        for atom in range(len(rows)):
            distances[atom] -= (abs(rough[atom]) + slack) ** 2 * scale
    _multiply(sketch, basis, residual, math.sqrt(energy), rough)
    top, scale = np.int32(0), scale * energy
    for atom in range(len(rows)):
        top = max(top, abs(rough[atom]))
    best, best_score = wide(0), max(top - slack, 0.0) ** 2 * scale * (1 - 2 * margin)
    bar = 0 if recursive else int(top - 2 * slack)
    for atom in range(len(rows)):
        size = abs(rough[atom])
        if size >= bar and (size + slack) ** 2 * scale >= best_score * distances[atom]:
            copy_scaled(basis, new, 1 / lengths[atom], rows, atom)
            score = np.float64(dot(basis, residual, basis, new)) ** 2
            if recursive:
                distances[atom] = 1.0
                for earlier in range(1, new):
                    distances[atom] -= dot(basis, new, basis, earlier) ** 2
                score /= distances[atom] + margin
            if score > best_score:
                best, best_score = atom, score
    return best
