"""A framework placed on axes, with the strokes from which its pictures are made."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from incidence.draw import plane, space
from incidence.draw.charts import ChartChoice, chart_for, real_points
from incidence.draw.lettering import MAX_NAMES, Labels, Lettering, point_size, vertex_names
from incidence.draw.plane import Floats, lengths
from incidence.draw.style import (
    BAND,
    BLUE,
    GREEN,
    GREY,
    INK,
    MEDIUM,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    UNCLIPPED,
    blank,
    fitted,
    new_axes,
    require_at_most,
)
from incidence.errors import InputError
from incidence.model import Framework
from incidence.text import edge_text
from pebblegame.arrays import Ints, Mask

EdgeLabels = Mapping[tuple[Hashable, ...], str] | None

MAX_DETAILED = 200
FACE_COLOURS = np.array([to_rgba(colour) for colour in (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)])


class Scene:
    """The vertices and pins as points of space, seen through `camera`; a plane has depth 0.

    On flat axes a framework in space is drawn as the camera sees it.
    """

    def __init__(
        self,
        framework: Framework,
        ax: Axes | None = None,
        chart: ChartChoice = "auto",
        view: space.View | None = None,
        seed: int = 0,
    ) -> None:
        self.framework, self.graph = framework, framework.system.hypergraph
        n = self.graph.n_vertices
        points = real_points(framework)
        chart = chart_for(points, self.graph, chart, seed)
        self.chart, self.in_space = chart, len(chart.matrix) == 4
        placed = self.locate(points)
        self.vertices, self.pins = placed[:n], placed[n:]
        self.owners = np.repeat(np.arange(self.graph.n_edges), self.graph.weights)
        self.view = view or space.USUAL_VIEW
        if view is None and self.in_space and 0 < len(placed) <= MAX_DETAILED:
            self.view = space.best_view(placed, self.graph)
        self.camera = space.camera(self.view) if self.in_space else np.eye(3)
        side = float(np.clip(1.1 * n**0.5, 4.2, 9))
        self.ax = new_axes(ax, (side, side), axes_class=space.Room if self.in_space else None)
        self.is_3d = self.ax.name == "3d"
        if self.is_3d and not self.in_space:
            raise InputError("only a framework with d = 4 is drawn on 3D axes")
        self.lettering = Lettering(self.ax, 1.0)
        self._shown = np.empty((0, 3))
        self.include(placed if len(placed) else np.zeros((1, 3)))
        # Marks shrink as the points get more crowded.
        self.weight = float(
            np.clip(self.width / self.unit / (22 * len(placed) ** 0.5 + 1), 0.15, 1)
        )

    def locate(self, points: Floats) -> Floats:
        """Homogeneous points as points of the scene."""
        return _in_space(self.chart(points))

    def velocities(self, points: Floats, velocities: Floats) -> Floats:
        """Velocities of homogeneous points, in the scene."""
        return _in_space(self.chart.velocities(points, velocities))

    def page(self, points: Floats) -> Floats:
        return np.asarray(points @ self.camera[:2].T)

    def _coordinates(self, points: Floats) -> Floats:
        return points if self.is_3d else self.page(points)

    def include(self, points: Floats) -> None:
        """Widen the picture to hold these points too."""
        self._shown = np.vstack([self._shown, points])
        page = self.page(self._shown)
        self.width = float(np.ptp(page, axis=0).max()) or 1.0
        shown, margin = self._coordinates(self._shown), self.width * (0.03 if self.is_3d else 0.08)
        low, high = shown.min(axis=0) - margin, shown.max(axis=0) + margin
        if self.is_3d:
            extent = np.full(2, (np.abs(self.camera[:2]) @ (high - low)).max())
            space.room(self.ax, low, high, self.view)
            self.unit = point_size(self.ax, extent / space.ROOM_SHARE)
        else:
            blank(self.ax, low, high)
            self.unit = point_size(self.ax, high - low)
        self.lettering.unit = self.unit

    def lines(self, segments: Floats, **style: Any) -> None:
        """Draw (k, 2, 3) segments."""
        if not len(segments):
            return
        self.lettering.avoid_segments(self.page(segments))
        style = {"capstyle": "round", "zorder": 3, **UNCLIPPED, **style}
        if self.is_3d:
            self.ax.add_collection(Line3DCollection(segments, **style), autolim=False)
        else:
            self.ax.add_collection(
                LineCollection(list(self.page(segments)), **style), autolim=False
            )

    def polygons(self, outlines: Iterable[Floats], **style: Any) -> None:
        """Fill polygons, each given by its corners in order."""
        corners = [self._coordinates(outline) for outline in outlines]
        if not corners:
            return
        style = {"zorder": 1, "linewidth": 0, **UNCLIPPED, **style}
        if self.is_3d:
            self.ax.add_collection(Poly3DCollection(corners, **style), autolim=False)
        else:
            self.ax.add_collection(PolyCollection(corners, **style), autolim=False)

    def hull(self, points: Floats) -> Floats:
        """The outline of some points as the camera sees them."""
        return points[plane.outline(self.page(points))]

    def marks(self, points: Floats, marker: str, size: float, **style: Any) -> None:
        self.lettering.avoid(np.repeat(self.page(points), 6, axis=0))
        style = {"zorder": 6, "markeredgewidth": 1.1 * self.weight, **UNCLIPPED, **style}
        coordinates = self._coordinates(points).T
        self.ax.plot(*coordinates, linestyle="", marker=marker, ms=size * self.weight, **style)

    def arrows(self, starts: Floats, steps: Floats, color: str) -> None:
        """Arrows from the starts, whose heads face the camera."""
        tips, flat = starts + steps, self.page(steps)
        self.include(tips)
        sizes = np.minimum(9 * self.unit * self.weight, 0.7 * lengths(flat))
        heads = plane.arrow_heads(np.zeros_like(flat), flat, sizes) @ self.camera[:2]
        self.polygons(tips[:, None] + heads, facecolor=color, zorder=5)
        shafts = np.stack([starts, tips - steps * (0.6 * sizes / lengths(flat))[:, None]], axis=1)
        self.lines(shafts, color=color, linewidth=1.8 * self.weight, zorder=5, gid="flex")

    def segments(self, edges: Mask) -> Floats:
        """The sides of the chosen hyperedges."""
        return self.vertices[plane.sides(self.graph.with_weights(edges.astype(np.int64)))]

    def _spokes(self, edges: Mask) -> tuple[Floats, Ints]:
        """Segments from the chosen hyperedges' pins to their vertices, and the owner of each."""
        graph, pins = self.graph, np.flatnonzero(edges[self.owners])
        corners = self.vertices[graph.members[graph.places(self.owners[pins])]]
        pins = np.repeat(pins, graph.sizes[self.owners[pins]])
        return np.stack([self.pins[pins], corners], axis=1), self.owners[pins]

    def draw(
        self,
        labels: Labels = None,
        edge_labels: EdgeLabels = None,
        highlight: Iterable[Iterable[Hashable]] = (),
    ) -> Axes:
        """Draw the whole framework."""
        self.draw_band(highlight)
        self.draw_spans()
        self.draw_pins()
        self.marks(self.vertices, "o", 6, color=INK, gid="vertices")
        self.draw_labels(labels, edge_labels)
        return fitted(self.ax)

    def draw_band(self, edges: Iterable[Iterable[Hashable]]) -> None:
        """Lay a broad pale band under these hyperedges."""
        graph, wanted = self.graph, set(map(frozenset, edges))
        if not wanted:
            return
        if unknown := wanted - set(map(frozenset, graph.edges)):
            raise InputError(f"{edge_text(unknown.pop())} is not a hyperedge")
        chosen = np.array([frozenset(edge) in wanted for edge in graph.edges])
        style: dict[str, Any] = {"color": BAND, "zorder": 0.9}
        # A face is marked by its spokes, since its sides may be other hyperedges.
        is_face = graph.sizes > 2
        bands = np.vstack([self.segments(chosen & ~is_face), self._spokes(chosen & is_face)[0]])
        self.lines(bands, linewidth=8 * self.weight, gid="highlight", **style)
        alone = graph.members[graph.offsets[:-1][chosen & (graph.sizes == 1)]]
        self.marks(self.vertices[alone], "o", 19, **style)

    def draw_spans(self, widths: Floats | None = None) -> None:
        """Draw an edge as a segment that runs on to its pins, and a larger hyperedge as a face."""
        graph = self.graph
        widths = self.weight * (np.full(graph.n_edges, 1.3) if widths is None else widths)
        edges = np.flatnonzero(graph.sizes == 2)
        segments, numbers = self._ends(edges), np.arange(len(edges))
        if self.in_space and 0 < len(edges) <= MAX_DETAILED:
            segments, numbers = space.with_gaps(segments, self.camera, 4 * self.weight * self.unit)
        self.lines(segments, color=INK, linewidth=widths[edges[numbers]], gid="spans")

        on_edges = graph.sizes[self.owners] == 2
        starts, ends = self._ends(self.owners[on_edges]).swapaxes(0, 1)
        steps = ends - starts
        shares = ((self.pins[on_edges] - starts) * steps).sum(axis=1) / (lengths(steps) ** 2)
        onward = np.stack([np.clip(shares, 0, 1), shares], axis=1)[..., None]
        onward = (starts[:, None] + onward * steps[:, None])[(shares < 0) | (shares > 1)]
        self.lines(onward, color=GREY, linewidth=0.6 * self.weight, zorder=2)

        self._draw_faces(widths)

    def _draw_faces(self, widths: Floats) -> None:
        graph, is_face = self.graph, self.graph.sizes > 2
        faces = np.flatnonzero(is_face)
        colours = FACE_COLOURS[(np.cumsum(is_face) - 1) % len(FACE_COLOURS)]
        opacity = min(0.5 / (len(faces) + 1) ** 0.6, 0.2)
        # The tint of many faces is too faint to see, and takes most of the time.
        is_tinted = len(faces) <= MAX_DETAILED
        self.polygons(
            (self.hull(self.vertices[graph.members_of(edge)]) for edge in faces.tolist()),
            facecolor=colours[faces] * [1, 1, 1, opacity] if is_tinted else "none",
            edgecolor=colours[faces],
            linewidth=0.6 * widths[faces],
        )
        if not is_tinted:
            return
        self.lettering.avoid_segments(self.page(self.segments(is_face)))
        # Spokes say which of several overlapping faces a pin belongs to.
        spokes, owners = self._spokes(is_face)
        self.lines(
            spokes,
            color=colours[owners],
            linewidth=0.8 * self.weight,
            linestyle=(0, (0.5, 2.5)),
            zorder=2,
        )

    def _ends(self, edges: Ints) -> Floats:
        return self.vertices[self.graph.members[self.graph.places(edges)]].reshape(-1, 2, 3)

    def draw_pins(self) -> None:
        """Draw the pins as crosses; one on a single vertex is larger, to show round it."""
        alone = self.graph.sizes[self.owners] == 1
        style = {"color": RED, "markeredgewidth": 1.5 * self.weight, "gid": "pins"}
        self.marks(self.pins[~alone], "x", 6.5, zorder=7, **style)
        self.marks(self.pins[alone], "x", 12, zorder=5.5, **style)

    def draw_labels(self, labels: Labels, edge_labels: EdgeLabels = None) -> None:
        """Name the vertices, and these hyperedges at their pins. Draw everything else first."""
        is_single = self.graph.sizes == 1
        pinned = set(self.graph.members[is_single[self.graph.owners]].tolist())
        names = vertex_names(self.graph.vertices, labels)
        require_at_most(len(names), MAX_NAMES, "labels")
        for vertex, text in names.items():
            self.write(
                text, self.vertices[vertex], gap=(8 if vertex in pinned else 5) * self.weight
            )
        texts = {self.graph.find(edge): text for edge, text in (edge_labels or {}).items()}
        # The pins of a single vertex coincide, so their number is written.
        if len(stacked := np.flatnonzero(is_single & (self.graph.weights > 1))) <= MAX_DETAILED:
            for edge in stacked.tolist():
                texts[edge] = f"{texts.get(edge, '')} ×{self.graph.weights[edge]}".lstrip()
        for edge, text in texts.items():
            middle = self.pins[self.owners == edge].mean(axis=0)
            self.write(text, middle, share=MEDIUM, color=RED, gap=6.5 + 2 * is_single[edge])

    def write(self, text: str, point: Floats, **style: Any) -> None:
        self.lettering.write(text, self.page(point), self._coordinates(point), **style)


def _in_space(points: Floats) -> Floats:
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
