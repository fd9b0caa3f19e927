"""The map that spreads rounded points: units, crowds and flat sets."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from incidence import System, realizations, realize
from incidence.errors import LimitError
from incidence.model import Framework
from incidence.rigidity.frameworks import (
    analyse,
    pin_findings,
    random_framework,
    validate,
)


@pytest.mark.parametrize("unit", [1e-200, 1e-13, 1e13, 1e20, 1e200])
def test_the_unit_of_affine_coordinates_does_not_matter(unit):
    points = np.random.default_rng(1).normal(size=(4, 3)) * [[0], [unit], [unit], [unit]]
    k4 = System(4, nx.complete_graph(4))
    pins = [t * points[u] + (1 - t) * points[v] for t, (u, v) in enumerate(k4.edges, 2)]
    for framework in Framework(k4.with_pins(pins), points), random_framework(k4, positions=points):
        assert analyse(framework).rank == 12
        assert validate(framework)
    (found,) = realizations(k4.with_pins(pins)).real
    assert np.allclose(found.affine() / unit, points / unit)
    (found,) = realizations(System(4, [(0,), (1,), (0, 1)], pins=[*points[:2], pins[0]])).real
    assert np.allclose(found.affine() / unit, points[:2] / unit)


@pytest.mark.parametrize(("decimals", "tolerance"), [(3, 1e-2), (6, 1e-5), (9, None)])
def test_rounding_is_not_enlarged_where_most_pins_lie_on_a_line(decimals, tolerance):
    corners = np.array([(0, 0), (12, 4), (4, 8)])
    line = np.arange(1, 12)[:, None] * [1, 1 / 3]
    pins = [line.round(decimals), [(1, 2), (3, 6)], [(6, 7), (10, 5)]]
    triangle = System(3, [(0, 1), (0, 2), (1, 2)], pins=pins)
    findings = pin_findings(triangle, tolerance)
    assert not findings.overfull
    assert [span.dimension for span in findings.dependent] == [2]
    least, most = analyse(Framework(triangle, corners), tolerance=tolerance).rank_bounds
    # Three decimals are too few for a clear gap.
    assert most == 6
    assert least == 6 or decimals == 3
    path = System(3, [(0,), (1,), (2,), (0, 1), (1, 2)], pins=pins[0][[0, 4, 9, 1, 6]])
    found = realize(path, tolerance=tolerance or 1e-8)
    assert np.allclose(found.affine(), line[[0, 4, 9]], atol=10.0 ** (1 - decimals))


def test_a_crowded_hyperedge_is_called_degenerate_only_if_it_is_so_as_given():
    system, refused = System(4, list(combinations(range(8), 3))), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(8, 4))
        points[3:] = points[3] + 1e-7 * points[3:]
        left, right = np.linalg.qr(rng.normal(size=(2, 4, 4)))[0]
        framework = random_framework(system, positions=points @ left * 0.01 ** np.arange(4) @ right)
        try:
            faults = validate(framework).degenerate
        except LimitError:
            refused += 1
            continue
        for fault in faults:
            assert np.linalg.svd(framework.coordinates[list(fault.edge)])[1][-1] < 1e-12
    assert refused


@pytest.mark.parametrize("seed", [8, 9, 78, 138, 199])
def test_points_in_nested_subspaces_lose_no_digits_to_spreading(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(10, 3)) @ rng.normal(size=(3, 6))
    points[-2:] = rng.normal(size=(2, 6))
    system = System(6, [(0, 1, 2)], weights=3, vertices=range(10))
    framework = random_framework(system, seed, positions=points)
    assert validate(framework).tolerance == pytest.approx(1e-8)
    assert analyse(framework).rank == 9
