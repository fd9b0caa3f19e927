"""The weighted hypergraph, stored as flat arrays."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pebblegame.arrays import Ints, Mask, frozen, offsets_of, row_sums, spans, transpose
from pebblegame.errors import EdgeError, HypergraphError, whole
from pebblegame.numbering import Labels, first_alike, flatten, number_labels, plain_labels

MAX_WEIGHT = 10**9

Edge = tuple[Hashable, ...]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Hypergraph:
    """An immutable hypergraph with a positive whole weight on each hyperedge.

    `edges` holds tuples of vertices, or is an (m, s) array or a networkx graph. Hyperedges with
    the same vertices are merged and their weights added. `vertices` fixes the order and may list
    isolated vertices; without it, integer labels are sorted and others keep their first appearance.

    Hyperedge e has the vertex numbers `members[offsets[e]:offsets[e + 1]]`.

    >>> graph = Hypergraph([("a", "b"), ("c",), ("b", "a")])
    >>> graph.edges, graph.weights.tolist()
    ((('a', 'b'), ('c',)), [2, 1])
    """

    vertices: Labels
    offsets: Ints
    members: Ints
    weights: Ints

    def __init__(
        self,
        edges: Iterable[Iterable[Hashable]],
        weights: ArrayLike | None = None,
        vertices: Iterable[Hashable] | None = None,
    ) -> None:
        self.__dict__.update(merge(*unpack(edges, weights, vertices))[0].__dict__)

    @classmethod
    def from_arrays(cls, vertices: Labels, offsets: Ints, members: Ints, weights: Ints) -> Self:
        """Wrap arrays that are known to be valid, with no checks and no merging."""
        graph = cls.__new__(cls)
        graph.__dict__.update(
            vertices=vertices,
            offsets=frozen(np.ascontiguousarray(offsets, np.int32)),
            members=frozen(np.ascontiguousarray(members, np.int32)),
            weights=frozen(np.ascontiguousarray(weights, np.int64)),
        )
        return graph

    @property
    def n_vertices(self) -> int:
        return len(self.vertices)

    @property
    def n_edges(self) -> int:
        return len(self.weights)

    @cached_property
    def sizes(self) -> Ints:
        """The number of vertices of each hyperedge."""
        return frozen((self.offsets[1:] - self.offsets[:-1]).astype(np.int64))

    @cached_property
    def owners(self) -> Ints:
        """The hyperedge of each entry of `members`."""
        return frozen(np.repeat(np.arange(self.n_edges, dtype=np.int32), self.sizes))

    @cached_property
    def stars(self) -> tuple[Ints, Ints, Ints]:
        """Offsets by vertex, and under them its hyperedges and its places in `members`."""
        return transpose(self.offsets, self.members, self.n_vertices)

    @cached_property
    def index(self) -> Mapping[Hashable, int]:
        """Each vertex's position in `vertices`."""
        return {vertex: position for position, vertex in enumerate(self.vertices)}

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        """The hyperedges, as tuples of labels."""
        labels = self.labels(self.members)
        return tuple(labels[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def labels(self, positions: ArrayLike) -> tuple[Hashable, ...]:
        """The labels of the vertices with these numbers."""
        return tuple(map(self.vertices.__getitem__, np.asarray(positions).tolist()))

    def positions(self, labels: Iterable[Hashable]) -> Ints:
        """The numbers of the vertices with these labels."""
        try:
            return np.array([self.index[label] for label in labels], np.int64)
        except TypeError:
            raise HypergraphError(f"expected a collection of vertices, got {labels!r}") from None
        except KeyError as error:
            raise HypergraphError(f"there is no vertex {error.args[0]!r}") from None

    def members_of(self, edge: int) -> Ints:
        """The vertex numbers of one hyperedge."""
        return self.members[self.offsets[edge] : self.offsets[edge + 1]]

    def member_lists(self) -> list[list[int]]:
        """The vertex numbers of every hyperedge."""
        members = self.members.tolist()
        return [members[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def places(self, edges: Ints) -> Ints:
        """Where these hyperedges' vertices stand in `members`, one hyperedge after another."""
        return spans(self.offsets[edges], self.sizes[edges])

    def edge(self, edge: int) -> Edge:
        """One hyperedge, as a tuple of labels."""
        return self.labels(self.members_of(edge))

    def find(self, edge: Iterable[Hashable]) -> int:
        """The number of the hyperedge with exactly these vertices."""
        numbers = self.positions(edge)
        wanted = sorted(numbers.tolist())
        starts, incident, _ = self.stars
        rarest = min(wanted, key=lambda v: starts[v + 1] - starts[v], default=None)
        for candidate in () if rarest is None else incident[starts[rarest] : starts[rarest + 1]]:
            if sorted(self.members_of(candidate).tolist()) == wanted:
                return int(candidate)
        raise HypergraphError(f"there is no hyperedge {self.labels(numbers)!r}")

    def copies(self, d: int) -> Ints:
        """Each hyperedge's m(d − s) copies in the multi-hypergraph of Definition 11."""
        if self.sizes.max(initial=0) >= whole("d", d, 2):
            raise HypergraphError(f"every hyperedge must have fewer than d = {d} vertices")
        return self.weights * (d - self.sizes)

    def edges_within(self, chosen: Mask) -> Mask:
        """Which hyperedges have all their vertices among the chosen."""
        within: Mask = row_sums(chosen[self.members], self.offsets) == self.sizes
        return within

    def with_weights(self, weights: Ints) -> Self:
        """The same vertices with new weights; hyperedges of weight 0 are left out."""
        kept = np.flatnonzero(weights)
        if len(kept) == self.n_edges:
            return self.from_arrays(self.vertices, self.offsets, self.members, weights.copy())
        offsets, members = offsets_of(self.sizes[kept]), self.members[self.places(kept)]
        return self.from_arrays(self.vertices, offsets, members, weights[kept])

    def induced(self, chosen: Mask) -> Self:
        """The chosen vertices with the hyperedges among them, both in their present order."""
        inside = self.with_weights(self.weights * self.edges_within(chosen))
        members = (np.cumsum(chosen) - 1)[inside.members]
        vertices = self.labels(np.flatnonzero(chosen))
        return self.from_arrays(vertices, inside.offsets, members, inside.weights)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Hypergraph)
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.members, other.members)
            and np.array_equal(self.weights, other.weights)
            and tuple(self.vertices) == tuple(other.vertices)
        )

    def __hash__(self) -> int:
        return hash((self.n_vertices, self.members.tobytes(), self.weights.tobytes()))

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickled arrays are writable, and numba would compile every kernel again for them.
        return self.from_arrays, (self.vertices, self.offsets, self.members, self.weights)

    def __repr__(self) -> str:
        return f"<Hypergraph: {self.n_vertices} vertices, {self.n_edges} hyperedges>"


AnyHypergraph = Hypergraph | Iterable[Iterable[Hashable]]


def as_hypergraph(given: AnyHypergraph) -> Hypergraph:
    """A hypergraph itself, the one that a system holds, or one built from a graph or a list."""
    given = getattr(given, "hypergraph", given)
    return given if isinstance(given, Hypergraph) else Hypergraph(given)


def unpack(
    edges: Any, weights: ArrayLike | None, vertices: Iterable[Hashable] | None
) -> tuple[Labels | Ints, Ints, ArrayLike | None, Iterable[Hashable] | None]:
    """The arguments of `merge`, from any of the ways to describe a hypergraph."""
    # Whoever holds a networkx graph has imported networkx; nobody else should pay for it.
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(edges, networkx.Graph):
        triples = list(edges.edges(data="weight", default=1))
        weights = [triple[2] for triple in triples] if weights is None else weights
        vertices = edges.nodes if vertices is None else vertices
        edges = _with_loops(triples)
    elif type(edges).__module__ == "networkx.classes.reportviews":
        # A multigraph's `edges` lists keys too, and its `edges()` does not.
        pairs = list(edges() if callable(edges) else edges)
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
            raise HypergraphError("this view does not list pairs of nodes; give the graph itself")
        edges = _with_loops(pairs)
    elif isinstance(edges, Hypergraph):
        weights = edges.weights if weights is None else weights
        vertices = edges.vertices if vertices is None else vertices
        edges = edges.edges
    elif isinstance(edges, str | bytes | Mapping) or not isinstance(edges, Iterable):
        raise HypergraphError(f"expected a list of hyperedges, got {type(edges).__name__}")
    return *flatten(edges), weights, vertices


def _with_loops(pairs: list[Edge]) -> list[Edge]:
    """A loop is networkx's only way to write a hyperedge of one vertex."""
    return [pair[:1] if pair[0] == pair[1] else pair[:2] for pair in pairs]


def merge(
    labels: Labels | Ints,
    offsets: Ints,
    weights: ArrayLike | None = None,
    vertices: Iterable[Hashable] | None = None,
) -> tuple[Hypergraph, Ints]:
    """Check and merge hyperedges given as a ragged array of labels, in linear time.

    Returns the hypergraph, and the number in it of each hyperedge that was given.
    """
    n_edges = len(offsets) - 1
    order, members = number_labels(
        labels, offsets, None if vertices is None else plain_labels(vertices)
    )
    given = Hypergraph.from_arrays(order, offsets.copy(), members, whole_weights(weights, n_edges))
    if not given.sizes.all():
        raise EdgeError(int(given.sizes.argmin()), "it has no vertices")
    first, repeat = first_alike(given.offsets, given.members, len(order))
    if repeat >= 0:
        raise EdgeError(int(given.owners[repeat]), f"vertex {order[members[repeat]]!r} is repeated")
    is_first = first == np.arange(n_edges, dtype=np.int32)
    if is_first.all():
        return given, first
    totals = np.zeros(n_edges, np.int64)
    np.add.at(totals, first, given.weights)
    if totals.max() > MAX_WEIGHT:
        raise EdgeError(int(totals.argmax()), f"its weights add up to more than {MAX_WEIGHT:,}")
    return given.with_weights(totals), (np.cumsum(is_first) - 1)[first]


def whole_weights(weights: Any, n_edges: int) -> Ints:
    """One checked weight for each hyperedge, from None, one number or a number for each."""
    if weights is None:
        return np.ones(n_edges, np.int64)
    if isinstance(weights, Mapping | Set):
        kind = type(weights).__name__
        raise HypergraphError(f"list the weights in the order of the hyperedges, not in a {kind}")
    if isinstance(weights, np.ndarray) and weights.ndim == 0:
        weights = weights.item()
    if not isinstance(weights, Iterable) or isinstance(weights, str):
        weights = [weights] * n_edges
    if not isinstance(weights, np.ndarray) or weights.dtype.kind not in "iuf" or weights.ndim != 1:
        weights = list(weights)
        if not set(map(type, weights)) <= {int, float}:
            for edge, weight in enumerate(weights):
                if isinstance(weight, bool) or not isinstance(weight, Real):
                    raise EdgeError(edge, f"the weight {weight!r} is not a number")
    if len(weights) != n_edges:
        raise HypergraphError(f"there are {len(weights)} weights for {n_edges} hyperedges")
    values = np.array(weights)
    with np.errstate(invalid="ignore"):
        valid = (values >= 1) & (values <= MAX_WEIGHT) & (values % 1 == 0)
    if not valid.all():
        edge = int(valid.argmin())
        raise EdgeError(
            edge,
            f"the weight {weights[edge]} is not a whole number of pins from 1 to {MAX_WEIGHT:,}",
        )
    return values.astype(np.int64)
