"""Decompositions into maps (Definition 9 and Lemma 10), or the reason that there is none."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pebblegame.arrays import Ints
from pebblegame.hypergraph import Edge, Hypergraph
from pebblegame.orientation import Orientation

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class MapDecomposition:
    """k maps, in each of which every vertex is the tail of one copy of a hyperedge.

    Copy i is of hyperedge number `edge[i]`, has the vertex number `tail[i]` and lies in `map[i]`.
    """

    hypergraph: Hypergraph
    k: int
    edge: Ints
    tail: Ints
    map: Ints

    def to_networkx(self) -> "list[nx.MultiDiGraph]":
        """One digraph for each map; see `pebblegame.graphs.oriented_graph`."""
        from pebblegame.graphs import oriented_graph

        graph = self.hypergraph
        return [
            oriented_graph(
                graph.vertices,
                map(graph.edge, self.edge[self.map == number].tolist()),
                graph.labels(self.tail[self.map == number]),
            )
            for number in range(self.k)
        ]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.k} maps on {self.hypergraph.n_vertices} vertices>"


@dataclass(frozen=True)
class Shortage:
    """There are fewer copies than pebbles."""

    copies: int
    pebbles: int


@dataclass(frozen=True)
class Overload:
    """The `copies` of these hyperedges are more than the `room` that their vertices offer.

    Each of `vertices` offers its k pebbles. Every other vertex offers each hyperedge its cap.
    """

    vertices: tuple[Hashable, ...]
    edges: tuple[Edge, ...]
    copies: int
    room: int


def overload(orientation: Orientation, *, whole: bool = False) -> Overload:
    """Why one copy has no tail; with `whole`, why all that have none have none."""
    graph = orientation.hypergraph
    starts = np.flatnonzero(orientation.unassigned)
    vertices, edges = orientation.overloaded(starts if whole else starts[:1])
    # A vertex that one hyperedge fills on its own is as full as the others.
    vertices[graph.members[edges[graph.owners] & (orientation.loads == orientation.k)]] = True
    copies = int(orientation.demands[edges].sum())
    return Overload(
        graph.labels(np.flatnonzero(vertices)),
        tuple(map(graph.edge, np.flatnonzero(edges).tolist())),
        copies,
        copies - int(orientation.unassigned[edges].sum()),
    )


def decompose(orientation: Orientation) -> MapDecomposition | Overload | Shortage:
    """Deal each vertex's k copies out to k maps, if the orientation is tight.

    >>> from pebblegame.orientation import orient
    >>> decompose(orient(Hypergraph([(0, 1), (1, 2)]), 1))
    Shortage(copies=2, pebbles=3)
    """
    if not isinstance(orientation, Orientation):
        raise TypeError("decompose takes an orientation: decompose(orient(hypergraph, k))")
    graph, k = orientation.hypergraph, orientation.k
    if not orientation.is_sparse:
        return overload(orientation)
    if not orientation.is_tight:
        return Shortage(orientation.size, k * graph.n_vertices)
    places = np.repeat(np.arange(len(graph.members)), orientation.loads)
    tails = graph.members[places].astype(np.int64)
    maps = np.empty(len(places), np.int64)
    maps[np.argsort(tails, kind="stable")] = np.arange(len(places)) % k
    return MapDecomposition(graph, k, graph.owners[places].astype(np.int64), tails, maps)
