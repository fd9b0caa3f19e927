"""Linear passes over a graph whose vertices have two unknowns and whose edges give one row a pin.

`block_of` is −1 for a vertex that is not solved yet. The time goes to cache misses, so the passes
read plain lists of neighbours, in which a doubly pinned edge stands twice in a row.
"""

import numpy as np

from drplan.planning.blocks import filled
from drplan.planning.schedule import find
from pebblegame.arrays import Ints, Mask
from pebblegame.jit import kernel, prefetch, wide
from pebblegame.push_relabel import LOOKAHEAD

GONE = 2**30
SOLVED, OUTSIDE = -1, -GONE
# Two paths from a vertex meet once for each 4-cycle through it, and twice for each triangle.
TANGLE, MOST_STEPS_FROM_ONE = 3, 1000


@kernel
def adjacency(offsets: Ints, members: Ints, weights: Ints, n_vertices: int) -> tuple[Ints, Ints]:
    """Offsets by vertex, and under them its neighbours."""
    starts = filled(n_vertices + 2, 0)
    for edge in range(len(weights)):
        if offsets[edge + 1] - offsets[edge] == 2:
            starts[members[offsets[edge]] + 2] += min(weights[edge], 2)
            starts[members[offsets[edge] + 1] + 2] += min(weights[edge], 2)
    for vertex in range(2, n_vertices + 2):
        starts[vertex] += starts[vertex - 1]
    neighbours = np.empty(starts[n_vertices + 1], np.int32)
    for edge in range(len(weights)):
        if offsets[edge + 1] - offsets[edge] == 2:
            first, second = members[offsets[edge]], members[offsets[edge] + 1]
            here, there = starts[first + 1], starts[second + 1]
            last = min(weights[edge], 2) - 1
            neighbours[here] = neighbours[here + last] = second
            neighbours[there] = neighbours[there + last] = first
            starts[first + 1], starts[second + 1] = here + last + 1, there + last + 1
    return starts[: n_vertices + 1], neighbours


@kernel
def percolate(starts: Ints, neighbours: Ints, block_of: Ints, n_blocks: int) -> int:
    """Make a block of each vertex with two solved neighbours, in turn. Returns the new count."""
    queue, lacking = np.empty(len(block_of) + 1, np.int32), np.empty(len(block_of), np.int32)
    end = 0
    for vertex in range(len(block_of)):
        lacking[vertex] = 2 * (block_of[vertex] < 0)
        queue[end] = vertex
        end += block_of[vertex] >= 0
    head, n_given = 0, end
    while head < end:
        if head + 2 * LOOKAHEAD < end:
            prefetch(starts, queue[head + 2 * LOOKAHEAD])
            prefetch(neighbours, starts[queue[head + LOOKAHEAD]])
        vertex, previous = queue[head], -1
        head += 1
        for entry in range(starts[vertex], starts[vertex + 1]):
            other = neighbours[entry]
            if other != previous:
                lacking[other] -= 1
                queue[end] = previous = other
                end += lacking[other] == 0
    for place in range(n_given, end):
        block_of[queue[place]] = n_blocks + place - n_given
    return n_blocks + end - n_given


@kernel
def hang(offsets: Ints, members: Ints, block_of: Ints, free: Ints, loads: Ints) -> None:
    """Spend each solved vertex's `free` pebbles on edges to earlier blocks."""
    for edge in range(len(offsets) - 1):
        one, other = block_of[members[offsets[edge]]], block_of[members[offsets[edge + 1] - 1]]
        place = offsets[edge] + (one < other)
        vertex = members[place]
        load = (one != other) & (one | other >= 0) & (free[vertex] > 0)
        free[vertex] -= load
        loads[place] += load


@kernel
def peel(starts: Ints, neighbours: Ints, block_of: Ints) -> tuple[Ints, Ints]:
    """Remove an unsolved vertex of least degree, again and again.

    Returns the vertices, the last to go first, and the rows that each took with it.
    """
    degree = filled(len(block_of), GONE)
    n_left = most = 0
    is_any_solved = False
    for block in block_of:
        is_any_solved |= block >= 0
    for vertex in range(len(block_of)):
        if block_of[vertex] < 0:
            degree[vertex] = starts[vertex + 1] - starts[vertex]
            for entry in range(starts[vertex], starts[vertex + is_any_solved]):
                # A second pin on an edge to a solved vertex adds nothing.
                is_second = entry > starts[vertex] and neighbours[entry - 1] == neighbours[entry]
                degree[vertex] -= is_second and block_of[neighbours[entry]] >= 0
            n_left += 1
            most = max(most, degree[vertex])
    # A stack of vertices for each degree. An entry is stale once the degree has fallen.
    tops = filled(most + 2, -1)
    entries = np.empty((n_left + len(neighbours) // 2 + 1, 2), np.int32)
    n_entries = 0
    for vertex in range(len(block_of)):
        if block_of[vertex] < 0:
            entries[n_entries, 0], entries[n_entries, 1] = vertex, tops[degree[vertex]]
            tops[degree[vertex]] = n_entries
            n_entries += 1
    order, rows, least = np.empty(n_left, np.int32), np.empty(n_left, np.int32), 0
    while n_left:
        if tops[least] < 0:
            least += 1
            continue
        vertex, tops[least] = entries[tops[least], 0], entries[tops[least], 1]
        if degree[vertex] != least:
            continue
        n_left -= 1
        order[n_left], rows[n_left], degree[vertex] = vertex, least, GONE
        for entry in range(starts[vertex], starts[vertex + 1]):
            other = neighbours[entry]
            prefetch(neighbours, starts[other])
            degree[other] -= 1
            # Vertices that are gone land on a last stack, which is never read.
            stack = min(degree[other], most + 1)
            entries[n_entries, 0], entries[n_entries, 1] = other, tops[stack]
            tops[stack] = n_entries
            n_entries += stack <= most
            least = min(least, stack)
    return order, rows


@kernel
def unsolved_components(offsets: Ints, members: Ints, block_of: Ints) -> Ints:
    """For each vertex, the least one that it reaches through unsolved vertices."""
    leader = filled(len(block_of), 0)
    for vertex in range(len(block_of)):
        leader[vertex] = vertex
    for edge in range(len(offsets) - 1):
        first, second = wide(members[offsets[edge]]), wide(members[offsets[edge + 1] - 1])
        if block_of[first] < 0 and block_of[second] < 0:
            one, other = find(leader, first), find(leader, second)
            leader[max(one, other)] = min(one, other)
    for vertex in range(len(block_of)):
        leader[vertex] = leader[leader[vertex]]
    return leader


@kernel
def dense_cores(rows: Ints, groups: Ints, n_groups: int) -> Mask:
    """Of each group of `peel`'s vertices, the shortest start with two rows each, or else all."""
    surplus, chosen = filled(n_groups, 0), np.empty(len(rows), np.bool_)
    is_full = filled(n_groups, 0)
    for place in range(len(rows)):
        group = groups[place]
        chosen[place] = not is_full[group]
        surplus[group] += rows[place] - 2
        is_full[group] |= surplus[group] >= 0
    return chosen


@kernel
def share_in_tangles(starts: Ints, neighbours: Ints, block_of: Ints, sample: Ints) -> float:
    """The share of the sample with a solved vertex, or several cycles, within two steps."""
    seen_from = filled(len(block_of), -1)
    count = 0
    for vertex in sample:
        steps = meetings = 0
        for near in neighbours[starts[vertex] : starts[vertex + 1]]:
            steps += starts[near + 1] - starts[near]
            if steps > MOST_STEPS_FROM_ONE:
                meetings = TANGLE
                break
            for far in neighbours[starts[near] : starts[near + 1]]:
                # The way back stands for the neighbour itself.
                reached = near if far == vertex else far
                meetings += (seen_from[reached] == vertex) + TANGLE * (block_of[reached] >= 0)
                seen_from[reached] = vertex
        count += meetings >= TANGLE
    return count / len(sample)


@kernel
def contracted(
    offsets: Ints, members: Ints, rows: Ints, number: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """The edges on vertices that have a `number` or are `SOLVED`, less the solved ends.

    Returns their offsets, members and rows, and the place in `members` that each member came from.
    """
    new_offsets, new_rows = np.empty(len(offsets), np.int32), np.empty(len(rows), np.int64)
    new_members, places = np.empty(len(members), np.int32), np.empty(len(members), np.int32)
    n_edges = end = new_offsets[0] = 0
    for edge in range(len(rows)):
        one, other = number[members[offsets[edge]]], number[members[offsets[edge + 1] - 1]]
        # Both ends are at least SOLVED and one is more, in one test that is seldom mispredicted.
        if one + other > 2 * SOLVED and rows[edge]:
            for place in range(offsets[edge], offsets[edge + 1]):
                if number[members[place]] != SOLVED:
                    new_members[end], places[end] = number[members[place]], place
                    end += 1
            new_offsets[n_edges + 1], new_rows[n_edges] = end, rows[edge]
            n_edges += 1
    return new_offsets[: n_edges + 1], new_members[:end], new_rows[:n_edges], places[:end]
