"""Grow the solved part of an overconstrained system by the smallest rigid pieces in reach.

From a seed, the best-attached vertices are opened one by one until their rows, with the solved
vertices' columns struck out, have full rank. All seeds are tried for a piece of 1 vertex before any
is tried for 2, then 4, and so on. Each level has an allowance of work that is linear in the input.
In d = 3 the counts decide, and pebbles take the place of the matrix.
"""

from typing import NamedTuple

import numpy as np

from drplan.planning.blocks import unsigned
from incidence.model import System
from incidence.rigidity.generic import GenericMatrix
from incidence.rigidity.modular.field import Residues, add_product
from incidence.rigidity.modular.matrix import Matrix
from pebblegame.arrays import Ints, Mask, offsets_of, row_sums
from pebblegame.jit import kernel, wide

# The levels, in the order of preference: the most vertices in a piece, and whether its seeds are
# all vertices or only those beside solved ones.
LEVELS = (
    (1, False), (2, False), (4, False), (8, False), (4, True), (8, True),
    (16, False), (16, True), (32, False), (32, True),
)  # fmt: skip
SIZE, ANYWHERE, ALLOWANCE, HEAD, TAIL = range(5)
LARGEST_PIECE, MAX_COLUMNS = LEVELS[-1][SIZE], 512
# A level's allowance for vain attempts: steps to begin with, and for each incidence solved.
FIRST_STEPS, STEPS_PER_SOLVED = 2_000_000, 64
STEPS_BETWEEN_PAUSES = 20_000_000
# How often growth starts, each time after a block that was too large for it.
GROWTH_ROUNDS = 3
# In d = 3, K5 is the least simple graph that is rigid by itself.
LEAST = 5
FREE = -1


class _Input(NamedTuple):
    offsets: Ints
    members: Ints
    star_offsets: Ints
    star_edges: Ints
    edge_rows: Ints  # where each hyperedge's rows start
    units: Ints  # how many of a hyperedge's rows are taken together
    row_offsets: Ints
    indices: Ints
    values: Residues
    prime: float  # 0 where pebbles decide
    k: int


class _State(NamedTuple):
    solved: Mask
    rows: Ints
    missing: Ints  # for each hyperedge, its vertices that are neither solved nor open
    supply: Ints  # for each vertex, the rows in which all others are solved
    slot: Ints  # an open vertex's place in `opened`, else −1
    pull: Residues  # how strongly a vertex is attached to the open ones
    opened: Ints
    frontier: Ints
    inside: Ints  # the hyperedges that the open vertices complete
    taken: Ints  # their rows in the echelon form
    echelon: Residues
    pivots: Ints
    heads: Ints  # for each open vertex's two pebbles, the other end of the row on it, or FREE
    trail: Ints  # the search for a free pebble: a vertex, and the step and pebble that led to it


def grow(
    source: System | GenericMatrix,
    units: Ints,
    solved: Mask,
    rows: Ints,
    most: int = LARGEST_PIECE,
    enough: int | None = None,
) -> None:
    """Mark more vertices as `solved`, `most` at a time, and write the `rows` that solve them.

    The `source` is a system in d = 3, and otherwise its matrix. Growth ends at `enough` vertices.
    """
    if isinstance(source, System):
        system = source
        matrix = Matrix(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0), 0, prime=0)
    else:
        system, matrix = source.system, source.matrix
    graph, k = system.hypergraph, system.d - 1
    counts = np.minimum(graph.weights, graph.sizes) * system.codimensions
    sizes = dict.fromkeys((min(size, most), anywhere) for size, anywhere in LEVELS)
    levels = np.array([(*level, 0, 0, 0) for level in sizes if level[SIZE] * k <= MAX_COLUMNS])
    if len(levels) == 0:
        return
    n, m, width = graph.n_vertices, graph.n_edges, levels[-1, SIZE] * k
    missing = row_sums(~solved[graph.members], graph.offsets)
    ready = counts * (missing == 1)
    supply = np.bincount(graph.members, ready[graph.owners], n).astype(np.int64)
    given = _Input(
        *unsigned(graph.offsets, graph.members), *unsigned(*graph.stars[:2]), offsets_of(counts),
        np.array(units), matrix.offsets, matrix.indices, matrix.values, float(matrix.prime), k,
    )  # fmt: skip
    state = _State(
        solved, rows, missing, supply, np.full(n, -1), np.zeros(n), np.empty(width, np.int64),
        np.empty(n, np.int64), np.empty(m, np.int64), np.empty(m, np.int64),
        np.empty((width + k, width)), np.empty(width + k, np.int64),
        np.empty(width, np.int64), np.empty((width, 2), np.int64),
    )  # fmt: skip
    shape = len(levels), n
    queues, queued = np.empty(shape, np.int32), np.zeros(shape, np.bool_)
    touching = (missing < graph.sizes)[graph.owners] & ~solved[graph.members]
    queued[0, graph.members[touching]] = True
    queued[levels[:, ANYWHERE] > 0] = ~solved
    for level, seeds in enumerate(map(np.flatnonzero, queued)):
        queues[level, : len(seeds)], levels[level, TAIL] = seeds, len(seeds)
    levels[:, ALLOWANCE] = FIRST_STEPS + len(graph.members) // 2
    # The counts rule out some levels. One that has no allowance only hands on its seeds.
    levels[levels[:, SIZE] < np.lcm(k, np.gcd.reduce(units)) // k, ALLOWANCE] = -(2**62)
    if k == 2 and graph.weights.max(initial=0) == 1:
        levels[(levels[:, ANYWHERE] > 0) & (levels[:, SIZE] < LEAST), TAIL] = 0
    wanted = n if enough is None else enough
    while wanted > 0:
        wanted = _grow(given, state, levels, queues, queued, wanted)


@kernel(inline="always")
def _enqueue(levels: Ints, queues: Ints, queued: Mask, level: int, seed: int) -> None:
    if not queued[level, seed]:
        queued[level, seed] = True
        queues[level, levels[level, TAIL] % queues.shape[1]] = seed
        levels[level, TAIL] += 1


# These kernels allocate nothing, so they need not count references to their many arrays.
@kernel(_nrt=False)
def _grow(
    given: _Input, state: _State, levels: Ints, queues: Ints, queued: Mask, wanted: int
) -> int:
    """Try seeds from each level's queue, a ring. At a pause, returns the vertices still wanted."""
    solved, missing, supply, opened = state.solved, state.missing, state.supply, state.opened
    offsets, members, edge_rows = given.offsets, given.members, given.edge_rows
    star_offsets, star_edges = given.star_offsets, given.star_edges
    steps = earned = 0
    while steps < STEPS_BETWEEN_PAUSES and wanted > 0:
        level = 0
        while levels[level, HEAD] == levels[level, TAIL] or (
            levels[level, ANYWHERE] and levels[level, ALLOWANCE] + earned < 0
        ):
            level += 1
            if level == len(levels):
                return 0
        seed = queues[level, levels[level, HEAD] % len(solved)]
        levels[level, HEAD] += 1
        queued[level, seed] = False
        if solved[seed]:
            continue
        n_solved, work = 0, 0
        if levels[level, ALLOWANCE] + earned >= 0 and (level or supply[seed] >= given.k):
            n_solved, work = _attempt(given, state, seed, levels[level, SIZE])
        steps += work + 1
        wanted -= n_solved
        if n_solved == 0:
            levels[level, ALLOWANCE] -= work
            for higher in range(level + 1, 0 if levels[level, ANYWHERE] else len(levels)):
                if not levels[higher, ANYWHERE]:
                    _enqueue(levels, queues, queued, higher, seed)
                    break
        for index in range(n_solved):
            vertex = opened[index]
            solved[vertex] = True
            for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
                edge = star_edges[entry]
                missing[edge] -= 1
                earned += STEPS_PER_SOLVED
                for place in range(offsets[edge], offsets[edge + 1]):
                    other = members[place]
                    if not solved[other]:
                        if missing[edge] == 1:
                            supply[other] += edge_rows[edge + 1] - edge_rows[edge]
                        _enqueue(levels, queues, queued, 0, wide(other))
    for level in range(len(levels)):
        levels[level, ALLOWANCE] += earned
    return wanted


@kernel(_nrt=False)
def _attempt(given: _Input, state: _State, seed: int, most: int) -> tuple[int, int]:
    """Open at most `most` vertices. Returns how many make a rigid piece, or 0, and the work."""
    missing, pull, slot, frontier = state.missing, state.pull, state.slot, state.frontier
    offsets, members, star_offsets = given.offsets, given.members, given.star_offsets
    n_open = n_frontier = n_inside = n_tried = n_rows = rank = work = wide(0)
    vertex = wide(seed)
    while vertex >= 0:
        slot[vertex], state.opened[n_open] = n_open, vertex
        state.heads[2 * n_open] = state.heads[2 * n_open + 1] = FREE
        n_open += 1
        for edge in given.star_edges[star_offsets[vertex] : star_offsets[vertex + 1]]:
            missing[edge] -= 1
            work += offsets[edge + 1] - offsets[edge]
            edge_rows = given.edge_rows[edge + 1] - given.edge_rows[edge]
            if missing[edge] == 0:
                # Those that tie open vertices together go first: a piece cannot do without them.
                ties = 0
                for other in members[offsets[edge] : offsets[edge + 1]]:
                    ties += slot[other] >= 0
                place = n_tried if ties > 1 else n_inside
                state.inside[n_inside] = state.inside[place]
                state.inside[place] = edge
                n_inside += 1
                n_rows += edge_rows
            elif n_open < most:
                for other in members[offsets[edge] : offsets[edge + 1]]:
                    if slot[other] < 0 and not state.solved[other]:
                        if pull[other] == 0:
                            frontier[n_frontier] = other
                            n_frontier += 1
                        pull[other] += edge_rows / missing[edge]
        while n_rows >= n_open * given.k > rank and n_tried < n_inside:
            before = rank
            if given.prime == 0:
                rank += _place_rows(given, state, state.inside[n_tried])
            else:
                rank = _add_rows(given, state, state.inside[n_tried], rank, n_open, most)
            state.taken[n_tried] = rank - before
            n_tried += 1
            work += rank * n_open
        vertex, best = -1, 0.0
        if rank < n_open * given.k and n_open < most:
            work += n_frontier
            for other in frontier[:n_frontier]:
                score = pull[other] + min(state.supply[other], given.k)
                if slot[other] < 0 and score > best:
                    vertex, best = wide(other), score
    for other in frontier[:n_frontier]:
        pull[other] = 0.0
    for vertex in state.opened[:n_open]:
        slot[vertex] = -1
        for edge in given.star_edges[star_offsets[vertex] : star_offsets[vertex + 1]]:
            missing[edge] += 1
    if rank < n_open * given.k:
        return 0, work
    for index in range(n_tried):
        state.rows[state.inside[index]] = state.taken[index]
    return n_open, work


@kernel(_nrt=False)
def _place_rows(given: _Input, state: _State, edge: int) -> int:
    """In d = 3, how many of the edge's rows get a pebble."""
    one = state.slot[given.members[given.offsets[edge]]]
    other = state.slot[given.members[given.offsets[edge + 1] - 1]]
    # A known line holds each open end like a loop.
    if one < 0 or other < 0:
        return _place(state, max(one, other), max(one, other))
    if given.edge_rows[edge + 1] - given.edge_rows[edge] > 1:
        return _place(state, one, one) + _place(state, other, other)
    return _place(state, one, other)


@kernel(_nrt=False)
def _place(state: _State, one: int, other: int) -> int:
    """Bring a free pebble to a row between two open vertices. 0 if there is none in reach."""
    heads, trail = state.heads, state.trail
    trail[0, 0], trail[0, 1], trail[1, 0], trail[1, 1] = one, FREE, other, FREE
    seen, step, end = 1 << one | 1 << other, 0, 1 + (one != other)
    while heads[2 * trail[step, 0]] != FREE and heads[2 * trail[step, 0] + 1] != FREE:
        for side in range(2):
            head = heads[2 * trail[step, 0] + side]
            if not seen >> head & 1:
                seen |= 1 << head
                trail[end, 0], trail[end, 1] = head, 2 * step + side
                end += 1
        step += 1
        if step == end:
            return 0
    pebble = 2 * trail[step, 0] + (heads[2 * trail[step, 0]] != FREE)
    while trail[step, 1] != FREE:
        step, side = trail[step, 1] // 2, trail[step, 1] % 2
        heads[pebble] = trail[step, 0]
        pebble = 2 * trail[step, 0] + side
    heads[pebble] = one + other - trail[step, 0]
    return 1


@kernel(_nrt=False)
def _add_rows(given: _Input, state: _State, edge: int, rank: int, n_open: int, most: int) -> int:
    """Add to the echelon form each unit of the hyperedge's rows that is independent of it."""
    k, prime, unit, width = given.k, given.prime, given.units[edge], n_open * given.k
    for first in range(given.edge_rows[edge], given.edge_rows[edge + 1], unit):
        added = 0
        while added < unit:
            row = state.echelon[rank + added]
            for column in range(most * k):
                row[column] = 0.0
            for entry in range(
                given.row_offsets[first + added], given.row_offsets[first + added + 1]
            ):
                slot = state.slot[given.indices[entry] // k]
                if slot >= 0:
                    row[slot * k + given.indices[entry] % k] = given.values[entry]
            for earlier in range(rank + added):
                # Cross-multiplying costs less than one inverse would.
                other = state.echelon[earlier]
                factor, scale = -row[state.pivots[earlier]], other[state.pivots[earlier]]
                if factor:
                    for column in range(width):
                        scaled = add_product(0.0, scale, row[column], prime)
                        row[column] = add_product(scaled, factor, other[column], prime)
            pivot = 0
            while pivot < width and row[pivot] == 0:
                pivot += 1
            if pivot == width:
                break
            state.pivots[rank + added] = pivot
            added += 1
        if added == unit:
            rank += unit
    return rank
