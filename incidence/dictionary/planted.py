"""Data with a known dictionary, for trying the methods out."""

import numpy as np
from numpy.typing import ArrayLike

from drplan.least_squares.linearization import Floats
from incidence.dictionary.result import as_rows, directions
from incidence.dictionary.supports import Supports, support_pattern
from incidence.sparse import checks
from incidence.sparse.measures import slices
from pebblegame.arrays import Ints


def balanced_supports(n_atoms: int, n_signals: int, sparsity: int, seed: int = 0) -> Ints:
    """Random supports, as rows, that use all atoms equally often, up to one use.

    >>> np.bincount(balanced_supports(5, 10, 2).ravel()).tolist()
    [4, 4, 4, 4, 4]
    """
    checks.possible_sparsity(sparsity, checks.whole_number(n_atoms, "n_atoms"), n_atoms)
    rng = np.random.default_rng(seed)
    supports = np.empty((checks.whole_number(n_signals, "n_signals"), sparsity), np.int64)
    uses = np.zeros(n_atoms)
    for support in supports:
        support[:] = np.argpartition(uses + rng.random(n_atoms), sparsity - 1)[:sparsity]
        uses[support] += 1
    return np.sort(supports)


def signals_on(atoms: ArrayLike, supports: Supports, seed: int = 0) -> Floats:
    """One signal on each support, with standard normal coefficients."""
    rows = as_rows(atoms, "atom")
    codes = support_pattern(supports, n_atoms=len(rows))
    # A stream of its own: the atoms may well come from the same seed.
    codes.data = np.random.default_rng([seed, 1]).standard_normal(codes.nnz)
    signals: Floats = codes @ rows
    return signals


def recovery_error(true_atoms: ArrayLike, found_atoms: ArrayLike) -> Floats:
    """For each true atom, the distance to the nearest found one, at length 1 and up to sign.

    Unlike 1 − |cosine| it resolves errors below 1e-8.

    >>> recovery_error([[1, 0], [0, 1]], [[0, -3], [1, 1e-12]]).tolist()
    [1e-12, 0.0]
    """
    true, found = (
        directions(as_rows(rows, "atom"))[0]
        for rows in checks.signals_and_atoms(true_atoms, found_atoms)
    )
    parts = slices(len(true), len(found))
    nearest = found[np.concatenate([abs(true[part] @ found.T).argmax(axis=1) for part in parts])]
    signs = np.where(np.einsum("ij,ij->i", true, nearest) < 0, -1.0, 1.0)
    errors: Floats = np.linalg.norm(true - signs[:, None] * nearest, axis=1)
    return errors
