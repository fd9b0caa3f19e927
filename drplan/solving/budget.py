"""What a long computation may spend: time and threads. It also carries progress and Ctrl-C."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numba.core import event

from pebblegame.arrays import Mask

Progress = Callable[[int, int | None], None]
Stop = Literal["time limit", "interrupt"]

# Cost is counted in squared state lengths for each path; a million take about 10 ms.
_SMALLEST_PART, _LARGEST_PART = 200_000, 20_000_000
# From this cost on, a single path can take seconds.
_LONG_ITEM = 40_000
# Finding start solutions may take this share of the time; the rest moves them to the real pins.
_SEARCH_SHARE = 0.7


_compiling: Any = event.TimingListener()
event.register("numba:compile", _compiling)


def _now() -> float:
    """A clock that stands still while numba compiles, which a first run does for many seconds."""
    return time.monotonic() - float(_compiling.duration if _compiling.done else 0)


class BudgetSpentError(Exception):
    """Raised by `Budget.check`, to leave a computation that cannot poll."""


class Budget:
    """A deadline, a number of threads, and a function that hears of progress."""

    def __init__(
        self,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        if time_limit is not None and not time_limit > 0:
            raise ValueError(f"the time limit must be a positive number of seconds: {time_limit}")
        if threads is not None and threads < 1:
            raise ValueError(f"there must be at least one thread, not {threads}")
        self.threads = threads or _cores()
        self.progress: Progress = progress or (lambda done, total: None)
        self.cause: Stop = "time limit"
        self.was_reached = False
        self._start = _now()
        self._limit = math.inf if time_limit is None else time_limit
        self._share = 1.0

    @property
    def spent(self) -> bool:
        spent = _now() - self._start >= self._share * self._limit
        self.was_reached |= spent
        return spent

    def check(self, *_: object) -> None:
        if self.spent:
            raise BudgetSpentError

    @contextmanager
    def leaving_time(self) -> Iterator[None]:
        """Inside, the deadline comes early enough to make use of what was found."""
        share, self._share = self._share, _SEARCH_SHARE * self._share
        try:
            yield
        finally:
            self._share = share

    @contextmanager
    def at_most(self, seconds: float, always: bool = False) -> Iterator[None]:
        """Inside, a budget with no deadline has one. With `always`, a later one comes forward."""
        limit, cause = self._limit, self.cause
        if always or limit == math.inf:
            self._limit = min(limit, _now() - self._start + seconds)
        try:
            yield
        finally:
            if self.cause == cause:
                self._limit = limit

    @contextmanager
    def catching_interrupt(self, wanted: bool, grace: float = 1.0) -> Iterator[None]:
        """Inside, a first Ctrl-C leaves at most `grace` seconds, and a second interrupts."""
        if not wanted or threading.current_thread() is not threading.main_thread():
            yield
            return

        def wind_down(*_: object) -> None:
            signal.signal(signal.SIGINT, previous)
            elapsed = _now() - self._start
            self._limit = min(self._limit, elapsed / _SEARCH_SHARE, elapsed + grace)
            self.cause = "interrupt"

        previous = signal.signal(signal.SIGINT, wind_down)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def share(self, run: Callable[[slice, Mask], None], n_items: int, cost: int) -> None:
        """Call `run` on consecutive parts, on all threads, until the time is spent.

        It must return soon after its second argument, an array of one flag, is set.
        """
        length = max(n_items // (2 * self.threads), 16, _SMALLEST_PART // cost)
        length = min(n_items if self.threads == 1 else length, max(_LARGEST_PART // cost, 8)) or 1
        parts = [slice(start, start + length) for start in range(0, n_items, length)]
        halt = np.zeros(1, np.bool_)

        def run_in_time(part: slice) -> None:
            if not (halt[0] or self.spent):
                run(part, halt)

        if cost < _LONG_ITEM and (self.threads == 1 or len(parts) <= 1):
            for part in parts:
                run_in_time(part)
            return
        # This thread does any compiling, and then stays free to hear Ctrl-C and watch the clock.
        run(slice(0), halt)
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                jobs = [pool.submit(run_in_time, part) for part in parts]
                while wait(jobs, timeout=0.1).not_done and not self.spent:
                    pass
            finally:
                halt[0] = True
        for job in jobs:
            job.result()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
