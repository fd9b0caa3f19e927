"""Real positions that may be a realization, the cheapest first."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from drplan.least_squares.mending import STANDS_OUT, centred_start, mended_fit
from drplan.solving.options import SMALL_UNKNOWNS
from drplan.solving.search import Search
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import ILL_CONDITIONED
from drplan.solving.strategy import real_branches
from incidence.realization.flexible import LAST_TRIES, SMALL_CORE, completions
from incidence.realization.problem import MANY_SPARE, ROUNDED, Problem

DEFAULT_TIME_LIMIT = 60.0
# Solutions of the rigid part on which the flexible part is tried, and starts for a whole fit.
FLEXIBLE_ATTEMPTS, WHOLE_TRIES, MENDS = 10, 40, 4
# From a start that may be off by this sine, a fit can end at any of several minima.
FAR = 0.1


class Found(NamedTuple):
    """Positions that have passed the check, in the problem's coordinates."""

    positions: Floats
    error: float
    notes: tuple[str, ...] = ()


def attempts(problem: Problem, near: Floats | None) -> Iterator[Found | None]:
    """The candidates, and new ones for all the time allowed if only luck was lacking."""
    yield from _candidates(problem, near)
    solver = problem.solver
    is_roomy = not problem.is_overconstrained and problem.system.n_unknowns > SMALL_CORE
    if problem.is_rigid or (is_roomy and not solver.events.total()):
        with problem.budget.at_most(DEFAULT_TIME_LIMIT):
            while solver.completeness == "incomplete" and not solver.has_special_pins:
                if _is_merely_noisy(problem):
                    return
                problem.budget.check()
                yield from _candidates(problem, None)


def _is_merely_noisy(problem: Problem) -> bool:
    """Whether a fit misses many spare pins evenly and by little, so that none will do better."""
    closest = problem.closest
    if closest is None or problem.redundancy <= MANY_SPARE:
        return False
    most = min(ROUNDED, STANDS_OUT * float(np.median(closest.distances)))
    return problem.tolerance < closest.residual < most


def _candidates(problem: Problem, near: Floats | None) -> Iterator[Found | None]:
    stages, solver = problem.stages, problem.solver
    # Spare pins guide a descent, while a large block alone has many false solutions.
    is_large = problem.is_overconstrained and stages.largest_nonlinear() > SMALL_UNKNOWNS
    mends_first = is_large or problem.is_coarse
    if problem.is_overconstrained and near is not None:
        yield _fitted(problem, near, 1)
    for _ in range(MENDS if stages.largest_nonlinear() > SMALL_CORE else mends_first):
        yield _mended(problem)
        if is_large and _is_merely_noisy(problem):
            solver.completeness = "incomplete"
            return
    if is_large:
        yield _fitted(problem, near, WHOLE_TRIES // 4)
    search, n_branches = Search(solver, near), 0
    for branch in real_branches(search):
        if problem.is_rigid:
            yield from _finished(problem, branch)
            continue
        solver.completeness = "incomplete"
        rigid, fixed = branch[0, 0].real, stages.blocks.block_of >= 0
        yield from starmap(Found, completions(problem, rigid, near, may_slice=not n_branches))
        start = rigid if near is None else np.where(fixed[:, None], rigid, near)
        yield _fitted(problem, start, LAST_TRIES, fixed)
        if (n_branches := n_branches + 1) == FLEXIBLE_ATTEMPTS:
            break
    if not solver.is_exhaustive:
        note = "Solving block by block failed, so the whole system was refined by least squares."
        found = None if mends_first else _mended(problem)
        found = found or _fitted(problem, problem.steadied(search.branch[0, 0].real), 1)
        found = found or _fitted(problem, None, WHOLE_TRIES if len(problem.pins) < 2000 else 4)
        yield found and found._replace(notes=(note,) * problem.is_rigid)


def _finished(problem: Problem, branch: Complexes) -> Iterator[Found | None]:
    """A solution of the selected rows as it is, or fitted to the spare pins if it is off."""
    positions, error = branch[0, 0].real.copy(), float(problem.errors(branch)[0])
    if not problem.is_overconstrained or problem.check(branch[:, 0])[0][0] < 1e-13:
        slide = problem.fit_error(positions) if problem.may_hide_family else 0.0
        yield Found(positions, max(error, slide))
    yield refined(problem, positions, error)


def refined(problem: Problem, positions: Floats, error: float) -> Found | None:
    """Fit a near miss to all pins. The solver hears why, if that fails."""
    solver, closest = problem.solver, problem.refit(problem.steadied(positions))
    if closest.exact:
        return Found(closest.positions, problem.fit_error(closest.positions))
    # A fit bounds the mean square from below, and only as far as the start is near.
    is_clear = closest.converged and closest.cost > len(problem.pins) * problem.tolerance**2
    if not problem.is_overconstrained:
        solver.events["nearly degenerate"] += 1
    elif is_clear and error < ILL_CONDITIONED and error * solver.reach < FAR:
        solver.n_refused += 1
    else:
        solver.events["undecided"] += 1
    return None


def _mended(problem: Problem) -> Found | None:
    """A fit for pins that lie between their vertices."""
    if not problem.is_like_measurements:
        return None
    graph, rng = problem.system.hypergraph, problem.solver.rng
    start = centred_start(graph, problem.pins)
    found = mended_fit(graph, problem.pins, start, problem.tolerance, rng, problem.budget.check)
    return _fitted(problem, found.positions, 1)


def _fitted(problem: Problem, start: Floats | None, tries: int, fixed: Any = None) -> Found | None:
    found = problem.refit(start, tries, fixed)
    return Found(found.positions, problem.fit_error(found.positions)) if found.exact else None
