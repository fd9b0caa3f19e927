"""The objects of pandas, XGI and sympy, as the lists and arrays that a system is built from."""

from collections.abc import Hashable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from incidence.errors import InputError
from pebblegame.numbering import Labels

_WEIGHTS = ["weight", "weights", "multiplicity", "count"]
_ENDS = (["source", "target"], ["from", "to"], ["src", "dst"])
# What `read_csv` and `reset_index` make of an index.
_INDEXES = ["unnamed: 0", "index", "level_0", "id"]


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
    if (
        vertices is None
        and isinstance(edges, np.ndarray)
        and (pad := padding_of(edges)) is not None
    ):
        raise InputError(
            f"{pad} may pad the shorter rows; mask it with numpy.ma.masked_equal, "
            "or pass vertices= if it is a vertex"
        )
    weights = own_weights if weights is None else weights
    return edges, weights, own_vertices if vertices is None else vertices


def _frame_edges(frame: Any) -> tuple[Any, Any]:
    """Beside `source` and `target`, other columns are attributes, as they are to networkx."""
    names = frame.columns.astype(str).str.lower()
    weights, is_weight = None, names.isin(["weight"] if "weight" in names else _WEIGHTS)
    if is_weight.sum() > 1:
        raise InputError("the frame has more than one column of weights")
    if is_weight.any():
        weights = frame.iloc[:, is_weight.argmax()].fillna(1).to_numpy()
    ends = (is_end for is_end in map(names.isin, _ENDS) if is_end.sum() == 2)
    frame = frame.loc[:, next(ends, ~is_weight)]
    rest = frame.loc[:, ~frame.columns.astype(str).str.lower().isin(_INDEXES)]
    if rest.shape[1] == 1 and all(isinstance(x, tuple | list | Set) for x in rest.iloc[:, 0]):
        return rest.iloc[:, 0].tolist(), weights
    # Beside one other column, such as `parent`, `id` is an end of the edge.
    frame = rest if rest.shape[1] > 1 else frame
    filled = (frame.notna() & ~frame.isin([""])).to_numpy(bool)
    if filled.all():
        return frame.to_numpy(), weights
    # A gap makes pandas turn a column of integers into floats.
    rows = frame.convert_dtypes().to_numpy(object)
    return [row[kept].tolist() for row, kept in zip(rows, filled, strict=True)], weights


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
            if str(name).lower() in (*_INDEXES, "vertex", "node", "label"):
                raise InputError(f"the column {name!r} holds no coordinate; make it the index")
        return np.asarray(value)
    if getattr(value, "is_Point", False):
        return list(value)
    if getattr(value, "is_Matrix", False):
        return list(value) if value.cols == 1 else value.tolist()
    return value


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
