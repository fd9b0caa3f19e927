"""The coordinates in which a system is solved, and the way back to the user's."""

from functools import cached_property

import numpy as np

from drplan.solving.compare import distinct
from drplan.solving.shape import Floats, unit
from drplan.solving.solver import DISTURBANCE
from incidence.model import System
from incidence.model.extent import affine_units, finite_sample, unit_size
from incidence.model.points import Points, unit_rows
from incidence.model.system import spanning_pins

# A vertex that is this many times further out than any pin is at infinity.
INFINITY = 1e12


class Frame:
    """Coordinates in which the pins are well spread. A point p of the user's is `p @ matrix` there.

    Pins such as map coordinates crowd into a corner of projective space, where every hyperedge
    would look degenerate.
    """

    def __init__(self, system: System, unit_pins: Points, tolerance: float) -> None:
        assert system.pins is not None
        self._given, self._pins, self._sized = system.pins, unit_pins, unit_size(system)
        matrix = _spreading(unit_pins[spanning_pins(system)], system.pins, self._sized, tolerance)
        self._is_identity, self._tolerance = matrix is None, tolerance
        self.matrix = np.eye(system.d) if matrix is None else matrix

    def inward(self, points: Points) -> Points:
        return points if self._is_identity else unit(points @ self.matrix)

    def outward(self, points: Points) -> Points:
        return points if self._is_identity else unit(points @ np.linalg.inv(self.matrix))

    @cached_property
    def yardstick(self) -> Floats:
        """The map from these coordinates to those in which the tolerance is measured."""
        from incidence.rigidity.frameworks.yardstick import yardstick

        return yardstick(self._pins, self.matrix, self._sized, self._tolerance)

    def is_flat(self) -> bool:
        """Whether all pins lie within the tolerance of a hyperplane."""
        from incidence.rigidity.frameworks.yardstick import thickness

        return thickness(self._pins, self._sized) < self._tolerance

    def in_figure(self, points: Points) -> Points:
        """The points in the user's figure, scaled to size 1."""
        matrix = np.linalg.solve(self.matrix, self._sized)
        return points if (matrix == np.eye(len(matrix))).all() else unit(points @ matrix)

    def presented(self, positions: Points) -> Points:
        """Positions for the user: ending in 1 if the pins do, or else unit and not negative."""
        points = self.outward(positions)
        if self._is_identity:
            points = np.where(np.abs(points) < DISTURBANCE, 0, points)
        last = points[..., -1:]
        is_finite = np.abs(last) > self.least_finite
        scaled: Points = points / np.where(is_finite, last, np.where(last == 0, 1, np.sign(last)))
        scaled[is_finite[..., 0], -1] = 1  # Complex division rounds.
        return scaled

    @cached_property
    def least_finite(self) -> float:
        """The last coordinate that a unit vector must pass to be scaled to end in 1."""
        pins = finite_sample(self._given)
        return np.inf if pins is None else max(1 / INFINITY / max(np.abs(pins).max(), 1), 1e-300)


def _spreading(pins: Points, given: Points, sized: Floats, tolerance: float) -> Points | None:
    """A map that spreads the pins, or None if they are spread already."""
    units = affine_units(given)
    # So few pins cannot be spread, but they can be centred.
    rescaling = sized if sized[-1, :-1].any() else None if units[-1] == 1 else np.diag(units)
    if len(pins) <= pins.shape[1]:
        return rescaling
    # Real, so that real points stay real. The median is not misled by a few outliers.
    sample = np.vstack([pins.real, pins.imag]) if pins.dtype.kind == "c" else pins
    sample = sample[sample.any(axis=1)][:: len(sample) // 1000 + 1]
    values, axes = np.linalg.eigh(sample.T @ sample)
    if values[0] > 0.02 * values[-1] and np.median(np.abs(sample @ axes), axis=0).min() > 0.01:
        return None
    from incidence.rigidity.frameworks.orthogonal import spreading

    # Spreading would pull the roundings of one point apart.
    sample = sample[distinct(unit_rows(sample * units)[:, None], 10 * DISTURBANCE)]
    if len(sample) <= sample.shape[1]:
        return rescaling
    return spreading(sample, units, sized, tolerance).matrix
