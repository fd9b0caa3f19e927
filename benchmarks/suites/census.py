"""The census against a plain script, its largest run, and its second core. Needs nauty's geng."""

import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
from flint import nmod_mat

from benchmarks.harness import Row, duration, process, seconds, speedup
from incidence.explore import Enumeration, File, census

PRIME = 2**61 - 1
PEER = "networkx `maximum_flow` and flint `nmod_mat.rank`"
# The plain script takes every so-manieth graph, and its time is scaled up.
STRIDE = 10


def plain_script(lines: list[bytes]) -> list[tuple[bool, int]]:
    """Whether each graph passes the counts in d = 4, and its rank."""
    answers = []
    for line in lines:
        graph = nx.from_graph6_bytes(line)
        network = nx.DiGraph()
        for edge in graph.edges:
            network.add_edge("source", edge, capacity=2)
            network.add_edges_from((edge, vertex) for vertex in edge)
        network.add_edges_from(((vertex, "sink") for vertex in graph), capacity=3)
        counts = nx.maximum_flow_value(network, "source", "sink") == 3 * len(graph)
        points = [[random.randrange(PRIME) for _ in range(3)] for _ in graph]
        matrix = nmod_mat(2 * graph.size(), 3 * len(graph), PRIME)
        for number, (u, v) in enumerate(graph.edges):
            b = random.randrange(PRIME)
            along = [p - q for p, q in zip(points[u], points[v], strict=True)]
            for axis in (1, 2):
                for vertex, share in ((u, b), (v, 1 - b)):
                    matrix[2 * number + axis - 1, 3 * vertex] = share * along[axis] % PRIME
                    matrix[2 * number + axis - 1, 3 * vertex + axis] = -share * along[0] % PRIME
        answers.append((counts, matrix.rank()))
    return answers


def run() -> Iterator[Row]:
    geng = shutil.which("nauty-geng") or shutil.which("geng")
    if geng is None:
        raise RuntimeError("the census benchmarks need nauty's geng")
    with tempfile.TemporaryDirectory() as folder:
        graphs = {n: Path(folder, f"{n}.g6") for n in (10, 12)}
        for n, path in graphs.items():
            subprocess.run([geng, "-q", "-d2", str(n), str(3 * n // 2), path], check=True)
        yield from against_the_script(graphs[10])
        yield from at_scale(graphs[12], Path(folder))


def against_the_script(path: Path) -> Iterator[Row]:
    lines = path.read_bytes().split()
    some, answers = lines[::STRIDE], []
    peer = seconds(lambda: answers.extend(plain_script(some)), repeats=1) * len(lines) / len(some)
    table = census(File(path, 4), jobs=1).to_pandas()[::STRIDE]
    if answers != list(zip(table["counts"], table["rank"], strict=True)):
        raise AssertionError("the census and the plain script disagree")
    work = f"Census of d = 4, n = 10 ({len(lines):,} graphs)"
    name = f"{PEER}, scaled from one graph in {STRIDE}"
    ours = seconds(lambda: census(File(path, 4), jobs=1), repeats=2)
    yield speedup(f"{work}, from geng's file", ours, name, peer, 10)
    ours = seconds(lambda: census(Enumeration(4, 10), jobs=1), repeats=2)
    yield speedup(f"{work}, enumeration included", ours, name, peer, 10)


def at_scale(path: Path, folder: Path) -> Iterator[Row]:
    def command(source: Path, jobs: int) -> tuple[float, float]:
        options = ["-d", "4", "--jobs", str(jobs), "--overwrite", "--out", str(folder / "t.csv")]
        return process([sys.executable, "-m", "incidence.cli", "census", str(source), *options])

    lines = path.read_bytes().splitlines(keepends=True)
    tenth = folder / "tenth.g6"
    tenth.write_bytes(b"".join(lines[::10]))
    (_, small), (two, large), (one, _) = command(tenth, 2), command(path, 2), command(path, 1)
    work = f"Census of d = 4, n = 12 ({len(lines):,} graphs) from geng's file to a table"
    yield Row(f"{work}, two cores", duration(two), "", f"{two / 60:.2g} min", "minutes", two < 600)
    yield Row(
        "The same: peak memory of the largest process",
        f"{large:.0f} MB",
        f"a tenth of the graphs: {small:.0f} MB",
        f"{large / small:.2f}×",
        "constant (under 1.2×)",
        large < 1.2 * small,
    )
    yield speedup("The same: the second core", two, "one core", one, 1.7)
