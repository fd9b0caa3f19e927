"""The residuals at given positions, and their derivative with the coefficients eliminated.

A pin x = Σ bᵢpᵢ + r has its residual r normal to its hyperedge's span. Moving the vertices by δ
changes r by −N Σ bᵢδᵢ, where N projects on the normals, and by a term of the order of |r|, which
is left out (Kaufman's variable projection).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pebblegame.arrays import Ints, Mask, offsets_of, spans
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel

Floats = NDArray[np.float64]

# A vertex this close to the span of the earlier ones adds nothing to it.
DEPENDENT = 1e-14


class Problem(NamedTuple):
    """The arrays that do not change during a fit."""

    offsets: Ints
    members: Ints
    weights: Ints
    pins: Floats
    free: Mask


class Linearization(NamedTuple):
    """What `linearize` finds at one point."""

    bases: Floats  # An orthonormal basis of each hyperedge's span, in the order of `members`.
    rows: Floats  # For each hyperedge, min(weight, s) rows with the Gram matrix of its pins' b.
    descent: Floats  # Minus half the gradient, by vertex.
    distances: Floats  # By pin, relative to its length.
    independence: Floats  # By hyperedge.
    coefficients: Floats  # Each pin's b, one after another.


def prepare(
    hypergraph: Hypergraph, pins: Floats, free: Mask | None = None
) -> tuple[Problem, Linearization]:
    """Check the pins, and allocate."""
    pins = np.require(pins, np.float64, ["C", "W"])
    weights, n = hypergraph.weights, hypergraph.n_vertices
    if pins.ndim != 2 or len(pins) != weights.sum():
        raise ValueError(f"expected {weights.sum()} pins as rows, got the shape {pins.shape}")
    free = np.ones(n, np.bool_) if free is None else free
    d, n_coefficients = pins.shape[1], weights @ hypergraph.sizes
    return Problem(hypergraph.offsets, hypergraph.members, weights, pins, free), Linearization(
        np.empty((len(hypergraph.members), d)),
        np.empty(n_coefficients),
        np.empty((n, d)),
        np.empty(len(pins)),
        np.empty(len(weights)),
        np.empty(n_coefficients),
    )


@kernel(fastmath=True, inline="always")
def dot(left: Floats, i: int, right: Floats, j: int) -> float:
    """The inner product of two rows."""
    total = 0.0
    for axis in range(left.shape[1]):
        total += left[i, axis] * right[j, axis]
    return total


@kernel(fastmath=True, inline="always")
def add(target: Floats, i: int, factor: float, source: Floats, j: int) -> None:
    """Add a multiple of a row to a row."""
    for axis in range(target.shape[1]):
        target[i, axis] += factor * source[j, axis]


@kernel(fastmath=True, inline="always")
def assign(target: Floats, i: int, factor: float, source: Floats, j: int) -> None:
    """Set a row to a multiple of a row."""
    for axis in range(target.shape[1]):
        target[i, axis] = factor * source[j, axis]


@kernel(fastmath=True)
def _rotate_into(rows: Floats, start: int, size: int, row: Floats) -> None:
    """Add a row to a triangular factor, by Givens rotations."""
    for i in range(size):
        base = start + i * size
        length = np.sqrt(rows[base + i] ** 2 + row[i] ** 2)
        if length > 0:
            cosine, sine = rows[base + i] / length, row[i] / length
            for j in range(i, size):
                above = rows[base + j]
                rows[base + j] = cosine * above + sine * row[j]
                row[j] = cosine * row[j] - sine * above


@kernel(fastmath=True)
def linearize(problem: Problem, positions: Floats, out: Linearization) -> float:
    """Fill `out` at these unit positions and return the sum of squares, in O(s²d) a hyperedge."""
    offsets, members, weights, pins, free = problem
    bases, rows, descent, gaps, independence, all_coefficients = out
    d = pins.shape[1]
    largest = 0
    for edge in range(len(weights)):
        largest = max(largest, offsets[edge + 1] - offsets[edge])
    triangle, b, rest = np.empty((largest, largest)), np.empty(largest), np.empty((1, d))
    descent.fill(0.0)
    cost, pin, next_row, next_coefficient = 0.0, 0, 0, 0
    for edge in range(len(weights)):
        first, size = offsets[edge], offsets[edge + 1] - offsets[edge]
        least = 1.0
        for i in range(size):
            assign(rest, 0, 1.0, positions, members[first + i])
            for j in range(i):
                triangle[i, j] = 0.0
            length = 0.0
            # Gram–Schmidt needs its second pass only after cancellation.
            for _ in range(2):
                for j in range(i):
                    along = dot(rest, 0, bases, first + j)
                    triangle[i, j] += along
                    add(rest, 0, -along, bases, first + j)
                length = np.sqrt(dot(rest, 0, rest, 0))
                if length > 0.5:
                    break
            least = min(least, length)
            triangle[i, i] = 1 / length if length > DEPENDENT else 0.0
            assign(bases, first + i, triangle[i, i], rest, 0)
        independence[edge] = least
        n_entries = min(weights[edge], size) * size
        for entry in range(n_entries):
            rows[next_row + entry] = 0.0
        for copy in range(weights[edge]):
            assign(rest, 0, 1.0, pins, pin)
            for i in range(size):
                b[i] = dot(rest, 0, bases, first + i)
                add(rest, 0, -b[i], bases, first + i)
            # Rounding leaves a part along the span, which would swamp a tiny gradient.
            squared, length = dot(rest, 0, rest, 0), dot(pins, pin, pins, pin)
            if squared < 1e-12 * length:
                for i in range(size):
                    add(rest, 0, -dot(rest, 0, bases, first + i), bases, first + i)
            cost += squared
            gaps[pin] = np.sqrt(squared / length) if length > 0 else 0.0
            for i in range(size - 1, -1, -1):
                b[i] *= triangle[i, i]
                for j in range(i):
                    b[j] -= b[i] * triangle[i, j]
                all_coefficients[next_coefficient + i] = b[i]
                if free[members[first + i]]:
                    add(descent, members[first + i], b[i], rest, 0)
            if weights[edge] > size:
                _rotate_into(rows, next_row, size, b)
            else:
                for i in range(size):
                    rows[next_row + copy * size + i] = b[i]
            pin += 1
            next_coefficient += size
        next_row += n_entries
    return cost


def unit(positions: Floats) -> Floats:
    """A copy with rows of length 1; rows of zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", positions, positions))
    return np.ascontiguousarray(positions / np.where(lengths > 0, lengths, 1.0)[:, None], float)


def _linearized(hypergraph: Hypergraph, pins: Floats, positions: Floats) -> Linearization:
    problem, found = prepare(hypergraph, pins)
    if positions.shape != found.descent.shape:
        raise ValueError(f"expected positions of shape {found.descent.shape}")
    linearize(problem, unit(positions), found)
    return found


def distances(hypergraph: Hypergraph, pins: Floats, positions: Floats) -> tuple[Floats, Floats]:
    """Each pin's relative distance from its span, and each hyperedge's independence.

    The independence is the least sine of the angle from a vertex to the span of the earlier ones.
    """
    found = _linearized(hypergraph, pins, positions)
    return found.distances, found.independence


def coefficients(hypergraph: Hypergraph, pins: Floats, positions: Floats) -> Any:
    """The CSR matrix B on the hyperedges for which B @ positions is nearest to the pins."""
    from scipy.sparse import csr_array

    values = _linearized(hypergraph, pins, positions).coefficients
    edges = np.repeat(np.arange(hypergraph.n_edges), hypergraph.weights)
    columns = hypergraph.members[hypergraph.places(edges)]
    lengths = np.linalg.norm(positions, axis=1)
    values /= np.where(lengths > 0, lengths, 1.0)[columns]
    shape = (len(pins), hypergraph.n_vertices)
    return csr_array((values, columns, offsets_of(hypergraph.sizes[edges])), shape=shape)


def tangent_charts(positions: Floats) -> Floats:
    """An orthonormal basis, as columns, of the normals to each unit position."""
    mirrors = positions.copy()
    mirrors[:, 0] += np.where(mirrors[:, 0] < 0, -1.0, 1.0)
    mirrors = unit(mirrors)
    charts: Floats = (
        np.eye(positions.shape[1])[:, 1:] - 2 * mirrors[:, :, None] * mirrors[:, None, 1:]
    )
    return charts


def sparse_jacobian(hypergraph: Hypergraph, found: Linearization, charts: Floats) -> Any:
    """The derivative of the projections in these charts, in blocks of d × (d − 1)."""
    from scipy.sparse import bsr_array

    sizes, d = hypergraph.sizes, charts.shape[1]
    along = np.add.reduceat(found.bases[:, :, None] * found.bases[:, None], hypergraph.offsets[:-1])
    blocks = (np.eye(d) - along)[hypergraph.owners] @ charts[hypergraph.members]
    edges = np.repeat(np.arange(hypergraph.n_edges), np.minimum(hypergraph.weights, sizes))
    places = spans(hypergraph.offsets[edges], sizes[edges])
    values = blocks[places] * found.rows[: len(places), None, None]
    shape = (len(edges) * d, len(charts) * (d - 1))
    return bsr_array((values, hypergraph.members[places], offsets_of(sizes[edges])), shape=shape)


def jacobian(hypergraph: Hypergraph, pins: Floats, positions: Floats) -> tuple[Any, Floats]:
    """The sparse J, with d − 1 columns a vertex, and the (n, d, d − 1) charts of those columns.

    JᵀJ is the Gauss–Newton matrix, and the kernel of J holds the infinitesimal flexes.
    """
    charts = tangent_charts(unit(positions))
    return sparse_jacobian(hypergraph, _linearized(hypergraph, pins, positions), charts), charts
