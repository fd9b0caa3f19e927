"""Reading large files in each format, and writing a table."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xgi

from benchmarks.harness import Row, duration, seconds, speedup
from incidence import System, load, load_all, save
from incidence.formats.matrices import read_matrix, write_matrix

GOAL = 2
MOST_GROWTH = 20


def _graph(n: int, prefix: str = "") -> System:
    """Each vertex is joined to two random ones, never the same pair twice."""
    rng = np.random.default_rng(0)
    steps = rng.integers(n // 4 - 1, size=(n, 2)) + np.array([1, n // 4])
    starts = np.arange(n).repeat(2)
    edges = rng.permutation(np.stack([starts, (starts + steps.ravel()) % n], axis=1))
    return System(3, np.char.add(prefix, edges.astype(str)) if prefix else edges)


def _beside(work: str, ours: Callable[[], Any], name: str, peer: Callable[[], Any]) -> Row:
    """A peer that is close gets as many runs as we do."""
    time, theirs = seconds(ours), seconds(peer, repeats=1)
    return speedup(work, time, name, seconds(peer) if theirs < 4 * time else theirs, GOAL)


def _pandas_edges(path: Path) -> Any:
    """What a system holds: labels, distinct edges and weights."""
    ends, labels = pd.factorize(pd.read_csv(path, header=None).to_numpy().ravel())
    low, high = np.minimum(ends[::2], ends[1::2]), np.maximum(ends[::2], ends[1::2])
    places, edges = pd.factorize(low * len(labels) + high)
    return labels, edges, np.bincount(places)


def _systems(folder: Path) -> Iterator[Row]:
    n = 100_000
    integers, strings = _graph(n), _graph(n, "v")

    def reading(work: str, system: System, name: str, *peers: tuple[str, Any]) -> Iterator[Row]:
        save(system, path := folder / name)
        assert load(path, 3).n_pins == system.n_pins
        for peer_name, peer in peers:
            yield _beside(f"Read {work}", partial(load, path, 3), peer_name, partial(peer, path))

    for kind, system in ("integer", integers), ("string", strings):
        yield from reading(
            f"a CSV list, {n:,} vertices, {kind} labels",
            system,
            "list.csv",
            ("networkx", partial(nx.read_edgelist, delimiter=",", data=False)),
            ("pandas, numbering ends and merging edges", _pandas_edges),
        )
    yield from reading("HIF, 20,000 vertices", _graph(20_000), "a.hif", ("XGI", xgi.read_hif))
    yield from reading(f"sparse6, {n:,} vertices", integers, "a.s6", ("networkx", nx.read_sparse6))

    small = [System(3, nx.gnm_random_graph(10, 15, seed)) for seed in range(100)]
    save(small * 100, path := folder / "many.g6")
    work = "Read graph6, 10,000 graphs of 10 vertices"
    yield _beside(work, lambda: list(load_all(path, 3)), "networkx", lambda: nx.read_graph6(path))

    points = np.random.default_rng(0).standard_normal((2 * n, 3))
    save(integers.with_pins(points).with_positions(points[:n]), path := folder / "pins.json")
    time = seconds(partial(load, path), repeats=1)
    rate = f"{path.stat().st_size / time / 1e6:.0f} MB/s"
    yield Row(f"Read JSON, {n:,} vertices, pins and positions", duration(time), "", rate, "", None)

    large = _graph(10 * n, "v")
    for name, extension in ("a CSV list", "csv"), ("JSON", "json"):
        times, path = [], folder / f"strings.{extension}"
        for system in strings, large:
            save(system, path)
            times.append(seconds(partial(load, path, 3), repeats=1))
        growth = times[1] / times[0]
        work = f"Read {name}, a million vertices, string labels"
        result, goal = f"{growth:.0f}× the time for {n:,}", f"under {MOST_GROWTH}×"
        yield Row(work, duration(times[1]), "", result, goal, growth < MOST_GROWTH)


def _tables(path: Path) -> Iterator[Row]:
    signals = np.random.default_rng(0).standard_normal((20_000, 64))
    work = "a CSV table, 20,000 × 64 doubles"
    theirs = partial(np.savetxt, path, signals, "%.17g", ",")
    yield _beside(f"Write {work}", partial(write_matrix, path, signals, "X"), "numpy", theirs)
    write_matrix(path, signals, "X")
    assert np.array_equal(read_matrix(path), signals)
    for name, peer in (
        ("numpy", partial(np.loadtxt, path, delimiter=",")),
        ("pandas, which rounds correctly too", lambda: pd.read_csv(path, header=None).to_numpy()),
    ):
        assert np.array_equal(peer(), signals)
        yield _beside(f"Read {work}", partial(read_matrix, path), name, peer)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _systems(Path(folder))
        yield from _tables(Path(folder) / "signals.csv")
