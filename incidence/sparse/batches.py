"""What all coders share: signals go to a kernel in chunks, and a CSR array comes back."""

import math
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from incidence.sparse.atoms import Atoms, correlate
from incidence.sparse.checks import Array, not_finite, precision, require_range, whole_number
from incidence.sparse.rows import allocator, normalize, normalize_all, padded, readable
from incidence.sparse.simd import smallest
from incidence.text import counted, listed
from pebblegame.jit import inlined, inner, kernel, wide

Progress = Callable[[int], object]
# A few signals at length 1, their former lengths, and their correlations with the unit atoms.
Block = tuple[Array, Array, Array]
# The three arrays of a chunk's CSR form, and each signal's outcome.
Codes = tuple[Array, Array, Array, Array]
# The same, cut to size and with the worst outcome only.
Trimmed = tuple[Array, Array, Array, int]
Result = TypeVar("Result")

# A kernel for a few signals leaves all that is REFUSED to the general path.
FINISHED, UNFINISHED, REFUSED = range(3)
BLOCK_SIZE = 32
_OPERATIONS_PER_CHUNK = 2**26
_LEAST_OPERATIONS = 2**23
_MOST_OPERATIONS = 2**31
_MOST_CHUNK_SIZE = 2**13
_compiled: set[tuple[object, object]] = set()


class ConvergenceWarning(UserWarning):
    """Some signals did not reach their tolerance. `signals` holds their indices."""

    signals: Array


def warn_unfinished(signals: Array, failure: str) -> None:
    """Tell the caller of a coder which signals, if any, came to this `failure`."""
    if len(signals):
        which = f"{listed(signals, str, most=5)}, counted from 0"
        warning = ConvergenceWarning(f"{counted(len(signals), 'signal')} ({which}) {failure}")
        warning.signals = signals
        warnings.warn(warning, stacklevel=3)


@cache
def _blas() -> Any:
    """The controller of the threads of numpy's and scipy's linear algebra."""
    import scipy.linalg  # noqa: F401  (its library must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context in which linear algebra rounds the same way whatever the number of threads."""
    # The limit is the whole process's: callers that overlapped would restore each other's.
    with _blas_lock(os.getpid()), _blas().limit(limits=1):
        yield


@cache
def _blas_lock(process: int) -> Any:
    """A fork gets its own, since it may be made while another thread holds this one."""
    return threading.RLock()


def thread_count(threads: int | None) -> int:
    """As many as asked, or else as BLAS may use, which follows OMP_NUM_THREADS and joblib."""
    if threads is not None:
        return threads
    counts = [library.num_threads for library in _blas().lib_controllers]
    return int(min(counts, default=os.cpu_count() or 1))


def in_order(
    work: Callable[[int], Result], jobs: range, threads: int | None, *, may_be_long: bool
) -> Iterator[Result]:
    """`map` on several threads, which never run far ahead of the consumer.

    The main thread does no job that `may_be_long`, so that it hears Ctrl-C.
    """
    threads = 1 if len(jobs) == 1 else thread_count(threads)
    if threads == 1 and not (may_be_long and threading.current_thread() is threading.main_thread()):
        yield from map(work, jobs)
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[Result]] = deque()
    refused = range(0)
    try:
        for job in jobs:
            try:
                pending.append(pool.submit(work, job))
            except RuntimeError:
                # Pools close when the script ends, but its threads and exit handlers still run.
                refused = range(job, jobs.stop, jobs.step)
                break
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        yield from map(work, refused)
    finally:
        for future in pending:
            future.cancel()


@lru_cache(maxsize=2)
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads are kept, since a learner needs them every few milliseconds. A fork gets its own."""
    return ThreadPoolExecutor(threads)


@dataclass(frozen=True)
class Solver:
    """A kernel, called as `run(chunk, atoms, *settings, block, work, codes)`.

    A code has at `most` so many atoms, and takes about so many `operations` after the product.
    A hard signal may take up to `overrun` times as many.
    """

    run: Callable[..., None]
    settings: tuple[object, ...]
    new_work: Callable[[], tuple[Array, ...]]
    most: int
    operations: int
    overrun: float


def encode(
    signals: Array, atoms: Atoms, solver: Solver, threads: int | None, progress: Progress | None
) -> tuple[csr_array, Array]:
    """The codes that the solver finds, and the indices of the signals that it left unfinished."""
    units = atoms[0]
    n_signals, operations = len(signals), solver.operations + units.size
    # A batch of middling size is halved, so that a second thread has work.
    share = min(max(n_signals * operations // 2, _LEAST_OPERATIONS), _OPERATIONS_PER_CHUNK)
    blocks = 1 + share // (BLOCK_SIZE * operations)
    step = min(blocks * BLOCK_SIZE, _MOST_CHUNK_SIZE, 1 + _MOST_OPERATIONS // operations)
    own, outcomes = threading.local(), np.zeros(n_signals, np.int8)

    def work(first: int) -> Codes:
        chunk = readable(signals[first : first + step], units.dtype)
        # Chunks come in order, so a thread's first is its longest.
        if not hasattr(own, "room"):
            own.room = new_block(chunk, atoms), solver.new_work()
        codes = *new_codes(chunk, solver.most)[:3], outcomes[first : first + step]
        solver.run(chunk, atoms, *solver.settings, *own.room, codes)
        return codes

    if threads is not None:
        whole_number(threads, "threads")
    if (solver.run, units.dtype) not in _compiled:
        # Ctrl-C cannot stop a worker that compiles, so the kernel first runs here, on no signals.
        work(n_signals)
        del own.room
        _compiled.add((solver.run, units.dtype))
    may_be_long = min(step, n_signals) * operations * solver.overrun > _MOST_OPERATIONS
    chunks = in_order(work, range(0, n_signals, step), threads, may_be_long=may_be_long)
    try:
        arrays = _join(chunks, n_signals, precision(signals), progress)
    except BaseException:
        outcomes[:] = REFUSED
        raise
    codes = csr_array(arrays, shape=(n_signals, len(units)))
    require_range(codes, atoms[1])
    return codes, outcomes.nonzero()[0]


@allocator
def new_block(chunk: Array, atoms: Atoms) -> Block:
    """Room for the signals of the chunk that are worked on together."""
    held, dtype = min(len(chunk), BLOCK_SIZE), chunk.dtype
    return padded(held, chunk.shape[1], dtype), np.empty(held), padded(held, len(atoms[0]), dtype)


@allocator
def new_codes(chunk: Array, most: int) -> Codes:
    """Room for a code of at `most` so many atoms for each signal of the chunk."""
    count = len(chunk)
    values, indices = np.empty(count * most, chunk.dtype), np.empty(count * most, np.int32)
    return values, indices, np.zeros(count + 1, np.int32), np.zeros(count, np.int8)


@allocator
def trimmed(codes: Codes, worst: int) -> Trimmed:
    """The part of the room that was used, and the worst of its outcomes and the given one."""
    values, indices, ends, outcomes = codes
    for signal in range(len(outcomes)):
        worst = max(worst, outcomes[signal])
    for slot in range(ends[-1]):
        if not smallest(values) <= abs(values[slot]) < math.inf:
            worst = REFUSED
    return values[: ends[-1]], indices[: ends[-1]], ends, worst


@kernel(inline="always")
def in_one_call(
    signals: Array,
    rows: Array,
    most: int,
    lay_out: Callable[[Array, Array, int], Atoms],
    new_work: Callable[[Atoms, int], tuple[Array, ...]],
    run: Callable[..., None],
    settings: tuple[float, float, int],
) -> Trimmed:
    """`encode` within a kernel, for work that is shorter than setting it up in Python."""
    units, lengths = padded(len(rows), rows.shape[1], rows.dtype), np.empty(len(rows))
    codes, worst = new_codes(signals, most), wide(REFUSED)
    if normalize_all(rows, units, lengths) < 0:
        atoms, worst = lay_out(units, lengths, rows.shape[1]), wide(FINISHED)
        run(signals, atoms, *settings, new_block(signals, atoms), new_work(atoms, most), codes)
    return trimmed(codes, worst)


def is_short(operations: int, threads: int | None) -> bool:
    """Whether this is work for one call of a kernel, on any number of threads."""
    if threads is not None:
        whole_number(threads, "threads")
    return operations < _MOST_OPERATIONS


def few_codes(codes: Trimmed, n_atoms: int, progress: Progress | None) -> csr_array:
    """The codes, without scipy's constructor, which would take longer than the coding."""
    values, indices, ends, _ = codes
    if progress is not None:
        progress(len(ends) - 1)
    made, usual = object.__new__(csr_array), _attributes(len(ends) - 1, n_atoms)
    vars(made).update(usual, data=values, indices=indices, indptr=ends)
    return made


@lru_cache(maxsize=64)
def _attributes(n_signals: int, n_atoms: int) -> dict[str, Any]:
    return dict(vars(csr_array((n_signals, n_atoms))))


def _join(
    chunks: Iterator[Codes], n_signals: int, dtype: Any, progress: Progress | None
) -> tuple[Array, Array, Array]:
    values, indices = np.empty(0, dtype), np.empty(0, np.int32)
    ends = np.zeros(n_signals + 1, np.int32)
    done = filled = 0
    for new_values, new_indices, new_ends, new_outcomes in chunks:
        if new_outcomes[worst := int(new_outcomes.argmax())] == REFUSED:
            raise not_finite("signal", done + worst)
        used = int(new_ends[-1])
        last, end = done + len(new_outcomes), filled + used
        if end > len(values):
            # Room for all codes if the rest are like those so far. Resizing copies nothing.
            room = end + math.ceil(1.05 * end / last * (n_signals - last))
            if filled:
                values.resize(room, refcheck=False)
                indices.resize(room, refcheck=False)
            else:
                values, indices = np.empty(room, dtype), np.empty(room, np.int32)
        if end >= 2**31:
            ends = ends.astype(np.int64, copy=False)
        with np.errstate(over="ignore"):
            values[filled:end], indices[filled:end] = new_values[:used], new_indices[:used]
        np.add(new_ends, filled, out=ends[done : last + 1], dtype=ends.dtype)
        done, filled = last, end
        if progress is not None:
            progress(done)
    if filled < len(values):
        values.resize(filled, refcheck=False)
        indices.resize(filled, refcheck=False)
    return values, indices, ends


@inlined
def is_abandoned(codes: Codes, signal: int) -> bool:
    """Whether the caller has left, as at Ctrl-C. It refuses all signals, and kernels hurry out."""
    abandoned: bool = codes[3][signal] == REFUSED
    return abandoned


@inlined
def fetch(chunk: Array, signal: int, atoms: Atoms, block: Block) -> int:
    """The signal's row in the block, which is refilled when the signals, in turn, run out."""
    units, norms, correlations = block
    row = signal % BLOCK_SIZE
    if row == 0:
        count = min(BLOCK_SIZE, len(chunk) - signal)
        for place in range(count):
            norms[place] = normalize(chunk, signal + place, units, place)
        correlate(units, 0, count, atoms, 0, correlations)
    return row


@inner
def emit(
    codes: Codes,
    signal: int,
    norm: float,
    lengths: Array,
    support: Array,
    coefficients: Array,
    count: int,
    finished: bool,
) -> None:
    """Append the code of a unit signal in unit atoms, at its true scale and in atom order."""
    values, indices, ends, outcomes = codes
    for place in range(count):
        atom = support[place]
        slot = ends[signal]
        # Counting the smaller indices sorts without a branch to mispredict.
        for other in range(count):
            slot += support[other] < atom
        indices[slot] = atom
        values[slot] = coefficients[place] * (norm / lengths[atom])
    ends[signal + 1] = ends[signal] + count
    outcomes[signal] = (FINISHED if finished else UNFINISHED) if math.isfinite(norm) else REFUSED
