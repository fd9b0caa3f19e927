"""The generic ranks of a batch of small systems, by dense elimination in one kernel."""

import numpy as np

from incidence.explore.batches import Batch
from incidence.rigidity.dependence import dependent_pins
from incidence.rigidity.generic import fill_rows, miss_probability
from incidence.rigidity.modular.dense import eliminate_rows, substitute
from incidence.rigidity.modular.field import Residues, random_prime, random_residues
from incidence.rigidity.rank import DEFAULT_ERROR, LAST_COMBINATORIAL_DIMENSION, generic_rank
from pebblegame.arrays import Ints, Mask, frozen, offsets_of, row_sums
from pebblegame.jit import kernel, wide

# With more rows or columns than this, sparse elimination is faster.
LARGEST_DENSE = 160


def batch_ranks(
    batch: Batch, upper_bounds: Ints, rng: np.random.Generator
) -> tuple[Ints, Residues, Mask]:
    """Each system's rank, its error bound, and whether it is a minimal dependent set of pins."""
    ranks, bounds = np.zeros(len(batch), np.int64), np.ones(len(batch))
    minimal = np.zeros(len(batch), np.bool_)
    is_small = np.maximum(batch.n_constraints, (batch.d - 1) * batch.n_vertices) <= LARGEST_DENSE
    for index in np.flatnonzero(~is_small).tolist():
        system, seed = batch.system(index), int(rng.integers(2**32))
        rank = generic_rank(system, seed)
        ranks[index], bounds[index] = rank.rank, rank.error_bound
        if 0 < system.n_constraints - rank.rank < batch.d:
            part = dependent_pins(system, seed)
            minimal[index] = part is not None and part.system.n_pins == system.n_pins
    open_ = np.flatnonzero(is_small)
    while len(open_):
        part_ranks, part_minimal = draw_ranks(batch.select(open_), rng)
        better = part_ranks >= ranks[open_]
        ranks[open_[better]], minimal[open_[better]] = part_ranks[better], part_minimal[better]
        size = int(batch.union.sizes.max(initial=1))
        bounds[open_] *= miss_probability(0, size) * (upper_bounds[open_] + 1)
        bounds[open_[ranks[open_] == upper_bounds[open_]]] = 0
        # In low dimensions the bound is the rank, so a draw that misses it was unlucky.
        enough = DEFAULT_ERROR if batch.d > LAST_COMBINATORIAL_DIMENSION else 0
        open_ = open_[bounds[open_] > enough]
    return ranks, bounds, minimal


def draw_ranks(batch: Batch, rng: np.random.Generator) -> tuple[Ints, Mask]:
    """The ranks at one random framework each, never above the generic ranks, and minimality."""
    union, prime = batch.union, random_prime(rng)
    ranks, minimal = np.full(len(batch), -1), np.zeros(len(batch), np.bool_)
    starts = offsets_of(row_sums(union.weights * union.sizes, batch.edge_starts))
    while (ranks < 0).any():
        _rank_each(
            union.offsets, union.members, union.weights, frozen(batch.vertex_starts),
            frozen(batch.edge_starts), frozen(batch.n_constraints), starts,
            random_residues(rng, prime, (union.n_vertices, batch.d - 1)),
            random_residues(rng, prime, int(starts[-1])), float(prime), ranks, minimal,
        )  # fmt: skip
    return ranks, minimal


@kernel
def _rank_each(
    offsets: Ints,
    members: Ints,
    weights: Ints,
    vertex_starts: Ints,
    edge_starts: Ints,
    n_rows: Ints,
    coefficient_starts: Ints,
    points: Residues,
    coefficients: Residues,
    prime: float,
    ranks: Ints,
    minimal: Mask,
) -> None:
    """Fill in the ranks that are still negative, where the points are general enough."""
    width = points.shape[1]
    for system in range(len(ranks)):
        if ranks[system] >= 0:
            continue
        first, stop, height = edge_starts[system], edge_starts[system + 1], n_rows[system]
        own_offsets, own_weights = offsets[first : stop + 1], weights[first:stop]
        row_offsets = np.zeros(height + 1, np.int64)
        indices = np.empty(height * width * width, np.int32)
        values = np.empty(height * width * width)
        if not fill_rows(
            own_offsets, members, own_weights, points, coefficients[coefficient_starts[system] :],
            prime, row_offsets, indices, values,
        ):  # fmt: skip
            continue
        origin = width * vertex_starts[system]
        matrix = np.zeros((height, width * vertex_starts[system + 1] - origin))
        for row in range(height):
            for entry in range(row_offsets[row], row_offsets[row + 1]):
                matrix[row, indices[entry] - origin] = values[entry]
        rank, rows = _eliminate(matrix, prime)
        ranks[system] = rank
        if 0 < height - rank <= width:
            stresses = np.zeros((height, height - rank))
            for free in range(rank, height):
                stresses[rows[free], free - rank] = 1
            substitute(matrix, rank, True, rows, stresses, prime)
            minimal[system] = _needs_every_pin(own_offsets, own_weights, width + 1, stresses, prime)


@kernel
def _eliminate(matrix: Residues, prime: float) -> tuple[int, Ints]:
    rows, columns = np.arange(matrix.shape[0]), np.arange(matrix.shape[1])
    return eliminate_rows(matrix, wide(0), len(rows), wide(0), rows, columns, prime), rows


@kernel
def _needs_every_pin(
    offsets: Ints, weights: Ints, d: int, stresses: Residues, prime: float
) -> bool:
    """Whether no combination of the stresses, which are used up, vanishes on a pin."""
    row = 0
    for edge in range(len(weights)):
        n_rows = d - (offsets[edge + 1] - offsets[edge])
        for _ in range(weights[edge]):
            if _eliminate(stresses[row : row + n_rows], prime)[0] < stresses.shape[1]:
                return False
            row += n_rows
    return True
