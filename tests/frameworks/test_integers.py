"""Ranks and kernels of integer matrices, against FLINT."""

import math
import random
from itertools import islice

import numpy as np
import pytest
from flint import fmpz, fmpz_mat

from incidence.errors import LimitError
from incidence.rigidity.frameworks import integers
from incidence.rigidity.frameworks.entries import Entries

FIRST_PRIMES = list(islice((n for n in range(2**50, 0, -1) if fmpz(n).is_prime()), 3))


def entries(rows):
    dense = np.array(rows, object)
    places = np.nonzero(dense)
    return Entries(*places, dense[places], dense.shape)


def assert_agrees_with_flint(rows):
    matrix, dense = entries(rows), fmpz_mat(rows)
    assert integers.rank_bounds(matrix, quick=True) == (dense.rank(), dense.rank())
    nullity = dense.ncols() - dense.rank()
    for count in {min(nullity, 1), nullity} - {0}:
        kernel = fmpz_mat(integers.kernel_vectors(matrix, nullity, count))
        assert kernel.rank() == count
        assert (dense * kernel.transpose()).is_zero()


def test_products_of_sparse_factors():
    rng = random.Random(0)
    for _ in range(25):
        height, inner, width = (rng.randint(1, 7) for _ in range(3))
        size = 2 ** rng.choice([1, 30, 90])
        left, right = (
            fmpz_mat(m, n, [rng.randint(-size, size) * rng.randrange(3) for _ in range(m * n)])
            for m, n in ((height, inner), (inner, width))
        )
        assert_agrees_with_flint([list(map(int, row)) for row in (left * right).tolist()])


@pytest.mark.parametrize("unlucky", [math.prod(FIRST_PRIMES), FIRST_PRIMES[1], 0])
def test_primes_that_divide_a_minor_do_not_mislead(unlucky):
    assert_agrees_with_flint([[1, 1, 2], [1, 1 + unlucky, 2], [2, 2, 4]])
    assert_agrees_with_flint([[unlucky, 3]])
    assert_agrees_with_flint([[3, unlucky]])
    assert_agrees_with_flint([[unlucky, 0], [0, 0]])


def test_past_the_limits(monkeypatch):
    monkeypatch.setattr(integers, "QUICK_WORK", 0)
    monkeypatch.setattr(integers, "MAX_KERNEL_WORK", 1)
    matrix = entries([[2**70, 1], [2**71, 2]])
    assert integers.rank_bounds(matrix, quick=True) == (1, 2)
    with pytest.raises(LimitError, match="most="):
        integers.kernel_vectors(matrix, 1, 1)
