"""Telling a header or a title from the first hyperedge of a text list, and reading its columns."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from incidence.errors import InputError
from incidence.formats.reading import excerpt

HOW_TO_SAY = "pass --header to skip it or --no-header to read it (in Python, header=)"

_SOURCES = {"source", "src", "from", "start", "tail", "origin"}
_TARGETS = {"target", "tgt", "dst", "dest", "destination", "to", "end", "head"}
_WEIGHTS = {"weight", "weights", "multiplicity", "count", "pins", "npins"}
# What pandas, Gephi and networkx put beside the ends of an edge.
_NOTES = {"id", "index", "unnamed0", "key", "label", "name", "type", "color", "colour", "edgeid"}
_VERTEX = re.compile(r"(?:(?:from|to|source|target)?(?:node|vertex)(?:id)?|nodes|vertices)")
# These name columns in some files and vertices in others.
_SHORT = re.compile(r"[uvwij]|(?:v|node|vertex|atom|col|column)(?:\d+|[abc])")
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


def _names_both_ends(names: list[str]) -> bool:
    return not (_SOURCES.isdisjoint(names) or _TARGETS.isdisjoint(names))


def header_kind(fields: list[str]) -> Literal["sure", "possible"] | None:
    """Whether a row is made of column names; "possible" if they are common labels too."""
    if len(fields) > 5000:
        return None
    names = [_plain(field) for field in fields if field]
    known = all(_is_word(name) or name in _NOTES or _SHORT.fullmatch(name) for name in names)
    if _names_both_ends(names) or (known and any(map(_is_word, names))):
        return "sure"
    if fields == ["", *map(str, range(len(fields) - 1))]:
        # pandas' own column numbers, after the empty heading of its index.
        return "sure" if len(fields) > 2 else None
    return "possible" if known else None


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
    if _names_both_ends(names):
        for field, name in zip(fields, names, strict=True):
            if name and not (_is_word(name) or name in _NOTES or _SHORT.fullmatch(name)):
                raise InputError(
                    f"the column {excerpt(field)} is not known; "
                    "remove it, or head it vertex or weight"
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


def stands_apart(fields: list[str], others: Collection[str]) -> bool:
    """Whether no field of a row is among the other labels, and none looks like any of them."""
    fields = [field for field in fields if field]
    if not others or any(field in others for field in fields):
        return False
    return set(map(_shape, fields)).isdisjoint(map(_shape, others))
