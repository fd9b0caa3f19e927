"""Telling atom numbers from codes, where MATLAB or a text file has made floats of both."""

from typing import Any, Literal

import numpy as np

from incidence.errors import InputError
from incidence.sparse.checks import Array

PADDING = -1
# Atom 0 comes last in every support that has it with less than this chance.
_BY_CHANCE = 1e-3
_FEWEST_SORTED = 3


def table_kind(table: Array, n_atoms: int | None) -> Literal["codes", "numbers", "either"]:
    """What a dense table holds. Atom numbers are whole and hardly repeat; zeros of codes do.

    >>> [table_kind(np.array([row]), None) for row in ([4.0, 7, 9], [4.0, 0, 0, 7])]
    ['numbers', 'codes']
    """
    if table.dtype.kind not in "fiu" or table.ndim != 2 or not table.size:
        return "codes"
    # The first row settles most codes.
    for part in table[:1], table:
        numbers = padded(part)
        if not np.isfinite(numbers).all() or (numbers % 1).any() or numbers.min() < PADDING:
            return "codes"
    width, is_padded = numbers.shape[1], numbers.min() == PADDING
    ordered = np.sort(numbers)
    repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= _zeros_trail(numbers))
    repeats = repeated.any(axis=1).mean()
    if n_atoms == width:
        return "numbers" if is_padded and not repeats and numbers.max() < width else "codes"
    if repeats >= 0.5 or (numbers.max() < width and not is_padded):
        return "codes"
    is_sparse = not numbers.all(axis=1).any() and numbers.any(axis=0).all()
    return "either" if is_sparse and n_atoms is None else "numbers"


def padded(table: Array) -> Array:
    """The table as floats, with `PADDING` for NaN."""
    return np.where(np.isnan(table), PADDING, table.astype(float))


def _zeros_end_rows(numbers: Array) -> bool:
    """Whether the table has zeros, and only where padding could be."""
    if numbers.ndim != 2 or numbers.shape[1] < 2 or numbers.min(initial=1) != 0:
        return False
    return not ((numbers[:, :-1] == 0) & (numbers[:, 1:] != 0)).any()


def _zeros_trail(numbers: Array) -> bool:
    """Whether zeros may well fill up short rows, as in MATLAB, rather than name an atom."""
    if not _zeros_end_rows(numbers):
        return False
    if not numbers[:, :-1].all():
        return bool(numbers.max() > numbers.shape[1])
    n_supports = len(np.unique(numbers[numbers[:, -1] == 0], axis=0))
    is_sorted = len(np.unique(np.sign(np.diff(numbers))[numbers[:, 1:] > 0])) < 2
    is_telling = is_sorted and n_supports >= _FEWEST_SORTED and numbers.all(axis=1).any()
    return bool(is_telling or numbers.shape[1] ** -n_supports < _BY_CHANCE)


def counted_from_zero(numbers: Array, n_atoms: int | None) -> Array:
    """Whole atom numbers or `PADDING`, less 1 if they are all of 1 to `n_atoms`."""
    used = np.unique(numbers[numbers > 0])
    top, has_zero = int(used.max(initial=0)), (numbers == 0).any()
    is_filled = _zeros_trail(numbers)
    if n_atoms is None and top and (is_filled or not has_zero):
        cause = "here 0 only ends rows" if is_filled else "no signal uses atom 0"
        raise InputError(
            f"atoms are numbered from 0, and {cause}; give --atoms {top} if they are all of 1 to "
            f"{top}, or --atoms {top + 1} if they count from 0 (in Python, n_atoms=)"
        )
    if n_atoms == top == len(used) and (_zeros_end_rows(numbers) or not has_zero):
        numbers = np.maximum(numbers - 1, PADDING)
    return numbers


def refuse_atom_numbers(codes: Any) -> None:
    """Where only codes are taken, a table of atom numbers would pass for those of a few atoms."""
    if not hasattr(codes, "toarray") and table_kind(np.asarray(codes), None) == "numbers":
        raise InputError(
            "the codes look like rows of atom numbers; they need a column for each atom, "
            "and if they have that, pass them as a scipy sparse matrix"
        )
