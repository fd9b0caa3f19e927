"""Frameworks with rational coordinates, in integer arithmetic."""

import math
from fractions import Fraction

import numpy as np
from flint import fmpz_mat

from incidence.model import Framework
from incidence.model.extent import unit_size
from incidence.model.points import Points, as_fractions
from incidence.rigidity.frameworks.entries import Array, Entries, Stack
from incidence.rigidity.frameworks.geometry import Geometry, Ranks
from incidence.rigidity.frameworks.integers import kernel_vectors, rank_bounds
from pebblegame.arrays import Ints

# Up to this product of entries, rank and bits a matrix goes to FLINT, which is deaf to Ctrl-C.
SMALL_WORK = 2 * 10**7


def integer_rows(points: Points) -> tuple[list[list[int]], list[int]]:
    """Each rational point times the least number that makes it whole, and those numbers."""
    rows = points.tolist()
    scales = [math.lcm(*(value.denominator for value in row)) for row in rows]
    return [
        [value.numerator * (scale // value.denominator) for value in row]
        for row, scale in zip(rows, scales, strict=True)
    ], scales


class ExactGeometry(Geometry):
    """Working points are the given ones with their denominators cleared."""

    method = "exact"
    tolerance = 0.0
    max_entries = 20_000_000

    def __init__(self, framework: Framework) -> None:
        super().__init__(framework)
        self.framework = framework
        self._points, self._point_scales = integer_rows(framework.coordinates)
        self._pins, pin_scales = integer_rows(framework.pins)
        self._stress_scales = [(scale, 1) for scale in pin_scales]
        self.dimensions = self.system.hypergraph.sizes.copy()
        self.is_off = np.zeros(self.system.n_pins, np.bool_)
        self.errors = np.zeros(self.system.n_edges)
        self.coefficients = []
        offsets = self.system.pin_offsets.tolist()
        for group in self.classes:
            rows = [
                b
                for edge, members in zip(group.edges.tolist(), group.members.tolist(), strict=True)
                for b in self._express(edge, members, offsets[edge], offsets[edge + 1])
            ]
            self.coefficients.append(np.array(rows, object))
        self.residual = max(self.distances(np.flatnonzero(self.is_off)), default=0.0)

    def _express(self, edge: int, members: list[int], first: int, end: int) -> list[list[int]]:
        """The whole b of each pin of a hyperedge. Notes what is wrong with the hyperedge."""
        size = len(members)
        vectors = [self._points[vertex] for vertex in members] + self._pins[first:end]
        echelon, denominator, rank = fmpz_mat(vectors).transpose().rref()
        columns = echelon.transpose().tolist()
        dimension = size
        if not columns[size - 1][size - 1]:
            dimension = self.dimensions[edge] = fmpz_mat(vectors[:size]).rank()
        found = []
        for pin, column in enumerate(columns[size:], first):
            if rank > dimension:
                self.is_off[pin] = any(column[dimension:])
            b = list(map(int, column[:size]))
            common = math.gcd(*b) or 1
            self._stress_scales[pin] = self._stress_scales[pin][0] * int(denominator), common
            found.append([value // common for value in b])
        return found

    def _span(self, members: list[int]) -> fmpz_mat:
        return fmpz_mat([self._points[vertex] for vertex in members])

    def distances(self, pins: Ints) -> list[float]:
        if not len(pins):
            return []
        sines, d = [], self.system.d
        sized = as_fractions(unit_size(self.system, self.framework.coordinates).reshape(1, -1))
        sizing = fmpz_mat(d, d, integer_rows(sized)[0][0])
        for pin in pins.tolist():
            members = self.system.hypergraph.members_of(self.pin_edges[pin]).tolist()
            echelon, _, rank = self._span(members).rref()
            rows = fmpz_mat([*echelon.tolist()[:rank], self._pins[pin]]) * sizing
            *basis, point = rows.tolist()
            flat, solid = (
                int((m * m.transpose()).det()) for m in map(fmpz_mat, (basis, [*basis, point]))
            )
            sines.append(math.sqrt(solid / (flat * sum(int(value) ** 2 for value in point))))
        return sines

    def find_normals(self) -> list[Array]:
        def normals(members: list[int]) -> list[list[int]]:
            kernel, nullity = self._span(members).nullspace()
            return [_primitive(row) for row in kernel.transpose().tolist()[:nullity]]

        return [np.array(list(map(normals, g.members.tolist())), object) for g in self.classes]

    def find_tangents(self) -> Array:
        d = self.system.d
        held = (self.framework.coordinates != 0).argmax(axis=1)
        moving = np.arange(d - 1) + (np.arange(d - 1) >= held[:, None])
        return np.asarray(np.eye(d, dtype=np.int64)[moving], object)

    def ranks(self, stack: Stack, errors: Array, quick: bool) -> Ranks:
        if _work(stack.entries) <= SMALL_WORK:
            ranks = np.array([fmpz_mat(matrix).rank() for matrix in stack.dense().tolist()])
            return Ranks(ranks, ranks, np.full(len(stack), np.inf))
        bounds = np.array([rank_bounds(stack[index], quick) for index in range(len(stack))])
        return Ranks(bounds[:, 0], bounds[:, 1], np.full(len(stack), np.inf))

    def null_vectors(self, matrix: Entries, left: bool, nullity: int, count: int) -> Array:
        matrix = matrix.transposed() if left else matrix
        if _work(matrix) <= SMALL_WORK:
            kernel, _ = fmpz_mat(*matrix.shape, matrix.dense().ravel().tolist()).nullspace()
            vectors = kernel.transpose().tolist()[:count]
        else:
            vectors = kernel_vectors(matrix, nullity, count)
        return np.array(list(map(_primitive, vectors)), object)

    def given_velocities(self, velocities: Array) -> Array:
        scales = np.array([Fraction(1, scale) for scale in self._point_scales], object)
        given: Array = velocities * scales[:, None]
        return given

    def given_covectors(self, covectors: Array) -> Array:
        scales = np.array([Fraction(*ratio) for ratio in self._stress_scales], object)
        given: Array = covectors * scales[:, None]
        return given


def _primitive(row: list[int]) -> list[int]:
    values = list(map(int, row))
    common = math.gcd(*values)
    return [value // common for value in values]


def _work(matrix: Entries) -> int:
    bits = max((value.bit_length() for value in matrix.values.tolist()), default=0)
    return math.prod(matrix.shape) * max(min(matrix.shape), 1) * max(bits, 64)
