"""Telling a header or a title from the first hyperedge of a text list."""

import re
from collections.abc import Set
from string import digits
from typing import Literal

import numpy as np

from incidence.model.headings import is_known, names_both_ends, names_data, plain
from pebblegame.arrays import Ints

Verdict = Literal["header", "data", "doubt"]

HOW_TO_SAY = "pass --header to skip it or --no-header to read it (in Python, header=)"

# Stored lists have a header above any row that the other words would make one, and maybe not above
# these. Whatever word is added to the known headings must be added here.
_UNRESERVED = re.compile(
    r"von|nach|quelle|ziel|gewicht|anzahl|knoten.*|(?:hyper)?edge|timeset|(?:note|comment|remark)s?"
)
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,3})?")


def is_header(fields: list[str]) -> bool:
    """Whether a row is known as a header by its words alone."""
    # pandas' own column numbers come after the empty heading of its index.
    if len(fields) > 2 and fields == ["", *map(str, range(len(fields) - 1))]:
        return True
    names = [plain(field) for field in fields if field]
    return names_both_ends(names) or (all(map(is_known, names)) and any(map(names_data, names)))


def is_reserved_header(fields: list[str]) -> bool:
    """Whether a row is a header that no release has written as a first hyperedge.

    >>> is_reserved_header(["from", "to", "note"]), is_reserved_header(["von", "nach"])
    (True, False)
    """
    return is_header(["?" if _UNRESERVED.fullmatch(plain(field)) else field for field in fields])


def judge(fields: list[str], others: Set[str]) -> Verdict:
    """What a first row is, beside the labels of all other rows.

    >>> others = {"1", "2", "3"}
    >>> judge(["4", "5"], others), judge(["u", "v"], others), judge(["My", "graph"], others)
    ('data', 'header', 'doubt')
    """
    fields = list(dict.fromkeys(filter(None, fields)))
    unseen = [field for field in fields if field not in others]
    if not others or not unseen:
        return "data"
    if len(unseen) < len(fields):
        # A title such as "Example 3" over numbers.
        has_word = any(len(field) > 3 and field[0].isalpha() for field in unseen)
        return "doubt" if has_word and all(map(is_number, others)) else "data"
    known = all(is_known(plain(field)) for field in fields)
    missing = set(map(_shape, fields))
    for label in others:
        missing.discard(_shape(label))
        if not missing:
            break
    else:
        return "header" if known else "doubt"
    # u, v could head a, b or be their fellows; v1, v2 above v3 are fellows.
    stem = fields[0].rstrip(digits)
    known = known and not any(_UNRESERVED.fullmatch(plain(field)) for field in fields)
    if known and len(fields) > 1 and not any(x != x.rstrip(digits) == stem for x in others):
        return "doubt"
    return "data"


def may_be_counts(labels: Ints, offsets: Ints) -> bool:
    """Whether the first row of a list of integers gives the rest's vertices, rows, or both."""
    first, rest = labels[: offsets[1]].tolist(), labels[offsets[1] :]
    n_rows = len(offsets) - 2
    if n_rows < 2 or len(first) > 2 or all(label in rest for label in first):
        return False
    n_vertices = len(np.unique(rest))
    return first in ([n_vertices], [n_rows], [n_vertices, n_rows])


def is_number(label: str) -> bool:
    """Whether a field is written as a decimal number."""
    return bool(_NUMBER.fullmatch(label))


def _shape(label: str) -> str:
    """What labels of one family share: v12 and v7 have the same shape, and Ada and Emmy."""
    if is_number(label):
        return "9"
    classes = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in label
    )
    return re.sub(r"(9)9+|(aa)a+|(AA)A+", r"\1\2\3", "".join(classes))
