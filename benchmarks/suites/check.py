"""The orientation, the sparsity test, the exact rank and the command's start."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import pyrigi
from flint import nmod_mat
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from benchmarks.harness import Row, duration, process, seconds, speedup
from incidence import System, check
from incidence.rigidity.generic import GenericMatrix
from pebblegame import Hypergraph, is_sparse, orient

INCIDENCE = str(Path(sys.executable).with_name("incidence"))
EXAMPLES = Path(__file__).parents[2] / "examples"


def planted_edges(n: int) -> np.ndarray:
    """Two random edges from each vertex, shuffled: a (2, 0)-tight multigraph."""
    rng = np.random.default_rng(n)
    tails = np.repeat(np.arange(n), 2)
    edges = np.column_stack([tails, (tails + rng.integers(1, n, 2 * n)) % n])
    return rng.permutation(rng.permuted(edges, axis=1))


def against_matching() -> Iterator[Row]:
    n = 100_000
    edges = planted_edges(n)
    pebbles = (2 * edges[:, :, None] + np.arange(2)).ravel().astype(np.int32)
    offsets = 4 * np.arange(len(edges) + 1, dtype=np.int32)
    bipartite = csr_array((np.ones(len(pebbles), np.int8), pebbles, offsets))
    peer = min(
        seconds(lambda side=side: maximum_bipartite_matching(side))
        for side in (bipartite, bipartite.T.tocsr())
    )
    graph = Hypergraph(edges)
    arrays = graph.vertices, graph.offsets, graph.members, graph.weights
    assert orient(graph, 2).size == (maximum_bipartite_matching(bipartite) >= 0).sum()
    # A new hypergraph each time, so that nothing cached on it is reused.
    ours = seconds(lambda: orient(Hypergraph.from_arrays(*arrays), 2))
    yield speedup("orientation, d = 3, 100,000 vertices", ours, "scipy matching", peer, 5)
    ours = seconds(lambda: check(System(3, edges)))
    yield speedup("the same, `System` from an array and `check`", ours, "scipy matching", peer, 2)


def against_pyrigi() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    laman = [(0, 1)] + [(v, u) for v in range(2, 1000) for u in rng.choice(v, 2, replace=False)]
    tight = nx.Graph(planted_edges(1000).tolist()).edges
    for edges, l in (np.array(list(tight)), 0), (rng.permutation(laman), 3):
        graph, theirs = Hypergraph(edges), pyrigi.Graph(edges.tolist())
        arrays = graph.vertices, graph.offsets, graph.members, graph.weights
        assert is_sparse(graph, 2, l)
        assert theirs.is_kl_sparse(2, l, algorithm="pebble")
        ours = seconds(lambda a=arrays, l=l: is_sparse(Hypergraph.from_arrays(*a), 2, l))
        peer = seconds(lambda g=theirs, l=l: g.is_kl_sparse(2, l, algorithm="pebble"), repeats=3)
        yield speedup(f"(2, {l})-sparsity, 1,000 vertices", ours, "PyRigi", peer, 20)


def from_files(folder: Path) -> Iterator[Row]:
    start, _ = min(process([INCIDENCE, "check", str(EXAMPLES / "example3.json")]) for _ in range(3))
    costs = []
    for n in 100_000, 1_000_000:
        path = folder / f"{n}.json"
        path.write_text(json.dumps({"d": 3, "edges": planted_edges(n).tolist()}))
        costs.append(min(process([INCIDENCE, "check", str(path)]) for _ in range(3)))
    (small_time, small_memory), (time, memory) = costs
    yield Row(
        "`incidence check`, d = 3, a million vertices, from JSON",
        f"{duration(time)}, {memory:.0f} MB",
        f"100,000 vertices: {duration(small_time)}, {small_memory:.0f} MB",
        f"{time / small_time:.1f}× the time ({(time - start) / (small_time - start):.0f}× without "
        f"start-up), {memory / small_memory:.1f}× the memory",
        "near-linear; under 1 GB",
        time < 15 * small_time and memory < 1000,
    )


def against_flint(folder: Path) -> Iterator[Row]:
    small, large = (np.array(nx.random_regular_graph(3, n, seed=1).edges) for n in (1500, 10_000))
    sparse = GenericMatrix(System(4, small), np.random.default_rng(0), prime=2**31 - 1).matrix
    dense = nmod_mat(sparse.n_rows, sparse.n_columns, sparse.prime)
    rows = np.repeat(np.arange(sparse.n_rows), np.diff(sparse.offsets))
    for row, column, value in zip(rows, sparse.indices, sparse.values, strict=True):
        dense[int(row), int(column)] = int(value)
    ranks = []
    peer = seconds(lambda: ranks.append(dense.rank()), repeats=1)
    assert ranks == [check(System(4, small)).rank]
    ours = seconds(lambda: check(System(4, small)))
    yield speedup("`check`, d = 4, cubic graph, 1,500 vertices", ours, "dense FLINT", peer, 50)
    ours = seconds(lambda: check(System(4, large)), repeats=2)
    yield speedup("the same, 10,000 vertices", ours, "dense FLINT at 1,500", peer, 1)
    path = folder / "cubic.json"
    path.write_text(json.dumps({"d": 4, "edges": large.tolist()}))
    _, memory = process([INCIDENCE, "check", str(path)])
    yield Row("the same, peak memory", f"{memory:.0f} MB", "", "", "under 2 GB", memory < 2000)


def start_up(folder: Path) -> Iterator[Row]:
    command = [INCIDENCE, "check", str(EXAMPLES / "counterexample.json")]
    imports = [sys.executable, "-c", "import numba, networkx"]
    pairs = [(process(command)[0], process(imports)[0]) for _ in range(10)]
    ours, peer = map(min, zip(*pairs, strict=True))
    yield Row(
        "`incidence check` on a small file, warm",
        duration(ours),
        f"`import numba, networkx`: {duration(peer)}",
        f"{ours / peer:.2f}× the time",
        "at most 2×",
        ours <= 2 * peer,
    )
    cold, _ = process(command, NUMBA_CACHE_DIR=str(folder / "empty"))
    yield Row("the same, first run", duration(cold), "", "", "about 15 s at most", cold <= 15)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        yield from against_matching()
        yield from against_pyrigi()
        yield from from_files(Path(name))
        yield from against_flint(Path(name))
        yield from start_up(Path(name))
