"""Refinement to any precision, and proofs in ball arithmetic.

Krawczyk's test on a block, with the earlier blocks' enclosures as parameters, proves that a box
holds exactly one solution for their true values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from flint import acb, acb_mat, arb, ctx

from drplan.solving.equations import Numbers, in_chart, jacobian, residuals
from drplan.solving.linear import solve_linear
from drplan.solving.local import polish
from drplan.solving.precise_path import as_balls, midpoints, solved
from drplan.solving.shape import Complexes, Shape, gaussian, unit
from drplan.solving.solver import Solver, are_real

_QUICK_STEPS, _MAX_STEPS = 8, 40
# Multiplied at a time, so that Ctrl-C is heard.
_COLUMNS = 200


@dataclass(frozen=True)
class Enclosure:
    """(n, d) balls around one regular, nondegenerate solution. `is_real` is None if not proved."""

    points: Numbers
    is_real: bool | None


def enclose_block(
    shape: Shape, guess: Complexes, parameters: Numbers, real: bool
) -> Numbers | None:
    """Balls around the free points of the solution near `guess`, at the working precision.

    With `real`, the parameters must be real; the box is then its own conjugate, and so is its
    one solution. None means that nothing was proved.
    """
    rounded = parameters.astype(complex)
    lengths = np.linalg.norm(rounded, axis=1, keepdims=True)
    rounded, parameters = rounded / lengths, parameters / as_balls(lengths)
    # At a singular point, Newton's method may leave a b of zeros, or no numbers at all.
    start = polish(shape, guess[None], rounded[None])[0]
    with np.errstate(invalid="ignore"):
        start, moving = in_chart(shape, start)
    if not np.isfinite(start).all():
        return None
    start, rounded = (start.real, rounded.real) if real else (start, rounded)
    try:
        inverse = acb_mat(np.linalg.inv(jacobian(shape, start, rounded)[:, moving]).tolist())
    except np.linalg.LinAlgError:
        return None
    centre, unit_error = as_balls(start), arb(2) ** (8 - ctx.prec)
    middle, previous = midpoints(parameters), arb("inf")
    for step in range(_MAX_STEPS):
        values = midpoints(residuals(shape, centre, middle))
        # The inverse in doubles gains a dozen digits a step; past those, Newton's doubling wins.
        if step < _QUICK_STEPS:
            change = _times(inverse, values)
        else:
            try:
                change = solved(jacobian(shape, centre, middle)[:, moving], values)
            except ZeroDivisionError:
                return None
        centre[moving] = midpoints(centre[moving] - change)
        length = _largest(change)
        if not unit_error < length < previous:
            break
        previous = length
    shift = _times(inverse, residuals(shape, centre, parameters))
    radius = 4 * _largest(shift) + unit_error
    offset = np.full(len(moving), acb(arb(0, radius), arb(0, radius)))
    box = centre.copy()
    box[moving] += offset
    with ctx.workprec(64):
        matrix, image = jacobian(shape, box, parameters)[:, moving], -shift
        for first in range(0, len(moving), _COLUMNS):
            part = slice(first, first + _COLUMNS)
            slope = inverse * acb_mat(matrix[:, part].tolist())
            for column in range(slope.ncols()):
                slope[first + column, column] -= 1
            image -= _times(slope, offset[part])
    if not all(map(acb.contains_interior, offset, image)):
        return None
    box[moving] = centre[moving] + image
    # At a regular solution b is the only dependency: with the pin in it, the vertices have none.
    if any(b.contains(0) for b in box[shape.n_free * shape.d + shape.layout.offsets[:-1]]):
        return None
    points = shape.positions(box)
    return as_balls(np.frompyfunc(lambda z: z.real, 1, 1)(points)) if real else points


def _times(matrix: acb_mat, vector: Numbers) -> Numbers:
    return np.array((matrix * acb_mat(len(vector), 1, vector.tolist())).entries())


def _largest(balls: Numbers) -> arb:
    return max(ball.abs_upper() for ball in balls)


def enclose(
    solver: Solver, positions: Complexes, pins: Numbers, real_pins: bool
) -> Enclosure | None:
    """Prove, block by block, that a solution of the selected rows lies near these positions."""
    stages, n = solver.stages, solver.n
    points = np.vstack(
        [np.zeros((n, stages.d), object), pins, as_balls(solver.known[0, len(pins) :])]
    )
    rounded = np.array(positions, complex)[None]
    real = real_pins and bool(are_real(rounded)[0])
    for block in range(len(stages)):
        shape, numbers = solver.shape(block)
        free, known = numbers[: shape.n_free], numbers[shape.n_free :]
        if stages.is_linear[block] and not solver.is_tree(block):
            # Deep in a plan the doubles have drifted; their refined parents give a better start.
            solve_linear(stages, range(block, block + 1), rounded, solver.known[:1], solver.noise)
        found = enclose_block(shape, rounded[0, free], points[known], real)
        if found is None:
            return None
        points[free], rounded[0, free] = found, unit(found.astype(complex))
    # Each point has a coordinate that is exactly 1, so a real point has real coordinates.
    if real or any(not ball.imag.contains(0) for ball in points[:n].flat):
        return Enclosure(points[:n], real)
    return Enclosure(points[:n], None)


def are_distinct(enclosures: Sequence[Enclosure]) -> bool:
    """Whether a random function of the projective points is proved to differ on all of them."""
    if len(enclosures) < 2:
        return True
    forms = as_balls(gaussian(np.random.default_rng(0), 2, *enclosures[0].points.shape))
    products = ((forms * enclosure.points).sum(axis=2) for enclosure in enclosures)
    values = sorted(((above / below).sum().real for above, below in products), key=arb.mid)
    return all(lower < upper for lower, upper in pairwise(values))
