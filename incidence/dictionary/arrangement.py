"""Subspace arrangements, and what it means for a noisy point to lie on one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.special import chdtri

from drplan.least_squares.linearization import Floats
from incidence.dictionary.result import directions
from incidence.text import Report, counted
from pebblegame.arrays import Ints, Mask

# The share of inliers that noise may put outside the band, before the margin for the fit's error.
MISSED, MARGIN = 1e-4, 1.15
# A subspace must have this share of its points to itself.
OWN_SHARE = 0.3
# In tolerances: noise that moves even a short signal by less than one, and errors of about one.
NEGLIGIBLE, NEAR_EXACT = 1e-3, 100
# Relative noise under this may be rounding to significant digits, whose largest errors are so
# many times the usual one.
ROUNDING, ROUNDING_SPREAD = 2e-5, 30


@dataclass(frozen=True, eq=False, repr=False)
class Arrangement(Report):
    """Subspaces, each with an orthonormal basis in rows, and each signal's subspace or −1.

    `noise` is the standard deviation of an entry, 0 for exact data. `errors` estimates the sine of
    the angle by which each subspace may be off.
    """

    bases: tuple[Floats, ...]
    labels: Ints
    noise: float
    errors: Floats

    @property
    def outliers(self) -> Mask:
        return self.labels < 0

    def __len__(self) -> int:
        return len(self.bases)

    def __str__(self) -> str:
        counts = np.bincount(np.array([*map(len, self.bases)], int)).tolist()
        kinds = ", ".join(f"{n:,} of dimension {s}" for s, n in enumerate(counts) if n)
        return (
            f"{counted(len(self), 'subspace')}{f' ({kinds})' if kinds else ''}, "
            f"{counted(int(self.outliers.sum()), 'outlier')}, "
            f"{f'noise {self.noise:.2g}' if self.noise else 'no noise'}"
        )

    def __repr__(self) -> str:
        return f"<Arrangement: {self}>"


def band(codimension: int) -> float:
    """How far from its subspace noise of deviation 1 may put a point."""
    return MARGIN * float(np.sqrt(chdtri(codimension, MISSED)))


class Cloud:
    """Signals as unit `points`, with the noise and the relative `tolerance` that blur them."""

    def __init__(self, signals: Floats, noise: float, tolerance: float) -> None:
        points, self.lengths = directions(signals)
        self.points = np.ascontiguousarray(points)
        self.noise, self.tolerance, self.d = noise, tolerance, signals.shape[1]
        self.rounding = 0.0

    def take_estimate(self, noise: float) -> None:
        """Set the noise. If it may be `rounding`, it may grow with the signals and not be white."""
        self.noise, self.rounding = noise, 0.0
        if noise and (share := noise / np.median(self.lengths[self.lengths > 0])) < ROUNDING:
            self.rounding = float(share)

    def slack(self, dimension: int) -> Floats:
        """The sine of the angle within which each point is on a subspace of this dimension."""
        reach = self.noise * band(self.d - dimension)
        least = max(self.tolerance, ROUNDING_SPREAD * self.rounding * np.sqrt(self.d - dimension))
        slack: Floats = np.maximum(reach / np.where(self.lengths > 0, self.lengths, 1), least)
        return slack

    def scaled(self, dimension: int) -> Floats:
        """The points, scaled so that those within 1 of a subspace are on it."""
        return self.points / self.slack(dimension)[:, None]

    def arrangement(self, labels: Ints, all_dimensions: Ints, kept: Mask) -> Arrangement:
        """The best subspace for each class of points that is kept."""
        labels = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[labels]
        dimensions = all_dimensions[kept].tolist()
        scaled = {dimension: self.scaled(dimension) for dimension in set(dimensions)}
        fits = [
            best_subspace(scaled[dimension][rows], dimension)
            for dimension, rows in zip(dimensions, classes(labels, len(dimensions)), strict=True)
        ]
        errors = np.array([1 / max(weakest, 1.0) for _, weakest in fits])
        return Arrangement(tuple(basis for basis, _ in fits), labels, self.noise, errors)

    def around(self, bases: Sequence[Floats]) -> Arrangement:
        """These subspaces as they are, each with the points to which it is the nearest."""
        dimensions = np.array([*map(len, bases)])
        gaps = np.array([distances_to(self.scaled(len(basis)), basis) for basis in bases])
        labels = np.where(gaps <= 1, gaps + dimensions[:, None], np.inf).argmin(axis=0)
        labels[gaps.min(axis=0) > 1] = -1
        counts = np.bincount(labels[(labels >= 0) & (self.lengths > 0)], minlength=len(bases))
        kept = counts >= dimensions
        return replace(
            self.arrangement(labels, dimensions, kept), bases=tuple(compress(bases, kept))
        )

    def _claims(self, bases: Sequence[Floats]) -> list[tuple[int, Ints, Floats]]:
        """The dimension, points and gaps of each subspace that is not a rough copy of others."""
        scaled = {dimension: self.scaled(dimension) for dimension in set(map(len, bases))}
        claims = []
        for basis in bases:
            gaps = distances_to(scaled[len(basis)], basis)
            rows = np.flatnonzero(gaps <= 1)
            claims.append((len(basis), rows, gaps[rows]))
        kept, taken = [], self.lengths == 0
        for dimension, rows, gaps in sorted(claims, key=lambda claim: (claim[0], -len(claim[1]))):
            least = max(dimension, OWN_SHARE * np.count_nonzero(self.lengths[rows]))
            if np.count_nonzero(~taken[rows]) >= least:
                kept.append((dimension, rows, gaps))
                taken[rows] = True
        return kept

    def settle(self, bases: Sequence[Floats]) -> Arrangement:
        """Give each point to its nearest subspace, lowest dimension first, and fit them again."""
        for _ in range(3):
            claims = self._claims(bases)
            labels, best = np.full(len(self.points), -1), np.full(len(self.points), np.inf)
            for label, (dimension, rows, gaps) in enumerate(claims):
                better = gaps + dimension < best[rows]
                labels[rows[better]], best[rows[better]] = label, gaps[better] + dimension
            dimensions = np.array([claim[0] for claim in claims], int)
            counts = np.bincount(labels[(labels >= 0) & (self.lengths > 0)], minlength=len(claims))
            found = self.arrangement(labels, dimensions, counts >= dimensions)
            bases = found.bases
        return found


def classes(labels: Ints, count: int) -> list[Ints]:
    """The numbers of the points with each label from 0 to `count` − 1."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(count + 1)))[1:-1]


def best_subspace(points: Floats, dimension: int) -> tuple[Floats, float]:
    """The least-squares subspace, and the points' least singular value within it."""
    _, values, axes = np.linalg.svd(points, full_matrices=False)
    return axes[:dimension], float(values[:dimension][-1])


def distances_to(points: Floats, basis: Floats) -> Floats:
    """Each point's distance from the span of orthonormal rows."""
    rest = points - points @ basis.T @ basis
    gaps: Floats = np.sqrt(np.einsum("ij,ij->i", rest, rest))
    return gaps


def deviation(points: Floats, dimension: int) -> float:
    """The noise in an entry, if these points, more than `dimension`, share such a subspace."""
    tail = np.linalg.svd(points, compute_uv=False)[dimension:]
    freedom = (len(points) - dimension) * (points.shape[1] - dimension)
    return float(np.hypot.reduce(tail) / np.sqrt(freedom))
