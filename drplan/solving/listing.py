"""All isolated solutions, block after block."""

from collections.abc import Iterator

import numpy as np

from drplan.solving.shape import Complexes
from drplan.solving.solver import Solver
from pebblegame.arrays import Mask

# Complex numbers in the branches that one step makes.
_BATCH_ENTRIES = 500_000


def all_branches(solver: Solver) -> Iterator[Complexes]:
    """Batches of finished branches. Depth first, so what comes before a stop is whole."""
    stages = solver.stages
    pending = [(0, solver.root())]
    while pending:
        step, branches = pending.pop()
        if step == len(stages.runs):
            yield branches
            continue
        run = stages.runs[step]
        growth = 1 if stages.is_linear[run.start] else len(solver.start(run.start).states)
        if solver.budget.spent and not stages.is_linear[run.start]:
            solver.events["unfinished"] += len(branches)
            continue
        room = max(_BATCH_ENTRIES // (growth * branches[0].size), 1)
        if len(branches) > room:
            pending.append((step, branches[room:]))
        branches = _extended(solver, run, branches[:room])
        branches = _kept(branches, solver.meets_spare_pins(run, branches))
        if len(branches):
            pending.append((step + 1, branches))


def _extended(solver: Solver, run: range, branches: Complexes) -> Complexes:
    """The branches that these grow into."""
    if not solver.stages.is_linear[run.start]:
        return _by_homotopy(solver, run.start, branches)
    sound, loose = solver.fill_linear(run, branches)
    regular = _kept(branches, sound & ~loose)
    if solver.is_tree(run.start) and loose.any():
        return np.concatenate([regular, _by_homotopy(solver, run.start, branches[loose])])
    return regular


def _by_homotopy(solver: Solver, block: int, branches: Complexes) -> Complexes:
    owners, positions = solver.solutions(block, branches)
    branches = branches[owners]
    if len(branches):
        solver.place(block, branches, positions)
    return branches


def _kept(branches: Complexes, chosen: Mask) -> Complexes:
    # A copy at each of many blocks would make the cost quadratic.
    return branches if chosen.all() else branches[chosen]
