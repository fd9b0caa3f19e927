"""Plans of 100,000 vertices against `check`, each on a system with nothing cached."""

from collections.abc import Callable, Iterator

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


def cycles(n: int, count: int = 2) -> incidence.System:
    """Random Hamiltonian cycles. Two make nearly all vertices one block."""
    rng = np.random.default_rng(0)
    tours = [rng.permutation(n) for _ in range(count)]
    edges = np.concatenate([np.stack([tour, np.roll(tour, 1)], axis=1) for tour in tours])
    return shuffled(3, edges.tolist())


def strip(n: int) -> incidence.System:
    """Each vertex joined to the two before it: the deepest plan."""
    return shuffled(3, [(0,), (1,), *((v, v - back) for v in range(2, n) for back in (1, 2))])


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
