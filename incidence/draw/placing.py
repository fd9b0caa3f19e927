"""Which framework of a system is drawn: its own, a realization, or one from a layout."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from incidence.draw import layouts
from incidence.draw.charts import ChartChoice, chart_for
from incidence.draw.scene import Scene
from incidence.draw.space import USUAL_VIEW, View, camera
from incidence.draw.style import require_at_most
from incidence.draw.units import length_exponent, rescaled, unit_exponent
from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.points import unit_rows
from incidence.model.subjects import as_system

MAX_POINTS = 200_000


def require_drawable(system: System) -> None:
    require_at_most(system.n_vertices + system.n_pins, MAX_POINTS, "vertices and pins")


def laid_out(system: System, layout: layouts.Layout = None, seed: int = 0) -> Framework:
    """A random framework of the hypergraph that looks like a good layout from the usual view."""
    require_drawable(system)
    rng, n = np.random.default_rng(seed), system.n_vertices
    places = layouts.layout(system.hypergraph, layout, seed)
    if layout is not None and n:
        places = np.ldexp(places, -length_exponent(places))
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


def solver_options(seed: int, time_limit: float | None, tolerance: float | None) -> dict[str, Any]:
    """Keywords for the solvers, which have a default tolerance of their own."""
    options = {"seed": seed, "time_limit": time_limit}
    return options if tolerance is None else options | {"tolerance": tolerance}


def scene_of(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    chart: ChartChoice = "auto",
    view: View | None = None,
    layout: layouts.Layout = None,
    seed: int = 0,
    time_limit: float | None = None,
    tolerance: float | None = None,
) -> Scene:
    """Place the subject's own framework, or else a realization of its pins, or else a random one.

    A `layout` asks for a random framework with the vertices at those places. `time_limit` bounds
    the search for a realization, in seconds, and `tolerance` is how far a pin may be off its span.
    """
    system = as_system(subject)
    require_drawable(system)
    if layout is not None or (system.pins is None and system.positions is None):
        return bare_scene(system, ax, layout, seed, view)
    system = rescaled(system, unit_exponent(system))
    if system.positions is None:
        from incidence.realization import realize

        found = realize(system, **solver_options(seed, time_limit, tolerance))
        return Scene(found, ax, chart, view, seed)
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


def bare_scene(
    system: System, ax: Axes | None, layout: layouts.Layout, seed: int, view: View | None = None
) -> Scene:
    return Scene(laid_out(system, layout, seed), ax, "given", view or USUAL_VIEW)
