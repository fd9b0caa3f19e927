"""A matrix of numbers from text or CSV, as spreadsheets, pandas, R and numpy save it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice

import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.formats.cells import (
    NOTATIONS,
    Body,
    Line,
    Row,
    cells_of,
    leading_blanks,
    number_rows,
)
from incidence.formats.headers import HOW_TO_SAY
from incidence.formats.margins import has_siblings, signals_of
from incidence.formats.reading import excerpt
from incidence.formats.rows import GAP, find_separator

_FEWEST_HEAD_ROWS, _MOST_HEAD_ROWS = 40, 1000
_COMPARED_ROWS = 20
_PIECES_WORTH_COMPILING = 16
_LONG_RUN = 12
_FILLED_LINE = re.compile(r"\n[ \t,;|]*+[^#\n]")
_INDEX_NAMES = {"", "unnamed: 0", "index", "id", "row", "no", "no.", "name", "label"}
_OLD_INDEX = re.compile(r"Unnamed: 0|(?:index|level_0)\n")
# Files whose lines of numbers would pass for one table.
_OCTAVE_VARIABLE = re.compile(r"# name: .*\n(?:# type: (.*)|\Z)")
_ONE_COLUMN = re.compile(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")
# No program writes the pair 0, 5 as -0,5 or 0,05.
_NO_PAIR = re.compile(r"^-0,|,0\d")
_WHOLE = re.compile(r"-?\d+")
# A label starts with a letter, or is a date or a time. Money and measurements are no labels.
_LABEL = re.compile(r"^[^\W\d]|\d[-/.]\d+[-/.]\d|\d:\d")
_AMOUNT = re.compile(r"[-+]?[$€£¥]? ?[\d.,]*\d ?[%$€£¥]?")


@dataclass(frozen=True)
class Layout:
    """What the user says about a table. Whatever is None is worked out, or asked for."""

    header: bool | None = None
    index: bool | None = None
    decimal: str | None = None
    # Atoms and images may well have a ramp at their side.
    holds_signals: bool = False


def parse_table(pieces: Iterator[str], layout: Layout) -> tuple[NDArray[np.float64], list[str]]:
    """The numbers of a table that comes in pieces of whole lines, without titles, header and index.

    With them come the columns that were skipped unasked, but for unnamed row numbers.

    >>> parse_table(iter(["Readings\\n;a;b\\n0;1,5;2\\n1;3;-4,25\\n"]), Layout())
    (array([[ 1.5 ,  2.  ],
           [ 3.  , -4.25]]), [])
    """
    if layout.decimal not in (None, *NOTATIONS):
        raise InputError(f"the decimal mark is . or , and not {layout.decimal!r}")
    head = _head(pieces)
    variables = _octave_variables(head)
    _refuse_other_formats(head, variables)
    separator = find_separator(head)
    if separator == "," and layout.decimal != "." and _is_one_column(head, layout.decimal):
        separator = ";"
    ahead = list(islice(pieces, _PIECES_WORTH_COMPILING))
    rows = list(number_rows(head, separator, 0))
    body, headings = _begin(rows, layout, separator, len(ahead) == _PIECES_WORTH_COMPILING)
    n_lines = head.count("\n")
    for piece in chain(ahead, pieces):
        _refuse_other_formats("", variables + _octave_variables(piece))
        n_lines += body.add_text(piece, n_lines)
    matrix = _without_repeats(body.matrix(), headings[body.first :])
    if layout.holds_signals:
        matrix = signals_of(matrix, headings[body.first :], body.first, layout.header, layout.index)
    last_rows = [row.split(GAP) for _, row in rows[-min(len(matrix), len(rows) // 2 + 1) :]]
    return matrix, [
        excerpt(headings[k]) if headings and headings[k] else str(k + 1)
        for k in range(body.margin + bool(layout.index), body.width - matrix.shape[1])
        if (headings and headings[k]) or not _counts(["".join(row[k : k + 1]) for row in last_rows])
    ]


def _without_repeats(matrix: NDArray[np.float64], headings: list[str]) -> NDArray[np.float64]:
    """Files that were joined repeat their header, which passes for a row if it is numbers."""
    if len(headings) < 2 or not all(map(_WHOLE.fullmatch, headings)):
        return matrix
    numbers = np.array(headings, float)
    suspects = np.flatnonzero(matrix[:, 0] == numbers[0])
    repeats = suspects[(matrix[suspects] == numbers).all(axis=1)]
    if not len(repeats):
        return matrix
    rest = np.delete(matrix, repeats, axis=0)
    if len(rest) and (rest[:_MOST_HEAD_ROWS] % 1 == 0).mean() < 0.1:
        return rest
    if len(headings) >= _LONG_RUN // 2:
        raise InputError(f"row {repeats[0] + 1} of the numbers repeats the header; remove it")
    return matrix


def parse_rows(rows: list[Line], layout: Layout, separator: str | None) -> NDArray[np.float64]:
    """As `parse_table`, for what `tidy_rows` gives."""
    return _begin(rows, layout, separator, False)[0].matrix()


def _head(pieces: Iterator[str]) -> str:
    """Enough of the first pieces to judge the layout by."""
    taken, wanted = [], _FEWEST_HEAD_ROWS
    while wanted and (piece := next(pieces, "")):
        taken.append(piece)
        wanted -= len(list(islice(_FILLED_LINE.finditer("\n" + piece), wanted)))
    return "".join(taken)


def _begin(
    rows: list[Line], layout: Layout, separator: str | None, is_large: bool
) -> tuple[Body, list[str]]:
    """Judge the layout by the first rows, and read them. Each column's heading comes too."""
    head = [(line, row.split(GAP)) for line, row in rows[:_MOST_HEAD_ROWS]]
    if not head:
        raise InputError("it holds no numbers")
    width = _usual_width(head)
    # A sheet's table need not start in the first column.
    margin = min(leading_blanks(fields) for _, fields in head if len(fields) == width)
    headings, below = _split_header(head, margin, width, layout.header)
    first = margin + _has_index(headings, below, margin, width, layout.index)
    # pandas adds such a column each time that a table is read and saved again, or its index reset.
    while layout.index is None and _OLD_INDEX.match("\n".join(headings[first - margin :])):
        column = [fields[first] for _, fields in below if len(fields) > first]
        if headings[first - margin] == "index" and _is_measured(column):
            break
        first += 1
    # It leaves each level of an index without a heading.
    while first > margin and any(rest := headings[first - margin :]) and not rest[0]:
        first += 1
    if first >= width:
        raise InputError("it holds no numbers beside its first column of labels")
    if separator == ",":
        _refuse_spaced_cells(below, first)
    body = Body(margin, first, width, separator, layout.decimal, is_large)
    body.add_rows(rows[len(head) - len(below) :])
    return body, ([""] * width + headings)[-width:] if headings else []


def _octave_variables(text: str) -> list[str]:
    return _OCTAVE_VARIABLE.findall(text) if "#" in text else []


def _refuse_other_formats(text: str, variables: list[str]) -> None:
    if text.startswith("%%MatrixMarket"):
        raise InputError("Matrix Market files are not read; save the matrix as .npy or .mat")
    if variables not in ([], ["matrix"], ["float matrix"]):
        raise InputError("it is Octave's text format, and not one plain matrix; save it with -v7")


def _is_one_column(text: str, decimal: str | None) -> bool:
    """Whether the commas are decimal marks: a sheet of one column has no separator to tell by."""
    first, *rest = text[:20_000].split("\n")
    rows = list(filter(None, map(str.strip, rest[:-1] or rest)))
    if _ONE_COLUMN.fullmatch(first):
        rows.append(first)
    elif "," in first:
        return False
    if not all(map(_ONE_COLUMN.fullmatch, rows)):
        return False
    if decimal is None and (odd := next(filter(_NO_PAIR.search, rows), None)):
        raise InputError(
            f"{odd} may be one number or two; pass --decimal , for one or --decimal . for two "
            "(in Python, decimal=)"
        )
    return decimal == ","


def _is_number(field: str) -> bool:
    special = field.lower().lstrip("+-") in ("nan", "inf", "infinity", "na", "n/a")
    return special or any(notation.fullmatch(field) for notation in NOTATIONS.values())


def _usual_width(head: list[Row]) -> int:
    widths = Counter(len(fields) for _, fields in head if _is_number(fields[-1]))
    return max(widths, key=lambda width: (widths[width], width), default=len(head[-1][1]))


def counts_up(fields: list[str], *starts: int) -> bool:
    """Whether these are consecutive numbers, from one of the starts."""
    return any(fields == list(map(str, range(k, k + len(fields)))) for k in starts)


def _counts(fields: list[str]) -> bool:
    """Whether these count up from anywhere."""
    return fields[0].isdecimal() and len(fields[0]) < 19 and counts_up(fields, int(fields[0]))


def _is_long_run(fields: list[str]) -> bool:
    """Whether these count up for too long to be chance."""
    return len(fields) >= _LONG_RUN and _counts(fields)


def _split_header(
    head: list[Row], margin: int, width: int, header: bool | None
) -> tuple[list[str], list[Row]]:
    """The headings, if there are any, and the rows below them and below any titles."""
    if header is False:
        return [], head
    headings: list[str] = []
    for place, (line, fields) in enumerate(head):
        cells = fields[margin:]
        is_text = not any(map(_is_number, fields))
        is_title = len(fields) < width - 1 and not _is_number(fields[leading_blanks(fields)])
        if is_text and header is None and all(map(_AMOUNT.fullmatch, filter(None, fields))):
            raise InputError(f"line {line} may be a header or data with units; {HOW_TO_SAY}")
        if is_text or is_title:
            headings = cells if len(fields) >= width - 1 else headings
            continue
        below = head[place + 1 :]
        if not headings and (header or _heads_columns(line, cells, below, margin)):
            headings, place = cells, place + 1
        elif not headings and _is_upper_level(cells, below, margin):
            raise InputError(f"line {line} may be the first of two headers; give the table one")
        elif len(set(headings)) < len(headings) and _stands_out(cells, below, margin):
            # pandas writes a row for each level of its columns.
            raise InputError(f"line {line} may be a second header; give the table a single one")
        if place < len(head):
            return headings, head[place:]
    line, fields = head[-1]
    raise InputError(f"it holds no numbers; line {line} ends in {excerpt(fields[-1])}")


def _stands_out(cells: list[str], below: list[Row], margin: int) -> bool:
    """Whether this is a row of whole numbers, not all alike, over rows that have hardly any."""
    if len(cells) < 3 or len(set(cells)) == 1 or not all(map(_WHOLE.fullmatch, cells[1:])):
        return False
    return _hardly_whole(below, margin + 1)


def _is_upper_level(cells: list[str], below: list[Row], margin: int) -> bool:
    """Whether this row and the next are whole numbers that name each column once, as a pair."""
    lower = below[0][1][margin:] if len(below) > 2 else []
    if len(lower) != len(cells) or len(set(zip(cells, lower, strict=True))) < len(cells):
        return False
    is_grouped = all(len(list(group)) > 1 for _, group in groupby(cells))
    return is_grouped and all(_stands_out(row, below[1:], margin) for row in (cells, lower))


def _hardly_whole(rows: list[Row], first: int) -> bool:
    """Whether under a tenth of the first rows' cells, from this column on, are whole numbers."""
    cells = [field for _, fields in rows[:_COMPARED_ROWS] for field in fields[first:]]
    return 10 * sum(map(bool, map(_WHOLE.fullmatch, cells))) < len(cells)


def _heads_columns(line: int, cells: list[str], below: list[Row], margin: int) -> bool:
    """Whether the first row with a number in it is a header all the same."""
    if not below or not cells:
        return False
    if cells[0].lower() in _INDEX_NAMES:
        if cells[0] or counts_up(cells[1:], 0) or _OLD_INDEX.match("\n".join(cells[1:])):
            return True
    elif not (counts_up(cells, 0) or (not _is_number(cells[0]) and counts_up(cells[1:], 0))):
        # No two columns have one name.
        is_odd = len(set(cells)) == len(cells) and _stands_out(cells, below, margin)
        if not is_odd and not _is_long_run(cells[1:]):
            return False
    # pandas numbers its columns from 0, and gives every float a decimal mark.
    elif len(cells) > 2 and not any(map(_WHOLE.fullmatch, below[0][1][margin + 1 :])):
        return True
    raise InputError(f"line {line} may be a header or data; {HOW_TO_SAY}")


def _is_one_of_many(headings: list[str]) -> bool:
    """Whether the first heading is one of a series, as NO is beside NO2."""
    return not headings[0].startswith("Unnamed") and has_siblings(headings, 0)


def _is_measured(column: list[str]) -> bool:
    """Whether these are numbers with fractions, in no order, as a current headed Id is."""
    try:
        values = np.array([cell.replace(",", ".") for cell in column], float)
    except ValueError:
        return False
    return bool((np.modf(values)[0] != 0).any() and (np.diff(values) < 0).any())


def _has_index(
    headings: list[str], head: list[Row], margin: int, width: int, index: bool | None
) -> bool:
    """Whether the first column names or numbers the rows."""
    if index is not None:
        return index
    column = [fields[margin] for _, fields in head if len(fields) > margin]
    if headings and headings[0].lower() in _INDEX_NAMES and not _is_one_of_many(headings):
        return headings[0].lower() in ("", "unnamed: 0") or not _is_measured(column)
    if all(not _is_number(cell) and _LABEL.search(cell) for cell in column):
        return True
    if width - margin == 1 or not all(map(_WHOLE.fullmatch, column)):
        return False
    counts = counts_up(column, 0, 1)
    # R writes no heading over its row numbers.
    if counts and len(headings) == width - margin - 1 > 1:
        return True
    # pandas keeps each row's number when rows are chosen or shuffled.
    is_odd = len(set(column)) == len(column) and _hardly_whole(head, margin + 1)
    # Among whole numbers, one or two count up by chance.
    is_count = counts and column != ["1"] and (is_odd or len(column) > 2)
    if is_count or _is_long_run(column) or (is_odd and not headings and len(column) > 3):
        raise InputError(
            "the first column may number the rows or be data; "
            "pass --index to skip it or --no-index to read it (in Python, index=)"
        )
    return False


def _refuse_spaced_cells(head: list[Row], first: int) -> None:
    """Split at its commas, `120,5 130,25` would pass for 120, 5130 and 25."""
    if all(any(" " in cell for cell in fields[first:]) for _, fields in head):
        for line, column, cell in cells_of(head[:1], first):
            if re.fullmatch(r"\d+ +-?\d+", cell):
                raise InputError(
                    f"line {line}, column {column}: {excerpt(cell)} may be parts of two numbers; "
                    "with decimal commas, put semicolons or tabs between numbers"
                )
