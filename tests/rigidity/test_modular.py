import numpy as np
import pytest
from flint import nmod_mat

from incidence.rigidity.modular.field import add_product, inverse, random_prime, random_residues
from incidence.rigidity.modular.matrix import Factorization, Matrix
from pebblegame.arrays import offsets_of

LARGEST_PRIME = 2**50 - 27


@pytest.mark.parametrize("prime", [11, 2**31 - 1, 2**49 + 69, LARGEST_PRIME])
def test_arithmetic_is_exact_up_to_the_extremes(prime):
    edge = int(0.8 * prime)
    rng = np.random.default_rng(0)
    triples = rng.integers(-edge, edge + 1, (2000, 3))
    triples[:1000] = np.sign(triples[:1000]) * (edge - rng.integers(0, min(edge, 999), (1000, 3)))
    for x, a, b in triples.tolist():
        result = add_product(float(x), float(a), float(b), float(prime))
        assert (int(result) - x - a * b) % prime == 0
        assert abs(result) <= edge
        assert a == 0 or int(inverse(float(a), float(prime))) * a % prime == 1


def sparse(dense, prime):
    rows, columns = np.nonzero(dense)
    offsets = offsets_of(np.count_nonzero(dense, axis=1))
    values = dense[rows, columns].astype(float)
    return Matrix(offsets, columns.astype(np.int32), values, dense.shape[1], prime)


def exact(array, prime):
    return nmod_mat(*array.shape, array.astype(np.int64).ravel().tolist(), prime)


def test_factorization_agrees_with_flint(monkeypatch):
    for seed in range(120):
        # Half of the time, crowded rows are taken out of turn.
        monkeypatch.setattr("incidence.rigidity.modular.matrix.LARGE", 1000 * (seed % 4 // 2))
        rng = np.random.default_rng(seed)
        # A small prime makes entries cancel often.
        prime = 11 if seed % 2 else random_prime(rng)
        n_rows, inner, n_columns = rng.integers(1, 120, 3)
        left, right = (
            rng.integers(-2, 3, shape) * (rng.random(shape) < rng.choice([0.02, 0.05, 0.2]))
            for shape in ((n_rows, inner), (inner, n_columns))
        )
        dense = (left @ right + prime // 2) % prime - prime // 2
        factors = Factorization(sparse(dense, prime))
        assert factors.rank == exact(dense, prime).rank()
        pivots = dense[np.ix_(factors.pivot_rows, factors.pivot_columns)]
        assert exact(pivots, prime).rank() == factors.rank
        for is_left, matrix in (False, dense), (True, dense.T):
            free = random_residues(rng, prime, (matrix.shape[1] - factors.rank, 3))
            vectors = factors.null_vectors(free, left=is_left)
            assert (exact(matrix, prime) * exact(vectors, prime)).rank() == 0
            assert np.array_equal(vectors[factors.free(left=is_left)], free)
