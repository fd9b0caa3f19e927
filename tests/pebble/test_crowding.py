import random

import networkx as nx
import pytest

from incidence import System
from pebblegame import Hypergraph, crowding, general_position
from pebblegame.checkers import crowding_fault
from tests.oracles import in_general_position, random_system, weighted_edges


@pytest.mark.parametrize(("steps", "trials"), [(crowding.BASE_STEPS, 500), (-(10**9), 60)])
def test_search_and_programme_agree_with_enumeration(monkeypatch, steps, trials):
    monkeypatch.setattr(crowding, "BASE_STEPS", steps)
    answers = set()
    for seed in range(trials):
        system = random_system(seed, (3, 4, 5, 6, 7, 8), 9, fill=0.4 + seed % 4 / 5)
        found = general_position(system.hypergraph, system.d)
        assert found.holds is in_general_position(system)
        assert found.holds or crowding_fault(system.hypergraph, system.d, found.crowded) is None
        answers.add(found.holds)
    assert answers == {True, False}


def test_a_crowded_set_need_not_be_dense_at_any_vertex():
    dumbbell = Hypergraph(nx.barbell_graph(3, 2))
    assert general_position(dumbbell, 8).holds
    assert len(general_position(dumbbell, 9).crowded) == 8


def test_large_hyperedges_are_searched_whole(monkeypatch):
    monkeypatch.setattr(crowding, "BASE_STEPS", 10**7)
    draw = random.Random(0)
    edges = [draw.sample(range(200), 5) for _ in range(250)]
    assert general_position(Hypergraph(edges), 20).holds
    planted = Hypergraph(edges + [draw.sample(range(19), 5) for _ in range(20)])
    assert crowding_fault(planted, 20, general_position(planted, 20).crowded) is None


def test_a_hub_is_searched_once():
    assert general_position(Hypergraph(nx.star_graph(50_000)), 7).holds


def test_past_both_limits_nothing_is_claimed(monkeypatch):
    monkeypatch.setattr(crowding, "BASE_STEPS", -(10**9))
    assert general_position(Hypergraph(nx.circular_ladder_graph(150)), 5).holds is None


def test_interchangeable_vertices_do_not_exhaust_the_search(monkeypatch):
    monkeypatch.setattr(crowding, "BASE_STEPS", 0)
    book = Hypergraph(nx.complete_bipartite_graph(2, 2000))
    assert general_position(book, 5).holds
    assert general_position(book, 6).holds is False


def test_dropping_spare_twins_changes_no_answer():
    dropped = 0
    for seed in range(150):
        base = random_system(seed, (3, 4, 5), 4, fill=0.5)
        star = [(edge, weight) for edge, weight in weighted_edges(base) if 0 in edge]
        copies = [
            ([vertex or twin for vertex in edge], weight + (twin == 8 and seed % 2))
            for twin in range(4, 9)
            for edge, weight in star
        ]
        edges, weights = zip(*weighted_edges(base), *copies, strict=True)
        system = System(base.d, edges, weights=weights)
        spare = crowding._spare_twins(system.hypergraph, system.d - 1)
        rest = system.subsystem(system.hypergraph.labels((~spare).nonzero()[0]))
        assert in_general_position(rest) == in_general_position(system)
        dropped += spare.sum()
    assert dropped > 150
