"""The default LASSO solver: Goldfarb and Idnani's active-set method, on the dual problem.

The optimal residual is the projection of the signal on {r : |⟨r, dⱼ⟩| ≤ alpha for all j}. The
atom that violates this most is brought in, while those already in stay at their bounds; one
whose coefficient reaches zero on the way leaves. That ends, at the exact solution.

With G the Gram matrix of the atoms that are in, `root` is a matrix R with RᵀR = G⁻¹. It gains
a row when an atom enters, and loses one, after a reflection, when an atom leaves.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from incidence.sparse.atoms import Atoms, bare, prepare
from incidence.sparse.batches import (
    FINISHED,
    Block,
    Codes,
    Progress,
    Solver,
    Trimmed,
    emit,
    encode,
    fetch,
    few_codes,
    in_one_call,
    is_abandoned,
    is_short,
)
from incidence.sparse.checks import Array
from incidence.sparse.gaps import favourite, gap_is_within, lasso_work, update_correlations
from incidence.sparse.rows import allocator, dot, padded, readable
from incidence.sparse.simd import lanes, load, muladd, store, total, zero
from pebblegame.jit import inlined, inner, kernel, outer, wide

# A smaller squared distance of an atom from the span of others is rounding error.
_DEPENDENT = 1e-13
_REFINEMENTS = 3
# Aiming at a tiny alpha at once brings in many atoms that must leave again. So the bound comes
# down in levels, each of which is kept until no atom is far above it.
_FIRST_LEVEL, _NEXT_LEVEL, _SLACK = 0.05, 0.7, 1.1
# Correlating all atoms costs the more, the more are in, so it is then done less often.
_IN_PER_RUNNER_UP = 12
_ENTRIES_PER_ATOM = 100
_OVERRUN = 8
# The rows of the work array `small`, which has an entry for each atom that is in.
_GIVEN, _SOLVED = 0, 1


def active_set(
    signals: Array,
    rows: Array,
    alpha: float,
    rtol: float,
    max_iter: int | None,
    threads: int | None,
    progress: Progress | None,
) -> tuple[csr_array, Array]:
    """The LASSO codes, and the indices of the signals whose gap stayed above `rtol`."""
    most = min(rows.shape)
    settings, likely = (alpha, rtol, max_iter or _ENTRIES_PER_ATOM * most + 10), min(most, 32)
    if len(signals) == 1 and is_short(rows.size * most, threads) and signals.dtype == float:
        code = _solve_alone(readable(signals, float), readable(rows, float), most, *settings)
        if code[3] == FINISHED:
            return few_codes(code, len(rows), progress), code[1][:0]
    atoms = prepare(rows, np.float64, len(signals), likely)
    operations = len(rows) * most * (most if len(atoms[3]) else rows.shape[1]) // 4
    solver = Solver(_solve_chunk, settings, lambda: _work(atoms, most), most, operations, _OVERRUN)
    return encode(signals, atoms, solver, threads, progress)


@allocator
def _work(atoms: Atoms, most: int) -> tuple[Array, ...]:
    dtype = atoms[0].dtype
    return (*lasso_work(atoms, most, 2), padded(most, most + 1, dtype), padded(2, most + 1, dtype))


@kernel
def _solve_alone(
    signal: Array, rows: Array, most: int, alpha: float, rtol: float, max_iter: int
) -> Trimmed:
    return in_one_call(signal, rows, most, bare, _work, _solve_chunk, (alpha, rtol, max_iter))


@outer
def _solve_chunk(
    chunk: Array,
    atoms: Atoms,
    alpha: float,
    rtol: float,
    max_iter: int,
    block: Block,
    work: tuple[Array, ...],
    codes: Codes,
) -> None:
    lengths = atoms[1]
    support, coefficients, _, _, _, small = work
    for start in range(0, small.shape[1], lanes(small)):
        store(small, (_GIVEN, start), 0)
    for signal in range(len(chunk)):
        row = fetch(chunk, signal, atoms, block)
        norm = block[1][row]
        count, finished = wide(0), True
        if 0 < norm < math.inf:
            count, finished = _solve(
                block, row, atoms, alpha / norm, rtol, max_iter, work, codes, signal
            )
        emit(codes, signal, norm, lengths, support, coefficients, count, finished)


@inlined
def _solve(
    block: Block,
    row: int,
    atoms: Atoms,
    alpha: float,
    rtol: float,
    max_iter: int,
    work: tuple[Array, ...],
    codes: Codes,
    signal: int,
) -> tuple[int, bool]:
    support, _, table, _, _, _ = work
    lengths = atoms[1]
    count, refinements = wide(0), 0
    level = math.inf
    for iteration in range(max_iter + 1):
        atom = update_correlations(block, row, atoms, count, work)
        if gap_is_within(rtol, block, row, lengths, alpha, atom, count, work):
            return count, True
        if iteration == max_iter or refinements == _REFINEMENTS or is_abandoned(codes, signal):
            break
        largest = abs(table[0, atom]) * lengths[atom]
        if iteration == 0:
            level = max(alpha, _FIRST_LEVEL * largest)
        bar = level * _SLACK if level > alpha else alpha
        if largest > bar and not _is_in(atom, support, count):
            count = _enter(atom, (largest - level) / lengths[atom], atoms, count, work)
            count = _enter_runners_up(block, row, atoms, level, bar, count, work)
        else:
            # At alpha itself only rounding errors are left to settle.
            refinements += level == alpha
            level = max(alpha, level * _NEXT_LEVEL)
            count = _settle(level, lengths, count, work)
    return count, False


@inlined
def _enter_runners_up(
    block: Block,
    row: int,
    atoms: Atoms,
    level: float,
    bar: float,
    count: int,
    work: tuple[Array, ...],
) -> int:
    """Bring in atoms that came next after the one that just entered, if they are still too high."""
    support, coefficients, table, _, _, _ = work
    lengths, atom = atoms[1], support[count - 1]
    for _ in range(count // _IN_PER_RUNNER_UP):
        table[0, atom] = 0
        atom = favourite(table)
        if abs(table[0, atom]) * lengths[atom] <= bar or _is_in(atom, support, count):
            break
        table[0, atom] = block[2][row, atom]
        for place in range(count):
            table[0, atom] -= coefficients[place] * _overlap(atoms, atom, support[place])
        largest = abs(table[0, atom]) * lengths[atom]
        if largest > bar:
            count = _enter(atom, (largest - level) / lengths[atom], atoms, count, work)
    return count


@inlined
def _is_in(atom: int, support: Array, count: int) -> bool:
    found = False
    for place in range(count):
        found |= support[place] == atom
    return found


@inlined
def _overlap(atoms: Atoms, atom: int, other: int) -> float:
    units, _, _, gram = atoms
    return gram[atom, other] if len(gram) else dot(units, atom, units, other)


@inlined
def _settle(level: float, lengths: Array, count: int, work: tuple[Array, ...]) -> int:
    """Bring the correlations of the atoms that are in to their bounds at this `level`."""
    support, coefficients, table, _, _, small = work
    share = 1.0
    for place in range(count):
        # Each correlation is replaced by the way that it has to go.
        bound = math.copysign(level / lengths[support[place]], coefficients[place])
        table[0, support[place]] -= bound
    while True:
        for place in range(count):
            small[_GIVEN, place] = table[0, support[place]]
        _apply_inverse(count, work)
        step, leaving = _move(-1.0, share, count, work)
        if leaving < 0:
            return count
        share -= step
        count -= 1
        _leave(leaving, count, work)


@inner
def _move(sign: float, step: float, count: int, work: tuple[Array, ...]) -> tuple[float, int]:
    """Take sign·step·solved from the coefficients, or less if one then reaches zero.

    The step taken is returned, with the place of that coefficient or −1.
    """
    coefficients, small = work[1], work[5]
    leaving = -1
    for place in range(count):
        speed = sign * small[_SOLVED, place] * math.copysign(1.0, coefficients[place])
        if step * speed > abs(coefficients[place]):
            step, leaving = abs(coefficients[place]) / speed, place
    if step < math.inf:
        for place in range(count):
            coefficients[place] -= sign * step * small[_SOLVED, place]
    return step, leaving


@inner
def _enter(atom: int, excess: float, atoms: Atoms, count: int, work: tuple[Array, ...]) -> int:
    """Raise the atom's coefficient until its correlation has lost its `excess`."""
    support, coefficients, table, _, root, small = work
    sign = math.copysign(1.0, table[0, atom])
    gained = 0.0
    while True:
        for place in range(count):
            small[_GIVEN, place] = _overlap(atoms, atom, support[place])
        distance = 1 - _apply_inverse(count, work)
        independent = distance > _DEPENDENT and count < len(support)
        step, leaving = _move(sign, excess / distance if independent else math.inf, count, work)
        if step == math.inf:
            return count
        gained += step
        if leaving < 0:
            break
        excess = max(excess - step * distance, 0.0)
        count -= 1
        _leave(leaving, count, work)
    small[_SOLVED, count] = -1
    scale = 1 / math.sqrt(distance)
    for start in range(0, count + 1, lanes(root)):
        store(root, (count, start), scale * load(small, (_SOLVED, start)))
    if count % lanes(root) == 0:
        for earlier in range(count):
            store(root, (earlier, count), 0)
    support[count], coefficients[count] = atom, sign * gained
    return count + 1


@inner
def _apply_inverse(count: int, work: tuple[Array, ...]) -> float:
    """Set `solved` to G⁻¹·given, and return ⟨given, solved⟩."""
    root, small = work[4:]
    for start in range(0, count + 1, lanes(root)):
        store(small, (_SOLVED, start), 0)
    energy = 0.0
    for line in range(count):
        products = zero(root)
        for start in range(0, count, lanes(root)):
            products = muladd(load(root, (line, start)), load(small, (_GIVEN, start)), products)
        weight = total(products)
        energy += weight * weight
        _add_line(small, _SOLVED, weight, root, line, count)
    return energy


@inlined
def _add_line(target: Array, row: int, factor: float, source: Array, line: int, count: int) -> None:
    for start in range(0, count, lanes(target)):
        part = muladd(factor, load(source, (line, start)), load(target, (row, start)))
        store(target, (row, start), part)


@inner
def _leave(place: int, last: int, work: tuple[Array, ...]) -> None:
    """Remove the atom at `place`, and move the `last` one there."""
    support, coefficients, _, _, root, small = work
    energy = 0.0
    for line in range(last + 1):
        energy += root[line, place] ** 2
    # Householder's reflection gathers the atom's column in the last row, which is then dropped.
    shift = math.copysign(math.sqrt(energy), root[last, place])
    weight = -1 / (energy + shift * root[last, place])
    for start in range(0, last + 1, lanes(root)):
        mixture = shift * load(root, (last, start))
        for line in range(last + 1):
            mixture = muladd(root[line, place], load(root, (line, start)), mixture)
        store(small, (_SOLVED, start), weight * mixture)
    for line in range(last):
        _add_line(root, line, root[line, place], small, _SOLVED, last + 1)
    for line in range(last):
        root[line, place] = root[line, last]
        root[line, last] = 0
    support[place], coefficients[place] = support[last], coefficients[last]
