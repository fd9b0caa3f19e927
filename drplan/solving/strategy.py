"""Real solutions: the complete search, taking turns with the heuristics while it does not end."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from drplan.solving.nudging import solve_nudged
from drplan.solving.options import Options
from drplan.solving.search import Search
from drplan.solving.shape import Complexes
from drplan.solving.walk import walk

# The search's first turn has this many steps, and two for each block.
PATIENCE = 300
# A walk's time varies widely, so many short ones are best: this many steps for each block at first.
WALK_STEPS, WALK_GROWTH = 25, 1.1
# The search's later turns, as a share of a walk's steps.
SEARCH_SHARE = 0.2


def real_branches(search: Search, turns: float = math.inf) -> Iterator[Complexes]:
    """Yield real solutions, perhaps repeated. The solver records why there may be others."""
    solver, n = search.solver, len(search.stages)
    turn, steps = PATIENCE + 2.0 * n, float(WALK_STEPS * n)
    # Spare pins leave no freedom to nudge.
    may_nudge = not len(search.stages.spare[0].members)
    while True:
        yield from search.run(turn)
        if may_nudge and solver.events["nearly degenerate"] + solver.events["undecided"]:
            may_nudge = False
            yield from _attempt(search, solve_nudged)
        if search.is_over:
            return
        if solver.budget.spent or (turns := turns - 1) < 0:
            solver.events["unfinished"] += 1
            return
        yield from _attempt(search, partial(walk, ancestry=search.ancestry, max_steps=steps))
        turn, steps = max(PATIENCE, SEARCH_SHARE * steps), WALK_GROWTH * steps


def _attempt(search: Search, heuristic: Callable[[Options], bool]) -> Iterator[Complexes]:
    """What a heuristic meets on its way has no bearing on whether the search is complete."""
    solver, options = search.solver, Options(search.solver, search.options.near)
    record = solver.events.copy(), solver.completeness
    options.branch[:] = search.branch
    if options.near is None:
        options.preferred = solver.rng.standard_normal(options.preferred.shape)
    found = heuristic(options)
    solver.events, solver.completeness = record
    if found:
        yield options.branch
