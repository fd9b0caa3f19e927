"""Checks of the arguments that the coders and learners share."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from incidence.errors import InputError, LimitError
from incidence.text import counted
from pebblegame.errors import whole

Array = NDArray[Any]


def as_rows(values: ArrayLike, noun: str) -> Array:
    """A real matrix with one `noun` to a row; a vector is one row. An array is not copied."""
    rows = values if type(values) is np.ndarray else _as_array(values, noun)
    if rows.dtype.kind == "c":
        raise InputError(f"the {noun}s are complex; only real numbers are supported")
    if rows.dtype.kind not in "fiub":
        raise InputError(f"the {noun}s must be numbers, not {rows.dtype}")
    if rows.size == 0:
        raise InputError(f"the {noun}s are empty: their shape is {rows.shape}")
    if rows.ndim not in (1, 2):
        raise InputError(f"the {noun}s must be the rows of a matrix, but have shape {rows.shape}")
    return rows if rows.ndim == 2 else rows[np.newaxis]


def _as_array(values: Any, noun: str) -> Array:
    if hasattr(values, "toarray"):
        raise InputError(f"the {noun}s are a sparse matrix; pass its .toarray()")
    refuse_masked(values, noun)
    try:
        array = np.asarray(values)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"the {noun}s are not a matrix of numbers: {error}") from None


def refuse_masked(values: Any, noun: str) -> None:
    """Conversion to an array would silently use what lies under a mask."""
    if np.ma.is_masked(values):
        raise InputError(f"the {noun}s have masked entries; missing values are not supported")


def signals_and_atoms(X: ArrayLike, D: ArrayLike) -> tuple[Array, Array]:
    """Both as matrices with rows of one length."""
    signals, atoms = as_rows(X, "signal"), as_rows(D, "atom")
    if signals.shape[1] != atoms.shape[1]:
        raise InputError(
            f"signals of length {signals.shape[1]} do not match atoms of length {atoms.shape[1]}: "
            f"the shapes are {signals.shape} and {atoms.shape}, and both must be in rows"
        )
    require_same_order(names_of(X), names_of(D))
    return signals, atoms


def names_of(rows: Any) -> list[Any]:
    """The headings of a frame, or of one of its rows. Arrays have none."""
    if hasattr(rows, "columns"):
        return list(rows.columns)
    return list(rows.index) if hasattr(rows, "iloc") else []


def require_same_order(names: list[Any], others: list[Any]) -> None:
    if names != others and set(names) == set(others):
        raise InputError("the signals and the atoms have their columns in different orders")


def precision(rows: Array) -> type[np.floating[Any]]:
    """float32 for float32 or narrower floats, and float64 for everything else."""
    return np.float32 if rows.dtype.kind == "f" and rows.itemsize <= 4 else np.float64


def not_finite(noun: str, index: int) -> InputError:
    """The error for a row that has no length."""
    return InputError(f"{noun} {index} (counted from 0) contains NaN or infinity")


def require_range(codes: Any, lengths: Array) -> None:
    """Refuse CSR codes, for atoms of these lengths, that their precision cannot hold."""
    values, limits = codes.data, np.finfo(codes.dtype)
    # What underflows in the coefficient of a shorter atom is below the range in the signal too.
    long = lengths > 1 / limits.eps
    if not long.any() and np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        return
    signals, own = codes.tocoo().row, lengths[codes.indices]
    largest = np.zeros(codes.shape[0])
    with np.errstate(over="ignore"):
        np.maximum.at(largest, signals, np.nan_to_num(abs(values)) * own)
    underflows = long[codes.indices] & (largest[signals] < limits.smallest_normal * own)
    for failure, lost in ("overflows", ~np.isfinite(values)), ("underflows", underflows):
        if lost.any():
            signal = f"signal {signals[lost.argmax()]} (counted from 0)"
            raise InputError(f"the code of {signal} {failure} in {codes.dtype}; rescale the atoms")


def whole_number(value: Any, name: str, least: int = 1) -> int:
    """An integer of at least `least`."""
    if whole(name, value, least, InputError) >= 2**63:
        raise LimitError(f"{name} must be less than 2⁶³")
    return int(value)


def size(value: Any, name: str, *, allow_zero: bool = True) -> float:
    """A finite number that is not negative."""
    number = math.nan if isinstance(value, bool) or not isinstance(value, Real) else float(value)
    if not 0 <= number < math.inf or (number == 0 and not allow_zero):
        bound = "of at least 0" if allow_zero else "above 0"
        raise InputError(f"{name} must be a finite number {bound}, not {value!r}")
    return number


def one_of(value: Any, name: str, *choices: str) -> None:
    """Refuse an unknown choice."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def possible_sparsity(value: Any, n_atoms: int, dimension: int) -> int:
    """A number of atoms that can be independent."""
    sparsity = whole_number(value, "sparsity")
    if sparsity > n_atoms:
        raise InputError(f"sparsity {sparsity} is impossible with {counted(n_atoms, 'atom')}")
    if sparsity > dimension:
        raise InputError(f"sparsity {sparsity} exceeds the signals' length, {dimension}")
    return sparsity
