"""Atoms placed one after another, each where the spans of its signals and of earlier atoms meet.

A DR-plan takes just enough of these signals, so its rounding errors grow from atom to atom. Here
the spare ones hold them down, by a few steps of least squares whenever they show.
"""

from typing import Any

import numpy as np

from drplan.least_squares import fit
from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.supports import one_pin_each

MAX_LEVELS, MAX_ENTRIES = 200, 5e7
# The least squared sine at which spans are taken to cross, and not to coincide.
CROSSING = 1e-10
STEPS_PER_LEVEL = 3


def swept_atoms(points: Floats, pattern: Any, tolerance: float) -> Floats | None:
    """Unit atoms for these unit signals; None if some are not reached or the spans do not meet."""
    (_, d), n, sizes = points.shape, pattern.shape[1], np.diff(pattern.indptr)
    if max(n, len(points)) * d * d > MAX_ENTRIES:
        return None
    atoms, unplaced = np.zeros((n, d)), np.ones(n)
    binding = (sizes > 0) & (sizes < d) & points.any(axis=1)
    for _ in range(MAX_LEVELS):
        ready = binding & (pattern @ unplaced == 1)
        if not ready.any():
            return None
        owners, normals = [], []
        for size in np.unique(sizes[ready]):
            rows = np.flatnonzero(ready & (sizes == size))
            members = pattern[rows].indices.reshape(-1, size)
            is_new = unplaced[members] == 1
            spans = atoms[members]
            spans[is_new] = points[rows]
            bases = np.linalg.qr(spans.mT).Q
            owners.append(members[is_new])
            normals.append(np.eye(d) - bases @ bases.mT)
        new, places = np.unique(np.concatenate(owners), return_inverse=True)
        found, is_fixed, misses = _meeting_points(np.concatenate(normals), places)
        if not is_fixed.any() or np.median(misses[is_fixed]) > tolerance**0.5:
            return None
        atoms[new[is_fixed]], unplaced[new[is_fixed]] = found[is_fixed], 0
        placed, inside = unplaced == 0, binding & (pattern @ unplaced == 0)
        if misses[is_fixed].max() > tolerance / 1000:
            graph = one_pin_each(pattern[inside][:, placed])
            refined = fit(graph, points[inside], atoms[placed], max_steps=STEPS_PER_LEVEL)
            atoms[placed] = refined.positions
        if placed.all():
            return atoms
    return None


def _meeting_points(normals: Floats, owners: Any) -> tuple[Floats, Any, Any]:
    """For each owner: the line that its projectors shrink most, whether it is alone, its miss."""
    sums = np.zeros((owners.max() + 1, *normals.shape[1:]))
    np.add.at(sums, owners, normals)
    values, vectors = np.linalg.eigh(sums)
    found, others = vectors[:, :, 0], vectors[:, :, 1:]
    # The sum squares the condition number. One correction wins those digits back.
    pull = np.zeros_like(found)
    np.add.at(pull, owners, np.matvec(normals, np.matvec(normals, found[owners])))
    step = np.matvec(others, np.vecmat(pull, others) / np.maximum(values[:, 1:], CROSSING))
    found = unit(found - step)
    misses = np.bincount(owners, np.linalg.norm(np.matvec(normals, found[owners]), axis=1))
    return found, values[:, 1] > CROSSING, misses
