"""Newton steps and Taylor series of a block's solutions, for several solutions at once.

Each constraint's b is eliminated by a small QR factorization, which leaves d − 1 unknowns for each
free point. Charts are orthogonal to the current point, and reflections need no pivoting, so every
lane runs the same instructions.
"""

from typing import Any, NamedTuple

from drplan.solving.lanes import ZERO, abs2, conj, constant, sqrt, zeros
from drplan.solving.shape import Layout
from pebblegame.jit import inlined, inner, kernel

Lanes = Any

# Every level of calls compiles all the code below it again. These are no level of their own.
spliced = kernel(error_model="numpy", inline="always")


class Work(NamedTuple):
    """A factored Jacobian, and room to solve with it. Matrices are indexed by column first."""

    jacobian: Lanes
    charts: Lanes  # for each free point, a basis of its orthogonal complement
    eliminators: Lanes  # for each constraint, the map from a residual to b's change and to rows
    small: Lanes
    vector: Lanes
    residuals: Lanes


@kernel(no_cpython_wrapper=True)
def new_work(layout: Layout) -> Work:
    d, n_constraints = layout.d, len(layout.offsets) - 1
    n = layout.n_free * (d - 1)
    return Work(
        zeros((n, n + 1)),
        zeros((layout.n_free, d, d - 1)),
        zeros((n_constraints, d, d + 1)),
        zeros((d, d + 2)),
        zeros((n + d + 1,)),
        zeros((n_constraints, d)),
    )


@inlined
def triangularize(matrix: Lanes, height: int, width: int, band: Layout | None) -> None:
    """Householder QR in place. The last entry of a column gets the inverse of R's diagonal."""
    for column in range(width):
        end = height if band is None else band.row_ends[column]
        head = matrix[column, column] + 1e-100
        square = abs2(head)
        modulus = sqrt(square)
        for row in range(column + 1, end):
            square += abs2(matrix[column, row])
        norm = sqrt(square)
        diagonal = head * (norm / modulus)
        matrix[column, -1] = conj(diagonal) * (-1.0 / square)
        scale = 1.0 / sqrt(square + norm * modulus)
        matrix[column, column] = head + diagonal
        for row in range(column, end):
            matrix[column, row] *= scale
        for other in range(column + 1, width if band is None else band.column_ends[column]):
            product = constant(0j)
            for row in range(column, end):
                product += conj(matrix[column, row]) * matrix[other, row]
            for row in range(column, end):
                matrix[other, row] -= product * matrix[column, row]


@inlined
def substitute(matrix: Lanes, height: int, width: int, band: Layout | None, vector: Lanes) -> None:
    """Solve in place. Entries past `width` get the coordinates normal to the columns."""
    for column in range(width):
        end = height if band is None else band.row_ends[column]
        product = constant(0j)
        for row in range(column, end):
            product += conj(matrix[column, row]) * vector[row]
        for row in range(column, end):
            vector[row] -= product * matrix[column, row]
    for row in range(width - 1, -1, -1):
        value = vector[row]
        for column in range(row + 1, width if band is None else band.column_ends[row]):
            value -= matrix[column, row] * vector[column]
        vector[row] = value * matrix[row, -1]


@inlined
def squared_norm(vector: Lanes, length: int) -> Lanes:
    """The squared length of the first entries."""
    total = abs2(constant(0j))
    for index in range(length):
        total += abs2(vector[index])
    return total


@inner
def normalize(layout: Layout, z: Lanes, work: Work) -> None:
    """Give each free point and each b the length 1, keeping the equations."""
    d, n_free, offsets, lengths = layout.d, layout.n_free, layout.offsets, work.vector
    for point in range(n_free):
        length = sqrt(squared_norm(z[point * d :], d))
        lengths[point] = constant(0j) + length
        for index in range(point * d, point * d + d):
            z[index] /= length
    base = n_free * d
    for constraint in range(len(offsets) - 1):
        start, stop = offsets[constraint], offsets[constraint + 1]
        for member in range(start, stop):
            if layout.points[member] < n_free:
                z[base + member] *= lengths[layout.points[member]]
        length = sqrt(squared_norm(z[base + start :], stop - start))
        for member in range(start, stop):
            z[base + member] /= length


@spliced
def factor(layout: Layout, z: Lanes, work: Work) -> None:
    """Factor the Jacobian at z."""
    if _is_planar(layout):
        _factor(layout, ZERO + 3, ZERO + 3, z, work)
    else:
        _factor(layout, layout.d, ZERO, z, work)


@inlined
def _is_planar(layout: Layout) -> bool:
    """Whether d and every constraint's size are 3. Passed as constants, they unroll all loops."""
    return layout.d == 3 and len(layout.points) == 3 * (len(layout.offsets) - 1)


@inlined
def _factor(layout: Layout, d: int, common_size: int, z: Lanes, work: Work) -> None:
    n_free, offsets = layout.n_free, layout.offsets
    jacobian, charts, eliminators, small, vector, _ = work
    base, n = n_free * d, n_free * (d - 1)
    for point in range(n_free):
        _fill_chart(z, point, d, charts)
    top = 0
    for column in range(n):
        while layout.column_ends[top] <= column:
            top += 1
        for row in range(top, layout.row_ends[column]):
            jacobian[column, row] = constant(0j)
    for constraint in range(len(offsets) - 1):
        start = offsets[constraint]
        size = common_size or offsets[constraint + 1] - start
        for member in range(size):
            for axis in range(d):
                small[member, axis] = z[layout.slots[start + member] + axis]
            small[member, d] = conj(z[base + start + member])
        triangularize(small, d + 1, size, None)
        for axis in range(d):
            for row in range(d + 1):
                vector[row] = constant(0j)
            vector[axis] = constant(1 + 0j)
            substitute(small, d + 1, size, None, vector)
            for row in range(d + 1):
                eliminators[constraint, axis, row] = vector[row]
        for member in range(start, start + size):
            point = layout.points[member]
            if point >= n_free:
                continue
            for normal in range(size, d + 1):
                row = layout.rows[constraint] + normal - size
                for direction in range(d - 1):
                    entry = constant(0j)
                    for axis in range(d):
                        entry += (
                            eliminators[constraint, axis, normal] * charts[point, axis, direction]
                        )
                    jacobian[point * (d - 1) + direction, row] = entry * z[base + member]
    triangularize(jacobian, n, n, layout)


@inlined
def _fill_chart(z: Lanes, point: int, d: int, charts: Lanes) -> None:
    """The last d − 1 columns of the reflection that takes the first axis to this unit vector."""
    head = z[point * d] + 1e-100
    modulus = sqrt(abs2(head))
    phase, scale = head / modulus, -1.0 / (1.0 + modulus)
    for direction in range(d - 1):
        weight = conj(z[point * d + direction + 1]) * scale
        charts[point, 0, direction] = (head + phase) * weight
        for axis in range(1, d):
            charts[point, axis, direction] = z[point * d + axis] * weight
        charts[point, direction + 1, direction] += 1.0


@inlined
def solve(layout: Layout, d: int, common_size: int, z: Lanes, work: Work, change: Lanes) -> None:
    """The change of the state that adds `work.residuals` to the equations, to first order."""
    n_free, offsets = layout.n_free, layout.offsets
    jacobian, charts, eliminators, _, vector, residuals = work
    base, n = n_free * d, n_free * (d - 1)
    for constraint in range(len(offsets) - 1):
        size = common_size or offsets[constraint + 1] - offsets[constraint]
        for normal in range(size, d + 1):
            value = constant(0j)
            for axis in range(d):
                value += eliminators[constraint, axis, normal] * residuals[constraint, axis]
            vector[layout.rows[constraint] + normal - size] = value
    substitute(jacobian, n, n, layout, vector)
    for point in range(n_free):
        for axis in range(d):
            value = constant(0j)
            for direction in range(d - 1):
                value += charts[point, axis, direction] * vector[point * (d - 1) + direction]
            change[point * d + axis] = value
    for constraint in range(len(offsets) - 1):
        start = offsets[constraint]
        size = common_size or offsets[constraint + 1] - start
        for member in range(start + 1, start + size):
            slot = layout.slots[member]
            if slot < base:
                for axis in range(d):
                    residuals[constraint, axis] -= z[base + member] * change[slot + axis]
        for member in range(size):
            value = constant(0j)
            for axis in range(d):
                value += eliminators[constraint, axis, member] * residuals[constraint, axis]
            change[base + start + member] = value


@spliced
def expand(layout: Layout, series: Lanes, order: int, work: Work, change: Lanes) -> None:
    """One Taylor coefficient of the state, from the earlier ones. Order 0 is Newton's step.

    The parameters move on straight lines, with the velocities in `series[1]`.
    """
    if _is_planar(layout):
        _expand(layout, ZERO + 3, ZERO + 3, series, order, work, change)
    else:
        _expand(layout, layout.d, ZERO, series, order, work, change)


@inlined
def _expand(
    layout: Layout, d: int, common_size: int, series: Lanes, order: int, work: Work, change: Lanes
) -> None:
    offsets, residuals, base = layout.offsets, work.residuals, layout.n_free * d
    for constraint in range(len(offsets) - 1):
        start = offsets[constraint]
        for axis in range(d):
            residuals[constraint, axis] = constant(0j)
        for place in range(common_size or offsets[constraint + 1] - start):
            slot = layout.slots[start + place]
            if order == 0:
                first, stop = 0, 1
            else:
                first, stop = 1 if slot < base else order - 1, order
            for degree in range(first, stop):
                coefficient = series[degree, base + start + place]
                for axis in range(d):
                    residuals[constraint, axis] -= coefficient * series[order - degree, slot + axis]
    solve(layout, d, common_size, series[0], work, change)
