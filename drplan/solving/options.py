"""The real solutions of one block on one branch, the cheap ones first."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from drplan.solving.compare import separations
from drplan.solving.descent import Descent
from drplan.solving.monodromy import MAX_UNKNOWNS
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import Solver

# Up to this many unknowns, all solutions of a block cost little more than one.
SMALL_UNKNOWNS = 12
# All solutions of a block are sought only while their number times the unknowns squared, which is
# about their cost, stays under this. Past it, least squares alone is used.
LISTING_WORK = 3_000_000
FIRST_DESCENTS, LAST_DESCENTS = 3, 10


class Options:
    """The options of blocks on `branch`, which the caller fills in.

    An option is a (copies, k, d) array for `blocks.vertices_of(block)`.
    """

    def __init__(self, solver: Solver, near: Floats | None) -> None:
        self.solver, self.stages, self.near = solver, solver.stages, near
        self.branch, self.vertices_of = solver.root(), cache(self.stages.blocks.vertices_of)
        # A block that is solved again stays near its last solution, to disturb the fewest others.
        self.preferred = np.zeros(self.branch.shape[2:]) if near is None else near.copy()

    def is_small(self, block: int) -> bool:
        """Whether all its options cost little."""
        stages = self.stages
        closed = stages.is_linear[block] or stages.is_cycle[block]
        return closed or stages.unknowns[block] <= SMALL_UNKNOWNS

    def place(self, block: int, option: Complexes | Floats) -> bool:
        """Write an option into the branch. Returns whether it may meet the block's spare pins."""
        self.branch[0][:, self.vertices_of(block)] = option
        starts, run = self.stages.spare[1], range(block, block + 1)
        spare = starts[block] < starts[block + 1]
        return not spare or bool(self.solver.meets_spare_pins(run, self.branch)[0])

    def prefer(self, block: int) -> None:
        """From now on, the options nearest to the block's present solution come first."""
        vertices = self.vertices_of(block)
        self.preferred[vertices] = self.branch[0, 0, vertices].real

    def of(self, block: int) -> Iterator[Complexes | Floats]:
        """Each distinct option, computed when it is asked for."""
        solver, vertices = self.solver, self.vertices_of(block)
        seen: list[Complexes | Floats] = []
        if self.stages.is_linear[block]:
            sound, loose = solver.fill_linear(range(block, block + 1), self.branch)
            if not (loose[0] and solver.is_tree(block)):
                yield from [self.branch[0][:, vertices]] * int(sound[0])
                return
        elif self.stages.is_cycle[block]:
            (roots,), (sound,) = solver.cycle_roots(block, self.branch)
            # Both are real, or neither.
            if not np.count_nonzero(roots[0, 0].imag):
                seen += self._nearest_first(block, roots if sound[0] & sound[1] else roots[sound])
                yield from seen
            if sound[0] & sound[1]:
                return
        for option in self._candidates(block):
            if all(separations(option[0], other[0]).max() > 1e-6 for other in seen):
                seen.append(option)
                yield option

    def _nearest_first(self, block: int, solutions: Complexes) -> list[Complexes]:
        preferred = self.preferred[self.vertices_of(block)]
        overlaps = np.abs(np.vecdot(solutions[:, 0].real, preferred)).tolist()
        return [solutions[i] for i in sorted(range(len(overlaps)), key=lambda i: -sum(overlaps[i]))]

    def _candidates(self, block: int) -> Iterator[Complexes | Floats]:
        solver, unknowns = self.solver, self.stages.unknowns[block]
        if unknowns > SMALL_UNKNOWNS:
            yield from self._descents(block, FIRST_DESCENTS, min(unknowns // 2, 30))
        if unknowns > MAX_UNKNOWNS or (
            solver.start(block, LISTING_WORK / unknowns**2).completeness == "incomplete"
        ):
            solver.completeness = "incomplete"
            yield from self._descents(block, LAST_DESCENTS, min(unknowns, 100))
            return
        irregular = solver.events.total()
        solutions = solver.solutions(block, self.branch, real=True)[1]
        irregular = solver.events.total() - irregular
        yield from self._nearest_first(block, solutions)
        if irregular:
            # Paths lead only to complex members of a family.
            yield from self._descents(block, 5, 4)

    def _descents(self, block: int, count: int, tries: int) -> Iterator[Floats]:
        descent = Descent(self.solver, block, self.branch[0].real)
        ranks = self.vertices_of(block).argsort().argsort()
        guided = [] if self.near is None else [(1, self.near)]
        for attempt in guided + [(tries, None)] * count:
            if (option := descent.solution(*attempt)) is not None:
                yield option[:, ranks]
