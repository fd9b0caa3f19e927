"""The (k, l) pebble game on hypergraphs, one move at a time."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from pebblegame.arrays import Ints, offsets_of
from pebblegame.errors import HypergraphError, whole
from pebblegame.hypergraph import AnyHypergraph, Edge, Hypergraph, as_hypergraph
from pebblegame.jit import kernel, wide
from pebblegame.numbering import plain_labels
from pebblegame.orientation import orient, pebbles_each

if TYPE_CHECKING:
    import networkx as nx

EMPTY = -1


@dataclass(frozen=True)
class AddEdge:
    """Copy number `copy` of `edge` is accepted, and takes a pebble from `tail`."""

    copy: int
    edge: Edge
    tail: Hashable


@dataclass(frozen=True)
class PebbleShift:
    """The copy's tail changes from `old_tail`, which gains a pebble, to `tail`."""

    copy: int
    edge: Edge
    old_tail: Hashable
    tail: Hashable


@kernel
def _empty_slot(held: Ints, vertex: int) -> int:
    for slot in range(held.shape[1]):
        if held[vertex, slot] == EMPTY:
            return slot
    return EMPTY


@kernel
def _fetch_pebble(
    offsets: Ints, members: Ints, edge: int, held: Ints, work: Ints, shifts: Ints
) -> int:
    """Bring one more pebble to `edge`. Lists the shifts and returns their number, 0 on failure."""
    queue, parent, through = work[0], work[1], work[2]
    end = 0
    for place in range(offsets[edge], offsets[edge + 1]):
        queue[end] = members[place]
        parent[members[place]] = members[place]
        end += 1
    start, found = 0, EMPTY
    while start < end and found == EMPTY:
        vertex = queue[start]
        start += 1
        for slot in range(held.shape[1]):
            number = held[vertex, slot]
            if number == EMPTY:
                continue
            for place in range(offsets[number], offsets[number + 1]):
                head = members[place]
                if parent[head] == EMPTY:
                    parent[head], through[head] = vertex, slot
                    queue[end] = head
                    end += 1
                    if found == EMPTY and _empty_slot(held, wide(head)) != EMPTY:
                        found = head
    n_shifts = 0
    while found != EMPTY and parent[found] != found:
        tail = parent[found]
        number = held[tail, through[found]]
        held[found, _empty_slot(held, found)] = number
        held[tail, through[found]] = EMPTY
        shifts[n_shifts, 0], shifts[n_shifts, 1], shifts[n_shifts, 2] = number, tail, found
        n_shifts += 1
        found = tail
    for visited in range(end):
        parent[queue[visited]] = EMPTY
    return n_shifts


@kernel
def _advance(
    offsets: Ints,
    members: Ints,
    first: int,
    stop: int,
    spare: int,
    copies: int,
    held: Ints,
    work: Ints,
    shifts: Ints,
    single_step: bool,
) -> tuple[int, int]:
    """Accept copies `first` to `stop` − 1, each once its hyperedge has `spare` + `copies` pebbles.

    Returns the first copy that was not accepted, and the number of shifts in the last fetch.
    """
    for edge in range(first, stop):
        pebbles, richest, most = 0, 0, -1
        for place in range(offsets[edge], offsets[edge + 1]):
            own = 0
            for slot in range(held.shape[1]):
                own += held[members[place], slot] == EMPTY
            pebbles += own
            if own > most:
                richest, most = members[place], own
        for _ in range(spare + copies - pebbles):
            n_shifts = _fetch_pebble(offsets, members, edge, held, work, shifts)
            if n_shifts == 0 or single_step:
                return edge, n_shifts
            richest = shifts[n_shifts - 1, 1]
        held[richest, _empty_slot(held, richest)] = edge
    return stop, 0


class PebbleGame:
    """A game with k pebbles on each vertex, in which l must stay on every accepted hyperedge.

    What it accepts is (k, l)-sparse. With `record`, `moves` lists the moves.

    >>> game = PebbleGame(range(4), k=2, l=3)
    >>> [game.add(edge) for edge in [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]]
    [True, True, True, True, True, False]
    """

    def __init__(self, vertices: Iterable[Hashable], k: int, l: int = 0, record: bool = False):
        self._board = Hypergraph([], vertices=plain_labels(vertices))
        self.vertices, self.record = self._board.vertices, record
        self.k, self.l = pebbles_each(k, len(self.vertices)), whole("l", l, 0)
        self.accepted: list[Edge] = []
        self.moves: list[AddEdge | PebbleShift] = []
        self._held, self._work, self._shifts = _tables(len(self.vertices), self.k)
        self._offsets = np.zeros(self._held.size + 2, np.int64)
        self._members = np.empty(0, np.int32)

    @property
    def pebbles(self) -> dict[Hashable, int]:
        """The free pebbles on each vertex."""
        return dict(zip(self.vertices, (self._held == EMPTY).sum(axis=1).tolist(), strict=True))

    @property
    def tails(self) -> tuple[Hashable, ...]:
        """The tail of each copy in `accepted`."""
        vertices, slots = np.nonzero(self._held != EMPTY)
        return self._board.labels(vertices[np.argsort(self._held[vertices, slots])])

    @property
    def is_tight(self) -> bool:
        """Whether exactly l pebbles are left."""
        return self._held.size - len(self.accepted) == self.l

    def add(self, edge: Iterable[Hashable], copies: int = 1) -> bool:
        """Accept all the copies of the hyperedge, or none.

        With k = d − 1, l = 0 and d − s copies this is the paper's modified game.
        """
        members = self._board.positions(edge)
        edge = self._board.labels(members)
        if not edge or len(set(edge)) < len(edge):
            raise HypergraphError(f"{edge!r} is empty or repeats a vertex")
        for remaining in range(whole("copies", copies, 1), 0, -1):
            number = self._stage(members)
            while not self._step(number, edge, members, remaining):
                if self._n_shifts == 0:
                    return False
        return True

    def _stage(self, members: Ints) -> int:
        number = len(self.accepted)
        start = self._offsets[number]
        self._offsets[number + 1] = stop = start + len(members)
        if stop > len(self._members):
            self._members = np.resize(self._members, 2 * stop)
        self._members[start:stop] = members
        return number

    def _step(self, number: int, edge: Edge, members: Ints, copies: int) -> bool:
        """Accept the staged copy if it has its pebbles; otherwise try to fetch one."""
        reached, self._n_shifts = _advance(
            self._offsets, self._members, number, number + 1, self.l, copies,
            self._held, self._work, self._shifts, self.record,
        )  # fmt: skip
        for shifted, old, new in self._shifts[: self._n_shifts].tolist():
            old_tail, tail = self.vertices[old], self.vertices[new]
            self.moves.append(PebbleShift(shifted, self.accepted[shifted], old_tail, tail))
        if reached == number:
            return False
        self.accepted.append(edge)
        if self.record:
            holder = (self._held[members] == number).any(axis=1).argmax()
            self.moves.append(AddEdge(number, edge, edge[holder]))
        return True

    def copy(self) -> Self:
        """An independent game in the same state."""
        twin = copy(self)
        for name in ("accepted", "moves", "_held", "_work", "_shifts", "_offsets", "_members"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def to_networkx(self) -> "nx.MultiDiGraph":
        """The present orientation; see `pebblegame.graphs.oriented_graph`."""
        from pebblegame.graphs import oriented_graph

        return oriented_graph(self.vertices, self.accepted, self.tails)


def _tables(n_vertices: int, k: int) -> tuple[Ints, Ints, Ints]:
    shapes = (n_vertices, k), (3, n_vertices), (n_vertices, 3)
    held, work, shifts = (np.full(shape, EMPTY, np.int32) for shape in shapes)
    return held, work, shifts


def modified_game(hypergraph: AnyHypergraph, d: int, record: bool = False) -> PebbleGame:
    """Offer each pin in turn to the paper's (d − 1, 0) game, its d − s copies together."""
    hypergraph = as_hypergraph(hypergraph)
    rows = (hypergraph.copies(d) // hypergraph.weights).tolist()
    game = PebbleGame(hypergraph.vertices, d - 1, record=record)
    for edge, weight, copies in zip(
        hypergraph.edges, hypergraph.weights.tolist(), rows, strict=True
    ):
        for _ in range(weight):
            if not game.add(edge, copies):
                break
    return game


def is_sparse(hypergraph: AnyHypergraph, k: int, l: int = 0) -> bool:
    """Whether each set of n' vertices that spans a hyperedge spans at most kn' − l copies.

    A hyperedge has as many copies as its weight. For l > 0 the time is quadratic at worst.
    """
    hypergraph = as_hypergraph(hypergraph)
    k, l = pebbles_each(k, hypergraph.n_vertices), whole("l", l, 0)
    n_copies = int(hypergraph.weights.sum())
    if n_copies > max(k * hypergraph.n_vertices - l, 0):
        return False
    if l == 0:
        return orient(hypergraph, k).is_sparse
    members = hypergraph.members[
        hypergraph.places(np.repeat(np.arange(hypergraph.n_edges), hypergraph.weights))
    ]
    offsets = offsets_of(np.repeat(hypergraph.sizes, hypergraph.weights))
    tables = _tables(hypergraph.n_vertices, k)
    # Short batches let Ctrl-C through.
    for first in range(0, n_copies, 256):
        stop = min(first + 256, n_copies)
        if _advance(offsets, members, first, stop, l, 1, *tables, False)[0] < stop:
            return False
    return True


def is_tight(hypergraph: AnyHypergraph, k: int, l: int = 0) -> bool:
    """Whether the hypergraph is (k, l)-sparse with exactly kn − l copies.

    >>> is_tight(Hypergraph([(0, 1), (1, 2), (0, 2)]), 2, 3)
    True
    """
    graph = as_hypergraph(hypergraph)
    room = whole("k", k, 1) * graph.n_vertices - whole("l", l, 0)
    return int(graph.weights.sum()) == room and is_sparse(graph, k, l)
