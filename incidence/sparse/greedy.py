"""Greedy pursuit: matching pursuit, and its orthogonal and order-recursive refinements."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from incidence.errors import InputError
from incidence.sparse import checks
from incidence.sparse.atoms import Atoms, complete, correlate, prepare
from incidence.sparse.batches import (
    FINISHED,
    UNFINISHED,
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
    warn_unfinished,
)
from incidence.sparse.checks import Array
from incidence.sparse.rows import (
    DRIFT,
    NOISE,
    add_multiple,
    allocator,
    back_substitute,
    dot,
    padded,
    readable,
    subtract_rows,
)
from incidence.sparse.simd import (
    epsilon,
    lanes,
    lead,
    load,
    muladd,
    store,
    winner,
    zero,
)
from incidence.sparse.sketch import sketched_pursuit
from pebblegame.jit import inlined, kernel, outer, wide

_STEPS_PER_DIMENSION = 1000
_FEW_STEPS = 192
_SMALL_WORK = 2**23


def omp(
    X: ArrayLike,
    D: ArrayLike,
    sparsity: int | None = None,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    order_recursive: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> csr_array:
    """Orthogonal matching pursuit: codes with X ≈ codes @ D, for m signals and n atoms in rows.

    Each step takes the atom at the least angle to the residual, and projects the signal on all
    atoms taken. With `order_recursive` it takes the atom that leaves the least residual. It stops
    at `sparsity` atoms, at a residual of norm `tol` or of `rtol` times the signal's, or when no
    atom can help. If no `sparsity` is given, signals left above the tolerance are named in a
    ConvergenceWarning. `progress` is called with the number of signals done.

    A signal of length d with s atoms costs O(n(d + s²)).

    >>> omp([[3.0, 0.0, 4.0]], [[1, 0, 0], [0, 1, 0], [0, 0, 2]], sparsity=2).toarray()
    array([[3., 0., 2.]])
    """
    signals, rows = checks.signals_and_atoms(X, D)
    bounds = _bounds(sparsity, "sparsity", tol, rtol)
    most = min(rows.shape) if sparsity is None else checks.possible_sparsity(sparsity, *rows.shape)
    likely = min(most, 16 + most // 8) if sparsity is None else most
    dtype = checks.precision(signals)
    settings = *bounds, bool(order_recursive)
    # Atoms are not rounded to float32 before they have length 1.
    is_roomy = dtype is np.float64 or checks.precision(rows) is dtype
    count, n_atoms = len(signals), len(rows)
    is_small = (n_atoms + count) * rows.size + count * n_atoms * likely**2 <= _SMALL_WORK
    # Up to here, reading the atoms at every step costs less than their Gram matrix.
    price = n_atoms * (1.5 if dtype is np.float64 else 1)
    few_steps = 0.75 * n_atoms if is_small else price + _FEW_STEPS
    is_few = count == 1 or count * likely <= few_steps
    if is_roomy and (is_few or is_small) and is_short(count * most * rows.size, threads):
        pursuit = sketched_pursuit if is_few else _small_pursuit
        found = pursuit(readable(signals, dtype), readable(rows, dtype), most, *settings)
        # Anything to report is left to the general path.
        if found[3] <= (FINISHED if sparsity is None else UNFINISHED):
            return few_codes(found, n_atoms, progress)
    atoms = prepare(rows, dtype, len(signals), likely)
    operations = len(rows) * likely * (likely if len(atoms[3]) else rows.shape[1])
    new_work, overrun = partial(_omp_work, atoms, most), (most / likely) ** 2
    solver = Solver(_omp_chunk, settings, new_work, most, operations, overrun)
    codes, unfinished = encode(signals, atoms, solver, threads, progress)
    if sparsity is None:
        warn_unfinished(unfinished, "stayed above the tolerance: no further atom helps")
    return codes


def matching_pursuit(
    X: ArrayLike,
    D: ArrayLike,
    steps: int | None = None,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> csr_array:
    """Matching pursuit: each step moves the residual's part along one atom into the code.

    An atom may be taken again, so a code has at most `steps` atoms. The other arguments are as
    for `omp`. Without `steps`, a signal of length d is given up after 1000·d steps of O(n) each.

    >>> matching_pursuit([1.0, 0.0], [[2, 0], [0, 2]], steps=5).toarray()
    array([[0.5, 0. ]])
    """
    signals, rows = checks.signals_and_atoms(X, D)
    bounds = _bounds(steps, "steps", tol, rtol)
    dimension = rows.shape[1]
    limit = _STEPS_PER_DIMENSION * dimension if steps is None else steps
    limit = checks.whole_number(limit, "steps")
    likely, most = dimension if steps is None else limit, min(limit, len(rows))
    dtype = checks.precision(signals)
    atoms = prepare(rows, dtype, len(signals), likely)

    def new_work() -> tuple[Array, ...]:
        places = np.full(len(rows), -1, np.int32)
        return np.empty(most), np.empty(most, np.int32), places, padded(1, len(rows), dtype)

    operations = 4 * len(rows) * likely * (1 if len(atoms[3]) else dimension)
    solver = Solver(_matching_chunk, (*bounds, limit), new_work, most, operations, limit / likely)
    codes, unfinished = encode(signals, atoms, solver, threads, progress)
    if steps is None:
        warn_unfinished(unfinished, "stayed above the tolerance")
    return codes


def _bounds(count: object, name: str, tol: float | None, rtol: float | None) -> tuple[float, float]:
    if count is None and tol is None and rtol is None:
        raise InputError(f"say when to stop: give {name}, tol or rtol")
    return (
        0.0 if tol is None else checks.size(tol, "tol"),
        0.0 if rtol is None else checks.size(rtol, "rtol"),
    )


@inlined
def _most_correlated(correlations: Array, row: int) -> int:
    leaders = zero(correlations), zero(correlations)
    for start in range(0, correlations.shape[1], lanes(correlations)):
        part = load(correlations, (row, start))
        leaders = lead(leaders, part * part, start)
    atom: int = winner(leaders)
    return atom


@inlined
def _gram_row(atoms: Atoms, atom: int, turn: int, spare: Array) -> tuple[Array, int]:
    units, _, _, gram = atoms
    if len(gram):
        return gram, atom
    correlate(units, atom, 1, atoms, turn, spare)
    return spare, 0


@allocator
def _omp_work(atoms: Atoms, most: int) -> tuple[Array, ...]:
    units, _, panels, _ = atoms
    width, dtype = panels.shape[2], units.dtype
    # With an odd number of rows, the panels do not compete for the same sets of the cache.
    n_panels, height = -(-len(units) // width), most | 1
    return (
        padded(n_panels * height, width, dtype).reshape((n_panels, height, width)),
        np.empty((most, most), dtype),
        np.empty(most, dtype),
        np.empty(most, dtype),
        np.empty(most, np.int32),
        padded(2, len(units), dtype),
        padded(1, units.shape[1], dtype),
    )


@kernel(error_model="numpy")
def _small_pursuit(
    signals: Array, rows: Array, most: int, tol: float, rtol: float, recursive: bool
) -> Trimmed:
    return in_one_call(signals, rows, most, complete, _omp_work, _omp_chunk, (tol, rtol, recursive))


@outer
def _omp_chunk(
    chunk: Array,
    atoms: Atoms,
    tol: float,
    rtol: float,
    order_recursive: bool,
    block: Block,
    work: tuple[Array, ...],
    codes: Codes,
) -> None:
    lengths = atoms[1]
    coefficients, support = work[3], work[4]
    for signal in range(len(chunk)):
        row = fetch(chunk, signal, atoms, block)
        norm = block[1][row]
        count, finished = wide(0), True
        if tol < norm < math.inf and rtol < 1:
            goal = max(tol / norm, rtol) ** 2
            count, finished = _pursue(block, row, atoms, goal, order_recursive, work, codes, signal)
        emit(codes, signal, norm, lengths, support, coefficients, count, finished)


@inlined
def _pursue(
    block: Block,
    row: int,
    atoms: Atoms,
    goal: float,
    recursive: bool,
    work: tuple[Array, ...],
    codes: Codes,
    signal: int,
) -> tuple[int, bool]:
    """Code one unit signal until its residual's energy is `goal`; say if that was reached.

    Gram–Schmidt turns the chosen atoms into q₀, q₁, …, which are known only by their
    `overlaps` with all atoms. `factor` is the chosen atoms' Cholesky factor, with its diagonal
    inverted, and `projections` are the signal's along the q.
    """
    signals, _, correlations = block
    overlaps, factor, projections, coefficients, support, _, residual = work
    width, rounding = lanes(signals), epsilon(signals)
    energy = growth = steadiness = 1.0
    count = wide(0)
    atom = _most_correlated(correlations, row)
    while True:
        distance = 1.0
        for earlier in range(count):
            overlap = overlaps[atom // width, earlier, atom % width]
            factor[count, earlier] = overlap
            distance -= overlap * overlap
        correlation = correlations[row, atom]
        # Rounding errors grow with the coefficients, whose squares `growth` follows.
        spent = correlation**2 <= (NOISE * rounding) ** 2 * growth
        # Those of a distance grow with the atom's own coefficients in the chosen ones, which are
        # worked out only when the product of the distances no longer shows them to be small.
        steadiness *= distance
        if not spent and steadiness < DRIFT**2 * rounding:
            back_substitute(factor, factor[count], count, coefficients)
            size = 1.0
            for earlier in range(count):
                size += coefficients[earlier] ** 2
            spent, steadiness = distance <= NOISE * rounding * size, distance / size
        if not spent:
            scale = 1 / math.sqrt(distance)
            factor[count, count] = scale
            projections[count] = correlation * scale
            support[count] = atom
            energy -= (correlation * scale) ** 2
            growth += (correlation * scale * scale) ** 2
            count += 1
            spent = count == len(support) or is_abandoned(codes, signal)
        if spent or (goal > 0 and energy <= goal + DRIFT * rounding * growth):
            back_substitute(factor, projections, count, coefficients)
            # The running energy has lost half its digits by the time it is small.
            subtract_rows(signals, row, atoms[0], support, coefficients, count, residual)
            energy = dot(residual, 0, residual, 0)
            if spent or energy <= goal:
                return count, energy <= max(goal, (DRIFT * rounding) ** 2 * growth)
        atom = _orthogonalize(atoms, atom, count - 1, correlations, row, recursive, work)


@inlined
def _orthogonalize(
    atoms: Atoms,
    atom: int,
    place: int,
    correlations: Array,
    row: int,
    recursive: bool,
    work: tuple[Array, ...],
) -> int:
    """In one pass over the atoms: find the newest q, take it from the residual, choose again."""
    overlaps, factor, projections, _, _, spare, _ = work
    gram, gram_row = _gram_row(atoms, atom, place + 1, spare)
    scale, projection = -factor[place, place], -projections[place]
    leaders = zero(overlaps), zero(overlaps)
    for panel in range(len(overlaps)):
        start = panel * lanes(overlaps)
        known = zero(overlaps)
        for earlier in range(place):
            known = muladd(factor[place, earlier], load(overlaps, (panel, earlier, 0)), known)
        overlap = (known - load(gram, (gram_row, start))) * scale
        store(overlaps, (panel, place, 0), overlap)
        correlation = muladd(projection, overlap, load(correlations, (row, start)))
        store(correlations, (row, start), correlation)
        score = correlation * correlation
        if recursive:
            # spare[1] holds each atom's squared distance from the span of the chosen ones.
            distance = (load(spare, (1, start)) if place else zero(spare) + 1) - overlap * overlap
            store(spare, (1, start), distance)
            # Where one direction is left all atoms tie. The margin then favours the steadiest.
            score = score / (distance + math.sqrt(epsilon(spare)))
        leaders = lead(leaders, score, start)
    chosen: int = winner(leaders)
    return chosen


@outer
def _matching_chunk(
    chunk: Array,
    atoms: Atoms,
    tol: float,
    rtol: float,
    steps: int,
    block: Block,
    work: tuple[Array, ...],
    codes: Codes,
) -> None:
    units, lengths = atoms[:2]
    residuals, norms, correlations = block
    coefficients, support, places, spare = work
    noise = NOISE * epsilon(chunk)
    for signal in range(len(chunk)):
        row = fetch(chunk, signal, atoms, block)
        norm = norms[row]
        count, finished = wide(0), True
        if tol < norm < math.inf and rtol < 1:
            goal = max(tol / norm, rtol, noise) ** 2
            for turn in range(1, steps + 1):
                atom = _most_correlated(correlations, row)
                step = correlations[row, atom]
                finished = False
                if abs(step) <= epsilon(chunk) or is_abandoned(codes, signal):
                    break
                if places[atom] < 0:
                    places[atom], support[count], coefficients[count] = count, atom, 0.0
                    count += 1
                coefficients[places[atom]] += step
                add_multiple(residuals, row, -step, units, atom)
                finished = dot(residuals, row, residuals, row) <= goal
                if finished:
                    break
                gram, gram_row = _gram_row(atoms, atom, turn, spare)
                add_multiple(correlations, row, -step, gram, gram_row)
        emit(codes, signal, norm, lengths, support, coefficients, count, finished)
        for place in range(count):
            places[support[place]] = -1
