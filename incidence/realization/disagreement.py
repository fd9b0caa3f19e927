"""Which pins of an inconsistent system disagree with the others."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from drplan.least_squares import Fit, distances, fit
from drplan.least_squares.mending import DESCENT_STEPS, centred_start
from drplan.solving.budget import BudgetSpentError
from drplan.solving.search import Search
from drplan.solving.shape import Floats
from incidence.realization.flexible import SMALL_CORE
from incidence.realization.problem import MANY_SPARE, ROUNDED, Problem
from incidence.realization.results import Pin
from incidence.text import listed, rounded_up
from pebblegame.arrays import Ints

CANDIDATES, ROUNDS, SUSPECTS, LEFT_OUT = 200, 8, 6, 60
MAX_REFITTED_PINS, REWEIGHTED_STEPS = 5000, 4
MAX_NAMED, RESTARTS = 50, 30
TIME_LIMIT = 30.0


def disagreement(problem: Problem, is_proved: bool) -> tuple[tuple[Pin, ...], list[str]]:
    """Few pins without which the others have a real realization, and sentences that say so.

    That realization is found and checked. The set need not be the smallest, or the only one. Unless
    it `is_proved` that there is none for all pins, those that are named may be right.
    """
    best: Ints | None = None
    with suppress(BudgetSpentError), problem.budget.at_most(TIME_LIMIT):
        for other in _suspects(problem):
            if other is not None and (best is None or len(other) < len(best)):
                best = other
            # With few spare pins, rounding is as good a reason as one wrong pin, and needs a fit.
            is_fitted = problem.closest is not None or problem.redundancy > MANY_SPARE
            if best is not None and len(best) <= 1 and is_fitted:
                break
    sentences = []
    residual = 1.0 if problem.closest is None else problem.closest.residual
    if is_near := residual < ROUNDED:
        sentences.append(
            f"All pins can be met to within {rounded_up(residual)}; if they are rounded, "
            "raise the tolerance."
        )
    # Rounding misses every spare pin, and none of those is to blame.
    if best is None or not 0 < len(best) <= (ROUNDS // 2 if is_near else MAX_NAMED):
        return (), sentences
    pins = problem.named(np.sort(best))
    others = f"without {listed(pins, str)}, the others have a realization."
    if not is_proved:
        verdict = f"{'If not, some' if is_near else 'Some'} pins may be wrong: {others}"
    else:
        verdict = f"{'If not, the' if is_near else 'The'} pins disagree: {others}"
    return pins, [*sentences, verdict]


def _suspects(problem: Problem) -> Iterator[Ints | None]:
    """Sets of pins without which a realization was found, by one method after another."""
    if problem.is_like_measurements:
        yield from _outliers(problem)
    if (tried := problem.closest) is not None:
        yield _nearby(problem, tried)
    missed, start = _missed_by_selected_rows(problem)
    yield missed
    if len(problem.pins) <= MAX_REFITTED_PINS:
        closest = problem.refit(None if start is None else problem.steadied(start))
        if closest.residual > ROUNDED and problem.system.n_unknowns <= SMALL_CORE:
            # Rounding may have made the true branch complex, or moved it far.
            for _ in range(RESTARTS):
                problem.refit(None)
        closest = problem.closest or closest
        yield None if closest is tried else _nearby(problem, closest)
        if closest.residual > ROUNDED:
            # A realization of the rest may be anywhere.
            rounds = ROUNDS if missed is None else min(ROUNDS, len(missed) - 1)
            yield _by_least_squares(problem, start, rounds)
            suspects = np.argsort(-closest.distances)[:LEFT_OUT, None]
            yield next((pin for pin in suspects if _is_to_blame(problem, pin)), None)


def _outliers(problem: Problem) -> Iterator[Ints | None]:
    """The worst pins of a fit in which a pin counts for less the more it is missed.

    Plain least squares would rather fold a figure up than miss one pin by much. A wrong pin also
    draws the start aside, so each suspect is then left out from the beginning.
    """
    graph, pins, check = problem.system.hypergraph, problem.pins, problem.budget.check
    positions = centred_start(graph, pins)
    missed = distances(graph, pins, positions)[0]
    scale, blame = missed.max(), np.zeros(len(pins))
    while (scale := scale / 2) > problem.tolerance / 2 and scale > np.median(missed):
        weighted = pins / np.hypot(1, missed / scale)[:, None]
        found = fit(graph, weighted, positions, max_steps=REWEIGHTED_STEPS, on_step=check)
        positions, missed = found.positions, found.distances
        blame = np.maximum(blame, missed / missed.max())
    worst = np.argsort(-missed)
    sets = (worst[:count] for count in range(1, min(ROUNDS, len(pins) - 1) + 1))
    yield next((some for some in sets if _fits_without(problem, some, positions)), None)
    if missed.max() > ROUNDED:
        suspects = np.argsort(-blame)[:LEFT_OUT, None]
        yield next((pin for pin in suspects if _fits_without(problem, pin)), None)


def _fits_without(problem: Problem, some: Ints, start: Floats | None = None) -> bool:
    """Whether one short descent meets the other pins."""
    graph, pins = problem.without(some)
    start = centred_start(graph, pins) if start is None else start
    found = fit(graph, pins, start, max_steps=DESCENT_STEPS, on_step=problem.budget.check)
    is_near = found.residual < 10 * problem.tolerance
    return is_near and problem.refit(found.positions, without=some).exact


def _nearby(problem: Problem, closest: Fit) -> Ints | None:
    """Leave out the pin that helps most, and go on while that helps much.

    So near a realization no restarts are needed, and noise on all pins shows in the first round.
    """
    removed, kept = np.zeros(0, np.int64), np.arange(len(problem.pins))
    for _ in range(ROUNDS):
        fits = {}
        for place in np.argsort(-closest.distances)[: 2 * SUSPECTS]:
            without = np.append(removed, kept[place])
            fits[place] = problem.refit(closest.positions, without=without)
            if fits[place].exact:
                return without
        place = min(fits, key=lambda place: fits[place].cost)
        if fits[place].cost > closest.cost * (1 - 1 / ROUNDS):
            break
        removed, kept, closest = (
            np.append(removed, kept[place]),
            np.delete(kept, place),
            fits[place],
        )
    return None


def _missed_by_selected_rows(problem: Problem) -> tuple[Ints | None, Floats | None]:
    """Of the solutions that ignore the spare pins, the one that misses the fewest."""
    if not problem.is_rigid:
        return None, None
    lenient = problem.solver_for(problem.stages, 1.0)
    best, start, least = None, None, (np.inf, np.inf)
    for branch in islice(Search(lenient).run(2 * len(problem.stages) + 5000), CANDIDATES):
        sines, sound = problem.distances(branch[:, 0])
        missed = np.flatnonzero(sines[0] > problem.tolerance)
        if sound[0] and (score := (len(missed), sines.max())) < least:
            best, start, least = missed, branch[0, 0].real.copy(), score
    return best, start


def _is_to_blame(problem: Problem, pin: Ints) -> bool:
    """Whether the system without this one pin is solved along a plan of its own."""
    system = problem.system.remove_pin(*problem.named(pin)[0])
    rest = Problem(system, problem.seed, problem.budget, problem.tolerance, None)
    branches = Search(rest.solver).run(2 * len(rest.stages) + 200) if rest.is_rigid else ()
    return any(
        rest.check(branch[:, 0])[1][0] or rest.refit(np.nan_to_num(branch[0, 0].real)).exact
        for branch in branches
    )


def _by_least_squares(problem: Problem, start: Floats | None, rounds: int) -> Ints | None:
    """Leave out one of the pins that fit worst; if none is enough, the worst, and go on."""
    removed, kept = np.zeros(0, np.int64), np.arange(len(problem.pins))
    cost = np.inf
    for _ in range(min(rounds, len(kept) - 1)):
        found = problem.refit(start, tries=8, without=removed)
        if found.exact:
            return removed
        if found.cost > cost * (1 - 1 / ROUNDS):
            break
        cost, start, worst = found.cost, found.positions, np.argsort(-found.distances)[:SUSPECTS]
        for pin in kept[worst]:
            if problem.refit(start, tries=3, without=np.append(removed, pin)).exact:
                return np.append(removed, pin)
        removed, kept = np.append(removed, kept[worst[0]]), np.delete(kept, worst[0])
    return None
