"""The smallest dictionary for generic data, by the construction of Corollary 15."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr, solve_triangular
from scipy.sparse import csr_array

from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.base import plain_base, real_base
from incidence.dictionary.blocks import repeat_block
from incidence.dictionary.bounds import codimension, least_atoms
from incidence.dictionary.result import EXACT, Dictionary, as_rows, directions
from incidence.text import counted
from pebblegame.arrays import Ints, offsets_of

# Points this close to a subspace, or to each other, are taken to lie in it.
NEGLIGIBLE = 1e-11


@dataclass(frozen=True, eq=False, repr=False)
class GenericDictionary(Dictionary):
    """`bound` is ⌈(d − s)m/(d − 1)⌉, the least number of atoms for generic data."""

    bound: int

    @property
    def extra_atoms(self) -> int:
        """How many atoms there are beyond the bound. Special data may need fewer than it."""
        return max(self.n_atoms - self.bound, 0)

    @property
    def comparison(self) -> str:
        """The size beside the bound, in words."""
        difference = self.n_atoms - self.bound
        size = f"{counted(abs(difference), 'atom')} {'over' if difference > 0 else 'under'}"
        return f"{size if difference else 'exactly'} the bound for generic data"

    def __str__(self) -> str:
        return f"{self._headline()}: {self.comparison}; largest relative error {self.residual:.1e}"


def _distinct(points: Floats, rng: np.random.Generator) -> tuple[Ints, Ints, Floats]:
    """One unit point on each line, in random order; each point's place among them, and its sign."""
    keys = points @ unit(rng.standard_normal((1, points.shape[1])))[0]
    signs = np.where(keys < 0, -1.0, 1.0)
    order = np.argsort(abs(keys))
    # Each point's twin is the first of its run of equal keys, if that is the same point.
    ranks = np.arange(len(points))
    starts = np.diff(abs(keys)[order], prepend=-1) > NEGLIGIBLE / 100
    twins, later = np.maximum.accumulate(ranks * starts), np.flatnonzero(~starts)
    left, right = order[twins[later]], order[later]
    gaps = points[left] * signs[left, None] - points[right] * signs[right, None]
    apart = later[abs(gaps).max(axis=1) > NEGLIGIBLE]
    twins[apart] = apart
    is_first = twins == ranks
    # Neighbours in the data are often alike, which would make their block ill conditioned.
    shuffle = rng.permutation(np.count_nonzero(is_first))
    chosen, places = np.empty_like(shuffle), np.empty_like(order)
    chosen[shuffle], places[order] = order[is_first], shuffle[np.cumsum(is_first)[twins] - 1]
    return chosen, places, signs * signs[chosen[places]]


def _basis(points: Floats) -> tuple[Ints, Floats]:
    """Well-separated points that span all the points, and the coordinates of all in them."""
    triangle, pivots = qr(points.T, mode="r", pivoting=True, check_finite=False)
    rank = np.count_nonzero(abs(triangle.diagonal()) > NEGLIGIBLE)
    coordinates = np.empty((len(points), rank))
    coordinates[pivots] = solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return pivots[:rank], coordinates


def _scatter(parts: list[tuple[Ints, Any]], shape: tuple[int, int]) -> Any:
    """One CSR matrix, from the numbers of some of its rows and a CSR matrix of those rows."""
    sizes = [np.diff(codes.indptr) for _, codes in parts]
    data = np.concatenate([codes.data for _, codes in parts])
    indices = np.concatenate([codes.indices for _, codes in parts])
    given = np.concatenate([rows for rows, _ in parts])
    # The rows that are not given read an empty last row.
    offsets = offsets_of(np.concatenate([*sizes, [0]]))
    stacked = csr_array((data, indices, offsets), shape=(len(given) + 1, shape[1]))
    places = np.full(shape[0], len(given))
    places[given] = np.arange(len(given))
    return stacked[places]


def _scaled(codes: Any, rows: Floats, columns: Floats | None = None) -> Any:
    """Multiply the rows and the columns in place."""
    codes.data *= np.repeat(rows, np.diff(codes.indptr))
    if columns is not None:
        codes.data *= columns[codes.indices]
    return codes


def _construct(points: Floats, s: int, rng: np.random.Generator) -> tuple[Floats, Any]:
    """Unit atoms and codes for distinct unit points. Some codes may be empty or inaccurate."""
    basis, coordinates = _basis(points)
    m, d = coordinates.shape
    if d <= s:
        return points[basis], csr_array(coordinates)
    coordinates, lengths = directions(coordinates)
    base = (real_base(coordinates, s, rng) if m > d else None) or plain_base(coordinates, basis)
    atoms, parts = base.atoms, [(base.used, base.codes)]
    rest = np.delete(np.arange(m), base.used)
    if len(rest):
        corners = _basis(base.atoms)[0]
        frame = base.atoms[corners]
        framed: Any = np.linalg.solve(frame.T, coordinates.take(rest, axis=0).T).T
        new_atoms, reached, codes = repeat_block(framed, s, rng)
        codes.indices = np.append(corners, len(atoms) + np.arange(len(new_atoms)))[codes.indices]
        atoms = np.vstack([atoms, new_atoms @ frame])
        parts.append((rest[reached], codes))
    atoms, atom_lengths = directions(atoms @ points[basis])
    return atoms, _scaled(_scatter(parts, (m, len(atoms))), lengths, atom_lengths)


def _represent(points: Floats, s: int, rng: np.random.Generator) -> tuple[Floats, Any]:
    """As `_construct`, but a point that it missed becomes an atom, and unused atoms go."""
    atoms, codes = np.empty((0, points.shape[1])), csr_array((len(points), 0))
    if s > 1:
        atoms, codes = _construct(points, s, rng)
    errors = directions(codes @ atoms - points)[1] + 1e-15 * abs(codes).sum(axis=1)
    good = errors <= EXACT / 2
    if not good.all():
        missed, kept = np.flatnonzero(~good), np.flatnonzero(good)
        count = np.arange(len(missed) + 1)
        own = csr_array((np.ones(len(missed)), len(atoms) + count[:-1], count))
        atoms = np.vstack([atoms, points[missed]])
        codes = _scatter([(kept, codes[kept]), (missed, own)], (len(points), len(atoms)))
    used = np.bincount(codes.indices, minlength=len(atoms)) > 0
    columns = (np.cumsum(used) - 1)[codes.indices]
    shape = (len(points), np.count_nonzero(used))
    return atoms[used], csr_array((codes.data, columns, codes.indptr), shape=shape)


def generic_dictionary(X: ArrayLike, sparsity: int, *, seed: int = 0) -> GenericDictionary:
    """A real dictionary in which every row of X is a combination of `sparsity` atoms.

    For m generic signals it has the least possible size ⌈(d − s)m/(d − 1)⌉ if d ≤ 6 and m is past
    the size of the base, and otherwise up to s atoms more. Any data is reproduced to a relative
    1e-9. The time is linear in m, but for one sort that finds repeated points.

    >>> X = np.random.default_rng(0).standard_normal((300, 4))
    >>> found = generic_dictionary(X, sparsity=2)
    >>> found.n_atoms, found.extra_atoms, bool(np.allclose(found.codes @ found.atoms, X))
    (200, 0, True)
    """
    signals = as_rows(X)
    m, d = signals.shape
    codimension(d, sparsity)
    rng = np.random.default_rng(seed)
    points, lengths = directions(signals)
    nonzero = np.flatnonzero(lengths)
    atoms, codes = np.empty((0, d)), csr_array((m, 0))
    if len(nonzero):
        chosen, places, signs = _distinct(points.take(nonzero, axis=0), rng)
        atoms, codes = _represent(points.take(nonzero[chosen], axis=0), int(sparsity), rng)
        codes = _scaled(codes[places], signs * lengths[nonzero])
        if len(nonzero) < m:
            codes = _scatter([(nonzero, codes)], (m, len(atoms)))
        codes.sort_indices()
    return GenericDictionary(atoms, codes, signals, least_atoms(m, d, sparsity))
