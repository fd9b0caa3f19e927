"""Finish a learned dictionary with the fitted solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from drplan.least_squares import Fit, fit
from drplan.least_squares.linearization import Floats
from incidence.dictionary.bounds import codimension
from incidence.dictionary.fitted import FittedDictionary, codes_on, exactness, pinned
from incidence.dictionary.result import as_rows, directions, relative_errors
from incidence.dictionary.supports import code_pattern
from incidence.sparse import checks, omp
from pebblegame.arrays import Mask, offsets_of

# A signal whose error is this many times the median's is suspected of a wrong support.
SUSPECT = 3.0
MAX_ROUNDS = 20
# Noise alone seldom gives a signal this many times the median error.
NOISE_SPREAD = 20.0
# Trimming noise alone hardly lowers the median, so this gain shows wrong supports.
MIN_GAIN = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class RobustDictionary(FittedDictionary):
    """A fit that leaves out the `outliers`. They have codes too, but are not reproduced."""

    outliers: Mask

    @property
    def _inliers(self) -> Mask:
        return ~self.outliers


def either(choose_first: Mask, first: Any, second: Any) -> Any:
    """Each row from one of two CSR matrices."""
    m = len(choose_first)
    return vstack([first, second], format="csr")[np.arange(m) + m * ~choose_first]


def best_codes(signals: Floats, atoms: Floats, sparsity: int, tolerance: float) -> Any:
    """The better of OMP's codes and the largest entries of a longer pursuit's.

    Where OMP takes one wrong atom, a few more steps usually find the right ones as well.
    """
    sparsity = min(sparsity, len(atoms))
    short = omp(signals, atoms, sparsity, rtol=tolerance / 10)
    steps = min(3 * sparsity, *atoms.shape)
    long = omp(signals, atoms, steps, rtol=tolerance / 10, order_recursive=True)
    sizes = np.diff(long.indptr)
    rows = np.repeat(np.arange(len(signals)), sizes)
    order = np.lexsort((-abs(long.data), rows))
    largest = order[np.arange(long.nnz) - long.indptr[rows] < sparsity]
    offsets = offsets_of(np.minimum(sizes, sparsity))
    pattern = csr_array((np.ones(len(largest)), long.indices[largest], offsets), shape=long.shape)
    pruned = codes_on(signals, pattern.sorted_indices(), atoms)
    errors = [relative_errors(signals, codes @ atoms) for codes in (short, pruned)]
    return either(errors[0] <= errors[1], short, pruned)


def refit(signals: Floats, pattern: Any, atoms: Floats) -> Fit:
    """One descent from these atoms."""
    system, pins = pinned(signals, pattern)
    return fit(system.hypergraph, pins, atoms, max_steps=30, rtol=1e-6)


def _trimmed(
    signals: Floats, pattern: Any, atoms: Floats, tolerance: float
) -> tuple[Fit, float] | None:
    """A fit to most signals, by leaving out the worst again and again, and its inliers' error.

    It is exact, or so much closer than the fit to all that wrong supports outweigh the noise.
    """
    # One long signal with a wrong support would outweigh all the others.
    points, lengths = directions(signals)
    found, medians = refit(points, pattern, atoms), [np.inf]
    for _ in range(MAX_ROUNDS):
        codes = codes_on(points, pattern, found.positions)
        errors = relative_errors(points, codes @ found.positions)
        medians.append(median := float(np.median(errors[lengths > 0])))
        if median <= tolerance:
            return found, tolerance
        if median > 0.8 * medians[-2]:
            break
        kept = errors <= SUSPECT * median
        found = refit(points[kept], pattern[kept], found.positions)
    return (found, NOISE_SPREAD * median) if MIN_GAIN * median < medians[1] else None


def polish(
    X: ArrayLike, atoms: ArrayLike, sparsity: int, *, tolerance: float | None = None
) -> RobustDictionary:
    """Take the supports that pursuit finds in `atoms`, and solve the fitted problem on them.

    Pursuit gets a few supports wrong, which keeps K-SVD from the exact atoms of clean data. If
    leaving out the worst signals makes most of the others exact, or twice as close, that fit is
    returned, with the signals that it misses as `outliers`. Otherwise the result is the
    least-squares fit to all.

    >>> from incidence.dictionary import recovery_error
    >>> from incidence.sparse import planted
    >>> data = planted(1500, 20, 50, 3)
    >>> rough = data.atoms + 0.01 * np.random.default_rng(1).standard_normal((50, 20))
    >>> bool(recovery_error(data.atoms, polish(data.signals, rough, 3).atoms).max() < 1e-12)
    True
    """
    checks.signals_and_atoms(X, atoms)
    signals, tolerance = as_rows(X), exactness(X, tolerance)
    start = directions(as_rows(atoms, "atom"))[0]
    codimension(signals.shape[1], sparsity)
    pattern = code_pattern(best_codes(signals, start, sparsity, tolerance))
    outliers = np.zeros(len(signals), np.bool_)
    trimmed = _trimmed(signals, pattern, start, tolerance) if signals.any() else None
    if trimmed is None:
        found = refit(signals, pattern, start)
    else:
        found, allowed = trimmed
        # The second round fits the signals whose supports only the first round's atoms reveal.
        for _ in range(2):
            old = codes_on(signals, pattern, found.positions)
            new = best_codes(signals, found.positions, sparsity, tolerance)
            errors = [relative_errors(signals, codes @ found.positions) for codes in (old, new)]
            pattern = code_pattern(either(errors[1] <= np.maximum(errors[0], tolerance), new, old))
            outliers = np.minimum(*errors) > allowed
            found = refit(signals[~outliers], pattern[~outliers], found.positions)
    codes = codes_on(signals, pattern, found.positions)
    return RobustDictionary(
        found.positions, codes, signals, tolerance, "least squares", found.converged, 1, outliers
    )
