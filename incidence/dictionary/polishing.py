"""Finish a learned dictionary with the fitted solver."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack
from scipy.special import chdtri

from drplan.least_squares import Fit, fit
from drplan.least_squares.linearization import Floats
from incidence.dictionary.arrangement import NEGLIGIBLE
from incidence.dictionary.bounds import codimension
from incidence.dictionary.fitted import FittedDictionary, codes_on, exactness, pinned
from incidence.dictionary.result import as_rows, directions, relative_errors
from incidence.dictionary.supports import code_pattern
from incidence.sparse import checks, omp
from pebblegame.arrays import Mask, offsets_of

# A signal whose error is this many times the median's is suspected of a wrong support.
SUSPECT = 3.0
MAX_ROUNDS = 20
# White noise is past the outliers' bound with this probability.
FALSE_ALARM = 1e-6
# Trimming noise alone hardly lowers the median, so this gain shows wrong supports.
MIN_GAIN = 2.0
# Without that gain, more outliers than this show a poor model, and not a few wrong supports.
MAX_OUTLIERS = 0.03
MAX_RECODINGS = 6
# Columns whose sizes differ by more make the atoms alike, which misleads pursuit.
MAX_IMBALANCE = 10.0
# Pursuit is tried again in random coordinates, this far from even ones, until that stops helping.
DISTORTION, MAX_STRETCH = 0.6, 100.0
MAX_RETRIES, MAX_IDLE_RETRIES = 24, 6
MAX_IDLE_RESTARTS = 4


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


def _errors(signals: Floats, pattern: Any, atoms: Floats) -> Floats:
    return relative_errors(signals, codes_on(signals, pattern, atoms) @ atoms)


def _trimmed(signals: Floats, pattern: Any, atoms: Floats, tolerance: float) -> Floats | None:
    """Atoms that fit most signals, found by leaving out the worst again and again.

    They are exact, or so much closer than the fit to all that wrong supports outweigh the noise.
    """
    # One long signal with a wrong support would outweigh all the others.
    points, lengths = directions(signals)
    atoms, medians = refit(points, pattern, atoms).positions, [np.inf]
    for _ in range(MAX_ROUNDS):
        errors = _errors(points, pattern, atoms)
        medians.append(median := float(np.median(errors[lengths > 0])))
        if median <= tolerance:
            return atoms
        if median > 0.8 * medians[-2]:
            break
        kept = errors <= SUSPECT * median
        atoms = refit(points[kept], pattern[kept], atoms).positions
    return atoms if MIN_GAIN * median < medians[1] else None


def _outliers(errors: Floats, lengths: Floats, freedom: int, tolerance: float) -> Mask:
    """The signals that are past both a noise of one size and a noise in proportion to each."""
    if np.median(errors[lengths > 0]) <= NEGLIGIBLE * tolerance:
        return errors > tolerance
    spread = max(SUSPECT, np.sqrt(chdtri(freedom, FALSE_ALARM) / chdtri(freedom, 0.5)))
    relative, absolute = (
        sizes > spread * np.median(sizes[lengths > 0]) for sizes in (errors, errors * lengths)
    )
    outliers: Mask = relative & absolute & (errors > tolerance)
    return outliers


def _supports(signals: Floats, atoms: Floats, sparsity: int, tolerance: float) -> Any:
    """The supports of `best_codes`, with further tries for the signals that look like outliers.

    A linear map changes no support, but it changes which of them pursuit finds. It finds most
    where the atoms spread evenly.
    """
    pattern = code_pattern(best_codes(signals, atoms, sparsity, tolerance))
    (points, lengths), freedom = directions(signals), signals.shape[1] - sparsity
    if not (lengths.any() and atoms.any()):
        return pattern
    errors = _errors(points, pattern, atoms)
    _, sizes, axes = np.linalg.svd(atoms, full_matrices=False)
    even = axes.T / np.maximum(sizes, sizes[0] / MAX_STRETCH)
    rng, rank, idle = np.random.default_rng(0), len(sizes), 0
    for _ in range(MAX_RETRIES):
        suspects = np.flatnonzero(_outliers(errors, lengths, freedom, tolerance))
        if len(suspects) == 0 or idle == MAX_IDLE_RETRIES:
            break
        view = even + even @ rng.normal(0, DISTORTION / rank**0.5, (rank, rank))
        seen = points[suspects] @ view, directions(atoms @ view)[0]
        new = code_pattern(best_codes(*seen, sparsity, tolerance))
        misses = _errors(points[suspects], new, atoms)
        idle = 0 if (MIN_GAIN * misses < errors[suspects]).any() else idle + 1
        better, rows = np.flatnonzero(misses < errors[suspects]), np.arange(len(points))
        errors[suspects[better]], rows[suspects[better]] = misses[better], len(points) + better
        pattern = vstack([pattern, new], format="csr")[rows]
    return pattern


def _polished(
    signals: Floats, atoms: Floats, sparsity: int, tolerance: float, reached: float = np.inf
) -> RobustDictionary:
    """Fit and pursue in turn: better atoms reveal further supports."""
    lengths, freedom = directions(signals)[1], signals.shape[1] - sparsity
    pattern = _supports(signals, atoms, sparsity, tolerance)
    outliers, cost = np.zeros(len(signals), np.bool_), np.inf
    trimmed = _trimmed(signals, pattern, atoms, tolerance) if lengths.any() else None
    if trimmed is None:
        found = refit(signals, pattern, atoms)
    atoms = found.positions if trimmed is None else trimmed
    reached = min(reached, float(np.median(_errors(signals, pattern, atoms))))
    for _ in range(MAX_RECODINGS if lengths.any() else 0):
        new = _supports(signals, atoms, sparsity, tolerance)
        errors = [_errors(signals, supports, atoms) for supports in (pattern, new)]
        pattern = either(errors[1] <= np.maximum(errors[0], tolerance), new, pattern)
        outliers = _outliers(np.minimum(*errors), lengths, freedom, tolerance)
        found = refit(signals[~outliers], pattern[~outliers], atoms)
        atoms, before = found.positions, cost
        cost = float(np.maximum(np.minimum(*errors), tolerance).sum())
        if cost > 0.995 * before:
            break
    median = float(np.median(_errors(signals, pattern, atoms)))
    if max(median, tolerance) < reached / MIN_GAIN:
        # Trimming that failed with many wrong supports may succeed with the few that are left.
        return _polished(signals, atoms, sparsity, tolerance, median)
    if trimmed is None and outliers.mean() > MAX_OUTLIERS:
        found, outliers = refit(signals, pattern, atoms), np.zeros_like(outliers)
    atoms = found.positions
    codes = codes_on(signals, pattern, atoms)
    return RobustDictionary(
        atoms, codes, signals, tolerance, "least squares", found.converged, 1, outliers
    )


def _completed(signals: Floats, atoms: Floats, sparsity: int, tolerance: float) -> RobustDictionary:
    """Polish again while that leaves an exact fit with fewer outliers.

    A wrong atom can fit a few signals exactly. The true atom's other signals are then outliers.
    """
    found, idle = _polished(signals, atoms, sparsity, tolerance), 0
    rng = np.random.default_rng(0)
    for _ in range(MAX_ROUNDS):
        if not (found.exact and found.outliers.any()) or idle == MAX_IDLE_RESTARTS:
            break
        atoms = found.atoms.copy()
        if idle:
            # An atom that does little for the fitted signals goes to an outlier.
            served = found.codes[~found.outliers]
            uses = np.bincount(served.indices, minlength=len(atoms))
            idlest = np.argsort(uses, kind="stable")[(idle - 1) % len(atoms)]
            atoms[idlest] = directions(rng.choice(signals[found.outliers], 1))[0][0]
        other, idle = _polished(signals, atoms, sparsity, tolerance), idle + 1
        if other.exact and other.outliers.sum() < found.outliers.sum():
            found, idle = other, 0
    return found


def polish(
    X: ArrayLike, atoms: ArrayLike, sparsity: int, *, tolerance: float | None = None
) -> RobustDictionary:
    """Take the supports that pursuit finds in `atoms`, and solve the fitted problem on them.

    Pursuit gets a few supports wrong, which keeps K-SVD from the exact atoms of clean data. So
    signals that are missed by far more than the others are left out of the fit, as `outliers`.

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
    found = _completed(signals, start, sparsity, tolerance)
    sizes = directions(signals.T)[1]
    sizes[sizes == 0] = sizes.max() or 1.0
    if found.exact or sizes.max() <= MAX_IMBALANCE * sizes.min():
        return found
    # Supports do not depend on the columns' units. The noise decides which units suit the data.
    even = signals / sizes
    other = _completed(even, directions(start / sizes)[0], sparsity, tolerance)
    errors = _errors(even, code_pattern(found.codes), directions(found.atoms / sizes)[0])
    if MIN_GAIN * np.median(other.residuals) >= np.median(errors):
        return found
    units, lengths = directions(other.atoms * sizes)
    other.codes.data *= lengths[other.codes.indices]
    return replace(other, atoms=units, signals=signals)
