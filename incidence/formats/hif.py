"""The Hypergraph Interchange Format of XGI and HyperNetX."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from incidence.errors import HyperedgeError, InputError
from incidence.formats.jsontext import Document, Whole, batches, decode, plain_data, require_keys
from incidence.formats.native import ALL_OR_NONE, pins_by_edge, read_weights
from incidence.formats.numbering import by_appearance
from incidence.formats.reading import dimension
from incidence.formats.values import (
    Label,
    LabelList,
    Point,
    PointList,
    coded_system,
    joined,
    placed,
    point_lists,
    writable_labels,
)
from incidence.model import System
from pebblegame.arrays import Ints, offsets_of, spans

KEYS = ("network-type", "metadata", "nodes", "edges", "incidences")
_UNDIRECTED = "and the hyperedges of a pinned system have no direction"


class Incidence(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    edge: Label
    node: Label
    weight: float = 1.0
    direction: Literal["head", "tail"] | None = None
    attrs: dict[str, msgspec.Raw] | None = None


class NodeAttributes(msgspec.Struct, frozen=True, gc=False):
    position: Point | None = None


class Node(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    node: Label
    weight: float = 1.0
    attrs: NodeAttributes = NodeAttributes()


class EdgeAttributes(msgspec.Struct, frozen=True, gc=False):
    weight: int | float | None = None
    pins: list[Point] | None = None


class Edge(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    edge: Label
    weight: int | float | None = None
    attrs: EdgeAttributes = EdgeAttributes()


def read(document: Document, d: int | None) -> System:
    """The system of one HIF document, which is emptied. Foreign attributes are passed over."""
    require_keys(document, KEYS, "incidences")
    kind = Literal["undirected", "directed", "asc"]
    if decode(document.get("network-type", b'"asc"'), kind, "$.network-type") == "directed":
        raise InputError(f"$.network-type: the hypergraph is directed, {_UNDIRECTED}")
    metadata = decode(document.get("metadata", b"{}"), dict[str, Any], "$.metadata")
    metadata = plain_data(metadata, "$.metadata")
    stated_d = decode(msgspec.json.encode(metadata.pop("d", None)), Whole | None, "$.metadata.d")
    edge_labels, node_labels = LabelList(), LabelList()
    positions = _read_nodes(document, node_labels)
    listed_weights, pins = _read_edges(document, edge_labels)
    one_each = np.ones(len(node_labels), np.int64)
    _read_incidences(document, edge_labels, node_labels)
    document.clear()
    d = dimension(stated_d, d)

    edge_codes, edge_names, edge_of = _number(edge_labels)
    node_codes, node_names, node_of = _number(node_labels)
    edges = _first_entries(edge_of[: len(listed_weights)], "edges", listed_weights, pins)
    nodes = _first_entries(node_of[: len(one_each)], "nodes", one_each, positions)
    members, offsets = _group(
        edge_of[len(listed_weights) :], node_of[len(one_each) :], len(edge_codes)
    )
    if len(positions.widths) and len(nodes) < len(node_codes):
        name = _name(node_codes, node_names, len(nodes))
        raise InputError(f"$.nodes: node {name!r} has no position, and others have one")
    try:
        if len(pins.widths) and len(edges) < len(edge_codes):
            raise HyperedgeError(len(edges), ALL_OR_NONE)
        system = coded_system(
            d,
            node_names,
            node_codes[members],
            offsets,
            # XGI lists only some nodes, in an order that means nothing.
            node_codes if len(nodes) == len(node_codes) else np.sort(node_codes),
            weights=joined([listed_weights[edges], np.ones(len(edge_codes) - len(edges), int)]),
            pins=_rows_of(pins, listed_weights, edges) if len(pins.widths) else None,
            metadata=metadata,
        )
    except HyperedgeError as error:
        place = f"$.edges[{edges[error.index]}]" if error.index < len(edges) else "$.incidences"
        name = _name(edge_codes, edge_names, error.index)
        raise InputError(f"{place}: edge {name!r}: {error.cause}") from None
    if len(positions.widths):
        return placed(system, _rows_of(positions, one_each, nodes), pins, "$.nodes")
    return system


def _read_incidences(document: Document, edges: LabelList, nodes: LabelList) -> None:
    for first, batch in batches(document, "incidences", Incidence):
        if any(directions := [item.direction for item in batch]):
            index = first + [*map(bool, directions)].index(True)
            raise InputError(f"$.incidences[{index}]: it has a direction, {_UNDIRECTED}")
        edges.extend([item.edge for item in batch])
        nodes.extend([item.node for item in batch])


def _read_nodes(document: Document, labels: LabelList) -> PointList:
    positions = PointList()
    has_positions = False
    for first, batch in batches(document, "nodes", Node):
        points: list[Any] = [item.attrs.position for item in batch]
        if first == 0:
            has_positions = bool(points) and points[0] is not None
        if points.count(None) != (0 if has_positions else len(points)):
            index = first + [point is None for point in points].index(has_positions)
            raise InputError(f"$.nodes[{index}]: either every node has a position or none has")
        positions.extend(points if has_positions else [])
        labels.extend([item.node for item in batch])
    return positions


def _read_edges(document: Document, labels: LabelList) -> tuple[NDArray[Any], PointList]:
    weights, pins = [], PointList()
    pinned = False
    for first, batch in batches(document, "edges", Edge):
        if first == 0:
            pinned = bool(batch) and batch[0].attrs.pins is not None
        stated = [item.attrs.weight if item.weight is None else item.weight for item in batch]
        for index, item in enumerate(batch):
            if item.attrs.weight not in (stated[index], None):
                raise InputError(
                    f"$.edges[{first + index}]: its weight is {item.weight}, "
                    f"but its attrs.weight is {item.attrs.weight}"
                )
        groups = [item.attrs.pins for item in batch]
        weights.append(read_weights(stated, groups, pinned, pins, first))
        labels.extend([item.edge for item in batch])
    return joined(weights), pins


def _number(labels: LabelList) -> tuple[Ints, tuple[Any, ...], Ints]:
    """The distinct codes in order of appearance, their names, and each label's number."""
    codes, names = labels.finish()
    distinct, numbers = by_appearance(codes)
    return distinct, names, numbers


def _name(codes: Ints, names: tuple[Any, ...], number: int) -> Any:
    return names[number] if names else int(codes[number])


def _group(edge_of: Ints, node_of: Ints, n_edges: int) -> tuple[Ints, Ints]:
    """Incidences as a ragged array. They are a set: one listed twice says nothing new."""
    _, distinct = np.unique(edge_of.astype(np.int64) << 32 | node_of, return_index=True)
    distinct.sort(kind="stable")
    order = distinct[np.argsort(edge_of[distinct], kind="stable")]
    return node_of[order], offsets_of(np.bincount(edge_of[order], minlength=n_edges))


def _first_entries(numbers: Ints, key: str, weights: NDArray[Any], points: PointList) -> Ints:
    """Where each node or edge is first listed. A later entry for it must say the same."""
    first = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    repeats = np.flatnonzero(first[numbers] != np.arange(len(numbers))).tolist()
    groups = []
    if repeats and len(points.widths):
        rows = [row.tolist() for row in points.rows()]
        groups = [rows[stop - n : stop] for n, stop in zip(weights, weights.cumsum(), strict=True)]
    for entry in repeats:
        earlier = first[numbers[entry]]
        if weights[entry] != weights[earlier] or (groups and groups[entry] != groups[earlier]):
            raise InputError(f"$.{key}[{entry}]: it repeats $.{key}[{earlier}] with other values")
    return first


def _rows_of(points: PointList, counts: Ints, kept: Ints) -> Any:
    """The points of the kept entries."""
    rows, places = points.rows(), spans(offsets_of(counts)[kept], counts[kept])
    return rows[places] if isinstance(rows, np.ndarray) else [rows[place] for place in places]


def to_record(system: System) -> dict[str, Any]:
    """The HIF document of a system, with iterators for its long lists."""
    if "d" in system.metadata:
        raise InputError("HIF keeps the dimension in metadata.d, and the metadata has that key")
    labels = writable_labels(system)
    nodes: Iterator[dict[str, Any]] = ({"node": label} for label in labels)
    if system.positions is not None:
        located = zip(labels, point_lists(system.positions), strict=True)
        nodes = ({"node": label, "attrs": {"position": point}} for label, point in located)
    graph = system.hypergraph
    pairs = zip(graph.owners.data, graph.members.data, strict=True)
    return {
        "network-type": "undirected",
        "metadata": {"d": system.d, **plain_data(system.metadata, "metadata")},
        "nodes": nodes,
        "edges": _edge_entries(system),
        "incidences": ({"edge": edge, "node": labels[vertex]} for edge, vertex in pairs),
    }


def _edge_entries(system: System) -> Iterator[dict[str, Any]]:
    pins = pins_by_edge(system)
    for edge, weight in enumerate(system.weights.tolist()):
        # The weight stands twice, because XGI keeps only `attrs`.
        attributes = {"weight": weight}
        if system.pins is not None:
            attributes["pins"] = next(pins)
        yield {"edge": edge, "weight": weight, "attrs": attributes}
