"""Rows of plain decimal numbers as correctly rounded doubles, with no Python object for each.

The digits are one 64-bit integer, which is multiplied by the first 128 bits of a power of ten, as
in Eisel and Lemire's method. Whatever that cannot settle is left to the caller.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import uint64 as word
from numpy.typing import NDArray

from incidence.formats.numbering import Bytes
from pebblegame.jit import kernel, wide

Words = NDArray[np.uint64]

_LOWEST, _HIGHEST, _MOST_DIGITS = -326, 308, 19
_SPACE, _END, _PLUS, _MINUS, _ZERO, _E, _QUOTE = b' \n+-0e"'
_PADDING = 8
_NONE = 256
_EACH_BYTE = 0x0101010101010101
_IN_LABELS = np.array([chr(code).isalnum() or chr(code) in "_-.:/" for code in range(128)])
_TENS = 10 ** np.arange(9, dtype=np.uint64)


def plain_rows(
    text: str, width: int, separator: str, decimal: str | None, n_labels: int = 0
) -> NDArray[np.float64] | None:
    """The numbers of lines that each have `width` of them and a line end, or else None.

    Each line starts with `n_labels` labels, which must have a digit, so that none is a total.
    None also stands for over 19 significant digits, a tie, and a number that is no normal double.
    """
    characters = np.frombuffer((text + "\0" * _PADDING).encode(), np.uint8)
    bits = np.empty(len(text) // 2 + 1, np.uint64)
    mark = _NONE if decimal in (None, separator) else ord(decimal or "")
    count = _parse(characters, n_labels, width, ord(separator), mark, _powers(), bits)
    return None if count < 0 else bits[:count].view(np.float64).reshape(-1, width)


@cache
def _powers() -> Words:
    """For each power of ten, its first 128 bits, rounded down, and a double's biased exponent."""
    rows, shift = [], 1400
    for exponent in range(_LOWEST, _HIGHEST + 1):
        scaled = (10 ** max(exponent, 0) << shift) // 10 ** max(-exponent, 0)
        length = scaled.bit_length()
        rows.append((*divmod(scaled >> (length - 128), 2**64), (length - shift + 1085) % 2**64))
    return np.array(rows, np.uint64)


@intrinsic  # type: ignore[untyped-decorator]
def _high_product(typing_context: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, double) for each in arguments))
        return builder.trunc(builder.lshr(product, double(64)), ir.IntType(64))

    return numba.uint64(numba.uint64, numba.uint64), emit


def _zero_count(instruction: str) -> Any:
    def typer(typing_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(arguments[0], ir.IntType(1)(0))

        return numba.uint64(numba.uint64), emit

    return intrinsic(typer)


_leading_zeros, _trailing_zeros = _zero_count("ctlz"), _zero_count("cttz")


@kernel
def _parse(
    text: Bytes, n_labels: int, width: int, separator: int, mark: int, powers: Words, bits: Words
) -> int:
    """Write each double's bits, and return their count or −1. Unsigned places need no wrapping."""
    at, one, count, column = word(0), word(1), 0, 0
    while wide(at) < len(text) - _PADDING:
        for _ in range(0 if column else n_labels):
            at = _past_label(text, at, separator)
            if not at:
                return -1
        while text[at] == _SPACE:
            at += one
        is_quoted = text[at] == _QUOTE
        if is_quoted:
            at += one
        is_negative = text[at] == _MINUS
        at += word(is_negative | (text[at] == _PLUS))
        start, digits, exponent = at, word(0), 0
        while word(text[at] - _ZERO) < word(10):
            digits = word(10) * digits + word(text[at] - _ZERO)
            at += one
        n_digits = wide(at - start)
        if text[at] == mark:
            at += one
            point = at
            while True:
                eight = word(0)
                for byte in range(8):
                    eight |= word(text[at + word(byte)]) << word(8 * byte)
                eight ^= word(_ZERO * _EACH_BYTE)
                others = (eight | (eight + word(0x76 * _EACH_BYTE))) & word(0x80 * _EACH_BYTE)
                if others:
                    break
                digits = digits * _TENS[8] + _value(eight)
                at += word(8)
            n = _trailing_zeros(others) >> word(3)
            digits = digits * _TENS[n] + _value(eight << word(8) << (word(56) - word(8) * n))
            at += n
            exponent = -wide(at - point)
            n_digits -= exponent
        if n_digits == 0:
            return -1
        while n_digits > _MOST_DIGITS:
            if text[start] != _ZERO and text[start] != mark:
                return -1
            n_digits -= text[start] == _ZERO
            start += one
        if text[at] | 32 == _E:
            at += one
            sign = 1 - 2 * (text[at] == _MINUS)
            at += word((text[at] == _MINUS) | (text[at] == _PLUS))
            start, written = at, 0
            while word(text[at] - _ZERO) < word(10):
                written = 10 * written + text[at] - _ZERO
                at += one
            if not 0 < wide(at - start) <= 4:
                return -1
            exponent += sign * written
        value = word(0)
        if digits:
            if not _LOWEST <= exponent <= _HIGHEST:
                return -1
            row = word(exponent - _LOWEST)
            value = _rounded(digits, powers[row, 0], powers[row, 1], powers[row, 2])
            if not value:
                return -1
        bits[word(count)] = value | (word(is_negative) << word(63))
        if is_quoted:
            if text[at] != _QUOTE:
                return -1
            at += one
        count += 1
        column = 0 if column + 1 == width else column + 1
        follower = separator if column else _END
        while text[at] != follower:
            if text[at] != _SPACE and (text[at] != separator or not separator):
                return -1
            at += one
        at += one
    return -1 if column else count


@kernel
def _past_label(text: Bytes, at: Any, separator: int) -> Any:
    """The place after a plain label and its separator, or 0."""
    is_quoted, has_digit = text[at] == _QUOTE, False
    at += word(is_quoted)
    while text[at] < len(_IN_LABELS) and _IN_LABELS[text[at]]:
        has_digit |= _ZERO <= text[at] <= _ZERO + 9
        at += word(1)
    is_whole = (text[at] == _QUOTE) == is_quoted and text[at + word(is_quoted)] == separator
    return at + word(1 + is_quoted) if has_digit and is_whole else word(0)


@kernel
def _value(eight: Any) -> Any:
    """The number whose digits are these eight bytes, the lowest first."""
    pairs = (eight * word(10) + (eight >> word(8))) & word(0x00FF00FF00FF00FF)
    fours = (pairs * word(100) + (pairs >> word(16))) & word(0x0000FFFF0000FFFF)
    return (fours * word(10_000) + (fours >> word(32))) & word(0xFFFFFFFF)


@kernel
def _rounded(digits: Any, upper: Any, lower: Any, exponent: Any) -> Any:
    """The bits of the double nearest to the digits times a row of `_powers`; 0 if in doubt."""
    shift = _leading_zeros(digits)
    digits <<= shift
    carried = _high_product(digits, lower)
    low = digits * upper + carried
    high = _high_product(digits, upper) + word(low < carried)
    # The true product is in [high:low, high:low + 2), so only a half within that range matters.
    top = high >> word(63)
    half = word(512) << top
    rest = high & (half + half - word(1))
    if (rest == half and low == word(0)) or (rest == half - word(1) and low == ~word(0)):
        return word(0)
    biased = wide(exponent) + wide(top) - wide(shift)
    # The mantissa's leading bit adds 1 to the exponent, and rounding up may carry into it.
    value = (word(biased - 1) << word(52)) + (high >> (word(10) + top)) + word(rest >= half)
    return value if 0 < biased < 2047 and value < word(2047 << 52) else word(0)
