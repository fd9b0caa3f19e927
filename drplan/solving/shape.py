"""The shape of a block: its equations, with no numbers in them.

A constraint says that its points are linearly dependent: Σ bᵢqᵢ = 0, with b ≠ 0. The first point
is a pin. Treating the pin like the vertices keeps the equations regular where two vertices meet,
which is where the pin's coefficient is 0, so paths pass such places unharmed.

A state is one complex vector: the free points, then every b. The other points are parameters.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pebblegame.arrays import Ints, offsets_of

Complexes = NDArray[np.complex128]
Floats = NDArray[np.float64]
Constraints = tuple[tuple[int, ...], ...]


class Layout(NamedTuple):
    """A shape as the kernels read it. A kernel's vector is a state followed by the parameters."""

    d: int
    n_free: int
    n_state: int
    offsets: Ints  # constraint j has the members offsets[j] to offsets[j + 1] − 1
    points: Ints  # each member's point; free points come first
    slots: Ints  # where that point starts in the vector
    rows: Ints  # each constraint's first row of the reduced Jacobian
    row_ends: Ints  # for each column, where its rows end when it is eliminated
    column_ends: Ints  # and where the columns that those rows touch end


def gaussian(rng: np.random.Generator, *size: int) -> Complexes:
    """Random complex rows of unit length."""
    return unit(rng.standard_normal((*size, 2)).view(complex)[..., 0])


def unit(rows: NDArray[Any]) -> NDArray[Any]:
    """The rows, scaled to length 1."""
    scaled: NDArray[Any] = rows / np.sqrt(np.vecdot(rows, rows).real)[..., None]
    return scaled


@dataclass(frozen=True)
class Shape:
    """`constraints` lists point numbers, pin first; the points below `n_free` are unknown."""

    d: int
    n_free: int
    constraints: Constraints

    @cached_property
    def n_parameters(self) -> int:
        return max(map(max, self.constraints)) + 1 - self.n_free

    @property
    def n_unknowns(self) -> int:
        return self.n_free * (self.d - 1)

    @cached_property
    def layout(self) -> Layout:
        d, n_free = self.d, self.n_free
        sizes = np.array([len(members) for members in self.constraints])
        points = np.array([point for members in self.constraints for point in members])
        rows = offsets_of(d + 1 - sizes)
        row_ends, column_ends = np.zeros((2, n_free), np.int64)
        for members, end in zip(self.constraints, rows[1:], strict=True):
            free = [point for point in members if point < n_free]
            row_ends[min(free)] = end
            column_ends[min(free)] = max(column_ends[min(free)], (max(free) + 1) * (d - 1))
        return Layout(
            d,
            n_free,
            n_free * d + len(points),
            offsets_of(sizes),
            points,
            points * d + len(points) * (points >= n_free),
            rows,
            *(np.maximum.accumulate(ends).repeat(d - 1) for ends in (row_ends, column_ends)),
        )

    @cached_property
    def hyperplane_constraints(self) -> Ints:
        """The constraints of one row, whose vertices span a hyperplane."""
        return np.flatnonzero(np.diff(self.layout.offsets) == self.d)

    def positions(self, states: Complexes) -> Complexes:
        """The free points of each state."""
        return states[..., : self.n_free * self.d].reshape(*states.shape[:-1], self.n_free, self.d)

    def margins(self, states: Complexes) -> Floats:
        """The least coefficient of a pin: 0 where a hyperedge's vertices are dependent."""
        least: Floats = np.abs(states[..., self.n_free * self.d + self.layout.offsets[:-1]]).min(-1)
        return least

    def random_frameworks(
        self, rng: np.random.Generator, count: int
    ) -> tuple[Complexes, Complexes]:
        """States, and the parameters that each solves: the vertices are chosen first."""
        layout, n_free = self.layout, self.n_free
        starts = layout.offsets[:-1]
        points = gaussian(rng, count, n_free + self.n_parameters, self.d)
        coefficients = np.exp(2j * np.pi * rng.random((count, len(layout.points))))
        coefficients[:, starts] = 0
        pins = np.add.reduceat(coefficients[..., None] * points[:, layout.points], starts, axis=1)
        coefficients[:, starts] = -np.linalg.norm(pins, axis=2)
        points[:, layout.points[starts]] = unit(pins)
        states = np.hstack([points[:, :n_free].reshape(count, -1), coefficients])
        return states, points[:, n_free:].copy()


@lru_cache(maxsize=4096)
def normal_form(shape: Shape) -> tuple[Shape, Ints]:
    """A renumbered shape, and the old number of each of its points.

    Colour refinement with individualization gives isomorphic blocks the same form, but for rare
    regular ones, which are then merely solved twice. The order also keeps the Jacobian banded.
    """
    n_free, n_points = shape.n_free, shape.n_free + shape.n_parameters
    stars: list[list[int]] = [[] for _ in range(n_points)]
    for index, members in enumerate(shape.constraints):
        for point in members:
            stars[point].append(index)
    pins = {members[0] for members in shape.constraints}
    colours = [int(point >= n_free) + (point in pins) for point in range(n_points)]
    order: list[int] = []
    touched: dict[int, None] = {}
    waiting = set(range(n_free))
    while waiting:
        if len({colours[point] for point in waiting}) < len(waiting):
            colours = _refined(colours, shape.constraints, stars)
        # Next comes the vertex that opens the fewest new constraints.
        point = min(waiting, key=lambda v: (sum(j not in touched for j in stars[v]), colours[v], v))
        waiting.remove(point)
        order.append(point)
        colours[point] = -len(order)
        touched.update(dict.fromkeys(stars[point]))
    colours = _refined(colours, shape.constraints, stars)
    number = {point: place for place, point in enumerate(order)}
    keys = [(0, number[p]) if p < n_free else (1, colours[p]) for p in range(n_points)]
    constraints = [(pin, *sorted(rest, key=keys.__getitem__)) for pin, *rest in shape.constraints]
    constraints.sort(key=lambda members: [keys[point] for point in members[1:]])
    renumbered = tuple(
        tuple(number.setdefault(point, len(number)) for point in members) for members in constraints
    )
    return Shape(shape.d, n_free, renumbered), np.array(list(number))


def _refined(colours: list[int], constraints: Constraints, stars: list[list[int]]) -> list[int]:
    classes = 0
    while classes < (classes := len(set(colours))):
        seen = [hash(tuple(sorted([colours[p] for p in members]))) for members in constraints]
        colours = [
            hash((colour, *sorted([seen[j] for j in star])))
            for colour, star in zip(colours, stars, strict=True)
        ]
    return colours
