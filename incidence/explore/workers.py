"""Tasks on local processes or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from incidence.errors import InputError

CHUNKS_PER_WORKER = 4
# joblib starts all its workers at once, and more than these only fill the memory.
WORKERS_PER_CORE = 4


def _end_with_parent(parent: int) -> None:
    """The workers of a process that was killed would otherwise wait on for work."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


def in_parallel(
    perform: Callable[[Any], Any], tasks: Iterator[Any], jobs: int | None, scheduler: str | None
) -> Any:
    """The results of the tasks, in order."""
    import joblib

    with ExitStack() as stack:
        stack.enter_context(_quiet_shutdown())
        if scheduler:
            client = stack.enter_context(_connect(scheduler))
            stack.enter_context(joblib.parallel_config("dask", client=client))
        watch = {} if scheduler else {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
        results = joblib.Parallel(
            n_jobs=min(jobs, WORKERS_PER_CORE * joblib.cpu_count()) if jobs else -1,
            return_as="generator",
            batch_size=1,
            pre_dispatch=f"{CHUNKS_PER_WORKER}*n_jobs",
            max_nbytes=None,
            **watch,
        )(map(joblib.delayed(perform), tasks))
        try:
            # Not `yield from`, which would close the results before the filter is in place.
            for result in results:  # noqa: UP028
                yield result
        finally:
            with warnings.catch_warnings():
                # A run that is stopped drops its unfinished chunks on purpose.
                warnings.filterwarnings("ignore", ".*You could benefit from adjusting the input")
                results.close()


@contextmanager
def _quiet_shutdown() -> Iterator[None]:
    """Once joblib has killed its workers, its manager thread may look up a job that it dropped."""
    report = threading.excepthook

    def unless_dropped(failure: threading.ExceptHookArgs) -> None:
        flags = getattr(failure.thread, "executor_flags", None)
        if not (failure.exc_type is KeyError and flags and flags.kill_workers):
            report(failure)

    threading.excepthook = unless_dropped
    try:
        yield
    finally:
        threading.excepthook = report


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'pinned-incidence[cluster]'") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
