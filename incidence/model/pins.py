"""Matching the pins that a user gives with their hyperedges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from incidence.errors import HyperedgeError, InputError
from incidence.model.inputs import listed
from incidence.model.points import PointError, Points, as_points, is_row
from incidence.text import counted
from pebblegame.arrays import Ints, offsets_of


def gather_pins(
    pins: Any, n_edges: int, d: int, weights: Ints | None = None
) -> tuple[Points, Ints]:
    """All pins in one array, and how many each hyperedge has, which must agree with `weights`."""
    if not is_row(pins := listed(pins)):
        raise InputError("pins must list a point, or a list of points, for each hyperedge in turn")
    rows: Sequence[Any] | Points
    if isinstance(pins, np.ndarray) and pins.ndim == 2:
        rows, counts = pins, np.ones(len(pins), np.int64)
    else:
        points: list[Any] = []
        sizes = []
        for entry in map(listed, pins):
            if is_row(entry) and (len(entry) == 0 or is_row(listed(entry[0]))):
                points.extend(entry)
                sizes.append(len(entry))
            else:
                points.append(entry)
                sizes.append(1)
        rows, counts = points, np.array(sizes, np.int64)
    if weights is not None and len(counts) == len(rows) == weights.sum() and counts.all():
        counts = weights
    if len(counts) != n_edges:
        raise InputError(f"there are pins for {len(counts):,} of {counted(n_edges, 'hyperedge')}")
    if not counts.all():
        raise HyperedgeError(int(counts.argmin()), "its list of pins is empty")
    if weights is not None:
        _require_weights(counts, weights)
    try:
        return as_points(rows, d), counts
    except PointError as error:
        offsets = offsets_of(counts)
        edge = int(np.searchsorted(offsets, error.index, side="right")) - 1
        raise HyperedgeError(edge, f"pin {error.index - offsets[edge] + 1} {error}") from None


def _require_weights(counts: Ints, weights: Ints) -> None:
    if (counts != weights).any():
        edge = int((counts != weights).argmax())
        raise HyperedgeError(
            edge, f"its weight is {weights[edge]}, but it has {counted(int(counts[edge]), 'pin')}"
        )
