"""Ragged arrays: row i of (offsets, values) is values[offsets[i]:offsets[i + 1]]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebblegame.jit import kernel

Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]


def offsets_of(sizes: Ints) -> Ints:
    """Where each row starts, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def spans(starts: Ints, sizes: Ints) -> Ints:
    """The ranges start, ..., start + size − 1, one after another.

    >>> spans(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def row_sums(values: NDArray[Any], offsets: Ints) -> Ints:
    """The sum of each row of integers or booleans."""
    return np.diff(offsets_of(values)[offsets])


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


@kernel
def transpose(offsets: Ints, values: Ints, n_values: int) -> tuple[Ints, Ints, Ints]:
    """Group entries by value. Returns offsets, and each entry's row and place in `values`."""
    starts = np.empty(n_values + 2, np.int32)
    for value in range(n_values + 2):
        starts[value] = 0
    for place in range(len(values)):
        starts[values[place] + 2] += 1
    for value in range(2, n_values + 2):
        starts[value] += starts[value - 1]
    rows = np.empty(len(values), np.int32)
    places = np.empty(len(values), np.int32)
    for row in range(len(offsets) - 1):
        for place in range(offsets[row], offsets[row + 1]):
            target = starts[values[place] + 1]
            starts[values[place] + 1] = target + 1
            rows[target] = row
            places[target] = place
    return starts[: n_values + 1], rows, places
