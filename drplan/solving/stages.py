"""The constraints of every block, in solving order, as flat arrays."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from drplan.planning.blocks import Blocks
from drplan.solving.shape import Shape, normal_form
from pebblegame.arrays import Ints, offsets_of, row_sums, spans
from pebblegame.hypergraph import Hypergraph

# A larger tree is not solved as a dense matrix.
MAX_TREE_COORDINATES = 600


class Constraints(NamedTuple):
    """Constraint j has the points `members[offsets[j]:offsets[j + 1]]`, its pin first.

    Points are numbered: the vertices, then the pins, then the auxiliary points.
    """

    offsets: Ints
    members: Ints


def constraints_of(graph: Hypergraph, edges: Ints, pins: Ints, extra: Ints) -> Constraints:
    """A constraint for each of these pins of these hyperedges, with `extra` auxiliary points."""
    sizes, first_pins = graph.sizes[edges], offsets_of(graph.weights) + graph.n_vertices
    offsets = offsets_of(1 + sizes + extra)
    members = np.empty(offsets[-1], np.int64)
    members[offsets[:-1]] = first_pins[edges] + pins
    members[spans(offsets[:-1] + 1, sizes)] = graph.members[graph.places(edges)]
    if extra.any():
        members[spans(offsets[1:] - extra, extra)] = first_pins[-1] + np.arange(extra.sum())
    return Constraints(offsets, members)


def pin_constraints(graph: Hypergraph, edges: Ints) -> Constraints:
    """A constraint for every pin of these hyperedges."""
    weights = graph.weights[edges]
    pins = spans(np.zeros_like(weights), weights)
    return constraints_of(graph, edges.repeat(weights), pins, np.zeros_like(pins))


@dataclass(frozen=True, eq=False)
class Stages:
    """Block i has the constraints `starts[i]` to `starts[i + 1] − 1`.

    Where only some of a pin's rows are selected, the pin need only lie in the span of its
    hyperedge and some random auxiliary points, one for each row that is left out.
    """

    d: int
    blocks: Blocks
    constraints: Constraints
    starts: Ints
    n_auxiliary: int

    @classmethod
    def of(cls, blocks: Blocks, d: int) -> "Stages":
        graph, edges = blocks.hypergraph, blocks.edges.astype(np.int64)
        rows, sizes = blocks.rows[edges], graph.sizes[edges]
        # Rows spread evenly over the pins are independent if any choice is, by symmetry.
        used = np.minimum(np.minimum(graph.weights[edges], sizes), rows)
        pins, owner = spans(np.zeros_like(used), used), np.arange(len(edges)).repeat(used)
        extra = (d - sizes - rows // used)[owner] - (pins < (rows % used)[owner])
        constraints = constraints_of(graph, edges[owner], pins, extra)
        return cls(d, blocks, constraints, offsets_of(used)[blocks.edge_offsets], int(extra.sum()))

    def __len__(self) -> int:
        return len(self.blocks)

    @cached_property
    def vertex_offsets(self) -> Ints:
        return self.blocks.vertex_offsets.astype(np.int64)

    @cached_property
    def vertices(self) -> Ints:
        return self.blocks.vertices.astype(np.int64)

    @cached_property
    def places(self) -> Ints:
        """For each member, its vertex's place in the constraint's block, or −1 if it is known."""
        n, (offsets, members) = len(self.blocks.block_of), self.constraints
        place = np.full(n + 1, -1)
        place[self.vertices] = np.arange(len(self.vertices))
        first = self.vertex_offsets[:-1].repeat(np.diff(offsets[self.starts]))
        places: Ints = np.maximum(place[np.minimum(members, n)] - first, -1)
        return places

    @cached_property
    def is_linear(self) -> list[bool]:
        """Whether each block's constraints join its vertices in a tree, as for a single vertex.

        The vertices of a tree can be scaled to make their coefficients 1.
        """
        links = row_sums(self.places >= 0, self.constraints.offsets[self.starts])
        sizes = np.diff(self.vertex_offsets)
        dense = (sizes == 1) | (sizes * self.d <= MAX_TREE_COORDINATES)
        trees: list[bool] = (dense & (links - np.diff(self.starts) < sizes)).tolist()
        return trees

    @cached_property
    def is_cycle(self) -> list[bool]:
        """Whether each block has as many links as vertices, each of one row and two vertices.

        As the block is irreducible, they form a cycle, and each vertex slides on a line.
        """
        offsets = self.constraints.offsets
        free = row_sums(self.places >= 0, offsets)
        links = (free == 2) & (np.diff(offsets) == self.d)
        others = row_sums((free > 1) & ~links, self.starts)
        closed = row_sums(links, self.starts) == np.diff(self.vertex_offsets)
        cycles: list[bool] = (closed & (others == 0)).tolist()
        return cycles

    @cached_property
    def unknowns(self) -> list[int]:
        """The number of each block's unknowns."""
        numbers: list[int] = (np.diff(self.vertex_offsets) * (self.d - 1)).tolist()
        return numbers

    def largest_nonlinear(self, but: Container[int] = ()) -> int:
        """The most unknowns in a block that is not linear."""
        return max((self.unknowns[b] for b in self.nonlinear if b not in but), default=0)

    @cached_property
    def nonlinear(self) -> list[int]:
        return [block for block, linear in enumerate(self.is_linear) if not linear]

    @cached_property
    def spare(self) -> tuple[Constraints, Ints]:
        """The pins of hyperedges with rows to spare, and where those of each block start."""
        blocks, graph = self.blocks, self.blocks.hypergraph
        edges = np.flatnonzero(blocks.demands > blocks.rows)
        if not len(edges):
            return Constraints(np.zeros(1, np.int64), edges), np.zeros(len(self) + 1, np.int64)
        edges = np.flatnonzero(blocks.redundant)
        edges = edges[blocks.edge_block[edges].argsort(kind="stable")]
        starts = blocks.edge_block[edges].searchsorted(np.arange(len(self) + 1))
        return pin_constraints(graph, edges), offsets_of(graph.weights[edges])[starts]

    @cached_property
    def first_pins(self) -> Ints:
        return offsets_of(self.blocks.hypergraph.weights)

    @cached_property
    def completed(self) -> tuple[Ints, Ints]:
        """The hyperedges by the block that completes them, and where those of each block start."""
        edge_block = self.blocks.edge_block
        edges = edge_block.argsort(kind="stable")
        return edges, edge_block[edges].searchsorted(np.arange(len(self) + 1))

    @cached_property
    def runs(self) -> list[range]:
        """The blocks in groups that are solved at once: single vertices in a row, or one block."""
        several = np.diff(self.vertex_offsets) > 1
        bounds = np.flatnonzero(np.append(True, several) | np.append(several, True)).tolist()
        return [range(start, stop) for start, stop in pairwise(bounds)]

    def shape(self, block: int) -> tuple[Shape, Ints]:
        """The block's shape in normal form, and the number here of each of its points."""
        offsets = self.constraints.offsets[self.starts[block] : self.starts[block + 1] + 1].tolist()
        members = self.constraints.members[offsets[0] : offsets[-1]].tolist()
        free = self.blocks.vertices_of(block).tolist()
        number = {point: place for place, point in enumerate(free)}
        local = [number.setdefault(point, len(number)) for point in members]
        groups = (local[a - offsets[0] : b - offsets[0]] for a, b in pairwise(offsets))
        shape, order = normal_form(Shape(self.d, len(free), tuple(map(tuple, groups))))
        return shape, np.array(list(number))[order]
