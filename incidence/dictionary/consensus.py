"""Problem 3 by random sample consensus."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc

from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.arrangement import (
    NEAR_EXACT,
    NEGLIGIBLE,
    Arrangement,
    Cloud,
    band,
    best_subspace,
    deviation,
    distances_to,
)
from incidence.dictionary.bounds import codimension
from incidence.dictionary.fitted import exactness
from incidence.dictionary.mixture import likeliest, mixture
from incidence.dictionary.result import as_rows
from incidence.sparse import checks
from pebblegame.arrays import Ints

PATIENCE = 2000
# A subspace is believed if chance would crowd points on it less often than this.
SIGNIFICANCE = 1e-8
# Noise hides the direction of a point with more slack.
MAX_SLACK = 0.25
MAX_SCREENED, MAX_PROBED, ENTRIES_AT_ONCE = 20_000, 5000, 1 << 19
FAILURES_PER_BATCH, SPARE_POINTS = 6, 6
SHRINKING_BANDS = (3.0, 3.0, 3.0, 2.0, 1.5, 1.0, 1.0)
# A band is too narrow for the noise if one this much wider holds that many times the points.
WIDER_BAND, CROWDED = 3.0, 1.5
# Up to this codimension, levels of noise that fall by a factor RUNG are compared on a sample.
LOW_CODIMENSION, MAX_COMPARED = 2, 2000
# There the subspaces are also fitted as a mixture, if they are so few, in so low a dimension.
MAX_MIXED, MAX_MIXED_DIMENSION = 16, 10
# Past this dimension samples cannot part subspaces, so a gap in the singular values shows one.
MAX_SAMPLED_DIMENSION, CLEAR_GAP = 20, 3.0
RUNG, RUNGS, MAX_CLIMB, EXPLAINED = 2.0, 5, 10, 0.9


def _samples(
    points: Floats, slack: Floats, dimension: int, rng: np.random.Generator
) -> tuple[Ints, Floats, Floats, Ints]:
    """A batch of subspaces through sampled points.

    After the first, each point is the nearest to the span so far, among all the points or a random
    number of them: neighbours tend to share a subspace, but not in every arrangement. Returns the
    first points, the bases, and the squared sines from them to the points whose numbers come last.
    """
    seen = rng.permutation(len(points))[:MAX_SCREENED]
    points, m = points[seen], len(seen)
    count = int(np.clip(ENTRIES_AT_ONCE // m, 16, 256))
    # Points that are too close would not fix a direction.
    too_close = np.clip(5 * slack[seen], 1e-3, 0.3) ** 2
    firsts = chosen = rng.integers(m, size=count)
    bases, squares = np.zeros((count, dimension, points.shape[1])), np.ones((count, m))
    for axis in range(dimension):
        if axis:
            pools = m ** np.minimum(rng.uniform(0, 1.6, count), 1)
            barred = (squares < too_close).view(np.uint8) * np.uint8(2)
            barred += np.arange(m) >= pools[:, None]
            chosen = (squares + barred).argmin(axis=1)
        new, so_far = points[chosen], bases[:, :axis]
        for _ in range(2):
            new = unit(new - (new[:, None] @ so_far.transpose(0, 2, 1) @ so_far)[:, 0])
        bases[:, axis] = new
        squares -= (new @ points.T) ** 2
    return seen[firsts], bases, squares, seen


def _is_significant(
    scaled: Floats, basis: Floats, gaps: Floats, farthest: float, is_highest: bool
) -> bool:
    """Whether more points have a gap under 1 than chance would put there.

    The chance is that of points which fill a subspace of one more dimension, so that their gaps
    are spread evenly; outliers crowd near a subspace even less. Where no higher subspace is
    expected, and the nearby points lie off this one in many directions, it is of up to three more.
    """
    outside = np.sort(np.append(gaps[gaps > 1], max(farthest, 1)))
    surplus = len(gaps) + 1 - len(outside) - len(basis)
    if surplus < 2:
        return False
    power = 1.0
    if is_highest:
        near = scaled[gaps <= 2.5]
        spread = np.linalg.svd(near - near @ basis.T @ basis, compute_uv=False) ** 2 + 1e-100
        power = np.clip(spread.sum() ** 2 / (spread @ spread) / 1.5, 1, 3)
    beyond = np.unique(np.geomspace(1, len(outside), 24).astype(int))
    chances = bdtrc(surplus - 1, surplus + beyond, outside[beyond - 1] ** -power)
    return bool(chances.min() < SIGNIFICANCE)


def _refined(scaled: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """The subspace fitted to its inliers in a shrinking band, and the gaps to it."""
    gaps, inliers = distances_to(scaled, basis), None
    for width in SHRINKING_BANDS:
        before, inliers = inliers, np.flatnonzero(gaps <= width)
        if len(inliers) <= len(basis):
            break
        if before is None or not np.array_equal(before, inliers):
            basis = best_subspace(scaled[inliers], len(basis))[0]
            gaps = distances_to(scaled, basis)
    return basis, gaps


def _span_of_most(points: Floats, dimension: int) -> Floats | None:
    """A subspace too high to sample, if the singular values show it, fitted to the nearest."""
    is_high = dimension > MAX_SAMPLED_DIMENSION and points.shape[1] - dimension <= LOW_CODIMENSION
    if not is_high or EXPLAINED * len(points) < dimension + SPARE_POINTS:
        return None
    _, values, axes = np.linalg.svd(points, full_matrices=False)
    if values[dimension - 1] <= CLEAR_GAP * values[dimension]:
        return None
    gaps = distances_to(points, axes[:dimension])
    return best_subspace(points[gaps <= np.quantile(gaps, EXPLAINED)], dimension)[0]


def _extract(
    cloud: Cloud,
    left: Ints,
    dimension: int,
    is_highest: bool,
    patience: int,
    rng: np.random.Generator,
) -> tuple[list[Floats], Ints]:
    """Subspaces of one dimension among the points `left`, and the points that remain."""
    slack, scaled = cloud.slack(dimension), cloud.scaled(dimension)
    left = left[slack[left] < MAX_SLACK]
    found: list[Floats] = []
    if (whole := _span_of_most(scaled[left], dimension)) is not None:
        basis, gaps = _refined(scaled[left], whole)
        if _is_significant(scaled[left], basis, gaps, 1 / float(np.median(slack[left])), False):
            found, left = [basis], left[gaps > 1]
    fruitless = 0
    while fruitless < patience and len(left) >= dimension + 2:
        firsts, bases, squares, seen = _samples(cloud.points[left], slack[left], dimension, rng)
        # Rounding in the squares hides sines below 1e-6.
        widths = np.maximum(SHRINKING_BANDS[0] * slack[left[seen]], 1e-6)
        votes = np.count_nonzero(squares <= widths**2, axis=1)
        fruitless, failures = fruitless + len(bases), 0
        firsts, pool, farthest = left[firsts], scaled[left], 1 / float(np.median(slack[left]))
        for sample in np.argsort(-votes, kind="stable"):
            if votes[sample] < dimension + 2 or failures == FAILURES_PER_BATCH:
                break
            if firsts[sample] not in left:
                continue
            basis, gaps = _refined(pool, bases[sample])
            if _is_significant(pool, basis, gaps, farthest, is_highest and cloud.noise > 0):
                found.append(basis)
                left, pool, fruitless = left[gaps > 1], pool[gaps > 1], 0
            else:
                failures += 1
    return found, left


def _noise_around(points: Floats, basis: Floats, least: int) -> float | None:
    """The noise of the points on a subspace near this one, if they stand out from the rest.

    The band starts at the nearest points and widens until it takes in no more.
    """
    dimension, width = len(basis), band(points.shape[1] - len(basis))
    gaps, size = distances_to(points, basis), least
    for step in range(40):
        inliers = points[np.argpartition(gaps, size - 1)[:size]]
        basis = best_subspace(inliers, dimension)[0]
        gaps = distances_to(points, basis)
        noise = max(deviation(inliers, dimension), 1e-17)
        before, size = size, max(int(np.count_nonzero(gaps <= width * noise)), least)
        if size == before and step >= 2:
            # Near a hyperplane, a few of many noisy points are often far closer by chance.
            size = int(np.count_nonzero(gaps <= WIDER_BAND * width * noise))
            if before > 2 * least or size < CROWDED * before:
                break
    reach = width * noise
    farthest = float(np.median(np.linalg.norm(points, axis=1))) / reach
    return noise if _is_significant(points / reach, basis, gaps / reach, farthest, True) else None


def _likeliest_noise(cloud: Cloud, dimension: int, guess: float, rng: np.random.Generator) -> float:
    """The noise of the likeliest arrangement, among those found at levels around a guess.

    In low codimension, the band of one subspace holds points of the others. They widen it until
    it takes in a second subspace, or every point, so one subspace alone cannot show the noise.
    """
    signals, everything = cloud.points * cloud.lengths[:, None], np.arange(len(cloud.points))
    most = MAX_SLACK / band(cloud.d - dimension) / 1.5
    top = min(RUNG * guess or np.inf, most)
    # In high dimension Schwarz's price of one fan outweighs the rest, so the bar has Akaike's.
    least = -dimension * (dimension + 1) / 4 * (np.log(len(signals)) - 2)
    best, best_rung, explained = (least, guess), 0, 0.0
    # The guess may be that of a thin slice of a subspace, and such slices leave most points out.
    for rung in range(1 - RUNGS, 1 + min(int(np.log(most / top) / np.log(RUNG)), MAX_CLIMB)):
        if rung > max(0, best_rung + 1) and explained > EXPLAINED:
            break
        cloud.noise = top * RUNG**rung
        if bases := _extract(cloud, everything, dimension, True, 250, rng)[0]:
            found = mixture(signals, bases, cloud.noise)
            if found.evidence > best[0]:
                best, best_rung = (found.evidence, found.noise), rung
                explained = found.members.sum() / len(signals)
    return best[1]


def _grid_step(cloud: Cloud) -> float:
    """The step of which all entries are multiples, as in rounded or whole numbers, or else 0."""
    values = np.unique(abs(cloud.points[:MAX_COMPARED] * cloud.lengths[:MAX_COMPARED, None]))
    steps = np.diff(values)
    steps = steps[steps > 1e-6 * values[-1]]
    if len(steps) == 0:
        return 0.0
    step = float(np.median(steps[steps < 1.5 * steps.min()]))
    return step if abs(steps / step - np.rint(steps / step)).max() < 0.1 else 0.0


def estimate_noise(cloud: Cloud, dimension: int, rng: np.random.Generator) -> float:
    """The noise in an entry; 0 if the data is exact or shows none."""
    usable = _usable(cloud)
    if len(usable) <= dimension + SPARE_POINTS:
        return 0.0
    # Many noisy points have more exact subspaces by chance than there is time to list.
    some = usable if len(usable) <= MAX_PROBED else np.sort(rng.choice(usable, MAX_PROBED, False))
    exact, left = _extract(cloud, some, dimension, True, 500, rng)
    step = _grid_step(cloud)
    if not len(left) and not step:
        return 0.0
    noise = _tightest_noise(cloud, usable, dimension, step / 12**0.5, rng)
    if not exact or not noise:
        return noise
    cloud.noise, held_exactly = noise, len(some) - len(left)
    if np.median(cloud.slack(dimension)[usable]) < NEAR_EXACT * cloud.tolerance:
        return noise if (~cloud.settle(exact).outliers[some]).sum() > held_exactly else 0.0
    # A grid is full of exact subspaces, and among many points near a subspace a few are on one.
    # They are chance if far fewer hold more points.
    rough = cloud.settle(_extract(cloud, some, dimension, True, 500, rng)[0])
    held = np.count_nonzero(~rough.outliers[some])
    return (
        noise if len(rough) and held >= held_exactly * max(1, 2 * len(rough) / len(exact)) else 0.0
    )


def _tightest_noise(
    cloud: Cloud, usable: Ints, dimension: int, floor: float, rng: np.random.Generator
) -> float:
    """The noise that the tightest subspaces show, if any, and no less than that of rounding."""
    # Short signals are near every subspace.
    usable = usable[cloud.lengths[usable] >= np.quantile(cloud.lengths[usable], 0.2)]
    least, scale = (
        min(dimension + SPARE_POINTS, len(usable)),
        float(np.median(cloud.lengths[usable])),
    )
    points = cloud.points[usable]
    signals = points * (cloud.lengths[usable] / scale)[:, None]
    levels: list[float] = []
    if (whole := _span_of_most(signals, dimension)) is not None:
        noise = _noise_around(signals, whole, (len(signals) + least) // 2)
        if noise is not None:
            return max(scale * noise, floor) if noise > NEGLIGIBLE * cloud.tolerance else 0.0
    for _ in range(8):
        _, bases, squares, _ = _samples(points, np.full(len(points), 0.02), dimension, rng)
        tightness = np.partition(squares, least - 1, axis=1)[:, least - 1]
        noises = (_noise_around(signals, basis, least) for basis in bases[tightness.argsort()[:8]])
        levels += [noise for noise in noises if noise is not None]
        if len(levels) >= 12:
            break
    level = max(float(np.quantile(levels or [0], 0.4)), floor / scale)
    if levels and level < NEGLIGIBLE * cloud.tolerance:
        return 0.0
    if cloud.d - dimension <= LOW_CODIMENSION:
        sample = Cloud(signals[rng.permutation(len(signals))[:MAX_COMPARED]], 0.0, cloud.tolerance)
        level = max(_likeliest_noise(sample, dimension, level, rng), floor / scale)
    return scale * level if level > NEGLIGIBLE * cloud.tolerance else 0.0


def _usable(cloud: Cloud) -> Ints:
    """The points that are not zero, and one of each that is repeated: a copy is no evidence."""
    rows = np.column_stack([cloud.lengths, cloud.points])
    firsts = np.unique(rows.view(f"V{rows.strides[0]}"), return_index=True)[1]
    return np.sort(firsts[cloud.lengths[firsts] > 0])


def noisy_cloud(
    X: ArrayLike, dimension: int, noise: float | None, rng: np.random.Generator
) -> Cloud:
    """The checked signals, with the noise that is given or else estimated."""
    cloud = Cloud(as_rows(X), 0.0, exactness(X, None))
    codimension(cloud.d, dimension, "the dimension")
    if noise is None:
        cloud.take_estimate(estimate_noise(cloud, dimension, rng))
    else:
        cloud.noise = checks.size(noise, "noise")
    return cloud


def search(
    cloud: Cloud, dimensions: range, rng: np.random.Generator, patience: int = PATIENCE
) -> Arrangement:
    """Subspaces of each dimension in turn, among the points that the earlier ones leave."""
    bases, left = [], _usable(cloud)
    for dimension in dimensions:
        found, left = _extract(cloud, left, dimension, dimension == dimensions[-1], patience, rng)
        bases += found
    is_crowded = cloud.d - dimensions[-1] <= LOW_CODIMENSION and cloud.d <= MAX_MIXED_DIMENSION
    if cloud.noise and not cloud.rounding and is_crowded and 0 < len(bases) <= MAX_MIXED:
        return _unmixed(cloud, bases, rng)
    return cloud.settle(bases)


def _unmixed(cloud: Cloud, bases: list[Floats], rng: np.random.Generator) -> Arrangement:
    """The likeliest arrangement near this one, in which a band may have taken in two subspaces."""
    usable = _usable(cloud)
    usable = rng.permutation(usable[cloud.slack(cloud.d - 1)[usable] < 1])[:MAX_COMPARED]
    scale = float(np.median(cloud.lengths[usable]))
    signals = cloud.points[usable] * (cloud.lengths[usable, None] / scale)
    found = likeliest(signals, bases, cloud.noise / scale)
    return cloud.around(found.bases)


def ransac(
    X: ArrayLike,
    dimension: int,
    *,
    min_dimension: int | None = None,
    n_subspaces: int | None = None,
    noise: float | None = None,
    patience: int = PATIENCE,
    seed: int = 0,
) -> Arrangement:
    """The subspaces on which rows of X crowd, however many, with the other rows as outliers.

    They have the given `dimension`, or any from `min_dimension` up to it. `n_subspaces` keeps only
    the fullest. `noise`, the standard deviation of an entry, is estimated unless it is given. The
    search is a heuristic: it ends after `patience` fruitless samples in a row, each O(msd).

    >>> rng = np.random.default_rng(0)
    >>> planes = rng.standard_normal((3, 20, 2)) @ rng.standard_normal((3, 2, 5))
    >>> print(ransac(np.vstack([*planes, rng.standard_normal((10, 5))]), 2))
    3 subspaces (3 of dimension 2), 10 outliers, no noise
    """
    rng = np.random.default_rng(seed)
    cloud = noisy_cloud(X, dimension, noise, rng)
    lowest = dimension if min_dimension is None else min_dimension
    checks.whole_number(dimension, "dimension", checks.whole_number(lowest, "min_dimension"))
    patience = checks.whole_number(patience, "patience")
    found = search(cloud, range(lowest, dimension + 1), rng, patience)
    if n_subspaces is None or checks.whole_number(n_subspaces, "n_subspaces") >= len(found):
        return found
    fullest = np.argsort(-np.bincount(found.labels + 1)[1:], kind="stable")[:n_subspaces]
    return cloud.around([found.bases[label] for label in fullest])
