"""`incidence learn`, `encode` and `denoise`."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from incidence import sparse
from incidence.formats.dictionaries import load_dictionary, save_dictionary

DATA = sparse.planted(300, 8, 12, 2)
X, D = DATA.signals, DATA.atoms
LEARN = "learn x.npy --atoms 12 --sparsity 2"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.savetxt("columns.csv", X.T, delimiter=",")
    save_dictionary("d.npz", D, {"sparsity": 2})
    return lambda line: cli(*line.split())


@pytest.mark.parametrize(
    ("method", "learner"),
    [
        ("ksvd", sparse.KSVD()),
        ("ksvd-exact", sparse.KSVD(update="exact")),
        ("mod", sparse.MOD()),
        ("minibatch", sparse.MiniBatchLearner()),
    ],
)
def test_learn_saves_what_the_library_learns(run, method, learner):
    record = json.loads(run(f"{LEARN} --method {method} --iterations 6 -o new.npz --json").out)
    learner.set_params(n_components=12, sparsity=2, max_iter=6, random_state=0).fit(X)
    stored = load_dictionary("new.npz")
    assert_array_equal(stored.atoms, learner.components_)
    assert stored.settings["errors"] == record["errors"] == learner.errors_.tolist()
    assert 1 - record["relative_error"] ** 2 == pytest.approx(learner.score(X))


def test_the_shape_is_shown_and_transposed_data_is_noticed(run):
    plain = run("learn columns.csv -n 4 -s 2 --iterations 1 -o new.npz")
    assert "8 signals of length 300" in plain.out
    assert "--transpose" in plain.err
    turned = run("learn columns.csv -n 4 -s 2 --iterations 1 -o new.npz --transpose")
    assert "300 signals of length 8" in turned.out
    assert not turned.err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", lambda: sparse.omp(X, D, 2)),
        ("--method ormp --tol 0.5", lambda: sparse.omp(X, D, tol=0.5, order_recursive=True)),
        ("--method mp -s 4", lambda: sparse.matching_pursuit(X, D, 4)),
        ("--alpha 0.1", lambda: sparse.lasso(X, D, 0.1)),
        ("--alpha 0.1 --method fista", lambda: sparse.lasso(X, D, 0.1, method="fista")),
        ("--method basis-pursuit", lambda: sparse.basis_pursuit(X, D)),
        ("--method sparsest", lambda: DATA.codes),
    ],
)
def test_encode_saves_what_the_library_finds(run, options, expected):
    assert run(f"encode x.npy d.npz -o codes.npz {options}").status == 0
    assert_allclose(scipy.sparse.load_npz("codes.npz").toarray(), expected().toarray(), atol=1e-12)


def test_codes_in_every_form(run):
    expected = sparse.omp(X, D, 2)
    for name in "c.npy", "c.mat", "c.csv":
        run(f"encode x.npy d.npz -o {name}")
    assert_array_equal(np.load("c.npy"), expected.toarray())
    assert_array_equal(scipy.io.loadmat("c.mat")["codes"].toarray(), expected.toarray())
    assert_array_equal(np.loadtxt("c.csv", delimiter=","), expected.toarray())
    last = json.loads(run("encode x.npy d.npz --json").out)["codes"][-1]
    assert last == {"atoms": [*expected.indices[-2:]], "coefficients": [*expected.data[-2:]]}
    assert "290 more" in run("encode x.npy d.npz").out


def test_unconverged_signals_fail_the_command_but_are_saved(run):
    outcome = run("encode x.npy d.npz --alpha 0.01 --max-iter 1 -o codes.npz --json")
    assert outcome.status == 1
    assert f"{len(json.loads(outcome.out)['unfinished'])} signals" in outcome.err
    assert scipy.sparse.load_npz("codes.npz").nnz > 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("learn x.npy -s 2 -o d.npz", "--atoms"),
        ("learn x.npy -n 12 -o d.npz", "--sparsity"),
        ("learn x.npy -n 12 -s 9 -o d.npz", "exceeds the signals' length"),
        ("learn absent.npy -n 12 -s 2 -o d.npz", "absent.npy: No such file"),
        (f"{LEARN} -o x.npy", "would replace the input"),
        (f"{LEARN} -o absent/d.npz", "folder does not exist"),
        (f"{LEARN} -o d.pickle", "must end in"),
        (f"{LEARN} -o d.npz --method guess", "one of ksvd"),
        ("encode columns.csv d.npz", "check --transpose"),
        ("encode x.npy d.npz -o d.npz", "would replace the input"),
        ("encode x.npy x.npy", "--sparsity, --tol or --rtol"),
        ("encode x.npy d.npz --alpha 1 -s 2", "--sparsity does not apply"),
        ("encode x.npy d.npz --method ista", "needs --alpha"),
        ("denoise x.npy -o x.png", "cannot hold float64"),
    ],
)
def test_mistakes_are_named_and_lose_nothing(run, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(line)
    assert outcome.status == 2
    assert cause in outcome.err.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_denoise(run):
    clean = np.add.outer(np.arange(40), np.arange(50)) + 80
    noisy = clean + np.random.default_rng(0).normal(0, 15, clean.shape)
    for name, pixels in ("clean.png", clean), ("noisy.png", noisy):
        Image.fromarray(pixels.round().astype(np.uint8)).save(name)
    record = json.loads(run("denoise noisy.png --reference clean.png --iterations 1 --json").out)
    assert record["sigma"] == pytest.approx(15, rel=0.1)
    assert record["psnr_after"] > record["psnr_before"] + 6
    assert "noisy-denoised.png exists" in run("denoise noisy.png").err
    for name in "out.png", "out.jpg", "out.webp":
        out = run(f"denoise noisy.png --reference clean.png --iterations 0 -o {name} --json").out
        error = np.mean((clean - Image.open(name).convert("L")) ** 2)
        assert json.loads(out)["psnr_after"] == pytest.approx(10 * np.log10(255**2 / error))
    np.save("unit.npy", clean / 255)
    assert "on one scale" in run("denoise noisy.png --reference unit.npy -o out.png").err


@pytest.mark.parametrize(
    ("top", "option", "peak"),
    [(1.004, "", 1), (0.3, "", 1), (256.5, "", 255), (6e4, "", 65535), (1, "--peak 3", 3)],
)
def test_the_peak_of_floats(run, top, option, peak):
    np.save("clean.npy", clean := np.linspace(0, top, 400).reshape(20, 20))
    np.save("noisy.npy", clean + peak / 100)
    out = run(f"denoise noisy.npy --reference clean.npy --iterations 0 --json {option}").out
    assert json.loads(out)["psnr_before"] == pytest.approx(40)


def test_a_zero_signal_counts_as_using_no_atoms(run):
    np.save("x.npy", np.vstack([X[:-100], np.zeros((100, 8))]))
    np.savetxt("supports.csv", DATA.codes.indices.reshape(-1, 2), fmt="%d", delimiter=",")
    line = "learn x.npy --method fitted --supports supports.csv --init d.npz -o new.npz"
    out = run(f"{line} --no-identify --json").out
    assert json.loads(out)["mean_sparsity"] == pytest.approx(4 / 3)


def test_the_options_that_a_dictionarys_errors_name_settle_them(cli, tmp_path):
    signals, atoms = tmp_path / "x.csv", tmp_path / "d.csv"
    signals.write_text("0.5,4,0\n")
    atoms.write_text("400,410,420\n2.0,0.0,0.0\n0.0,2.0,0.0\n")
    command = "encode", signals, atoms, "-s", "1"
    assert "--dictionary-header to skip it or --no-dictionary-header" in cli(*command).err
    assert "x0 ≈ +2 d1" in cli(*command, "--dictionary-header").out
    assert "x0 ≈ +2 d2" in cli(*command, "--no-dictionary-header").out


def test_a_skipped_column_is_named(run):
    np.savetxt("t.csv", np.c_[np.arange(len(X)) / 9, X[:, :2]], header="time x y", comments="")
    line = "learn t.csv -n 2 -s 1 --iterations 1 -o new.npz --no-identify"
    assert "of length 2; skipped column 'time'" in run(line).out
    assert "t.csv: skipped column 'time'" in run(f"{line} --json").err
    assert "skipped" not in run(f"{line} --index").out


def test_learning_goes_on_with_the_stored_sparsity(run):
    assert run("learn x.npy --init d.npz -o d.npz").status == 0
    assert load_dictionary("d.npz:atoms").settings["sparsity"] == 2


def test_a_header_flag_settles_the_doubts_of_a_second_file(run):
    heading = ",".join(map(str, range(400, 480, 10)))
    for name, matrix in ("x.csv", X), ("d.csv", D):
        np.savetxt(name, matrix, delimiter=",", header=heading, comments="")
    assert "d.csv: line 1" in run("learn x.npy --init d.csv -s 2 -o new.npz").err
    assert run("learn x.csv --header --init d.csv -s 2 -o new.npz").status == 0
    assert load_dictionary("new.npz").atoms.shape == D.shape
