"""Pictures of frameworks: plain, or with the reasons for a verdict."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from incidence.draw import layouts
from incidence.draw.lettering import Labels
from incidence.draw.placing import bare_scene, scene_of
from incidence.draw.scene import EdgeLabels, Scene
from incidence.draw.style import (
    BAND,
    BLUE,
    INK,
    RED,
    fitted,
    legend,
    sample,
)
from incidence.model import Framework, System
from incidence.model.subjects import as_system


def framework(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    labels: Labels = None,
    edge_labels: EdgeLabels = None,
    highlight: Iterable[Iterable[Hashable]] = (),
    **placing: Any,
) -> Axes:
    """Draw the vertices as dots, the spans as lines or faces, and the pins as crosses.

    d = 4 is drawn in space, and higher d by a projection to the plane. `labels` is True, False or
    a mapping from vertices to matplotlib text, and `highlight` lists hyperedges. `placing` takes
    the keywords of `scene_of`. A pin that is not on its span is circled.

    >>> ax = framework(System(3, [("a", "b"), ("b", "c"), ("a", "c")], weights=2))
    >>> [text.get_text() for text in ax.texts]
    ['a', 'b', 'c']
    """
    scene = scene_of(subject, ax, **placing)
    if as_system(subject).pins is not None and as_system(subject).positions is not None:
        _circle_stray_pins(scene, placing.get("tolerance"))
    return scene.draw(labels, edge_labels, highlight)


def hypergraph(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    labels: Labels = None,
    edge_labels: EdgeLabels = None,
    highlight: Iterable[Iterable[Hashable]] = (),
    layout: layouts.Layout = None,
    seed: int = 0,
) -> Axes:
    """Draw the weighted hypergraph alone, as a random framework with a good or a given layout."""
    return bare_scene(as_system(subject), ax, layout, seed).draw(labels, edge_labels, highlight)


def _circle_stray_pins(scene: Scene, tolerance: float | None) -> None:
    from incidence.rigidity.frameworks import validate

    offsets = scene.framework.system.pin_offsets
    strays = [
        offsets[scene.graph.find(stray.edge)] + stray.pin
        for stray in validate(scene.framework, tolerance).off_span
    ]
    if strays:
        ring: dict[str, Any] = {"color": INK, "markerfacecolor": "none"}
        scene.marks(scene.pins[strays], "o", 13, gid="strays", **ring)
        legend(scene.ax, {"pin off its span": sample(marker="o", ms=11, linestyle="", **ring)})


def explanation(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    labels: Labels = None,
    key: bool = True,
    layout: layouts.Layout = None,
    seed: int = 0,
) -> Axes:
    """Draw the hypergraph with its rigid part in bold and a minimal dependent set on a band.

    Both are generic: they are those of `incidence.explain`. Where the set has only some pins of a
    hyperedge, their number is written. `key=False` leaves out the legend.
    """
    from incidence.rigidity import dependent_pins, fixed_vertices

    system = as_system(subject)
    scene = bare_scene(system, ax, layout, seed)
    fixed, dependent = fixed_vertices(system, seed), dependent_pins(system, seed)
    square: dict[str, Any] = {"color": BLUE, "markeredgecolor": INK}
    ring: dict[str, Any] = {"color": INK, "markerfacecolor": "white"}
    entries, shares = {}, {}
    if fixed.any():
        entries["rigid part"] = sample(marker="s", color=INK, mfc=BLUE, linewidth=2.2)
    if not fixed.all():
        entries["can move"] = sample(marker="o", linewidth=0.8, **ring)
    if dependent:
        scene.draw_band((edge for edge, _ in dependent.pins))
        for edge, count in dependent.pins:
            if count < (weight := system.weights[scene.graph.find(edge)]):
                shares[edge] = f"{count} of {weight}"
        entries["dependent set"] = sample(color=BAND, linewidth=7, marker="x", mec=RED, mew=1.5)
    scene.draw_spans(np.where(scene.graph.edges_within(fixed), 2.2, 0.8))
    scene.draw_pins()
    scene.marks(scene.vertices[fixed], "s", 7, gid="fixed", **square)
    scene.marks(scene.vertices[~fixed], "o", 7, gid="moving", **ring)
    scene.draw_labels(labels, shares)
    if key:
        legend(scene.ax, entries)
    return fitted(scene.ax)
