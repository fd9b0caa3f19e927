"""Definition 16 and Theorem 17 by enumeration of subsets, on a rigidity matrix of its own."""

import random
from functools import cache
from itertools import combinations, product

import networkx as nx
from flint import nmod_mat

from incidence import System

PRIME = 2**61 - 1


class Brute:
    """`weights` keeps fewer pins; `rows` keeps so many random combinations of an edge's rows."""

    def __init__(self, system, weights=None, rows=None):
        rng, d = random.Random(1), system.d
        self.d, self.vertices = d, list(system.vertices)
        points = {v: [rng.randrange(PRIME) for _ in range(d)] for v in self.vertices}
        self.rows = {}
        for number, edge in enumerate(system.edges):
            normals, count = nmod_mat([points[v] for v in edge], PRIME).nullspace()
            block = []
            for _ in range((system.weights if weights is None else weights)[number]):
                b = {v: rng.randrange(PRIME) for v in edge}
                block += [
                    [b.get(v, 0) * int(normals[j, t]) for v in self.vertices for j in range(d - 1)]
                    for t in range(count)
                ]
            if rows is not None:
                mix = [[rng.randrange(PRIME) for _ in block] for _ in range(rows[number])]
                block = (nmod_mat(mix, PRIME) * nmod_mat(block, PRIME)).tolist() if mix else []
            if block:
                self.rows[frozenset(edge)] = block
        self.induced = cache(lambda part: frozenset(e for e in self.rows if e <= part))

    def is_rigid(self, part):
        rows = [row for edge in self.induced(part) for row in self.rows[edge]]
        needed = (self.d - 1) * len(part)
        return len(rows) >= needed and nmod_mat(rows, PRIME).rank() == needed

    def rigid_sets(self):
        sizes = range(1, len(self.vertices) + 1)
        subsets = (frozenset(c) for size in sizes for c in combinations(self.vertices, size))
        return [part for part in subsets if self.is_rigid(part)]

    def nodes(self):
        """Every possible node, as its set of hyperedges."""
        rigid = {self.induced(part) for part in self.rigid_sets() if self._connected(part)}
        return rigid | {frozenset([edge]) for edge in self.rows}

    def _connected(self, part):
        graph = nx.Graph((edge, vertex) for edge in self.induced(part) for vertex in edge)
        return nx.is_connected(graph)

    def optimum(self):
        """The least bound within which every root can be covered, all the way down."""
        nodes = sorted(self.nodes(), key=len)
        best = {}
        for node in nodes:
            smaller = [other for other in nodes if other < node]
            best[node] = 0
            while smaller and not _covered(
                node, [other for other in smaller if best[other] <= best[node]], best[node]
            ):
                best[node] += 1
        return max((best[root] for root in maximal(nodes)), default=0)


def maximal(nodes):
    return {node for node in nodes if not any(node < other for other in nodes)}


def _covered(node, parts, most):
    parts = maximal(parts)
    left = {node}
    for _ in range(most):
        left = {rest - part for rest in left for part in parts if min(rest, key=sorted) in part}
        if frozenset() in left:
            return True
    return False


def choices(system, limits, sizes):
    """Every way to keep up to `limits` units of `sizes` rows that makes as many as the unknowns."""
    for kept in product(*(range(limit + 1) for limit in limits)):
        if sum(n * size for n, size in zip(kept, sizes, strict=True)) == system.n_unknowns:
            yield kept


def random_tight(rng, d, n):
    """A system that passes the plain counts, built in steps of which most are rigid."""
    edges, done = [], 0
    while done < n:
        new = range(done, min(n, done + rng.choice([1, 1, 2, 2, 3, 4])))
        step, left = [], (d - 1) * len(new)
        if len(new) == 1 and done < rng.randint(1, 4):
            step, left = [(done,)], 0
        while left:
            size = rng.randint(max(2, d - left), d - 1)
            if size > new.stop:
                break
            tail = rng.choice(new)
            step.append((tail, *rng.sample([v for v in range(new.stop) if v != tail], size - 1)))
            left -= d - size
        if left:
            continue
        # What came before may have lied too, so the step is judged with all of it pinned.
        alone = System(d, [(vertex,) for vertex in range(done)] + step, vertices=range(new.stop))
        if rng.random() < 0.04 or Brute(alone).is_rigid(frozenset(alone.vertices)):
            edges, done = edges + step, new.stop
    return System(d, rng.sample(edges, len(edges)), vertices=rng.sample(range(n), n))


def random_system(rng, d, n, surplus):
    """A tight system with `surplus` more pins, or fewer."""
    system = random_tight(rng, d, n)
    for _ in range(surplus):
        system = system.add_edge(rng.sample(range(n), rng.randint(2, min(n, d - 1))))
    for _ in range(-surplus):
        system = system.remove_pin(rng.choice(system.edges))
    return system
