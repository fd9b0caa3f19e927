"""Looking at points in space: the camera, the room, and what lies behind what."""

from itertools import product
from typing import Any

import numpy as np

from incidence.draw import plane
from incidence.draw.plane import Floats, lengths
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph

View = tuple[float, float]

USUAL_VIEW = (18.0, -62.0)
ROOM_SHARE = 0.92


def camera(view: View) -> Floats:
    """Rows that point right, up and at the viewer, for matplotlib's elevation and azimuth."""
    up, around = np.radians(view)
    eye = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    right = np.array([-np.sin(around), np.cos(around), 0])
    return np.array([right, np.cross(eye, right), eye])


def best_view(points: Floats, graph: Hypergraph) -> View:
    """The least cluttered view of the points, the first of which are the graph's vertices."""
    pairs = plane.sides(graph)
    views = [(up, around + 0.0) for up in (14.0, 24.0, 36.0) for around in range(-173, 180, 10)]
    pages = points @ np.array([camera(view)[:2].T for view in views])
    costs = plane.clutter(pages, pairs[:0]) + 2 * plane.clutter(pages[:, : graph.n_vertices], pairs)
    return views[costs.argmin()]


def with_gaps(segments: Floats, seen_by: Floats, half_gap: float) -> tuple[Floats, Ints]:
    """The segments, broken where they pass behind others, and each piece's segment."""
    page, depths = segments @ seen_by[:2].T, segments @ seen_by[2]
    shares = plane.crossings(page[:, 0], page[:, 1])
    depths = depths[:, :1] + shares * (depths[:, 1:] - depths[:, :1])
    behind = depths < depths.T - 1e-7 * half_gap
    pieces, numbers = [], []
    for number, (start, end) in enumerate(segments):
        gap = half_gap / lengths(page[number, 1] - page[number, 0])
        cuts = np.sort(shares[number, behind[number]])
        for low, high in zip([0, *(cuts + gap)], [*(cuts - gap), 1], strict=True):
            if low < high:
                pieces.append([start + low * (end - start), start + high * (end - start)])
                numbers.append(number)
    return np.reshape(pieces, (-1, 2, 3)), np.array(numbers, np.int64)


def room(ax: Any, low: Floats, high: Floats, view: View) -> None:
    """Make 3D axes a plain room of these corners."""
    ax.computed_zorder = False
    ax.set_proj_type("ortho")
    ax.view_init(*view)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    ax.set_box_aspect(high - low)
    corners = np.array([(*corner, 1) for corner in product(*zip(low, high, strict=True))])
    projected = corners @ ax.get_proj().T
    filled = np.ptp(projected[:, :2] / projected[:, 3:], axis=0).max() / ax.viewLim.width
    ax.set_box_aspect(high - low, zoom=ROOM_SHARE / filled)
    ax.set_facecolor("none")
    for axis, shade in zip((ax.xaxis, ax.yaxis, ax.zaxis), ("0.965", "0.98", "0.935"), strict=True):
        axis.set_ticks([])
        axis.line.set_linewidth(0)
        axis.pane.set(facecolor=shade, linewidth=0, alpha=1, clip_on=False)
