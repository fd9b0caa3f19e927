"""One real solution, by dynamic backtracking over the blocks.

When a block has no real solution, the search changes the latest block among those that caused the
failure. Only the blocks that rest on that one are solved again; the others keep their solutions.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from drplan.least_squares import fit
from drplan.solving.compare import separations
from drplan.solving.shape import Complexes, Floats
from drplan.solving.solver import Solver, are_real
from pebblegame.arrays import Ints, offsets_of
from pebblegame.hypergraph import Hypergraph

# Up to this many unknowns, all solutions of a block cost little more than one.
SMALL_UNKNOWNS = 12
# Past these sizes a block's solutions are not all sought, and least squares alone is used.
LISTED_UNKNOWNS, LISTED_SOLUTIONS = 60, 5000
DESCENTS = 30


@dataclass
class _Choice:
    """The real solutions of a block, for the present solutions of its parents."""

    more: Iterator[Complexes | None]
    options: list[Complexes | None] = field(default_factory=list)
    # For each refused option, the earlier blocks whose solutions are to blame.
    refused: dict[int, set[int]] = field(default_factory=dict)
    taken: int | None = None


class Search:
    """The search. Its branch is the solution if `run` succeeds, and partly solved otherwise."""

    def __init__(self, solver: Solver, near: Floats | None = None) -> None:
        self.solver, self.stages, self.near = solver, solver.stages, near
        self.branch = solver.root()
        self.choices: dict[int, _Choice] = {}
        self.blamed: defaultdict[int, list[tuple[_Choice, int]]] = defaultdict(list)
        self.first = 0  # the blocks before it have no alternative

    def run(self, max_steps: int) -> Iterator[Complexes]:
        """Yield each real solution in turn. `solver` records why the search may be incomplete."""
        solver, stages = self.solver, self.stages
        if stages.runs and not solver.is_tree(0):
            run = stages.runs[0]
            if not (solver.fill_linear(run, self.branch)[0][0] and self._meets_pins(run)):
                return
            self.first = run.stop
        pending = list(range(self.first, len(stages)))
        for step in range(max_steps):
            if not pending:
                yield self.branch
                conflict = set(self.choices)
            elif solver.budget.spent:
                break
            elif (conflict := self._assign(pending[0])) is None:
                heapq.heappop(pending)
                if step % 64 == 0:
                    solver.budget.progress(len(stages) - len(pending), len(stages))
                continue
            if not conflict:
                return
            culprit = max(conflict)
            choice = self.choices[culprit]
            assert choice.taken is not None
            choice.refused[choice.taken] = conflict - {culprit}
            for block in choice.refused[choice.taken]:
                self.blamed[block].append((choice, choice.taken))
            self._undo(culprit, pending)
        solver.events["unfinished"] += 1

    def _meets_pins(self, run: range) -> bool:
        return bool(self.solver.meets_spare_pins(run, self.branch)[0])

    def _assign(self, block: int) -> set[int] | None:
        """Give the block a solution, or return the blocks to blame for its having none."""
        if block not in self.choices:
            self.choices[block] = _Choice(self._options(block))
        choice, run, index = self.choices[block], range(block, block + 1), -1
        while True:
            index += 1
            if index in choice.refused:
                continue
            if index == len(choice.options):
                try:
                    choice.options.append(next(choice.more))
                except StopIteration:
                    return set(self._parents[block]).union(*choice.refused.values())
            if (positions := choice.options[index]) is not None:
                self.solver.place(block, self.branch, positions[None])
            if self._meets_pins(run):
                choice.taken = index
                return None
            choice.refused[index] = set()

    def _undo(self, culprit: int, pending: list[int]) -> None:
        """Unsolve a block and all that rest on it, and drop the refusals that blame them."""
        undone = [(culprit, self.choices[culprit])]
        for block, choice in undone:
            if choice.taken is None:
                continue
            choice.taken = None
            heapq.heappush(pending, block)
            for other, option in self.blamed.pop(block, ()):
                if block in other.refused.get(option, ()):
                    del other.refused[option]
            undone += [(c, self.choices.pop(c)) for c in self._children[block] if c in self.choices]

    def _options(self, block: int) -> Iterator[Complexes | None]:
        """The block's real solutions, cheap ones first. None is a linear one, already in place."""
        solver = self.solver
        if self.stages.is_linear[block]:
            sound, loose = solver.fill_linear(range(block, block + 1), self.branch)
            if sound[0] and (not loose[0] or not solver.is_tree(block)):
                yield None
            if not (loose[0] and solver.is_tree(block)):
                return
        shape = solver.shape(block)[0]
        seen: list[Complexes] = []
        for positions in self._candidates(block, shape.n_unknowns):
            if all(separations(positions, other).max() > 1e-6 for other in seen):
                seen.append(positions)
                yield positions

    def _candidates(self, block: int, n_unknowns: int) -> Iterator[Complexes]:
        solver = self.solver
        if n_unknowns > SMALL_UNKNOWNS:
            yield from self._descents(block, DESCENTS)
        if n_unknowns > LISTED_UNKNOWNS or (
            solver.start(block, LISTED_SOLUTIONS).completeness == "incomplete"
        ):
            solver.completeness = "incomplete"
            yield from self._descents(block, 10 * DESCENTS)
            return
        irregular = solver.events.total()
        positions = solver.solutions(block, self.branch)[1]
        irregular = solver.events.total() - irregular
        positions = positions[are_real(positions)].real.astype(complex)
        if self.near is not None:
            shape, points = solver.shape(block)
            distances = separations(positions, self.near[points[: shape.n_free]]).sum(axis=1)
            positions = positions[distances.argsort()]
        yield from positions
        if irregular:
            # Paths lead only to complex members of a family.
            yield from self._descents(block, 5)

    def _descents(self, block: int, count: int) -> Iterator[Complexes]:
        """Least squares on all the pins that the block completes, from `count` starts."""
        solver, blocks = self.solver, self.stages.blocks
        shape, points = solver.shape(block)
        graph, edges = blocks.hypergraph, self._edges[block]
        vertices, members = np.unique(graph.members[graph.places(edges)], return_inverse=True)
        local = Hypergraph.from_arrays(
            range(len(vertices)), offsets_of(graph.sizes[edges]), members, graph.weights[edges]
        )
        pins = solver.known[0, np.concatenate([self._pins[edge] for edge in edges])].real
        fixed = blocks.block_of[vertices] != block
        start = self.branch[0, 0, vertices].real * fixed[:, None]
        for attempt in range(count):
            if solver.budget.spent:
                return
            guided = self.near is not None and not attempt
            guess = start + self.near[vertices] * ~fixed[:, None] if guided else start  # type: ignore[index]
            found = fit(
                local,
                pins,
                guess,
                fixed=fixed,
                tries=1 if guided else 4,
                seed=solver.rng,
                tolerance=solver.tolerance,
                on_step=solver.budget.check,
            )
            if found.exact:
                yield found.positions[vertices.searchsorted(points[: shape.n_free])].astype(complex)

    @cached_property
    def _pins(self) -> list[Ints]:
        offsets = offsets_of(self.stages.blocks.hypergraph.weights)
        return np.split(np.arange(offsets[-1]), offsets[1:-1])

    @cached_property
    def _edges(self) -> list[Ints]:
        """The hyperedges that each block completes, spare ones too."""
        edge_block = self.stages.blocks.edge_block
        order = edge_block.argsort(kind="stable")
        return np.split(order, edge_block[order].searchsorted(range(len(self.stages))))[1:]

    @cached_property
    def _parents(self) -> list[list[int]]:
        """The earlier blocks that those hyperedges touch, but for those with no alternative."""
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
