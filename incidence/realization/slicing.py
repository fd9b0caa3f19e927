"""Solving a flexible system along a plan, by making it rigid with random pins.

Each degree of freedom is taken away by a slice: a random hyperplane on which one vertex must lie.
Least squares seldom solves a long chain of blocks that moves as a whole, but with its slices in the
right places the chain falls into its blocks again.
"""

from collections.abc import Iterator

import numpy as np

from drplan.planning.blocks import Blocks
from drplan.solving.search import Search
from drplan.solving.shape import Floats, unit
from drplan.solving.strategy import real_branches
from incidence.model import System
from incidence.realization.plan_blocks import blocks
from incidence.realization.problem import Problem
from incidence.rigidity.generic import GenericMatrix, pebble_orientation
from incidence.rigidity.rank import LAST_COMBINATORIAL_DIMENSION
from pebblegame.arrays import Ints, Mask, offsets_of
from pebblegame.hypergraph import Hypergraph

# Moves of the slices: in all, and in a row that split no block.
MAX_MOVES, MAX_IDLE = 500, 40
DRAWS = 40
# A larger block is harder to solve with slices than without, unless they split off much.
MAX_UNKNOWNS, MAX_SHARE = 60, 0.5


def sliced_solutions(problem: Problem, core: Mask) -> Iterator[Floats]:
    """Positions of these vertices that meet their hyperedges, but for errors in spare pins."""
    graph, d, rng = problem.system.hypergraph, problem.system.d, problem.solver.rng
    pins = problem.pins[graph.edges_within(core).repeat(graph.weights)]
    system = _best_sliced(System.from_parts(d, graph.induced(core)), problem)
    most = max(MAX_UNKNOWNS, MAX_SHARE * system.n_unknowns, problem.stages.largest_nonlinear())
    for draw in range(DRAWS):
        extra = unit(rng.standard_normal((system.n_pins - len(pins), d)))
        pinned = System.from_parts(d, system.hypergraph, np.vstack([pins, extra]))
        rigid = Problem(pinned, problem.seed, problem.budget, problem.tolerance, None)
        stages = rigid.stages
        largest = stages.largest_nonlinear(but=set(np.flatnonzero(stages.is_cycle).tolist()))
        if not rigid.is_rigid or largest > most:
            return
        for branch in real_branches(Search(rigid.solver), turns=1 + draw):
            yield rigid.frame.outward(branch[0, 0].real)[: np.count_nonzero(core)]
            break
        problem.budget.check()


def _best_sliced(system: System, problem: Problem) -> System:
    """A slice can go to any vertex of its block, which then stays whole or falls apart."""
    rng = problem.solver.rng
    if system.d <= LAST_COMBINATORIAL_DIMENSION:
        slices = np.arange(system.n_vertices).repeat(pebble_orientation(system).free)
    else:
        slices = GenericMatrix(system, rng).free_columns().astype(np.int64) // (system.d - 1)
    best, idle, share = blocks(_with_slices(system, slices), problem.seed), 0, 1.0
    for _ in range(0 if len(best.flexible_vertices) else MAX_MOVES):
        problem.budget.check()
        order, starts = rng.permutation(len(slices)), best.vertex_offsets
        owners, first = np.unique(best.block_of[slices[order]], return_index=True)
        if idle >= min(2 * (starts[owners + 1] - starts[owners]).max(), MAX_IDLE):
            break
        moved = slices.copy()
        moved[order[first]] = best.vertices[rng.integers(starts[owners], starts[owners + 1])]
        moved = np.where(rng.random(len(slices)) < share, moved, slices)
        found, idle = blocks(_with_slices(system, moved), problem.seed), idle + 1
        if len(found.flexible_vertices) or _cost(found) > _cost(best):
            # Counts do not decide in d ≥ 4, so a move can fail, and spoil the others.
            share /= 2
        else:
            slices, best, idle = moved, found, idle * (_cost(found) == _cost(best))
            share = min(2 * share, 1.0)
    return _with_slices(system, slices)


def _cost(found: Blocks) -> int:
    return int((np.diff(found.vertex_offsets).astype(np.int64) ** 2).sum())


def _with_slices(system: System, slices: Ints) -> System:
    """A vertex with c slices shares a hyperedge with d − 1 − c new vertices, which are pinned."""
    graph, n, d = system.hypergraph, system.n_vertices, system.d
    anchors = list(range(n, n + d - 2))
    counts = np.bincount(slices).tolist()
    edges = [[v] for v in anchors] + [[v, *anchors[c - 1 :]] for v, c in enumerate(counts) if c]
    sliced = Hypergraph.from_arrays(
        range(n + len(anchors)),
        offsets_of(np.array([*graph.sizes, *map(len, edges)], np.int64)),
        np.concatenate([graph.members, *edges]),
        np.append(graph.weights, [1] * len(edges)),
    )
    return System.from_parts(d, sliced)
