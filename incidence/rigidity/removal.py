"""Whole pins whose removal leaves an independent system of the same rank."""

from itertools import count

import numpy as np

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.choice import GAVE_UP, Choice, exhausted, no_sum, too_large
from incidence.rigidity.dependence import independent_pins_by_pebbles
from incidence.rigidity.generic import GenericMatrix, pebble_orientation
from incidence.rigidity.modular.blocks import Selection, choose_blocks, sums_to
from incidence.rigidity.pins import pins_from_counts
from incidence.rigidity.rank import LAST_COMBINATORIAL_DIMENSION, best_draw
from pebblegame.arrays import Ints


def pins_to_remove(system: System | Framework, seed: int = 0) -> Choice:
    """Pins whose removal leaves an independent system of the same rank.

    For d ≤ 3 there always are some. For larger d there may be none, as in this wheel:

    >>> wheel = System(4, [(0, 1), (1, 2), (2, 3), (3, 0), (4, 0), (4, 1), (4, 2), (4, 3)])
    >>> print(pins_to_remove(wheel))
    impossible: each pin gives 2 constraints, and no choice adds up to the rank of 15 (proved)
    """
    return search_removal(as_system(system), seed)[0]


def search_removal(system: System, seed: int) -> tuple[Choice, Ints | None]:
    """The choice, and the pins that each hyperedge keeps: on failure, the nearest miss."""
    failure: Choice | None = None
    kept: Ints | None
    if system.d <= LAST_COMBINATORIAL_DIMENSION:
        kept = independent_pins_by_pebbles(system)
    else:
        failure, kept = _search_by_rank(system, seed)
    if failure or kept is None:
        return failure or GAVE_UP, kept
    return Choice(True, pins_from_counts(system, system.weights - kept)), kept


def _search_by_rank(system: System, seed: int) -> tuple[Choice | None, Ints | None]:
    upper_bound = pebble_orientation(system).size
    for attempt in count():
        draw, error_bound = best_draw(system, upper_bound, seed + attempt)
        rank, n_rows = draw.rank(), draw.matrix.n_rows
        sizes = system.codimensions[draw.pin_edges]
        failure = (
            None if sums_to(sizes, rank) else no_sum(sizes, f"the rank of {rank:,}", error_bound)
        )
        keep = Selection(draw.pins_in_basis(), True)
        if sizes[keep.chosen].sum() < rank:
            if refusal := too_large(n_rows, min(rank, n_rows - rank)):
                return failure or refusal, None
            keep = _choose_pins_to_keep(draw, sizes)
        if keep.is_basis is None:
            failure = GAVE_UP
        elif not keep.is_basis:
            failure = failure or exhausted(
                rank, max(system.edges_by_size), attempt + 1, error_bound
            )
        if keep.is_basis or failure:
            break
    return failure, np.bincount(draw.pin_edges[keep.chosen], minlength=system.n_edges)


def _choose_pins_to_keep(draw: GenericMatrix, sizes: Ints) -> Selection:
    """Choose a basis of the rows or, if that is smaller, its complement: one of the stresses."""
    redundancy = draw.matrix.n_rows - draw.rank()
    if redundancy >= draw.rank():
        return choose_blocks(draw.rows_in_basis_columns(), sizes, draw.prime, draw.rng)
    removed = choose_blocks(draw.stresses(redundancy), sizes, draw.prime, draw.rng)
    return Selection(~removed.chosen, removed.is_basis)
