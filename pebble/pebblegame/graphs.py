"""Hypergraphs to and from networkx."""

from collections.abc import Hashable, Iterable

import networkx as nx

from pebblegame.errors import HypergraphError
from pebblegame.hypergraph import Edge, Hypergraph


def to_networkx(hypergraph: Hypergraph) -> nx.Graph:
    """The graph, with `weight` on its edges. `Hypergraph(graph)` is the way back.

    A hyperedge of one vertex is a loop. For larger hyperedges use `bipartite_graph`.
    """
    if (hypergraph.sizes > 2).any():
        raise HypergraphError("a graph cannot hold three vertices on an edge; use bipartite_graph")
    graph = nx.Graph()
    graph.add_nodes_from(hypergraph.vertices)
    weighted = zip(hypergraph.edges, hypergraph.weights.tolist(), strict=True)
    graph.add_weighted_edges_from((edge[0], edge[-1], weight) for edge, weight in weighted)
    return graph


def multi_hypergraph(hypergraph: Hypergraph, d: int) -> Hypergraph:
    """Definition 11's Ĥ: each hyperedge's weight becomes its m(d − s) copies."""
    return hypergraph.with_weights(hypergraph.copies(d))


def bipartite_graph(hypergraph: Hypergraph, d: int | None = None) -> nx.Graph:
    """B(H): d − 1 copies of each vertex against m(d − s) copies of each hyperedge.

    The nodes are ("vertex", label, copy) and ("edge", number, copy), with networkx's `bipartite`
    attribute 0 and 1. Without d there is one copy of each: the plain incidence graph.

    >>> bipartite_graph(Hypergraph([("a", "b")]), d=4).number_of_edges()
    12
    """
    copies = [1] * hypergraph.n_edges if d is None else hypergraph.copies(d).tolist()
    pebbles = range(1 if d is None else d - 1)
    graph = nx.Graph()
    graph.add_nodes_from(
        (("vertex", vertex, copy) for vertex in hypergraph.vertices for copy in pebbles),
        bipartite=0,
    )
    for number, edge in enumerate(hypergraph.edges):
        for copy in range(copies[number]):
            node = ("edge", number, copy)
            graph.add_node(node, bipartite=1, weight=int(hypergraph.weights[number]))
            graph.add_edges_from((node, ("vertex", v, i)) for v in edge for i in pebbles)
    return graph


def from_bipartite(graph: nx.Graph) -> Hypergraph:
    """The hypergraph of a bipartite graph: nodes with `bipartite` 0 are vertices, 1 hyperedges.

    The copies that `bipartite_graph` makes are folded back into one.
    """
    sides = dict(graph.nodes(data="bipartite"))
    if any({sides[u], sides[v]} != {0, 1} for u, v in graph.edges()) or None in sides.values():
        raise HypergraphError("each edge must join a node with bipartite=0 to one with bipartite=1")
    copied = all(
        isinstance(node, tuple) and len(node) == 3 and node[0] in ("vertex", "edge")
        for node in graph
    )
    names = {node: node[1] if copied else node for node in graph if not copied or node[2] == 0}
    edges = [node for node in names if sides[node] == 1]
    return Hypergraph(
        [[names[vertex] for vertex in graph[edge] if vertex in names] for edge in edges],
        weights=[graph.nodes[edge].get("weight", 1) for edge in edges],
        vertices=[name for node, name in names.items() if sides[node] == 0],
    )


def oriented_graph(
    vertices: Iterable[Hashable], edges: Iterable[Edge], tails: Iterable[Hashable]
) -> nx.MultiDiGraph:
    """For each copy, arcs from its tail to its other vertices, or a loop if it has none.

    The arcs of one copy share their key, and their `edge` attribute is the hyperedge.
    """
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(vertices)
    for key, (edge, tail) in enumerate(zip(edges, tails, strict=True)):
        for head in [vertex for vertex in edge if vertex != tail] or [tail]:
            graph.add_edge(tail, head, key=key, edge=edge)
    return graph
