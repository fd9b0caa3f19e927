"""Reading a text or CSV list with one hyperedge on a line."""

import ast
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np

from incidence.errors import HyperedgeError, InputError
from incidence.formats.headers import (
    HOW_TO_SAY,
    Columns,
    columns_of,
    header_kind,
    is_number,
    stands_apart,
)
from incidence.formats.jsontext import plain_data
from incidence.formats.reading import dimension, excerpt, located
from incidence.formats.rows import split_rows
from incidence.formats.values import as_labels, packed
from incidence.model import System
from incidence.model.system import require_size
from pebblegame.arrays import offsets_of

Row = tuple[int, list[str]]

METADATA_MARK = "# metadata: "
MOST_TITLE_ROWS = 10
MOST_LABEL_DIGITS = 100

_BREAKS = re.compile(r"[\s,;|]+")
_ARROWS = {"-", "--", "->", "<->", "=>", "→", "–"}
_MISSING = {"NA", "N/A", "NaN", "nan", "None", "null", "NULL"}


@dataclass
class Table:
    """Hyperedges as they stand in the file: all labels in a row, still as text."""

    labels: list[str]
    sizes: "array[int]"
    lines: "array[int]"
    weights: list[Any]

    def line_of(self, label: str) -> int:
        ends = np.cumsum(self.sizes)
        return self.lines[int(np.searchsorted(ends, self.labels.index(label), side="right"))]


def read(text: str, d: int | None, header: bool | None, weighted: bool) -> System:
    """The system of a list. With `weighted`, each row's last field is its weight."""
    d = dimension(None, d)
    require_size(d)
    rows = split_rows(text)
    top = list(islice(rows, MOST_TITLE_ROWS))
    if not top:
        raise InputError("it holds no hyperedge")
    skipped = _header_rows(text, top, header, weighted)
    heading, columns = None, Columns()
    if skipped:
        number, heading = top[skipped - 1]
        try:
            columns = columns_of(heading)
        except InputError as error:
            raise located(f"line {number}", error) from None
    table = _read_rows(chain(top[skipped:], rows), heading, columns, weighted)
    labels = _labels(table, text)
    try:
        return System.from_flat(
            d,
            labels,
            offsets_of(np.array(table.sizes)),
            weights=packed(table.weights),
            metadata=_metadata(text),
        )
    except HyperedgeError as error:
        place = sum(table.sizes[: error.index + 1]) - 1
        has_weights = weighted or columns.weight is not None
        hint = ""
        if table.sizes[error.index] > 2 and not has_weights and is_number(table.labels[place]):
            hint = "; if the last field is a weight, pass --format weighted-edgelist"
        raise InputError(f"line {table.lines[error.index]}: {error.cause}{hint}") from None


def _header_rows(text: str, top: list[Row], header: bool | None, weighted: bool) -> int:
    """How many of the first rows are titles and a header."""
    if header is False:
        return 0
    kinds = [header_kind(fields) for _, fields in top]
    if header:
        # Titles may stand above a known header, but hyperedges may not.
        last = kinds.index("sure") if "sure" in kinds else 0
        if last and all(_stands_apart(text, top[row][1], last + 1, False) for row in range(last)):
            return last + 1
        if len(top) > 1 and kinds[0] is None and _stands_apart(text, top[1][1], 2, weighted):
            if kinds[1]:
                return 2
            raise InputError(
                f"line {top[1][0]}: this too may be a header or a title; "
                "start all but the last of them with #"
            )
        return 1
    number, fields = top[0]
    if kinds[0] == "sure":
        return 1
    if _stands_apart(text, fields, 1, weighted):
        if kinds[0] == "possible":
            return 1
        shown = excerpt(" ".join(fields).strip())
        raise InputError(f"line {number}: {shown} may be a header or a title; {HOW_TO_SAY}")
    return 0


def _stands_apart(text: str, fields: list[str], start: int, weighted: bool) -> bool:
    """Whether a row differs from all rows from `start` on. Most files show at once that it does not."""
    fields = _without_weight(fields, weighted and is_number(fields[-1]))
    for most in (100, None):
        rows = islice(split_rows(text), start, most)
        others = set(chain.from_iterable(_without_weight(row, weighted) for _, row in rows))
        if not stands_apart(fields, others - {""}):
            return False
    return True


def _without_weight(fields: list[str], weighted: bool) -> list[str]:
    return fields[:-1] if weighted or fields[-1][0] == "{" else fields


def _read_rows(
    rows: Iterator[Row], heading: list[str] | None, columns: Columns, weighted: bool
) -> Table:
    table = Table([], array("q"), array("q"), [])
    has_columns = columns.weight is not None or bool(columns.skipped)
    weighted = weighted and columns.weight is None
    for number, fields in rows:
        if fields == heading:
            continue
        weight = 1
        try:
            if has_columns:
                fields, weight = _by_columns(fields, columns)
            if weighted:
                if len(fields) < 2:
                    raise InputError("a row needs its vertices and then its weight")
                weight = _weight(fields.pop())
            elif fields and fields[-1][:1] == "{" and columns.weight is None:
                weight = _networkx_weight(fields.pop())
                if len(fields) == 2 and fields[0] == fields[1]:
                    # A loop is networkx's only way to write a hyperedge of one vertex.
                    fields.pop()
        except InputError as error:
            raise located(f"line {number}", error) from None
        if "" in fields:
            fields = [field for field in fields if field]
        table.labels += fields
        table.sizes.append(len(fields))
        table.lines.append(number)
        table.weights.append(weight)
    return table


def _by_columns(fields: list[str], columns: Columns) -> tuple[list[str], Any]:
    if len(fields) > columns.width:
        raise InputError(f"it has {len(fields)} fields, and the header {columns.width}")
    weight = 1
    if columns.weight is not None:
        if len(fields) <= columns.weight or not fields[columns.weight]:
            raise InputError(f"it has no weight in column {columns.weight + 1}")
        weight = _weight(fields[columns.weight])
        fields[columns.weight] = ""
    return [f for column, f in enumerate(fields) if f and column not in columns.skipped], weight


@lru_cache(maxsize=1024)
def _weight(text: str) -> Any:
    if not is_number(text):
        raise InputError(f"the weight {excerpt(text)} is not a whole number")
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


@lru_cache(maxsize=1024)
def _networkx_weight(text: str) -> Any:
    try:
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


def _labels(table: Table, text: str) -> Any:
    """Integers if every label is a whole number, and otherwise the strings."""
    labels = table.labels
    # int() alone would also take 1_000 and other scripts' digits.
    if (written := "".join(labels)).isascii() and "_" not in written:
        with suppress(ValueError, OverflowError):
            return np.fromiter(map(int, labels), np.int64, len(labels))
    if None not in map(whole_number, labels):
        return as_labels(packed([*map(whole_number, labels)]))
    distinct = dict.fromkeys(labels)
    if fault := misread_label(distinct, text):
        raise InputError(f"line {table.line_of(fault[0])}: {excerpt(fault[0])} {fault[1]}")
    return labels


def whole_number(label: str) -> int | None:
    """The integer that a label spells, also as numpy and pandas write it: 2.0 or 2.000e+00."""
    if len(label) > MOST_LABEL_DIGITS or not is_number(label):
        return None
    value = Decimal(label)
    return int(value) if value == value.to_integral_value() else None


def misread_label(labels: dict[str, None], text: str) -> tuple[str, str] | None:
    """A label that is more likely a slip than a name, and why. Quotes in `text` make it a name."""
    odd = [label for label in labels if not label.isalnum() or label in _MISSING]
    quoted = set(re.findall(r'"((?:[^"\n]|"")*+)"', text)) if odd else set()
    numeric = all(is_number(label) or label in _MISSING for label in labels)
    for label in odd:
        if label.replace('"', '""') in quoted:
            continue
        parts = _BREAKS.split(label)
        if label in _ARROWS or (label in _MISSING and numeric):
            cause = "is no vertex; remove it"
        elif sum(map(label.count, "([{")) != sum(map(label.count, ")]}")):
            cause = "has an unmatched bracket; write hyperedges without brackets"
        elif label[0] in "[{" or (label[0] == "(" and f"\n{label}\n" in f"\n{text}\n"):
            cause = "is in brackets; write hyperedges without them"
        elif len(parts) > 1 and all(not p or is_number(p) or p in labels for p in parts):
            cause = "has another separator than most rows; use one separator throughout"
        else:
            continue
        return label, f"{cause}, or put it in double quotes if it is a label"
    return None


def _metadata(text: str) -> Any:
    """What the writer put in a first comment. Any other comment is only a comment."""
    if text.startswith(METADATA_MARK):
        with suppress(msgspec.DecodeError, RecursionError):
            line = text[len(METADATA_MARK) : text.find("\n")]
            return plain_data(msgspec.json.decode(line, type=dict[str, Any]), "line 1")
    return None
