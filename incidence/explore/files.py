"""A file as the source of a census. Workers decode graph6 themselves, so that reading scales."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from incidence.errors import InputError
from incidence.explore.batches import Batch
from incidence.explore.sources import Chunk, Given
from incidence.files import FilePath
from incidence.formats import graph6
from incidence.formats.dispatch import format_of, load_all
from incidence.formats.reading import content_lines, dimension, located, open_text, source_name
from incidence.model import System

CHARACTERS, SLOW_CHARACTERS = 60_000, 50


class File(Given):
    """The systems of a file, or of standard input for "-". The arguments are `load_all`'s."""

    def __init__(
        self,
        path: FilePath,
        d: int | None = None,
        *,
        format: str | None = None,
        header: bool | None = None,
    ) -> None:
        self.path, self.d, self.format, self.header = path, d, format_of(path, format), header

    def chunks(self, is_slow: bool = False) -> Iterator[Chunk]:
        if self.format != "graph6":
            systems = load_all(self.path, self.d, format=self.format, header=self.header)
            yield from Given(systems).chunks(is_slow)
            return
        most = SLOW_CHARACTERS if is_slow else CHARACTERS
        with open_text(self.path) as stream:
            d = dimension(None, self.d)
            chunk, length = _Lines(str(self), d, 0, [], []), 0
            for number, line, is_ended in content_lines(stream):
                # A line of incremental sparse6 needs the one before it.
                if length >= most and line[0] != ";":
                    yield chunk
                    chunk, length = _Lines(str(self), d, chunk.first + len(chunk.lines), [], []), 0
                # A header may stand on a line of its own.
                if line not in (">>graph6<<", ">>sparse6<<"):
                    chunk.numbers.append(number)
                    chunk.lines.append(line)
                    chunk.is_ended = bool(is_ended)
                    length += len(line)
            if chunk.lines:
                yield chunk

    def __str__(self) -> str:
        return source_name(self.path)


@dataclass
class _Lines:
    """Lines of a file with their `numbers`, from its system number `first` on."""

    name: str
    d: int
    first: int
    numbers: list[int]
    lines: list[str]
    is_ended: bool = True

    def content(self) -> bytes:
        return "\n".join([str(self.d), *self.lines]).encode()

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        names: list[Any] = self.lines
        if (batch := self._alike()) is None:
            try:
                systems = self._read([1] * len(self.lines))
            except InputError:
                # Once more with each line at its place in the file, for the message.
                systems = self._read(np.diff([1, *self.numbers]).tolist())
            batch, names = Batch.from_systems(systems), [system.name for system in systems]
        indices = list(range(self.first, self.first + len(batch)))
        return [replace(batch, labels={"index": indices, "name": names})]

    def _alike(self) -> Batch | None:
        """The batch, if these are small graphs of one order, as geng writes them."""
        if self.d < 3 or len(self.lines[0]) > graph6.LONGEST_NAME:
            return None
        try:
            n, starts, ends = graph6.decode_graph6(self.lines)
        except InputError:
            return None
        orders, ones = np.full(len(self.lines), n), np.ones(len(ends), np.int64)
        return Batch.from_arrays(self.d, orders, np.diff(starts), 2 * ones, ends.ravel(), ones)

    def _read(self, gaps: list[int]) -> list[System]:
        text = "".join("\n" * gap + line for gap, line in zip(gaps, self.lines, strict=True))
        try:
            return list(graph6.read(io.StringIO(text + "\n" * self.is_ended), self.d))
        except InputError as error:
            raise located(self.name, error) from None
