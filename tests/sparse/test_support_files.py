"""Files of supports and of class labels."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from incidence import InputError
from incidence.dictionary.supports import support_pattern
from incidence.formats.supports import read_labels, read_supports

pytestmark = pytest.mark.filterwarnings("ignore::incidence.formats.InputWarning")


def test_a_class_may_be_several_words(tmp_path):
    (path := tmp_path / "classes.csv").write_text("kind\nred fox\ncat\nred fox\n")
    assert read_labels(path, 3).tolist() == ["red fox", "cat", "red fox"]
    path.write_text("a cat\nb dog\nc cat\n")
    with pytest.raises(InputError, match="not one class"):
        read_labels(path, 3)


def test_supports_lose_no_row_and_gain_no_column(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("Codes\n\n0.5,0,1.5\n0,2.5,0\n")
    assert_array_equal(read_supports(path, 2, None), [[0.5, 0, 1.5], [0, 2.5, 0]])
    path.write_text("id,a\n0,.5\n1\n")
    with pytest.raises(InputError, match="line 3 has no code"):
        read_supports(path, 2, None)
    path.write_text("0,1\n2,NA\n")
    assert read_supports(path, 2, None).tolist() == [[0, 1], [2, -1]]
    path.write_text("".join(f"{k},{(k + 1) % 6}\n" for k in range(6)))
    assert read_supports(path, 6, None).tolist() == [[k, (k + 1) % 6] for k in range(6)]
    pd.DataFrame([[1, 2], [2, 3], [1, 3]] * 2).to_csv(path, header=False)
    with pytest.raises(InputError, match="may number the rows"):
        read_supports(path, 6, None)


def test_sparse_supports_are_codes_and_are_checked(tmp_path):
    scipy.io.savemat(tmp_path / "s.mat", {"S": scipy.sparse.csc_array(np.eye(4))})
    assert_array_equal(read_supports(tmp_path / "s.mat", 4, None).toarray(), np.eye(4))
    broken = scipy.sparse.csr_array(([1.0, 1.0], [0, 99], [0, 1, 2]), shape=(2, 3))
    scipy.sparse.save_npz(tmp_path / "s.npz", broken)
    with pytest.raises(InputError, match="indices"):
        read_supports(tmp_path / "s.npz", 2, None)


def test_supports_as_truths_or_unsigned_numbers(tmp_path):
    used, numbers = np.array([[1, 0, 1], [0, 1, 1]], bool), np.array([[0, 2], [1, 2]], np.uint8)
    pd.DataFrame(used).to_csv(path := tmp_path / "used.csv")
    for supports in read_supports(path, 2, None), numbers:
        assert_array_equal(support_pattern(supports).toarray(), used)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, [f"s{k}" for k in range(12)], False])
@pytest.mark.parametrize("last", [[0, 3], [2]])
def test_supports_in_columns(tmp_path, index, header, last):
    supports = [[0, 1], [2, 3], [1, 2]] * 3 + [[1, 3], [0, 2], last]
    frame = pd.DataFrame(dict(enumerate(map(pd.Series, supports))))
    frame.to_csv(path := tmp_path / "s.csv", index=index, header=header)
    if index and not header:
        with pytest.raises(InputError, match="2 rows for 12 signals"):
            read_supports(path, 12, None)
    else:
        assert support_pattern(read_supports(path, 12, None)).tolil().rows.tolist() == supports


@pytest.mark.parametrize("form", [np.array, list])
@pytest.mark.parametrize("order", [1, -1])
def test_sorted_supports_from_one_padded_with_zeros(form, order):
    full = [[1, 2], [2, 4], [3, 4]]
    table = form([row[::order] for row in full] + [[1, 0], [3, 0], [4, 0]])
    with pytest.raises(InputError, match="--atoms 4 if"):
        support_pattern(table)
    rows = support_pattern(table, 4).tolil().rows.tolist()
    assert rows == [[0, 1], [1, 3], [2, 3], [0], [2], [3]]
    assert support_pattern(table[:4], 4).nnz == 7
    assert support_pattern(table, 5).nnz == 12


def test_padded_supports_as_numpy_saves_them(tmp_path):
    np.savetxt(tmp_path / "s.txt", [[0, 11, np.nan], [1, 2, 3], [4, np.nan, np.nan]])
    pattern = support_pattern(read_supports(tmp_path / "s.txt", 3, 12), 12, 3)
    assert [row.nonzero()[0].tolist() for row in pattern.toarray()] == [[0, 11], [1, 2, 3], [4]]
