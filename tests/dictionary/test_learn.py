import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import load_npz, save_npz

from incidence.cli import learning
from incidence.dictionary import balanced_supports, recovery_error, signals_on
from incidence.dictionary.supports import support_pattern

ATOMS = np.random.default_rng(0).standard_normal((12, 8))
SUPPORTS = balanced_supports(12, 30, 2).repeat(10, axis=0)
X = signals_on(ATOMS, SUPPORTS)


@pytest.fixture
def learn(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("X.npy", X)
    return lambda options: cli("learn", "X.npy", "-o", "D.npy", *options.split())


def answer(learn, options):
    outcome = learn(f"{options} --json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_generic_saves_codes_that_reproduce_the_data(learn):
    np.save("X.npy", data := np.random.default_rng(0).standard_normal((30, 4)))
    record = answer(learn, "--method generic -s 2 --codes C.npz")
    assert (record["n_atoms"], record["bound"], record["extra_atoms"]) == (20, 20, 0)
    assert record["identifiability"]["identifiable"]
    assert load_npz("C.npz") @ np.load("D.npy") == pytest.approx(data)


@pytest.mark.parametrize(
    "options", ["S.csv", "pandas.csv", "padded.csv", "S.npz", "C.npy", "mask.csv -n 12"]
)
def test_fitted_reads_every_form_of_supports(learn, options):
    pattern = support_pattern(SUPPORTS)
    np.savetxt("S.csv", SUPPORTS, "%d", ",")
    np.savetxt("padded.csv", np.pad(SUPPORTS, [(0, 0), (0, 2)], constant_values=-1), "%d", ",")
    np.savetxt("mask.csv", pattern.toarray(), "%d", ",")
    pd.DataFrame(SUPPORTS).to_csv("pandas.csv")
    np.save("C.npy", 0.5 * pattern.toarray())
    save_npz("S.npz", pattern)
    record = answer(learn, f"--method fitted --supports {options}")
    assert record["exact"]
    assert record["locally_unique"]
    assert recovery_error(ATOMS, np.load("D.npy")).max() < 1e-10


@pytest.mark.parametrize(
    "options", ["--method subspaces", "--method subspaces --labels L.csv", "-n 12 --polish"]
)
def test_unknown_supports(learn, options):
    np.savetxt("L.csv", np.arange(300) // 10, "%d")
    assert answer(learn, f"-s 2 {options}")["exact"]
    assert recovery_error(ATOMS, np.load("D.npy")).max() < 1e-10


def test_the_identifiability_line(learn, monkeypatch):
    assert "Identified:  the supports determine all 12 atoms" in learn("-n 12 -s 2").out
    assert "Identified" not in learn("-n 12 -s 2 --no-identify").out
    np.savetxt("S.csv", SUPPORTS, "%d", ",")
    assert "1 of 13 atoms free" in learn("--method fitted --supports S.csv -n 13").out
    monkeypatch.setattr(learning, "MAX_UNKNOWNS", 5)
    assert "not tested" in learn("-n 12 -s 2").out


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--method generic", 2, "--sparsity"),
        ("--method generic -s 2 -n 5", 2, "--atoms does not apply"),
        ("--method generic -s 2 --polish", 2, "--polish does not apply"),
        ("--method generic -s 2 --codes D.npy", 2, "a file each"),
        ("--method generic -s 2 --codes X.npy", 2, "replace the input"),
        ("--method fitted", 2, "--supports"),
        ("--method fitted --supports none.csv", 2, "none.csv"),
        ("-n 12 --tol 0.1 --polish", 2, "--sparsity"),
        ("-n 12 -s 2 --noise 0", 2, "--noise does not apply"),
        ("--method subspaces -s 1", 1, "higher sparsity"),
    ],
)
def test_refusals_write_nothing(learn, tmp_path, options, status, cause):
    outcome = learn(options)
    assert outcome.status == status
    assert cause in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["X.npy"]
