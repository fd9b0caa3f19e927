"""A block's equations written out in full, for any kind of number: doubles or complex balls."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drplan.solving.shape import Complexes, Shape
from pebblegame.arrays import Ints

Numbers = NDArray[Any]


def _terms(shape: Shape, state: Numbers, parameters: Numbers) -> tuple[Numbers, Numbers]:
    """Each member's coefficient and point."""
    points = np.vstack([shape.positions(state), parameters])
    return state[shape.n_free * shape.d :], points[shape.layout.points]


def residuals(shape: Shape, state: Numbers, parameters: Numbers) -> Numbers:
    """Σ bᵢqᵢ for every constraint, as one vector."""
    coefficients, points = _terms(shape, state, parameters)
    return np.add.reduceat(coefficients[:, None] * points, shape.layout.offsets[:-1]).ravel()


def jacobian(shape: Shape, state: Numbers, parameters: Numbers) -> Numbers:
    """The derivative of `residuals` by the state."""
    layout, axes = shape.layout, np.arange(shape.d)
    coefficients, points = _terms(shape, state, parameters)
    sizes, free = np.diff(layout.offsets), layout.points < shape.n_free
    rows = shape.d * np.arange(len(sizes)).repeat(sizes)[:, None] + axes
    matrix = np.zeros((shape.d * len(sizes), layout.n_state), state.dtype)
    matrix[rows, np.arange(shape.n_free * shape.d, layout.n_state)[:, None]] = points
    matrix[rows[free], layout.slots[free, None] + axes] = coefficients[free, None]
    return matrix


def in_chart(shape: Shape, state: Complexes) -> tuple[Complexes, Ints]:
    """The state with the largest entry of each point and each b made 1, and the other entries.

    By those the equations are square.
    """
    d, base, layout = shape.d, shape.n_free * shape.d, shape.layout
    state, moving = state.copy(), np.ones(len(state), np.bool_)
    for group, (start, stop) in enumerate(pairwise([*range(0, base, d), *(base + layout.offsets)])):
        pivot = start + np.abs(state[start:stop]).argmax()
        scale = state[pivot]
        state[start:stop] /= scale
        state[pivot], moving[pivot] = 1, False
        if start < base:
            state[base:][layout.points == group] *= scale
    return state, np.flatnonzero(moving)
