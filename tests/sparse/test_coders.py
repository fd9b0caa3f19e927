"""What every coder promises, whatever it is given."""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from incidence import InputError
from incidence.sparse import (
    basis_pursuit,
    batches,
    lasso,
    matching_pursuit,
    omp,
    planted,
    proximal,
    sparsest_code,
)

CODERS = {
    "omp": lambda X, D, scale=1, **more: omp(X, D, 3, **more),
    "ormp": lambda X, D, scale=1, **more: omp(X, D, rtol=0.05, order_recursive=True, **more),
    "mp": lambda X, D, scale=1, **more: matching_pursuit(X, D, 5, **more),
    "lasso": lambda X, D, scale=1, **more: lasso(X, D, 0.1 * scale, **more),
    "fista": lambda X, D, scale=1, **more: lasso(X, D, 0.1 * scale, method="fista", **more),
    "basis": lambda X, D, scale=1, **more: basis_pursuit(X, D, **more),
    "sparsest": lambda X, D, scale=1, **more: sparsest_code(X, D),
}
DATA = planted(40, 7, 11, 3)
X, D = DATA.signals, DATA.atoms
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=CODERS)
def coder(request):
    return CODERS[request.param]


@pytest.mark.parametrize(
    ("signals", "atoms"), [(1e-200, 1), (1e200, 1), (1, 1e-200), (1e90, 1e170)]
)
def test_scale_does_not_matter(coder, signals, atoms):
    scaled = coder(X * signals, D * atoms, signals * atoms).toarray()
    assert_allclose(scaled * (atoms / signals), coder(X, D).toarray(), atol=1e-7)


@pytest.mark.parametrize("name", ["omp", "ormp", "mp", "sparsest"])
def test_the_lengths_of_atoms_do_not_matter_to_greedy_codes(name):
    lengths = np.geomspace(1e-9, 1e9, len(D))
    codes = CODERS[name](X, D * lengths[:, np.newaxis]).toarray()
    assert_allclose(codes * lengths, CODERS[name](X, D).toarray(), atol=1e-10)


def test_the_order_of_atoms_does_not_matter(coder):
    order = np.random.default_rng(0).permutation(len(D))
    assert_allclose(coder(X, D[order]).toarray(), coder(X, D).toarray()[:, order], atol=1e-7)


def test_memory_layout_does_not_matter(coder, tmp_path):
    np.save(tmp_path / "x.npy", X)
    expected = coder(X, D).toarray()
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for signals in mapped, np.asfortranarray(X), strided, X.astype(">f8"), X.tolist():
        assert_array_equal(coder(signals, np.asfortranarray(D)).toarray(), expected)


def test_inputs_are_left_alone(coder):
    signals, atoms = 2 * X, 3 * D
    coder(signals, atoms)
    coder(signals[0], atoms)
    assert_array_equal(signals, 2 * X)
    assert_array_equal(atoms, 3 * D)
    assert signals.flags.writeable


@pytest.mark.parametrize("name", ["omp", "mp", "lasso", "basis"])
def test_threads_do_not_matter(name):
    signals = planted(17_000, 7, 11, 3).signals
    one, three = (CODERS[name](signals, D, threads=threads) for threads in (1, 3))
    assert_array_equal(one.indices, three.indices)
    assert_array_equal(one.data, three.data)


def test_coding_goes_on_when_the_end_of_the_script_closes_the_pool(monkeypatch):
    pool, signals = ThreadPoolExecutor(1), np.tile(X, (10, 1))
    expected = lasso(signals, D, 0.1, method="fista")
    monkeypatch.setattr(batches, "_pool", lambda *_: pool)
    found = lasso(signals, D, 0.1, method="fista", threads=1, progress=lambda _: pool.shutdown())
    assert_array_equal(found.toarray(), expected.toarray())


def test_a_kernel_is_compiled_where_ctrl_c_is_heard(monkeypatch):
    callers, kernel = [], proximal._solve_chunk

    def watched(*arguments):
        callers.append(threading.current_thread())
        kernel(*arguments)

    monkeypatch.setattr(proximal, "_solve_chunk", watched)
    lasso(X, D, 0.1, method="fista")
    assert callers[0] is threading.main_thread() is not callers[-1]


def test_ctrl_c_ends_a_code_that_would_take_for_ever(request):
    # A job in the background ignores the signal.
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, former))
    atoms = [[1, 0], [1, 1e-7]]
    for coder in (
        lambda steps: matching_pursuit([0.0, 1], atoms, steps),
        lambda steps: lasso([0.0, 1], atoms, 1e-12, method="ista", max_iter=steps),
    ):
        with warnings.catch_warnings(action="ignore"):
            coder(1)
        timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            coder(2**50)
        # The thread that was left is free again.
        assert lasso(X, D, 0.1, method="fista", threads=1).nnz


@pytest.mark.parametrize(
    "name",
    ["lasso", "fista", "basis", "sparsest"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("omp", "mp")],
)
@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_float32_stays_float32(name, scale):
    codes = CODERS[name]((X * scale).astype(np.float32), D.astype(np.float32), scale)
    assert codes.dtype == np.float32
    assert_allclose(codes.toarray() / scale, CODERS[name](X, D).toarray(), atol=1e-3)


def test_zero_signals_have_empty_codes(coder):
    codes = coder(np.vstack([np.zeros(7), X[0], np.zeros(7)]), D)
    assert isinstance(codes, csr_array)
    assert (np.diff(codes.indptr) > 0).tolist() == [False, True, False]
    assert coder(np.zeros(7), np.zeros((3, 7))).nnz == 0


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize(
    ("name", "dtype", "scale"),
    [(name, np.float64, 1e170) for name in CODERS]
    + [(name, np.float32, 1e25) for name in ("omp", "lasso", "basis", "sparsest")],
)
def test_codes_past_the_range_of_their_type_are_refused(name, dtype, scale, count):
    coder = CODERS[name]
    with pytest.raises(InputError, match=r"signal 0 .* overflows"):
        coder((X[:count] * scale).astype(dtype), D / scale)
    with pytest.raises(InputError, match=r"signal 0 .* underflows"):
        coder((X[:count] / scale).astype(dtype), D * scale)


def test_signals_that_fade_away_are_coded():
    signals = np.outer(10.0 ** -np.arange(300, 325), [3, 4])
    assert_allclose(1000 * omp(signals, 1000 * np.eye(2), 2).toarray(), signals, atol=1e-320)


def spoiled(rows, value):
    rows = rows.copy()
    rows[5, 2] = value
    return rows


@pytest.mark.parametrize(
    ("signals", "atoms", "cause"),
    [
        (spoiled(X, np.nan), D, "signal 5 .* NaN"),
        (spoiled(X, -np.inf), D, "signal 5 .* infinity"),
        (spoiled(X, np.nan)[5], D, "signal 0 .* NaN"),
        (X, spoiled(D, np.nan), "atom 5 .* NaN"),
        (X[0], spoiled(D, np.inf), "atom 5 .* infinity"),
        (X + 0j, D, "signals are complex"),
        (X, D * 1j, "atoms are complex"),
        (X[:0], D, "signals are empty"),
        (X, [], "atoms are empty"),
        (X, D.T, "length 7 do not match atoms of length 11"),
        (X.reshape(4, 10, 7), D, "rows of a matrix"),
        ([["a"] * 7], D, "must be numbers"),
        ([[1, 2], [3]], D, "not a matrix of numbers"),
        (csr_array(X), D, "sparse matrix"),
        (np.ma.masked_less(X, 0), D, "masked"),
    ],
)
def test_bad_input_is_named(coder, signals, atoms, cause):
    with pytest.raises(InputError, match=cause):
        coder(signals, atoms)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: omp(X, D), "give sparsity, tol or rtol"),
        (lambda: omp(X, D, 0), "at least 1"),
        (lambda: omp(X, D, 2.5), "whole number"),
        (lambda: omp(X, D, 12), "impossible with 11 atoms"),
        (lambda: omp(X, D, 8), "exceeds the signals' length"),
        (lambda: omp(X, D, tol=-1), "tol must be"),
        (lambda: omp(X, D, rtol=np.nan), "rtol must be"),
        (lambda: omp(X, D, 2, threads=0), "threads"),
        (lambda: matching_pursuit(X, D, 0), "steps"),
        (lambda: lasso(X, D, 0), "alpha must be"),
        (lambda: lasso(X, D, 1, method="lars"), "one of active-set"),
    ],
)
def test_bad_settings_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_frames_with_their_columns_in_different_orders_are_refused():
    atoms = pd.DataFrame(np.eye(3), columns=list("abc"))
    assert np.array_equal(omp(atoms, atoms, 1).toarray(), np.eye(3))
    with pytest.raises(InputError, match="different orders"):
        omp(atoms[list("cba")], atoms, 1)
