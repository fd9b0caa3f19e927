"""All isolated realizations."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from drplan.solving.budget import Budget, BudgetSpentError, Progress
from drplan.solving.compare import dephased, distinct, separations, signatures
from drplan.solving.listing import all_branches
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import ILL_CONDITIONED, are_clearly_complex, are_real
from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.model.extent import DEFAULT_TOLERANCE
from incidence.model.points import Points
from incidence.model.subjects import as_system
from incidence.realization import one
from incidence.realization.candidates import FAR, refined
from incidence.realization.disagreement import disagreement
from incidence.realization.notes import event_notes, rows_only
from incidence.realization.problem import (
    MAX_COORDINATES,
    MET,
    Problem,
    require_dense,
)
from incidence.realization.results import (
    UNSETTLED,
    NoRealizationError,
    Pin,
    Realization,
    Realizations,
)
from incidence.text import counted

MAX_LISTED = 1_000_000


@dataclass
class _Listed:
    """A checked solution on its way to being a Realization."""

    positions: Points
    coordinates: Points
    residual: float
    error: float
    real: bool
    certified: bool = False


def realizations(
    system: System | Framework,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    digits: int | None = None,
    certify: bool = False,
    exact: bool = True,
    interruptible: bool = False,
) -> Realizations:
    """Every isolated realization, complex and real, each checked against every pin.

    Each shape of block is solved once by monodromy; after that a block costs one path for each of
    its solutions. At the time limit, or at Ctrl-C if `interruptible`, what was found is returned as
    incomplete. `certify` proves in ball arithmetic that the realizations are distinct and which are
    real. The other keywords are those of `realize`.

    >>> edges = [(u, v) for u in range(5) for v in range(u)]
    >>> pins = [(k * k % 23, k**3 % 31) for k in range(3, 13)]
    >>> realizations(System(3, edges, pins=pins))
    <Realizations: 6 complex, 6 real, trace test>
    """
    budget = Budget(time_limit, threads, progress)
    problem = Problem(as_system(system), seed, budget, tolerance, digits)
    with budget.catching_interrupt(interruptible):
        if not problem.is_rigid:
            return _of_flexible(problem)
        require_dense(problem.stages.largest_nonlinear(but=problem.solver.two_valued))
        if certify or digits:
            require_dense(max(problem.stages.unknowns, default=0), "certifying or refining")
        return _of_rigid(problem, certify, exact and one.wants_exact(problem), time_limit is None)


def _of_flexible(problem: Problem) -> Realizations:
    example, pins = None, tuple[Pin, ...]()
    notes = ["The system is flexible, so no realization is isolated."]
    try:
        if problem.is_real:
            example = one.example_of(problem)
    except NoRealizationError as error:
        pins = error.pins
        notes.append(str(error))
    return Realizations(
        problem.system, [], [], "counts", problem.dof, None, example, pins, notes=tuple(notes)
    )


def _of_rigid(problem: Problem, certify: bool, exact: bool, unlimited: bool) -> Realizations:
    solver, system, notes = problem.solver, problem.system, list[str]()

    def rational(guess: Floats | None) -> Realizations | None:
        with suppress(BudgetSpentError):
            if found := one.exact_realization(problem, guess, notes, certify):
                return Realizations(
                    system, [found], [found], solver.completeness, 0, certify or None
                )
        return None

    linear = not problem.stages.nonlinear
    if exact and linear and (result := rational(None)):
        return result
    listed, stopped = _list(problem, unlimited)
    complete = problem.conclude(is_empty=not listed) and stopped is None
    # The only complex solution of rational equations is rational.
    unique = complete and len(listed) == 1 and not linear and not solver.events.total()
    if exact and unique and (result := rational(listed[0].positions.real)):
        return result
    example: Realization | None = None
    blame, is_refused = None, problem.is_real and not listed and solver.n_refused
    if is_refused and complete:
        blame = disagreement(problem, complete)
        complete = problem.closest is None or not problem.closest.exact
    if problem.is_real and not (complete or stopped or any(entry.real for entry in listed)):
        with suppress(NoRealizationError):
            example = one.example_of(problem)
    if example is not None and _stands_alone(problem, example):
        positions = problem.frame.inward(example.positions)
        error = example.error / problem.coarseness(example.residual)
        listed.append(_Listed(positions, example.coordinates, example.residual, error, True))
        example = None
    certified = _prove(problem, listed, notes) if certify or problem.digits else None
    listed.sort(key=lambda entry: not entry.real)
    n_real = sum(entry.real for entry in listed)
    completeness = solver.completeness if complete else "incomplete"
    shared = {"n_complex": len(listed), "n_real": n_real, "completeness": completeness}
    found = [
        problem.realization(
            entry.coordinates,
            entry.error,
            index=index,
            real=entry.real,
            residual=entry.residual,
            certified=entry.certified,
            **shared,
        )
        for index, entry in enumerate(listed)
    ]
    notes += event_notes(solver) + [f"Stopped by the {stopped}."] * bool(stopped)
    notes += [UNSETTLED] * (solver.completeness == "incomplete" and not stopped)
    if n_ill := sum(each.error > ILL_CONDITIONED for each in found):
        notes.append(f"The pins fix {counted(n_ill, 'realization')} only to the estimated error.")
    pins: tuple[Pin, ...] = ()
    if is_refused and not found and not example:
        pins, explanation = blame or disagreement(problem, complete)
        notes += explanation
    certified = certified if certify else None
    return Realizations(
        system, found, found[:n_real], completeness, 0, certified, example, pins, stopped, (*notes,)
    )


def _stands_alone(problem: Problem, example: Realization) -> bool:
    """Whether it is isolated. A fit to missed pins has an error of 1 if it can slide."""
    if problem.is_overconstrained and example.residual > MET:
        return example.error < FAR
    is_firm = example.error < ILL_CONDITIONED * problem.coarseness(example.residual)
    return is_firm and example.error < FAR and one.is_isolated(example)


def _list(problem: Problem, unlimited: bool) -> tuple[list[_Listed], str | None]:
    """The solutions that pass the check, in an order that no seed changes, and any early stop."""
    solver, budget = problem.solver, problem.budget
    most = min(MAX_LISTED, MAX_COORDINATES // max(problem.system.n_vertices * problem.system.d, 1))
    expected = math.prod(map(solver.degree, problem.stages.nonlinear))
    if expected > most and unlimited and not problem.is_overconstrained:
        raise LimitError(
            f"there are more than {most:,} realizations, which is too many to list; count them, "
            "or give a time limit to get some"
        )
    listed: list[_Listed] = []
    stopped = None
    try:
        for branches in all_branches(solver):
            listed += _checked(problem, branches)
            budget.progress(len(listed), expected if expected <= most else None)
            if len(listed) >= most:
                stopped = "size limit"
                break
    except BudgetSpentError:
        solver.events["unfinished"] += 1
    if solver.events["unfinished"] or (solver.completeness == "incomplete" and budget.was_reached):
        stopped = budget.cause
    if len(listed) > 1:
        positions = np.array([entry.positions for entry in listed])
        # Fitting can bring two branches to one solution.
        kept = distinct(positions, 1e-6) if problem.is_overconstrained else np.arange(len(listed))
        listed = [listed[i] for i in kept[signatures(positions[kept])[:, 0].argsort()].tolist()]
    return listed, stopped


def _checked(problem: Problem, branches: Complexes) -> list[_Listed]:
    positions, errors = branches[:, 0].copy(), problem.errors(branches)
    if problem.is_real:
        real = are_real(positions)
    else:
        # Real points can span complex pins, but pins that are barely complex have no real points.
        positions = dephased(positions)
        real = are_real(positions) & ~are_clearly_complex(dephased(branches))
    positions[real] = positions[real].real
    if problem.is_real:
        problem.solver.doubt_complex(dephased(branches[~real]))
    residuals, passed = problem.check(positions)
    may_be_real = real & problem.is_real
    if problem.is_real and problem.is_overconstrained and not passed.all():
        # Pins that are off can split a real fit into a complex pair of the selected rows.
        may_be_real |= ~passed & ~are_clearly_complex(dephased(branches), problem.solver.reach)
    for index in np.flatnonzero(~passed | (problem.is_overconstrained & (residuals > 1e-13))):
        if not may_be_real[index]:
            problem.solver.events["undecided"] += not passed[index]
        elif found := refined(problem, positions[index].real, errors[index]):
            moved = max(separations(found.positions, positions[index]).max(), found.error)
            # If the pins' errors can move the branch anywhere, the fit may have started anywhere.
            is_afar = moved > FAR or errors[index] * problem.solver.reach > 10
            positions[index], errors[index], real[index] = found.positions, found.error, True
            residuals[index, None], passed[index, None] = problem.check(positions[index, None])
            # Pins that are truly off may have several fits, and one from afar finds any of them.
            problem.solver.events["undecided"] += bool(residuals[index] > MET and is_afar)
    if problem.is_coarse:
        is_loose = passed & (residuals <= MET) & (errors * problem.coarseness(0.0) > FAR)
        problem.solver.events["loose"] += int(is_loose.sum())
    columns = problem.frame.presented(positions), residuals.tolist(), errors.tolist(), real.tolist()
    return [
        _Listed(points, shown.real.copy() if is_real else shown, residual, error, is_real)
        for kept, points, shown, residual, error, is_real in zip(
            passed, positions, *columns, strict=True
        )
        if kept
    ]


def _prove(problem: Problem, listed: list[_Listed], notes: list[str]) -> bool:
    """Replace each solution by its enclosure's centre. Returns whether all is proved."""
    from incidence.realization.precision import prove, proves_all

    proofs = []
    for entry in listed:
        proof = None if problem.budget.spent else prove(problem, entry.positions)
        proofs.append(proof)
        problem.budget.progress(len(proofs), len(listed))
        if proof:
            entry.coordinates, entry.real = proof.coordinates, proof.enclosure.is_real is not False
            entry.error = problem.refined_error(entry.error)
            entry.residual = max(entry.residual, proof.misfit)
            entry.certified = not problem.is_overconstrained
    if failed := proofs.count(None):
        cause = "there was no time" if problem.budget.spent else "singular or ill-conditioned"
        notes.append(f"Neither proved nor refined ({cause}): {counted(failed, 'realization')}.")
    if problem.is_overconstrained and any(proofs):
        notes.append(rows_only(max(proof.misfit for proof in proofs if proof)))
    return proves_all(proofs) and not problem.is_overconstrained
