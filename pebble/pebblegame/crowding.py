"""The rule of section 5.2.1: fewer than d vertices span no more pins than their number.

Call a set that breaks it crowded. A smallest one is connected, and each of its vertices is on two
of its pins, which is what keeps the search short.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from math import comb

import numpy as np

from pebblegame.arrays import Ints, Mask, frozen, offsets_of
from pebblegame.errors import whole
from pebblegame.hypergraph import AnyHypergraph, Hypergraph, as_hypergraph
from pebblegame.jit import kernel
from pebblegame.numbering import first_alike
from pebblegame.orientation import orient

BASE_STEPS = 100_000_000
STEPS_PER_INCIDENCE = 100
MAX_LINK_ENTRIES = 20_000_000
MAX_PROGRAMME_INCIDENCES = 600
MAX_PROGRAMME_NODES = 500

AVAILABLE, INSIDE, EXCLUDED = range(3)
# A candidate is a vertex, and the hyperedge that it begins if that lacks other vertices too.
VERTEX, EDGE = range(2)
NONE = -1


@dataclass(frozen=True)
class GeneralPosition:
    """Whether the rule holds, None if that was not decided, and a set that breaks it."""

    holds: bool | None
    crowded: tuple[Hashable, ...] = ()


@kernel
def _search(
    offsets: Ints,
    members: Ints,
    weights: Ints,
    star_offsets: Ints,
    star_edges: Ints,
    roots: Ints,
    state: Ints,
    missing: Ints,
    barred: Ints,
    degree: Ints,
    listed: Ints,
    candidates: Ints,
    levels: Ints,
    steps: int,
) -> tuple[bool, int]:
    """Grow sets of up to len(levels) vertices, a hyperedge at a time, until one is crowded.

    The set is then marked INSIDE in `state`. Also returns the steps left: under 0, it gave up.
    Each level holds where its candidates start, the present one, and where they end. One that
    was tried is excluded, or its hyperedge barred, for the rest of its level.
    """
    limit = len(levels)
    for root in range(len(roots)):
        candidates[root, VERTEX], candidates[root, EDGE] = roots[root], NONE
    levels[0, 0], levels[0, 1], levels[0, 2] = 0, 0, len(roots)
    size = pins = stamp = 0
    while steps >= 0:
        entering = size < limit and levels[size, 1] < levels[size, 2]
        if not entering:
            if size == 0:
                break
            if size < limit:
                for tried in range(levels[size, 0], levels[size, 2]):
                    if candidates[tried, EDGE] == NONE:
                        state[candidates[tried, VERTEX]] = AVAILABLE
                    else:
                        barred[candidates[tried, EDGE]] = 0
            size -= 1
        vertex, begun = candidates[levels[size, 1], VERTEX], candidates[levels[size, 1], EDGE]
        if entering and state[vertex] == EXCLUDED:
            levels[size, 1] += 1
            continue
        change = 1 if entering else -1
        for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
            edge = star_edges[entry]
            if missing[edge] == entering:
                pins += change * weights[edge]
                for place in range(offsets[edge], offsets[edge + 1]):
                    degree[members[place]] += change * weights[edge]
            missing[edge] -= change
        steps -= 1 + star_offsets[vertex + 1] - star_offsets[vertex]
        if not entering:
            state[vertex] = EXCLUDED if begun == NONE else AVAILABLE
            if begun != NONE:
                barred[begun] = 1
            levels[size, 1] += 1
            continue
        state[vertex] = INSIDE
        size += 1
        if pins > size:
            return True, steps
        if size == limit:
            continue

        # A vertex on fewer than two pins must get another; failing one, any vertex may.
        first, last, fewest = 0, size, len(members) + 1
        for level in range(size):
            vertex = candidates[levels[level, 1], VERTEX]
            star = star_offsets[vertex + 1] - star_offsets[vertex]
            if degree[vertex] < 2 and star < fewest:
                first, last, fewest = level, level + 1, star
        if begun != NONE:
            first, last = size - 1, size
        levels[size, 0] = levels[size, 1] = end = levels[size - 1, 2]
        stamp += 1
        for level in range(first, last):
            vertex = candidates[levels[level, 1], VERTEX]
            steps -= star_offsets[vertex + 1] - star_offsets[vertex]
            for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
                edge = star_edges[entry]
                if barred[edge] or listed[edge] == stamp or (begun != NONE and begun != edge):
                    continue
                newcomer = NONE
                if 0 < missing[edge] <= limit - size:
                    for place in range(offsets[edge], offsets[edge + 1]):
                        if state[members[place]] == EXCLUDED:
                            newcomer = NONE
                            break
                        if state[members[place]] == AVAILABLE:
                            newcomer = members[place]
                if newcomer != NONE:
                    listed[edge] = stamp
                    candidates[end, VERTEX] = newcomer
                    candidates[end, EDGE] = edge if missing[edge] > 1 else NONE
                    end += 1
        levels[size, 2] = end
    return False, steps


def general_position(hypergraph: AnyHypergraph, d: int) -> GeneralPosition:
    """Decide the rule by a search from small sets to large, within a budget of steps.

    Past the budget it starts again without the spare ones among interchangeable vertices. Then an
    integer programme takes over on hypergraphs that are small enough.

    >>> general_position(Hypergraph([(0, 1), (1, 2), (0, 2)], weights=[2, 1, 1]), d=4)
    GeneralPosition(holds=False, crowded=(0, 1, 2))
    """
    graph, d = as_hypergraph(hypergraph), whole("d", d, 2)
    found = _by_search(graph, d)
    if found.holds is None and (spare := _spare_twins(graph, d - 1)).any():
        graph = graph.induced(~spare)
        found = _by_search(graph, d)
    return _by_programme(graph, d) if found.holds is None else found


def _by_search(graph: Hypergraph, d: int) -> GeneralPosition:
    n = graph.n_vertices
    limits = _sizes_with_room_for_crowding(graph, min(d - 1, n))
    if not limits:
        return GeneralPosition(True)
    star_offsets, star_edges, _ = graph.stars
    # Hubs come first, so that each is searched once and then excluded.
    roots = np.argsort(star_offsets[:-1] - star_offsets[1:], kind="stable")
    steps = BASE_STEPS + STEPS_PER_INCIDENCE * len(graph.members)
    for limit in limits:
        state, degree = np.zeros((2, n), np.int64)
        barred, listed = np.zeros((2, graph.n_edges), np.int64)
        # A level lists a hyperedge at most once, and at the cost of a step.
        room = n + min(limit * graph.n_edges, max(steps, 0) + graph.n_edges)
        candidates = np.empty((room, 2), np.int32)
        found, steps = _search(
            graph.offsets, graph.members, graph.weights, star_offsets, star_edges, roots,
            state, graph.sizes.copy(), barred, degree, listed, candidates,
            np.empty((limit, 3), np.int64), steps,
        )  # fmt: skip
        if found:
            return GeneralPosition(False, graph.labels(np.flatnonzero(state == INSIDE)))
        if steps < 0:
            return GeneralPosition(None)
    return GeneralPosition(True)


def _spare_twins(graph: Hypergraph, most: int) -> Mask:
    """All but `most` of each class of vertices whose hyperedges are the same but for themselves."""
    spare = np.zeros(graph.n_vertices, np.bool_)
    if graph.sizes @ graph.sizes > MAX_LINK_ENTRIES:
        return spare
    # An incidence's link is its hyperedge, with a name for the weight in place of its vertex.
    places, offsets = graph.places(graph.owners), offsets_of(graph.sizes[graph.owners])
    names = graph.n_vertices + np.unique(graph.weights, return_inverse=True)[1]
    is_own = places == np.repeat(np.arange(len(graph.members)), np.diff(offsets))
    links = _classes(offsets, np.where(is_own, names[graph.owners[places]], graph.members[places]))
    star_offsets, _, star_places = graph.stars
    twins = _classes(star_offsets, links[star_places])
    order = np.argsort(twins, kind="stable")
    spare[order[most:]] = twins[order[most:]] == twins[order[:-most]]
    return spare


def _classes(offsets: Ints, values: Ints) -> Ints:
    """For each row, the first with the same set of values."""
    offsets, values = frozen(offsets.astype(np.int32)), frozen(values.astype(np.int32))
    return first_alike(offsets, values, int(values.max(initial=0)) + 1)[0]


def _sizes_with_room_for_crowding(graph: Hypergraph, largest: int) -> list[int]:
    heaviest = np.zeros(graph.sizes.max(initial=0) + 1, np.int64)
    np.maximum.at(heaviest, graph.sizes, graph.weights)
    present = [(size, weight) for size, weight in enumerate(heaviest.tolist()) if weight]
    return [
        n
        for n in range(1, largest + 1)
        if sum(comb(n, size) * weight for size, weight in present) > n
    ]


def _by_programme(hypergraph: Hypergraph, d: int) -> GeneralPosition:
    """Ask for vertices x and hyperedges y among them with Σ m·y > Σ x and Σ x < d."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import block_array, eye_array

    # A smallest crowded set is a circuit of the (1, 0) count, and these vertices hold all of them.
    _, in_circuits = orient(hypergraph, 1).overloaded()
    suspects = np.zeros(hypergraph.n_vertices, np.bool_)
    suspects[hypergraph.members[in_circuits[hypergraph.owners]]] = True
    if not suspects.any():
        return GeneralPosition(True)
    graph = hypergraph.induced(suspects)
    if len(graph.members) > MAX_PROGRAMME_INCIDENCES:
        return GeneralPosition(None)
    n, ones = graph.n_vertices, np.ones((1, graph.n_vertices))
    vertex_of = eye_array(n, format="csr")[graph.members]
    edge_of = eye_array(graph.n_edges, format="csr")[graph.owners]
    weights = np.minimum(graph.weights, d)[None, :]
    matrix = block_array([[-vertex_of, edge_of], [ones, -weights], [ones, None]])
    upper = np.concatenate([np.zeros(len(graph.members)), [-1, d - 1]])
    result = milp(
        np.concatenate([ones[0], -weights[0]]),
        constraints=LinearConstraint(matrix, ub=upper),
        integrality=np.arange(matrix.shape[1]) < n,
        bounds=(0, 1),
        options={"node_limit": MAX_PROGRAMME_NODES, "mip_rel_gap": 1e9},
    )
    if result.x is not None:
        return GeneralPosition(False, graph.labels(np.flatnonzero(result.x[:n] > 0.5)))
    infeasible = 2
    return GeneralPosition(True if result.status == infeasible else None)
