"""Image patches, and denoising with a dictionary learned from the noisy image itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from incidence.errors import InputError
from incidence.sparse import checks
from incidence.sparse.checks import Array
from incidence.sparse.greedy import omp
from incidence.sparse.measures import row_norms
from incidence.sparse.synthetic import dct_dictionary

# A patch is coded until its residual is no longer than noise is with this probability. For 8 × 8
# that is Elad and Aharon's bound, 1.15·sigma a pixel.
_NOISE_QUANTILE = 0.957
# The noisy pixel's weight beside the mean of the patches that cover it.
_NOISY_WEIGHT = 0.02
_TRAINING_PATCHES = 100_000
_PATCHES_PER_STRIP = 2**15
# Noise or filters may take pixels past white, but not beyond these.
_NEAR_ONE, _NEAR_8_BITS = 1.5, 4096
_BLOCK, _FILLED = 16, 0.9
_MEDIAN_OF_ABSOLUTE_NORMAL = 0.6744897501960817


def _as_image(image: ArrayLike, side: int) -> Array:
    """Rows × columns × channels, finite, and large enough for a patch."""
    if getattr(image, "mode", None) in ("P", "PA"):
        raise InputError("the image's pixels are places in a palette; pass its .convert('RGB')")
    pixels = np.asanyarray(image)
    if pixels.ndim not in (2, 3):
        raise InputError(f"an image is rows × columns, or × channels too, not {pixels.shape}")
    if not np.isfinite(checks.as_rows(pixels.ravel(), "pixel")).all():
        raise InputError("the image contains NaN or infinity")
    if min(pixels.shape[:2]) < side:
        raise InputError(
            f"an image of shape {pixels.shape} has no {side} × {side} patch"
            + "; channels go last" * (pixels.ndim == 3)
        )
    return np.atleast_3d(np.asarray(pixels))


def image_patches(
    image: ArrayLike, size: int = 8, *, count: int | None = None, seed: int | None = 0
) -> Array:
    """The square patches of an image, each flattened to a row of floats, colours last.

    Either all, row by row, or at most `count` different ones drawn at random.

    >>> image_patches([[1, 2, 3], [4, 5, 6]], size=2)
    array([[1., 2., 4., 5.],
           [2., 3., 5., 6.]])
    """
    pixels = _as_image(image, checks.whole_number(size, "size"))
    windows = sliding_window_view(pixels, (size, size, pixels.shape[2]))[:, :, 0]
    if count is not None:
        available = math.prod(windows.shape[:2])
        count = min(checks.whole_number(count, "count"), available)
        picks = np.random.default_rng(seed).choice(available, count, replace=False)
        windows = windows[np.unravel_index(picks, windows.shape[:2])]
    patches = np.array(windows, checks.precision(pixels), order="C")
    return patches.reshape(-1, size * size * pixels.shape[2])


def peak_of(image: ArrayLike) -> float:
    """The value of white: 1 for floats within ±1.5, 65,535 for uint16 or past 4,096, else 255.

    >>> peak_of([[0.0, 1.004]]), peak_of([[3.0, 12.75]])
    (1.0, 255.0)
    """
    pixels = _as_image(image, 1)
    top = max(float(pixels.max()), -float(pixels.min()))
    if top > _NEAR_8_BITS or (pixels.dtype.kind, pixels.itemsize) == ("u", 2):
        return 65535.0
    return 1.0 if pixels.dtype.kind in "fb" and 0 < top <= _NEAR_ONE else 255.0


def psnr(clean: ArrayLike, other: ArrayLike, peak: float | None = None) -> float:
    """The peak signal-to-noise ratio, in decibels. By default the peak is white in `clean`.

    >>> psnr([[0, 0]], [[25.5, -25.5]])
    20.0
    """
    first, second = _as_image(clean, 1), _as_image(other, 1)
    if first.shape != second.shape:
        raise InputError(f"the images have shapes {np.shape(clean)} and {np.shape(other)}")
    tops = [max(float(pixels.max()), -float(pixels.min())) for pixels in (first, second)]
    # The usual scales differ 255-fold or more.
    if peak is None and 0 < 100 * min(tops) < max(tops):
        raise InputError(
            f"the clean image's values reach {tops[0]:g} and the other's {tops[1]:g}; "
            "put them on one scale, or give the peak"
        )
    peak = peak_of(first) if peak is None else checks.size(peak, "peak", allow_zero=False)
    error = np.mean((np.subtract(first, second, dtype=np.float64) / peak) ** 2)
    return -10 * math.log10(error) if error else math.inf


def noise_level(image: ArrayLike) -> float:
    """An estimate of the deviation of white noise, from the median of the finest diagonal detail.

    It is a heuristic: fine texture raises it, and clipping or compression lowers it.
    """
    pixels = _as_image(image, 3).astype(np.float64)
    # Second differences along both axes cancel smooth shading and scale noise by 6.
    detail = np.diff(np.diff(pixels, 2, axis=0), 2, axis=1) / 6
    # Areas that are exactly flat, such as borders, carry no noise to measure.
    if 4 * np.count_nonzero(detail) < detail.size:
        # Nor do the lines of a drawing, but a picture within a wide border does.
        rows, columns = (length // _BLOCK for length in detail.shape[:2])
        blocks = detail[: rows * _BLOCK, : columns * _BLOCK]
        blocks = blocks.reshape(rows, _BLOCK, columns, _BLOCK, detail.shape[2])
        detail = blocks * ((blocks != 0).mean(axis=(1, 3), keepdims=True) > _FILLED)
    detail = np.abs(detail[detail != 0])
    return float(np.median(detail)) / _MEDIAN_OF_ABSOLUTE_NORMAL if detail.size else 0.0


def denoise(
    image: ArrayLike,
    sigma: float | None = None,
    *,
    patch_size: int = 8,
    n_atoms: int = 256,
    iterations: int = 15,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Array:
    """Remove white noise of deviation `sigma`, in the pixels' units, by Elad and Aharon's method.

    K-SVD adapts the cosine dictionary to the image's patches for some `iterations`, which may be
    0. Every patch is then coded down to the noise, and overlapping patches are averaged. Without
    `sigma`, `noise_level` estimates it. Colours are denoised as brightness and differences.
    The result is floats, not clipped. `progress` is called with the steps done and their total.

    >>> clean = np.add.outer(np.arange(64), np.arange(64)) * 2.0
    >>> noisy = clean + np.random.default_rng(0).normal(0, 20, clean.shape)
    >>> round(psnr(clean, noisy)), round(psnr(clean, denoise(noisy, 20)))
    (22, 35)
    """
    from scipy.fft import dct, idct
    from scipy.special import chdtri

    pixels = _as_image(image, checks.whole_number(patch_size, "patch_size", 2))
    checks.whole_number(iterations, "iterations", 0)
    result = pixels.astype(checks.precision(pixels))
    # A channel without noise, as an empty one or transparency, would take up that of the others.
    noisy = (pixels != pixels[0, 0]).any(axis=(0, 1))
    if len(noisy) in (2, 4) and min(pixels.shape[:2]) > 2:
        noisy[-1] &= noise_level(pixels[:, :, -1]) >= noise_level(pixels[:, :, :-1]) / 10
    planes = np.ascontiguousarray(result[:, :, noisy]) if noisy.any() else result
    sigma = noise_level(planes) if sigma is None else checks.size(sigma, "sigma")
    if noisy.any() and sigma > 2 * (extent := float(np.ptp(planes))):
        raise InputError(
            f"sigma is {sigma:g}, but the pixels span only {extent:.3g}; give it in their units"
        )
    cosines = dct_dictionary((patch_size, patch_size), n_atoms)
    if sigma == 0 or not noisy.any():
        return result.reshape(np.shape(image))
    # A grey image that was saved in colour has the same noise in every channel.
    if (planes == planes[:, :, :1]).all():
        planes = planes[:, :, :1]
    # An orthogonal change of colours leaves the noise white.
    planes = dct(planes, norm="ortho")
    tol = sigma * math.sqrt(chdtri(patch_size**2, 1 - _NOISE_QUANTILE))
    height = max(1, _PATCHES_PER_STRIP // planes.shape[1])
    tops = range(0, len(planes) - patch_size + 1, height)
    steps = iter(range(1, (total := planes.shape[2] * (iterations + len(tops))) + 1))

    def advance(_: object = None) -> None:
        if progress is not None:
            progress(next(steps), total)

    for plane in np.moveaxis(planes, 2, 0):
        atoms = cosines
        if iterations:
            from incidence.sparse.learners import KSVD

            sample = image_patches(plane, patch_size, count=_TRAINING_PATCHES, seed=seed)
            sample -= sample.mean(axis=1, keepdims=True)
            settings: dict[str, Any] = {"init": cosines, "callback": advance, "threads": threads}
            learner = KSVD(tol=tol, max_iter=iterations, random_state=0, **settings)
            atoms = learner.fit(sample).components_
        plane[:] = _average_patches(plane, atoms, tol, tops, threads, advance)
    result[:, :, noisy] = idct(planes, norm="ortho")
    return result.reshape(np.shape(image))


def _average_patches(
    plane: Array,
    atoms: Array,
    tol: float,
    tops: range,
    threads: int | None,
    done: Callable[[], None],
) -> Array:
    """Code all patches, a strip at a time, and average them where they overlap."""
    side = math.isqrt(atoms.shape[1])
    sums = np.zeros(plane.shape)
    across = plane.shape[1] - side + 1
    for top in tops:
        patches = image_patches(plane[top : top + tops.step + side - 1], side)
        means = patches.mean(axis=1, keepdims=True)
        patches -= means
        cleaned = omp(patches, atoms, min(atoms.shape), tol=tol, threads=threads) @ atoms
        if len(atoms) < 2 * side**2:
            # Few atoms may leave more than noise. The rest is kept as far as it is signal.
            patches -= cleaned
            lengths = np.maximum(row_norms(patches), tol)
            cleaned += patches * (1 - (tol / lengths) ** 2)[:, None]
        cleaned += means
        grid = cleaned.reshape(-1, across, side, side)
        for down, right in np.ndindex(side, side):
            target = sums[top + down : top + down + len(grid), right : right + across]
            target += grid[:, :, down, right]
        done()
    covers = (np.convolve(np.ones(length - side + 1), np.ones(side)) for length in plane.shape)
    average: Array = (sums / np.outer(*covers) + _NOISY_WEIGHT * plane) / (1 + _NOISY_WEIGHT)
    return average
