"""Whether positions and pins make a framework."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from incidence.errors import InputError, LimitError
from incidence.model import Framework, System
from incidence.model.points import MAX_DIGITS
from incidence.model.subjects import as_framework
from incidence.rigidity.frameworks.exact import ExactGeometry
from incidence.rigidity.frameworks.geometry import Geometry
from incidence.rigidity.frameworks.rounded import DOUBLE_DIGITS, RoundedGeometry, correct_digits
from incidence.text import Report, counted, edge_text, rounded_up
from pebblegame.errors import whole
from pebblegame.hypergraph import Edge

SHOWN = 10


@dataclass(frozen=True)
class OffSpan:
    """Pin number `pin` of a hyperedge, from 0, and the sine of its angle to the span."""

    edge: Edge
    pin: int
    distance: float

    def __str__(self) -> str:
        return (
            f"Pin {self.pin + 1} of {edge_text(self.edge)} is off its span by "
            f"{self.distance:.3g} (a sine, for a figure of size 1)."
        )


@dataclass(frozen=True)
class Degenerate:
    """A hyperedge whose points are dependent, and the dimension of their span in R^d."""

    edge: Edge
    dimension: int

    def __str__(self) -> str:
        return (
            f"{edge_text(self.edge)} is degenerate: its {len(self.edge)} points span "
            f"{counted(self.dimension, 'dimension')}."
        )


@dataclass(frozen=True)
class Validation(Report):
    """What keeps positions and pins from being a framework, the worst pins first.

    `residual` is the largest sine of a pin's angle to its span, and `tolerance` the largest that
    passes. Rounded affine points are first scaled to a diameter of 1.
    """

    off_span: tuple[OffSpan, ...]
    degenerate: tuple[Degenerate, ...]
    residual: float
    tolerance: float

    @property
    def valid(self) -> bool:
        return not self.off_span and not self.degenerate

    @property
    def advice(self) -> list[str]:
        """What tolerance rounded pins would need."""
        if not (self.off_span and self.tolerance):
            return []
        change = f"from {self.tolerance:.3g} to {rounded_up(self.residual)}"
        return [f"If the numbers are rounded, raise the tolerance {change}."]

    def __bool__(self) -> bool:
        return self.valid

    def to_json(self) -> dict[str, Any]:
        return {
            "valid": self.valid,
            "off_span": [dict(vars(fault)) for fault in self.off_span],
            "degenerate": [dict(vars(fault)) for fault in self.degenerate],
            "residual": self.residual,
            "tolerance": self.tolerance,
        }

    def __str__(self) -> str:
        if self.valid:
            within = f" to within {self.residual:.1e}" if self.residual else ""
            return f"Every pin is on its span{within}, and no hyperedge is degenerate."
        return "\n".join(
            first_lines(self.off_span, "more pin")
            + self.advice
            + first_lines(self.degenerate, "more degenerate hyperedge")
        )


def first_lines(findings: tuple[Any, ...], noun: str) -> list[str]:
    """A sentence for each of the first findings, and the number of the others."""
    lines = list(map(str, findings[:SHOWN]))
    if len(findings) > SHOWN:
        lines.append(f"And {counted(len(findings) - SHOWN, noun)}.")
    return lines


def require_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 < tolerance < 1:
        raise InputError(f"the tolerance must be between 0 and 1, not {tolerance}")


def geometry_of(
    framework: System | Framework, digits: int | None = None, tolerance: float | None = None
) -> Geometry:
    """The framework in the arithmetic that its numbers, or `digits`, call for."""
    framework = as_framework(framework)
    require_tolerance(tolerance)
    if digits is None:
        digits = correct_digits(framework.coordinates) or correct_digits(framework.pins)
    elif (digits := whole("digits", digits, 1, InputError)) > MAX_DIGITS:
        raise LimitError(f"{digits:,} digits are past the limit of {MAX_DIGITS:,}")
    if digits is None and tolerance is None:
        return ExactGeometry(framework)
    return RoundedGeometry(framework, digits if (digits or 0) > DOUBLE_DIGITS else None, tolerance)


def validation_of(geometry: Geometry) -> Validation:
    system, graph = geometry.system, geometry.system.hypergraph
    pins = np.flatnonzero(geometry.is_off)
    edges = geometry.pin_edges[pins]
    with geometry.precision():
        distances = geometry.distances(pins)
    places = (pins - system.pin_offsets[edges]).tolist()
    off_span = map(OffSpan, map(graph.edge, edges), places, distances)
    return Validation(
        tuple(sorted(off_span, key=lambda fault: -fault.distance)),
        tuple(
            Degenerate(graph.edge(edge), int(geometry.dimensions[edge]))
            for edge in np.flatnonzero(geometry.dimensions < graph.sizes).tolist()
        ),
        geometry.residual,
        geometry.tolerance,
    )


def validate(framework: System | Framework, tolerance: float | None = None) -> Validation:
    """Find the pins that are off their spans, and the hyperedges whose points are dependent.

    Rational numbers are tested exactly, unless a `tolerance` is given. Rounded numbers must be
    right to half their digits, which is 1e-8 for doubles. Linear time.

    >>> from incidence import System
    >>> system = System(3, [("a", "b")], pins=[(0, 3, 4)])
    >>> print(validate(Framework(system, [(0, 0, 1), (1, 0, 1)])))
    Pin 1 of {a, b} is off its span by 0.6 (a sine, for a figure of size 1).
    """
    return validation_of(geometry_of(framework, tolerance=tolerance))
