"""Completing a solution of the rigid part of a flexible system."""

from collections.abc import Iterator

import numpy as np

from drplan.solving.linear import MIN_MARGIN, solve_linear
from drplan.solving.nudging import solve_nudged
from drplan.solving.options import Options
from drplan.solving.peeling import peel
from drplan.solving.shape import Complexes, Floats
from drplan.solving.stages import Stages
from incidence.realization.problem import Problem
from incidence.realization.slicing import sliced_solutions
from pebblegame.arrays import Mask

# Descents after the slices have failed.
LAST_TRIES = 8
# Up to this many unknowns, as many descents cost less than slices, and go before them too.
SMALL_CORE = 100


def completions(
    problem: Problem, rigid: Floats, near: Floats | None, may_slice: bool
) -> Iterator[tuple[Floats, float]]:
    """Realizations and their errors. The core is solved first, and then what can be placed last."""
    system, solver, blocks = problem.system, problem.solver, problem.stages.blocks
    fixed = blocks.block_of >= 0
    start = rigid.copy() if near is None else np.where(fixed[:, None], rigid, near)
    last = peel(system.hypergraph, system.d, blocks.flexible_vertices.tolist())
    noise = solver.rng.standard_normal(start.shape) if near is None else near[last.vertices]
    start[last.vertices] = noise[: len(last)]
    for positions in _cores(problem, start, fixed, last, may_slice):
        branch = _placed_last(problem, last, positions, noise)
        if not problem.check(branch[:1])[1][0]:
            continue
        error = problem.errors(branch[None])[0]
        if len(last) < system.n_vertices:
            error = max(error, problem.fit_error(branch[0].real))
        yield branch[0].real, float(error)


def _cores(
    problem: Problem, start: Floats, fixed: Mask, last: Stages, may_slice: bool
) -> Iterator[Floats]:
    """Positions in which the vertices that are not peeled meet the pins among them."""
    peeled, without = last.blocks.block_of >= 0, problem.system.pin_offsets[last.blocks.edges]

    def fitted(positions: Floats, tries: int, held: Mask) -> list[Floats]:
        found = problem.refit(positions, tries, held, without)
        return [found.positions] if found.exact else []

    if (fixed | peeled).all():
        yield start
        return
    is_small = np.count_nonzero(~(fixed | peeled)) * (problem.system.d - 1) <= SMALL_CORE
    yield from fitted(start, LAST_TRIES if is_small else 1, fixed | peeled)
    for core in sliced_solutions(problem, ~peeled) if may_slice else ():
        positions = start.copy()
        positions[~peeled] = core
        yield from fitted(positions, 1, peeled)
    yield from fitted(start, LAST_TRIES, fixed | peeled)


def _placed_last(problem: Problem, last: Stages, positions: Floats, noise: Floats) -> Complexes:
    """The positions and their shadows, with the peeled vertices placed as `noise` chooses."""
    solver = problem.solver_for(last, problem.tolerance)
    options, solver.noise = Options(solver, None), noise.ravel()
    branch: Complexes = options.branch[0]
    branch[:] = positions
    run = range(len(last))
    if run and solve_linear(last, run, branch, solver.known, solver.noise)[0][0] < MIN_MARGIN:
        solve_nudged(options)
    return branch
