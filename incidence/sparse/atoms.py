"""A dictionary laid out for the coders, and its products with signals.

The product is computed here and not by BLAS, so that it is the same to the last bit however many
threads share the work, and a block's correlations are still in the cache when they are used.
"""

from typing import Any

import numpy as np

from incidence.errors import LimitError
from incidence.sparse.checks import Array
from incidence.sparse.rows import allocator, padded, unit_rows
from incidence.sparse.simd import VECTOR_BYTES, lanes, load, muladd, store, total, zero
from pebblegame.jit import inner, kernel, outer, wide

# Four arrays. `units` has the atoms at length 1, and `lengths` their former lengths. `panels` has
# the units again: panels[p, t] is coordinate t of the p-th vectorful of atoms. `gram` has their
# inner products. For little work the last two are empty, and products come from the units.
Atoms = tuple[Array, Array, Array, Array]

MOST_ATOMS = 2**24  # an arg-max counts them in float32
_MOST_GRAM_BYTES = 2**29
_PRODUCTS_PER_CALL = 2**32
_FEW_PRODUCTS = 32
_TILE = 4


def prepare(rows: Array, dtype: Any, n_signals: int, steps: int) -> Atoms:
    """Lay out the atoms as far as will be repaid by coding these signals in so many `steps`."""
    count, dimension = rows.shape
    if count > MOST_ATOMS:
        raise LimitError(f"{count:,} atoms are more than the limit of {MOST_ATOMS:,}")
    units, lengths = unit_rows(rows, dtype, "atom")
    if n_signals * steps <= _FEW_PRODUCTS:
        return bare(units, lengths, dimension)
    panels, gram = _panels(units, dimension), np.empty((0, 0), dtype)
    if 3 * n_signals * steps > count and count * count * units.itemsize <= _MOST_GRAM_BYTES:
        gram = padded(count, count, dtype)
        step = max(_TILE, min(64, _PRODUCTS_PER_CALL // rows.size))
        for first in range(0, count, step):
            _multiply(units, first, min(step, count - first), panels, gram[first:])
    return units, lengths, panels, gram


@allocator
def bare(units: Array, lengths: Array, dimension: int) -> Atoms:
    """The atoms with neither panels nor a Gram matrix."""
    panels = np.empty((0, dimension, VECTOR_BYTES // units.itemsize), units.dtype)
    return units, lengths, panels, np.empty((0, 0), units.dtype)


@allocator
def complete(units: Array, lengths: Array, dimension: int) -> Atoms:
    """The atoms with panels and a Gram matrix, which must be small enough for one call."""
    panels, gram = _panels(units, dimension), padded(len(units), len(units), units.dtype)
    _multiply(units, wide(0), len(units), panels, gram)
    return units, lengths, panels, gram


@allocator
def _panels(units: Array, dimension: int) -> Array:
    width = VECTOR_BYTES // units.itemsize
    n_panels = -(-len(units) // width)
    panels = padded(n_panels * dimension, width, units.dtype).reshape((n_panels, dimension, width))
    _pack(units, panels)
    return panels


@outer
def _pack(units: Array, panels: Array) -> None:
    width = lanes(panels)
    for atom in range(len(units)):
        for entry in range(panels.shape[1]):
            panels[atom // width, entry, atom % width] = units[atom, entry]


@outer
def _multiply(rows: Array, first: int, count: int, panels: Array, products: Array) -> None:
    n_panels, dimension, _ = panels.shape
    tiled = count - count % _TILE
    for panel in range(n_panels):
        start = panel * lanes(panels)
        for done in range(0, tiled, _TILE):
            row = first + done
            sum0 = sum1 = sum2 = sum3 = zero(panels)
            for entry in range(dimension):
                coordinates = load(panels, (panel, entry, 0))
                sum0 = muladd(rows[row, entry], coordinates, sum0)
                sum1 = muladd(rows[row + 1, entry], coordinates, sum1)
                sum2 = muladd(rows[row + 2, entry], coordinates, sum2)
                sum3 = muladd(rows[row + 3, entry], coordinates, sum3)
            store(products, (done, start), sum0)
            store(products, (done + 1, start), sum1)
            store(products, (done + 2, start), sum2)
            store(products, (done + 3, start), sum3)
        for done in range(tiled, count):
            sum0 = zero(panels)
            for entry in range(dimension):
                sum0 = muladd(rows[first + done, entry], load(panels, (panel, entry, 0)), sum0)
            store(products, (done, start), sum0)


@inner
def _correlate(
    rows: Array, first: int, count: int, atoms: Atoms, turn: int, products: Array
) -> None:
    units, _, panels, _ = atoms
    if len(panels):
        _multiply(rows, first, count, panels, products)
        return
    # The atoms' four quarters are read side by side, which keeps more loads in flight.
    quarter = -(-len(units) // 4)
    for done in range(count):
        for place in range(quarter):
            atom0 = place if turn % 2 else quarter - 1 - place
            atom1 = min(atom0 + quarter, len(units) - 1)
            atom2 = min(atom1 + quarter, len(units) - 1)
            atom3 = min(atom2 + quarter, len(units) - 1)
            sum0 = sum1 = sum2 = sum3 = zero(units)
            for start in range(0, units.shape[1], lanes(units)):
                part = load(rows, (first + done, start))
                sum0 = muladd(part, load(units, (atom0, start)), sum0)
                sum1 = muladd(part, load(units, (atom1, start)), sum1)
                sum2 = muladd(part, load(units, (atom2, start)), sum2)
                sum3 = muladd(part, load(units, (atom3, start)), sum3)
            products[done, atom0], products[done, atom1] = total(sum0), total(sum1)
            products[done, atom2], products[done, atom3] = total(sum2), total(sum3)


@kernel(inline="always")
def correlate(
    rows: Array, first: int, count: int, atoms: Atoms, turn: int, products: Array
) -> None:
    """products[i, j] = ⟨rows[first + i], atom j⟩, for i < count.

    Successive `turn`s go through bare atoms in opposite ways, each starting among cached ones.
    """
    # Numba would compile anew for each literal number.
    _correlate(rows, wide(first), wide(count), atoms, wide(turn), products)
