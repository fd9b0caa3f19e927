"""Figures as they are measured: rounded affine pins between the vertices of a triangulation."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import Delaunay

from drplan.solving.budget import Budget
from drplan.solving.search import Search
from incidence import Framework, NoRealizationError, System, realizations, realize
from incidence.realization.problem import Problem
from incidence.rigidity.frameworks import random_framework, validate

PLACES = {"unit": (1, 0), "metres": (300, (500_000, 4_649_776)), "degrees": (0.01, (-82.3, 29.6))}


def mesh(n, seed, noise=1e-6):
    """A system without pins, its points in the unit square, and noisy pins."""
    rng = np.random.default_rng(seed)
    points = rng.random((n, 2))
    edges = sorted(
        {pair for t in Delaunay(points).simplices for pair in combinations(sorted(t), 2)}
    )
    ends, shares = points[np.array(edges)], rng.uniform(0.05, 0.95, (len(edges), 1))
    pins = shares * ends[:, 0] + (1 - shares) * ends[:, 1]
    bare = System(3, np.array(edges), vertices=range(n))
    return bare, points, pins + rng.uniform(-noise, noise, pins.shape)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_mesh_is_recovered(seed):
    bare, points, pins = mesh(1000, seed)
    found = realize(bare.with_pins(pins), tolerance=3e-6)
    assert np.median(np.abs(found.affine() - points)) < 1e-5
    assert np.abs(found.affine() - points).max() < 3 * found.error


def test_the_tolerance_that_is_advised_works():
    bare, _, pins = mesh(300, 0)
    with pytest.raises(NoRealizationError, match="raise the tolerance") as raised:
        realize(bare.with_pins(pins))
    assert not raised.value.complete
    assert not raised.value.pins
    advised = float(str(raised.value).split("within ")[1].split(";")[0])
    assert validate(realize(bare.with_pins(pins), tolerance=advised), advised)


def test_no_true_branch_is_dropped_among_thousands_of_spare_pins():
    rng = np.random.default_rng(0)
    points = rng.random((3003, 2))
    edges = [(v,) for v in range(3)] + [(u, v) for v in range(3, 3003) for u in range(3)]
    pins = np.array([points[list(edge)].mean(axis=0) for edge in edges])
    system = System(3, edges, pins=pins + rng.uniform(-1e-9, 1e-9, pins.shape))
    for seed in range(10):
        problem = Problem(system, seed, Budget(), 1e-9, None)
        assert next(Search(problem.solver).run(10), None) is not None


@pytest.mark.parametrize("seed", [1, 2])
def test_origin_and_unit_change_nothing(seed):
    bare, points, pins = mesh(12, seed, noise=1e-5)
    answers = []
    for unit, origin in PLACES.values():
        system = bare.with_pins(pins * unit + origin)
        found = realizations(system, tolerance=3e-5)
        only = min(found.real, key=lambda r: abs((r.affine() - origin) / unit - points).max())
        assert np.allclose((only.affine() - origin) / unit, points, atol=3 * only.error)
        strict = validate(Framework(system, points * unit + origin))
        assert strict.off_span[0].distance == strict.residual
        answers.append((found.n_real, only.residual, only.error, strict.residual))
    assert np.allclose(answers, answers[0], rtol=0.5, atol=0)


@pytest.mark.parametrize("place", PLACES)
def test_noisy_k7_is_globally_rigid_anywhere(place):
    rng, edges = np.random.default_rng(0), list(combinations(range(7), 2))
    points, (unit, origin) = rng.random((7, 2)), PLACES[place]
    pins = np.array([rng.dirichlet([3, 3]) @ points[list(edge)] for edge in edges]).round(6)
    found = realizations(System(3, edges, pins=pins * unit + origin), tolerance=2e-6)
    assert found.complete
    assert found.globally_rigid


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_one_blunder_among_noisy_pins_is_named(seed):
    bare, points, pins = mesh(15, seed, noise=1e-5)
    degrees = np.bincount(bare.hypergraph.members)
    wrong = max(range(bare.n_edges), key=lambda edge: degrees[list(bare.edges[edge])].min())
    (x, y) = np.subtract(*points[list(bare.edges[wrong])])
    pins[wrong] += 0.05 * np.array([-y, x]) / np.hypot(x, y)
    with pytest.raises(NoRealizationError) as raised:
        realize(bare.with_pins(pins), tolerance=3e-5)
    assert raised.value.pins == ((bare.edges[wrong], 0),)


def test_near_is_followed_in_a_flexible_system_with_rounded_spare_pins():
    edges = [*combinations(range(5), 2), (4, 5), (5, 6), (6, 7), (5, 7)]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        points = rng.random((8, 3))
        pins = np.array([rng.dirichlet([3, 3]) @ points[list(edge)] for edge in edges])
        found = realize(System(4, edges, pins=pins.round(5)), tolerance=2e-5, near=points)
        assert found.dof
        assert np.allclose(found.affine(), points, atol=0.01)


def test_digits_and_proofs_end_in_1_too():
    system = System(3, [(0,), (1,), (0, 2), (1, 2)], pins=[(7, 9), (11, 9), (8, 10), (10, 10)])
    for options in {"digits": 30}, {"certify": True, "exact": False}:
        assert realize(system, **options).coordinates[2].tolist() == pytest.approx([9, 11, 1])


def test_a_miss_below_a_loosely_placed_vertex_proves_nothing():
    strip = System(3, [(i - j, i) for i in range(40) for j in (1, 2, 3) if i >= j])
    system = random_framework(strip, seed=52).system
    rounded = system.with_pins(system.pins.round(4))
    assert validate(realize(rounded, tolerance=3e-4), 3e-4)
    found = realizations(rounded, tolerance=3e-4)
    assert found.n_real or not found.complete


def test_rounding_that_makes_the_selected_rows_degenerate_proves_nothing():
    points = np.array([(-3, 2), (2, 3), (0, 0), (0, 1), (0, 3), (-3, 0), (3, -1)])
    edges = [
        tuple(map(int, pair))
        for pair in [
            "01",
            "02",
            "03",
            "05",
            "06",
            "12",
            "13",
            "16",
            "23",
            "24",
            "25",
            "26",
            "34",
            "36",
            "46",
            "56",
        ]
    ]
    # Each pin's share of its edge's second end, in sixths.
    shares = np.array([2, 12, 4, -6, 3, 2, 3, 3, 12, 3, 4, 3, 3, 4, -6, -6])[:, None] / 6
    ends = points[np.array(edges)]
    system = System(3, edges, pins=((1 - shares) * ends[:, 0] + shares * ends[:, 1]).round(6))
    assert np.allclose(realize(system, tolerance=1e-6).affine(), points, atol=1e-4)
    (found,) = realizations(system, tolerance=1e-6).real
    assert np.allclose(found.affine(), points, atol=1e-4)


def test_a_few_pins_far_from_the_origin_lose_no_digits():
    pins = np.array([(4.7603, 77.7799), (98.0953, 84.2581), (85.1391, 35.2257)]) + np.array(
        [5e5, 4e6]
    )
    assert np.abs(realize(System(3, [(0,), (1,), (2,)], pins=pins)).affine() - pins).max() < 1e-8


def test_lines_that_are_parallel_within_the_tolerance_leave_the_list_open():
    pins = [(0, 0), (3, 1), (1, 0.333333), (2, 0.666667), (0, 4)]
    system = System(3, [(0,), (1,), (0, 2), (1, 2), (3,)], pins=pins)
    assert realizations(system).complete
    assert not realizations(system, tolerance=1e-6).complete


def test_near_is_followed_where_neighbours_lie_close_together():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        points, edges = rng.random((8, 2)), list(nx.random_regular_graph(4, 8, seed).edges)
        points[edges[0][0]] = points[edges[0][1]] + 1e-5 * rng.normal(size=2)
        pins = np.array([rng.dirichlet([3, 3]) @ points[list(edge)] for edge in edges])
        found = realize(System(3, edges, pins=pins, vertices=range(8)), near=points)
        assert np.allclose(found.affine(), points, atol=1e-6)


def test_the_tolerance_may_be_numpys_float():
    bare, _, pins = mesh(12, 1)
    assert realize(bare.with_pins(pins), tolerance=np.float64(1e-5)).residual < 1e-5
