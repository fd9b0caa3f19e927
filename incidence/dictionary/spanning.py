"""Problem 4: the fewest vectors of which each subspace of an arrangement has a basis."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drplan.least_squares.linearization import Floats
from incidence.dictionary.arrangement import Arrangement
from incidence.dictionary.result import as_rows, directions
from incidence.errors import InputError
from incidence.sparse import checks
from incidence.text import Report, counted
from pebblegame.arrays import Ints

MAX_FLATS = 20_000
DEFAULT_TOLERANCE, MAX_TOLERANCE = 1e-8, 0.1
ERROR_MARGIN = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class SpanningSet(Report):
    """Unit `atoms`, and for each subspace the numbers of those that are its basis.

    `smallest` is True where no smaller set exists, and None where that is not known.
    """

    atoms: Floats
    supports: tuple[tuple[int, ...], ...]
    smallest: bool | None

    def __str__(self) -> str:
        claim = "the fewest possible" if self.smallest else "not known to be the fewest"
        return (
            f"{counted(len(self.atoms), 'atom')} for {counted(len(self.supports), 'subspace')}, "
            f"{claim}"
        )

    def __repr__(self) -> str:
        return f"<SpanningSet: {self}>"


class _Flat(NamedTuple):
    """An intersection, the sine within which it is known, and the subspaces that contain it."""

    basis: Floats
    tolerance: float
    members: Ints


def _rests(rows: Floats, bases: Floats) -> Floats:
    """The rows less their projections, for each of a stack of bases padded with zeros."""
    return rows - rows @ bases.transpose(0, 2, 1) @ bases


def _overlaps(rows: Floats, bases: Floats) -> Floats:
    """The sum of the squared cosines of the principal angles to each of a stack of bases."""
    products = (bases.reshape(-1, bases.shape[2]) @ rows.T).reshape(len(bases), -1)
    sums: Floats = np.einsum("ij,ij->i", products, products)
    return sums


def _flat(basis: Floats, tolerance: float, bases: Floats, tolerances: Floats) -> _Flat:
    near = np.flatnonzero(_overlaps(basis, bases) > len(basis) - 0.5)
    gaps = np.linalg.norm(_rests(basis, bases[near]), axis=2).max(axis=1, initial=0)
    return _Flat(basis, tolerance, near[gaps <= tolerance + tolerances[near]])


def _flats(bases: Floats, dimensions: Ints, tolerances: Floats) -> list[_Flat]:
    """The subspaces, their intersections, the intersections of those, and so on."""
    flats = [
        _flat(basis[:dimension], tolerance, bases, tolerances)
        for basis, dimension, tolerance in zip(bases, dimensions, tolerances, strict=True)
    ]
    # The intersections that are known to lie in each subspace.
    inside: list[set[int]] = [set() for _ in flats]
    # The list grows as it is read.
    for flat in flats:
        size = len(flat.basis)
        if size == 1 or len(flats) >= MAX_FLATS:
            continue
        known = np.zeros((size + 1, len(bases)), np.bool_)
        known[0] = known[size] = True
        for number in set.intersection(*(inside[member] for member in flat.members)):
            known[len(flats[number].basis), flats[number].members] = True
        near = np.flatnonzero(_overlaps(flat.basis, bases) > 0.9)
        mixes, sines, _ = np.linalg.svd(_rests(flat.basis, bases[near]), full_matrices=False)
        shared = (sines <= (flat.tolerance + tolerances[near])[:, None]).sum(axis=1)
        # An intersection is known best from two subspaces that meet at a wide angle.
        angles = sines[np.arange(len(near)), np.maximum(size - shared - 1, 0)]
        for i in np.argsort(-angles):
            if not known[shared[i], near[i]]:
                tolerance = min(max(flat.tolerance, tolerances[near[i]]) / angles[i], MAX_TOLERANCE)
                new = _flat(mixes[i, :, -shared[i] :].T @ flat.basis, tolerance, bases, tolerances)
                new = new._replace(members=np.union1d(new.members, [*flat.members, near[i]]))
                known[shared[i], new.members] = True
                for member in new.members:
                    inside[member].add(len(flats))
                flats.append(new)
    return flats


def _choose(
    flats: list[_Flat], dimensions: Ints, shape: tuple[int, ...]
) -> tuple[list[Floats], list[list[int]]]:
    """Take a vector from the flat that serves the most subspaces, until each has its basis."""
    spans, counts = np.zeros(shape), np.zeros(len(dimensions), int)
    atoms: list[Floats] = []
    supports: list[list[int]] = [[] for _ in dimensions]
    # Of equals the lowest goes first, so a flat is completed only after the flats inside it.
    queue = [(-len(flat.members), len(flat.basis), number) for number, flat in enumerate(flats)]
    heapq.heapify(queue)
    while queue:
        hoped, size, number = heapq.heappop(queue)
        flat = flats[number]
        members = flat.members[counts[flat.members] < dimensions[flat.members]]
        if len(members) == 0:
            continue
        rests = _rests(flat.basis, spans[members])
        mix = np.linalg.svd(np.concatenate(rests, axis=1), full_matrices=False)[0][:, 0]
        new = mix @ rests
        lengths = np.linalg.norm(new, axis=1)
        served = lengths > max(2 * flat.tolerance, 1e-6)
        gain = int(served.sum())
        if gain >= -hoped:
            members = members[served]
            spans[members, counts[members]] = new[served] / lengths[served, None]
            counts[members] += 1
            for member in members:
                supports[member].append(len(atoms))
            atoms.append(mix @ flat.basis)
        if gain:
            heapq.heappush(queue, (-gain, size, number))
    return atoms, supports


def _orthonormal(subspaces: Iterable[ArrayLike], tolerance: float) -> list[Floats]:
    bases = []
    for rows in subspaces:
        _, sizes, axes = np.linalg.svd(directions(as_rows(rows, "basis vector"))[0], False)
        bases.append(axes[sizes > tolerance])
    if len({basis.shape[1] for basis in bases}) > 1:
        raise InputError("the basis vectors must be rows, all of one length")
    if not all(map(len, bases)):
        raise InputError("a subspace is spanned by zero vectors")
    return bases


def spanning_set(
    subspaces: Arrangement | Iterable[ArrayLike], tolerance: float | None = None
) -> SpanningSet:
    """Few vectors such that each subspace, given by rows that span it, has a basis among them.

    The intersections are spanned first, from the lowest up, and each subspace is then completed.
    That is optimal if the subspaces meet only in the spans of shared atoms, as when any 2s atoms
    are independent; otherwise it is a greedy cover. Directions within the sine `tolerance` are
    taken as equal: 1e-8, or an arrangement's own errors. O(ks²d) for each intersection.

    >>> x, y, z, w = np.eye(4)
    >>> print(spanning_set([[x + y, x - y], [y + z, z], [z + w, w], [x, x + w]]))
    4 atoms for 4 subspaces, the fewest possible
    """
    floor = DEFAULT_TOLERANCE
    if tolerance is not None:
        floor = checks.size(tolerance, "tolerance", allow_zero=False)
    errors: Floats | float = 0.0
    if isinstance(subspaces, Arrangement):
        errors = ERROR_MARGIN * subspaces.errors * (tolerance is None)
        subspaces = subspaces.bases
    given = _orthonormal(subspaces, min(floor, MAX_TOLERANCE))
    if not given:
        raise InputError("there are no subspaces")
    dimensions = np.array([len(basis) for basis in given])
    bases = np.zeros((len(given), dimensions.max(), given[0].shape[1]))
    for padded, basis in zip(bases, given, strict=True):
        padded[: len(basis)] = basis
    tolerances = np.minimum(np.maximum(errors, np.full(len(given), floor)), MAX_TOLERANCE)
    flats = _flats(bases, dimensions, tolerances)
    atoms, supports = _choose(flats, dimensions, bases.shape)

    # If every intersection is spanned by shared atoms, a vector has the same coefficients in each
    # subspace that holds it. The coefficients of any spanning set then span R^n.
    sets = [set(support) for support in supports]
    only_shared = len(flats) < MAX_FLATS and all(
        len(set.intersection(*(sets[member] for member in flat.members))) == len(flat.basis)
        for flat in flats
    )
    independent = np.linalg.matrix_rank(np.array(atoms), 2 * tolerances.max()) == len(atoms)
    smallest = True if only_shared or independent else None
    return SpanningSet(np.array(atoms), tuple(map(tuple, supports)), smallest)
