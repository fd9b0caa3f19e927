"""What every reader shares: the input stream, its limits, and the place in an error."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from incidence.errors import InputError, LimitError
from incidence.files import FilePath
from incidence.model.system import require_size

MAX_CHARACTERS = 1_000_000_000
PIECE = 1 << 16

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_ARCHIVES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".7z")


class InputWarning(UserWarning):
    """The input was read as it stands, but may have been meant otherwise."""


def source_name(path: FilePath) -> str:
    """What an error calls this input."""
    return "standard input" if path == "-" else os.fspath(path)


def located(place: str, error: InputError) -> InputError:
    """The same error with a place in front."""
    kind = LimitError if isinstance(error, LimitError) else InputError
    # A message may quote a label, and a label may be as long as the file.
    text = str(error)
    return kind(f"{place}: {text if len(text) < 400 else f'{text[:150]}...{text[-150:]}'}")


def excerpt(text: str, most: int = 40) -> str:
    """A piece of the input, short and printable enough for a one-line message."""
    return repr(text) if len(text) <= most else repr(text[:most]) + "..."


def refuse_packed(path: FilePath) -> None:
    """Say what to do with a workbook or a compressed file."""
    name = os.fspath(path)
    if name.lower().endswith(_WORKBOOKS):
        raise InputError(f"{name}: workbooks are not read; save the sheet as CSV")
    if name.lower().endswith(_ARCHIVES):
        raise InputError(f"{name}: it is compressed; unpack it, or pipe it in and name it -")


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """Open a UTF-8 file, or standard input for "-". An `InputError` inside gets the file's name."""
    refuse_packed(path)
    try:
        if path == "-":
            stream = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
            try:
                yield stream
            finally:
                stream.detach()
        else:
            with open(path, encoding="utf-8-sig") as file:
                yield file
    except UnicodeDecodeError:
        raise InputError(f"{source_name(path)}: it is not UTF-8 text; save it as UTF-8") from None
    except InputError as error:
        raise located(source_name(path), error) from None


def read_pieces(stream: TextIO) -> Iterator[str]:
    """All that is left of a stream, in pieces of whole lines."""
    if stream.seekable():
        position = stream.buffer.tell()
        _require_length(stream.buffer.seek(0, os.SEEK_END) - position)
        stream.buffer.seek(position)
    length = 0
    while piece := stream.read(PIECE):
        if "\0" in (piece := _long_line(piece, stream)):
            raise InputError("it holds zero bytes, so it is not UTF-8 text; save it as UTF-8")
        _require_length(length := length + len(piece))
        yield piece


def read_rest(stream: TextIO, start: str = "") -> str:
    """All that is left of a stream that holds one system, after the `start` already read."""
    return "".join([start, *read_pieces(stream)])


def content_lines(stream: TextIO) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, stripped text and whether it was ended, but for blanks and comments."""
    number = 0
    while line := stream.readline(PIECE):
        number += 1
        if len(line) == PIECE:
            line = _long_line(line, stream)
        is_ended = line[-1] == "\n"
        if (line := line.strip()) and not line.startswith(("#", "//")):
            yield number, line, is_ended


def _long_line(start: str, stream: TextIO) -> str:
    pieces = [start]
    # No format allows a zero byte, so its reader will refuse the line without seeing the rest.
    while len(pieces[-1]) == PIECE and pieces[-1][-1] != "\n" and "\0" not in pieces[-1]:
        _require_length(len(pieces) * PIECE)
        pieces.append(stream.readline(PIECE))
    return "".join(pieces)


def _require_length(length: int) -> None:
    if length > MAX_CHARACTERS:
        raise LimitError(f"its text is past the limit of {MAX_CHARACTERS:,} characters")


def dimension(stated: float | None, given: int | None) -> int:
    """The d of a system, from its file or from the caller. The two may not disagree."""
    d = given if stated is None else int(stated)
    if d is None:
        raise InputError("the file does not give d; pass --dim (in Python, d=)")
    require_size(d)
    if given not in (None, d):
        raise InputError(f"the file has d = {stated}, but d = {given} was asked for")
    return d


@contextmanager
def collector_paused() -> Iterator[None]:
    """Millions of small lists hold no cycle, and searching them for one triples the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
