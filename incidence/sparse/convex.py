"""Codes of least ℓ₁ norm: the LASSO and basis pursuit."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from incidence.sparse import checks
from incidence.sparse.active_set import active_set_chunk
from incidence.sparse.atoms import prepare
from incidence.sparse.batches import (
    Block,
    Codes,
    Progress,
    encode,
    one_blas_thread,
    warn_unfinished,
)
from incidence.sparse.checks import Array
from incidence.sparse.measures import residuals
from incidence.sparse.proximal import WIDE_ROWS, proximal_chunk
from incidence.sparse.rows import padded

_PROXIMAL_ITERATIONS = 100_000
_ENTRIES_PER_ATOM = 100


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
    exact = method == "active-set"
    n_atoms, dimension = rows.shape
    most = min(rows.shape) if exact else n_atoms
    if max_iter is None:
        max_iter = _ENTRIES_PER_ATOM * most if exact else _PROXIMAL_ITERATIONS
    max_iter = checks.whole_number(max_iter, "max_iter")
    likely = min(most, 32) if exact else 1000
    atoms = prepare(rows, np.float64, uses=len(signals) * likely)
    if not exact:
        with one_blas_thread():
            step = 1 / max(np.linalg.norm(atoms[0], 2) ** 2, 1.0)

    def solve(chunk: Array, block: Block, codes: Codes) -> None:
        wide = padded(WIDE_ROWS, n_atoms, np.float64)
        wide[1, :n_atoms] = atoms[1]
        work = np.empty(most, np.int32), np.empty(most), wide, padded(1, dimension, np.float64)
        if exact:
            factors = padded(most, most + 1, np.float64), padded(2, most + 1, np.float64)
            active_set_chunk(chunk, atoms, alpha, rtol, max_iter, block, work + factors, codes)
        else:
            accelerated = method == "fista"
            proximal_chunk(
                chunk, atoms, alpha, rtol, max_iter, step, accelerated, block, work, codes
            )

    operations = likely * n_atoms * dimension
    codes, unfinished = encode(
        signals, atoms, solve, most=most, operations=operations, threads=threads, progress=progress
    )
    warn_unfinished(unfinished, f"did not reach a relative duality gap of {rtol:g}")
    return codes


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
    return np.maximum(np.concatenate(gaps), 0)
