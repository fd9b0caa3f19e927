from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from incidence import InputError, LimitError, NoAnswerError
from incidence.dictionary import (
    balanced_supports,
    gpca,
    polish,
    ransac,
    recovery_error,
    signals_on,
    spanning_set,
    subspace_dictionary,
)


def arrangement(d, dimensions, each, noise=0.0, outliers=0, seed=0):
    rng = np.random.default_rng(seed)
    bases = [np.linalg.qr(rng.standard_normal((d, s)))[0].T for s in dimensions]
    X = np.vstack([rng.standard_normal((each, len(basis))) @ basis for basis in bases])
    X = np.vstack([X + noise * rng.standard_normal(X.shape), rng.standard_normal((outliers, d))])
    return X, bases


def worst_angle(bases, found):
    assert sorted(map(len, found.bases)) == sorted(map(len, bases))
    return max(
        min(subspace_angles(basis.T, b.T).max() for b in found.bases if len(b) == len(basis))
        for basis in bases
    )


@pytest.mark.parametrize(("d", "s", "k"), [(2, 1, 5), (3, 2, 6), (5, 4, 3), (10, 3, 12)])
def test_ransac_on_exact_data_with_outliers(d, s, k):
    X, bases = arrangement(d, [s] * k, 25, outliers=60)
    found = ransac(X, s)
    assert worst_angle(bases, found) < 1e-10
    assert np.flatnonzero(found.outliers).tolist() == list(range(25 * k, len(X)))
    assert found.noise == 0


@pytest.mark.parametrize(("d", "dimensions"), [(3, [2] * 3), (10, [3] * 8), (8, [1, 2, 2, 3])])
def test_ransac_estimates_the_noise(d, dimensions):
    X, bases = arrangement(d, dimensions, 100, noise=0.003, outliers=80)
    found = ransac(X, max(dimensions), min_dimension=1)
    assert worst_angle(bases, found) < 0.005
    assert found.noise == pytest.approx(0.003, rel=0.3)


@pytest.mark.parametrize("seed", [4, 7])
def test_a_few_close_points_do_not_pass_for_the_noise_of_a_plane(seed):
    rng = np.random.default_rng(seed)
    supports = balanced_supports(6, 4, 2, seed).repeat(30, axis=0)
    X = signals_on(rng.standard_normal((6, 3)), supports, seed)
    assert ransac(X + rng.normal(0, 0.01, X.shape), 2).noise == pytest.approx(0.01, rel=0.4)


@pytest.mark.parametrize("seed", [0, 4, 8, 12, 20])
def test_neighbouring_planes_do_not_pass_for_noise(seed):
    rng = np.random.default_rng([seed, 77])
    bases = rng.standard_normal((3, 2, 3))
    X = np.vstack(rng.standard_normal((3, 100, 2)) @ bases) / np.sqrt(2)
    found = ransac(np.vstack([X + rng.normal(0, 0.01, X.shape), rng.standard_normal((50, 3))]), 2)
    assert worst_angle(bases, found) < 0.1
    assert found.noise == pytest.approx(0.01, rel=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_planes_that_one_band_would_hold_are_told_apart(seed):
    rng = np.random.default_rng(seed)
    tilt, fan = [[1, 0, 0], [0, 1, 0.13]], [[0, 0.5, 1], [0.3, 0.5, 1]]
    bases = np.array([np.eye(3)[:2], tilt, fan, [[1, 0, 0.5], [0, 0.3, -1]]])
    X = np.vstack(rng.standard_normal((4, 150, 2)) @ bases)
    X += X.std() * 10 ** (-30 / 20) * rng.standard_normal(X.shape)
    assert worst_angle(bases, ransac(X, 2)) < 0.05
    assert len(ransac(X, 2, n_subspaces=3)) == 3


def test_noise_that_grows_with_the_signal_splits_no_plane():
    X, bases = arrangement(3, [2, 2], 500)
    X += np.random.default_rng(1).normal(0, 0.01, X.shape) * np.linalg.norm(X, axis=1)[:, None]
    assert worst_angle(bases, ransac(X, 2)) < 0.01


@pytest.mark.parametrize(("d", "decimals"), [(3, 1), (3, 2), (5, 1)])
def test_rounding_is_noise_but_whole_numbers_may_be_exact(d, decimals):
    X, bases = arrangement(d, [2] * 3, 300)
    found = ransac(X.round(decimals), 2)
    assert worst_angle(bases, found) < 10.0**-decimals
    assert found.noise == pytest.approx(10.0**-decimals / 12**0.5, rel=0.2)
    rng = np.random.default_rng(decimals)
    bases = rng.integers(-9, 10, (3, 2, d))
    found = ransac(np.vstack(rng.integers(-20, 21, (3, 60, 2)) @ bases), 2)
    assert (found.noise, worst_angle(bases, found)) == pytest.approx((0, 0))


@pytest.mark.parametrize(("d", "s"), [(2, 1), (3, 2), (10, 3)])
def test_ransac_finds_nothing_in_generic_points_even_if_repeated(d, s):
    X = np.random.default_rng(0).standard_normal((200, d))
    found = ransac(np.vstack([X, X, X, 0 * X]), s, min_dimension=1)
    assert len(found) == 0
    assert found.outliers.all()


def test_ransac_keeps_the_fullest():
    X, bases = arrangement(5, [2] * 3, 30)
    assert worst_angle(bases[1:], ransac(X[15:], 2, n_subspaces=2)) < 1e-10


@pytest.mark.parametrize(("d", "s", "k"), [(3, 2, 1), (3, 2, 5), (3, 1, 6), (10, 3, 4), (6, 5, 3)])
def test_gpca_finds_the_number_of_subspaces(d, s, k):
    X, bases = arrangement(d, [s] * k, 40)
    assert worst_angle(bases, gpca(X, s)) < 1e-9


def test_gpca_with_noise_and_past_its_limits():
    X, bases = arrangement(6, [2] * 3, 100, noise=0.01)
    found = gpca(X, 2, n_subspaces=3)
    assert worst_angle(bases, found) < 0.01
    assert found.noise == pytest.approx(0.01, rel=0.2)
    with pytest.raises(NoAnswerError, match="give n_subspaces"):
        gpca(X[::5], 2)
    with pytest.raises(LimitError, match="ransac"):
        gpca(X, 5, n_subspaces=10)
    with pytest.raises(NoAnswerError, match="needs 9 signals"):
        gpca(X[:5], 2, n_subspaces=3)


def spanned(atoms, supports, rng):
    subspaces = [rng.standard_normal((len(e) + 1, len(e))) @ atoms[list(e)] for e in supports]
    found = spanning_set(subspaces)
    for support, given in zip(found.supports, supports, strict=True):
        assert len(support) == len(given)
        assert subspace_angles(found.atoms[list(support)].T, atoms[list(given)].T).max() < 1e-7
    return found


@pytest.mark.parametrize("seed", range(20))
def test_the_spanning_set_of_a_frame_has_the_planted_size(seed):
    rng = np.random.default_rng(seed)
    supports = [rng.choice(12, rng.integers(1, 5), False) for _ in range(rng.integers(1, 15))]
    found = spanned(rng.standard_normal((12, 8)), supports, rng)
    assert len(found.atoms) == len(np.unique(np.concatenate(supports)))
    assert found.smallest


def test_lines_in_the_plane_meet_by_chance():
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((5, 3))
    found = spanned(atoms, list(combinations(range(5), 2)), rng)
    assert len(found.atoms) == 5
    assert recovery_error(atoms, found.atoms).max() < 1e-9
    assert found.smallest is None


@pytest.mark.parametrize(
    ("subspaces", "cause"),
    [([], "no subspaces"), ([np.eye(2), np.eye(3)], "one length"), ([[[0, 0]]], "zero vectors")],
)
def test_bad_subspaces(subspaces, cause):
    with pytest.raises(InputError, match=cause):
        spanning_set(subspaces)


def dense_data(each=25, seed=0):
    atoms = np.random.default_rng(seed).standard_normal((16, 12))
    supports = balanced_supports(16, 32, 3, seed).repeat(each, axis=0)
    return atoms, signals_on(atoms, supports, seed), np.arange(32).repeat(each)


@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_the_pipeline_on_clean_data(scale):
    atoms, X, _ = dense_data()
    # One signal on a support of its own, which no search could find, and a zero.
    found = subspace_dictionary(scale * np.vstack([X, atoms[0] + atoms[9], 0 * X[0]]), 3)
    assert found.n_atoms == 16
    assert recovery_error(atoms, found.atoms).max() < 1e-10
    assert found.exact
    assert found.locally_unique
    assert not found.outliers.any()


@pytest.mark.parametrize("partitioned", [False, True])
def test_the_pipeline_with_noise_and_outliers(partitioned):
    atoms, X, labels = dense_data()
    rng = np.random.default_rng(1)
    X = X + 0.01 * X.std() * rng.standard_normal(X.shape)
    X = np.vstack([X, X.std() * rng.standard_normal((200, 12))])
    labels = np.append(labels, [-1] * 200) if partitioned else None
    found = subspace_dictionary(X, 3, labels=labels)
    assert found.n_atoms == 16
    assert recovery_error(atoms, found.atoms).max() < 0.01
    assert np.flatnonzero(found.outliers).tolist() == list(range(800, 1000))
    assert found.system.n_pins == 800


def test_the_sparsity_rises_only_as_far_as_needed():
    atoms = np.random.default_rng(0).standard_normal((6, 9))
    supports = [(0,), (0, 1), (1, 2), (2, 3, 4), (3, 5), (4, 5)]
    found = subspace_dictionary(signals_on(atoms, supports * 12), 5)
    assert sorted(map(len, found.arrangement.bases)) == [1, 2, 2, 2, 2, 3]
    assert recovery_error(atoms, found.atoms).max() < 1e-10


def test_the_sparsity_rises_when_there_are_too_many_atoms():
    rng = np.random.default_rng(0)
    lines = arrangement(5, [2, 2], 6)[0]
    X = lines.repeat(5, axis=0) * rng.standard_normal((60, 1))
    assert subspace_dictionary(X, 1).n_atoms == 12
    assert subspace_dictionary(X, 2, n_atoms=4).n_atoms == 4
    with pytest.raises(NoAnswerError, match="has 4 atoms, not 3"):
        subspace_dictionary(X, 2, n_atoms=3)


def test_partitioned_data_needs_only_s_signals_in_a_class():
    atoms, X, labels = dense_data(each=3)
    names = [f"class {label}" for label in labels]
    X = np.vstack([X, atoms[1] + atoms[2] - atoms[7]])
    found = subspace_dictionary(X, 3, labels=[*names, "small"])
    assert found.n_atoms == 16
    assert recovery_error(atoms, found.atoms).max() < 1e-10
    X[-1] = np.arange(12)
    assert subspace_dictionary(X, 3, labels=[*names, -1]).outliers[-1]
    assert subspace_dictionary(X, 3, labels=np.append(labels, -1.0)[:, None]).n_atoms == 16
    with pytest.raises(InputError, match=r"class of signal \d+ .* far from every"):
        subspace_dictionary(dense_data()[1], 3, labels=np.r_[1, dense_data()[2][1:]])
    with pytest.raises(InputError, match="NaN"):
        subspace_dictionary(X, 3, labels=[*names, np.nan])
    found = subspace_dictionary(X, 3, labels=[*names, "small"])
    assert (found.n_atoms, found.exact, found.outliers.any()) == (17, True, False)


def test_the_pipeline_says_when_it_cannot_start():
    X = dense_data()[1]
    with pytest.raises(NoAnswerError, match="higher sparsity"):
        subspace_dictionary(X, 2)
    with pytest.raises(InputError, match="one label for each"):
        subspace_dictionary(X, 3, labels=[1, 2])
    with pytest.raises(InputError, match="noise"):
        subspace_dictionary(X, 3, noise=-1)


def blurred(X, digits, rounds):
    noise = np.random.default_rng(digits).normal(0, 3 * 10.0 ** -(digits + 1), X.shape)
    return X.round(digits) if rounds else X + noise


@pytest.mark.parametrize("rounds", [True, False])
@pytest.mark.parametrize("digits", range(5, 13))
@pytest.mark.parametrize(("d", "s"), [(3, 2), (4, 2), (20, 3)])
def test_errors_near_the_tolerance_are_noise(d, s, digits, rounds):
    X, bases = arrangement(d, [s] * 4, 100)
    found = ransac(blurred(X, digits, rounds), s)
    assert worst_angle(bases, found) < 10.0 ** (1 - digits)
    assert not found.outliers.any()


@pytest.mark.parametrize("digits", [8, 9, 10])
def test_errors_near_the_tolerance_make_no_outliers_and_no_subspaces(digits):
    atoms = np.random.default_rng(3).normal(size=(12, 20))
    X = blurred(signals_on(atoms, balanced_supports(12, 24, 3).repeat(20, 0)), digits, False)
    assert not polish(X, atoms, 3).outliers.any()
    assert len(gpca(arrangement(3, [2] * 3, 40)[0].round(digits + 1), 2)) == 3


@pytest.mark.parametrize(("noise", "outliers"), [(0, 0), (1e-3, 0), (1e-2, 0), (1e-3, 4)])
def test_one_subspace_of_high_dimension(noise, outliers):
    X, bases = arrangement(50, [48], 200, noise, outliers)
    found = ransac(X, 48)
    assert worst_angle(bases, found) < 1e-10 + 3 * noise
    assert (found.noise, found.outliers.sum()) == (pytest.approx(noise, rel=0.15), outliers)


@pytest.mark.parametrize("style", ["%.6f", "%.7f", "%.8f", "%.5g", "%g", "%.7e", "float32"])
def test_signals_that_were_saved_as_text(style):
    atoms = np.random.default_rng(3).normal(size=(5, 3))
    X = signals_on(atoms, balanced_supports(5, 10, 2).repeat(60, 0))
    text = X.astype(style).astype(str) if style == "float32" else np.char.mod(style, X)
    found = subspace_dictionary(text.astype(float), 2)
    assert (len(found.arrangement), found.n_atoms, found.outliers.sum()) == (8, 5, 0)
