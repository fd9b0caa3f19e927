"""Weighted hypergraphs up to isomorphism, by McKay's canonical augmentation.

Each hypergraph has one parent: itself without a canonical pin. That pin is chosen by the least
degree of its vertices, then by colour refinement, and only on a tie by nauty's labelling. The tree
is walked depth first, so memory is constant, and its subtrees are the chunks of a run.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import combinations
from math import comb
from numbers import Integral
from typing import Any

import numpy as np

from incidence.errors import InputError, LimitError
from incidence.explore.batches import Batch
from incidence.explore.sources import Source, Space, require_whole
from incidence.model import System
from pebblegame.arrays import Ints, Mask, frozen
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel, wide

MAX_PINS = 62
MAX_HYPEREDGES = 5000
# A chunk is this many subtrees, each at least about this many pins deep.
ROOTS_PER_CHUNK, SUBTREE_DEPTH = 64, 4
# They are deeper where the main process would make more than so many nodes, and this share of all.
FEW_NODES, MAIN_SHARE = 4000, 0.015
PROBES = 128
# Nodes above those subtrees come in chunks of their own.
NODES_PER_CHUNK, SLOW_NODES_PER_CHUNK = 4096, 8
CHILDREN_AT_ONCE = 1 << 17
REFINEMENTS = 3


class Enumeration(Source):
    """All weighted hypergraphs on `n` vertices (one number or several), one from each class.

    Hyperedges have the given `sizes` and up to `max_weight` pins. Constraints less unknowns lie in
    the range `excess`, where None is no lower limit; by default they are equal. Every vertex is on
    `min_degree` pins, by default the fewest that can fix it. Iterating gives the systems.

    >>> [len(list(Enumeration(d=4, n=n))) for n in (4, 5, 6)]
    [1, 0, 15]
    """

    coverage = "exhaustive"
    excess: tuple[int | None, int]
    min_degree: int

    def __init__(
        self,
        d: int,
        n: int | Iterable[int],
        sizes: int | Iterable[int] = 2,
        max_weight: int = 1,
        *,
        excess: int | tuple[int | None, int] = (0, 0),
        min_degree: int | None = None,
    ) -> None:
        self.space = space = Space.of(d, n, sizes, max_weight)
        match excess if isinstance(excess, tuple | list) else (excess, excess):
            case [None | Integral() as least, Integral() as most] if least is None or least <= most:
                self.excess = None if least is None else int(least), int(most)
            case _:
                raise InputError(f"the excess must be a number or a rising range, not {excess!r}")
        fixing = -(-(d - 1) // (d - space.sizes[0]))
        self.min_degree = require_whole(
            "the least degree", fixing if min_degree is None else min_degree, 0
        )
        largest = self._tree(space.orders[-1])
        n_hyperedges = sum(comb(largest.n, size) for size in space.sizes)
        if largest.most // (d - space.sizes[-1]) > MAX_PINS or n_hyperedges > MAX_HYPEREDGES:
            raise LimitError(
                f"an enumeration is limited to {MAX_PINS} pins and {MAX_HYPEREDGES:,} possible "
                "hyperedges; take a sample"
            )

    def _tree(self, n: int) -> "_Tree":
        unknowns, (least, most) = (self.space.d - 1) * n, self.excess
        lowest = 0 if least is None else unknowns + least
        return _Tree(self.space, n, lowest, unknowns + most, min(self.min_degree, MAX_PINS + 1))

    def on(self, n: int | Iterable[int]) -> "Enumeration":
        """The same enumeration for other numbers of vertices."""
        d, sizes, weight = self.space.d, self.space.sizes, self.space.max_weight
        return Enumeration(d, n, sizes, weight, excess=self.excess, min_degree=self.min_degree)

    def parameters(self) -> dict[str, Any]:
        extra = {"excess": self.excess, "min_degree": self.min_degree}
        # Another labelling would cut the same classes into other chunks.
        return vars(self.space) | extra | {"pynauty": _nauty().__version__}

    def chunks(self, is_slow: bool = False, is_version1: bool = False) -> Iterator["_Subtrees"]:
        singles = SLOW_NODES_PER_CHUNK if is_slow else NODES_PER_CHUNK
        for n in self.space.orders:
            tree = self._tree(n)
            frontier = tree.most + 1 if is_slow else tree.frontier(at_deepest=is_version1)
            for nodes, goes_on in tree.walk(np.empty((1, 0), np.int16), frontier):
                step = ROOTS_PER_CHUNK if goes_on else singles
                for start in range(0, len(nodes), step):
                    yield _Subtrees(self._tree(n), nodes[start : start + step], goes_on)

    def __iter__(self) -> Iterator[System]:
        for chunk in self.chunks():
            for batch in chunk.batches(np.random.default_rng(0)):
                yield from map(batch.system, range(len(batch)))

    def __str__(self) -> str:
        least, most = self.excess
        excess = f"{most}" if least == most else f"{'' if least is None else least}:{most}"
        return f"all of {self.space}, excess {excess}, degrees at least {self.min_degree}"


@dataclass(frozen=True)
class _Subtrees:
    """Nodes of the tree, and if `goes_on` all their descendants."""

    tree: "_Tree"
    nodes: Ints
    goes_on: bool

    def content(self) -> bytes:
        return f"{self.tree.n} {self.nodes.shape}".encode() + self.nodes.tobytes()

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        tree = self.tree
        found = tree.walk(self.nodes, tree.most + 1) if self.goes_on else [(self.nodes, False)]
        for nodes, has_too_many in found:
            if not has_too_many:
                yield Batch.from_pins(tree.space.d, tree.n, tree.hyperedges, nodes)


@dataclass(frozen=True)
class _Tree:
    """A node is a row of pins, each the number of its hyperedge; `most` bounds its constraints."""

    space: Space
    n: int
    least: int
    most: int
    min_degree: int

    @cached_property
    def hyperedges(self) -> Hypergraph:
        edges = [edge for size in self.space.sizes for edge in combinations(range(self.n), size)]
        return Hypergraph(edges, vertices=range(self.n))

    @cached_property
    def _incidence(self) -> Ints:
        matrix = np.zeros((self.hyperedges.n_edges, self.n), np.int8)
        matrix[self.hyperedges.owners, self.hyperedges.members] = 1
        return matrix

    @cached_property
    def _costs(self) -> Ints:
        return self.space.d - self.hyperedges.sizes

    def _has_room(self, constraints: Ints) -> Mask:
        return constraints + self.space.d - self.space.sizes[-1] <= self.most

    def frontier(self, at_deepest: bool) -> int:
        """The number of constraints from which on the workers take over.

        The tree's size is estimated by following some evenly spaced nodes of each level.
        """
        deepest = self.most + 1 - SUBTREE_DEPTH * (self.space.d - self.space.sizes[0])
        if at_deepest:
            return deepest
        # At c, the nodes whose parent has fewer than c constraints.
        made = np.zeros(max(self.most, 0) + 2)
        nodes, weight = np.empty((1, 0), np.int16), 1.0
        while len(nodes := nodes[self._has_room(self._costs[nodes].sum(axis=1))]):
            if (
                nodes.shape[1] * (self.space.d - self.space.sizes[-1]) >= deepest
                and made.sum() <= FEW_NODES
            ):
                return deepest
            probes = nodes[:: -(-len(nodes) // PROBES)].copy()
            weight *= len(nodes) / len(probes)
            nodes = self._children(probes)
            np.add.at(made, self._costs[nodes[:, :-1]].sum(axis=1) + 1, weight)
        allowed = max(FEW_NODES, MAIN_SHARE * made.sum())
        return min(deepest, int(np.count_nonzero(made.cumsum() <= allowed)) - 1)

    def walk(self, roots: Ints, frontier: int) -> Iterator[tuple[Ints, bool]]:
        """The wanted nodes, and marked True, unexplored, those with `frontier` constraints."""
        at_once = max(1, CHILDREN_AT_ONCE // max(1, len(self._costs)))
        stack = [roots]
        while stack:
            nodes = stack.pop()
            if len(nodes) > at_once:
                stack.append(nodes[at_once:])
                nodes = nodes[:at_once]
            constraints = self._costs[nodes].sum(axis=1)
            is_far = constraints >= frontier
            if is_far.any():
                yield nodes[is_far], True
            is_wanted = ~is_far & (self.least <= constraints) & (constraints <= self.most)
            wanted = nodes[is_wanted]
            wanted = wanted[(self._incidence[wanted].sum(axis=1) >= self.min_degree).all(axis=1)]
            if len(wanted):
                yield wanted, False
            if len(parents := nodes[~is_far & self._has_room(constraints)]):
                stack.append(self._children(parents))

    def _children(self, parents: Ints) -> Ints:
        graph, space = self.hyperedges, self.space
        found = np.empty((len(parents) * graph.n_edges, 4), np.int64)
        count = _propose(
            frozen(parents), graph.offsets, graph.members, self.n, space.d, space.max_weight,
            space.sizes[-1], self.most, self.min_degree, found,
        )  # fmt: skip
        parent, edge, invariant, rivals = found[:count].T
        order = np.lexsort((invariant, parent))
        repeats = (np.diff(parent[order]) == 0) & (np.diff(invariant[order]) == 0)
        is_doubtful = rivals != 0
        is_doubtful[order[1:][repeats]] = is_doubtful[order[:-1][repeats]] = True
        children: Ints = np.column_stack([parents[parent], edge.astype(np.int16)])
        kept, seen = ~is_doubtful, set()
        doubtful = np.flatnonzero(is_doubtful)
        facts = found[doubtful].tolist()
        nauty = _nauty()
        for index, pins, (origin, _, _, tied) in zip(
            doubtful.tolist(), children[doubtful].tolist(), facts, strict=True
        ):
            incidence, node_of, colours = self._incidence_graph(pins)
            key = origin, colours, nauty.certificate(incidence)
            if key in seen:
                continue
            if tied:
                own = node_of[pins[-1]]
                nodes = {own, *(node_of[pin] for i, pin in enumerate(pins) if tied >> i & 1)}
                first = next(node for node in nauty.canon_label(incidence) if node in nodes)
                if first != own and (orbit := nauty.autgrp(incidence)[3])[first] != orbit[own]:
                    continue
            seen.add(key)
            kept[index] = True
        return children[np.flatnonzero(kept)]

    def _incidence_graph(self, pins: list[int]) -> tuple[Any, dict[int, int], Any]:
        """A node for each vertex and, coloured by its weight, for each hyperedge."""
        edges, n = self.hyperedges.edges, self.n
        weights = Counter(pins) if self.space.max_weight > 1 else dict.fromkeys(pins, 1)
        node_of = dict(zip(weights, range(n, n + len(weights)), strict=True))
        classes: dict[int, set[int]] = {}
        for edge, weight in weights.items():
            classes.setdefault(weight, set()).add(node_of[edge])
        colours = tuple(sorted((weight, len(nodes)) for weight, nodes in classes.items()))
        cells = [*(classes[weight] for weight, _ in colours), set(range(n))]
        arcs = {node: list(edges[edge]) for edge, node in node_of.items()}
        return _graph_type()(arcs, cells, n + len(weights)), node_of, colours


@cache
def _graph_type() -> Any:
    """pynauty's graph, without the checks that cost more than nauty does, or the properties.

    Its C code would take a Ctrl-C within a property for a missing attribute.
    """

    @dataclass(slots=True)
    class Graph(_nauty().Graph):  # type: ignore[misc]
        adjacency_dict: dict[int, list[int]] = field()
        vertex_coloring: list[set[int]] = field()
        number_of_vertices: int
        directed: bool = False

    return Graph


def _nauty() -> Any:
    try:
        import pynauty
    except ImportError:
        raise InputError(
            "enumeration needs pynauty: pip install 'pinned-incidence[census]'"
        ) from None
    return pynauty


@kernel
def _mix(value: int) -> int:
    value = (value ^ (value >> 29)) * 0x2545F4914F6CDD1D + 0x632BE59BD9B4E019
    return value ^ (value >> 32)


@kernel
def _propose(
    parents: Ints,
    offsets: Ints,
    members: Ints,
    n: int,
    d: int,
    max_weight: int,
    largest_size: int,
    most: int,
    min_degree: int,
    found: Ints,
) -> int:
    """List the children whose new pin may be canonical, and return their number.

    A row of `found` is the parent, the hyperedge, an invariant of the child, and a bit for each pin
    on another hyperedge that ties with the new one.
    """
    n_pins = parents.shape[1] + 1
    pins, lows, keys = (
        np.empty(n_pins, np.int64),
        np.empty(n_pins, np.int64),
        np.empty(n_pins, np.int64),
    )
    degree, colours = np.empty(n, np.int64), np.empty(n, np.int64)
    count = 0
    for parent in range(len(parents)):
        room = most
        for vertex in range(n):
            degree[vertex] = 0
        for pin in range(n_pins - 1):
            pins[pin] = edge = parents[parent, pin]
            room -= d - (offsets[edge + 1] - offsets[edge])
            for place in range(offsets[edge], offsets[edge + 1]):
                degree[members[place]] += 1
        for edge in range(len(offsets) - 1):
            pins[n_pins - 1] = edge
            left = room - (d - (offsets[edge + 1] - offsets[edge]))
            for place in range(offsets[edge], offsets[edge + 1]):
                degree[members[place]] += 1
            is_viable, weight = left >= 0, 0
            for pin in range(n_pins - 1, -1, -1):
                lows[pin] = n_pins
                for place in range(offsets[pins[pin]], offsets[pins[pin] + 1]):
                    lows[pin] = min(lows[pin], degree[members[place]])
                weight += pins[pin] == edge
                if lows[pin] > lows[n_pins - 1] or weight > max_weight:
                    is_viable = False
                    break
            lacking = 0
            for vertex in range(n):
                colours[vertex] = degree[vertex]
                if degree[vertex] < min_degree:
                    lacking += min_degree - degree[vertex]
                    # No later pin has a lower least degree, so this vertex would never gain one.
                    is_viable &= degree[vertex] + 1 >= lows[n_pins - 1]
            for place in range(offsets[edge], offsets[edge + 1]):
                degree[members[place]] -= 1
            if not is_viable or lacking > largest_size * (left // (d - largest_size)):
                continue
            _refine(offsets, members, pins, colours, keys)
            invariant = rivals = 0
            for pin in range(n_pins):
                invariant += _mix(keys[pin])
                if lows[pin] == lows[n_pins - 1] and pins[pin] != edge:
                    is_viable &= keys[pin] <= keys[n_pins - 1]
                    rivals |= wide(keys[pin] == keys[n_pins - 1]) << pin
            found[count, 0], found[count, 1] = parent, edge
            found[count, 2], found[count, 3] = invariant, rivals
            count += is_viable
    return count


@kernel
def _refine(offsets: Ints, members: Ints, pins: Ints, colours: Ints, keys: Ints) -> None:
    """Give each pin a key that isomorphisms keep, by passing hashed colours back and forth."""
    for _ in range(REFINEMENTS):
        for pin in range(len(pins)):
            total = wide(0)
            for place in range(offsets[pins[pin]], offsets[pins[pin] + 1]):
                total += _mix(colours[members[place]])
            keys[pin] = _mix(total)
        for pin in range(len(pins)):
            for place in range(offsets[pins[pin]], offsets[pins[pin] + 1]):
                colours[members[place]] += keys[pin]
