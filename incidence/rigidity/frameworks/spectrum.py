"""The small singular values of a matrix, and their vectors: dense, sparse or multiprecision."""

import math
from typing import Any

import numpy as np

from incidence.errors import LimitError, NoAnswerError
from incidence.rigidity.frameworks.entries import Array, Entries, Stack
from incidence.rigidity.frameworks.orthogonal import adjoint, lengths

# Work is counted as rows × columns × the smaller of the two.
DENSE_WORK = 10**8
MAX_WORK, QUICK_WORK = 6 * 10**10, 4 * 10**9
MAX_CORE, QUICK_CORE = 16_000, 8_000
SPARE_VECTORS = 12
MAX_SPARE_COLUMNS = 50
STEPS = 8
# The shift that makes MᴴM definite, relative to its largest diagonal entry.
SHIFT = 1e-12


def small_singular_values(stack: Stack, reach: Array, quick: bool) -> Array:
    """For each matrix, all singular values up to its `reach` and, if there is one, a larger one.

    Rows are padded with infinity. Of an r × c matrix's values, min(r, c) are counted.
    """
    entries = stack.entries
    if entries.values.dtype == object:
        from incidence.rigidity.frameworks.multiprecision import singular_values

        return singular_values(stack, quick)
    if _work(*entries.shape) <= DENSE_WORK:
        return np.asarray(np.linalg.svd(stack.dense(), compute_uv=False))
    values = np.full((len(stack), min(entries.shape)), np.inf)
    excess = max(entries.shape[1] - entries.shape[0], 0)
    # The columns' Gram matrix fills less than the rows', but each spare column adds a zero to it.
    by_rows = excess > MAX_SPARE_COLUMNS
    zeros = 0 if by_rows else excess
    for index in range(len(stack)):
        matrix = stack[index].transposed() if by_rows else stack[index]
        found = _Iteration(matrix, quick).lowest(zeros, reach[index])[0][zeros:]
        values[index, : len(found)] = found
    return values


def null_vectors(matrix: Entries, nullity: int, count: int, error: Any) -> Array:
    """As rows, `count` orthonormal vectors from a kernel of known dimension."""
    if matrix.values.dtype == object:
        from incidence.rigidity.frameworks.multiprecision import lowest_vectors

        return lowest_vectors(matrix.dense(), count)
    if matrix.shape[1] ** 2 * max(matrix.shape) <= DENSE_WORK:
        return _dense_pairs(matrix.dense())[1][:, :count].T
    iteration = _Iteration(matrix, quick=False)
    if count + SPARE_VECTORS < nullity:
        # Part of a large kernel is found without the rest, unless some nonzero value is tiny.
        vectors = iteration.refined(iteration.random(count), 4 * STEPS)
        if lengths((iteration.matrix @ vectors).T).max() <= error:
            return vectors.T
    return iteration.lowest(nullity, 0)[1][:, :count].T


def _work(n_rows: int, n_columns: int) -> int:
    return n_rows * n_columns * min(n_rows, n_columns)


def _dense_pairs(matrix: Array) -> tuple[Array, Array]:
    """A singular value for each column, in rising order, and their vectors as columns."""
    _, values, vectors = np.linalg.svd(matrix, full_matrices=len(matrix) < matrix.shape[1])
    return np.pad(values, (0, len(vectors) - len(values)))[::-1], adjoint(vectors)[:, ::-1]


class _Iteration:
    """Inverse subspace iteration with MᴴM + δ².

    Each step is written as a correction from M's own product, and the values come from M, so
    they are as accurate as a dense decomposition's although MᴴM squares the condition.
    """

    def __init__(self, entries: Entries, quick: bool) -> None:
        from scipy.sparse import csr_array, eye_array

        from incidence.rigidity.frameworks.cholesky import Cholesky

        self.matrix = csr_array((entries.values, (entries.rows, entries.columns)), entries.shape)
        self.adjoint = self.matrix.conj().T.tocsr()
        self.max_work = QUICK_WORK if quick else MAX_WORK
        self.rng = np.random.default_rng(0)
        gram = self.adjoint @ self.matrix
        shift = SHIFT * max(gram.diagonal().real.max(), 1)
        # Each step shrinks what lies past this value a hundredfold.
        self.resolved = 10 * math.sqrt(shift)
        definite = gram + shift * eye_array(entries.shape[1], format="csr")
        self.factor = Cholesky(definite, QUICK_CORE if quick else MAX_CORE)

    def random(self, count: int) -> Array:
        if _work(max(self.matrix.shape), count) > self.max_work:
            raise LimitError(
                f"{count:,} singular vectors of a {self.matrix.shape[0]:,} × "
                f"{self.matrix.shape[1]:,} matrix are past the limit"
            )
        return self.rng.standard_normal((self.matrix.shape[1], count))

    def refined(self, vectors: Array, steps: int) -> Array:
        for _ in range(steps):
            correction = self.factor.solve(self.adjoint @ (self.matrix @ vectors))
            vectors = np.linalg.qr(vectors - correction)[0]
        if not np.isfinite(vectors).all():
            raise NoAnswerError("the iteration for the singular values broke down")
        return vectors

    def lowest(self, expected: int, reach: float) -> tuple[Array, Array]:
        """At least `expected` singular values and all up to `reach`, with their vectors."""
        order, count = self.matrix.shape[1], expected + SPARE_VECTORS
        while 3 * count < order:
            # Plain inverse iteration keeps the large values, which the corrections cancel.
            vectors = self.random(count)
            for _ in range(2):
                vectors = np.linalg.qr(self.factor.solve(vectors))[0]
            if _dense_pairs(self.matrix @ vectors)[0][-2] > max(reach, self.resolved):
                vectors = self._polished(vectors)
                values, turn = _dense_pairs(self.matrix @ vectors)
                if values[-2] > max(reach, self.resolved):
                    return values, vectors @ turn
            count *= 3
        self.random(order)
        return _dense_pairs(self.matrix.toarray())

    def _polished(self, vectors: Array) -> Array:
        """Converge the whole block, then correct the vectors whose values are under the shift."""
        for _ in range(STEPS - 2):
            vectors = np.linalg.qr(self.factor.solve(vectors))[0]
        values, turn = _dense_pairs(self.matrix @ vectors)
        vectors, small = vectors @ turn, values < self.resolved
        corrected = self.refined(vectors[:, small], 3) if small.any() else vectors[:, small]
        return np.asarray(np.linalg.qr(np.hstack([corrected, vectors[:, ~small]]))[0])
