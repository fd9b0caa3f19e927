"""Oriented copies of hyperedges, as in a map-decomposition or the pebble game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from incidence.draw import layouts, plane
from incidence.draw.lettering import Labels, Lettering, point_size, vertex_names
from incidence.draw.plane import Floats, directions, lengths, turned
from incidence.draw.style import (
    INK,
    MEDIUM,
    UNCLIPPED,
    blank,
    fitted,
    legend,
    line_style,
    new_axes,
    require_at_most,
    sample,
)
from incidence.errors import InputError, NoAnswerError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.text import counted, edge_text
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph
from pebblegame.labeling import Labeling, find_labeling
from pebblegame.maps import MapDecomposition, Overload, Shortage, decompose

MAX_COPIES = 3000
_T = np.linspace(0, 1, 41)[:, None]
BERNSTEIN = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


class Board:
    """A curve for each copy: an arc, a loop, or for three or more vertices spokes from a hub.

    Copy i is of hyperedge `edges[i]`. `arms[i]` maps each of its vertices to the control points
    of a cubic curve that ends there.
    """

    def __init__(self, graph: Hypergraph, edges: Ints, places: Floats, ax: Axes | None) -> None:
        require_at_most(len(edges), MAX_COPIES, "copies of hyperedges")
        self.graph, self.places = graph, places
        side = float(np.clip(0.95 * len(edges) ** 0.5, 4.2, 14))
        self.ax = new_axes(ax, (side, side))
        pairs = plane.sides(graph)
        self.spacing = 1.0
        if len(pairs):
            self.spacing = float(np.median(lengths(places[pairs[:, 0]] - places[pairs[:, 1]])))
        self.bundles = np.bincount(edges)[edges]
        self.arms: dict[int, dict[int, Floats]] = {}
        for edge in np.unique(edges).tolist():
            copies, members = (
                np.flatnonzero(edges == edge).tolist(),
                graph.members_of(edge).tolist(),
            )
            for rank, copy in enumerate(copies):
                self.arms[copy] = self._arms(
                    members, rank - (len(copies) - 1) / 2, len(copies), pairs
                )
        traces = [BERNSTEIN @ curve for arms in self.arms.values() for curve in arms.values()]
        ink = np.vstack([places, *traces, np.zeros((int(not len(places)), 2))])
        margin = max(0.09 * np.ptp(ink, axis=0).max(), 0.2 * self.spacing)
        self.low, self.high = ink.min(axis=0) - margin, ink.max(axis=0) + margin
        blank(self.ax, self.low, self.high)
        self.unit = point_size(self.ax, self.high - self.low)
        self.weight = float(np.clip(self.spacing / self.unit / 60, 0.3, 1))
        self.lettering = Lettering(self.ax, self.unit)
        self.lettering.avoid(ink)

    def _arms(self, members: list[int], shift: float, count: int, pairs: Ints) -> dict[int, Floats]:
        points = self.places[members]
        if len(members) == 1:
            neighbours = pairs[:, ::-1][pairs == members[0]]
            away = self.places[neighbours] - points[0]
            options = np.linspace(0, 2 * np.pi, 48, endpoint=False) + np.pi / 2
            nearness = directions(options) @ (away / lengths(away)[:, None]).T
            sector = min(1.25, 4.2 / count)
            angle = options[nearness.max(axis=1, initial=-1).argmin()] + shift * sector
            handles = 0.55 * self.spacing * directions(angle + np.array([0.42, -0.42]) * sector)
            return {members[0]: np.vstack([points, points + handles, points])}
        if len(members) == 2:
            step = points[1] - points[0]
            bend = shift * min(0.15, 0.7 / count) * min(1, self.spacing / float(lengths(step)))
            curve = np.linspace(points[0], points[1], 4)
            curve[1:3] += bend * turned(step)
            return {members[0]: curve[::-1], members[1]: curve}
        radius = 0.15 * self.spacing * (count > 1)
        hub = points.mean(axis=0) + radius * directions(np.array(2 * np.pi * shift / count + 0.9))
        return {v: np.linspace(hub, point, 4) for v, point in zip(members, points, strict=True)}

    def _head(self, copy: int, vertex: int) -> Floats:
        """The tip and the back of an arrow head on the copy, shortly before the vertex."""
        trace = (BERNSTEIN @ self.arms[copy][vertex])[::-1]
        run = np.concatenate([[0], np.cumsum(lengths(np.diff(trace, axis=0)))])
        point = self.unit * self.weight
        # Many copies of one hyperedge need longer to part.
        tip = min(max(11, 3 * self.bundles[copy]) * point, 0.35 * run[-1])
        return np.transpose([np.interp([tip, tip + 9 * point], run, axis) for axis in trace.T])

    def stroke(self, copies: Sequence[int], width: float = 1.4, **style: Any) -> list[Any]:
        """Draw the copies' curves, and return the artists."""
        curves, hubs = [], []
        for copy in copies:
            arms = list(self.arms[copy].values())
            curves += arms if len(arms) > 2 else arms[:1]
            hubs += [arms[0][0]] * (len(arms) > 2)
        codes = [Path.MOVETO, *[Path.CURVE4] * 3] * len(curves)
        path = Path(np.reshape(curves, (-1, 2)), codes or None)
        patch = PathPatch(path, fill=False, linewidth=width * self.weight, **UNCLIPPED, **style)
        dots = self.dots(np.reshape(hubs, (-1, 2)), 3.2, marker="D", color=style["color"])
        return [self.ax.add_artist(patch), dots]

    def heads(self, copies: Sequence[int], tails: Sequence[int], color: str) -> PolyCollection:
        """Draw an arrow head on each copy that points at its tail."""
        tips, backs = np.reshape([*map(self._head, copies, tails)], (-1, 2, 2)).swapaxes(0, 1)
        outlines = plane.arrow_heads(tips, tips - backs, 9 * self.unit * self.weight)
        heads = PolyCollection(list(outlines), facecolor=color, linewidth=0, zorder=3, gid="tails")
        self.ax.add_collection(heads, autolim=False)
        return heads

    def dots(self, points: Floats, size: float, **style: Any) -> Any:
        style = {"marker": "o", "color": INK, "zorder": 4, **UNCLIPPED, **style}
        return self.ax.plot(*points.T, linestyle="", ms=size * self.weight, **style)[0]

    def draw_vertices(self, labels: Labels) -> None:
        self.dots(self.places, 6, gid="vertices")
        for vertex, text in vertex_names(self.graph.vertices, labels).items():
            self.lettering.write(text, self.places[vertex], gap=6)


def decomposition_of(system: System, seed: int = 0) -> MapDecomposition:
    """A labeling that meets Theorem 12(2) if there is one, or else any d − 1 maps."""
    from incidence.rigidity.theorem import count_orientation

    require_at_most(system.n_constraints, MAX_COPIES, "copies of hyperedges")
    if isinstance(labeling := find_labeling(system.hypergraph, system.d, seed), Labeling):
        return labeling
    found = decompose(count_orientation(system))
    if isinstance(found, Shortage):
        copies = counted(found.copies, "copy of a hyperedge", "copies of hyperedges")
        reason = f"it has {copies} for {counted(found.pebbles, 'tail')}"
    elif isinstance(found, Overload):
        reason = (
            f"{edge_text(found.vertices)} spans {found.copies:,} copies, of {found.room:,} allowed"
        )
    else:
        return found
    raise NoAnswerError(f"the system has no map-decomposition: {reason}")


def maps(
    subject: System | Framework | MapDecomposition,
    ax: Axes | None = None,
    *,
    labels: Labels = None,
    rows: bool = False,
    layout: layouts.Layout = None,
    seed: int = 0,
) -> Axes:
    """Draw a map-decomposition: each map in its own stroke, with an arrow at each copy's tail.

    `rows` writes beside each copy its label e^k_{t,l}: row t of pin l of hyperedge k.

    >>> ax = maps(System(3, [(0, 1), (1, 2), (0, 2)], weights=2))
    >>> [text.get_text() for text in ax.get_legend().texts]
    ['map 1', 'map 2']
    """
    found = subject
    if not isinstance(found, MapDecomposition):
        found = decomposition_of(as_system(found), seed)
    if rows and not isinstance(found, Labeling):
        raise InputError("these maps have no labeling, so their rows cannot be shown")
    graph = found.hypergraph
    board = Board(graph, found.edge, layouts.layout(graph, layout, seed), ax)
    for number in range(found.k):
        copies, style = np.flatnonzero(found.map == number).tolist(), line_style(number)
        board.stroke(copies, gid=f"map-{number + 1}", **style)
        board.heads(copies, found.tail[copies].tolist(), style["color"])
    board.draw_vertices(labels)
    if rows and isinstance(found, Labeling):
        for copy, arms in board.arms.items():
            curve = arms[int(found.tail[copy])]
            board.lettering.write(
                f"$e^{{{found.edge[copy] + 1}}}_{{{found.row[copy] + 1},{found.pin[copy] + 1}}}$",
                curve[0] if len(arms) > 2 else BERNSTEIN[len(BERNSTEIN) // 2] @ curve,
                gap=3,
                share=MEDIUM,
                color=line_style(int(found.map[copy]))["color"],
            )
    entries = {f"map {number + 1}": sample(**line_style(number)) for number in range(found.k)}
    legend(board.ax, entries, 4)
    return fitted(board.ax)
