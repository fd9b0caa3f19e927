"""A DR-plan as nodes, each made when it is first asked for and stored once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from drplan.planning.blocks import Blocks, grouped
from drplan.planning.schedule import Schedule
from pebblegame.arrays import Ints, Mask
from pebblegame.hypergraph import Edge

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import csr_array

# The blocks that name a rigid node: all its others are reached from them.
Tops = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A connected rigid induced subsystem, or the single hyperedge with the number `edge`."""

    forest: "Forest"
    tops: Tops = ()
    edge: int | None = None

    @property
    def is_leaf(self) -> bool:
        return self.edge is not None

    @property
    def block(self) -> int | None:
        """The block that this node solves. None if it only joins its children, or is not rigid."""
        return self.tops[0] if len(self.tops) == 1 else None

    @property
    def parts(self) -> tuple["Node", ...]:
        """The rigid children."""
        return () if self.is_leaf else tuple(map(self.forest.node, self.forest.parts_of(self.tops)))

    @property
    def own_edges(self) -> Ints:
        """The numbers of the hyperedges that are children, and lie in none of the `parts`."""
        if self.is_leaf or self.block is None:
            return np.empty(0, np.int32)
        return self.forest.blocks.edges_of(self.block)

    @property
    def children(self) -> tuple["Node", ...]:
        return self.parts + tuple(map(self.forest.leaf, self.own_edges.tolist()))

    @property
    def fan_in(self) -> int:
        return 0 if self.is_leaf else len(self.forest.parts_of(self.tops)) + len(self.own_edges)

    @property
    def vertex_numbers(self) -> Ints:
        blocks = self.forest.blocks
        if self.edge is not None:
            return blocks.hypergraph.members_of(self.edge)
        inside = np.append(self.forest.blocks_in(self.tops), False)
        return np.flatnonzero(inside[blocks.block_of])

    @property
    def vertices(self) -> tuple[Hashable, ...]:
        return self.forest.blocks.hypergraph.labels(self.vertex_numbers)

    @property
    def edges(self) -> tuple[Edge, ...]:
        """All the hyperedges at the leaves under this node."""
        blocks = self.forest.blocks
        if self.edge is not None:
            return (blocks.hypergraph.edge(self.edge),)
        inside = np.repeat(self.forest.blocks_in(self.tops), np.diff(blocks.edge_offsets))
        return tuple(map(blocks.hypergraph.edge, np.sort(blocks.edges[inside]).tolist()))

    def __repr__(self) -> str:
        if self.is_leaf:
            return f"<Node: the hyperedge {self.vertices}>"
        return f"<Node: {len(self.vertex_numbers)} vertices, fan-in {self.fan_in}>"


class Forest(ABC):
    """The plan of some blocks. A hyperedge outside the rigid part is a tree of its own."""

    max_fan_in: int

    def __init__(self, blocks: Blocks, schedule: Schedule) -> None:
        self.blocks, self.schedule = blocks, schedule
        self._nodes: dict[Tops | int, Node] = {}
        self._parts: dict[Tops, list[Tops]] = {}

    @abstractmethod
    def root_tops(self) -> list[Tops]:
        """The connected components of the rigid part."""

    @abstractmethod
    def split(self, tops: Tops) -> list[Tops]:
        """A node's rigid children."""

    @abstractmethod
    def links(self) -> tuple[Ints, Ints]:
        """A ragged array that leads from a node's tops to all its blocks."""

    def parts_of(self, tops: Tops) -> list[Tops]:
        if tops not in self._parts:
            self._parts[tops] = self.split(tops)
        return self._parts[tops]

    def node(self, tops: Tops) -> Node:
        if tops not in self._nodes:
            pinned = len(tops) == 1 and self.schedule.fan_in[tops[0]] == 0
            edge = int(self.blocks.edges_of(tops[0])[0]) if pinned else None
            self._nodes[tops] = Node(self, tops, edge)
        return self._nodes[tops]

    def leaf(self, edge: int) -> Node:
        if edge not in self._nodes:
            self._nodes[edge] = Node(self, edge=edge)
        return self._nodes[edge]

    @cached_property
    def roots(self) -> tuple[Node, ...]:
        rigid = map(self.node, self.root_tops())
        return *rigid, *map(self.leaf, self.blocks.flexible_edges.tolist())

    @cached_property
    def arcs(self) -> "csr_array":
        from scipy.sparse import csr_array

        offsets, targets = self.links()
        shape = len(self.blocks), len(self.blocks)
        return csr_array((np.ones(len(targets)), targets, offsets), shape, copy=True)

    def blocks_in(self, tops: Tops) -> Mask:
        from scipy.sparse.csgraph import dijkstra

        reached: Mask = dijkstra(self.arcs, indices=tops, min_only=True) < np.inf
        return reached

    def rigid_nodes(self) -> Iterator[Node]:
        """Every rigid node once, breadth first."""
        found = list(map(self.node, self.root_tops()))
        seen = set(found)
        for node in found:
            yield node
            new = [part for part in node.parts if part not in seen]
            seen.update(new)
            found += new

    def to_networkx(self, rigid: list[Node], vertex_sets: bool) -> "nx.DiGraph":
        """Arcs from each of the `rigid_nodes` to its children, numbered in that order."""
        import networkx as nx

        blocks = self.blocks
        own = [edge for node in rigid for edge in node.own_edges.tolist()]
        leaves = map(self.leaf, own + blocks.flexible_edges.tolist())
        numbers = {node: number for number, node in enumerate(dict.fromkeys([*rigid, *leaves]))}
        graph = nx.DiGraph()
        for node, number in numbers.items():
            if node.edge is not None:
                edge = blocks.hypergraph.edges[node.edge]
                graph.add_node(number, kind="edge", fan_in=0, vertices=edge, edge=edge)
            else:
                vertices = {"vertices": node.vertices} if vertex_sets else {}
                graph.add_node(number, kind="rigid", fan_in=node.fan_in, **vertices)
        graph.add_edges_from((numbers[a], numbers[b]) for a in rigid for b in a.children)
        return graph


class OptimalForest(Forest):
    """The schedule's plan. It has a node for each block, and shares none."""

    def __init__(self, blocks: Blocks, schedule: Schedule) -> None:
        super().__init__(blocks, schedule)
        self.max_fan_in = schedule.max_fan_in

    @cached_property
    def _below(self) -> tuple[Ints, Ints]:
        return grouped(self.schedule.above, len(self.blocks))

    def links(self) -> tuple[Ints, Ints]:
        return self._below

    def root_tops(self) -> list[Tops]:
        return [(block,) for block in np.flatnonzero(self.schedule.above < 0).tolist()]

    def split(self, tops: Tops) -> list[Tops]:
        offsets, below = self._below
        return [(block,) for block in below[offsets[tops[0]] : offsets[tops[0] + 1]].tolist()]
