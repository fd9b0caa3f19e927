"""Validate a plan by Definition 16, with a rank for every node."""

from collections.abc import Hashable, Iterator

import networkx as nx
import numpy as np

from drplan.planning.checker import Vertices, violations
from incidence.errors import LimitError
from incidence.model import System
from incidence.realization.plan_selection import rows_are_basis
from incidence.realization.planning import Plan
from incidence.rigidity.rank import fixed_vertices, generic_rank

MAX_VERTICES = 2000


def plan_faults(plan: Plan | nx.DiGraph, system: System, seed: int = 0) -> list[str]:
    """Why this is not a DR-plan of the system; an empty list if it is one.

    A digraph has arcs from nodes to their children, and an `edge` attribute on each leaf. Of a
    `Plan`, the chosen rows, the blocks' order and the stated fan-in are checked too. Optimality is
    not. The time is quadratic, besides a rank for each node.

    >>> from incidence.realization.planning import plan
    >>> system = System(3, [(0,), (1,), (0, 2), (1, 2)])
    >>> graph = plan(system).to_networkx()
    >>> plan_faults(graph, system)
    []
    >>> graph.remove_node(4)
    >>> plan_faults(graph, system)[0]
    'node 0 is not induced: its children leave out a hyperedge'
    """
    if system.n_vertices > MAX_VERTICES:
        raise LimitError(f"a plan is checked for at most {MAX_VERTICES:,} vertices")
    rigid_part = _rigid_part(system, seed)
    faults: list[str] = []
    graph, planned = plan, system
    if isinstance(plan, Plan):
        if (plan.system.d, plan.system.hypergraph) != (system.d, system.hypergraph):
            return ["the plan is of another system"]
        graph, planned = plan.to_networkx(), plan.subsystem
        faults += _block_faults(plan, system.subsystem(rigid_part), seed)
        if plan.max_fan_in != max((n for _, n in graph.out_degree), default=0):
            faults.append("the maximum fan-in is not as stated")

    def is_rigid(vertices: Vertices) -> bool:
        if not all(vertex in planned.hypergraph.index for vertex in vertices):
            return False
        inside = planned.subsystem(vertices)
        return generic_rank(inside, seed).rank == inside.n_unknowns

    return faults + list(violations(graph, planned.edges, is_rigid, rigid_part))


def _rigid_part(system: System, seed: int) -> frozenset[Hashable]:
    while system.n_vertices and not (fixed := fixed_vertices(system, seed)).all():
        system = system.subsystem(system.hypergraph.labels(np.flatnonzero(fixed)))
    return frozenset(system.vertices)


def _block_faults(plan: Plan, rigid: System, seed: int) -> Iterator[str]:
    solved: set[Hashable] = set()
    rows: dict[Vertices, int] = {}
    for place, block in enumerate(plan.blocks, 1):
        new = set(block.vertices) - solved
        solved |= new
        if not all(solved.issuperset(edge) and new.intersection(edge) for edge in block.edges):
            yield f"block {place} is out of order"
        if sum(block.rows) != (rigid.d - 1) * len(new):
            yield f"block {place} has not as many rows as unknowns"
        rows.update(zip(map(frozenset, block.edges), block.rows, strict=True))
    used = np.array([rows.get(frozenset(edge), 0) for edge in rigid.edges], np.int64)
    if solved != set(rigid.vertices):
        yield "the blocks do not cover exactly the rigid part"
    elif solved and not rows_are_basis(rigid, used, seed):
        yield "the chosen rows are not a basis"
