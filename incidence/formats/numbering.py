"""Numbering millions of fields of text, with a Python object only for each distinct word."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebblegame.arrays import Ints
from pebblegame.jit import kernel, wide

Bytes = NDArray[np.uint8]

_LINE_END, _ZERO, _MOST_DIGITS = ord("\n"), ord("0"), 18


def code_fields(parts: Sequence[bytes]) -> tuple[Ints, bytes]:
    r"""A code for each field, and the distinct words, one to a line.

    Each field ends in a zero byte or a line end. Plain digits are their own code. Any other field
    is a word, and the kth distinct word has the code ~k.

    >>> codes, words = code_fields([b"7\0a\n", b"07\0a\n"])
    >>> codes.tolist(), words
    ([7, -1, -2, -1], b'a\n07\n')
    """
    counts = [part.count(b"\0") + part.count(b"\n") for part in parts]
    codes = np.empty(sum(counts), np.int64)
    table = np.zeros(1 << (3 * len(codes) // 2).bit_length(), np.int32)
    words, starts = np.empty(sum(map(len, parts)), np.uint8), np.zeros(len(codes) + 1, np.int64)
    n_words = first = 0
    for part, count in zip(parts, counts, strict=True):
        text = np.frombuffer(part, np.uint8)
        n_words = _code(text, codes[first : first + count], table, words, starts, n_words)
        first += count
    return codes, words[: starts[n_words]].tobytes()


@kernel
def _code(text: Bytes, codes: Ints, table: Ints, words: Bytes, starts: Ints, n_words: int) -> int:
    """Word k is `words[starts[k]:starts[k + 1]]`, and stands in the hash table as k + 1."""
    place = 0
    for field in range(len(codes)):
        start, value, is_number = place, 0, True
        while text[place] != 0 and text[place] != _LINE_END:
            digit = wide(text[place]) - _ZERO
            is_number &= 0 <= digit <= 9
            value = 10 * value + digit
            place += 1
        length = place - start
        place += 1
        if is_number and (length == 1 or (1 < length <= _MOST_DIGITS and text[start] != _ZERO)):
            codes[field] = value
            continue
        digest = np.uint64(1)
        for at in range(length):
            digest = (digest ^ np.uint64(text[start + at])) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(digest >> np.uint64(32)) & (len(table) - 1)
        while table[slot] != 0:
            known = starts[table[slot] - 1]
            at = 0
            while at < length and words[known + at] == text[start + at]:
                at += 1
            if at == length and words[known + at] == _LINE_END:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] == 0:
            for at in range(length):
                words[starts[n_words] + at] = text[start + at]
            words[starts[n_words] + length] = _LINE_END
            starts[n_words + 1] = starts[n_words] + length + 1
            n_words += 1
            table[slot] = n_words
        codes[field] = -table[slot]
    return n_words


def by_appearance(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes in order of appearance, and each code's place among them."""
    low, high = int(codes.min(initial=0)), int(codes.max(initial=0))
    if high - low <= 2 * len(codes):
        keys, n_keys = codes - low, high - low + 1
    else:
        keys, n_keys = np.unique(codes, return_inverse=True)[1], len(codes)
    earliest = np.full(n_keys, len(codes), np.int32)
    np.minimum.at(earliest, keys, np.arange(len(codes), dtype=np.int32))
    firsts = np.sort(earliest[earliest < len(codes)])
    earliest[keys[firsts]] = np.arange(len(firsts))
    return codes[firsts], earliest[keys]


def decoded(codes: Ints, words: Sequence[Any], number: type = int) -> list[Any]:
    """What each code stands for: its word, or its number as an `int` or a `str`."""
    return [words[~code] if code < 0 else number(code) for code in codes.tolist()]
