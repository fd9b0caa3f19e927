"""Real solutions, by dynamic backtracking over the blocks.

When a block has no real solution, the search changes a block among those that caused the failure.
Only the blocks that rest on that one are solved again; the others keep their solutions.
"""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from drplan.solving.ancestry import Ancestry, ancestry_of
from drplan.solving.options import Options
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import Solver


@dataclass
class _Choice:
    """The real solutions of a block, for the present solutions of its parents."""

    more: Iterator[Complexes | Floats]
    options: list[Complexes | Floats] = field(default_factory=list)
    # For each refused option, the earlier blocks whose solutions are to blame.
    refused: dict[int, set[int]] = field(default_factory=dict)
    taken: int | None = None


class Search:
    """A complete search if it runs to its end. `branch` holds what is solved so far."""

    def __init__(self, solver: Solver, near: Floats | None = None) -> None:
        self.solver, self.stages, self.options = solver, solver.stages, Options(solver, near)
        self.branch = self.options.branch
        self.choices: dict[int, _Choice] = {}
        self.pending: list[int] = []  # a heap of the unsolved blocks' ranks
        self.blamed: defaultdict[int, list[tuple[_Choice, int]]] = defaultdict(list)
        self.is_over = False
        # The linear blocks at the start have no alternative, and are solved at once.
        is_linear = bool(self.stages.runs) and self.stages.is_linear[0] and not solver.is_tree(0)
        self._settled = self.stages.runs[0] if is_linear else range(0)
        self._steps = self._search()

    @cached_property
    def ancestry(self) -> Ancestry:
        return ancestry_of(self.stages, len(self._settled))

    def run(self, max_steps: float) -> Iterator[Complexes]:
        """Go on for this many steps, or until the time is spent, and yield real solutions."""
        for step, solved in enumerate(self._steps, 1):
            if solved:
                yield self.branch
            if step >= max_steps or (self.pending and self.solver.budget.spent):
                return
        self.is_over = True

    def _search(self) -> Iterator[bool]:
        """Before each step, whether all blocks are solved."""
        solver, run = self.solver, self._settled
        if run and not solver.fill_linear(run, self.branch)[0][0]:
            solver.doubt_failure(run, self.branch)
            return
        if not solver.meets_spare_pins(run, self.branch)[0]:
            return
        if len(run) == len(self.stages):
            yield True
            return
        order, _, parents, _ = self.ancestry
        pending = self.pending = list(range(len(order)))
        for step in itertools.count(1):
            yield not pending
            if step % 64 == 0:
                solver.budget.progress(len(order) - len(pending), len(order))
            if not pending:
                conflict = set(self.choices)
            elif self._assign(block := order[pending[0]]):
                heapq.heappop(pending)
                continue
            else:
                if not self.choices[block].options:
                    solver.doubt_failure(range(block, block + 1), self.branch)
                conflict = set(parents[block]).union(*self.choices[block].refused.values())
            if not conflict:
                return
            self._refuse_latest(conflict)

    def _assign(self, block: int) -> bool:
        """Give the block its first solution that is not refused, if it has one."""
        if block not in self.choices:
            self.choices[block] = _Choice(self.options.of(block))
        choice, index = self.choices[block], -1
        while True:
            index += 1
            if index in choice.refused:
                continue
            if index == len(choice.options):
                if (option := next(choice.more, None)) is None:
                    return False
                choice.options.append(option)
            if self.options.place(block, choice.options[index]):
                self.options.prefer(block)
                choice.taken = index
                return True
            choice.refused[index] = set()

    def _refuse_latest(self, conflict: set[int]) -> None:
        """These blocks' solutions do not go together, so the latest must take another."""
        culprit = max(conflict, key=self.ancestry.ranks.__getitem__)
        choice = self.choices[culprit]
        assert choice.taken is not None
        choice.refused[choice.taken] = conflict - {culprit}
        for block in choice.refused[choice.taken]:
            self.blamed[block].append((choice, choice.taken))
        self._undo(culprit)

    def _undo(self, culprit: int) -> None:
        """Unsolve a block and all that rest on it, and drop the refusals that blame them."""
        undone = [(culprit, self.choices[culprit])]
        for block, choice in undone:
            if choice.taken is None:
                continue
            choice.taken = None
            heapq.heappush(self.pending, self.ancestry.ranks[block])
            for other, option in self.blamed.pop(block, ()):
                if block in other.refused.get(option, ()):
                    del other.refused[option]
            children = self.ancestry.children[block]
            undone += [(c, self.choices.pop(c)) for c in children if c in self.choices]
