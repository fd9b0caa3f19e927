"""Which blocks rest on which, and the order in which the searches take them."""

from typing import NamedTuple

from drplan.solving.stages import Stages


class Ancestry(NamedTuple):
    """Block b is `order[ranks[b]]`. Spare pins make parents too.

    The order is by depth, so a block comes soon after its parents, and a bad choice shows while
    little rests on it.
    """

    order: list[int]
    ranks: dict[int, int]
    parents: list[list[int]]
    children: list[list[int]]


def ancestry_of(stages: Stages, first: int) -> Ancestry:
    """The blocks before `first` are settled, and left out."""
    blocks, n = stages.blocks, len(stages)
    later = blocks.edge_block[blocks.hypergraph.owners]
    earlier = blocks.block_of[blocks.hypergraph.members]
    linked = (earlier >= first) & (earlier < later)
    parents, children = ([list[int]() for _ in range(n)] for _ in range(2))
    pairs = zip(later[linked].tolist(), earlier[linked].tolist(), strict=True)
    depths = [0] * n
    for child, parent in sorted(set(pairs)):
        parents[child].append(parent)
        children[parent].append(child)
        depths[child] = max(depths[child], depths[parent] + 1)
    order = sorted(range(first, n), key=depths.__getitem__)
    return Ancestry(order, {block: rank for rank, block in enumerate(order)}, parents, children)
