"""Whether the supports of any learner's codes determine its atoms."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, eye_array, issparse, vstack

from drplan.least_squares.linearization import Floats
from incidence.dictionary.crossings import companions, crossed_atoms, sample
from incidence.dictionary.result import as_rows, directions
from incidence.dictionary.supports import code_pattern, support_pattern
from incidence.dictionary.uniqueness import loose_atoms
from incidence.errors import InputError, LimitError, NoAnswerError
from incidence.model import System
from incidence.model.system import require_size
from incidence.rigidity import fixed_vertices, generic_rank, pebble_orientation
from incidence.rigidity.rank import best_draw, certainty
from incidence.sparse.numbering import refuse_atom_numbers
from incidence.text import Report, counted, listed
from pebblegame.arrays import Ints, Mask

# The rank of this many unknowns takes seconds where the matrix fills up.
MAX_UNKNOWNS = 10_000


def _within(pattern: Any, atoms: Mask) -> Mask:
    """The rows that use only these atoms."""
    inside: Mask = pattern @ ~atoms == 0
    return inside


def _rigid_core(d: int, pattern: Any, slides: Ints, seed: int, limit: int) -> Mask:
    """Atoms that are proved fixed but for their `slides`, by crossings or in a lower dimension.

    A system that is rigid in dimension d′ is rigid in every higher one: on a framework that lies
    in R^d′, a flex in the other coordinates would be a flex in any one coordinate of R^d′.
    """
    sizes, n = np.diff(pattern.indptr), pattern.shape[1]
    if len(sizes) == 0:
        return np.zeros(n, np.bool_)
    core = crossed_atoms(d, pattern, slides, seed, use_ranks=100 * n * d**3 <= limit**3)
    rng = np.random.default_rng(seed)
    # The lowest dimension in which the supports that fit give twice as many rows as are needed.
    counts = np.bincount(sizes, minlength=d)
    dimensions = np.arange(2, d + 1)
    rows = dimensions * np.cumsum(counts)[1:] - np.cumsum(counts * np.arange(d))[1:]
    enough = (rows >= 2 * n * (dimensions - 1)) & (dimensions > np.quantile(sizes, 0.25))
    lowest = int(dimensions[enough.argmax()]) if enough.any() else d
    highest = min(d - 1, limit // n + 1)
    for low in sorted({min(lowest, highest), min(2 * lowest, highest)}):
        if low <= sizes.min() or core.mean() > 0.9:
            break
        chosen, usable = np.ones(n, np.bool_), pattern[sizes < low]
        size = usable.nnz / max(usable.shape[0], 1)
        uses = int(1.5 * size * (low - 1) / (low - size)) + 4
        while chosen.any():
            inside = sample(usable[_within(usable, chosen)][:, chosen], uses, rng)
            system = System.from_codes(low, inside)
            # Counts find most loose atoms without any elimination.
            fixed = ~pebble_orientation(system).movable() & (companions(inside) == 0)
            if fixed.all():
                if generic_rank(system, seed).rank == system.n_unknowns:
                    core |= chosen
                    break
                fixed = fixed_vertices(system, seed)
            chosen[chosen] = fixed
    return core


def _remainder(d: int, pattern: Any, core: Mask, limit: int) -> tuple[System, Ints]:
    """A system with the same flexes on the atoms outside the core, and its vertices' atoms."""
    rest = pattern[~_within(pattern, core)]
    used = np.bincount(rest.indices, minlength=len(core)) > 0
    if (unknowns := np.count_nonzero(used & ~core) * (d - 1)) > limit:
        raise LimitError(f"{unknowns:,} unknowns are past the limit of {limit:,} for this test")
    atoms = np.flatnonzero(used)
    anchors = csr_array(eye_array(len(atoms)))[core[atoms]]
    return System.from_codes(d, vstack([anchors, rest[:, atoms]])), atoms


def _freedom(d: int, pattern: Any, seed: int, limit: int) -> tuple[Ints, int, float]:
    """The dimension in which each atom can move, that of all the flexes, and the error bound."""
    from flint import nmod_mat

    slides = companions(pattern)
    core = _rigid_core(d, pattern, slides, seed, limit)
    freedom = np.where(core, slides, d - 1)
    if core[pattern.indices].all():
        return freedom, int(freedom.sum()), 0.0
    system, atoms = _remainder(d, pattern, core, limit)
    freedom[atoms[~core[atoms]]] = 0
    known = int(freedom.sum())
    draw, error = best_draw(system, pebble_orientation(system).size, seed)
    dof = system.n_unknowns - draw.rank()
    if dof:
        flexes = draw.flexes(min(dof, d - 1)).reshape(len(atoms), d - 1, -1)
        for vertex in np.flatnonzero(flexes.any(axis=(1, 2))):
            motions = nmod_mat(flexes[vertex].astype(np.int64).tolist(), draw.prime)
            freedom[atoms[vertex]] = motions.rank()
    return freedom, known + dof, error


@dataclass(frozen=True, eq=False, repr=False)
class Identifiability(Report):
    """What the supports say for generic atoms and coefficients, from the exact rank.

    The atoms have `dof` degrees of freedom together, unless with probability `error_bound` fewer.
    Atom i alone moves in `freedom[i]` dimensions. `sparsity` is the commonest size of a support.
    `n_ignored` supports are empty or have d atoms or more, and so constrain nothing.
    """

    d: int
    dof: int
    freedom: Ints
    error_bound: float
    sparsity: int
    n_ignored: int
    _pattern: Any = field(kw_only=True)
    _given: tuple[Floats, Any] | None = field(kw_only=True)
    _limit: int = field(kw_only=True)

    @property
    def identifiable(self) -> bool:
        """Whether the supports determine the atoms locally, up to their lengths."""
        return self.dof == 0

    @property
    def free_atoms(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.freedom).tolist())

    @property
    def signals_needed(self) -> int:
        """No fewer further signals of `sparsity` atoms can fix the free atoms."""
        return -(-self.dof // (self.d - self.sparsity))

    @cached_property
    def loose_atoms(self) -> tuple[int, ...] | None:
        """The atoms that can move at the given atoms and codes, which may not be generic.

        A floating-point test. None if only d was given, or if it was not decided.
        """
        return None if self._given is None else loose_atoms(*self._given)

    def more_supports(self, seed: int = 0) -> list[tuple[int, ...]]:
        """Supports of `sparsity` atoms for further signals that are proved to fix every atom.

        They are chosen greedily, so there may be more than `signals_needed`.
        """
        rng, n, s = np.random.default_rng(seed), len(self.freedom), self.sparsity
        added: list[tuple[int, ...]] = []
        freedom, dof = self.freedom, self.dof
        if dof and n == s > 1:
            raise NoAnswerError(f"signals that use all {n} atoms only ever fix their span")
        pattern, n_freest = self._pattern, max(s - 1, 1)
        while dof:
            # An atom that few signals use is free by itself, and not just along with others.
            unmet = self.d - 1 - pattern.T @ (self.d - np.diff(pattern.indptr))
            wants = freedom + np.maximum(unmet, 0)
            batch = []
            for _ in range(max(dof // (self.d - s) // 3, 1)):
                # The freest atoms and a random one; all but one are random if that gained nothing.
                order = np.argsort(-wants - rng.random(n))
                rng.shuffle(order[n_freest:])
                batch.append(tuple(sorted(order[:s].tolist())))
                wants[order[:n_freest]] -= self.d - s
            longer = vstack([pattern, support_pattern(batch, n)], format="csr")
            after = _freedom(self.d, longer, seed, self._limit)
            n_freest = max(s - 1, 1) if after[1] < dof else 1
            if after[1] < dof:
                pattern, (freedom, dof, _) = longer, after
                added += batch
        return added

    def __str__(self) -> str:
        atoms = counted(len(self.freedom), "atom")
        ignored = ""
        if self.n_ignored:
            ignored = f"; {counted(self.n_ignored, 'code')} of 0 or {self.d}+ atoms left out"
        if self.identifiable:
            return f"the supports determine all {atoms} locally (proved for generic data){ignored}"
        return (
            f"the supports leave {len(self.free_atoms):,} of {atoms} free to move "
            f"({listed(self.free_atoms, most=8)}), with {counted(self.dof, 'degree')} of freedom "
            f"({certainty(self.error_bound)}); fixing them takes at least "
            f"{counted(self.signals_needed, 'more signal')} of {counted(self.sparsity, 'atom')}"
            f"{ignored}"
        )

    def __repr__(self) -> str:
        return f"<Identifiability: {self}>"


def identifiability(
    atoms: ArrayLike | int, codes: Any, *, seed: int = 0, max_unknowns: int = MAX_UNKNOWNS
) -> Identifiability:
    """Do the supports of the dense or sparse `codes` determine the atoms locally?

    `atoms` may be just the signals' length d. The atoms that plenty of signals use are proved fixed
    one by one, or together in the dimension s + 1; the others cost a rank of d − 1 unknowns
    each. LimitError is raised past `max_unknowns`.

    >>> codes = [[1, 2, 0], [3, 1, 0], [1, 0, 0], [0, 5, 0], [0, 1, 1]]
    >>> found = identifiability(3, codes)
    >>> found.identifiable, found.free_atoms, found.dof, found.signals_needed
    (False, (2,), 1, 1)
    """
    pattern, given = code_pattern(codes), None
    if isinstance(atoms, Integral):
        refuse_atom_numbers(codes)
        d = int(atoms)
    else:
        units, lengths = directions(as_rows(atoms, "atom"))
        d = units.shape[1]
        if len(units) != pattern.shape[1]:
            refuse_atom_numbers(codes)
            raise InputError(
                f"the codes have {counted(pattern.shape[1], 'column')} for "
                f"{counted(len(units), 'atom')}; atoms must be rows"
            )
        if lengths.all():
            values = csr_array(codes if issparse(codes) else np.atleast_2d(codes), dtype=float)
            given = units, csr_array(values.multiply(pattern).multiply(lengths))
    require_size(d, pattern.shape[1])
    sizes = np.diff(pattern.indptr)
    binding = (sizes > 0) & (sizes < d)
    pattern = pattern[binding]
    freedom, dof, error = _freedom(d, pattern, seed, max_unknowns)
    sparsity = int(np.bincount(sizes[binding]).argmax()) if binding.any() else 1
    ignored = int(np.count_nonzero(~binding))
    return Identifiability(
        d, dof, freedom, error, sparsity, ignored,
        _pattern=pattern, _given=given, _limit=max_unknowns,
    )  # fmt: skip
