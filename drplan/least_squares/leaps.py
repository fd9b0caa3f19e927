"""Newton steps that are never refused, for systems with no spare rows.

A large system of that kind has many real solutions, and far more local minima, where its Jacobian
is singular and a descent comes to rest. A barely damped step leaps from such a place along the
singular direction, and leaves the rest of the fit nearly as it was.

The residual is the least singular value of a hyperedge's vertices with its shortened pin. That is
proportional to the pin's distance, but has no barrier where two vertices pass through each other.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from drplan.least_squares.linearization import Floats, tangent_charts, unit
from drplan.least_squares.steps import solve_damped
from pebblegame.arrays import Mask
from pebblegame.hypergraph import Hypergraph

PIN_LENGTH = 0.2
DAMPING = 0.01  # times the cost
NEAR_ENOUGH = 1e-10
MAX_STEPS = 150
# Below these sizes restarts are cheaper; above, one step can take over a second.
USEFUL_UNKNOWNS = range(60, 5000)


def leap(
    hypergraph: Hypergraph,
    pins: Floats,
    start: Floats,
    fixed: Mask,
    on_step: Callable[[float], object] | None,
) -> Floats:
    """Unit positions near a solution, which may be degenerate; or wherever the last step led."""
    positions, pins = unit(start), PIN_LENGTH * unit(pins)
    for _ in range(MAX_STEPS):
        charts = tangent_charts(positions) * ~fixed[:, None, None]
        residuals, matrix = _linearize(hypergraph, pins, positions, charts)
        if np.abs(residuals).max() < NEAR_ENOUGH * PIN_LENGTH:
            break
        cost = float(residuals @ residuals)
        step, _ = solve_damped(matrix, -(residuals @ matrix), DAMPING * cost)
        positions = unit(positions + np.vecdot(charts, step.reshape(len(charts), 1, -1)))
        if on_step is not None:
            on_step(cost)
    return positions


def _linearize(
    hypergraph: Hypergraph, pins: Floats, positions: Floats, charts: Floats
) -> tuple[Floats, Any]:
    """For each pin, d − s residuals and their rows of the Jacobian."""
    from scipy.sparse import csr_array, vstack

    n, d = positions.shape
    edges = np.arange(hypergraph.n_edges).repeat(hypergraph.weights)
    sizes, residuals, rows = hypergraph.sizes[edges], [], []
    for size in np.unique(sizes).tolist():
        members = hypergraph.members[hypergraph.places(edges[sizes == size])].reshape(-1, size)
        left, values, right = np.linalg.svd(
            np.concatenate([positions[members], pins[sizes == size, None]], axis=1)
        )
        residuals.append(np.outer(values[:, size], np.arange(d - size) == 0).ravel())
        # By pin, normal, member and direction.
        entries = np.einsum(
            "pm,pna,pmaj->pnmj", left[:, :size, size], right[:, size:], charts[members]
        )
        columns = np.broadcast_to(members[:, None, :, None] * (d - 1) + range(d - 1), entries.shape)
        starts = np.arange(0, entries.size + 1, size * (d - 1))
        shape = len(starts) - 1, n * (d - 1)
        rows.append(csr_array((entries.ravel(), columns.ravel(), starts), shape=shape))
    return np.concatenate(residuals), vstack(rows, format="csr")
