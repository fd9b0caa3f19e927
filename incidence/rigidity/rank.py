"""The generic rank, and what it says about each hyperedge and each vertex."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.generic import GenericMatrix, miss_probability, pebble_orientation
from incidence.rigidity.modular.field import random_prime
from incidence.rigidity.pins import without_isolated_vertices
from pebblegame.arrays import Ints, Mask, row_sums
from pebblegame.errors import whole
from pebblegame.orientation import Orientation

DEFAULT_ERROR = 1e-12
# Up to this dimension the pebble game alone gives the rank.
LAST_COMBINATORIAL_DIMENSION = 3


@dataclass(frozen=True)
class Rank:
    """The generic rank is at least `rank`, and is higher with probability under `error_bound`."""

    rank: int
    error_bound: float


def certainty(error_bound: float) -> str:
    """How sure a result is, in words."""
    # Rounded up, so that the printed bound is still a bound.
    return f"error probability under {1.05 * error_bound:.1e}" if error_bound else "proved"


@lru_cache(maxsize=64)
def _prime(seed: int, trial: int) -> int:
    return random_prime(np.random.default_rng([seed, trial, 1]))


def best_draw(
    system: System, upper_bound: int, seed: int = 0, error: float = DEFAULT_ERROR
) -> tuple[GenericMatrix, float]:
    """A random matrix of generic rank, and the chance that it is not: 0 at the upper bound."""
    seed = whole("the seed", seed, 0)
    miss = miss_probability(upper_bound, max(system.edges_by_size, default=1))
    best, bound, trial = None, 1.0, 0
    while best is None or bound >= error:
        draw = GenericMatrix(system, np.random.default_rng([seed, trial]), _prime(seed, trial))
        if draw.rank() == upper_bound:
            return draw, 0.0
        best = draw if best is None or draw.rank() > best.rank() else best
        bound, trial = bound * miss, trial + 1
    return best, bound


def generic_rank(
    system: System | Framework,
    seed: int = 0,
    *,
    error: float = DEFAULT_ERROR,
    orientation: Orientation | None = None,
) -> Rank:
    """The rank of the rigidity matrix at a generic framework.

    For d ≤ 3 it is the size of `pebble_orientation`, which may be passed in if it is known.
    Otherwise it comes from sparse elimination, and is proved when it reaches that size.

    >>> generic_rank(System(4, [(0, 1), (1, 2), (0, 2)]))
    Rank(rank=6, error_bound=0.0)
    """
    if not 1e-200 <= error < 1:
        raise InputError(f"the error bound must be between 1e-200 and 1, not {error}")
    system = as_system(system)
    size = (orientation or pebble_orientation(system)).size
    if system.d <= LAST_COMBINATORIAL_DIMENSION:
        return Rank(size, 0.0)
    if len(system.hypergraph.members) < system.n_vertices:
        system = without_isolated_vertices(system)
    draw, bound = best_draw(system, size, seed, error)
    return Rank(draw.rank(), bound)


def independent_rows(system: System | Framework, seed: int = 0) -> Ints:
    """For each hyperedge, how many of its rows are in one basis of the rows."""
    system = as_system(system)
    orientation = pebble_orientation(system)
    if system.d <= LAST_COMBINATORIAL_DIMENSION:
        return row_sums(orientation.loads, system.hypergraph.offsets)
    draw, _ = best_draw(system, orientation.size, seed)
    return np.bincount(draw.row_edges[draw.basis()], minlength=system.n_edges)


@dataclass(frozen=True, eq=False)
class FixedPart:
    """Which vertices no flex moves, a bound on the chance that this is wrong, and the rank."""

    fixed: Mask
    error_bound: float
    rank: Rank


def fixed_part(system: System, seed: int = 0) -> FixedPart:
    orientation = pebble_orientation(system)
    if system.d <= LAST_COMBINATORIAL_DIMENSION:
        return FixedPart(~orientation.movable(), 0.0, Rank(orientation.size, 0.0))
    draw, bound = best_draw(system, orientation.size, seed)
    rank, fixed = Rank(draw.rank(), bound), draw.at_rest()
    inside = system.hypergraph.edges_within(fixed)[draw.row_edges[draw.basis()]]
    if np.count_nonzero(inside) == (system.d - 1) * np.count_nonzero(fixed):
        # They are proved rigid on their own. At the generic rank, what moves in a draw does move.
        return FixedPart(fixed, bound, rank)
    # A flex that one draw happens to miss at some vertex is seen by another.
    miss = miss_probability(orientation.size + 1, max(system.edges_by_size))
    n_draws = 1
    while (unseen := system.n_vertices * miss**n_draws) >= DEFAULT_ERROR:
        draw, _ = best_draw(system, rank.rank, seed + n_draws)
        fixed, n_draws = fixed & draw.at_rest(), n_draws + 1
    return FixedPart(fixed, bound + unseen, rank)


def fixed_vertices(system: System | Framework, seed: int = 0) -> Mask:
    """Which vertices no flex of a generic framework moves. `explain` gives the error bound."""
    return fixed_part(as_system(system), seed).fixed
