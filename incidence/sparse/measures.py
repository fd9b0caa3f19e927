"""Measures of dictionaries and of codes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from incidence.errors import InputError
from incidence.sparse import checks
from incidence.sparse.checks import Array
from incidence.sparse.rows import directions

_ENTRIES_PER_SLICE = 2**20


def slices(count: int, width: int) -> Iterator[slice]:
    """Ranges of rows, each of a few megabytes at this `width`."""
    step = max(1, _ENTRIES_PER_SLICE // width)
    return (slice(first, first + step) for first in range(0, count, step))


def nearest_atoms(units: Array) -> tuple[Array, Array]:
    """For each unit atom, the other at the least angle, and the absolute cosine of that angle."""
    nearest, cosines = np.empty(len(units), np.intp), np.empty(len(units))
    for part in slices(len(units), len(units)):
        overlaps = np.abs(units[part] @ units.T)
        np.fill_diagonal(overlaps[:, part], 0)
        nearest[part], cosines[part] = overlaps.argmax(axis=1), overlaps.max(axis=1)
    return nearest, np.minimum(cosines, 1)


def coherence(D: ArrayLike) -> float:
    """The largest absolute cosine between two atoms. A zero atom is at no angle. O(n²d).

    >>> round(coherence([[2, 0], [0, 1], [3, 4]]), 12)
    0.8
    """
    units, _ = directions(checks.as_rows(D, "atom"), "atom")
    return float(nearest_atoms(units)[1].max())


def atoms_recovered(true_atoms: ArrayLike, found_atoms: ArrayLike, threshold: float = 0.01) -> int:
    """How many true atoms have a found atom of their own with 1 − |cosine| below `threshold`.

    >>> atoms_recovered([[1, 0], [0, 1]], [[0, -3], [1, 1]])
    1
    """
    from scipy.sparse.csgraph import maximum_bipartite_matching

    true, _ = directions(checks.as_rows(true_atoms, "true atom"), "true atom")
    found, _ = directions(checks.as_rows(found_atoms, "found atom"), "found atom")
    if true.shape[1] != found.shape[1]:
        raise InputError(f"atoms of shapes {true.shape} and {found.shape} differ in length")
    threshold, parts = checks.size(threshold, "threshold"), slices(len(true), len(found))
    close = vstack([csr_array(1 - np.abs(true[part] @ found.T) < threshold) for part in parts])
    return int(np.count_nonzero(maximum_bipartite_matching(close) >= 0))


def residuals(X: ArrayLike, D: ArrayLike, codes: Any) -> Iterator[tuple[Array, csr_array]]:
    """X − codes @ D in double precision, a slice at a time, each with its codes."""
    signals, atoms = checks.signals_and_atoms(X, D)
    codes = csr_array(codes if hasattr(codes, "toarray") else np.atleast_2d(codes))
    atoms = np.ascontiguousarray(atoms, np.float64)
    if codes.shape != (len(signals), len(atoms)):
        raise InputError(f"the codes have shape {codes.shape}, not {len(signals), len(atoms)}")
    for part in slices(len(signals), max(atoms.shape)):
        some = codes[part].astype(np.float64)
        yield signals[part] - some @ atoms, some


def row_norms(rows: Array) -> Array:
    """The length of each signal, at any scale, a slice at a time."""
    parts = slices(*rows.shape)
    return np.concatenate([directions(rows[part], "signal", part.start)[1] for part in parts])


def residual_norms(X: ArrayLike, D: ArrayLike, codes: Any) -> Array:
    """‖x − cD‖ for each signal x and its code c.

    >>> residual_norms([[3, 4]], [[1, 0]], [[3]])
    array([4.])
    """
    return np.concatenate([row_norms(part) for part, _ in residuals(X, D, codes)])


def root_mean_square(norms: Array, dimension: int) -> float:
    """The root mean square of the entries of rows with these norms."""
    top = float(norms.max())
    return top and top * float(np.sqrt(np.mean((norms / top) ** 2) / dimension))
