"""The objects of pandas, XGI and sympy, as the lists and arrays that a system is built from."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from incidence.errors import InputError
from pebblegame.numbering import Labels


def _library(value: Any) -> str:
    # Telling objects by their module spares importing libraries that the user may not have.
    return type(value).__module__.partition(".")[0]


def plain_edges(edges: Any, weights: Any, vertices: Any) -> tuple[Any, Any, Any]:
    """Hyperedges, weights and vertices. Those that `edges` holds yield to those that are given."""
    own_weights = own_vertices = None
    if isinstance(edges, np.ndarray):
        edges = np.asarray(edges)
    elif _library(edges) == "pandas" and edges.ndim == 2:
        edges, own_weights = _frame_edges(edges)
    elif _library(edges) == "xgi" and hasattr(getattr(edges, "edges", None), "members"):
        own_weights = edges.edges.attrs("weight", missing=1).aslist()
        edges, own_vertices = edges.edges.members(), list(edges.nodes)
    elif _library(edges) == "scipy":
        raise InputError("a matrix lists no hyperedges; use System.from_codes or a networkx graph")
    weights = own_weights if weights is None else weights
    return edges, weights, own_vertices if vertices is None else vertices


def _frame_edges(frame: Any) -> tuple[Any, Any]:
    """Beside `source` and `target`, other columns are attributes, as they are to networkx."""
    names = frame.columns.astype(str).str.lower()
    weights = None
    if "weight" in names:
        weights = frame.iloc[:, list(names).index("weight")].fillna(1).to_numpy()
    is_end = names.isin(["source", "target"])
    frame = frame.loc[:, is_end if is_end.sum() == 2 else names != "weight"]
    filled = frame.notna().to_numpy()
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
    if isinstance(value, np.ndarray) or _library(value) == "pandas":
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
