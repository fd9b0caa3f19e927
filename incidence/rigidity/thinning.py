"""A large independent set of whole pins, for systems too large for the exact search."""

import numpy as np

from incidence.model import System
from incidence.rigidity.generic import GenericMatrix, pebble_orientation
from pebblegame.arrays import Ints, offsets_of
from pebblegame.hypergraph import Hypergraph


def independent_whole_pins(system: System, rng: np.random.Generator) -> Ints:
    """How many pins of each hyperedge to keep. They are proved independent, but may lose rank."""
    graph = system.hypergraph
    # In the order of a file, the first few vertices would collect the pins, and no count sees that.
    order = rng.permutation(graph.n_edges)
    shuffled = Hypergraph.from_arrays(
        graph.vertices,
        offsets_of(graph.sizes[order]),
        graph.members[graph.places(order)],
        np.minimum(graph.weights, graph.sizes)[order],
    )
    kept = np.empty(graph.n_edges, np.int64)
    kept[order] = _within_counts(System.from_parts(system.d, shuffled), rng)
    draw = GenericMatrix(system.with_weights(kept), rng)
    kept[kept > 0] = np.bincount(draw.pin_edges[draw.pins_in_basis()], minlength=len(draw.weights))
    return kept


def _within_counts(system: System, rng: np.random.Generator) -> Ints:
    """Drop pins that the pebble game places in part, a few at a time so that others fill up."""
    kept, rows = system.weights.copy(), system.codimensions
    while True:
        used = np.flatnonzero(kept)
        unplaced = pebble_orientation(system.with_weights(kept)).unassigned
        kept[used] -= unplaced // rows[used]
        lacking = unplaced % rows[used]
        if not lacking.any():
            return kept
        partial = rng.permutation(used[lacking > 0])
        kept[partial[2 * offsets_of(rows[partial])[:-1] < lacking.sum()]] -= 1
