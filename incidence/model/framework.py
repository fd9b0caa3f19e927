"""A framework: a system with its pins, and a position for each vertex."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from incidence.errors import InputError
from incidence.model.points import Points, as_fractions, digits_of, kind_of, unit_rows
from incidence.model.system import System
from incidence.text import Report, counted, label_text
from pebblegame.arrays import frozen

SHOWN_VERTICES = 20


@dataclass(frozen=True, init=False, repr=False)
class Framework(Report):
    """Pins and positions together. Building one does not check that the pins are on their spans.

    Without `positions`, the system's own are used, such as those read from its file.

    >>> system = System(3, [("a", "b")], pins=[(1, 1)])
    >>> Framework(system, [(0, 0, 1), (4, 4, 2)]).affine().astype(float).tolist()
    [[0.0, 0.0], [2.0, 2.0]]
    """

    system: System

    def __init__(self, system: System, positions: Any = None) -> None:
        if positions is not None:
            system = system.with_positions(positions)
        if system.positions is None or (system.pins is None and system.n_edges):
            raise InputError("a framework needs positions and pins")
        self.__dict__["system"] = system if system.pins is not None else system.with_pins([])

    @property
    def coordinates(self) -> Points:
        """The (n, d) homogeneous coordinates as they were given: exact ones stay exact."""
        assert self.system.positions is not None
        return self.system.positions

    @property
    def pins(self) -> Points:
        """The (n_pins, d) pins as they were given."""
        assert self.system.pins is not None
        return self.system.pins

    @cached_property
    def positions(self) -> Points:
        """The (n, d) positions as rows of unit length in double precision, in vertex order."""
        return frozen(unit_rows(self.coordinates))

    @property
    def is_exact(self) -> bool:
        return kind_of(self.coordinates) == kind_of(self.pins) == "exact"

    @property
    def is_real(self) -> bool:
        return self.positions.dtype.kind == unit_rows(self.pins).dtype.kind == "f"

    def position(self, vertex: Hashable) -> Points:
        """One vertex's row of `positions`."""
        row: Points = self.positions[self.system.hypergraph.positions([vertex])[0]]
        return row

    def affine(self) -> Points:
        """The (n, d − 1) coordinates in the chart where the last coordinate is 1."""
        points = self.coordinates
        if (at_infinity := points[:, -1] == 0).any():
            vertex = self.system.vertices[int(at_infinity.argmax())]
            raise InputError(f"vertex {vertex!r} is at infinity and has no affine coordinates")
        if kind_of(points) == "multiprecision":
            import mpmath

            with mpmath.workdps(digits_of(points)):
                return np.asarray(points[:, :-1] / points[:, -1:])
        if kind_of(points) == "exact":
            points = as_fractions(points)
        return np.asarray(points[:, :-1] / points[:, -1:])

    def __str__(self) -> str:
        lines = [f"framework: {self.system}"]
        shown = unit_rows(self.coordinates[:SHOWN_VERTICES])
        for vertex, point in zip(self.system.vertices, shown, strict=False):
            lines.append(f"  {label_text(vertex)}: ({' : '.join(f'{x:.6g}' for x in point)})")
        if (hidden := self.system.n_vertices - len(shown)) > 0:
            lines.append(f"  and {counted(hidden, 'more vertex', 'more vertices')}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Framework: {self.system}>"
