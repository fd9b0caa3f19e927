"""The rank of a rigidity matrix from its block triangular form.

A long chain of well-conditioned blocks has exponentially small singular values although it is
nonsingular, so the blocks are ranked apart. Only blocks that lie between one with a stress and
one with a flex have to be taken together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from incidence.rigidity.frameworks.geometry import Geometry, Ranks
from pebblegame.arrays import Ints, Mask
from pebblegame.orientation import orient


@dataclass(frozen=True)
class BlockRank:
    """Bounds on the rank, and where flexes and stresses can be nonzero.

    `singular` numbers the vertices and then the hyperedges by their diagonal block, and is −1
    where that block has neither a flex nor a stress.
    """

    least: int
    most: int
    gap: float
    moving: Mask
    stressed: Mask
    singular: Ints


def block_rank(geometry: Geometry, quick: bool) -> BlockRank:
    system, n_vertices = geometry.system, geometry.system.n_vertices
    orientation = orient(system.hypergraph, system.d - 1, system.weights * system.codimensions)
    arcs = orientation.arcs()
    n_blocks, blocks = connected_components(arcs, connection="strong")
    ranks = _rank_blocks(geometry, blocks, n_blocks, quick, irreducible=True)
    heights = np.bincount(blocks[n_vertices + geometry.row_edges], minlength=n_blocks)
    widths = np.bincount(blocks[:n_vertices], minlength=n_blocks) * (system.d - 1)
    has_stress, has_flex = (ranks.least < heights)[blocks], (ranks.least < widths)[blocks]
    stressed, moving = _reached(arcs, has_stress), _reached(arcs.T, has_flex)
    n_parts, parts = connected_components(_among(arcs, stressed & moving), directed=False)
    first_block = np.empty(n_parts, np.int64)
    first_block[parts] = blocks
    joined = np.isin(parts, parts[blocks != first_block[parts]])
    together = _rank_blocks(geometry, np.where(joined, parts, -1), n_parts, quick)
    apart = np.ones(n_blocks, np.bool_)
    apart[blocks[joined]] = False
    # Blocks taken together have at least the sum of their own ranks.
    least, most = (
        max(joint.sum(), own[~apart].sum()) + own[apart].sum()
        for joint, own in ((together.least, ranks.least), (together.most, ranks.most))
    )
    return BlockRank(
        int(least),
        int(most),
        float(min(ranks.gaps[apart].min(initial=np.inf), together.gaps.min(initial=np.inf))),
        moving,
        stressed,
        np.where(has_stress | has_flex, blocks, -1),
    )


def _reached(arcs: csr_array, starts: Mask) -> Mask:
    if not starts.any():
        return starts
    reached: Mask = dijkstra(arcs, indices=np.flatnonzero(starts), min_only=True) < np.inf
    return reached


def _among(arcs: csr_array, nodes: Mask) -> csr_array:
    sources, targets = arcs.nonzero()
    kept = nodes[sources] & nodes[targets]
    return csr_array((np.ones(kept.sum()), (sources[kept], targets[kept])), arcs.shape)


def _rank_blocks(
    geometry: Geometry, blocks: Ints, n_blocks: int, quick: bool, irreducible: bool = False
) -> Ranks:
    """Rank the submatrices that these numbers of the vertices and hyperedges mark out."""
    vertex_blocks, edge_blocks = np.split(blocks.astype(np.int64), [geometry.system.n_vertices])
    errors = np.zeros(n_blocks + 1, geometry.errors.dtype)
    np.maximum.at(errors, edge_blocks, geometry.errors)
    least, most = np.zeros((2, n_blocks), np.int64)
    gaps = np.full(n_blocks, np.inf)
    for numbers, stack in geometry.matrix.diagonal_blocks(
        edge_blocks[geometry.row_edges], np.repeat(vertex_blocks, geometry.system.d - 1), n_blocks
    ):
        ranks = geometry.ranks(stack, errors[numbers], quick)
        least[numbers], most[numbers], gaps[numbers] = ranks.least, ranks.most, ranks.gaps
        full = min(stack.entries.shape)
        for index in np.flatnonzero(ranks.most < full).tolist():
            if not geometry.confirms(stack[index], int(ranks.least[index]), irreducible):
                most[numbers[index]] = full
                gaps[numbers[index]] = min(gaps[numbers[index]], 1)
    return Ranks(least, most, gaps)
