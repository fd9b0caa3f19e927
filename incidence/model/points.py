"""Arrays of points in homogeneous coordinates, and the four kinds of number they hold.

An array holds one kind: float64, complex128, exact rationals (objects: int and Fraction) or
multiprecision numbers (objects: mpmath's mpf and mpc).
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from numbers import Complex, Integral, Rational, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from incidence.errors import InputError
from incidence.model.inputs import listed
from pebblegame.arrays import frozen

Points = NDArray[Any]
Kind = Literal["exact", "real", "complex", "multiprecision"]

DOUBLE_DIGITS = 17
MAX_DIGITS = 100_000

_UNSIGNED = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,5})?"
_FRACTION = re.compile(r"([-+]?\d+)(?:/(\d+))?")
_COMPLEX = re.compile(rf"([-+]?{_UNSIGNED}(?![\d.eij]))?(?:([-+]?(?:{_UNSIGNED})?)[ij])?")


class PointError(InputError):
    """One point is malformed; whoever knows what the point is for names its place."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def parse_number(text: str, digits: int = 0) -> Any:
    """Read an integer, a fraction, a decimal or a complex number, losing no digit.

    A decimal becomes a double if it has up to 17 digits, unless `digits` asks for more.

    >>> parse_number("2/3"), parse_number("0.5"), parse_number("1-2.5j")
    (Fraction(2, 3), 0.5, (1-2.5j))
    """
    if len(text) > 2 * MAX_DIGITS + 20:
        raise InputError(f"a number has more than {MAX_DIGITS:,} digits")
    plain = " ".join(text.lower().replace("−", "-").split())
    if " " in plain:
        plain = re.sub(r" ?([-+/]) ?", r"\1", plain)
    plain = plain.removeprefix("(").removesuffix(")")
    if match := _FRACTION.fullmatch(plain):
        # Decimal, unlike int, reads more than 4,300 digits.
        numerator, denominator = (int(Decimal(part)) for part in match.groups("1"))
        if denominator == 0:
            raise InputError(f"{text[:40]!r} divides by zero")
        return numerator if denominator == 1 else Fraction(numerator, denominator)
    if not plain or not (match := _COMPLEX.fullmatch(plain)):
        raise InputError(f"{text[:40]!r} is not a finite number")
    real, imaginary = match.groups()
    parts = [Decimal(real or 0)]
    if imaginary is not None:
        parts.append(Decimal(imaginary if imaginary.strip("+-") else imaginary + "1"))
    digits = max(digits, *(len(part.as_tuple().digits) for part in parts))
    if digits <= DOUBLE_DIGITS and all(map(_fits_double, parts)):
        return float(parts[0]) if imaginary is None else complex(*map(float, parts))
    import mpmath

    with mpmath.workdps(max(digits, DOUBLE_DIGITS)):
        values = [to_multiprecision(Fraction(part)) for part in parts]
        return values[0] if imaginary is None else mpmath.mpc(*values)


def _fits_double(value: Decimal) -> bool:
    return abs(value.adjusted()) < 308 or Decimal(repr(float(value))) == value


def format_number(value: Any, digits: int = DOUBLE_DIGITS) -> int | float | str:
    """A value that JSON can hold and `as_points` reads back; `digits` is for multiprecision."""
    if isinstance(value, Rational):
        if value.denominator == 1 and abs(int(value.numerator)) < 2**53:
            return int(value.numerator)
        text = f"{Decimal(int(value.numerator))}/{Decimal(int(value.denominator))}"
        return text.removesuffix("/1")
    if isinstance(value, float):
        return float(value)
    if isinstance(value, complex):
        return f"{float(value.real)!r}{float(value.imag):+}j"
    import mpmath

    real, imaginary = (
        mpmath.nstr(part, digits, strip_zeros=False) for part in (value.real, value.imag)
    )
    return f"{real}+{imaginary}j".replace("+-", "-") if value.imag else str(real)


def to_multiprecision(value: Any) -> Any:
    """An mpmath number; a fraction is rounded to the working precision."""
    import mpmath

    if isinstance(value, Fraction):
        return mpmath.mpf(value.numerator) / value.denominator
    return mpmath.mpmathify(value)


def kind_of(points: Points) -> Kind:
    """Which kind of number an array of points holds."""
    if points.dtype != object:
        return "complex" if points.dtype.kind == "c" else "real"
    return "multiprecision" if points.size and _is_multiprecision(points.flat[0]) else "exact"


def digits_of(points: Points) -> int:
    """The decimal digits that the most precise of these multiprecision numbers carries."""
    from mpmath.libmp import prec_to_dps

    parts = (part for value in points.flat if _is_multiprecision(value) for part in _parts(value))
    bits = max((part.man.bit_length() for part in parts), default=0)
    return max(int(prec_to_dps(bits)), DOUBLE_DIGITS + 1)


def digits_to_write(points: Points) -> int:
    """The digits at which these multiprecision numbers read back unchanged, if there are such.

    A mantissa does not keep its trailing zeros, so `digits_of` can fall short for a few numbers.
    """
    least = digits_of(points)
    for digits in range(least, least + 10):
        if all(parse_number(str(format_number(x, digits)), digits) == x for x in points.flat):
            return digits
    return least


def _parts(value: Any) -> tuple[Any, Any]:
    return value.real, value.imag


def _is_multiprecision(value: Any) -> bool:
    return type(value).__name__ in ("mpf", "mpc")


def _number(value: Any, digits: int = 0) -> Any:
    if type(value) in (int, float, Fraction) or _is_multiprecision(value):
        return value
    if isinstance(value, str | Decimal):
        return parse_number(str(value), digits)
    if getattr(value, "is_number", False) and not isinstance(value, Complex | Rational):
        # sympy's roots and complex numbers have no exact kind here.
        value = complex(value)
        return value if value.imag else value.real
    if isinstance(value, bool) or not isinstance(value, Complex | Rational):
        raise InputError(f"{value!r} is not a number")
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    return float(value) if isinstance(value, Real) else complex(value)


def _one_kind(given: Points) -> Points:
    """Read each entry, and bring all to the kind that loses the least."""
    points = given.copy()
    types = set(map(type, points.flat))
    if not types <= {int, float, Fraction}:
        entries = points.reshape(-1)
        for place, value in enumerate(given.flat):
            try:
                entries[place] = _number(value)
            except InputError as error:
                row = place // given.shape[1]
                raise PointError(row, f"has a bad coordinate: {error}") from None
        types = set(map(type, entries))
    if types <= {int, Fraction}:
        return points
    if types <= {int, Fraction, float, complex}:
        try:
            return points.astype(complex if complex in types else float)
        except OverflowError:
            row = int(np.abs(points).max(axis=1).argmax())
            raise PointError(row, "has a coordinate too large to stand beside floats") from None
    import mpmath

    # Text is read again: beside long decimals, "0.1" is a tenth to as many digits.
    pairs = zip(given.flat, points.flat, strict=True)
    written = (_written_digits(text) for text, value in pairs if _is_multiprecision(value))
    digits = max(digits_of(points), *written)
    with mpmath.workdps(digits):
        precise = np.frompyfunc(lambda value: to_multiprecision(_number(value, digits)), 1, 1)
        return np.asarray(precise(given))


def _written_digits(value: Any) -> int:
    """The significant digits of a decimal given as text, trailing zeros included."""
    parts = re.findall(_UNSIGNED, str(value).lower()) if isinstance(value, str | Decimal) else []
    return max((len(Decimal(part).as_tuple().digits) for part in parts), default=0)


def as_points(rows: Sequence[Any] | Points, d: int) -> Points:
    """A checked, read-only (k, d) copy. Affine points, of d − 1 coordinates, get a final 1."""
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind in "iufc":
        dtype = {"f": float, "c": complex}.get(rows.dtype.kind, object)
        points: Points = np.array(rows, dtype, order="C")
    else:
        points = _one_kind(_rectangle(rows, d))
    if points.shape[1] == d - 1:
        points = np.hstack([points, np.ones((len(points), 1), points.dtype)])
    elif points.shape[1] != d:
        raise _wrong_length(0, points.shape[1], d)
    if kind_of(points) != "exact":
        with np.errstate(invalid="ignore"):
            finite = (points * 0 == 0).all(axis=1)
        if not finite.all():
            raise PointError(int(finite.argmin()), "has a coordinate that is NaN or infinite")
    nonzero = (points != 0).any(axis=1)
    if not nonzero.all():
        raise PointError(int(nonzero.argmin()), "is the zero vector, which is not a point")
    return frozen(points)


def _wrong_length(index: int, length: int, d: int) -> PointError:
    return PointError(
        index, f"has {length} coordinates; d = {d} needs {d} homogeneous or {d - 1} affine ones"
    )


def _rectangle(rows: Sequence[Any] | Points, d: int) -> Points:
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype == object:
        return rows
    is_plain = set(map(type, rows)) <= {list, tuple} and set(map(len, rows)) in ({d}, {d - 1})
    rows = rows if is_plain else list(map(listed, rows))
    for index, row in enumerate(() if is_plain else rows):
        if not is_row(row):
            raise PointError(index, f"is {row!r}, not a list of coordinates")
        if len(row) not in (d, d - 1):
            raise _wrong_length(index, len(row), d)
        if len(row) != len(rows[0]):
            raise PointError(index, f"has {len(row)} coordinates, and the first has {len(rows[0])}")
    width = len(rows[0]) if len(rows) else d
    entries = chain.from_iterable(rows)
    return np.fromiter(entries, object, len(rows) * width).reshape(len(rows), width)


def is_row(value: Any) -> bool:
    """Whether this is a list of things rather than one number."""
    return isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim > 0)


def as_fractions(points: Points) -> Points:
    """Exact points with no plain integer left, so that division stays exact."""
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(points))


def unit_rows(points: Points) -> Points:
    """The points in double precision, scaled to length 1; real unless some coordinate is not."""
    # Dividing by the largest entry first keeps huge and tiny coordinates in range.
    scaled = points / np.abs(points).max(axis=1, keepdims=True)
    if scaled.dtype == object:
        scaled = scaled.astype(complex)
    if scaled.dtype.kind == "c" and not scaled.imag.any():
        scaled = scaled.real
    unit: Points = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    return unit
