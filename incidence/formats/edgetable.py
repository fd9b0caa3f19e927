"""The hyperedges of a list once its layout is known, and whether their labels are as meant."""

import re
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from incidence.errors import InputError
from incidence.formats.headers import is_number
from incidence.formats.labels import BREAKS, SUMMARIES, misread_label, whole_number
from incidence.formats.reading import excerpt
from incidence.formats.values import LabelList
from pebblegame.arrays import Ints

IF_WEIGHT = "if the last field is a weight, pass --format weighted-edgelist"
_JOINED = re.compile(r"\w+(?:\s*(?:<?-+>?|=>|[→–:/，、；])\s*\w+)+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")
# A spreadsheet saves a number of 12 digits or more as it shows it.
_SHORTENED = re.compile(r"\d\.\d{1,5}E\+(?!0|10)\d\d")


class Table(NamedTuple):
    """The hyperedges in the file's order, with their labels as a `LabelList` gives them."""

    codes: Ints
    names: tuple[Any, ...]
    offsets: Ints
    weights: Any
    lines: Ints

    def line_of(self, name: str) -> int:
        place = (self.codes == self.names.index(name)).argmax()
        return int(self.lines[np.searchsorted(self.offsets, place, side="right") - 1])


def hint_for(table: Table, row: int) -> str:
    """What else the file may be, if this row is no hyperedge."""
    codes, names, (start, stop) = table.codes, table.names, table.offsets[row : row + 2]
    if stop - start < 3 or (names and not is_number(str(names[codes[stop - 1]]))):
        return ""
    if not names and len(table.lines) > 2:
        if 0 <= codes.min() <= codes.max() <= 1:
            return "; a matrix of 0 and 1 is not read, so list each hyperedge's vertices"
        if counts_rows(codes[table.offsets[:-1]]):
            return f"; if the first column numbers the rows, remove it, and {IF_WEIGHT}"
    return f"; {IF_WEIGHT}"


def counts_rows(cells: Ints) -> bool:
    return any(np.array_equal(cells, np.arange(len(cells)) + start) for start in (0, 1))


def refuse_other_layouts(table: Table, has_weights: bool, is_own: bool) -> None:
    """Rows such as `0-1` or `0 1 2.5` would be read, but hardly as they were meant."""
    names, sizes = table.names, np.diff(table.offsets)
    if not names:
        return
    if sizes.max() == 1 and all(map(_JOINED.fullmatch, names)):
        raise InputError(
            f"line {table.lines[0]}: {excerpt(names[0])} would be one vertex; put spaces or commas "
            "between vertices, or double quotes around a label"
        )
    if has_weights or sizes.min() < 2 or sizes.max() < 3:
        return
    numbers = np.array(list(map(is_number, names)))
    decimals = numbers & ["." in name for name in names]
    # Stored lists have whole numbers among their labels without quotes.
    numbers &= not is_own
    for kind, fitting in ("decimals", decimals[table.codes]), ("numbers", numbers[table.codes]):
        last = fitting[table.offsets[1:] - 1]
        # pandas writes decimals in a column with gaps, but then shorter rows end in none.
        is_column = sizes.min() == sizes.max() and (kind == "decimals" or last.mean() > 0.5)
        if 0 < last.sum() == fitting.sum() and (last.all() or is_column):
            raise InputError(
                f"line {table.lines[last.argmax()]}: only last fields are {kind}; {IF_WEIGHT}, "
                "and if it is a vertex, put it in double quotes"
            )


def refuse_whole_hyperedges(table: Table, heading: list[str]) -> None:
    """Under a heading such as `vertices`, a cell `1 2` is no label, even in quotes."""
    is_plural = not {"vertices", "nodes"}.isdisjoint(map(str.lower, heading))
    if is_plural and len(table.codes) == len(table.lines):
        for name in filter(BREAKS.search, table.names):
            raise InputError(
                f"line {table.line_of(name)}: {excerpt(name)} would be one vertex; "
                "give each vertex a column of its own, or head the column vertex"
            )


def refuse_total(table: Table, text: str) -> None:
    """A sheet's last row may sum up the others or be a remark, and Excel adds rows `a Total`."""
    if not table.names:
        return
    above, last = np.split(table.codes, [table.offsets[-2]])
    name, *others = (table.names[code] for code in last)
    doubtful = []
    if not is_number(name) and last[0] not in above and all(x[0].isdigit() for x in others):
        is_apart = len(table.lines) > 2 and not others and '"' not in text
        is_only_word = is_apart and all(x == name or is_number(x) for x in table.names)
        doubtful += [name] * (is_only_word or name.lower() in SUMMARIES)
    if " Total" in text:
        known = set(table.names)
        doubtful += [x for x in table.names if x.endswith(" Total") and x[:-6] in known]
    for name in doubtful:
        if f'"{name}"' not in text:
            raise InputError(
                f"line {table.line_of(name)}: {excerpt(name)} may head a row of sums or a remark; "
                "remove the row, or put the word in double quotes if it is a label"
            )


def settle_labels(table: Table, text: str) -> tuple[Ints, tuple[Any, ...]]:
    """Codes and names: integers if every label is a whole number, and otherwise the strings."""
    numbers = list(takewhile(lambda number: number is not None, map(whole_number, table.names)))
    is_whole = len(numbers) == len(table.names)
    if is_whole or '"' not in text:
        _refuse_shown_numbers(table)
    if table.names and is_whole:
        labels = LabelList()
        labels.extend(numbers)
        codes, names = labels.finish()
        return codes[table.codes], names
    if fault := misread_label(table.names, text):
        raise InputError(f"line {table.line_of(fault[0])}: {excerpt(fault[0])} {fault[1]}")
    return table.codes, table.names


def _refuse_shown_numbers(table: Table) -> None:
    """1.040 beside 999 is more likely over a thousand, unless other decimals say otherwise."""
    if not all(name[0].isdigit() or is_number(name) for name in table.names):
        return
    decimals = [name for name in table.names if "." in name]
    for name in filter(_SHORTENED.fullmatch, decimals):
        raise InputError(
            f"line {table.line_of(name)}: {name} may have lost its last digits in a spreadsheet; "
            "save the column as text"
        )
    if 0 < len(decimals) < len(table.names) and all(map(_THOUSANDS.fullmatch, decimals)):
        raise InputError(
            f"line {table.line_of(decimals[0])}: {decimals[0]} may have a decimal mark or a "
            "thousands mark; write whole numbers without either"
        )
