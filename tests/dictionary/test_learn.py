import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.sparse import load_npz, save_npz

from incidence.cli import learning
from incidence.dictionary import balanced_supports, recovery_error, signals_on
from incidence.dictionary.supports import support_pattern
from incidence.errors import InputError
from incidence.formats.supports import read_labels, read_supports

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
    "options",
    [
        "--method fitted --supports all.mat:S -n 12",
        "--method fitted --supports all.mat:C",
        "--method fitted --supports all.mat:S --init all.mat:D",
        "--method fitted --supports all.mat:cells -n 12",
        "--method subspaces -s 2 --labels all.mat",
        "--method subspaces -s 2 --labels all.mat:words",
        "-s 2 --init all.mat:D --iterations 1",
    ],
)
def test_one_matlab_file_with_columns_counted_from_one(learn, cli, options):
    arrays = {"X": X.T, "D": ATOMS.T, "S": SUPPORTS.T + 1.0, "C": support_pattern(SUPPORTS).T}
    arrays |= {
        "cells": np.empty(300, object),
        "words": (np.arange(300) // 10).astype(str).astype(object),
    }
    arrays["cells"][:] = list(SUPPORTS + 1.0)
    savemat("all.mat", arrays | {"L": np.arange(300) // 10 + 1.0}, do_compression=True)
    line = ["learn", "all.mat:X", "--transpose", *options.split(), "-o"]
    assert cli(*line, "D.npy").status == 0
    assert recovery_error(ATOMS, np.load("D.npy")).max() < (0.1 if "iter" in options else 1e-10)
    assert "replace the input" in cli(*line, "all.mat").err


def test_a_start_is_replaced_only_if_it_is_alone_in_its_file(learn, cli):
    np.savez("both.npz", D=ATOMS, notes=np.arange(3))
    assert "replace the input" in learn("-s 2 --init both.npz -o both.npz").err
    for start in "both.npz", "own.npz":
        assert learn(f"-s 2 --iterations 1 --init {start} -o own.npz").status == 0
    assert "holds the signals" in cli("learn", "both.npz", "--init", "both.npz", "-o", "D.npy").err


@pytest.mark.parametrize("turned", [False, True])
def test_a_square_start_is_turned_to_suit_the_signals(learn, turned):
    np.save("X.npy", signals_on(ATOMS[:8], np.arange(80)[:, None] % 8).T)
    np.save("start.npy", ATOMS[:8].T if turned else ATOMS[:8])
    assert answer(learn, "--transpose -s 1 --init start.npy --iterations 1")["rmse"] < 1e-12


@pytest.mark.parametrize(
    "options", ["--method subspaces", "--method subspaces --labels L.csv", "-n 12 --polish"]
)
def test_unknown_supports(learn, options):
    np.savetxt("L.csv", np.arange(300) // 10, "%d")
    assert answer(learn, f"-s 2 {options}")["exact"]
    assert recovery_error(ATOMS, np.load("D.npy")).max() < 1e-10


@pytest.mark.parametrize(
    ("text", "n_atoms", "expected"),
    [
        ("0,1\n2\n1,2,3\n", None, [[0, 1], [2], [1, 2, 3]]),
        ("Supports\na;b\n0;1\n2;\n-1;-1\n", None, [[0, 1], [2], []]),
        (",0,1\n0,0,1.0\n1,2,\n2,1,2.0\n", None, [[0, 1], [2], [1, 2]]),
        ('"a","b"\n"1",0,1\n"2",2,3\n"3",1,2\n', None, [[0, 1], [2, 3], [1, 2]]),
        ("0,1,-1\n2,-1,-1\n1,2,-1\n", 3, [[0, 1], [2], [1, 2]]),
        ("1,-1,0\n0,0,2\n0,1,\n", 3, [[0, 1], [2], [1]]),
        ("a,b\n0.5,0\n0,1\n1,2\n", None, [[0], [1], [0, 1]]),
        ("1,2\n2,3\n1,3\n", 4, [[1, 2], [2, 3], [1, 3]]),
        ("1,2\n2,3\n1,3\n", 3, [[0, 1], [1, 2], [0, 2]]),
        ("0,2,1\n1,3,2\n", None, [[0, 1], [2, 3], [1, 2]]),
        ("1,0,1,0\n0,0,1,0\n0,1,0,1\n", None, [[0, 2], [2], [1, 3]]),
        ("1,2\n2,3\n1,3\n", None, "numbered from 0"),
        ("1,2\n0,1\n2,3\n1,3\n", None, "4 rows for 3 signals"),
        ("0,1\n2,3\n", None, "2 rows for 3 signals"),
    ],
)
def test_supports_as_typed(tmp_path, text, n_atoms, expected):
    (path := tmp_path / "S.csv").write_text(text)

    def read():
        return support_pattern(read_supports(path, 3, n_atoms), n_atoms).tolil().rows.tolist()

    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read()
    else:
        assert read() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat\ndog\ncat\n", ["cat", "dog", "cat"]),
        (",class\n0,cat\n1,NA\n2,dog\n", ["cat", -1, "dog"]),
        ("4 4.0 7\n", [4, 4, 7]),
        ("0\n5\n5\n6\n", [5, 5, 6]),
        ("4\n5\n5\n6\n", "4 rows for 3"),
        ("cat\ndog\ncat\ndog\n", "4 rows for 3"),
        ("class\n1\n\n2\n", "line 3 is blank"),
        ("class\ncat\n\ndog\n", "line 3 is blank"),
        ('class\n1.0\n""\n2.0\n', [1, -1, 2]),
        (",class\n0,1.0\n1,\n2,2.0\n", [1, -1, 2]),
        ("1_12\n11_2\n112\n", ["1_12", "11_2", 112]),
        ("1.1\n1.10\n-1.0\n", ["1.1", "1.10", -1]),
        ("01\n001\n1\n", ["01", "001", "1"]),
        ("# notes, by ear\nC\nC#\n#3\n", ["C", "C#", "#3"]),
        ("run #1\nrun #2\nrun #1\n", ["run #1", "run #2", "run #1"]),
        ("Na\nK\nNA\n", ["Na", "K", -1]),
        ("class\n10 Hz\n20 Hz\n10 Hz\n", ["10 Hz", "20 Hz", "10 Hz"]),
        ("signal type\nred fox\nblue fox\nred fox\n", ["red fox", "blue fox", "red fox"]),
        ("0,1,2\ncat,dog,cat\n", ["cat", "dog", "cat"]),
    ],
)
def test_labels_as_typed(tmp_path, text, expected):
    (path := tmp_path / "L.csv").write_text(text)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_labels(path, 3)
    else:
        assert read_labels(path, 3).tolist() == expected


def test_the_identifiability_line(learn, monkeypatch):
    assert "Identified:  the supports determine all 12 atoms" in learn("-n 12 -s 2").out
    assert "Identified" not in learn("-n 12 -s 2 --no-identify").out
    np.savetxt("S.csv", SUPPORTS, "%d", ",")
    assert "1 of 13 atoms free" in learn("--method fitted --supports S.csv -n 13").out
    np.savetxt("S.csv", [(0, 1), (2, 3), (4, 5)] * 99 + [(1, 2), (3, 4), (5, 0)], "%d", ",")
    monkeypatch.setattr(learning, "MAX_UNKNOWNS", 5)
    assert "not tested" in learn("--method fitted --supports S.csv -n 13").out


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
