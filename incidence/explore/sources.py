"""Where a census gets its systems: each source is cut into chunks that any worker can open."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise
from typing import Any, Protocol, Self

import numpy as np

from incidence.errors import InputError, LimitError
from incidence.explore.batches import Batch
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.model.system import require_size
from pebblegame.errors import whole
from pebblegame.hypergraph import MAX_WEIGHT

# A chunk of given systems ends once it has this many unknowns and hyperedges.
CHUNK_SIZE, SLOW_CHUNK_SIZE = 200_000, 200
MAX_DENSE_UNKNOWNS = 3000
MAX_VALUES = 10_000


class Chunk(Protocol):
    def content(self) -> bytes:
        """Bytes by which a resumed run knows that it has the same input."""

    def batches(self, rng: np.random.Generator) -> Iterable[Batch]:
        """The systems."""


class Source(ABC):
    """`coverage` says what a result about the source is worth; `labels` are its own columns."""

    coverage: str
    labels: tuple[str, ...] = ()

    @abstractmethod
    def parameters(self) -> dict[str, Any]: ...

    @abstractmethod
    def chunks(self, is_slow: bool = False) -> Iterator[Chunk]:
        """The systems, always in the same chunks; in small ones if each system `is_slow`."""


def require_whole(name: str, value: Any, least: int) -> int:
    """The value as an int, if it is a whole number of at least `least`."""
    return whole(name, value, least, InputError)


def require_sparsity(d: int, s: int, n: int) -> tuple[int, int, int]:
    """The three as Python's ints, which never overflow, if n atoms in R^d can have sparsity s."""
    d, s, n = require_whole("d", d, 2), require_whole("s", s, 1), require_whole("n", n, 1)
    require_size(d, n)
    if s >= d:
        raise InputError(f"s must be less than d = {d}, not {s}")
    return d, s, n


def require_few_unknowns(d: int, n: int) -> None:
    """Refuse a size at which cubic time is too long."""
    if (d - 1) * n > MAX_DENSE_UNKNOWNS:
        raise LimitError(f"{(d - 1) * n:,} unknowns are past the limit of {MAX_DENSE_UNKNOWNS:,}")


@dataclass(frozen=True)
class Space:
    """Hypergraphs in R^d with any of `orders` vertices, and these sizes and weights."""

    d: int
    orders: tuple[int, ...]
    sizes: tuple[int, ...]
    max_weight: int

    @classmethod
    def of(cls, d: int, n: int | Iterable[int], sizes: int | Iterable[int], weight: int) -> Self:
        orders, sizes = whole_numbers("n", n), whole_numbers("a hyperedge's size", sizes)
        require_sparsity(d, sizes[-1], orders[-1])
        if (weight := require_whole("the largest weight", weight, 1)) > MAX_WEIGHT:
            raise LimitError(f"a weight of {weight:,} is past the limit of {MAX_WEIGHT:,}")
        return cls(int(d), orders, sizes, weight)

    def __str__(self) -> str:
        orders, sizes = _numbers_text(self.orders), _numbers_text(self.sizes)
        return f"d = {self.d}; n = {orders}; s = {sizes}; weights up to {self.max_weight}"


def _numbers_text(numbers: tuple[int, ...]) -> str:
    steps = {second - first for first, second in pairwise(numbers)}
    if len(steps) == 1 and len(numbers) > (2 if steps == {1} else 5):
        return f"{numbers[0]} to {numbers[-1]}" + f" in steps of {max(steps)}" * (steps != {1})
    return ", ".join(map(str, numbers))


def whole_numbers(name: str, values: int | Iterable[int], least: int = 1) -> tuple[int, ...]:
    """One number or several, in rising order and each once."""
    given = list(islice(values, MAX_VALUES + 1)) if isinstance(values, Iterable) else [values]
    if len(given) > MAX_VALUES:
        raise LimitError(f"the values for {name} are past the limit of {MAX_VALUES:,} in one run")
    numbers = tuple(sorted({require_whole(name, value, least) for value in given}))
    if not numbers:
        raise InputError(f"give at least one value for {name}")
    return numbers


class Given(Source):
    """Systems that the user brings, such as those of `incidence.load_all`."""

    coverage = "the given systems"
    labels = ("index", "name")

    def __init__(self, systems: Iterable[System | Framework]) -> None:
        self.systems = systems

    def parameters(self) -> dict[str, Any]:
        return {}

    def chunks(self, is_slow: bool = False) -> Iterator[Chunk]:
        waiting: list[System] = []
        first = size = 0
        for system in map(as_system, self.systems):
            waiting.append(system)
            size += 1 + system.n_unknowns + system.n_edges
            if size >= (SLOW_CHUNK_SIZE if is_slow else CHUNK_SIZE):
                yield _Batches.of(waiting, first)
                waiting, first, size = [], first + len(waiting), 0
        if waiting:
            yield _Batches.of(waiting, first)

    def __str__(self) -> str:
        return self.coverage


@dataclass(frozen=True)
class _Batches:
    parts: list[Batch]

    @classmethod
    def of(cls, systems: list[System], first: int) -> Self:
        parts = []
        for _, group in groupby(systems, lambda system: system.d):
            run = list(group)
            labels: dict[str, list[Any]] = {
                "index": list(range(first, first + len(run))),
                "name": [system.name for system in run],
            }
            parts.append(replace(Batch.from_systems(run), labels=labels))
            first += len(run)
        return cls(parts)

    def content(self) -> bytes:
        return b"".join(batch.content() for batch in self.parts)

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        return self.parts


def as_source(source: Source | Iterable[System | Framework]) -> Source:
    """The source itself, or that of some systems."""
    if isinstance(source, Source):
        return source
    if isinstance(source, str | bytes) or not isinstance(source, Iterable):
        raise InputError(
            "expected an Enumeration, a Sample, a File or some systems, "
            f"not {type(source).__name__}"
        )
    return Given(source)
