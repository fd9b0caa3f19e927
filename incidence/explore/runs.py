"""Runs that last: seeded chunks through joblib, and a table that survives being killed.

Chunks are written in order to TABLE.partial, and after each TABLE.run.json records how far that
file is good. The table gets its own name when it is complete.
"""

import hashlib
import io
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from incidence.errors import InputError
from incidence.explore.sources import require_whole
from incidence.explore.tables import Table, csv_text
from incidence.explore.workers import in_parallel
from incidence.files import atomic_write

# Version 1 cut enumerations into other chunks.
VERSION = 2
# By default a run of quick chunks stays in this process for so long: workers are slow to start.
SECONDS_ALONE = 1.0
NOT_CSV = (".gz", ".bz2", ".xz", ".zip", ".xlsx", ".parquet", ".json", ".jsonl", ".g6", ".s6")

Tally = dict[str, Any]
Destination = str | os.PathLike[str] | None


class Piece(NamedTuple):
    """What one chunk gives: the table's columns, its rows as CSV, and its share of the summary."""

    columns: tuple[str, ...]
    rows: str
    tally: Tally


class Job(NamedTuple):
    """`work` turns a chunk and its generator into a `Piece`; `merge` adds a tally to the total.

    A chunk has a method `content`, whose bytes identify it. A run that was begun in version 1
    goes on with `version1_chunks`, where there are any.
    """

    parameters: dict[str, Any]
    seed: int
    chunks: Iterable[Any]
    work: Callable[[Any, np.random.Generator], Piece]
    merge: Callable[[Tally, Tally], None]
    seconds_alone: float = SECONDS_ALONE
    version1_chunks: Iterable[Any] | None = None


class _State(msgspec.Struct):
    """After `chunks` chunks, whose contents have this `digest`, the table has `length` bytes.

    `checksum` is their CRC-32, where the record has one.
    """

    version: int
    parameters: dict[str, Any]
    chunks: int = 0
    digest: str = ""
    length: int = 0
    columns: tuple[str, ...] = ()
    tally: Tally = {}
    checksum: int | None = None


def run(
    job: Job,
    *,
    out: Destination = None,
    keep: bool = True,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Tally], None] | None = None,
    columns: tuple[str, ...] = (),
) -> tuple[Table, Tally]:
    """Do the chunks that `out` does not hold yet; "-" is standard output.

    `columns` are the table's, if they are known before any row is.
    """
    if jobs is not None and require_whole("jobs", jobs, 1) and scheduler:
        raise InputError("jobs cannot be combined with a scheduler")
    parameters = msgspec.json.decode(msgspec.json.encode(job.parameters | {"seed": job.seed}))
    state, memory = _State(VERSION, parameters, checksum=0), io.StringIO()
    files = None if out is None or out == "-" else _Files(Path(out))
    with ExitStack() as stack:
        if files:
            state = stack.enter_context(files.opened(state, overwrite))
        tasks = _remaining(job, state, files)

        def append(text: str) -> None:
            if files:
                files.append(text, state)
            elif out == "-":
                sys.stdout.write(text)
            elif keep:
                memory.write(text)

        results = _execute(tasks, jobs, scheduler, 0 if scheduler or jobs else job.seconds_alone)
        for digest, piece in stack.enter_context(closing(results)):
            known = state.columns
            state.columns = known or piece.columns
            if piece.columns not in ((), state.columns):
                raise InputError(f"the columns changed from {known} to {piece.columns}")
            state.chunks, state.digest = state.chunks + 1, digest
            job.merge(state.tally, piece.tally)
            append((csv_text([state.columns]) if state.columns != known else "") + piece.rows)
            if progress:
                progress(state.tally)
        if columns and not state.columns:
            state.columns = columns
            append(csv_text([columns]))
    if files:
        return Table(files.table), state.tally
    return Table(text=memory.getvalue() if keep and out is None else None), state.tally


class _Files:
    """A table on disk, with its unfinished copy and its record."""

    def __init__(self, table: Path) -> None:
        if table.exists() and not table.is_file():
            raise InputError(f"{table} is not a regular file")
        self.table = table
        self.partial = table.with_name(table.name + ".partial")
        self.record = table.with_name(table.name + ".run.json")
        self.stream: BinaryIO | None = None
        if table.suffix.lower() in NOT_CSV and not self.record.exists():
            raise InputError(f"{table}: the table is plain CSV, so name it .csv")

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.table}: {cause}; choose another file, or start anew with --overwrite "
            "(in Python, overwrite=True)"
        )

    @contextmanager
    def opened(self, fresh: _State, overwrite: bool) -> Iterator[_State]:
        """Yield the state to go on from, and give the table its name if the block succeeds."""
        state = fresh if overwrite else self._recorded(fresh)
        if state is not fresh and not self.partial.exists():
            if self.table.stat().st_size != state.length or not _begins_as(self.table, state):
                raise self.refusal("it was changed after its run")
            yield state
            return
        with open(self.partial, "ab", buffering=0) as self.stream:
            self._lock(self.stream)
            if self.stream.tell() < state.length:
                raise self.refusal(f"{self.partial.name} has lost rows")
            if not _begins_as(self.partial, state):
                raise self.refusal(f"{self.partial.name} was changed or damaged")
            try:
                self.append("", state, cut=True)
                yield state
            except BaseException:
                # A run that failed at once must not stand in the way of its correction.
                if state.chunks == 0:
                    self.record.unlink(missing_ok=True)
                    self.partial.unlink()
                raise
        self.partial.replace(self.table)

    def _recorded(self, fresh: _State) -> _State:
        if not (self.record.exists() and (self.partial.exists() or self.table.exists())):
            if self.table.exists():
                raise self.refusal("it exists, and is not the table of a run")
            if self.partial.exists() and self.partial.stat().st_size:
                raise self.refusal(f"{self.partial.name} exists without {self.record.name}")
            return fresh
        try:
            state = msgspec.json.decode(self.record.read_bytes(), type=_State)
        except msgspec.DecodeError as error:
            raise self.refusal(f"{self.record.name} is damaged ({error})") from None
        if not 1 <= state.version <= VERSION:
            raise self.refusal(f"its run has format version {state.version}, not 1 to {VERSION}")
        for name in fresh.parameters | state.parameters:
            if (then := state.parameters.get(name)) != (now := fresh.parameters.get(name)):
                raise self.refusal(f"its run had {name} = {then!r}, and this one has {now!r}")
        return state

    def _lock(self, stream: BinaryIO) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.table}: another run is writing it") from None

    def append(self, text: str, state: _State, cut: bool = False) -> None:
        """Make the text durable, then record it; `cut` then drops what a killed run left."""
        assert self.stream is not None
        data = left = text.encode()
        try:
            while left:
                left = left[self.stream.write(left) :]
            os.fsync(self.stream.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.partial)) from None
        state.length += len(data)
        if state.checksum is not None:
            state.checksum = zlib.crc32(data, state.checksum)
        with atomic_write(self.record) as record:
            record.write(msgspec.json.encode(state) + b"\n")
        if cut:
            self.stream.truncate(state.length)


def _begins_as(path: Path, state: _State) -> bool:
    """Whether the file's first bytes are those that were written."""
    checksum = 0
    with open(path, "rb") as stream:
        while block := stream.read(min(1 << 20, state.length - stream.tell())):
            checksum = zlib.crc32(block, checksum)
    return state.checksum in (None, checksum)


class _Task(NamedTuple):
    """A tuple, so that joblib does not scatter its arrays to a Dask worker that may then die."""

    work: Callable[[Any, np.random.Generator], Piece]
    chunk: Any
    seed: tuple[int, int]
    digest: str


def _remaining(job: Job, state: _State, files: _Files | None) -> Iterator[_Task]:
    """The tasks after those that are done, once the input has proved to be the same."""
    done, expected, digest, number = state.chunks, state.digest, "", 0
    chunks = (state.version == 1 and job.version1_chunks) or job.chunks
    for number, chunk in enumerate(chunks, 1):
        if files:
            digest = hashlib.sha256(digest.encode() + chunk.content()).hexdigest()
            if (number == done and digest != expected) or (number > done and not files.stream):
                raise files.refusal("its run had other input")
        if number > done:
            yield _Task(job.work, chunk, (job.seed, number), digest)
    if files and number < done:
        raise files.refusal("its run had more input")


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> Any:
    """The libraries are looked up again after an import, which may have loaded another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _perform(task: _Task) -> tuple[str, Piece]:
    # Sums in floating point depend on the number of threads, and results must not.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return task.digest, task.work(task.chunk, np.random.default_rng(task.seed))


def _execute(tasks: Iterator[_Task], jobs: int | None, scheduler: str | None, alone: float) -> Any:
    """The results, in order."""
    deadline = time.monotonic() + alone
    for task in tasks:
        if jobs != 1 and time.monotonic() >= deadline:
            yield from in_parallel(_perform, chain([task], tasks), jobs, scheduler)
            return
        yield _perform(task)
