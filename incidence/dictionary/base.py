"""Stage 1 of Corollary 15: a small rigid hypergraph H0, and a real framework of it."""

from collections.abc import Iterator
from functools import lru_cache
from math import comb, gcd
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from drplan.least_squares import coefficients, fit
from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.bounds import least_atoms
from incidence.model import System
from incidence.rigidity import generic_rank
from pebblegame.arrays import Ints
from pebblegame.game import PebbleGame
from pebblegame.hypergraph import Hypergraph

# Larger bases seldom have a real framework that least squares finds.
MAX_UNKNOWNS = 130
DESIGNS = 4
# Past this dimension the search for a base is cut short, as a few more atoms will do.
LAST_EXACT_DIMENSION = 6
ATTEMPTS, ATTEMPTS_BEYOND = 300, 12
MAX_COEFFICIENT = 1e3
# A simplex takes d³ numbers, however few the points.
LAST_PADDED_SIMPLEX = 64


class Base(NamedTuple):
    """Unit atoms that span the space, and the codes of the points with the numbers `used`."""

    atoms: Floats
    used: Ints
    codes: Any


def block_size(d: int, s: int) -> tuple[int, int]:
    """The fewest vertices and hyperedges that have as many unknowns as constraints."""
    common = gcd(d - 1, d - s)
    return (d - s) // common, (d - 1) // common


@lru_cache(maxsize=256)
def independent_hypergraph(d: int, s: int, n: int, m: int, seed: int) -> Hypergraph | None:
    """m distinct hyperedges of s vertices with independent rows, if a greedy search finds them.

    A hyperedge is accepted if the modified pebble game takes its d − s copies and the rank grows
    by d − s. The game alone accepts dependent hyperedges for d ≥ 4.
    """
    rng = np.random.default_rng(seed)
    game, degrees = PebbleGame(range(n), d - 1), np.zeros(n)
    edges: list[tuple[int, ...]] = []
    offered = set()
    refusals = 0
    while len(edges) < m and refusals < 60:
        # Vertices of low degree come first, less strictly after each refusal.
        edge = tuple(sorted(np.argsort(degrees + (1 + refusals / 4) * rng.random(n))[:s].tolist()))
        refusals += 1
        if edge in offered:
            continue
        offered.add(edge)
        trial = game.copy()
        if trial.add(edge, d - s):
            system = System(d, [*edges, edge], vertices=range(n))
            if generic_rank(system).rank == system.n_constraints:
                game, refusals = trial, 0
                edges.append(edge)
                degrees[list(edge)] += 1
    return Hypergraph(edges, vertices=range(n)) if len(edges) == m else None


def _sizes(d: int, s: int, n_points: int) -> Iterator[tuple[int, int]]:
    """Numbers of vertices and pins for the base, best first, that beat `plain_base`."""
    vertices, pins = block_size(d, s)
    # The base must span the data.
    multiple = -(-d // vertices)
    while comb(multiple * vertices, s) < multiple * pins:
        multiple += 1
    for times in (multiple, multiple + 1):
        if times * pins <= n_points:
            yield times * vertices, times * pins
    if n_points < (multiple + 1) * pins:
        least = max(d, least_atoms(n_points, d, s))
        for n in range(least, d + least_atoms(n_points - d, d, s)):
            yield n, n_points


def _frameworks(
    points: Floats, s: int, rng: np.random.Generator
) -> Iterator[tuple[Hypergraph, Ints, Floats]]:
    """Candidates for the base: a hypergraph, the points that are its pins, and positions."""
    n_points, d = points.shape
    attempts = ATTEMPTS if d <= LAST_EXACT_DIMENSION else ATTEMPTS_BEYOND
    if s == d - 1 and (n_points >= d * s or d <= LAST_PADDED_SIMPLEX):
        # A simplex is linear: d − 1 pins fix each facet.
        size = min(n_points, d * s)
        facets = [[v for v in range(d) if v != facet] for facet in range(d)]
        simplex = Hypergraph(facets, np.bincount(np.arange(size) % d))
        for _ in range(attempts):
            used = rng.choice(n_points, size, replace=False)
            groups = np.split(points[used], np.cumsum(simplex.weights)[:-1])
            filled = [np.vstack([g, rng.standard_normal((s - len(g), d))]) for g in groups]
            normals = np.linalg.svd(filled)[2][:, -1]
            yield simplex, used, unit(np.linalg.pinv(normals).T)
        return
    for n, m in _sizes(d, s, n_points) if d * (d - 1) <= MAX_UNKNOWNS else ():
        for design in range(DESIGNS if n * (d - 1) <= MAX_UNKNOWNS else 0):
            graph = independent_hypergraph(d, s, n, m, design)
            for _ in range(0 if graph is None else attempts // DESIGNS):
                assert graph is not None
                used = rng.choice(n_points, m, replace=False)
                found = fit(graph, points[used], seed=rng, max_steps=100, rtol=1e-4)
                yield graph, used, found.positions


def real_base(points: Floats, s: int, rng: np.random.Generator) -> Base | None:
    """A well-conditioned real base on some of these unit points, which span their space."""
    d = points.shape[1]
    for graph, used, atoms in _frameworks(points, s, rng):
        codes = coefficients(graph, points[used], atoms)
        if (
            abs(codes @ atoms - points[used]).max() < 1e-12
            and abs(codes.data).max() < MAX_COEFFICIENT
            and np.linalg.svd(atoms, compute_uv=False)[d - 1] > 1 / MAX_COEFFICIENT
        ):
            return Base(atoms, used, codes)
    return None


def plain_base(points: Floats, basis: Ints) -> Base:
    """The points of a basis, each as its own atom. This wastes under s atoms."""
    return Base(points[basis], basis, csr_array(eye_array(len(basis))))
