"""A system's irreducible blocks, checked against the rank."""

from dataclasses import dataclass

import numpy as np

from drplan.planning.blocks import Blocks, decompose
from drplan.planning.rigid_part import rigid_part
from incidence.model import System
from incidence.rigidity.generic import pebble_orientation
from incidence.rigidity.rank import (
    DEFAULT_ERROR,
    LAST_COMBINATORIAL_DIMENSION,
    fixed_vertices,
    generic_rank,
)
from pebblegame.arrays import Ints, Mask
from pebblegame.orientation import Orientation, orient


@dataclass(frozen=True)
class RigidPart:
    """The largest induced rigid subsystem. That it is rigid is proved.

    `error_bound` bounds the chance that a larger one exists.
    """

    system: System
    orientation: Orientation
    error_bound: float

    @classmethod
    def of(cls, system: System, seed: int) -> "RigidPart":
        whole = pebble_orientation(system)
        error_bound = 0.0

        def fixed(chosen: Mask) -> Mask:
            nonlocal error_bound
            inside = _induced(system, chosen)
            rank = generic_rank(inside, seed, orientation=whole if inside is system else None)
            if rank.rank == inside.n_unknowns:
                return chosen
            error_bound += rank.error_bound + DEFAULT_ERROR
            kept = chosen.copy()
            kept[chosen] = fixed_vertices(inside, seed)
            return kept

        counts_decide = system.d <= LAST_COMBINATORIAL_DIMENSION
        orientation = rigid_part(whole, None if counts_decide else fixed)
        return cls(system, orientation, error_bound)

    @property
    def subsystem(self) -> System:
        return _induced(self.system, self.orientation.free == 0)

    def blocks(self, rows: Ints | None = None) -> Blocks:
        """The blocks of a row basis of `subsystem`, which is needed only if it has spare rows."""
        system, orientation = self.system, self.orientation
        if rows is not None:
            selected = np.zeros(system.n_edges, np.int64)
            selected[orientation.demands > 0] = rows
            orientation = orient(system.hypergraph, system.d - 1, selected, system.codimensions)
        return decompose(orientation, system.weights * system.codimensions)


def _induced(system: System, chosen: Mask) -> System:
    if chosen.all():
        return system
    return System.from_parts(system.d, system.hypergraph.induced(chosen))


def sure_spare_rows(system: System) -> int:
    """In d = 3, the rigid part has at least this many spare rows; 0 in other dimensions.

    Vertices with no rigid subset have fewer than two hyperedges each, or a least set with that many
    would be rigid. Second pins are left out, for they may lie on flexible parts.
    """
    return max(0, system.n_edges - system.n_unknowns) if system.d == 3 else 0


def blocks(system: System, seed: int = 0) -> Blocks:
    """The irreducible blocks of the rigid part in solving order, as arrays, with no plan built.

    Of an overconstrained system, rows are selected that keep the blocks small. The cost is that
    of the rank, and near-linear besides.

    >>> found = blocks(System(3, [(0,), (1,), (0, 2), (1, 2), (2, 3)]))
    >>> len(found), found.parents_of(2).tolist(), found.flexible_vertices.tolist()
    (3, [0, 1], [3])
    """
    if sure_spare_rows(system):
        from incidence.realization.plan_plane import plane_blocks

        return plane_blocks(system, seed)
    part = RigidPart.of(system, seed)
    if part.orientation.is_sparse:
        return part.blocks()
    from incidence.realization.plan_selection import small_block_basis

    return part.blocks(small_block_basis(part.subsystem, seed))
