"""A framework placed on axes, with the strokes from which its pictures are made."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import product
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from incidence.draw import layouts, plane
from incidence.draw.charts import Chart, choose_chart
from incidence.draw.lettering import Labels, Lettering, point_size, vertex_names
from incidence.draw.plane import Floats, lengths
from incidence.draw.style import (
    BAND,
    COLOURS,
    GREY,
    INK,
    RED,
    SMALL_FONT_SIZE,
    UNCLIPPED,
    blank,
    new_axes,
    require_at_most,
)
from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.points import unit_rows
from incidence.text import edge_text
from pebblegame.arrays import Ints, Mask
from pebblegame.hypergraph import Hypergraph

ChartChoice = Chart | Literal["auto", "given", "best"]
EdgeLabels = Mapping[tuple[Hashable, ...], str] | None
View = tuple[float, float]

MAX_POINTS = 200_000
MAX_DETAILED_SEGMENTS = 200
USUAL_VIEW = (18.0, -62.0)
ROOM_SHARE = 0.92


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


def require_drawable(system: System) -> None:
    require_at_most(system.n_vertices + system.n_pins, MAX_POINTS, "vertices and pins")


def real_points(framework: Framework) -> Floats:
    """The vertices and then the pins, as unit rows."""
    if not framework.is_real:
        raise InputError("this framework is not real, so it cannot be drawn")
    return np.vstack([framework.positions, unit_rows(framework.pins)])


def camera(view: View) -> Floats:
    """Rows that point right, up and at the viewer, for matplotlib's elevation and azimuth."""
    up, around = np.radians(view)
    eye = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    right = np.array([-np.sin(around), np.cos(around), 0])
    return np.array([right, np.cross(eye, right), eye])


def laid_out(system: System, layout: layouts.Layout = None, seed: int = 0) -> Framework:
    """A random framework of the hypergraph that looks like a good layout from the usual view."""
    require_drawable(system)
    rng, n = np.random.default_rng(seed), system.n_vertices
    places = layouts.layout(system.hypergraph, layout, seed)
    width = np.ptp(places, axis=0).max() if n > 1 else 1.0
    # A symmetric layout could be a special position.
    places = places + rng.normal(scale=1e-3 * width / np.sqrt(n + 1), size=(n, 2))
    affine = np.hstack([places, width * rng.uniform(-0.25, 0.25, (n, max(system.d - 3, 0)))])
    if system.d == 4:
        affine = affine @ camera(USUAL_VIEW)
    if system.d == 2:
        affine = np.arange(n, dtype=float)[:, None]
    pins = layouts.pin_coefficients(system.hypergraph, places, rng) @ affine
    return Framework(system.with_pins(pins), affine)


class Scene:
    """The vertices and pins as points of space, seen through `camera`; a plane has depth 0.

    On flat axes a framework in space is drawn as the camera sees it.
    """

    def __init__(
        self,
        framework: Framework,
        ax: Axes | None = None,
        chart: ChartChoice = "auto",
        view: View | None = None,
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
        self.view = view or (self._best_view(placed) if self.in_space else USUAL_VIEW)
        self.camera = camera(self.view) if self.in_space else np.eye(3)
        side = float(np.clip(1.1 * n**0.5, 4.2, 9))
        self.ax = new_axes(ax, (side, side), projection="3d" if self.in_space else None)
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

    def velocities(self, velocities: Floats) -> Floats:
        """Velocities of the framework's unit positions, in the scene."""
        return _in_space(self.chart.velocities(self.framework.positions, velocities))

    def page(self, points: Floats) -> Floats:
        return np.asarray(points @ self.camera[:2].T)

    def _coordinates(self, points: Floats) -> Floats:
        return points if self.is_3d else self.page(points)

    def _best_view(self, points: Floats) -> View:
        pairs = plane.sides(self.graph)
        if not 0 < len(points) <= MAX_DETAILED_SEGMENTS:
            return USUAL_VIEW
        views = [(up, around + 0.0) for up in (14.0, 24.0, 36.0) for around in range(-173, 180, 10)]
        pages = points @ np.array([camera(view)[:2].T for view in views])
        costs = plane.clutter(pages, pairs[:0]) + 2 * plane.clutter(
            pages[:, : len(self.vertices)], pairs
        )
        return views[costs.argmin()]

    def include(self, points: Floats) -> None:
        """Widen the picture to hold these points too."""
        self._shown = np.vstack([self._shown, points])
        page = self.page(self._shown)
        self.width = float(np.ptp(page, axis=0).max()) or 1.0
        shown, margin = self._coordinates(self._shown), self.width * (0.03 if self.is_3d else 0.08)
        low, high = shown.min(axis=0) - margin, shown.max(axis=0) + margin
        if self.is_3d:
            extent = np.full(2, (np.abs(self.camera[:2]) @ (high - low)).max())
            _room(self.ax, low, high, self.view)
            self.unit = point_size(self.ax, extent / ROOM_SHARE)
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
            from mpl_toolkits.mplot3d.art3d import Line3DCollection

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
            from mpl_toolkits.mplot3d.art3d import Poly3DCollection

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
        return self.ax

    def draw_band(self, edges: Iterable[Iterable[Hashable]]) -> None:
        """Lay a broad pale band under these hyperedges."""
        graph, wanted = self.graph, set(map(frozenset, edges))
        if not wanted:
            return
        if unknown := wanted - set(map(frozenset, graph.edges)):
            raise InputError(f"{edge_text(unknown.pop())} is not a hyperedge")
        chosen = np.array([frozenset(edge) in wanted for edge in graph.edges])
        style: dict[str, Any] = {"color": BAND, "zorder": 0.9}
        self.lines(self.segments(chosen), linewidth=8 * self.weight, gid="highlight", **style)
        alone = graph.members[graph.offsets[:-1][chosen & (graph.sizes == 1)]]
        self.marks(self.vertices[alone], "o", 19, **style)

    def draw_spans(self, widths: Floats | None = None) -> None:
        """Draw an edge as a segment that runs on to its pins, and a larger hyperedge as a face."""
        graph = self.graph
        widths = self.weight * (np.full(graph.n_edges, 1.3) if widths is None else widths)
        edges = np.flatnonzero(graph.sizes == 2)
        segments, numbers = self._with_gaps(self._ends(edges))
        self.lines(segments, color=INK, linewidth=widths[edges[numbers]], gid="spans")

        on_edges = graph.sizes[self.owners] == 2
        starts, ends = self._ends(self.owners[on_edges]).swapaxes(0, 1)
        steps = ends - starts
        shares = ((self.pins[on_edges] - starts) * steps).sum(axis=1) / (lengths(steps) ** 2)
        onward = np.stack([np.clip(shares, 0, 1), shares], axis=1)[..., None]
        onward = (starts[:, None] + onward * steps[:, None])[(shares < 0) | (shares > 1)]
        self.lines(onward, color=GREY, linewidth=0.6 * self.weight, zorder=2)

        faces = np.flatnonzero(graph.sizes > 2)
        colours = np.array([to_rgba(colour) for colour in COLOURS])
        opacity = float(np.clip(0.5 / (len(faces) + 1) ** 0.6, 0.02, 0.2))
        self.polygons(
            (self.hull(self.vertices[graph.members_of(edge)]) for edge in faces.tolist()),
            facecolor=colours[faces % len(colours)] * [1, 1, 1, opacity],
            edgecolor=colours[faces % len(colours)],
            linewidth=0.6 * widths[faces],
        )
        if len(faces) <= MAX_DETAILED_SEGMENTS:
            self.lettering.avoid_segments(self.page(self.segments(graph.sizes > 2)))
        # Spokes say which of several overlapping faces a pin belongs to.
        pins = np.flatnonzero(graph.sizes[self.owners] > 2)
        owners = self.owners[pins]
        corners = self.vertices[graph.members[graph.places(owners)]]
        pins = np.repeat(pins, graph.sizes[owners])
        self.lines(
            np.stack([self.pins[pins], corners], axis=1),
            color=colours[self.owners[pins] % len(colours)],
            linewidth=0.8 * self.weight,
            linestyle=(0, (0.5, 2.5)),
            zorder=2,
        )

    def _ends(self, edges: Ints) -> Floats:
        return self.vertices[self.graph.members[self.graph.places(edges)]].reshape(-1, 2, 3)

    def _with_gaps(self, segments: Floats) -> tuple[Floats, Ints]:
        """The segments, broken where they pass behind others, and each piece's segment."""
        if not self.in_space or not 0 < len(segments) <= MAX_DETAILED_SEGMENTS:
            return segments, np.arange(len(segments))
        page, depths = self.page(segments), segments @ self.camera[2]
        shares = plane.crossings(page[:, 0], page[:, 1])
        depths = depths[:, :1] + shares * (depths[:, 1:] - depths[:, :1])
        behind = depths < depths.T - 1e-9 * self.width
        pieces, numbers = [], []
        for number, (start, end) in enumerate(segments):
            gap = 4 * self.weight * self.unit / lengths(page[number, 1] - page[number, 0])
            cuts = np.sort(shares[number, behind[number]])
            for low, high in zip([0, *(cuts + gap)], [*(cuts - gap), 1], strict=True):
                if low < high:
                    pieces.append([start + low * (end - start), start + high * (end - start)])
                    numbers.append(number)
        return np.reshape(pieces, (-1, 2, 3)), np.array(numbers, np.int64)

    def draw_pins(self) -> None:
        """Draw the pins as crosses; one on a single vertex is larger, to show round it."""
        alone = self.graph.sizes[self.owners] == 1
        style = {"color": RED, "markeredgewidth": 1.5 * self.weight, "gid": "pins"}
        self.marks(self.pins[~alone], "x", 6.5, zorder=7, **style)
        self.marks(self.pins[alone], "x", 12, zorder=5.5, **style)

    def draw_labels(self, labels: Labels, edge_labels: EdgeLabels = None) -> None:
        """Name the vertices, and these hyperedges at their pins. Draw everything else first."""
        pinned = set(self.graph.members[self.graph.sizes[self.graph.owners] == 1].tolist())
        for vertex, text in vertex_names(self.graph.vertices, labels).items():
            self.write(
                text, self.vertices[vertex], gap=(8 if vertex in pinned else 5) * self.weight
            )
        for edge, text in (edge_labels or {}).items():
            middle = self.pins[self.owners == self.graph.find(edge)].mean(axis=0)
            self.write(
                text, middle, size=SMALL_FONT_SIZE + 1, color=RED, gap=6.5 + 2 * (len(edge) == 1)
            )

    def write(self, text: str, point: Floats, **style: Any) -> None:
        self.lettering.write(text, self.page(point), self._coordinates(point), **style)


def _in_space(points: Floats) -> Floats:
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def _room(ax: Any, low: Floats, high: Floats, view: View) -> None:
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
