"""Looking at points in space: the camera, the room, and what lies behind what."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Text3D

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


def filled_part(ax: Any) -> Bbox:
    """The part of 3D axes that their room fills, in shares of their sides."""
    corners = np.array([*product(ax.get_xlim(), ax.get_ylim(), ax.get_zlim(), [1])])
    projected = corners @ ax.get_proj().T
    shares = (projected[:, :2] / projected[:, 3:] - ax.viewLim.min) / ax.viewLim.size
    return Bbox([shares.min(axis=0), shares.max(axis=0)])


class Room(Axes3D):  # type: ignore[misc]
    """3D axes that are saved with all their text, and without the empty part of their square."""

    def get_tightbbox(self, renderer: Any = None, **_: Any) -> Bbox:
        self.apply_aspect()
        texts = [self._flat(x) for x in self.get_children() if isinstance(x, Text) and x.get_text()]
        boxes = [x.get_window_extent(renderer) for x in (*texts, self.get_legend()) if x]
        return Bbox.union([filled_part(self).transformed(self.transAxes), *boxes])

    def _flat(self, text: Any) -> Any:
        """The text where the camera sees it. matplotlib cannot measure text in space."""
        if not isinstance(text, Text3D):
            return text
        x, y, _, scale = self.get_proj() @ [*text.get_position_3d(), 1]
        flat = Text(x / scale, y / scale, text.get_text(), figure=self.figure)
        flat.update_from(text)
        return flat


def room(ax: Any, low: Floats, high: Floats, view: View) -> None:
    """Make 3D axes a plain room of these corners."""
    ax.computed_zorder = False
    ax.set_proj_type("ortho")
    ax.view_init(*view)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    ax.set_box_aspect(high - low)
    ax.set_box_aspect(high - low, zoom=ROOM_SHARE / max(filled_part(ax).size))
    ax.set_facecolor("none")
    for axis, shade in zip((ax.xaxis, ax.yaxis, ax.zaxis), ("0.965", "0.98", "0.935"), strict=True):
        axis.set_ticks([])
        axis.line.set_linewidth(0)
        axis.pane.set(facecolor=shade, linewidth=0, alpha=1, clip_on=False)
