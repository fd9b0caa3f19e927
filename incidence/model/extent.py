"""Where a figure of affine points lies and how large it is, which a tolerance refers to."""

import numpy as np

from incidence.model.points import Points, unit_rows
from incidence.model.system import System, spanning_pins

# The share of the points that a figure's size is taken from; the others may be near infinity.
BULK = 0.9
DEFAULT_TOLERANCE = 1e-8


def is_raised(tolerance: float | None) -> bool:
    """Whether a tolerance says that the points are coarser than doubles."""
    return bool(tolerance and tolerance > DEFAULT_TOLERANCE)


def finite_sample(points: Points) -> Points | None:
    """Some of the finite points, as affine doubles. None unless each ends in 1, or a few in 0."""
    sample = points[:: len(points) // 1000 + 1]
    is_finite = sample[:, -1] == 1
    if 2 * is_finite.sum() <= len(sample) or sample[~is_finite, -1].any():
        return None
    unit = unit_rows(sample[is_finite])
    affine: Points = unit[:, :-1] / np.maximum(unit[:, -1:].real, 1e-300)
    return affine


def affine_units(*given: Points) -> Points:
    """Factors for the coordinates that undo a huge or tiny unit of length.

    Among homogeneous coordinates a tiny one may be rounding, but where the last is always 1 it is
    not. The first of these sets of points that is so given decides.
    """
    length, d = 1.0, given[0].shape[1]
    for points in given:
        if (affine := finite_sample(points)) is not None:
            spread = np.median(np.abs(affine - np.median(affine, axis=0)).max(axis=1))
            largest = np.abs(affine).max()
            length = spread if spread > 1e3 else largest if 1e-300 < largest < 1 / 1e3 else 1.0
            break
    # Half on either side keeps their squares in range.
    return np.array([length**-0.5] * (d - 1) + [length**0.5])


def unit_size(system: System, positions: Points | None = None) -> Points:
    """The map, on rows, that centres affine pins and scales them to a diameter of 1.

    A sine is then about a distance over that diameter. Affine `positions` can only add to it.
    For homogeneous pins it is the identity.
    """
    matrix, pins = np.eye(system.d), system.pins
    if pins is None or (sample := finite_sample(pins)) is None:
        return matrix
    middle = np.median(sample.real, axis=0)
    # The many pins of one short hyperedge must not pass for the whole figure.
    others = [pins[spanning_pins(system)]] * bool((system.weights > 1).any())
    parts = [sample, *map(finite_sample, others + ([] if positions is None else [positions]))]
    diameter = 2 * max(_radius(part - middle) for part in parts if part is not None)
    if diameter <= 1e-12 * np.abs(middle).max():
        return matrix
    matrix[-1] = [*-middle, diameter]
    balanced: Points = matrix / np.sqrt(diameter)
    return balanced


def _radius(offsets: Points) -> float:
    lengths = np.sort(np.hypot.reduce(np.abs(offsets), axis=1))
    return float(lengths[int(np.ceil(BULK * (len(lengths) - 1)))])
