"""Orthogonal bases and well-spread coordinates, for doubles and for mpmath's numbers alike."""

from dataclasses import dataclass

import numpy as np

from incidence.model.extent import is_raised
from incidence.model.points import Points, to_multiprecision, unit_rows
from incidence.rigidity.frameworks.entries import Array

SAMPLE = 4_000
SIMPLICES, SIMPLEX_WORK = 48, 2_000_000
MAX_SPREADING_STEPS = 30
EVEN = 0.6
# A simplex this thin, over d, shows a crowd. Undoing one takes more steps and a stricter goal.
THIN, STEPS_FOR_CROWDS, VERY_EVEN = 1e-3, 10, 0.97
# Below these relative sizes, a coordinate or a direction is taken for rounding and not enlarged.
FLAT_COORDINATE = 1e-11
FLAT_DIRECTION = 1e-9
FLAT_SIMPLEX = 1e-12
# A map that brings a direction of this size up to 1 has enlarged nothing but rounding.
NO_DIGITS = 1e-14
# The origin is moved to points that are this many times further from it than from one another.
FAR = 1000


def lengths(vectors: Array) -> Array:
    """Euclidean lengths along the last axis."""
    found: Array = (np.abs(vectors) ** 2).sum(axis=-1) ** 0.5
    return found


def normalised(vectors: Array) -> Array:
    """Unit vectors along the last axis; zero stays zero."""
    sizes = lengths(vectors)
    unit: Array = vectors / np.where(sizes == 0, 1, sizes)[..., None]
    return unit


def adjoint(stack: Array) -> Array:
    return stack.conj().swapaxes(-1, -2)


def rounded_rows(points: Points, digits: int | None) -> Points:
    """Unit rows in doubles, or with `digits` in mpmath's working precision."""
    if digits is None:
        return unit_rows(points)
    return normalised(np.frompyfunc(to_multiprecision, 1, 1)(points))


def orthonormalise(stack: Array, d: int, flat: object) -> tuple[Array, Array]:
    """Gram–Schmidt on the rows of each matrix, always taking the longest row that is left.

    Only the first d columns are measured; further ones are carried along. Returns the rows and the
    lengths that they had. A row no longer than `flat` is returned as zero.
    """
    rest, everyone = stack.copy(), np.arange(len(stack))
    basis = np.zeros_like(stack[:, :d])
    heights = []
    for step in range(basis.shape[1]):
        row = rest[everyone, lengths(rest[:, :, :d]).argmax(axis=1)][:, None]
        # A second projection restores the orthogonality that a short row has lost.
        row = row - (row[:, :, :d] @ adjoint(basis[:, :step, :d])) @ basis[:, :step]
        height = lengths(row[:, 0, :d])
        is_flat = height <= flat
        row = row * (~is_flat / np.where(is_flat, 1, height))[:, None, None]
        rest = rest - (rest[:, :, :d] @ adjoint(row[:, :, :d])) * row
        basis[:, step] = row[:, 0]
        heights.append(height)
    return basis, np.stack(heights, axis=1)


def complement(basis: Array) -> Array:
    """Orthonormal rows that complete each matrix of orthonormal rows, by Householder's method."""
    count, size, d = basis.shape
    frame = np.broadcast_to(np.eye(d, dtype=basis.dtype), (count, d, d))
    for step in range(size):
        mirror = basis[:, step : step + 1] @ adjoint(frame)
        first = mirror[:, 0, :1]
        mirror[:, 0, :1] = first + np.where(first == 0, 1, normalised(first))
        mirror = normalised(mirror)
        frame = frame[:, 1:] - 2 * adjoint(mirror)[:, 1:] * (mirror @ frame)
    return frame


@dataclass(frozen=True)
class Spreading:
    """A projective map, on rows, and the factor by which it enlarges rounding errors.

    It is not `settled` if the points were still spreading when rounding put an end to it.
    `thinnest` is the least width, beyond rounding, of some random simplices of the mapped points.
    """

    matrix: Array
    magnification: float
    settled: bool = True
    thinnest: float = 1.0


def _centring(points: Array) -> Array:
    """The translation to the middle of the finite points, along the axes where that is far away."""
    matrix = np.eye(points.shape[1], dtype=points.dtype)
    finite = points[np.abs(points[:, -1]) > FLAT_COORDINATE]
    if len(finite):
        affine = finite[:, :-1] / finite[:, -1:]
        middle = np.sort(affine, axis=0)[len(affine) // 2]
        is_far = np.abs(middle) > FAR * max(np.median(lengths(affine - middle)), 1)
        matrix[-1, :-1] = -middle * is_far
    return matrix


def _growth(points: Array, matrix: Array) -> float:
    """The factor by which a map enlarges the relative errors of these points' coordinates."""
    return float((lengths(np.abs(points) @ np.abs(matrix)) / lengths(points @ matrix)).max())


def _tyler_steps(
    points: Array, weights: Array, n_steps: int, goal: float, flat: float
) -> Array | None:
    """A map towards equal singular values of the weighted unit rows; None if they meet the goal."""
    matrix = identity = np.eye(points.shape[1])
    for _ in range(n_steps):
        rows = normalised(points @ matrix) * np.sqrt(weights)[:, None]
        _, values, axes = np.linalg.svd(rows, full_matrices=False)
        values = np.where(values > flat * values[0], values / values[0], 1)
        if values.min() > goal:
            break
        matrix = matrix + (matrix @ adjoint(axes) * (1 / values - 1)) @ axes
    return None if matrix is identity else matrix


def spreading(points: Array, factors: Array, sized: Array, tolerance: float | None) -> Spreading:
    """A map that spreads unit rows evenly over the sphere, by Tyler's iteration.

    Angles measured after it hardly depend on the coordinates in which the points were given. With
    many points in one subspace there is no even spread and the iteration collapses the others, and
    a crowd of some of the points can look even. Either makes a random simplex thin. From then on a
    point counts once for each simplex of full dimension that it is in: the iteration then raises
    the product of their volumes, which is bounded. The step with the largest simplices is kept.
    The coordinates are first multiplied by `factors`, from `affine_units`. With a raised
    `tolerance`, the map `sized` from `unit_size` comes first instead, and a direction that is then
    thinner than the tolerance is rounding, and is not enlarged.
    """
    rng, d = np.random.default_rng(0), points.shape[1]
    if len(points) < 2:
        return Spreading(np.eye(d), 1.0)
    sample = points[rng.permutation(len(points))[:SAMPLE]]
    sample = sample.astype(complex) if sample.dtype == object else sample
    sample = sample if sample.imag.any() else sample.real
    coarse = tolerance if tolerance and is_raised(tolerance) else 0.0
    first = sized if coarse and sized[-1].tolist() != [0] * (d - 1) + [1] else np.diag(factors)
    given, sample = sample, unit_rows(sample @ first)
    centring = _centring(sample)
    moved, cancellation = sample @ centring, _growth(sample, centring)
    centred = normalised(moved)
    sizes = list(
        map(np.compress, max(FLAT_COORDINATE, coarse) < np.abs(moved).T, np.abs(centred).T)
    )
    units = np.array([1 / np.median(column) if len(column) else 1.0 for column in sizes])
    scaled = normalised(centred * units)
    n_simplices = min(SIMPLICES, 1 + SIMPLEX_WORK // d**3)
    simplices = rng.random((n_simplices, min(len(sample), 8 * d))).argsort()[:, :d]
    maps, shapes, is_solid = [np.eye(d)], [], np.zeros(simplices.shape, np.bool_)
    is_crowded, stretches, flat = False, [], max(FLAT_DIRECTION, coarse)
    while True:
        mapped = scaled @ maps[-1]
        stretch = cancellation * np.linalg.norm(maps[-1]) / lengths(mapped).min()
        stretches.append(stretch)
        mapped = normalised(mapped)
        shapes.append(np.linalg.svd(mapped[simplices], compute_uv=False))
        is_solid |= shapes[-1] > max(FLAT_SIMPLEX, coarse) * stretch
        corners, counts = np.unique(simplices[is_solid.all(axis=1)], return_counts=True)
        is_crowded |= len(corners) > 0 and shapes[-1][is_solid].min() < THIN / d
        if is_crowded:
            step = _tyler_steps(mapped[corners], counts, STEPS_FOR_CROWDS, VERY_EVEN, flat)
        else:
            step = _tyler_steps(mapped, np.ones(len(mapped)), 1, EVEN, flat)
        if step is None or stretch * FLAT_DIRECTION > 1 or len(maps) > MAX_SPREADING_STEPS:
            break
        maps.append(maps[-1] @ step)
    volumes = [np.log(np.maximum(shape[is_solid], 1e-300)).sum() for shape in shapes]
    # Digits are not worth losing once the simplices have all but stopped growing.
    gains = np.array(volumes) - np.log(stretches) / 2
    best = int(gains.argmax())
    settled = best < len(maps) - 1 or stretch * FLAT_DIRECTION <= 1
    if best and not settled and stretch * NO_DIGITS > 1:
        best = int(gains[:-1].argmax())
    matrix = first @ (centring * units @ maps[best])
    thinnest = float(shapes[best][is_solid].min(initial=1))
    return Spreading(matrix, _growth(given, matrix), bool(settled), thinnest)
