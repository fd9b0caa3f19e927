"""Moving atoms that do little to where they are needed, which alternation alone never does."""

import numpy as np

from incidence.sparse.checks import Array
from incidence.sparse.measures import nearest_atoms
from incidence.sparse.rows import add_multiple, dot, padded, set_multiple
from incidence.sparse.updates import Approximation, arrays_of, make_unit
from pebblegame.jit import outer

_DUPLICATE_COSINE = 0.999
_POWER_STEPS = 4
# A cost ignores that the users of a lost atom can be coded anew, so it is several times too
# high. This factor did best on planted data at 10 dB, and on image patches.
_SPLIT_GAIN = 4
_SHARE_MOVED = 0.05
_PERIOD = 4


def is_due(iteration: int, iterations: float) -> bool:
    """Whether to split now: split atoms need a few iterations to settle, also at the end."""
    return (iteration + 1) % _PERIOD == 0 and iteration + _PERIOD < iterations


def renew(fit: Approximation, energies: Array, *, split: bool, careful: bool = False) -> list[int]:
    """Move atoms of `fit`, whose codes then no longer apply, and return those that moved.

    `energies` are the sums of the atoms' squared coefficients. Dead and duplicate atoms go to
    the signals with the worst fit. With `split`, an atom is also given up if that should cost
    less than is gained by splitting another in two. Unless `careful` that is a gamble, which can
    give up and win back the same good atom for ever.
    """
    nearest, cosines = nearest_atoms(fit.atoms)
    errors = fit.errors()
    noise = (64 * np.finfo(fit.atoms.dtype).eps) ** 2 * energies.sum()
    if errors.sum() <= noise:
        return []
    # Without an atom, its users fall back on its nearest neighbour.
    costs = energies * (1 - cosines.astype(np.float64) ** 2)
    cheapest = np.argsort(costs, kind="stable")
    moved: list[int] = []
    needed = np.zeros(len(costs), bool)
    if split:
        prices = costs if careful else costs / _SPLIT_GAIN
        moved = _split_and_merge(fit, energies, prices, cheapest, nearest, needed)
    useless = (energies == 0) | (cosines > _DUPLICATE_COSINE)
    # Of two duplicates the one with less energy goes.
    place = np.argsort(np.argsort(energies, kind="stable"))
    useless &= (energies == 0) | (place < place[nearest])
    vacant = np.flatnonzero(useless & ~needed)[: np.count_nonzero(errors)]
    if len(vacant):
        worst = np.argpartition(-errors, len(vacant) - 1)[: len(vacant)]
        worst = worst[np.argsort(-errors[worst], kind="stable")]
        fit.atoms[vacant] = _new_atoms(fit, worst)
    return [*moved, *vacant.tolist()]


def _new_atoms(fit: Approximation, rows: Array) -> Array:
    """The directions of these signals, or of their residuals where they would repeat an atom."""
    residuals, codes = fit.residuals[rows], fit.codes[rows]
    new = residuals + codes @ fit.atoms
    repeats = abs(new @ fit.atoms.T).max(axis=1) > _DUPLICATE_COSINE * np.linalg.norm(new, axis=1)
    # A code of one atom has no place for its residual.
    repeats &= np.diff(codes.indptr) > 1
    new[repeats] = residuals[repeats]
    units: Array = new / np.linalg.norm(new, axis=1, keepdims=True)
    return units


def _split_and_merge(
    fit: Approximation, energies: Array, costs: Array, cheapest: Array, nearest: Array, used: Array
) -> list[int]:
    spreads, variances = (
        padded(len(costs), fit.atoms.shape[1], fit.atoms.dtype),
        np.zeros(len(costs)),
    )
    spare = padded(1, fit.atoms.shape[1], fit.atoms.dtype)
    _, users, ends = arrays_of(fit.users)
    for atom in np.flatnonzero(np.diff(ends) > 1).tolist():
        variances[atom] = _main_spread(atom, users, ends, fit.residuals, spreads, spare)
    moved: list[int] = []
    donors = iter(cheapest.tolist())
    for atom in np.argsort(-variances, kind="stable")[: 1 + int(_SHARE_MOVED * len(costs))]:
        if used[atom]:
            continue
        used[atom] = True
        donor = next((other for other in donors if not used[other]), None)
        if donor is None or costs[donor] >= variances[atom]:
            break
        used[donor] = used[nearest[donor]] = True
        offset = np.sqrt(variances[atom] / max(energies[atom], 4 * variances[atom])) * spreads[atom]
        halves = fit.atoms[atom] + np.outer([1, -1], offset)
        fit.atoms[[atom, donor]] = halves / np.linalg.norm(halves, axis=1, keepdims=True)
        moved += [int(atom), donor]
    return moved


@outer
def _main_spread(
    atom: int, users: Array, ends: Array, residuals: Array, spreads: Array, spare: Array
) -> float:
    """The top eigenvalue of the scatter of the users' residuals; its vector goes to `spreads`."""
    variance = 0.0
    for slot in range(ends[atom], ends[atom + 1]):
        energy = dot(residuals, users[slot], residuals, users[slot])
        if energy > variance:
            variance = energy
            set_multiple(spare, 0, 1.0, residuals, users[slot])
    for _ in range(_POWER_STEPS):
        if not make_unit(spare):
            return 0.0
        set_multiple(spreads, atom, 1.0, spare, 0)
        set_multiple(spare, 0, 0.0, spare, 0)
        variance = 0.0
        for slot in range(ends[atom], ends[atom + 1]):
            along = dot(residuals, users[slot], spreads, atom)
            variance += along * along
            add_multiple(spare, 0, along, residuals, users[slot])
    return variance
