"""Dictionaries and data that are made, not learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from incidence.errors import InputError
from incidence.sparse import checks
from incidence.sparse.checks import Array
from incidence.text import Report, counted


@dataclass(frozen=True, eq=False)
class Planted(Report):
    """Test data with a known answer: `signals` is `codes @ atoms`, plus any noise."""

    signals: Array
    atoms: Array
    codes: csr_array

    def __str__(self) -> str:
        count, dimension = self.signals.shape
        return (
            f"{counted(count, 'signal')} of length {dimension}, each from "
            f"{self.codes.nnz // count} of {counted(len(self.atoms), 'planted atom')}"
        )


def planted(
    n_signals: int,
    dimension: int,
    n_atoms: int,
    sparsity: int,
    *,
    snr: float | None = None,
    seed: int | np.random.Generator | None = 0,
) -> Planted:
    """Random unit atoms, and signals that each combine `sparsity` of them.

    Supports are uniform and coefficients standard normal. White noise is added at a
    signal-to-noise ratio of `snr` decibels over the whole set.

    >>> print(planted(1500, 20, 50, 3, snr=20))
    1,500 signals of length 20, each from 3 of 50 planted atoms
    """
    checks.whole_number(n_signals, "n_signals")
    checks.whole_number(dimension, "dimension")
    checks.possible_sparsity(sparsity, checks.whole_number(n_atoms, "n_atoms"), dimension)
    if snr is not None and not snr > -math.inf:
        raise InputError(f"snr must be a number of decibels, not {snr!r}")
    rng = np.random.default_rng(seed)
    atoms = rng.standard_normal((n_atoms, dimension))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    # Floyd's sampling without replacement, for all signals at once.
    supports = np.empty((n_signals, sparsity), np.int32)
    for place, last in enumerate(range(n_atoms - sparsity, n_atoms)):
        drawn = rng.integers(last + 1, size=n_signals)
        taken = (supports[:, :place] == drawn[:, np.newaxis]).any(axis=1)
        supports[:, place] = np.where(taken, last, drawn)
    supports.sort(axis=1)
    ends = np.arange(0, supports.size + 1, sparsity, dtype=np.int32)
    values = rng.standard_normal(supports.size)
    codes = csr_array((values, supports.ravel(), ends), shape=(n_signals, n_atoms))
    signals = codes @ atoms
    if snr is not None:
        deviation = math.sqrt(np.mean(signals**2)) * 10 ** (-snr / 20)
        signals += deviation * rng.standard_normal(signals.shape)
    return Planted(signals, atoms, codes)


def dct_dictionary(shape: int | Sequence[int] = (8, 8), n_atoms: int = 256) -> Array:
    """The overcomplete cosine dictionary for signals, or flattened patches, of this shape.

    Atoms are products of one sampled cosine for each axis. They have length 1, and all but the
    first have mean 0. Where `n_atoms` does not fill the grid of frequencies, the highest go.

    >>> dct_dictionary((8, 8), 256).shape
    (256, 64)
    """
    sides = [checks.whole_number(side, "a side", 2) for side in np.atleast_1d(shape).tolist()]
    checks.whole_number(n_atoms, "n_atoms")
    if not sides:
        raise InputError("the shape is empty")
    excess = (n_atoms / math.prod(sides)) ** (1 / len(sides))
    counts = [math.ceil(side * excess - 1e-9) for side in sides]
    frequencies = [np.arange(count) / count for count in counts]
    factors = []
    for side, steps in zip(sides, frequencies, strict=True):
        waves = np.cos(np.pi * np.outer(steps, np.arange(side)))
        waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
        factors.append(waves / np.linalg.norm(waves, axis=1, keepdims=True))
    lowest = np.argsort(reduce(np.add.outer, frequencies), axis=None, kind="stable")[:n_atoms]
    atoms: Array = reduce(np.kron, factors)[np.sort(lowest)]
    return atoms
