"""Telling configurations of projective points apart, and telling which are real."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drplan.solving.shape import Complexes, Floats, gaussian
from pebblegame.arrays import Ints

SAME = 1e-8


@lru_cache(maxsize=64)
def _probes(n: int, d: int) -> Complexes:
    return gaussian(np.random.default_rng(0), 4, n, d)


def signatures(positions: NDArray[Any]) -> Floats:
    """Four numbers for each (n, d) array of unit rows, which no row's phase changes."""
    sums: Floats = np.abs(np.vecdot(_probes(*positions.shape[1:]), positions[:, None])).sum(-1)
    return sums


def first_equal(keys: Floats, tolerance: float = SAME) -> Ints:
    """For each row, the first row that equals it within the tolerance, in O(n log n) time.

    >>> first_equal(np.array([[1.0, 2], [1, 3], [1, 2 + 1e-12]])).tolist()
    [0, 1, 0]
    """
    order = keys[:, 0].argsort()
    ordered, first = keys[order], np.arange(len(keys))
    for shift in range(1, len(keys)):
        close = np.abs(ordered[shift:] - ordered[:-shift]) < tolerance
        if not close[:, 0].any():
            break
        equal = close.all(axis=1)
        one, other = order[shift:][equal], order[:-shift][equal]
        np.minimum.at(first, np.maximum(one, other), np.minimum(one, other))
    while (first != (roots := first[first])).any():
        first = roots
    return first


def distinct(positions: NDArray[Any], tolerance: float = SAME) -> Ints:
    """The first of each class of equal configurations."""
    return np.flatnonzero(first_equal(signatures(positions), tolerance) == range(len(positions)))


def dephased(points: Complexes) -> Complexes:
    """The same projective points, each as nearly real as it can be."""
    turned: Complexes = points * np.exp(-0.5j * np.angle((points * points).sum(-1, keepdims=True)))
    return turned


def facing(points: Complexes, others: Complexes) -> Complexes:
    """The same projective points, with the phases that bring them nearest to the others."""
    turned: Complexes = points * np.exp(1j * np.angle(np.vecdot(points, others)))[..., None]
    return turned


def separations(points: NDArray[Any], others: NDArray[Any]) -> Floats:
    """The sine of the angle between corresponding unit rows."""
    normal = points - np.vecdot(others, points)[..., None] * others
    sines: Floats = np.sqrt(np.vecdot(normal, normal).real)
    return sines
