"""A start for least squares on a deep overconstrained plan.

Solving the selected rows alone magnifies the pins' errors at every level. Placing each vertex
nearest to all its hyperedges with earlier vertices, weighted by accuracy, mostly damps them.
"""

import numpy as np

from drplan.solving.shape import Floats
from drplan.solving.solver import Solver
from drplan.solving.stages import pin_constraints
from pebblegame.arrays import Ints, offsets_of

_TINY = 1e-30


def averaged(solver: Solver, positions: Floats) -> Floats:
    """The positions, with each vertex that is a block of its own placed anew, in order."""
    stages, blocks = solver.stages, solver.stages.blocks
    edges, starts = stages.completed
    offsets, members = pin_constraints(blocks.hypergraph, edges)
    starts = offsets_of(blocks.hypergraph.weights[edges])[starts]
    points, groups = np.vstack([positions, solver.known[0].real]), np.split(members, offsets[1:-1])
    errors = np.ones(len(points))  # in units of a pin's
    for block in np.flatnonzero(np.diff(stages.vertex_offsets) == 1).tolist():
        solver.budget.check()
        (vertex,), own = blocks.vertices_of(block), groups[starts[block] : starts[block + 1]]
        normals = [np.linalg.svd(points[g[g != vertex]])[2][len(g) - 1 :] for g in own]
        weights = [1.0] * len(own)
        for again in True, True, False:
            rows = np.vstack([w * normal for w, normal in zip(weights, normals, strict=True)])
            _, values, axes = np.linalg.svd(rows, full_matrices=len(rows) < stages.d)
            points[vertex], errors[vertex] = axes[-1], 1 / (values[stages.d - 2] + _TINY)
            weights = [_accuracy(g, vertex, points, errors) for g in own if again]
    return points[: len(positions)]


def _accuracy(group: Ints, vertex: int, points: Floats, errors: Floats) -> float:
    """The inverse of the error that the others of Σ bᵢqᵢ = 0 pass on to this vertex."""
    b, own = np.abs(np.linalg.svd(points[group])[0][:, -1]), group == vertex
    return float(min(b[own][0] / (np.linalg.norm((b * errors[group])[~own]) + _TINY), 1e8))
