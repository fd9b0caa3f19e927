"""Rational numbers for given points, and an affine chart that holds them all."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.points import Points, digits_of, format_number, kind_of
from incidence.model.subjects import as_system
from incidence.symbolic.names import Pin
from incidence.text import edge_text

# A rounded point whose last coordinate is relatively smaller than this is at infinity.
AT_INFINITY = Fraction(1, 10**13)


def _is_real(points: Points) -> bool:
    return not any(value.imag for value in points.flat)


def rational_points(points: Points) -> list[list[Fraction]]:
    """The points as fractions. A rounded number is read as the decimal that it prints as."""
    kind = kind_of(points)
    if kind == "exact":
        return [list(map(Fraction, row)) for row in points.tolist()]
    if not _is_real(points):
        raise InputError("complex coordinates are not rational; use symbolic pins instead")
    digits = digits_of(points) if kind == "multiprecision" else 0
    return [[Fraction(str(format_number(x.real, digits))) for x in row] for row in points.tolist()]


@dataclass(frozen=True)
class Chart:
    """The affine coordinates y_j / w for j < d, where w is the sum of `form[j]`·y_j."""

    form: tuple[int, ...]

    @property
    def is_standard(self) -> bool:
        return not any(self.form[:-1])

    def weight(self, point: list[Fraction]) -> Fraction:
        return sum((c * y for c, y in zip(self.form, point, strict=True) if c), Fraction(0))

    def affine(self, points: Points) -> list[list[Fraction]]:
        rows = rational_points(points)
        weights = map(self.weight, rows)
        return [[y / w for y in row[:-1]] for row, w in zip(rows, weights, strict=True)]

    def flint_rows(self, points: Points) -> list[list[Any]]:
        """The affine coordinates and a last 1, as FLINT's rationals."""
        return [
            [*(fmpq(*x.as_integer_ratio()) for x in row), fmpq(1)] for row in self.affine(points)
        ]

    def __str__(self) -> str:
        d = len(self.form)
        if self.is_standard:
            return f"A point (y1 : ... : y{d}) has the affine coordinates yj / y{d}."
        terms = (f"y{j}" if c == 1 else f"{c}*y{j}" for j, c in enumerate(self.form, 1))
        return (
            f"A given point is at infinity, so the chart is changed: (y1 : ... : y{d}) has the "
            f"affine coordinates yj / ({' + '.join(terms)})."
        )


def chart(system: System | Framework) -> Chart:
    """The paper's chart or, if a given pin or position is at infinity, the first that has none.

    The charts tried divide by y_d + t·y_1 + t²·y_2 + … for t = 0, 1, 2, ….

    >>> chart(System(3, [("a", "b")], pins=[(1, -1, 0)])).form
    (2, 4, 1)
    """
    system = as_system(system)
    given = [x for x in (system.pins, system.positions) if x is not None and _is_real(x)]
    points = [
        (row, 0 if kind_of(array) == "exact" else AT_INFINITY * max(map(abs, row)))
        for array in given
        for row in rational_points(array[np.flatnonzero(array[:, -1] != 1)])
    ]
    if all(abs(row[-1]) > least for row, least in points):
        return Chart((0,) * (system.d - 1) + (1,))
    points += [(row, 0) for array in given for row in rational_points(array[array[:, -1] == 1])]
    charts = (Chart((*(t**j for j in range(1, system.d)), 1)) for t in count(1))
    return next(c for c in charts if all(abs(c.weight(row)) > least for row, least in points))


def barycentric(framework: Framework, pin: Pin, points: list[list[Any]], x: list[Any]) -> list[Any]:
    """The b's of the point of the span that is nearest to the pin at x; all are `flint_rows`."""
    span, target = fmpq_mat(points).transpose(), fmpq_mat([x]).transpose()
    gram, edge = span.transpose() * span, edge_text(framework.system.hypergraph.edge(pin.edge - 1))
    if gram.det() == 0:
        raise InputError(f"this is not a framework: {edge} is degenerate")
    b = gram.solve(span.transpose() * target)
    if framework.is_exact and span * b != target:
        raise InputError(f"this is not a framework: pin {pin.number} of {edge} is off its span")
    return list(b.entries())
