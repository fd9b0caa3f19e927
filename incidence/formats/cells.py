"""The numbers in a table's rows, once it is known which columns hold them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.formats.doubles import plain_rows
from incidence.formats.labels import SUMMARIES
from incidence.formats.reading import excerpt
from incidence.formats.rows import GAP, SEPARATORS, tidy_rows
from incidence.text import counted

Line = tuple[int, str]
Row = tuple[int, list[str]]

_FIELDS_PER_BATCH = 2**14
_GAPS = "'’ \u00a0\u202f"


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+)"
    return re.compile(rf"[-+]?(?=[{decimal}]?\d){whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?")


NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _GAPS),
    ",": str.maketrans(",", ".", "." + _GAPS),
}


def number_rows(text: str, separator: str | None, before: int) -> Iterator[Line]:
    """`tidy_rows`, with a typeset minus as a plain one."""
    return tidy_rows(text.replace("\N{MINUS SIGN}", "-"), separator, before)


def cells_of(rows: Iterable[Row], first: int) -> Iterator[tuple[int, int, str]]:
    for line, fields in rows:
        for column in range(first, len(fields)):
            yield line, column + 1, fields[column]


def leading_blanks(fields: list[str]) -> int:
    return next(place for place, field in enumerate(fields) if field)


@dataclass
class Body:
    """The numbers so far. Of `width` columns, `margin` are empty, and numbers start at `first`.

    `decimal` is None until a number shows it. Only a large table is worth compiling for.
    """

    margin: int
    first: int
    width: int
    separator: str | None
    decimal: str | None
    is_large: bool
    _bytes: bytearray = field(default_factory=bytearray)

    def matrix(self) -> NDArray[np.float64]:
        return np.frombuffer(self._bytes).reshape(-1, self.width - self.first)

    def add_text(self, text: str, before: int) -> int:
        """Read whole lines, which follow `before` others, and count them."""
        separator, values = self.separator or " ", None
        if self.is_large and not self.margin and separator in SEPARATORS + " ":
            values = plain_rows(text, self.width - self.first, separator, self.decimal, self.first)
        if values is None:
            self.add_rows(list(number_rows(text, self.separator, before)))
            return text.count("\n")
        self._bytes += values.data
        return len(values)

    def add_rows(self, rows: list[Line]) -> None:
        """Read what `number_rows` gives."""
        self.decimal = self.decimal or _decimal_mark(rows, self.first, self.separator == ";")
        decimal, step = self.decimal or ".", 1 + _FIELDS_PER_BATCH // self.width
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            texts = [self._unlabelled(line, row) if self.first else row for line, row in batch]
            if (values := self._plain_numbers(texts, decimal)) is None:
                for row in batch:
                    self._require_width(*row)
                cells = cells_of(_split(batch), self.first)
                values = np.array([_number(*cell, decimal) for cell in cells])
            self._bytes += values.data

    def _unlabelled(self, line: int, row: str) -> str:
        """A row from its `first` column on, once its label is checked."""
        *labels, numbers = row.split(GAP, self.first)
        if len(labels) < self.first or any(labels[: self.margin]):
            self._require_width(line, row)
        if self.first > self.margin and labels[self.margin].lower().rstrip(":") in SUMMARIES:
            raise InputError(f"line {line} is labelled {excerpt(labels[self.margin])}; remove it")
        return numbers

    def _require_width(self, line: int, row: str) -> None:
        fields, usual = row.split(GAP), self.width - self.margin
        if len(fields) != self.width or any(fields[: self.margin]):
            found = counted(len(fields) - min(self.margin, leading_blanks(fields)), "field")
            shown = excerpt(" ".join(fields).strip())
            raise InputError(f"line {line} has {found}, where most have {usual}: {shown}")

    def _plain_numbers(self, texts: list[str], decimal: str) -> NDArray[np.float64] | None:
        """The numbers, unless some cell or the length of some row needs a closer look."""
        width, text = self.width - self.first, "\n".join([*texts, ""])
        if self.is_large and (values := plain_rows(text, width, GAP, decimal)) is not None:
            return values
        if "_" in text or ("," if decimal == "." else ".") in text:
            return None
        with suppress(ValueError):
            lines = text.replace(decimal, ".").split("\n")[:-1]
            values = np.array([line.split(GAP) for line in lines], np.float64)
            return values if values.shape[1] == width and np.isfinite(values).all() else None
        return None


def _split(rows: Iterable[Line]) -> Iterator[Row]:
    return ((line, row.split(GAP)) for line, row in rows)


def _decimal_mark(rows: list[Line], first: int, semicolons: bool) -> str | None:
    """The mark of the first telling number, or None if none has one. 1,234 tells nothing."""
    doubtful = default = None
    numbers = ((line, row.split(GAP, first)[-1]) for line, row in rows)
    marked = ((line, row) for line, row in numbers if "." in row or "," in row)
    for line, _, cell in cells_of(_split(marked), 0):
        fitting = [mark for mark, notation in NOTATIONS.items() if notation.fullmatch(cell)]
        if len(fitting) == 1:
            return fitting[0]
        default = "." if "." in cell else default
        if fitting and ("," in cell or (semicolons and "." in cell)):
            doubtful = doubtful or f"line {line}: {cell}"
    if doubtful:
        raise InputError(
            f"{doubtful} may have a decimal mark or a thousands mark; "
            "pass --decimal . or --decimal , (in Python, decimal=)"
        )
    return default


def _number(line: int, column: int, cell: str, decimal: str) -> float:
    if NOTATIONS[decimal].fullmatch(cell):
        value = float(cell.translate(_TO_PLAIN[decimal]))
        if np.isfinite(value):
            return value
    cause = f"{excerpt(cell)} is not a finite number" if cell else "the cell is empty"
    fitting = [mark for mark, notation in NOTATIONS.items() if notation.fullmatch(cell)]
    if fitting and decimal not in fitting:
        cause += f" with {decimal!r} as the decimal mark; pass --decimal (in Python, decimal=)"
    raise InputError(f"line {line}, column {column}: {cause}")
