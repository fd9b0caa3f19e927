"""Labels and points between a file's lists and a system's arrays."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.model import System
from incidence.model.points import Points, digits_of, format_number, kind_of
from pebblegame.arrays import Ints

Label = int | str
Point = list[int | float | str]


def packed(values: list[Any]) -> NDArray[Any]:
    """An array of machine integers or floats if the values are all of one such type."""
    types = set(map(type, values))
    if types <= {int} or types == {float}:
        with suppress(OverflowError):
            return np.array(values, float if float in types else np.int64)
    return np.fromiter(values, object, len(values))


def joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Packed arrays end to end, with every value unchanged."""
    parts = [part for part in parts if len(part)] or [np.empty(0, np.int64)]
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, dtype=None if len({p.dtype for p in parts}) == 1 else object)


def as_labels(array: NDArray[Any]) -> Any:
    """Packed labels as `System.from_flat` takes them."""
    return array.tolist() if array.dtype == object else array


def lengths(rows: Sequence[Any]) -> Ints:
    """The length of each row."""
    return np.fromiter(map(len, rows), np.int64, len(rows))


class PointList:
    """Points gathered in parts as they are read."""

    def __init__(self) -> None:
        self._widths: list[Ints] = []
        self._numbers: list[NDArray[Any]] = []

    def extend(self, points: list[Point]) -> None:
        self._widths.append(lengths(points))
        self._numbers.append(packed(list(chain.from_iterable(points))))

    @property
    def widths(self) -> Ints:
        return joined(self._widths)

    def rows(self) -> Any:
        """A matrix; or, where the lengths differ, a list for the model to find the fault in."""
        widths, numbers = self.widths, joined(self._numbers)
        if len(widths) and (widths == widths[0]).all():
            return numbers.reshape(len(widths), widths[0])
        return np.split(numbers, np.cumsum(widths))[:-1]


def require_one_kind(pins: PointList, positions: PointList) -> None:
    """Refuse affine pins beside homogeneous positions, and the reverse."""
    if len(pins.widths) and len(positions.widths) and pins.widths[0] != positions.widths[0]:
        raise InputError(
            f"pins have {pins.widths[0]} coordinates and positions {positions.widths[0]}; "
            "a file's points are all homogeneous or all affine"
        )


def point_lists(points: Points) -> list[Point]:
    """Points as lists of values that JSON holds."""
    kind = kind_of(points)
    if kind != "real":
        digits = digits_of(points) if kind == "multiprecision" else 0
        points = np.frompyfunc(lambda value: format_number(value, digits), 1, 1)(points)
    rows: list[Point] = points.tolist()
    return rows


def writable_labels(system: System) -> list[Hashable]:
    """The vertices, which a file can hold only if they are integers or strings."""
    labels = list(system.vertices)
    if not set(map(type, labels)) <= {int, str}:
        label = next(label for label in labels if type(label) not in (int, str))
        raise InputError(f"a file cannot hold the label {label!r}; labels are integers or strings")
    return labels


def refuse_points(system: System, format: str) -> None:
    """Refuse to write pins or positions to a format of bare hypergraphs."""
    for name, points in (("pins", system.pins), ("positions", system.positions)):
        if points is not None and len(points):
            raise InputError(
                f"{format} cannot hold {name}; write JSON, or drop them with with_{name}(None)"
            )
