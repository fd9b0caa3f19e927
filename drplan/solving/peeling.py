"""Flexible vertices that can be placed last, one at a time, by linear algebra."""

import numpy as np

from drplan.planning.blocks import Blocks
from drplan.solving.stages import Stages
from pebblegame.arrays import offsets_of
from pebblegame.hypergraph import Hypergraph


def peel(graph: Hypergraph, d: int, candidates: list[int]) -> Stages:
    """Stages of one vertex each, to be solved after all other vertices. Near-linear time.

    A vertex is peeled when its remaining hyperedges have one pin each and at most d − 1 rows. If
    they have exactly that many and share another vertex, it would have to lie on that one.

    >>> peel(Hypergraph([(0, 1), (1, 2)], weights=[2, 1]), 3, [0, 1, 2]).vertices.tolist()
    [2]
    """
    starts, incident, _ = (array.tolist() for array in graph.stars)
    offsets, members = graph.offsets.tolist(), graph.members.tolist()
    demands = graph.weights * (d - graph.sizes)
    # Several pins on one hyperedge keep its vertices from being peeled.
    costs = np.where(graph.weights > 1, d, demands)
    load = np.bincount(graph.members, costs[graph.owners], graph.n_vertices).astype(int).tolist()
    left, waiting = costs.tolist(), set(candidates)
    queue, vertices, groups = candidates[::-1], [], []
    for vertex in queue:
        if vertex not in waiting or load[vertex] >= d:
            continue
        edges = [edge for edge in incident[starts[vertex] : starts[vertex + 1]] if left[edge]]
        spans = [members[offsets[edge] : offsets[edge + 1]] for edge in edges]
        if load[vertex] == d - 1 and len(set(spans[0]).intersection(*spans)) > 1:
            continue
        waiting.remove(vertex)
        vertices.append(vertex)
        groups.append(edges)
        for edge, span in zip(edges, spans, strict=True):
            for member in span:
                load[member] -= left[edge]
            left[edge] = 0
            queue += span
    order = np.array(vertices[::-1], np.int64)
    block_of = np.full(graph.n_vertices, -1)
    block_of[order] = np.arange(len(order))
    blocks = Blocks(
        graph,
        demands,
        np.where(left, 0, demands),
        block_of,
        np.arange(len(order) + 1),
        order,
        offsets_of(np.array([len(group) for group in reversed(groups)], np.int64)),
        np.array([edge for group in reversed(groups) for edge in group], np.int64),
        np.zeros(len(order) + 1, np.int64),
        order[:0],
    )
    return Stages.of(blocks, d)
