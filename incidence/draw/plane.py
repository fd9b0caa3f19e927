"""Segments and points on the page. Leading axes of the arrays are batches."""

import numpy as np
from numpy.typing import NDArray

from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph

Floats = NDArray[np.float64]
TINY = 1e-12


def lengths(vectors: Floats) -> Floats:
    """Euclidean lengths along the last axis, never quite 0. The floor is far under any scale."""
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)) + 1e-100)


def directions(angles: Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def turned(vectors: Floats) -> Floats:
    """Plane vectors turned left by a right angle."""
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def sides(graph: Hypergraph) -> Ints:
    """Distinct pairs of vertices that run round each hyperedge, as a (k, 2) array."""
    following = np.arange(1, len(graph.members) + 1)
    following[graph.offsets[1:] - 1] = graph.offsets[:-1]
    pairs = np.sort(np.column_stack([graph.members, graph.members[following]]), axis=1)
    return np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)


def crossings(starts: Floats, ends: Floats) -> Floats:
    """Entry (i, j) is the share of segment i at which segment j crosses it, or NaN."""
    steps = ends - starts
    normals = turned(steps).swapaxes(-1, -2)
    heights = (starts * turned(steps)).sum(axis=-1)[..., None, :] - starts @ normals
    with np.errstate(all="ignore"):
        shares = heights / (steps @ normals)
    inside = (shares > 1e-6) & (shares < 1 - 1e-6) & ~np.eye(shares.shape[-1], dtype=bool)
    return np.where(inside & inside.swapaxes(-1, -2), shares, np.nan)


def offsets_from_sides(points: Floats, pairs: Ints) -> tuple[Floats, Floats]:
    """For each point and side, the vector from the side's nearest point, and that point's share.

    A side's own ends count as far from it.
    """
    starts = points[..., None, pairs[:, 0], :]
    steps = points[..., None, pairs[:, 1], :] - starts
    relative = points[..., :, None, :] - starts
    shares = np.clip(np.einsum("...i,...i", relative, steps) / lengths(steps) ** 2, 0, 1)
    offsets = relative - shares[..., None] * steps
    offsets[..., pairs.T, np.arange(len(pairs)), :] = 1e6
    return offsets, shares


def clutter(points: Floats, pairs: Ints) -> Floats:
    """How hard a drawing is to read: its crossings, and points near other points or sides."""
    points = points / (np.ptp(points, axis=-2).max(axis=-1)[..., None, None] + TINY)
    room = 0.35 / np.sqrt(points.shape[-2])
    first, second = np.triu_indices(points.shape[-2], 1)
    apart = lengths(points[..., first, :] - points[..., second, :]) / (1.5 * room)
    aside = lengths(offsets_from_sides(points, pairs)[0]) / room
    crossed = np.isfinite(crossings(points[..., pairs[:, 0], :], points[..., pairs[:, 1], :]))
    return np.asarray(
        crossed.sum(axis=(-1, -2)) / 2
        + 12 * (np.maximum(1 - apart, 0) ** 2).sum(axis=-1)
        + 8 * (np.maximum(1 - aside, 0) ** 2).sum(axis=(-1, -2))
    )


def outline(points: Floats) -> Ints:
    """The corners of the convex hull of three or more plane points, in order."""
    from scipy.spatial import ConvexHull

    if len(points) == 3 or not np.ptp(points, axis=0).any():
        return np.arange(len(points))
    # Joggling lets collinear points through.
    return np.asarray(ConvexHull(points, qhull_options="QJ").vertices)


def arrow_heads(tips: Floats, towards: Floats, length: float | Floats) -> Floats:
    """The (k, 4, 2) outlines of arrow heads with these tips and directions."""
    along = towards / lengths(towards)[:, None] * np.reshape(length, (-1, 1))
    across = 0.36 * turned(along)
    corners = [tips, tips - along + across, tips - 0.78 * along, tips - along - across]
    return np.stack(corners, axis=1)
