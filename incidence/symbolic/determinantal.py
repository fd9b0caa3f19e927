"""The matrices E, the determinantal equations (1) and their Jacobian (2)."""

import random
from collections.abc import Iterator
from typing import Any

from sympy import QQ, ImmutableMatrix, ImmutableSparseMatrix, Rational
from sympy.polys.matrices import DomainMatrix

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.symbolic.charts import chart
from incidence.symbolic.names import (
    Entries,
    Pin,
    all_pins,
    column_set,
    require,
    require_lines,
    rows_with_pins,
    symbol,
    variables,
)
from incidence.symbolic.patterns import MAX_TERMS, evaluated, pattern, require_terms, substituted

MAX_RANK_ENTRIES = 500_000
RANDOM_RANGE = 2**30

Coordinates = list[list[Any]]


def point_symbols(system: System) -> Coordinates:
    flat, width = variables(system), system.d - 1
    return [flat[start : start + width] for start in range(0, len(flat), width)]


def pin_symbols(pin: Pin, d: int) -> list[Any]:
    return [symbol("x", pin.edge, pin.number, j) for j in range(1, d)]


def _pin_coordinates(system: System) -> Coordinates:
    require_lines(system)
    if system.pins is None:
        return [pin_symbols(pin, system.d) for pin in all_pins(system)]
    return [list(map(Rational, row)) for row in chart(system).affine(system.pins)]


def _placed_rows(
    system: System, points: Coordinates, pins: Coordinates
) -> Iterator[tuple[int, list[int], list[Any]]]:
    """For each row its hyperedge's size, its columns, and the values of its pattern's variables."""
    for row, pin in rows_with_pins(system):
        size = len(pin.vertices)
        chosen = [j - 1 for j in column_set(size, row.t)]
        columns = [(vertex - 1) * (system.d - 1) + j for vertex in pin.vertices for j in chosen]
        own = [*(points[vertex - 1] for vertex in pin.vertices), pins[pin.place]]
        yield size, columns, [point[j] for point in own for j in chosen]


def incidence_matrices(system: System | Framework) -> dict[tuple[int, int], ImmutableMatrix]:
    """E^k_l, whose rows are p_i − x, under the key (k, l)."""
    system = as_system(system)
    return {key: ImmutableMatrix(rows) for key, rows in incidence_rows(system).items()}


def incidence_rows(system: System) -> dict[tuple[int, int], Coordinates]:
    require(count_incidence_entries(system), "entries", MAX_TERMS // 2, "the matrices E")
    points, pins = point_symbols(system), _pin_coordinates(system)
    return {
        (pin.edge, pin.number): [
            [p - x for p, x in zip(points[vertex - 1], pins[pin.place], strict=True)]
            for vertex in pin.vertices
        ]
        for pin in all_pins(system)
    }


def count_incidence_entries(system: System) -> int:
    return int(system.weights @ system.hypergraph.sizes) * (system.d - 1)


def equations(system: System | Framework) -> list[Any]:
    """The left sides det E[·, C(t)] of (1), expanded, in the order of `row_names`.

    Given pins are used, in `chart(system)`; otherwise pins are symbols. These equations also
    vanish at degenerate positions: `polynomial_system` has none of those. Linear time.

    >>> equations(System(3, [("a", "b")], pins=[(1, 0)]))
    [p1_1*p2_2 - p1_2*p2_1 + p1_2 - p2_2]
    """
    system = as_system(system)
    require_terms(system, "the equations")
    rows = _placed_rows(system, point_symbols(system), _pin_coordinates(system))
    return [substituted(pattern(size).equation, values) for size, _, values in rows]


def jacobian(system: System | Framework) -> ImmutableSparseMatrix:
    """The Jacobian (2) of `equations` by `variables`.

    Its rank means something only on the variety, after `on_variety`; see `jacobian_rank`.

    >>> jacobian(System(3, [("a", "b")], pins=[(1, 0)])).tolist()
    [[p2_2, 1 - p2_1, -p1_2, p1_1 - 1]]
    """
    system = as_system(system)
    entries = jacobian_entries(system)
    return ImmutableSparseMatrix(system.n_constraints, system.n_unknowns, entries)


def jacobian_entries(system: System) -> Entries:
    require_terms(system, "the Jacobian", per_point=True)
    rows = _placed_rows(system, point_symbols(system), _pin_coordinates(system))
    return {
        (row, column): substituted(derivative, values)
        for row, (size, columns, values) in enumerate(rows)
        for column, derivative in zip(columns, pattern(size).derivatives, strict=True)
    }


def jacobian_rank(system: System | Framework, seed: int = 0) -> int:
    """The rank over Q of the differentiated Jacobian, at a random point of the variety.

    It is never above the generic rank, and is below it with probability at most `rank_error`.
    Given pins play no part. It shares no code with `incidence.check`.

    >>> jacobian_rank(System(4, [(hub, rim) for hub in "ab" for rim in range(5)]))
    19
    """
    system = as_system(system)
    shape = system.n_constraints, system.n_unknowns
    require(shape[0] * shape[1], "entries", MAX_RANK_ENTRIES, "the Jacobian over Q")
    require_terms(system, "the Jacobian", per_point=True)
    generator = random.Random(seed)

    def draw(count: int) -> list[int]:
        return [generator.randrange(-RANDOM_RANGE, RANDOM_RANGE) for _ in range(count)]

    points, pins = [draw(system.d - 1) for _ in range(system.n_vertices)], []
    for pin in all_pins(system):
        b = draw(len(pin.vertices) - 1)
        weighted = list(zip([*b, 1 - sum(b)], pin.vertices, strict=True))
        pins.append([sum(w * points[v - 1][j] for w, v in weighted) for j in range(system.d - 1)])
    matrix = [[QQ.zero] * shape[1] for _ in range(shape[0])]
    for row, (size, columns, values) in enumerate(_placed_rows(system, points, pins)):
        for column, derivative in zip(columns, pattern(size).derivatives, strict=True):
            matrix[row][column] = QQ(evaluated(derivative, values))
    # DomainMatrix.rank would eliminate in Python; its dense form is FLINT's matrix.
    return int(DomainMatrix(matrix, shape, QQ).to_dfm().rep.rank())


def rank_error(system: System) -> float:
    """Schwartz and Zippel's bound for `jacobian_rank`: an entry has degree at most s."""
    degree = min(system.n_constraints, system.n_unknowns) * max(system.edges_by_size, default=0)
    return degree / (2 * RANDOM_RANGE)
