"""The largest vertex set that induces a rigid subsystem. Rigid sets are closed under union."""

from collections.abc import Callable

import numpy as np

from pebblegame.arrays import Ints, Mask
from pebblegame.jit import kernel
from pebblegame.orientation import Orientation, orient

# Given a vertex set, the vertices that the subsystem on it fixes.
FixedVertices = Callable[[Mask], Mask]


def rigid_part(orientation: Orientation, fixed: FixedVertices | None = None) -> Orientation:
    """A largest orientation of the rigid part alone, which is the vertices with no free pebble.

    Without the rank test `fixed`, the counts decide. A fixed vertex need not be in the rigid part,
    since it may owe its place to hyperedges that also have moving vertices.

    >>> from pebblegame.hypergraph import Hypergraph
    >>> graph = Hypergraph([(0,), (0, 1), (1, 2)], weights=[2, 1, 2])
    >>> rigid_part(orient(graph, 2, caps=[2, 1, 1])).free.tolist()
    [0, 2, 2]
    """
    while True:
        full = orientation.free == 0
        if full.all() or _is_closed(orientation, full):
            kept = full if fixed is None or not full.any() else fixed(full)
            if kept is full or (kept == full).all():
                return orientation
            full = kept
        orientation = _restricted(orientation, full)


def _is_closed(orientation: Orientation, chosen: Mask) -> bool:
    return not orientation.demands[~orientation.hypergraph.edges_within(chosen)].any()


def _restricted(orientation: Orientation, alive: Mask) -> Orientation:
    """Drop the other vertices, and all those that cannot do without them."""
    graph, k = orientation.hypergraph, orientation.k
    alive, demands = alive.copy(), orientation.demands.copy()
    # Only where spare rows can get to is a lost row ever made good.
    replaceable = orientation.overloaded()[0]
    _peel(
        graph.offsets, graph.members, *graph.stars[:2], orientation.caps, k, replaceable,
        alive, demands, orientation.loads,
    )  # fmt: skip
    return orient(graph, k, demands, orientation.caps)


@kernel
def _peel(
    offsets: Ints,
    members: Ints,
    star_offsets: Ints,
    star_edges: Ints,
    caps: Ints,
    k: int,
    replaceable: Mask,
    alive: Mask,
    demands: Ints,
    loads: Ints,
) -> None:
    """Remove the hyperedges of dead vertices. A vertex dies when it cannot refill its pebbles."""
    supply = np.empty(len(alive), np.int64)
    dead = np.empty(len(alive), np.int32)
    n_dead = 0
    for vertex in range(len(alive)):
        supply[vertex] = 0
        for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
            supply[vertex] += min(demands[star_edges[entry]], caps[star_edges[entry]])
        if not alive[vertex]:
            dead[n_dead] = vertex
            n_dead += 1
    while n_dead:
        n_dead -= 1
        vertex = dead[n_dead]
        for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
            edge = star_edges[entry]
            if demands[edge] == 0:
                continue
            for place in range(offsets[edge], offsets[edge + 1]):
                other = members[place]
                supply[other] -= min(demands[edge], caps[edge])
                if alive[other] and (
                    supply[other] < k or (loads[place] and not replaceable[other])
                ):
                    alive[other] = False
                    dead[n_dead] = other
                    n_dead += 1
            demands[edge] = 0
