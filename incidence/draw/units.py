"""Bringing affine points of a huge or tiny unit of length into a range that can be drawn."""

from fractions import Fraction
from operator import attrgetter

import numpy as np

from incidence.model import System
from incidence.model.points import Points, as_fractions, digits_of, kind_of

# Within this many binary places of 1, the axes keep the points' own coordinates.
KEPT_EXPONENTS = 20


def length_exponent(affine: Points) -> int:
    """The power of two to divide these points by: about their usual distance, or else 0."""
    import mpmath

    affine = np.frompyfunc(attrgetter("real"), 1, 1)(affine)
    middle = np.sort(affine, axis=0)[len(affine) // 2]
    sizes = np.sort(np.abs(affine - middle).max(axis=1))
    length = sizes[len(sizes) // 2] or sizes[-1] or np.abs(middle).max() or 1
    exponent = mpmath.mag(length)
    return int(exponent) if KEPT_EXPONENTS < abs(exponent) < mpmath.inf else 0


def unit_exponent(system: System) -> int:
    """The `length_exponent` of points that end in 1. Homogeneous ones must be of that size too."""
    stated, implied = [], []
    for points in system.positions, system.pins:
        if points is not None:
            sample = points[:: len(points) // 1000 + 1]
            finite = sample[sample[:, -1] != 0]
            finite = as_fractions(finite) if kind_of(finite) == "exact" else finite
            with np.errstate(all="ignore"):
                affine = finite[:, :-1] / finite[:, -1:]
            if 2 * (sample[:, -1] == 1).sum() > len(sample):
                stated.append(length_exponent(affine))
            elif len(finite):
                implied.append(length_exponent(affine))
    agree = stated and all(abs(other - stated[0]) <= KEPT_EXPONENTS for other in implied)
    return stated[0] if agree else 0


def rescaled(system: System, exponent: int) -> System:
    """The same figure, 2**exponent times smaller. Nothing is rounded."""
    if not exponent:
        return system
    pins, positions = (
        None if points is None else _divided(points, exponent)
        for points in (system.pins, system.positions)
    )
    return system.from_parts(system.d, system.hypergraph, pins, positions, system.metadata)


def _divided(points: Points, exponent: int) -> Points:
    import mpmath

    if (kind := kind_of(points)) == "exact":
        affine = points[:, :-1] * Fraction(2) ** -exponent
    elif kind == "multiprecision":
        with mpmath.workdps(digits_of(points) + 2):
            affine = points[:, :-1] * mpmath.ldexp(1, -exponent)
    else:
        # The whole factor may be past a double's range.
        affine = points[:, :-1] * 2.0 ** -(exponent // 2) * 2.0 ** (exponent // 2 - exponent)
    return np.hstack([affine, points[:, -1:]])
