"""The inner loops of the bulk orientation: push–relabel on the hypergraph itself.

A vertex's height is a lower bound on the pebble shifts that would bring it a free pebble. A copy
without a tail goes to the lowest vertex of its hyperedge and, if that is full, turns another out.

The time goes to cache misses. So all that is known of a place, one vertex of one hyperedge, is in
one row of `table`; a hyperedge's rows form a ring; and any of its places stands for a hyperedge.
"""

import numpy as np

from pebblegame.arrays import Ints
from pebblegame.jit import kernel, prefetch

VERTEX, LOAD, CAP, NEXT = range(4)
UNREACHABLE = 2**30
LOOKAHEAD = 8


@kernel
def place_greedily(
    offsets: Ints,
    members: Ints,
    demands: Ints,
    caps: Ints,
    k: int,
    table: Ints,
    free: Ints,
    held: Ints,
    waiting: Ints,
) -> int:
    """Give each copy to the vertex with the fewest later offers for each free pebble.

    Fills `table`, lists the copies that found no pebble in `waiting`, and returns their number.
    """
    offers = np.empty(len(free), np.int64)
    for vertex in range(len(free)):
        offers[vertex] = 0
    for edge in range(len(caps)):
        for place in range(offsets[edge], offsets[edge + 1]):
            table[place, VERTEX], table[place, LOAD] = members[place], 0
            table[place, CAP], table[place, NEXT] = caps[edge], place + 1
            offers[members[place]] += min(demands[edge], caps[edge])
        table[offsets[edge + 1] - 1, NEXT] = offsets[edge]
    n_waiting = 0
    for edge in range(len(caps)):
        for place in range(offsets[edge], offsets[edge + 1]):
            soon = members[min(place + 2 * LOOKAHEAD, len(members) - 1)]
            prefetch(offers, soon)
            prefetch(free, soon)
            prefetch(held, soon * k)
            offers[members[place]] -= min(demands[edge], caps[edge])
        for _ in range(demands[edge]):
            best, least = 0, np.inf
            for place in range(offsets[edge], offsets[edge + 1]):
                score = (offers[members[place]] + 0.5) / (free[members[place]] + 1e-20)
                if score < least and table[place, LOAD] < caps[edge]:
                    best, least = place, score
            vertex = members[best]
            if free[vertex]:
                free[vertex] -= 1
                held[vertex * k + free[vertex]] = best
                table[best, LOAD] += 1
            else:
                waiting[n_waiting] = best
                n_waiting += 1
    return n_waiting


@kernel
def measure_heights(
    star_offsets: Ints, star_places: Ints, table: Ints, free: Ints, heights: Ints
) -> None:
    """Exact heights, by a breadth-first search backwards from the free pebbles."""
    queue = np.empty(len(free) + 1, np.int32)
    start = end = 0
    for vertex in range(len(free)):
        heights[vertex] = 0 if free[vertex] else UNREACHABLE
        queue[end] = vertex
        end += free[vertex] > 0
    while start < end:
        if start + 3 * LOOKAHEAD < end:
            prefetch(star_offsets, queue[start + 3 * LOOKAHEAD])
            prefetch(star_places, star_offsets[queue[start + 2 * LOOKAHEAD]])
            soon = queue[start + LOOKAHEAD]
            for entry in range(star_offsets[soon], star_offsets[soon + 1]):
                prefetch(table, star_places[entry])
        vertex = queue[start]
        start += 1
        above = heights[vertex] + 1
        for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
            own = star_places[entry]
            has_room = table[own, LOAD] < table[own, CAP]
            place = table[own, NEXT]
            while place != own:
                tail = table[place, VERTEX]
                is_new = has_room & (table[place, LOAD] > 0) & (heights[tail] == UNREACHABLE)
                heights[tail] += (above - UNREACHABLE) * is_new
                queue[end] = tail
                end += is_new
                place = table[place, NEXT]


@kernel(inline="always")
def _lowest(table: Ints, heights: Ints, first: int, stop: int) -> tuple[int, int]:
    """The least height with room from place `first` round to `stop`, and the place that has it."""
    least, lowest, place = UNREACHABLE, first, first
    while place != stop:
        has_room = table[place, LOAD] < table[place, CAP]
        height = heights[table[place, VERTEX]] if has_room else UNREACHABLE
        lowest = place if height < least else lowest
        least = min(least, height)
        place = table[place, NEXT]
    return least, lowest


@kernel
def push(
    table: Ints,
    k: int,
    free: Ints,
    held: Ints,
    heights: Ints,
    waiting: Ints,
    n_waiting: int,
    budget: int,
    patience: int,
) -> int:
    """Move the waiting copies for `budget` steps, or until `patience` steps have placed none.

    Returns how many still wait. Those that can reach no pebble are dropped.
    """
    idle = 0
    while n_waiting and budget > 0 and idle < patience:
        budget -= n_waiting
        idle += n_waiting
        n_hopeful = 0
        for turn in range(n_waiting):
            own = waiting[turn]
            height, target = _lowest(table, heights, table[own, NEXT], own)
            if table[own, LOAD] < table[own, CAP] and heights[table[own, VERTEX]] < height:
                height, target = heights[table[own, VERTEX]], own
            prefetch(held, table[target, VERTEX] * k)
            waiting[n_hopeful] = target
            n_hopeful += height < UNREACHABLE
        n_waiting = 0
        for turn in range(n_hopeful):
            soon = table[waiting[min(turn + LOOKAHEAD, n_hopeful - 1)], VERTEX]
            for slot in range(soon * k + free[soon], soon * k + k):
                prefetch(table, held[slot])
            place = waiting[turn]
            vertex = table[place, VERTEX]
            # An earlier copy of the same hyperedge may have filled the place.
            if table[place, LOAD] < table[place, CAP]:
                if free[vertex]:
                    free[vertex] -= 1
                    held[vertex * k + free[vertex]] = place
                    table[place, LOAD] += 1
                    idle = 0
                    continue
                least, second, victim = UNREACHABLE, UNREACHABLE, 0
                for slot in range(vertex * k, vertex * k + k):
                    height, _ = _lowest(table, heights, table[held[slot], NEXT], held[slot])
                    victim = slot if height < least else victim
                    second, least = min(second, max(least, height)), min(least, height)
                elsewhere, _ = _lowest(table, heights, table[place, NEXT], place)
                if least < elsewhere:
                    table[place, LOAD] += 1
                    held[victim], place = place, held[victim]
                    table[place, LOAD] -= 1
                    least = min(second, elsewhere)
                heights[vertex] = min(least + 1, UNREACHABLE)
            waiting[n_waiting] = place
            n_waiting += 1
    return n_waiting
