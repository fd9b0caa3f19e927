"""The order of the blocks that gives a DR-plan of least maximum fan-in.

A block's node has as children the block's hyperedges and the solved connected components that they
touch. Components only merge as more is solved, so waiting never raises that number, and to take
whichever block is within the current bound is optimal. docs/plans.md has the proof.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drplan.planning.blocks import Blocks, filled
from pebblegame.arrays import Ints, transpose
from pebblegame.jit import kernel, prefetch
from pebblegame.push_relabel import LOOKAHEAD

# Columns of a block's state. The first four describe a component, at its representative.
NEWEST, SEEN_BY, N_WAITING, FIRST_WAITING, ESTIMATE = range(5)
NONE = -1


@dataclass(frozen=True, eq=False)
class Schedule:
    """The blocks in `order`, and for each its node's `fan_in` and the block of the node `above`.

    A root has −1 above it. A pinned vertex is a leaf, of fan-in 0.
    """

    order: Ints
    fan_in: Ints
    above: Ints
    max_fan_in: int

    @cached_property
    def place(self) -> Ints:
        """Each block's place in `order`."""
        return np.argsort(self.order)


def schedule(blocks: Blocks) -> Schedule:
    """Order the blocks so that the largest fan-in is least, in near-linear time.

    >>> from drplan.planning.blocks import decompose
    >>> from pebblegame.hypergraph import Hypergraph
    >>> from pebblegame.orientation import orient
    >>> graph = Hypergraph([(0,), (1,), (0, 2), (1, 2)], weights=[2, 2, 1, 1])
    >>> schedule(decompose(orient(graph, 2))).fan_in.tolist()
    [0, 0, 4]
    """
    links = blocks.parent_offsets, blocks.parents
    return Schedule(*_schedule(blocks.edge_offsets, *links, *transpose(*links, len(blocks))[:2]))


@kernel(_nrt=False)
def find(leader: Ints, block: int) -> int:
    """The representative of a block's component, with the way there halved."""
    while leader[block] != block:
        leader[block] = leader[leader[block]]
        block = leader[block]
    return block


@kernel
def _schedule(
    edge_offsets: Ints, parent_offsets: Ints, parents: Ints, child_offsets: Ints, children: Ints
) -> tuple[Ints, Ints, Ints, int]:
    """A block over the bound waits on each component that it touches.

    When two components merge, those that wait on the one with fewer lower their estimate, which
    therefore never exceeds their fan-in. The bound rises only when every estimate is above it.
    """
    n_blocks = len(edge_offsets) - 1
    state, leader = np.empty((n_blocks, 5), np.int32), filled(n_blocks, 0)
    order, fan_in, above = filled(n_blocks, 0), filled(n_blocks, NONE), filled(n_blocks, NONE)
    # The queue holds a block at most once at a time, in a ring with a place to spare.
    ring = 1
    while ring < n_blocks:
        ring = 2 * ring + 1
    queue, delayed, touched = filled(ring + 1, 0), filled(n_blocks, 0), filled(n_blocks, 0)
    unsolved_parents = filled(n_blocks, 0)
    waiter, next_waiter = filled(len(parents), 0), filled(len(parents), 0)
    bound = head = tail = n_delayed = n_waiters = n_done = largest = 0
    for block in range(n_blocks):
        n_parents = parent_offsets[block + 1] - parent_offsets[block]
        leader[block] = state[block, NEWEST] = block
        state[block, SEEN_BY] = state[block, FIRST_WAITING] = state[block, ESTIMATE] = NONE
        state[block, N_WAITING], unsolved_parents[block] = 0, n_parents
        bound = max(bound, edge_offsets[block + 1] - edge_offsets[block] + min(n_parents, 1))
        if n_parents == 0:
            queue[tail] = block
            tail += 1
    while n_done < n_blocks:
        if head == tail:
            bound += 1
            still = 0
            for block in delayed[:n_delayed]:
                if fan_in[block] == NONE:
                    delayed[still] = block
                    still += 1
                    if state[block, ESTIMATE] == bound:
                        queue[tail & ring] = block
                        tail += 1
            n_delayed = still
            continue
        if head + 2 * LOOKAHEAD < tail:
            later, soon = queue[head + 2 * LOOKAHEAD & ring], queue[head + LOOKAHEAD & ring]
            prefetch(state, later)
            prefetch(parents, parent_offsets[soon])
            prefetch(children, child_offsets[soon])
        block = queue[head & ring]
        head += 1
        n_touched = 0
        for entry in range(parent_offsets[block], parent_offsets[block + 1]):
            component = find(leader, parents[entry])
            if state[component, SEEN_BY] != block:
                state[component, SEEN_BY] = block
                touched[n_touched] = component
                n_touched += 1
        for index in range(n_touched):
            state[touched[index], SEEN_BY] = NONE
        cost = edge_offsets[block + 1] - edge_offsets[block] + n_touched
        if cost > bound:
            if state[block, ESTIMATE] == NONE:
                delayed[n_delayed] = block
                n_delayed += 1
                for component in touched[:n_touched]:
                    waiter[n_waiters] = block
                    next_waiter[n_waiters] = state[component, FIRST_WAITING]
                    state[component, FIRST_WAITING] = n_waiters
                    state[component, N_WAITING] += 1
                    n_waiters += 1
            state[block, ESTIMATE] = cost
            continue
        fan_in[block] = cost if cost > 1 else 0
        largest = max(largest, fan_in[block])
        order[n_done] = block
        n_done += 1
        merged = block
        for index in range(n_touched):
            component = touched[index]
            above[state[component, NEWEST]] = block
            fewer = component
            if state[component, N_WAITING] >= state[merged, N_WAITING]:
                fewer, merged = merged, component
            leader[fewer] = merged
            state[merged, N_WAITING] += state[fewer, N_WAITING]
            link = state[fewer, FIRST_WAITING]
            while link != NONE:
                other, following = waiter[link], next_waiter[link]
                if fan_in[other] == NONE and state[other, ESTIMATE] > bound:
                    state[other, ESTIMATE] -= 1
                    if state[other, ESTIMATE] == bound:
                        queue[tail & ring] = other
                        tail += 1
                next_waiter[link] = state[merged, FIRST_WAITING]
                state[merged, FIRST_WAITING] = link
                link = following
        state[merged, NEWEST] = block
        for entry in range(child_offsets[block], child_offsets[block + 1]):
            queue[tail & ring] = child = children[entry]
            unsolved_parents[child] -= 1
            tail += unsolved_parents[child] == 0
    return order, fan_in, above, largest
