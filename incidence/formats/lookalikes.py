"""Files that would be read as a list of hyperedges, but hardly as they were meant."""

import re
from string import digits
from typing import cast

import numpy as np

from incidence.errors import InputError
from incidence.formats.headers import HOW_TO_SAY, is_number
from incidence.model.inputs import padding_of
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph

_SAMPLED_LINES, _SAMPLED_CHARACTERS = 5, 10_000
_NAUTY = re.compile(r"(>>(?:graph|sparse)6<<|:)?[:?-~]++")
_ADJACENCY_LIST = re.compile(r"#.*\n# GMT .*\n#")
_PAJEK_OR_DIMACS = re.compile(r"^(?:\*vertices|p (?:edge|col) \d+) \d+$", re.I | re.M)
_COLUMN_NUMBERS = re.compile(r"0([,;\t])1(?:\1\d+)*\n")
_ROW_NAME = re.compile(r"((?:e|h|(?:hyper)?edge)_?|(?=.\.))([01])(\.?)", re.IGNORECASE)
_DECIMAL = re.compile(r"\d\.0\b")


def refuse_other_formats(text: str) -> None:
    """Refuse what nauty, `write_adjlist` and others write under a list's extension."""
    if _ADJACENCY_LIST.match(text):
        raise InputError(
            "line 2: networkx starts its adjacency lists so; use write_edgelist, "
            "or pass --no-header if the rows are hyperedges"
        )
    if _PAJEK_OR_DIMACS.search(text, 0, _SAMPLED_CHARACTERS):
        raise InputError(
            "this looks like a file of Pajek or DIMACS; list the hyperedges alone, "
            "or pass --no-header if the rows are hyperedges"
        )
    if may_be_graph6(text):
        raise InputError(
            "line 1: this looks like graph6 or sparse6; pass --format graph6, "
            "or --no-header if each line is one vertex"
        )


def may_be_graph6(text: str) -> bool:
    r"""Whether each of the first lines is sparse6, or as long as graph6 says by its first letter.

    >>> may_be_graph6("DFw\nDUw\n"), may_be_graph6("Dan\nEve\n")
    (True, False)
    """
    lines = text[:_SAMPLED_CHARACTERS].splitlines()[:_SAMPLED_LINES]
    for line in lines:
        if not (found := _NAUTY.fullmatch(line)):
            return False
        n = ord(line[0]) - ord("?")
        if not found[1] and (n < 4 or len(line) != 1 + (n * (n - 1) + 11) // 12):
            return False
    return bool(lines)


def may_be_column_numbers(text: str) -> bool:
    r"""Whether pandas could have written this, with 0,1 above columns that have no names.

    >>> may_be_column_numbers("0,1\n0,2\n"), may_be_column_numbers("0,1\n2\n")
    (True, False)
    """
    if not (found := _COLUMN_NUMBERS.match(text)):
        return False
    separator = found[1]
    first, *rows = text[:_SAMPLED_CHARACTERS].split("\n")
    rows = list(filter(None, rows[:-1] or rows))
    width = first.count(separator) + 1
    is_count = first == separator.join(map(str, range(width)))
    return is_count and {row.count(separator) + 1 for row in rows} == {width}


def refuse_column_numbers(text: str, graph: Hypergraph) -> None:
    """Refuse such a file if its first row is unlike the others.

    It alone has no decimal point, comes again or holds a loose end, or it is out of order.
    """
    is_odd = bool(_DECIMAL.search(text, 0, _SAMPLED_CHARACTERS))
    if graph.n_edges > 2 and graph.weights[1:].max() == 1:
        first, second = cast(list[tuple[int, ...]], [graph.edge(0), graph.edge(1)])
        ends = graph.labels(np.flatnonzero(np.bincount(graph.members) == 1)[:2])
        is_odd |= bool(graph.weights[0] == 2 or ends == (0,) or min(second) > len(first))
    if is_odd:
        raise InputError(f"line 1: this may be pandas' column numbers; {HOW_TO_SAY}")


def may_name_rows(graph: Hypergraph) -> bool:
    """Whether the hyperedges start with e1, e2, ... or 1., 2., ..., and no other has those."""
    found = _ROW_NAME.fullmatch(str(graph.edge(0)[0]))
    if not found or graph.n_edges < 2 or graph.sizes.min() < 2:
        return False
    firsts = graph.members[graph.offsets[:-1]]
    names = (f"{found[1]}{row + int(found[2])}{found[3]}" for row in range(graph.n_edges))
    return graph.labels(firsts) == tuple(names) and np.bincount(graph.members)[firsts].max() == 1


def padding_in(labels: Ints, offsets: Ints) -> int | None:
    """The number that seems to fill these rows up to one width."""
    width = int(offsets[1]) if len(offsets) > 1 else 0
    if not width or len(labels) != width * (len(offsets) - 1):
        return None
    pad = padding_of(labels.reshape(-1, width))
    return pad if pad is not None and (np.diff(offsets) == width).all() else None


def starts_apart(graph: Hypergraph) -> bool:
    """Whether the first hyperedge is words that no other has, as any header would be."""
    words = [label for label in graph.edge(0) if isinstance(label, str) and not is_number(label)]
    first, rest = np.split(graph.members, [graph.offsets[1]])
    if len(words) < len(first) or not len(rest) or any(vertex in rest for vertex in first):
        return False
    # v1, v2 above v3 are fellows.
    stems = {word.rstrip(digits) for word in words}
    others = map(str, graph.labels(np.unique(rest)))
    return len(stems) > 1 or not any(x != x.rstrip(digits) in stems for x in others)
