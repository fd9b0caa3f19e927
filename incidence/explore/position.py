"""Question 2: data in general position with a smaller dictionary than generic data can have.

Fewer than d atoms span at most as many points in general position as there are of them. Supports
that keep this rule give points in general position for generic atoms and codes, by Hall's theorem.
So the most points that n atoms represent is the optimum of an integer programme like Question 3's.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from numbers import Rational
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from incidence.dictionary.bounds import least_atoms
from incidence.errors import InputError, LimitError
from incidence.explore.sources import require_sparsity
from incidence.explore.weights import heaviest
from incidence.model import Framework, System
from incidence.text import Report, counted, titled
from pebblegame.arrays import Ints

MAX_SUBSETS = 5_000_000


@dataclass(frozen=True, eq=False)
class GeneralData(Report):
    """Integer `points` = `codes` @ `atoms`, every d of which are verified to be independent.

    As many atoms represent at most `upper` points in general position. Generic points, as many as
    these, need `generic_atoms`, by Corollary 14.
    """

    points: Ints
    atoms: Ints
    codes: Ints
    upper: int
    generic_atoms: int

    @property
    def optimal(self) -> bool:
        return len(self.points) == self.upper

    @property
    def framework(self) -> Framework:
        """The atoms as vertices and the points as pins, in exact coordinates."""
        supports = [np.flatnonzero(code).tolist() for code in self.codes]
        n, d = self.atoms.shape
        pins, positions = self.points.tolist(), self.atoms.tolist()
        return Framework(System(d, supports, pins=pins, vertices=range(n), positions=positions))

    def __str__(self) -> str:
        most = "the most possible" if self.optimal else f"at most {self.upper:,} are possible"
        return titled(
            (
                "Points",
                f"{len(self.points):,} in general position in R^{self.atoms.shape[1]} ({most})",
            ),
            ("Dictionary", f"{counted(len(self.atoms), 'atom')}"),
            (
                "Generic",
                f"as many generic points need at least {counted(self.generic_atoms, 'atom')}",
            ),
        )


def general_position_data(
    n: int, d: int, s: int, *, time_limit: float = 60.0, seed: int = 0
) -> GeneralData:
    """As many points in general position as n atoms in R^d represent with s atoms each.

    >>> data = general_position_data(n=5, d=3, s=2)
    >>> len(data.points), data.generic_atoms, data.optimal
    (20, 10, True)
    """
    d, s, n = require_sparsity(d, s, n)
    if n < s:
        raise InputError(f"there must be at least s = {s} atoms, not {n}")
    # Too many points to verify are refused before the time is spent on finding more.
    _require_few_subsets(heaviest(n, s, d - 1, 0, 0, seed)[-1].value, d)
    best = heaviest(n, s, d - 1, 0, time_limit, seed)[-1]
    supports = np.repeat(list(best.weights), list(best.weights.values()), axis=0)
    rng = np.random.default_rng(seed)
    # Small numbers make a readable witness; by Schwartz and Zippel, large ones soon succeed.
    height = 10
    while True:
        atoms = rng.integers(-height, height + 1, (n, d))
        codes = np.zeros((len(supports), n), np.int64)
        np.put_along_axis(codes, supports, rng.integers(1, height + 1, supports.shape), axis=1)
        if in_general_position(points := codes @ atoms):
            return GeneralData(points, atoms, codes, best.upper, least_atoms(len(points), d, s))
        height = min(4 * height, 10**8)


def in_general_position(points: Any) -> bool:
    """Whether every d of the rows in R^d, or all if there are fewer, are linearly independent.

    The test is exact: integers, fractions and floats are all taken at their true values.

    >>> in_general_position([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]])
    False
    """
    table = np.array(points, object)
    if table.ndim != 2 or not table.size:
        raise InputError("the points must be the rows of a matrix")
    size = min(table.shape)
    _require_few_subsets(len(table), size)
    try:
        plain = (x.item() if isinstance(x, np.generic) else x for x in table.flat)
        exact = fmpq_mat(*table.shape, list(map(_fraction, plain)))
    except (AttributeError, OverflowError, ValueError):
        raise InputError("the points must have finite real coordinates") from None
    rows = exact.numer_denom()[0].tolist()
    return all(fmpz_mat(chosen).rank() == size for chosen in combinations(rows, size))


def _fraction(x: Any) -> fmpq:
    ratio = (x.numerator, x.denominator) if isinstance(x, Rational) else x.as_integer_ratio()
    return fmpq(*ratio)


def _require_few_subsets(n_points: int, size: int) -> None:
    if comb(n_points, size) > MAX_SUBSETS:
        raise LimitError(
            f"to verify general position, every {size} of {n_points:,} points must be tested, "
            f"which is past the limit of {MAX_SUBSETS:,} subsets"
        )
