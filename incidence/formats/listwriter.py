"""Writing a text or CSV list that reads back as the same hypergraph."""

import re

import msgspec
import numpy as np

from incidence.errors import InputError
from incidence.formats.edgelist import METADATA_MARK, MOST_TITLE_ROWS
from incidence.formats.headers import is_header, is_number, judge, may_be_counts
from incidence.formats.jsontext import plain_data
from incidence.formats.labels import is_ordinary, whole_number
from incidence.formats.lookalikes import (
    may_be_column_numbers,
    may_be_graph6,
    may_name_rows,
    padding_in,
    starts_apart,
)
from incidence.formats.numbering import by_appearance
from incidence.formats.values import refuse_points, writable_labels
from incidence.model import System

_SHEETS = {"csv": ",", "tsv": "\t"}
# A spreadsheet would run a cell that starts so as a formula, in quotes or not.
_FORMULA = re.compile(r"[=@]|[-+](?![\d.]*$)")


def write(system: System, format: str) -> bytes:
    """A weight stands in a column in CSV, last in a weighted list, and else as networkx has it."""
    refuse_points(system, format)
    graph = system.hypergraph
    degrees = np.bincount(graph.members, minlength=graph.n_vertices)
    if not degrees.all():
        vertex = graph.vertices[int(degrees.argmin())]
        raise InputError(f"{format} cannot hold the isolated vertex {vertex!r}; write JSON")
    if not graph.n_edges:
        raise InputError(f"{format} cannot hold a system with no hyperedge; write JSON")
    separator = _SHEETS.get(format, " ")
    width = int(graph.sizes.max())
    has_column = format in _SHEETS and graph.weights.max() > 1

    def row_end(weight: int, size: int) -> str:
        if has_column:
            return f"{separator * (width + 1 - size)}{weight}\n"
        if format == "weighted-edgelist":
            return f" {weight}\n"
        return f" {{'weight': {weight}}}\n" if weight > 1 else "\n"

    kinds, kind_of = by_appearance(graph.weights * (width + 1) + graph.sizes)
    ends = np.array([row_end(*divmod(kind, width + 1)) for kind in kinds.tolist()], object)
    pieces = np.empty((len(graph.members), 2), object)
    pieces[:, 0] = np.array(_written_labels(system, format), object)[graph.members]
    pieces[:, 1] = separator
    pieces[graph.offsets[1:] - 1, 1] = ends[kind_of]
    if format == "weighted-edgelist":
        # networkx would read `3 2` as an edge, and reads `3 3 2` as a loop.
        alone = graph.offsets[:-1][graph.sizes == 1]
        pieces[alone, 0] += " " + pieces[alone, 0]
    rows = ["".join(pieces.ravel().tolist())]
    is_doubtful = may_be_column_numbers(rows[0]) or starts_apart(graph) or may_name_rows(graph)
    # A comment settles a doubt too. networkx would misread a header, and pandas a comment.
    has_comment = bool(system.metadata) or (is_doubtful and format not in _SHEETS)
    if all(type(label) is int for label in graph.vertices):
        labels = np.array(graph.vertices)[graph.members]
        has_comment |= padding_in(labels, graph.offsets) is not None
    is_doubtful = (is_doubtful and not has_comment) or may_be_graph6(rows[0])
    if has_column or is_doubtful or _needs_header(system):
        heading = ["source", "target"] if width == 2 else ["vertex"] * width
        heading = _unlike_labels([*heading, "weight"] if has_column else heading, system)
        rows.insert(0, separator.join(heading))
    if has_comment:
        metadata = msgspec.json.encode(plain_data(system.metadata, "metadata")).decode()
        rows.insert(0, METADATA_MARK + metadata)
    return "\n".join(rows).encode()


def _written_labels(system: System, format: str) -> list[str]:
    labels = writable_labels(system)
    names = list(map(str, labels))
    types = set(map(type, labels))
    if types == {int}:
        return names
    if int in types or None not in map(whole_number, names):
        raise InputError(
            f"{format} cannot tell 2 from '2': its labels are all integers or all strings, "
            "and integers if they all look so; write JSON"
        )
    for index, name in enumerate(names):
        if is_ordinary(name) and not is_number(name):
            continue
        if not name or name[0] == "{" or re.search("[\n\r\0]", name):
            raise InputError(f"{format} cannot hold the label {name!r}; write JSON")
        if format in _SHEETS and _FORMULA.match(name):
            raise InputError(f"a spreadsheet would run the label {name!r} as a formula; write JSON")
        names[index] = '"' + name.replace('"', '""') + '"'
    return names


def _needs_header(system: System) -> bool:
    """Whether a reader could take the first hyperedge for a header or a title."""
    graph = system.hypergraph
    if type(graph.vertices[0]) is int:
        return may_be_counts(np.array(graph.vertices)[graph.members], graph.offsets)
    top = [list(map(str, graph.edge(edge))) for edge in range(min(graph.n_edges, MOST_TITLE_ROWS))]
    others = graph.labels(np.flatnonzero(np.bincount(graph.members[graph.offsets[1] :])))
    return any(map(is_header, top)) or judge(top[0], set(map(str, others))) != "data"


def _unlike_labels(heading: list[str], system: System) -> list[str]:
    """The same column names, with underscores added where a vertex is called so."""
    labels = set(system.vertices)
    while not labels.isdisjoint(heading):
        heading = [name + "_" for name in heading]
    return heading
