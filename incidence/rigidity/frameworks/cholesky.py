"""Cholesky's factorization of a large sparse matrix.

Rounds of mutually independent pivots are eliminated with sparse products until what is left is
mostly fill, and LAPACK finishes that. On the expanders that random systems give, most of the work
is in that core, where a general sparse solver is several times slower.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, diags_array

from incidence.errors import LimitError
from incidence.rigidity.frameworks.entries import Array

SMALL_CORE = 200
FILL_OF_CORE = 0.07
# Only unknowns among this share with the fewest neighbours are pivots in a round.
SPARSEST_SHARE = 0.3


class Cholesky:
    """Solves systems in a Hermitian positive definite matrix."""

    def __init__(self, matrix: csr_array, max_core: int) -> None:
        rng = np.random.default_rng(0)
        self._rounds = []
        while (order := matrix.shape[0]) > SMALL_CORE and matrix.nnz < FILL_OF_CORE * order**2:
            if matrix.nnz > FILL_OF_CORE * max_core**2 and order > max_core:
                break
            degrees = np.diff(matrix.indptr)
            keys = degrees + rng.random(order)
            chosen = np.minimum.reduceat(keys[matrix.indices], matrix.indptr[:-1]) == keys
            chosen &= degrees <= np.quantile(degrees, SPARSEST_SHARE)
            roots = np.sqrt(matrix.diagonal()[chosen].real)
            rest = matrix[~chosen]
            below = rest[:, chosen] @ diags_array(1 / roots)
            above = below.conj().T.tocsr()
            matrix = rest[:, ~chosen] - below @ above
            self._rounds.append((chosen, roots[:, None], below, above))
        if order > max_core:
            raise LimitError(
                f"the sparse factorization still has {order:,} unknowns when it fills up, "
                f"past the limit of {max_core:,}"
            )
        self._core = cho_factor(matrix.toarray(order="F"), overwrite_a=True, check_finite=False)

    def solve(self, vectors: Array) -> Array:
        """The solution for each column."""
        heads = []
        for chosen, roots, below, _ in self._rounds:
            heads.append(vectors[chosen] / roots)
            vectors = vectors[~chosen] - below @ heads[-1]
        vectors = cho_solve(self._core, vectors, check_finite=False)
        for chosen, roots, _, above in reversed(self._rounds):
            whole = np.empty((len(chosen), vectors.shape[1]), vectors.dtype)
            whole[chosen] = (heads.pop() - above @ vectors) / roots
            whole[~chosen] = vectors
            vectors = whole
        return vectors
