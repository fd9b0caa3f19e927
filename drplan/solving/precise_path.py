"""Following one path in high precision, where doubles gave up."""

from contextlib import suppress
from typing import Any

import numpy as np
from flint import acb, acb_mat, ctx

from drplan.solving.budget import Budget
from drplan.solving.equations import Numbers, in_chart, jacobian, residuals
from drplan.solving.shape import Complexes, Shape

BITS = 192
MAX_STEPS = 400
# The parameters are doubles, so special ones are special only to about this distance.
LAST_DISTANCE = 1e-13
_DOUBLES_SUFFICE = 1e13
_NEAR_END, _CHECKED_STEPS = 1e-3, 50

as_balls = np.frompyfunc(acb, 1, 1)
midpoints = np.frompyfunc(acb.mid, 1, 1)


def solved(matrix: Numbers, vector: Numbers) -> Numbers:
    """An approximate solution of a linear system of balls, at the working precision."""
    column = acb_mat(len(vector), 1, vector.tolist())
    return np.array(acb_mat(matrix.tolist()).solve(column, algorithm="approx").entries())


def follow(
    shape: Shape,
    state: Complexes,
    time: float,
    origin: Complexes,
    target: Complexes,
    budget: Budget,
) -> Complexes | None:
    """Go on from a state at this time to just before the target. None if that fails too."""
    with ctx.workprec(BITS):
        end = as_balls(target)
        back = as_balls(origin) - end
        distance, step, mark = 1.0 - time, 0.0, np.inf
        for count in range(MAX_STEPS):
            if count % _CHECKED_STEPS == 0:
                # Near the end, a path that does not halve its distance has no chance in time.
                if mark / 2 < distance < _NEAR_END:
                    break
                mark = distance
            if budget.spent or (0 < step < 1e-15 * distance):
                break
            state, moving = in_chart(shape, state)
            moved = _newton(shape, as_balls(state), moving, end + back * (distance - step))
            if moved is None:
                step /= 3
                if not step:
                    break
                continue
            state, distance = moved.astype(complex), distance - step
            if distance < LAST_DISTANCE:
                return state
            step = min(2 * step or 1e-3 * distance, 0.8 * distance)
    return None


def _correction(shape: Shape, state: Numbers, moving: Any, parameters: Numbers) -> Numbers:
    """Newton's step. Only the residual needs many digits, unless it is ill-conditioned."""
    values = residuals(shape, state, parameters)
    rounded = jacobian(shape, state.astype(complex), parameters.astype(complex))[:, moving]
    with suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(rounded)
        if np.abs(inverse).max() < _DOUBLES_SUFFICE:
            change: Numbers = inverse @ values.astype(complex)
            return change
    return solved(jacobian(shape, state, parameters)[:, moving], values)


def _newton(shape: Shape, state: Numbers, moving: Any, parameters: Numbers) -> Numbers | None:
    """Newton's method, refused unless it contracts from the first step on."""
    allowed = 0.2
    while True:
        try:
            change = _correction(shape, state, moving, parameters)
        except ZeroDivisionError:
            return None
        length = np.abs(change.astype(complex)).max()
        if not length < allowed:
            return None
        state[moving] = midpoints(state[moving] - change)
        if length < 1e-15:
            return state
        allowed = length / 3 + 1e-14
