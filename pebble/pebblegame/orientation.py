"""The largest (k, 0) orientation of a hypergraph, found in bulk."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pebblegame.arrays import Ints, Mask, frozen, row_sums
from pebblegame.errors import whole
from pebblegame.hypergraph import AnyHypergraph, Hypergraph, as_hypergraph
from pebblegame.push_relabel import LOAD, UNREACHABLE, measure_heights, place_greedily, push

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Orientation:
    """Tails for as many copies of the hyperedges as k pebbles on each vertex allow.

    Hyperedge e has `demands[e]` copies, and no vertex is the tail of more than `caps[e]` of them.
    `loads` counts the copies tailed at each entry of the hypergraph's `members`, and `free` the
    pebbles left on each vertex.
    """

    hypergraph: Hypergraph
    k: int
    demands: Ints
    caps: Ints
    free: Ints
    _table: Ints

    @cached_property
    def loads(self) -> Ints:
        return self._table[:, LOAD].copy()

    @cached_property
    def size(self) -> int:
        """The number of copies with a tail."""
        return self.k * self.hypergraph.n_vertices - int(self.free.sum())

    @cached_property
    def unassigned(self) -> Ints:
        """For each hyperedge, the number of its copies without a tail."""
        return frozen(self.demands - row_sums(self.loads, self.hypergraph.offsets))

    @property
    def is_sparse(self) -> bool:
        """Whether every copy has a tail."""
        return self.size == int(self.demands.sum())

    @property
    def is_tight(self) -> bool:
        """Whether every copy has a tail and every pebble is used."""
        return self.is_sparse and not self.free.any()

    def movable(self) -> Mask:
        """The vertices to which shifts can bring a free pebble."""
        star_offsets, _, star_places = self.hypergraph.stars
        heights = np.empty(len(self.free), np.int32)
        measure_heights(star_offsets, star_places, self._table, self.free, heights)
        return heights < UNREACHABLE

    def arcs(self, *, shifts_only: bool = False) -> "csr_array":
        """The digraph tail → hyperedge → vertex, on the vertices and then the hyperedges.

        With `shifts_only`, a hyperedge does not point to a vertex that has reached its cap.
        """
        from scipy.sparse import csr_array

        graph = self.hypergraph
        nodes = graph.owners + np.int32(graph.n_vertices)
        tails = self.loads > 0
        heads = self.loads < self.caps[graph.owners] if shifts_only else slice(None)
        sources = np.concatenate([graph.members[tails], nodes[heads]])
        targets = np.concatenate([nodes[tails], graph.members[heads]])
        order = graph.n_vertices + graph.n_edges
        return csr_array((np.ones(len(sources)), (sources, targets)), shape=(order, order))

    def overloaded(self, edges: ArrayLike | None = None) -> tuple[Mask, Mask]:
        """The vertices and hyperedges in which these hyperedges' spare copies search in vain.

        By default these are all hyperedges with a copy that has no tail.
        """
        from scipy.sparse.csgraph import dijkstra

        n_vertices = self.hypergraph.n_vertices
        starts = np.flatnonzero(self.unassigned) if edges is None else np.asarray(edges)
        reached = np.zeros(n_vertices + self.hypergraph.n_edges, np.bool_)
        if len(starts):
            arcs = self.arcs(shifts_only=True)
            reached = dijkstra(arcs, indices=starts + n_vertices, min_only=True) < np.inf
        return reached[:n_vertices], reached[n_vertices:]

    def to_networkx(self) -> "nx.MultiDiGraph":
        """Arcs from each copy's tail to its other vertices; see `oriented_graph`."""
        from pebblegame.graphs import oriented_graph

        graph = self.hypergraph
        places = np.repeat(np.arange(len(self.loads)), self.loads)
        edges = map(graph.edges.__getitem__, graph.owners[places].tolist())
        return oriented_graph(graph.vertices, edges, graph.labels(graph.members[places]))

    def __repr__(self) -> str:
        return (
            f"<Orientation: {self.size} of {self.demands.sum()} copies have a tail, "
            f"{self.free.sum()} free pebbles>"
        )


def orient(
    hypergraph: AnyHypergraph,
    k: int,
    demands: ArrayLike | None = None,
    caps: ArrayLike | None = None,
) -> Orientation:
    """Give tails to as many copies as possible, at most k to a vertex.

    `demands` are the numbers of copies, by default the weights. `caps` limit how many copies of
    one hyperedge a vertex takes. Near-linear time in practice, by push–relabel.

    >>> triangle = Hypergraph([(0, 1), (1, 2), (0, 2)], weights=2)
    >>> orient(triangle, 2).is_tight, orient(triangle, 1).size
    (True, 3)
    """
    graph = as_hypergraph(hypergraph)
    k = pebbles_each(k, graph.n_vertices)
    copies = graph.weights if demands is None else _per_edge("demands", demands, graph)
    limits = np.minimum(_per_edge("caps", k if caps is None else caps, graph), k).astype(np.int32)
    # No hyperedge can place more copies than its vertices may take.
    wanted = np.minimum(copies, limits * graph.sizes).astype(np.int32)
    table = np.empty((len(graph.members), 4), np.int32)
    free = np.full(graph.n_vertices, k, np.int32)
    held = np.empty(graph.n_vertices * k, np.int32)
    waiting = np.empty(wanted.sum(), np.int32)
    n_waiting = place_greedily(
        graph.offsets, graph.members, wanted, limits, k, table, free, held, waiting
    )
    heights = (free == 0).astype(np.int32)
    # Measuring the heights costs about as much as this many steps.
    budget = len(table) // 2 + 100
    patience = budget // 8
    while n_waiting and free.any():
        n_waiting = push(table, k, free, held, heights, waiting, n_waiting, budget, patience)
        if n_waiting:
            star_offsets, _, star_places = graph.stars
            measure_heights(star_offsets, star_places, table, free, heights)
            # On a long chain, a copy that is on its way must not be taken for a hopeless one.
            farthest = int((heights & (UNREACHABLE - 1)).max())
            patience = max(budget // 8, farthest + 2)
    return Orientation(graph, k, copies, limits, free, table)


def pebbles_each(k: int, n_vertices: int) -> int:
    """The checked number of pebbles on a vertex."""
    k = whole("k", k, 1)
    if k * max(n_vertices, 1) >= UNREACHABLE:
        raise ValueError(f"k = {k:,} is past the limit of {UNREACHABLE - 1:,} pebbles in all")
    return k


def _per_edge(name: str, values: ArrayLike, graph: Hypergraph) -> Ints:
    array = np.asarray(values)
    if array.shape not in ((), (graph.n_edges,)) or (
        array.size and (array.dtype.kind not in "iu" or array.min() < 0)
    ):
        raise ValueError(f"{name} must give each hyperedge a whole number of at least 0")
    return np.full(graph.n_edges, array, np.int64)
