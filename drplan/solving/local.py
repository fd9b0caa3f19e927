"""Work at known solutions, with no tracking: Newton's method, and the terms of the trace test."""

import numpy as np

from drplan.solving.lanes import WIDTH, ZERO, constant, lane_of, with_lane, zeros
from drplan.solving.series import (
    Lanes,
    Work,
    expand,
    factor,
    new_work,
    normalize,
    substitute,
    triangularize,
)
from drplan.solving.shape import Complexes, Layout, Shape
from pebblegame.arrays import Ints
from pebblegame.jit import inner, kernel


def polish(shape: Shape, positions: Complexes, parameters: Complexes) -> Complexes:
    """The states of the solutions next to these positions, each with its own parameters.

    The equations are linear in b, so a first Newton step finds b from any start.
    """
    count, layout = len(positions), shape.layout
    anything = np.exp(1j * np.arange(len(layout.points)) ** 2)
    vectors = np.hstack(
        [positions.reshape(count, -1), np.tile(anything, (count, 1)), parameters.reshape(count, -1)]
    )
    _polish(layout, vectors)
    return vectors[:, : layout.n_state]


def trace_terms(
    shape: Shape, states: Complexes, parameters: Complexes, directions: Complexes
) -> Complexes:
    """A term for each solution and each hyperplane constraint. Each column of all sums to zero.

    Move the constraint's pin along x + tw, and let h be its hyperplane. The hyperplanes of all
    solutions are then a curve's section by a pencil, so the sum of (h·a)/(h·w) is linear in t. A
    term is the second Taylor coefficient of one summand. `directions` holds w and a.
    """
    tested = shape.hyperplane_constraints
    vectors = np.hstack([states, np.tile(parameters.ravel(), (len(states), 1))])
    terms = np.empty((len(states), len(tested)), complex)
    _trace_terms(shape.layout, vectors, tested, directions, terms)
    return terms


@inner
def _load(vectors: Complexes, first: int, z: Lanes) -> None:
    for lane in range(WIDTH):
        row = min(first + lane, len(vectors) - 1)
        for index in range(len(z)):
            z[index] = with_lane(z[index], lane, vectors[row, index])


@kernel
def _polish(layout: Layout, vectors: Complexes) -> None:
    work = new_work(layout)
    series, change = zeros((1, vectors.shape[1])), zeros((vectors.shape[1],))
    z = series[0]
    for first in range(0, len(vectors), WIDTH):
        _load(vectors, first, z)
        for step in range(3):
            normalize(layout, z, work)
            factor(layout, z, work)
            expand(layout, series, ZERO, work, change)
            for index in range(0 if step else layout.n_free * layout.d, layout.n_state):
                z[index] += change[index]
        for lane in range(min(WIDTH, len(vectors) - first)):
            for index in range(layout.n_state):
                vectors[first + lane, index] = lane_of(z[index], lane)


@kernel
def _trace_terms(
    layout: Layout,
    vectors: Complexes,
    tested: Ints,
    directions: Complexes,
    terms: Complexes,
) -> None:
    d, work = layout.d, new_work(layout)
    series, quotient = zeros((3, vectors.shape[1])), zeros((3, d))
    for first in range(0, len(vectors), WIDTH):
        _load(vectors, first, series[0])
        normalize(layout, series[0], work)
        factor(layout, series[0], work)
        for column in range(len(tested)):
            start = layout.offsets[tested[column]]
            pin = layout.slots[start]
            for axis in range(d):
                series[1, pin + axis] = constant(directions[0, axis])
            for order in range(1, 3):
                expand(layout, series, order, work, series[order])
            for axis in range(d):
                quotient[0, axis] = constant(directions[1, axis])
            _expand_coordinates(layout, series, start, work, quotient)
            for axis in range(d):
                series[1, pin + axis] = constant(0j)
            for lane in range(min(WIDTH, len(vectors) - first)):
                terms[first + lane, column] = lane_of(quotient[2, 0], lane)


@inner
def _expand_coordinates(layout: Layout, series: Lanes, start: int, work: Work, a: Lanes) -> None:
    """The series of a[0] in the moving basis of w and the vertices. w's share is (h·a)/(h·w)."""
    d, basis = layout.d, work.small
    for member in range(d):
        for axis in range(d):
            basis[member, axis] = series[int(member == 0), layout.slots[start + member] + axis]
    triangularize(basis, d, d, None)
    for order in range(3):
        for axis in range(d if order else 0):
            a[order, axis] = constant(0j)
            for degree in range(order):
                for member in range(1, d):
                    moved = series[order - degree, layout.slots[start + member] + axis]
                    a[order, axis] -= moved * a[degree, member]
        substitute(basis, d, d, None, a[order])
