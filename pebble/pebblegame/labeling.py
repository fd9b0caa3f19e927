"""Labelings of the multi-hypergraph that meet conditions (2a) and (2b) of Theorem 12.

Counted from 0, row t of a pin on s vertices may lie in the maps C(t) = {0, …, s − 2, s − 1 + t}.

(2b) lets a vertex be the tail of at most d − s copies of one hyperedge, so a labeling needs an
orientation with that cap. Given one, colour the copies with the maps so that no tail and no group
of d − s copies repeats a colour. A flow then finds the rows, and a second colouring the pins. The
flow can fail only on a hyperedge with 1 < m < s < d − 1; such a hyperedge is recoloured.
"""

from dataclasses import dataclass

import numpy as np

from pebblegame.arrays import Ints, offsets_of, spans
from pebblegame.colouring import Colouring
from pebblegame.hypergraph import AnyHypergraph, Hypergraph, as_hypergraph
from pebblegame.maps import MapDecomposition, Overload, Shortage, decompose
from pebblegame.orientation import Orientation, orient

MAX_ROUNDS = 400
ROUNDS_PER_START = 100


@dataclass(frozen=True, eq=False, repr=False)
class Labeling(MapDecomposition):
    """A decomposition into d − 1 maps in which copy i is row `row[i]` of pin `pin[i]`."""

    pin: Ints
    row: Ints


def capped_orientation(hypergraph: AnyHypergraph, d: int) -> Orientation:
    """The (d − 1, 0) orientation in which a vertex takes at most d − s copies of a hyperedge."""
    graph = as_hypergraph(hypergraph)
    copies = graph.copies(d)
    return orient(graph, d - 1, copies, d - graph.sizes)


def has_labeling(orientation: Orientation, seed: int = 0) -> bool | None:
    """Whether there is a labeling, from the `capped_orientation`; None if the search gave up."""
    if not orientation.is_tight:
        return False
    weights, sizes = orientation.hypergraph.weights, orientation.hypergraph.sizes
    if orientation.k < 4 or not ((weights > 1) & (weights < sizes) & (sizes < orientation.k)).any():
        return True
    return True if _label(orientation, seed) else None


def find_labeling(
    hypergraph: AnyHypergraph, d: int, seed: int = 0
) -> Labeling | Overload | Shortage | None:
    """A labeled decomposition into d − 1 maps, or why there is none; None if the search gave up.

    >>> find_labeling(Hypergraph([(0, 1), (1, 2), (0, 2)], weights=2), d=3)
    <Labeling: 2 maps on 3 vertices>
    """
    return _label(capped_orientation(hypergraph, d), seed)


def _label(orientation: Orientation, seed: int) -> Labeling | Overload | Shortage | None:
    maps = decompose(orientation)
    if not isinstance(maps, MapDecomposition):
        return maps
    graph, k, edge, tail = maps.hypergraph, maps.k, maps.edge, maps.tail
    rng = np.random.default_rng(seed)
    n_rows = k + 1 - graph.sizes
    first_copy = offsets_of(orientation.demands)
    groups = (
        offsets_of(graph.weights)[edge] + (np.arange(len(edge)) - first_copy[edge]) // n_rows[edge]
    )
    places = np.repeat(np.arange(len(graph.members)), orientation.loads)
    for attempt in range(MAX_ROUNDS):
        if attempt % ROUNDS_PER_START == 0:
            colouring = Colouring(tail, groups, k, rng)
            groups = groups[np.lexsort((rng.random(len(edge)), edge))]
        rows, failed = _find_rows(graph, n_rows, places, colouring.colours)
        if len(failed) == 0:
            row_nodes = offsets_of(n_rows)[edge] + rows
            map_nodes = np.unique(edge * k + colouring.colours, return_inverse=True)[1]
            pins = Colouring(row_nodes, map_nodes, graph.weights.max(initial=1), rng).colours
            return Labeling(graph, k, edge, tail, colouring.colours, pins, rows)
        unlucky = rng.integers(first_copy[failed], first_copy[failed + 1])
        colouring.recolour(unlucky, rng.integers(0, k, len(failed)))
    return None


def _find_rows(graph: Hypergraph, n_rows: Ints, places: Ints, maps: Ints) -> tuple[Ints, Ints]:
    """Each copy's row, and the hyperedges for which there is no choice of rows.

    A map from s − 1 on fixes the row. The other copies are oriented towards the rows that their
    tail does not have yet, so that each row is used once for each pin.
    """
    edge = graph.owners[places]
    first_node = offsets_of(n_rows)
    rows = maps - (graph.sizes[edge] - 1)
    is_open = rows < 0
    fixed_places, fixed_rows = places[~is_open], rows[~is_open]

    widths = n_rows[graph.owners]
    cells = offsets_of(widths)
    allowed = np.ones(cells[-1], np.bool_)
    allowed[cells[fixed_places] + fixed_rows] = False
    choices = spans(first_node[graph.owners], widths)[allowed]
    n_choices = widths - np.bincount(fixed_places, minlength=len(widths))
    n_open = np.bincount(places[is_open], minlength=len(widths))[n_choices > 0]

    # Every node gets the same pebbles; a hyperedge of its own uses up those that it must not have.
    nodes, most = np.arange(first_node[-1]), int(graph.weights.max(initial=1))
    used = np.bincount(first_node[edge[~is_open]] + fixed_rows, minlength=len(nodes))
    demands = np.concatenate([n_open, most - np.repeat(graph.weights, n_rows) + used])
    offsets = offsets_of(np.concatenate([n_choices[n_choices > 0], np.ones_like(nodes)]))
    network = Hypergraph.from_arrays(
        range(len(nodes)), offsets, np.concatenate([choices, nodes]), demands
    )
    flow = orient(network, most, caps=np.repeat([1, most], [len(n_open), len(nodes)]))
    owners = np.concatenate(
        [graph.owners[n_choices > 0], np.repeat(np.arange(graph.n_edges), n_rows)]
    )
    failed = np.unique(owners[flow.unassigned > 0])
    if len(failed) == 0:
        rows[is_open] = choices[flow.loads[: len(choices)] > 0] - first_node[edge[is_open]]
    return rows, failed
