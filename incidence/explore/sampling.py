"""Random tight hypergraphs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import comb
from random import Random
from typing import Any

import numpy as np

from incidence.errors import InputError, NoAnswerError
from incidence.explore.batches import Batch
from incidence.explore.sources import Source, Space, require_whole
from incidence.model import System
from incidence.text import counted
from pebblegame.game import PebbleGame

VERTICES_PER_CHUNK = 2000
# After so many rejections in a row, draws go through a free pebble; after more, some pins go.
PATIENCE, DEAD_END = 20, 60
MAX_RETREATS = 2000
# More vertices than this with free pebbles are joined to each other: rejections cost a long search.
MANY_FREE = 50


def random_tight(
    d: int,
    n: int,
    sizes: int | Iterable[int] = 2,
    max_weight: int = 1,
    seed: int | np.random.Generator = 0,
) -> System:
    """A random system that passes the counts of Theorem 12(1).

    Random hyperedges are offered to the pebble game until it has no pebble left. Every tight
    hypergraph can come, but not all equally often.

    >>> random_tight(d=4, n=10).n_pins
    15
    """
    space = Space.of(d, require_whole("n", n, 1), sizes, max_weight)
    if not isinstance(seed, np.random.Generator):
        seed = require_whole("the seed", seed, 0)
    (n,) = _with_tight_orders(space).orders
    return _draw(space, n, Random(int(np.random.default_rng(seed).integers(2**63))))


def _with_tight_orders(space: Space) -> Space:
    """Without those n for which the constraints cannot add up to the unknowns. One must be left."""
    if orders := tuple(n for n in space.orders if _can_add_up(space, n)):
        return replace(space, orders=orders)
    n = space.orders[-1]
    unknowns = (space.d - 1) * n
    raise InputError(
        f"no hypergraph of {replace(space, orders=(n,))} has exactly {unknowns:,} constraints"
    )


def _can_add_up(space: Space, n: int) -> bool:
    unknowns, sums = (space.d - 1) * n, 1
    for size in space.sizes:
        cost = space.d - size
        most, done = min(comb(n, size) * space.max_weight, unknowns // cost), 0
        while step := min(done + 1, most - done):
            sums |= sums << step * cost
            done += step
    return bool(sums >> unknowns & 1)


def _draw(space: Space, n: int, random: Random) -> System:
    d, sizes = space.d, [size for size in space.sizes if size <= n]
    pins: list[tuple[int, ...]] = []
    for _ in range(MAX_RETREATS):
        game = PebbleGame(range(n), d - 1)
        for edge in pins:
            game.add(edge, d - len(edge))
        weights, rejections, favoured, free = Counter(pins), 0, [], list[int]()
        loads = Counter(vertex for edge in pins for vertex in edge for _ in range(d - len(edge)))
        # A vertex that is left for the end strands its pebbles, so these are served first.
        needy = random.sample(range(n), n)
        while rejections < DEAD_END and not game.is_tight:
            vertices = random.sample(range(n), random.choice(sizes))
            while needy and loads[needy[-1]] >= d - 1:
                needy.pop()
            if len(free) > MANY_FREE:
                favoured = [free.pop(random.randrange(len(free))) for _ in vertices[:MANY_FREE]]
            elif rejections < PATIENCE:
                favoured = needy[-1:]
            elif rejections % 4 == 0:
                free = [vertex for vertex, left in enumerate(game.pebbles.values()) if left]
                favoured = random.sample(free, min(len(free), random.randint(1, len(vertices))))
            edge = tuple(sorted([*dict.fromkeys(favoured + vertices)][: len(vertices)]))
            rejections += 1
            if weights[edge] < space.max_weight and game.add(edge, d - len(edge)):
                pins.append(edge)
                weights[edge] += 1
                loads.update(dict.fromkeys(edge, d - len(edge)))
                rejections = 0
        if game.is_tight:
            return System(d, sorted(pins), vertices=range(n))
        pins = random.sample(pins, max(0, len(pins) - random.randint(1, d)))
    raise NoAnswerError(f"no tight hypergraph of {replace(space, orders=(n,))} was found")


class Sample(Source):
    """`count` draws of `random_tight` for each n. They depend on the seed of the census."""

    coverage = "sampled"
    labels = ("index",)

    def __init__(
        self,
        d: int,
        n: int | Iterable[int],
        sizes: int | Iterable[int] = 2,
        max_weight: int = 1,
        *,
        count: int,
    ) -> None:
        self.space = _with_tight_orders(Space.of(d, n, sizes, max_weight))
        self.count = require_whole("the size of a sample", count, 1)

    def parameters(self) -> dict[str, Any]:
        return vars(self.space) | {"count": self.count}

    def chunks(self, is_slow: bool = False) -> Iterator["_Draws"]:
        for n in self.space.orders:
            step = 1 if is_slow else max(1, VERTICES_PER_CHUNK // n)
            for start in range(0, self.count, step):
                yield _Draws(self.space, n, range(start, min(start + step, self.count)))

    def __str__(self) -> str:
        return f"{counted(self.count, 'random tight hypergraph')} for each n of {self.space}"


@dataclass(frozen=True)
class _Draws:
    space: Space
    n: int
    numbers: range

    def content(self) -> bytes:
        return repr(self).encode()

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        random = Random(int(rng.integers(2**63)))
        batch = Batch.from_systems([_draw(self.space, self.n, random) for _ in self.numbers])
        return [replace(batch, labels={"index": list(self.numbers)})]
