"""The coordinates in which a tolerance is measured.

Arithmetic is done on points that are spread out. But spreading a thin figure enlarges the rounding
across it, so pins are judged in the figure's own shape.
"""

import numpy as np

from incidence.model.extent import DEFAULT_TOLERANCE, is_raised
from incidence.rigidity.frameworks.entries import Array
from incidence.rigidity.frameworks.orthogonal import SAMPLE, normalised

# A thinner figure stays widened to this, and so does a smaller crowd within a figure: the default
# tolerance would accept anything there.
THINNEST, SMALLEST_CROWD = 1e-4, 1e-6


def yardstick(pins: Array, spread: Array, sized: Array, tolerance: float | None) -> Array:
    """The map from the coordinates that `spread` leads to, towards those that `sized` leads to.

    Both act on the given unit `pins`; `sized` is from `unit_size`. A raised tolerance goes all the
    way back.
    """
    if is_raised(tolerance):
        least = DEFAULT_TOLERANCE
    else:
        least = THINNEST if thickness(pins, sized) < THINNEST else SMALLEST_CROWD
    _, stretches, axes = np.linalg.svd(np.linalg.solve(sized, spread))
    undone: Array = axes.conj().T * np.maximum(stretches[-1] / stretches, least)
    return undone


def thickness(pins: Array, sized: Array) -> float:
    """The width of the figure of these unit pins, over its length."""
    sample = pins[:: len(pins) // SAMPLE + 1]
    sample = sample.astype(complex) if sample.dtype == object else sample
    widths = np.linalg.svd(normalised(sample @ sized), compute_uv=False)
    return float(widths[-1] / widths[0])
