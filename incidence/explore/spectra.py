"""How many realizations the minimally rigid systems of one size have."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from incidence.explore.batches import parse_edges
from incidence.explore.enumeration import Enumeration
from incidence.explore.sources import require_whole
from incidence.explore.survey import census
from incidence.model import System
from incidence.text import Report, counted


@dataclass(frozen=True)
class Spectrum(Report):
    """`counts` maps a number of complex realizations to how many systems on n vertices have it.

    `fewest` and `most` are all the systems at the extremes. `completeness` counts the reasons for
    believing that no realization was missed.
    """

    n: int
    counts: dict[int, int]
    fewest: tuple[System, ...]
    most: tuple[System, ...]
    completeness: dict[str, int]

    def __str__(self) -> str:
        return (
            f"n = {self.n}: {counted(sum(self.counts.values()), 'system')}, with from "
            f"{min(self.counts):,} ({len(self.fewest):,} of them) to {max(self.counts):,} "
            f"({len(self.most):,} of them) complex realizations"
        )


def realization_spectra(
    d: int,
    n: int | Iterable[int],
    sizes: int | Iterable[int] = 2,
    max_weight: int = 1,
    **options: Any,
) -> list[Spectrum]:
    """A spectrum for each n that has a minimally rigid system. The options are `census`'s."""
    source = Enumeration(d, n, sizes, max_weight)
    table = census(source, "minimally_rigid", extras=["realizations"], **options).table
    spectra = []
    for order, group in groupby(table.rows(), lambda row: int(row["n_vertices"])):
        rows = list(group)
        counts = dict(sorted(Counter(int(row["realizations"]) for row in rows).items()))
        fewest, most = (
            tuple(parse_edges(d, order, r["edges"]) for r in rows if int(r["realizations"]) == end)
            for end in (min(counts), max(counts))
        )
        reasons = dict(Counter(row["completeness"] for row in rows))
        spectra.append(Spectrum(order, counts, fewest, most, reasons))
    return spectra


def circulant(n: int, jumps: int | Iterable[int] = (1, 2), d: int = 3) -> System:
    """The system that joins each of n vertices on a circle to those `jumps` ahead of it.

    Each edge has one pin, also where two jumps give it, as n/2 does from both ends.
    """
    n = require_whole("n", n, 1)
    given = jumps if isinstance(jumps, Iterable) else [jumps]
    steps = [require_whole("a jump", jump, -n) for jump in given]
    return System(d, [(v, (v + step) % n) for step in steps for v in range(n)]).with_weights(1)


def circulant_formula(n: int) -> int:
    """2·Lucas(n) − n(n + 1)/2 − 1: the conjectured number of realizations of `circulant(n)`.

    >>> [circulant_formula(n) for n in range(5, 9)]
    [6, 14, 29, 57]
    """
    n, lucas, following = require_whole("n", n, 5), 2, 1
    for _ in range(n):
        lucas, following = following, lucas + following
    return 2 * lucas - n * (n + 1) // 2 - 1
