"""Gaussian elimination of a dense matrix, in place.

Afterwards the first `rank` rows and columns are the pivots. Above the diagonal stands U, whose own
diagonal is 1, and on and below it stands L.
"""

import numpy as np

from incidence.rigidity.modular.field import Residues, add_multiple, add_product, inverse
from pebblegame.arrays import Ints
from pebblegame.jit import kernel

# Rows reduced together: each pivot row is then read from memory once for all of them.
PANEL = 16


@kernel
def eliminate_rows(
    matrix: Residues, start: int, stop: int, rank: int, rows: Ints, columns: Ints, prime: float
) -> int:
    """Reduce rows `start` to `stop` − 1 by the `rank` pivots so far. Returns the new rank.

    `rows` and `columns` are permuted along with the matrix.
    """
    n_rows, n_columns = matrix.shape
    known = rank
    for pivot in range(known):
        source = matrix[pivot, pivot + 1 :]
        for row in range(start, stop):
            if matrix[row, pivot]:
                add_multiple(matrix[row, pivot + 1 :], -matrix[row, pivot], source, prime)
    for row in range(start, stop):
        for pivot in range(known, rank):
            if matrix[row, pivot]:
                source = matrix[pivot, pivot + 1 :]
                add_multiple(matrix[row, pivot + 1 :], -matrix[row, pivot], source, prime)
        column = rank
        while column < n_columns and matrix[row, column] == 0:
            column += 1
        if column == n_columns:
            continue
        if column != rank:
            columns[rank], columns[column] = columns[column], columns[rank]
            for i in range(n_rows):
                matrix[i, rank], matrix[i, column] = matrix[i, column], matrix[i, rank]
        if row != rank:
            rows[rank], rows[row] = rows[row], rows[rank]
            for j in range(n_columns):
                matrix[rank, j], matrix[row, j] = matrix[row, j], matrix[rank, j]
        scale = inverse(matrix[rank, rank], prime)
        tail = matrix[rank, rank + 1 :]
        for j in range(len(tail)):
            tail[j] = add_product(0.0, scale, tail[j], prime)
        rank += 1
    return rank


def eliminate(matrix: Residues, rows: Ints, columns: Ints, prime: int) -> int:
    """Factor the matrix in place and return its rank. Earlier rows are preferred as pivots."""
    rank = 0
    for start in range(0, len(matrix), PANEL):
        stop = min(start + PANEL, len(matrix))
        rank = eliminate_rows(matrix, start, stop, rank, rows, columns, float(prime))
    return rank


@kernel
def substitute(
    factors: Residues, rank: int, left: bool, names: Ints, vectors: Residues, prime: float
) -> None:
    """Complete null vectors, or left null vectors, from their entries off the pivots."""
    total = np.empty(vectors.shape[1])
    for pivot in range(rank - 1, -1, -1):
        for j in range(len(total)):
            total[j] = 0.0
        for later in range(pivot + 1, len(names)):
            factor = factors[later, pivot] if left else factors[pivot, later]
            if factor:
                add_multiple(total, factor, vectors[names[later]], prime)
        scale = -inverse(factors[pivot, pivot], prime) if left else -1.0
        add_multiple(vectors[names[pivot]], scale, total, prime)
