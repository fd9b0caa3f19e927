import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from incidence import InputError
from incidence.dictionary import (
    balanced_supports,
    fitted_dictionary,
    identifiability,
    polish,
    recovery_error,
    signals_on,
)
from incidence.sparse import KSVD, planted, residual_norms


def atoms_of(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


@pytest.mark.parametrize("seed", range(5))
def test_recovery_from_a_quarter_more_than_the_bound(seed):
    atoms, supports = atoms_of(50, 20, seed), balanced_supports(50, 70, 3, seed)
    found = fitted_dictionary(signals_on(atoms, supports, seed), supports)
    assert found.exact
    assert found.locally_unique
    assert recovery_error(atoms, found.atoms).max() < 1e-10


def test_below_the_bound_the_fit_is_exact_but_not_unique():
    atoms, supports = atoms_of(50, 20), balanced_supports(50, 50, 3)
    found = fitted_dictionary(signals_on(atoms, supports), supports)
    assert found.exact
    assert found.locally_unique is False
    assert "not locally unique" in str(found)


def test_mixed_sizes_empty_and_full_supports_and_an_unused_atom():
    atoms = atoms_of(8, 5)
    supports = [(0,), (), (0, 1, 2, 3, 4, 5), *combinations(range(7), 2), (1, 2, 3), (2, 3, 4, 6)]
    X = signals_on(atoms, supports)
    found = fitted_dictionary(X, supports, n_atoms=8)
    assert found.codes @ found.atoms == pytest.approx(X)
    assert found.loose_atoms == (7,)
    assert found.system.n_pins == len(supports) - 2
    assert [tuple(row) for row in found.codes.tolil().rows] == supports


def test_every_form_of_supports_gives_the_same_answer():
    data = planted(60, 6, 10, 2)
    numbers, dense = data.codes.indices.reshape(-1, 2), data.codes.toarray()
    forms = [numbers, numbers.tolist(), map(set, numbers), dense, dense != 0, dense.tolist()]
    cells = np.empty((60, 1), object)
    cells[:, 0] = list(numbers[:, None] * 1.0)
    floats = numbers.astype(float)
    forms += [floats, floats.tolist(), np.c_[floats, [np.nan] * 60], np.c_[numbers, [-1] * 60]]
    forms += [cells, np.sign(dense), np.ceil(abs(3 * dense))]
    expected = fitted_dictionary(data.signals, data.codes).atoms
    for form in forms:
        assert np.array_equal(fitted_dictionary(data.signals, form).atoms, expected)


@pytest.mark.parametrize("dtype", [float, np.uint8])
@pytest.mark.parametrize("sizes", [(3,), (2, 3), (1, 1, 3)])
def test_atoms_counted_from_one_and_padded_with_zeros(dtype, sizes):
    table = balanced_supports(12, 60, 3) + 1
    table[np.arange(3) >= np.resize(sizes, 60)[:, None]] = 0
    supports = [(row[row > 0] - 1).tolist() for row in table]
    X = signals_on(atoms_of(12, 8), supports)
    found = fitted_dictionary(X, table.astype(dtype), n_atoms=12)
    assert found.codes.tolil().rows.tolist() == supports
    with pytest.raises(InputError, match="--atoms 12 if they are all of 1 to 12"):
        fitted_dictionary(X, table.astype(dtype))


def test_atom_numbers_do_not_pass_for_codes():
    for atoms in 8, atoms_of(12, 8):
        with pytest.raises(InputError, match="look like rows of atom numbers"):
            identifiability(atoms, balanced_supports(12, 60, 3) * 1.0)


def test_small_blocks_are_solved_along_the_plan():
    rng = np.random.default_rng(0)
    supports = [(0,), (1,)] + [(v, u) for v in range(2, 60) for u in rng.choice(v, 2, False)]
    atoms = atoms_of(60, 3)
    found = fitted_dictionary(signals_on(atoms, supports), supports)
    assert (found.method, found.exact, found.locally_unique) == ("plan", True, True)
    assert recovery_error(atoms, found.atoms).max() < 1e-8


def test_many_atoms_on_random_parents_are_placed_in_turn():
    rng = np.random.default_rng(0)
    supports = [(0,), (1,), (2,)]
    for v in range(3, 1100):
        parents = rng.choice(v, 3, False)
        supports += [(v, parents[0]), (v, *parents[1:])]
    atoms = atoms_of(1100, 5)
    found = fitted_dictionary(signals_on(atoms, supports), supports)
    assert (found.exact, found.tries) == (True, 1)
    assert recovery_error(atoms, found.atoms).max() < 1e-7


def test_an_ill_conditioned_plan_is_not_called_unique():
    supports = [(0,), (1,)] + [(v, v - back) for v in range(2, 100) for back in (1, 2)]
    found = fitted_dictionary(signals_on(atoms_of(100, 3), supports), supports)
    assert (found.method, found.exact) == ("least squares", True)
    assert not found.locally_unique


@pytest.mark.parametrize(("d", "n", "s"), [(3, 6, 2), (12, 20, 3)])
def test_noisy_data_gets_a_stationary_fit_no_worse_than_the_truth(d, n, s):
    data = planted(300, d, n, s, snr=35)
    found = fitted_dictionary(data.signals, data.codes)
    rest = data.signals - found.codes @ found.atoms
    assert abs(found.codes.T @ rest).max() < 1e-4
    assert np.linalg.norm(rest) < np.linalg.norm(data.signals - data.codes @ data.atoms)
    assert found.rmse == pytest.approx(np.sqrt(np.mean(rest**2)))
    assert (found.exact, found.converged, found.locally_unique) == (False, True, True)
    assert recovery_error(data.atoms, found.atoms).max() < 0.05


def test_a_system_with_no_realization_is_never_called_exact():
    # It passes Theorem 12, yet generic pins have no realization.
    edges = list(nx.from_graph6_bytes(b"E?~w").edges)
    found = fitted_dictionary(atoms_of(len(edges), 4), edges)
    assert not found.exact
    assert "NOT exact" in str(found)


def test_special_coefficients_leave_an_atom_loose():
    atoms = np.eye(3)
    supports = [(0,), (1,), (0, 2), (0, 2), (1, 2)]
    X = signals_on(atoms, supports)
    assert fitted_dictionary(X, supports).locally_unique
    X[-1] = atoms[1]
    assert fitted_dictionary(X, supports).loose_atoms == (2,)


@pytest.mark.parametrize("scale", [1e-200, 1e200, np.logspace(-30, 30, 80)[:, None], np.float32(1)])
def test_scale_and_precision_do_not_matter(scale):
    atoms, supports = atoms_of(12, 6), balanced_supports(12, 80, 2)
    X = signals_on(atoms, supports).astype(np.result_type(scale)) * scale
    found = pickle.loads(pickle.dumps(fitted_dictionary(X, supports)))
    assert found.exact
    assert recovery_error(atoms, found.atoms).max() < 1e-6


@pytest.mark.parametrize(
    ("supports", "options", "cause"),
    [
        ([(0, 1)], {}, "1 support for 2 signals"),
        (np.ones((3, 2)), {}, "transpose"),
        (np.array([[0.0, 3, 4], [5, 0, 6]]), {}, "codes or atom numbers"),
        ([(0, 0), (0, 1)], {}, "support 0 .* repeats"),
        ([(0, -1), (0, 1)], {}, "counted from 0"),
        ([("a", "b"), ("a",)], {}, "whole numbers"),
        ([0, 1], {}, "must list"),
        ([(), ()], {}, "every support is empty"),
        ([(0, 5), (0, 1)], {"n_atoms": 3}, "atom 5"),
        ([(0, 10**12), (0, 1)], {}, "limit"),
        (np.eye(2), {"n_atoms": 3}, "2 columns for 3 atoms"),
        (np.eye(2), {"start": np.eye(2)}, "do not match"),
        (np.eye(2), {"tries": 0}, "tries"),
        (np.eye(2), {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_input(supports, options, cause):
    with pytest.raises(InputError, match=cause):
        fitted_dictionary(np.ones((2, 3)), supports, **options)


@pytest.mark.parametrize("seed", range(2))
def test_the_polish_finishes_ksvd_on_clean_data(seed):
    data = planted(1500, 20, 50, 3, seed=seed)
    rough = KSVD(50, 3, random_state=seed).fit(data.signals).components_
    found = polish(data.signals, rough, 3)
    assert recovery_error(data.atoms, found.atoms).max() < 1e-10
    assert recovery_error(data.atoms, rough).max() > 1e-10
    assert found.exact
    assert np.array_equal(found.outliers, found.residuals > 1e-9)
    assert found.outliers.mean() < 0.01


def test_the_polish_lowers_the_error_on_noisy_data():
    data = planted(600, 10, 20, 2, snr=20)
    learner = KSVD(20, 2, max_iter=5, random_state=0).fit(data.signals)
    before = residual_norms(data.signals, learner.components_, learner.transform(data.signals))
    found = polish(data.signals, learner.components_, 2)
    assert found.rmse < np.sqrt(np.mean(before**2) / 10)
    assert not found.exact
    assert found.outliers.mean() <= 0.03


@pytest.mark.parametrize("snr", [50, 35])
def test_under_noise_the_polish_is_as_good_as_the_true_supports(snr):
    data = planted(1500, 20, 50, 3, snr=snr, seed=1)
    rough = KSVD(50, 3, max_iter=50, random_state=1).fit(data.signals).components_
    best = fitted_dictionary(data.signals, data.codes, start=data.atoms, tries=1)
    found = polish(data.signals, rough, 3)
    errors = [recovery_error(data.atoms, each.atoms).max() for each in (found, best)]
    assert errors[0] < 1.5 * errors[1]


def test_the_units_of_the_columns_do_not_spoil_the_polish():
    data, units = planted(1500, 20, 50, 3), np.logspace(0, 6, 20)
    rough = data.atoms + 0.003 * atoms_of(50, 20, 1)
    found = polish(data.signals * units, rough * units, 3)
    assert found.exact
    assert recovery_error(data.atoms, found.atoms / units).max() < 1e-10


@pytest.mark.parametrize("form", ["rounded", "scaled"])
def test_wrong_supports_do_not_spoil_the_polish(form):
    atoms, rng = atoms_of(12, 8), np.random.default_rng(1)
    X = signals_on(atoms, balanced_supports(12, 24, 3).repeat(15, axis=0))
    X = X.round(6) if form == "rounded" else X * 10 ** rng.uniform(-6, 6, (len(X), 1))
    found = polish(X, atoms + 1e-3 * rng.standard_normal(atoms.shape), 3)
    assert recovery_error(atoms, found.atoms).max() < 1e-6
    assert found.exact == (form == "scaled")
    assert not found.outliers.any()


@pytest.mark.parametrize("snr", [None, 40])
def test_the_outliers_are_those_that_were_planted(snr):
    # Plain pursuit gets 5% of these supports wrong.
    data = planted(1000, 16, 40, 4, snr=snr, seed=1)
    X = np.vstack([atoms_of(10, 16, 2), data.signals])
    found = polish(X, data.atoms + 0.003 * atoms_of(40, 16, 3), 4)
    assert np.flatnonzero(found.outliers).tolist() == list(range(10))


def test_the_polish_finds_a_missing_atom():
    data = planted(600, 12, 20, 2)
    found = polish(data.signals, data.atoms[[1, *range(1, 20)]], 2)
    assert recovery_error(data.atoms, found.atoms).max() < 1e-10
    assert found.exact
    assert not found.outliers.any()


@pytest.mark.parametrize("seed", [0, 27])
def test_the_polish_goes_on_while_new_supports_pay(seed):
    data = planted(400, 10, 15, 3, seed=seed)
    found = polish(data.signals, KSVD(15, 3, random_state=0).fit(data.signals).components_, 3)
    assert found.exact
    assert recovery_error(data.atoms, found.atoms).max() < 1e-10
