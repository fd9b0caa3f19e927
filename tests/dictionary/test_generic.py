from fractions import Fraction
from itertools import combinations, product
from math import ceil

import numpy as np
import pytest

from incidence import InputError, System
from incidence.dictionary import generic_dictionary, least_atoms, least_signals
from incidence.dictionary.base import independent_hypergraph
from incidence.dictionary.blocks import Block
from incidence.rigidity import generic_rank
from pebblegame.game import PebbleGame

PAIRS = [(d, s) for d in range(2, 7) for s in range(1, d)]


def gaussian(m, d, seed=0):
    return np.random.default_rng(seed).standard_normal((m, d))


def represent(X, s, seed=0):
    """The dictionary, checked without its own measures."""
    found = generic_dictionary(X, s, seed=seed)
    scale = abs(X).max(axis=1, keepdims=True).astype(float)
    scale[scale == 0] = 1
    errors = np.linalg.norm((found.codes @ found.atoms - X) / scale, axis=1)
    assert (errors <= 1e-9 * np.linalg.norm(X / scale, axis=1)).all()
    assert np.diff(found.codes.indptr).max() <= s
    assert found.atoms.dtype == float
    assert np.linalg.norm(found.atoms, axis=1) == pytest.approx(1)
    return found


def test_the_bounds_are_the_least_solutions_of_the_count():
    for (d, s), size in product(PAIRS, range(30)):
        assert least_atoms(size, d, s) == ceil(Fraction((d - s) * size, d - 1))
        m = least_signals(size, d, s)
        assert (d - s) * (m - 1) < (d - 1) * size <= (d - s) * m


@pytest.mark.parametrize(("d", "s"), PAIRS)
def test_the_bound_is_met_for_every_remainder(d, s):
    for m in range(30, 30 + d):
        found = represent(gaussian(m, d, m), s)
        assert found.n_atoms == found.bound == ceil(Fraction((d - s) * m, d - 1))


@pytest.mark.slow
@pytest.mark.parametrize(("d", "s"), PAIRS)
def test_the_bound_is_met_from_the_size_of_the_base_on(d, s):
    first = {(3, 2): 6, (4, 2): 6, (4, 3): 12, (5, 2): 8, (5, 3): 10, (5, 4): 20}.get((d, s))
    first = first or {(6, 2): 10, (6, 3): 10, (6, 4): 15, (6, 5): 30}.get((d, s), 1)
    for m, seed in product([*range(first, first + 8), 1000], range(15)):
        assert represent(gaussian(m, d, [seed, m]), s, seed).extra_atoms == 0


@pytest.mark.parametrize(("d", "s"), PAIRS)
def test_the_hypergraph_is_minimally_rigid_and_passes_the_modified_game(d, s):
    system = represent(gaussian(12 * (d - 1), d), s).system
    assert generic_rank(system).rank == system.n_unknowns == system.n_constraints
    game = PebbleGame(system.vertices, d - 1)
    for edge, weight in zip(system.edges, system.weights, strict=True):
        assert all(game.add(edge, d - s) for _ in range(weight))
    assert game.is_tight


def test_the_block_is_rigid_on_fixed_base_atoms():
    for s, d in combinations(range(2, 13), 2):
        block = Block(d, s)
        edges = (block.members + d * block.is_new).tolist() + [[v] for v in range(d)]
        system = System(d, edges)
        assert generic_rank(system).rank == system.n_unknowns == system.n_constraints


def test_the_size_in_the_paper_can_be_too_small_for_a_base():
    # For d = 6 and s = 2 its formula gives 4 vertices and 5 edges.
    assert independent_hypergraph(6, 2, 4, 5, 0) is None
    assert independent_hypergraph(6, 2, 8, 10, 0) is not None


@pytest.mark.parametrize(("d", "s"), [(3, 2), (4, 2), (5, 3), (6, 5), (20, 3)])
def test_few_signals(d, s):
    for m in range(1, 24):
        found = represent(gaussian(m, d), s)
        assert min(m, d) <= found.n_atoms <= min(m, found.bound + d)


@pytest.mark.parametrize(
    ("d", "s"), [(7, 3), (8, 3), (10, 4), (20, 3), (20, 19), (40, 38), (64, 8)]
)
def test_higher_dimensions_take_few_more_atoms(d, s):
    found = represent(gaussian(501, d), s)
    assert found.n_atoms - found.bound == found.extra_atoms <= s
    assert ("exactly" if found.extra_atoms == 0 else f"{found.extra_atoms} atom") in str(found)


def test_ill_conditioned_blocks_are_dealt_again():
    # A few in every 10,000 blocks are ill conditioned at first.
    assert represent(gaussian(100_000, 4), 3).extra_atoms == 0


SPECIAL = {
    "repeats": lambda X: np.vstack([X[:20], -3 * X[:20], X[:20]]),
    "zeros": lambda X: X * (np.arange(len(X)) % 3 > 0)[:, None],
    "only zeros": np.zeros_like,
    "one line": lambda X: np.outer(X[:, 0], X[0]),
    "plane": lambda X: X[:, :2] @ X[:2],
    "hyperplane": lambda X: X[:, 1:] @ X[: X.shape[1] - 1],
    "nearly a plane": lambda X: X[:, :2] @ X[:2] + 1e-9 * X[::-1],
    "grid": lambda X: np.array(list(product((-1, 0, 1), repeat=X.shape[1]))),
    "bits": lambda X: X > 0,
    "axes": lambda X: np.eye(X.shape[1]),
    "clusters": lambda X: X[np.arange(len(X)) % 4] + 1e-7 * X,
    "tiny steps": lambda X: X[0] + 4e-14 * np.arange(50_000)[:, None] * X[1],
    "scales": lambda X: X * np.logspace(-250, 250, len(X))[:, None],
    "curve": lambda X: np.vander(np.linspace(0, 1, len(X)), X.shape[1]),
    "single precision": np.float32,
}


@pytest.mark.parametrize("kind", SPECIAL)
@pytest.mark.parametrize(("d", "s"), [(3, 1), (3, 2), (4, 2), (5, 4)])
def test_special_data_is_represented(kind, d, s):
    X = SPECIAL[kind](gaussian(120, d))
    found = represent(X, s)
    assert found.n_atoms <= len(X)
    assert found.system.n_pins == np.count_nonzero(X.any(axis=1))


def test_repeats_and_a_lower_span_cost_nothing():
    X = gaussian(30, 4)
    assert represent(np.vstack([X, -2 * X, 0 * X]), 2).n_atoms == 20
    assert represent(X @ gaussian(4, 9), 2).n_atoms == 20


@pytest.mark.parametrize(
    ("X", "s", "cause"),
    [
        (np.ones((3, 4)), 4, "below the signals' length"),
        (np.ones((3, 4)), 0, "at least 1"),
        (np.ones((3, 4)), 1.5, "whole number"),
        (np.full((3, 4), np.nan), 2, "NaN"),
        (np.ones((3, 4), complex), 2, "complex"),
        (np.ones((0, 4)), 2, "empty"),
    ],
)
def test_bad_input(X, s, cause):
    with pytest.raises(InputError, match=cause):
        generic_dictionary(X, s)


@pytest.mark.parametrize(
    ("d", "s"),
    [(256, 254), (256, 219)]
    + [
        pytest.param(*pair, marks=pytest.mark.slow)
        for pair in [(256, 255), (300, 240), (512, 438), (600, 250), (1024, 512)]
    ],
)
def test_long_blocks_lose_no_signals(d, s):
    assert represent(gaussian(3 * d - 2, d), s).extra_atoms <= s
