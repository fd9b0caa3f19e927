"""ISTA and FISTA: gradient steps, each followed by soft thresholding."""

import math

import numpy as np
from scipy.sparse import csr_array

from incidence.sparse.atoms import Atoms, prepare
from incidence.sparse.batches import Block, Codes, Progress, emit, encode, fetch, one_blas_thread
from incidence.sparse.checks import Array
from incidence.sparse.gaps import gap_is_within, lasso_work, update_correlations
from incidence.sparse.rows import inlined, outer, set_multiple
from incidence.sparse.simd import if_greater, lanes, load, muladd, store, total, zero

# The further rows of the work array `wide`.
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

    def solve(chunk: Array, block: Block, codes: Codes) -> None:
        work = lasso_work(atoms, most, _FORMER + 1)
        _solve_chunk(chunk, atoms, alpha, rtol, max_iter, step, accelerated, block, work, codes)

    operations = likely * rows.size // 16
    return encode(
        signals, atoms, solve, most=most, operations=operations, threads=threads, progress=progress
    )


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
    support, coefficients, wide, _ = work
    for signal in range(len(chunk)):
        row = fetch(chunk, signal, atoms, block)
        norm = block[1][row]
        count, finished = 0, True
        if 0 < norm < math.inf:
            for state in (_CODE, _DESCENDED, _FORMER):
                set_multiple(wide, state, 0.0, wide, 1)
            for atom in range(len(lengths)):
                wide[_THRESHOLD, atom] = step * (alpha / norm) / lengths[atom]
            pace = 1.0
            for iteration in range(max_iter + 1):
                atom = update_correlations(block, row, atoms, count, work)
                finished = gap_is_within(rtol, block, row, lengths, alpha / norm, atom, count, work)
                if finished or iteration == max_iter:
                    break
                next_pace = (1 + math.sqrt(1 + 4 * pace * pace)) / 2 if accelerated else 1.0
                overshot = _advance(wide, step, (pace - 1) / next_pace)
                pace = 1.0 if overshot else next_pace
                count = 0
                for atom in range(len(lengths)):
                    support[count], coefficients[count] = atom, wide[_CODE, atom]
                    count += wide[_CODE, atom] != 0
        emit(codes, signal, norm, lengths, support, coefficients, count, finished)


@inlined
def _advance(wide: Array, step: float, momentum: float) -> bool:
    """Take one step, and say whether it went against the momentum, which is then restarted."""
    against = zero(wide)
    for start in range(0, wide.shape[1], lanes(wide)):
        code = load(wide, (_CODE, start))
        # A gradient step is affine, so extrapolating after it needs no second gradient.
        descended = muladd(step, load(wide, (0, start)), code)
        origin = muladd(momentum, code - load(wide, (_FORMER, start)), code)
        point = muladd(momentum, descended - load(wide, (_DESCENDED, start)), descended)
        bound = load(wide, (_THRESHOLD, start))
        shrunk = if_greater(point, bound, point - bound, 0)
        shrunk = if_greater(0 - bound, point, point + bound, shrunk)
        against = muladd(origin - shrunk, shrunk - code, against)
        store(wide, (_FORMER, start), code)
        store(wide, (_DESCENDED, start), descended)
        store(wide, (_CODE, start), shrunk)
    overshot: bool = total(against) > 0
    return overshot
