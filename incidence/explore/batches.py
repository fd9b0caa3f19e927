"""Many systems as one hypergraph, their disjoint union, so that each tool runs once for all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from incidence.errors import InputError
from incidence.model import System
from pebblegame.arrays import Ints, offsets_of, row_sums, spans
from pebblegame.hypergraph import Hypergraph


@dataclass(frozen=True, eq=False)
class Batch:
    """System i has the vertices and hyperedges from `vertex_starts[i]` and `edge_starts[i]` on.

    `labels` holds columns that say where each system came from.
    """

    d: int
    union: Hypergraph
    vertex_starts: Ints
    edge_starts: Ints
    labels: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls, d: int, n_vertices: Ints, n_edges: Ints, sizes: Ints, members: Ints, weights: Ints
    ) -> Self:
        """From each system's counts and all their hyperedges, its vertices numbered from 0."""
        vertex_starts = offsets_of(n_vertices)
        shifts = np.repeat(np.repeat(vertex_starts[:-1], n_edges), sizes)
        union = Hypergraph.from_arrays(
            range(vertex_starts[-1]), offsets_of(sizes), members + shifts, weights
        )
        return cls(d, union, vertex_starts, offsets_of(n_edges))

    @classmethod
    def from_systems(cls, systems: Sequence[System]) -> Self:
        """From at least one system, all of the same d."""
        graphs = [system.hypergraph for system in systems]
        steps = np.diff(np.concatenate([graph.offsets for graph in graphs]))
        return cls.from_arrays(
            systems[0].d,
            np.array([len(graph.vertices) for graph in graphs]),
            np.array([len(graph.weights) for graph in graphs]),
            # The step from one system's offsets to the next's goes back to 0.
            steps[steps > 0],
            np.concatenate([graph.members for graph in graphs]),
            np.concatenate([graph.weights for graph in graphs]),
        )

    @classmethod
    def from_pins(cls, d: int, n: int, hyperedges: Hypergraph, pins: Ints) -> Self:
        """Systems on n vertices. Each row of `pins` numbers the hyperedge of each of its pins."""
        pins = np.sort(pins, axis=1)
        is_first = np.diff(pins, axis=1, prepend=-1) != 0
        edges = pins[is_first]
        return cls.from_arrays(
            d,
            np.full(len(pins), n),
            is_first.sum(axis=1),
            hyperedges.sizes[edges],
            hyperedges.members[hyperedges.places(edges)],
            np.diff(np.flatnonzero(is_first), append=pins.size),
        )

    def __len__(self) -> int:
        return len(self.vertex_starts) - 1

    @cached_property
    def n_vertices(self) -> Ints:
        return np.diff(self.vertex_starts)

    @cached_property
    def n_edges(self) -> Ints:
        return np.diff(self.edge_starts)

    @cached_property
    def n_constraints(self) -> Ints:
        return row_sums(self.union.copies(self.d), self.edge_starts)

    @cached_property
    def members(self) -> Ints:
        """The union's `members`, numbered from 0 in each system."""
        lengths = np.diff(self.union.offsets[self.edge_starts])
        return self.union.members - np.repeat(self.vertex_starts[:-1], lengths)

    def select(self, chosen: Ints) -> Self:
        """The systems with these numbers, without their labels."""
        union, edges = self.union, spans(self.edge_starts[chosen], self.n_edges[chosen])
        return self.from_arrays(
            self.d, self.n_vertices[chosen], self.n_edges[chosen], union.sizes[edges],
            self.members[union.places(edges)], union.weights[edges],
        )  # fmt: skip

    def system(self, index: int) -> System:
        first, stop = self.edge_starts[index : index + 2]
        offsets = self.union.offsets[first : stop + 1]
        graph = Hypergraph.from_arrays(
            range(self.n_vertices[index]),
            offsets - offsets[0],
            self.members[offsets[0] : offsets[-1]],
            self.union.weights[first:stop],
        )
        return System.from_parts(self.d, graph)

    def edge_texts(self) -> list[str]:
        """Each system's hyperedges, as `parse_edges` reads them."""
        union, most = self.union, int(self.n_vertices.max(initial=0))
        words = np.array([[f"{v}-", f"{v} "] for v in range(most)], object).reshape(most, 2)
        is_last = np.zeros(len(union.members), np.intp)
        is_last[union.offsets[1:] - 1] = 1
        tokens = words[self.members, is_last].tolist()
        heavy = np.flatnonzero(union.weights > 1)
        ends = (union.offsets[heavy + 1] - 1).tolist()
        for end, weight in zip(ends, union.weights[heavy].tolist(), strict=True):
            tokens[end] = f"{tokens[end][:-1]}*{weight} "
        starts = union.offsets[self.edge_starts].tolist()
        return ["".join(tokens[start:stop])[:-1] for start, stop in pairwise(starts)]

    def content(self) -> bytes:
        """Bytes that differ for different batches."""
        union = self.union
        arrays = self.vertex_starts, self.edge_starts, union.offsets, union.members, union.weights
        return repr((self.d, self.labels)).encode() + b"".join(a.tobytes() for a in arrays)


def pins_at_vertices(system: System) -> list[int]:
    """For each vertex, the number of pins on its hyperedges."""
    graph = system.hypergraph
    pins = np.bincount(graph.members, graph.weights[graph.owners], graph.n_vertices)
    return list(map(int, pins))


def edges_text(system: System) -> str:
    """The system's `edges` cell in a table, with its vertices numbered from 0."""
    return Batch.from_systems([system]).edge_texts()[0]


def parse_edges(d: int, n: int, text: str) -> System:
    """The system of a table's `edges` cell, in which a star gives a weight.

    >>> parse_edges(4, 4, "0-1 1-2-3*2").weights.tolist()
    [1, 2]
    """
    if not re.fullmatch(r"\s*(\d+(-\d+)*(\*\d+)?(\s+|$))*", text):
        raise InputError(f"hyperedges are written like '0-1 1-2-3*2', not {text[:40]!r}")
    parts = [word.partition("*") for word in text.split()]
    edges = [tuple(map(int, vertices.split("-"))) for vertices, _, _ in parts]
    return System(d, edges, weights=[int(w or 1) for _, _, w in parts], vertices=range(n))
