"""Choose the pins, or else the rows, of a rigid overconstrained system that a plan uses."""

from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from drplan.planning.blocks import decompose
from drplan.planning.subsystems import least_fan_in, removals
from incidence import rigidity
from incidence.model import System
from incidence.realization.plan_growth import GROWTH_ROUNDS, grow
from incidence.realization.plan_plane import plane_blocks
from incidence.rigidity.generic import GenericMatrix, miss_probability, pebble_orientation
from incidence.rigidity.modular.field import random_residues
from incidence.rigidity.modular.matrix import Factorization, Matrix
from incidence.rigidity.rank import DEFAULT_ERROR, LAST_COMBINATORIAL_DIMENSION, generic_rank
from pebblegame.arrays import Ints, Mask, offsets_of, spans
from pebblegame.hypergraph import Hypergraph
from pebblegame.orientation import orient

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from incidence.realization.plan_blocks import RigidPart


@dataclass(frozen=True)
class Selection:
    """How the constraints of an overconstrained system were chosen.

    `unit` is "pins" for a minimally rigid subsystem, or "rows". `search` is "exhaustive" or
    "heuristic". `subsystem_exists` says whether whole pins can do it; None is not decided.
    """

    unit: str
    search: str
    subsystem_exists: bool | None

    @property
    def is_best(self) -> bool:
        """Whether no other choice of this unit has a lower fan-in."""
        return self.search == "exhaustive"

    def __str__(self) -> str:
        how = "an exhaustive search" if self.is_best else "a heuristic"
        if self.unit == "pins":
            return f"a minimally rigid subsystem was chosen by {how}"
        why = "was found" if self.subsystem_exists is None else "exists"
        return f"no minimally rigid subsystem on all its vertices {why}; rows were chosen by {how}"


def select(
    part: "RigidPart", seed: int, limit: int, grown: Ints | None = None
) -> tuple[Ints, Selection]:
    """A row basis of small fan-in: whole pins if possible, and the best if choices are few.

    `grown` is the answer of `small_pieces`, if that was asked.
    """
    system = part.subsystem
    graph, pin = system.hypergraph, system.codimensions
    # Pins past the number of a hyperedge's vertices are in no basis.
    if (graph.weights > graph.sizes).any():
        system = system.with_weights(np.minimum(graph.weights, graph.sizes))
    orientation = part.orientation if system is part.system else pebble_orientation(system)

    def pins_are_basis(rows: Ints) -> bool:
        return generic_rank(system.with_weights(rows // pin), seed).rank == system.n_unknowns

    exists: bool | None = False
    if (choices := removals(orientation, pin, limit)) is None:
        rows, exists = _some_subsystem(system, seed)
        if rows is not None:
            return rows, Selection("pins", "heuristic", True)
    elif (rows := least_fan_in(orientation, pin, choices, pins_are_basis)) is not None:
        return rows, Selection("pins", "exhaustive", True)
    single = np.ones_like(pin)
    if choices := removals(orientation, single, limit):
        rows = least_fan_in(orientation, single, choices, lambda r: rows_are_basis(system, r, seed))
        if rows is not None:
            return rows, Selection("rows", "exhaustive", exists)
    rows = small_block_basis(system, seed) if grown is None else grown
    return rows, Selection("rows", "heuristic", exists)


def _some_subsystem(system: System, seed: int) -> tuple[Ints | None, bool | None]:
    """The rows of a minimally rigid spanning subsystem, and whether there is one."""
    pin = system.codimensions
    if system.n_unknowns % np.gcd.reduce(pin):
        return None, False
    rows = plane_blocks(system, seed).rows if system.d == 3 else _grown(system, seed, pin)
    # Rows of several pins that add up to whole ones need not be those of whole pins.
    if (
        rows is not None
        and not (rows % pin).any()
        and (
            system.d <= LAST_COMBINATORIAL_DIMENSION
            or generic_rank(system.with_weights(rows // pin), seed).rank == system.n_unknowns
        )
    ):
        return rows, True
    choice = rigidity.pins_to_remove(system, seed)
    if not choice.possible:
        return None, choice.possible
    kept = system.weights.copy()
    for edge, removed in choice.pins:
        kept[system.hypergraph.find(edge)] -= removed
    return kept * pin, True


def small_block_basis(system: System, seed: int) -> Ints:
    """How many rows of each hyperedge of a rigid system to use, so that its blocks are small."""
    if system.d == 3:
        return plane_blocks(system, seed).rows
    rows = _grown(system, seed, np.ones(system.n_edges, np.int64))
    assert rows is not None
    return rows


def small_pieces(system: System, seed: int) -> Ints | None:
    """A row basis, if small pieces solve every vertex. That proves the system rigid."""
    solved, rows = _pinned(system)
    draw = GenericMatrix(system, np.random.default_rng(seed))
    grow(draw, np.ones(system.n_edges, np.int64), solved, rows)
    return rows if solved.all() else None


def _pinned(system: System) -> tuple[Mask, Ints]:
    """The pinned vertices, and the rows that solve them."""
    graph = system.hypergraph
    solved = np.zeros(graph.n_vertices, np.bool_)
    solved[graph.members[graph.offsets[:-1][graph.sizes == 1]]] = True
    return solved, (system.d - 1) * (graph.sizes == 1)


def _grown(system: System, seed: int, units: Ints) -> Ints | None:
    """A row basis whose small blocks take rows by these units. None if the others cannot."""
    graph, k = system.hypergraph, system.d - 1
    solved, rows = _pinned(system)
    rng = np.random.default_rng(seed)
    draw = GenericMatrix(system, rng)
    for round_ in count(1):
        grow(draw, units, solved, rows)
        if solved.all():
            break
        if (k * _component_sizes(graph, ~solved) % np.gcd.reduce(units)).any():
            return None
        while (basis := rows + _rows_for_the_rest(draw, solved)).sum() < system.n_unknowns:
            draw = GenericMatrix(system, rng)
        if round_ == GROWTH_ROUNDS:
            return basis
        blocks = decompose(orient(graph, k, basis, system.codimensions))
        unsolved = np.bincount(blocks.block_of[~solved], minlength=len(blocks))
        solved |= blocks.block_of <= unsolved.argmax()
        rows = basis * graph.edges_within(solved)
    return rows


def _component_sizes(graph: Hypergraph, chosen: Mask) -> Ints:
    """Of the chosen vertices, where a hyperedge joins all of them that it has."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    stars = csr_array((np.ones(len(graph.members)), graph.members, graph.offsets))[:, chosen]
    return np.bincount(connected_components(stars.T @ stars, directed=False)[1])


def _rows_for_the_rest(draw: GenericMatrix, solved: Mask) -> Ints:
    """Any row basis of the matrix without the solved vertices' columns."""
    system, graph = draw.system, draw.system.hypergraph
    columns = np.flatnonzero(np.repeat(~solved, system.d - 1))
    basis = _factor(_sparse(draw.matrix)[:, columns], draw.prime).pivot_rows
    return np.bincount(draw.row_edges[basis], minlength=graph.n_edges)


def rows_are_basis(system: System, rows: Ints, seed: int = 0) -> bool:
    """Whether `rows[e]` generic combinations of each hyperedge's rows are a basis of full rank.

    True is proved, and False is wrong with a probability under the default error bound.
    To leave out q combinations is to add q random columns in that hyperedge's rows.
    """
    from scipy.sparse import csr_array, hstack

    rng = np.random.default_rng(seed)
    miss = miss_probability(system.n_constraints, max(system.edges_by_size, default=1))
    chance = 1.0
    while chance >= DEFAULT_ERROR:
        draw = GenericMatrix(system, rng)
        left_out = np.diff(draw.row_offsets) - rows
        if rows.sum() != system.n_unknowns or (left_out < 0).any():
            break
        counts = left_out[draw.row_edges]
        columns = spans(offsets_of(left_out)[draw.row_edges], counts)
        entries = random_residues(rng, draw.prime, len(columns)), columns, offsets_of(counts)
        slack = csr_array(entries, (len(counts), left_out.sum()))
        if _factor(hstack([_sparse(draw.matrix), slack], "csr"), draw.prime).rank == len(counts):
            return True
        chance *= miss
    return False


def _sparse(matrix: Matrix) -> "csr_array":
    from scipy.sparse import csr_array

    entries = matrix.values, matrix.indices, matrix.offsets
    return csr_array(entries, (matrix.n_rows, matrix.n_columns), copy=True)


def _factor(matrix: "csr_array", prime: int) -> Factorization:
    matrix.eliminate_zeros()
    offsets, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return Factorization(Matrix(offsets, indices, matrix.data, matrix.shape[1], prime))
