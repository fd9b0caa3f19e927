"""The real solutions of one block on one branch, the cheap ones first."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from drplan.solving.compare import separations
from drplan.solving.descent import Descent
from drplan.solving.monodromy import MAX_UNKNOWNS
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import Solver, are_real
from pebblegame.arrays import Ints, offsets_of

# Up to this many unknowns, all solutions of a block cost little more than one.
SMALL_UNKNOWNS = 12
# All solutions of a block are sought only while their number times the unknowns squared, which is
# about their cost, stays under this. Past it, least squares alone is used.
LISTING_WORK = 3_000_000
FIRST_DESCENTS, LAST_DESCENTS = 3, 10


class Options:
    """The options of blocks on `branch`, which the caller fills in.

    An option is a (1 + SHADOWS, k, d) array for `blocks.vertices_of(block)`.
    """

    def __init__(self, solver: Solver, near: Floats | None) -> None:
        self.solver, self.stages, self.near = solver, solver.stages, near
        self.branch = solver.root()
        # A block that is solved again stays near its last solution, to disturb the fewest others.
        self.preferred = np.zeros(self.branch.shape[2:]) if near is None else near.copy()

    def is_small(self, block: int) -> bool:
        return self.stages.is_linear[block] or self.stages.unknowns[block] <= SMALL_UNKNOWNS

    def of(self, block: int) -> Iterator[Complexes | Floats]:
        """Each distinct option, computed when it is asked for."""
        solver, vertices = self.solver, self.stages.blocks.vertices_of(block)
        if self.stages.is_linear[block]:
            sound, loose = solver.fill_linear(range(block, block + 1), self.branch)
            if not (loose[0] and solver.is_tree(block)):
                yield from [self.branch[0][:, vertices]] * int(sound[0])
                return
        seen: list[Complexes | Floats] = []
        for option in self._candidates(block):
            if all(separations(option[0], other[0]).max() > 1e-6 for other in seen):
                seen.append(option)
                yield option

    def real_solutions(self, block: int) -> Complexes:
        """All of them in the shape's order, those nearest to the preferred positions first."""
        positions = self.solver.solutions(block, self.branch)[1]
        positions = positions[are_real(positions)].real.astype(complex)
        distances = separations(positions, self.preferred[self.solver.free(block)]).sum(axis=1)
        nearest_first: Complexes = positions[distances.argsort()]
        return nearest_first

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
        solutions = self.real_solutions(block)
        irregular = solver.events.total() - irregular
        for positions in solutions:
            solver.place(block, self.branch, positions[None])
            yield self.branch[0][:, self.stages.blocks.vertices_of(block)]
        if irregular:
            # Paths lead only to complex members of a family.
            yield from self._descents(block, 5, 4)

    def _descents(self, block: int, count: int, tries: int) -> Iterator[Floats]:
        edges, starts, pins = self._completed
        own = edges[starts[block] : starts[block + 1]]
        descent = Descent(self.solver, block, own, pins, self.branch[0].real)
        ranks = self.stages.blocks.vertices_of(block).argsort().argsort()
        guided = [] if self.near is None else [(1, self.near)]
        for attempt in guided + [(tries, None)] * count:
            if (option := descent.solution(*attempt)) is not None:
                yield option[:, ranks]

    @cached_property
    def _completed(self) -> tuple[Ints, Ints, Ints]:
        """The hyperedges by the block that completes them, their offsets, and their first pins."""
        blocks = self.stages.blocks
        edges = blocks.edge_block.argsort(kind="stable")
        starts = blocks.edge_block[edges].searchsorted(np.arange(len(blocks) + 1))
        return edges, starts, offsets_of(blocks.hypergraph.weights)
