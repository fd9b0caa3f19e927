"""Levenberg–Marquardt with restarts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from drplan.least_squares.leaps import USEFUL_UNKNOWNS, leap
from drplan.least_squares.linearization import (
    Floats,
    Linearization,
    Problem,
    add,
    assign,
    dot,
    linearize,
    prepare,
    unit,
)
from drplan.least_squares.starts import spectral_start, suspects
from drplan.least_squares.steps import (
    MAX_DENSE_UNKNOWNS,
    conjugate_gradients,
    dense_step,
    factorization,
    lapack_step,
    sparse_step,
)
from pebblegame.arrays import Mask
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel

TINY = 80  # Coordinates, up to which a dense step is the cheapest.
WORK_PER_CALL = 1e9  # Multiplications in one kernel call, so that Ctrl-C is heard.
FIRST_DAMPING = 0.05
STALLS_BEFORE_FACTORING = 3
SLOW_STEPS = 5
STEPS_AROUND_LEAPS = 15

# The places in the array that carries a descent from one kernel call to the next.
COST, DAMPING, GROWTH, STEPS, STALLS, DONE, TOTAL, RTOL = range(8)


@dataclass(frozen=True)
class Fit:
    """Unit positions, and how well they fit.

    `distances` are relative to each pin's length. `independence` is the least sine of the angle
    from a vertex to the span of the earlier ones of a hyperedge. `converged` says that the descent
    came to rest, which may be in a local minimum; only `exact` says that the pins are met.
    """

    positions: Floats
    distances: Floats
    cost: float
    residual: float
    independence: float
    exact: bool
    converged: bool
    steps: int
    tries: int


@kernel(fastmath=True)
def _try_step(
    problem: Problem, found: Linearization, positions: Floats, step: Floats, state: Floats
) -> None:
    """Take the step if it lowers the cost, and adapt the damping by Nielsen's rule."""
    trial = np.empty(positions.shape)
    predicted = 0.0
    for vertex in range(len(positions)):
        assign(trial, vertex, 1.0, positions, vertex)
        if problem.free[vertex]:
            add(step, vertex, -dot(step, vertex, positions, vertex), positions, vertex)
            predicted += dot(step, vertex, found.descent, vertex)
            predicted += state[DAMPING] * dot(step, vertex, step, vertex)
            add(trial, vertex, 1.0, step, vertex)
            assign(trial, vertex, dot(trial, vertex, trial, vertex) ** -0.5, trial, vertex)
    before, cost = state[COST], linearize(problem, trial, found)
    rounding = 1e-31 * state[TOTAL]
    state[STEPS] += 1
    if cost < before:
        for vertex in range(len(positions)):
            assign(positions, vertex, 1.0, trial, vertex)
        gain = (before - cost) / max(predicted, 1e-300)
        shrink = max(1 - (2 * min(gain, 1.0) - 1) ** 3, min(1 / 3, max(cost / before, 0.01)))
        state[DAMPING] = max(state[DAMPING] * shrink, 1e-22 * state[TOTAL] / len(positions))
        state[COST], state[GROWTH] = cost, 2.0
    else:
        linearize(problem, positions, found)
        state[DAMPING] *= state[GROWTH]
        state[GROWTH] *= 2
    at_rest = max(abs(predicted), before - cost) <= state[RTOL] * before
    in_noise = before < 1e3 * rounding and cost > 0.5 * before
    if at_rest or in_noise or state[COST] <= rounding or state[GROWTH] > 1e6:
        state[DONE] = 1


@kernel
def _descend(
    problem: Problem,
    found: Linearization,
    positions: Floats,
    state: Floats,
    last_step: int,
    iterations: int,
) -> None:
    """Go on until `last_step`, by conjugate gradients, or by dense steps if `iterations` is 0."""
    step = np.empty(positions.shape)
    while state[STEPS] < last_step and not state[DONE]:
        if iterations == 0:
            dense_step(problem, found, state[DAMPING], step)
        elif not conjugate_gradients(problem, found, state[DAMPING], step, iterations, 0.03):
            state[STALLS] += 1
        _try_step(problem, found, positions, step, state)


def _minimize(
    hypergraph: Hypergraph,
    problem: Problem,
    found: Linearization,
    positions: Floats,
    max_steps: int,
    rtol: float,
    on_step: Callable[[float], object] | None,
) -> Floats:
    """One descent, in place. Returns its final state."""
    d = positions.shape[1]
    unknowns = d * int(np.count_nonzero(problem.free))
    total = float(np.vdot(problem.pins, problem.pins))
    cost = linearize(problem, positions, found)
    # A start that nearly fits needs next to no damping.
    damping = FIRST_DAMPING * min(total, 10 * cost) / max(len(positions), 1)
    state = np.array([cost, damping, 2, 0, 0, cost <= 1e-31 * total or not unknowns, total, rtol])
    product = 4.0 * len(found.rows) * d + 1
    iterations = 0
    if unknowns > TINY:
        # About the cost of a factorization.
        worth = max(unknowns**3 / 30 / product, 100) if unknowns <= MAX_DENSE_UNKNOWNS else 300
        iterations = int(max(min(worth, 2 * WORK_PER_CALL / product), 20))
    stride = max_steps if unknowns <= TINY and product * d * max_steps < WORK_PER_CALL else 1
    method = None
    costs: list[float] = []
    while state[STEPS] < max_steps and not state[DONE]:
        if method is None and state[STALLS] >= STALLS_BEFORE_FACTORING:
            method = factorization(hypergraph, d, unknowns // d)
        if method == "dense":
            _try_step(problem, found, positions, lapack_step(problem, found, state[DAMPING]), state)
        elif method == "sparse":
            step, is_dear = sparse_step(hypergraph, problem, positions, found, state[DAMPING])
            costs.append(state[COST])
            _try_step(problem, found, positions, step, state)
            # Far from a minimum, exact steps gain no more than cheap ones.
            if is_dear and len(costs) >= SLOW_STEPS and state[COST] > costs[-SLOW_STEPS] / 2:
                method, costs, state[STALLS] = None, [], -state[STEPS]
        else:
            _descend(problem, found, positions, state, int(state[STEPS]) + stride, iterations)
        if on_step is not None:
            on_step(float(state[COST]))
    return state


def fit(
    hypergraph: Hypergraph,
    pins: Floats,
    start: Floats | None = None,
    *,
    fixed: Mask | None = None,
    tries: int = 1,
    seed: int | np.random.Generator = 0,
    tolerance: float = 1e-11,
    min_independence: float = 1e-7,
    max_steps: int = 200,
    total_steps: float = math.inf,
    rtol: float = 1e-9,
    independent: bool = False,
    on_step: Callable[[float], object] | None = None,
) -> Fit:
    """Place the vertices to minimize the squared distances from the pins to their spans.

    `pins` are real rows, hyperedge after hyperedge; a longer pin counts for more. Vertices whose
    row of `start` is zero are given a start, and those in the mask `fixed` stay where they are.
    A descent ends when a step gains less than `rtol` of the cost. Up to `tries` descents are made,
    until one is exact or `total_steps` are spent, and the best is returned. Say that the rows are
    `independent` if none is spare: the later tries can then leap out of local minima. Memory is
    O(sd) for each hyperedge.

    >>> lines = Hypergraph([(0, 2), (1, 2)])
    >>> start = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 0]])
    >>> pins = np.array([[3.0, 2, 2], [1, 5, 2]])
    >>> found = fit(lines, pins, start, fixed=np.array([True, True, False]))
    >>> found.exact, abs(3 * found.positions[2]).round(9).tolist()
    (True, [1.0, 2.0, 2.0])
    """
    n = hypergraph.n_vertices
    free = np.ones(n, np.bool_) if fixed is None else ~np.asarray(fixed, np.bool_)
    problem, found = prepare(hypergraph, pins, free)
    shape = found.descent.shape
    positions = np.zeros(shape) if start is None else np.asarray(start, float)
    if positions.shape != shape or free.shape != (n,):
        raise ValueError(f"the start must have the shape {shape}, and `fixed` one entry a vertex")
    if not np.isfinite(positions.sum() + np.vdot(problem.pins, problem.pins)):
        raise ValueError("the pins and the start must be finite, and the pins' squares too")
    positions, redraw = unit(positions), np.count_nonzero(positions, axis=1) == 0
    if (redraw & ~free).any():
        raise ValueError("a fixed vertex needs a position in the start")
    if tries < 1:
        raise ValueError(f"tries must be at least 1, not {tries}")

    leaping = independent and int(free.sum()) * (shape[1] - 1) in USEFUL_UNKNOWNS
    rng = None
    best, steps = None, 0
    for attempt in range(tries):
        if redraw.any():
            rng = rng or np.random.default_rng(seed)
            rounds = {"rounds": int(rng.integers(0 if problem.pins.shape[1] < 8 else 1, 4))}
            drawn = spectral_start(hypergraph, problem.pins, rng, **(rounds if attempt else {}))
            positions = np.where(redraw[:, None], drawn, positions)
        if attempt and leaping:
            max_steps = STEPS_AROUND_LEAPS
            _minimize(hypergraph, problem, found, positions, max_steps, rtol, on_step)
            positions = leap(hypergraph, problem.pins, positions, ~free, on_step)
        state = _minimize(hypergraph, problem, found, positions, max_steps, rtol, on_step)
        steps += int(state[STEPS])
        residual = float(found.distances.max(initial=0.0))
        independence = float(found.independence.min(initial=1.0))
        sound = independence >= min_independence
        score = (not sound, state[COST])
        if best is None or score < best[0] or (sound and residual <= tolerance):
            result = Fit(
                positions,
                found.distances.copy(),
                float(state[COST]),
                residual,
                independence,
                sound and residual <= tolerance,
                bool(state[DONE]),
                steps,
                attempt + 1,
            )
            best = score, result, found.independence.copy()
        if result.exact or not free.any():
            return result
        if steps >= total_steps:
            break
        if attempt + 1 < tries:
            # Most of a large fit is usually right, so three restarts in four mend the best one.
            positions, redraw = result.positions, free
            if attempt % 4 != 3 and not leaping and np.count_nonzero(free) > 12:
                rng = rng or np.random.default_rng(seed)
                worst = free & suspects(hypergraph, result.distances, best[2], rng)
                redraw = worst if worst.any() else free
    return replace(result, steps=steps, tries=attempt + 1)
