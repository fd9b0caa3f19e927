"""A pinned subspace-incidence system: a dimension, a weighted hypergraph and perhaps its pins."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from incidence.errors import HyperedgeError, InputError, LimitError
from incidence.model.inputs import (
    in_vertex_order,
    listed,
    plain_edges,
    require_edge_order,
    require_labels,
)
from incidence.model.pins import gather_pins
from incidence.model.points import PointError, Points, as_points, is_row
from incidence.text import Report, counted, edge_text
from pebblegame.arrays import Ints, frozen, offsets_of, spans
from pebblegame.errors import EdgeError, HypergraphError, whole
from pebblegame.hypergraph import Edge, Hypergraph, merge, unpack, whole_weights
from pebblegame.numbering import Labels

MAX_DIMENSION = 4096
MAX_VERTICES = 20_000_000
MAX_UNKNOWNS = 200_000_000

AnySystem = TypeVar("AnySystem", bound="System")


def require_size(d: Any, n_vertices: int = 0) -> None:
    """Refuse a dimension or a number of vertices that is invalid or past the limits."""
    if whole("d", d, 2, InputError) > MAX_DIMENSION:
        raise LimitError(f"d = {d} is past the limit of {MAX_DIMENSION:,}")
    if n_vertices > MAX_VERTICES:
        raise LimitError(f"{n_vertices:,} vertices are past the limit of {MAX_VERTICES:,}")
    if (unknowns := (int(d) - 1) * n_vertices) > MAX_UNKNOWNS:
        raise LimitError(f"{unknowns:,} unknowns are past the limit of {MAX_UNKNOWNS:,}")


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except EdgeError as error:
        raise HyperedgeError(error.index, error.cause) from None
    except HypergraphError as error:
        raise InputError(str(error)) from None


@dataclass(frozen=True, init=False, eq=False, repr=False)
class System(Report):
    """An immutable system in R^d, that is, in the projective space P^(d−1).

    `edges` holds tuples of vertices, or is an (m, s) integer array, a pandas frame, or a graph of
    networkx or XGI. A hyperedge's weight is its number of pins, and a repeated hyperedge adds its
    pins. `pins` gives each hyperedge a point or a list of points, and `positions` each vertex a
    point, in d homogeneous or d − 1 affine coordinates.

    The attribute `pins` is one (n_pins, d) array, hyperedge after hyperedge.

    >>> system = System(3, [("a",), ("a", "b"), ("b", "a")])
    >>> print(system)
    d = 3 (P^2), 2 vertices, 2 hyperedges (1 of size 1, 1 of size 2), 3 pins
    >>> system.n_unknowns, system.n_constraints
    (4, 4)
    """

    d: int
    hypergraph: Hypergraph
    pins: Points | None
    positions: Points | None
    metadata: Mapping[str, Any]

    def __init__(
        self,
        d: int,
        edges: Iterable[Iterable[Hashable]],
        *,
        weights: ArrayLike | None = None,
        pins: Any = None,
        vertices: Iterable[Hashable] | None = None,
        positions: Any = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        require_size(d, len(vertices) if isinstance(vertices, Sized) else 0)
        with _as_input_errors():
            labels, offsets, counts, vertices = unpack(*plain_edges(edges, weights, vertices))
        built = self.from_flat(
            d,
            labels,
            offsets,
            weights=counts,
            pins=pins,
            vertices=vertices,
            positions=positions,
            metadata=deepcopy(metadata),
        )
        require_labels(built.vertices)
        for values in pins, weights:
            require_edge_order(values, built.hypergraph, edges)
        self.__dict__.update(built.__dict__)

    @classmethod
    def from_flat(
        cls,
        d: int,
        labels: Labels | Ints,
        offsets: Ints,
        *,
        weights: ArrayLike | None = None,
        pins: Any = None,
        vertices: Iterable[Hashable] | None = None,
        positions: Any = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Self:
        """As the constructor, with hyperedge e given as `labels[offsets[e]:offsets[e + 1]]`."""
        require_size(d, len(vertices) if isinstance(vertices, Sized) else 0)
        if not isinstance(metadata, Mapping | None):
            raise InputError(f'metadata must be a dict, such as {{"name": ...}}, not {metadata!r}')
        n_edges = len(offsets) - 1
        if (is_large := np.diff(offsets) >= d).any():
            edge = int(is_large.argmax())
            size = offsets[edge + 1] - offsets[edge]
            raise HyperedgeError(
                edge, f"it has {size} vertices, and d = {d} allows at most {d - 1}"
            )
        with _as_input_errors():
            if pins is not None:
                stated = None if weights is None else whole_weights(weights, n_edges)
                pins, counts = gather_pins(pins, n_edges, d, stated)
                weights = counts
            hypergraph, merged_into = merge(labels, offsets, weights, vertices)
        require_size(d, hypergraph.n_vertices)
        if pins is not None and hypergraph.n_edges < n_edges:
            pins = pins[np.argsort(np.repeat(merged_into, counts), kind="stable")]
        return cls.from_parts(d, hypergraph, pins, None, metadata).with_positions(positions)

    @classmethod
    def from_parts(
        cls,
        d: int,
        hypergraph: Hypergraph,
        pins: Points | None = None,
        positions: Points | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Self:
        """Wrap parts that are known to be valid, with no checks and no copies."""
        system = cls.__new__(cls)
        system.__dict__.update(
            d=int(d),
            hypergraph=hypergraph,
            pins=None if pins is None else frozen(pins),
            positions=None if positions is None else frozen(positions),
            metadata={} if metadata is None else metadata,
        )
        return system

    @classmethod
    def from_codes(cls, d: int, codes: Any, *, pins: Any = None) -> Self:
        """The system of a (signals, atoms) matrix of codes, dense or sparse.

        Each atom is a vertex and each support a pin. Empty supports, and those of d atoms or more,
        constrain nothing and are left out. `pins` may give the signals themselves.

        >>> System.from_codes(3, [[1, 0, 2], [0, 0, 0], [3, 0, 1]]).edges
        ((0, 2),)
        """
        from scipy.sparse import csr_array

        from incidence.sparse.numbering import refuse_atom_numbers

        matrix = csr_array(codes, copy=True)
        if matrix.ndim != 2 or not np.isfinite(matrix.data).all():
            raise InputError("codes must be a finite matrix with a row for each signal")
        # Small whole numbers are codes that were typed by hand.
        if np.abs(matrix.data).max(initial=0) > matrix.shape[1]:
            refuse_atom_numbers(codes)
        if pins is not None and len(pins) != matrix.shape[0]:
            raise InputError(f"there are {len(pins)} signals for {matrix.shape[0]} codes")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        sizes = np.diff(matrix.indptr)
        binding = (sizes > 0) & (sizes < d)
        matrix = matrix[binding]
        return cls.from_flat(
            d,
            matrix.indices,
            matrix.indptr,
            vertices=range(matrix.shape[1]),
            pins=None if pins is None else np.asarray(pins)[binding],
        )

    @property
    def vertices(self) -> Labels:
        return self.hypergraph.vertices

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.hypergraph.edges

    @property
    def weights(self) -> Ints:
        return self.hypergraph.weights

    @property
    def name(self) -> str | None:
        name = self.metadata.get("name")
        return None if name is None else str(name)

    @property
    def n_vertices(self) -> int:
        return self.hypergraph.n_vertices

    @property
    def n_edges(self) -> int:
        return self.hypergraph.n_edges

    @property
    def n_pins(self) -> int:
        return int(self.weights.sum())

    @property
    def n_unknowns(self) -> int:
        return (self.d - 1) * self.n_vertices

    @cached_property
    def n_constraints(self) -> int:
        return int(self.weights @ self.codimensions)

    @cached_property
    def codimensions(self) -> Ints:
        """d − s for each hyperedge: the number of constraints that each of its pins gives."""
        return frozen(self.d - self.hypergraph.sizes)

    @cached_property
    def edges_by_size(self) -> dict[int, int]:
        """The number of hyperedges of each size."""
        counts = np.bincount(self.hypergraph.sizes).tolist()
        return {size: count for size, count in enumerate(counts) if count}

    @cached_property
    def pin_offsets(self) -> Ints:
        """Hyperedge e has the pins `pin_offsets[e]` to `pin_offsets[e + 1] − 1`."""
        return frozen(offsets_of(self.weights))

    def pins_of(self, edge: int) -> Points:
        """The pins of the hyperedge with this number."""
        if self.pins is None:
            raise InputError("the system has no pins")
        return self.pins[self.pin_offsets[edge] : self.pin_offsets[edge + 1]]

    def with_pins(self, pins: Any) -> Self:
        """New pins: a point or a list of points for each hyperedge, an (n_pins, d) array, or None.

        Positions that belonged to earlier pins are dropped.
        """
        require_edge_order(pins, self.hypergraph)
        if pins is not None:
            pins, _ = gather_pins(pins, self.n_edges, self.d, self.weights)
        positions = None if pins is not None and self.pins is not None else self.positions
        return self.from_parts(self.d, self.hypergraph, pins, positions, self.metadata)

    def with_positions(self, positions: Any) -> Self:
        """New positions: a point for each vertex in order, a mapping from vertices, or None."""
        if positions is not None:
            positions = in_vertex_order(positions, self.vertices)
            if not is_row(positions) or len(positions) != self.n_vertices:
                raise InputError(f"positions must list {counted(self.n_vertices, 'point')}")
            try:
                positions = as_points(positions, self.d)
            except PointError as error:
                vertex = self.vertices[error.index]
                raise InputError(f"the position of vertex {vertex!r} {error}") from None
        return self.from_parts(self.d, self.hypergraph, self.pins, positions, self.metadata)

    def with_metadata(self, metadata: Mapping[str, Any]) -> Self:
        """The same system with other metadata."""
        return self.from_parts(self.d, self.hypergraph, self.pins, self.positions, dict(metadata))

    def with_weights(self, weights: ArrayLike) -> Self:
        """Keep the first `weights[e]` pins of each hyperedge; 0 removes the hyperedge."""
        require_edge_order(weights, self.hypergraph)
        kept = np.asarray(listed(weights))
        if kept.shape not in ((), self.weights.shape) or kept.dtype.kind not in "biuf":
            raise InputError(f"give one weight, or one for each of {self.n_edges:,} hyperedges")
        kept = np.broadcast_to(kept, self.weights.shape)
        if not ((kept >= 0) & (kept <= self.weights) & (kept == np.floor(kept))).all():
            raise InputError("each hyperedge must keep from 0 to all of its pins; add_edge adds")
        kept = kept.astype(np.int64)
        pins = None if self.pins is None else self.pins[spans(self.pin_offsets[:-1], kept)]
        hypergraph = self.hypergraph.with_weights(kept)
        return self.from_parts(self.d, hypergraph, pins, self.positions, self.metadata)

    def add_edge(
        self, edge: Iterable[Hashable], weight: int | None = None, pins: Any = None
    ) -> Self:
        """Add a hyperedge, or more pins to one that is there.

        New vertices come last. They have no position, so with them the positions are dropped.
        """
        added = type(self)(self.d, [edge], weights=weight, pins=None if pins is None else [pins])
        if self.n_edges and (self.pins is None) != (pins is None):
            raise InputError("either every hyperedge has its pins or none has")
        graph, vertices = self.hypergraph, self.vertices
        if new_vertices := [vertex for vertex in added.vertices if vertex not in vertices]:
            vertices = (*vertices, *new_vertices)
        members = np.append(graph.members, [vertices.index(vertex) for vertex in added.edges[0]])
        all_pins = added.pins
        if self.n_edges and self.pins is not None and all_pins is not None:
            all_pins = np.concatenate([self.pins, all_pins])
        # Merging the vertices' numbers spares looking up every label again.
        merged = self.from_flat(
            self.d,
            members,
            np.append(graph.offsets, len(members)),
            weights=np.append(self.weights, added.weights),
            pins=all_pins,
            vertices=range(len(vertices)),
            positions=None if new_vertices else self.positions,
            metadata=self.metadata,
        )
        return relabelled(merged, vertices)

    def remove_pin(self, edge: Iterable[Hashable], index: int = -1) -> Self:
        """Remove one pin of a hyperedge, by default its last. The vertices stay."""
        with _as_input_errors():
            number = self.hypergraph.find(edge)
        weight = int(self.weights[number])
        if not -weight <= index < weight:
            name = edge_text(self.hypergraph.edge(number))
            raise InputError(f"{name} has {counted(weight, 'pin')}, and none of index {index}")
        weights = self.weights.copy()
        weights[number] -= 1
        pins = self.pins
        if pins is not None:
            pins = np.delete(pins, self.pin_offsets[number] + index % weight, axis=0)
        hypergraph = self.hypergraph.with_weights(weights)
        return self.from_parts(self.d, hypergraph, pins, self.positions, self.metadata)

    def subsystem(self, vertices: Iterable[Hashable]) -> Self:
        """These vertices, or those of a mask, in the system's order, with their hyperedges."""
        vertices = listed(vertices)
        chosen = np.zeros(self.n_vertices, np.bool_)
        if is_row(vertices) and {type(v) for v in vertices} in ({bool}, {np.bool_}):
            if len(mask := np.asarray(vertices)) != self.n_vertices:
                raise InputError(f"a mask needs a value for each of {self.n_vertices:,} vertices")
            chosen = mask
        else:
            with _as_input_errors():
                chosen[self.hypergraph.positions(vertices)] = True
        inside = self.with_weights(self.weights * self.hypergraph.edges_within(chosen))
        positions = None if self.positions is None else self.positions[chosen]
        return self.from_parts(self.d, inside.hypergraph.induced(chosen), inside.pins, positions)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, System)
            and (self.d, self.hypergraph) == (other.d, other.hypergraph)
            and np.array_equal(np.asarray(self.pins), np.asarray(other.pins))
            and np.array_equal(np.asarray(self.positions), np.asarray(other.positions))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable, and a system is not.
        return self.from_parts, (self.d, self.hypergraph, self.pins, self.positions, self.metadata)

    def __hash__(self) -> int:
        return hash((self.d, self.hypergraph))

    def __str__(self) -> str:
        sizes = ", ".join(f"{n:,} of size {size}" for size, n in self.edges_by_size.items())
        return (
            f"d = {self.d} (P^{self.d - 1}), {counted(self.n_vertices, 'vertex', 'vertices')}, "
            f"{counted(self.n_edges, 'hyperedge')}{f' ({sizes})' if sizes else ''}, "
            f"{counted(self.n_pins, 'pin')}"
        )

    def __repr__(self) -> str:
        return f"<System: {self}>"


def relabelled(system: AnySystem, labels: Labels) -> AnySystem:
    """The same system with vertex k called `labels[k]`. The labels are known to be distinct."""
    graph = system.hypergraph
    graph = Hypergraph.from_arrays(labels, graph.offsets, graph.members, graph.weights)
    return system.from_parts(system.d, graph, system.pins, system.positions, system.metadata)


def spanning_pins(system: System) -> Ints:
    """The numbers of each hyperedge's first pins, no more than it has vertices.

    The others add nothing, but would draw a map that spreads the pins towards their span.
    """
    return spans(system.pin_offsets[:-1], np.minimum(system.weights, system.hypergraph.sizes))
