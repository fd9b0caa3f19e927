"""OMP and matching pursuit, against scikit-learn and their definitions."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import orthogonal_mp

from incidence import InputError
from incidence.sparse import ConvergenceWarning, matching_pursuit, omp, planted, residual_norms


def problem(seed, count=20):
    rng = np.random.default_rng(seed)
    dimension, n_atoms = int(rng.integers(6, 45)), int(rng.integers(6, 90))
    atoms = rng.standard_normal((n_atoms, dimension))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    sparsity = int(rng.integers(1, min(atoms.shape)))
    return rng.standard_normal((count, dimension)), atoms, sparsity


@pytest.mark.parametrize("seed", range(25))
def test_codes_equal_scikit_learns(seed):
    # These counts take the sketch and the Gram matrix.
    signals, atoms, sparsity = problem(seed, count=[1, 2, 5, 37, 300][seed % 5])
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=sparsity).T
    codes = omp(signals, atoms, sparsity)
    codes.check_format()
    assert codes.has_canonical_format
    assert_allclose(codes.toarray(), np.atleast_2d(expected), atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_codes_within_a_tolerance_equal_scikit_learns(seed):
    data = planted(30, 10 + 3 * seed, 70, 5, snr=10, seed=seed)
    signals = data.signals[np.linalg.norm(data.signals, axis=1) > 0.5]
    expected = orthogonal_mp(data.atoms.T, signals.T, tol=0.5**2).T
    assert_allclose(omp(signals, data.atoms, tol=0.5).toarray(), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_order_recursive_steps_leave_the_least_residual(seed):
    signals, atoms, _ = problem(seed, count=[3, 100][seed % 2])
    codes = omp(signals, atoms, 4, order_recursive=True)
    for row, signal in enumerate(signals[:3]):
        support = []
        for _ in range(4):
            misses = {
                atom: np.linalg.lstsq(atoms[[*support, atom]].T, signal)[1][0]
                for atom in set(range(len(atoms))) - set(support)
            }
            support.append(min(misses, key=misses.get))
        assert codes[[row]].indices.tolist() == sorted(support)


@pytest.mark.parametrize("seed", range(5))
def test_matching_pursuit_follows_its_definition(seed):
    signals, atoms, _ = problem(seed, count=[1, 40][seed % 2])
    expected, residuals = np.zeros((len(signals), len(atoms))), signals.copy()
    rows = np.arange(len(signals))
    for _ in range(25):
        correlations = residuals @ atoms.T
        best = np.abs(correlations).argmax(axis=1)
        expected[rows, best] += correlations[rows, best]
        residuals = signals - expected @ atoms
    assert_allclose(matching_pursuit(signals, atoms, 25).toarray(), expected, atol=1e-10)


@pytest.mark.parametrize("coder", [omp, matching_pursuit])
@pytest.mark.parametrize("rtol", [0.3, 1e-6, 1e-12])
def test_the_residual_meets_its_bound(coder, rtol):
    data = planted(40, 12, 60, 3, snr=20)
    misses = residual_norms(data.signals, data.atoms, coder(data.signals, data.atoms, rtol=rtol))
    assert (misses <= 1.01 * rtol * np.linalg.norm(data.signals, axis=1)).all()


@pytest.mark.parametrize("coder", [omp, matching_pursuit])
def test_tol_is_a_norm_and_small_signals_have_empty_codes(coder):
    signals = [[0.0, 0.0], [0.3, 0.0], [0.0, 0.5], [0.6, 0.0], [3.0, 0.4]]
    expected = [[0, 0], [0, 0], [0, 0], [0.6, 0], [3, 0]]
    codes = coder(signals, np.eye(2), tol=0.5)
    assert codes.nnz == 2
    assert_allclose(codes.toarray(), expected)
    assert coder([0.0, 0.0], np.eye(2), 2).nnz == 0


def test_no_atom_is_taken_twice_or_in_vain():
    codes = omp([1.0, 0.0, 1.0], [[1, 0, 0], [0, 1, 0]], 2)
    assert (codes.indices.tolist(), codes.data.tolist()) == ([0], [pytest.approx(1)])


@pytest.mark.parametrize("recursive", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_exactly_sparse_signals_get_no_further_atoms(dtype, recursive):
    data = planted(200, 100, 150, 3)
    codes = omp(data.signals.astype(dtype), data.atoms, 10, order_recursive=recursive)
    assert codes.dtype == dtype
    assert_array_equal(codes.indices, data.codes.indices)
    assert_allclose(codes.data, data.codes.data, atol=1e-5)


@pytest.mark.parametrize("recursive", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_dependent_repeated_and_zero_atoms_give_the_projection(dtype, recursive):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.standard_normal((12, 5)))[0].T
    atoms = rng.standard_normal((30, 5)) @ basis
    atoms = np.vstack([np.zeros(12), atoms, -3 * atoms])
    signals = rng.standard_normal((300, 12))
    codes = omp(signals.astype(dtype), atoms, 12, order_recursive=recursive)
    assert np.diff(codes.indptr).max() == 5
    assert_allclose(codes @ atoms, signals @ basis.T @ basis, atol=1e4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("recursive", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_more_atoms_never_fit_worse_however_alike_they_are(dtype, recursive):
    rng = np.random.default_rng(0)
    bumps = np.exp(-100 * (np.linspace(0, 1, 60) - rng.random((120, 1))) ** 2)
    signals = rng.standard_normal((500, 60)).astype(dtype)
    few, many = (
        residual_norms(signals, bumps, omp(signals, bumps, most, order_recursive=recursive))
        for most in (20, 60)
    )
    assert (many <= 1.001 * few).all()


@pytest.mark.parametrize("coder", [omp, matching_pursuit])
def test_signals_that_cannot_reach_the_tolerance_are_reported(coder):
    with pytest.warns(ConvergenceWarning, match=r"1 signal \(1, counted") as caught:
        coder([[1.0, 2, 0], [1, 0, 1]], np.eye(3)[:2], tol=0.1)
    assert caught[0].message.signals.tolist() == [1]
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning):
        coder([1.0, 0, 1], np.eye(3)[:2], tol=0.1)


def test_single_codes_are_ordinary_and_separate_arrays():
    first, second = omp([1.0, 0], np.eye(2), 1), omp([0, 2.0], np.eye(2), 1)
    assert type(first) is csr_array
    first *= 3
    first.resize((1, 5))
    assert_array_equal(first.toarray(), [[3, 0, 0, 0, 0]])
    assert_array_equal((second + second).toarray(), [[0, 4]])


def test_codes_that_grow_from_chunk_to_chunk_are_all_kept():
    data = planted(30_000, 8, 12, 4)
    signals = data.signals * np.linspace(0, 3, 30_000)[:, np.newaxis] ** 3
    done = []
    codes = omp(signals, data.atoms, tol=1.0, progress=done.append)
    assert done == sorted(done)
    assert len(done) > 2
    assert done[-1] == 30_000
    assert (codes[::-1] != omp(signals[::-1], data.atoms, tol=1.0)).nnz == 0


def test_coding_does_not_import_scikit_learn():
    script = "import sys; from incidence.sparse import omp, lasso, denoise, planted; "
    subprocess.run(
        [sys.executable, "-c", script + "assert 'sklearn' not in sys.modules"], check=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+avx,+avx2,+fma"])
def test_other_processors_give_the_same_codes(features, tmp_path):
    if features and not (platform.machine() == "x86_64" and get_host_cpu_features().get("avx2")):
        pytest.skip("this processor has no AVX2")
    settings = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    folder = os.path.dirname(__file__)
    command = [sys.executable, "-m", "pytest", "-qk", "equal", "-p", "no:cacheprovider"]
    files = [__file__, os.path.join(folder, "test_convex.py")]
    subprocess.run([*command, *files], env=os.environ | settings, check=True)


def in_a_batch(signals, *arguments, **options):
    """The codes that the signals get among so many that the Gram matrix is used."""
    return omp(np.tile(signals, (600, 1)), *arguments, **options)[: len(signals)].toarray()


@pytest.mark.parametrize("recursive", [False, True])
@pytest.mark.parametrize("length", [5, 64, 77])
def test_one_signal_gets_the_code_it_gets_in_a_batch(length, recursive):
    data = planted(6, length, 301, 3, snr=10)
    atoms = data.atoms * np.logspace(-3, 3, 301)[:, None]
    atoms[200] = atoms[7]
    signals = np.vstack([data.signals, atoms[7], atoms[0] + 1e-6 * atoms[300], 0 * atoms[0]])
    zero_atom, tiny_atoms = atoms * (np.arange(301) != 5)[:, None], atoms * 1e-170
    for rows, sparsity in (atoms, 1), (atoms, 4), (zero_atom, 2), (tiny_atoms, 2):
        batch = in_a_batch(signals, rows, sparsity, order_recursive=recursive)
        for signal, expected in zip(signals, batch, strict=True):
            code = omp(signal, rows, sparsity, order_recursive=recursive)
            assert_array_equal(code.indices, np.flatnonzero(expected))
            assert_allclose(code.toarray()[0], expected)
    atoms[300, -1] = np.nan
    with pytest.raises(InputError, match="atom 300"):
        omp(signals[0], atoms, 1)


@pytest.mark.parametrize("recursive", [False, True])
def test_a_small_batch_gets_the_very_codes_of_a_large_one(recursive):
    data = planted(10_000, 21, 50, 3, snr=20)
    atoms = data.atoms * np.arange(50)[:, None]
    small, large = (
        omp(data.signals[:count], atoms, 5, tol=0.2, order_recursive=recursive)[:70].toarray()
        for count in (70, 10_000)
    )
    assert_array_equal(small, large)


@pytest.mark.slow
@pytest.mark.parametrize("recursive", [False, True])
def test_the_sketch_works_in_float32(recursive):
    data = planted(5, 100, 150, 3)
    codes = omp(np.float32(data.signals), np.float32(data.atoms), 10, order_recursive=recursive)
    assert codes.dtype == np.float32
    assert_array_equal(codes.indices, data.codes.indices)
    assert_allclose(codes.data, data.codes.data, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_atoms_that_the_sketch_cannot_tell_apart_are_told_apart(seed):
    rng = np.random.default_rng(seed)
    signal, atoms = rng.standard_normal(70), np.sign(rng.standard_normal(70))
    atoms = atoms + 1e-5 * rng.standard_normal((203, 70))
    cosines = abs(atoms @ signal) / np.linalg.norm(atoms, axis=1)
    assert omp(signal, atoms, 1).indices.tolist() == [cosines.argmax()]


@pytest.mark.parametrize("scale", [1e-25, 1e25])
@pytest.mark.parametrize("count", [1, 2])
def test_float32_signals_with_atoms_past_the_range_of_float32(scale, count):
    signals = np.array([[3 * scale, 4 * scale]] * count, np.float32)
    codes = omp(signals, np.eye(2) * scale**2, 2)
    assert_allclose(codes.toarray(), [[3 / scale, 4 / scale]] * count, rtol=1e-6)


def test_a_count_past_the_machines_integers_is_refused():
    with pytest.raises(InputError, match="steps must be less than"):
        matching_pursuit([1.0], [[1.0]], 10**30)
