"""The inner loops of the bulk orientation: push–relabel on the hypergraph itself.

A vertex's height is a lower bound on the pebble shifts that would bring it a free pebble. A copy
without a tail goes to the lowest vertex of its hyperedge and, if that is full, turns another out.
"""

import numpy as np

from pebblegame.arrays import Ints
from pebblegame.jit import kernel

UNREACHABLE = 2**30


@kernel
def place_greedily(
    offsets: Ints,
    members: Ints,
    owners: Ints,
    star_offsets: Ints,
    star_edges: Ints,
    star_places: Ints,
    caps: Ints,
    k: int,
    unassigned: Ints,
    loads: Ints,
    free: Ints,
    held: Ints,
) -> None:
    """Let the vertices choose their copies, always the vertex with the fewest to spare next."""
    n_vertices = len(free)
    spare = np.empty(n_vertices, np.int32)
    for vertex in range(n_vertices):
        spare[vertex] = -k
    for place in range(len(members)):
        spare[members[place]] += min(unassigned[owners[place]], caps[owners[place]])
    forced = np.empty(n_vertices, np.int32)
    n_forced = 0
    for vertex in range(n_vertices):
        if spare[vertex] <= 0:
            forced[n_forced] = vertex
            n_forced += 1
    done = 0
    cursor = 0
    while cursor < n_vertices:
        if done < n_forced:
            vertex = forced[done]
            done += 1
            wanted = free[vertex]
        else:
            vertex = cursor
            wanted = free[vertex]
            cursor += 1
        for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
            if wanted == 0:
                break
            edge, own = star_edges[entry], star_places[entry]
            taken = min(wanted, unassigned[edge], caps[edge] - loads[own])
            if taken > 0:
                lost = min(unassigned[edge], caps[edge]) - min(unassigned[edge] - taken, caps[edge])
                unassigned[edge] -= taken
                loads[own] += taken
                wanted -= taken
                for _ in range(taken):
                    free[vertex] -= 1
                    held[vertex * k + free[vertex]] = own
                for place in range(offsets[edge], offsets[edge + 1]):
                    other = members[place]
                    if place != own and spare[other] > 0:
                        spare[other] -= lost
                        if spare[other] <= 0:
                            forced[n_forced] = other
                            n_forced += 1


@kernel
def measure_heights(
    offsets: Ints,
    members: Ints,
    star_offsets: Ints,
    star_edges: Ints,
    star_places: Ints,
    caps: Ints,
    loads: Ints,
    free: Ints,
    heights: Ints,
) -> None:
    """Exact heights, by a breadth-first search backwards from the free pebbles."""
    queue = np.empty(len(free) + 1, np.int32)
    end = 0
    for vertex in range(len(free)):
        heights[vertex] = 0 if free[vertex] else UNREACHABLE
        queue[end] = vertex
        end += free[vertex] > 0
    start = 0
    while start < end:
        vertex = queue[start]
        start += 1
        above = heights[vertex] + 1
        for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
            edge = star_edges[entry]
            if loads[star_places[entry]] < caps[edge]:
                for place in range(offsets[edge], offsets[edge + 1]):
                    tail = members[place]
                    new = (loads[place] > 0) & (heights[tail] == UNREACHABLE)
                    heights[tail] = above if new else heights[tail]
                    queue[end] = tail
                    end += new


@kernel
def push(
    offsets: Ints,
    members: Ints,
    owners: Ints,
    caps: Ints,
    k: int,
    unassigned: Ints,
    loads: Ints,
    free: Ints,
    held: Ints,
    heights: Ints,
    waiting: Ints,
    n_waiting: int,
    budget: int,
) -> int:
    """Place the waiting copies until `budget` steps are spent. Returns how many still wait."""
    while n_waiting and budget > 0:
        budget -= n_waiting + 4
        still = 0
        for turn in range(n_waiting):
            edge = waiting[turn]
            height, target = UNREACHABLE, -1
            for place in range(offsets[edge], offsets[edge + 1]):
                if heights[members[place]] < height and loads[place] < caps[edge]:
                    height, target = heights[members[place]], place
            if target < 0:
                continue
            vertex = members[target]
            if free[vertex]:
                free[vertex] -= 1
                held[vertex * k + free[vertex]] = target
                loads[target] += 1
                unassigned[edge] -= 1
                continue
            lowest, victim = UNREACHABLE, -1
            for slot in range(vertex * k, vertex * k + k):
                other = owners[held[slot]]
                for place in range(offsets[other], offsets[other + 1]):
                    has_room = place != held[slot] and loads[place] < caps[other]
                    if has_room and heights[members[place]] < lowest:
                        lowest, victim = heights[members[place]], slot
            if lowest < height:
                loads[target] += 1
                unassigned[edge] -= 1
                edge = owners[held[victim]]
                loads[held[victim]] -= 1
                unassigned[edge] += 1
                held[victim] = target
            else:
                heights[vertex] = min(lowest + 1, UNREACHABLE)
            waiting[still] = edge
            still += 1
        n_waiting = still
    return n_waiting
