"""Patches and denoising."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.feature_extraction.image import extract_patches_2d

from incidence import InputError
from incidence.sparse import denoise, image_patches, noise_level, psnr

ROWS, COLUMNS = np.mgrid[:50, :60]
CLEAN = 128 + 50 * np.sign(COLUMNS - ROWS) + 30 * np.sin(0.9 * ROWS + 0.3 * COLUMNS)
QUICK = {"iterations": 3, "n_atoms": 64}


def noisy(image, sigma=20):
    return image + np.random.default_rng(0).normal(0, sigma, image.shape)


@pytest.mark.parametrize("shape", [(9, 12), (9, 12, 3), (4, 4)])
def test_patches_equal_scikit_learns(shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    expected = extract_patches_2d(image, (4, 4))
    expected = expected.reshape(len(expected), -1)
    assert_array_equal(image_patches(image, 4), expected)
    some = set(map(tuple, image_patches(image, 4, count=20)))
    assert len(some) == min(20, len(expected))
    assert some <= set(map(tuple, expected))


def test_learning_beats_the_cosines_which_beat_the_noise():
    image = noisy(CLEAN)
    cosines = psnr(CLEAN, denoise(image, 20, iterations=0))
    assert psnr(CLEAN, denoise(image, 20, **QUICK)) > cosines + 1 > psnr(CLEAN, image) + 6


def test_scale_and_offset_do_not_matter():
    image = noisy(CLEAN)
    assert_allclose(255 * denoise(image / 255 - 1, **QUICK) + 255, denoise(image, **QUICK), 1e-7)


def test_strips_join_without_a_seam():
    image = np.random.default_rng(0).random((30, 4000))
    assert_allclose(denoise(image, 1e-9, iterations=0, patch_size=3, n_atoms=9), image, atol=1e-7)


def test_colour_grey_in_colour_and_progress():
    colour = np.dstack([CLEAN, 255 - CLEAN, CLEAN / 2])
    steps = []
    result = denoise(noisy(colour), 20, progress=lambda *step: steps.append(step), **QUICK)
    assert psnr(colour, result) > psnr(colour, noisy(colour)) + 7
    assert steps == [(done, 12) for done in range(1, 13)]
    grey = noisy(CLEAN)
    assert_allclose(denoise(np.dstack([grey] * 3), **QUICK)[:, :, 1], denoise(grey, **QUICK))


def test_denoising_draws_none_of_the_callers_random_numbers(monkeypatch):
    monkeypatch.setattr(np.random.mtrand, "_rand", own := np.random.RandomState(1))
    denoise(noisy(CLEAN[:16, :16]), 20, **QUICK)
    assert own.random() == np.random.RandomState(1).random()


def test_noise_is_estimated_and_a_clean_drawing_is_kept():
    assert noise_level(noisy(CLEAN)) == pytest.approx(20, rel=0.15)
    drawing = np.pad(np.full((20, 20), 200, np.float32), 10)
    result = denoise(drawing)
    assert result.dtype == np.float32
    assert_array_equal(result, drawing)


@pytest.mark.parametrize(
    ("image", "sigma", "cause"),
    [
        (CLEAN[:5], 1, "no 8 × 8 patch"),
        (CLEAN[0], 1, "rows × columns"),
        (CLEAN * np.nan, 1, "NaN"),
        (CLEAN * 1j, 1, "complex"),
        (CLEAN, -1, "sigma"),
    ],
)
def test_bad_images_are_named(image, sigma, cause):
    with pytest.raises(InputError, match=cause):
        denoise(image, sigma)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "goal"), [("barbara", 29.5), ("house", 32.1)])
def test_published_quality(shared, name, goal):
    clean = np.asarray(Image.open(shared / "images" / f"{name}.png"), float)
    assert psnr(clean, denoise(noisy(clean, 25), 25)) >= goal


STRIPES = 128 + 60 * np.sign(np.sin(np.add.outer(np.arange(48) / 3, np.arange(48) / 7)))
NOISE = np.random.default_rng(0).normal(size=(48, 48, 3))


def test_transparency_in_an_array_takes_no_part():
    colours = STRIPES[:, :, None] + 20 * NOISE
    alpha = np.full((48, 48), 255.0)
    found = denoise(np.dstack([colours, alpha]), iterations=0)
    assert np.array_equal(found, np.dstack([denoise(colours, iterations=0), alpha]))


def test_the_noise_of_a_picture_within_a_wide_border():
    assert noise_level(np.pad(100 + 20 * NOISE[:, :, 0], 60)) == pytest.approx(20, rel=0.15)
    assert noise_level(np.pad(STRIPES, 60)) == 0


def test_too_few_atoms_do_no_harm():
    noisy = STRIPES + 2 * NOISE[:, :, 0]
    assert psnr(STRIPES, denoise(noisy, 2, n_atoms=16, iterations=0)) > psnr(STRIPES, noisy) - 0.1


def test_pixels_in_other_units():
    assert psnr(STRIPES / 255, (STRIPES + 25.5) / 255) == pytest.approx(20)
    with pytest.raises(InputError, match="in their units"):
        denoise(STRIPES / 255, 20)
    with pytest.raises(InputError, match="one scale"):
        psnr(STRIPES / 255, STRIPES)
    with pytest.raises(InputError, match="palette"):
        denoise(Image.new("P", (9, 9)))


@pytest.mark.parametrize("others", [[0], [0, 0], [7, 0], [0, 0, 255]])
@pytest.mark.parametrize("sigma", [20, None])
def test_constant_channels_pass_through(others, sigma):
    grey, flat = STRIPES + 20 * NOISE[:, :, 0], np.ones((48, 48, 1)) * others
    found = denoise(np.insert(flat, 1, grey, axis=2), sigma, iterations=0)
    assert np.array_equal(found, np.insert(flat, 1, denoise(grey, sigma, iterations=0), axis=2))
    assert np.array_equal(denoise(flat, sigma), flat)


@pytest.mark.parametrize(
    ("top", "peak"),
    [(1.2, 1), (12.75, 255), (408.0, 255), (6e4, 65535), (1, 255), (np.uint16(9), 65535)],
)
def test_the_default_peak(top, peak):
    clean = np.full((2, 2), top)
    assert psnr(clean, clean * 0.9) == pytest.approx(20 * np.log10(10 * peak / top))


def test_a_given_peak_lifts_the_refusal():
    assert psnr([[1.0]], [[256.0]], peak=255) == 0
