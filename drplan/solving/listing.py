"""All isolated solutions, block after block."""

from collections.abc import Iterator

import numpy as np

from drplan.solving.compare import dephased
from drplan.solving.monodromy import MAX_UNKNOWNS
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
        growth = 1 if stages.is_linear[run.start] else solver.degree(run.start)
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
    if solver.stages.is_cycle[run.start]:
        return _by_closed_form(solver, run.start, branches)
    if not solver.stages.is_linear[run.start]:
        return _by_homotopy(solver, run.start, branches)
    sound, loose = solver.fill_linear(run, branches)
    if not sound.all():
        solver.doubt_failure(run, branches[~sound])
    regular = _kept(branches, sound & ~loose)
    if solver.is_tree(run.start) and loose.any():
        return np.concatenate([regular, _by_homotopy(solver, run.start, branches[loose])])
    return regular


def _by_closed_form(solver: Solver, block: int, branches: Complexes) -> Complexes:
    """Homotopy takes over the branches on which the cycle is irregular, if it is short enough."""
    roots, sound = solver.cycle_roots(block, branches)
    irregular, others = ~sound.all(axis=1), []
    if irregular.any() and solver.stages.unknowns[block] > MAX_UNKNOWNS:
        solver.events["undecided"] += int((~sound).sum())
    elif irregular.any():
        sound[irregular], others = False, [_by_homotopy(solver, block, branches[irregular])]
    regular = _grown(solver, block, branches[sound.nonzero()[0]], dephased(roots[sound]))
    return np.concatenate([regular, *others]) if others else regular


def _by_homotopy(solver: Solver, block: int, branches: Complexes) -> Complexes:
    owners, solutions = solver.solutions(block, branches)
    return _grown(solver, block, branches[owners], solutions)


def _grown(solver: Solver, block: int, branches: Complexes, solutions: Complexes) -> Complexes:
    branches[:, :, solver.stages.blocks.vertices_of(block)] = solutions
    return branches


def _kept(branches: Complexes, chosen: Mask) -> Complexes:
    # A copy at each of many blocks would make the cost quadratic.
    return branches if chosen.all() else branches[chosen]
