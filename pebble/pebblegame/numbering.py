"""From users' labels and hyperedges to consecutive numbers."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from numbers import Integral
from typing import cast

import numpy as np

from pebblegame.arrays import Ints, offsets_of
from pebblegame.errors import EdgeError, HypergraphError
from pebblegame.jit import kernel, prefetch

Labels = Sequence[Hashable]

_AHEAD = 16


def flatten(edges: Iterable[Iterable[Hashable]]) -> tuple[Labels | Ints, Ints]:
    """The labels of all hyperedges in a row, and the hyperedges' offsets in it."""
    if isinstance(edges, np.ndarray) and edges.ndim == 2:
        offsets = np.arange(len(edges) + 1) * edges.shape[1]
        if edges.dtype.kind == "f":
            if not (np.abs(edges) < 2**53).all() or (edges % 1).any():
                raise HypergraphError("an array of hyperedges must hold whole numbers")
            edges = edges.astype(np.int64)
        return edges.ravel() if edges.dtype.kind in "iu" else edges.ravel().tolist(), offsets
    rows = [
        edge if type(edge) in (tuple, list) else _as_row(index, edge)
        for index, edge in enumerate(edges)
    ]
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))  # type: ignore[arg-type]
    return list(chain.from_iterable(rows)), offsets_of(sizes)


def _as_row(index: int, edge: object) -> Labels:
    if isinstance(edge, str | bytes | dict) or not isinstance(edge, Iterable):
        raise EdgeError(index, f"expected a tuple of vertices, got {edge!r}")
    return _in_fixed_order(edge) if isinstance(edge, set | frozenset) else list(edge)


def _in_fixed_order(labels: Iterable[Hashable]) -> Labels:
    """A set's order changes between runs. Integers come first, in their own order."""
    return sorted(labels, key=lambda v: (0, v) if isinstance(v, Integral) else (1, repr(v)))


def plain_labels(labels: Iterable[Hashable]) -> Labels:
    """Labels with numpy's scalars turned into Python's, and 0, ..., n − 1 into a range."""
    if isinstance(labels, range):
        return labels
    if not isinstance(labels, Iterable):
        raise HypergraphError(f"expected a list of vertices, such as range(5), got {labels!r}")
    if isinstance(labels, set | frozenset):
        labels = _in_fixed_order(labels)
    if isinstance(labels, np.ndarray):
        if labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels))):
            return range(len(labels))
        return tuple(labels.tolist())
    return tuple(label.item() if isinstance(label, np.generic) else label for label in labels)


def number_labels(
    labels: Labels | Ints, offsets: Ints, vertices: Labels | None
) -> tuple[Labels, Ints]:
    """The vertices in order, and each label's position among them.

    Without `vertices`, integer labels are sorted and others come in order of appearance.
    """
    try:
        if not isinstance(labels, np.ndarray) and set(map(type, labels)) == {int}:
            as_array = np.array(labels)
            labels = as_array if as_array.dtype.kind == "i" else labels
        if isinstance(labels, np.ndarray):
            used, members = _number_integers(labels)
        else:
            used = plain_labels(dict.fromkeys(labels))
            if all(type(label) is int for label in used):
                used = tuple(sorted(used))  # type: ignore[type-var]
            position = dict(zip(used, range(len(used)), strict=True))
            members = np.fromiter(map(position.__getitem__, labels), np.int32, len(labels))
        if vertices is None or vertices == used:
            return used, members
        return vertices, _positions_among(vertices, used, members, offsets)
    except TypeError as error:
        raise HypergraphError(f"a vertex label must be hashable: {error}") from None


def _number_integers(labels: Ints) -> tuple[Labels, Ints]:
    if len(labels) and labels.min() >= 0 and labels.max() < 4 * len(labels):
        present = np.zeros(int(labels.max()) + 1, np.bool_)
        present[labels] = True
        if present.all():
            return range(len(present)), labels.astype(np.int32)
        position = np.cumsum(present, dtype=np.int32) - 1
        return plain_labels(np.flatnonzero(present)), position[labels]
    used, members = np.unique(labels, return_inverse=True)
    return plain_labels(used), members.astype(np.int32)


def _positions_among(vertices: Labels, used: Labels, members: Ints, offsets: Ints) -> Ints:
    if isinstance(vertices, range) and all(type(label) is int for label in used):
        found = [vertices.index(v) if v in vertices else -1 for v in cast(list[int], used)]
    else:
        position = dict(zip(vertices, range(len(vertices)), strict=True))
        if len(position) < len(vertices):
            twice = next(v for index, v in enumerate(vertices) if position[v] != index)
            raise HypergraphError(f"vertex {twice!r} is listed twice")
        found = [position.get(label, -1) for label in used]
    positions: Ints = np.array(found, np.int32)[members]
    if (positions < 0).any():
        place = int(positions.argmin())
        edge = int(np.searchsorted(offsets, place, side="right")) - 1
        raise EdgeError(edge, f"vertex {used[members[place]]!r} is not among the vertices")
    return positions


def first_alike(offsets: Ints, members: Ints, n_vertices: int) -> tuple[Ints, int]:
    """For each hyperedge the first one with the same vertices.

    Also returns the place in `members` of a vertex that its hyperedge repeats, or −1.
    """
    table = np.zeros(2 << (len(offsets) - 1).bit_length(), np.int32)
    return _hash_edges(offsets, members, n_vertices, table)


@kernel
def _hash_edges(offsets: Ints, members: Ints, n_vertices: int, table: Ints) -> tuple[Ints, int]:
    n_edges, mask = len(offsets) - 1, len(table) - 1
    first, digests = np.empty(n_edges, np.int32), np.empty(n_edges, np.uint32)
    last_edge = np.empty(n_vertices, np.int32)
    for vertex in range(n_vertices):
        last_edge[vertex] = -1
    # With the digests known first, the table's slots are fetched ahead, and few edges compared.
    for edge in range(n_edges):
        digest = np.uint64(0)
        for place in range(offsets[edge], offsets[edge + 1]):
            member = np.uint64(members[np.uint64(place)])
            if last_edge[member] == edge:
                return first, place
            last_edge[member] = edge
            mixed = (member + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            digest += (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        digests[edge] = digest >> np.uint64(32)
    for edge in range(n_edges):
        if edge + _AHEAD < n_edges:
            prefetch(table, digests[edge + _AHEAD] & mask)
        slot, found = digests[edge] & mask, edge
        while table[np.uint64(slot)] and found == edge:
            other = table[np.uint64(slot)] - 1
            if digests[other] == digests[edge]:
                for place in range(offsets[edge], offsets[edge + 1]):
                    last_edge[members[place]] = n_edges + edge
                same = offsets[other + 1] - offsets[other] == offsets[edge + 1] - offsets[edge]
                for place in range(offsets[other], offsets[other + 1]):
                    same = same and last_edge[members[place]] == n_edges + edge
                found = other if same else edge
            slot = (slot + 1) & mask
        first[edge] = found
        if found == edge:
            table[np.uint64(slot)] = edge + 1
    return first, -1
