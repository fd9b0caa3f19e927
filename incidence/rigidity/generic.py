"""The rigidity matrix of a random framework over a prime field.

Points are affine, pin l of a hyperedge is Σ bᵢpᵢ, and its row t has bᵢ·νₜ in vertex i's columns.
The normal νₜ is nonzero in the columns C(t) only, so up to scale this is the paper's row (3).
"""

import math
from functools import cached_property

import numpy as np

from incidence.errors import LimitError
from incidence.model import System
from incidence.rigidity.modular.field import (
    LEAST_PRIME,
    Residues,
    add_multiple,
    add_product,
    inverse,
    random_prime,
    random_residues,
)
from incidence.rigidity.modular.matrix import Factorization, Matrix, require_entries
from pebblegame.arrays import Ints, Mask, offsets_of, row_sums, spans
from pebblegame.jit import kernel
from pebblegame.labeling import capped_orientation
from pebblegame.orientation import Orientation

# With more rows than this for each column, only those that raise the rank are factored.
TALL = 2
# Each entry of the matrix needs about this many in the factorization, if there is no fill.
ENTRY_OVERHEAD = 5
# The normals of a hyperedge of s vertices take s²d multiplications.
MAX_NORMALS_WORK = 10**10
# No system with fewer constraints has an orientation that is dear to compute.
MANY_CONSTRAINTS = 10**8


@kernel
def fill_rows(
    offsets: Ints,
    members: Ints,
    weights: Ints,
    points: Residues,
    coefficients: Residues,
    prime: float,
    row_offsets: Ints,
    indices: Ints,
    values: Residues,
) -> bool:
    """Write the rows, by hyperedge, pin and t. False if the points are not general enough.

    `coefficients` holds the s numbers b of each pin in turn.
    """
    width = points.shape[1]
    directions = np.empty((width, width))
    row = end = first_coefficient = 0
    for edge in range(len(weights)):
        start, size = offsets[edge], offsets[edge + 1] - offsets[edge]
        for i in range(size - 1):
            for j in range(width):
                base, point = points[members[start], j], points[members[start + 1 + i], j]
                directions[i, j] = add_product(point, -1.0, base, prime)
        for i in range(size - 1):
            if directions[i, i] == 0:
                return False
            scale = -inverse(directions[i, i], prime)
            for j in range(width):
                directions[i, j] = add_product(0.0, scale, directions[i, j], prime)
            for other in range(size - 1):
                if other != i:
                    add_multiple(directions[other], directions[other, i], directions[i], prime)
        for _ in range(weights[edge]):
            for last in range(size - 1, width):
                for i in range(size):
                    b = coefficients[first_coefficient + i]
                    for j in range(size):
                        inner = j < size - 1
                        indices[end] = members[start + i] * width + (j if inner else last)
                        values[end] = (
                            add_product(0.0, b, directions[j, last], prime) if inner else b
                        )
                        end += values[end] != 0
                row += 1
                row_offsets[row] = end
            first_coefficient += size
    return True


def pebble_orientation(system: System) -> Orientation:
    """The (d − 1, 0) orientation in which a vertex takes at most d − s rows of a hyperedge.

    Its size is an upper bound on the rank, and for d ≤ 3 it is the rank.
    """
    if system.d > 3 and system.n_constraints > MANY_CONSTRAINTS:
        _affordable_entries(system)
    return capped_orientation(system.hypergraph, system.d)


def _affordable_entries(system: System) -> int:
    """The most entries that the matrix can have. One that is past the limits is refused."""
    graph = system.hypergraph
    squares = graph.sizes.astype(np.float64) ** 2
    n_entries = int(np.minimum(graph.weights, graph.sizes) * system.codimensions @ squares)
    require_entries(ENTRY_OVERHEAD * n_entries)
    if (work := int(squares.sum()) * system.d) > MAX_NORMALS_WORK:
        raise LimitError(
            f"the hyperedges are too large for the exact rank: s²d adds up to {work:,}, "
            f"past the limit of {MAX_NORMALS_WORK:,}"
        )
    return n_entries


class GenericMatrix:
    """One random draw of the rigidity matrix. Its rank is never above the generic rank.

    A hyperedge of s vertices keeps at most s pins, in `weights`: more add nothing to the rank.
    """

    def __init__(self, system: System, rng: np.random.Generator, prime: int | None = None) -> None:
        self.system, self.rng = system, rng
        graph = system.hypergraph
        self.weights = np.minimum(graph.weights, graph.sizes)
        self.row_offsets = offsets_of(self.weights * system.codimensions)
        n_entries = _affordable_entries(system)
        self.prime = prime or random_prime(rng)
        offsets = np.zeros(self.row_offsets[-1] + 1, np.int64)
        indices, values = np.empty(n_entries, np.int32), np.empty(n_entries)
        general = False
        while not general:
            self.points = random_residues(rng, self.prime, (graph.n_vertices, system.d - 1))
            self.coefficients = random_residues(rng, self.prime, int(self.weights @ graph.sizes))
            general = fill_rows(
                graph.offsets, graph.members, self.weights, self.points, self.coefficients,
                float(self.prime), offsets, indices, values,
            )  # fmt: skip
        end = offsets[-1]
        self.matrix = Matrix(offsets, indices[:end], values[:end], system.n_unknowns, self.prime)
        self._is_tall = self.matrix.n_rows > TALL * self.matrix.n_columns

    @cached_property
    def row_edges(self) -> Ints:
        """The hyperedge of each row."""
        return np.repeat(np.arange(self.system.n_edges), np.diff(self.row_offsets))

    @cached_property
    def pin_edges(self) -> Ints:
        """The hyperedge of each pin."""
        return np.repeat(np.arange(self.system.n_edges), self.weights)

    @cached_property
    def _factored(self) -> tuple[Ints, Factorization]:
        """Rows that span all the rows, and their factorization."""
        matrix, system = self.matrix, self.system
        if not self._is_tall:
            return np.arange(matrix.n_rows), Factorization(matrix)
        placed = row_sums(pebble_orientation(system).loads, system.hypergraph.offsets)
        rows = spans(self.row_offsets[:-1], placed)
        factors = Factorization(matrix.rows(rows))
        share = 1
        while dof := matrix.n_columns - factors.rank:
            flex = factors.null_vectors(random_residues(self.rng, self.prime, (dof, 1)))
            resisting = np.flatnonzero(matrix.times(flex))
            if len(resisting) == 0:
                break
            share *= 2
            rows = np.concatenate(
                [rows[factors.pivot_rows], self.rng.permutation(resisting)[: share * dof]]
            )
            factors = Factorization(matrix.rows(rows))
        return rows, factors

    def rank(self) -> int:
        return self._factored[1].rank

    def basis(self) -> Ints:
        """The rows of one row basis."""
        rows, factors = self._factored
        basis: Ints = rows[factors.pivot_rows]
        return basis

    def rows_in_basis(self) -> Ints:
        """How many of each pin's rows are in `basis`."""
        pins = np.arange(len(self.pin_edges))
        row_pins = np.repeat(pins, self.system.codimensions[self.pin_edges])
        return np.bincount(row_pins[self.basis()], minlength=len(pins))

    def pins_in_basis(self) -> Mask:
        """Which pins have all their rows in `basis`."""
        whole: Mask = self.rows_in_basis() == self.system.codimensions[self.pin_edges]
        return whole

    def free_columns(self) -> Ints:
        """Unknowns that can be chosen freely in a flex, and that determine it."""
        return self._factored[1].free()

    def rows_in_basis_columns(self) -> Residues:
        """The matrix as a dense array, cut to the columns of one column basis."""
        columns = self._factored[1].pivot_columns
        selector = np.zeros((self.matrix.n_columns, len(columns)))
        selector[columns, np.arange(len(columns))] = 1
        return self.matrix.times(selector)

    def flexes(self, count: int) -> Residues:
        """Random null vectors, as the columns of an (n_unknowns, count) array."""
        dof = self.matrix.n_columns - self.rank()
        return self._factored[1].null_vectors(random_residues(self.rng, self.prime, (dof, count)))

    def at_rest(self) -> Mask:
        """Which vertices one random flex does not move."""
        resting: Mask = np.count_nonzero(self.flexes(1).reshape(self.points.shape), axis=1) == 0
        return resting

    def stresses(self, count: int) -> Residues:
        """Random dependencies among the rows, as the columns of an (n_rows, count) array."""
        factors = Factorization(self.matrix) if self._is_tall else self._factored[1]
        shape = self.matrix.n_rows - factors.rank, count
        return factors.null_vectors(random_residues(self.rng, self.prime, shape), left=True)


def miss_probability(n_rows: int, size: int) -> float:
    """A bound on the chance that one draw falls short of the generic rank.

    A nonzero minor of r ≤ `n_rows` rows, on hyperedges of at most s = `size` vertices, has degree
    at most rs and coefficients of at most (s²·s!)^r. It is lost if the prime divides one fixed
    coefficient, or else, by Schwartz and Zippel, at few of the points. One more row's worth for
    each row covers the draws that are repeated and the flexes that select rows.
    """
    coefficient_bits = math.log2(size * size * math.factorial(size))
    # At least one number in 36 of this length is a prime.
    bad_primes = 36 * coefficient_bits / math.log2(LEAST_PRIME)
    return (n_rows + 1) * (size + bad_primes + 1) / LEAST_PRIME
