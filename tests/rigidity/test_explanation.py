from itertools import combinations, combinations_with_replacement, product

import networkx as nx
import numpy as np
import pytest

from incidence import System, check, explain, repair
from incidence.rigidity import (
    addition,
    choice,
    dependent_pins,
    generic,
    pins_to_add,
    pins_to_remove,
)
from tests.oracles import few_then_many, random_system, slow_rank


def graph(d, graph6):
    return System(d, nx.from_graph6_bytes(graph6.encode()))


def edited(system, remove=(), add=()):
    for edge, count in remove:
        for _ in range(count):
            system = system.remove_pin(edge)
    for edge, count in add:
        system = system.add_edge(edge, count)
    return system


def is_independent(system):
    return slow_rank(system) == system.n_constraints


def is_minimally_rigid(system):
    return system.n_constraints == system.n_unknowns and is_independent(system)


@few_then_many(100, 250)
def test_dependent_sets_are_dependent_and_minimal(trials):
    kinds = set()
    for seed in range(trials):
        system = random_system(seed, most_vertices=8)
        if seed % 2:
            system = System(system.d, system.edges)
        found = dependent_pins(system, seed)
        assert (found is None) == is_independent(system)
        if found:
            part = System(system.d, [edge for edge, count in found.pins for _ in range(count)])
            assert all(system.weights[system.hypergraph.find(e)] >= n for e, n in found.pins)
            assert slow_rank(part) == found.rank < part.n_constraints
            assert all(is_independent(part.remove_pin(edge)) for edge in part.edges)
            kinds.add(found.by_counts)
    assert kinds == {True, False}


def test_too_many_pins_in_a_span_are_a_count_too():
    explanation = explain(
        System(5, [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)], weights=[2, 1, 1, 1])
    )
    assert explanation.dependent.by_counts
    assert "{0, 1, 2, 3} has dimension 4 and holds 5 pins" in explanation.cause


def test_a_repair_does_not_add_a_pin_that_it_removes(monkeypatch):
    kept = np.array([0, 2, 2])
    monkeypatch.setattr("incidence.rigidity.repairs._independent_pins", lambda *_: (kept, []))
    found = repair(System(3, [(1, 0), (1, 2), (0, 2)], weights=[3, 2, 2]))
    assert (found.remove, found.add) == ((((1, 0), 1),), ())


def test_a_dependence_that_no_count_shows_is_found_inside_a_large_system():
    both = nx.disjoint_union(
        nx.random_regular_graph(3, 200, seed=1), nx.complete_bipartite_graph(2, 5)
    )
    explanation = explain(System(4, both))
    assert explanation.dependent.system.vertices == tuple(range(200, 207))
    assert not explanation.dependent.by_counts
    assert explanation.rigid_part[:200] == tuple(range(200))
    assert explanation.moving


def test_removal_is_possible_exactly_when_enumeration_finds_one():
    answers = set()
    for seed in range(120):
        system = random_system(seed, (3, 4, 5), most_vertices=5, fill=1.1)
        rank = slow_rank(system)
        if system.n_pins > 11:
            continue
        choices = map(system.with_weights, product(*(range(m + 1) for m in system.weights)))
        expected = any(part.n_constraints == rank and is_independent(part) for part in choices)
        found = pins_to_remove(system, seed)
        assert found.possible is expected
        if expected:
            rest = edited(system, remove=found.pins)
            assert slow_rank(rest) == rest.n_constraints == rank
        answers.add(expected)
    assert answers == {True, False}


def test_addition_is_possible_exactly_when_enumeration_finds_one():
    answers = set()
    for seed in range(80):
        system = random_system(seed, (3, 4, 5), most_vertices=4, fill=0.55)
        size, dof = len(system.edges[0]), system.n_unknowns - slow_rank(system)
        n_pins, left_over = divmod(dof, system.d - size)
        choices = combinations_with_replacement(combinations(system.vertices, size), n_pins)
        expected = not left_over and any(
            slow_rank(edited(system, add=[(edge, 1) for edge in edges])) == system.n_unknowns
            for edges in choices
        )
        found = pins_to_add(system, [size], seed)
        assert found.possible is expected
        if expected:
            whole = edited(system, add=found.pins)
            assert slow_rank(whole) == system.n_unknowns
            assert whole.n_constraints == system.n_constraints + dof
        answers.add(expected)
    assert answers == {True, False}


def test_removal_finds_the_subsystem_that_a_greedy_choice_misses():
    system = graph(4, "ETzg")
    stuck = [e for e in system.edges if not is_independent(system.remove_pin(e))]
    assert stuck
    assert is_minimally_rigid(edited(system, remove=pins_to_remove(system).pins))


def test_the_wheel_has_no_minimally_rigid_subsystem_but_has_a_repair():
    wheel = System(4, nx.wheel_graph(5))
    found = repair(wheel)
    assert "impossible" in found.notes[0]
    assert is_minimally_rigid(edited(wheel, found.remove, found.add))


def test_repairs_give_minimally_rigid_systems():
    for seed in range(120):
        system = random_system(seed)
        found = repair(system, seed)
        assert is_minimally_rigid(found.system)
        assert is_minimally_rigid(edited(system, found.remove, found.add))


@pytest.mark.parametrize(("d", "n"), [(3, 2), (4, 3), (5, 3)])
def test_on_fewer_than_d_vertices_only_single_pins_are_minimally_rigid(d, n):
    edges = [edge for size in range(1, n + 1) for edge in combinations(range(n), size)]
    choices = (c for m in range(1, 7) for c in combinations_with_replacement(edges, m))
    tight = (c for c in choices if sum(d - len(edge) for edge in c) == (d - 1) * n)
    [only] = [c for c in tight if is_minimally_rigid(System(d, c, vertices=range(n)))]
    assert repair(System(d, [range(n)])).system.edges == only


@pytest.mark.parametrize(
    ("d", "shape", "most_added"),
    [
        (4, nx.complete_graph(24), 4),
        (4, nx.grid_2d_graph(10, 10), 8),
        (5, nx.grid_2d_graph(9, 9), 12),
        (4, nx.path_graph(80), 41),
        (4, nx.complete_bipartite_graph(2, 40), 45),
    ],
)
def test_systems_past_the_dense_limit_are_repaired_too(monkeypatch, d, shape, most_added):
    monkeypatch.setattr(choice, "MAX_DIMENSION", 25)
    monkeypatch.setattr(addition, "FEW_DEGREES", 20)
    system = System(d, shape)
    found = repair(system)
    assert is_minimally_rigid(edited(system, found.remove, found.add))
    assert sum(count for _, count in found.add) <= most_added


@pytest.mark.parametrize(
    ("d", "degree", "n"), [(3, 3, 5000), (3, 5, 5000), (4, 2, 150), (4, 4, 150)]
)
def test_larger_graphs_are_repaired_with_edges_alone(d, degree, n):
    found = repair(System(d, nx.random_regular_graph(degree, n, seed=0)))
    assert found.system.edges_by_size.keys() == {2}
    assert not (found.remove and found.add)


@pytest.mark.parametrize("size", [1, 4])
def test_pins_added_in_bulk_may_take_all_the_freedom(monkeypatch, size):
    monkeypatch.setattr(addition, "MAX_CANDIDATES", 0)
    monkeypatch.setattr(addition, "FEW_DEGREES", 0)
    system = System(5, [(vertex,) for vertex in range(5)], vertices=range(8))
    result = edited(system, add=pins_to_add(system, size).pins)
    assert slow_rank(result) == result.n_constraints == result.n_unknowns


def test_past_the_limit_nothing_is_claimed(monkeypatch):
    monkeypatch.setattr(choice, "MAX_DIMENSION", 1)
    found = pins_to_add(System(4, nx.cycle_graph(6)))
    assert found.possible is None
    assert "past the limit" in found.reason


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        (System(3, [(0, 1)], weights=3), "general position"),
        (System(3, nx.complete_graph(6)), "constraints for"),
        (System(3, nx.star_graph(3), weights=2), "room for 5 of their 6"),
        (graph(4, "EEzg"), "No count"),
    ],
)
def test_the_cause_names_the_count_that_fails(system, cause):
    assert cause in explain(system).cause


def test_the_rigid_part_says_how_sure_it_is():
    # Two lines that meet fix vertex 0, which is in no rigid subsystem.
    lines = explain(System(4, [(0, 1), (0, 2)], weights=2))
    assert lines.rigid_part == (0,)
    assert 0 < lines.error_bound == lines.to_json()["error_bound"] < 2e-12
    assert "Rigid part:  {0} (error probability under" in str(lines)
    pinned = explain(System(4, [(0,), (0, 1)]))
    assert (pinned.rigid_part, pinned.error_bound) == ((0,), 0)


def test_a_minimally_rigid_verdict_is_explained_with_no_further_rank(monkeypatch):
    system = System(4, nx.complete_graph(4))
    expected, verdict = explain(system), check(system)
    monkeypatch.delattr(generic, "Factorization")
    assert explain(verdict) == expected


@pytest.mark.parametrize("n", [150, pytest.param(20_000, marks=pytest.mark.slow)])
def test_a_heavily_dependent_ring_has_a_minimal_dependent_set(n):
    part = dependent_pins(System(4, nx.circulant_graph(n, [1, 2]))).system
    assert not is_independent(part)
    assert all(is_independent(part.remove_pin(edge)) for edge in part.edges)
