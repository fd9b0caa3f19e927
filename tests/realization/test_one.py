"""One real realization."""

from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import incidence
from drplan.solving import strategy
from drplan.solving.budget import Budget
from incidence import System, realizations, realize
from incidence.model.points import unit_rows
from incidence.realization import NoRealizationError, candidates
from incidence.realization.problem import Problem
from incidence.realization.slicing import sliced_solutions
from tests.realization.systems import (
    CORNER,
    K5,
    assert_realizes,
    cycle,
    gap,
    planted,
    random_parents,
    strip,
    triangles,
    with_random_pins,
)


@pytest.mark.parametrize("patience", [1, strategy.PATIENCE])
def test_the_search_agrees_with_the_list(monkeypatch, patience):
    """Backtracking is complete, whether or not walks take turns with it."""
    monkeypatch.setattr(strategy, "PATIENCE", patience)
    answers = []
    for seed in range(20, 40):
        system = with_random_pins(3, triangles(5, seed), seed)
        answers.append(realizations(system).n_real)
        if answers[-1]:
            assert_realizes(realize(system))
        else:
            with pytest.raises(NoRealizationError, match="There is no real") as raised:
                realize(system)
            assert raised.value.complete
    assert 0 in answers
    assert any(0 < answer <= 8 for answer in answers)


def test_no_real_realization_of_a_large_block(cases):
    with pytest.raises(NoRealizationError, match="stopping rule") as raised:
        realize(incidence.load(cases / "realizations" / "d5_s2_n9.json"))
    assert raised.value.complete


def test_an_unfinished_search_claims_nothing():
    with pytest.raises(NoRealizationError, match="was found within") as raised:
        realize(with_random_pins(3, K5), time_limit=1e-9)
    assert not raised.value.complete


@pytest.mark.parametrize(
    ("d", "edges"),
    [
        (3, [(0,), (1,), *random_parents(500)]),
        (3, triangles(120)),
        (3, cycle(1000)),
        (4, nx.random_regular_graph(3, 50, seed=1)),
        (3, nx.random_regular_graph(4, 24, seed=1)),
        (4, nx.circular_ladder_graph(8)),
        (3, [(0,), (1,), *random_parents(300, parents=3)]),
        (3, strip(300, width=4)),
        (2, [(0,)]),
    ],
)
def test_planted_systems_are_realized(d, edges):
    found = realize(planted(d, edges)[0])
    assert found.is_real
    assert found.residual < 1e-9
    assert_realizes(found)


@pytest.mark.parametrize(
    ("d", "edges", "dof"),
    [
        (3, random_parents(500), 4),
        (3, nx.path_graph(50), 51),
        (3, [*K5, (0, 5), (5, 6)], 2),
        (3, [*K5[1:], (0, 5), (1, 5)], 1),
        (4, nx.from_graph6_bytes(b"EEzg"), 1),
        (5, [(0, 1, 2), (0, 1, 3), (1, 2, 3)], 10),
        (3, [edge for edge in triangles(40) if edge not in [(3, 4), (30, 31)]], 2),
    ],
)
def test_flexible_systems(d, edges, dof):
    found = realize(planted(d, edges)[0])
    assert found.dof == dof
    assert_realizes(found)


@pytest.mark.parametrize(("d", "edges"), [(3, triangles(8)[1:]), (4, [(0, 1), (1, 2), (0, 2)])])
def test_slices_alone_solve_a_flexible_system(d, edges):
    system = planted(d, edges)[0]
    problem = Problem(system, 0, Budget(threads=1), 1e-8, None)
    positions = next(sliced_solutions(problem, np.ones(system.n_vertices, bool)))
    assert_realizes(incidence.Framework(system, problem.frame.outward(positions)))


@pytest.mark.slow
@pytest.mark.parametrize("edges", [triangles(333), nx.random_regular_graph(4, 200, seed=1)])
def test_many_nonlinear_blocks_or_a_large_one(edges):
    assert_realizes(realize(planted(3, edges)[0], time_limit=None))


def test_vertices_with_no_pins():
    assert realize(System(3, [], vertices="ab")).dof == 4
    assert realize(System(3, [])).positions.shape == (0, 3)


def test_the_counterexample_has_no_realization_for_random_pins():
    with pytest.raises(NoRealizationError, match="Some pins may be wrong") as raised:
        realize(with_random_pins(4, nx.from_graph6_bytes(b"EEzg")))
    assert not raised.value.complete


def test_rounded_spare_pins_need_a_tolerance():
    system, points = planted(3, list(combinations(range(6), 2)))
    system = system.with_pins(system.pins.round(5))
    with pytest.raises(NoRealizationError, match="raise the tolerance"):
        realize(system)
    found = realize(system, tolerance=1e-4)
    assert gap(found.positions, points) < 10 * found.error < 1e-2


@pytest.mark.parametrize(
    ("edges", "seed"), [([*triangles(3), (0, 11)], 2), ([*K5, (0, 5), (1, 5), (2, 5)], 32)]
)
def test_rounding_that_makes_a_block_complex_proves_nothing(edges, seed):
    system, points = planted(3, edges, seed)
    system = system.with_pins(unit_rows(system.pins).round(3))
    found = realize(system, tolerance=1e-2)
    assert gap(found.positions, points) < 10 * found.error
    assert not realizations(system, tolerance=1e-2).complete


@pytest.mark.parametrize("wrong", [[0], [7], [20], [3, 17]])
def test_slightly_wrong_pins_are_named(wrong):
    system, _ = planted(3, list(combinations(range(8), 2)))
    pins = system.pins.copy()
    pins[wrong] += 1e-4
    with pytest.raises(NoRealizationError, match="raise the tolerance") as raised:
        realize(system.with_pins(pins))
    assert [pin.edge for pin in raised.value.pins] == [system.edges[i] for i in wrong]


@pytest.mark.parametrize("edges", [strip(6), strip(20), strip(30), triangles(10), K5])
def test_the_error_estimate_covers_the_true_error(edges):
    for seed in range(5):
        system, points = planted(3, edges, seed)
        found = realize(system, near=points)
        true = gap(found.positions, points)
        assert found.error / 1e4 < true + 1e-16
        assert true < 3 * found.error


def test_a_deep_strip_reports_its_error():
    system, points = planted(3, strip(70))
    found = realize(system)
    assert_realizes(found)
    assert gap(found.positions, points) > 1e-3
    assert found.error > 1e-3
    assert "only to the estimated error" in str(found)


@pytest.mark.parametrize(
    "edges",
    [strip(600), strip(600)[2:], [*K5, *((v - j, v) for v in range(5, 600) for j in (1, 2))]],
)
def test_a_strip_that_degenerates_is_solved_with_nudged_pins(edges):
    found = realize(planted(3, edges)[0])
    assert_realizes(found, 1e-8)
    assert 1e-11 < found.residual < 1e-8
    assert found.error > 1e-3


def test_a_strip_that_always_degenerates_gives_no_degenerate_point():
    with pytest.raises(NoRealizationError, match="degenerated") as raised:
        realize(with_random_pins(3, strip(3000)), time_limit=0.1)
    assert not raised.value.complete


@pytest.mark.parametrize("graph", [K5, nx.circulant_graph(8, [1, 2])])
def test_near_keeps_the_branch(graph):
    system, _ = planted(3, graph)
    moved = system.with_pins(system.pins + 1e-7)
    for before in realizations(system).real[:6]:
        assert gap(realize(moved, near=before).positions, before.positions) < 1e-3


def test_rational_pins_give_fractions():
    system = System(3, CORNER, pins=[(0, 0), (1, 0), (1, 2), ("1/2", "1/3")])
    assert realize(system).coordinates[2].tolist() == [Fraction(1, 4), Fraction(1, 2), 1]
    assert not realize(system, exact=False).is_exact


@pytest.mark.parametrize(
    ("d", "edges"),
    [
        # Doubles lose this planted solution by vertex 40.
        (3, strip(300)),
        (3, strip(30, width=3)),
        (3, [(0,), (1,), (0, 2), (1, 3), (2, 3), (2, 3)]),
        (4, list(combinations(range(4), 2))),
        (4, [(0,), (1,), (2,), (3, 4), (0, 3), (1, 4)]),
    ],
)
def test_exact_solutions_are_the_planted_ones(d, edges):
    system, points = planted(d, edges, whole=True)
    for found in realize(system), realizations(system).real[0]:
        assert found.is_exact
        assert (found.coordinates * points[:, -1:].astype(object) == points).all()


def test_too_many_digits_are_rounded():
    system = System(3, strip(25))
    found = realize(system.with_pins(np.random.default_rng(0).integers(-999, 999, (48, 3))))
    assert not found.is_exact
    assert "limit of digits" in found.notes[0]
    assert_realizes(found)


def test_bad_input():
    system = with_random_pins(3, K5)
    for bad, options, message in [
        (system.with_pins(None), {}, "no pins"),
        (system.with_pins(system.pins + 1j), {}, "complex"),
        (system.remove_pin((0, 1)), {"certify": True}, "flexible"),
        (system, {"near": [(1, 2, 3)]}, "5 points"),
        (system, {"digits": 0}, "digits"),
        (K5, {}, "expected a System"),
    ]:
        with pytest.raises(incidence.InputError, match=message):
            realize(bad, **options)


def test_a_path_that_ends_in_a_family_is_not_taken_for_a_complex_solution():
    """Vertex 3 slides along the line at infinity."""
    edges = [(4, 2), (4,), (1, 3), (3, 0), (3, 0), (3, 0), (1,), (4, 0)]
    at_infinity = [(-2, 1, 0), (4, -3, 0), (-1, 2, 0), (-4, 1, 0), (2, 2, 0)]
    pins = np.array([(1, -1, 3), (0, 0, -2), *at_infinity, (-2, 2, -2)], float)
    system = System(3, edges, pins=pins, vertices=range(5))
    for seed in range(5):
        assert_realizes(realize(system, seed=seed))


def test_a_fit_that_nears_a_degenerate_double_root_is_no_realization():
    pins = np.random.default_rng(213).integers(-1, 2, (11, 3)).astype(float)
    pins[~pins.any(axis=1)] = 1
    with pytest.raises(NoRealizationError, match="There is no real"):
        realize(System(3, cycle(4), pins=pins))


def test_nor_is_one_that_starts_on_a_branch_and_nears_a_degenerate_family():
    """A Gröbner basis shows that there is no realization, even a complex one."""
    edges = [*triangles(0), (3, 4), (4, 5), (3, 5), (1, 3), (2, 4), (0, 5)]
    edges += [(6, 7), (7, 8), (6, 8), (4, 6), (2, 7), (5, 8)]
    x = [-1, 1, 1, -1, 0, 1, -1, 1, 0, 0, 1, -1, 1, 0, 1]
    y = [1, 1, -1, 1, 1, -1, 0, -1, 1, 1, 1, -1, -1, 0, 0]
    z = [1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 0, -1, 0, 1, -1]
    with pytest.raises(NoRealizationError):
        realize(System(3, edges, pins=np.array([x, y, z], float).T))


def test_spare_pins_of_one_vertex_do_not_distort_the_coordinates():
    edges = [(3, 0), (2,), (2,), (2,), (2,), (2, 3, 0), (0,), (4, 3)]
    repeated = np.outer([1, 2, -3, -2], [1, 1, -1, 0])
    pins = np.array([(2, -1, -1, 0), *repeated, (-6, 1, 2, 0), (-2, 2, 0, 0), (0, 1, 5, -3)], float)
    assert_realizes(realize(System(4, edges, pins=pins, vertices=range(5))), 1e-12)


def test_pins_that_are_equal_but_for_rounding_do_not_distort_the_coordinates():
    pins = [
        [2.95128424991581, -2.649980652123274, 0.08966336157631294],
        [6.5504152586153905, -1.8156631761350355, -2.06511003838197],
        [-1.6834654546897516, 4.564450580061018, -1.1957235936742776],
        [1.2678187952260584, 1.9144699279377442, -1.1060602320979647],
        [4.2191030451418685, -0.7355107241855293, -1.0163968705216517],
        [5.90256849983162, -5.299961304246548, 0.17932672315262588],
        [-1.6939048631072406, -6.111165145905997, 2.8099822610330683],
    ]
    assert_realizes(
        realize(
            System(
                3,
                [(2,), (0, 1), (0, 2), (1, 3), (2, 3), (1, 2), (0, 3)],
                pins=pins,
                vertices=range(4),
            )
        ),
        1e-12,
    )


def test_rational_pins_with_a_family_give_a_rounded_member_and_no_proof():
    pins = [(1, 1, 0), (-1, 2, 0), (2, -2, 0), (0, -2, 0), (-1, 2, 0)]
    system = System(3, [(0, 1), (0, 1), (2,), (1, 2), (0, 2)], pins=pins, vertices=range(3))
    found = realize(system, certify=True)
    assert_realizes(found)
    assert not found.certified
    assert "not isolated" in found.notes[0]


def test_a_large_block_gets_new_starts_while_there_is_time(monkeypatch):
    for name in "FIRST_DESCENTS", "LAST_DESCENTS", "MAX_UNKNOWNS":
        monkeypatch.setattr(f"drplan.solving.options.{name}", 0)
    monkeypatch.setattr(candidates, "WHOLE_TRIES", 1)
    monkeypatch.setattr(candidates, "SMALL_CORE", 0)
    rounds, once = [], candidates._candidates
    monkeypatch.setattr(candidates, "_candidates", lambda *args: rounds.append(1) or once(*args))
    for seed in range(4):
        system = planted(4, nx.random_regular_graph(3, 14, seed).edges, seed)[0]
        assert_realizes(realize(system))
    assert len(rounds) > 4
