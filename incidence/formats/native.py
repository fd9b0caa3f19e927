"""The project's own JSON record of one system."""

from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from numbers import Number
from typing import Any

import msgspec
import numpy as np

from incidence.errors import HyperedgeError, InputError, LimitError
from incidence.formats.jsontext import (
    Document,
    Whole,
    batches,
    field,
    parse_document,
    plain_data,
    refuse_repeated_keys,
    require_keys,
)
from incidence.formats.reading import collector_paused, dimension, located
from incidence.formats.values import (
    Label,
    LabelList,
    Point,
    PointList,
    coded_system,
    joined,
    lengths,
    packed,
    placed,
    point_lists,
    writable_labels,
)
from incidence.model import Framework, System
from incidence.model.points import format_number
from incidence.text import counted
from pebblegame.arrays import Ints, offsets_of

VERSION = 1
ALL_OR_NONE = "either every hyperedge has its pins or none has"
NULL = msgspec.Raw(b"null")
KEYS = ("version", "d", "vertices", "edges", "positions", "metadata")


class Edge(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    vertices: list[Label]
    weight: int | float | None = None
    pins: list[Point] | None = None


def read(document: Document, d: int | None) -> System:
    """The system of one record, in linear time. The document is emptied, to free its text early."""
    if (version := field(document, "version", Whole)) not in (None, VERSION):
        raise InputError(f"$.version: this release reads version {VERSION}, not {version}")
    if "claims" in document:
        raise InputError("it is a certificate, not a system; give it to check --verify")
    if "index" in document and "edges" not in document:
        raise InputError("it is a command's answer, not a system; give the file that it was about")
    require_keys(document, KEYS, "edges")
    d = dimension(field(document, "d", Whole), d)
    metadata = plain_data(field(document, "metadata", dict[str, Any]), "$.metadata")
    labels, pins = LabelList(), PointList()
    if has_vertices := document.get("vertices", NULL) != NULL:
        for _, vertices in batches(document, "vertices", Label):
            labels.extend(vertices)
    n_listed = len(labels)
    offsets, weights = _read_edges(document, labels, pins)
    positions = PointList()
    if has_positions := document.get("positions", NULL) != NULL:
        for _, points in batches(document, "positions", Point):
            positions.extend(points)
    document.clear()
    codes, names = labels.finish()
    try:
        system = coded_system(
            d,
            names,
            codes[n_listed:],
            offsets,
            codes[:n_listed] if has_vertices else None,
            weights=weights,
            pins=pins.rows() if len(pins.widths) else None,
            metadata=metadata,
        )
    except HyperedgeError as error:
        raise InputError(f"$.edges[{error.index}]: {error.cause}") from None
    except InputError as error:
        raise error if isinstance(error, LimitError) else located("$.vertices", error) from None
    return placed(system, positions.rows(), pins, "$.positions") if has_positions else system


def _read_edges(document: Document, labels: LabelList, pins: PointList) -> tuple[Ints, Any]:
    """The hyperedges' offsets and weights; their labels and pins are added to the lists."""
    sizes, weights, n_keys = [], [], 0
    pinned = is_weighted = False
    for first, edges in batches(document, "edges", list[Label] | Edge):
        if first == 0:
            pinned = bool(edges) and type(edges[0]) is Edge and edges[0].pins is not None
        if pinned or Edge in set(map(type, edges)):
            is_weighted = True
            n_keys += (1 + pinned) * list(map(type, edges)).count(Edge)
            edges = [edge if type(edge) is Edge else Edge(edge) for edge in edges]
            stated = [edge.weight for edge in edges]
            n_keys += len(stated) - stated.count(None)
            weights.append(read_weights(stated, [edge.pins for edge in edges], pinned, pins, first))
            edges = [edge.vertices for edge in edges]
        else:
            weights.append(np.ones(len(edges), np.int64))
        sizes.append(lengths(edges))
        labels.extend(list(chain.from_iterable(edges)))
    if is_weighted:
        refuse_repeated_keys(document, "edges", n_keys)
    return offsets_of(joined(sizes)), joined(weights) if is_weighted else None


def read_weights(
    weights: list[Any], groups: list[Any], pinned: bool, pins: PointList, first: int
) -> Any:
    """Add some hyperedges' pins to `pins` and return their weights. None stands for not given."""
    if groups.count(None) != (0 if pinned else len(groups)):
        odd = next(index for index, group in enumerate(groups) if (group is None) == pinned)
        raise InputError(f"$.edges[{first + odd}]: {ALL_OR_NONE}")
    if not pinned:
        return packed([1 if weight is None else weight for weight in weights])
    for index, (weight, group) in enumerate(zip(weights, groups, strict=True), first):
        if not group:
            raise InputError(f"$.edges[{index}]: its list of pins is empty")
        if weight is not None and weight != len(group):
            cause = f"its weight is {weight}, but it has {counted(len(group), 'pin')}"
            raise InputError(f"$.edges[{index}]: {cause}")
    pins.extend(list(chain.from_iterable(groups)))
    return lengths(groups)


def pins_by_edge(system: System) -> Iterator[list[Point]]:
    """Each hyperedge's pins as JSON holds them; nothing if the system has none."""
    if system.pins is not None:
        rows = point_lists(system.pins)
        for start, stop in pairwise(system.pin_offsets.tolist()):
            yield rows[start:stop]


def to_record(system: System | Framework) -> dict[str, Any]:
    """A system as the dict that its JSON file holds.

    >>> to_record(System(3, [("a", "b"), ("b",), ("b", "a")]))["edges"]
    [{'vertices': ['a', 'b'], 'weight': 2}, ['b']]
    """
    system = system.system if isinstance(system, Framework) else system
    vertices = writable_labels(system)
    with collector_paused():
        labels = list(map(vertices.__getitem__, system.hypergraph.members.tolist()))
        bounds = pairwise(system.hypergraph.offsets.tolist())
        edges: list[Any] = [labels[start:stop] for start, stop in bounds]
        if system.pins is not None:
            pins = pins_by_edge(system)
            edges = [{"vertices": e, "pins": own} for e, own in zip(edges, pins, strict=True)]
        else:
            for edge in np.flatnonzero(system.weights > 1).tolist():
                edges[edge] = {"vertices": edges[edge], "weight": int(system.weights[edge])}
        record = {"version": VERSION, "d": system.d, "vertices": vertices, "edges": edges}
        if system.positions is not None:
            record["positions"] = point_lists(system.positions)
    if system.metadata:
        record["metadata"] = plain_data(system.metadata, "metadata")
    return record


def from_record(record: Mapping[str, Any], d: int | None = None) -> System:
    """The system of a dict such as `to_record` gives, checked exactly as a file is.

    >>> from_record({"d": 3, "edges": [{"vertices": [0, 1], "pins": [[1, "2/3"]]}]}).pins.tolist()
    [[1, Fraction(2, 3), 1]]
    """
    try:
        text = msgspec.json.encode(record, enc_hook=_encodable).decode()
    except (TypeError, RecursionError) as error:
        raise InputError(f"the record is not JSON data: {error}") from None
    with collector_paused():
        return read(parse_document(text), d)


def _encodable(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Number):
        return format_number(value)
    raise TypeError(f"it holds a {type(value).__name__}")
