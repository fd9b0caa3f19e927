"""Supports, given as lists of atom numbers or as codes."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse

from incidence.errors import InputError
from incidence.model.system import require_size
from incidence.sparse import checks
from incidence.sparse.checks import Array
from incidence.sparse.numbering import PADDING, counted_from_zero, padded, table_kind
from incidence.text import counted
from pebblegame.arrays import offsets_of
from pebblegame.hypergraph import Hypergraph

Supports: TypeAlias = Any

_NOT_WHOLE = "atom numbers must be whole numbers, counted from 0"


def code_pattern(codes: Any) -> Any:
    """A CSR matrix with 1 where the dense or sparse codes are not zero."""
    matrix = csr_array(codes if issparse(codes) else checks.as_rows(codes, "code"), copy=True)
    if matrix.ndim != 2 or not np.isfinite(matrix.data).all():
        raise InputError("the codes must be a finite matrix with a row for each signal")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)


def support_pattern(
    supports: Supports, n_atoms: int | None = None, n_signals: int | None = None
) -> Any:
    """As `code_pattern`, for codes or for rows of atom numbers, which integers always are."""
    if n_atoms is not None:
        checks.whole_number(n_atoms, "n_atoms")
    rows = _rows(supports)
    shape = getattr(rows, "shape", None) or (len(rows),)
    if n_signals not in (None, shape[0]):
        hint = "; each signal needs a row, so transpose them" if n_signals in shape else ""
        given, needed = counted(shape[0], "support"), counted(n_signals or 0, "signal")
        raise InputError(f"there are {given} for {needed}{hint}")
    if isinstance(rows, list):
        numbers = _whole(np.array([*chain.from_iterable(rows)]), 0)
        return _listed(counted_from_zero(numbers, n_atoms), [*map(len, rows)], n_atoms)
    kind = "codes" if issparse(rows) else "numbers"
    if kind == "numbers" and rows.dtype.kind in "fbc":
        kind = table_kind(rows, n_atoms)
    if kind == "either":
        raise InputError(
            "the supports may be codes or atom numbers; give the number of atoms, "
            "with --atoms (in Python, n_atoms=)"
        )
    if kind == "codes":
        return _of_width(code_pattern(rows), n_atoms)
    numbers = counted_from_zero(_whole(rows, PADDING), n_atoms)
    return _listed(numbers[numbers != PADDING], (numbers != PADDING).sum(axis=1), n_atoms)


def _rows(supports: Supports) -> Any:
    """A sparse or dense matrix, or else lists."""
    checks.refuse_masked(supports, "support")
    if hasattr(supports, "to_numpy"):
        supports = supports.to_numpy()
    if issparse(supports):
        return supports
    if isinstance(supports, np.ndarray) and supports.ndim == 2:
        if supports.dtype != object:
            return np.asarray(supports)
        # This is how scipy loads MATLAB's cells.
        if 1 in supports.shape and all(isinstance(cell, np.ndarray) for cell in supports.flat):
            supports = [cell.ravel() for cell in supports.flat]
    rows: list[Any] = list(supports) if isinstance(supports, Iterable) else [None]
    if not all(isinstance(row, Iterable) and not isinstance(row, str) for row in rows):
        raise InputError("the supports must list the atom numbers of each signal, or be codes")
    rows = [list(row) for row in rows]
    entries = [*chain.from_iterable(rows)]
    if any(isinstance(entry, Iterable) for entry in entries):
        raise InputError(_NOT_WHOLE)
    if not entries or len({*map(len, rows)}) > 1:
        return rows
    table = np.array(rows)
    is_table = table.dtype.kind in "fb" or (table.dtype.kind in "iu" and table.min() >= 0)
    return table if is_table else rows


def _whole(numbers: Array, least: int) -> Array:
    if numbers.dtype.kind not in "fiu":
        raise InputError(_NOT_WHOLE)
    numbers = padded(numbers)
    if not np.isfinite(numbers).all() or (numbers % 1).any() or (numbers < least).any():
        raise InputError(_NOT_WHOLE)
    return numbers


def _listed(numbers: Array, lengths: Any, n_atoms: int | None) -> Any:
    """The pattern of supports of these lengths, whose atoms follow one another."""
    sizes = np.array(lengths, int)
    needed = int(numbers.max()) + 1 if numbers.size else 0
    if n_atoms is not None and needed > n_atoms:
        raise InputError(
            f"a support has atom {needed - 1}, but there are only {n_atoms} atoms, counted from 0"
        )
    require_size(2, n_atoms or needed)
    shape = (len(sizes), n_atoms or needed)
    pattern = csr_array((np.ones(numbers.size), numbers.astype(int), offsets_of(sizes)), shape)
    pattern.sum_duplicates()
    if pattern.nnz < numbers.size:
        signal = int((np.diff(pattern.indptr) < sizes).argmax())
        raise InputError(
            f"support {signal} (counted from 0) repeats an atom; "
            "if these are codes, pass them as a sparse matrix, or as floats with their n_atoms"
        )
    return pattern


def _of_width(pattern: Any, n_atoms: int | None) -> Any:
    if n_atoms not in (None, pattern.shape[1]):
        raise InputError(f"the codes have {pattern.shape[1]} columns for {n_atoms} atoms")
    return pattern


def one_pin_each(pattern: Any) -> Hypergraph:
    """A hyperedge for each row, in order and unmerged, as least squares can take them."""
    m, n = pattern.shape
    return Hypergraph.from_arrays(
        range(n), pattern.indptr.copy(), pattern.indices.copy(), np.ones(m, np.int64)
    )
