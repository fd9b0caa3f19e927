import networkx as nx
import numpy as np
import pytest

import pebblegame
from incidence import System
from pebblegame import Hypergraph, HypergraphError, PebbleGame

TRIANGLE = [(0, 1), (1, 2), (0, 2)]


@pytest.mark.parametrize("given", [TRIANGLE, nx.Graph(TRIANGLE), System(3, TRIANGLE)])
def test_functions_take_any_description_of_a_hypergraph(given):
    assert pebblegame.is_tight(given, 2, 3)
    assert pebblegame.orient(given, 1).is_tight
    assert pebblegame.find_labeling(given, 3) == pebblegame.Shortage(copies=3, pebbles=6)
    assert pebblegame.general_position(given, 4).holds
    assert len(pebblegame.modified_game(given, 4).accepted) == 6


@pytest.mark.parametrize("value", [2.5, 0, None, True])
@pytest.mark.parametrize(
    "name",
    ["orient", "is_sparse", "is_tight", "find_labeling", "general_position", "modified_game"],
)
def test_a_parameter_is_never_rounded(name, value):
    with pytest.raises(ValueError, match="must be a whole number"):
        getattr(pebblegame, name)(TRIANGLE, value)


def test_a_game_refuses_what_it_cannot_play():
    with pytest.raises(ValueError, match="l must be a whole number"):
        PebbleGame(range(3), 2, 1.5)
    with pytest.raises(ValueError, match="past the limit"):
        PebbleGame(range(3), 10**12)
    with pytest.raises(HypergraphError, match="list of vertices"):
        PebbleGame(3, 2)


def test_views_of_networkx_edges_are_read_as_pairs():
    multigraph = nx.MultiGraph([(2, 3), (3, 2), (4, 4)])
    assert Hypergraph(nx.Graph(TRIANGLE).edges) == Hypergraph(nx.Graph(TRIANGLE))
    assert Hypergraph(multigraph.edges) == Hypergraph([(2, 3), (4,)], weights=[2, 1])
    with pytest.raises(HypergraphError, match="give the graph itself"):
        Hypergraph(multigraph.edges(data="weight", default=7))


def test_weights_are_never_taken_from_keys():
    with pytest.raises(HypergraphError, match="in the order of the hyperedges"):
        Hypergraph([(0, 1), (1, 2)], weights={1: 2, 2: 5})
    assert Hypergraph([(0, 1)], weights=np.array(2)).weights.tolist() == [2]


def test_a_set_of_vertices_has_one_order():
    assert Hypergraph([], vertices={"b", 10, "a", 2}).vertices == (2, 10, "a", "b")
    assert Hypergraph([(2.0, 1.0)], vertices=range(3)).edges == ((2, 1),)
