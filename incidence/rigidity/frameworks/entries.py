"""A sparse matrix that holds any kind of number, which scipy's cannot."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pebblegame.arrays import Ints, Mask, offsets_of, spans

Array = NDArray[Any]


@dataclass(frozen=True)
class Entries:
    """`values[i]` stands in row `rows[i]` and column `columns[i]`; no place is listed twice."""

    rows: Ints
    columns: Ints
    values: Array
    shape: tuple[int, int]

    def transposed(self) -> Self:
        return type(self)(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def dense(self) -> Array:
        matrix = np.zeros(self.shape, self.values.dtype)
        matrix[self.rows, self.columns] = self.values
        return matrix

    def restricted(self, rows: Mask, columns: Mask) -> Self:
        """The submatrix of the chosen rows and columns."""
        kept = rows[self.rows] & columns[self.columns]
        return type(self)(
            (np.cumsum(rows) - 1)[self.rows[kept]],
            (np.cumsum(columns) - 1)[self.columns[kept]],
            self.values[kept],
            (int(rows.sum()), int(columns.sum())),
        )

    def diagonal_blocks(
        self, row_blocks: Ints, column_blocks: Ints, n_blocks: int
    ) -> Iterator[tuple[Ints, "Stack"]]:
        """The blocks that have rows and columns, those of one shape together, with their numbers.

        Each row and column is given the number of its block, or −1 for none.
        """
        row_places, heights = _places(row_blocks, n_blocks)
        column_places, widths = _places(column_blocks, n_blocks)
        owners = row_blocks[self.rows]
        inside = np.flatnonzero((owners == column_blocks[self.columns]) & (owners >= 0))
        inside = inside[np.argsort(owners[inside], kind="stable")]
        counts = np.bincount(owners[inside], minlength=n_blocks)
        starts = offsets_of(counts)
        shapes = np.where(heights * widths > 0, heights * (self.shape[1] + 1) + widths, 0)
        for shape in np.unique(shapes[shapes > 0]):
            blocks = np.flatnonzero(shapes == shape)
            chosen = inside[spans(starts[blocks], counts[blocks])]
            entries = Entries(
                row_places[self.rows[chosen]],
                column_places[self.columns[chosen]],
                self.values[chosen],
                (int(heights[blocks[0]]), int(widths[blocks[0]])),
            )
            yield blocks, Stack(entries, offsets_of(counts[blocks]))


@dataclass(frozen=True)
class Stack:
    """Matrices of one shape: matrix i has the entries `offsets[i]` to `offsets[i + 1] − 1`."""

    entries: Entries
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Entries:
        part, whole = slice(self.offsets[index], self.offsets[index + 1]), self.entries
        return Entries(whole.rows[part], whole.columns[part], whole.values[part], whole.shape)

    def dense(self) -> Array:
        entries = self.entries
        matrices = np.zeros((len(self), *entries.shape), entries.values.dtype)
        owners = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        matrices[owners, entries.rows, entries.columns] = entries.values
        return matrices


def _places(blocks: Ints, n_blocks: int) -> tuple[Ints, Ints]:
    """Each line's place within its block, and each block's number of lines."""
    counts = np.bincount(blocks + 1, minlength=n_blocks + 1)
    places = np.empty(len(blocks), np.int64)
    places[np.argsort(blocks, kind="stable")] = spans(np.zeros_like(counts), counts)
    return places, counts[1:]
