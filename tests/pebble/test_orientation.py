import networkx as nx
import numpy as np
import pytest

from pebblegame import Hypergraph, Overload, Shortage, decompose, orient
from pebblegame.checkers import maps_fault, orientation_fault, overload_fault
from pebblegame.maps import overload
from tests.oracles import few_then_many, random_system


def flow_value(graph, k, demands, caps):
    network = nx.DiGraph()
    for number, edge in enumerate(graph.edges):
        network.add_edge("source", ("edge", number), capacity=demands[number])
        for vertex in edge:
            network.add_edge(("edge", number), vertex, capacity=caps[number])
            network.add_edge(vertex, "sink", capacity=k)
    return nx.maximum_flow_value(network, "source", "sink")


@few_then_many(50, 150)
def test_the_orientation_is_valid_and_as_large_as_a_maximum_flow(trials):
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        graph = random_system(seed, most_vertices=25).hypergraph
        k = int(rng.integers(1, 6))
        demands, caps = rng.integers(0, 5, (2, graph.n_edges)).tolist()
        found = orient(graph, k, demands, caps)
        edges, tails = (np.repeat(a, found.loads).tolist() for a in (graph.owners, graph.members))
        assert orientation_fault(graph, k, demands, caps, edges, tails) is None
        assert found.size == len(edges) == flow_value(graph, k, demands, caps)
        if not found.is_sparse:
            reason = overload(found, whole=True)
            assert overload_fault(graph, k, demands, caps, reason) is None
            assert reason.copies - reason.room == sum(demands) - found.size


@pytest.mark.parametrize("shape", ["random", "chain", "hub"])
def test_a_planted_orientation_is_found(shape):
    n, rng = 30_000, np.random.default_rng(1)
    tails = np.repeat(np.arange(n), 2)
    heads = {
        "random": (tails + rng.integers(1, n, 2 * n)) % n,
        "chain": (tails + np.tile([1, 2], n)) % n,
        "hub": np.where(tails < 2, 2, np.tile([0, 1], n)),
    }[shape]
    edges = rng.permutation(n)[np.column_stack([tails, heads])]
    assert orient(Hypergraph(rng.permutation(rng.permuted(edges, axis=1))), 2).is_tight


def test_maps_or_the_reason_that_there_are_none():
    seen = set()
    for seed in range(200):
        system = random_system(seed)
        graph, k = system.hypergraph, system.d - 1
        demands = graph.copies(system.d).tolist()
        result = decompose(orient(graph, k, demands))
        seen.add(type(result))
        if isinstance(result, Overload):
            assert overload_fault(graph, k, demands, demands, result) is None
            assert all(set(edge) <= set(result.vertices) for edge in result.edges)
        elif isinstance(result, Shortage):
            assert result.copies == system.n_constraints < system.n_unknowns == result.pebbles
        else:
            assert maps_fault(result, demands) is None
            for one_map in result.to_networkx():
                keys = [{key for *_, key in one_map.out_edges(v, keys=True)} for v in one_map]
                assert [len(own) for own in keys] == [1] * graph.n_vertices
    assert len(seen) == 3


def test_the_digraph_of_an_orientation_starts_at_the_tails():
    digraph = orient(Hypergraph([("a",), ("a", "b", "c"), ("c",)]), 1).to_networkx()
    assert set(digraph.edges()) == {("a", "a"), ("b", "a"), ("b", "c"), ("c", "c")}


def test_a_false_overload_is_rejected():
    triangle = Hypergraph([(0, 1), (1, 2), (0, 2)])
    for claim in Overload((0, 1, 2), triangle.edges, 3, 3), Overload((0,), triangle.edges, 3, 1):
        assert overload_fault(triangle, 1, [1] * 3, [1] * 3, claim)
