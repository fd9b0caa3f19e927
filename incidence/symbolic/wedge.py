"""Determinants of sparse matrices of polynomials, as exterior products.

A form maps sets of columns, written as bit masks, to the minors of some rows on them. Multiplying
the forms of all the rows gives the determinant with no division, and shares every partial minor.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from incidence.errors import LimitError

Form = dict[int, Any]

MAX_PRODUCTS = 1_000_000


def permutation_sign(order: Sequence[int]) -> int:
    """The sign of a permutation of 0, …, n − 1."""
    seen, sign = [False] * len(order), 1
    for start in range(len(order)):
        place = order[start]
        while not seen[start] and place != start:
            seen[place], place, sign = True, order[place], -sign
        seen[start] = True
    return sign


def product(forms: Sequence[Form], *, signed: bool = True) -> Any:
    """The determinant of a square matrix from the forms of its rows; unsigned, the permanent."""
    supports = [reduce(or_, form, 0) for form in forms]
    everything = reduce(or_, supports, 0)
    minors: Form = {0: 1}
    n_products = 0
    for index, form in enumerate(forms):
        n_products += len(minors) * len(form)
        if n_products > MAX_PRODUCTS:
            raise LimitError(
                f"expanding a determinant of order {everything.bit_count()} takes more than "
                f"{MAX_PRODUCTS:,} products"
            )
        # A column that no later row touches must be used by now.
        due = everything & ~reduce(or_, supports[index + 1 :], 0)
        larger: Form = {}
        for columns, entry in form.items():
            crossed = _crossed(columns) if signed else 0
            for used, minor in minors.items():
                if not used & columns and (union := used | columns) & due == due:
                    term = minor * (-entry if (used & crossed).bit_count() % 2 else entry)
                    larger[union] = larger[union] + term if union in larger else term
        minors = {used: minor for used, minor in larger.items() if minor != 0}
    return minors.get(everything, 0)


def _crossed(columns: int) -> int:
    """The columns that stand after an odd number of these."""
    crossed = 0
    while columns:
        lowest = columns & -columns
        crossed ^= -(lowest << 1)
        columns ^= lowest
    return crossed


def determinant(rows: Iterable[Iterable[Any]]) -> Any:
    """The determinant of a square matrix over any commutative ring."""
    return product([{1 << j: x for j, x in enumerate(row) if x != 0} for row in rows])
