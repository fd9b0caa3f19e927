"""The simplified rigidity matrix (3), and the substitutions that give its symbols a meaning."""

from typing import Any

from sympy import Add, ImmutableSparseMatrix, Rational

from incidence.model import Framework, System
from incidence.model.subjects import as_framework, as_system
from incidence.symbolic.charts import barycentric, chart
from incidence.symbolic.determinantal import Coordinates, pin_symbols, point_symbols
from incidence.symbolic.expressions import monomial
from incidence.symbolic.names import (
    Column,
    Pin,
    all_pins,
    coefficient,
    cofactor,
    column_names,
    column_set,
    column_sets,
    require,
    row_names,
    rows_with_pins,
    variables,
)
from incidence.symbolic.patterns import MAX_TERMS, pattern, require_terms, substituted
from incidence.symbolic.printing import NamedMatrix


def count_entries(system: System) -> float:
    """The nonzero entries of the matrix: s² in a row of a hyperedge of size s."""
    return float((system.weights * system.codimensions).astype(float) @ system.hypergraph.sizes**2)


def rigidity_matrix(system: System | Framework, regrouped: bool = False) -> ImmutableSparseMatrix:
    """The matrix of rows (3), in the symbols D and b; if `regrouped`, with columns as in (6).

    With the D's left free it can have full rank where no framework has: apply `on_variety` first.

    >>> rigidity_matrix(System(3, [("a", "b")])).tolist()
    [[D1_1_1*b1_1_1, D1*b1_1_1, D1_1_1*b1_1_2, D1*b1_1_2]]
    """
    system = as_system(system)
    return named_matrix(system, regrouped).matrix


def named_matrix(system: System | Framework, regrouped: bool = False) -> NamedMatrix:
    """`rigidity_matrix` with the names of its rows and columns, for display."""
    system = as_system(system)
    require(count_entries(system), "entries", MAX_TERMS, "the rigidity matrix")
    places = {column: place for place, column in enumerate(column_names(system, regrouped))}
    entries = {}
    for index, (row, pin) in enumerate(rows_with_pins(system)):
        size = len(pin.vertices)
        for j in column_set(size, row.t):
            normal = cofactor(row.edge, size, row.t, j)
            for i, vertex in enumerate(pin.vertices, 1):
                entry = monomial(1, [normal, coefficient(pin, i)] if size > 1 else [])
                entries[index, places[Column(vertex, j)]] = entry
    group_size = system.n_vertices if regrouped else system.d - 1
    return NamedMatrix(entries, tuple(row_names(system)), tuple(places), group_size)


def _cofactor_values(system: System, points: Coordinates) -> dict[Any, Any]:
    require_terms(system, "the D's")
    values = {}
    for pin in all_pins(system):
        size = len(pin.vertices)
        if pin.number == 1 and size > 1:
            for t, columns in enumerate(column_sets(system.d, size), 1):
                own = [points[vertex - 1][j - 1] for vertex in pin.vertices for j in columns]
                for j, terms in zip(columns, pattern(size).cofactors, strict=True):
                    values[cofactor(pin.edge, size, t, j)] = substituted(terms, own)
    return values


def coefficients_on_variety(pin: Pin) -> list[Any]:
    """The pin's b's, with the last written as 1 less the others."""
    free = [coefficient(pin, i) for i in range(1, len(pin.vertices))]
    return [*free, 1 - Add(*free)]


def on_variety(system: System | Framework) -> dict[Any, Any]:
    """The substitution that puts every pin on its span: x = Σ bᵢpᵢ, Σ bᵢ = 1, and D in p.

    What is left is a polynomial in independent variables: the p's, and all but the last b of each
    pin. No value holds a key, so `xreplace` and `subs` agree. Only symbolic pins can be moved:
    for a system with given pins, apply it to `jacobian(system.with_pins(None))`.

    >>> on_variety(System(3, [("a", "b")]))[cofactor(1, 2, 1, 1)]
    -p1_2 + p2_2
    """
    system = as_system(system)
    points = point_symbols(system)
    values = _cofactor_values(system, points)
    for pin in all_pins(system):
        b = coefficients_on_variety(pin)
        if len(b) > 1:
            values[coefficient(pin, len(b))] = b[-1]
        for j, x in enumerate(pin_symbols(pin, system.d)):
            values[x] = Add(*(w * points[v - 1][j] for w, v in zip(b, pin.vertices, strict=True)))
    return values


def at_framework(framework: System | Framework) -> dict[Any, Any]:
    """The rational values of all of p, x, b and D at a framework, in `chart(framework.system)`.

    For rounded coordinates, b belongs to the point of the span that is nearest to the pin.
    """
    framework = as_framework(framework)
    system, own_chart = framework.system, chart(framework.system)
    points, pins = map(own_chart.flint_rows, (framework.coordinates, framework.pins))
    affine = [_rationals(point[:-1]) for point in points]
    values = _cofactor_values(system, affine)
    values.update(zip(variables(system), (p for point in affine for p in point), strict=True))
    for pin in all_pins(system):
        x = pins[pin.place]
        values.update(zip(pin_symbols(pin, system.d), _rationals(x[:-1]), strict=True))
        b = _rationals(barycentric(framework, pin, [points[v - 1] for v in pin.vertices], x))
        if len(b) > 1:
            values.update((coefficient(pin, i), value) for i, value in enumerate(b, 1))
    return values


def _rationals(numbers: list[Any]) -> list[Any]:
    return [Rational(int(x.p), int(x.q)) for x in numbers]
