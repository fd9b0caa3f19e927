"""Plans of 100,000 vertices against `check`, each on a system with nothing cached."""

from collections.abc import Callable, Iterator
from math import isqrt

import networkx as nx
import numpy as np

import incidence
from benchmarks.harness import Row, duration, seconds
from incidence.realization.planning import plan
from pebblegame.hypergraph import Hypergraph

N_VERTICES = 100_000
GOAL = 3


def random_parents(n: int, d: int = 3, parents: int = 2) -> incidence.System:
    """Pinned vertices, and then each vertex joined to earlier ones: a block for each vertex."""
    rng = np.random.default_rng(0)
    pinned = [(vertex,) for vertex in range(parents * (d - 2))]
    edges = [
        (vertex, *group)
        for vertex in range(len(pinned), n)
        for group in rng.choice(vertex, (parents, d - 2), replace=False).tolist()
    ]
    return shuffled(d, pinned + edges)


def cycles(n: int, count: int = 2, spare: int = 0) -> incidence.System:
    """Random Hamiltonian cycles, and `spare` more pins. Two make nearly all vertices one block."""
    rng = np.random.default_rng(0)
    tours = [rng.permutation(n) for _ in range(count)]
    edges = np.concatenate([np.stack([tour, np.roll(tour, 1)], axis=1) for tour in tours])
    return shuffled(3, edges.tolist() + rng.choice(n, (spare, 2), replace=False).tolist())


def strip(n: int) -> incidence.System:
    """Each vertex joined to the two before it: the deepest plan."""
    return shuffled(3, [(0,), (1,), *((v, v - back) for v in range(2, n) for back in (1, 2))])


def lattice(n: int, d: int = 3, missing: float = 0) -> incidence.System:
    """The triangular lattice, less a share of its edges."""
    grid = np.arange(isqrt(n) ** 2).reshape(isqrt(n), -1)
    ends = (grid[1:], grid[:-1]), (grid[:, 1:], grid[:, :-1]), (grid[1:, 1:], grid[:-1, :-1])
    edges = np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in ends])
    return shuffled(d, edges[np.random.default_rng(0).random(len(edges)) >= missing].tolist())


def copies(n: int, graph: nx.Graph) -> incidence.System:
    starts = range(0, n, len(graph))
    return shuffled(3, [(start + u, start + v) for start in starts for u, v in graph.edges])


def shuffled(d: int, edges: list) -> incidence.System:
    """With vertices and hyperedges in random order, so that the input gives nothing away."""
    rng = np.random.default_rng(1)
    order = rng.permutation(max(map(max, edges)) + 1).tolist()
    return incidence.System(d, [edges[i] for i in rng.permutation(len(edges))], vertices=order)


def timed(work: Callable[[incidence.System], object], system: incidence.System) -> float:
    graph = system.hypergraph
    arrays = graph.vertices, graph.offsets, graph.members, graph.weights
    return seconds(
        lambda: work(incidence.System.from_parts(system.d, Hypergraph.from_arrays(*arrays)))
    )


def run() -> Iterator[Row]:
    shapes: dict[str, Callable[[int], incidence.System]] = {
        "d = 3, random parents": random_parents,
        "d = 3, one block": cycles,
        "d = 3, a strip": strip,
        "d = 4, triples with random parents": lambda n: random_parents(n, 4, 3),
        "d = 3, flexible": lambda n: (whole := random_parents(n)).remove_pin(whole.edges[0]),
        "d = 3, overconstrained by half": lambda n: random_parents(n, 3, 3),
        "d = 3, a random graph overconstrained by half": lambda n: cycles(n, 3),
        "d = 3, one block and 3 spare pins": lambda n: cycles(n, spare=3),
        "d = 3, a triangular lattice": lattice,
        "d = 3, that lattice less 15% of its edges": lambda n: lattice(n, missing=0.15),
        "d = 4, a triangular lattice": lambda n: lattice(n, 4),
        "d = 3, copies of K6": lambda n: copies(n, nx.complete_graph(6)),
        "d = 3, copies of a 5-regular graph on 20 vertices": lambda n: copies(
            n, nx.random_regular_graph(5, 20, seed=1)
        ),
    }
    for shape, make in shapes.items():
        system = make(N_VERTICES)
        ours, verdict = timed(plan, system), timed(incidence.check, system)
        yield Row(
            f"plan, {N_VERTICES:,} vertices: {shape}",
            duration(ours),
            f"`check`: {duration(verdict)}",
            f"{ours / verdict:.2g}× its time",
            f"at most {GOAL}×",
            ours <= GOAL * verdict,
        )
