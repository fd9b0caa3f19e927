"""The rows of a text as flat arrays, with a code for each field."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from incidence.formats.numbering import by_appearance, code_fields, decoded
from incidence.formats.rows import find_separator, tidy_blocks
from pebblegame.arrays import Ints, Mask, offsets_of

BLOCKS_PER_PART = 8

# The first word, since a sheet is read from an empty line 0 on.
EMPTY = ~0


@dataclass(frozen=True)
class Sheet:
    """Row r is `cells[offsets[r]:offsets[r + 1]]`, as `code_fields` codes it, from `lines[r]`."""

    cells: Ints
    offsets: Ints
    lines: Ints
    words: list[str]
    separator: str | None

    @classmethod
    def of(cls, text: str) -> Self:
        """The rows that `split_rows` gives."""
        separator = find_separator(text)
        blocks, parts = tidy_blocks(text, separator), [b"\n"]
        while some := list(islice(blocks, BLOCKS_PER_PART)):
            parts.append("\n".join([*some, ""]).encode())
        cells, is_last, words = code_fields(parts)
        offsets = np.flatnonzero(is_last).astype(np.int32)
        lines = np.arange(1, len(offsets), dtype=np.int32)
        whole = cls(cells[1:], offsets, lines, words.decode().split("\n")[:-1], separator)
        # Only a blank line ends in an empty cell.
        blanks = np.flatnonzero(is_last & (cells == EMPTY)).astype(np.int32)
        is_filled = np.ones(len(offsets), np.bool_)
        is_filled[offsets.searchsorted(blanks)] = False
        return whole.rows(is_filled[1:])

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def last(self) -> Ints:
        """Each row's last cell."""
        return self.cells[self.offsets[1:] - 1]

    def fields(self, row: int) -> list[str]:
        return decoded(self.cells[self.offsets[row] : self.offsets[row + 1]], self.words, str)

    def column(self, column: int) -> Ints:
        """Each row's cell in this column; `EMPTY` where the row is too short."""
        cells = self.cells.take(self.offsets[:-1] + column, mode="clip")
        return np.where(column < self.sizes, cells, EMPTY)

    def distinct(self, cells: Ints) -> tuple[list[str], Ints]:
        """The texts of these cells in order of appearance, and each cell's place among them."""
        codes, places = by_appearance(cells)
        return decoded(codes, self.words, str), places

    def between(self, start: int, stop: int | None = None) -> Self:
        """A slice of the rows."""
        start = min(start, len(self))
        offsets = self.offsets[start : None if stop is None else stop + 1]
        cells = self.cells[offsets[0] : offsets[-1]]
        offsets = offsets - offsets[0] if start else offsets
        return replace(self, cells=cells, offsets=offsets, lines=self.lines[start:stop])

    def rows(self, kept: Mask) -> Self:
        """Some of the rows."""
        start, count = int(kept.argmax()) if len(kept) else 0, int(np.count_nonzero(kept))
        if kept[start : start + count].all():
            return self.between(start, start + count)
        sizes = self.sizes
        cells = self.cells[np.repeat(kept, sizes)]
        return replace(self, cells=cells, offsets=offsets_of(sizes[kept]), lines=self.lines[kept])

    def without(self, places: Ints) -> Self:
        """The same rows without the cells at these places, and with no empty cell."""
        kept = self.cells != EMPTY
        kept[places] = False
        if kept.all():
            return self
        return replace(self, cells=self.cells[kept], offsets=offsets_of(kept)[self.offsets])
