"""The few atoms that OMP will take for one signal, found without copying the dictionary.

For a single signal, scaling a large dictionary to length 1 would cost more than the coding.
"""

import math

import numpy as np

from incidence.sparse.checks import Array
from incidence.sparse.rows import add_multiple, dot, inner, normalize, padded, set_multiple
from incidence.sparse.simd import VECTOR_BYTES, epsilon, lanes, load, muladd, total
from pebblegame.jit import kernel

_LEAST_BYTES = 2**17
_LEAST_ATOMS_PER_STEP = 32


def is_worthwhile(rows: Array, sparsity: int) -> bool:
    """Whether the dictionary is large, with rows of at least a vector, and the code short."""
    is_large = rows.nbytes >= _LEAST_BYTES and rows.strides[0] >= VECTOR_BYTES
    return is_large and _LEAST_ATOMS_PER_STEP * sparsity <= len(rows)


@kernel(error_model="numpy")
def shortlist(signal: Array, rows: Array, sparsity: int) -> Array:
    """The atoms that OMP takes, in rising order; none if their choice needs more care than this."""
    dimension, width = rows.shape[1], lanes(rows)
    picks = np.empty(sparsity, np.int32)
    # Row 0 is the residual, and the others are an orthonormal basis of the atoms taken.
    basis, mask = padded(sparsity + 1, dimension, rows.dtype), padded(1, width, rows.dtype)
    for lane in range(width):
        mask[0, lane] = lane >= -dimension % width
    if not 0 < normalize(signal, 0, basis, 0) < math.inf:
        return picks[:0]
    for step in range(1, sparsity + 1):
        atom = _nearest(basis, rows, mask, step)
        if atom < 0:
            return picks[:0]
        normalize(rows, atom, basis, step)
        for earlier in range(1, step):
            add_multiple(basis, step, -dot(basis, step, basis, earlier), basis, earlier)
        distance = dot(basis, step, basis, step)
        if not distance > math.sqrt(epsilon(rows)):
            return picks[:0]
        set_multiple(basis, step, 1 / math.sqrt(distance), basis, step)
        add_multiple(basis, 0, -dot(basis, 0, basis, step), basis, step)
        place = step - 1
        while place and picks[place - 1] > atom:
            picks[place] = picks[place - 1]
            place -= 1
        picks[place] = atom
        if dot(basis, 0, basis, 0) <= epsilon(rows) ** 2:
            return picks[:step]
    return picks


@inner
def _nearest(residual: Array, rows: Array, mask: Array, turn: int) -> int:
    """The first atom at the least angle to the residual, or −1 if some length is out of range.

    A row's last vector may overlap the one before, and the `mask` clears what they share.
    Successive turns go opposite ways, each starting among cached atoms.
    """
    width, half = lanes(rows), -(-len(rows) // 2)
    last = rows.shape[1] - width
    fresh = load(mask, (0, 0))
    end = load(residual, (0, last))
    best, best_score = -1, -1.0
    for place in range(half):
        atom0 = place if turn % 2 else half - 1 - place
        atom1 = min(atom0 + half, len(rows) - 1)
        part0, part1 = load(rows, (atom0, last)) * fresh, load(rows, (atom1, last)) * fresh
        sum0, sum1, squares0, squares1 = part0 * end, part1 * end, part0 * part0, part1 * part1
        for start in range(0, last, width):
            part = load(residual, (0, start))
            part0, part1 = load(rows, (atom0, start)), load(rows, (atom1, start))
            sum0, sum1 = muladd(part, part0, sum0), muladd(part, part1, sum1)
            squares0, squares1 = muladd(part0, part0, squares0), muladd(part1, part1, squares1)
        for atom, product, energy in (
            (atom0, total(sum0), total(squares0)),
            (atom1, total(sum1), total(squares1)),
        ):
            if not 1e-24 < energy < 1e36:
                return -1
            score = np.float64(product) ** 2 / energy
            if score > best_score or (score == best_score and atom < best):
                best, best_score = atom, score
    return best
