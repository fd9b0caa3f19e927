"""Rational solutions of systems whose blocks have one solution each."""

import math
from fractions import Fraction

import numpy as np
from flint import arb, ctx, fmpz, fmpz_mat

from drplan.solving.balls import enclose_block
from drplan.solving.equations import Numbers
from drplan.solving.monodromy import MAX_UNKNOWNS
from drplan.solving.precise_path import as_balls
from drplan.solving.shape import Complexes, unit
from drplan.solving.solver import Solver
from drplan.solving.stages import Constraints

MAX_DIGITS = 20_000
# Digits in all coordinates together; a block that is not linear is reconstructed up to a bound too.
MAX_TOTAL_DIGITS, MAX_RECONSTRUCTED_DIGITS = 5_000_000, 2_000
_BITS_PER_DIGIT = math.log2(10)

Point = list[fmpz]


class TooManyDigitsError(Exception):
    """The exact solution is past the limits."""


def primitive(point: Numbers | list[Fraction] | Point) -> Point:
    """The multiple of a rational point with coprime integers, the last nonzero one positive."""
    scale, divisor = fmpz(1), fmpz(0)
    for value in point:
        scale = scale.lcm(value.denominator)
    whole = [value.numerator * (scale // value.denominator) for value in point]
    for value in filter(None, whole):
        divisor = divisor.gcd(value) * (1 if value > 0 else -1)
    return [value // divisor for value in whole] if divisor else whole


def solve_exactly(
    solver: Solver, pins: Numbers, constraints: Constraints, guess: Complexes | None
) -> list[Point] | None:
    """Integer coordinates that meet all `constraints` exactly, or None if none were found.

    Blocks that are not linear need a `guess` of the solution.
    """
    stages, n, points, total = solver.stages, solver.n, _unsolved(solver, pins), 0
    for block in range(len(stages)):
        solver.budget.check()
        if stages.is_linear[block]:
            found = _linear(solver, block, points)
        elif guess is None or stages.unknowns[block] > MAX_UNKNOWNS:
            return None
        else:
            found = _reconstructed(solver, block, points, guess)
        if found is None:
            return None
        for vertex, point in found.items():
            points[vertex], bits = point, max(value.bit_length() for value in point)
            total += bits * stages.d
            if max(bits / MAX_DIGITS, total / MAX_TOTAL_DIGITS) > _BITS_PER_DIGIT:
                raise TooManyDigitsError
    groups = np.split(constraints.members, constraints.offsets[1:-1])
    return points[:n] if all(_holds([points[p] for p in group]) for group in groups) else None


def forces_dependence(solver: Solver, pins: Numbers) -> bool:
    """Whether the vertices that the pins fix one at a time make a hyperedge dependent: a proof."""
    stages, points = solver.stages, _unsolved(solver, pins)
    (offsets, members), graph = stages.constraints, stages.blocks.hypergraph
    for block in range(len(stages)):
        if solver.is_tree(block) or solver.budget.spent:
            continue
        part = slice(*offsets[stages.starts[block : block + 2]])
        known = [points[p] for p in members[part][stages.places[part] < 0]]
        bits = max(value.bit_length() for point in known for value in point)
        if all(known) and bits < MAX_RECONSTRUCTED_DIGITS * _BITS_PER_DIGIT:
            for vertex, point in (_linear(solver, block, points) or {}).items():
                points[vertex] = point
    solved = ([points[v] for v in graph.members_of(e) if points[v]] for e in range(graph.n_edges))
    return any(fmpz_mat(span).rank() < len(span) for span in solved)


def _unsolved(solver: Solver, pins: Numbers) -> list[Point]:
    """An empty point for each vertex, then the pins and the auxiliary points."""
    shape = solver.stages.n_auxiliary, solver.stages.d
    auxiliary = solver.rng.integers(-(10**6), 10**6, shape).tolist()
    return [[] for _ in range(solver.n)] + [primitive(p) for p in (*pins, *auxiliary)]


def _holds(group: list[Point]) -> bool:
    """Whether the vertices are independent and span the pin, which comes first."""
    return bool(fmpz_mat(group[1:]).rank() == len(group) - 1 == fmpz_mat(group).rank())


def _linear(solver: Solver, block: int, points: list[Point]) -> dict[int, Point] | None:
    """The free vertices of each constraint sum to a vector in the span of its known points."""
    stages, d = solver.stages, solver.stages.d
    (offsets, members), vertices = stages.constraints, stages.blocks.vertices_of(block).tolist()
    rows = []
    for constraint in range(stages.starts[block], stages.starts[block + 1]):
        part = slice(offsets[constraint], offsets[constraint + 1])
        places = stages.places[part].tolist()
        known = [points[p] for p, place in zip(members[part], places, strict=True) if place < 0]
        normals, count = fmpz_mat(known).nullspace()
        if count != d - len(known):
            return None
        for normal in normals.transpose().tolist()[:count]:
            rows.append([x if v in places else 0 for v in range(len(vertices)) for x in normal])
    kernel, count = fmpz_mat(rows).nullspace()
    if count != 1:
        return None
    solution = kernel.transpose().tolist()[0]
    found = {v: primitive(solution[i * d : i * d + d]) for i, v in enumerate(vertices)}
    return found if all(map(any, found.values())) else None


def _reconstructed(
    solver: Solver, block: int, points: list[Point], guess: Complexes
) -> dict[int, Point] | None:
    """A block's only solution is rational: refine it until its continued fractions end."""
    shape, numbers = solver.shape(block)
    free, known = numbers[: shape.n_free].tolist(), [points[p] for p in numbers[shape.n_free :]]
    bits = 256
    while bits < 4 * MAX_RECONSTRUCTED_DIGITS * _BITS_PER_DIGIT:
        solver.budget.check()
        with ctx.workprec(bits):
            balls = as_balls(np.array(known, object))
            balls /= as_balls(np.array([[max(map(abs, point))] for point in known], object))
            found = enclose_block(shape, unit(guess[free]), balls, real=True)
        if found is None:
            return None
        local = [primitive([_simplest(z.real, bits // 2 - 24) for z in point]) for point in found]
        if all(_holds([(local + known)[p] for p in group]) for group in shape.constraints):
            return dict(zip(free, local, strict=True))
        bits *= 2
    raise TooManyDigitsError


def _simplest(ball: arb, bits: int) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    return (int(mantissa) * Fraction(2) ** int(exponent)).limit_denominator(1 << bits)
