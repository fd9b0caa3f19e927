"""Affine charts of projective space in which every point is in view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from incidence.draw.plane import TINY, Floats, lengths, offsets_from_sides, sides
from incidence.errors import InputError
from incidence.model import Framework
from incidence.model.points import unit_rows
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph

MAX_PAIRS = 1500
MAX_SEARCHED_DIMENSION = 8
# The given coordinates are kept unless a chart is found that is this many times less crowded.
WORTH_CHANGING = 2.0


@dataclass(frozen=True)
class Chart:
    """The point x is drawn at `matrix[:-1] @ x / (matrix[-1] @ x)`.

    The map is projective, so a pin stays on its span even where dimensions are lost.
    """

    matrix: Floats

    @classmethod
    def given(cls, d: int, dimension: int) -> "Chart":
        """The first affine coordinates, where the last homogeneous one is 1."""
        matrix = np.eye(dimension + 1, d)
        matrix[:, -1] = matrix[-1] = 0
        matrix[-1, -1] = 1
        return cls(matrix)

    def __call__(self, points: Floats) -> Floats:
        images = points @ self.matrix.T
        if (np.abs(images[:, -1]) <= 1e-100 * lengths(images)).any():
            raise InputError("a point is at infinity in this chart")
        return np.asarray(images[:, :-1] / images[:, -1:])

    def velocities(self, points: Floats, velocities: Floats) -> Floats:
        """How the images move when the homogeneous points move so."""
        moved = velocities @ self.matrix.T
        scales = points @ self.matrix[-1]
        return np.asarray((moved[:, :-1] - self(points) * moved[:, -1:]) / scales[:, None])


ChartChoice = Chart | Literal["auto", "given", "best"]


def real_points(framework: Framework) -> Floats:
    """The vertices and then the pins, as unit rows."""
    if not framework.is_real:
        raise InputError("this framework is not real, so it cannot be drawn")
    return np.vstack([framework.positions, unit_rows(framework.pins)])


def chart_dimension(d: int) -> int:
    """Space for d = 4, and otherwise the plane."""
    return 3 if d == 4 else 2


def chart_for(points: Floats, graph: Hypergraph, choice: ChartChoice, seed: int) -> Chart:
    """The chosen chart for unit points, the first of which are the graph's vertices."""
    d = points.shape[1]
    if isinstance(choice, Chart):
        return choice
    if choice == "given":
        return Chart.given(d, chart_dimension(d))
    if choice not in ("auto", "best"):
        raise InputError(f"the chart must be auto, given or best, not {choice!r}")
    return choose_chart([points], chart_dimension(d), seed, choice == "auto", graph)


def choose_chart(
    groups: Sequence[Floats],
    dimension: int,
    seed: int = 0,
    keep_given: bool = True,
    graph: Hypergraph | None = None,
) -> Chart:
    """A chart that spreads out each group of unit points, when all are drawn at one scale.

    It is the best of a random search, started from the points in nearly isotropic position.
    A small `graph` on the first points has its vertices kept off its other sides too.
    """
    rng = np.random.default_rng(seed)
    points, pairs = np.vstack(groups), _distinct_pairs(groups, rng)
    given = Chart.given(points.shape[1], dimension)
    if graph is not None and not 0 < graph.n_vertices * len(graph.members) <= MAX_PAIRS:
        graph = None
    if not len(points):
        return given
    batch = int(np.clip(300_000 // len(points), 4, 80))
    best, least = given.matrix, np.inf
    for frame in _frames(points, rng):
        spread = points @ frame.T
        spread /= lengths(spread)[:, None]
        centre, cost = np.eye(dimension + 1, len(frame)), np.inf
        # The points' main direction is the right pole if they already lie in one chart.
        centre[-1] = np.linalg.eigh(spread.T @ spread)[1][:, -1]
        for step in (9.0, 9.0, 0.4, 0.2, 0.08, 0.03):
            tries = centre + step * rng.normal(size=(batch, *centre.shape))
            tries[0] = centre
            tries /= lengths(tries)[..., None]
            whitened = _whitened(tries, spread)
            costs = _crowding(whitened, spread, pairs, graph)
            if costs.min() < cost:
                centre, cost = tries[costs.argmin()], costs.min()
            if cost < least:
                best, least = whitened[costs.argmin()] @ frame, cost
    own = _crowding(given.matrix[None], points, pairs, graph)[0]
    return given if keep_given and own <= WORTH_CHANGING * least else Chart(best)


def crowding(chart: Chart, groups: Sequence[Floats]) -> float:
    """The root mean square of the picture's width over the distance of two points of a group."""
    pairs = _distinct_pairs(groups, np.random.default_rng(0))
    return float(_crowding(chart.matrix[None], np.vstack(groups), pairs)[0])


def _distinct_pairs(groups: Sequence[Floats], rng: np.random.Generator) -> Ints:
    found, first = [], 0
    for group in groups:
        most = MAX_PAIRS // len(groups) + 1
        if len(group) ** 2 <= 2 * most:
            pairs = np.transpose(np.triu_indices(len(group), 1))
        else:
            pairs = rng.integers(len(group), size=(most, 2))
        one, other = group[pairs.T]
        found.append(first + pairs[np.minimum(lengths(one - other), lengths(one + other)) > 1e-9])
        first += len(group)
    return np.vstack(found)


def _frames(points: Floats, rng: np.random.Generator) -> list[Floats]:
    """Linear maps after few and many steps towards Forster's radial isotropic position."""
    d = points.shape[1]
    frame = _centring(points)
    if d > MAX_SEARCHED_DIMENSION:
        frame = rng.normal(size=(MAX_SEARCHED_DIMENSION, d)) @ frame
    frames = []
    for step in range(12):
        spread = points @ frame.T
        spread /= lengths(spread)[:, None]
        values, vectors = np.linalg.eigh(spread.T @ spread)
        # Directions that the points do not span are left alone, or noise would be blown up.
        values = np.where(values > 1e-14 * values[-1], values / values[-1], 1)
        frame = (vectors / np.sqrt(values)).T @ frame
        frame /= np.abs(frame).max()
        if step in (0, 11):
            frames.append(frame)
    return frames


def _centring(points: Floats) -> Floats:
    """The affine map that brings a small figure far from the origin to it, or the identity."""
    frame = np.eye(points.shape[1])
    affine = _images(frame[None], points)[0].T
    middle = np.median(affine, axis=0)
    if 0 < (size := np.median(np.abs(affine - middle).max(axis=1))) < np.abs(middle).max() / 100:
        frame[:, -1] = *-middle, size
    return frame


def _images(matrices: Floats, points: Floats) -> Floats:
    """The (charts, dimension, points) coordinates, with points at infinity very far away."""
    images = matrices @ points.T
    return np.asarray(
        images[:, :-1] / np.where(np.abs(images[:, -1:]) < 1e-100, 1e-100, images[:, -1:])
    )


def _whitened(matrices: Floats, points: Floats) -> Floats:
    """The charts followed by the affine maps that centre the images and make them round."""
    images = _images(matrices, points)
    means = images.mean(axis=2, keepdims=True)
    centred = images - means
    values, vectors = np.linalg.eigh(centred @ centred.swapaxes(1, 2) / len(points))
    scales = np.sqrt(np.maximum(values, 1e-8 * values[:, -1:] + TINY))
    rows = (vectors / scales[:, None]).swapaxes(1, 2)[:, ::-1]
    rows = rows @ (matrices[:, :-1] - means * matrices[:, -1:])
    return np.concatenate([rows, matrices[:, -1:]], axis=1)


def _crowding(
    matrices: Floats, points: Floats, pairs: Ints, graph: Hypergraph | None = None
) -> Floats:
    images = _images(matrices, points)
    widths = np.ptp(images, axis=2).max(axis=1)[:, None] + 1e-100
    squares = ((images[..., pairs[:, 0]] - images[..., pairs[:, 1]]) ** 2).sum(axis=1) / widths**2
    energies = (1 / (squares + 1e-7)).sum(axis=1)
    if graph is not None:
        vertices = images[..., : graph.n_vertices].swapaxes(1, 2) / widths[..., None]
        # The term is bounded, since no chart parts a vertex from a line that it lies on.
        gaps = lengths(offsets_from_sides(vertices, sides(graph))[0])
        energies += (1 / (gaps + 0.02) ** 2).sum(axis=(1, 2))
    costs = np.sqrt(energies / max(len(pairs), 1))
    return np.where(np.abs(images).max(axis=(1, 2)) < 1e50, costs, np.inf)
