"""One irreducible factor of a pure condition."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sympy import Add, Mul, Symbol

from incidence.symbolic.names import Pin, name, require
from incidence.symbolic.printing import polynomial_latex
from incidence.text import Report, counted

SHOWN_TERMS = 200
MAX_EXPRESSION_TERMS = 50_000
# Using Σ b = 1 makes a factor tens of times longer, which is not worth doing for a summary.
MAX_COUNTED_TERMS = 100_000


@dataclass(frozen=True, eq=False)
class Factor(Report):
    """A factor with its multiplicity and, where one is known, what its vanishing means.

    `homogeneous` is a python-flint polynomial that still has each pin's last b.
    """

    homogeneous: Any = field(repr=False)
    multiplicity: int
    meaning: str | None
    _pins: tuple[Pin, ...] = field(repr=False)

    @cached_property
    def polynomial(self) -> Any:
        """The python-flint polynomial on the variety, where the last b is 1 less the others."""
        polynomial, ring = self.homogeneous, self.homogeneous.context()
        named = dict(zip(ring.names(), ring.gens(), strict=True))
        for pin in self._pins:
            *free, last = b_names(pin)
            if free:
                # Horner's rule on the Taylor coefficients; FLINT's compose is far slower.
                value, parts = 1 - sum(named[b] for b in free), []
                while polynomial != 0:
                    parts.append(polynomial.subs({last: 0}))
                    polynomial = polynomial.derivative(last) / len(parts)
                for part in reversed(parts):
                    polynomial = polynomial * value + part
        return polynomial

    @property
    def n_terms(self) -> int:
        return len(self.polynomial)

    @cached_property
    def expr(self) -> Any:
        """The factor as a SymPy expression, without its multiplicity."""
        require(self.n_terms, "terms", MAX_EXPRESSION_TERMS, "as a SymPy expression the factor")
        symbols = list(map(Symbol, self.polynomial.context().names()))
        return Add(
            *(
                Mul(int(factor), *(s ** int(e) for s, e in zip(symbols, powers, strict=True) if e))
                for powers, factor in self.polynomial.terms()
            )
        )

    def _is_expanded(self, max_terms: int) -> bool:
        """Whether the text describes `polynomial`, and not just `homogeneous`."""
        return len(self.homogeneous) <= max(max_terms, MAX_COUNTED_TERMS)

    def summary(self, max_terms: int = SHOWN_TERMS) -> str:
        if self._is_expanded(max_terms):
            described, stage = self.polynomial, ""
        else:
            described, stage = self.homogeneous, ", before each pin's last b is eliminated"
        used = sum(degree > 0 for degree in described.degrees())
        return (
            f"an irreducible polynomial of degree {described.total_degree()} in "
            f"{counted(used, 'variable')}, with {counted(len(described), 'term')}{stage}"
        )

    def text(self, max_terms: int = SHOWN_TERMS, as_latex: bool = False) -> str:
        """The factor with its multiplicity, or past `max_terms` a summary of it."""
        if not self._is_expanded(max_terms) or self.n_terms > max_terms:
            summary = self.summary(max_terms)
            base = rf"\mbox{{{summary}}}" if as_latex else summary
        else:
            base = polynomial_latex(str(self.polynomial)) if as_latex else str(self.polynomial)
        if self.multiplicity == 1:
            return base
        return f"({base})^" + (f"{{{self.multiplicity}}}" if as_latex else str(self.multiplicity))

    def __str__(self) -> str:
        return self.explained(SHOWN_TERMS)

    def explained(self, max_terms: int) -> str:
        return self.text(max_terms) + (f"  [zero when {self.meaning}]" if self.meaning else "")


def irreducible_factors(polynomial: Any) -> tuple[int, list[tuple[Any, int]]]:
    """What FLINT's `factor` gives, far sooner where some variable has degree 1."""
    found = []
    while 1 in (degrees := polynomial.degrees()):
        # A·y + B is the greatest common divisor of A and B times an irreducible polynomial.
        y = degrees.index(1)
        part = polynomial / polynomial.derivative(y).gcd(polynomial.subs({y: 0}))
        found.append((part if part.leading_coefficient() > 0 else -part, 1))
        polynomial = polynomial / found[-1][0]
    constant, powers = polynomial.factor()
    return int(constant), found + [(base, int(power)) for base, power in powers]


def b_names(pin: Pin) -> list[str]:
    return [name("b", pin.edge, pin.number, i) for i in range(1, len(pin.vertices) + 1)]


def p_names(vertices: Iterable[int], d: int) -> list[str]:
    return [name("p", vertex, j) for vertex in vertices for j in range(1, d)]
