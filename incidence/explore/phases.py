"""Question 4: how much random data it takes to fix a dictionary, to fit it, and to learn it."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from incidence.errors import InputError
from incidence.explore.sources import require_sparsity, whole_numbers
from incidence.explore.sweeps import sweep
from incidence.explore.tables import Table
from incidence.model import System
from incidence.rigidity.rank import generic_rank


def transitions(
    d: int, s: int, n: int, sizes: int | Iterable[int], trials: int = 20, **options: Any
) -> Table:
    """A row for each trial and each number m of points in `sizes`, none fewer than n.

    A trial plants n Gaussian atoms and draws noiseless points on uniformly random supports; every
    method sees the same first m of them. `covered` says that each atom is used ⌈(d − 1)/(d − s)⌉
    times, and `locally_unique` that the supports are rigid. `fitted` and `ksvd` say that every atom
    was found: with the supports known to 1 − |⟨a, a′⟩| < 1e-9, and by K-SVD without them to the
    customary 0.01. The options are `sweep`'s.
    """
    d, s, n = require_sparsity(d, s, n)
    counts = whole_numbers("m", sizes, n)
    if n < s:
        raise InputError(f"there must be at least s = {s} atoms, not {n}")
    return sweep(partial(_trial, counts), [{"d": d, "s": s, "n": n}], trials, **options)


def _trial(
    sizes: tuple[int, ...], rng: np.random.Generator, d: int, s: int, n: int
) -> Iterator[dict[str, Any]]:
    from incidence.dictionary.fitted import fitted_dictionary
    from incidence.sparse import KSVD, atoms_recovered, planted

    seed = int(rng.integers(2**31))
    data = planted(sizes[-1], d, n, s, seed=seed)
    for m in sizes:
        signals, codes = data.signals[:m], data.codes[:m]
        system = System.from_codes(d, codes)
        fitted = fitted_dictionary(signals, codes, n_atoms=n, seed=seed).atoms
        learnt = KSVD(n, s, random_state=seed, threads=1).fit(signals).components_
        yield {
            "m": m,
            "covered": bool(np.bincount(codes.indices, minlength=n).min() * (d - s) >= d - 1),
            "locally_unique": generic_rank(system, seed).rank == system.n_unknowns,
            "fitted": atoms_recovered(data.atoms, fitted, threshold=1e-9) == n,
            "ksvd": atoms_recovered(data.atoms, learnt) == n,
        }
