"""Pictures of frameworks: plain, with a flex, with the reasons for a verdict, and side by side."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from incidence.draw import layouts
from incidence.draw.charts import choose_chart, crowding
from incidence.draw.lettering import Labels
from incidence.draw.plane import Floats, lengths
from incidence.draw.scene import (
    USUAL_VIEW,
    ChartChoice,
    EdgeLabels,
    Scene,
    View,
    chart_dimension,
    chart_for,
    laid_out,
    real_points,
    require_drawable,
)
from incidence.draw.style import (
    BAND,
    BLUE,
    INK,
    RED,
    SMALL_FONT_SIZE,
    legend,
    require_at_most,
    sample,
)
from incidence.errors import InputError, NoAnswerError
from incidence.model import Framework, System
from incidence.model.points import unit_rows
from incidence.rigidity.verdict import as_system
from incidence.text import counted

MAX_PANELS, MAX_FLEXED_UNKNOWNS = 150, 3000
# Realizations share a chart unless their points would be this many times closer together.
WORTH_SHARING = 2.0


def scene_of(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    chart: ChartChoice = "auto",
    view: View | None = None,
    layout: layouts.Layout = None,
    seed: int = 0,
    time_limit: float | None = None,
) -> Scene:
    """Place the subject's own framework, or else a realization of its pins, or else a random one.

    A `layout` asks for a random framework with the vertices at those places. `time_limit` bounds
    the search for a realization, in seconds.
    """
    system = as_system(subject)
    require_drawable(system)
    if layout is not None or (system.pins is None and system.positions is None):
        return _bare_scene(system, ax, layout, seed, view)
    if system.positions is None:
        from incidence.realization import realize

        return Scene(realize(system, seed=seed, time_limit=time_limit), ax, chart, view, seed)
    if system.pins is None:
        positions = unit_rows(system.positions)
        if np.iscomplexobj(positions):
            raise InputError("these positions are not real, so they cannot be drawn")
        chart = chart_for(positions, system.hypergraph, chart, seed)
        # With the points scaled into the chart, the pins fall between their vertices.
        scales = positions @ chart.matrix[-1]
        positions = positions / np.where(scales == 0, 1, scales)[:, None]
        rng, nowhere = np.random.default_rng(seed), np.zeros((system.n_vertices, 2))
        system = system.with_pins(
            layouts.pin_coefficients(system.hypergraph, nowhere, rng) @ positions
        )
    return Scene(Framework(system), ax, chart, view, seed)


def _bare_scene(
    system: System, ax: Axes | None, layout: layouts.Layout, seed: int, view: View | None = None
) -> Scene:
    return Scene(laid_out(system, layout, seed), ax, "given", view or USUAL_VIEW)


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
        _circle_stray_pins(scene)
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
    return _bare_scene(as_system(subject), ax, layout, seed).draw(labels, edge_labels, highlight)


def _circle_stray_pins(scene: Scene) -> None:
    from incidence.rigidity.frameworks import validate

    offsets = scene.framework.system.pin_offsets
    strays = [
        offsets[scene.graph.find(stray.edge)] + stray.pin
        for stray in validate(scene.framework).off_span
    ]
    if strays:
        ring: dict[str, Any] = {"color": INK, "markerfacecolor": "none"}
        scene.marks(scene.pins[strays], "o", 13, gid="strays", **ring)
        legend(scene.ax, {"pin off its span": sample(marker="o", ms=11, linestyle="", **ring)})


def flex(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    index: int | None = None,
    labels: Labels = None,
    edge_labels: EdgeLabels = None,
    **placing: Any,
) -> Axes:
    """Draw a framework with an infinitesimal flex as arrows, or with none if it is rigid.

    `index` picks one flex of a basis, from 0. The default is a random combination, which moves
    every vertex that can move. The legend gives the degrees of freedom of this very framework.
    """
    require_at_most(as_system(subject).n_unknowns, MAX_FLEXED_UNKNOWNS, "unknowns")
    scene = scene_of(subject, ax, **placing)
    basis = _flexes(scene)
    if index is not None and not 0 <= index < len(basis):
        raise InputError(f"there is no flex of index {index}: the basis has {len(basis)}")
    if len(basis):
        rng = np.random.default_rng(placing.get("seed", 0))
        mix = rng.uniform(0.6, 1, len(basis)) * rng.choice([-1, 1], len(basis))
        steps = np.tensordot(mix, basis, 1) if index is None else basis[index]
        steps *= scene.width * min(0.2, 0.7 / len(steps) ** 0.5) / lengths(steps).max()
        moving = lengths(steps) > 1e-6 * scene.width
        scene.arrows(scene.vertices[moving], steps[moving], BLUE)
    freedom = f"{'a' if len(basis) else 'no'} flex ({counted(len(basis), 'degree')} of freedom)"
    legend(scene.ax, {freedom: sample(color=BLUE, lw=1.8, marker=">", visible=len(basis) > 0)})
    return scene.draw(labels, edge_labels)


def _flexes(scene: Scene) -> Floats:
    """A basis of the flexes, each as a (n, 3) array of unit norm in the scene."""
    from incidence.rigidity.frameworks import analyse

    own = scene.framework
    if not len(flexes := analyse(own).flexes):
        return np.empty((0, len(scene.vertices), 3))
    # Velocities belong to the coordinates as given, which may be far outside a double's range.
    flexes = flexes / np.abs(own.coordinates).max(axis=1)[:, None]
    flexes = (flexes / np.abs(flexes).max(axis=(1, 2), keepdims=True)).astype(float)
    flexes *= np.abs(own.positions).max(axis=1)[:, None]
    steps = np.array([scene.velocities(one) for one in flexes])
    return np.asarray(steps / lengths(steps.reshape(len(steps), -1))[:, None, None])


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

    Both are generic: they are those of `incidence.explain`. `key=False` leaves out the legend.
    """
    from incidence.rigidity import dependent_pins, fixed_vertices

    system = as_system(subject)
    scene = _bare_scene(system, ax, layout, seed)
    fixed, dependent = fixed_vertices(system, seed), dependent_pins(system, seed)
    square: dict[str, Any] = {"color": BLUE, "markeredgecolor": INK}
    ring: dict[str, Any] = {"color": INK, "markerfacecolor": "white"}
    entries = {}
    if fixed.any():
        entries["rigid part"] = sample(marker="s", color=INK, mfc=BLUE, linewidth=2.2)
    if not fixed.all():
        entries["can move"] = sample(marker="o", linewidth=0.8, **ring)
    if dependent:
        scene.draw_band((edge for edge, _ in dependent.pins))
        entries["dependent set"] = sample(color=BAND, linewidth=7, marker="x", mec=RED, mew=1.5)
    scene.draw_spans(np.where(scene.graph.edges_within(fixed), 2.2, 0.8))
    scene.draw_pins()
    scene.marks(scene.vertices[fixed], "s", 7, gid="fixed", **square)
    scene.marks(scene.vertices[~fixed], "o", 7, gid="moving", **ring)
    scene.draw_labels(labels)
    if key:
        legend(scene.ax, entries)
    return scene.ax


def realizations(
    subject: Any,
    axes: Sequence[Axes] | NDArray[Any] | None = None,
    *,
    labels: Labels = None,
    shared: bool | None = None,
    seed: int = 0,
    time_limit: float | None = None,
) -> NDArray[Any]:
    """Draw real realizations side by side, and return their axes as a flat array.

    `subject` is a system with pins, the result of `incidence.realizations`, or a list of
    frameworks. With `shared`, all have one chart and one scale, so that the pins stay in place.
    By default they do unless that would crowd them.
    """
    if isinstance(subject, System | Framework):
        from incidence import realization

        require_drawable(system := as_system(subject))
        subject = realization.realizations(system, seed=seed, time_limit=time_limit)
    found: list[Framework] = list(getattr(subject, "real", subject))
    if not found:
        search = "" if getattr(subject, "complete", True) else " by an incomplete search"
        raise NoAnswerError(f"no isolated real realization was found{search}: nothing to draw")
    require_at_most(len(found), MAX_PANELS, "realizations")
    panels = _panels(len(found)) if axes is None else np.ravel(np.asarray(axes, object))
    if len(panels) < len(found):
        raise InputError(f"{len(found)} realizations need more than {len(panels)} axes")
    groups, dimension = list(map(real_points, found)), chart_dimension(found[0].system.d)
    charts = [choose_chart(groups, dimension, seed)] * len(found)
    if not shared:
        graph = found[0].system.hypergraph
        own = [choose_chart([group], dimension, seed, graph=graph) for group in groups]
        alone = np.mean(
            [crowding(chart, [group]) for chart, group in zip(own, groups, strict=True)]
        )
        shared = shared is None and crowding(charts[0], groups) <= WORTH_SHARING * alone
        charts = charts if shared else own
    view = None
    for number, (one, chart, ax) in enumerate(zip(found, charts, panels, strict=False), 1):
        scene = Scene(one, ax, chart, view)
        if shared:
            view = scene.view
            scene.include(scene.locate(np.vstack(groups)))
        scene.draw(labels if labels is not None or len(found) <= 12 else False)
        partial = "" if getattr(subject, "complete", True) else " or more"
        apart = "" if shared else ", in its own chart"
        ax.set_title(f"{number} of {len(found)}{partial}{apart}", fontsize=SMALL_FONT_SIZE + 1)
    for ax in panels[len(found) :]:
        ax.set_axis_off()
    return panels[: len(found)]


def _panels(count: int) -> NDArray[Any]:
    from matplotlib import pyplot

    rows = 1 if count <= 4 else round((count / 1.6) ** 0.5)
    columns, side = -(-count // rows), 2.8 if count <= 12 else 2.0
    figure = pyplot.figure(figsize=(side * columns, side * rows))
    spacing = {"left": 0.02, "right": 0.98, "bottom": 0.02, "top": 0.94, "wspace": 0.08}
    return np.ravel(figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing))
