"""Problem 3 by generalized PCA: subspaces from a polynomial that vanishes on the data."""

from itertools import combinations_with_replacement, count
from math import comb

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import factorial

from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.arrangement import (
    NEAR_EXACT,
    Arrangement,
    Cloud,
    best_subspace,
    classes,
    deviation,
    distances_to,
)
from incidence.dictionary.bounds import codimension
from incidence.dictionary.fitted import exactness
from incidence.dictionary.result import as_rows
from incidence.errors import LimitError, NoAnswerError
from incidence.sparse import checks
from incidence.text import counted
from pebblegame.arrays import Ints

MAX_MONOMIALS, MAX_DEGREE = 500, 16
POINTS_PER_MONOMIAL = 20
PROJECTIONS = 8


def _gradients(points: Floats, degree: int) -> tuple[Floats, Floats, float]:
    """The form of this degree that is least on the points: its values, gradients and misfit."""
    width = points.shape[1]
    factors = np.array(list(combinations_with_replacement(range(width), degree)))
    powers = (factors[:, :, None] == np.arange(width)).sum(axis=1)
    # These weights make the fit independent of the choice of orthonormal axes.
    weights = 1 / np.sqrt(factorial(powers).prod(axis=1))
    table = points[:, :, None] ** np.arange(degree + 1)

    def monomials(exponents: Ints) -> Floats:
        values: Floats = table[:, np.arange(width), exponents].prod(axis=2) * weights
        return values

    embedded = monomials(powers)
    _, sizes, forms = np.linalg.svd(embedded, full_matrices=len(points) < len(powers))
    slopes = [
        monomials(np.maximum(powers - step, 0)) @ (forms[-1] * (powers @ step))
        for step in np.eye(width, dtype=int)
    ]
    values = embedded @ forms[-1]
    return values, np.column_stack(slopes), float(np.linalg.norm(values) / sizes[0])


def _hyperplanes(points: Floats, values: Floats, gradients: Floats, number: int) -> Ints:
    """Labels by hyperplane. On one, and away from the others, the gradient is its normal."""
    doubt = (abs(values) + abs(values).mean() + 1e-16) / (
        np.linalg.norm(gradients, axis=1) + 1e-300
    )
    gaps = np.ones((1, len(points)))
    for _ in range(number):
        normal = unit(gradients[[np.argmin(doubt / (gaps.min(axis=0) ** 2 + 1e-300))]])
        gaps = np.vstack([gaps, abs(normal @ points.T)])
    labels: Ints = gaps[1:].argmin(axis=0)
    return labels


def _subspaces(
    points: Floats, dimension: int, number: int, exact: bool, rng: np.random.Generator
) -> tuple[list[Floats], Ints, Floats] | None:
    """One attempt, in a random projection to R^(s+1), where the subspaces become hyperplanes."""
    axes = np.linalg.qr(points.T @ rng.standard_normal((len(points), dimension + 1)))[0]
    projected = unit(points @ axes)
    values, gradients, misfit = _gradients(projected, number)
    if exact and misfit > 1e-5:
        return None
    labels = _hyperplanes(projected, values, gradients, number)
    for _ in range(10):
        groups = [rows for rows in classes(labels, number) if len(rows) >= dimension]
        if not groups:
            return None
        bases = [best_subspace(points[rows], dimension)[0] for rows in groups]
        gaps = np.array([distances_to(points, basis) for basis in bases])
        labels = gaps.argmin(axis=0)
    return bases, labels, gaps.min(axis=0)


def gpca(
    X: ArrayLike, dimension: int, *, n_subspaces: int | None = None, seed: int = 0
) -> Arrangement:
    """A few subspaces of one dimension that hold all the rows of X, with no outliers.

    k subspaces need C(k + s, s) − 1 signals or more, and that number is limited to 500. For exact
    data k is found as the least degree of a vanishing form; noisy data needs `n_subspaces`.

    >>> rng = np.random.default_rng(0)
    >>> planes = rng.standard_normal((3, 20, 2)) @ rng.standard_normal((3, 2, 5))
    >>> print(gpca(np.vstack(planes), 2))
    3 subspaces (3 of dimension 2), 0 outliers, no noise
    """
    signals = as_rows(X)
    cloud, rng = Cloud(signals, 0.0, exactness(X, None)), np.random.default_rng(seed)
    codimension(cloud.d, dimension, "the dimension")
    usable = rng.permutation(np.flatnonzero(cloud.lengths))
    known = n_subspaces is not None
    for number in [checks.whole_number(n_subspaces, "n_subspaces")] if known else count(1):
        monomials = comb(number + dimension, dimension)
        wanted = f"{counted(number, 'subspace')} of dimension {dimension}"
        too_large = monomials > MAX_MONOMIALS or number > MAX_DEGREE
        if not known and (too_large or len(usable) < monomials):
            raise NoAnswerError(
                f"no exact arrangement was found, and {wanted} are more than GPCA can test for "
                "in these signals; give n_subspaces for noisy data, or use ransac"
            )
        if too_large:
            raise LimitError(
                f"{wanted} are past GPCA's limit of {MAX_DEGREE} subspaces and {MAX_MONOMIALS} "
                "monomials; use ransac"
            )
        if len(usable) < monomials - 1:
            raise NoAnswerError(f"GPCA needs {monomials - 1} signals for {wanted}")
        rows = usable[: POINTS_PER_MONOMIAL * max(monomials, 50)]
        attempts = []
        for _ in range(PROJECTIONS):
            attempt = _subspaces(cloud.points[rows], dimension, number, not known, rng)
            if attempt is None:
                break
            if attempt[2].max() <= cloud.tolerance:
                found = cloud.settle(attempt[0])
                if known or not found.outliers.any():
                    return found
            attempts.append(attempt)
        # With a little noise, further subspaces would only share out the signals of one.
        is_near = any(gaps.max() < NEAR_EXACT * cloud.tolerance for *_, gaps in attempts)
        if attempts and (known or is_near):
            bases, labels, _ = min(attempts, key=lambda attempt: float(attempt[2] @ attempt[2]))
            groups = [group for group in classes(labels, number) if len(group) > dimension]
            noises = [deviation(signals[rows[group]], dimension) for group in groups]
            cloud.take_estimate(float(np.median(noises or [0.0])))
            found = cloud.settle(bases)
            if known or not found.outliers.any():
                return found
            cloud.take_estimate(0.0)
    raise NoAnswerError(f"GPCA found no arrangement of {wanted}")
