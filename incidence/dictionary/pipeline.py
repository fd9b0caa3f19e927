"""The two steps of sections 6.1 and 6.3: data, subspaces, spanning set, fitted dictionary."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drplan.least_squares.linearization import Floats
from incidence.dictionary.arrangement import (
    Arrangement,
    Cloud,
    best_subspace,
    classes,
    deviation,
    distances_to,
)
from incidence.dictionary.bounds import codimension
from incidence.dictionary.consensus import noisy_cloud, search
from incidence.dictionary.fitted import codes_on, exactness
from incidence.dictionary.polishing import RobustDictionary, best_codes, either, refit
from incidence.dictionary.result import as_rows, relative_errors
from incidence.dictionary.spanning import spanning_set
from incidence.dictionary.supports import code_pattern, support_pattern
from incidence.errors import InputError, NoAnswerError
from incidence.sparse import checks
from incidence.text import counted, titled
from pebblegame.arrays import Ints, Mask

_MISFIT = 20
_MISSING = ("None", "nan", "<NA>", "NaT")


@dataclass(frozen=True, eq=False, repr=False)
class SubspaceDictionary(RobustDictionary):
    """A dictionary, with the `arrangement` from which it was built."""

    arrangement: Arrangement

    def __str__(self) -> str:
        return f"{titled(('Subspaces', self.arrangement))}\n{super().__str__()}"


def _misses(signals: Floats, cloud: Cloud, pattern: Any, atoms: Floats) -> Mask:
    """The signals that are farther from their supports than noise explains."""
    errors = relative_errors(signals, codes_on(signals, pattern, atoms) @ atoms)
    sizes, missed = np.diff(pattern.indptr), np.zeros(len(signals), np.bool_)
    for size in np.unique(sizes).tolist():
        missed |= (sizes == size) & (errors > cloud.slack(size))
    return missed


def _dictionary(
    signals: Floats, cloud: Cloud, arrangement: Arrangement, sparsity: int
) -> SubspaceDictionary:
    """Span the subspaces, fit the atoms to their points, and let pursuit place the other points."""
    spanning = spanning_set(arrangement)
    pattern = support_pattern([*spanning.supports, ()], len(spanning.atoms))[arrangement.labels]
    found = refit(signals, pattern, spanning.atoms)
    outliers = arrangement.outliers
    if outliers.any():
        # A subspace with too few points to be found may still have its atoms in others.
        pursued = code_pattern(best_codes(signals, found.positions, sparsity, cloud.tolerance))
        pattern = either(outliers, pursued, pattern)
        outliers = outliers & _misses(signals, cloud, pattern, found.positions)
        found = refit(signals[~outliers], pattern[~outliers], found.positions)
    codes = codes_on(signals, pattern, found.positions)
    return SubspaceDictionary(
        found.positions, codes, signals, cloud.tolerance, "subspaces", found.converged, 1,
        outliers, arrangement,
    )  # fmt: skip


def _numbered(labels: ArrayLike, cloud: Cloud) -> Ints:
    """Labels of any kind as numbers from 0, with −1 for outliers and zero signals."""
    checks.refuse_masked(labels, "label")
    # As objects, since a list of words would make a word of −1 too.
    given = np.atleast_1d(np.asarray(labels, object).squeeze())
    if given.shape != cloud.lengths.shape:
        signals = counted(len(cloud.lengths), "signal")
        raise InputError(f"there must be one label for each of {signals}, not {given.shape}")
    if not all(
        isinstance(x, str) or (isinstance(x, Hashable) and str(x) not in _MISSING) for x in given
    ):
        raise InputError("a label is NaN, None or a list; −1 marks a signal that is in no class")
    placed = (cloud.lengths > 0) & (given != -1) & (given != "-1")
    if not placed.any():
        raise InputError("no class has a signal other than zero")
    numbers = np.full(len(given), -1)
    first_seen: dict[Any, int] = {}
    numbers[placed] = [first_seen.setdefault(x, len(first_seen)) for x in given[placed].tolist()]
    return numbers


def _least_dimension(cloud: Cloud, rows: Ints, sparsity: int) -> int:
    """The dimension of the lowest subspace that holds these points, at most `sparsity`."""
    part = Cloud(cloud.points[rows] * cloud.lengths[rows, None], cloud.noise, cloud.tolerance)
    for dimension in range(1, sparsity):
        scaled = part.scaled(dimension)
        if distances_to(scaled, best_subspace(scaled, dimension)[0]).max() <= 1:
            return dimension
    return sparsity


def _class_noise(signals: Floats, cloud: Cloud, groups: list[Ints], sparsity: int) -> float:
    """The median noise of the classes. One with far more has signals that belong elsewhere."""
    telling = [rows for rows in groups if len(rows) > sparsity]
    if not telling:
        return 0.0
    levels = np.array([deviation(signals[rows], sparsity) for rows in telling])
    shares = levels / [cloud.lengths[rows].max() for rows in telling]
    usual = float(np.median(levels))
    least = _MISFIT * max(np.median(shares), cloud.tolerance)
    for label in np.flatnonzero((levels > _MISFIT * usual) & (shares > least)):
        points = cloud.points[telling[label]]
        worst = telling[label][distances_to(points, best_subspace(points, sparsity)[0]).argmax()]
        raise InputError(
            f"the class of signal {worst} (counted from 0) is far from every subspace of "
            f"dimension {sparsity}, unlike most; give the label −1 to signals of no class, "
            "raise the sparsity, or give the noise"
        )
    return usual


def _partitioned(
    signals: Floats, cloud: Cloud, labels: Ints, sparsity: int, noise: float | None
) -> SubspaceDictionary:
    """Question 1: each class of signals has one support."""
    groups = classes(labels, labels.max() + 1)
    if noise is None:
        noise = _class_noise(signals, cloud, groups, sparsity)
        noise *= noise > cloud.tolerance / 10 * np.median(cloud.lengths)
    cloud.noise = checks.size(noise, "noise")
    dimensions = np.array([_least_dimension(cloud, rows, sparsity) for rows in groups])

    # A class with too few points to show its whole subspace gets atoms only if others' will not do.
    chosen = (np.bincount(labels + 1)[1:] > dimensions) | (dimensions == sparsity)
    chosen |= not chosen.any()
    while True:
        found = _dictionary(signals, cloud, cloud.arrangement(labels, dimensions, chosen), sparsity)
        unserved = [
            label
            for label in np.flatnonzero(~chosen)
            if found.outliers[groups[label]].any()
            or len(np.unique(found.codes[groups[label]].indices)) > sparsity
        ]
        if not unserved:
            return found
        chosen[unserved] = True


def subspace_dictionary(
    X: ArrayLike,
    sparsity: int,
    *,
    labels: ArrayLike | None = None,
    n_atoms: int | None = None,
    noise: float | None = None,
    seed: int = 0,
) -> SubspaceDictionary:
    """A dictionary for data that is dense on its subspaces, with the supports unknown.

    RANSAC finds subspaces of dimension 1, then 2, up to `sparsity`, while signals remain. Their
    spanning set gives the supports and a start for the fitted problem. If that has more than
    `n_atoms` atoms, the search begins again one dimension higher. With `labels`, the signals of
    one label share a support, −1 marks a signal of no class, and there is no search. `noise`, the
    standard deviation of an entry, is estimated unless it is given.

    >>> from incidence.dictionary import balanced_supports, recovery_error, signals_on
    >>> atoms = np.random.default_rng(0).standard_normal((12, 8))
    >>> X = signals_on(atoms, np.repeat(balanced_supports(12, 20, 3), 15, axis=0))
    >>> found = subspace_dictionary(X, sparsity=3)
    >>> found.n_atoms, bool(recovery_error(atoms, found.atoms).max() < 1e-10)
    (12, True)
    """
    signals, rng = as_rows(X), np.random.default_rng(seed)
    codimension(signals.shape[1], sparsity)
    most = np.inf if n_atoms is None else checks.whole_number(n_atoms, "n_atoms")
    sizes = []
    if labels is not None:
        cloud = Cloud(signals, 0.0, exactness(X, None))
        found = _partitioned(signals, cloud, _numbered(labels, cloud), sparsity, noise)
        if found.n_atoms <= most:
            return found
        sizes.append(found.n_atoms)
    else:
        cloud = noisy_cloud(X, sparsity, noise, rng)
        lowest = 1
        while lowest <= sparsity and len(
            arrangement := search(cloud, range(lowest, sparsity + 1), rng)
        ):
            found = _dictionary(signals, cloud, arrangement, sparsity)
            if found.n_atoms <= most:
                return found
            sizes.append(found.n_atoms)
            lowest = min(map(len, arrangement.bases)) + 1
    if sizes:
        raise NoAnswerError(
            f"the smallest dictionary that was found has {min(sizes):,} atoms, not {n_atoms:,}"
        )
    raise NoAnswerError(
        f"no subspace of dimension up to {sparsity} holds enough signals to stand out; "
        "the data may need a higher sparsity, an offset removed, or K-SVD"
    )
