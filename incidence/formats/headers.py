"""Telling a header or a title from the first hyperedge of a text list, and reading its columns."""

import re
from collections.abc import Set
from string import digits
from typing import Literal, NamedTuple

import numpy as np

from incidence.errors import InputError
from incidence.formats.reading import excerpt
from pebblegame.arrays import Ints

Verdict = Literal["header", "data", "doubt"]

HOW_TO_SAY = "pass --header to skip it or --no-header to read it (in Python, header=)"

_SOURCES = {"source", "src", "from", "start", "tail", "origin", "von", "quelle"}
_TARGETS = {"target", "tgt", "dst", "dest", "destination", "to", "end", "head", "nach", "ziel"}
_WEIGHTS = {"weight", "weights", "multiplicity", "count", "pins", "npins", "gewicht", "anzahl"}
_EDGES = {"edge", "edgeid", "hyperedge"}
# What people, pandas, Gephi and networkx put beside the ends of an edge.
_NOTES = _EDGES | {"id", "index", "unnamed0", "key", "label", "name", "type", "color", "colour"}
_NOTES |= {"timeset", "note", "notes", "comment", "comments", "remark", "remarks"}
_VERTEX = re.compile(r"(?:(?:from|to|source|target)?(?:node|vertex)(?:id)?|nodes|vertices|knoten)")
# These name columns in some files and vertices in others.
_SHORT = re.compile(r"[uvwij]|(?:v|node|vertex|knoten|atom|col|column)(?:\d+|[abc])")
# Stored lists have a header above any row that the other words would make one, and maybe not above
# these. Whatever word is added above must be added here.
_UNRESERVED = re.compile(
    r"von|nach|quelle|ziel|gewicht|anzahl|knoten.*|(?:hyper)?edge|timeset|(?:note|comment|remark)s?"
)
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]{1,3})?")


class Columns(NamedTuple):
    """Which columns hold no vertex. With any such column, no row may be longer than `width`."""

    weight: int | None = None
    skipped: frozenset[int] = frozenset()
    width: int = 0


def _plain(name: str) -> str:
    return re.sub(r"[\s_.:-]", "", name.lower())


def _is_word(name: str) -> bool:
    known = name in _SOURCES or name in _TARGETS or name in _WEIGHTS
    return known or bool(_VERTEX.fullmatch(name))


def names_both_ends(fields: list[str]) -> bool:
    """Whether these headings name the source and the target of an edge."""
    names = list(map(_plain, fields))
    return not (_SOURCES.isdisjoint(names) or _TARGETS.isdisjoint(names))


def _is_known(name: str) -> bool:
    return _is_word(name) or name in _NOTES or bool(_SHORT.fullmatch(name))


def is_header(fields: list[str]) -> bool:
    """Whether a row is known as a header by its words alone."""
    # pandas' own column numbers come after the empty heading of its index.
    if len(fields) > 2 and fields == ["", *map(str, range(len(fields) - 1))]:
        return True
    names = [_plain(field) for field in fields if field]
    return names_both_ends(names) or (all(map(_is_known, names)) and any(map(_is_word, names)))


def is_reserved_header(fields: list[str]) -> bool:
    """Whether a row is a header that no release has written as a first hyperedge.

    >>> is_reserved_header(["from", "to", "note"]), is_reserved_header(["von", "nach"])
    (True, False)
    """
    return is_header(["?" if _UNRESERVED.fullmatch(_plain(field)) else field for field in fields])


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
    known = all(_is_known(_plain(field)) for field in fields)
    missing = set(map(_shape, fields))
    for label in others:
        missing.discard(_shape(label))
        if not missing:
            break
    else:
        return "header" if known else "doubt"
    # u, v could head a, b or be their fellows; v1, v2 above v3 are fellows.
    stem = fields[0].rstrip(digits)
    known = known and not any(_UNRESERVED.fullmatch(_plain(field)) for field in fields)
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


def columns_of(fields: list[str]) -> Columns:
    """The meaning of a header's columns. An empty first heading stands over an index."""
    names = [_plain(field) for field in fields]
    weights = [column for column, name in enumerate(names) if name in _WEIGHTS]
    if len(weights) > 1:
        raise InputError("the header has more than one column of weights")
    if names[-3:] in (["u", "v", "w"], ["i", "j", "w"]):
        raise InputError("the column w may hold weights or vertices; head it weight or vertex")
    skipped = {column for column, name in enumerate(names) if not name and column == 0}
    if any(_is_word(name) or _SHORT.fullmatch(name) for name in names):
        skipped.update(column for column, name in enumerate(names) if name in _NOTES)
    ends = [name for name in names if _is_known(name) and name not in _NOTES | _WEIGHTS]
    if len(ends) == 1 and "vertices" not in ends and "nodes" not in ends and _EDGES & set(names):
        raise InputError("each row is one vertex of an edge; put an edge on a row, or write HIF")
    has_ends = names_both_ends(names)
    for field, name in zip(fields, names, strict=True):
        # In i, j, k and the like, one more letter is one more vertex.
        is_odd = has_ends or (len(ends) > 1 and len(name) > 1 and name.isalpha())
        if name and is_odd and not _is_known(name):
            raise InputError(
                f"the column {excerpt(field)} is not known; "
                "remove it, head it vertex or weight, or pass --no-header if this is no header"
            )
    return Columns(weights[0] if weights else None, frozenset(skipped), len(fields))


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
