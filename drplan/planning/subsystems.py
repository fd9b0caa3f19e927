"""The exhaustive search for the minimally rigid subsystem of least fan-in."""

from collections.abc import Callable, Iterator

import numpy as np

from drplan.planning.blocks import decompose
from drplan.planning.schedule import schedule
from pebblegame.arrays import Ints
from pebblegame.orientation import Orientation, orient

# A choice in a larger system counts as several against the limit, for it takes as long.
EDGES_PER_CHOICE = 1000
MAX_CHOICES = 10**9

Removal = tuple[int, ...]


def most_choices(limit: int, n_edges: int) -> int:
    """How many choices the limit allows in a system of this size."""
    return min(limit, MAX_CHOICES) // (1 + n_edges // EDGES_PER_CHOICE)


def removals(orientation: Orientation, units: Ints, limit: int) -> list[Removal] | None:
    """All ways to drop the spare rows of a rigid system, or None if they may be over `limit`.

    A hyperedge loses `units[e]` rows at a time, and is listed once for each time.
    """
    graph = orientation.hypergraph
    spare = int(orientation.unassigned.sum())
    limit = most_choices(limit, graph.n_edges)
    if spare > limit * orientation.k:
        return None
    edges = np.flatnonzero(orientation.overloaded()[1])
    if len(edges) > limit:
        return None
    steps, counts = units[edges].tolist(), (orientation.demands[edges] // units[edges]).tolist()
    if not _few_sums(steps, counts, spare, limit):
        return None
    return list(_sums(edges.tolist(), steps, counts, spare))


def least_fan_in(
    orientation: Orientation, units: Ints, choices: list[Removal], is_basis: Callable[[Ints], bool]
) -> Ints | None:
    """The rows to keep, among the choices that pass the rank test; None if none does."""
    graph = orientation.hypergraph

    def kept(choice: Removal) -> Ints:
        dropped = np.bincount(np.array(choice, np.int64), minlength=graph.n_edges)
        return orientation.demands - units * dropped

    fan_ins = {}
    for choice in choices:
        trial = orient(graph, orientation.k, kept(choice), orientation.caps)
        if trial.is_tight:
            fan_ins[choice] = schedule(decompose(trial)).max_fan_in
    return next(filter(is_basis, map(kept, sorted(fan_ins, key=fan_ins.__getitem__))), None)


def _few_sums(steps: list[int], counts: list[int], total: int, limit: int) -> bool:
    """Whether at most `limit` sums Σ tᵢ·stepᵢ, with 0 ≤ tᵢ ≤ countᵢ, make the total."""
    ways = np.zeros(total + 1, np.int64)
    ways[0] = 1
    for step, count in zip(steps, counts, strict=True):
        before = ways.copy()
        for shift in range(step, min(step * count, total) + 1, step):
            ways[shift:] += before[:-shift]
        np.minimum(ways, limit + 1, out=ways)
        if ways[total] > limit:
            return False
    return True


def _sums(edges: list[int], steps: list[int], counts: list[int], total: int) -> Iterator[Removal]:
    """Those sums, with no dead ends: bit t of `reachable[i]` says that t is a sum from i on."""
    reachable = [1] * (len(edges) + 1)
    for index in reversed(range(len(edges))):
        for times in range(counts[index] + 1):
            reachable[index] |= reachable[index + 1] << times * steps[index]
        reachable[index] &= (2 << total) - 1
    stack: list[tuple[int, int, Removal]] = [(0, total, ())]
    while stack:
        first, left, chosen = stack.pop()
        if left == 0:
            yield chosen
            continue
        for index in range(first, len(edges)):
            if not reachable[index] >> left & 1:
                break
            for times in range(1, min(counts[index], left // steps[index]) + 1):
                rest = left - times * steps[index]
                if reachable[index + 1] >> rest & 1:
                    stack.append((index + 1, rest, chosen + (edges[index],) * times))
