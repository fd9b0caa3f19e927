"""Real solutions, by dynamic backtracking over the blocks.

When a block has no real solution, the search changes a block among those that caused the failure.
Only the blocks that rest on that one are solved again; the others keep their solutions.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from drplan.solving.options import Options
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import Solver

# A repair tries this many changes to this many ancestors, and a block gets this many repairs.
TRIALS, CONE, REPAIRS = 200, 40, 20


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
        self.pending: list[int] = []  # a heap of the unsolved blocks
        self.blamed: defaultdict[int, list[tuple[_Choice, int]]] = defaultdict(list)
        self.repairs = Counter[int]()
        self.steps = 0
        self.first = 0  # the blocks before it have no alternative

    def run(self, max_steps: float = math.inf) -> Iterator[Complexes]:
        """Yield real solutions. `solver` records why the search may be incomplete."""
        solver, stages = self.solver, self.stages
        if stages.runs and stages.is_linear[0] and not solver.is_tree(0):
            run = stages.runs[0]
            if not (solver.fill_linear(run, self.branch)[0][0] and self._meets_pins(run)):
                return
            self.first = run.stop
        pending = self.pending = list(range(self.first, len(stages)))
        while self.steps < max_steps:
            self.steps += 1
            if not pending:
                yield self.branch
                conflict = set(self.choices)
            elif solver.budget.spent:
                break
            elif self._assign(block := pending[0]):
                heapq.heappop(pending)
                if self.steps % 64 == 0:
                    solver.budget.progress(len(stages) - len(pending), len(stages))
                continue
            elif self._repair(block):
                continue
            else:
                conflict = set(self._parents[block]).union(*self.choices[block].refused.values())
            if not conflict:
                return
            self._refuse_latest(conflict)
        solver.events["unfinished"] += 1

    def _meets_pins(self, run: range) -> bool:
        return bool(self.solver.meets_spare_pins(run, self.branch)[0])

    def _assign(self, block: int) -> bool:
        """Give the block its first solution that is not refused, if it has one."""
        if block not in self.choices:
            self.choices[block] = _Choice(self.options.of(block))
        choice, vertices, index = self.choices[block], self.stages.blocks.vertices_of(block), -1
        while True:
            index += 1
            if index in choice.refused:
                continue
            if index == len(choice.options):
                if (option := next(choice.more, None)) is None:
                    return False
                choice.options.append(option)
            self.branch[0][:, vertices] = choice.options[index]
            if self._meets_pins(range(block, block + 1)):
                self.options.preferred[vertices] = choice.options[index][0].real
                choice.taken = index
                return True
            choice.refused[index] = set()

    def _refuse_latest(self, conflict: set[int]) -> None:
        """These blocks' solutions do not go together, so the latest must take another."""
        culprit = max(conflict)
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
            heapq.heappush(self.pending, block)
            for other, option in self.blamed.pop(block, ()):
                if block in other.refused.get(option, ()):
                    del other.refused[option]
            undone += [(c, self.choices.pop(c)) for c in self._children[block] if c in self.choices]

    def _repair(self, failed: int) -> bool:
        """Look for changes to the nearest ancestors that give this block a real solution.

        Ancestors matter less the farther they are, which the order of backtracking ignores. A
        trial solves those ancestors alone. What it finds is then merely preferred by the search.
        """
        solver, is_small, cone = self.solver, self.options.is_small, [failed]
        if self.choices[failed].options or not is_small(failed) or self.repairs[failed] >= REPAIRS:
            return False
        for block in cone:
            parents = sorted(set(self._parents[block]).difference(cone), reverse=True)
            cone += list(filter(is_small, parents))[: CONE - len(cone)]
        levers = [block for block in cone[1:] if not self.stages.is_linear[block]]
        vertices = np.concatenate([self.stages.blocks.vertices_of(block) for block in cone])
        kept, record = self.branch[:, :, vertices], (solver.events.copy(), solver.drift)
        found: set[int] = set()
        for trial in range(min(2 ** len(levers) - 1, TRIALS)):
            turned = {lever for lever in levers[: 3 + trial // 3] if solver.rng.random() < 0.5}
            turned = {levers[trial]} if trial < min(len(levers), 3) else turned
            if self._try(sorted(cone), turned):
                found, self.options.preferred[vertices] = turned, self.branch[0, 0, vertices].real
            self.branch[:, :, vertices] = kept
            if found or solver.budget.spent:
                break
        solver.events, solver.drift = record
        for block in sorted(found, reverse=True):
            self._undo(block)
            del self.choices[block]
        self.repairs[failed] += 1 if found else REPAIRS
        return bool(found)

    def _try(self, cone: list[int], turned: set[int]) -> bool:
        """Whether the last block is real once the `turned` ones take other solutions."""
        solver, changed = self.solver, set(turned)
        for block in cone:
            if block not in turned and changed.isdisjoint(self._parents[block]):
                continue
            changed.add(block)
            self.steps += 1
            if self.stages.is_linear[block]:
                if not solver.fill_linear(range(block, block + 1), self.branch)[0][0]:
                    return False
                continue
            if not len(solutions := self.options.real_solutions(block)):
                return False
            other = block in turned and len(solutions) > 1
            index = solver.rng.integers(1, len(solutions)) if other else 0
            self.branch[0][:, solver.free(block)] = solutions[index]
        return cone[-1] in changed

    @cached_property
    def _parents(self) -> list[list[int]]:
        """The earlier blocks that each one's pins touch, but for those with no alternative."""
        blocks = self.stages.blocks
        child = blocks.edge_block[blocks.hypergraph.owners]
        parent = blocks.block_of[blocks.hypergraph.members]
        linked = (parent >= self.first) & (parent < child)
        parents: list[list[int]] = [[] for _ in range(len(blocks))]
        for block, earlier in zip(child[linked].tolist(), parent[linked].tolist(), strict=True):
            parents[block].append(earlier)
        return parents

    @cached_property
    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self._parents]
        for block, parents in enumerate(self._parents):
            for parent in parents:
                children[parent].append(block)
        return children
