"""A real solution by local search, where backtracking would thrash.

Most ancestors barely move a block, and backtracking tries all their combinations before it reaches
the one that does. The walk instead changes a random near ancestor of a failed block, and keeps the
change unless it makes things worse. A block counts for more the longer it has failed. The walk
proves nothing when it finds nothing.
"""

import heapq
import random
from collections import defaultdict
from itertools import islice

from drplan.solving.ancestry import Ancestry
from drplan.solving.options import Options
from drplan.solving.shape import Complexes

# The chance of going one more generation up, and what each try adds to a failed block's weight.
CLIMB, WEIGHT_GAIN = 0.5, 0.01
# A change that does not mend its block may open the way for one that does. It is kept if harmless,
# provided that it takes no more than this many further solves to tell.
IDLE_SOLVES = 20


def walk(options: Options, ancestry: Ancestry, max_steps: float) -> bool:
    """Fill in `options.branch` with this many solves of a block, or give up."""
    return _Walk(options, ancestry).run(max_steps)


class _Walk:
    """Adds the blocks in order, and mends each failure before it goes on."""

    def __init__(self, options: Options, ancestry: Ancestry) -> None:
        self.options, self.ancestry, self.solver = options, ancestry, options.solver
        self.random = random.Random(int(self.solver.rng.integers(2**62)))
        self.weights = defaultdict[int, float](lambda: 1.0)
        self.failed: dict[int, None] = {}  # they keep the last positions that they had
        self.reached = self.steps = 0

    def run(self, max_steps: float) -> bool:
        budget, order = self.solver.budget, self.ancestry.order
        for self.reached, block in enumerate(order):
            if self._solve(block):
                self.options.prefer(block)
            else:
                self.failed[block] = None
            while self.failed:
                target = next(iter(self.failed))
                cone = self._cone(target)
                while target in self.failed:
                    if self.steps >= max_steps or budget.spent:
                        return False
                    self._try(target, cone)
            if self.reached % 64 == 63:
                budget.progress(self.reached, len(order))
                if budget.spent:
                    return False
        return True

    def _solve(self, block: int, turned: bool = False) -> bool:
        """Place the solution nearest to the block's present one or, if `turned`, another."""
        options, self.steps = self.options, self.steps + 1
        found = options.of(block)
        if turned:
            others = list(islice(found, 1, None))
            found = iter(self.random.sample(others, len(others)))
        return any(options.place(block, option) for option in found)

    def _cone(self, block: int) -> set[int]:
        """The block and its ancestors."""
        cone, newest = {block}, {block}
        while newest:
            newest = {parent for b in newest for parent in self.ancestry.parents[b]} - cone
            cone |= newest
        return cone

    def _lever(self, block: int) -> int:
        """A random ancestor. Of two parents the later is taken, since less rests on it."""
        parents, ranks = self.ancestry.parents, self.ancestry.ranks
        while parents[block]:
            block = max(self.random.choices(parents[block], k=2), key=ranks.__getitem__)
            if not self.solver.stages.is_linear[block] and self.random.random() > CLIMB:
                break
        return block

    def _try(self, target: int, cone: set[int]) -> None:
        """Turn an ancestor and solve again all that rests on it; undo that if it does harm."""
        options, weights, (order, ranks, _, children) = self.options, self.weights, self.ancestry
        branch, vertices_of = options.branch[0], options.vertices_of
        weights[target] += WEIGHT_GAIN
        lever, hope = self._lever(target), sum(weights[block] for block in self.failed)
        # The way to the target comes first, so a useless change is dropped early.
        heap, queued, before = [(False, ranks[lever])], {lever}, dict[int, Complexes]()
        mended, broken, harm, idle = list[int](), list[int](), 0.0, 0
        self.steps += 1
        while heap and harm <= hope and options.is_small(block := order[heap[0][1]]):
            if heap[0][0] and target not in mended and (idle := idle + 1) + len(heap) > IDLE_SOLVES:
                break
            heapq.heappop(heap)
            before[block] = branch[:, vertices_of(block)]
            if self._solve(block, turned=block == lever):
                mended += [block] * (block in self.failed)
                for child in children[block]:
                    if ranks[child] <= self.reached and child not in queued:
                        queued.add(child)
                        heapq.heappush(heap, (child not in cone, ranks[child]))
                continue
            branch[:, vertices_of(block)] = before.pop(block)
            if block not in self.failed:
                broken.append(block)
                harm += weights[block]
        if heap or lever not in before or harm > sum(weights[block] for block in mended):
            for block, positions in before.items():
                branch[:, vertices_of(block)] = positions
            return
        for block in before:
            options.prefer(block)
            self.failed.pop(block, None)
        self.failed.update(dict.fromkeys(broken))
