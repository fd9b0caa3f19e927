"""JSON text: finding each document in a stream, and decoding it with a place in every error."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from math import isfinite
from typing import Annotated, Any, TextIO

import msgspec
import numpy as np
from msgspec import Raw

from incidence.errors import InputError, LimitError
from incidence.formats.reading import content_lines, excerpt, read_rest

Document = dict[str, Raw]
# JSON has one kind of number, and some programs write 3 as 3.0.
Whole = int | Annotated[float, msgspec.Meta(multiple_of=1, gt=-(2**53), lt=2**53)]

MAX_DEPTH = 100
BATCH_BYTES = 200_000
BATCH_ITEMS = 10_000

_COMMENT_LINE = re.compile(r"^[ \t]*+(?:#|//).*", re.MULTILINE)
# Inside one document, a brace that closes is never followed by one that opens.
_BETWEEN_DOCUMENTS = re.compile(r"\}[ \t]*+\n\s*+(?=\{)")
_ITEM_ENDS = {b"}": re.compile(rb"\}\s*+,(?=\s*+\{)"), b"]": re.compile(rb"\]\s*+,(?=\s*+\[)")}
_COMMA = re.compile(b",")
_TOO_DEEP = f"the nesting is past the limit of {MAX_DEPTH} levels"


class _CutOffError(InputError):
    """The text ends inside a document."""


class _Key:
    """A key that equals no other, so that a repeated one is not lost in decoding."""

    def __init__(self, name: str) -> None:
        self.name = name


@cache
def _decoder(schema: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(schema, dec_hook=lambda kind, value: kind(value))


@cache
def _or_null(schema: Any) -> Any:
    return schema | None


def documents(stream: TextIO) -> Iterator[tuple[int | None, Document]]:
    """Each top-level object with its values still encoded, and its line if it has a neighbour.

    JSON Lines is read a line at a time. Otherwise objects may follow one another, as jq prints.
    """
    lines = content_lines(stream)
    number, line, _ = next(lines, (0, "", True))
    if not line:
        return
    if line[0] != "{":
        advice = "for another format, pass --format (in Python, format=)"
        if re.match(r"\[\s*+(?:\{|$)", line):
            advice = "for a list of systems, write one on each line, as jq -c '.[]' does"
        raise InputError(
            f"line {number}: a system in JSON starts with {{, not with {excerpt(line, 20)}; "
            + advice
        )
    try:
        first = parse_document(line, number)
    except _CutOffError:
        yield from _spread_documents(read_rest(stream, line + "\n"), number)
        return
    del line
    yield number, first
    for number, line, _ in lines:
        yield number, parse_document(line, number)


def _spread_documents(text: str, line: int) -> Iterator[tuple[int | None, Document]]:
    if "#" in text or "//" in text:
        text = _COMMENT_LINE.sub("", text)
    start = 0
    for gap in _BETWEEN_DOCUMENTS.finditer(text):
        yield line, parse_document(text[start : gap.end()], line)
        line += text.count("\n", start, gap.end())
        start = gap.end()
    last = parse_document(text[start:], line)
    # From here the document alone holds the text, and can let it go.
    del text
    yield line if start else None, last


def parse_document(text: str, line: int = 1) -> Document:
    """Check the syntax of one object, which starts on this line of its file."""
    try:
        entries = _decoder(dict[_Key, Raw]).decode(text)
    except RecursionError:
        raise LimitError(f"line {line}: {_TOO_DEEP}") from None
    except msgspec.ValidationError:
        raise InputError(f"line {line}: expected a JSON object, not {excerpt(text)}") from None
    except msgspec.DecodeError as error:
        raise _syntax_error(text, line, str(error)) from None
    document: Document = {}
    for key, raw in entries.items():
        if document.setdefault(key.name, raw) is not raw:
            raise InputError(f"line {line}: the key {excerpt(key.name)} is given twice")
    return document


def _syntax_error(text: str, line: int, message: str) -> InputError:
    found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", message)
    at = len(text.encode()[: int(found[2])].decode(errors="ignore")) if found else len(text)
    if not found or not text[at:].strip():
        line += text.rstrip().count("\n")
        return _CutOffError(f"line {line}: the JSON is cut off before its brackets close")
    line += text.count("\n", 0, at)
    column = at - text.rfind("\n", 0, at)
    near = text[at : at + 20].partition("\n")[0]
    if near.startswith(("NaN", "nan", "Inf", "inf")):
        cause = "a number is NaN or infinite"
    elif "\0" in near:
        cause = "a zero byte, so this is not UTF-8 text; save it as UTF-8"
    else:
        cause = f"not valid JSON at {excerpt(near)}: {found[1]}"
    return InputError(f"line {line}, column {column}: {cause}")


def require_keys(document: Document, known: tuple[str, ...], required: str) -> None:
    """Refuse a key that the format does not have, and a missing one."""
    for key in document:
        if key not in known:
            raise InputError(f"unknown key {excerpt(key)}; the keys are {', '.join(known)}")
    if required not in document:
        raise InputError(f"the key {required!r} is missing")


def decode(raw: Raw | bytes, schema: Any, path: str, first: int = 0) -> Any:
    """Decode the value at a JSON path. For part of an array, `first` is the index it starts at."""
    try:
        return _decoder(schema).decode(raw)
    except RecursionError:
        raise LimitError(f"{path}: {_TOO_DEEP}") from None
    except msgspec.ValidationError as error:
        cause, _, inner = str(error).partition(" - at `$")
        inner = re.sub(r"^\[(\d+)", lambda index: f"[{int(index[1]) + first}", inner.rstrip("`"))
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
            cause = f"unknown key {excerpt(unknown[1])}"
        cause = re.sub(r"Object missing required field `(.*)`", r"the key '\1' is missing", cause)
        cause = re.sub(r"`float` (?:that's|[<>]).*", "a whole number", cause)
        cause = cause.replace("int | float", "number")
        cause = cause[0].lower() + cause[1:].replace(" | null", "").replace("`", "").replace(
            " | ", " or "
        )
        raise InputError(f"{path}{inner}: {cause}") from None


def field(document: Document, key: str, schema: Any) -> Any:
    """One decoded value of a document; None if it is null or left out."""
    return decode(document[key], _or_null(schema), f"$.{key}") if key in document else None


def batches(document: Document, key: str, schema: Any) -> Iterator[tuple[int, list[Any]]]:
    """A long array in parts, each with its first index, so that few objects exist at a time."""
    raw, path = document.get(key, b"[]"), f"$.{key}"
    view = memoryview(raw)
    if len(view) < BATCH_BYTES or view[0] != ord("["):
        yield 0, decode(raw, list[schema], path)
        return
    item_end = _ITEM_ENDS.get(bytes(view[-64:-1]).rstrip()[-1:], _COMMA)
    first, start, size = 0, 1, BATCH_BYTES
    while start < len(view):
        found = item_end.search(view, start + size)
        stop = found.end() if found else len(view)
        try:
            items = decode(
                b"".join([b"[", view[start : stop - 1], b"]"]), list[schema], path, first
            )
        except msgspec.DecodeError:
            # The whole is valid JSON, so this cut was inside an item.
            if not found:
                raise
            size = 2 * (stop - start)
            continue
        yield first, items
        first, start, size = first + len(items), stop, BATCH_BYTES


def refuse_repeated_keys(document: Document, key: str, n_keys: int) -> None:
    """Refuse a key that comes twice in an item of this array, whose items gave `n_keys` values."""
    # Each key has its colon, so most arrays need no second reading.
    if np.count_nonzero(np.frombuffer(document[key], np.uint8) == ord(":")) == n_keys:
        return
    for first, items in batches(document, key, list[Raw] | dict[_Key, Raw]):
        for index, item in enumerate(items, first):
            names = [key.name for key in item] if type(item) is dict else []
            if len(set(names)) < len(names):
                twice = excerpt(max(names, key=names.count))
                raise InputError(f"$.{key}[{index}]: the key {twice} is given twice")


def plain_data(value: Any, path: str, depth: int = 0) -> Any:
    """A copy made of JSON's own types. What JSON would change or lose is refused."""
    if depth > MAX_DEPTH:
        raise LimitError(f"{path}: {_TOO_DEEP}")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):
                raise InputError(f"{path}: JSON cannot hold the key {key!r}, which is not a string")
        return {key: plain_data(item, path, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item, path, depth + 1) for item in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and isfinite(value)):
        return value
    raise InputError(f"{path}: JSON cannot hold {value!r:.60}")


def encode_line(record: dict[str, Any]) -> bytes:
    """A document on one line."""
    return msgspec.json.encode(record) + b"\n"


def encode_spread(record: dict[str, Any]) -> Iterator[bytes]:
    """A document with a line for each key, and for each item of an iterator or a nested list."""
    encoder = msgspec.json.Encoder()
    for index, (key, value) in enumerate(record.items()):
        yield (b",\n " if index else b"{") + encoder.encode(key) + b": "
        if isinstance(value, list) and value and isinstance(value[0], list | dict):
            value = iter(value)
        if not isinstance(value, Iterator):
            yield encoder.encode(value)
            continue
        yield b"["
        comma = b""
        while items := list(islice(value, BATCH_ITEMS)):
            yield comma + b"\n  " + encoder.encode_lines(items)[:-1].replace(b"\n", b",\n  ")
            comma = b","
        yield b"]"
    yield b"}\n"
