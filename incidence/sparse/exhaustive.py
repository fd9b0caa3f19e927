"""Exact answers by trying every set of atoms, for small sizes. Both problems are NP-hard."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, combinations, islice

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from incidence.errors import LimitError, NoAnswerError
from incidence.sparse import checks
from incidence.sparse.batches import one_blas_thread
from incidence.sparse.checks import Array
from incidence.sparse.rows import directions
from incidence.sparse.span import default_rtol, span_coordinates

MOST_SUBSETS = 10**7
_MANY_SIGNALS = 100
_ENTRIES_PER_BATCH = 2**20
_DEPENDENT = 1e-12


def _subsets(n_atoms: int, size: int, entries_each: int, limit: int) -> Iterator[Array]:
    """All sets of `size` atoms, in batches with one set to a row."""
    if (count := math.comb(n_atoms, size)) > checks.whole_number(limit, "limit"):
        raise LimitError(
            f"there are {count:,} sets of {size} among {n_atoms} atoms; the limit is {limit:,}"
        )
    members = chain.from_iterable(combinations(range(n_atoms), size))
    step = size * max(1, _ENTRIES_PER_BATCH // entries_each)
    while len(batch := np.fromiter(islice(members, step), np.intp)):
        yield batch.reshape(-1, size)


def sparsest_code(
    X: ArrayLike, D: ArrayLike, *, rtol: float | None = None, limit: int = MOST_SUBSETS
) -> csr_array:
    """For each signal x, a code with the fewest atoms among all with ‖x − cD‖ ≤ rtol·‖x‖.

    This is the paper's Problem 2. Among equally sparse codes the closest wins. `rtol` is 1e-9 by
    default, or 1e-5 for float32. A signal outside the atoms' span raises NoAnswerError. The sets
    of 1, 2, … atoms are tried in turn, and a size with more than `limit` sets raises LimitError.

    >>> sparsest_code([1, 1, 0], [[1, 0, 0], [0, 1, 0], [1, 1, 0.1]]).toarray()
    array([[1., 1., 0.]])
    """
    signals, rows = checks.signals_and_atoms(X, D)
    rtol = default_rtol(signals, rows) if rtol is None else checks.size(rtol, "rtol")
    targets, norms = directions(signals, "signal")
    if len(signals) > _MANY_SIGNALS:
        # If noise puts the answer past the limit, one signal shows that as well as all.
        with suppress(NoAnswerError):
            sparsest_code(signals[norms.argmax()], rows, rtol=rtol, limit=limit)
    units, lengths = directions(rows, "atom")
    # Each signal's atoms and coefficients, replaced whenever closer ones are found.
    supports, values = [np.empty(0, np.intp)] * len(signals), [np.empty(0)] * len(signals)
    with one_blas_thread(), np.errstate(over="ignore"):
        targets, units, outside = span_coordinates(targets, units, rtol)
        rank = units.shape[1]
        waiting = np.flatnonzero((norms > 0) & (rtol < 1))
        for size in range(1, rank + 1):
            if not len(waiting):
                break
            misses, best = _closest_sets(targets[waiting], units, size, limit)
            found = (np.hypot(misses, outside[waiting]) <= rtol) | (size == rank)
            for signal, support in zip(waiting[found], best[found], strict=True):
                weights = np.linalg.lstsq(units[support].T, targets[signal])[0]
                supports[signal] = support
                values[signal] = weights * (norms[signal] / lengths[support])
            waiting = waiting[~found]
        data = np.concatenate(values).astype(checks.precision(signals))
    ends = np.cumsum([0, *map(len, supports)])
    codes = csr_array((data, np.concatenate(supports), ends), shape=(len(signals), len(rows)))
    checks.require_range(codes, lengths)
    return codes


def _closest_sets(targets: Array, units: Array, size: int, limit: int) -> tuple[Array, Array]:
    """For each target, its least distance from the span of `size` atoms, and those atoms."""
    count, rank = targets.shape
    misses, best = np.full(count, np.inf), np.zeros((count, size), np.intp)
    for sets in _subsets(len(units), size, rank * (size + count), limit):
        bases, triangles = np.linalg.qr(units[sets].mT)
        remainders = targets.T - bases @ (bases.mT @ targets.T)
        distances = np.sqrt(np.einsum("ijk,ijk->ik", remainders, remainders))
        distances[np.abs(np.linalg.diagonal(triangles)).min(axis=1) < _DEPENDENT] = np.inf
        closest = distances.min(axis=0)
        better = closest < misses
        misses[better], best[better] = closest[better], sets[distances.argmin(axis=0)[better]]
    return misses, best


def frame_constant(
    D: ArrayLike, sparsity: int, *, normalize: bool = True, limit: int = MOST_SUBSETS
) -> float:
    """The least δ with (1 − δ)‖c‖² ≤ ‖cD‖² ≤ (1 + δ)‖c‖² for all codes c of `sparsity` atoms.

    This is δₛ of the paper's section 6.1, also called the restricted isometry constant. Atoms
    are scaled to length 1 unless `normalize` is off. It takes the eigenvalues of every set of
    that many atoms, and raises LimitError if there are more than `limit` sets.

    >>> round(frame_constant([[1, 0], [0, 1], [3, 4]], 2), 12)
    0.8
    """
    rows = checks.as_rows(D, "atom")
    checks.possible_sparsity(sparsity, len(rows), len(rows))
    units, lengths = directions(rows, "atom")
    atoms = units if normalize else units * lengths[:, np.newaxis]
    constant = 0.0
    with one_blas_thread():
        # Rotating into the atoms' span makes the cost independent of their length.
        atoms = np.linalg.qr(atoms.T).R.T
        for sets in _subsets(len(rows), sparsity, sparsity * max(atoms.shape[1], sparsity), limit):
            eigenvalues = np.linalg.eigvalsh(atoms[sets] @ atoms[sets].mT)
            constant = max(constant, float(np.abs(eigenvalues - 1).max()))
    return constant
