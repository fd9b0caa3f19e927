"""Atoms that are fixed because the spans of their own signals cross in them alone.

The rank at special coefficients is at most the generic rank. So let each signal be one of its
atoms, its owner. The rigidity matrix then falls into a block for each atom, which says that the
atom stays in the span of every support that it owns. If for each atom of a set these spans meet in
one line, and the supports lie within the set, then the set is rigid.

An atom can always slide towards a companion: an atom that is in all of its supports, as the
constant atom often is. No signal feels that. So if the spans meet in those of the atom and its
companions, the slides are all that is left to it.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pebblegame.arrays import Ints, Mask

FREE, BARRED = -1, -2
# An unlucky prime can only lower a rank, which loses a proof and never makes a false one.
PRIME = 2**25 - 39
MAX_IDLE_SUPPORTS = 8


def sample(pattern: Any, uses: int, rng: np.random.Generator) -> Any:
    """Random rows, among which each atom has `uses` rows, or all that it has."""
    shuffled = pattern[rng.permutation(pattern.shape[0])]
    columns = shuffled.tocsc()
    places = np.arange(columns.nnz) - np.repeat(columns.indptr[:-1], np.diff(columns.indptr))
    return shuffled[np.unique(columns.indices[places < uses])]


def companions(pattern: Any) -> Ints:
    """For each atom, how many others are in all of its supports; 0 if it has none."""
    n = pattern.shape[1]
    atoms, counts = np.arange(n), np.zeros(n, np.int64)
    # A few rows rule out most atoms.
    for rows in sample(pattern, 8, np.random.default_rng(0)), pattern:
        ones = rows.astype(np.int64)
        together = (ones[:, atoms].T @ ones).tocoo()
        always = together.data == np.bincount(rows.indices, minlength=n)[atoms[together.row]]
        counts[atoms] = np.maximum(np.bincount(together.row[always], minlength=len(atoms)) - 1, 0)
        atoms = np.flatnonzero(counts)
    return counts


def crossed_atoms(d: int, pattern: Any, slides: Ints, seed: int, *, use_ranks: bool) -> Mask:
    """A set of atoms that can only slide towards their so many companions, chosen greedily.

    Without `use_ranks` no O(d³) step is taken.
    """
    pattern = pattern[np.argsort(np.diff(pattern.indptr), kind="stable")]
    users, (m, n) = pattern.tocsc(), pattern.shape
    owners, core = np.full(m, FREE), np.ones(n, np.bool_)
    positions = np.random.default_rng(seed).integers(PRIME, size=(n, d)) if use_ranks else None
    # The rarest atoms choose first.
    waiting = np.argsort(-np.diff(users.indptr), kind="stable").tolist()
    while waiting:
        if not core[atom := waiting.pop()]:
            continue
        own = users.indices[users.indptr[atom] : users.indptr[atom + 1]]
        owners[own[owners[own] == atom]] = FREE
        if chosen := _crossing(d, pattern, own[owners[own] == FREE], 1 + slides[atom], positions):
            owners[chosen] = atom
        else:
            waiting += np.unique(owners[own[owners[own] >= 0]]).tolist()
            core[atom], owners[own] = False, BARRED
    return core


def _crossing(d: int, pattern: Any, signals: Ints, least: int, positions: Ints | None) -> list[int]:
    """Some of these signals whose generic spans meet in the `least` dimension, or none."""
    chosen: dict[frozenset[int], int] = {}
    common: frozenset[int] = frozenset()
    remaining = (
        (frozenset(pattern.indices[pattern.indptr[row] : pattern.indptr[row + 1]].tolist()), row)
        for row in signals
    )
    for support, signal in remaining:
        if not common or not common <= support:
            chosen[support], common = signal, common & support or support
            if len(common) == least:
                break
    else:
        return []
    # Up to d generic atoms are independent, so their spans meet only in the atoms that they share.
    if len(frozenset.union(*chosen)) <= d:
        return list(chosen.values())
    if positions is None:
        return []
    normals = _normals(positions, chosen)
    rank, idle = normals.rank(), 0
    for support, signal in remaining:
        if rank == d - least or idle == MAX_IDLE_SUPPORTS:
            break
        if support not in chosen:
            normals += _normals(positions, [support])
            chosen[support], before, rank = signal, rank, normals.rank()
            idle += rank == before
    return list(chosen.values()) if rank == d - least else []


def _normals(positions: Ints, supports: Iterable[frozenset[int]]) -> Any:
    """A d × d matrix whose columns are sums of vectors normal to the supports' spans."""
    from flint import nmod_mat

    d = positions.shape[1]
    total = nmod_mat(d, d, PRIME)
    for support in supports:
        basis, nullity = nmod_mat(positions[list(support)].tolist(), PRIME).nullspace()
        if nullity == d - len(support):
            total += basis * basis.transpose()
    return total
