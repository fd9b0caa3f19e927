"""Timing and the rows of the benchmark table."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None where there is no goal."""

    work: str
    ours: str
    peer: str
    result: str
    goal: str
    met: bool | None


def seconds(work: Callable[[], object], *, repeats: int = 5, threads: int = 1) -> float:
    """The best of `repeats` runs: CPU time on one thread, elapsed time on several.

    With more than one repeat, an untimed run comes first, to compile and to warm the caches.
    """
    clock = time.process_time if threads == 1 else time.perf_counter
    with threadpool_limits(threads):
        if repeats > 1:
            work()
        times = []
        for _ in range(repeats):
            start = clock()
            work()
            times.append(clock() - start)
    return min(times)


def process(command: Sequence[str], **environment: str) -> tuple[float, float]:
    """Elapsed seconds and peak resident megabytes of a command, which must succeed."""
    # GNU time forks from a small process; a child of ours would inherit our own peak.
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        subprocess.run(
            ["time", "-f", "%M", "-o", report.name, *command],
            check=True,
            stdout=subprocess.DEVNULL,
            env=os.environ | environment,
        )
        return time.perf_counter() - start, int(report.read()) / 1024


def duration(time_taken: float) -> str:
    """A time in the unit that suits it."""
    if time_taken < 0.9995e-3:
        return f"{time_taken * 1e6:.3g} µs"
    return f"{time_taken * 1e3:.3g} ms" if time_taken < 0.9995 else f"{time_taken:.3g} s"


def speedup(work: str, ours: float, peer_name: str, peer: float, goal: float) -> Row:
    """The row for "at least `goal` times as fast as the peer"."""
    ratio = peer / ours
    result = f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"
    return Row(
        work, duration(ours), f"{peer_name}: {duration(peer)}", result, f"{goal:g}×", ratio >= goal
    )
