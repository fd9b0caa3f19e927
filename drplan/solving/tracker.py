"""Following solutions while the parameters move on straight lines."""

from typing import NamedTuple

import numpy as np

from drplan.solving.budget import Budget
from drplan.solving.lanes import (
    WIDTH,
    ZERO,
    abs2,
    conj,
    constant,
    from_array,
    lane_of,
    where,
    with_lane,
    zeros,
)
from drplan.solving.series import (
    Lanes,
    Work,
    expand,
    factor,
    new_work,
    normalize,
    solve,
    spliced,
    squared_norm,
)
from drplan.solving.shape import Complexes, Floats, Layout, Shape
from pebblegame.arrays import Ints, Mask
from pebblegame.jit import inner, kernel

ORDER = 4
MAX_STEPS = 1000
MIN_STEP = 1e-12
# A Newton step this short is accepted without asking that the next be shorter: it may be noise.
CONVERGED = 1e-8
_TRUSTED_CORRECTION = 1e-3  # times the condition number
# Steps aim at this ratio of two Newton corrections, and are refused at REFUSAL times it.
BOLD, CAREFUL, REFUSAL = 0.008, 0.0005, 8.0

# Rows of the table that holds one number for each lane.
_TIME, _STEP, _REACH, _STRIDE, _ACCEPTED, _COUNT = range(6)


class Ends(NamedTuple):
    """Where paths ended. One that stalled before time 1 has an infinite condition number."""

    states: Complexes
    times: Floats
    conditions: Floats


def track(
    shape: Shape,
    states: Complexes,
    parameters: Complexes,
    origins: Ints,
    targets: Ints,
    budget: Budget,
    contraction: float = BOLD,
) -> Ends:
    """Move each state from `parameters[origins[i]]` to `parameters[targets[i]]`.

    Paths that the budget leaves no time for end at time 0.
    """
    ends = Ends(states.copy(), np.zeros(len(states)), np.full(len(states), np.inf))
    flat = parameters.reshape(len(parameters), -1)

    def run(part: slice, halt: Mask) -> None:
        arrays = ends.states[part], ends.times[part], ends.conditions[part]
        _track(shape.layout, flat, origins[part], targets[part], contraction, halt, *arrays)

    budget.share(run, len(states), cost=shape.layout.n_state**2)
    return ends


@kernel(error_model="numpy")
def _track(
    layout: Layout,
    parameters: Complexes,
    origins: Ints,
    targets: Ints,
    contraction: float,
    halt: Mask,
    states: Complexes,
    times: Floats,
    conditions: Floats,
) -> None:
    """Each lane follows one path, and takes the next when it is done."""
    n_state = layout.n_state
    size = n_state + parameters.shape[1]
    work = new_work(layout)
    series, trial, origin = zeros((ORDER + 1, size)), zeros((ORDER + 1, size)), zeros((size,))
    change = zeros((size,))
    table, paths = np.empty((6, WIDTH)), np.empty(WIDTH, np.int64)
    for lane in range(WIDTH):
        paths[lane] = -1
        table[_TIME, lane] = table[_STEP, lane] = 0.0
    started = finished = 0
    while finished < len(states) and not halt[0]:
        for lane in range(WIDTH):
            if paths[lane] < 0 and started < len(states):
                paths[lane] = started
                table[_TIME, lane] = table[_STEP, lane] = table[_COUNT, lane] = 0.0
                table[_STRIDE, lane] = 3.0 * contraction**0.4
                for index in range(n_state):
                    series[0, index] = with_lane(series[0, index], lane, states[started, index])
                for index in range(n_state, size):
                    start = parameters[origins[started], index - n_state]
                    velocity = parameters[targets[started], index - n_state] - start
                    origin[index] = with_lane(origin[index], lane, start)
                    trial[1, index] = with_lane(trial[1, index], lane, velocity)
                started += 1
        _predict(n_state, series, origin, table, trial)
        first, second = _correct(layout, trial, work, change)
        slope = squared_norm(trial[1], n_state)
        tail = squared_norm(trial[ORDER], n_state)
        probed, condition = False, first
        for lane in range(WIDTH):
            path = paths[lane]
            if path < 0:
                continue
            correction, next_correction = lane_of(first, lane) ** 0.5, lane_of(second, lane) ** 0.5
            reach = (lane_of(slope, lane) / (lane_of(tail, lane) + 1e-300)) ** (0.5 / (ORDER - 1))
            stalled = _steer(table, lane, correction, next_correction / contraction, reach)
            arrived = table[_TIME, lane] == 1.0 and (
                correction < CONVERGED or next_correction < 1e-11
            )
            if not (stalled or arrived):
                continue
            if arrived and not probed:
                probed, condition = True, _probe(layout, trial[0], work, change)
            if arrived:
                estimate = lane_of(condition, lane) ** 0.5
                # It was taken before the correction, which may be all that hides a singularity.
                if estimate * correction > _TRUSTED_CORRECTION and not stalled:
                    continue
                conditions[path] = estimate
            last = trial if table[_ACCEPTED, lane] else series
            for index in range(n_state):
                states[path, index] = lane_of(last[0, index], lane)
            times[path], paths[lane] = table[_TIME, lane], -1
            finished += 1
        accepted = from_array(table[_ACCEPTED])
        for order in range(ORDER + 1):
            for index in range(n_state):
                series[order, index] = where(accepted, trial[order, index], series[order, index])


@inner
def _predict(n_state: int, series: Lanes, origin: Lanes, table: Floats, trial: Lanes) -> None:
    """Sum the series, continued as the geometric one that its last two terms suggest."""
    step = from_array(table[_STEP])
    product = constant(0j)
    for index in range(n_state):
        product += conj(series[ORDER - 1, index]) * series[ORDER, index]
    gap = 1.0 - product * step / (squared_norm(series[ORDER - 1], n_state) + 1e-100)
    remainder = conj(gap) / abs2(gap)
    for index in range(n_state):
        value = series[ORDER, index] * remainder
        for order in range(ORDER - 1, -1, -1):
            value = value * step + series[order, index]
        # A new path has the step 0, and its lane's higher terms mean nothing yet.
        trial[0, index] = where(step, value, series[0, index])
    time = from_array(table[_TIME]) + step
    for index in range(n_state, len(origin)):
        trial[0, index] = origin[index] + time * trial[1, index]


@spliced
def _correct(layout: Layout, trial: Lanes, work: Work, change: Lanes) -> tuple[Lanes, Lanes]:
    """Two Newton steps and the series from one factorization. Returns the squared steps."""
    normalize(layout, trial[0], work)
    factor(layout, trial[0], work)
    first = second = abs2(constant(0j))
    for stage in range(-1, ORDER + 1):
        expand(layout, trial, max(stage, 0), work, trial[stage] if stage > 0 else change)
        if stage <= 0:
            first, second = second, squared_norm(change, layout.n_state)
            for index in range(layout.n_state):
                trial[0, index] += change[index]
    return first, second


@inner
def _steer(table: Floats, lane: int, correction: float, excess: float, reach: float) -> bool:
    """Accept or refuse a lane's step and choose its next. Returns whether the path has stalled."""
    time, step = table[_TIME, lane], table[_STEP, lane]
    ratio = 0.0 if correction < CONVERGED else max(excess / correction, correction)
    accepted = ratio < REFUSAL and correction < 1.0
    table[_ACCEPTED, lane] = accepted
    table[_COUNT, lane] += 1
    if accepted:
        if 0.0 < step < 1.0 - time:
            table[_STRIDE, lane] = min(table[_STRIDE, lane] * min((ratio + 1e-9) ** -0.1, 1.3), 1.2)
        time = 1.0 if step >= 1.0 - time else time + step
        step = table[_STRIDE, lane] * reach
    else:
        table[_STRIDE, lane] *= 0.7
        step *= 0.6
    table[_TIME, lane], table[_STEP, lane] = time, min(step, 1.0 - time)
    if time == 1.0:
        # Newton's method alone is left, and it is quick at a regular solution.
        table[_COUNT, lane] = max(table[_COUNT, lane], MAX_STEPS - 6)
        return not accepted or table[_COUNT, lane] > MAX_STEPS
    return not step > MIN_STEP or table[_COUNT, lane] > MAX_STEPS


@inner
def _probe(layout: Layout, z: Lanes, work: Work, change: Lanes) -> Lanes:
    """The squared response to an irregular residual: an estimate of the squared condition."""
    for constraint in range(len(work.residuals)):
        for axis in range(layout.d):
            angle = (constraint * layout.d + axis + 1.0) ** 2
            work.residuals[constraint, axis] = constant(complex(np.cos(angle), np.sin(angle)))
    solve(layout, layout.d, ZERO, z, work, change)
    return squared_norm(change, layout.n_state) / float(work.residuals.size)
