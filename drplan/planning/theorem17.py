"""Theorem 17's plan: children are the maximal connected rigid proper subgraphs.

A node is a connected set of blocks with all that they rest on, named by its tops: the blocks that
no other rests on. With one top, its children are the top's hyperedges and the components of the
rest, and they are disjoint. With more, two children that overlap cover it.
"""

from itertools import pairwise

import numpy as np

from drplan.planning.blocks import Blocks, filled, grouped
from drplan.planning.forest import Forest, Tops
from drplan.planning.schedule import Schedule, find
from pebblegame.arrays import Ints, Mask
from pebblegame.jit import kernel

STEPS_BETWEEN_PAUSES = 20_000_000


class Theorem17Forest(Forest):
    """Nodes are shared, and may be exponentially many. To split one takes time linear in blocks."""

    def __init__(self, blocks: Blocks, schedule: Schedule) -> None:
        super().__init__(blocks, schedule)
        self.max_fan_in = max_fan_in(blocks, schedule.max_fan_in)
        self._resting = np.repeat(np.arange(len(blocks)), np.diff(blocks.parent_offsets))

    def links(self) -> tuple[Ints, Ints]:
        return self.blocks.parent_offsets, self.blocks.parents

    def root_tops(self) -> list[Tops]:
        return self._components(np.ones(len(self.blocks), np.bool_))

    def split(self, tops: Tops) -> list[Tops]:
        inside = self.blocks_in(tops)
        if len(tops) == 1:
            return self._components(inside, without=tops[0])
        return [
            next(part for part in self._components(inside, top) if not set(part).isdisjoint(tops))
            for top in self._two_spare(tops, inside)
        ]

    def _components(self, inside: Mask, without: int | None = None) -> list[Tops]:
        from scipy.sparse.csgraph import connected_components

        numbers = np.flatnonzero(inside)
        numbers = numbers[numbers != without]
        if len(numbers) == 0:
            return []
        arcs = self.arcs[numbers][:, numbers]
        count, labels = connected_components(arcs, directed=False)
        is_top = np.bincount(arcs.indices, minlength=len(numbers)) == 0
        offsets, places = grouped(labels[is_top], count)
        tops = numbers[is_top][places].tolist()
        return sorted(tuple(tops[start:stop]) for start, stop in pairwise(offsets.tolist()))

    def _two_spare(self, tops: Tops, inside: Mask) -> tuple[int, int]:
        """Two tops, without either of which the others stay connected.

        Each block goes to a top above it. The ends of a spanning tree of these territories will do.
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import breadth_first_order, dijkstra

        *_, owner = dijkstra(self.arcs, indices=tops, min_only=True, return_predecessors=True)
        used = inside[self._resting]
        ends = owner[self._resting[used]], owner[self.blocks.parents[used]]
        borders = csr_array((np.ones(used.sum()), ends), self.arcs.shape)
        first = int(breadth_first_order(borders, tops[0], directed=False)[0][-1])
        return first, int(breadth_first_order(borders, first, directed=False)[0][-1])


def max_fan_in(blocks: Blocks, at_least: int = 0) -> int:
    """The maximum fan-in of every plan by Theorem 17, with no node made.

    It is the most hyperedges of a block plus components of all that the block rests on. A known
    lower bound spares searches, which at worst take time quadratic in the number of blocks.
    """
    block, largest = 0, at_least
    while block < len(blocks):
        block, largest = _widest(
            blocks.edge_offsets, blocks.parent_offsets, blocks.parents, block, largest
        )
    return largest


@kernel
def _widest(
    edge_offsets: Ints, parent_offsets: Ints, parents: Ints, first: int, largest: int
) -> tuple[int, int]:
    """Search down from all of a block's parents at once, until too few components remain."""
    n_blocks = len(edge_offsets) - 1
    seen_by, leader, queue = filled(n_blocks, -1), filled(n_blocks, 0), filled(n_blocks, 0)
    steps = 0
    for block in range(first, n_blocks):
        if steps > STEPS_BETWEEN_PAUSES:
            return block, largest
        head = tail = 0
        for parent in parents[parent_offsets[block] : parent_offsets[block + 1]]:
            seen_by[parent], leader[parent], queue[tail] = block, parent, parent
            tail += 1
        fan_in = edge_offsets[block + 1] - edge_offsets[block] + tail
        while head < tail and fan_in > largest:
            upper = queue[head]
            head += 1
            for lower in parents[parent_offsets[upper] : parent_offsets[upper + 1]]:
                steps += 1
                if seen_by[lower] != block:
                    seen_by[lower], leader[lower], queue[tail] = block, leader[upper], lower
                    tail += 1
                    continue
                one, other = find(leader, upper), find(leader, lower)
                leader[one] = other
                fan_in -= one != other
        if fan_in > 1:
            largest = max(largest, fan_in)
    return n_blocks, largest
