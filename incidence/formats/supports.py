"""Files with a row for each signal: its support, or its class."""

import re
from itertools import zip_longest
from math import prod
from typing import Any
from unicodedata import normalize

import numpy as np

from incidence.errors import InputError
from incidence.files import FilePath
from incidence.formats.cells import Row
from incidence.formats.headers import is_number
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
# As `numpy.savetxt` writes a number.
_SCIENTIFIC = re.compile(r"[-+]?\d\.\d+e\+0\d")
_MISSING = ("", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN")
_INDEX_NAMES = ("", "unnamed: 0", "index", "id", "signal")
_COMMENT = re.compile(r"^[ \t]*#(?![^\s#]).*", re.MULTILINE)
# Stands for # while a text of classes is split. It is no character, so no text holds it.
_HASH = "\ufdd0"


def _is_whole(field: str) -> bool:
    return bool(_WHOLE.fullmatch(field) or (_SCIENTIFIC.fullmatch(field) and not float(field) % 1))


def _is_word(field: str) -> bool:
    return field[:1].isalpha() and field not in _MISSING


def _may_head(fields: list[str]) -> bool:
    """Whether the row has a word, is a comment, or numbers the columns as pandas and R do."""
    filled = list(filter(None, fields))
    is_text = any(map(_is_word, filled)) or fields[0].startswith("#")
    return is_text or counts_up(filled, 0) or (not fields[0] and counts_up(filled, 1))


def _miscount(n_rows: int, n_signals: int) -> InputError:
    return InputError(f"it has {counted(n_rows, 'row')} for {counted(n_signals, 'signal')}")


def _names_signals(names: list[str], below: list[Row]) -> bool:
    """Whether this row has a word for each signal, or pandas' numbers, past those of the atoms."""
    if not counts_up(names, 0):
        return all(map(_is_word, names)) and len(set(names)) == len(names) > 2
    cells = {field for _, fields in below for field in fields}
    return all(float(cell) < len(names) - 2 for cell in filter(is_number, cells))


def _turned(rows: list[Row], n_signals: int, text: str) -> list[Row]:
    """The columns as rows, if there is one for each signal, beside an index or not."""
    widths = {len(fields) for _, fields in rows}
    # Cells keep their columns only if short rows are filled up with separators.
    if len(rows) >= n_signals or (len(widths) > 1 and not re.search(r"[,;\t]$", text, re.M)):
        return rows
    (line, top), *below = rows or [(0, [])]
    if max(widths, default=0) == n_signals:
        table = below if below and _names_signals(top, below) else rows
    elif below and len(top) == max(widths) == n_signals + 1 and top[0].lower() in _INDEX_NAMES:
        table = rows
    else:
        return rows
    lines = zip_longest(*(fields for _, fields in table), fillvalue="")
    columns = [GAP.join(column).rstrip(GAP) for column in lines]
    return [(line, column.split(GAP)) for column in columns] if all(columns) else rows


def _body(rows: list[Row], n_signals: int) -> list[Row]:
    """A row for each signal, without titles, header and index.

    A header such as 0,1,2 looks like a support, so the count of rows decides.
    """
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
    """Each signal's class, a number or text. −1, NA or an empty cell marks one of no class."""
    if suffix(path) in BINARY:
        with open_arrays(path) as arrays:
            value = arrays[choose(arrays, None, lambda shape: prod(shape) == n_signals in shape)]
            if value.dtype == object:
                return np.array([np.squeeze(cell).tolist() for cell in value.flat], object)
            return value if value.dtype.kind == "U" else real_array(value)
    with collector_paused(), open_text(path) as stream:
        rows = _label_rows(read_rest(stream), n_signals)
        body = _body(rows, n_signals)
        for line, fields in body:
            if len(fields) > 1:
                raise InputError(f"line {line} has {counted(len(fields), 'field')}, not one class")
        names = ["".join(fields) for _, fields in body]
        # One word over numbers is a header, and a word that comes again is none.
        if list(filter(_is_word, names)) == names[:1] != names:
            raise _miscount(n_signals - 1, n_signals)
        if any(_is_word(fields[0]) and fields[0] in names for _, fields in rows[:-n_signals]):
            raise _miscount(len(rows), n_signals)
    return np.array([*map(_classes(set(names)).get, names)], object)


def _label_rows(text: str, n_signals: int) -> list[Row]:
    """Rows in which a class keeps its spaces and any #. Only a whole line is a comment."""
    # pandas writes a lone empty cell as "".
    text = re.sub(r'^""$', "NA", _COMMENT.sub("#", text), flags=re.M)
    text = re.sub(r"#(?<!^#)|#(?!$)", _HASH, text, flags=re.M)
    rows = [(line, [x.replace(_HASH, "#") for x in fields]) for line, fields in split_rows(text)]
    blanks = [line for line, row in enumerate(text.rstrip().split("\n"), 1) if not row.strip()]
    if rows and blanks and len(rows) <= n_signals <= len(rows) + len(blanks) <= n_signals + 1:
        for line in (line for line in blanks if line > rows[0][0]):
            raise InputError(f"line {line} is blank; remove it, or write NA for no class")
    # Names of signals before their classes would all differ.
    repeats = len({fields[0] for _, fields in rows[-n_signals:]}) < n_signals <= len(rows)
    if repeats and find_separator(text) is None:
        return [(line, [" ".join(fields)]) for line, fields in rows]
    return _turned(rows, n_signals, text)


def _classes(names: set[str]) -> dict[str, float | str]:
    """Each name's class. Numbers stay text if two have one value, as 1.1 and 1.10 do.

    A whole number is the same with or without `.0`.
    """
    numbers = {name: float(name) for name in names if is_number(name)}
    none = {name: -1 for name in names if name in _MISSING or numbers.get(name) == -1}
    if len(set(numbers.values())) < len({re.sub(r"\.0*$", "", name) for name in numbers}):
        numbers = {}
    return {name: normalize("NFC", name) for name in names} | numbers | none


def _text_table(text: str, n_signals: int) -> Any:
    """Rows of whole numbers, with NaN where they are short, or else a table of codes."""
    rows = list(split_rows(text.replace("\N{MINUS SIGN}", "-")))
    body = _body(_turned(rows, n_signals, text), n_signals)
    cells = [field for _, fields in body for field in fields]
    # R fills short rows with NA.
    filled = [cell for cell in set(cells) if cell not in _MISSING]
    is_rectangular = len({len(fields) for _, fields in body}) == 1
    if cells and is_rectangular and all(cell.lower() in ("true", "false") for cell in cells):
        return np.reshape([cell.lower() == "true" for cell in cells], (n_signals, -1))
    if not all(map(_is_whole, filled)):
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
