import pickle

import networkx as nx
import numpy as np
import pytest

from pebblegame import Hypergraph, HypergraphError, capped_orientation
from pebblegame.graphs import bipartite_graph, from_bipartite, multi_hypergraph, to_networkx
from tests.oracles import random_system

MIXED = Hypergraph([("a",), ("a", "b"), ("b", "c", "d")], weights=[1, 2, 3], vertices="abcde")


def test_repeated_hyperedges_merge_in_any_order_of_vertices():
    rng = np.random.default_rng(0)
    edges = [tuple(rng.permutation(6)[: rng.integers(1, 4)].tolist()) for _ in range(300)]
    graph = Hypergraph(edges)
    expected = {frozenset(edge): sum(set(e) == set(edge) for e in edges) for edge in edges}
    assert dict(zip(map(frozenset, graph.edges), graph.weights, strict=True)) == expected


def test_arrays_and_tuples_give_the_same_hypergraph():
    edges = [(70, -3), (5, 70), (10**12, 5)]
    assert Hypergraph(np.array(edges)) == Hypergraph(edges)
    assert Hypergraph(edges).vertices == (-3, 5, 70, 10**12)
    assert Hypergraph([(2, "2")]).n_vertices == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 1), (2, 2)],), "hyperedge 2: vertex 2 is repeated"),
        (([()],), "no vertices"),
        ((["ab"],), "tuple of vertices"),
        (([(0, 1)], [0]), "whole number"),
        (([(0, 1)], [1.5]), "whole number"),
        (([(0, 1)], [float("nan")]), "whole number"),
        (([(0, 1)], [True]), "not a number"),
        (([(0, 1)], [1, 1]), "2 weights for 1"),
        (([(0, 1)], None, [0]), "vertex 1 is not among"),
        (([(0, 1)], None, [0, 1, 0]), "listed twice"),
        (([([0], 1)],), "hashable"),
    ],
)
def test_malformed_hypergraphs_are_refused(arguments, message):
    with pytest.raises(HypergraphError, match=message):
        Hypergraph(*arguments)


def test_networkx_round_trip_keeps_weights_loops_and_isolated_vertices():
    graph = Hypergraph([((0, 0),), ((0, 0), "b")], weights=[1, 2], vertices=[(0, 0), "b", "c"])
    assert Hypergraph(to_networkx(graph)) == graph
    assert Hypergraph(nx.MultiGraph([(0, 1), (1, 0)])).weights.tolist() == [2]
    with pytest.raises(HypergraphError, match="bipartite_graph"):
        to_networkx(MIXED)


@pytest.mark.parametrize("d", [None, 4, 6])
def test_bipartite_round_trip(d):
    assert from_bipartite(bipartite_graph(MIXED, d)) == MIXED


def test_multi_hypergraph_has_a_copy_for_each_row():
    assert multi_hypergraph(MIXED, 5).weights.tolist() == [4, 6, 6]


def test_a_matching_of_the_bipartite_graph_is_an_orientation():
    for seed in range(20):
        system = random_system(seed, most_vertices=5)
        graph = system.hypergraph.with_weights(np.ones(system.n_edges, int))
        bipartite = bipartite_graph(graph, system.d)
        top = [node for node in bipartite if node[0] == "vertex"]
        matching = nx.bipartite.maximum_matching(bipartite, top)
        assert capped_orientation(graph, system.d).size == len(matching) // 2


def test_pickled_hypergraph_stays_read_only():
    copy = pickle.loads(pickle.dumps(MIXED))
    assert copy == MIXED
    assert not copy.members.flags.writeable
