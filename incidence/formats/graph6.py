"""nauty's graph6 and sparse6: one graph to a line, six bits to a character."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise
from typing import Any, NamedTuple, TextIO

import numpy as np

from incidence.errors import HyperedgeError, InputError, LimitError
from incidence.formats.numbering import Bytes
from incidence.formats.reading import content_lines, excerpt, located
from incidence.formats.values import refuse_points
from incidence.model import System
from incidence.model.system import require_size
from incidence.text import counted, edge_text
from pebblegame.arrays import Ints, offsets_of
from pebblegame.hypergraph import Hypergraph

MAX_GRAPH6_VERTICES = 50_000
MAX_EDGES = 50_000_000
LONGEST_NAME = 100
BATCH = 1024

_BIAS = 63
_HEADERS = (">>graph6<<", ">>sparse6<<")
_FOREIGN = re.compile(r"[^?-~]")


class Graphs(NamedTuple):
    """Simple graphs on the same vertices: graph g has the edges `ends[starts[g]:starts[g + 1]]`."""

    n_vertices: int
    starts: Ints
    ends: Ints


def decode_graph6(lines: Sequence[str]) -> Graphs:
    """Decode stripped graph6 lines, at least one and all of one order, in a few array operations.

    >>> graphs = decode_graph6(["Bw", "BO"])
    >>> graphs.starts.tolist(), graphs.ends.tolist()
    ([0, 3, 4], [[0, 1], [0, 2], [1, 2], [0, 2]])
    """
    values = _six_bit_values("".join(lines))
    n, start = _read_order(lines[0])
    if n > MAX_GRAPH6_VERTICES:
        raise LimitError(f"{n:,} vertices are past graph6's limit of {MAX_GRAPH6_VERTICES:,}")
    n_pairs = n * (n - 1) // 2
    length = start + -(-n_pairs // 6)
    for found in set(map(len, lines)) - {length}:
        raise InputError(
            f"graph6 for {counted(n, 'vertex', 'vertices')} has {counted(length, 'character')}, "
            f"and this has {found:,}{'; it may be cut off' if found < length else ''}"
        )
    table = values.reshape(len(lines), length)
    if (table[:, :start] != table[0, :start]).any():
        raise InputError("the graphs differ in their number of vertices")
    if (table[:, -1] & ((1 << -n_pairs % 6) - 1)).any():
        raise InputError("the last character is not graph6: its padding bits are not zero")
    body = table[:, start:]
    counts = np.bitwise_count(body).sum(axis=1, dtype=np.int64)
    _require_edges(int(counts.max()))
    graphs, columns = np.nonzero(body)
    bits = np.flatnonzero(np.unpackbits(body[graphs, columns]))
    pairs = 6 * columns[bits >> 3] + (bits & 7) - 2
    high = (1 + np.sqrt(1 + 8 * pairs)).astype(np.int64) >> 1
    ends = np.stack([pairs - high * (high - 1) // 2, high], axis=1).astype(np.int32)
    return Graphs(n, offsets_of(counts), ends)


def decode_sparse6(line: str) -> tuple[int, Ints]:
    """The order and the (m, 2) edges of a sparse6 line. Edges may repeat and may be loops.

    >>> n, ends = decode_sparse6(":Fa@x^")
    >>> n, ends.tolist()
    (7, [[0, 1], [0, 2], [1, 2], [5, 6]])
    """
    values = _six_bit_values(line[1:])
    n, start = _read_order(line[1:])
    require_size(2, n)
    return n, _sparse6_edges(values[start:], n)


def _sparse6_edges(values: Bytes, n: int) -> Ints:
    width = max(n - 1, 0).bit_length()
    count = 6 * len(values) // (width + 1)
    _require_edges(count // 2)
    bits = np.unpackbits(values[:, None] << np.uint8(2), axis=1, count=6).ravel()
    units = bits[: count * (width + 1)].reshape(count, width + 1)
    words = np.zeros((count, 32), np.uint8)
    words[:, 32 - width :] = units[:, 1:]
    named = np.packbits(words).view(">u4").astype(np.int64)
    # Each unit steps the current vertex by its first bit, then names a neighbour or jumps ahead.
    steps = np.cumsum(units[:, 0], dtype=np.int64)
    current = steps + np.maximum.accumulate(np.concatenate([[0], named - steps]))[:-1]
    is_edge = (named <= current) & (current < n)
    ends = np.stack([named[is_edge], current[is_edge]], axis=1)
    used = int(np.searchsorted(np.maximum(named, current), n)) * (width + 1)
    # Padding is fewer than six bits, all ones; when n is a power of two a zero may come first.
    if len(bits) - used >= 6 or not bits[used + (n == 1 << width) :].all():
        raise InputError(f"the sparse6 text is cut off, or names a vertex beyond its {n:,}")
    return ends


def _require_edges(count: int) -> None:
    if count > MAX_EDGES:
        raise LimitError(f"{count:,} edges are past the limit of {MAX_EDGES:,}")


def _six_bit_values(text: str) -> Bytes:
    values = np.frombuffer(text.encode(), np.uint8) - np.uint8(_BIAS)
    if len(values) and values.max() >= 64 and (foreign := _FOREIGN.search(text)):
        if text.startswith(("&", ">>digraph6<<")):
            raise InputError("this is digraph6, and hyperedges have no direction")
        raise InputError(f"{foreign[0]!r} in {excerpt(text)} is not a graph6 or sparse6 character")
    return values


def _read_order(text: str) -> tuple[int, int]:
    """The number of vertices, and how many characters it takes."""
    first, stop = (2, 8) if text[:2] == "~~" else (1, 4) if text[:1] == "~" else (0, 1)
    if len(text) < stop:
        raise InputError("the line is cut off inside its number of vertices")
    n = 0
    for character in text[first:stop]:
        n = 64 * n + ord(character) - _BIAS
    return n, stop


def read(stream: TextIO, d: int) -> Iterator[System]:
    """A system for each line. As in nauty, graph6 and sparse6 may share a file."""
    lines = content_lines(stream)
    previous = None
    # Batches grow from one line, so that a slow producer's first graphs are not held back.
    size = 1
    while batch := [(number, _bare(line), end) for number, line, end in islice(lines, size)]:
        longest = max(len(line) for _, line, _ in batch)
        size = min(2 * size, BATCH) if longest <= LONGEST_NAME else 1
        for (mark, _), group in groupby(batch, lambda item: (item[1][:1], len(item[1]))):
            run = list(group)
            if (
                mark not in ":;"
                and d > 2
                and (systems := _read_together([item[1] for item in run], d))
            ):
                yield from systems
                previous = systems[-1]
                continue
            for number, line, is_ended in run if mark else ():
                try:
                    previous = _read_line(line, d, previous)
                    if mark == ":" and not is_ended:
                        _require_last_vertex(previous)
                except InputError as error:
                    raise located(f"line {number}", error) from None
                yield previous


def _require_last_vertex(system: System) -> None:
    """sparse6 states no length, but its edges rise by vertex, so a cut leaves the last one bare."""
    if system.n_vertices and system.n_vertices - 1 not in system.hypergraph.members:
        raise InputError(
            "the sparse6 text seems cut off: its last vertex has no edge and the line has no end; "
            "if it is whole, end the line"
        )


def _bare(line: str) -> str:
    return line.partition("<<")[2] if line.startswith(_HEADERS) else line


def _name(line: str) -> dict[str, Any]:
    return {"name": line} if len(line) <= LONGEST_NAME and line[0] != ";" else {}


def _read_together(lines: list[str], d: int) -> list[System]:
    """The systems of like graph6 lines, which need no merging; none if some line has a fault."""
    try:
        n, starts, ends = decode_graph6(lines)
        require_size(d, n)
    except InputError:
        return []
    vertices, members = range(n), ends.ravel()
    shapes = {
        m: (np.arange(0, 2 * m + 1, 2, dtype=np.int32), np.ones(m, np.int64))
        for m in set(np.diff(starts).tolist())
    }
    systems = []
    for line, (start, stop) in zip(lines, pairwise(starts.tolist()), strict=True):
        offsets, weights = shapes[stop - start]
        graph = Hypergraph.from_arrays(vertices, offsets, members[2 * start : 2 * stop], weights)
        systems.append(System.from_parts(d, graph, metadata=_name(line)))
    return systems


def _read_line(line: str, d: int, previous: System | None) -> System:
    if line[0] == ":":
        n, ends = decode_sparse6(line)
    elif line[0] == ";":
        n, ends = _apply_increment(line, previous)
    else:
        n, _, ends = decode_graph6([line])
    kept = np.ones(ends.shape, np.bool_)
    kept[:, 1] = ends[:, 0] != ends[:, 1]
    offsets = offsets_of(kept[:, 1] + 1)
    try:
        return System.from_flat(d, ends[kept], offsets, vertices=range(n), metadata=_name(line))
    except HyperedgeError as error:
        raise InputError(f"edge {edge_text(ends[error.index].tolist())}: {error.cause}") from None


def _apply_increment(line: str, previous: System | None) -> tuple[int, Ints]:
    """Incremental sparse6 lists the edges in which a graph differs from the one before."""
    if previous is None or (previous.weights > 1).any():
        raise InputError("incremental sparse6 needs a graph without repeated edges before it")
    n = previous.n_vertices
    changes = _sparse6_edges(_six_bit_values(line[1:]), n)
    keys = np.setxor1d(_ends_of(previous, "sparse6") @ [1, n], changes @ [1, n])
    return n, np.stack(np.divmod(keys, max(n, 1))[::-1], axis=1)


def _ends_of(system: System, format: str) -> Ints:
    """The lower and higher label of each edge; the two are equal for a hyperedge of one vertex."""
    graph = system.hypergraph
    labels = np.arange(graph.n_vertices)
    if graph.vertices != range(graph.n_vertices):
        if set(map(type, graph.vertices)) - {int} or set(graph.vertices) != set(labels.tolist()):
            raise InputError(f"{format} cannot hold labels other than 0 to n − 1; write JSON")
        labels = np.array(graph.vertices, np.int64)
    places = np.stack([graph.offsets[:-1], graph.offsets[1:] - 1], axis=1)
    return np.sort(labels[graph.members[places]], axis=1)


def _writable_ends(system: System, format: str, sizes: set[int]) -> Ints:
    refuse_points(system, format)
    for size in system.edges_by_size.keys() - sizes:
        raise InputError(f"{format} cannot hold a hyperedge of size {size}; write JSON")
    return _ends_of(system, format)


def _as_line(system: System, text: bytes, format: str) -> bytes:
    if system.metadata not in ({}, _name(text.decode())) and not _is_own_name(system):
        raise InputError(
            f"{format} cannot hold metadata; write JSON, or drop it with with_metadata({{}})"
        )
    return text + b"\n"


def _is_own_name(system: System) -> bool:
    """Whether the metadata is only what reading a line of this order gave it."""
    try:
        named = _read_line(system.name or "?", 3, None)
    except InputError:
        return False
    return named.metadata == system.metadata and named.n_vertices == system.n_vertices


def _order_text(n: int) -> bytes:
    marks, digits = (b"", 1) if n <= 62 else (b"~", 3) if n <= 258_047 else (b"~~", 6)
    return marks + bytes(_BIAS + (n >> 6 * place & 63) for place in reversed(range(digits)))


def write_graph6(system: System) -> bytes:
    """The graph6 line of a simple graph on 0, ..., n − 1."""
    n = system.n_vertices
    if n > MAX_GRAPH6_VERTICES:
        raise LimitError(f"graph6 is limited to {MAX_GRAPH6_VERTICES:,} vertices; write sparse6")
    low, high = _writable_ends(system, "graph6", {2}).T
    if (system.weights > 1).any():
        raise InputError("graph6 cannot hold weights; write sparse6 or JSON")
    pairs = high * (high - 1) // 2 + low
    values = np.full(-(-(n * (n - 1) // 2) // 6), _BIAS, np.uint8)
    np.add.at(values, pairs // 6, (32 >> pairs % 6).astype(np.uint8))
    return _as_line(system, _order_text(n) + values.tobytes(), "graph6")


def write_sparse6(system: System) -> bytes:
    """The sparse6 line: a weight is a repeated edge, and a hyperedge of one vertex is a loop."""
    n = system.n_vertices
    _require_edges(system.n_pins)
    keys = np.sort(np.repeat(_writable_ends(system, "sparse6", {1, 2}) @ [1, n], system.weights))
    high, low = np.divmod(keys, max(n, 1))
    width = max(n - 1, 0).bit_length()
    advance = np.diff(high, prepend=0)
    jumps = np.flatnonzero(advance > 1)
    units = np.insert(low + ((advance == 1) << width), jumps, high[jumps] + (1 << width))
    bits = np.unpackbits(units.astype(">u4").view(np.uint8)).reshape(-1, 32)[:, 31 - width :]
    padding = np.ones(-bits.size % 6, np.uint8)
    # Ones alone would here read as a loop at the last vertex.
    if n == 1 << width and len(padding) > width and len(high) and high[-1] == n - 2:
        padding[0] = 0
    values = np.packbits(np.concatenate([bits.ravel(), padding]).reshape(-1, 6), axis=1) >> 2
    return _as_line(system, b":" + _order_text(n) + (values + _BIAS).tobytes(), "sparse6")
