"""Which pins of an inconsistent system disagree with the others."""

from contextlib import suppress
from itertools import islice

import numpy as np

from drplan.least_squares import Fit
from drplan.solving.budget import BudgetSpentError
from drplan.solving.search import Search
from drplan.solving.shape import Floats
from drplan.solving.solver import Solver
from incidence.realization.problem import ROUNDED, Problem
from incidence.realization.results import Pin
from incidence.text import listed
from pebblegame.arrays import Ints

CANDIDATES, ROUNDS, SUSPECTS, LEFT_OUT = 200, 8, 6, 60
MAX_REFITTED_PINS = 5000
TIME_LIMIT = 30.0


def disagreement(problem: Problem) -> tuple[tuple[Pin, ...], list[str]]:
    """Few pins without which the others have a real realization, and sentences that say so.

    That realization is found and checked. The set need not be the smallest, or the only one.
    """
    best: Ints | None = None
    sentences = []
    with suppress(BudgetSpentError), problem.budget.at_most(TIME_LIMIT):
        best, start = _missed_by_selected_rows(problem)
        if len(problem.pins) <= MAX_REFITTED_PINS:
            closest = problem.refit(None if start is None else problem.steadied(start))
            closest = problem.closest or closest
            is_near = closest.residual < ROUNDED
            if is_near and closest is problem.closest:
                sentences.append(
                    f"All pins can be met to within {closest.residual:.1e}; if they are rounded, "
                    "raise the tolerance."
                )
            if best is None or len(best) > 1:
                fewer = (
                    _nearby(problem, closest) if is_near else _afar(problem, closest, start, best)
                )
                best = best if fewer is None else fewer
    if best is None or not len(best):
        return (), sentences
    pins = problem.named(np.sort(best))
    verdict = f"The pins disagree: without {listed(pins, str)}, the others have a realization."
    return pins, [*sentences, verdict]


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


def _afar(problem: Problem, closest: Fit, start: Floats | None, known: Ints | None) -> Ints | None:
    """Fewer pins than those `known`, where a realization of the rest may be anywhere."""
    rounds = ROUNDS if known is None else min(ROUNDS, len(known) - 1)
    fewer = _by_least_squares(problem, start, rounds)
    if fewer is None or len(fewer) > 1:
        suspects = np.argsort(-closest.distances)[:LEFT_OUT]
        return next((pin for pin in suspects[:, None] if _is_to_blame(problem, pin)), fewer)
    return fewer


def _missed_by_selected_rows(problem: Problem) -> tuple[Ints | None, Floats | None]:
    """Of the solutions that ignore the spare pins, the one that misses the fewest."""
    if not problem.is_rigid:
        return None, None
    lenient = Solver(problem.stages, problem.shadowed, problem.seed, problem.budget, 1.0)
    best, start, least = None, None, (np.inf, np.inf)
    for branch in islice(Search(lenient).run(2 * len(problem.stages) + 5000), CANDIDATES):
        distances, sound = problem.distances(branch[:, 0])
        missed = np.flatnonzero(distances[0] > problem.tolerance)
        if sound[0] and (score := (len(missed), distances.max())) < least:
            best, start, least = missed, branch[0, 0].real.copy(), score
    return best, start


def _is_to_blame(problem: Problem, pin: Ints) -> bool:
    """Whether the system without this one pin is solved along a plan of its own."""
    system = problem.system.remove_pin(*problem.named(pin)[0])
    rest = Problem(system, problem.seed, problem.budget, problem.tolerance, None)
    branches = Search(rest.solver).run(2 * len(rest.stages) + 200) if rest.is_rigid else ()
    return any(rest.check(branch[:, 0])[1][0] for branch in branches)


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
