"""The generic number of realizations."""

import math

from drplan.solving.budget import Budget, Progress
from drplan.solving.cycles import two_valued
from drplan.solving.monodromy import Completeness, StartSet, start_set, weakest
from drplan.solving.shape import Shape
from drplan.solving.stages import Stages
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.realization.plan_blocks import blocks
from incidence.realization.problem import require_dense
from incidence.realization.results import Count
from incidence.rigidity.rank import generic_rank


def count_realizations(
    system: System | Framework,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    interruptible: bool = False,
) -> Count:
    """The number of complex realizations for generic pins, from the hypergraph alone.

    It is the product over the blocks, and each shape of block is solved once. When the time limit
    is reached, or at Ctrl-C if `interruptible`, the count is a lower bound.

    >>> import networkx as nx
    >>> count_realizations(System(3, nx.complete_graph(5)))
    <Count: 6, trace test>
    """
    system, budget = as_system(system), Budget(time_limit, threads, progress)
    rank = generic_rank(system, seed).rank
    dof = system.n_unknowns - rank
    if dof or rank < system.n_constraints:
        return Count(system, 0 if rank < system.n_constraints else None, (), "counts", dof)
    stages = Stages.of(blocks(system, seed), system.d)
    cycles = two_valued(stages)
    require_dense(stages.largest_nonlinear(but=cycles))
    factors = [1 + (block in cycles) for block in range(len(stages))]
    starts = dict[Shape, StartSet]()
    with budget.catching_interrupt(interruptible, grace=0):
        for block in (block for block in stages.nonlinear if block not in cycles):
            shape = stages.shape(block)[0]
            if shape not in starts:
                starts[shape] = start_set(shape, seed, budget)
            factors[block] = len(starts[shape].states)
    known: Completeness = weakest(*(start.completeness for start in starts.values()))
    known = weakest(known, "closed form") if cycles else known
    stopped = budget.cause if known == "incomplete" and budget.spent else None
    return Count(system, math.prod(factors), tuple(factors), known, stopped=stopped)
