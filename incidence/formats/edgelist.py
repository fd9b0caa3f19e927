"""Reading a text or CSV list with one hyperedge on a line."""

import ast
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from incidence.errors import HyperedgeError, InputError
from incidence.formats.edgetable import (
    Table,
    counts_rows,
    hint_for,
    refuse_other_layouts,
    refuse_total,
    refuse_whole_hyperedges,
    settle_labels,
)
from incidence.formats.headers import (
    HOW_TO_SAY,
    Verdict,
    is_header,
    is_number,
    is_reserved_header,
    judge,
    may_be_counts,
)
from incidence.formats.jsontext import plain_data
from incidence.formats.labels import BREAKS
from incidence.formats.lookalikes import (
    may_be_column_numbers,
    may_name_rows,
    padding_in,
    refuse_column_numbers,
    refuse_other_formats,
    starts_apart,
)
from incidence.formats.reading import excerpt, located
from incidence.formats.rows import refuse_cut_labels
from incidence.formats.sheet import EMPTY, Sheet
from incidence.formats.values import coded_system, joined, packed
from incidence.model import System
from incidence.model.headings import Columns, columns_of, names_both_ends
from pebblegame.arrays import Ints, Mask
from pebblegame.hypergraph import Hypergraph

Row = tuple[int, list[str]]

METADATA_MARK = "# metadata: "
MOST_TITLE_ROWS = 10

_FLAT_DICT = re.compile(r"\{(?:'\w+': (?:[-+.\de]+|'[\w #]*')(?:, (?=')|(?=\})))*+\}")


class Layout(NamedTuple):
    """How many rows come before the hyperedges, the last of those, and what it says."""

    n_skipped: int
    heading: list[str] | None
    columns: Columns
    weight_is_last: bool


def read(text: str, d: int, header: bool | None, weighted: bool) -> tuple[System, str | None]:
    """The system of a list, and any doubt of how it was read.

    With `weighted`, each row's last field is its weight.
    """
    metadata = _metadata(text)
    # The writer starts a list so, and it writes no sums, remarks or unknown headers.
    is_own = metadata is not None
    if header is None:
        refuse_other_formats(text)
    refuse_cut_labels(text)
    sheet = Sheet.of(text)
    top = [(int(line), sheet.fields(row)) for row, line in enumerate(sheet.lines[:MOST_TITLE_ROWS])]
    if not top:
        raise InputError("it holds no hyperedge")
    layout = _layout(text, sheet, top, header, weighted, is_own)
    if header is None and not layout.heading and not weighted:
        layout = layout._replace(columns=_commented_columns(text, *top[0]))
    table = _read_table(sheet, layout, is_own)
    del sheet
    if not len(table.lines):
        raise InputError("it holds no hyperedge below its header")
    if header is None and layout.heading:
        for name in set(layout.heading).intersection(table.names):
            if not is_number(name):
                raise InputError(
                    f"line {top[0][0]}: this reads as a header, but {excerpt(name)} is also a "
                    f"vertex on line {table.line_of(name)}; {HOW_TO_SAY}"
                )
    has_weights = weighted or layout.columns.weight is not None
    if '"' not in text:
        refuse_other_layouts(table, has_weights, is_own)
    refuse_whole_hyperedges(table, layout.heading or [])
    codes, names = settle_labels(table, text)
    if not is_own:
        refuse_total(table, text)
    pad = None if is_own or names else padding_in(codes, table.offsets)
    padded = (
        f"{pad} may pad the shorter rows; leave those cells empty, or if it is a vertex, "
        f"start the file with the line {METADATA_MARK}{{}}"
    )
    if pad == -1:
        raise InputError(padded)
    is_bare = header is None and layout.heading is None
    if is_bare and not names and may_be_counts(codes, table.offsets):
        raise InputError(f"line {top[0][0]}: this may count the vertices or the rows; {HOW_TO_SAY}")
    try:
        system = coded_system(
            d, names, codes, table.offsets, None, weights=table.weights, metadata=metadata
        )
    except HyperedgeError as error:
        hint = (
            "" if has_weights else hint_for(table._replace(codes=codes, names=names), error.index)
        )
        raise InputError(f"line {table.lines[error.index]}: {error.cause}{hint}") from None
    is_plain = is_bare and not is_own and top[0][1][-1][0] != "{"
    doubt = _doubt(text, top[0], system.hypergraph, has_weights) if is_plain else None
    return system, doubt or (f"0 was read as a vertex, but {padded}" if pad == 0 else None)


def _doubt(text: str, first: Row, graph: Hypergraph, has_weights: bool) -> str | None:
    """What else a list with no header may mean. The likelier meanings are refused."""
    line, fields = first
    if may_name_rows(graph):
        raise InputError(
            f"line {line}: {excerpt(str(graph.edge(0)[0]))} may name the row; remove that column "
            "or head it edge, or pass --no-header if it holds vertices (in Python, header=)"
        )
    if isinstance(graph.vertices[0], int) and may_be_column_numbers(text):
        refuse_column_numbers(text, graph)
        suspect = "pandas' column numbers"
    elif not has_weights and starts_apart(graph):
        suspect = "a header, since no other row has its labels"
    else:
        return None
    shown = excerpt(" ".join(fields).strip())
    return f"line {line}: {shown} was read as a hyperedge, but may be {suspect}; {HOW_TO_SAY}"


def _commented_columns(text: str, line: int, first: list[str]) -> Columns:
    """numpy and people write a header as a comment. It matters if it names a column of weights."""
    above = text[:100_000].split("\n", line)[line - 2 : line - 1] or [""]
    heading = BREAKS.split(above[0].strip("# \t"))
    if len(heading) == len(first) and is_header(heading):
        with suppress(InputError):
            if (columns := columns_of(heading)).weight is not None:
                return columns
    return Columns()


def _layout(
    text: str, sheet: Sheet, top: list[Row], header: bool | None, weighted: bool, is_own: bool
) -> Layout:
    n_skipped = 0 if header is False else _header_rows(sheet, top, bool(header), weighted, is_own)
    if not n_skipped:
        return Layout(0, None, Columns(), weighted)
    number, heading = top[n_skipped - 1]
    # R, which mostly quotes its headings, and a printed frame have none over their row numbers.
    body, has_ends = sheet.between(n_skipped), names_both_ends(heading)
    is_wide = len(heading) > 1 and len(body) > 0 and (body.sizes == len(heading) + 1).all()
    is_wide = is_wide and not weighted and not _ends_in_dict(body).any()
    is_frame = text[0] == '"' or (text[0] == " " and has_ends and len(body) > 1)
    is_short = is_wide and is_frame and counts_rows(body.column(0))
    try:
        if (
            is_wide
            and has_ends
            and len(heading) == 2
            and not is_short
            and (body.cells != EMPTY).all()
        ):
            raise InputError("each row has one field more; head its column id, vertex or weight")
        columns = columns_of(["", *heading] if is_short else heading)
    except InputError as error:
        raise located(f"line {number}", error) from None
    return Layout(n_skipped, heading, columns, weighted and columns.weight is None)


def _header_rows(sheet: Sheet, top: list[Row], declared: bool, weighted: bool, is_own: bool) -> int:
    """How many of the first rows are titles and a header."""
    if {"n_vertices", "minimally_rigid", "edges"} <= set(top[0][1]):
        raise InputError("it is a census's table, not a list; census --save writes its systems")
    known = [is_header(fields) for _, fields in top]
    # pandas leaves the heading of its index empty, and two more columns are the ends of an edge.
    corner, *others = top[0][1]
    has_index = not corner and len(others) == 2 and not any(map(is_number, others))
    if has_index and len(top) > 1 and counts_rows(sheet.column(0)[1:]):
        return 1
    # The writer uses no semicolons and leaves no first field empty.
    is_foreign = declared or sheet.separator == ";" or not corner
    if known[0] and (is_foreign or is_reserved_header(top[0][1])):
        return 1
    if not declared:
        if known[0]:
            verdict = _judge_words(sheet, top[0][1], weighted, is_own or top[0][1][-1][0] == "{")
        else:
            verdict = _judge_row(sheet, top[0][1], 1, weighted)
        if verdict == "doubt" or (verdict == "data" and _is_above_header(top, is_own)):
            shown = excerpt(" ".join(top[0][1]).strip())
            raise InputError(f"line {top[0][0]}: {shown} may be a header or a title; {HOW_TO_SAY}")
        return int(verdict == "header")
    # Titles may stand above a known header, but hyperedges may not.
    if any(known):
        start = known.index(True) + 1
        if all(_judge_row(sheet, row, start, False) != "data" for _, row in top[1 : start - 1]):
            return start
    verdict = _judge_row(sheet, top[1][1], 2, weighted) if len(top) > 1 else "data"
    if verdict == "doubt":
        raise InputError(
            f"line {top[1][0]}: this too may be a header or a title; "
            "if it is, start the lines above it with #"
        )
    return 2 if verdict == "header" else 1


def _is_above_header(top: list[Row], is_own: bool) -> bool:
    """Whether a later row names columns, with words that the other first rows do not use."""

    def is_alone(fields: list[str]) -> bool:
        return all(set(fields).isdisjoint(row) for _, row in top if row is not fields)

    names_columns = is_header if not is_own and is_alone(top[0][1]) else is_reserved_header
    found = next((fields for _, fields in top[1:] if names_columns(fields)), [])
    return len(found) > 1 and is_alone(found)


def _judge_words(sheet: Sheet, fields: list[str], weighted: bool, is_sure: bool) -> Verdict:
    """Judge a first row such as `von nach`, which may also be a stored list's first hyperedge."""
    heading = sheet.between(0, 1).cells
    body = _without_repeats(sheet.between(1), heading)
    if _judge_row(body, fields, 0, weighted) != "data":
        return "header"
    words = heading[(heading < 0) & (heading != EMPTY)]
    return "data" if is_sure or np.isin(words, body.cells).any() else "doubt"


def _judge_row(sheet: Sheet, fields: list[str], start: int, weighted: bool) -> Verdict:
    """Judge a row by those from `start` on. In most files the first few show that it is data."""
    if (weighted and is_number(fields[-1])) or fields[-1][0] == "{":
        fields = fields[:-1]
    for most in (100, None):
        rows = sheet.between(start, most)
        rows = rows.without(rows.offsets[1:][weighted | _ends_in_dict(rows)] - 1)
        if (verdict := judge(fields, set(rows.distinct(rows.cells)[0]))) == "data":
            break
    return verdict


def _ends_in_dict(sheet: Sheet) -> Mask:
    if "{" not in "".join(sheet.words):
        return np.zeros(len(sheet), np.bool_)
    dicts = [~number for number, word in enumerate(sheet.words) if word[:1] == "{"]
    return np.isin(sheet.last, dicts)


def _read_table(sheet: Sheet, layout: Layout, is_own: bool) -> Table:
    """The hyperedges, without whatever else stands in the rows."""
    if layout.heading:
        heading = sheet.between(layout.n_skipped - 1, layout.n_skipped).cells
        sheet = _without_repeats(sheet.between(layout.n_skipped), heading)
    sheet, weights = _take_columns(sheet, layout.columns)
    if layout.weight_is_last:
        _refuse(sheet, sheet.sizes < 2, "a row needs its vertices and then its weight")
        weights = _read_cells(sheet, sheet.last, sheet.lines, _weight)
        if not is_own:
            _refuse_unweighted_edges(sheet)
        sheet = _without_ends(sheet, np.ones(len(sheet), np.bool_))
    elif weights is None:
        sheet, weights = _take_dicts(sheet)
    if sheet.cells.min(initial=0) >= 0:
        return Table(sheet.cells, (), sheet.offsets, weights, sheet.lines)
    names, codes = sheet.distinct(sheet.cells)
    return Table(codes, tuple(names), sheet.offsets, weights, sheet.lines)


def _without_repeats(sheet: Sheet, heading: Ints) -> Sheet:
    """Files that were joined repeat their header. One that could be a hyperedge stays one."""
    repeats = (sheet.sizes == len(heading)) & (heading.min() < 0)
    for column, cell in enumerate(heading):
        if not repeats.any():
            return sheet
        repeats &= sheet.column(column) == cell
    rest = sheet.rows(~repeats)
    return sheet if heading[0] != EMPTY and np.isin(heading, rest.cells).all() else rest


def _refuse(sheet: Sheet, faulty: Mask, cause: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise InputError(f"line {sheet.lines[row]}: {cause.format(size=sheet.sizes[row])}")


def _read_cells(sheet: Sheet, cells: Ints, lines: Ints, read: Callable[[str], Any]) -> Any:
    """The value of each cell. Each distinct text is read once."""
    texts, places = sheet.distinct(cells)
    values = []
    try:
        for text in texts:
            values.append(read(text))
    except InputError as error:
        raise located(f"line {lines[(places == len(values)).argmax()]}", error) from None
    return packed(values)[places]


def _take_columns(sheet: Sheet, columns: Columns) -> tuple[Sheet, Any]:
    """The rows without empty cells and the columns of no vertex, and the weights, if any."""
    weights, taken = None, list(columns.skipped)
    if taken or columns.weight is not None:
        cause = f"it has {{size}} fields, and the header {columns.width}"
        _refuse(sheet, sheet.sizes > columns.width, cause)
    if columns.weight is not None:
        cells = sheet.column(columns.weight)
        _refuse(sheet, cells == EMPTY, f"it has no weight in column {columns.weight + 1}")
        weights = _read_cells(sheet, cells, sheet.lines, _weight)
        taken.append(columns.weight)
    places = [sheet.offsets[:-1][column < sheet.sizes] + column for column in taken]
    return sheet.without(joined(places)), weights


def _take_dicts(sheet: Sheet) -> tuple[Sheet, Any]:
    """The rows without networkx's attributes, and the weights among those, if there are any."""
    _refuse(sheet, sheet.offsets[1:] == sheet.offsets[:-1], "it has no vertices")
    if not (has_dict := _ends_in_dict(sheet)).any():
        return sheet, None
    places = sheet.offsets[1:][has_dict] - 1
    given = _read_cells(sheet, sheet.cells[places], sheet.lines[has_dict], _networkx_weight)
    weights = np.ones(len(sheet), given.dtype)
    weights[has_dict] = given
    cause = "it holds a dict and no vertex; for JSON, pass --format json"
    _refuse(sheet, has_dict & (sheet.sizes == 1), cause)
    return _without_ends(sheet, has_dict), weights


def _without_ends(sheet: Sheet, chosen: Mask) -> Sheet:
    """Drop these rows' last fields. Before one, a loop is networkx's hyperedge of one vertex."""
    pairs = sheet.offsets[:-1][chosen & (sheet.sizes == 3)]
    loops = pairs[sheet.cells[pairs] == sheet.cells[pairs + 1]]
    return sheet.without(np.concatenate([sheet.offsets[1:][chosen] - 1, loops]))


def _refuse_unweighted_edges(sheet: Sheet) -> None:
    """networkx leaves out a weight that was never set, and one vertex seldom has several pins."""
    doubtful = (sheet.sizes == 2) & (sheet.last > 1) & (sheet.sizes.max(initial=0) <= 3)
    if (sheet.cells[sheet.offsets[:-1]] >= 0).all():
        cause = (
            "this may be an edge with no weight; give it one, or if every row ends in its weight, "
            f"start the file with the line {METADATA_MARK}{{{{}}}}"
        )
        _refuse(sheet, doubtful, cause)


def _weight(text: str) -> Any:
    text = re.sub(r",00?$", "", text)
    if not is_number(text):
        raise InputError(f"the weight {excerpt(text)} is not a whole number")
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _networkx_weight(text: str) -> Any:
    # Python's parser would take most of the time where each edge has its own length or name.
    if _FLAT_DICT.fullmatch(text):
        _, found, rest = text.partition("'weight': ")
        return _weight(rest[:-1].partition(",")[0]) if found else 1
    try:
        with warnings.catch_warnings(action="ignore"):
            attributes = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        attributes = None
    if not isinstance(attributes, ast.Dict):
        raise InputError(f"{excerpt(text)} is not a whole dict such as networkx's {{'weight': 2}}")
    for key, value in zip(attributes.keys, attributes.values, strict=True):
        if isinstance(key, ast.Constant) and key.value == "weight":
            written = ast.get_source_segment(text, value) or ""
            return _weight(re.sub(r"^np\.\w+\((.*)\)$", r"\1", written))
    return 1


def _metadata(text: str) -> Any:
    """What the writer put in a first comment. Any other comment is only a comment."""
    if text.startswith(METADATA_MARK):
        with suppress(msgspec.DecodeError, RecursionError):
            line = text[len(METADATA_MARK) : text.find("\n")]
            return plain_data(msgspec.json.decode(line, type=dict[str, Any]), "line 1")
    return None
