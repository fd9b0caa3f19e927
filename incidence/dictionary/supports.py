"""Supports, given as lists of atom numbers or as codes."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse

from incidence.errors import InputError
from incidence.model.system import require_size
from incidence.sparse import checks
from pebblegame.arrays import offsets_of
from pebblegame.hypergraph import Hypergraph

Supports: TypeAlias = Any


def code_pattern(codes: Any) -> Any:
    """A CSR matrix with 1 where the dense or sparse codes are not zero."""
    matrix = csr_array(codes if issparse(codes) else checks.as_rows(codes, "code"), copy=True)
    if matrix.ndim != 2 or not np.isfinite(matrix.data).all():
        raise InputError("the codes must be a finite matrix with a row for each signal")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)


def support_pattern(supports: Supports, n_atoms: int | None = None) -> Any:
    """As `code_pattern`. Integers are atom numbers; floats, booleans or a sparse matrix, codes."""
    if n_atoms is not None:
        checks.whole_number(n_atoms, "n_atoms")
    if hasattr(supports, "to_numpy"):
        supports = supports.to_numpy()
    if issparse(supports) or (isinstance(supports, np.ndarray) and supports.dtype.kind in "fbc"):
        return _of_width(code_pattern(supports), n_atoms)
    if isinstance(supports, np.ndarray) and supports.ndim == 2 and supports.dtype != object:
        numbers, sizes = supports.ravel(), np.full(len(supports), supports.shape[1])
    else:
        rows: list[Any] = list(supports) if isinstance(supports, Iterable) else [None]
        if not all(isinstance(row, Iterable) and not isinstance(row, str) for row in rows):
            raise InputError("the supports must list the atom numbers of each signal, or be codes")
        rows = [list(row) for row in rows]
        numbers, sizes = np.array([*chain.from_iterable(rows)]), np.array([*map(len, rows)], int)
        if numbers.size and numbers.dtype.kind in "fb" and len(set(sizes)) == 1:
            return _of_width(code_pattern(rows), n_atoms)
    if numbers.size and (numbers.dtype.kind not in "iu" or numbers.ndim != 1 or numbers.min() < 0):
        raise InputError("atom numbers must be whole numbers, counted from 0")
    needed = int(numbers.max()) + 1 if numbers.size else 0
    if n_atoms is not None and needed > n_atoms:
        raise InputError(f"a support has atom {needed - 1}, but there are only {n_atoms} atoms")
    require_size(2, n_atoms or needed)
    shape = (len(sizes), n_atoms or needed)
    pattern = csr_array((np.ones(numbers.size), numbers.astype(int), offsets_of(sizes)), shape)
    pattern.sum_duplicates()
    if pattern.nnz < numbers.size:
        signal = int((np.diff(pattern.indptr) < sizes).argmax())
        raise InputError(
            f"support {signal} (counted from 0) repeats an atom; "
            "if these integers are codes, pass them as floats"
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
