"""The small singular values of a matrix, and their vectors: dense, sparse or multiprecision."""

import math
from typing import Any

import numpy as np

from incidence.errors import LimitError
from incidence.rigidity.frameworks.determinant import margin
from incidence.rigidity.frameworks.entries import Array, Entries, Stack
from incidence.rigidity.frameworks.orthogonal import adjoint, lengths

# Work is counted as rows × columns × the smaller of the two.
DENSE_WORK = 10**8
MAX_WORK, QUICK_WORK = 6 * 10**10, 4 * 10**9
MAX_CORE, QUICK_CORE = 16_000, 8_000
MAX_LU_CORE, QUICK_LU_CORE = 10_000, 5_000
# From this order on, a block's tiny singular values may come from its length alone.
LONG_BLOCK = 64
# Most singular values of a large matrix lie below this, so a search for them all would be vain.
MAX_REACH = 0.2
SPARE_VECTORS = 12
STEPS = 8
LEAST_OVERLAP = 1e-7
# Where a null vector ends, it drops by at least this factor.
CLIFF = 100
# The shift that makes MᴴM definite, relative to its largest diagonal entry.
SHIFT = 1e-12


def small_singular_values(stack: Stack, reach: Array, quick: bool) -> Array:
    """For each matrix, all singular values up to its `reach` and, if there is one, a larger one.

    Rows are padded with infinity. Of an r × c matrix's values, min(r, c) are counted. A long matrix
    that a determinant shows to be of full rank has only its `margin` in their place. A large one
    with too high a reach has zeros.
    """
    entries = stack.entries
    if entries.values.dtype == object:
        from incidence.rigidity.frameworks.multiprecision import singular_values

        return singular_values(stack, quick)
    order, is_small = min(entries.shape), _work(*entries.shape) <= DENSE_WORK
    if is_small:
        values = np.asarray(np.linalg.svd(stack.dense(), compute_uv=False))
    else:
        values = np.zeros((len(stack), order))
    is_long = order >= LONG_BLOCK
    core = QUICK_LU_CORE if quick else MAX_LU_CORE
    is_open = (values[:, -1] <= reach) & (is_long or not is_small)
    for index in np.flatnonzero(is_open).tolist():
        if is_long and (distance := margin(stack[index], reach[index], core)):
            found = np.array([distance])
        elif is_small or reach[index] > MAX_REACH:
            continue
        else:
            iteration = _Iteration(stack[index], entries.shape[0] < entries.shape[1], quick)
            found, _ = iteration.lowest(0, reach[index])
        values[index] = np.pad(found, (0, order - len(found)), constant_values=np.inf)
    return values


def null_vectors(matrix: Entries, left: bool, nullity: int, count: int, error: Any) -> Array:
    """As rows, `count` orthonormal vectors from a kernel, or left kernel, of known dimension."""
    turned = matrix.transposed() if left else matrix
    if matrix.values.dtype == object:
        from incidence.rigidity.frameworks.multiprecision import lowest_vectors

        return lowest_vectors(turned.dense(), count)
    if turned.shape[1] ** 2 * max(turned.shape) <= DENSE_WORK:
        return _dense_pairs(turned.dense())[1][:, :count].T
    iteration = _Iteration(matrix, left, quick=False)
    if count + SPARE_VECTORS < nullity:
        # Part of a large kernel is found without the rest, unless some nonzero value is tiny.
        vectors = iteration.refined(iteration.random(count), 2 * STEPS)
        if lengths((iteration.matrix @ vectors).T).max() <= error:
            return vectors.T
    return iteration.lowest(nullity, 0)[1][:, :count].T


def is_fragile(matrix: Entries, rank: int, error: float) -> bool:
    """Whether a small change of the nonzero entries would raise this numerical rank to the full.

    A long ring can have singular values far below rounding although no change of its entries that
    small makes it singular. Their left and right vectors then lie in distant parts of it.
    """
    left, right = (
        null_vectors(matrix, side, order - rank, order - rank, error)
        for side, order in zip((True, False), matrix.shape, strict=True)
    )
    change = np.random.default_rng(0).standard_normal(len(matrix.values))
    effect = (left[:, matrix.rows] * change) @ right[:, matrix.columns].T
    return bool(np.linalg.svd(effect, compute_uv=False).min() > LEAST_OVERLAP)


def fades(matrix: Entries, rank: int, count: int, error: float) -> bool:
    """Whether one of `count` numerical null vectors, on the shorter side, dies away gradually.

    Along a chain it can pass below rounding before it meets the equation that it breaks. A true
    null vector may fade too, but then nothing tells the two apart.
    """
    from scipy.linalg import inv, qr
    from scipy.sparse import csr_array

    left = matrix.shape[0] < matrix.shape[1]
    vectors = null_vectors(matrix, left, min(matrix.shape) - rank, count, error)
    # In echelon form, so that one that fades is not hidden under one that does not.
    rough = vectors.astype(complex)
    vectors = inv(rough[:, qr(rough, mode="r", pivoting=True)[1][:count]]) @ vectors
    tall = matrix.transposed() if left else matrix
    pattern = csr_array((np.ones(len(tall.rows)), (tall.rows, tall.columns)), tall.shape)
    sizes, level = pattern @ np.abs(vectors).T.astype(float), math.sqrt(error)
    above = sizes.min(axis=0, where=sizes > level, initial=np.inf)
    return bool((above < CLIFF * sizes.max(axis=0, where=sizes <= level, initial=0)).any())


def _work(n_rows: int, n_columns: int) -> int:
    return n_rows * n_columns * min(n_rows, n_columns)


def _dense_pairs(matrix: Array) -> tuple[Array, Array]:
    """A singular value for each column, in rising order, and their vectors as columns."""
    _, values, vectors = np.linalg.svd(matrix, full_matrices=len(matrix) < matrix.shape[1])
    return np.pad(values, (0, len(vectors) - len(values)))[::-1], adjoint(vectors)[:, ::-1]


class _Iteration:
    """Inverse subspace iteration with MᴴM + δ², for M's singular vectors or, if `left`, Mᵀ's.

    Each step is written as a correction from M's own product, and the values come from M, so
    they are as accurate as a dense decomposition's although MᴴM squares the condition. The left
    side uses the same factor, because MMᴴ is dense around a hub.
    """

    def __init__(self, entries: Entries, left: bool, quick: bool) -> None:
        from scipy.sparse import csr_array, eye_array

        from incidence.rigidity.frameworks.cholesky import Cholesky

        matrix = csr_array((entries.values, (entries.rows, entries.columns)), entries.shape)
        self.left, self.matrix = left, matrix.T.tocsr() if left else matrix
        self.adjoint = self.matrix.conj().T.tocsr()
        self.max_work = QUICK_WORK if quick else MAX_WORK
        self.rng = np.random.default_rng(0)
        gram = self.matrix @ self.adjoint if left else self.adjoint @ self.matrix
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
            images = self.matrix @ vectors
            if self.left:
                correction = self.adjoint @ self.factor.solve(images)
            else:
                correction = self.factor.solve(self.adjoint @ images)
            vectors = np.linalg.qr(vectors - correction)[0]
        return vectors

    def lowest(self, expected: int, reach: float) -> tuple[Array, Array]:
        """At least `expected` singular values and all up to `reach`, with their vectors."""
        order, spare = self.matrix.shape[1], SPARE_VECTORS
        while 3 * (count := expected + spare) < order:
            vectors = self.random(count)
            for steps in 2, STEPS - 2:
                vectors = self.refined(vectors, steps)
                values, turn = _dense_pairs(self.matrix @ vectors)
                if values[-2] <= max(reach, self.resolved):
                    break
            else:
                return values, vectors @ turn
            spare *= 4
        self.random(order)
        return _dense_pairs(self.matrix.toarray())
