"""The rigidity matrix of a framework, free of any chart.

A vertex moves in d − 1 directions that are independent of its point. A pin x = Σ bᵢpᵢ has a row
for each normal ν of its hyperedge's span, and the row asks that Σ bᵢ ν·ṗᵢ = 0. In the paper's chart
this is row (3), but it stays right at infinity and where the paper's D vanishes.
"""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.rigidity.frameworks.entries import Array, Entries, Stack
from pebblegame.arrays import Ints, Mask, offsets_of, spans


@dataclass(frozen=True)
class SizeClass:
    """The hyperedges of one size. `owners` gives each of their pins its place in `edges`."""

    edges: Ints
    members: Ints
    pins: Ints
    owners: Ints


def size_classes(system: System) -> list[SizeClass]:
    graph, classes = system.hypergraph, []
    for size in system.edges_by_size:
        edges = np.flatnonzero(graph.sizes == size)
        weights = graph.weights[edges]
        members = graph.members[graph.places(edges)].reshape(-1, size).astype(np.int64)
        pins = spans(system.pin_offsets[edges], weights)
        classes.append(SizeClass(edges, members, pins, np.repeat(np.arange(len(edges)), weights)))
    return classes


@dataclass(frozen=True)
class Ranks:
    """Bounds on the rank of each matrix of a stack, and its gap."""

    least: Ints
    most: Ints
    gaps: Array


class Geometry(ABC):
    """A framework in one arithmetic. Working points are the given ones, mapped and rescaled."""

    #: The framework to whose coordinates flexes and stresses refer.
    framework: Framework
    method: str
    tolerance: float
    max_entries: int
    #: For each hyperedge, the dimension of the span of its points.
    dimensions: Ints
    #: For each pin, whether it is off the span.
    is_off: Mask
    #: The largest sine of the angle between a pin and its span.
    residual: float
    #: For each size class, the b of each pin, up to a factor.
    coefficients: list[Array]
    #: For each hyperedge, a bound on the error of its entries.
    errors: Array

    def __init__(self, framework: Framework) -> None:
        self.system = framework.system
        self.classes = size_classes(self.system)

    def precision(self) -> AbstractContextManager[Any]:
        """The context in which this arithmetic works."""
        return nullcontext()

    @abstractmethod
    def distances(self, pins: Ints) -> list[float]:
        """The sines of these pins' angles to their spans, after `unit_size`."""

    @abstractmethod
    def find_normals(self) -> list[Array]:
        """For each size class, an (m, d − s, d) array of covectors that vanish on the spans."""

    @abstractmethod
    def find_tangents(self) -> Array:
        """The (n, d − 1, d) directions in which the working points move."""

    @abstractmethod
    def ranks(self, stack: Stack, errors: Array, quick: bool) -> Ranks:
        """Rank matrices whose entries have these errors. If `quick`, long work is refused."""

    def confirms(self, matrix: Entries, rank: int, irreducible: bool) -> bool:
        """Whether a block that seems to have this deficient rank really has it."""
        return True

    @abstractmethod
    def null_vectors(self, matrix: Entries, left: bool, nullity: int, count: int) -> Array:
        """As rows, `count` independent vectors of a kernel, or left kernel, of known dimension."""

    @abstractmethod
    def given_velocities(self, velocities: Array) -> Array:
        """Velocities of the working points, as velocities of the framework's coordinates."""

    @abstractmethod
    def given_covectors(self, covectors: Array) -> Array:
        """The same for the covectors of a stress."""

    @cached_property
    def normals(self) -> list[Array]:
        return self.find_normals()

    @cached_property
    def tangents(self) -> Array:
        return self.find_tangents()

    @cached_property
    def pin_edges(self) -> Ints:
        return np.repeat(np.arange(self.system.n_edges), self.system.weights)

    @cached_property
    def row_edges(self) -> Ints:
        return np.repeat(self.pin_edges, self.system.codimensions[self.pin_edges])

    def _rows(self, group: SizeClass) -> Ints:
        """The rows of each pin of a size class."""
        starts = offsets_of(self.system.codimensions[self.pin_edges])[group.pins]
        rows: Ints = starts[:, None] + np.arange(self.system.d - group.members.shape[1])
        return rows

    @cached_property
    def matrix(self) -> Entries:
        """Rows by hyperedge, pin and normal; columns by vertex and direction."""
        system, width = self.system, self.system.d - 1
        if (size := matrix_size(system)) > self.max_entries:
            raise LimitError(
                f"the rigidity matrix needs {size:,} numbers, past the limit of "
                f"{self.max_entries:,}"
            )
        empty = np.zeros(0, np.int64)
        rows, columns, values = [empty], [empty], [np.zeros(0, self.tangents.dtype)]
        for group, b, normals in zip(self.classes, self.coefficients, self.normals, strict=True):
            slopes = normals[:, None] @ self.tangents[group.members].swapaxes(2, 3)
            block = b[:, :, None, None] * slopes[group.owners]
            first = group.members[group.owners][:, :, None, None] * width
            rows.append(np.broadcast_to(self._rows(group)[:, None, :, None], block.shape).ravel())
            columns.append(np.broadcast_to(first + np.arange(width), block.shape).ravel())
            values.append(block.ravel())
        shape = system.n_constraints, system.n_unknowns
        return Entries(np.concatenate(rows), np.concatenate(columns), np.concatenate(values), shape)

    def flexes(self, vectors: Array) -> Array:
        """Null vectors of the matrix, as (k, n, d) velocities orthogonal to their points."""
        shape = len(vectors), self.system.n_vertices, 1, self.system.d - 1
        velocities = self.given_velocities((vectors.reshape(shape) @ self.tangents)[:, :, 0])
        points = self.framework.coordinates
        along = (velocities * points.conj()).sum(axis=2) / (points * points.conj()).sum(axis=1)
        flexes: Array = velocities - along[:, :, None] * points
        return flexes

    def stresses(self, vectors: Array) -> Array:
        """Left null vectors of the matrix, as (k, n_pins, d) covectors."""
        covectors = np.zeros((len(vectors), self.system.n_pins, self.system.d), vectors.dtype)
        for group, normals in zip(self.classes, self.normals, strict=True):
            loads = vectors[:, self._rows(group)][:, :, None]
            covectors[:, group.pins] = (loads @ normals[group.owners])[:, :, 0]
        return self.given_covectors(covectors)


def matrix_size(system: System) -> int:
    """How many numbers the rigidity matrix takes, with the bases that it is written in."""
    sizes, d = system.hypergraph.sizes, system.d
    entries = float((system.weights * system.codimensions).astype(float) @ sizes) * (d - 1)
    return int(entries) + (system.n_vertices + int(sizes.sum())) * d * d // 2
