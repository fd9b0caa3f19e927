"""Codes of least ℓ₁ norm: the LASSO and basis pursuit."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from incidence.sparse import checks
from incidence.sparse.active_set import active_set
from incidence.sparse.batches import Progress, one_blas_thread, warn_unfinished
from incidence.sparse.checks import Array
from incidence.sparse.measures import residuals, slices
from incidence.sparse.proximal import proximal
from incidence.sparse.rows import directions
from incidence.sparse.span import default_rtol, span_coordinates

_PROXIMAL_ITERATIONS = 1_000_000
# Axes along which the atoms spread by less than these shares are left out, one after another.
_WEAK_AXES = 1e-4, 1e-6, 1e-8, 1e-10, 0
# A round with the penalty alpha settles the coefficients that are larger than alpha.
_PENALTIES = [alpha for alpha in (1e-4, 1e-6, 1e-8, 1e-10, 1e-12) for _ in range(3)]
_ROUNDING = 1e-13


def lasso(
    X: ArrayLike,
    D: ArrayLike,
    alpha: float,
    *,
    method: Literal["active-set", "fista", "ista"] = "active-set",
    rtol: float = 1e-8,
    max_iter: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> csr_array:
    """For each signal x, the code c that minimises ½‖x − cD‖² + alpha·‖c‖₁.

    Every method stops when the duality gap, which bounds the objective's distance from its
    minimum, is at most `rtol` of the objective. Signals that do not get there in `max_iter`
    iterations are named in a ConvergenceWarning. The work is always in double precision.

    An iteration costs O(ns) with n atoms, s of them in use. The active-set method takes little
    more than s iterations; ISTA and FISTA take hundreds or thousands.

    >>> lasso([[3.0, 0.2]], [[1, 0], [0, 1]], alpha=0.5).toarray()
    array([[2.5, 0. ]])
    """
    signals, rows = checks.signals_and_atoms(X, D)
    alpha, rtol = checks.size(alpha, "alpha", allow_zero=False), checks.size(rtol, "rtol")
    checks.one_of(method, "method", "active-set", "fista", "ista")
    if max_iter is not None:
        max_iter = checks.whole_number(max_iter, "max_iter")
    if method == "active-set":
        codes, unfinished = active_set(signals, rows, alpha, rtol, max_iter, threads, progress)
    else:
        settings = alpha, rtol, max_iter or _PROXIMAL_ITERATIONS, method == "fista"
        codes, unfinished = proximal(signals, rows, *settings, threads, progress)
    if len(unfinished):
        warn_unfinished(unfinished, f"did not reach a relative duality gap of {rtol:g}")
    return codes


def basis_pursuit(
    X: ArrayLike,
    D: ArrayLike,
    *,
    rtol: float | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> csr_array:
    """For each signal x, the code c of least ‖c‖₁ with cD = x.

    The equation holds to `rtol` of the signal's norm: 1e-9 by default, or 1e-5 for float32.
    A signal further than that from the atoms' span raises NoAnswerError. This is the method of
    multipliers, which ends after a few LASSO solves; a ConvergenceWarning names any exceptions.

    >>> basis_pursuit([[1.0, 1.0]], [[1, 0], [0, 1], [1, 1]]).toarray().round(12)
    array([[0., 0., 1.]])
    """
    signals, rows = checks.signals_and_atoms(X, D)
    rtol = default_rtol(signals, rows) if rtol is None else checks.size(rtol, "rtol")
    units, lengths = directions(rows, "atom")
    parts, unfinished = [], []
    for part in slices(len(signals), 16 * max(rows.shape)):
        targets, norms = directions(signals[part], "signal", part.start)
        with one_blas_thread():
            targets, atoms, _ = span_coordinates(targets, units, rtol, part.start)
            longest = lengths.max() or 1.0
            atoms *= (lengths / longest)[:, np.newaxis]
        codes, left = _least_norm(targets, atoms, rtol, threads)
        found = csr_array(codes)
        with np.errstate(over="ignore"):
            found.data *= np.repeat(norms / longest, np.diff(found.indptr))
            parts.append(found.astype(checks.precision(signals)))
        unfinished.append(part.start + left)
        if progress is not None:
            progress(part.start + len(codes))
    warn_unfinished(np.concatenate(unfinished), f"could not be fitted to within {rtol:g}")
    codes = vstack(parts, format="csr")
    checks.require_range(codes, lengths)
    return codes


def _least_norm(
    targets: Array, atoms: Array, rtol: float, threads: int | None
) -> tuple[Array, Array]:
    """Dense codes of targets in the span of the atoms, and the indices of those not reached."""
    codes = np.zeros((len(targets), len(atoms)))
    waiting = np.flatnonzero(targets.any(axis=1))
    if not len(waiting):
        return codes, waiting
    # The same equations in coordinates where the atoms spread evenly are far better conditioned.
    with one_blas_thread():
        even, spreads, axes = np.linalg.svd(atoms, full_matrices=False)
        goals = targets @ axes.T / np.maximum(spreads, 1e-300)
    even[~atoms.any(axis=1)] = 0
    # That enlarges the rounding along the weak axes, so those come in only where they are needed:
    # a least code for some of the equations that meets them all is least for all.
    for rank in sorted({np.count_nonzero(spreads >= weak * spreads[0]) for weak in _WEAK_AXES}):
        found, misses = _by_multipliers(
            goals[waiting, :rank], even[:, :rank], targets[waiting], atoms, rtol, threads
        )
        codes[waiting], waiting = found, waiting[misses]
        if not len(waiting):
            break
    return codes, waiting


def _by_multipliers(
    goals: Array, even: Array, targets: Array, atoms: Array, rtol: float, threads: int | None
) -> tuple[Array, Array]:
    """Least codes of the goals in the even atoms, and the indices of those that miss a target."""
    goals, scales = directions(goals, "signal")
    codes, waiting = np.zeros((len(goals), len(atoms))), np.arange(len(goals))
    even = np.ascontiguousarray(even)
    multipliers = np.zeros_like(goals)
    for alpha in _PENALTIES:
        shifted = goals[waiting] + alpha * multipliers[waiting]
        gap = max(1e-10, 1e-14 / alpha)
        found, failed = active_set(shifted, even, alpha, gap, None, threads, None)
        multipliers[waiting] = (shifted - found @ even) / alpha
        found.data[np.abs(found.data) < min(_ROUNDING, rtol)] = 0
        found.data *= np.repeat(scales[waiting], np.diff(found.indptr))
        codes[waiting] = found.toarray()
        # A LASSO code has the least norm for the signal that it fits.
        misses = np.linalg.norm(found @ atoms - targets[waiting], axis=1) > rtol
        misses[failed] = True
        waiting = waiting[misses]
        if not len(waiting):
            break
    return codes, waiting


def duality_gap(X: ArrayLike, D: ArrayLike, codes: ArrayLike, alpha: float) -> Array:
    """For any codes, a bound on how far each one's LASSO objective is above the minimum.

    >>> duality_gap([[3.0, 0.2]], [[1, 0], [0, 1]], [[2.5, 0]], alpha=0.5)
    array([0.])
    """
    alpha = checks.size(alpha, "alpha", allow_zero=False)
    gaps = []
    for residual, code in residuals(X, D, codes):
        correlations = residual @ np.atleast_2d(D).T
        shrink = alpha / np.maximum(np.abs(correlations).max(axis=1), alpha)
        slack = alpha * abs(code).sum(axis=1) - shrink * code.multiply(correlations).sum(axis=1)
        gaps.append((1 - shrink) ** 2 * np.sum(residual**2, axis=1) / 2 + slack)
    return np.concatenate(gaps).clip(min=0)
