"""Three polynomial systems for the realizations of a system."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, combinations
from typing import Any, Literal, get_args

import numpy as np
from flint import fmpz_mpoly_ctx

from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.points import kind_of
from incidence.model.subjects import as_system
from incidence.symbolic.charts import chart, rational_points
from incidence.symbolic.exports import PolynomialSystem
from incidence.symbolic.factors import b_names, p_names
from incidence.symbolic.names import Pin, all_pins, column_sets, name, require
from incidence.symbolic.patterns import require_terms
from incidence.symbolic.wedge import determinant
from pebblegame.arrays import row_sums
from pebblegame.game import PebbleGame

Formulation = Literal["span", "frame", "determinantal"]

MAX_UNKNOWNS = 5_000
MAX_TERMS = 200_000
RANDOM_RANGE = 999
GREEDY_STARTS = 50

Vector = list[Any]


def polynomial_system(
    system: System | Framework,
    form: Formulation = "span",
    seed: int = 0,
    symbolic_pins: bool = False,
) -> PolynomialSystem:
    """Equations for the realizations, with the given pins, or else random or symbolic ones.

    - "span" is x = Σ bᵢpᵢ, with one more unknown to keep each hyperedge independent. Each solution
      is a realization; one is missed only if a random linear form vanishes on it.
    - "frame" fixes d + 1 vertices and moves the pins instead. It is much faster to solve, and is
      exact for generic pins; special ones may gain or lose solutions. It needs over d vertices,
      and is "span" otherwise.
    - "determinantal" is the paper's (1), which has false solutions.

    >>> polynomial_system(System(2, [("a",)], pins=[(3,)]), "determinantal").polynomials
    (p1_1 - 3,)
    """
    system = as_system(system)
    if form not in get_args(Formulation):
        raise InputError(f"the form must be span, frame or determinantal, not {form!r}")
    if not system.n_vertices:
        raise InputError("the system has no vertices, so there is nothing to solve for")
    n_b = int(system.weights @ system.hypergraph.sizes)
    require(system.n_vertices * system.d + n_b, "unknowns", MAX_UNKNOWNS, "the export")
    builder = _Builder(system, seed, symbolic_pins)
    if form == "determinantal":
        return builder.determinantal()
    sizes = system.edges_by_size.items()
    n_terms = sum(count * math.perm(system.d, size) for size, count in sizes)
    require(n_terms, "terms", MAX_TERMS, "the export")
    if form == "span" or system.n_vertices <= system.d:
        return builder.span()
    require(math.factorial(system.d), "terms", MAX_TERMS, "det T")
    return builder.frame()


class _Builder:
    def __init__(self, system: System, seed: int, symbolic_pins: bool) -> None:
        self.system, self.d, self.pins = system, system.d, all_pins(system)
        self.random = random.Random(seed)
        self.vertices = range(1, system.n_vertices + 1)
        self.edges = {pin.edge: pin.vertices for pin in self.pins}
        self.notes = [
            "Vertices, hyperedges and pins are numbered from 1, in the order of the input."
        ]
        self.parameters: list[str] = []
        if symbolic_pins:
            self.parameters = [x for pin in self.pins for x in self._pin_names(pin)]
            self.notes.append("xK_L_J is affine coordinate J of pin L of hyperedge K.")
        elif system.pins is None:
            rows = np.array([self._random_vector() for _ in self.pins], object)
            self.system = system.with_pins(rows.reshape(-1, self.d))
            self.notes.append(
                f"The system has no pins, so these are random integers (seed {seed})."
            )
        elif kind_of(system.pins) != "exact":
            self.notes.append(
                "Each rounded coordinate of a pin is taken as the decimal it prints as."
            )

    def _pin_names(self, pin: Pin) -> list[str]:
        return [name("x", pin.edge, pin.number, j) for j in range(1, self.d)]

    def _random_vector(self) -> list[int]:
        return [
            self.random.choice((-1, 1)) * self.random.randint(1, RANDOM_RANGE)
            for _ in range(self.d)
        ]

    def _start(self, unknowns: Iterable[str]) -> None:
        self.unknowns = tuple(unknowns)
        self.ring = fmpz_mpoly_ctx.get([*self.unknowns, *self.parameters], "degrevlex")
        self.named = dict(zip(self.ring.names(), self.ring.gens(), strict=True))

    def _named(self, names: Iterable[str]) -> Vector:
        return [self.named[text] for text in names]

    def _pin_vectors(self, affine: bool = False) -> list[Vector]:
        """Whole homogeneous coordinates for each pin; if `affine`, in the system's chart."""
        if self.parameters or self.system.pins is None:
            return [[*self._named(self._pin_names(pin)), 1] for pin in self.pins]
        rows: list[Vector] = rational_points(self.system.pins)
        if affine:
            rows = [[*row, 1] for row in chart(self.system).affine(self.system.pins)]
        scales = (math.lcm(*(x.denominator for x in row)) for row in rows)
        return [[int(x * scale) for x in row] for row, scale in zip(rows, scales, strict=True)]

    def _finish(self, polynomials: Iterable[Any], *notes: str) -> PolynomialSystem:
        found = tuple(self.ring.constant(1) * f for f in polynomials)
        return PolynomialSystem(self.unknowns, tuple(self.parameters), found, (*self.notes, *notes))

    def determinantal(self) -> PolynomialSystem:
        require_terms(self.system, "the export")
        self._start(p_names(self.vertices, self.d))
        polynomials = []
        for pin, x in zip(self.pins, self._pin_vectors(affine=True), strict=True):
            rows = [*([*self._named(p_names([v], self.d)), 1] for v in pin.vertices), x]
            polynomials += [
                determinant([*(row[j - 1] for j in columns), row[-1]] for row in rows)
                for columns in column_sets(self.d, len(pin.vertices))
            ]
        own = chart(
            self.system.with_pins(None).with_positions(None) if self.parameters else self.system
        )
        return self._finish(
            polynomials,
            f"pI_J is affine coordinate J of vertex I. {own}",
            "These are the paper's equations (1). They have false solutions.",
        )

    def span(self) -> PolynomialSystem:
        guarded = {k: name("z", k) for k, vertices in self.edges.items() if len(vertices) > 1}
        b = [text for pin in self.pins for text in b_names(pin)]
        self._start([*guarded.values(), *b, *p_names(self.vertices, self.d + 1)])
        points = {vertex: self._named(p_names([vertex], self.d + 1)) for vertex in self.vertices}
        scale = self._random_vector()
        polynomials = [_dot(scale, point) - 1 for point in points.values()]
        for pin, x in zip(self.pins, self._pin_vectors(), strict=True):
            span = zip(*(points[vertex] for vertex in pin.vertices), strict=True)
            weights = self._named(b_names(pin))
            polynomials += [_dot(weights, column) - y for column, y in zip(span, x, strict=True)]
        for edge, z in guarded.items():
            # The scale's column is constant, which lowers the degree.
            rows = [points[vertex] for vertex in self.edges[edge]]
            columns = [self._random_vector() for _ in rows[1:]]
            minor = determinant([1, *(_dot(column, row) for column in columns)] for row in rows)
            polynomials.append(self.named[z] * minor - 1)
        return self._finish(
            polynomials,
            "pI_J is homogeneous coordinate J of vertex I, scaled by a random linear form.",
            "bK_L_I writes pin L of hyperedge K in its vertices, and zK keeps them independent.",
        )

    def frame(self) -> PolynomialSystem:
        """For generic pins this needs no guard against degenerate hyperedges.

        The pairs (p, b) form an irreducible variety, so a generic finite fibre of its map to the
        pins misses the degenerate ones.
        """
        d, corners = self.d, _frame_vertices(self.system)
        entries = [[name("T", i, j) for j in range(1, d + 1)] for i in range(1, d + 1)]
        b = [text for pin in self.pins for text in b_names(pin)]
        scaled = {v: self._scaled_coordinate(v, corners) for v in self.vertices if v not in corners}
        coordinates = {v: p_names([v], d + 1) for v in scaled}
        p = [text for v in scaled for j, text in enumerate(coordinates[v]) if j != scaled[v]]
        self._start(["z", *b, *chain(*entries), *p])
        move, one = list(map(self._named, entries)), self.ring.constant(1)
        points = {v: [one * int(i in (j, d)) for j in range(d)] for i, v in enumerate(corners)}
        points |= {v: [self.named.get(text, one) for text in coordinates[v]] for v in scaled}
        polynomials = [
            self.named["z"] * determinant(move) - 1,
            _dot(self._random_vector(), move[-1]) - 1,
            *self._moved_incidences(move, points),
        ]
        eliminated = set(b).intersection(*(f.unused_gens() for f in polynomials))
        self.unknowns = tuple(text for text in self.unknowns if text not in eliminated)
        return self._finish(
            polynomials,
            f"The vertices {', '.join(map(str, corners))} are the unit vectors and (1, ..., 1), "
            "and each pin x is moved to T x, where z det T = 1.",
            "pI_J is homogeneous coordinate J of any other vertex I; the one that is missing is 1.",
            "The inverse of T takes these points to a realization. This is right for generic pins.",
        )

    def _scaled_coordinate(self, vertex: int, corners: list[int]) -> int:
        """The coordinate to set to 1. Where the neighbours have 0, more b's can be eliminated."""
        near = Counter(v for edge in self.edges.values() if vertex in edge for v in edge)
        return min(range(self.d), key=lambda j: near[corners[j]])

    def _moved_incidences(self, move: list[Vector], points: dict[int, Vector]) -> Iterator[Any]:
        """T x = Σ bᵢpᵢ for each pin, or where it is safe the minors, which have no b.

        An edge's minors also vanish if its ends coincide. Making k vertices coincide costs
        (d − 1)(k − 1) dimensions and frees d − 2 for each such edge among them, so generic pins
        allow it nowhere as long as those edges are (d − 1, d)-sparse.
        """
        d = self.d
        game = PebbleGame(self.vertices, d - 1, d) if d > 2 else None
        for pin, x in zip(self.pins, self._pin_vectors(), strict=True):
            spanning, moved = [points[v] for v in pin.vertices], [_dot(row, x) for row in move]
            equations, has_b = _in_span(moved, spanning, self._named(b_names(pin)))
            is_plain_edge = len(spanning) == 2 and self.system.weights[pin.edge - 1] == 1
            if has_b and is_plain_edge and game is not None and game.add(pin.vertices, d - 2):
                minors = (
                    determinant([row[j] for j in columns] for row in (*spanning, moved))
                    for columns in combinations(range(d), 3)
                )
                equations = [minor for minor in minors if minor != 0]
            yield from equations


def _in_span(target: Vector, spanning: list[Vector], weights: Vector) -> tuple[list[Any], bool]:
    """The equations target = Σ weight·vector, less each weight that one of them is solved for.

    Also returns whether any weight is left.
    """
    pairs = list(zip(weights, spanning, strict=True))
    while found := [
        (i, j) for i, (_, v) in enumerate(pairs) for j, x in enumerate(v) if x in (1, -1)
    ]:
        # A constant vector goes first: it leaves the others' degrees as they are.
        i, j = max(found, key=lambda place: all(x.is_constant() for x in pairs[place[0]][1]))
        pivot = pairs.pop(i)[1]
        target = _cleared(target, pivot, j)
        pairs = [(weight, _cleared(vector, pivot, j)) for weight, vector in pairs]
    equations = (y - sum(w * vector[j] for w, vector in pairs) for j, y in enumerate(target))
    return [equation for equation in equations if equation != 0], bool(pairs)


def _cleared(vector: Vector, pivot: Vector, place: int) -> Vector:
    factor = vector[place] * pivot[place]
    return [x - factor * y for x, y in zip(vector, pivot, strict=True)]


def _frame_vertices(system: System) -> list[int]:
    """d + 1 vertices with many constraints among them, from 1, by several greedy choices.

    The last, which becomes (1, ..., 1), has the fewest hyperedges that leave the set.
    """
    graph, rows = system.hypergraph, system.weights * system.codimensions
    best, most = np.zeros(0, np.bool_), -1
    for start in range(min(system.n_vertices, GREEDY_STARTS)):
        chosen = np.arange(system.n_vertices) == start
        for _ in range(system.d):
            missing = graph.sizes - row_sums(chosen[graph.members], graph.offsets)
            gains = np.bincount(graph.members, (rows / 100.0**missing)[graph.owners], len(chosen))
            chosen[np.where(chosen, -1, gains).argmax()] = True
        if (inside := int(rows @ graph.edges_within(chosen))) > most:
            best, most = chosen, inside
    leaving = np.bincount(graph.members, ~graph.edges_within(best)[graph.owners], len(best))
    return sorted(map(int, np.flatnonzero(best) + 1), key=lambda vertex: -leaving[vertex - 1])


def _dot(first: Iterable[Any], second: Iterable[Any]) -> Any:
    return sum(a * b for a, b in zip(first, second, strict=True))
