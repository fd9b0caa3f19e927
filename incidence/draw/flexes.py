"""A framework with an infinitesimal flex as arrows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.linalg import cho_factor, cho_solve

from incidence.draw.charts import Chart
from incidence.draw.lettering import Labels
from incidence.draw.placing import scene_of
from incidence.draw.plane import Floats, lengths
from incidence.draw.scene import EdgeLabels, Scene
from incidence.draw.style import (
    BLUE,
    legend,
    require_at_most,
    sample,
)
from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.text import counted

MAX_FLEXED_UNKNOWNS = 3000
EVENING_STEPS = 30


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
    basis = _flexes(scene, placing.get("tolerance"))
    if index is not None and not 0 <= index < len(basis):
        raise InputError(f"there is no flex of index {index}: the basis has {len(basis)}")
    is_seen = bool((basis if index is None else basis[index]).any())
    if is_seen:
        rng = np.random.default_rng(placing.get("seed", 0))
        mix = rng.uniform(0.6, 1, len(basis)) * rng.choice([-1, 1], len(basis))
        steps = _evened(basis, mix) if index is None else basis[index]
        steps *= scene.width * min(0.2, 0.7 / len(steps) ** 0.5) / lengths(steps).max()
        moving = lengths(steps) > 1e-6 * scene.width
        scene.arrows(scene.vertices[moving], steps[moving], BLUE)
    freedom = f"{'a' if len(basis) else 'no'} flex ({counted(len(basis), 'degree')} of freedom)"
    freedom += ", which this chart hides" if len(basis) and not is_seen else ""
    legend(scene.ax, {freedom: sample(color=BLUE, lw=1.8, marker=">", visible=is_seen)})
    return scene.draw(labels, edge_labels)


def _evened(basis: Floats, mix: Floats) -> Floats:
    """A combination near `mix` whose arrows are about equally long, so that all can be seen."""
    rows = basis.reshape(len(basis), -1)
    # The ridge keeps out flexes that the projection to the page hides.
    gram = cho_factor(rows @ rows.T + 1e-4 * np.eye(len(rows)))
    for _ in range(EVENING_STEPS):
        steps = (mix @ rows).reshape(-1, 3)
        speeds = lengths(steps)[:, None]
        mix = cho_solve(gram, rows @ (steps / np.maximum(speeds, 1e-6 * speeds.max())).ravel())
    return np.asarray((mix @ rows).reshape(-1, 3))


def _flexes(scene: Scene, tolerance: float | None) -> Floats:
    """A basis of the flexes, each as a (n, 3) array of unit norm in the scene, or 0 if hidden."""
    from incidence.rigidity.frameworks import analyse

    analysis = analyse(scene.framework, tolerance=tolerance)
    if not len(flexes := analysis.flexes):
        return np.empty((0, len(scene.vertices), 3))
    # Velocities belong to the analysis's own coordinates, which may be outside a double's range.
    own = analysis.framework
    flexes = flexes / np.abs(own.coordinates).max(axis=1)[:, None]
    flexes = (flexes / np.abs(flexes).max(axis=(1, 2), keepdims=True)).astype(float)
    flexes *= np.abs(own.positions).max(axis=1)[:, None]
    steps = np.array([scene.velocities(own.positions, one) for one in flexes])
    if (d := own.system.d) > 4 and np.array_equal(scene.chart.matrix, Chart.given(d, 2).matrix):
        # A flex along the coordinates that are left out leaves only rounding errors on the page.
        whole = np.array([Chart.given(d, d - 1).velocities(own.positions, one) for one in flexes])
        steps[lengths(steps).max(axis=1) < 1e-10 * lengths(whole).max(axis=1)] = 0
    return np.asarray(steps / lengths(steps.reshape(len(steps), -1))[:, None, None])
