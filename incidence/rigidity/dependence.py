"""A minimal dependent set of pins: it is dependent, and without any one pin it is not."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np
from flint import nmod_mat

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.generic import GenericMatrix, pebble_orientation
from incidence.rigidity.modular.matrix import Factorization
from incidence.rigidity.pins import (
    Pins,
    bare,
    pins_from_counts,
    pins_text,
    without_isolated_vertices,
)
from incidence.rigidity.rank import LAST_COMBINATORIAL_DIMENSION, certainty, generic_rank
from incidence.text import Report, counted
from pebblegame.arrays import Ints, Mask, offsets_of, row_sums
from pebblegame.errors import whole

# How many of a basis's circuits are compared, to start from a small one.
CIRCUITS_TRIED = 32


@dataclass(frozen=True)
class DependentSet(Report):
    """The pins, and the system of them alone. `by_counts` says whether a count shows it."""

    pins: Pins
    system: System = field(repr=False)
    rank: int
    by_counts: bool
    error_bound: float

    def __str__(self) -> str:
        system = self.system
        return (
            f"{counted(system.n_pins, 'pin')} on {counted(system.n_vertices, 'vertex', 'vertices')}"
            f" give {system.n_constraints:,} constraints of rank {self.rank:,} "
            f"({certainty(self.error_bound)}): {pins_text(self.pins)}"
        )


def independent_pins_by_pebbles(system: System) -> Ints:
    """For d ≤ 3, how many pins of each hyperedge to keep so that they are a basis."""
    graph = system.hypergraph
    is_single = graph.sizes == 1
    # A pin on a single vertex takes both its pebbles, whoever held them.
    pinned = np.zeros(graph.n_vertices, np.bool_)
    pinned[graph.members[graph.offsets[:-1][is_single]]] = True
    loads = pebble_orientation(system).loads * ~pinned[graph.members]
    return np.where(is_single, 1, row_sums(loads, graph.offsets))


def dependent_pins(system: System | Framework, seed: int = 0) -> DependentSet | None:
    """A minimal dependent set, not always a smallest one; None if the system is independent.

    >>> print(dependent_pins(System(3, [(0, 1), (1, 2)], weights=[3, 1])))
    3 pins on 2 vertices give 3 constraints of rank 2 (proved): {0, 1} ×3
    """
    system = bare(as_system(system))
    rng = np.random.default_rng([whole("the seed", seed, 0), 0, 2])
    while True:
        weights = _minimal_weights(system, rng)
        if weights is None:
            return None
        part = without_isolated_vertices(system.with_weights(weights))
        orientation = pebble_orientation(part)
        rank = generic_rank(part, seed, orientation=orientation)
        # An unlucky draw can show a dependence that is not there.
        if rank.rank < part.n_constraints:
            pins = pins_from_counts(system, weights)
            by_counts = is_crowded(part) or not orientation.is_sparse
            return DependentSet(pins, part, rank.rank, by_counts, rank.error_bound)


def is_crowded(minimal: System) -> bool:
    """Whether a minimal dependent system breaks general position. No smaller part of it can."""
    return minimal.n_vertices < min(minimal.d, minimal.n_pins)


def _minimal_weights(system: System, rng: np.random.Generator) -> Ints | None:
    sizes = system.hypergraph.sizes
    if (overfull := system.weights > sizes).any():
        return np.where(np.arange(len(sizes)) == overfull.argmax(), sizes + 1, 0)
    if system.d <= LAST_COMBINATORIAL_DIMENSION:
        return _circuit_by_pebbles(system)
    # More rows than unknowns are dependent already, so later hyperedges are not needed.
    rows_before = offsets_of(system.weights * system.codimensions)[:-1]
    weights = system.weights * (rows_before <= system.n_unknowns)
    for step in count():
        shrunk = _shrink(without_isolated_vertices(system.with_weights(weights)), rng, step > 0)
        if shrunk is None:
            return weights if step else None
        weights[weights > 0], is_minimal = shrunk
        if is_minimal:
            break
    return weights


def _circuit_by_pebbles(system: System) -> Ints | None:
    weights = independent_pins_by_pebbles(system)
    if not (spare := weights < system.weights).any():
        return None
    weights[spare.argmax()] += 1
    _, in_circuit = pebble_orientation(system.with_weights(weights)).overloaded()
    weights[weights > 0] *= in_circuit
    return weights


def _shrink(system: System, rng: np.random.Generator, thorough: bool) -> tuple[Ints, bool] | None:
    """Fewer pins that are still dependent, and whether they are known to be minimal."""
    draw = GenericMatrix(system, rng)
    factors = Factorization(draw.matrix)
    nullity = draw.matrix.n_rows - factors.rank
    if nullity == 0:
        return None
    width = min(nullity, max(system.d, CIRCUITS_TRIED))
    stresses = factors.null_vectors(np.eye(nullity, width), left=True)
    pin_rows = offsets_of(system.codimensions[draw.pin_edges])
    is_minimal = nullity == 1 or (thorough and width == nullity)
    if is_minimal and width > 1:
        stressed = _drop_pins(stresses.astype(np.int64), pin_rows, draw.prime)
    else:
        smallest = stresses[:, np.count_nonzero(stresses, axis=0).argmin()]
        stressed = row_sums(smallest != 0, pin_rows) > 0
        # One more row than the rank is dependent too, and along a strip that is far fewer pins.
        first = pin_rows[:-1] <= factors.rank
        if width < nullity and first.sum() < stressed.sum():
            stressed = first
    return np.bincount(draw.pin_edges[stressed], minlength=system.n_edges), is_minimal


def _drop_pins(stresses: Ints, pin_rows: Ints, prime: int) -> Mask:
    """Drop each pin on which some remaining stress vanishes. Says which pins stay."""
    remaining = nmod_mat(np.eye(stresses.shape[1], dtype=int).tolist(), prime)
    stays = []
    for rows in np.split(stresses, pin_rows[1:-1]):
        vanishing, width = (nmod_mat(rows.tolist(), prime) * remaining).nullspace()
        stays.append(width == 0)
        if 0 < width < remaining.ncols():
            remaining *= nmod_mat([row[:width] for row in vanishing.tolist()], prime)
    return np.array(stays)
