"""Small blocks for an overconstrained system in d = 3, where the counts decide.

Vertices with two solved neighbours come first, then the small pieces that a search finds, and then
a dense core, after which single vertices usually follow again.
"""

import numpy as np

from drplan.planning import percolation
from drplan.planning.blocks import Blocks, assemble, components, unsigned
from drplan.planning.rigid_part import rigid_part
from incidence.model import System
from incidence.realization.plan_growth import GROWTH_ROUNDS, grow
from incidence.rigidity.generic import GenericMatrix
from pebblegame.arrays import Ints, Mask, frozen, offsets_of, row_sums, spans
from pebblegame.hypergraph import Hypergraph
from pebblegame.orientation import orient

# A search through this many vertices costs far more than all the rest.
LARGE = 10_000
# Of a sample from a graph that is locally a tree, few lie in tangles of short cycles.
SAMPLE, FEW = 1000, 0.02
# The search takes any first piece of up to 8 vertices, so one around the densest vertices will do.
# So will a larger one on a lattice, which is alike all over; the triangular one needs 12.
DENSEST, SMALL, SMALL_ON_A_LATTICE = 500, 8, 12


def plane_blocks(system: System, seed: int) -> Blocks:
    """The blocks of a minimally rigid subsystem on the whole rigid part."""
    graph, rng = system.hypergraph, np.random.default_rng(seed)
    solution = _Solution(graph)
    if solution.unsolved.sum() >= LARGE:
        if solution.looks_like_a_tree(rng):
            solution.add(solution.dense_cores(in_each_component=False), graph.weights)
        elif solution.n_blocks == 0:
            solution.add(solution.small_piece(seed), graph.weights)
            if solution.unsolved.sum() >= LARGE:
                cores = solution.dense_cores(in_each_component=True, most=SMALL)
                solution.add(cores, graph.weights)
    for round_ in range(1, GROWTH_ROUNDS + 1):
        if not solution.unsolved.any():
            break
        solved, rows = ~solution.unsolved, np.zeros(graph.n_edges, np.int64)
        is_open = ~graph.edges_within(solved)
        left = system if is_open.all() else system.with_weights(graph.weights * is_open)
        taken = rows[is_open]
        grow(GenericMatrix(left, rng), left.codimensions, solved, taken)
        rows[is_open] = taken
        solution.add(np.flatnonzero(solved & solution.unsolved), rows)
        rest = np.flatnonzero(solution.unsolved)
        is_last = round_ == GROWTH_ROUNDS or len(rest) == 0
        region = rest if is_last else solution.dense_cores(in_each_component=True)
        solution.add(region, graph.weights)
        if len(region) == len(rest):
            break
    return solution.blocks(system.weights * system.codimensions)


def rivals(blocks: Blocks) -> int:
    """How many hyperedges lie in the blocks that unused ones touch, and so might give way."""
    graph = blocks.hypergraph
    unused = np.flatnonzero((blocks.rows == 0) & (blocks.edge_block >= 0))
    touched = np.unique(blocks.block_of[graph.members[graph.places(unused)]])
    return int(np.diff(blocks.edge_offsets)[touched].sum())


def independent_blocks(system: System) -> Blocks | None:
    """The blocks, if the rigid part has no spare row. Single vertices need no pebble game."""
    solution = _Solution(system.hypergraph)
    solution.add(np.flatnonzero(solution.unsolved), system.weights)
    blocks = solution.blocks(system.weights * system.codimensions)
    unused = np.flatnonzero(blocks.rows != blocks.demands)
    offsets = offsets_of(system.hypergraph.sizes[unused])
    is_flexible = solution.unsolved[system.hypergraph.members[system.hypergraph.places(unused)]]
    return blocks if row_sums(is_flexible, offsets).all() else None


class _Solution:
    """The blocks so far. No vertex outside them has two neighbours in them."""

    def __init__(self, graph: Hypergraph) -> None:
        self.graph, self.shape = graph, unsigned(graph.offsets, graph.members)
        adjacency = percolation.adjacency(*self.shape, graph.weights, graph.n_vertices)
        self.adjacency = unsigned(*adjacency)
        self.block_of = np.full(graph.n_vertices, -1, np.int32)
        self.free = np.full(graph.n_vertices, 2, np.int8)
        self.loads = np.zeros(len(graph.members), np.int32)
        places = graph.offsets[np.flatnonzero(graph.sizes == 1)]
        self.loads[places], self.n_blocks = 2, 0
        self._extend(graph.members[places], np.arange(len(places)), len(places))

    @property
    def unsolved(self) -> Mask:
        return self.block_of < 0

    def looks_like_a_tree(self, rng: np.random.Generator) -> bool:
        sample = rng.choice(np.flatnonzero(self.unsolved), SAMPLE, replace=False)
        return percolation.share_in_tangles(*self.adjacency, self.block_of, sample) < FEW

    def dense_cores(self, *, in_each_component: bool, most: int | None = None) -> Ints:
        """Few unsolved vertices that have as many rows as unknowns, and so hold a rigid set.

        A core of more than `most` vertices is left out.
        """
        order, rows = percolation.peel(*self.adjacency, self.block_of)
        groups = np.zeros(len(order), np.int32)
        if in_each_component:
            groups = percolation.unsolved_components(*self.shape, self.block_of)[order]
        chosen = percolation.dense_cores(rows, groups, self.graph.n_vertices)
        if most is None:
            return order[chosen]
        order, groups = order[chosen], groups[chosen]
        return order[np.bincount(groups)[groups] <= most]

    def small_piece(self, seed: int) -> Ints:
        """A small rigid set around the densest vertices, or none. Nothing may be solved yet."""
        densest = percolation.peel(*self.adjacency, self.block_of)[0][:DENSEST]
        starts, neighbours = (array.view(np.int32) for array in self.adjacency)
        degrees = np.diff(starts)
        region, most = densest, SMALL
        if np.mean(degrees == degrees.max()) > 0.5:
            # On a lattice they may form a band that is too thin to hold a piece.
            around = neighbours[spans(starts[densest], np.minimum(degrees[densest], SMALL))]
            region, most = np.union1d(densest, around), SMALL_ON_A_LATTICE
        inside = System.from_parts(3, self._contracted(region, self.graph.weights)[0])
        found = plane_blocks(inside, seed)
        piece = found.vertices_of(0) if len(found) else found.vertices
        return region[piece if len(piece) <= most else []]

    def _contracted(self, region: Ints, rows: Ints) -> tuple[Hypergraph, Ints]:
        number = np.where(self.unsolved, np.int32(percolation.OUTSIDE), percolation.SOLVED)
        number[region] = np.arange(len(region))
        *arrays, places = percolation.contracted(*self.shape, frozen(rows), number)
        return Hypergraph.from_arrays(range(len(region)), *arrays), places

    def add(self, region: Ints, rows: Ints) -> None:
        """Solve as much of these unsolved vertices as is rigid by these rows of each edge."""
        if len(region) == 0:
            return
        inside, places = self._contracted(region, rows)
        part = rigid_part(orient(inside, 2, caps=1))
        self.loads[places] = part.loads
        block_of, n_blocks = components(part)
        self._extend(region[block_of >= 0], block_of[block_of >= 0], n_blocks)

    def _extend(self, vertices: Ints, block_of: Ints, n_blocks: int) -> None:
        self.block_of[vertices], self.free[vertices] = self.n_blocks + block_of, 0
        n_blocks += self.n_blocks
        self.n_blocks = percolation.percolate(*self.adjacency, self.block_of, n_blocks)

    def blocks(self, demands: Ints) -> Blocks:
        percolation.hang(*self.shape, self.block_of, self.free, self.loads)
        return assemble(self.graph, self.loads, self.block_of, self.n_blocks, demands)
