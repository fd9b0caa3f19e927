"""The smallest graphs that meet Theorem 12 and are not rigid, and why they are not."""

from itertools import combinations
from typing import Any

import networkx as nx
import numpy as np

from incidence import draw
from incidence.draw.placing import scene_of
from incidence.draw.plane import Floats
from incidence.draw.space import camera
from incidence.draw.style import BLUE, GREEN, INK, ORANGE, PURPLE, RED
from incidence.model import System
from incidence.rigidity import check, dependent_pins
from paper_examples.exhibit import Exhibit, panels, system

SHADES = (BLUE, ORANGE, GREEN, PURPLE)
RING: dict[str, Any] = {"color": INK, "markerfacecolor": "white"}
MISSED: dict[str, Any] = {"color": INK, "linewidth": 1.3, "linestyle": (0, (4, 2))}
VIEW = (22.0, -90.0)
PAGE = camera(VIEW)[:2].T


def smallest() -> tuple[list[System], int]:
    """The counterexamples with d = 4 and 6 vertices, and how many such graphs meet the theorem."""
    graphs = [System(4, g) for g in nx.graph_atlas_g() if (len(g), g.size()) == (6, 9)]
    passing = [verdict for verdict in map(check, graphs) if verdict.theorem12.holds]
    wrong = [verdict.system for verdict in passing if not verdict.minimally_rigid]
    return sorted(wrong, key=lambda one: circuit(one).n_pins), len(passing)


def circuit(one: System) -> System:
    dependent = dependent_pins(one)
    assert dependent is not None
    return dependent.system


def triangles(one: System) -> list[tuple[Any, ...]]:
    return [three for three in combinations(one.vertices, 3) if one.subsystem(three).n_edges == 3]


def plane_of(one: System, triangle: tuple[Any, ...]) -> Floats:
    """The covector of the plane through the three pins of a triangle."""
    return np.asarray(np.linalg.svd(np.array(one.subsystem(triangle).pins, float))[2][-1])


def meet(*planes: Floats) -> Floats:
    point = np.linalg.svd(planes)[2][-1]
    return np.asarray(point[:3] / point[3])


def shade(ax: Any, faces: Any, spots: Any = None) -> None:
    """Shade and number planes, each given by its corners on the page."""
    for number, corners in enumerate(faces):
        colour = SHADES[number]
        ax.fill(*corners.T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=0.6, zorder=1)
        spot = (spots or {}).get(number, corners.mean(axis=0))
        ax.text(*spot, rf"$\pi_{number + 1}$", ha="center", va="center")


def draw_triangles(one: System, ax: Any) -> None:
    scene = scene_of(one, ax, chart="given", view=VIEW)
    corners = [scene.vertices[one.hypergraph.positions(three)] for three in triangles(one)]
    faces = [scene.page(face) for face in corners]
    # A triangle on the edge ab is named near its third vertex, away from the others.
    lean = [1, 1, 3] if "b" in one.vertices else [1, 1, 1]
    shade(ax, faces, dict(enumerate(np.average(faces, 1, lean))))
    scene.draw({"a": "$a$", "b": "$b$"})


def draw_planes(one: System, ax: Any, faces: Any, spots: Any = None) -> None:
    pins = np.array(one.pins, float)[:, :3] @ PAGE
    shade(ax, [np.array(face) @ PAGE for face in faces], spots)
    ax.plot(*pins.T, "x", color=RED, ms=6, mew=1.4, zorder=5)
    ax.set(aspect="equal")
    ax.set_axis_off()


def draw_corner(book: System, ax: Any) -> None:
    """Three planes through one pin, which meet two by two in three different lines."""
    planes = [plane_of(book, three) for three in triangles(book)]
    rays = {
        pair: np.cross(planes[pair[0]][:3], planes[pair[1]][:3])
        for pair in combinations(range(3), 2)
    }
    centre, pins = meet(*planes), np.array(book.pins, float)[:, :3]
    for pair, ray in rays.items():
        rays[pair] = 13 * ray / np.linalg.norm(ray) * np.sign(ray @ (pins.mean(axis=0) - centre))
        ax.plot(*(np.array([centre, centre + 1.1 * rays[pair]]) @ PAGE).T, **MISSED)
    sides = [[ray for pair, ray in rays.items() if face in pair] for face in range(3)]
    draw_planes(book, ax, [centre + np.array([0 * u, u, u + v, v]) for u, v in sides])


def draw_pyramid(fan: System, ax: Any) -> None:
    """Three planes that meet in a point above the fourth."""
    *walls, ground = [plane_of(fan, three) for three in triangles(fan)]
    apex = meet(*walls)
    faces = [
        [apex, *(meet(wall, other, ground) for other in walls if other is not wall)]
        for wall in walls
    ]
    faces.append([np.array([x, y, 0]) for x, y in ((-14, -12), (12, -12), (15, 8), (-11, 8))])
    draw_planes(fan, ax, faces, {0: (6, 11), 1: (-2.9, 4.1), 2: (2.4, 3.6), 3: (5, -3.1)})
    ax.plot([1.6, 4.6], [8.2, 10.3], color=INK, linewidth=0.4)
    ax.plot(*(apex @ PAGE), "o", ms=6, zorder=6, **RING)
    ax.annotate("$a$?", apex @ PAGE, (-20, 0), textcoords="offset points")


def draw_transversal(k25: System, ax: Any) -> None:
    """The line through the hubs, and the five lines of pins that it meets."""
    scene = scene_of(k25, ax, chart="given", view=VIEW)
    a, b, *_ = scene.vertices
    pairs = scene.pins.reshape(-1, 2, 3)
    shares = [np.linalg.lstsq(np.transpose([b - a, p - q]), p - a)[0][0] for p, q in pairs]
    met = a + np.outer(shares, b - a)
    scene.include(met)
    far = [
        max(pair, key=lambda pin: np.linalg.norm(pin - at))
        for pair, at in zip(pairs, met, strict=True)
    ]
    scene.lines(np.stack([met, far], axis=1), color=BLUE, linewidth=1.2, zorder=4)
    scene.lines(met[None, [np.argmin(shares), np.argmax(shares)]], **MISSED)
    scene.marks(met, "o", 4, **RING)
    scene.draw_spans(np.full(k25.n_edges, 0.4))
    scene.draw_pins()
    scene.marks(scene.vertices, "o", 5, color=INK)
    for name, hub, shift in (("$a$", a, (-4, 1)), ("$b$", b, (5, -4))):
        ax.annotate(
            name,
            scene.page(hub),
            shift,
            textcoords="offset points",
            ha="right" if name == "$a$" else "left",
        )


def make() -> Exhibit:
    wrong, passing = smallest()
    systems = {name: system(name) for name in ("book", "book-pins", "fan", "fan-pins", "k25")}
    figure, axes = panels("abcde;fghij", (11, 5.3), height_ratios=[1, 1.2])
    for letter, one in zip("abcde", wrong, strict=True):
        draw.hypergraph(one, axes[letter], labels=False, highlight=circuit(one).edges)
        axes[letter].set_title(f"({letter}) rank {check(one).rank} of {one.n_unknowns}", size=11)
        systems[f"counterexample-{letter}"] = one
    draw_triangles(systems["book"], axes["f"])
    draw_corner(systems["book-pins"], axes["g"])
    draw_triangles(systems["fan"], axes["h"])
    draw_pyramid(systems["fan-pins"], axes["i"])
    draw_transversal(k25 := systems["k25"], axes["j"])
    books = sum(circuit(one).n_pins == systems["book"].n_pins for one in wrong)
    caption = (
        f"Counterexamples to Theorem 12 (not in the paper). (a)–(e) Of the {passing} graphs on "
        f"{wrong[0].n_vertices} vertices that meet the theorem for d = {wrong[0].d}, these "
        f"{len(wrong)} are not rigid; a dependent set is shaded. The pins of a triangle fix its "
        f"plane. (f) In the first {books}, the line ab must lie in "
        f"{len(triangles(systems['book']))} such planes, but (g) with generic pins they meet two "
        f"by two in different lines. (h) In the other {len(wrong) - books}, a vertex must lie in "
        f"{len(triangles(systems['fan']))} planes, but (i) the last misses the point where the "
        "others meet. (j) Triangles are not needed: in K(2,5) the line ab must meet "
        f"{k25.n_pins // 2} lines that the pins fix, and its {k25.n_constraints} constraints have "
        f"rank {check(k25).rank}. Reading the theorem's “general position” as “algebraically "
        "generic” excludes these graphs, but then it assumes what it claims."
    )
    return Exhibit(caption, figure, systems=systems)
