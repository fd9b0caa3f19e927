"""The Hypergraph Interchange Format of XGI and HyperNetX."""

from itertools import count
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from incidence.errors import HyperedgeError, InputError
from incidence.formats.jsontext import Document, batches, decode, plain_data, require_keys
from incidence.formats.native import gather_pins, pins_by_edge
from incidence.formats.reading import dimension
from incidence.formats.values import (
    Label,
    Point,
    PointList,
    as_labels,
    joined,
    packed,
    point_lists,
    require_one_kind,
    writable_labels,
)
from incidence.model import System
from incidence.model.system import require_size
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
    """The system of one HIF document. Attributes with no meaning here are passed over."""
    require_keys(document, KEYS, "incidences")
    kind = Literal["undirected", "directed", "asc"]
    if decode(document.get("network-type", b'"asc"'), kind, "$.network-type") == "directed":
        raise InputError(f"$.network-type: the hypergraph is directed, {_UNDIRECTED}")
    metadata = decode(document.get("metadata", b"{}"), dict[str, Any], "$.metadata")
    metadata = plain_data(metadata, "$.metadata")
    stated_d = decode(msgspec.json.encode(metadata.pop("d", None)), int | None, "$.metadata.d")
    owners, members = _read_incidences(document)
    nodes, positions = _read_nodes(document)
    listed, listed_weights, pins = _read_edges(document)
    d = dimension(stated_d, d)
    require_size(d)

    names, entries, edge_of = _number(listed, owners)
    vertices, node_entries, vertex_of = _number(nodes, members)
    kept = _first_entries(entries, "edges", listed_weights, pins)
    kept_nodes = _first_entries(node_entries, "nodes", np.ones(len(nodes), np.int64), positions)
    weights = joined([listed_weights[kept], np.ones(len(names) - len(kept), np.int64)])
    # Incidences are a set: one that is listed twice says nothing new.
    _, distinct = np.unique(edge_of * len(vertices) + vertex_of, return_index=True)
    distinct.sort()
    order = distinct[np.argsort(edge_of[distinct], kind="stable")]
    offsets = offsets_of(np.bincount(edge_of[order], minlength=len(names)))
    if not len(nodes):
        vertices = None
    elif len(positions.widths) and len(kept_nodes) < len(vertices):
        raise InputError(f"$.nodes: node {vertices.tolist()[len(kept_nodes)]!r} has no position")
    try:
        if len(pins.widths) and len(kept) < len(names):
            raise HyperedgeError(len(kept), "either every hyperedge has its pins or none has")
        system = System.from_flat(
            d,
            as_labels(members[order]),
            offsets,
            weights=weights,
            pins=_rows_of(pins, listed_weights, kept),
            vertices=None if vertices is None else as_labels(vertices),
            positions=_rows_of(positions, np.ones(len(nodes), np.int64), kept_nodes),
            metadata=metadata,
        )
    except HyperedgeError as error:
        raise InputError(f"edge {names.tolist()[error.index]!r}: {error.cause}") from None
    require_one_kind(pins, positions)
    return system


def _read_incidences(document: Document) -> tuple[NDArray[Any], NDArray[Any]]:
    owners, members = [], []
    for first, batch in batches(document, "incidences", Incidence):
        if any(directions := [item.direction for item in batch]):
            index = first + [*map(bool, directions)].index(True)
            raise InputError(f"$.incidences[{index}]: it has a direction, {_UNDIRECTED}")
        owners.append(packed([item.edge for item in batch]))
        members.append(packed([item.node for item in batch]))
    return joined(owners), joined(members)


def _read_nodes(document: Document) -> tuple[NDArray[Any], PointList]:
    nodes, positions = [], PointList()
    placed = None
    for first, batch in batches(document, "nodes", Node):
        points = [item.attrs.position for item in batch]
        if placed is None:
            placed = bool(points) and points[0] is not None
        if points.count(None) != (0 if placed else len(points)):
            index = first + [point is None for point in points].index(placed)
            raise InputError(f"$.nodes[{index}]: either every node has a position or none has")
        positions.extend(points if placed else [])
        nodes.append(packed([item.node for item in batch]))
    return joined(nodes), positions


def _read_edges(document: Document) -> tuple[NDArray[Any], NDArray[Any], PointList]:
    names, weights, pins = [], [], PointList()
    pinned = None
    for first, batch in batches(document, "edges", Edge):
        if pinned is None:
            pinned = bool(batch) and batch[0].attrs.pins is not None
        stated = [item.attrs.weight if item.weight is None else item.weight for item in batch]
        try:
            for index, item in enumerate(batch, first):
                if item.attrs.weight != item.weight and None not in (
                    item.attrs.weight,
                    item.weight,
                ):
                    cause = f"weight is {item.weight}, but attrs.weight is {item.attrs.weight}"
                    raise HyperedgeError(index, cause)
            groups = [item.attrs.pins for item in batch]
            weights.append(gather_pins(stated, groups, pinned, pins, first))
        except HyperedgeError as error:
            raise InputError(f"$.edges[{error.index}]: {error.cause}") from None
        names.append(packed([item.edge for item in batch]))
    return joined(names), joined(weights), pins


def _number(listed: NDArray[Any], used: NDArray[Any]) -> tuple[NDArray[Any], Ints, Ints]:
    """The distinct names in order of appearance, and the number of each listed and used one."""
    names = joined([listed, used])
    if names.dtype == object:
        seen: dict[Label, int] = {}
        first = np.fromiter(map(seen.setdefault, names.tolist(), count()), np.int64, len(names))
    else:
        compact = len(names) and names.min() >= 0 and names.max() < len(names)
        codes = names if compact else np.unique(names, return_inverse=True)[1]
        earliest = np.full(len(names), len(names))
        np.minimum.at(earliest, codes, np.arange(len(names)))
        first = earliest[codes]
    is_first = first == np.arange(len(names))
    numbers = (np.cumsum(is_first) - 1)[first]
    return names[is_first], numbers[: len(listed)], numbers[len(listed) :]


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
    """The points of the kept entries, or None if the file has none."""
    if not len(points.widths):
        return None
    rows, places = points.rows(), spans(offsets_of(counts)[kept], counts[kept])
    return rows[places] if isinstance(rows, np.ndarray) else [rows[place] for place in places]


def to_record(system: System) -> dict[str, Any]:
    """The HIF document of a system. A weight stands twice, because XGI keeps only `attrs`."""
    if "d" in system.metadata:
        raise InputError("HIF keeps the dimension in metadata.d, and the metadata has that key")
    labels = writable_labels(system)
    nodes: list[dict[str, Any]] = [{"node": label} for label in labels]
    if system.positions is not None:
        for node, position in zip(nodes, point_lists(system.positions), strict=True):
            node["attrs"] = {"position": position}
    edges: list[dict[str, Any]] = [
        {"edge": edge, "weight": weight, "attrs": {"weight": weight}}
        for edge, weight in enumerate(system.weights.tolist())
    ]
    for edge, pins in zip(edges, pins_by_edge(system), strict=False):
        edge["attrs"]["pins"] = pins
    graph = system.hypergraph
    pairs = zip(graph.owners.tolist(), graph.members.tolist(), strict=True)
    return {
        "network-type": "undirected",
        "metadata": {"d": system.d, **plain_data(system.metadata, "metadata")},
        "nodes": nodes,
        "edges": edges,
        "incidences": [{"edge": edge, "node": labels[vertex]} for edge, vertex in pairs],
    }
