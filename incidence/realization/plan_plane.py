"""Small blocks for an overconstrained system in d = 3, where the counts decide.

Vertices with two solved neighbours come first, then the small pieces that a search finds, and then
a dense core, after which single vertices usually follow again.
"""

import numpy as np

from drplan.planning import percolation
from drplan.planning.blocks import Blocks, assemble, components, unsigned
from drplan.planning.rigid_part import rigid_part
from incidence.model import System
from incidence.realization.plan_growth import GROWTH_ROUNDS, LARGEST_PIECE, LEAST, grow
from pebblegame.arrays import Ints, Mask, frozen, offsets_of, row_sums, spans
from pebblegame.hypergraph import Hypergraph
from pebblegame.orientation import orient

# A search through this many vertices costs far more than all the rest.
LARGE = 10_000
# Of a sample from a graph that is locally a tree, few lie in tangles of short cycles.
SAMPLE, FEW = 1000, 0.02
# The search takes any first piece of up to 8 vertices, so one around the densest vertices will do.
# So will a larger one on a lattice, which is alike all over.
DENSEST, SMALL, SMALL_ON_A_LATTICE = 500, 8, 16


def plane_blocks(system: System, seed: int) -> Blocks:
    """The blocks of a minimally rigid subsystem on the whole rigid part."""
    graph, rng = system.hypergraph, np.random.default_rng(seed)
    solution = _Solution(graph)
    if solution.n_unsolved >= LARGE:
        if solution.looks_like_a_tree(rng):
            solution.add(solution.dense_cores(in_each_component=False), graph.weights)
        else:
            solution.search_in_likely_places()
    for round_ in range(1, GROWTH_ROUNDS + 1):
        if solution.n_unsolved == 0:
            break
        solution.search(np.flatnonzero(solution.unsolved), LARGEST_PIECE)
        rest = np.flatnonzero(solution.unsolved)
        is_last = round_ == GROWTH_ROUNDS or len(rest) == 0
        region = rest if is_last else solution.dense_cores(in_each_component=True)
        solution.add(region, graph.weights)
        if len(region) == len(rest):
            break
    return solution.blocks(system.weights * system.codimensions)


def rivals(blocks: Blocks) -> int:
    """At least so many hyperedges could lose a pin: those that do, or the blocks under them."""
    graph = blocks.hypergraph
    spare = np.flatnonzero(blocks.rows < np.minimum(graph.weights, 2))
    ends = blocks.block_of[graph.members[[graph.offsets[spare], graph.offsets[spare] + 1]]]
    is_rigid = (ends >= 0).all(axis=0)
    is_touched = np.zeros(len(blocks), np.bool_)
    is_touched[ends[:, is_rigid & (blocks.rows[spare] == 0)]] = True
    return max(int(is_rigid.sum()), int(np.diff(blocks.edge_offsets)[is_touched].sum()))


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
        self.peeled: tuple[Ints, Ints] | None = None
        self._extend(graph.members[places], np.arange(len(places)), len(places))

    @property
    def unsolved(self) -> Mask:
        return self.block_of < 0

    @property
    def n_unsolved(self) -> int:
        return int(np.count_nonzero(self.unsolved))

    def looks_like_a_tree(self, rng: np.random.Generator) -> bool:
        sample = rng.choice(np.flatnonzero(self.unsolved), SAMPLE, replace=False)
        return percolation.share_in_tangles(*self.adjacency, self.block_of, sample) < FEW

    def dense_cores(self, *, in_each_component: bool, most: int | None = None) -> Ints:
        """Few unsolved vertices that have as many rows as unknowns, and so hold a rigid set.

        A core of more than `most` vertices is left out.
        """
        order, rows = self._peel()
        groups = np.zeros(len(order), np.int32)
        if in_each_component:
            groups = percolation.unsolved_components(*self.shape, self.block_of)[order]
        chosen = percolation.dense_cores(rows, groups, self.graph.n_vertices)
        if most is None:
            return order[chosen]
        order, groups = order[chosen], groups[chosen]
        return order[np.bincount(groups)[groups] <= most]

    def _peel(self) -> tuple[Ints, Ints]:
        """The last peeling still holds if only whole components were solved since."""
        if self.peeled is not None:
            order, rows = self.peeled
            is_left = self.unsolved[order]
            gone = order[~is_left]
            if len(gone) < LARGE and not self.unsolved[self._around(gone, percolation.GONE)].any():
                return order[is_left], rows[is_left]
        self.peeled = percolation.peel(*self.adjacency, self.block_of)
        return self.peeled

    def search_in_likely_places(self) -> None:
        """Among the densest vertices, beside the solved ones, and in each component's core."""
        bounds = [LEAST, SMALL]
        if self.n_blocks:
            region = self._margin()
        else:
            region = self._peel()[0][:DENSEST]
            if 2 * np.bincount(np.diff(self.adjacency[0])).max() > self.graph.n_vertices:
                # On a lattice they may form a band that is too thin to hold a piece.
                region, bounds = self._around(region), [*bounds, SMALL_ON_A_LATTICE]
        self._spread(region, bounds)
        if self.n_unsolved >= LARGE:
            self._spread(np.flatnonzero(self.unsolved), [LARGEST_PIECE], 2 * DENSEST)

    def _spread(self, region: Ints, bounds: list[int], enough: int | None = None) -> None:
        """Search there and on from there, then take the cores that make no block the largest."""
        while True:
            before = self.n_unsolved
            self.search(region, *bounds, enough=enough)
            if self.n_unsolved < LARGE:
                return
            # This saves time only while the pieces set off many single vertices.
            if before - self.n_unsolved <= 2 * (enough or len(region)):
                break
            region, bounds, enough = self._margin(), [LEAST, SMALL] if enough else bounds, None
        most = np.bincount(self.block_of + 1)[1:].max(initial=SMALL)
        self.add(self.dense_cores(in_each_component=True, most=most), self.graph.weights)

    def _margin(self) -> Ints:
        """Unsolved vertices within two steps of the solved ones."""
        near = self._around(self._around(np.flatnonzero(~self.unsolved)))
        return near[self.block_of[near] < 0]

    def _around(self, vertices: Ints, most: int = SMALL) -> Ints:
        """These vertices, and up to `most` neighbours of each."""
        starts, neighbours = (array.view(np.int32) for array in self.adjacency)
        counts = np.minimum(starts[vertices + 1] - starts[vertices], most)
        is_near = np.zeros(self.graph.n_vertices, np.bool_)
        is_near[vertices] = is_near[neighbours[spans(starts[vertices], counts)]] = True
        return np.flatnonzero(is_near)

    def search(self, region: Ints, *bounds: int, enough: int | None = None) -> None:
        """Solve pieces in this region, within the first of these bounds on size that allows any."""
        if len(region) == 0:
            return
        near = self._around(region, percolation.GONE)
        vertices = np.concatenate([region, near[self.block_of[near] >= 0]])
        graph, places = self._contracted(vertices, self.graph.weights, percolation.OUTSIDE)
        system = System.from_parts(3, graph)
        solved, taken = self.block_of[vertices] >= 0, np.zeros(graph.n_edges, np.int64)
        for most in bounds:
            if not taken.any():
                grow(system, system.codimensions, solved, taken, most, enough)
        rows = np.zeros(self.graph.n_edges, np.int64)
        rows[np.searchsorted(self.graph.offsets, places[graph.offsets[:-1]], "right") - 1] = taken
        self.add(region[solved[: len(region)]], rows)

    def _contracted(self, region: Ints, rows: Ints, if_solved: int) -> tuple[Hypergraph, Ints]:
        number = np.where(self.unsolved, np.int32(percolation.OUTSIDE), if_solved)
        number[region] = np.arange(len(region))
        *arrays, places = percolation.contracted(*self.shape, frozen(rows), number)
        return Hypergraph.from_arrays(range(len(region)), *arrays), places

    def add(self, region: Ints, rows: Ints) -> None:
        """Solve as much of these unsolved vertices as is rigid by these rows of each edge."""
        if len(region) == 0:
            return
        inside, places = self._contracted(region, rows, percolation.SOLVED)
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
