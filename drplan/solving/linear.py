"""Linear blocks, solved directly, and the distances from pins to their spans."""

import numpy as np

from drplan.solving.lanes import ZERO
from drplan.solving.shape import Complexes, Floats
from drplan.solving.stages import Constraints, Stages
from pebblegame.arrays import Ints
from pebblegame.jit import inner, kernel

# A hyperedge whose vertices are nearer to dependence than this is degenerate.
MIN_MARGIN = 1e-8
_DEPENDENT = 1e-11


def solve_linear(
    stages: Stages, run: range, positions: Complexes, known: Complexes, noise: Floats
) -> tuple[Floats, Ints]:
    """Fill in these blocks' vertices, for each (n, d) array of `positions`.

    Array i takes its pins from `known[i % len(known)]`. Returns its least margin, and the number of
    directions that special pins left free; along those, `noise` chooses. An array is given up at
    its first degenerate block.
    """
    margins, freedom = np.ones(len(positions)), np.zeros(len(positions), np.int64)
    _solve_linear(
        *stages.constraints,
        stages.places,
        stages.starts[run.start : run.stop + 1],
        stages.vertices,
        stages.vertex_offsets[run.start : run.stop + 1],
        positions,
        known,
        noise,
        margins,
        freedom,
    )
    return margins, freedom


def measure(
    constraints: Constraints, chosen: range, positions: Complexes, known: Complexes
) -> tuple[Floats, Floats]:
    """For each array of positions: each chosen pin's sine to its span, and the least margin.

    A margin is the least sine from a vertex to the span of the earlier ones of its hyperedge.
    """
    distances, margins = np.empty((len(positions), len(chosen))), np.ones(len(positions))
    offsets = constraints.offsets[chosen.start : chosen.stop + 1]
    _measure(offsets, constraints.members, positions, known, distances, margins)
    return distances, margins


@inner
def _orthogonalize(basis: Complexes, count: int, width: int) -> float:
    """Make row `count` a unit vector normal to the rows before it. Returns the length it had."""
    square = 1.0
    for _ in range(2):
        for row in range(count):
            product = 0j
            for axis in range(width):
                product += basis[row, axis].conjugate() * basis[count, axis]
            for axis in range(width):
                basis[count, axis] -= product * basis[row, axis]
        square = 0.0
        for axis in range(width):
            square += basis[count, axis].real ** 2 + basis[count, axis].imag ** 2
        # A second pass is needed only after cancellation.
        if square > 0.1:
            break
    scale = 1.0 / np.sqrt(square + 1e-300)
    for axis in range(width):
        basis[count, axis] *= scale
    return float(square * scale)


@inner
def add_point(
    point: int, positions: Complexes, known: Complexes, basis: Complexes, count: int
) -> float:
    """Extend an orthonormal basis by a point. Returns its sine to the span of the earlier rows."""
    source = positions[point] if point < len(positions) else known[point - len(positions)]
    for axis in range(len(source)):
        basis[count, axis] = source[axis]
    return _orthogonalize(basis, count, len(source))


@inner
def margin_of(members: Ints, positions: Complexes, known: Complexes, basis: Complexes) -> float:
    """The margin of a constraint. `basis` gets the span of its vertices."""
    least = 1.0
    for place in range(1, len(members)):
        length = add_point(members[place], positions, known, basis, place - 1)
        least = length if not length >= least else least
    return least


@kernel
def _measure(
    offsets: Ints,
    members: Ints,
    positions: Complexes,
    known: Complexes,
    distances: Floats,
    margins: Floats,
) -> None:
    basis = np.empty((positions.shape[2], positions.shape[2]), np.complex128)
    for array in range(len(positions)):
        points, pins = positions[array], known[array % len(known)]
        for constraint in range(len(offsets) - 1):
            group = members[offsets[constraint] : offsets[constraint + 1]]
            margins[array] = min(margins[array], margin_of(group, points, pins, basis))
            distances[array, constraint] = add_point(group[0], points, pins, basis, len(group) - 1)


@inner
def add_normal(basis: Complexes, count: int) -> None:
    """Extend an orthonormal basis by the axis that is farthest from its span."""
    d, best, least = len(basis), 0, 2.0
    for axis in range(d):
        share = 0.0
        for row in range(count):
            share += basis[row, axis].real ** 2 + basis[row, axis].imag ** 2
        if share < least:
            best, least = axis, share
    for axis in range(d):
        basis[count, axis] = axis == best
    _orthogonalize(basis, count, d)


@inner
def add_rows(
    members: Ints,
    places: Ints,
    positions: Complexes,
    known: Complexes,
    basis: Complexes,
    rows: Complexes,
    rank: int,
) -> int:
    """Say that the constraint's free vertices sum to a vector in the span of its known points."""
    d, count = len(basis), ZERO
    for member in range(len(members)):
        if places[member] < 0:
            # A pin in the span of the solved vertices asks nothing of the others.
            if add_point(members[member], positions, known, basis, count) < _DEPENDENT:
                return rank
            count += 1
    for normal in range(count, d):
        add_normal(basis, normal)
        for column in range(len(rows)):
            rows[rank, column] = 0
        for place in places:
            for axis in range(d if place >= 0 else 0):
                rows[rank, place * d + axis] = basis[normal, axis]
        rank += _orthogonalize(rows, rank, len(rows)) >= _DEPENDENT
    return rank


@kernel(error_model="numpy")
def _solve_linear(
    offsets: Ints,
    members: Ints,
    places: Ints,
    starts: Ints,
    vertices: Ints,
    vertex_offsets: Ints,
    positions: Complexes,
    known: Complexes,
    noise: Floats,
    margins: Floats,
    freedom: Ints,
) -> None:
    d = positions.shape[2]
    width = (vertex_offsets[1] - vertex_offsets[0]) * d
    basis, rows = np.empty((d, d), np.complex128), np.empty((width, width), np.complex128)
    for array in range(len(positions)):
        points, pins = positions[array], known[array % len(known)]
        for block in range(len(starts) - 1):
            rank = ZERO
            for j in range(starts[block], starts[block + 1]):
                part = slice(offsets[j], offsets[j + 1])
                rank = add_rows(members[part], places[part], points, pins, basis, rows, rank)
            freedom[array] += width - 1 - rank
            first = vertex_offsets[block]
            for column in range(width):
                rows[rank, column] = noise[first * d + column]
            _orthogonalize(rows, rank, width)
            least = 1.0
            for place in range(width // d):
                for axis in range(d):
                    basis[0, axis] = rows[rank, place * d + axis]
                least = min(least, _orthogonalize(basis, ZERO, d))
                for axis in range(d):
                    points[vertices[first + place], axis] = basis[0, axis]
            for j in range(starts[block], starts[block + 1]):
                least = min(
                    least, margin_of(members[offsets[j] : offsets[j + 1]], points, pins, basis)
                )
            margins[array] = min(margins[array], least)
            if least < MIN_MARGIN:
                break
