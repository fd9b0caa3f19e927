"""A dictionary laid out for the coders, and its products with signals.

The product is computed here and not by BLAS, so that a signal's correlations are the same to
the last bit whatever signals come with it and however many threads share the work.
"""

from typing import Any

import numpy as np

from incidence.errors import LimitError
from incidence.sparse.checks import Array
from incidence.sparse.rows import inner, outer, padded, unit_rows
from incidence.sparse.simd import VECTOR_BYTES, lanes, load, muladd, store, zero

# Four arrays. `units` has the atoms at length 1, and `lengths` their former lengths. `panels` has
# the units again: panels[p, t] is coordinate t of the p-th vectorful of atoms. `gram` has their
# inner products, or no rows if those are to be computed as they are needed.
Atoms = tuple[Array, Array, Array, Array]

MOST_ATOMS = 2**24  # an arg-max counts them in float32
_MOST_GRAM_BYTES = 2**29
_PRODUCTS_PER_CALL = 2**32
_TILE = 4


def prepare(rows: Array, dtype: Any, uses: int) -> Atoms:
    """Lay out the atoms, with their Gram matrix if `uses` of its rows will repay it."""
    count, dimension = rows.shape
    if count > MOST_ATOMS:
        raise LimitError(f"{count:,} atoms are more than the limit of {MOST_ATOMS:,}")
    units, lengths = unit_rows(rows, dtype, "atom")
    width = VECTOR_BYTES // units.itemsize
    n_panels = -(-count // width)
    panels = padded(n_panels * dimension, width, dtype).reshape(n_panels, dimension, width)
    _pack(units, panels)
    if 3 * uses < count or count * count * units.itemsize > _MOST_GRAM_BYTES:
        return units, lengths, panels, np.empty((0, n_panels * width), dtype)
    gram = padded(count, count, dtype)
    step = max(_TILE, min(64, _PRODUCTS_PER_CALL // rows.size))
    for first in range(0, count, step):
        correlate(units, first, min(step, count - first), panels, gram[first:])
    return units, lengths, panels, gram


@outer
def _pack(units: Array, panels: Array) -> None:
    width = lanes(panels)
    for atom in range(len(units)):
        for entry in range(panels.shape[1]):
            panels[atom // width, entry, atom % width] = units[atom, entry]


@outer
def correlate(rows: Array, first: int, count: int, panels: Array, products: Array) -> None:
    """products[i, j] = ⟨rows[first + i], atom j⟩, for i < count."""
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
def correlate_one(rows: Array, row: int, panels: Array, products: Array) -> None:
    """products[0, j] = ⟨rows[row], atom j⟩."""
    # A literal 1 would be compiled for separately.
    correlate(rows, np.int64(row), np.int64(1), panels, products)  # type: ignore[arg-type]
