"""One real realization."""

from contextlib import nullcontext, suppress
from itertools import islice
from typing import Any

from drplan.solving.budget import Budget, BudgetSpentError, Progress
from drplan.solving.options import SMALL_UNKNOWNS
from drplan.solving.shape import Floats
from incidence.errors import InputError, LimitError, NoAnswerError
from incidence.model import Framework, System
from incidence.model.extent import DEFAULT_TOLERANCE
from incidence.model.points import kind_of, unit_rows
from incidence.model.subjects import as_framework, as_system
from incidence.realization.candidates import DEFAULT_TIME_LIMIT, Found, attempts
from incidence.realization.disagreement import disagreement
from incidence.realization.notes import event_notes, rows_only
from incidence.realization.problem import MET, Problem, require_dense
from incidence.realization.results import (
    HOW_KNOWN,
    NoRealizationError,
    Pin,
    Realization,
)

# A fit with a larger error is compared with so many others, for so long.
LOOSE, RIVALS, RIVAL_SECONDS = 0.01, 20, 1.0


def realize(
    system: System | Framework,
    *,
    seed: int = 0,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    threads: int | None = None,
    progress: Progress | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    digits: int | None = None,
    certify: bool = False,
    exact: bool = True,
    near: Any = None,
) -> Realization:
    """One real realization, solved block by block and checked against every pin.

    A pin is met when the sine of its angle to its span is at most `tolerance`; affine pins are
    first scaled to a diameter of 1. With `exact`, rational pins give fractions if every block has
    one solution. `near` gives positions, or a framework, whose branch is preferred. Time is linear
    in the number of small blocks, unless some have no real solution. `NoRealizationError` says
    whether there is none, or none was found.

    >>> pins = [(0, 0), (4, 0), (1, 1), (3, 1)]
    >>> found = realize(System(3, [("a",), ("b",), ("a", "c"), ("b", "c")], pins=pins))
    >>> found.coordinates.tolist()
    [[0, 0, 1], [4, 0, 1], [2, 2, 1]]
    """
    budget = Budget(time_limit, threads, progress)
    problem = Problem(as_system(system), seed, budget, tolerance, digits)
    if not problem.is_real:
        raise InputError("some pins are complex; ask for all realizations instead of a real one")
    if (certify or digits) and not problem.is_rigid:
        raise InputError("a flexible system has no isolated realization to certify or refine")
    if certify or digits:
        require_dense(max(problem.stages.unknowns, default=0), "certifying or refining")
    if near is not None:
        near = unit_rows(Framework(problem.system, _positions(near, problem.system)).coordinates)
        near = problem.frame.inward(near.real)
    return _in_time(problem, near, certify, exact)


def _positions(near: Any, system: System) -> Any:
    """A framework's positions go by label if it has the same vertices, and else in order."""
    if not isinstance(near, System | Framework):
        return near
    other = as_framework(near)
    if set(other.system.vertices) == set(system.vertices):
        return dict(zip(other.system.vertices, other.coordinates, strict=True))
    return other.coordinates


def _in_time(
    problem: Problem, near: Floats | None = None, certify: bool = False, exact: bool = False
) -> Realization:
    try:
        return _realization(problem, near, certify, exact)
    except BudgetSpentError:
        sentences = ["No real realization was found within the time limit."]
        sentences += event_notes(problem.solver, "nearly degenerate")
        raise NoRealizationError(" ".join(sentences)) from None


def _realization(problem: Problem, near: Floats | None, certify: bool, exact: bool) -> Realization:
    notes: list[str] = []
    exact = exact and wants_exact(problem)
    linear = not problem.stages.nonlinear
    if exact and linear and (rational := exact_realization(problem, None, notes, certify)):
        return rational
    found = _find(problem, near)
    # Spare pins can be proved only exactly, and they usually leave one solution, a rational one.
    unique = (
        exact
        and not linear
        and (_has_degree_1(problem) or (certify and problem.is_overconstrained))
    )
    if unique and (rational := exact_realization(problem, found.positions, notes, certify)):
        return rational
    notes += [*found.notes, *event_notes(problem.solver, "family", "multiple")]
    coordinates, error, certified = problem.frame.presented(found.positions), found.error, False
    residual = float(problem.check(found.positions[None])[0][0])
    in_doubt = problem.is_rigid and problem.solver.events["family"]
    if in_doubt and not is_isolated(Framework(problem.system, coordinates)):
        # Shadows do not move along a family, but nearby pins have their solutions anywhere on it.
        error = 1.0
    if certify or problem.digits:
        from incidence.realization.precision import prove

        if proof := prove(problem, found.positions):
            coordinates, certified = proof.coordinates, not problem.is_overconstrained
            error = problem.refined_error(error)
            residual = max(residual, proof.misfit)
            notes += [rows_only(proof.misfit)] * problem.is_overconstrained
        elif problem.digits:
            raise NoAnswerError("the realization is singular or too ill-conditioned to be refined")
        else:
            notes.append("Not certified: the realization is singular or too ill-conditioned.")
    return problem.realization(
        coordinates,
        error,
        residual=residual,
        dof=problem.dof,
        certified=certified,
        notes=tuple(notes),
    )


def is_isolated(found: Framework) -> bool:
    """Whether it has no infinitesimal flex. Spare pins often leave one point of a family."""
    from incidence.rigidity.frameworks import analyse

    with suppress(InputError, LimitError):
        return analyse(found).dof == 0
    return False


def _has_degree_1(problem: Problem) -> bool:
    """Whether every block is known to have one solution, or is small and found to."""
    solver, stages = problem.solver, problem.stages
    return all(
        (block in solver.listed or stages.unknowns[block] <= SMALL_UNKNOWNS)
        and solver.degree(block) == 1
        for block in stages.nonlinear
    )


def wants_exact(problem: Problem) -> bool:
    return problem.is_rigid and problem.digits is None and kind_of(problem.given) == "exact"


def exact_realization(
    problem: Problem, guess: Floats | None, notes: list[str], certify: bool
) -> Realization | None:
    from incidence.realization.precision import exact_coordinates

    coordinates = exact_coordinates(problem, guess, notes)
    if coordinates is None:
        return None
    return problem.realization(coordinates, 0.0, residual=0.0, certified=certify)


def _find(problem: Problem, near: Floats | None) -> Found:
    """The first candidate that passes the check or, if it fits loosely, the best of some."""

    def residual(found: Found) -> float:
        return float(problem.check(found.positions[None])[0][0])

    passed = (
        found
        for found in attempts(problem, near)
        if found is not None and problem.check(found.positions[None])[1][0]
    )
    best, is_late, complete = None, True, False
    # Where pins are spare, some time is kept to tell which of them may be wrong.
    share = problem.budget.leaving_time() if problem.is_overconstrained else nullcontext()
    with share, suppress(BudgetSpentError):
        best = next(passed, None)
        is_late = problem.budget.spent
        complete = best is None and problem.conclude(is_empty=True)
    if best is not None:
        has_rivals = near is None and problem.is_rigid and problem.is_overconstrained
        if has_rivals and best.error > LOOSE and residual(best) > MET:
            # A generous tolerance lets false branches pass, with larger residuals than the true.
            with suppress(BudgetSpentError), problem.budget.at_most(RIVAL_SECONDS, always=True):
                for found in islice(passed, RIVALS):
                    best = min(best, found, key=residual)
        return best
    solver, pins = problem.solver, tuple[Pin, ...]()
    if complete:
        how = HOW_KNOWN[solver.completeness]
        sentences = [f"There is no real realization. The search was complete: {how}."]
    else:
        sentences = [f"No real realization was found{' within the time limit' * is_late}."]
    if problem.is_overconstrained and (solver.n_refused or not complete):
        pins, explanation = disagreement(problem, complete)
        sentences += explanation
        if (closest := problem.closest) is not None and closest.exact:
            return Found(closest.positions, problem.fit_error(closest.positions))
    notes = event_notes(solver, "nearly degenerate") if is_late else event_notes(solver)
    raise NoRealizationError(" ".join(sentences + notes), complete, pins)


def example_of(problem: Problem) -> Realization:
    """A real realization in doubles, by a search of its own within the problem's budget."""
    with problem.budget.at_most(DEFAULT_TIME_LIMIT):
        return _in_time(
            Problem(problem.system, problem.seed, problem.budget, problem.tolerance, None)
        )
