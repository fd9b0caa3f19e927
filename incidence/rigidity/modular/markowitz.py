"""Sparse Gaussian elimination that picks each pivot to cause little fill.

Rows and columns are both "lines": row r is line r, and column c is line n_rows + c. Rows keep
their entries in a pool. Columns keep linked lists of rows, in which stale links are allowed.
Lines wait in buckets by their number of entries. A pivot's row stays in the pool as a row of U and
its column is added as a column of L, both scaled by −1/pivot.
"""

import math

import numpy as np

from incidence.rigidity.modular.field import Residues, add_multiple, add_product, inverse
from pebblegame.arrays import Ints
from pebblegame.jit import kernel, wide

# The fields of a line. A live column's START is its first link. A row is SEEN once postponed.
COUNT, START, ROOM, BUCKET, BEFORE, AFTER, MARK, SEEN = range(8)
# The fields of the state.
POOL_END, LINKS_END, N_PIVOTS, LIVE_ROWS, LIVE_COLUMNS, WANTED, N_FIRST = range(7)
# Why `eliminate` returned.
FINISHED, PAUSED, NEEDS_ROOM = range(3)

NONE = -1
# Lines with more entries than this share a bucket for each power of two.
LONG = 1000
N_BUCKETS = LONG + 32
# One sparse update costs about as much as this many dense ones.
SPARSE_COST = 40
# A pivot that rewrites this many times the entries that it changes waits for others.
LOPSIDED = 64
# Rows that outnumber their columns by this factor are likely to determine some of them.
CROWDED = 1.05


@kernel
def _refile(lines: Ints, heads: Ints, state: Ints, line: int, side: int, count: int) -> None:
    """Move a line to the bucket for `count` entries; with none it leaves the buckets."""
    old = lines[line, BUCKET]
    new = count if count < LONG else LONG + int(math.log2(count / LONG))
    if old == new:
        return
    lines[line, BUCKET] = new
    state[LIVE_ROWS + side] += (new > 0) - (old > 0)
    if old > 0:
        before, after = lines[line, BEFORE], lines[line, AFTER]
        if before == NONE:
            heads[side, old] = after
        else:
            lines[before, AFTER] = after
        if after != NONE:
            lines[after, BEFORE] = before
    if new > 0:
        after = heads[side, new]
        lines[line, BEFORE], lines[line, AFTER] = NONE, after
        heads[side, new] = line
        if after != NONE:
            lines[after, BEFORE] = line


@kernel
def _place_of(lines: Ints, indices: Ints, row: int, column: int) -> int:
    for place in range(lines[row, START], lines[row, START] + lines[row, COUNT]):
        if indices[place] == column:
            return place
    return NONE


@kernel
def load(n_rows: int, lines: Ints, heads: Ints, indices: Ints, links: Ints, state: Ints) -> None:
    """Build the columns and buckets from the rows in the pool."""
    for row in range(n_rows):
        for place in range(lines[row, START], lines[row, START] + lines[row, COUNT]):
            column = indices[place]
            links[place, 0], links[place, 1] = row, lines[column, START]
            lines[column, START] = place
            lines[column, COUNT] += 1
    for line in range(len(lines)):
        _refile(lines, heads, state, line, wide(line >= n_rows), wide(lines[line, COUNT]))


@kernel
def crowded_rows(lines: Ints, indices: Ints, links: Ints, column: int, found: Ints) -> int:
    """List the rows around a column until they well outnumber their columns; 0 if they do not."""
    seen = np.zeros(len(lines), np.bool_)
    queue, n_found = [column], 0
    seen[column] = True
    for reached in queue:
        link = lines[reached, START]
        while link != NONE:
            row, link = links[link, 0], links[link, 1]
            if seen[row]:
                continue
            if n_found == len(found):
                return 0
            seen[row], found[n_found] = True, row
            n_found += 1
            for place in range(lines[row, START], lines[row, START] + lines[row, COUNT]):
                if not seen[indices[place]]:
                    seen[indices[place]] = True
                    queue.append(wide(indices[place]))
        if n_found > CROWDED * len(queue):
            return n_found
    return 0


@kernel
def _shortest_column(lines: Ints, indices: Ints, row: int) -> int:
    column = wide(indices[lines[row, START]])
    for place in range(lines[row, START], lines[row, START] + lines[row, COUNT]):
        if lines[indices[place], COUNT] < lines[column, COUNT]:
            column = wide(indices[place])
    return column


@kernel
def _choose(lines: Ints, heads: Ints, indices: Ints, links: Ints) -> tuple[int, int, int]:
    """The cheaper of the best pivots in a shortest row and in a shortest column, and its cost."""
    bucket = 1
    while heads[0, bucket] == NONE:
        bucket += 1
    row = wide(heads[0, bucket])
    column = _shortest_column(lines, indices, row)
    least = lines[row, COUNT] - 1
    cost = least * (lines[column, COUNT] - 1)
    bucket = 1
    while heads[1, bucket] == NONE:
        bucket += 1
    rival = wide(heads[1, bucket])
    link, previous = lines[rival, START], NONE
    while link != NONE and cost > least * (lines[rival, COUNT] - 1):
        other = wide(links[link, 0])
        rival_cost = (lines[other, COUNT] - 1) * (lines[rival, COUNT] - 1)
        if lines[other, BUCKET] <= 0 or (
            rival_cost < cost and _place_of(lines, indices, other, rival) == NONE
        ):
            if previous == NONE:
                lines[rival, START] = links[link, 1]
            else:
                links[previous, 1] = links[link, 1]
        else:
            previous = link
            if rival_cost < cost:
                row, column, cost = other, rival, rival_cost
        link = links[link, 1]
    return row, column, cost


@kernel
def _update(
    lines: Ints,
    indices: Ints,
    values: Residues,
    links: Ints,
    state: Ints,
    target: int,
    factor: float,
    source: int,
    prime: float,
) -> None:
    """Add `factor` times the pivot row `source`, whose columns are marked, to row `target`."""
    start = end = wide(lines[target, START])
    length = lines[target, COUNT]
    if length + lines[source, COUNT] > lines[target, ROOM]:
        lines[target, ROOM] = (length + lines[source, COUNT]) * 3 // 2
        lines[target, START] = end = state[POOL_END]
        state[POOL_END] += lines[target, ROOM]
    for place in range(start, start + length):
        column, value = indices[place], values[place]
        if lines[column, MARK] != NONE:
            lines[column, SEEN] = 1
            value = add_product(value, factor, values[lines[column, MARK]], prime)
            lines[column, COUNT] -= value == 0
        indices[end], values[end] = column, value
        end += value != 0
    for place in range(lines[source, START], lines[source, START] + lines[source, COUNT]):
        column = indices[place]
        if not lines[column, SEEN]:
            indices[end], values[end] = column, add_product(0.0, factor, values[place], prime)
            end += 1
            link = state[LINKS_END]
            state[LINKS_END] += 1
            links[link, 0], links[link, 1] = target, lines[column, START]
            lines[column, START] = link
            lines[column, COUNT] += 1
        lines[column, SEEN] = 0
    lines[target, COUNT] = end - lines[target, START]


@kernel
def _take(lines: Ints, indices: Ints, values: Residues, row: int, column: int) -> float:
    """Remove an entry from its row and return it, or 0 if it is not there."""
    place = _place_of(lines, indices, row, column)
    if place == NONE:
        return 0.0
    value = float(values[place])
    lines[row, COUNT] -= 1
    last = lines[row, START] + lines[row, COUNT]
    indices[place], values[place] = indices[last], values[last]
    return value


@kernel
def eliminate(
    lines: Ints,
    heads: Ints,
    indices: Ints,
    values: Residues,
    links: Ints,
    pivots: Ints,
    first_rows: Ints,
    state: Ints,
    prime: float,
    budget: int,
) -> int:
    """Pivot until what is left is better treated as dense, or `budget` updates are spent."""
    rows_side, columns_side, none = wide(0), wide(1), wide(0)
    while state[LIVE_ROWS] and budget > 0:
        if state[N_FIRST] < len(first_rows):
            row = wide(first_rows[state[N_FIRST]])
            if lines[row, BUCKET] <= 0:
                state[N_FIRST] += 1
                continue
            column = _shortest_column(lines, indices, row)
            cost = (lines[row, COUNT] - 1) * (lines[column, COUNT] - 1)
        else:
            row, column, cost = _choose(lines, heads, indices, links)
        if SPARSE_COST * cost > state[LIVE_ROWS] * state[LIVE_COLUMNS]:
            return FINISHED
        wanted, link = 0, lines[column, START]
        while link != NONE:
            if lines[links[link, 0], BUCKET] > 0:
                wanted += 2 * (lines[links[link, 0], COUNT] + lines[row, COUNT])
            link = links[link, 1]
        if wanted > LOPSIDED * (cost + lines[row, COUNT]) and not lines[row, SEEN]:
            # Or else one ever longer row would be carried round a flexible ring, in quadratic time.
            lines[row, SEEN] = 1
            _refile(lines, heads, state, row, rows_side, wanted // LOPSIDED)
            continue
        state[WANTED] = wanted
        if state[POOL_END] + wanted > len(indices) or state[LINKS_END] + wanted > len(links):
            return NEEDS_ROOM
        budget -= wanted + 50

        _refile(lines, heads, state, row, rows_side, none)
        _refile(lines, heads, state, column, columns_side, none)
        scale = -inverse(_take(lines, indices, values, row, column), prime)
        first, last = lines[row, START], lines[row, START] + lines[row, COUNT]
        for place in range(first, last):
            values[place] = add_product(0.0, scale, values[place], prime)
            lines[indices[place], MARK] = place
            lines[indices[place], COUNT] -= 1
        link = lines[column, START]
        lines[column, START] = end = state[POOL_END]
        state[POOL_END] += lines[column, COUNT]
        while link != NONE:
            target = wide(links[link, 0])
            link = links[link, 1]
            if lines[target, BUCKET] > 0:
                factor = _take(lines, indices, values, target, column)
                if factor:
                    indices[end], values[end] = target, add_product(0.0, scale, factor, prime)
                    end += 1
                    _update(lines, indices, values, links, state, target, factor, row, prime)
                    _refile(lines, heads, state, target, rows_side, wide(lines[target, COUNT]))
        lines[column, COUNT] = end - lines[column, START]
        for place in range(first, last):
            other = wide(indices[place])
            lines[other, MARK] = NONE
            _refile(lines, heads, state, other, columns_side, wide(lines[other, COUNT]))
        pivots[state[N_PIVOTS], 0], pivots[state[N_PIVOTS], 1] = row, column
        state[N_PIVOTS] += 1
    return PAUSED if state[LIVE_ROWS] else FINISHED


@kernel
def unload(
    lines: Ints, indices: Ints, values: Residues, rows: Ints, columns: Ints, core: Residues
) -> None:
    """Copy the lines that are left into a dense matrix of zeros."""
    for column in range(len(columns)):
        lines[columns[column], MARK] = column
    for row in range(len(rows)):
        start = lines[rows[row], START]
        for place in range(start, start + lines[rows[row], COUNT]):
            core[row, lines[indices[place], MARK]] = values[place]


@kernel
def combine(
    starts: Ints,
    counts: Ints,
    indices: Ints,
    values: Residues,
    first_index: int,
    targets: Ints,
    vectors: Residues,
    results: Residues,
    prime: float,
) -> None:
    """From the last list of entries to the first: results[target] += Σ value · vectors[index]."""
    for turn in range(len(targets) - 1, -1, -1):
        result = results[targets[turn]]
        for place in range(starts[turn], starts[turn] + counts[turn]):
            add_multiple(result, values[place], vectors[indices[place] - first_index], prime)
