"""DR-plans of a system (Definition 16), in its own labels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from drplan.planning.blocks import Blocks
from drplan.planning.forest import Forest, Node, OptimalForest
from drplan.planning.schedule import schedule
from drplan.planning.subsystems import most_choices
from drplan.planning.theorem17 import Theorem17Forest
from incidence.errors import InputError, LimitError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.realization.plan_blocks import RigidPart, sure_spare_rows
from incidence.realization.plan_text import DEPTH, LINES, plan_text, tree_text
from incidence.rigidity.generic import pebble_orientation
from incidence.rigidity.rank import DEFAULT_ERROR, LAST_COMBINATORIAL_DIMENSION
from incidence.text import Report, counted, edge_text
from pebblegame.errors import whole
from pebblegame.hypergraph import Edge

if TYPE_CHECKING:
    import networkx as nx

    from incidence.realization.plan_selection import Selection

METHODS: dict[str, type[OptimalForest | Theorem17Forest]] = {
    "optimal": OptimalForest,
    "theorem17": Theorem17Forest,
}
EXHAUSTIVE_LIMIT = 20_000
# From this size on, it pays to grow the solved part before any pebble game or rank.
MANY_VERTICES = 10_000
MAX_THEOREM17_NODES = 10_000
# Every node's vertices, written out, take space quadratic in the rigid part.
MAX_VERTICES_WRITTEN_OUT = 2000


@dataclass(frozen=True, repr=False)
class Block(Report):
    """An irreducible block: the `vertices` that its `edges` fix once earlier blocks are solved."""

    plan: "Plan"
    _number: int

    @property
    def vertices(self) -> tuple[Hashable, ...]:
        return self.plan.system.hypergraph.labels(self.plan.forest.blocks.vertices_of(self._number))

    @property
    def edges(self) -> tuple[Edge, ...]:
        numbers = self.plan.forest.blocks.edges_of(self._number)
        return tuple(map(self.plan.system.hypergraph.edge, numbers.tolist()))

    @property
    def rows(self) -> tuple[int, ...]:
        """How many rows are used of each of the `edges`."""
        blocks = self.plan.forest.blocks
        return tuple(blocks.rows[blocks.edges_of(self._number)].tolist())

    @property
    def rests_on(self) -> tuple[int, ...]:
        """The places in `plan.blocks` of the earlier blocks that the `edges` touch."""
        parents = self.plan.forest.blocks.parents_of(self._number)
        return tuple(sorted(self.plan.forest.schedule.place[parents].tolist()))

    @property
    def node(self) -> Node:
        """The node of the plan that solves this block."""
        return self.plan.forest.node((self._number,))

    @property
    def fan_in(self) -> int:
        return self.node.fan_in

    def __repr__(self) -> str:
        n_edges = len(self.plan.forest.blocks.edges_of(self._number))
        return f"<Block: {edge_text(self.vertices)} from {counted(n_edges, 'hyperedge')}>"


@dataclass(frozen=True, eq=False, repr=False)
class BlockList(Sequence[Block]):
    """A plan's blocks in solving order, each made when it is asked for."""

    plan: "Plan"

    def __len__(self) -> int:
        return len(self.plan.forest.blocks)

    @overload
    def __getitem__(self, index: int) -> Block: ...
    @overload
    def __getitem__(self, index: slice) -> list[Block]: ...
    def __getitem__(self, index: int | slice) -> Block | list[Block]:
        numbers = self.plan.forest.schedule.order[index]
        if isinstance(index, slice):
            return [Block(self.plan, number) for number in numbers.tolist()]
        return Block(self.plan, int(numbers))

    def __repr__(self) -> str:
        shown = [*map(repr, self[:20]), *["..."] * (len(self) > 20)]
        return f"[{', '.join(shown)}]"


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Report):
    """A DR-plan: a forest whose leaves are hyperedges and whose other nodes are rigid.

    `optimal` is True if no plan has a lower `max_fan_in`, False if one has, and None if that is
    not known. If the rigid part is overconstrained, `selection` says how its constraints were
    chosen, and `optimal` ranges over all such choices. Every rigid node is proved rigid.
    `error_bound` bounds the chance that a larger rigid part or a better choice was missed.
    """

    system: System
    method: str
    max_fan_in: int
    optimal: bool | None
    selection: "Selection | None"
    error_bound: float
    forest: Forest = field(repr=False)

    @property
    def blocks(self) -> BlockList:
        """The irreducible blocks, in solving order."""
        return BlockList(self)

    @property
    def roots(self) -> tuple[Node, ...]:
        """The rigid components, and then each hyperedge that lies in none."""
        return self.forest.roots

    @property
    def flexible_vertices(self) -> tuple[Hashable, ...]:
        """The vertices that lie in no rigid subsystem."""
        return self.system.hypergraph.labels(self.forest.blocks.flexible_vertices)

    @property
    def unused_rows(self) -> dict[Edge, int]:
        """The hyperedges of the rigid part with rows that the plan leaves out, and how many."""
        redundant, edge = self.forest.blocks.redundant, self.system.hypergraph.edge
        return {
            edge(number): int(redundant[number]) for number in np.flatnonzero(redundant).tolist()
        }

    @cached_property
    def subsystem(self) -> System:
        """The system without the unused pins. Where rows were chosen, a used hyperedge is whole."""
        blocks, system = self.forest.blocks, self.system
        if self.selection is None:
            return system
        if self.selection.unit == "pins":
            return system.with_weights(system.weights - blocks.redundant // system.codimensions)
        return system.with_weights(system.weights * (blocks.redundant < blocks.demands))

    def rigid_nodes(self) -> list[Node]:
        """Every rigid node once, roots first. Theorem 17's plan may have too many."""
        if self.method != "theorem17":
            return list(self.forest.rigid_nodes())
        if len(self.blocks) <= MAX_THEOREM17_NODES:
            nodes = list(islice(self.forest.rigid_nodes(), MAX_THEOREM17_NODES + 1))
            if len(nodes) <= MAX_THEOREM17_NODES:
                return nodes
        raise LimitError(
            f"Theorem 17's plan has more than {MAX_THEOREM17_NODES:,} nodes, too many to list"
        )

    def to_networkx(self, vertex_sets: bool | None = None) -> "nx.DiGraph":
        """Arcs from each node to its children, with the nodes numbered from 0.

        A node has the attributes `kind` ("rigid" or "edge") and `fan_in`, and a leaf has `edge`
        and `vertices`. With `vertex_sets`, the default up to 2,000 vertices, all have `vertices`.
        """
        if vertex_sets is None:
            vertex_sets = len(self.forest.blocks.vertices) <= MAX_VERTICES_WRITTEN_OUT
        return self.forest.to_networkx(self.rigid_nodes(), vertex_sets)

    def tree(self, depth: int = DEPTH, lines: int = LINES) -> str:
        """The forest as text, down to `depth` levels and cut off after `lines` lines."""
        return tree_text(self.forest, depth, lines)

    def to_json(self) -> dict[str, Any]:
        """The plan as plain data, of a size linear in its nodes."""
        from incidence.realization.plan_json import plan_json

        return plan_json(self)

    def __str__(self) -> str:
        return plan_text(self)

    def __repr__(self) -> str:
        return f"<Plan: {counted(len(self.blocks), 'block')}, maximum fan-in {self.max_fan_in}>"


def plan(
    system: System | Framework,
    method: str = "optimal",
    seed: int = 0,
    *,
    limit: int = EXHAUSTIVE_LIMIT,
) -> Plan:
    """A DR-plan of least maximum fan-in, or with `method="theorem17"` the paper's.

    A flexible system gives a forest. Of an overconstrained one, a minimally rigid subsystem is
    planned, or else a row basis: the best if there are at most `limit` choices. The cost is that
    of the rank, and near-linear besides.

    >>> edges = [(0,), (1,), (0, 2), (1, 2), (3, 4), (4, 5), (3, 5), (0, 3), (1, 4), (0, 5)]
    >>> best = plan(System(3, edges))
    >>> [block.vertices for block in best.blocks]
    [(0,), (1,), (2,), (3, 4, 5)]
    >>> best.max_fan_in, plan(System(3, edges), "theorem17").max_fan_in
    (7, 8)
    """
    system = as_system(system)
    if method not in METHODS:
        raise InputError(f"the method must be {' or '.join(METHODS)}, not {method!r}")
    limit, seed = whole("the limit", limit, 0, InputError), whole("the seed", seed, 0, InputError)
    blocks, selection, error_bound = _chosen_blocks(system, seed, limit)
    best = schedule(blocks)
    forest = METHODS[method](blocks, best)
    optimal: bool | None = forest.max_fan_in == best.max_fan_in
    if optimal and selection is not None and not selection.is_best:
        optimal = None
    return Plan(system, method, forest.max_fan_in, optimal, selection, error_bound, forest)


def _chosen_blocks(
    system: System, seed: int, limit: int
) -> tuple[Blocks, "Selection | None", float]:
    """The blocks, how their rows were chosen, and the error bound."""

    def are_too_many(choices: int) -> bool:
        return choices > most_choices(limit, choices)

    # With too many choices to try, the heuristic finds the rigid part as well.
    if system.d == 3 and system.n_constraints > system.n_unknowns and are_too_many(system.n_edges):
        from incidence.realization.plan_plane import plane_blocks, rivals
        from incidence.realization.plan_selection import Selection

        guess = plane_blocks(system, seed)
        if are_too_many(sure_spare_rows(system)) or are_too_many(rivals(guess)):
            return guess, Selection("pins", "heuristic", True), 0.0
    if system.d == 3 and system.n_vertices >= MANY_VERTICES and 1 in system.edges_by_size:
        from incidence.realization.plan_plane import independent_blocks

        if (blocks := independent_blocks(system)) is not None:
            return blocks, None, 0.0
    grown = None
    has_rank_tests = system.d > LAST_COMBINATORIAL_DIMENSION
    is_large = system.n_vertices >= MANY_VERTICES
    if has_rank_tests and is_large and system.n_constraints > system.n_unknowns:
        from incidence.realization.plan_selection import small_pieces

        if not (orientation := pebble_orientation(system)).free.any():
            grown = small_pieces(system, seed)
    part = RigidPart.of(system, seed) if grown is None else RigidPart(system, orientation, 0.0)
    if part.orientation.is_sparse:
        return part.blocks(), None, part.error_bound
    from incidence.realization.plan_selection import select

    rows, selection = select(part, seed, limit, grown)
    return part.blocks(rows), selection, part.error_bound + DEFAULT_ERROR * has_rank_tests


def max_fan_in(system: System, seed: int = 0) -> int:
    """The maximum fan-in of the default plan."""
    return plan(system, seed=seed).max_fan_in
