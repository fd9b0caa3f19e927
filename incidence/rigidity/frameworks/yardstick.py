"""The coordinates in which a tolerance is measured.

Arithmetic is done on points that are spread out. But spreading a thin figure enlarges the rounding
across it, so pins are judged in the figure's own shape.
"""

import numpy as np

from incidence.model import System
from incidence.model.points import Points, finite_sample, unit_rows
from incidence.model.system import spanning_pins
from incidence.rigidity.frameworks.entries import Array

# A thinner figure stays widened to this, and so does a smaller crowd within a figure: the default
# tolerance would accept anything there.
THINNEST, SMALLEST_CROWD = 1e-4, 1e-6
# The share of the points that a figure's size is taken from; the others may be near infinity.
BULK = 0.9


def yardstick(spread: Array, system: System, positions: Points | None = None) -> Array:
    """The map from the coordinates that `spread` leads to, back to the shape that was given.

    Affine pins are centred and scaled to a diameter of 1, so that a sine is about a distance over
    that diameter. Affine `positions` can only add to it. Homogeneous pins stay as they are.
    """
    to_given, d, pins = np.eye(system.d), system.d, system.pins
    assert pins is not None
    shape = pins[:: len(pins) // 1000 + 1]
    if (sample := finite_sample(pins)) is not None:
        middle = np.median(sample.real, axis=0)
        # The many pins of one short hyperedge must not pass for the whole figure.
        others = [pins[spanning_pins(system)], *([] if positions is None else [positions])]
        parts = [sample, *map(finite_sample, others)]
        diameter = 2 * max(_radius(part - middle) for part in parts if part is not None)
        if diameter > 1e-12 * np.abs(middle).max():
            to_given[-1, :-1], to_given[:-1, :-1] = middle, diameter * np.eye(d - 1)
            shape = np.c_[(sample - middle) / diameter, np.ones(len(sample))]
    widths = np.linalg.svd(unit_rows(shape), compute_uv=False)
    least = THINNEST if widths[-1] < THINNEST * widths[0] else SMALLEST_CROWD
    _, stretches, axes = np.linalg.svd(to_given / np.sqrt(np.abs(to_given).max()) @ spread)
    undone: Array = axes.conj().T * np.maximum(stretches[-1] / stretches, least)
    return undone


def _radius(offsets: Array) -> float:
    return float(np.quantile(np.hypot.reduce(np.abs(offsets), axis=1), BULK, method="higher"))
