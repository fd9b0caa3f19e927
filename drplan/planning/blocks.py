"""Irreducible blocks: the strongly connected components of the pebble game's orientation.

Pins leave no trivial motions, so among independent rows a vertex set is rigid exactly when it has
no free pebble and no hyperedge with a tail in it leaves it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pebblegame.arrays import Ints, frozen
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel, prefetch
from pebblegame.orientation import Orientation
from pebblegame.push_relabel import LOOKAHEAD


@dataclass(frozen=True, eq=False, repr=False)
class Blocks:
    """The irreducible blocks in solving order, as three ragged arrays with a row for each block.

    A block has new `vertices`, the `edges` whose rows fix them, and `parents`: the earlier blocks
    that those hyperedges touch. Hyperedge e has `demands[e]` rows, of which `rows[e]` are selected.
    `block_of` is −1 for a vertex in no rigid subsystem.
    """

    hypergraph: Hypergraph
    demands: Ints
    rows: Ints
    block_of: Ints
    vertex_offsets: Ints
    vertices: Ints
    edge_offsets: Ints
    edges: Ints
    parent_offsets: Ints
    parents: Ints

    def __len__(self) -> int:
        return len(self.vertex_offsets) - 1

    def vertices_of(self, block: int) -> Ints:
        return self.vertices[self.vertex_offsets[block] : self.vertex_offsets[block + 1]]

    def edges_of(self, block: int) -> Ints:
        return self.edges[self.edge_offsets[block] : self.edge_offsets[block + 1]]

    def parents_of(self, block: int) -> Ints:
        return self.parents[self.parent_offsets[block] : self.parent_offsets[block + 1]]

    @cached_property
    def edge_block(self) -> Ints:
        """The last block that each hyperedge touches, or −1 if it has a flexible vertex."""
        graph = self.hypergraph
        last = np.maximum.reduceat(self.block_of[graph.members], graph.offsets[:-1])
        return frozen(np.where(graph.edges_within(self.block_of >= 0), last, -1))

    @cached_property
    def redundant(self) -> Ints:
        """The rows of each hyperedge that lie in the rigid part and are not selected."""
        return frozen((self.demands - self.rows) * (self.edge_block >= 0))

    @cached_property
    def flexible_vertices(self) -> Ints:
        return frozen(np.flatnonzero(self.block_of < 0))

    @cached_property
    def flexible_edges(self) -> Ints:
        return frozen(np.flatnonzero(self.edge_block < 0))

    def __repr__(self) -> str:
        return f"<Blocks: {len(self)} on {len(self.vertices)} of {len(self.block_of)} vertices>"


def decompose(orientation: Orientation, demands: Ints | None = None) -> Blocks:
    """The blocks of the rows that have a tail, in linear time.

    Those rows must be independent, and every vertex on them must have all its pebbles in use.
    `demands` are the hyperedges' rows before any selection, by default the orientation's.

    >>> from pebblegame.orientation import orient
    >>> graph = Hypergraph([(0,), (0, 1), (1, 2), (0, 2)], weights=[2, 1, 2, 1])
    >>> blocks = decompose(orient(graph, 2))
    >>> [blocks.vertices_of(block).tolist() for block in range(len(blocks))]
    [[0], [1, 2]]
    """
    demands = orientation.demands if demands is None else demands
    return assemble(orientation.hypergraph, orientation.loads, *components(orientation), demands)


def components(orientation: Orientation) -> tuple[Ints, int]:
    """Each vertex's block, or −1 if it has a free pebble, and the number of blocks."""
    graph = orientation.hypergraph
    arcs = _arcs(graph.offsets, graph.members, orientation.loads, graph.n_vertices)
    return _components(*arcs, orientation.free)


def assemble(
    graph: Hypergraph, loads: Ints, block_of: Ints, n_blocks: int, demands: Ints
) -> Blocks:
    """The blocks of an orientation with these `loads`, whose components are known."""
    offsets, members = unsigned(graph.offsets, graph.members)
    arrays = _gather(offsets, members, loads, block_of, n_blocks)
    return Blocks(graph, demands, frozen(arrays[0]), frozen(block_of), *map(frozen, arrays[1:]))


def unsigned(offsets: Ints, values: Ints) -> tuple[Any, Any]:
    """A ragged array of 32-bit indices, which a kernel then need not test for being negative."""
    return offsets.view(np.uint32), values.view(np.uint32)


@kernel
def filled(length: int, value: int) -> Ints:
    """As `np.full`, which takes several times as long to compile."""
    array = np.empty(length, np.int32)
    for index in range(length):
        array[index] = value
    return array


@kernel
def grouped(keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    """Offsets by key, and under them the indices with that key. Those with −1 are left out."""
    starts = filled(n_keys + 3, 0)
    for key in keys:
        starts[key + 3] += key >= 0
    for key in range(3, n_keys + 3):
        starts[key] += starts[key - 1]
    # The key −1 writes to a spare place at the end, since a branch would often be mispredicted.
    starts[1] = count = starts[n_keys + 2]
    indices = np.empty(count + 1, np.int32)
    for index in range(len(keys)):
        indices[starts[keys[index] + 2]] = index
        starts[keys[index] + 2] += keys[index] >= 0
    starts[1] = 0
    return starts[1 : n_keys + 2], indices[:count]


@kernel
def _arcs(offsets: Ints, members: Ints, loads: Ints, n_vertices: int) -> tuple[Ints, Ints]:
    """For each vertex, the other vertices of the hyperedges of which it is a tail."""
    starts = filled(n_vertices + 2, 0)
    for edge in range(len(offsets) - 1):
        for place in range(offsets[edge], offsets[edge + 1]):
            starts[members[place] + 2] += (loads[place] > 0) * (
                offsets[edge + 1] - offsets[edge] - 1
            )
    for vertex in range(2, n_vertices + 2):
        starts[vertex] += starts[vertex - 1]
    heads = np.empty(starts[n_vertices + 1], np.int32)
    for edge in range(len(offsets) - 1):
        for place in range(offsets[edge], offsets[edge + 1]):
            if loads[place]:
                for other in range(offsets[edge], offsets[edge + 1]):
                    if other != place:
                        heads[starts[members[place] + 1]] = members[other]
                        starts[members[place] + 1] += 1
    return starts, heads


@kernel
def _components(starts: Ints, heads: Ints, free: Ints) -> tuple[Ints, int]:
    """Tarjan's search. A component is numbered after all those that it points to."""
    n_vertices = len(free)
    block_of = filled(n_vertices, -1)
    # Places on the stack count from 1. A finished vertex gets one past all, and lowers nobody's.
    low = filled(n_vertices, 0)
    stack = np.empty(n_vertices, np.int32)
    # The search's path: each vertex, its place on the stack, and its next arc.
    path = np.empty((n_vertices, 3), np.int32)
    n_blocks = n_stacked = 0
    for root in range(n_vertices):
        if low[root] or free[root]:
            continue
        depth, found = -1, root
        while found >= 0 or depth >= 0:
            if found >= 0:
                depth += 1
                stack[n_stacked] = found
                n_stacked += 1
                low[found] = n_stacked
                path[depth, 0], path[depth, 1], path[depth, 2] = found, n_stacked, starts[found]
            vertex, arc, found = path[depth, 0], path[depth, 2], -1
            while arc < starts[vertex + 1] and low[heads[arc]]:
                low[vertex] = min(low[vertex], low[heads[arc]])
                arc += 1
            if arc < starts[vertex + 1]:
                path[depth, 2], found = arc, heads[arc]
                continue
            if low[vertex] == path[depth, 1]:
                while n_stacked >= path[depth, 1]:
                    n_stacked -= 1
                    block_of[stack[n_stacked]] = n_blocks
                    low[stack[n_stacked]] = n_vertices + 1
                n_blocks += 1
            depth -= 1
    return block_of, n_blocks


@kernel
def _gather(
    offsets: Ints, members: Ints, loads: Ints, block_of: Ints, n_blocks: int
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints]:
    """The selected rows, and each block's vertices, hyperedges and parents."""
    n_edges = len(offsets) - 1
    rows = np.empty(n_edges, np.int64)
    owner = np.empty(n_edges, np.int32)
    for edge in range(n_edges):
        first, last = offsets[edge], offsets[edge + 1] - 1
        total = loads[first] + loads[last] * (first < last)
        latest = max(block_of[members[first]], block_of[members[last]])
        for place in range(first + 1, last):
            total += loads[place]
            latest = max(latest, block_of[members[place]])
        rows[edge], owner[edge] = total, (latest + 1) * (total > 0) - 1
    vertex_offsets, vertices = grouped(block_of, n_blocks)
    edge_offsets, edges = grouped(owner, n_blocks)
    parent_offsets = filled(n_blocks + 1, 0)
    parents = np.empty(len(members), np.int32)
    seen_by = filled(n_blocks, -1)
    end = 0
    for block in range(n_blocks):
        seen_by[block] = block
        for entry in range(edge_offsets[block], edge_offsets[block + 1]):
            if entry + 2 * LOOKAHEAD < len(edges):
                prefetch(offsets, edges[entry + 2 * LOOKAHEAD])
                prefetch(members, offsets[edges[entry + LOOKAHEAD]])
            for place in range(offsets[edges[entry]], offsets[edges[entry] + 1]):
                parents[end] = parent = block_of[members[place]]
                end += seen_by[parent] != block
                seen_by[parent] = block
        parent_offsets[block + 1] = end
    return rows, vertex_offsets, vertices, edge_offsets, edges, parent_offsets, parents[:end]
