"""Columns of times, ids and row numbers beside the signals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from incidence import InputError
from incidence.formats import InputWarning
from incidence.formats.dictionaries import load_dictionary
from incidence.formats.matrices import read_matrix, write_matrix
from tests.sparse.test_files import read_text

pytestmark = pytest.mark.filterwarnings("ignore::incidence.formats.InputWarning")


def test_every_level_of_an_index_is_skipped_and_long_counts_are_doubted(tmp_path):
    signals, path = np.random.default_rng(0).normal(size=(20, 14)), tmp_path / "table.csv"
    frame = pd.DataFrame(signals).add_prefix("x")
    pd.concat({"a": frame[:10], "b": frame[10:]}).to_csv(path)
    assert_array_equal(read_matrix(path), signals)
    frame.set_axis(range(1001, 1021)).rename_axis("sample_id").to_csv(path)
    with pytest.raises(InputError, match="--index"):
        read_matrix(path)
    pd.DataFrame((99 * signals).astype(int), columns=range(1, 15)).to_csv(path, index=False)
    with pytest.raises(InputError, match="--header"):
        read_matrix(path)


SIGNALS = np.random.default_rng(0).normal(size=(40, 3))
TIMES = np.cumsum(np.random.default_rng(1).exponential(size=40))


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(
    "margin",
    [{"Time (s)": TIMES}, {"subjectID": np.arange(40) // 7 + 5, "time_ms": TIMES[np.r_[:20, :20]]}],
)
def test_first_columns_named_as_times_or_ids_are_skipped(tmp_path, margin, index):
    frame = pd.DataFrame(margin | dict(zip("xyz", SIGNALS.T, strict=True)))
    assert_array_equal(read_text(tmp_path, frame.to_csv(index=index)), SIGNALS)
    assert_array_equal(read_text(tmp_path, frame.to_csv(index=False), index=False), frame)
    with pytest.raises(InputError, match=r"column [45], '.*remove it"):
        read_text(tmp_path, frame.iloc[:, ::-1].to_csv(index=index))


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".mat"])
@pytest.mark.parametrize(
    "clock",
    [np.arange(40.0), np.arange(40) % 20 / 256, 1.7e9 + np.r_[:9, 12:43] + SIGNALS[:, 0] / 50],
)
def test_an_even_clock_is_doubted(tmp_path, suffix, clock):
    table, path = np.c_[clock, SIGNALS], tmp_path / f"m{suffix}"
    for matrix, option in (table, "index"), (table.T, "header"):
        write_matrix(path, matrix, "X")
        options = {"transpose": option == "header"}
        with pytest.raises(InputError, match=f"--{option} to skip"):
            read_matrix(path, **options)
        assert_array_equal(read_matrix(path, **options, **{option: True}), SIGNALS)
        assert_array_equal(read_matrix(path, **options, **{option: False}), table)
        assert_array_equal(load_dictionary(path).atoms, matrix)


@pytest.mark.parametrize(
    "matrix",
    [
        np.sort(SIGNALS, axis=0),
        np.sin(np.outer(np.linspace(0, 1, 40), [0.4, 7, 9])),
        np.c_[np.ones(40), SIGNALS[:, 1:]],
        np.outer(np.linspace(0, 1, 40), [1, 2, 3]),
        np.sin(np.add.outer(np.arange(40) / 9, range(3))),
    ],
)
def test_sorted_smooth_and_constant_columns_are_data(tmp_path, matrix):
    for names in ["x", "y", "z"], ["acid", "t", "width"], False:
        text = pd.DataFrame(matrix).to_csv(index=False, header=names)
        assert_array_equal(read_text(tmp_path, text), matrix)


@pytest.mark.parametrize("column", [1.7e9 + TIMES, np.random.default_rng(0).permutation(9000)[:40]])
def test_uneven_times_and_ids_are_doubted_if_they_dwarf_the_signals(tmp_path, column):
    for table, place in (np.c_[column, SIGNALS], 1), (np.c_[SIGNALS, column], 4):
        np.savetxt(tmp_path / "m.txt", table)
        with pytest.raises(InputError, match=f"column {place} may hold times"):
            read_matrix(tmp_path / "m.txt")


COUNTS = np.random.default_rng(0).integers(99, size=(40, 3))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(
    ("names", "matrix"),
    [
        ("trial trial.1 trial.2", COUNTS),
        ("t(1) t(2) x", np.sort(SIGNALS, axis=0)),
        ("NO NO2 CO", SIGNALS),
    ],
)
def test_a_heading_with_siblings_is_data(tmp_path, names, matrix, index):
    text = pd.DataFrame(matrix, columns=names.split()).to_csv(index=index)
    assert_array_equal(read_text(tmp_path, text), matrix)


def test_no_column_vanishes_in_silence(tmp_path):
    text = pd.DataFrame(COUNTS, columns=["sample", "blank", "std"]).to_csv(index=False)
    with pytest.raises(InputError, match="'sample', may hold"):
        read_text(tmp_path, text)
    assert_array_equal(read_text(tmp_path, text, index=False), COUNTS)
    for heading, column, name in ("time", TIMES, "'time'"), ("Id", 5, "'Id'"), ("", TIMES, "1"):
        frame = pd.DataFrame({heading: column, "x": SIGNALS[:, 0], "y": SIGNALS[:, 1]})
        with pytest.warns(InputWarning, match=f"m.csv: skipped column {name} "):
            assert_array_equal(read_text(tmp_path, frame.to_csv(index=False)), SIGNALS[:, :2])


def test_slow_noisy_waves_are_data(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(40):
        phases = np.outer(np.arange(60) / 100, rng.uniform(0.5, 3, 6)) + rng.uniform(0, 6, 6)
        np.save(tmp_path / "m.npy", waves := np.sin(phases) + rng.normal(0, 1e-4, (60, 6)))
        assert_array_equal(read_matrix(tmp_path / "m.npy"), waves)


@pytest.mark.parametrize("names", ["Id Iq Vd", "index middle ring", "ID OD length"])
def test_measurements_under_the_heading_of_an_index_are_data(tmp_path, names):
    text = pd.DataFrame(SIGNALS, columns=names.split()).to_csv(index=False)
    assert_array_equal(read_text(tmp_path, text), SIGNALS)


@pytest.mark.parametrize("index", [False, True])
def test_column_numbers_are_no_signal_where_they_repeat_or_have_two_levels(tmp_path, index):
    matrix = np.random.default_rng(0).normal(size=(30, 8))
    text = "".join(pd.DataFrame(part).to_csv(index=index) for part in np.split(matrix, 3))
    assert_array_equal(read_text(tmp_path, text), matrix)
    levels = pd.MultiIndex.from_product([[0, 1], range(4)])
    with pytest.raises(InputError, match="header"):
        read_text(tmp_path, pd.DataFrame(matrix, columns=levels).to_csv(index=index))
