"""Systems with a known answer, and an independent check of a realization."""

from itertools import combinations

import numpy as np

from incidence import System
from incidence.model.points import unit_rows

K5 = list(combinations(range(5), 2))
# A triangle whose vertices slide on three lines: one block, with two solutions.
TRIANGLE = [(0,), (1,), (2,), (3, 4), (4, 5), (3, 5), (0, 3), (1, 4), (2, 5)]
CORNER = [(0,), (1,), (0, 2), (1, 2)]


def planted(d, edges, seed=0, whole=False):
    """A system, and the positions from which its pins were made."""
    rng, system = np.random.default_rng(seed), System(d, edges)

    def draw(*size):
        if whole:
            return rng.integers(1, 1000, size) * rng.choice([-1, 1], size)
        return rng.standard_normal(size)

    points, graph = draw(system.n_vertices, d), system.hypergraph
    pins = [
        draw(weight, len(graph.members_of(edge))) @ points[graph.members_of(edge)]
        for edge, weight in enumerate(system.weights)
    ]
    return system.with_pins(np.vstack(pins)), points


def with_random_pins(d, edges, seed=0):
    system = System(d, edges)
    return system.with_pins(np.random.default_rng(seed).standard_normal((system.n_pins, d)))


def random_parents(n, seed=0, parents=2):
    rng = np.random.default_rng(seed)
    return [(int(u), v) for v in range(2, n) for u in rng.choice(v, min(parents, v), replace=False)]


def triangles(count, seed=0):
    """Each triangle hangs on three random earlier vertices."""
    rng, edges = np.random.default_rng(seed), [(0,), (1,), (2,)]
    for v in range(3, 3 * count + 3, 3):
        edges += [(v, v + 1), (v + 1, v + 2), (v, v + 2)]
        edges += [(int(u), v + i) for i, u in enumerate(rng.choice(v, 3, replace=False))]
    return edges


def cycle(n):
    """A cycle whose vertices slide on lines: one block, with two solutions."""
    ring = [(3 + i, 3 + (i + 1) % n) for i in range(n)]
    return [(0,), (1,), (2,), *ring, *((i % 3, 3 + i) for i in range(n))]


def strip(n, width=2):
    edges = [(v - j, v) for v in range(2, n) for j in range(1, min(width, v) + 1)]
    return [(0,), (1,), *edges]


def quadratic_triangle(t):
    """A triangle with the vertices (a, 0), (0, b) and one at infinity."""
    anchors = [(5, 0, 1), (0, 7, 1), (1, 3, 0)]
    on_lines = [(6, 0, 1), (0, 8, 1), (1, 5, 0)]
    # Through (1, 1): b = a/(a − 1). Parallel to (0, b)–(−1, t) is (a, 0)–(0, −4).
    return System(3, TRIANGLE, pins=[*anchors, (1, 1, 1), (-1, t, 1), (0, -4, 1), *on_lines])


def gap(one, other):
    """The largest sine between corresponding points."""
    one, other = unit_rows(np.asarray(one)), unit_rows(np.asarray(other))
    return np.linalg.norm(one - np.vecdot(other, one)[:, None] * other, axis=1).max()


def assert_realizes(found, tolerance=1e-9):
    """By singular values: each hyperedge is independent, and no longer so with any of its pins."""
    system = found.system
    for edge in range(system.n_edges):
        points = found.positions[system.hypergraph.members_of(edge)]
        assert np.linalg.svd(points)[1][-1] > 1e-9
        for pin in unit_rows(system.pins_of(edge)):
            assert np.linalg.svd(np.vstack([points, pin]))[1][-1] < tolerance
