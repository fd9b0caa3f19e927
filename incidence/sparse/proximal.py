"""ISTA and FISTA: gradient steps, each followed by soft thresholding."""

import math
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from incidence.sparse.atoms import Atoms, prepare
from incidence.sparse.batches import (
    Block,
    Codes,
    Progress,
    Solver,
    emit,
    encode,
    fetch,
    is_abandoned,
    one_blas_thread,
)
from incidence.sparse.checks import Array
from incidence.sparse.gaps import gap_is_within, lasso_work, update_correlations
from incidence.sparse.rows import set_multiple
from incidence.sparse.simd import if_greater, lanes, load, muladd, store, total, zero
from pebblegame.jit import inlined, outer, wide

# The further rows of the work array `table`.
_THRESHOLD, _CODE, _DESCENDED, _FORMER = 2, 3, 4, 5
_LIKELY_ITERATIONS = 10_000


def proximal(
    signals: Array,
    rows: Array,
    alpha: float,
    rtol: float,
    max_iter: int,
    accelerated: bool,
    threads: int | None,
    progress: Progress | None,
) -> tuple[csr_array, Array]:
    """The LASSO codes, and the indices of the signals whose gap stayed above `rtol`."""
    most, likely = len(rows), min(max_iter, _LIKELY_ITERATIONS)
    atoms = prepare(rows, np.float64, len(signals), likely)
    with one_blas_thread():
        step = 1 / max(float(np.linalg.norm(atoms[0], 2)) ** 2, 1.0)
    settings = alpha, rtol, max_iter, step, accelerated
    new_work = partial(lasso_work, atoms, most, _FORMER + 1)
    solver = Solver(_solve_chunk, settings, new_work, most, likely * rows.size, max_iter / likely)
    return encode(signals, atoms, solver, threads, progress)


@outer
def _solve_chunk(
    chunk: Array,
    atoms: Atoms,
    alpha: float,
    rtol: float,
    max_iter: int,
    step: float,
    accelerated: bool,
    block: Block,
    work: tuple[Array, ...],
    codes: Codes,
) -> None:
    lengths = atoms[1]
    support, coefficients, table, _ = work
    for signal in range(len(chunk)):
        row = fetch(chunk, signal, atoms, block)
        norm = block[1][row]
        count, finished = wide(0), True
        if 0 < norm < math.inf:
            for state in (_CODE, _DESCENDED, _FORMER):
                set_multiple(table, state, 0.0, table, 1)
            for atom in range(len(lengths)):
                table[_THRESHOLD, atom] = step * (alpha / norm) / lengths[atom]
            pace = 1.0
            for iteration in range(max_iter + 1):
                atom = update_correlations(block, row, atoms, count, work)
                finished = gap_is_within(rtol, block, row, lengths, alpha / norm, atom, count, work)
                if finished or iteration == max_iter or is_abandoned(codes, signal):
                    break
                next_pace = (1 + math.sqrt(1 + 4 * pace * pace)) / 2 if accelerated else 1.0
                overshot = _advance(table, step, (pace - 1) / next_pace)
                pace = 1.0 if overshot else next_pace
                count = wide(0)
                for atom in range(len(lengths)):
                    support[count], coefficients[count] = atom, table[_CODE, atom]
                    count += table[_CODE, atom] != 0
        emit(codes, signal, norm, lengths, support, coefficients, count, finished)


@inlined
def _advance(table: Array, step: float, momentum: float) -> bool:
    """Take one step, and say whether it went against the momentum, which is then restarted."""
    against = zero(table)
    for start in range(0, table.shape[1], lanes(table)):
        code = load(table, (_CODE, start))
        # A gradient step is affine, so extrapolating after it needs no second gradient.
        descended = muladd(step, load(table, (0, start)), code)
        origin = muladd(momentum, code - load(table, (_FORMER, start)), code)
        point = muladd(momentum, descended - load(table, (_DESCENDED, start)), descended)
        bound = load(table, (_THRESHOLD, start))
        shrunk = if_greater(point, bound, point - bound, 0)
        shrunk = if_greater(0 - bound, point, point + bound, shrunk)
        against = muladd(origin - shrunk, shrunk - code, against)
        store(table, (_FORMER, start), code)
        store(table, (_DESCENDED, start), descended)
        store(table, (_CODE, start), shrunk)
    overshot: bool = total(against) > 0
    return overshot
