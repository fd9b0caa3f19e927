"""Choosing a format, and reading or writing whole files in it."""

import os
import sys
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import PurePath
from typing import Any, TextIO

from incidence.errors import InputError
from incidence.files import FilePath, atomic_write
from incidence.formats import edgelist, graph6, hif, listwriter, native
from incidence.formats.jsontext import documents, encode_line, encode_spread
from incidence.formats.reading import (
    InputWarning,
    collector_paused,
    dimension,
    located,
    open_text,
    read_rest,
    refuse_packed,
    source_name,
)
from incidence.model import Framework, System

Savable = System | Framework

EXTENSIONS = {
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "hif": (".hif.json", ".hif"),
    "edgelist": (".txt", ".edgelist", ".edges", ".el", ".dat"),
    "csv": (".csv",),
    "tsv": (".tsv",),
    "weighted-edgelist": (".weighted.edgelist", ".weighted-edgelist"),
    "graph6": (".g6", ".graph6"),
    "sparse6": (".s6", ".sparse6"),
}
LISTS = ("edgelist", "csv", "tsv", "weighted-edgelist")
STREAMS = ("jsonl", "graph6", "sparse6")


def format_of(path: FilePath, format: str | None) -> str:
    """The format that was asked for, or else the one that the longest known extension names."""
    names = ", ".join(EXTENSIONS)
    if format is not None:
        if format.lower() not in EXTENSIONS:
            raise InputError(f"there is no format {format!r}; the formats are {names}")
        return format.lower()
    name = os.fspath(path).lower()
    endings = {end: format for format, ends in EXTENSIONS.items() for end in ends}
    if known := max(filter(name.endswith, endings), key=len, default=None):
        return endings[known]
    if os.path.isfile(path):
        refuse_packed(path)
    if name.endswith((".npz", ".npy", ".mat")):
        raise InputError(
            f"{source_name(path)}: a matrix is not a file of systems; "
            "in Python, System.from_codes(d, codes) gives the system of a dictionary's codes"
        )
    if suffix := PurePath(name).suffix:
        raise InputError(
            f"{source_name(path)}: the extension {suffix} names no format; "
            f"pass --format (in Python, format=) with one of {names}"
        )
    return "json"


def load_all(
    path: FilePath, d: int | None = None, *, format: str | None = None, header: bool | None = None
) -> Generator[System, None, None]:
    """Each system of a file, or of standard input for "-", as it is read.

    `d` is for files that have none. `header` says whether the first row of a text or CSV list is a
    header; without it, a hyperedge that may be one gives an `InputWarning`. A fault raises
    `InputError` with the file, the place and the cause.
    """
    return _systems(path, d, format, header, stacklevel=2)


def _systems(
    path: FilePath, d: int | None, format: str | None, header: bool | None, stacklevel: int
) -> Generator[System, None, None]:
    format = format_of(path, format)
    with open_text(path) as stream:
        if format in LISTS:
            d = dimension(None, d)
            with collector_paused():
                is_weighted = format == "weighted-edgelist"
                system, doubt = edgelist.read(read_rest(stream), d, header, is_weighted)
            if doubt:
                warnings.warn(f"{source_name(path)}: {doubt}", InputWarning, stacklevel=stacklevel)
            yield system
        elif format in ("graph6", "sparse6"):
            yield from graph6.read(stream, dimension(None, d))
        else:
            yield from _read_json(stream, d, format)


def _read_json(stream: TextIO, d: int | None, format: str) -> Iterator[System]:
    line: int | None = 0
    for line, document in documents(stream):
        # XGI and HyperNetX name their files .json.
        reader = hif.read if format == "hif" or "incidences" in document else native.read
        try:
            with collector_paused():
                system = reader(document, d)
        except InputError as error:
            raise error if line is None else located(f"line {line}", error) from None
        yield system
    if line == 0 and format != "jsonl":
        raise InputError("it is empty")


def load(
    path: FilePath, d: int | None = None, *, format: str | None = None, header: bool | None = None
) -> System:
    """The one system of a file; see `load_all`. Time and memory are linear in the file's size."""
    with closing(_systems(path, d, format, header, stacklevel=3)) as systems:
        found = list(islice(systems, 2))
    if not found:
        raise InputError(f"{source_name(path)}: it holds no system")
    if len(found) > 1:
        raise InputError(
            f"{source_name(path)}: it holds several systems, and one is needed here "
            "(in Python, load_all reads them all)"
        )
    return found[0]


def dumps(system: Savable, format: str = "json") -> str:
    """The text of one system, with no final line end. JSON takes one line.

    >>> print(dumps(System(3, [(0, 1), (1, 2)])))
    {"version":1,"d":3,"vertices":[0,1,2],"edges":[[0,1],[1,2]]}
    >>> print(dumps(System(3, [(0, 1), (1, 2)]), "graph6"))
    Bg
    """
    format = format_of("-", format)
    text = b"".join(_encode(system, "jsonl" if format == "json" else format))
    return text.decode().removesuffix("\n")


def _encode(system: Savable, format: str) -> Iterable[bytes]:
    """The text in pieces. Any refusal comes before the first."""
    if not isinstance(system, Savable):
        raise InputError(f"expected a System or a Framework, got {type(system).__name__}")
    system = system.system if isinstance(system, Framework) else system
    match format:
        case "json":
            return encode_spread(native.to_record(system))
        case "jsonl":
            return [encode_line(native.to_record(system))]
        case "hif":
            return encode_spread(hif.to_record(system))
        case "graph6":
            return [graph6.write_graph6(system)]
        case "sparse6":
            return [graph6.write_sparse6(system)]
    return [listwriter.write(system, format)]


def save(
    systems: Savable | Iterable[Savable], path: FilePath, *, format: str | None = None
) -> None:
    """Write a system, a framework or a stream of them; "-" is standard output.

    What the format cannot hold is refused, and a failure leaves an existing file as it was.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"save takes the systems and then a path, not a {type(path).__name__}")
    format = format_of(path, format or ("jsonl" if path == "-" else None))
    is_graph = hasattr(systems, "edges")
    items: Iterable[Any] = systems if isinstance(systems, Iterable) and not is_graph else [systems]
    if format not in STREAMS:
        items = list(islice(items, 2))
        if len(items) != 1:
            raise InputError(
                f"{format} holds exactly one system; for any number, write {', '.join(STREAMS)}"
            )
    texts = (text for system in items for text in _encode(system, format))
    if path == "-":
        sys.stdout.writelines(text.decode() for text in texts)
        return
    with atomic_write(path) as stream:
        stream.writelines(texts)
