"""Numbering millions of fields of text, with a Python object only for each distinct word."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebblegame.arrays import Ints, Mask
from pebblegame.jit import kernel, prefetch, wide

Bytes = NDArray[np.uint8]

_LINE_END, _ZERO, _MOST_DIGITS = ord("\n"), ord("0"), 18
_AHEAD = 8


def code_fields(parts: Sequence[bytes]) -> tuple[Ints, Mask, bytes]:
    r"""A code for each field, whether it ends a line, and the distinct words, one to a line.

    Each field ends in a zero byte or a line end. Plain digits are their own code. Any other field
    is a word, and the kth distinct word has the code ~k.

    >>> codes, _, words = code_fields([b"7\0a\n", b"07\0a\n"])
    >>> codes.tolist(), words
    ([7, -1, -2, -1], b'a\n07\n')
    """
    texts = [np.frombuffer(part, np.uint8) for part in parts]
    counts = (int(np.count_nonzero((text == 0) | (text == _LINE_END))) for text in texts)
    bounds = [0, *accumulate(counts)]
    codes, is_last = np.empty(bounds[-1], np.int64), np.empty(bounds[-1], np.bool_)
    pieces, n_hashed = [], 0
    for text, (start, stop) in zip(texts, pairwise(bounds), strict=True):
        if n_own := _scan(text, codes[start:stop], is_last[start:stop]):
            pieces.append((text, codes[start:stop]))
            n_hashed += n_own
    if not n_hashed:
        return codes, is_last, b""
    table = np.zeros(1 << (3 * n_hashed // 2).bit_length(), np.int32)
    words, starts = np.empty(sum(map(len, parts)), np.uint8), np.zeros(n_hashed + 1, np.int64)
    n_words = 0
    for text, own in pieces:
        n_words = _look_up(text, own, table, words, starts, n_words)
    return codes, is_last, words[: starts[n_words]].tobytes()


@kernel
def _scan(text: Bytes, codes: Ints, is_last: Mask) -> int:
    """Code the numbers, give each word a negative hash, and count the words."""
    # Numba tests a signed index for being negative.
    place, one, n_hashed = np.uint64(0), np.uint64(1), 0
    for field in range(len(codes)):
        start, value = place, 0
        while _ZERO <= text[place] <= _ZERO + 9:
            value = 10 * value + text[place] - _ZERO
            place += one
        length = wide(place - start)
        is_plain = length == 1 or (1 < length <= _MOST_DIGITS and text[start] != _ZERO)
        if not is_plain or (text[place] != 0 and text[place] != _LINE_END):
            place, digest = start, one
            while text[place] != 0 and text[place] != _LINE_END:
                digest = (digest ^ np.uint64(text[place])) * np.uint64(0x9E3779B97F4A7C15)
                place += one
            value = ~wide(digest >> np.uint64(32))
            n_hashed += 1
        codes[field], is_last[field] = value, text[place] == _LINE_END
        place += one
    return n_hashed


@kernel
def _look_up(text: Bytes, codes: Ints, table: Ints, words: Bytes, starts: Ints, count: int) -> int:
    """Turn hashes into codes. Word k is at `starts[k]` in `words`, and k + 1 in the hash table."""
    place, mask = 0, len(table) - 1
    for field in range(len(codes)):
        if field + 3 * _AHEAD < len(codes):
            # Each of the three steps of a look-up would wait for memory.
            prefetch(table, codes[field + 3 * _AHEAD] & mask)
            prefetch(starts, table[codes[field + 2 * _AHEAD] & mask] - 1)
            prefetch(words, starts[table[codes[field + _AHEAD] & mask] - 1])
        start = place
        while text[place] != 0 and text[place] != _LINE_END:
            place += 1
        length = place - start
        place += 1
        if codes[field] >= 0:
            continue
        slot = codes[field] & mask
        while table[slot] != 0:
            known, at = starts[table[slot] - 1], 0
            while at < length and words[known + at] == text[start + at]:
                at += 1
            if at == length and words[known + at] == _LINE_END:
                break
            slot = (slot + 1) & mask
        if table[slot] == 0:
            for at in range(length):
                words[starts[count] + at] = text[start + at]
            words[starts[count] + length] = _LINE_END
            starts[count + 1] = starts[count] + length + 1
            count += 1
            table[slot] = count
        codes[field] = -table[slot]
    return count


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
