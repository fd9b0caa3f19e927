"""The columns of the census for a batch of systems."""

from typing import Any

import numpy as np

from drplan.planning.blocks import decompose
from drplan.planning.schedule import schedule
from incidence.explore.batches import Batch
from incidence.explore.ranks import batch_ranks
from pebblegame.arrays import Ints, Mask, row_sums
from pebblegame.crowding import general_position
from pebblegame.labeling import capped_orientation, has_labeling
from pebblegame.orientation import Orientation, orient

Columns = dict[str, list[Any]]


def measure(batch: Batch, rng: np.random.Generator) -> Columns:
    """A list for each field of `Record`, with the answers that `check` and `plan` would give."""
    d, union = batch.d, batch.union
    unknowns, constraints = (d - 1) * batch.n_vertices, batch.n_constraints
    placed = _placed(batch, capped_orientation(union, d))
    ranks, error_bounds, minimal = batch_ranks(batch, placed, rng)
    rigid, independent, sparse = ranks == unknowns, ranks == constraints, placed == constraints
    # The cap binds only on a hyperedge with several pins.
    is_weighted = (union.weights > 1).any()
    plainly_placed = (
        _placed(batch, orient(union, d - 1, union.copies(d))) if is_weighted else placed
    )
    counts = (plainly_placed == constraints) & (constraints == unknowns)
    labeling = _labelings(batch, counts, sparse)
    general = _general_position(batch)
    holds = np.where(np.equal(labeling, True) & np.equal(general, True), True, np.array(None))
    holds[~counts | np.equal(labeling, False) | np.equal(general, False)] = False
    columns = {
        "d": np.full(len(batch), d),
        "n_vertices": batch.n_vertices,
        "n_edges": batch.n_edges,
        "n_pins": row_sums(union.weights, batch.edge_starts),
        "counts": counts,
        "labeling": labeling,
        "general_position": general,
        "theorem12": holds,
        "rank": ranks,
        "dof": unknowns - ranks,
        "redundancy": constraints - ranks,
        "rigid": rigid,
        "independent": independent,
        "minimally_rigid": rigid & independent,
        "hidden": sparse & ~independent & np.equal(general, True),
        "minimal_dependent": minimal,
        "error_bound": error_bounds,
        "fan_in": _fan_ins(batch, rigid & independent),
    }
    return {name: column.tolist() for name, column in columns.items()} | {
        "edges": batch.edge_texts()
    }


def _placed(batch: Batch, orientation: Orientation) -> Ints:
    return row_sums(orientation.k - orientation.free, batch.vertex_starts)


def _labelings(batch: Batch, counts: Mask, sparse: Mask) -> Any:
    """Condition (2) where the counts hold. A labeling of a union is one of each of its parts."""
    answers = np.where(counts, sparse, np.array(None))
    chosen = np.flatnonzero(counts & sparse)
    if not has_labeling(capped_orientation(batch.select(chosen).union, batch.d)):
        for index in chosen.tolist():
            graph = batch.system(index).hypergraph
            answers[index] = has_labeling(capped_orientation(graph, batch.d))
    return answers


def _general_position(batch: Batch) -> Any:
    answers = np.full(len(batch), True, object)
    if not general_position(batch.union, batch.d).holds:
        for index in range(len(batch)):
            answers[index] = general_position(batch.system(index).hypergraph, batch.d).holds
    return answers


def _fan_ins(batch: Batch, minimally_rigid: Mask) -> Any:
    """The least maximum fan-in of each minimally rigid system.

    The union's schedule is best only for its worst system. It is kept for those in which it meets
    the plain lower bound: a block's hyperedges, and one child more if it rests on anything.
    """
    answers = np.full(len(batch), None, object)
    chosen = np.flatnonzero(minimally_rigid)
    part = batch.select(chosen)
    blocks = decompose(capped_orientation(part.union, batch.d))
    least = np.diff(blocks.edge_offsets) + (np.diff(blocks.parent_offsets) > 0)
    owners = np.repeat(np.arange(len(part)), part.n_vertices)
    found, bound = np.zeros((2, len(part)), np.int64)
    np.maximum.at(found, owners, schedule(blocks).fan_in[blocks.block_of].astype(np.int64))
    np.maximum.at(bound, owners, least[blocks.block_of].astype(np.int64))
    for index in np.flatnonzero(found > bound).tolist():
        alone = capped_orientation(part.system(index).hypergraph, batch.d)
        found[index] = schedule(decompose(alone)).max_fan_in
    answers[chosen] = found.tolist()
    return answers
