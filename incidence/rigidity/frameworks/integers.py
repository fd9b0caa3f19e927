"""The rank and the kernel of a sparse matrix of integers, from its residues modulo many primes."""

import math
from collections.abc import Iterator

import numpy as np
from flint import fmpz, nmod_mat

from incidence.errors import LimitError
from incidence.rigidity.frameworks.entries import Array, Entries
from incidence.rigidity.modular.field import LEAST_PRIME, PRIME_BITS, Residues, is_prime
from incidence.rigidity.modular.matrix import Factorization, Matrix
from pebblegame.arrays import Ints, offsets_of

# Work is counted in dense multiplications, of which a second holds a few billion.
QUICK_WORK, MAX_WORK, MAX_KERNEL_WORK = 10**10, 2 * 10**11, 10**12
# For each prime: the fixed cost, that of reducing an entry, and that of lifting one of a vector.
PRIME_COST, ENTRY_COST, LIFT_COST = 500_000, 500, 3000

# Vectors, and the modulus to which they are known.
Lifted = tuple[list[Array], fmpz]


def rank_bounds(matrix: Entries, quick: bool) -> tuple[int, int]:
    """The rank twice, or if its proof takes too long, a lower bound and the full rank.

    A minor of more rows than the largest rank so far is a multiple of each prime so far. So it is
    zero once their product passes Hadamard's bound.
    """
    full, rank, bits = min(matrix.shape), 0, None
    for n_primes, factors in enumerate(_factorizations(matrix), 1):
        rank = max(rank, factors.rank)
        if rank == full:
            break
        bits = _minor_bits(matrix) if bits is None else bits
        needed = int(bits[rank + 1]) // (PRIME_BITS - 1) + 1
        if n_primes >= needed:
            break
        if needed * _cost(matrix, factors, bits) > (QUICK_WORK if quick else MAX_WORK):
            return rank, full
    return rank, rank


def kernel_vectors(matrix: Entries, nullity: int, count: int) -> list[list[int]]:
    """`count` independent vectors of a kernel of known dimension, each checked exactly."""
    rank, bits = matrix.shape[1] - nullity, _minor_bits(matrix)
    factors = next(found for found in _factorizations(matrix) if found.rank == rank)
    free = factors.free()[:count]
    each = _cost(matrix, factors, bits) + LIFT_COST * count * (rank + count)
    worst = each * (2 * int(bits[rank]) // (PRIME_BITS - 1) + 1)
    is_used = np.isin(np.arange(matrix.shape[1]), np.concatenate([factors.pivot_columns, free]))
    part = matrix.restricted(np.isin(np.arange(matrix.shape[0]), factors.pivot_rows), is_used)
    solutions = _solutions(part, np.cumsum(is_used)[free] - 1)
    found: list[Array] = []
    lifted: Lifted = [np.zeros(rank + count, object)] * count, fmpz(1)
    n_primes = 0
    while len(found) < count:
        more = 1 + n_primes // 2
        n_primes += more
        # The numbers are often far shorter than they might be, so a start is always made.
        if n_primes * each > QUICK_WORK and worst > MAX_KERNEL_WORK:
            raise LimitError(
                f"this exact kernel of a {matrix.shape[0]:,} × {matrix.shape[1]:,} matrix is "
                f"{worst / MAX_KERNEL_WORK:,.1f} times the limit; ask for digits=15, or for "
                "fewer vectors with most="
            )
        lifted = _merged(lifted, _lifted(solutions, more))
        for residues in lifted[0][len(found) :]:
            vector = _without_denominators(residues, lifted[1])
            if vector is None or _row_totals(part, part.values * vector[part.columns]).any():
                break
            found.append(vector)
    vectors = np.zeros((count, matrix.shape[1]), object)
    vectors[:, is_used] = found
    return [list(map(int, vector)) for vector in vectors]


def _cost(matrix: Entries, factors: Factorization, bits: Ints) -> int:
    """The work for one prime."""
    return factors.work + PRIME_COST + len(matrix.values) * (ENTRY_COST + int(bits[:2].sum()))


def _row_totals(matrix: Entries, terms: Array) -> Array:
    totals = np.zeros(matrix.shape[0], object)
    np.add.at(totals, matrix.rows, terms)
    return totals


def _minor_bits(matrix: Entries) -> Ints:
    """No minor of k rows has more bits than entry k, by Hadamard's bound on rows or on columns."""
    bounds = []
    for turned in matrix, matrix.transposed():
        bits = [total.bit_length() for total in _row_totals(turned, matrix.values**2)]
        longest = np.array(sorted(bits, reverse=True)[: min(matrix.shape)], np.int64)
        bounds.append(offsets_of(longest) // 2 + 1)
    least: Ints = np.minimum(bounds[0], bounds[1])
    return least


def _residues(values: Array, prime: int) -> Residues:
    residues: Residues = (values % prime).astype(np.float64)
    residues -= prime * (residues > prime // 2)
    return residues


def _factorizations(matrix: Entries) -> Iterator[Factorization]:
    """The matrix modulo one prime after another."""
    order = np.argsort(matrix.rows, kind="stable")
    rows, values = matrix.rows[order], matrix.values[order]
    columns = matrix.columns[order].astype(np.int32)
    for prime in filter(is_prime, range(2 * LEAST_PRIME - 1, LEAST_PRIME, -2)):
        residues = _residues(values, prime)
        kept = residues != 0
        offsets = offsets_of(np.bincount(rows[kept], minlength=matrix.shape[0]))
        yield Factorization(Matrix(offsets, columns[kept], residues[kept], matrix.shape[1], prime))


def _solutions(matrix: Entries, free: Ints) -> Iterator[Lifted]:
    """For each prime that allows it, the null vectors that are the identity at `free`."""
    for factors in _factorizations(matrix):
        if factors.rank < matrix.shape[0]:
            continue
        prime, values = factors.prime, factors.null_vectors(np.eye(len(free)))[free]
        corner = nmod_mat(values.astype(np.int64).tolist(), prime)
        if corner.det():
            inverse = np.array(list(map(int, corner.inv().entries()))).reshape(values.shape)
            vectors = factors.null_vectors(_residues(inverse, prime))
            yield list(vectors.T.astype(np.int64).astype(object)), fmpz(prime)


def _lifted(solutions: Iterator[Lifted], n_primes: int) -> Lifted:
    if n_primes == 1:
        return next(solutions)
    return _merged(_lifted(solutions, n_primes // 2), _lifted(solutions, (n_primes + 1) // 2))


def _merged(first: Lifted, second: Lifted) -> Lifted:
    """The Chinese remainder theorem."""
    (these, m), (those, n) = first, second
    inverse = fmpz(pow(int(m), -1, int(n)))
    return [a + (b - a) * inverse % n * m for a, b in zip(these, those, strict=True)], m * n


def _without_denominators(residues: Array, modulus: fmpz) -> Array | None:
    """A multiple whose entries are under the root of the modulus, by Euclid's algorithm."""
    bound, scale = fmpz(math.isqrt(int(modulus) // 2)), fmpz(1)
    for residue in residues:
        before, remainder, earlier, factor = modulus, residue * scale % modulus, fmpz(0), fmpz(1)
        while remainder > bound:
            quotient, rest = divmod(before, remainder)
            before, remainder, earlier, factor = (
                remainder,
                rest,
                factor,
                earlier - quotient * factor,
            )
        if (scale := scale * abs(factor)) > bound:
            return None
    multiple: Array = (residues * scale + bound) % modulus - bound
    return multiple
