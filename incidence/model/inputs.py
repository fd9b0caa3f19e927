"""The objects of pandas, XGI and sympy, as the lists and arrays that a system is built from."""

from collections.abc import Hashable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from incidence.errors import InputError
from incidence.model.headings import columns_of, is_known, names_vertices, plain
from pebblegame.hypergraph import Hypergraph
from pebblegame.numbering import Labels

# What `read_csv` and `reset_index` make of an index.
_OLD_INDEXES = ["unnamed: 0", "index", "level_0"]


def _library(value: Any) -> str:
    # Telling objects by their module spares importing libraries that the user may not have.
    return type(value).__module__.partition(".")[0]


def _is_masked(array: Any) -> bool:
    return bool(np.any(getattr(array, "mask", False)))


def padding_of(rows: np.ndarray) -> int | None:
    """−1 or 0, if it stands only at the ends of some rows, as if to fill them up.

    Zero is a common vertex, so it must end two rows of three or more that otherwise all increase.

    >>> padding_of(np.array([[0, 1], [2, -1]])), padding_of(np.array([[1, 2], [1, 0], [2, 0]]))
    (-1, None)
    """
    if rows.ndim != 2 or rows.dtype.kind not in "iuf" or rows.shape[1] < 2 or not len(rows):
        return None
    pad = rows[:, -1].min()
    if pad not in (-1, 0) or (pad == 0 and rows.shape[1] < 3) or rows[:, 0].min() <= pad:
        return None
    is_pad = rows == pad
    if rows.min() < pad or is_pad[:, -1].all() or (is_pad[:, :-1] > is_pad[:, 1:]).any():
        return None
    increases = ((rows[:, :-1] < rows[:, 1:]) | is_pad[:, 1:]).all()
    return int(pad) if pad or (increases and is_pad[:, -1].sum() > 1) else None


def plain_edges(edges: Any, weights: Any, vertices: Any) -> tuple[Any, Any, Any]:
    """Hyperedges, weights and vertices. Those that `edges` holds yield to those that are given."""
    own_weights = own_vertices = None
    if isinstance(edges, np.ndarray) and edges.ndim == 2 and _is_masked(edges):
        edges = [row.compressed().tolist() for row in np.ma.asarray(edges)]
    elif isinstance(edges, np.ndarray):
        edges = np.asarray(edges)
    elif _library(edges) == "pandas" and edges.ndim == 2:
        edges, own_weights = _frame_edges(edges)
    elif _library(edges) == "xgi" and hasattr(getattr(edges, "edges", None), "members"):
        own_weights = edges.edges.attrs("weight", missing=1).aslist()
        edges, own_vertices = edges.edges.members(), list(edges.nodes)
    elif _library(edges) == "scipy":
        raise InputError("a matrix lists no hyperedges; use System.from_codes or a networkx graph")
    if vertices is None and isinstance(edges, np.ndarray) and padding_of(edges) == -1:
        raise InputError(
            "-1 may pad the shorter rows; mask it with numpy.ma.masked_equal, "
            "or pass vertices= if it is a vertex"
        )
    weights = own_weights if weights is None else weights
    return edges, weights, own_vertices if vertices is None else vertices


def _frame_edges(frame: Any) -> tuple[Any, Any]:
    """The headings mean what they do in a file."""
    # `index_col=0` and `groupby` put ends of the edges into the index.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    is_bare = sum(str(name).lower() != "weight" for name in frame.columns) < 2
    is_bare = is_bare and not any(isinstance(x, tuple | list | Set) for x in frame.values[:1].flat)
    words = {name: plain(str(name)) for name in levels}
    ends = [k for k, word in words.items() if (names_vertices(word) if is_known(word) else is_bare)]
    if ends:
        frame = frame.reset_index(ends)
    names = [str(name).strip().lower() for name in frame.columns]
    if "weight" in names:
        names = ["note" if name in ("count", "multiplicity") else name for name in names]
    is_tuples = [
        column.dtype == object and all(isinstance(x, tuple | list | Set) for x in column)
        for _, column in frame.items()
    ]
    names = ["vertices" if whole else name for whole, name in zip(is_tuples, names, strict=True)]
    columns = columns_of(names, has_attributes=True)
    weights = None if columns.weight is None else frame.iloc[:, columns.weight].fillna(1).to_numpy()
    others = [i for i, name in enumerate(names) if i != columns.weight and name not in _OLD_INDEXES]
    kept = [i for i in others if i not in columns.skipped]
    if len(kept) == 1 and is_tuples[kept[0]]:
        return frame.iloc[:, kept[0]].tolist(), weights
    # Beside one other column, such as `parent`, `id` is an end of the edge.
    frame = frame.iloc[:, others if len(kept) == 1 and len(others) == 2 and "id" in names else kept]
    filled = (frame.notna() & ~frame.isin([""])).to_numpy(bool)
    if filled.all():
        return frame.to_numpy(), weights
    # A gap makes pandas turn a column of integers into floats.
    rows = frame.convert_dtypes().to_numpy(object)
    return [row[has].tolist() for row, has in zip(rows, filled, strict=True)], weights


def require_labels(vertices: Labels) -> None:
    """Refuse what pads short rows: each None would be one vertex, and each NaN another."""
    if isinstance(vertices, range) or set(map(type, vertices)) <= {int, str, tuple}:
        return
    for vertex in vertices:
        is_nan = isinstance(vertex, float) and np.isnan(vertex)
        if vertex is None or is_nan or type(vertex).__name__ == "NAType":
            raise InputError(f"{vertex!r} is no vertex; leave it out of its hyperedge")


def listed(value: Any) -> Any:
    """A generator, or a table, matrix or point of another library, as a list or an array."""
    if isinstance(value, (list, tuple, float, int, str)):
        return value
    if isinstance(value, Iterator):
        return list(value)
    if isinstance(value, np.ndarray):
        if _is_masked(value):
            raise InputError("the array has masked entries; fill them or leave them out")
        return np.asarray(value)
    if _library(value) == "pandas":
        for name in getattr(value, "columns", ()):
            if str(name).lower() in (*_OLD_INDEXES, "id", "vertex", "node", "label", "weight"):
                raise InputError(f"the column {name!r} holds no coordinate; make it the index")
        return np.asarray(value)
    if getattr(value, "is_Point", False):
        return list(value)
    if getattr(value, "is_Matrix", False):
        return list(value) if value.cols == 1 else value.tolist()
    return value


def require_edge_order(values: Any, graph: Hypergraph, edges: Any = None) -> None:
    """Pins and weights go by position, so refuse a pandas index that tells of another order."""
    if _library(values) != "pandas":
        return
    index: list[Any] = list(values.index)
    expected: list[Any]
    if index and all(isinstance(entry, tuple) for entry in index):
        expected = list(map(frozenset, graph.edges))
        index = list(dict.fromkeys(map(frozenset, index)))
    elif _library(edges) == "pandas":
        expected = list(edges.index)
    else:
        expected = list(range(len(index)))
    if index != expected and set(index) == set(expected):
        raise InputError(
            "the index of the pins or weights has the hyperedges in another order; "
            "sort it alike, or pass .to_numpy() to match them row by row"
        )


def in_vertex_order(positions: Any, vertices: Labels) -> Any:
    """A point for each vertex. pandas' index names the vertices, unless it just counts the rows."""
    if _library(positions) == "pandas":
        index, positions = positions.index, listed(positions)
        if list(index) != list(range(len(index))) or set(index).issuperset(vertices):
            if not index.is_unique:
                raise InputError("the index of the positions repeats a vertex")
            positions = dict(zip(index, positions, strict=True))
    if not isinstance(positions, Mapping):
        return listed(positions)
    missing: list[Hashable] = [vertex for vertex in vertices if vertex not in positions]
    if missing:
        raise InputError(f"vertex {missing[0]!r} has no position")
    return [positions[vertex] for vertex in vertices]
