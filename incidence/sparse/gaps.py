"""What the LASSO kernels share: the residual's correlations, and the duality gap.

The kernels work with unit signals and unit atoms, so an atom's penalty is alpha over its length.
Their work arrays start with `support`, `coefficients`, `table` and `residual`. `table` has a column
for each atom: its first row has the correlations, and its second the lengths.
"""

import numpy as np

from incidence.sparse.atoms import Atoms, correlate
from incidence.sparse.batches import Block
from incidence.sparse.checks import Array
from incidence.sparse.rows import allocator, padded, subtract_rows
from incidence.sparse.simd import if_greater, lanes, lead, load, winner, zero
from pebblegame.jit import inner, outer


@allocator
def lasso_work(atoms: Atoms, most: int, table_rows: int) -> tuple[Array, Array, Array, Array]:
    """The work arrays for codes of at `most` so many atoms."""
    units, lengths, _, _ = atoms
    table = padded(table_rows, len(units), units.dtype)
    _put_lengths(lengths, table)
    return np.empty(most, np.int32), np.empty(most), table, padded(1, units.shape[1], units.dtype)


@outer
def _put_lengths(lengths: Array, table: Array) -> None:
    for atom in range(len(lengths)):
        table[1, atom] = lengths[atom]


@inner
def update_correlations(
    block: Block, row: int, atoms: Atoms, count: int, work: tuple[Array, ...]
) -> int:
    """Correlate the residual of a code of `count` atoms; return the atom that it favours most."""
    signals, _, correlations = block
    units, _, panels, gram = atoms
    support, coefficients, table, residual = work[:4]
    if count == 0 or (len(gram) and count <= panels.shape[1]):
        subtract_rows(correlations, row, gram, support, coefficients, count, table)
    else:
        subtract_rows(signals, row, units, support, coefficients, count, residual)
        correlate(residual, 0, 1, atoms, count, table)
    return favourite(table)


@inner
def favourite(table: Array) -> int:
    """The atom with the largest correlation for its penalty."""
    leaders = zero(table), zero(table)
    for start in range(0, table.shape[1], lanes(table)):
        part = load(table, (0, start)) * load(table, (1, start))
        leaders = lead(leaders, if_greater(part, 0, part, 0 - part), start)
    atom: int = winner(leaders)
    return atom


@inner
def gap_is_within(
    rtol: float,
    block: Block,
    row: int,
    lengths: Array,
    alpha: float,
    favoured: int,
    count: int,
    work: tuple[Array, ...],
) -> bool:
    """Whether the duality gap is at most `rtol` of the objective.

    The dual point is the residual, shrunk until its correlation with the `favoured` is allowed.
    """
    support, coefficients, table = work[:3]
    largest = abs(table[0, favoured]) * lengths[favoured]
    if count == 0 and largest <= alpha:
        return True
    shrink = min(1.0, alpha / largest)
    # The gap is then at least this share of the objective, and the sums can be skipped.
    if (1 - shrink) ** 2 > 4 * rtol:
        return False
    penalty = alignment = explained = 0.0
    for place in range(count):
        atom, coefficient = support[place], coefficients[place]
        penalty += abs(coefficient) * alpha / lengths[atom]
        alignment += coefficient * table[0, atom]
        explained += coefficient * block[2][row, atom]
    loss = max(1 - explained - alignment, 0.0) / 2
    return (1 - shrink) ** 2 * loss + penalty - shrink * alignment <= rtol * (loss + penalty)
