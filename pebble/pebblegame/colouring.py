"""Edge colouring of a bipartite multigraph with as many colours as its largest degree (König)."""

import numpy as np

from pebblegame.arrays import Ints
from pebblegame.jit import kernel

FREE = -1


@kernel
def _swap_along_path(ends: Ints, colours: Ints, edge_at: Ints, node: int, a: int, b: int) -> None:
    """Swap two colours on the path that leaves `node`, which lacks b, by colour a."""
    while True:
        edge = edge_at[node, a]
        edge_at[node, a], edge_at[node, b] = edge_at[node, b], edge
        if edge == FREE:
            return
        colours[edge] = b
        node = ends[edge, 0] + ends[edge, 1] - node
        a, b = b, a


@kernel
def _colour(ends: Ints, colours: Ints, edge_at: Ints, order: Ints) -> None:
    for edge in order:
        left, right = ends[edge, 0], ends[edge, 1]
        a = b = 0
        while edge_at[left, a] != FREE:
            a += 1
        while edge_at[right, b] != FREE:
            b += 1
        if edge_at[right, a] != FREE:
            _swap_along_path(ends, colours, edge_at, right, a, b)
        colours[edge], edge_at[left, a], edge_at[right, a] = a, edge, edge


@kernel
def _recolour(ends: Ints, colours: Ints, edge_at: Ints, edges: Ints, wanted: Ints) -> None:
    for turn in range(len(edges)):
        edge, new = edges[turn], wanted[turn]
        old, left, right = colours[edge], ends[edge, 0], ends[edge, 1]
        edge_at[left, old] = edge_at[right, old] = FREE
        for node in (left, right):
            if edge_at[node, new] != FREE:
                _swap_along_path(ends, colours, edge_at, node, new, old)
        colours[edge], edge_at[left, new], edge_at[right, new] = new, edge, edge


class Colouring:
    """Colours for the edges (left[i], right[i]) that differ at every node.

    Each connected component uses only the colours below its own largest degree.
    """

    def __init__(self, left: Ints, right: Ints, n_colours: int, rng: np.random.Generator) -> None:
        self._ends = np.column_stack([left, right + left.max(initial=0) + 1]).astype(np.int64)
        self._edge_at = np.full((self._ends.max(initial=0) + 1, n_colours), FREE, np.int32)
        self.colours = np.empty(len(left), np.int64)
        # In a random order the swapped paths stay short, even along a chain.
        _colour(self._ends, self.colours, self._edge_at, rng.permutation(len(left)))

    def recolour(self, edges: Ints, wanted: Ints) -> None:
        """Give each edge in turn its wanted colour, by swapping along its Kempe chain."""
        _recolour(self._ends, self.colours, self._edge_at, edges, wanted)
