"""What cannot be made sure is not claimed: noisy pins, close roots, families, complex pins."""

from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from incidence import Framework, System, realizations, realize
from incidence.model.points import unit_rows
from incidence.realization import NoRealizationError
from tests.realization.systems import (
    CORNER,
    K5,
    TRIANGLE,
    assert_realizes,
    cycle,
    gap,
    planted,
    quadratic_triangle,
    strip,
    triangles,
    with_random_pins,
)

K6 = list(combinations(range(6), 2))


def noisy(edges, seed, noise):
    system, points = planted(3, edges, seed)
    errors = noise * np.random.default_rng(1).standard_normal(system.pins.shape)
    return system.with_pins(unit_rows(system.pins) + errors), points


@pytest.mark.parametrize(
    ("edges", "seed", "noise"),
    [
        (K6, 0, 1e-3),
        ([*strip(7), (2, 5)], 11404, 1e-5),
        ([*K5, (0, 4)], 10747, 1e-7),
        ([*cycle(4), (2, 5)], 578, 1e-4),
        ([*cycle(4), (0, 2)], 22364, 1e-6),
    ],
)
def test_the_error_of_a_noisy_fit_covers_the_planted_points(edges, seed, noise):
    """One spare pin can be nearly met by chance, however far the pins are off."""
    system, points = noisy(edges, seed, noise)
    found = realize(system, tolerance=10 * noise, near=points)
    assert gap(found.positions, points) < found.error < 1


def test_a_fit_between_two_merged_solutions_has_no_small_error():
    system, points = noisy([*triangles(2), (0, 3), (5, 7)], 3837, 1e-5)
    found = realize(system, tolerance=1e-4, near=points)
    assert 0.01 < gap(found.positions, points) < found.error


@pytest.mark.parametrize(
    ("edges", "seed", "noise"),
    [
        ([*triangles(2), (2, 8)], 363, 1e-4),
        ([*cycle(4), (1, 6)], 932, 1e-3),
        ([*strip(7), (1, 4)], 172, 1e-2),
        ([*K5, (1, 3), (0, 4)], 4441, 1e-3),
    ],
)
def test_a_noisy_fit_far_from_the_planted_points_is_not_called_the_only_one(edges, seed, noise):
    system, points = noisy(edges, seed, noise)
    found = realizations(system, tolerance=10 * noise)
    assert min(gap(one.positions, points) for one in found.real) > 0.1
    assert (found.complete, found.globally_rigid) == (False, None)


@pytest.mark.parametrize(
    ("edges", "seed", "noise"),
    [
        ([*K6, (2, 4), (1, 4)], 10349, 1e-4),
        ([*K5, (0, 1), (1, 3)], 2941, 1e-3),
        ([*TRIANGLE, (0, 5), (2, 5)], 8718, 1e-5),
    ],
)
def test_noise_that_moves_a_branch_far_does_not_rule_it_out(edges, seed, noise):
    system, points = noisy(edges, seed, noise)
    assert_realizes(Framework(system, points), 10 * noise)
    found = realizations(system, tolerance=10 * noise)
    assert found.n_real or not found.complete


@pytest.mark.parametrize("side", [1, -1])
def test_close_roots_are_told_apart_or_left_open(side):
    """The discriminant is t(t + 8), so there are two roots, and they are real below −8."""
    apart = realizations(quadratic_triangle(-8 - Fraction(side, 10**10)))
    assert (apart.n_complex, apart.n_real, apart.complete) == (2, 1 + side, True)
    close = realizations(quadratic_triangle(-8 - Fraction(side, 10**14)))
    assert (close.complete, close.globally_rigid) == (False, None)


@pytest.mark.parametrize("height", [0, Fraction(1, 10**13), Fraction(1, 10**30)])
def test_exact_pins_are_called_degenerate_only_with_a_proof(height):
    """Vertex 2 is on the line from vertex 0 through (1, height), so it is vertex 1 only for 0."""
    system = System(3, CORNER, pins=[(0, 0), (4, 0), (1, height), (2, 1)])
    assert realizations(system).n_real == bool(height)
    assert realizations(system, exact=False).complete == (not height)
    with pytest.raises(NoRealizationError) as raised:
        realize(system, exact=False)
    assert raised.value.complete == (not height)


def test_nearly_equal_exact_pins_leave_the_list_open():
    system, _ = planted(3, K5, whole=True)
    pins = system.pins.astype(object)
    pins[0] = pins[1] + [Fraction(1, 10**13), 0, 0]
    found = realizations(system.with_pins(pins))
    assert (found.n_complex, found.complete) == (5, False)


def test_the_pins_do_not_fix_a_member_of_a_family():
    for graph in K5, nx.circulant_graph(8, [1, 2]), nx.circulant_graph(10, [1, 2, 5]):
        system = with_random_pins(3, graph)
        assert realize(system.with_pins(system.pins * [1, 1, 0])).error == 1
    assert realize(System(3, CORNER, pins=[(0, 0), (4, 0), (1, 0), (2, 0)])).error == 1


@pytest.mark.parametrize("edges", [CORNER, TRIANGLE, K5])
def test_real_points_can_span_complex_pins(edges):
    system, points = planted(3, edges)
    n_real = realizations(system).n_real
    assert realizations(system.with_pins(1j * system.pins)).n_real == n_real
    assert realizations(system.with_pins(system.pins + 1e-10j)).n_real == 0
    pins = system.pins.astype(complex)
    pins[-1] += 1j * points[system.hypergraph.members_of(system.n_edges - 1)[0]]
    assert (
        min(gap(one.positions, points) for one in realizations(system.with_pins(pins)).real) < 1e-9
    )


def test_a_fit_from_a_random_start_beside_a_degenerate_family_is_no_realization():
    """In a block of this size least squares goes first. A Gröbner basis finds no solution."""
    edges = [(2, 4), (0, 2, 3), (0, 2, 3), (1, 4), (3, 4), (3, 4), (0, 1), (1, 2, 4), (0, 3)]
    pins = [(-1, 2, -1, 0), (1, -2, 0, 0), (-2, 0, -1, 0), (-2, -1, -2, -1), (-1, -2, -2, -2)]
    pins += [(1, 1, 2, 1), (2, 2, 2, 2), (2, 0, 0, 0), (-2, 0, -1, 1)]
    with pytest.raises(NoRealizationError):
        realize(System(4, edges, pins=pins, vertices=range(5)))
