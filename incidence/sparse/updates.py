"""The dictionary step of each learner, from the codes of the current atoms."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.sparse import csc_array, csr_array

from incidence.sparse.checks import Array
from incidence.sparse.rows import add_multiple, dot, padded, readable, set_multiple, subtract_rows
from pebblegame.jit import inlined, outer

# Keeps unused and inseparable atoms where they are, and is too small to hold any other.
_DAMPING = 1e-10
# Running sums remember former atoms, and so hold back the new ones. A longer step makes up for it.
_STRIDE = 1.5


@dataclass
class Approximation:
    """Signals as `codes @ atoms + residuals`. Atoms and residuals are padded rows."""

    atoms: Array
    codes: csr_array
    residuals: Array

    @classmethod
    def of(cls, signals: Array, atoms: Array, codes: csr_array) -> "Approximation":
        """Work out the residuals."""
        residuals = padded(len(signals), atoms.shape[1], atoms.dtype)
        _subtract_codes(readable(signals, atoms.dtype), atoms, *arrays_of(codes), residuals)
        return cls(atoms, codes, residuals)

    @cached_property
    def users(self) -> csc_array:
        """The codes, atom by atom. K-SVD updates the coefficients here."""
        return self.codes.tocsc()

    def energies(self) -> Array:
        """The sum of each atom's squared coefficients."""
        users = self.users
        owners = np.repeat(np.arange(len(self.atoms)), np.diff(users.indptr))
        return np.bincount(owners, users.data.astype(np.float64) ** 2, len(self.atoms))

    def errors(self) -> Array:
        """The energy of each residual."""
        energies: Array = np.einsum("ij,ij->i", self.residuals, self.residuals)
        return energies.astype(np.float64)


def arrays_of(matrix: csr_array | csc_array) -> tuple[Array, Array, Array]:
    """A sparse matrix as kernels take it."""
    return matrix.data, matrix.indices, matrix.indptr


@outer
def _subtract_codes(
    signals: Array, atoms: Array, values: Array, indices: Array, ends: Array, residuals: Array
) -> None:
    for signal in range(len(signals)):
        for entry in range(signals.shape[1]):
            residuals[signal, entry] = signals[signal, entry]
        for slot in range(ends[signal], ends[signal + 1]):
            add_multiple(residuals, signal, -values[slot], atoms, indices[slot])


def rank_one_sweep(fit: Approximation, *, exact: bool) -> None:
    """K-SVD: refit each atom in turn, with its coefficients, to what its users lack without it.

    The best fit is the top singular pair of that lack. One power step from the present
    coefficients comes close, and cannot raise the error either.
    """
    values, users, ends = arrays_of(fit.users)
    spare = padded(1, fit.atoms.shape[1], fit.atoms.dtype)
    for atom in np.flatnonzero(np.diff(ends)).tolist():
        if exact:
            own = slice(ends[atom], ends[atom + 1])
            lack = fit.residuals[users[own]] + np.outer(values[own], fit.atoms[atom])
            spare[0] = _top_direction(lack)
            spare *= math.copysign(1, spare[0] @ fit.atoms[atom])
        else:
            _power_step(atom, fit.atoms, values, users, ends, fit.residuals, spare)
        _move_atom(atom, fit.atoms, values, users, ends, fit.residuals, spare)


def _top_direction(rows: Array) -> Array:
    """A multiple of the top right singular vector, from the smaller Gram matrix."""
    rows = rows.astype(np.float64, copy=False)
    few = len(rows) < rows.shape[1]
    gram = rows @ rows.T if few else rows.T @ rows
    top = scipy.linalg.eigh(gram, subset_by_index=[len(gram) - 1] * 2, check_finite=False)[1][:, 0]
    # Ending on a product with the rows keeps the padding zero.
    direction: Array = (top if few else rows @ top) @ rows
    return direction


@outer
def _power_step(
    atom: int, atoms: Array, values: Array, users: Array, ends: Array, residuals: Array, new: Array
) -> None:
    energy = 0.0
    set_multiple(new, 0, 0.0, atoms, atom)
    for slot in range(ends[atom], ends[atom + 1]):
        energy += values[slot] ** 2
        add_multiple(new, 0, values[slot], residuals, users[slot])
    set_multiple(new, 0, 1 / energy, new, 0)
    add_multiple(new, 0, 1.0, atoms, atom)


@outer
def _move_atom(
    atom: int, atoms: Array, values: Array, users: Array, ends: Array, residuals: Array, new: Array
) -> None:
    if not make_unit(new):
        return
    for slot in range(ends[atom], ends[atom + 1]):
        add_multiple(residuals, users[slot], values[slot], atoms, atom)
        values[slot] = dot(residuals, users[slot], new, 0)
        add_multiple(residuals, users[slot], -values[slot], new, 0)
    set_multiple(atoms, atom, 1.0, new, 0)


@inlined
def make_unit(row: Array) -> bool:
    """Scale a single row to length 1, and say whether it had a direction."""
    length = math.sqrt(dot(row, 0, row, 0))
    if not 0 < length < math.inf:
        return False
    set_multiple(row, 0, 1 / length, row, 0)
    return True


def optimal_directions(fit: Approximation) -> None:
    """MOD: the atoms that leave the least error with these codes, rescaled to length 1."""
    codes = fit.codes.astype(np.float64)
    gram = (codes.T @ codes).toarray()
    energies = np.diag(gram)
    gram[np.diag_indices_from(gram)] += np.where(energies > 0, _DAMPING * energies, 1)
    change = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), codes.T @ fit.residuals)
    fit.residuals -= codes @ change
    moved = fit.atoms + change
    lengths = np.linalg.norm(moved, axis=1)
    np.divide(moved, lengths[:, np.newaxis], out=fit.atoms, where=lengths[:, np.newaxis] > 0)
    fit.codes.data *= lengths[fit.codes.indices]


@outer
def accumulate(
    values: Array, indices: Array, ends: Array, signals: Array, gram: Array, moments: Array
) -> None:
    """Add codesᵀ·codes to `gram` and codesᵀ·signals to `moments`."""
    for signal in range(len(signals)):
        # Unsigned indices are spared the test for a negative one.
        slots = range(np.uint64(ends[signal]), np.uint64(ends[signal + 1]))
        for slot in slots:
            atom, value = indices[slot], values[slot]
            add_multiple(moments, atom, value, signals, signal)
            for other in slots:
                gram[np.uint32(atom), np.uint32(indices[other])] += value * values[other]


@outer
def coordinate_sweep(atoms: Array, gram: Array, moments: Array, order: Array, new: Array) -> None:
    """Move each unit atom in turn past the direction that is best for the accumulated codes."""
    for atom in range(len(atoms)):
        energy, gram[atom, atom] = gram[atom, atom], 0
        subtract_rows(moments, atom, atoms, order, gram[atom], len(atoms), new)
        gram[atom, atom] = energy
        set_multiple(new, 0, 1 / energy, new, 0)
        if make_unit(new):
            add_multiple(new, 0, 1 / _STRIDE - 1, atoms, atom)
            make_unit(new)
            set_multiple(atoms, atom, 1.0, new, 0)
