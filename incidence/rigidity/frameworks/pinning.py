"""What can be said about given pins before any vertex is placed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpz_mat

from incidence.errors import InputError
from incidence.model import System
from incidence.model.extent import affine_units, unit_size
from incidence.model.system import spanning_pins
from incidence.rigidity.frameworks.exact import integer_rows
from incidence.rigidity.frameworks.orthogonal import (
    normalised,
    orthonormalise,
    rounded_rows,
    spreading,
)
from incidence.rigidity.frameworks.rounded import DOUBLE_DIGITS, Precision, correct_digits
from incidence.rigidity.frameworks.validation import first_lines, require_tolerance
from incidence.rigidity.frameworks.yardstick import yardstick
from incidence.text import Report, counted, edge_text, rounded_up
from pebblegame.arrays import Ints, spans
from pebblegame.hypergraph import Edge

# Pins that stand out further are not put down to rounding.
MAX_ROUNDING = 0.05


@dataclass(frozen=True)
class PinSpan:
    """A hyperedge, its number of pins, and the dimension of their span in R^d."""

    edge: Edge
    pins: int
    dimension: int

    def __str__(self) -> str:
        subject = f"The {self.pins:,} pins of {edge_text(self.edge)}"
        span = f"span {counted(self.dimension, 'dimension')}"
        if self.dimension > len(self.edge):
            return (
                f"{subject} {span}, more than {counted(len(self.edge), 'vertex', 'vertices')} "
                "can: there is no realization."
            )
        return f"{subject} are linearly dependent: they {span}."


@dataclass(frozen=True)
class PinFindings(Report):
    """Hyperedges whose pins are dependent, and those whose pins span more than the hyperedge can.

    A hyperedge may be both. Rounded pins count as dependent within `tolerance`, and would all fit
    within `excess`.
    """

    dependent: tuple[PinSpan, ...]
    overfull: tuple[PinSpan, ...]
    tolerance: float
    excess: float = 0.0

    @property
    def ok(self) -> bool:
        return not self.dependent and not self.overfull

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "dependent": [dict(vars(span)) for span in self.dependent],
            "overfull": [dict(vars(span)) for span in self.overfull],
            "tolerance": self.tolerance,
        }

    def __str__(self) -> str:
        if self.ok:
            return "On each hyperedge the pins are linearly independent, and they fit in its span."
        only_dependent = tuple(s for s in self.dependent if s.dimension <= len(s.edge))
        advice = f"If they are rounded, raise the tolerance to {rounded_up(self.excess)}."
        return "\n".join(
            first_lines(self.overfull, "more such hyperedge")
            + [advice] * (self.tolerance < self.excess < MAX_ROUNDING)
            + first_lines(only_dependent, "more such hyperedge")
        )


def pin_findings(system: System, tolerance: float | None = None) -> PinFindings:
    """Compare the span of each hyperedge's pins with their number and with its size. Linear time.

    >>> print(pin_findings(System(3, [("a", "b")], pins=[[(1, 2, 3), (2, 4, 6)]])))
    The 2 pins of {a, b} are linearly dependent: they span 1 dimension.
    """
    if system.pins is None:
        raise InputError("the system has no pins")
    edges = np.flatnonzero(system.weights > 1)
    weights, graph = system.weights[edges], system.hypergraph
    require_tolerance(tolerance)
    digits = correct_digits(system.pins) or (DOUBLE_DIGITS if tolerance else None)
    if digits is None or not len(edges):
        ranks = [fmpz_mat(integer_rows(system.pins_of(edge))[0]).rank() for edge in edges.tolist()]
        dimensions, tolerance, excess = np.array(ranks, np.int64), 0.0, 0.0
    else:
        dimensions, tolerance, excess = _rounded_dimensions(system, edges, digits, tolerance)

    def found(chosen: np.ndarray) -> tuple[PinSpan, ...]:
        labels = map(graph.edge, edges[chosen].tolist())
        return tuple(map(PinSpan, labels, weights[chosen].tolist(), dimensions[chosen].tolist()))

    return PinFindings(
        found(dimensions < weights), found(dimensions > graph.sizes[edges]), tolerance, excess
    )


def _rounded_dimensions(
    system: System, edges: Ints, digits: int, tolerance: Any
) -> tuple[Ints, float, float]:
    """The dimensions, the tolerance, and the most by which pins stand out of a hyperedge's span."""
    pins, starts, weights = system.pins, system.pin_offsets[edges], system.weights[edges]
    assert pins is not None
    precision = Precision(digits if digits > DOUBLE_DIGITS else None)
    dimensions, d = np.zeros_like(weights), pins.shape[1]
    sizes, excess = system.hypergraph.sizes[edges], 0.0
    with precision.context():
        unit = rounded_rows(pins, precision.digits)
        sized = unit_size(system)
        spread = spreading(unit[spanning_pins(system)], affine_units(pins), sized, tolerance)
        frame = yardstick(unit, spread.matrix, sized, tolerance)
        tolerance = tolerance or precision.tolerance(digits, spread.magnification)
        for weight in np.unique(weights):
            chosen = weights == weight
            own = normalised(unit[spans(starts[chosen], weights[chosen])] @ spread.matrix @ frame)
            _, heights = orthonormalise(own.reshape(-1, weight, d), d, tolerance)
            dimensions[chosen] = (heights > tolerance).sum(axis=1)
            spare = heights[np.arange(heights.shape[1]) >= sizes[chosen, None]]
            excess = max(excess, float(spare.max(initial=0)))
    return dimensions, float(tolerance), excess
