"""Files that would be read as a list of hyperedges, but hardly as they were meant."""

import re
from typing import cast

import numpy as np

from incidence.errors import InputError
from incidence.formats.headers import HOW_TO_SAY
from pebblegame.hypergraph import Hypergraph

_SAMPLED_LINES = 5
_NAUTY = re.compile(r"(>>(?:graph|sparse)6<<|:)?[:?-~]++")
_ADJACENCY_LIST = re.compile(r"#.*\n# GMT .*\n#")
_PAJEK_OR_DIMACS = re.compile(r"^(?:\*vertices|p (?:edge|col) \d+) \d+$", re.I | re.M)
_COLUMN_NUMBERS = re.compile(r"0([,;\t])1(?:\1\d+)*\n")


def refuse_other_formats(text: str) -> None:
    """Refuse what nauty, `write_adjlist` and others write under a list's extension."""
    if _ADJACENCY_LIST.match(text):
        raise InputError(
            "line 2: networkx starts its adjacency lists so; use write_edgelist, "
            "or pass --no-header if the rows are hyperedges"
        )
    if _PAJEK_OR_DIMACS.search(text, 0, 10_000):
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
    lines = text[:10_000].splitlines()[:_SAMPLED_LINES]
    for line in lines:
        if not (found := _NAUTY.fullmatch(line)):
            return False
        n = ord(line[0]) - ord("?")
        if not found[1] and (n < 4 or len(line) != 1 + (n * (n - 1) + 11) // 12):
            return False
    return bool(lines)


def refuse_column_numbers(text: str, graph: Hypergraph) -> None:
    """Refuse the header that pandas writes over columns with no names, where it can be told."""
    if may_be_column_numbers(text, graph):
        raise InputError(f"line 1: this may be pandas' column numbers; {HOW_TO_SAY}")


def may_be_column_numbers(text: str, graph: Hypergraph) -> bool:
    """Whether a first row 0,1 alone comes again, holds the only loose end, or is out of order."""
    if not _COLUMN_NUMBERS.match(text) or graph.n_edges < 3:
        return False
    first, second = cast(list[tuple[int, ...]], [graph.edge(0), graph.edge(1)])
    if first != tuple(range(graph.sizes.max())) or graph.weights[1:].max() > 1:
        return False
    ends = graph.labels(np.flatnonzero(np.bincount(graph.members) == 1)[:2])
    return bool(graph.weights[0] == 2 or ends == (0,) or min(second) > len(first))
