"""Extending partial realizations by one block, or one run of linear blocks, at a time.

Every partial realization travels with shadows: the same branch for pins that are disturbed by a
few roundings. Their distance from it estimates its error, however deep the plan is.
"""

import math
from collections import Counter
from functools import cached_property

import numpy as np

from drplan.solving.budget import Budget
from drplan.solving.compare import dephased, separations
from drplan.solving.cycles import Roots, solve_cycle, two_valued
from drplan.solving.endpoints import Event, count_degenerate, transport
from drplan.solving.linear import MIN_MARGIN, measure, solve_linear
from drplan.solving.local import polish
from drplan.solving.monodromy import Completeness, StartSet, start_set, weakest
from drplan.solving.shape import Complexes, Floats, Shape, unit
from drplan.solving.stages import Stages
from pebblegame.arrays import Ints, Mask

SHADOWS = 2
# A branch is dropped where no shadow explains a spare pin's miss. Two shadows both stand nearly
# still at one pin in ten thousand.
SPARE_SHADOWS = 4
DISTURBANCE = 1e-15
REAL_WITHIN = 1e-8
ILL_CONDITIONED = 1e-6
# The shadows move at random, and the worst move of the same size may go this much further.
_WORST_CASE = 10
_DEEP, _FEW_CHOICES = 30, 4  # blocks, and nonlinear blocks


class Solver:
    """One system with its pins. Branches are (count, copies, n, d) complex arrays.

    `pins` holds the unit pins, and then each shadow's, which are off by `disturbance`. `events` and
    `completeness` record all that bears on whether the branches followed are all there are.
    With `is_rounded`, the pins stand for any within the tolerance.
    """

    def __init__(
        self,
        stages: Stages,
        pins: Complexes,
        seed: int,
        budget: Budget,
        tolerance: float,
        disturbance: float = DISTURBANCE,
        is_rounded: bool = False,
    ) -> None:
        self.stages, self.seed, self.budget, self.tolerance = stages, seed, budget, tolerance
        self.copies, self.disturbance, self.is_rounded = len(pins), disturbance, is_rounded
        self.rng = np.random.default_rng([seed, 2])
        self.n = len(stages.blocks.block_of)
        auxiliary = unit(self.rng.standard_normal((stages.n_auxiliary, stages.d)))
        self.known = np.concatenate([pins, np.tile(auxiliary, (len(pins), 1, 1))], 1, dtype=complex)
        self.noise = self.rng.standard_normal(self.n * stages.d)
        # Spare pins are met only to the tolerance, so all pins may be off by as much.
        self.has_spare = bool((stages.blocks.demands > stages.blocks.rows).any())
        is_off = self.has_spare or is_rounded
        self.reach = _WORST_CASE * (max(tolerance / disturbance, 1.0) if is_off else 1.0)
        self.events = Counter[Event]()
        self.completeness: Completeness = "linear"
        self.n_refused = 0  # branches that miss a spare pin
        self.listed: set[int] = set()  # the blocks that were solved by homotopy
        self._shapes: dict[int, tuple[Shape, Ints]] = {}
        self._starts: dict[Shape, StartSet] = {}

    @property
    def is_exhaustive(self) -> bool:
        """Whether every branch so far was followed to an end that leaves no doubt."""
        # Rounding can turn a family of realizations into a few degenerate points.
        harmless = 0 if self.is_rounded else self.events["degenerate"]
        return self.completeness != "incomplete" and self.events.total() == harmless

    @property
    def has_special_pins(self) -> bool:
        kinds: list[Event] = ["degenerate", "singular degenerate", "family", "lost"]
        return any(map(self.events.get, kinds))

    def fit_limits(self, is_guided: bool, independent: bool) -> tuple[float, float]:
        """The tolerance and the least independence for a fit, which may start on a branch.

        Special pins are nearly met well short of a degenerate point, where no realization is, and a
        fit from a random start cannot know that the pins are special. But on a deep branch points
        crowd together without special pins.
        """
        is_special = self.has_special_pins
        if is_guided and (not is_special or len(self.stages) > _DEEP):
            return self.tolerance, 1e-7
        if independent:
            return min(self.tolerance, 1e-12), 1e-4
        return self.tolerance, 1e-3 if is_special else 1e-4

    def root(self) -> Complexes:
        """The one branch on which nothing is solved."""
        return np.zeros((1, self.copies, self.n, self.stages.d), complex)

    def shape(self, block: int) -> tuple[Shape, Ints]:
        if block not in self._shapes:
            self._shapes[block] = self.stages.shape(block)
        return self._shapes[block]

    @cached_property
    def two_valued(self) -> set[int]:
        return two_valued(self.stages)

    def degree(self, block: int) -> int:
        """A nonlinear block's number of solutions for generic pins."""
        return 2 if block in self.two_valued else len(self.start(block).states)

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
        margins, loose = margins[:: self.copies], freedom[:: self.copies] > 0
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

    def cycle_roots(self, block: int, branches: Complexes) -> Roots:
        """A cycle's solutions in closed form. Real parents give real solutions no phase."""
        self.completeness = weakest(self.completeness, "closed form")
        return solve_cycle(self.stages, block, branches, self.known)

    def solutions(
        self, block: int, branches: Complexes, real: bool = False
    ) -> tuple[Ints, Complexes]:
        """All isolated solutions of a block, or the real ones, by homotopy.

        Returns each one's branch, and its (copies, k, d) array for the block's vertices.
        """
        start = self.start(block)
        self.completeness = weakest(self.completeness, start.completeness)
        self.listed.add(block)
        (shape, points), shadowed = self.shape(block), self.parameters(block, branches)
        owners, main = transport(shape, start, shadowed[:, 0], self.rng, self.budget, self.events)
        main = unit(dephased(main))
        # Later blocks would magnify the rounding in a real solution's imaginary part.
        chosen = are_real(main) & ~shadowed[owners, 0].imag.any(axis=(1, 2))
        main[chosen] = main[chosen].real
        solutions = main[:, None].repeat(self.copies, axis=1)
        if len(main):
            with np.errstate(invalid="ignore", over="ignore"):
                states = polish(shape, main.repeat(self.copies - 1, axis=0), shadowed[owners, 1:])
                solutions[:, 1:] = unit(shape.positions(states)).reshape(solutions[:, 1:].shape)
        if real:
            self.doubt_complex(solutions[~chosen])
            owners, solutions = owners[chosen], solutions[chosen]
        free, vertices = points[: shape.n_free], self.stages.blocks.vertices_of(block)
        return owners, solutions[:, :, free.argsort()[vertices.argsort().argsort()]]

    def doubt_failure(self, run: range, branches: Complexes) -> None:
        """These blocks failed on these branches, which proves nothing if rounding may be why."""
        stages = self.stages
        offsets, members = stages.constraints
        part = slice(offsets[stages.starts[run.start]], offsets[stages.starts[run.stop]])
        parents = branches[
            :, :, members[part][(stages.places[part] < 0) & (members[part] < self.n)]
        ]
        self.events["undecided"] += int((~(_drifts(parents) < ILL_CONDITIONED)).sum())
        if stages.is_cycle[run.start]:
            roots, sound = self.cycle_roots(run.start, branches)
            self.doubt_complex(dephased(roots[sound]))

    def doubt_complex(self, solutions: Complexes) -> None:
        """Record the solutions that are complex by so little that the pins' errors may be why."""
        solutions = solutions[~are_real(solutions[:, 0])]
        self.events["nearly real"] += int((~are_clearly_complex(solutions, self.reach)).sum())

    def meets_spare_pins(self, run: range, branches: Complexes) -> Mask:
        """Which branches may meet these blocks' spare pins, if all are off by the tolerance."""
        constraints, starts = self.stages.spare
        chosen = range(starts[run.start], starts[run.stop])
        if not chosen:
            return np.ones(len(branches), np.bool_)
        arrays = branches.reshape(-1, *branches.shape[2:])
        distances, margins = measure(constraints, chosen, arrays, self.known)
        distances = distances.reshape(len(branches), self.copies, len(chosen))
        gain = np.abs(distances[:, 1:] - distances[:, :1]).max(axis=1) / self.disturbance
        sound = count_degenerate(margins[:: self.copies], self.events)
        # By estimate, this margin drops a true branch once in a million systems.
        margin = 50 * (len(constraints.offsets) - 1) ** (1 / SPARE_SHADOWS)
        error = max(self.tolerance, self.disturbance)
        missed = (distances[:, 0] > error * (1 + margin * gain)).any(axis=1)
        if missed.any():
            # The gain is a slope, which says nothing once such errors move a vertex far.
            members = constraints.members[slice(*constraints.offsets[[chosen.start, chosen.stop]])]
            missed &= self.reach * _drifts(branches[:, :, members[members < self.n]]) < 1
            # Nor if it is an earlier vertex. With many choices, such a branch is dropped in doubt.
            may_keep = len(self.stages.nonlinear) <= _FEW_CHOICES
            if missed.any() and (may_keep or not self.events["undecided"]):
                is_unsure = missed & ~(self.reach * _drifts(branches) < 1)
                if may_keep:
                    missed &= ~is_unsure
                else:
                    self.events["undecided"] += int(is_unsure.sum())
        self.n_refused += int((sound & missed).sum())
        met: Mask = sound & ~missed
        return met


def _drifts(points: Complexes) -> Floats:
    """For each branch, the largest sine from one of these points to its shadows."""
    drifts: Floats = separations(points[:, 1:], points[:, :1]).max(axis=(1, 2), initial=0.0)
    return drifts


def are_real(positions: Complexes) -> Mask:
    """Which (n, d) arrays of dephased points are real."""
    real: Mask = np.abs(positions.imag).max(axis=(1, 2), initial=0.0) < REAL_WITHIN
    return real


def are_clearly_complex(solutions: Complexes, reach: float = _WORST_CASE) -> Mask:
    """Which dephased solutions have a point this much further from real than from its shadows."""
    with np.errstate(invalid="ignore"):
        drifts = separations(solutions[:, 1:], solutions[:, :1]).max(axis=1)
    clear: Mask = (np.linalg.norm(solutions[:, 0].imag, axis=-1) > reach * drifts).any(axis=1)
    return clear
