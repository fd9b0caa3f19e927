"""Beyond doubles: exact coordinates, more digits, and proofs."""

import math
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import acb, acb_mat, arb, ctx, fmpq

from drplan.solving import exact
from drplan.solving.balls import Enclosure, are_distinct, enclose
from drplan.solving.precise_path import as_balls
from incidence.model.points import DOUBLE_DIGITS, Points
from incidence.realization.problem import Problem

CERTIFYING_BITS, MAX_DOUBLINGS = 200, 5


def exact_coordinates(problem: Problem, guess: Points | None, notes: list[str]) -> Points | None:
    """The rational realization, checked exactly. The last nonzero coordinates are 1."""
    guess = None if guess is None else problem.frame.outward(guess)
    try:
        points = exact.solve_exactly(problem.solver, problem.given, problem.constraints, guess)
    except exact.TooManyDigitsError:
        if guess is None or not problem.is_overconstrained:
            notes.append("The exact coordinates are past the limit of digits, so they are rounded.")
        return None
    if points is None:
        return None
    coordinates = np.empty((len(points), problem.system.d), object)
    for row, point in zip(coordinates, points, strict=True):
        last = int(next(filter(None, reversed(point))))
        row[:] = [int(value) if last == 1 else Fraction(int(value), last) for value in point]
    return coordinates


class Proof(NamedTuple):
    """An enclosure, its centre in the user's coordinates, and a bound on the spare pins' sines."""

    enclosure: Enclosure
    coordinates: Points
    misfit: float


def prove(problem: Problem, positions: Points) -> Proof | None:
    """Enclose the realization near these positions, tightly enough for the digits wanted."""
    digits = problem.digits or DOUBLE_DIGITS
    bits = max(CERTIFYING_BITS, math.ceil(digits * math.log2(10)) + 64)
    frame = problem.frame.matrix
    for doubling in range(MAX_DOUBLINGS + 1):
        with ctx.workprec(bits << doubling):
            pins = np.frompyfunc(_ball, 1, 1)(problem.given)
            sizes = [max(ball.abs_upper() for ball in pin) for pin in pins]
            pins = pins / np.array(sizes, object).reshape(-1, 1) @ as_balls(frame)
            enclosure = enclose(problem.solver, positions, pins, problem.is_real)
            if enclosure is None:
                continue
            points = enclosure.points @ np.array(acb_mat(frame.tolist()).inv().tolist())
            points = np.array([_normalized(point) for point in points]).reshape(points.shape)
            for point in points:
                if point[-1].abs_lower() > problem.frame.least_finite:
                    point[:] = [*point[:-1] / point[-1], acb(1)]
            if all(ball.rad() < arb(10) ** (-digits - 2) for ball in points.flat):
                misfit = _misfit(problem, np.vstack([enclosure.points, pins]))
                centres = _centres(points, problem.digits, enclosure.is_real is not False)
                return Proof(enclosure, centres, misfit) if misfit <= problem.tolerance else None
    return None


def _misfit(problem: Problem, points: Points) -> float:
    """A bound on the sine of each spare pin's angle to its span, by Gram determinants."""
    offsets, members = problem.stages.spare[0]
    if len(members):
        points = points @ as_balls(problem.frame.yardstick)
    largest = 0.0
    for start, stop in pairwise(offsets):
        pin, span = points[members[start : start + 1]], points[members[start + 1 : stop]]
        square = _gram(np.vstack([pin, span])) / (_gram(pin) * _gram(span))
        bound = float(square.abs_upper().sqrt().upper()) if square.is_finite() else math.inf
        largest = max(largest, bound)
    return largest


def _gram(rows: Points) -> acb:
    matrix = acb_mat(rows.tolist())
    return (matrix * matrix.transpose().conjugate()).det()


def proves_all(proofs: list[Proof | None]) -> bool:
    """Whether all are enclosed, known to be real or not, and distinct."""
    enclosures = [p.enclosure for p in proofs if p is not None and p.enclosure.is_real is not None]
    with ctx.workprec(CERTIFYING_BITS):
        return len(enclosures) == len(proofs) and are_distinct(enclosures)


def _ball(value: Any) -> acb:
    return acb(fmpq(value.numerator, value.denominator) if isinstance(value, Fraction) else value)


def _normalized(point: Points) -> Points:
    last = next(ball for ball in reversed(point) if not ball.contains(0))
    length = sum((ball.real * ball.real + ball.imag * ball.imag for ball in point), arb(0)).sqrt()
    scaled: Points = point * (abs(last) / last / length)
    return scaled


def _centres(balls: Points, digits: int | None, real: bool) -> Points:
    import mpmath

    def centre(ball: acb) -> Any:
        parts = (mpmath.mpf(0 if x.contains(0) else x.mid()) for x in (ball.real, ball.imag))
        return next(parts) if real else mpmath.mpc(*parts)

    with mpmath.workdps(max(digits or 0, DOUBLE_DIGITS + 1)):
        points: Points = np.frompyfunc(centre, 1, 1)(balls)
    return points if (digits or 0) > 15 else points.astype(float if real else complex)
