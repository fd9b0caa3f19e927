"""Building and printing sums of products, without the time that SymPy takes to simplify them."""

from collections.abc import Iterable
from functools import cmp_to_key
from operator import attrgetter
from typing import Any

from sympy import Add, Basic, Mul

_SYMPY_ORDER = cmp_to_key(Basic.compare)
_LAST = "~"


def monomial(number: Any, symbols: Iterable[Any]) -> Any:
    """What `Mul` would make of a nonzero number and distinct symbols."""
    factors = sorted(symbols, key=attrgetter("name"))
    return Mul(*[number] * bool(number != 1), *factors, evaluate=False)


def total(monomials: Iterable[Any]) -> Any:
    """What `Add` would make of monomials, no two of which have the same symbols."""
    return Add(*sorted(monomials, key=_SYMPY_ORDER), evaluate=False)


def written(expression: Any) -> str:
    """A sum of products of symbols, rationals, powers and such sums, as text that SymPy reads.

    >>> from sympy.abc import a, b, c
    >>> print(written(b * a**2 / 3 - c * (1 - a) - 2), written(1 - a), sep="; ")
    1/3*a**2*b - c*(1 - a) - 2; 1 - a
    """
    terms = sorted(map(_term, Add.make_args(expression)), key=lambda term: [*term[1], _LAST])
    if not terms[-1][1] and terms[0][0].p < 0 < terms[-1][0].p:
        terms.insert(0, terms.pop())
    words = []
    for number, factors in terms:
        size = f"{abs(number.p)}/{number.q}".removesuffix("/1")
        words += ["-" if number.p < 0 else "+", "*".join([size, *factors]).removeprefix("1*")]
    return words[0].strip("+") + " ".join(words[1:])


def _term(term: Any) -> tuple[Any, list[str]]:
    number, *factors = Mul.make_args(term)
    if not number.is_Rational:
        number, factors = Mul.identity, [number, *factors]
    return number, sorted(map(_factor, factors), key=lambda text: (text[0] == "(", text))


def _factor(factor: Any) -> str:
    if factor.is_Pow:
        return f"{_factor(factor.base)}**{factor.exp}"
    return str(factor.name) if factor.is_Symbol else f"({written(factor)})"
