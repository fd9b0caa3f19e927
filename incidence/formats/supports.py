"""Files with a row for each signal: its support, or its class."""

import re
from functools import cache
from math import prod
from typing import Any
from unicodedata import normalize

import numpy as np

from incidence.errors import InputError
from incidence.files import FilePath
from incidence.formats.cells import Row
from incidence.formats.matrices import (
    BINARY,
    checked_sparse,
    choose,
    open_arrays,
    real_array,
    suffix,
)
from incidence.formats.reading import collector_paused, open_text, read_rest, source_name
from incidence.formats.rows import GAP, find_separator, split_rows
from incidence.formats.tables import Layout, counts_up, parse_rows
from incidence.sparse.numbering import padded, table_kind
from incidence.text import counted

_WHOLE = re.compile(r"[-+]?\d{1,15}(?:[.,]0*)?")
_MISSING = ("na", "n/a", "nan")
_INDEX_NAMES = ("", "unnamed: 0", "index", "id", "signal")


def _is_word(field: str) -> bool:
    return field[:1].isalpha() and field.lower() not in _MISSING


def _may_head(fields: list[str]) -> bool:
    """Whether the row has a word, or numbers the columns from 0 as pandas does."""
    filled = list(filter(None, fields))
    return any(map(_is_word, filled)) or counts_up(filled, 0)


def _miscount(n_rows: int, n_signals: int) -> InputError:
    return InputError(f"it has {counted(n_rows, 'row')} for {counted(n_signals, 'signal')}")


def _body(rows: list[Row], n_signals: int) -> list[Row]:
    """A row for each signal, without titles, header and index.

    A header such as 0,1,2 looks like a support, so the count of rows decides. It also shows
    a table that has a column for each signal.
    """
    if len(rows) < n_signals and {len(fields) for _, fields in rows} == {n_signals}:
        columns = [*map(list, zip(*(fields for _, fields in rows), strict=True))]
        if all(map(any, columns)):
            return [(rows[0][0], fields) for fields in columns]
    above, body = [fields for _, fields in rows[:-n_signals]], rows[-n_signals:]
    if len(rows) < n_signals or not all(map(_may_head, above)):
        raise _miscount(len(rows), n_signals)
    margin = 0
    while not any(fields[margin] for _, fields in body):
        margin += 1
    if above and (headings := above[-1][margin:]):
        firsts = [fields[margin] for _, fields in body]
        # R writes no heading over its row numbers.
        is_short = len(headings) == max(len(fields) for _, fields in body) - margin - 1
        is_named = len(headings) > 1 and headings[0].lower() in _INDEX_NAMES
        margin += is_named or (is_short and counts_up(firsts, 0, 1))
    return [(line, fields[margin:]) for line, fields in body] if margin else body


def read_labels(path: FilePath, n_signals: int) -> Any:
    """Each signal's class, which is a number or a word. −1 or NA marks a signal of no class."""
    if suffix(path) in BINARY:
        with open_arrays(path) as arrays:
            value = arrays[choose(arrays, None, lambda shape: prod(shape) == n_signals in shape)]
            if value.dtype == object:
                return np.array([np.squeeze(cell).tolist() for cell in value.flat], object)
            return value if value.dtype.kind == "U" else real_array(value)
    with collector_paused(), open_text(path) as stream:
        rows = list(split_rows(text := read_rest(stream)))
        body = _body(rows, n_signals)
        # A class may be several words. Names of signals before their classes would all differ.
        phrases = [fields[0] for _, fields in body if len(fields) > 1]
        repeats = len({tuple(fields[:1]) for _, fields in body}) < n_signals
        if repeats and phrases and all(map(_is_word, phrases)) and find_separator(text) is None:
            body = [(line, [" ".join(fields)] if fields else []) for line, fields in body]
        for line, fields in body:
            if len(fields) != 1:
                raise InputError(f"line {line} has {counted(len(fields), 'field')}, not one class")
        names = [fields[0] for _, fields in body]
        # One word over numbers is a header, and a word that comes again is none.
        if list(filter(_is_word, names)) == names[:1] != names:
            raise _miscount(n_signals - 1, n_signals)
        if any(_is_word(fields[0]) and fields[0] in names for _, fields in rows[:-n_signals]):
            raise _miscount(len(rows), n_signals)
    return np.array(list(map(cache(_class), names)), object)


def _class(name: str) -> float | str:
    try:
        return -1 if name.lower() in _MISSING else float(name)
    except ValueError:
        return normalize("NFC", name)


def _text_table(text: str, n_signals: int) -> Any:
    """Rows of whole numbers, with NaN where they are short, or else a table of codes."""
    rows = list(split_rows(text.replace("\N{MINUS SIGN}", "-")))
    body = _body(rows, n_signals)
    cells = [field for _, fields in body for field in fields]
    # R fills short rows with NA.
    filled = [cell for cell in set(cells) if cell and cell.lower() not in _MISSING]
    is_rectangular = len({len(fields) for _, fields in body}) == 1
    if cells and is_rectangular and all(cell.lower() in ("true", "false") for cell in cells):
        return np.reshape([cell.lower() == "true" for cell in cells], (n_signals, -1))
    if not all(map(_WHOLE.fullmatch, filled)):
        for line in (line for line, fields in body if not fields):
            raise InputError(f"line {line} has no code beside its label")
        tidy = [(line, GAP.join(fields)) for line, fields in body]
        return parse_rows(tidy, Layout(False, False), find_separator(text))
    values = {cell: float(cell.replace(",", ".")) for cell in filled}
    sizes = np.array([len(fields) for _, fields in body])
    table = np.full((n_signals, sizes.max()), np.nan)
    table[np.arange(sizes.max()) < sizes[:, None]] = [values.get(cell, np.nan) for cell in cells]
    return table


def _binary_table(path: FilePath, n_signals: int, transposed: bool) -> Any:
    """A dense array, or a sparse matrix that stays so, turned to have a row for each signal."""
    from scipy import sparse

    with open_arrays(path) as arrays:
        value = arrays[choose(arrays, None)]
        # MATLAB keeps supports of several sizes in cells.
        if value.dtype == object and value.size == n_signals:
            return [real_array(cell).ravel().tolist() if cell.size else [] for cell in value.flat]
        table = (
            checked_sparse(value) if sparse.issparse(value) else np.atleast_2d(real_array(value))
        )
        if table.ndim != 2 or n_signals not in table.shape:
            shape = " × ".join(map(str, table.shape))
            raise InputError(f"it is {shape}, not a matrix for {counted(n_signals, 'signal')}")
    return (
        table.T
        if table.shape[1] == n_signals and (transposed or table.shape[0] != n_signals)
        else table
    )


def read_supports(
    path: FilePath, n_signals: int, n_atoms: int | None, transposed: bool = False
) -> Any:
    """Codes, sparse or dense, or floats that number atoms and are padded with −1 or NaN.

    The shape shows whether the signals have rows or columns; in a square array, `transposed` does.
    """
    if suffix(path) in BINARY:
        table = _binary_table(path, n_signals, transposed)
    else:
        with collector_paused(), open_text(path) as stream:
            table = _text_table(read_rest(stream), n_signals)
    if not isinstance(table, np.ndarray) or table.dtype == bool:
        return table
    name = source_name(path)
    if np.isinf(table).any():
        raise InputError(f"{name}: it must hold a matrix of finite numbers")
    if table_kind(table, n_atoms) == "codes":
        return np.nan_to_num(table.astype(float))
    numbers = padded(table)
    ascends = len(table) > 3 and np.array_equal(np.diff(numbers[:, 0]), np.ones(len(table) - 1))
    # A path or a cycle counts up too, but there the other columns reach as far.
    if ascends and 0 <= numbers[:, 1:].max(initial=-1) < numbers[-1, 0] - 1:
        raise InputError(
            f"{name}: the first column may number the rows; if so, remove it or head it index, "
            "and if not, swap it with another"
        )
    return numbers
