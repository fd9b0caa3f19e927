"""Labels and points between a file's lists and a system's arrays."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.formats.jsontext import Whole
from incidence.formats.numbering import by_appearance, code_fields, decoded
from incidence.formats.reading import located
from incidence.model import System
from incidence.model.points import Points, digits_to_write, format_number, kind_of
from incidence.model.system import relabelled
from pebblegame.arrays import Ints

Label = Whole | str
Point = list[int | float | str]

_ENCODER, _DECODER = msgspec.json.Encoder(), msgspec.json.Decoder()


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


def lengths(rows: Sequence[Any]) -> Ints:
    """The length of each row."""
    return np.fromiter(map(len, rows), np.int64, len(rows))


class LabelList:
    """Labels gathered in parts, as JSON text, in which 2 is not "2"."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, labels: list[Any]) -> None:
        self._parts.append(_ENCODER.encode_lines(labels))
        self._length += len(labels)

    def finish(self) -> tuple[Ints, tuple[Any, ...]]:
        """A code for each label, and the label of each code, in order of appearance.

        If all labels are machine integers, they are their own codes and no label is listed.
        """
        codes, _, text = code_fields(self._parts)
        self._parts.clear()
        if not text:
            return codes, ()
        words = _DECODER.decode_lines(text)
        if set(map(type, words)) == {str} and codes.max() < 0:
            return ~codes, tuple(words)
        distinct, places = by_appearance(codes)
        # To JSON Schema, 2.0 is the integer 2.
        labels = [int(x) if type(x) is float else x for x in decoded(distinct, words)]
        if (integers := packed(labels)).dtype != object:
            return integers[places], ()
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        return np.array([numbers[label] for label in labels])[places], tuple(numbers)


def coded_system(
    d: int, names: tuple[Any, ...], codes: Ints, offsets: Ints, listed: Ints | None, **rest: Any
) -> System:
    """`System.from_flat` for what a `LabelList` gives. `listed` are the codes of `vertices`."""
    if not names:
        return System.from_flat(d, codes, offsets, vertices=listed, **rest)
    # On a fault, or with integers to sort, the labels themselves are needed.
    if listed is not None or str in map(type, names):
        with suppress(InputError):
            return relabelled(System.from_flat(d, codes, offsets, vertices=listed, **rest), names)
    labels = [names[code] for code in codes.tolist()]
    vertices = None if listed is None else [names[code] for code in listed.tolist()]
    return System.from_flat(d, labels, offsets, vertices=vertices, **rest)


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
        self._numbers = [numbers]
        if len(widths) and (widths == widths[0]).all():
            return numbers.reshape(len(widths), widths[0])
        return np.split(numbers, np.cumsum(widths))[:-1]


def placed(system: System, positions: Any, pins: PointList, path: str) -> System:
    """The system with its positions, which must be affine if its pins were, and only then."""
    try:
        system = system.with_positions(positions)
    except InputError as error:
        raise located(path, error) from None
    if len(positions) and len(pins.widths) and pins.widths[0] != len(positions[0]):
        raise InputError(
            f"{path}: positions have {len(positions[0])} coordinates and pins {pins.widths[0]}; "
            "a file's points are all homogeneous or all affine"
        )
    return system


def point_lists(points: Points) -> list[Point]:
    """Points as lists of values that JSON holds."""
    kind = kind_of(points)
    if kind != "real":
        digits = digits_to_write(points) if kind == "multiprecision" else 0
        points = np.frompyfunc(lambda value: format_number(value, digits), 1, 1)(points)
    rows: list[Point] = points.tolist()
    return rows


def writable_labels(system: System) -> list[Hashable]:
    """The vertices, which a file can hold only if they are integers or strings."""
    labels = list(system.vertices)
    if not set(map(type, labels)) <= {int, str}:
        label = next(label for label in labels if type(label) not in (int, str))
        raise InputError(
            f"a file cannot hold the label {label!r}; labels are integers or strings, "
            "as after networkx's relabel_nodes(graph, str)"
        )
    return labels


def refuse_points(system: System, format: str) -> None:
    """Refuse to write pins or positions to a format of bare hypergraphs."""
    for name, points in (("pins", system.pins), ("positions", system.positions)):
        if points is not None and len(points):
            raise InputError(
                f"{format} cannot hold {name}; write JSON, or drop them with with_{name}(None)"
            )
