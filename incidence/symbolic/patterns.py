"""Equation (1), its derivatives and the D's, derived once for each size of hyperedge.

On the columns C(t) all d − s equations of a pin look alike, whatever d is. A pattern is a
polynomial in an s × s array of coordinates p, row by row, and then s coordinates of the pin x.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sympy import ZZ, ring

from incidence.model import System
from incidence.symbolic.expressions import monomial, total
from incidence.symbolic.names import require
from incidence.symbolic.wedge import determinant

MAX_TERMS = 1_000_000

# Each term is a coefficient and the places of its variables, all of which have exponent 1.
Terms = tuple[tuple[int, tuple[int, ...]], ...]


@dataclass(frozen=True)
class Pattern:
    """det E, its derivative by each p, and for each column the determinant D."""

    equation: Terms
    derivatives: tuple[Terms, ...]
    cofactors: tuple[Terms, ...]


def _terms(polynomial: Any) -> Terms:
    return tuple(
        (int(factor), tuple(place for place, power in enumerate(powers) if power))
        for powers, factor in polynomial.items()
    )


@cache
def pattern(size: int) -> Pattern:
    polynomials, *generators = ring(f"y:{size * size + size}", ZZ)
    *points, pin = (generators[start : start + size] for start in range(0, len(generators), size))
    equation = determinant([p - x for p, x in zip(point, pin, strict=True)] for point in points)
    cofactors = (
        determinant([*point[:j], polynomials.one, *point[j + 1 :]] for point in points)
        for j in range(size)
    )
    return Pattern(
        _terms(equation),
        tuple(_terms(equation.diff(p)) for point in points for p in point),
        tuple(map(_terms, cofactors)),
    )


def count_terms(system: System, per_point: bool = False) -> int:
    """The terms of the equations, (s + 1)! in each; with `per_point`, of their derivatives."""
    sizes, rows = system.hypergraph.sizes, system.weights * system.codimensions
    return sum(
        int(rows[sizes == size].sum()) * math.factorial(size) * (size**2 if per_point else size + 1)
        for size in system.edges_by_size
    )


def require_terms(system: System, what: str, per_point: bool = False) -> None:
    require(count_terms(system, per_point), "terms", MAX_TERMS, what)


def substituted(terms: Terms, values: Sequence[Any]) -> Any:
    """The pattern as an expression. A value is a symbol, or a number of SymPy's."""
    collected: dict[tuple[Any, ...], Any] = defaultdict(int)
    for factor, places in terms:
        symbols = []
        for place in places:
            if (value := values[place]).is_Symbol:
                symbols.append(value)
            else:
                factor *= value
        collected[tuple(symbols)] += factor
    return total(monomial(factor, symbols) for symbols, factor in collected.items() if factor)


def evaluated(terms: Terms, values: Sequence[Any]) -> Any:
    """The pattern's value in any ring."""
    return sum(factor * math.prod(values[place] for place in places) for factor, places in terms)
