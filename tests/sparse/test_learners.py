"""K-SVD, MOD and mini-batch learning."""

import multiprocessing
import pickle
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, orthogonal_mp
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from incidence import InputError
from incidence.sparse import (
    KSVD,
    MOD,
    MiniBatchLearner,
    atoms_recovered,
    coherence,
    dct_dictionary,
    omp,
    planted,
)

DATA = planted(400, 10, 16, 2, snr=25)
LEARNERS = {
    "ksvd": KSVD,
    "exact": partial(KSVD, update="exact"),
    "mod": MOD,
    "minibatch": partial(MiniBatchLearner, batch_size=200),
}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=LEARNERS)
def make(request):
    settings = {"n_components": 16, "sparsity": 2, "max_iter": 10, "random_state": 0}
    return partial(LEARNERS[request.param], **settings)


def peer_codes(atoms):
    return orthogonal_mp(atoms.T, DATA.signals.T, n_nonzero_coefs=2).T


def test_textbook_ksvd_follows_its_definition():
    atoms = planted(1, 10, 16, 1, seed=5).atoms
    learner = KSVD(sparsity=2, max_iter=2, update="exact", renewal="none", init=atoms)
    learner.fit(DATA.signals)
    for error in learner.errors_:
        codes = peer_codes(atoms)
        for atom in range(16):
            users = np.flatnonzero(codes[:, atom])
            codes[users, atom] = 0
            left, values, right = np.linalg.svd(DATA.signals[users] - codes[users] @ atoms)
            atoms[atom], codes[users, atom] = right[0], values[0] * left[:, 0]
        assert error == pytest.approx(np.sqrt(np.mean((DATA.signals - codes @ atoms) ** 2)))
    assert_allclose(np.abs(np.sum(learner.components_ * atoms, axis=1)), 1)


def test_a_large_mean_costs_only_one_atom(make):
    shifted = DATA.signals + 100
    learner = make(n_components=17, sparsity=3, max_iter=30).fit(shifted)
    residuals = shifted - learner.inverse_transform(learner.transform(shifted))
    assert residuals.std() < 0.08


def test_a_loud_atom_does_not_make_the_others_look_forgotten():
    signals = np.column_stack([DATA.signals, np.full(400, 1e5)])
    start = np.vstack([np.eye(11)[-1], np.pad(DATA.atoms, [(0, 0), (0, 1)])])
    learner = MiniBatchLearner(sparsity=3, init=start, max_iter=12, random_state=0).fit(signals)
    assert atoms_recovered(start, learner.components_) == 17


def test_mod_is_the_pseudoinverse():
    start = planted(1, 10, 16, 1, seed=5).atoms
    codes = peer_codes(start)
    atoms = np.linalg.pinv(codes) @ DATA.signals
    learner = MOD(sparsity=2, max_iter=1, init=start).fit(DATA.signals)
    assert_allclose(learner.components_, atoms / np.linalg.norm(atoms, axis=1)[:, None], atol=1e-8)
    assert learner.errors_[0] == pytest.approx(np.std(DATA.signals - codes @ atoms), rel=1e-3)


def test_planted_atoms_are_recovered(make):
    learner = make(max_iter=40).fit(DATA.signals)
    assert atoms_recovered(DATA.atoms, learner.components_) == 16
    assert len(learner.errors_) == learner.n_iter_ == 40
    assert learner.errors_[-1] < learner.errors_[0] / 2
    assert learner.score(DATA.signals) > 0.98


@pytest.mark.slow
@pytest.mark.parametrize("snr", [10, 20, 30, None])
def test_the_standard_recovery_experiment(snr):
    found = []
    for seed in range(20):
        data = planted(1500, 20, 50, 3, snr=snr, seed=seed)
        learner = KSVD(50, 3, random_state=seed).fit(data.signals)
        found.append(atoms_recovered(data.atoms, learner.components_))
    assert np.mean(found) >= 49.5


def test_dead_and_duplicate_atoms_are_replaced(make):
    signals = np.pad(DATA.signals, ((0, 0), (0, 1)))
    start = np.pad(DATA.atoms, ((0, 0), (0, 1)))
    start[0], start[1] = np.eye(11)[10], start[2]
    assert make(init=start, renewal="none").fit(signals).components_[0, 10] == 1
    atoms = make(init=start, renewal="replace", max_iter=20).fit(signals).components_
    assert np.abs(atoms[:, 10]).max() < 1e-6
    assert coherence(atoms) < 0.99


def test_splitting_escapes_a_minimum_that_replacing_does_not():
    data = planted(1500, 20, 50, 3, snr=20)
    found = {
        renewal: KSVD(50, 3, max_iter=50, renewal=renewal, random_state=0).fit(data.signals)
        for renewal in ("replace", "split-merge")
    }
    assert atoms_recovered(data.atoms, found["replace"].components_) < 49
    assert atoms_recovered(data.atoms, found["split-merge"].components_) == 50


def test_splitting_does_not_go_round_in_circles():
    waves = dct_dictionary((8, 8), 64)
    noise = 0.02 * np.random.default_rng(0).normal(size=(4000, 64))
    signals = planted(4000, 64, 64, 3).codes @ waves + noise
    assert KSVD(64, 3, max_iter=25, random_state=0).fit(signals).errors_[-1] < 0.021


def test_only_the_seed_matters(make, tmp_path):
    expected = make().fit(DATA.signals).components_
    np.save(tmp_path / "x.npy", np.asfortranarray(DATA.signals))
    assert_array_equal(make().fit(np.load(tmp_path / "x.npy", mmap_mode="r")).components_, expected)
    for scale in 1e-200, 3e200:
        assert_allclose(make().fit(scale * DATA.signals).components_, expected, atol=1e-7)
    assert not np.allclose(make(random_state=1).fit(DATA.signals).components_, expected)


def test_a_failed_fit_leaves_no_former_atoms(make):
    learner = make(max_iter=1).fit(DATA.signals)
    with pytest.raises(InputError, match="NaN"):
        learner.fit(np.full((5, 7), np.nan))
    with pytest.raises(NotFittedError):
        learner.transform(DATA.signals)


@pytest.mark.parametrize("change", [{"n_components": 20}, {"renewal": "all"}, {"callback": 3}])
def test_settings_are_checked_at_every_partial_fit(change):
    learner = MiniBatchLearner(16, 2, random_state=0).partial_fit(DATA.signals)
    with pytest.raises(InputError, match=next(iter(change))):
        learner.set_params(**change).partial_fit(DATA.signals)


def test_threads_do_not_matter(make):
    signals = planted(9000, 10, 16, 2, snr=25).signals
    found = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            found.append(make(max_iter=2).fit(signals).components_)
    assert_array_equal(*found)


def test_concurrent_fits_agree_and_leave_the_threads_of_blas_alone():
    def fit(_):
        return KSVD(16, 2, max_iter=10, random_state=0).fit(DATA.signals).components_

    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for atoms in pool.map(fit, range(8)):
            assert_array_equal(atoms, fit(0))
        assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_codes_on_threads_of_its_own():
    signals = np.tile(DATA.signals, (50, 1))
    expected = omp(signals, DATA.atoms, 2, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(omp, (signals, DATA.atoms, 2), {"threads": 2}).get(60)
    assert (found != expected).nnz == 0


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize("kind", [KSVD, MiniBatchLearner])
def test_feature_names_and_data_frames(kind):
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ):
        for sparse_output in True, False:
            check(kind.__name__, kind(max_iter=2, sparse_output=sparse_output))


def test_a_callback_watches_and_stops(make):
    seen = []

    def watch(learner):
        seen.append((learner.errors_[-1], learner.components_))
        return learner.n_iter_ == 3

    learner = make(callback=watch).fit(DATA.signals)
    assert_array_equal(learner.errors_, [error for error, _ in seen])
    assert learner.n_iter_ == 3
    assert_array_equal(learner.components_, seen[2][1])
    assert not np.array_equal(seen[0][1], seen[2][1])


def test_learning_within_a_tolerance(make):
    learner = make(sparsity=None, tol=0.2).fit(DATA.signals)
    misses = DATA.signals - learner.inverse_transform(learner.transform(DATA.signals))
    assert 0.15 < np.linalg.norm(misses, axis=1).max() <= 0.2


@pytest.mark.parametrize("signals", [np.zeros((9, 10)), np.ones((30, 10)), DATA.signals[:3]])
def test_poor_data_still_gives_unit_atoms(make, signals):
    learner = make().fit(signals)
    assert_allclose(np.linalg.norm(learner.components_, axis=1), 1)
    assert learner.score(signals) == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "signals", "cause"),
    [
        ({}, np.full((5, 10), np.nan), "NaN"),
        ({}, DATA.signals * 1j, "Complex"),
        ({}, DATA.signals[:0], "0 sample"),
        ({"sparsity": 17}, DATA.signals, "impossible with 16 atoms"),
        ({"sparsity": 11}, DATA.signals, "exceeds"),
        ({"n_components": 0}, DATA.signals, "n_components"),
        ({"max_iter": 0}, DATA.signals, "max_iter"),
        ({"tol": -1}, DATA.signals, "tol"),
        ({"threads": -1}, DATA.signals, "threads"),
        ({"renewal": "often"}, DATA.signals, "renewal"),
        ({"init": DATA.atoms[:3]}, DATA.signals, "init has 3 atoms"),
        ({"init": DATA.atoms.T}, DATA.signals, "do not match"),
    ],
)
def test_bad_input_is_named(make, settings, signals, cause):
    learner = make(**settings)
    with pytest.raises(ValueError, match=cause):
        learner.fit(signals)
    assert not hasattr(learner, "components_")


def test_small_batches_do_not_split_good_atoms():
    data = planted(5000, 20, 50, 3, snr=20)
    learner = MiniBatchLearner(50, 3, batch_size=64, max_iter=400, random_state=0)
    assert atoms_recovered(data.atoms, learner.fit(data.signals).components_) >= 49


def test_partial_fit_goes_on_after_pickling():
    data = planted(12_000, 10, 16, 2, snr=25)
    straight = resumed = MiniBatchLearner(16, 2, batch_size=200, random_state=0)
    for part in np.split(data.signals, 6):
        resumed = pickle.loads(pickle.dumps(resumed)).partial_fit(part)
        straight.partial_fit(part)
    assert_array_equal(resumed.components_, straight.components_)
    assert straight.n_iter_ == 60
    assert atoms_recovered(data.atoms, straight.components_) == 16


@pytest.mark.slow
def test_a_stream_of_single_signals_is_learned_from():
    data = planted(6000, 10, 16, 2, snr=25)
    learner = MiniBatchLearner(16, 2, random_state=0)
    for signal in data.signals:
        learner.partial_fit([signal])
    assert atoms_recovered(data.atoms, learner.components_) >= 14


def test_memory_is_that_of_the_codes():
    data = planted(100_000, 40, 200, 2)
    signals = np.asfortranarray(data.signals)
    learner = MiniBatchLearner(200, 2, max_iter=5, threads=1)
    learner.fit(signals[:1000])
    tracemalloc.start()
    omp(signals, learner.fit(signals).components_, 2, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < signals.nbytes * 0.6


def test_pipeline_and_grid_search():
    data = planted(1000, 10, 16, 2, snr=25)
    labels = data.codes[:, [0]].toarray().ravel() > 0.2
    learner = KSVD(sparsity=2, max_iter=30, random_state=0)
    pipeline = make_pipeline(learner, LogisticRegression(C=100))
    search = GridSearchCV(pipeline, {"ksvd__n_components": [2, 16]}, cv=2, scoring="roc_auc")
    assert search.fit(data.signals, labels).best_params_ == {"ksvd__n_components": 16}
    assert search.best_score_ > 0.9
    unlabelled = GridSearchCV(MOD(sparsity=2, max_iter=5), {"n_components": [3, 16]}, cv=2)
    assert unlabelled.fit(DATA.signals).best_params_ == {"n_components": 16}


@pytest.mark.parametrize("kind", [KSVD, MOD, MiniBatchLearner])
def test_scikit_learns_checks(kind):
    for learner, check in estimator_checks.estimator_checks_generator(kind(max_iter=5)):
        # Those of other precisions compile every kernel again, and are left to the slow test.
        if not re.search("_dtypes|array_api", check.func.__name__):
            check(learner)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("learner", [KSVD(), MOD(), MiniBatchLearner(), KSVD(sparse_output=False)])
def test_scikit_learns_checks_with_defaults(learner):
    check_estimator(learner)


def test_first_atoms_and_single_signals_with_columns_in_another_order_are_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=list("abcd"))
    with pytest.raises(InputError, match="different orders"):
        KSVD(5, 2, init=frame.iloc[:5, ::-1]).fit(frame)
    with pytest.raises(InputError, match="different orders"):
        omp(frame.iloc[0, ::-1], frame, 2)


@pytest.mark.parametrize("learner", [KSVD, MiniBatchLearner])
def test_a_tolerance_alone_recovers_the_atoms(learner):
    data = planted(3000, 20, 50, 3, snr=30)
    found = learner(50, tol=0.08, random_state=0).fit(data.signals)
    assert atoms_recovered(data.atoms, found.components_) >= 48
