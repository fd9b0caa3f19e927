"""Full rank of a large matrix, from how little a determinant moves when the entries do.

A long ring has singular values far below rounding, but they belong to changes of the matrix far
from its nonzero entries, which no framework makes. A determinant that is only rounding changes many
times over under a larger change, and so does one that the elimination has spoiled.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.sparse import csr_array, diags_array

from incidence.rigidity.frameworks.entries import Array, Entries
from pebblegame.arrays import Ints

# Each change of the logarithm must be under the first, until their product is under the second.
STEADY, CONVINCING = 0.1, 1e-3
SMALL_CORE = 200
FILL_OF_CORE = 0.06
MAX_ROUNDS = 200
# A pivot is at least this share of the largest entry of its row.
THRESHOLD = 0.05
# Only rows among this share with the cheapest pivots are eliminated in a round.
CHEAPEST_SHARE = 0.2


def margin(entries: Entries, change: float, max_core: int) -> float | None:
    """The size of a random change of the entries that it would take to lose full rank.

    None unless that is clearly more than `change`, or if the matrix fills in too much.
    """
    wide = entries.transposed() if entries.shape[0] > entries.shape[1] else entries
    matrix = csr_array((wide.values, (wide.rows, wide.columns)), wide.shape)
    if (found := _log_minor(matrix, max_core)) is None:
        return None
    logarithm, columns = found
    rng = np.random.default_rng(0)
    shifts: list[float] = []
    while np.prod(shifts) > CONVINCING:
        changed = matrix[:, np.sort(columns)]
        changed.data = changed.data + change * rng.standard_normal(changed.nnz)
        found = _log_minor(changed, max_core)
        if found is None or not (shift := abs(found[0] - logarithm)) < STEADY:
            return None
        shifts.append(shift)
    return change / max(*shifts, change)


def _log_minor(matrix: csr_array, max_core: int) -> tuple[float, Ints] | None:
    """log |det| of as many columns as there are rows, and those columns, by Gaussian elimination.

    None if a pivot is zero or the limits are passed.
    """
    rng, names = np.random.default_rng(0), np.arange(matrix.shape[1])
    pivots: list[Array] = []
    chosen: list[Ints] = []
    while (height := matrix.shape[0]) > SMALL_CORE and len(pivots) < MAX_ROUNDS:
        if matrix.nnz > FILL_OF_CORE * min(height, max_core) * min(len(names), max_core):
            break
        if not abs(matrix).sum(axis=1).all():
            return None
        rows, columns, values = _independent_pivots(matrix, rng)
        others = np.delete(np.arange(len(names)), columns)
        rest = matrix[np.delete(np.arange(height), rows)]
        above = diags_array(1 / values) @ matrix[rows][:, others]
        matrix = rest[:, others] - rest[:, columns] @ above
        pivots.append(values)
        chosen.append(names[columns])
        names = names[others]
    if height * len(names) > max_core**2:
        return None
    if height:
        core = matrix.toarray().T
        factors, swaps, _ = get_lapack_funcs("getrf", (core,))(core, overwrite_a=True)
        for step, other in enumerate(swaps.tolist()):
            names[step], names[other] = names[other], names[step]
        pivots.append(factors.diagonal())
        chosen.append(names[:height])
    sizes = np.abs(np.concatenate(pivots))
    return (float(np.log(sizes).sum()), np.concatenate(chosen)) if sizes.all() else None


def _independent_pivots(matrix: csr_array, rng: np.random.Generator) -> tuple[Ints, Ints, Array]:
    """Rows, columns and values of pivots that cause little fill and leave one another unchanged."""
    lengths, starts, sizes = np.diff(matrix.indptr), matrix.indptr[:-1], np.abs(matrix.data)
    counts = np.bincount(matrix.indices)
    shares = sizes / np.repeat(np.maximum.reduceat(sizes, starts), lengths)
    costs = np.where(shares >= THRESHOLD, counts[matrix.indices] - shares / 2, np.inf)
    places = np.flatnonzero(costs == np.repeat(np.minimum.reduceat(costs, starts), lengths))
    places = places[np.searchsorted(places, starts)]
    columns = matrix.indices[places]
    keys = (lengths - 1) * (counts[columns] - 1) + rng.random(len(lengths))
    rows = np.argsort(keys)[: 1 + int(CHEAPEST_SHARE * len(keys))]
    rows = rows[np.sort(np.unique(columns[rows], return_index=True)[1])]
    # Of two pivots with an entry in each other's lines, the dearer one waits.
    meeting = matrix[rows][:, columns[rows]].tocoo()
    rows = np.delete(rows, np.maximum(meeting.row, meeting.col)[meeting.row != meeting.col])
    return rows, columns[rows], matrix.data[places[rows]]
