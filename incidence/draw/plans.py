"""A DR-plan as a tree, with a small picture of each rigid node."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyBboxPatch

from incidence.draw import layouts, plane
from incidence.draw.fonts import families
from incidence.draw.lettering import MAX_NAMES, Labels, point_size, text_extent, vertex_names
from incidence.draw.plane import Floats
from incidence.draw.style import (
    BLUE,
    GREY,
    INK,
    PALE,
    SMALL,
    blank,
    fitted,
    font_size,
    legend,
    new_axes,
    require_at_most,
    sample,
)
from incidence.model import Framework, System
from incidence.model.subjects import as_system

if TYPE_CHECKING:
    from drplan.planning.forest import Node
    from incidence.realization.planning import Plan

MAX_NODES = 20_000
MAX_PICTURED_NODES, MAX_PICTURED_LEVELS, MAX_PICTURED_VERTICES = 14, 6, 40
MAX_NAMED_LEAVES = 80
# Lengths are in units of the distance between two leaves.
INCHES_PER_UNIT, BOX, MAX_INCHES = 0.16, 5.6, 14
# Marks and text keep their size until the tree is shrunk to this share.
TIGHTEST = 0.75


def plan(
    subject: "System | Framework | Plan",
    ax: Axes | None = None,
    *,
    labels: Labels = None,
    layout: layouts.Layout = None,
    seed: int = 0,
) -> Axes:
    """Draw a DR-plan. Each rigid node shows its fan-in, and each leaf is a hyperedge.

    In a small plan a node is a picture of its subsystem, in bold where it adds to its rigid
    children. A node that several parents share is drawn once.
    """
    from incidence.realization import planning

    if not isinstance(subject, planning.Plan):
        require_at_most(as_system(subject).n_edges, MAX_NODES, "hyperedges")
        subject = planning.plan(as_system(subject), seed=seed)
    graph = subject.system.hypergraph
    require_at_most(graph.n_edges, MAX_NODES, "hyperedges")
    rigid = [node for node in subject.rigid_nodes() if not node.is_leaf]
    pictured = len(rigid) <= MAX_PICTURED_NODES and graph.n_vertices <= MAX_PICTURED_VERTICES
    level = _levels(subject.roots, rigid)
    pictured &= max(level.values(), default=0) <= MAX_PICTURED_LEVELS
    half = BOX / 2 if pictured else 0.8
    centres = _arrange(subject.roots, level, half, pictured)
    leaves = [node for node in centres if node.is_leaf]
    if labels is None:
        labels = len(leaves) <= MAX_NAMED_LEAVES
    names = _leaf_names(leaves, vertex_names(graph.vertices, labels), isinstance(labels, Mapping))
    require_at_most(len(names), MAX_NAMES, "labels")

    points = np.reshape([*centres.values()] or [np.zeros(2)], (-1, 2))
    reach = np.array([[0.5 if node.is_leaf else half + 0.3] for node in centres] or [[0.5]])
    low, high = (points - reach).min(axis=0), (points + reach).max(axis=0)
    leaf_font = min(font_size(SMALL), 0.85 * 72 * INCHES_PER_UNIT)
    may_shrink = ax is not None or (high - low).max() * INCHES_PER_UNIT > MAX_INCHES
    least_unit = 72 * INCHES_PER_UNIT * (TIGHTEST if may_shrink else 1)
    for leaf, name in names.items():
        length = text_extent(name, leaf_font)[0] / least_unit
        low[1] = min(low[1], centres[leaf][1] - 0.6 - length)
    size = (high - low) * INCHES_PER_UNIT
    ax = new_axes(ax, tuple(size * min(1, MAX_INCHES / size.max())))
    blank(ax, low, high)
    scale = min(1.0, 1 / point_size(ax, high - low) / (TIGHTEST * 72 * INCHES_PER_UNIT))

    drop = np.array([0, half * pictured])
    links = [
        [centres[node] - drop, centres[child] + drop * (not child.is_leaf)]
        for node in rigid
        for child in node.children
    ]
    ax.add_collection(
        LineCollection(links, color=GREY, linewidth=max(0.8 * scale, 0.2), zorder=1, gid="links")
    )
    tips = np.reshape([centres[leaf] for leaf in leaves], (-1, 2))
    ax.plot(*tips.T, "o", ms=3 * scale, color=INK, markeredgewidth=0, gid="leaves")
    for leaf, name in names.items():
        x, y = centres[leaf]
        font = {"size": leaf_font * scale, "family": families(name), "usetex": False}
        ax.text(x, y - 0.35, name, font, rotation=90, ha="center", va="top")
    places = layouts.layout(graph, layout, seed) if pictured else None
    for node in rigid:
        if places is not None:
            _picture(ax, node, centres[node], places, scale)
    badges = np.reshape([centres[node] - drop for node in rigid], (-1, 2))
    _badges(ax, badges, [node.fan_in for node in rigid], subject.max_fan_in, scale)
    key = f"maximum fan-in {subject.max_fan_in:,}" if rigid else "the plan has only leaves"
    legend(ax, {key: sample(marker="o", ms=9, color=BLUE, linestyle="", visible=bool(rigid))})
    return fitted(ax)


def _levels(roots: "tuple[Node, ...]", rigid: "list[Node]") -> "dict[Node, int]":
    """Each node's greatest distance from a root."""
    import networkx as nx

    order = nx.DiGraph((node, child) for node in rigid for child in node.children)
    order.add_nodes_from(roots)
    rows = enumerate(nx.topological_generations(order))
    return {node: depth for depth, row in rows for node in row}


def _arrange(
    roots: "tuple[Node, ...]", level: "dict[Node, int]", half: float, pictured: bool
) -> "dict[Node, Floats]":
    """Each node's centre: children from left to right, with their parent above the middle."""
    # A plan of few levels and large fan-in is made taller, or its links would merge.
    widest = max((node.fan_in for node in level if not node.is_leaf), default=0)
    rise = 2 * half + max(2.6 if pictured else 0.9, widest / 6 / max([1, *level.values()]))
    # Nodes in one lane stand side by side. Without pictures the levels are too close for a leaf's
    # name, so the leaves share a lane, and a long chain becomes a diagonal.
    lane = {node: -1 if node.is_leaf and not pictured else level[node] for node in level}
    reach = {node: 0.5 if node.is_leaf else half + 0.5 for node in level}
    free: dict[int, float] = {}
    centres: dict[Node, Floats] = {}
    placed: list[Node] = []
    # The nodes on the left of their siblings turn their leaves outwards.
    leftward: set[Node] = set()
    stack = [(root, -1) for root in reversed(roots)]
    while stack:
        node, first = stack.pop()
        if node in centres:
            continue
        if first < 0 and not node.is_leaf:
            middle = len(node.parts) // 2 if len(node.parts) > 1 or node in leftward else 1
            leftward.update(node.parts[: len(node.parts) // 2])
            children = node.parts[:middle] + node.children[len(node.parts) :] + node.parts[middle:]
            stack += [(node, len(placed)), *((child, -1) for child in reversed(children))]
            continue
        x = free.get(lane[node], 0.0) + reach[node]
        if not node.is_leaf:
            below = [centres[child][0] for child in node.children]
            if (shift := x - (min(below) + max(below)) / 2) <= 0:
                x -= shift
            for moved in placed[first:] if shift > 0 else ():
                centres[moved][0] += shift
                free[lane[moved]] = max(free[lane[moved]], centres[moved][0] + reach[moved])
        centres[node] = np.array([x, -rise * level[node] + half * (node.is_leaf and pictured)])
        free[lane[node]] = x + reach[node]
        placed.append(node)
    return centres


def _leaf_names(leaves: "list[Node]", names: dict[int, str], tight: bool) -> "dict[Node, str]":
    joiner = "" if tight and all(name.startswith("$") for name in names.values()) else ", "
    return {
        leaf: joiner.join(names.get(vertex, "·") for vertex in leaf.vertex_numbers.tolist())
        for leaf in leaves
        if names
    }


def _picture(ax: Axes, node: "Node", centre: Floats, places: Floats, scale: float) -> None:
    blocks = node.forest.blocks
    graph = blocks.hypergraph
    places = places - (places.min(axis=0) + places.max(axis=0)) / 2
    places = centre + [0, 0.25] + places * BOX * [0.84, 0.72] / (np.ptp(places, axis=0) + 1e-9)
    corner = centre - BOX / 2
    frame = FancyBboxPatch((corner[0], corner[1]), BOX, BOX, "round,pad=0,rounding_size=0.5")
    frame.set(facecolor="white", edgecolor=GREY, linewidth=0.8 * scale, zorder=2)
    ax.add_patch(frame)
    inside, own = np.zeros((2, graph.n_edges), np.int64)
    inside[[graph.find(edge) for edge in node.edges]] = own[node.own_edges] = 1
    for chosen, colour, width in ((graph.weights, PALE, 0.5), (inside, INK, 0.6), (own, BLUE, 1.8)):
        segments = list(places[plane.sides(graph.with_weights(chosen))])
        ax.add_collection(LineCollection(segments, color=colour, linewidth=width * scale, zorder=3))
        pinned = graph.members[((chosen > 0) & (graph.sizes == 1))[graph.owners]]
        ax.plot(
            *places[pinned].T,
            "o",
            ms=5.5 * scale,
            mec=colour,
            mfc="none",
            mew=0.6 * width * scale,
            zorder=3,
        )
    ax.plot(*places[node.vertex_numbers].T, "o", ms=2.4 * scale, color=INK, mew=0, zorder=4)


def _badges(ax: Axes, centres: Floats, fan_ins: list[int], most: int, scale: float) -> None:
    largest = np.equal(fan_ins, most)
    for chosen, face in ((largest, BLUE), (~largest, "white")):
        size = max(13 * scale, 1.5)
        ax.plot(*centres[chosen].T, "o", mfc=face, mec=BLUE, mew=scale, ms=size, zorder=5)
    if scale > 0.35:
        for (x, y), fan_in in zip(centres, fan_ins, strict=True):
            colour = "white" if fan_in == most else INK
            size = 7.5 * scale * min(1, 2.3 / len(str(fan_in)))
            ax.text(
                x, y, str(fan_in), ha="center", va="center_baseline", size=size, c=colour, zorder=6
            )
