"""A matrix of numbers from text or CSV, as spreadsheets, pandas, R and numpy save it."""

import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, starmap

import msgspec
import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.formats.headers import HOW_TO_SAY
from incidence.formats.reading import excerpt
from incidence.formats.rows import GAP, find_separator, tidy_rows
from incidence.text import counted

Row = tuple[int, list[str]]

_HEAD_ROWS = 1000
_COMPARED_ROWS = 20
_FIELDS_PER_BATCH = 2**12
_INDEX_NAMES = {"", "unnamed: 0", "index", "id", "row", "no", "no.", "name", "label"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_OLD_INDEX = re.compile(r"Unnamed: 0|(?:index|level_0)\n")
# Files whose lines of numbers would pass for one table.
_OCTAVE_VARIABLE = re.compile(r"# name: .*\n# type: (.*)")
_ONE_COLUMN = re.compile(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")
# No program writes the pair 0, 5 as -0,5 or 0,05.
_NO_PAIR = re.compile(r"^-0,|,0\d")
_ROWS = msgspec.json.Decoder(list[list[float]])
_WHOLE = re.compile(r"-?\d+")
# A label starts with a letter, or is a date or a time. Money and measurements are no labels.
_LABEL = re.compile(r"^[^\W\d]|\d[-/.]\d+[-/.]\d|\d:\d")
_AMOUNT = re.compile(r"[-+]?[$€£¥]? ?[\d.,]*\d ?[%$€£¥]?")
_GAPS = "'’ \u00a0\u202f"


def _notation(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+)"
    return re.compile(rf"[-+]?(?=[{decimal}]?\d){whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?")


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _GAPS),
    ",": str.maketrans(",", ".", "." + _GAPS),
}


@dataclass(frozen=True)
class Layout:
    """What the user says about a table. Whatever is None is worked out, or asked for."""

    header: bool | None = None
    index: bool | None = None
    decimal: str | None = None


def parse_table(text: str, layout: Layout) -> NDArray[np.float64]:
    """The numbers of a table, without its titles, header and index.

    >>> parse_table("Readings\\n;a;b\\n0;1,5;2\\n1;3;-4,25\\n", Layout())
    array([[ 1.5 ,  2.  ],
           [ 3.  , -4.25]])
    """
    if layout.decimal not in (None, *_NOTATIONS):
        raise InputError(f"the decimal mark is . or , and not {layout.decimal!r}")
    _refuse_other_formats(text)
    separator = find_separator(text)
    if separator == "," and layout.decimal != "." and _is_one_column(text, layout.decimal):
        separator = ";"
    return parse_rows(tidy_rows(text.replace("\N{MINUS SIGN}", "-"), separator), layout, separator)


def parse_rows(
    rows: Iterator[tuple[int, str]], layout: Layout, separator: str | None
) -> NDArray[np.float64]:
    """As `parse_table`, for what `tidy_rows` gives."""
    head = [(line, row.split(GAP)) for line, row in islice(rows, _HEAD_ROWS)]
    if not head:
        raise InputError("it holds no numbers")
    width = _usual_width(head)
    # A sheet's table need not start in the first column.
    margin = min(_leading_blanks(fields) for _, fields in head if len(fields) == width)
    headings, head = _split_header(head, margin, width, layout.header)
    first = margin + _has_index(headings, head, margin, width, layout.index)
    # pandas adds such a column each time that a table is read and saved again, or its index reset.
    while layout.index is None and _OLD_INDEX.match("\n".join(headings[first - margin :])):
        first += 1
    if first >= width:
        raise InputError("it holds no numbers beside its first column of labels")
    if separator == ",":
        _refuse_spaced_cells(head, first)
    decimal = layout.decimal or _decimal_mark(head, first, separator == ";")
    body = chain(((line, GAP.join(fields)) for line, fields in head), rows)
    batches = iter(lambda: list(islice(body, 1 + _FIELDS_PER_BATCH // width)), [])
    return np.concatenate([_numbers(batch, margin, first, width, decimal) for batch in batches])


def _refuse_other_formats(text: str) -> None:
    if text.startswith("%%MatrixMarket"):
        raise InputError("Matrix Market files are not read; save the matrix as .npy or .mat")
    variables = _OCTAVE_VARIABLE.findall(text) if "#" in text else []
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
    return special or any(notation.fullmatch(field) for notation in _NOTATIONS.values())


def _leading_blanks(fields: list[str]) -> int:
    return next(place for place, field in enumerate(fields) if field)


def _usual_width(head: list[Row]) -> int:
    widths = Counter(len(fields) for _, fields in head if _is_number(fields[-1]))
    return max(widths, key=lambda width: (widths[width], width), default=len(head[-1][1]))


def counts_up(fields: list[str], *starts: int) -> bool:
    """Whether these are consecutive numbers, from one of the starts."""
    return any(fields == list(map(str, range(k, k + len(fields)))) for k in starts)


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
        is_title = len(fields) < width - 1 and not _is_number(fields[_leading_blanks(fields)])
        if is_text and header is None and all(map(_AMOUNT.fullmatch, filter(None, fields))):
            raise InputError(f"line {line} may be a header or data with units; {HOW_TO_SAY}")
        if is_text or is_title:
            headings = cells if len(fields) >= width - 1 else headings
            continue
        below = head[place + 1 :]
        if not headings and (header or _heads_columns(line, cells, below, margin)):
            headings, place = cells, place + 1
        elif len(set(headings)) < len(headings) and _stands_out(cells, below, margin):
            # pandas writes a row for each level of its columns.
            raise InputError(f"line {line} may be a second header; give the table a single one")
        if place < len(head):
            return headings, head[place:]
    raise InputError("it holds no numbers")


def _stands_out(cells: list[str], below: list[Row], margin: int) -> bool:
    """Whether this is a row of whole numbers, not all alike, over rows that have hardly any."""
    if len(cells) < 3 or len(set(cells)) == 1 or not all(map(_WHOLE.fullmatch, cells[1:])):
        return False
    return _hardly_whole(below, margin + 1)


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
        if len(set(cells)) < len(cells) or not _stands_out(cells, below, margin):
            return False
    # pandas numbers its columns from 0, and gives every float a decimal mark.
    elif len(cells) > 2 and not any(map(_WHOLE.fullmatch, below[0][1][margin + 1 :])):
        return True
    raise InputError(f"line {line} may be a header or data; {HOW_TO_SAY}")


def _has_index(
    headings: list[str], head: list[Row], margin: int, width: int, index: bool | None
) -> bool:
    """Whether the first column names or numbers the rows."""
    if index is not None:
        return index
    column = [fields[margin] for _, fields in head if len(fields) > margin]
    if headings and headings[0].lower() in _INDEX_NAMES:
        return True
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
    if is_count or (is_odd and not headings and len(column) > 3):
        raise InputError(
            "the first column may number the rows or be data; "
            "pass --index to skip it or --no-index to read it (in Python, index=)"
        )
    return False


def _cells(rows: Iterable[Row], first: int) -> Iterator[tuple[int, int, str]]:
    for line, fields in rows:
        for column in range(first, len(fields)):
            yield line, column + 1, fields[column]


def _refuse_spaced_cells(head: list[Row], first: int) -> None:
    """Split at its commas, `120,5 130,25` would pass for 120, 5130 and 25."""
    if all(any(" " in cell for cell in fields[first:]) for _, fields in head):
        for line, column, cell in _cells(head[:1], first):
            if re.fullmatch(r"\d+ +-?\d+", cell):
                raise InputError(
                    f"line {line}, column {column}: {excerpt(cell)} may be parts of two numbers; "
                    "with decimal commas, put semicolons or tabs between numbers"
                )


def _decimal_mark(head: list[Row], first: int, semicolons: bool) -> str:
    """The mark that the first telling number uses. 1,234 and 1.234 tell nothing."""
    doubtful = None
    marked = (row for row in head if "." in (text := "".join(row[1])) or "," in text)
    for line, _, cell in _cells(marked, first):
        fitting = [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(cell)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting and ("," in cell or (semicolons and "." in cell)):
            doubtful = doubtful or f"line {line}: {cell}"
    if doubtful:
        raise InputError(
            f"{doubtful} may have a decimal mark or a thousands mark; "
            "pass --decimal . or --decimal , (in Python, decimal=)"
        )
    return "."


def _numbers(
    batch: list[tuple[int, str]], margin: int, first: int, width: int, decimal: str
) -> NDArray[np.float64]:
    texts = [row for _, row in batch]
    if first:
        texts = [_unlabelled(*row, margin, first, width) for row in batch]
    if (values := _plain_numbers(texts, width - first, decimal)) is None:
        for row in batch:
            _require_width(*row, margin, width)
        rows = ((line, row.split(GAP)) for line, row in batch)
        values = np.array([_number(*cell, decimal) for cell in _cells(rows, first)])
    return values.reshape(len(batch), -1)


def _unlabelled(line: int, row: str, margin: int, first: int, width: int) -> str:
    """A row from its `first` column on, once its label is checked."""
    *labels, numbers = row.split(GAP, first)
    if len(labels) < first or any(labels[:margin]):
        _require_width(line, row, margin, width)
    if first > margin and labels[margin].lower() in _SUMMARIES:
        raise InputError(f"line {line} is labelled {excerpt(labels[margin])}; remove it")
    return numbers


def _require_width(line: int, row: str, margin: int, width: int) -> None:
    fields = row.split(GAP)
    if len(fields) != width or any(fields[:margin]):
        found = counted(len(fields) - min(margin, _leading_blanks(fields)), "field")
        shown = excerpt(" ".join(fields).strip())
        raise InputError(f"line {line} has {found}, where most have {width - margin}: {shown}")


def _plain_numbers(texts: list[str], width: int, decimal: str) -> NDArray[np.float64] | None:
    """The numbers, unless some cell or the length of some row needs a closer look."""
    cells = f"]{GAP}[".join(texts)
    if "_" in cells or ("," if decimal == "." else ".") in cells:
        return None
    cells = cells.replace(decimal, ".").replace(GAP, ",")
    rows: Iterable[Iterable[float]]
    try:
        # Most programs write numbers as JSON has them, and its parser is the faster by far.
        rows = _ROWS.decode(f"[[{cells}]]")
    except msgspec.DecodeError:
        rows = (map(float, row.split(",")) for row in cells.split("],["))
    with suppress(ValueError, struct.error):
        values = np.frombuffer(b"".join(starmap(struct.Struct(f"{width}d").pack, rows)))
        return values if len(values) == width * len(texts) and np.isfinite(values).all() else None
    return None


def _number(line: int, column: int, cell: str, decimal: str) -> float:
    if _NOTATIONS[decimal].fullmatch(cell):
        value = float(cell.translate(_TO_PLAIN[decimal]))
        if np.isfinite(value):
            return value
    cause = f"{excerpt(cell)} is not a finite number" if cell else "the cell is empty"
    fitting = [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(cell)]
    if fitting and decimal not in fitting:
        cause += f" with {decimal!r} as the decimal mark; pass --decimal (in Python, decimal=)"
    raise InputError(f"line {line}, column {column}: {cause}")
