"""A sparse matrix over a prime field, and its factorization."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from incidence.errors import LimitError
from incidence.rigidity.modular import dense, markowitz
from incidence.rigidity.modular.field import Residues
from incidence.rigidity.modular.markowitz import BUCKET, COUNT, MARK, NONE, ROOM, START
from pebblegame.arrays import Ints, offsets_of, spans

MAX_ENTRIES = 400_000_000
MAX_CORE_ENTRIES = 300_000_000
# Sparse elimination ends when what is left has this many entries, plus twice those of the matrix.
MAX_FILL = 8_000_000
UPDATES_BETWEEN_PAUSES = 20_000_000
# In a matrix of at least so many columns, up to so many rows may be taken out of turn.
LARGE, MAX_FIRST_ROWS = 5000, 2000


@dataclass(frozen=True)
class Matrix:
    """Row r holds `values[offsets[r]:offsets[r + 1]]`, none zero, in the columns `indices[…]`."""

    offsets: Ints
    indices: Ints
    values: Residues
    n_columns: int
    prime: int

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    def rows(self, chosen: Ints) -> Self:
        """The matrix of these rows."""
        counts = self.offsets[chosen + 1] - self.offsets[chosen]
        places = spans(self.offsets[chosen], counts)
        entries = self.indices[places], self.values[places]
        return type(self)(offsets_of(counts), *entries, self.n_columns, self.prime)

    def times(self, vectors: Residues) -> Residues:
        """The product with a dense matrix."""
        results = np.zeros((self.n_rows, vectors.shape[1]))
        markowitz.combine(
            self.offsets[:-1], np.diff(self.offsets), self.indices, self.values, 0,
            np.arange(self.n_rows), np.ascontiguousarray(vectors), results, float(self.prime),
        )  # fmt: skip
        return results


class Factorization:
    """An LU factorization: sparse while that is cheaper, then dense.

    `pivot_rows` is a basis of the rows, and `pivot_columns` of the columns.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.prime, self.n_rows, self.n_columns = matrix.prime, matrix.n_rows, matrix.n_columns
        self._eliminate_sparse(matrix)
        self._eliminate_core()
        self.rank = len(self._pivots) + self._core_rank
        self.pivot_rows = np.concatenate([self._pivots[:, 0], self._rows[: self._core_rank]])
        self.pivot_columns = np.concatenate(
            [self._pivots[:, 1] - self.n_rows, self._columns[: self._core_rank]]
        )

    def _eliminate_sparse(self, matrix: Matrix) -> None:
        n_rows, n_entries = matrix.n_rows, len(matrix.values)
        lines = np.zeros((n_rows + matrix.n_columns, 8), np.int32)
        lines[:, MARK] = lines[n_rows:, START] = NONE
        lines[:n_rows, START] = matrix.offsets[:-1]
        lines[:n_rows, COUNT] = lines[:n_rows, ROOM] = np.diff(matrix.offsets)
        heads = np.full((2, markowitz.N_BUCKETS), NONE, np.int32)
        indices, values = matrix.indices + np.int32(n_rows), matrix.values.copy()
        links = np.empty((n_entries, 2), np.int32)
        pivots = np.empty((min(n_rows, matrix.n_columns), 2), np.int64)
        state = np.array([n_entries, n_entries, 0, 0, 0, 4 * n_entries, 0], np.int64)
        markowitz.load(n_rows, lines, heads, indices, links, state)
        first_rows = _first_rows(matrix, lines, indices, links)
        status, rows = markowitz.NEEDS_ROOM, lines[:n_rows]
        while status != markowitz.FINISHED:
            if state[markowitz.LINKS_END] > MAX_FILL:
                left = rows[:, COUNT].sum(where=rows[:, BUCKET] > 0)
                if left > MAX_FILL + 2 * n_entries:
                    break
            if status == markowitz.NEEDS_ROOM:
                pool_end, links_end = state[markowitz.POOL_END], state[markowitz.LINKS_END]
                wanted = int(state[markowitz.WANTED])
                indices = _with_room(indices, pool_end, wanted)
                values = _with_room(values, pool_end, wanted)
                links = _with_room(links, links_end, wanted)
            status = markowitz.eliminate(
                lines, heads, indices, values, links, pivots, first_rows, state,
                float(self.prime), UPDATES_BETWEEN_PAUSES,
            )  # fmt: skip
        self._lines, self._indices, self._values = lines, indices, values
        self._pivots = pivots[: state[markowitz.N_PIVOTS]]

    def _eliminate_core(self) -> None:
        live = self._lines[:, BUCKET] > 0
        rows, columns = np.flatnonzero(live[: self.n_rows]), np.flatnonzero(live[self.n_rows :])
        if len(rows) * len(columns) > MAX_CORE_ENTRIES:
            raise LimitError(
                f"the exact rank needs a dense {len(rows):,} × {len(columns):,} matrix, past the "
                f"limit of {MAX_CORE_ENTRIES:,} entries"
            )
        # Short rows first: their zeros spare work.
        rows = rows[np.argsort(self._lines[rows, COUNT], kind="stable")]
        self._core = np.zeros((len(rows), len(columns)))
        markowitz.unload(
            self._lines, self._indices, self._values, rows, columns + self.n_rows, self._core
        )
        self._rows, self._columns = rows, columns
        self._core_rank = dense.eliminate(self._core, rows, columns, self.prime)

    @property
    def work(self) -> int:
        """About how many dense multiplications the factorization took."""
        updates = (self._lines[self._pivots, COUNT] + 1).prod(axis=1, dtype=np.int64).sum()
        return markowitz.SPARSE_COST * int(updates) + self._core.size * self._core_rank // 3

    def free(self, *, left: bool = False) -> Ints:
        """The columns that are not pivots; with `left`, the rows."""
        is_free = np.ones(self.n_rows if left else self.n_columns, np.bool_)
        is_free[self.pivot_rows if left else self.pivot_columns] = False
        return np.flatnonzero(is_free)

    def null_vectors(self, free_values: Residues, *, left: bool = False) -> Residues:
        """As columns, the null vectors with these values at `free`; with `left`, the left ones."""
        vectors = np.zeros((self.n_rows if left else self.n_columns, free_values.shape[1]))
        vectors[self.free(left=left)] = free_values
        prime, names = float(self.prime), self._rows if left else self._columns
        dense.substitute(self._core, self._core_rank, left, names, vectors, prime)
        rows, columns = self._pivots.T
        sources, targets = (columns, rows) if left else (rows, columns)
        first = 0 if left else self.n_rows
        starts, counts = (self._lines[sources, field].astype(np.int64) for field in (START, COUNT))
        markowitz.combine(
            starts, counts, self._indices, self._values, first,
            targets - first, vectors, vectors, prime,
        )  # fmt: skip
        return vectors


def _first_rows(matrix: Matrix, lines: Ints, indices: Ints, links: Ints) -> Ints:
    """A few rows that are likely to determine their unknowns, to be eliminated first.

    In an overconstrained mesh, what is determined then spreads with no fill. The cheapest pivots
    alone are scattered over all of it, and finish no part until the end.
    """
    found = np.empty(MAX_FIRST_ROWS, np.int64)
    if not LARGE <= matrix.n_columns < matrix.n_rows:
        return found[:0]
    counts = lines[matrix.n_rows :, COUNT]
    longest = np.flatnonzero(counts == counts.max())
    start = matrix.n_rows + int(longest[len(longest) // 2])
    return found[: markowitz.crowded_rows(lines, indices, links, start, found)]


def require_entries(n_entries: int) -> None:
    """Refuse an elimination that would not fit in memory."""
    if n_entries > MAX_ENTRIES:
        raise LimitError(
            f"the exact rank needs {n_entries:,} matrix entries, past the limit of {MAX_ENTRIES:,}"
        )


def _with_room(array: NDArray[Any], used: int, wanted: int) -> NDArray[Any]:
    if used + wanted <= len(array):
        return array
    require_entries(int(used) + wanted)
    larger = np.empty((3 * used // 2 + wanted, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger
