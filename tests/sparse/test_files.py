"""Data matrices, supports and stored dictionaries, as people save them."""

import io
import pickle
import random
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from incidence import InputError
from incidence.formats import matrices
from incidence.formats.dictionaries import load_dictionary, save_dictionary
from incidence.formats.matrices import read_matrix, write_matrix
from incidence.formats.supports import read_labels, read_supports
from tests.formats.samples import damaged

pytestmark = pytest.mark.filterwarnings("ignore::incidence.formats.InputWarning")

MATRIX = np.random.default_rng(0).standard_normal((6, 3)) * [1, 1e-7, 1e20]
SMALL = [[1.5, -2], [1234.5, 0.004]]


@pytest.fixture(autouse=True)
def no_trial_read(request, monkeypatch):
    """Starting a process for each .mat file would take most of these tests' time."""
    if "crash" not in request.node.name:
        monkeypatch.setattr(matrices, "_refuse_damaged", lambda stream: None)


def read_text(tmp_path, text, **options):
    (tmp_path / "m.csv").write_bytes(text.encode())
    return read_matrix(tmp_path / "m.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n1234.5,4e-3",
        "\ufeffx,y\r\n1.5,-2\r\n\r\n1234.5,0.004\r\n,\r\n",
        "1,5;-2\n1234,5;0,004\n",
        "sep=;\nx;y\n1,5;-2\n1.234,5;4,0E-03\n",
        "1,5\t−2\n1\u00a0234,5\t0,004\n",
        '"1.5","-2"\n"1,234.5","0.004"\n',
        '"1,5",-2\n"1234,5","0,004"\n',
        "# made by numpy\n  1.5e+00  -2.0e+00\n 1.2345e+03 4.0e-03\n",
        "Readings,\n,\nx,y\nmm,mm\n1.5,-2\n1234.5,0.004\n",
        ",,\n,x,y\n,1.5,-2\n,1234.5,0.004\n",
        "sample,x,y\nfirst,1.5,-2\nsecond,1234.5,0.004\n",
        "day,x,y\n2026-01-01,1.5,-2\n2026-01-02,1234.5,0.004\n",
        "id,x,y\n17,1.5,-2\n4,1234.5,0.004\n",
        '"","V1","V2"\n"1",1.5,-2\n"2",1234.5,0.004\n',
        '"V1" "V2"\n"1" 1.5 -2\n"2" 1234.5 0.004\n',
    ],
)
def test_tables_as_they_are_saved(tmp_path, text):
    assert_array_equal(read_text(tmp_path, text), SMALL)


@pytest.mark.parametrize("columns", [None, list("abc")])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_what_pandas_writes(tmp_path, columns, index, style):
    text = pd.DataFrame(MATRIX, columns=columns).to_csv(index=index, **style)
    assert_array_equal(read_text(tmp_path, text), MATRIX)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 4])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("dtype", [float, int])
def test_pandas_index_is_no_data(tmp_path, n_rows, header, dtype):
    matrix = (np.arange(3 * n_rows).reshape(-1, 3) + 7.5).astype(dtype)
    text = pd.DataFrame(matrix).to_csv(header=header)
    if not header and (dtype is float or n_rows > 2):
        with pytest.raises(InputError, match="pass --"):
            read_text(tmp_path, text)
    settled = {} if header else {"header": False, "index": True}
    assert_array_equal(read_text(tmp_path, text, **settled), matrix)


@pytest.mark.parametrize("rows", [[[0, 4, 0]], [[1, 2], [2, 1]], [[1, 0, 0], [0.5, 0.25, 0.5]]])
def test_small_typed_tables_need_no_option(tmp_path, rows):
    assert read_text(tmp_path, "\n".join(",".join(map(str, row)) for row in rows)).tolist() == rows


def test_scipys_sparse_matrices_are_data(tmp_path):
    scipy.sparse.save_npz(tmp_path / "m.npz", scipy.sparse.csr_array(MATRIX))
    assert_array_equal(read_matrix(tmp_path / "m.npz"), MATRIX)


@pytest.mark.slow
def test_a_file_that_would_crash_scipy_is_refused(tmp_path):
    write_matrix(path := tmp_path / "m.mat", MATRIX, "X")
    assert_array_equal(read_matrix(path), MATRIX)
    content = bytearray(path.read_bytes())
    content[176] = 0  # the type of the array's numbers
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"m\.mat: it"):
        read_matrix(path)


def test_an_index_that_pandas_saved_twice(tmp_path):
    unnamed = pd.read_csv(io.StringIO(pd.DataFrame(SMALL).to_csv()))
    assert_array_equal(read_text(tmp_path, unnamed.to_csv()), SMALL)
    frame = pd.read_csv(io.StringIO(pd.DataFrame(SMALL, columns=["x", "y"]).to_csv()))
    assert_array_equal(read_text(tmp_path, frame.to_csv()), SMALL)
    reset = frame[["x", "y"]].reset_index().reset_index()
    assert_array_equal(read_text(tmp_path, reset.to_csv()), SMALL)


@pytest.mark.parametrize(
    ("text", "option", "one", "other"),
    [
        ("0,1,2\n5,6,7\n", "header", (True, [[5, 6, 7]]), (False, [[0, 1, 2], [5, 6, 7]])),
        (
            "400,410,420\n.5,.5,.5\n",
            "header",
            (True, [[0.5] * 3]),
            (False, [[400, 410, 420], [0.5] * 3]),
        ),
        ("0,.5\n1,.5\n", "index", (True, [[0.5]] * 2), (False, [[0, 0.5], [1, 0.5]])),
        ("0,.5,.5\n", "index", (True, [[0.5, 0.5]]), (False, [[0, 0.5, 0.5]])),
        ("3,5\n7,05\n", "decimal", (",", [[3.5], [7.05]]), (".", [[3, 5], [7, 5]])),
        ("1,234;5\n", "decimal", (",", [[1.234, 5]]), (".", [[1234, 5]])),
        ("1.234;5\n", "decimal", (".", [[1.234, 5]]), (",", [[1234, 5]])),
        (
            "1,9\n2,9\n3,9\n4,9\n",
            "index",
            (True, [[9]] * 4),
            (False, [[1, 9], [2, 9], [3, 9], [4, 9]]),
        ),
    ],
)
def test_doubt_is_settled_by_an_option(tmp_path, text, option, one, other):
    with pytest.raises(InputError, match=f"--{option}"):
        read_text(tmp_path, text)
    for value, expected in one, other:
        assert_array_equal(read_text(tmp_path, text, **{option: value}), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no numbers"),
        ("a,b\n", "no numbers"),
        ("1,2\n3\n5,6\n", "line 2 has 1 field, where most have 2"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        (",2.5,3\n4,5,6\n", "line 1 may be a header"),
        ("1,x,3\n4,5,6\n", "line 1, column 2: 'x'"),
        ("NA,NA\n4,5\n", "line 1, column 1: 'NA'"),
        ("#N/A,1\n4,5\n", "line 1.*#N/A"),
        ("1,2\n#DIV/0!,#DIV/0!\n4,5\n", "line 2.*#DIV/0!"),
        ("1,2\nnan,3\n", "'nan' is not a finite number"),
        ("1,2\n1e999,3\n", "not a finite number"),
        ("1,2\n1_0,3\n", "'1_0'"),
        ("5,2\n7,2\n3,4],[5,6\n", "line 3 has 4 fields"),
        ("5,2\n3,e4\n", "'e4' is not a finite number"),
        ("120,5 130,25\n140,5 150,75\n", "'5 130' may be parts of two numbers"),
        ("7,.5\n2,.5\n9,.5\n4,.5\n", "may number the rows"),
        ("5%,6%\n1,2\n", "line 1 may be a header or data with units"),
        ("1,2\n#####,3\n4,5\n", "line 2.*#####"),
        ("5%,2\n6%,3\n", "'5%'"),
        ("1,5;2\n2.5;3\n", "line 2, column 1.*--decimal"),
        ("n,x\na,1\nSumme:,1\n", "labelled 'Summe:'"),
        ("n,x\na,1\nTotal,1\n", "labelled 'Total'"),
        ("a,a,b\n0,1,0\n.5,.5,.5\n", "line 2 may be a second header"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
        ("# name: X\n# type: matrix\n1 2\n# name: D\n# type: matrix\n3 4\n", "Octave"),
        ("1.5,2\n" * 1500 + "end\n", "line 1501"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_tables_are_refused_at_the_place(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"m.csv: .*{cause}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".csv", ".NPY"])
def test_round_trips_through_files_and_standard_input(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"m{suffix}"
    write_matrix(path, np.asfortranarray(MATRIX), "X")
    assert_array_equal(read_matrix(path, transpose=True), MATRIX.T)
    with open(path) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert_array_equal(read_matrix("-"), MATRIX)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".csv"])
def test_any_matrix_reads_back_exactly(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"m{suffix}"
    for dtype in (np.float64, np.float32, np.uint8) * 4:
        shape = rng.integers(1, 6, 2)
        bits = np.frombuffer(rng.bytes(shape.prod() * np.dtype(dtype).itemsize), dtype)
        matrix = np.nan_to_num(bits).reshape(shape)
        write_matrix(path, matrix, "X")
        assert_array_equal(read_matrix(path), matrix)
        save_dictionary(path, np.eye(*shape), {})
        assert_array_equal(load_dictionary(path).atoms, np.eye(*shape))


@pytest.mark.parametrize("trials", [100, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("reader", ["matrix", "supports", "labels"])
def test_damaged_tables_are_read_or_refused_in_one_line(tmp_path, reader, trials):
    read, *texts = {
        "matrix": (read_matrix, ",a,b\n0,1.5,2\n1,3,-4e2\n", '1,5;"2"\n1.234,5;7\n', "5 2\n3 4"),
        "supports": (lambda p: read_supports(p, 2, None), "a,b\n0,1\n2,\n", ".5;0\n0;1.5\n"),
        "labels": (lambda p: read_labels(p, 3), ",class\n0,a\n1,NA\n2,b\n", "1 2 1\n"),
    }[reader]
    rng, path, messages = random.Random(trials), tmp_path / "m.csv", []
    for _ in range(trials):
        path.write_bytes(damaged(rng, rng.choice(texts).encode()))
        try:
            result = read(path)
        except InputError as error:
            messages.append(str(error))
            continue
        assert len(result) > 0
        assert reader != "matrix" or np.isfinite(result).all()
    assert 0 < len(messages) < trials
    assert [text for text in messages if not text.isprintable() or len(text) > 500] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_headers_that_claim_huge_shapes_are_refused_under_a_cap(tmp_path):
    with open(tmp_path / "a.npy", "wb") as stream:
        layout = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(stream, layout)
    with zipfile.ZipFile(tmp_path / "b.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "a.npy")
    (tmp_path / "c.mat").write_bytes(struct.pack("<5i2s", 0, 10**5, 10**5, 0, 2, b"X") + bytes(99))
    for side in 9000, 10_000, 100_000:
        (tmp_path / f"{side}.pgm").write_bytes(b"P5 %d %d 255 " % (side, side))
    script = """
import pathlib, resource, scipy.io
from incidence import InputError
from incidence.formats.pictures import Picture, read_picture
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in pathlib.Path().iterdir():
    try:
        read_picture(path)
    except InputError as error:
        print("limit" in str(error) or "cut off" in str(error))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"True"] * 6, b"")


def test_npy_is_mapped_and_keeps_its_precision(tmp_path):
    np.save(tmp_path / "m.npy", MATRIX.astype(np.float32))
    matrix = read_matrix(tmp_path / "m.npy")
    assert (matrix.flags.owndata, matrix.dtype, matrix.flags.writeable) == (
        False,
        np.float32,
        False,
    )


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_choosing_a_variable(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    save = scipy.io.savemat if suffix == ".mat" else lambda path, arrays: np.savez(path, **arrays)
    save(path, {"X": MATRIX, "rate": 44100, "labels": np.arange(6), "title": "run"})
    assert_array_equal(read_matrix(path), MATRIX)
    save(path, {"X": MATRIX, "D": SMALL})
    assert_array_equal(read_matrix(path, variable="D"), SMALL)
    assert_array_equal(read_matrix(f"{path}:D"), SMALL)
    with pytest.raises(InputError, match="one of X, D, as in FILE:X"):
        read_matrix(path)
    with pytest.raises(InputError, match="no variable 'Y', only X, D"):
        read_matrix(path, variable="Y")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_pickles_are_never_loaded(tmp_path):
    objects = np.array([[Trap()] * 2] * 2)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "b.npz", X=objects)
    for name in "c.npy", "d.npz":
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"pickles are never loaded|magic string"):
            load_dictionary(path)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_cut_files_are_refused(tmp_path, suffix, kept):
    path = tmp_path / f"m{suffix}"
    write_matrix(path, MATRIX, "X")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"m{suffix}: it"):
        read_matrix(path)


def test_other_contents_are_named(tmp_path):
    np.save(tmp_path / "complex.npy", MATRIX * 1j)
    np.save(tmp_path / "shape.npy", np.ones((2, 2, 2)))
    np.save(tmp_path / "empty.npy", np.ones((0, 2)))
    scipy.io.savemat(tmp_path / "records.mat", {"s": {"X": MATRIX}})
    (tmp_path / "-v7.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    (tmp_path / "text.mat").write_text("   1.0000000e+00   2.0000000e+00\n")
    (tmp_path / "is text.mat").write_text("# Created by Octave 9.2.0\n")
    scipy.io.savemat(tmp_path / "limit.mat", {"X": scipy.sparse.csc_array((10**6, 1000))})
    with open(tmp_path / "more follows.npy", "wb") as stream:
        np.save(stream, MATRIX)
        np.save(stream, MATRIX)
    (tmp_path / "CSV.xlsx").write_bytes(b"PK")
    (tmp_path / "unpack.gz").write_bytes(b"\x1f\x8b")
    with zipfile.ZipFile(tmp_path / "zip file.npz", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f": .*{path.stem}"):
            read_matrix(path)


def test_doubles_that_matlab_packed_as_bytes_are_doubles(tmp_path):
    path = tmp_path / "m.mat"
    scipy.io.savemat(path, {"X": np.eye(2, dtype=np.uint8), "z": 1j})
    assert read_matrix(path).dtype == np.uint8
    content = bytearray(path.read_bytes())
    content[144] = 6  # the first array's class becomes mxDOUBLE_CLASS
    path.write_bytes(content)
    assert_array_equal(read_matrix(path), np.eye(2), strict=True)


def test_stored_dictionaries(tmp_path):
    path = tmp_path / "d.npz"
    save_dictionary(path, MATRIX, {"sparsity": np.int64(2), "errors": np.ones(2)})
    stored = load_dictionary(path)
    assert_array_equal(stored.atoms, MATRIX)
    assert stored.settings == {"sparsity": 2, "errors": [1, 1]}
    assert_array_equal(read_matrix(path), MATRIX)
    np.savez(path, **dict(np.load(path)) | {"version": 2})
    with pytest.raises(InputError, match="format version 2"):
        load_dictionary(path)
