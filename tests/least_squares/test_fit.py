from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import least_squares

from drplan.least_squares import coefficients, distances, fit, jacobian, solver, spectral_start
from drplan.least_squares.linearization import unit
from pebblegame.hypergraph import Hypergraph


def plant(edges, d, seed=0, noise=0.0, weights=None):
    rng = np.random.default_rng(seed)
    graph = Hypergraph(edges, weights)
    points = unit(rng.standard_normal((graph.n_vertices, d)))
    pins = [
        rng.standard_normal((weight, len(edge))) @ points[list(edge)]
        for edge, weight in zip(graph.edges, graph.weights, strict=True)
    ]
    pins = np.vstack(pins)
    return graph, pins + noise * rng.standard_normal(pins.shape), points


def residuals(graph, pins, points):
    """By LAPACK, pin after pin."""
    spans = [points[list(edge)] for edge in graph.edges]
    spans = [span for span, weight in zip(spans, graph.weights, strict=True) for _ in range(weight)]
    return np.array(
        [x - np.linalg.lstsq(span.T, x)[0] @ span for x, span in zip(pins, spans, strict=True)]
    )


MIXED = [(0,), (0, 1), (1, 2, 3), (0, 2, 4), (3, 4), (1, 4), (0, 1, 2, 3), (2, 3), (0, 3)]
WEIGHTS = [2, 1, 5, 2, 3, 1, 6, 2, 1]


def test_distances_and_coefficients_are_those_of_lapack():
    graph, pins, points = plant(MIXED, 5, noise=0.3, weights=WEIGHTS)
    points = points * np.arange(1, 6)[:, None]
    expected = residuals(graph, pins, points)
    relative = np.linalg.norm(expected, axis=1) / np.linalg.norm(pins, axis=1)
    assert distances(graph, pins, points)[0] == pytest.approx(relative)
    assert pins - coefficients(graph, pins, points) @ points == pytest.approx(expected)


def test_the_jacobian_gives_the_curvature_of_the_cost():
    graph, pins, points = plant(MIXED, 5, weights=WEIGHTS)
    matrix, charts = jacobian(graph, pins, points)
    move = 1e-6 * np.random.default_rng(1).standard_normal((5, 4))
    moved = points + np.einsum("vij,vj->vi", charts, move)
    cost = np.sum(residuals(graph, pins, moved) ** 2)
    assert np.sum((matrix @ move.ravel()) ** 2) == pytest.approx(cost, rel=1e-4, abs=0)


@pytest.mark.parametrize("path", ["tiny", "iterative", "dense", "sparse"])
def test_every_kind_of_step_reaches_the_minimum_of_scipy(path, monkeypatch):
    if path != "tiny":
        monkeypatch.setattr(solver, "TINY", 0)
    if path in ("dense", "sparse"):
        monkeypatch.setattr(solver, "factorization", lambda *_: path)
        monkeypatch.setattr(solver, "STALLS_BEFORE_FACTORING", 0)
    graph, pins, points = plant(MIXED, 5, noise=0.01, weights=WEIGHTS)
    fixed = np.arange(5) == 4

    def peer_residuals(x):
        return residuals(graph, pins, np.vstack([x.reshape(4, 5), points[4]])).ravel()

    peer = least_squares(peer_residuals, points[:4].ravel())
    found = fit(graph, pins, points, fixed=fixed)
    assert found.cost == pytest.approx(2 * peer.cost, rel=1e-6)
    assert found.positions[4] == pytest.approx(points[4], abs=1e-15)
    assert found.converged
    assert not found.exact


@pytest.mark.parametrize("seed", range(5))
def test_restarts_realize_k5(seed):
    graph, pins, _ = plant(list(combinations(range(5), 2)), 3, seed)
    found = fit(graph, unit(pins), tries=30, seed=seed)
    assert found.exact
    assert abs(residuals(graph, unit(pins), found.positions)).max() < 1e-11


def test_a_long_chain_is_refined_and_a_flexible_one_is_solved():
    n = 2000
    strip = [(0,), (1,), *((v, v - back) for v in range(2, n) for back in (1, 2))]
    graph, pins, points = plant(strip, 3)
    nudge = 1e-6 * np.random.default_rng(1).standard_normal(points.shape)
    assert fit(graph, unit(pins), points + nudge).exact
    graph, pins, _ = plant([(v, v + 1) for v in range(n)], 3)
    assert fit(graph, unit(pins)).exact


def test_coincident_points_are_never_exact():
    graph = Hypergraph([(0,), (1,), (0, 1)])
    found = fit(graph, np.ones((3, 3)), np.ones((2, 3)))
    assert found.residual < 1e-15
    assert not found.exact


def test_the_start_is_near_the_top_singular_vector():
    graph, pins, _ = plant([(0, v) for v in range(1, 60)], 10)
    top = np.linalg.svd(unit(pins))[2][0]
    assert abs(spectral_start(graph, pins)[0] @ top) > 0.99


def test_an_isolated_vertex_and_no_hyperedges():
    assert fit(Hypergraph([(0, 1)], vertices=range(3)), np.ones((1, 3))).exact
    assert fit(Hypergraph([], vertices=range(2)), np.ones((0, 3))).positions.shape == (2, 3)


@pytest.mark.parametrize(
    ("pins", "options", "cause"),
    [
        (np.ones((2, 3)), {}, "expected 1 pins"),
        (np.full((1, 3), np.nan), {}, "finite"),
        (np.ones((1, 3)), {"start": np.ones((3, 3))}, "shape"),
        (np.ones((1, 3)), {"fixed": [True, False]}, "needs a position"),
        (np.ones((1, 3)), {"tries": 0}, "at least 1"),
    ],
)
def test_bad_input(pins, options, cause):
    with pytest.raises(ValueError, match=cause):
        fit(Hypergraph([(0, 1)]), pins, **options)
