"""The LASSO and basis pursuit, against scikit-learn and a linear programme."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.linear_model import Lasso

from incidence import NoAnswerError
from incidence.sparse import (
    ConvergenceWarning,
    basis_pursuit,
    dct_dictionary,
    duality_gap,
    lasso,
    planted,
)

pytestmark = pytest.mark.filterwarnings("error")
METHODS = ["active-set", "fista", "ista"]


def objective(signals, atoms, codes, alpha):
    return np.sum((signals - codes @ atoms) ** 2, axis=1) / 2 + alpha * abs(codes).sum(axis=1)


def problem(seed, count):
    rng = np.random.default_rng(seed)
    dimension, n_atoms = int(rng.integers(3, 40)), int(rng.integers(2, 70))
    atoms = rng.standard_normal((n_atoms, dimension)) * rng.uniform(0.2, 3, (n_atoms, 1))
    return rng.standard_normal((count, dimension)), atoms


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(9))
def test_objective_equals_scikit_learns(method, seed):
    signals, atoms = problem(seed, count=[1, 2, 9][seed % 3])
    alpha = [3.0, 1.0, 0.3][seed // 3]
    peer = Lasso(alpha / atoms.shape[1], fit_intercept=False, tol=1e-12, max_iter=10**6)
    expected = np.atleast_2d(peer.fit(atoms.T, signals.T).coef_)
    codes = lasso(signals, atoms, alpha, method=method)
    assert_allclose(
        objective(signals, atoms, codes, alpha), objective(signals, atoms, expected, alpha), 1e-8
    )


def awkward_atoms(kind, rng):
    atoms = rng.standard_normal((40, 16))
    return {
        "repeated": np.vstack([atoms, -atoms, 2 * atoms[:5], np.zeros((2, 16))]),
        "nearly repeated": np.vstack([atoms, atoms + 1e-7 * rng.standard_normal(atoms.shape)]),
        "coherent": 1 + 0.01 * atoms,
        "low rank": atoms[:, :4] @ atoms[:4],
        "uneven": atoms * 10 ** rng.uniform(-3, 2, (40, 1)),
        "ties": rng.integers(-1, 2, (120, 16)).astype(float),
        "cosines": dct_dictionary((4, 4), 100),
    }[kind]


KINDS = ["repeated", "nearly repeated", "coherent", "low rank", "uneven", "ties", "cosines"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("alpha", [1.0, 1e-2, 1e-3])
def test_the_gap_closes_on_awkward_dictionaries(kind, alpha):
    rng = np.random.default_rng(1)
    atoms, signals = awkward_atoms(kind, rng), rng.integers(-3, 4, (100, 16)).astype(float)
    codes = lasso(signals, atoms, alpha)
    gaps = duality_gap(signals, atoms, codes, alpha)
    assert (gaps <= 2e-8 * objective(signals, atoms, codes, alpha)).all()


def test_the_gap_bounds_the_excess_of_any_code():
    signals, atoms = problem(3, 30)
    best = lasso(signals, atoms, 0.5)
    poor = best.toarray() * np.random.default_rng(0).uniform(0.8, 1.2, best.shape)
    excess = objective(signals, atoms, poor, 0.5) - objective(signals, atoms, best, 0.5)
    assert (excess > 0).all()
    assert (duality_gap(signals, atoms, poor, 0.5) >= excess).all()


@pytest.mark.parametrize("method", METHODS)
def test_exactly_the_unconverged_signals_are_reported(method):
    data = planted(12, 20, 50, 6)
    data.signals[::3] *= 1e-3
    with pytest.warns(ConvergenceWarning, match="8 signals") as caught:
        codes = lasso(data.signals, data.atoms, 0.05, method=method, max_iter=2)
    open_gaps = np.flatnonzero(duality_gap(data.signals, data.atoms, codes, 0.05) > 1e-8)
    assert_array_equal(caught[0].message.signals, open_gaps)


@pytest.mark.parametrize("method", METHODS)
def test_a_loose_gap_stops_early(method):
    data = planted(30, 20, 50, 6, snr=10)
    codes = lasso(data.signals, data.atoms, 0.05, method=method, rtol=0.2)
    gaps = duality_gap(data.signals, data.atoms, codes, 0.05)
    assert 0.01 < (gaps / objective(data.signals, data.atoms, codes, 0.05)).max() <= 0.2


def test_fista_converges_where_ista_has_not():
    data = planted(10, 20, 50, 6, snr=10)
    lasso(data.signals, data.atoms, 0.05, method="fista", max_iter=1000)
    with pytest.warns(ConvergenceWarning):
        lasso(data.signals, data.atoms, 0.05, method="ista", max_iter=1000)


def least_norm(signal, atoms):
    return linprog(np.ones(2 * len(atoms)), A_eq=np.vstack([atoms, -atoms]).T, b_eq=signal).fun


@pytest.mark.parametrize("kind", KINDS)
def test_basis_pursuit_equals_the_linear_programme(kind):
    rng = np.random.default_rng(2)
    atoms = awkward_atoms(kind, rng)
    weights = rng.standard_normal((60, len(atoms))) * (rng.random((60, len(atoms))) < 0.08)
    signals = weights @ atoms
    codes = basis_pursuit(signals, atoms)
    misses = np.linalg.norm(codes @ atoms - signals, axis=1)
    assert (misses <= 1e-9 * np.linalg.norm(signals, axis=1)).all()
    expected = [least_norm(signal, atoms) for signal in signals[:6]]
    assert_allclose(abs(codes).sum(axis=1)[:6], expected, rtol=1e-6)


def test_basis_pursuit_finds_planted_codes_and_nothing_else():
    data = planted(200, 40, 80, 4)
    data.codes.data[::4] *= 1e-4
    codes = basis_pursuit(data.codes @ data.atoms, data.atoms)
    assert_array_equal(codes.indices, data.codes.indices)
    assert_allclose(codes.data, data.codes.data, atol=1e-10)


def test_basis_pursuit_names_signals_outside_the_span():
    with pytest.raises(NoAnswerError, match=r"do not span 1 signal \(1,"):
        basis_pursuit([[1.0, 0, 0], [0, 0, 1]], np.eye(3)[:2])


def test_an_unreachable_gap_is_reported_not_looped_on():
    signals, atoms = problem(0, 5)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        codes = lasso(signals, atoms, 1e-30)
    assert caught
    assert_allclose(codes @ atoms, signals, atol=1e-9)


@pytest.mark.parametrize("width", [0.002, 0.01])
def test_basis_pursuit_separates_overlapping_peaks(width):
    atoms = np.exp(-((np.linspace(0, 1, 100) - np.linspace(0, 1, 200)[:, None]) ** 2) / width)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    assert basis_pursuit(atoms[100], atoms).indices.tolist() == [100]
    code = basis_pursuit(atoms[[40, 100, 160]].sum(axis=0), atoms)
    assert abs(code).sum() <= 3 + 1e-9
