"""The rank, the infinitesimal flexes and the stresses of one framework."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from incidence.errors import InputError, LimitError, NoAnswerError
from incidence.model import Framework, System
from incidence.rigidity.frameworks.entries import Array
from incidence.rigidity.frameworks.geometry import Geometry
from incidence.rigidity.frameworks.triangular import BlockRank, block_rank
from incidence.rigidity.frameworks.validation import geometry_of, validation_of
from incidence.rigidity.rank import generic_rank
from incidence.text import Report, counted
from pebblegame.arrays import Ints, frozen
from pebblegame.errors import whole

MAX_BASIS_ENTRIES = 100_000_000


@dataclass(frozen=True, eq=False)
class Analysis(Report):
    """The linearisation of one framework. What is undecided is None.

    `gap` is the factor by which the least singular value that is not taken for zero exceeds the
    error of the matrix; under 1,000 it is not clear. It is None in exact arithmetic. In a long
    block of full rank, the change of the entries that would cancel a determinant takes its place.
    """

    rank_bounds: tuple[int, int]
    gap: float | None
    method: str
    _geometry: Geometry = field(repr=False)
    _blocks: BlockRank = field(repr=False)
    _most: int | None = field(repr=False)

    @property
    def framework(self) -> Framework:
        """The framework that flexes and stresses refer to. Rounded points have length 1 in it."""
        return self._geometry.framework

    @property
    def rank(self) -> int | None:
        least, most = self.rank_bounds
        return least if least == most else None

    @property
    def dof(self) -> int | None:
        """The dimension of the space of infinitesimal flexes."""
        return None if self.rank is None else self.framework.system.n_unknowns - self.rank

    @property
    def redundancy(self) -> int | None:
        """The dimension of the space of stresses."""
        return None if self.rank is None else self.framework.system.n_constraints - self.rank

    @property
    def rigid(self) -> bool | None:
        """Whether the framework is infinitesimally rigid."""
        return self._reaches(self.framework.system.n_unknowns)

    @property
    def independent(self) -> bool | None:
        return self._reaches(self.framework.system.n_constraints)

    @property
    def singular_blocks(self) -> Ints:
        """For each vertex, then each hyperedge, a number for its diagonal block of the matrix.

        It is −1 where that block is square and clearly nonsingular.
        """
        return self._blocks.singular

    def _reaches(self, rank: int) -> bool | None:
        least, most = self.rank_bounds
        return None if least < rank <= most else least == rank

    @cached_property
    def flexes(self) -> Array:
        """A (dof, n, d) basis: velocities of `framework.coordinates`, orthogonal to them."""
        with self._geometry.precision():
            return frozen(self._geometry.flexes(self._kernel(left=False)))

    @cached_property
    def affine_flexes(self) -> Array:
        """The same flexes as (dof, n, d − 1) velocities of `framework.affine()`."""
        flexes, last = self.flexes, self.framework.coordinates[:, -1:]
        with self._geometry.precision():
            return frozen((flexes[:, :, :-1] - flexes[:, :, -1:] * self.framework.affine()) / last)

    @cached_property
    def stresses(self) -> Array:
        """A (redundancy, n_pins, d) basis: a covector ω for each pin, zero on its span.

        With each of `framework.pins` written as Σ bᵢpᵢ, Σ bᵢω is zero at every vertex.
        """
        with self._geometry.precision():
            return frozen(self._geometry.stresses(self._kernel(left=True)))

    def _kernel(self, left: bool) -> Array:
        nullity = self.redundancy if left else self.dof
        if nullity is None:
            raise NoAnswerError(str(self))
        geometry, system = self._geometry, self.framework.system
        # The kernel is that of the blocks that can move, or can carry a stress.
        nodes = self._blocks.stressed if left else self._blocks.moving
        vertices, edges = np.split(nodes, [system.n_vertices])
        rows, columns = edges[geometry.row_edges], np.repeat(vertices, system.d - 1)
        support = rows if left else columns
        count = nullity if self._most is None else min(nullity, self._most)
        if count * len(support) > MAX_BASIS_ENTRIES:
            raise LimitError(
                f"a basis of {count:,} vectors of {len(support):,} numbers is past the limit of "
                f"{MAX_BASIS_ENTRIES:,} numbers; ask for fewer with most="
            )
        vectors = np.zeros((count, len(support)), geometry.matrix.values.dtype)
        if count:
            part = geometry.matrix.restricted(rows, columns)
            vectors[:, support] = geometry.null_vectors(part, left, nullity, count)
        return vectors

    def __str__(self) -> str:
        how = self.method if self.gap is None else f"{self.method}, gap {self.gap:.1e}"
        if self.dof is None or self.redundancy is None:
            least, most = self.rank_bounds
            why = "too large to settle exactly" if self.gap is None else "no clear gap"
            return f"The framework's rank is undecided, from {least:,} to {most:,}: {why} ({how})."
        return (
            f"The framework has rank {self.rank:,} ({how}), with "
            f"{counted(self.dof, 'infinitesimal flex', 'infinitesimal flexes')} and "
            f"{counted(self.redundancy, 'stress', 'stresses')}."
        )


def analysis_of(
    geometry: Geometry, most: int | None = None, *, ceiling: int | None = None, quick: bool = False
) -> Analysis:
    """Analyse a valid framework, whose rank is known not to pass `ceiling`."""
    with geometry.precision():
        blocks = block_rank(geometry, quick)
    highest = blocks.most
    if blocks.least < highest:
        ceiling = generic_rank(geometry.system).rank if ceiling is None else ceiling
        highest = max(blocks.least, min(highest, ceiling))
    gap = blocks.gap if blocks.gap < np.inf else None
    return Analysis((blocks.least, highest), gap, geometry.method, geometry, blocks, most)


def analyse(
    framework: System | Framework,
    digits: int | None = None,
    tolerance: float | None = None,
    most: int | None = None,
) -> Analysis:
    """The rank of this very framework's rigidity matrix, and on request its flexes and stresses.

    Rational input is treated exactly, doubles by singular values, and longer numbers in mpmath.
    `digits` chooses the precision instead; up to 16 means doubles. `tolerance` is `validate`'s,
    and `most` limits how many flexes and stresses are computed. Large blocks stay sparse.

    >>> from incidence import System
    >>> system = System(3, [("a",), ("a", "b")], pins=[(0, 0), (1, 0)])
    >>> analysis = analyse(Framework(system, [(0, 0), (2, 0)]))
    >>> print(analysis)
    The framework has rank 3 (exact), with 1 infinitesimal flex and 0 stresses.
    >>> (analysis.affine_flexes[0] != 0).tolist()
    [[False, False], [True, False]]
    """
    most = None if most is None else whole("most", most, 0, InputError)
    geometry = geometry_of(framework, digits, tolerance)
    if not (validation := validation_of(geometry)):
        fault = str(validation).splitlines()[0]
        raise InputError(" ".join([f"this is not a framework: {fault}", *validation.advice]))
    return analysis_of(geometry, most)
