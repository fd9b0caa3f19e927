"""Extending partial realizations by one block, or one run of linear blocks, at a time.

Every partial realization travels with shadows: the same branch for pins that are disturbed by a
few roundings. Their distance from it estimates its error, however deep the plan is.
"""

import math
from collections import Counter

import numpy as np

from drplan.solving.budget import Budget
from drplan.solving.compare import dephased, separations
from drplan.solving.endpoints import Event, count_degenerate, transport
from drplan.solving.linear import MIN_MARGIN, measure, solve_linear
from drplan.solving.local import polish
from drplan.solving.monodromy import Completeness, StartSet, start_set, weakest
from drplan.solving.shape import Complexes, Shape, unit
from drplan.solving.stages import Stages
from pebblegame.arrays import Ints, Mask

SHADOWS = 2
DISTURBANCE = 1e-15
REAL_WITHIN = 1e-8


class Solver:
    """One system with its pins. Branches are (count, 1 + SHADOWS, n, d) complex arrays.

    `pins` holds the unit pins, and then each shadow's. `events` and `completeness` record all that
    bears on whether the branches that were followed are all there are.
    """

    def __init__(
        self, stages: Stages, pins: Complexes, seed: int, budget: Budget, tolerance: float
    ) -> None:
        self.stages, self.seed, self.budget, self.tolerance = stages, seed, budget, tolerance
        self.rng = np.random.default_rng([seed, 2])
        self.n = len(stages.blocks.block_of)
        auxiliary = unit(self.rng.standard_normal((stages.n_auxiliary, stages.d)))
        self.known = np.concatenate([pins, np.tile(auxiliary, (len(pins), 1, 1))], 1, dtype=complex)
        self.noise = self.rng.standard_normal(self.n * stages.d)
        self.events = Counter[Event]()
        self.completeness: Completeness = "linear"
        self.drift = 0.0  # the largest error in the solved vertices that a nonlinear block met
        self.n_refused = 0  # branches that miss a spare pin
        self.degrees: dict[int, int] = {}  # of the nonlinear blocks that were solved in full
        self._shapes: dict[int, tuple[Shape, Ints]] = {}
        self._starts: dict[Shape, StartSet] = {}

    @property
    def is_exhaustive(self) -> bool:
        """Whether every branch so far was followed to an end that leaves no doubt."""
        harmless = self.events["degenerate"] + self.events["multiple"]
        return self.completeness != "incomplete" and self.events.total() == harmless

    def root(self) -> Complexes:
        """The one branch on which nothing is solved."""
        return np.zeros((1, 1 + SHADOWS, self.n, self.stages.d), complex)

    def shape(self, block: int) -> tuple[Shape, Ints]:
        if block not in self._shapes:
            self._shapes[block] = self.stages.shape(block)
        return self._shapes[block]

    def free(self, block: int) -> Ints:
        """The block's vertices in its shape's order."""
        shape, points = self.shape(block)
        return points[: shape.n_free]

    def start(self, block: int, most: float = math.inf) -> StartSet:
        """The block's start set. One that could not be finished is not sought again."""
        shape = self.shape(block)[0]
        if shape not in self._starts:
            with self.budget.leaving_time():
                self._starts[shape] = start_set(shape, self.seed, self.budget, most)
        return self._starts[shape]

    def fill_linear(self, run: range, branches: Complexes) -> tuple[Mask, Mask]:
        """Solve linear blocks in place. Returns the sound branches, and those left undetermined.

        A tree of several vertices is undetermined wherever it is irregular, since a solution
        may have a zero coefficient.
        """
        arrays = branches.reshape(-1, *branches.shape[2:])
        margins, freedom = solve_linear(self.stages, run, arrays, self.known, self.noise)
        margins, loose = margins[:: 1 + SHADOWS], freedom[:: 1 + SHADOWS] > 0
        if self.is_tree(run.start):
            sound = margins >= MIN_MARGIN
            return sound, loose | ~sound
        if loose.any():
            self.events["family"] += int(loose.sum())
        return count_degenerate(margins, self.events), loose

    def is_tree(self, block: int) -> bool:
        """Whether this linear block has several vertices."""
        return bool(self.stages.vertex_offsets[block + 1] - self.stages.vertex_offsets[block] > 1)

    def parameters(self, block: int, branches: Complexes) -> Complexes:
        """The block's known points on each branch and shadow."""
        shape, points = self.shape(block)
        points = points[shape.n_free :]
        pins = self.known[:, np.maximum(points - self.n, 0)]
        return np.where(
            points[:, None] < self.n, branches[:, :, np.minimum(points, self.n - 1)], pins
        )

    def solutions(self, block: int, branches: Complexes) -> tuple[Ints, Complexes]:
        """All isolated solutions of a block, by homotopy: each one's branch and free points."""
        start = self.start(block)
        self.completeness = weakest(self.completeness, start.completeness)
        self.degrees[block] = len(start.states)
        shape, shadowed = self.shape(block)[0], self.parameters(block, branches)
        targets = shadowed[:, 0]
        self.drift = np.maximum(self.drift, separations(shadowed[:, 1], targets).max())
        owners, positions = transport(shape, start, targets, self.rng, self.budget, self.events)
        return owners, unit(dephased(positions))

    def place(self, block: int, branches: Complexes, positions: Complexes) -> None:
        """Write a solution of the block into each branch, and move it to the shadows' pins."""
        shape, free = self.shape(block)[0], self.free(block)
        parameters = self.parameters(block, branches)[:, 1:]
        starts = positions.repeat(SHADOWS, axis=0)
        with np.errstate(invalid="ignore", over="ignore"):
            moved = unit(shape.positions(polish(shape, starts, parameters)))
        branches[:, 0, free] = positions
        branches[:, 1:, free] = moved.reshape(-1, SHADOWS, *moved.shape[1:])

    def meets_spare_pins(self, run: range, branches: Complexes) -> Mask:
        """Which branches may meet these blocks' spare pins, if all are off by the tolerance."""
        constraints, starts = self.stages.spare
        chosen = range(starts[run.start], starts[run.stop])
        if not chosen:
            return np.ones(len(branches), np.bool_)
        arrays = branches.reshape(-1, *branches.shape[2:])
        distances, margins = measure(constraints, chosen, arrays, self.known)
        distances = distances.reshape(len(branches), 1 + SHADOWS, len(chosen))
        gain = np.abs(distances[:, 1:] - distances[:, :1]).max(axis=1) / DISTURBANCE
        sound = count_degenerate(margins[:: 1 + SHADOWS], self.events)
        missed = (distances[:, 0] > self.tolerance * (1 + 100 * gain)).any(axis=1)
        self.n_refused += int((sound & missed).sum())
        met: Mask = sound & ~missed
        return met


def are_real(positions: Complexes) -> Mask:
    """Which (n, d) arrays of dephased points are real."""
    real: Mask = np.abs(positions.imag).max(axis=(1, 2), initial=0.0) < REAL_WITHIN
    return real
