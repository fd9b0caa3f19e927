"""Rounded pins are judged in the figure's own shape, however thin it is."""

from itertools import combinations

import numpy as np
import pytest

from incidence import Framework, System, realizations, realize
from incidence.rigidity.frameworks import analyse, pin_findings, validate
from tests.realization.test_measured import mesh

SHAPES = {
    "triangle": (3, list(combinations(range(3), 2)), [20, 2, 2]),
    "k6": (3, list(combinations(range(6), 2)), [1] * 15),
    "k5 in space": (4, list(combinations(range(5), 2)), [1] * 10),
    "path": (3, [(0, 1), (1, 2), (2, 3)], [5, 3, 1]),
}


def thin_figure(shape, seed):
    """Affine points in a tilted box of about 2 by 0.02, and pins between them."""
    d, edges, weights = SHAPES[shape]
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (np.max(edges) + 1, d - 1)) * [*[1] * (d - 2), 0.01]
    points = points @ np.linalg.qr(rng.normal(size=(d - 1, d - 1)))[0] if seed % 2 else points
    shares = [rng.dirichlet([1, 1], weight) for weight in weights]
    pins = np.vstack([b @ points[list(edge)] for b, edge in zip(shares, edges, strict=True)])
    return System(d, edges, weights=weights, vertices=range(len(points))), points, pins


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("decimals", "tolerance"), [(6, 1e-5), (9, 1e-8)])
def test_rounding_within_the_tolerance_is_accepted(shape, decimals, tolerance):
    for seed in range(4):
        bare, points, pins = thin_figure(shape, seed)
        system = bare.with_pins(pins.round(decimals))
        assert not pin_findings(system, tolerance).overfull
        assert validate(Framework(system, points.round(decimals)), tolerance)
        found = realize(system, tolerance=tolerance)
        assert found.residual <= tolerance
        assert validate(found, tolerance)
        if shape != "path":
            assert np.abs(found.affine() - points).max() <= 6 * found.error


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_tolerance_is_a_distance_over_the_diameter(unit):
    ends = (np.array([(0, 0), (10, 0.01), (5, -0.01)]) + 70) * unit
    pins = ends[[0, 1, 0, 2]]
    pins[2, 1] += 1e-4 * unit
    system = System(3, [(0, 1), (0, 2)], weights=2).with_pins(pins)
    assert validate(Framework(system, ends)).residual == pytest.approx(1e-5, rel=0.6)
    assert validate(Framework(system, ends), 2e-5)
    assert not validate(Framework(system, ends), 3e-6)


def test_a_pin_well_past_the_tolerance_is_refused_and_the_advice_works():
    bare, _, pins = thin_figure("triangle", 0)
    pins[5, 1] += 1e-5
    system = bare.with_pins(pins)
    findings = pin_findings(system)
    assert [span.edge for span in findings.overfull] == [(0, 1)]
    assert "raise the tolerance" in str(findings)
    assert not pin_findings(system, 1.1 * findings.excess).overfull
    none = realizations(system)
    assert none.complete
    assert none.disagreeing == (((0, 1), 5),)


def test_axes_in_different_units_leave_one_realization_of_exact_doubles():
    bare, points, pins = thin_figure("k6", 2)
    found = realizations(bare.with_pins(pins * [1e4, 1e-3]))
    assert found.complete
    (only,) = found.real
    assert np.allclose(only.coordinates, np.c_[points * [1e4, 1e-3], np.ones(6)], atol=0)


def test_the_closest_of_several_loose_fits_is_returned():
    several = 0
    for seed in range(6):
        bare, points, pins = thin_figure("k6", seed)
        system = bare.with_pins(pins.round(6))
        several += realizations(system, tolerance=1e-3).n_real > 1
        assert np.allclose(realize(system, tolerance=1e-3).affine(), points, atol=0.02)
    assert several


def test_too_few_digits_leave_the_rank_of_a_large_framework_undecided():
    bare, points, pins = mesh(1000, 0, noise=1e-5)
    analysis = analyse(Framework(bare.with_pins(pins), points), tolerance=1e-4)
    assert analysis.rank is None
    assert analysis.rank_bounds[1] == 2000


def test_rounding_across_a_flat_figure_proves_nothing():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        points, edges = rng.random((3, 3)) * [1, 1, 0.01], [(0, 1), (1, 2), (0, 2)]
        pins = [(rng.dirichlet([3, 3], 2) @ points[list(edge)]).round(6) for edge in edges]
        assert realize(System(4, edges, pins=pins), tolerance=2e-6).residual < 2e-6
