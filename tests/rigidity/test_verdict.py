import re

import networkx as nx
import numpy as np
import pytest

import incidence
from incidence import System, check
from incidence.errors import LimitError
from incidence.rigidity import fixed_vertices, generic_rank, independent_rows, theorem12
from incidence.rigidity.frameworks import random_framework
from incidence.rigidity.generic import GenericMatrix
from incidence.rigidity.modular import markowitz, matrix
from pebblegame import crowding
from tests.oracles import (
    all_graphs,
    few_then_many,
    in_general_position,
    is_sparse_by_subsets,
    random_system,
    slow_rank,
    weighted_edges,
)

COUNTEREXAMPLES = ["E?~w", "ECzw", "EEjw", "EEzg", "EQjw"]


def test_every_known_verdict(cases):
    systems = list(incidence.load_all(cases / "verdicts.jsonl"))
    assert len(systems) == 107
    for system in systems:
        expected, found = system.metadata["expected"], check(system).to_json()
        assert {key: found[key] for key in expected} == expected
        assert found["error_bound"] < 1e-12


@pytest.mark.parametrize(
    ("d", "n", "expected"),
    [
        (3, 5, (1, 1, 1)),
        (3, 6, (5, 5, 5)),
        (3, 7, (59, 59, 59)),
        pytest.param(3, 8, (1106, 1106, 1106), marks=pytest.mark.slow),
        (4, 4, (1, 1, 1)),
        (4, 6, (15, 15, 10)),
        (4, 8, (496, 496, 366)),
        (5, 6, (11, 6, 3)),
        pytest.param(6, 8, (72, 36, 16), marks=pytest.mark.slow),
    ],
)
def test_simple_graphs_that_pass_the_counts_the_theorem_and_the_rank(d, n, expected):
    graphs = all_graphs(n, (d - 1) * n // (d - 2))
    verdicts = [check(System(d, edges, vertices=range(n))) for edges in graphs]
    answers = [(v.theorem12.counts, v.theorem12.holds, v.minimally_rigid) for v in verdicts]
    assert tuple(map(sum, zip(*answers, strict=True))) == expected


@pytest.mark.parametrize("graph6", COUNTEREXAMPLES)
def test_the_output_says_where_the_theorem_is_wrong(graph6):
    verdict = check(System(4, nx.from_graph6_bytes(graph6.encode())))
    assert (verdict.theorem12.holds, verdict.rigid) == (True, False)
    assert 0 < verdict.error_bound < 1e-12
    assert "Theorem 12 is wrong here" in str(verdict)


@few_then_many(120, 400)
def test_random_systems_against_a_slow_rank_and_enumeration(trials):
    for seed in range(trials):
        system = random_system(seed)
        d, verdict = system.d, check(system, seed)
        assert verdict.rank == slow_rank(system) == independent_rows(system).sum()
        copies = [(edge, m * (d - len(edge))) for edge, m in weighted_edges(system)]
        tight = system.n_constraints == system.n_unknowns
        counts = tight and is_sparse_by_subsets(system.vertices, copies, d - 1)
        assert verdict.theorem12.counts == counts
        assert verdict.theorem12.general_position == in_general_position(system)
        assert verdict.theorem12 == theorem12(system)
        assert verdict.theorem12.holds or not verdict.minimally_rigid
        if d <= 3 or verdict.rigid or verdict.independent:
            assert verdict.error_bound == 0


def test_elimination_agrees_with_the_pebble_game_in_the_plane():
    for seed in range(30):
        system = random_system(seed, (3,), most_vertices=300)
        assert GenericMatrix(system, np.random.default_rng(seed)).rank() == check(system).rank


@few_then_many(3, 12)
def test_middling_systems_against_the_slow_rank(trials):
    for seed in range(trials):
        system = random_system(seed, (4, 5), most_vertices=50)
        assert generic_rank(system).rank == slow_rank(system)


def test_a_vertex_is_fixed_when_pinning_it_adds_no_rank():
    for seed in range(80):
        system = random_system(seed, fill=0.8)
        rank = slow_rank(system)
        expected = [slow_rank(system.add_edge([v])) == rank for v in system.vertices]
        assert fixed_vertices(system).tolist() == expected


def test_hidden_deficiencies_add_up_in_a_large_system():
    rigid = nx.random_regular_graph(3, 400, seed=1)
    parts = [rigid, *[nx.from_graph6_bytes(b"EEzg")] * 200]
    verdict = check(System(4, nx.disjoint_union_all(parts)), error=1e-30)
    assert (verdict.dof, verdict.redundancy) == (200, 200)
    assert 0 < verdict.error_bound < 1e-30


def test_the_smallest_systems():
    assert check(System(4, [])).minimally_rigid
    assert check(System(4, [], vertices="ab")).dof == 6
    assert check(System(4, [(0, 1)], weights=10**9)).redundancy == 2 * 10**9 - 4


def test_fill_in_ends_the_sparse_phase_and_a_core_past_the_limit_is_refused(monkeypatch):
    system = System(4, nx.random_regular_graph(3, 1000, seed=0))

    def core_order():
        with pytest.raises(LimitError, match="past the limit") as refusal:
            check(system)
        return int(re.search(r"dense ([\d,]+)", str(refusal.value))[1].replace(",", ""))

    monkeypatch.setattr(matrix, "UPDATES_BETWEEN_PAUSES", 1000)
    with monkeypatch.context() as limited:
        limited.setattr(matrix, "MAX_CORE_ENTRIES", 1000)
        usual = core_order()
        monkeypatch.setattr(matrix, "MAX_FILL", -20_000)
        assert core_order() > usual
    assert check(system).minimally_rigid


def test_an_independent_system_is_in_general_position_past_the_search(monkeypatch):
    monkeypatch.setattr(crowding, "BASE_STEPS", -(10**9))
    system = System(4, nx.random_regular_graph(3, 300, seed=0)).add_edge([0, "a", "b"])
    assert theorem12(system).general_position is None
    assert check(system).theorem12.general_position is True


def test_no_long_row_is_carried_round_a_flexible_ring(monkeypatch):
    calls = []
    eliminate = markowitz.eliminate
    monkeypatch.setattr(markowitz, "eliminate", lambda *a: calls.append(0) or eliminate(*a))
    assert check(System(4, [(v, (v + 1) % 20_000) for v in range(20_000)])).independent
    # It pauses after a fixed number of updates, and would do so twenty times.
    assert len(calls) < 5


def test_an_overconstrained_grid_is_ranked_with_little_fill(monkeypatch):
    monkeypatch.setattr(matrix, "MAX_ENTRIES", 1_000_000)
    # The cheapest pivots alone pass this limit, and take quadratic time.
    assert check(System(4, nx.grid_2d_graph(110, 110))).rigid


def test_a_verdict_is_true_when_it_is_minimally_rigid():
    triangle = [(0, 1), (1, 2), (0, 2)]
    assert [bool(check(System(3, triangle, weights=m))) for m in (1, 2, 3)] == [False, True, False]


@pytest.mark.parametrize(
    "system",
    [System(4096, [range(4095)]), System(4096, [(v, v + 1) for v in range(40_000)], weights=2)],
)
def test_a_huge_matrix_is_refused_before_any_work(system):
    with pytest.raises(LimitError, match="past the limit"):
        check(system)


def test_isolated_vertices_add_freedom_and_no_rank():
    verdict = check(System(6, [(0, 1), (1, 2)], vertices=range(1000)))
    assert (verdict.rank, verdict.dof) == (8, 4992)


@pytest.mark.parametrize("function", [fixed_vertices, generic_rank, independent_rows, theorem12])
def test_a_framework_stands_for_its_system_and_a_bare_graph_is_refused(function):
    system = System(4, nx.wheel_graph(5))
    assert np.array_equal(function(random_framework(system)), function(system))
    with pytest.raises(incidence.InputError, match="expected a System"):
        function(nx.wheel_graph(5))
