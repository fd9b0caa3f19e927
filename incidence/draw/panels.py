"""The real realizations of a system, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from incidence.draw.charts import (
    chart_dimension,
    choose_chart,
    crowding,
    real_points,
)
from incidence.draw.lettering import Labels
from incidence.draw.placing import laid_out, require_drawable, solver_options
from incidence.draw.scene import Scene
from incidence.draw.style import (
    MEDIUM,
    font_size,
    require_at_most,
)
from incidence.draw.units import rescaled, unit_exponent
from incidence.errors import InputError, NoAnswerError
from incidence.model import Framework, System
from incidence.model.subjects import as_framework, as_system

MAX_PANELS = 150
# Realizations share a chart unless their points would be this many times closer together.
WORTH_SHARING = 2.0


def realizations(
    subject: Any,
    axes: Sequence[Axes] | NDArray[Any] | None = None,
    *,
    labels: Labels = None,
    shared: bool | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    tolerance: float | None = None,
) -> NDArray[Any]:
    """Draw real realizations side by side, and return their axes as a flat array.

    `subject` is a system, the result of `incidence.realizations`, or a list of frameworks. A system
    without pins gets those of a random framework. With `shared`, all have one chart and one scale,
    so that the pins stay in place. By default they do unless that would crowd them.
    """
    if isinstance(subject, System | Framework):
        from incidence import realization

        require_drawable(system := as_system(subject))
        if system.pins is None:
            system = laid_out(system, seed=seed).system
        subject = realization.realizations(system, **solver_options(seed, time_limit, tolerance))
    found = list(map(as_framework, getattr(subject, "real", subject)))
    is_complete = getattr(subject, "complete", not any(map(_is_marked_incomplete, found)))
    if not found:
        search = "" if is_complete else " by an incomplete search"
        raise NoAnswerError(f"no isolated real realization was found{search}: nothing to draw")
    require_at_most(len(found), MAX_PANELS, "realizations")
    panels = _panels(len(found)) if axes is None else np.ravel(np.asarray(axes, object))
    if len(panels) < len(found):
        raise InputError(f"{len(found)} realizations need more than {len(panels)} axes")
    exponent = unit_exponent(found[0].system)
    found = [Framework(rescaled(one.system, exponent)) for one in found]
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
        partial = "" if is_complete else " or more"
        apart = "" if shared else ", in its own chart"
        ax.set_title(f"{number} of {len(found)}{partial}{apart}", fontsize=font_size(MEDIUM))
    for ax in panels[len(found) :]:
        ax.set_axis_off()
    return panels[: len(found)]


def _is_marked_incomplete(framework: Framework) -> bool:
    saved = framework.system.metadata.get("realization")
    return isinstance(saved, Mapping) and saved.get("completeness") == "incomplete"


def _panels(count: int) -> NDArray[Any]:
    from matplotlib import pyplot

    rows = 1 if count <= 4 else round((count / 1.6) ** 0.5)
    columns, side = -(-count // rows), 2.8 if count <= 12 else 2.0
    figure = pyplot.figure(figsize=(side * columns, side * rows))
    spacing = {"left": 0.02, "right": 0.98, "bottom": 0.02, "top": 0.94, "wspace": 0.08}
    return np.ravel(figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing))
