"""Singular values at any precision.

Doubles already tell that most singular values are not small. Those are eliminated at full
precision, and mpmath decomposes only the Schur complement that is left, whose singular values
agree with the matrix's small ones to several digits.
"""

from typing import Any

import flint
import mpmath
import numpy as np

from incidence.errors import LimitError
from incidence.rigidity.frameworks.entries import Array, Stack

MAX_ORDER, QUICK_ORDER = 600, 200
MAX_SMALL_VALUES = 60
SMALL = 1e-6


def singular_values(stack: Stack, quick: bool) -> Array:
    """The min(r, c) singular values of each matrix."""
    _require_order(stack.entries.shape, QUICK_ORDER if quick else MAX_ORDER)
    tall = stack.entries.shape[0] >= stack.entries.shape[1]
    rough = np.linalg.svd(stack.dense().astype(complex), compute_uv=False)
    values = rough.astype(object)
    for index in np.flatnonzero(rough[:, -1] < SMALL).tolist():
        matrix = stack[index].dense()
        small, _ = _small_pairs(matrix if tall else matrix.T)
        values[index, values.shape[1] - len(small) :] = small
    return values


def lowest_vectors(matrix: Array, count: int) -> Array:
    """As rows, vectors for the `count` least singular values, which must be small."""
    _require_order(matrix.shape, MAX_ORDER)
    return _small_pairs(matrix)[1][::-1][:count]


def _require_order(shape: tuple[int, ...], limit: int) -> None:
    if shape[0] * shape[1] > limit**2:
        raise LimitError(
            f"a {shape[0]:,} × {shape[1]:,} block is past the multiprecision limit of "
            f"{limit} × {limit}; ask for digits=15"
        )


def _small_pairs(matrix: Array) -> tuple[list[Any], Array]:
    """The small singular values, one for each spare column and falling, and their vectors."""
    rough = matrix.astype(complex)
    is_real = not rough.imag.any()
    left, values, right = np.linalg.svd(rough.real if is_real else rough)
    rank = int((values >= SMALL).sum())
    n_small = matrix.shape[1] - rank
    if n_small > MAX_SMALL_VALUES:
        raise LimitError(
            f"{n_small} small singular values are past the multiprecision limit of "
            f"{MAX_SMALL_VALUES}; ask for digits=15"
        )
    with flint.ctx.workprec(mpmath.mp.prec):
        whole, right = _balls(matrix), right.conj().T
        vectors = _balls(right[:, rank:])
        if rank:
            large = _balls(right[:, :rank])
            rows = _balls(left[:, :rank].conj().T) * whole
            vectors -= large * (rows * large).solve(rows * vectors, algorithm="approx")
        images, vectors = _numbers(whole * vectors, is_real), _numbers(vectors, is_real)
    padded = np.vstack([images, np.zeros((max(n_small - len(images), 0), n_small), object)])
    _, small, turn = mpmath.svd(mpmath.matrix(padded.tolist()))
    return list(small), np.array(turn.tolist(), object).conj() @ vectors.T


def _balls(matrix: Array) -> Any:
    return flint.acb_mat(*matrix.shape, matrix.ravel().tolist())


def _numbers(balls: Any, is_real: bool) -> Array:
    entries = [
        mpmath.mpf(z.real.mid()) if is_real else mpmath.mpc(z.real.mid(), z.imag.mid())
        for z in balls.entries()
    ]
    return np.array(entries, object).reshape(balls.nrows(), balls.ncols())
