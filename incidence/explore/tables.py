"""The CSV table of a run, and how its cells are written and read back."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TextIO

from incidence.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_PADDED = re.compile(r"[,\n]0\d")
_GUARD = re.compile(r"^'(?='*[-=+@\t\r])")


@dataclass(frozen=True)
class Table:
    """The rows of a run: a CSV file at `path`, or its `text`, or neither if they were not kept."""

    path: Path | None = None
    text: str | None = field(default=None, repr=False)

    def _open(self) -> TextIO:
        if self.path is not None:
            return open(self.path, encoding="utf-8", newline="")
        if self.text is None:
            raise InputError("the rows of this run were not kept")
        return io.StringIO(self.text, newline="")

    def rows(self) -> Iterator[dict[str, str]]:
        """Each row, with its cells as text."""
        # The edges of a large system are one long cell.
        csv.field_size_limit(2**31 - 1)
        with self._open() as stream:
            for row in csv.DictReader(stream):
                yield {name: _as_given(cell) for name, cell in row.items()}

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        with self._open() as stream:
            if not stream.read(1):
                return pd.DataFrame()
            stream.seek(0)
            texts = {"name": str, "edges": str}
            read = partial(pd.read_csv, keep_default_na=False, na_values=[""], low_memory=False)
            # No number is written with a zero in front, so a column with 007 holds text.
            if _PADDED.search(stream.read()):
                stream.seek(0)
                cells = read(stream, dtype=str)
                texts |= {name: str for name in cells if cells[name].str.match(r"0\d").any()}
            stream.seek(0)
            frame = read(stream, dtype=texts)
        # A gap among truths would be NaN, which is true.
        kinds = {
            name: pd.api.types.infer_dtype(frame[name]) for name in frame if frame[name].hasnans
        }
        truths = {name: "boolean" for name, kind in kinds.items() if kind == "boolean"}
        return frame.astype(truths).replace(_GUARD, "", regex=True)


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """The rows as CSV, with an empty cell for None."""
    lines: list[str] = []
    # Before Python 3.13, a carriage return is quoted only if it is part of the line's end.
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(rows)
    return "".join([f"{line[:-2]}\n" for line in lines])


def as_text(cell: Any) -> Any:
    """The cell, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _GUARD.match(f"'{cell}") else cell


def _as_given(cell: str) -> str:
    return _GUARD.sub("", cell) if cell[:1] == "'" else cell
