"""Real solutions of one block by least squares, for blocks with too many to list."""

import numpy as np

from drplan.least_squares import fit
from drplan.solving.shape import Floats, unit
from drplan.solving.solver import Solver
from pebblegame.arrays import offsets_of, spans
from pebblegame.hypergraph import Hypergraph

# Shadows are fitted to disturbances of this size, well above the fit's own noise, and scaled back.
_MAGNIFIED = 1e-8


class Descent:
    """A block with all the pins that it completes, spare ones too, and its solved neighbours."""

    def __init__(self, solver: Solver, block: int, shadowed: Floats) -> None:
        blocks, (edges, starts) = solver.stages.blocks, solver.stages.completed
        graph, edges = blocks.hypergraph, edges[starts[block] : starts[block + 1]]
        vertices, members = np.unique(graph.members[graph.places(edges)], return_inverse=True)
        self.solver, self.vertices, self.fixed = (
            solver,
            vertices,
            blocks.block_of[vertices] != block,
        )
        self.graph = Hypergraph.from_arrays(
            range(len(vertices)), offsets_of(graph.sizes[edges]), members, graph.weights[edges]
        )
        self.pins = solver.known[
            :, spans(solver.stages.first_pins[edges], graph.weights[edges])
        ].real
        self.independent = not blocks.redundant[edges].any()
        self.starts = shadowed[:, vertices] * self.fixed[:, None]

    def solution(self, tries: int, near: Floats | None = None) -> Floats | None:
        """The block's vertices in increasing order, and their shadows; None if no try is exact."""
        solver, start = self.solver, self.starts[0]
        tolerance, min_independence = solver.fit_limits(near is not None, self.independent)
        found = fit(
            self.graph,
            self.pins[0],
            start if near is None else np.where(self.fixed[:, None], start, near[self.vertices]),
            fixed=self.fixed,
            tries=tries,
            seed=solver.rng,
            tolerance=tolerance,
            min_independence=min_independence,
            independent=self.independent,
            on_step=solver.budget.check,
        )
        if not found.exact:
            return None
        shadows = [self._shadow(found.positions, index) for index in range(1, len(self.pins))]
        return np.stack([found.positions, *shadows])[:, ~self.fixed]

    def _shadow(self, positions: Floats, index: int) -> Floats:
        moved, start = np.nan_to_num(self.starts[index]), self.starts[0]
        shift = moved * np.sign(np.vecdot(moved, start))[:, None] - start
        pin_shift = self.pins[index] - self.pins[0]
        gain = _MAGNIFIED / max(np.abs(shift).max(), np.abs(pin_shift).max(), 1e-16)
        pins, start = self.pins[0] + gain * pin_shift, positions + gain * shift
        fitted = fit(self.graph, pins, start, fixed=self.fixed, max_steps=30)
        if self.independent and fitted.residual > _MAGNIFIED / 100:
            # Disturbed pins have no solution near a member of a family, so its error is unknown.
            return np.full_like(positions, np.nan)
        return unit(positions + (fitted.positions - positions) / gain)
