"""What the headings over a table of hyperedges mean, in a file or a data frame."""

import re
from typing import NamedTuple

from incidence.errors import InputError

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


class Columns(NamedTuple):
    """Which columns hold no vertex. With any such column, no row may be longer than `width`."""

    weight: int | None = None
    skipped: frozenset[int] = frozenset()
    width: int = 0


def plain(name: str) -> str:
    return re.sub(r"[\s_.:-]", "", name.lower())


def names_data(name: str) -> bool:
    known = name in _SOURCES or name in _TARGETS or name in _WEIGHTS
    return known or bool(_VERTEX.fullmatch(name))


def names_both_ends(fields: list[str]) -> bool:
    """Whether these headings name the source and the target of an edge."""
    names = list(map(plain, fields))
    return not (_SOURCES.isdisjoint(names) or _TARGETS.isdisjoint(names))


def is_known(name: str) -> bool:
    return names_data(name) or name in _NOTES or bool(_SHORT.fullmatch(name))


def names_vertices(name: str) -> bool:
    return is_known(name) and name not in _NOTES | _WEIGHTS


def columns_of(fields: list[str], has_attributes: bool = False) -> Columns:
    """The meaning of a header's columns. An empty first heading stands over an index.

    An unknown column beside known ones is refused. If the table `has_attributes`, it is passed
    over beside `source` and `target`, as it is by networkx.
    """
    names = [plain(field) for field in fields]
    weights = [column for column, name in enumerate(names) if name in _WEIGHTS]
    if len(weights) > 1:
        raise InputError("the header has more than one column of weights")
    if names[-3:] in (["u", "v", "w"], ["i", "j", "w"]):
        raise InputError("the column w may hold weights or vertices; head it weight or vertex")
    skipped = {column for column, name in enumerate(names) if not name and column == 0}
    if any(names_data(name) or _SHORT.fullmatch(name) for name in names):
        skipped.update(column for column, name in enumerate(names) if name in _NOTES)
    ends = list(filter(names_vertices, names))
    if len(ends) == 1 and "vertices" not in ends and "nodes" not in ends and _EDGES & set(names):
        raise InputError("each row is one vertex of an edge; put an edge on a row, or write HIF")
    has_ends = names_both_ends(names)
    for column, (field, name) in enumerate(zip(fields, names, strict=True)):
        # In i, j, k and the like, one more letter is one more vertex.
        is_odd = has_ends or (len(ends) > 1 and len(name) > 1 and name.isalpha())
        # `groupby` heads its counts size or 0.
        if has_attributes and has_ends and (weights or name not in ("size", "0")):
            skipped.update([column] * (not is_known(name)))
        elif name and is_odd and not is_known(name):
            raise InputError(
                f"the column {field[:40]!r} is not known; "
                "remove it, or head it vertex or weight"
                + ", or pass --no-header if this is no header"
                * (not has_attributes)
            )
    return Columns(weights[0] if weights else None, frozenset(skipped), len(fields))
