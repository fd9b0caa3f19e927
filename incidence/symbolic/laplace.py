"""The Laplace expansion (4) and (7), each term with its map-decomposition."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import combinations, product
from typing import Any

from sympy import Add, Mul

from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.symbolic.expressions import written
from incidence.symbolic.names import (
    Pin,
    Row,
    coefficient,
    cofactor,
    column_names,
    column_set,
    require,
    rows_with_pins,
)
from incidence.symbolic.printing import latex_name, latex_text, written_latex
from incidence.symbolic.wedge import permutation_sign
from incidence.text import Report, label_text

MAX_PARTITIONS = 200_000
MAX_VERTICES = 12

Numbers = tuple[int, ...]


@dataclass(frozen=True)
class LaplaceTerm(Report):
    """One partition σ of the rows among the column groups, none of whose minors is zero.

    Column group j is map j + 1. `groups[j]` numbers its rows from 0, and `orientations[j]` lists
    every way to give them distinct tails: these are the monomials of its minor.
    """

    sign: int
    groups: tuple[Numbers, ...]
    orientations: tuple[tuple[Numbers, ...], ...] = field(repr=False)
    _rows: tuple[tuple[Row, Pin], ...] = field(repr=False)
    _labels: tuple[Hashable, ...] = field(repr=False)

    @property
    def rows(self) -> tuple[tuple[Row, ...], ...]:
        return tuple(tuple(self._rows[index][0] for index in group) for group in self.groups)

    @cached_property
    def _tails_meeting_2b(self) -> tuple[Numbers, ...] | None:
        rows = [row for group in self.rows for row in group]
        for choice in product(*self.orientations):
            tails = (tail for tails in choice for tail in tails)
            if len({(r.edge, r.t, v) for r, v in zip(rows, tails, strict=True)}) == len(rows):
                return choice
        return None

    @property
    def meets_2b(self) -> bool:
        """Whether some choice of tails meets Theorem 12(2b). Every term meets (2a)."""
        return self._tails_meeting_2b is not None

    @property
    def tails(self) -> tuple[Numbers, ...]:
        """Each row's tail, as a vertex number from 0; they meet (2b) if any do."""
        return self._tails_meeting_2b or tuple(choices[0] for choices in self.orientations)

    @property
    def maps(self) -> tuple[dict[Row, Hashable], ...]:
        """The map-decomposition: for each map, its labelled multi-hyperedges and their tails."""
        return tuple(
            {row: self._labels[tail] for row, tail in zip(rows, tails, strict=True)}
            for rows, tails in zip(self.rows, self.tails, strict=True)
        )

    @property
    def coefficients(self) -> tuple[Any, ...]:
        """For each column group, the product of its rows' D's."""
        return tuple(
            Mul(*(cofactor(r.edge, len(pin.vertices), r.t, j) for r, pin in self._own(group)))
            for j, group in enumerate(self.groups, 1)
        )

    @property
    def minors(self) -> tuple[Any, ...]:
        """For each column group, det M′: the determinant of its rows (5) of b's."""
        return tuple(
            Add(*(self._monomial(group, tails) for tails in choices))
            for group, choices in zip(self.groups, self.orientations, strict=True)
        )

    def _own(self, group: Numbers) -> Iterator[tuple[Row, Pin]]:
        return map(self._rows.__getitem__, group)

    def _monomial(self, group: Numbers, tails: Numbers) -> Any:
        pairs = zip(self._own(group), tails, strict=True)
        factors = (coefficient(pin, pin.vertices.index(tail + 1) + 1) for (_, pin), tail in pairs)
        return Mul(permutation_sign(tails), *factors)

    @cached_property
    def expr(self) -> Any:
        """The term of (7), in the symbols D and b."""
        return Mul(self.sign, *self.coefficients, *self.minors)

    def __str__(self) -> str:
        lines = [written(self.expr)]
        for j, tails in enumerate(self.maps, 1):
            arrows = ", ".join(f"{row} at {label_text(tail)}" for row, tail in tails.items())
            lines.append(f"  map {j}: {arrows}")
        return "\n".join(lines + ([] if self.meets_2b else ["  no choice of tails meets (2b)"]))

    def latex(self) -> str:
        """The term and its maps, for math mode."""
        lines = [written_latex(self.expr)]
        for j, tails in enumerate(self.maps, 1):
            arrows = (
                rf"{latex_name(str(row))} \to {latex_text(label_text(tail))}"
                for row, tail in tails.items()
            )
            lines.append(rf"\quad\mbox{{map {j}: }} " + ", ".join(arrows))
        return "\\begin{array}{l}\n" + " \\\\\n".join(lines) + "\n\\end{array}"


def require_square(system: System) -> None:
    if system.n_constraints != system.n_unknowns:
        raise InputError(
            f"the rigidity matrix is {system.n_constraints:,} × {system.n_unknowns:,}, so it has "
            "no determinant; the constraints must be as many as the unknowns"
        )


def laplace_terms(system: System | Framework) -> list[LaplaceTerm]:
    """The nonzero terms of (7). Their sum is the determinant of `rigidity_matrix(system)`.

    Nonzero terms do not make a nonzero sum: on the variety they may all cancel, which is what
    Theorem 12's proof overlooks. The cost is that of listing the partitions of the rows.

    >>> print(laplace_terms(System(3, [("a",)]))[0])
    1
      map 1: r1_1_1 at a
      map 2: r1_2_1 at a
    """
    system = as_system(system)
    require_square(system)
    n = system.n_vertices
    require(n, "vertices", MAX_VERTICES, "the Laplace expansion")
    rows = tuple(rows_with_pins(system))
    usable = [
        {i for i, (row, pin) in enumerate(rows) if j in column_set(len(pin.vertices), row.t)}
        for j in range(1, system.d)
    ]

    @cache
    def orientations(group: Numbers) -> tuple[Numbers, ...]:
        pins = [rows[index][1] for index in group]
        found: list[Numbers] = [()] if len(set(pins)) == len(pins) else []
        for pin in pins:
            found = [(*tails, v - 1) for tails in found for v in pin.vertices if v - 1 not in tails]
        return tuple(found)

    # As in the paper, the last column group chooses first: it has the fewest rows to choose from.
    partitions: list[tuple[Numbers, ...]] = [()]
    for j in reversed(range(system.d - 1)):
        later = set().union(*usable[:j])
        options = []
        for partition in partitions:
            left = usable[j].difference(*partition)
            forced, free = sorted(left - later), sorted(left & later)
            if len(forced) <= n:
                options.append((partition, forced, free))
        count = sum(math.comb(len(free), n - len(forced)) for _, forced, free in options)
        require(count, "partitions of the rows to try", MAX_PARTITIONS, "the Laplace expansion")
        partitions = [
            (group, *partition)
            for partition, forced, free in options
            for extra in combinations(free, n - len(forced))
            if orientations(group := tuple(sorted((*forced, *extra))))
        ]
    columns = column_names(system, regrouped=True)
    regrouping = permutation_sign([(v - 1) * (system.d - 1) + j - 1 for v, j in columns])
    labels = tuple(system.vertices)
    return [
        LaplaceTerm(
            regrouping * permutation_sign([index for group in partition for index in group]),
            partition,
            tuple(map(orientations, partition)),
            rows,
            labels,
        )
        for partition in sorted(partitions)
    ]
