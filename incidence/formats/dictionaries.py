"""The stored dictionary: a .npz file of `atoms`, `settings` as JSON text, and a `version`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from incidence.errors import InputError
from incidence.files import FilePath, atomic_write
from incidence.formats.matrices import (
    SUFFIXES,
    Array,
    check_output,
    choose,
    open_arrays,
    read_rows,
    real_array,
    split_variable,
    suffix,
    write_matrix,
)
from incidence.formats.tables import Layout
from incidence.sparse.checks import as_rows

VERSION = 1


@dataclass(frozen=True, eq=False)
class StoredDictionary:
    """Atoms in rows, and the settings that they were learned with, if those are known."""

    atoms: Array
    settings: dict[str, Any]


def save_dictionary(path: FilePath, atoms: ArrayLike, settings: Mapping[str, Any]) -> None:
    """Save atomically. A .npz file keeps the settings; .npy, .mat and .csv hold the atoms alone."""
    rows = as_rows(atoms, "atom")
    check_output(path, SUFFIXES)
    if suffix(path) != ".npz":
        write_matrix(path, rows, "atoms")
        return
    text = msgspec.json.encode(dict(settings), enc_hook=lambda value: value.tolist()).decode()
    with atomic_write(path) as stream:
        np.savez(stream, allow_pickle=False, version=VERSION, atoms=rows, settings=text)


def load_dictionary(
    path: FilePath, *, variable: str | None = None, transpose: bool = False, **layout: Any
) -> StoredDictionary:
    """A stored dictionary, or any matrix that `read_matrix` reads, which has no settings.

    For a table, `layout` is `read_matrix`'s `header`, `index` and `decimal`.
    """
    if suffix(path) != ".npz":
        return StoredDictionary(read_rows(path, variable, transpose, Layout(**layout)), {})
    path, named = split_variable(path)
    if named and variable and named != variable:
        raise InputError(f"{path}: two variables are named, {named!r} and {variable!r}")
    variable = variable or named
    with open_arrays(path) as arrays:
        settings = {}
        if {"version", "atoms", "settings"} <= set(arrays):
            if (version := arrays["version"].tolist()) != VERSION:
                raise InputError(f"it has format version {version}, and only {VERSION} is known")
            if transpose:
                raise InputError("a stored dictionary has its atoms in rows; do not transpose it")
            settings = msgspec.json.decode(arrays["settings"].item(), type=dict[str, Any])
            variable = variable or "atoms"
        atoms = real_array(arrays[choose(arrays, variable)])
        return StoredDictionary(as_rows(atoms.T if transpose else atoms, "atom"), settings)
