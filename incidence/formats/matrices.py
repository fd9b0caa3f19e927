"""Data matrices: .npy, .npz, MATLAB's .mat, and text or CSV. No pickle is ever loaded."""

import io
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError, LimitError
from incidence.files import FilePath, atomic_write, require_writable
from incidence.formats.margins import signals_of
from incidence.formats.reading import (
    InputWarning,
    located,
    open_text,
    read_pieces,
    refuse_packed,
    source_name,
)
from incidence.formats.tables import Layout, parse_table
from incidence.text import listed

Array = NDArray[Any]

BINARY = (".npz", ".npy", ".mat")
SUFFIXES = (*BINARY, ".csv")
_SIGNATURES = {b"\x93NUMPY": ".npy", b"PK": ".npz", b"MATLAB": ".mat"}
_CONTENTS = {
    "c": "complex numbers",
    "O": "cells",
    "V": "records, as a struct or a table does",
    "U": "text",
    "S": "text",
}
_UNCOMPRESSED_TAGS = (b"\x0e\0\0\0", b"\0\0\0\x0e")
_TRY_READING = "import io, sys, scipy.io; scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()))"
_ENTRIES_PER_WRITE = 2**16
MOST_DENSE_ENTRIES = 250_000_000


def split_variable(path: FilePath) -> tuple[FilePath, str | None]:
    """The file and the variable in a name such as data.mat:X.

    >>> split_variable("data.mat:X"), split_variable("10:30.csv")
    (('data.mat', 'X'), ('10:30.csv', None))
    """
    match = re.fullmatch(r"(.*\.(?:mat|npz)):([^/\\]+)", str(path), re.IGNORECASE)
    return (match[1], match[2]) if match and not Path(path).exists() else (path, None)


def suffix(path: FilePath) -> str:
    """The file's extension in lower case. Standard input has that of what it starts with."""
    if path != "-":
        return Path(split_variable(path)[0]).suffix.lower()
    start = sys.stdin.buffer.peek(6)  # type: ignore[union-attr]
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "")


def read_matrix(
    path: FilePath,
    *,
    variable: str | None = None,
    transpose: bool = False,
    header: bool | None = None,
    index: bool | None = None,
    decimal: str | None = None,
) -> Array:
    """The real matrix in a file, or on standard input for "-". A vector is one row.

    `variable`, or a name such as data.mat:X, chooses among the arrays of a .npz or .mat file.
    `header` and `index` say whether the first row and column are labels, and `decimal` is "." or
    ","; where they are needed and not given, the error says so. A column that is skipped
    unasked gives an `InputWarning`. A .npy file is memory-mapped.
    """
    return read_rows(path, variable, transpose, Layout(header, index, decimal, holds_signals=True))


def read_rows(path: FilePath, variable: str | None, transpose: bool, layout: Layout) -> Array:
    """As `read_matrix`, for signals or atoms."""
    array = read_array(path, variable, layout)
    if array.ndim not in (1, 2):
        raise InputError(f"{source_name(path)}: its array has shape {array.shape}, not a matrix's")
    return np.atleast_2d(array.T if transpose else array)


def read_array(path: FilePath, variable: str | None, layout: Layout) -> Array:
    """The real array in a file, of any shape."""
    kind = suffix(path)
    if variable is not None and kind not in (".npz", ".mat"):
        raise InputError(f"{source_name(path)}: only .npz and .mat files have named variables")
    if kind not in BINARY:
        with open_text(path) as stream:
            array, skipped = parse_table(read_pieces(stream), layout)
        if skipped:
            columns = f"column{'s' * (len(skipped) > 1)} {', '.join(skipped)}"
            message = f"{source_name(path)}: skipped {columns} as times or labels"
            warnings.warn(message, InputWarning, stacklevel=4)
        return array
    with open_arrays(path) as arrays:
        array = real_array(arrays[choose(arrays, variable)])
        if array.ndim != 2:
            return array
        array = real_array(array[int(bool(layout.header)) :, int(bool(layout.index)) :])
        if not layout.holds_signals:
            return array
        return signals_of(array, [], int(bool(layout.index)), layout.header, layout.index)


@contextmanager
def open_binary(path: FilePath, kind: str) -> Iterator[BinaryIO]:
    """Open a file for a library's reader, whose many kinds of failure become one `InputError`."""
    refuse_packed(path)
    with io.BytesIO(sys.stdin.buffer.read()) if path == "-" else open(path, "rb") as stream:
        try:
            yield stream
        except InputError as error:
            raise located(source_name(path), error) from None
        except MemoryError:
            cause = "the size that it states is past the limit of the memory; it may be damaged"
            raise LimitError(f"{source_name(path)}: {cause}") from None
        except Exception as error:
            cause = f"it cannot be read as {kind}: {repr(str(error))[1:-1]}"
            if "greater than file size" in cause:
                cause = "it is cut off: it is shorter than its header states"
            if "allow_pickle" in cause or "Python objects" in cause:
                cause = f"it is not {kind} of plain numbers, and pickles are never loaded"
            raise located(source_name(path), InputError(cause)) from None


@contextmanager
def open_arrays(path: FilePath) -> Iterator[Mapping[str, Any]]:
    """The arrays of a binary file, by name, or just the one that the path names."""
    file, variable = split_variable(path)
    with _all_arrays(file) as arrays:
        yield arrays if variable is None else {variable: arrays[choose(arrays, variable)]}


@contextmanager
def _all_arrays(path: FilePath) -> Iterator[Mapping[str, Any]]:
    kind = suffix(path)
    with open_binary(path, f"a {kind} file") as stream:
        if kind == ".mat":
            yield _matlab_arrays(stream)
        elif kind == ".npy" and path != "-" and Path(path).is_file():
            mapped = np.lib.format.open_memmap(path, mode="r")
            if mapped.offset + mapped.nbytes < Path(path).stat().st_size:
                raise InputError("more follows its first array; save one array to a file")
            yield {"": mapped}
        else:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                loaded = {"": loaded}
            elif not all(name.endswith(".npy") for name in loaded.zip.namelist()):
                raise InputError("it is a zip file, but not of NumPy's arrays")
            elif {"format", "shape", "data"} <= set(loaded):
                from scipy.sparse import load_npz

                stream.seek(0)
                loaded = {"": load_npz(stream)}
            yield loaded


def _matlab_arrays(stream: BinaryIO) -> dict[str, Any]:
    from scipy.io import loadmat, matlab

    # Octave by default, and MATLAB with -ascii, write text under this extension.
    if re.match(rb"# Created by Octave|[-+.\deE\s]{8}", stream.read(32)):
        raise InputError("it is text; save it with -v7, or name it .txt")
    if matlab.matfile_version(stream)[0] == 2:
        raise InputError("MATLAB's format 7.3 is not read; save it with -v7")
    _refuse_damaged(stream)
    contents = loadmat(stream, spmatrix=False)
    arrays = {name: value for name, value in contents.items() if not name.startswith("__")}
    # MATLAB packs whole doubles as integers. Asking for the true types would spoil complex arrays.
    whole = [name for name, value in arrays.items() if np.asarray(value).dtype.kind in "iu"]
    restored = (
        loadmat(stream, variable_names=whole, mat_dtype=True, spmatrix=False) if whole else {}
    )
    return arrays | {name: restored[name] for name in whole}


def _refuse_damaged(stream: BinaryIO) -> None:
    """With no checksum to stop it, scipy's reader can crash, so another process tries first."""
    stream.seek(128)
    if stream.read(4) in _UNCOMPRESSED_TAGS:
        stream.seek(0)
        command = [sys.executable, "-P", "-c", _TRY_READING]
        trial = subprocess.run(command, input=stream.read(), capture_output=True)
        # Status 1 is an exception, which reading here will raise again.
        if trial.returncode not in (0, 1):
            raise InputError("it is damaged, and crashes scipy's reader")


def _is_matrix(shape: tuple[int, ...]) -> bool:
    return sum(side > 1 for side in shape) > 1


def choose(
    arrays: Mapping[str, Any],
    variable: str | None,
    fits: Callable[[tuple[int, ...]], bool] = _is_matrix,
) -> str:
    """The name asked for, or that of the only array, or of the only one whose shape fits."""
    if variable is not None and variable not in arrays:
        raise InputError(f"it has no variable {variable!r}, only {listed(list(arrays))}")
    if variable is not None or len(arrays) == 1:
        return next(iter(arrays)) if variable is None else variable
    fitting = [name for name in arrays if fits(_numbers_shape(arrays, name))]
    if len(fitting) == 1:
        return fitting[0]
    if not arrays:
        raise InputError("it holds no arrays")
    names = fitting or list(arrays)
    raise InputError(f"choose one of {listed(names)}, as in FILE:{listed(names[:1])}")


def _numbers_shape(arrays: Mapping[str, Any], name: str) -> tuple[int, ...]:
    try:
        value = arrays[name]
    except ValueError:  # a pickle, which stays unread
        return ()
    return value.shape if hasattr(value, "dtype") and value.dtype.kind in "fiubc" else ()


def real_array(value: Any) -> Array:
    """A dense array of real numbers, with at least one."""
    if hasattr(value, "toarray"):
        if value.shape[0] * value.shape[1] > MOST_DENSE_ENTRIES:
            raise LimitError(
                f"its sparse matrix of shape {value.shape} would have to be dense, "
                f"past the limit of {MOST_DENSE_ENTRIES:,} entries"
            )
        value = checked_sparse(value).toarray()
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        kind = _CONTENTS.get(array.dtype.kind, array.dtype)
        raise InputError(f"it holds {kind}, where a plain array of real numbers is needed")
    if array.size == 0:
        raise InputError(f"its array is empty, of shape {array.shape}")
    return array


def checked_sparse(matrix: Any) -> Any:
    """scipy's readers trust the indices in a file, and a damaged one would crash the process."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def check_output(path: FilePath, suffixes: Collection[str], *inputs: FilePath) -> None:
    """Refuse, before the work is done, a result that could not be saved or would destroy input."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    require_writable(path, *(split_variable(each)[0] for each in inputs))


def write_matrix(path: FilePath, matrix: Any, name: str) -> None:
    """Save a dense or sparse matrix atomically, as its extension says, under `name` if any.

    A sparse matrix stays sparse in .npz, for `scipy.sparse.load_npz`, and in .mat.
    """
    from scipy import sparse

    check_output(path, SUFFIXES)
    kind, is_sparse = suffix(path), sparse.issparse(matrix)
    with atomic_write(path) as stream:
        if kind == ".mat":
            from scipy.io import savemat

            # MATLAB's sparse matrices are all double.
            savemat(stream, {name: matrix.astype(float) if is_sparse else matrix})
        elif kind == ".npz" and is_sparse:
            sparse.save_npz(stream, matrix, compressed=False)
        elif kind == ".npz":
            np.savez(stream, allow_pickle=False, **{name: matrix})
        else:
            _write_dense(stream, matrix, kind)


def _write_dense(stream: BinaryIO, matrix: Any, kind: str) -> None:
    """A slice at a time, so that sparse codes are never dense all at once."""
    if kind == ".npy":
        layout = {"descr": matrix.dtype.str, "fortran_order": False, "shape": matrix.shape}
        np.lib.format.write_array_header_1_0(stream, layout)
    elif matrix.ndim != 2:
        raise InputError(f"CSV cannot hold an array of shape {matrix.shape}")
    step = 1 + _ENTRIES_PER_WRITE // matrix.shape[1]
    for first in range(0, matrix.shape[0], step):
        rows = real_array(matrix[first : first + step])
        if kind == ".npy":
            stream.write(rows.tobytes())
        else:
            stream.write(_csv_lines(rows))


def _csv_lines(rows: Array) -> bytes:
    """The shortest text that reads back exactly. JSON's writer is ten times as fast as `repr`."""
    if not np.isfinite(rows).all():
        raise InputError("CSV cannot hold NaN or infinity; use .npy")
    # As floats, a first row or column never looks like a header or an index.
    return msgspec.json.Encoder().encode_lines(rows.astype(float).tolist()).translate(None, b"[]")
