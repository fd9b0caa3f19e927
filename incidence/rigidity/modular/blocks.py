"""Choosing whole blocks of rows that together are a basis.

With blocks of three rows or more this is NP-hard, so the search has a budget.
"""

from dataclasses import dataclass

import numpy as np

from incidence.rigidity.modular.dense import eliminate_rows
from incidence.rigidity.modular.field import Residues
from pebblegame.arrays import Ints, Mask, offsets_of
from pebblegame.jit import kernel

# Budgets in multiplications: for a first exhaustive search, for a second, and for exchanges.
PROBE_WORK = 10**8
EXHAUSTIVE_WORK = 2 * 10**9
EXCHANGE_WORK = 10**10
WORK_BETWEEN_PAUSES = 5 * 10**8
MAX_EXCHANGES, MAX_FRUITLESS_EXCHANGES = 2000, 100
# The fixed cost of trying a block, in multiplications.
OVERHEAD = 1000

POSITION, DEPTH, RANK, WORK = range(4)


@dataclass(frozen=True)
class Selection:
    """Independent blocks. `is_basis` is False if no choice is one, and None if none was found."""

    chosen: Mask
    is_basis: bool | None


@kernel
def _descend(
    vectors: Residues,
    starts: Ints,
    sizes: Ints,
    rows_from: Ints,
    backtrack: bool,
    echelon: Residues,
    rows: Ints,
    columns: Ints,
    stack: Ints,
    gains: Ints,
    state: Ints,
    prime: float,
    work: int,
) -> bool:
    """Take each block that stays independent; with `backtrack`, go on through all choices.

    Returns whether the search is over. If not, it paused after `work`, and goes on from `state`.
    """
    dimension, pause = len(columns), state[WORK] + work
    while state[RANK] < dimension:
        if state[WORK] > pause:
            return False
        block, rank = state[POSITION], state[RANK]
        if block == len(sizes) or (backtrack and rank + rows_from[block] < dimension):
            if not backtrack or state[DEPTH] == 0:
                break
            state[DEPTH] -= 1
            block = stack[state[DEPTH]]
            state[RANK] -= sizes[block]
        else:
            for row in range(sizes[block]):
                for column in range(dimension):
                    echelon[rank + row, column] = vectors[starts[block] + row, columns[column]]
            stop = rank + sizes[block]
            gains[block] = eliminate_rows(echelon, rank, stop, rank, rows, columns, prime) - rank
            state[WORK] += sizes[block] * (rank + 1) * dimension + OVERHEAD
            if gains[block] == sizes[block]:
                stack[state[DEPTH]] = block
                state[DEPTH] += 1
                state[RANK] = stop
        state[POSITION] = block + 1
    return True


@dataclass(frozen=True)
class _Pass:
    chosen: Ints
    partly_new: Ints
    rank: int
    work: int
    finished: bool


def _run(
    vectors: Residues, sizes: Ints, order: Ints, prime: int, exhaustive_work: int = 0
) -> _Pass:
    dimension, ordered = vectors.shape[1], sizes[order]
    echelon = np.zeros((dimension + int(sizes.max(initial=0)), dimension))
    rows, columns = np.arange(len(echelon)), np.arange(dimension)
    stack, gains = np.zeros((2, len(order)), np.int64)
    starts, rows_from = offsets_of(sizes)[order], ordered.sum() - offsets_of(ordered)
    state, finished = np.zeros(4, np.int64), False
    while not finished and not 0 < exhaustive_work < state[WORK]:
        finished = _descend(
            vectors, starts, ordered, rows_from, exhaustive_work > 0,
            echelon, rows, columns, stack, gains, state, float(prime),
            min(exhaustive_work or WORK_BETWEEN_PAUSES, WORK_BETWEEN_PAUSES),
        )  # fmt: skip
    partly_new = order[(gains > 0) & (gains < ordered)]
    chosen = order[stack[: state[DEPTH]]]
    return _Pass(chosen, partly_new, int(state[RANK]), int(state[WORK]), finished)


def sums_to(sizes: Ints, total: int) -> bool:
    """Whether some of the sizes add up to the total."""
    reachable = 1
    for size, left in zip(*np.unique(sizes, return_counts=True), strict=True):
        bundle = 1
        while left:
            bundle = min(bundle, int(left))
            reachable = (reachable | reachable << int(size) * bundle) & ((2 << total) - 1)
            left, bundle = left - bundle, 2 * bundle
    return bool(reachable >> total)


def choose_blocks(
    vectors: Residues, sizes: Ints, prime: int, rng: np.random.Generator, thorough: bool = True
) -> Selection:
    """Blocks of consecutive rows that are a basis, or else as many independent ones as were found.

    It chooses greedily in the given order. If `thorough`, it then exchanges blocks and tries all
    choices.
    """
    dimension, everything = vectors.shape[1], np.arange(len(sizes))
    best = _run(vectors, sizes, everything, prime)
    is_basis = None if sums_to(sizes, dimension) else False
    if thorough and is_basis is None and best.rank < dimension:
        complete = _run(vectors, sizes, everything, prime, PROBE_WORK)
        if not complete.finished:
            is_hopeful = _may_finish(complete, best, len(sizes))
            best = _exchange(vectors, sizes, best, prime, rng)
            if is_hopeful and best.rank < dimension:
                complete = _run(vectors, sizes, rng.permutation(everything), prime, EXHAUSTIVE_WORK)
        best = complete if complete.rank == dimension else best
        is_basis = False if complete.finished else None
    return Selection(np.isin(everything, best.chosen), best.rank == dimension or is_basis)


def _may_finish(probe: _Pass, greedy: _Pass, n_blocks: int) -> bool:
    """Whether all choices could be tried, going by the first blocks that the probe got through."""
    if not len(probe.chosen):
        return True
    # Early blocks have the most choices after them, and a block is in this share of all choices.
    share = int(probe.chosen[0] - greedy.chosen[0] + 1) * (len(probe.chosen) + 1) / n_blocks
    return probe.work < share * EXHAUSTIVE_WORK


def _exchange(
    vectors: Residues, sizes: Ints, best: _Pass, prime: int, rng: np.random.Generator
) -> _Pass:
    """Put a block that was only partly new first, and keep the result unless it is worse."""
    work = fruitless = 0
    for _ in range(MAX_EXCHANGES):
        is_stuck = fruitless > MAX_FRUITLESS_EXCHANGES + 4 * len(best.chosen)
        if best.rank == vectors.shape[1] or work > EXCHANGE_WORK or is_stuck:
            break
        if not len(best.partly_new):
            break
        newcomer = rng.choice(best.partly_new, 1)
        ahead = np.concatenate([newcomer, rng.permutation(best.chosen)])
        rest = rng.permutation(np.setdiff1d(np.arange(len(sizes)), ahead))
        trial = _run(vectors, sizes, np.concatenate([ahead, rest]), prime)
        work, fruitless = work + trial.work, 0 if trial.rank > best.rank else fruitless + 1
        best = trial if trial.rank >= best.rank else best
    return best
