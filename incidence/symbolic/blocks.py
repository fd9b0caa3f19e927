"""The determinant of one diagonal block of the rigidity matrix, on the variety.

Every maximal minor of a pin's d − s rows is (D^k)^(d−s−1) times a minor of its hyperedge's points.
That power belongs to the chart and not to the geometry, so it is left out here.
"""

import math
import random
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations, product
from typing import Any

from flint import fmpz_mat, fmpz_mpoly_ctx

from incidence.model import System
from incidence.symbolic import wedge
from incidence.symbolic.factors import Factor, b_names, irreducible_factors, p_names
from incidence.symbolic.names import Pin, column_sets, name, pins_of, require
from incidence.symbolic.patterns import evaluated, pattern
from incidence.text import edge_text, label_text

MAX_ORDER = 40
MAX_FORM_TERMS = 100_000
# Terms are counted before like ones are collected, which leaves several times fewer.
MAX_TERMS = 20_000_000
MAX_TERMS_ON_VARIETY = 400_000_000


class Block:
    """Some vertices, and the hyperedges whose rows make a square matrix with their columns."""

    def __init__(self, system: System, vertices: Iterable[int], edges: Iterable[int]) -> None:
        self.system, self.d = system, system.d
        self.vertices, self.edges = [int(v) + 1 for v in vertices], list(map(int, edges))
        self.order = len(self.vertices) * (self.d - 1)
        self._what = f"the determinant of the block {edge_text(self.labels(self.vertices))}"
        require(self.order, "rows", MAX_ORDER, self._what)
        self._place = {vertex: place for place, vertex in enumerate(self.vertices)}
        # Finishing one vertex before the next keeps few partial minors alive.
        self.pins = sorted(
            (pin for edge in self.edges for pin in pins_of(system, edge)),
            key=lambda pin: sorted(self._place[v] for v in pin.vertices if v in self._place),
        )
        self.touched = sorted({vertex for pin in self.pins for vertex in pin.vertices})
        require(sum(map(self._form_size, self.pins)), "minors", MAX_FORM_TERMS, self._what)

    def labels(self, vertices: Iterable[int]) -> list[Any]:
        return [self.system.vertices[vertex - 1] for vertex in vertices]

    def _form_size(self, pin: Pin) -> int:
        size, inside = len(pin.vertices), sum(vertex in self._place for vertex in pin.vertices)
        minors: int = math.comb(self.d - 1, size - 1) * inside ** (self.d - size)
        return minors * math.factorial(size)

    @cached_property
    def ring(self) -> Any:
        b = [text for pin in self.pins if len(pin.vertices) > 1 for text in b_names(pin)]
        return fmpz_mpoly_ctx.get([*b, *p_names(self.touched, self.d)], "lex")

    @cached_property
    def generators(self) -> dict[str, Any]:
        return dict(zip(self.ring.names(), self.ring.gens(), strict=True))

    def _form(self, pin: Pin, values: Mapping[str, Any]) -> wedge.Form:
        """The maximal minors of the pin's rows, on the block's columns."""
        size, width = len(pin.vertices), self.d - 1
        inside = [
            (self._place[vertex] * width, values[b] if size > 1 else 1)
            for vertex, b in zip(pin.vertices, b_names(pin), strict=True)
            if vertex in self._place
        ]
        form: wedge.Form = {}
        for moved in combinations(range(width), self.d - size):
            kept = [j + 1 for j in range(width) if j not in moved]
            minor = bracket(pin.vertices, kept, values)
            if minor == 0:
                continue
            sign = (-1) ** ((sum(moved) + sum(range(size - 1, width))) % 2)
            for choice in product(inside, repeat=len(moved)):
                columns = [first + j for (first, _), j in zip(choice, moved, strict=True)]
                order = wedge.permutation_sign(sorted(range(len(moved)), key=columns.__getitem__))
                weight = math.prod(b for _, b in choice)
                form[sum(1 << column for column in columns)] = sign * order * weight * minor
        return form

    def _forms(self, values: Mapping[str, Any]) -> list[wedge.Form]:
        return [self._form(pin, values) for pin in self.pins]

    def _n_terms(self, forms: list[wedge.Form]) -> int:
        """The terms of the product, before like ones are collected."""
        one = self.ring.constant(1)
        counts = [{columns: len(one * x) for columns, x in form.items()} for form in forms]
        return int(wedge.product(counts, signed=False))

    def require_size(self, limit: int = MAX_TERMS_ON_VARIETY) -> int:
        """The terms before collection on the variety. Too many to write out are refused."""
        values = dict(self.generators)
        for pin in self.pins:
            *free, last = b_names(pin)
            values[last] = 1 - sum(values[b] for b in free)
        n_terms = self._n_terms(self._forms(values))
        require(n_terms, "terms before collection", limit, self._what)
        return n_terms

    def _determinant(self, values: Mapping[str, Any]) -> Any:
        forms = self._forms(values)
        require(self._n_terms(forms), "terms before collection", MAX_TERMS, self._what)
        return self.ring.constant(1) * wedge.product(forms)

    def is_zero(self) -> bool:
        """Whether the determinant vanishes identically. Either answer is a proof.

        A value that is not zero settles it. Otherwise it is expanded with up to d + 1 vertices
        fixed in general position. That loses nothing: a projective map takes a generic framework
        there, and keeps its rank.
        """
        if self._random_matrix().det() != 0:
            return False
        values = dict(self.generators)
        busiest = sorted(self.touched, key=lambda v: -sum(v in pin.vertices for pin in self.pins))
        for corner, vertex in enumerate(busiest[: self.d + 1]):
            for j in range(1, self.d):
                values[name("p", vertex, j)] = -1 if corner == self.d else int(j == corner)
        return bool(self._determinant(values) == 0)

    def _random_matrix(self) -> Any:
        """The rows (3) at random whole p and b. A pin's b's need not add up to 1 for its rank."""
        draw, width = random.Random(0).getrandbits, self.d - 1
        points = {vertex: [draw(40) for _ in range(width)] for vertex in self.touched}
        matrix, rows = fmpz_mat(self.order, self.order), iter(range(self.order))
        for pin in self.pins:
            inside = [(self._place[v], draw(40)) for v in pin.vertices if v in self._place]
            for columns, row in zip(column_sets(self.d, len(pin.vertices)), rows, strict=False):
                own = [points[vertex][j - 1] for vertex in pin.vertices for j in columns]
                for j, terms in zip(columns, pattern(len(columns)).cofactors, strict=True):
                    for place, b in inside:
                        matrix[row, place * width + j - 1] = b * evaluated(terms, own)
        return matrix

    def factored(self) -> tuple[int, tuple[Factor, ...]]:
        """The determinant as a constant and its irreducible factors, the shortest first."""
        constant, powers = irreducible_factors(self._determinant(self.generators))
        return constant, tuple(
            Factor(base, power, self._meaning(base), tuple(self.pins))
            for base, power in sorted(powers, key=lambda pair: len(pair[0]))
        )

    def _meaning(self, factor: Any) -> str | None:
        used = {n for n, degree in zip(self.ring.names(), factor.degrees(), strict=True) if degree}
        for pin in self.pins:
            edge, own = self.labels(pin.vertices), b_names(pin)
            if len(used) == 1 and used < set(own):
                others = [v for v, b in zip(edge, own, strict=True) if b not in used]
                span = edge_text(others)
                where = f"is at {label_text(others[0])}" if len(edge) == 2 else f"lies on {span}"
                return f"pin {pin.number} of {edge_text(edge)} {where}"
            siblings = [b_names(other) for other in self.pins if other.edge == pin.edge]
            if len(siblings) == len(edge) > 1 and used == set().union(*siblings):
                minor = wedge.determinant(map(self.generators.get, row) for row in siblings)
                if factor in (minor, -minor):
                    return f"the pins of {edge_text(edge)} are linearly dependent"
        vertices = [vertex for vertex in self.touched if name("p", vertex, 1) in used]
        if len(vertices) == self.d and len(factor) == math.factorial(self.d):
            volume = bracket(vertices, range(1, self.d), self.generators)
            if factor in (volume, -volume):
                flat = {2: "at one point", 3: "on a line", 4: "in a plane"}
                where = flat.get(self.d, "in a hyperplane")
                return f"the vertices {edge_text(self.labels(vertices))} lie {where}"
        return None


def bracket(vertices: Iterable[int], coordinates: Iterable[int], values: Mapping[str, Any]) -> Any:
    """The determinant of these vertices' chosen coordinates, with a last column of ones."""
    chosen = list(coordinates)
    return wedge.determinant([*(values[name("p", v, j)] for j in chosen), 1] for v in vertices)
