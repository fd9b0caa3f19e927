"""Questions 1 and 4: the least data, and its split into classes, for a locally unique dictionary.

A class is the data on one support: a hyperedge, whose weight is the size of the class. The
dictionary is locally unique for generic such data exactly when the weighted hypergraph is rigid.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from math import comb, factorial, perm, prod
from random import Random
from typing import Any

import numpy as np

from incidence.dictionary.bounds import least_signals
from incidence.errors import InputError, LimitError
from incidence.explore.batches import Batch, edges_text
from incidence.explore.enumeration import MAX_HYPEREDGES, MAX_PINS, Enumeration
from incidence.explore.ranks import LARGEST_DENSE, draw_ranks
from incidence.explore.sources import require_few_unknowns, require_sparsity, require_whole
from incidence.explore.survey import census
from incidence.explore.sweeps import sweep
from incidence.explore.tables import Table
from incidence.model import System
from incidence.rigidity.generic import GenericMatrix
from incidence.text import Report, counted, titled
from pebblegame.arrays import Ints

MAX_SPLITS = 2000
# An estimate of the classes of hypergraphs, up to which a failed search is settled by a census.
MAX_EXHAUSTIVE = 30_000
SPLITS_TRIED, NEIGHBOURS = 12, 16

Sizes = tuple[int, ...]
Supports = list[tuple[int, ...]]


@dataclass(frozen=True)
class Split(Report):
    """Whether classes of these sizes can make the dictionary locally unique; None if unknown."""

    classes: Sizes
    possible: bool | None
    reason: str
    system: System | None = None

    def __str__(self) -> str:
        answer = {True: "possible", False: "impossible", None: "unknown"}[self.possible]
        return f"{_classes_text(self.classes)}: {answer} ({self.reason})"


@dataclass(frozen=True)
class LeastData(Report):
    """`system` is proved rigid and has `value` pins; both are None if no data was found to suffice.

    Fewer than `lower` points never suffice, and if it is None no number does. `bound` is
    Corollary 13's ⌈(d − 1)n/(d − s)⌉.
    """

    value: int | None
    lower: int | None
    bound: int
    system: System | None

    @property
    def optimal(self) -> bool:
        return self.value == self.lower

    @property
    def classes(self) -> Sizes:
        return tuple(sorted(self.system.weights.tolist(), reverse=True)) if self.system else ()

    def __str__(self) -> str:
        if self.lower is None:
            return titled(("Least data", "no data in such classes suffices"))
        found = "none found" if self.value is None else counted(self.value, "point")
        least = "the least possible" if self.optimal else f"at least {self.lower:,} are needed"
        return titled(
            ("Least data", f"{found} ({least}; Corollary 13 gives {self.bound:,})"),
            ("Classes", _classes_text(self.classes) or None),
        )


def _classes_text(classes: Sizes) -> str:
    return " + ".join(f"{classes.count(size)} of {size}" for size in dict.fromkeys(classes))


def lower_bound(d: int, s: int, n: int) -> int:
    """Fewer points than this never make n atoms locally unique. It can exceed Corollary 13's bound.

    Some atom is used by ⌈ms/n⌉ of m points, and unless n − 1 points are left, the other atoms can
    slide towards it.

    >>> lower_bound(d=20, s=3, n=6), least_signals(6, d=20, sparsity=3)
    (10, 7)
    """
    d, s, n = require_sparsity(d, s, n)
    if n <= s > 1:
        raise InputError(
            f"no data fixes {counted(n, 'atom')} with supports of {s}: n must exceed s"
        )
    return next(m for m in count(least_signals(n, d, s)) if m + (-m * s // n) >= n - 1)


def least_data(
    d: int, s: int, n: int, class_size: int | None = None, *, steps: int = 300, seed: int = 0
) -> LeastData:
    """The fewest points with supports of s atoms that make n atoms in R^d locally unique.

    With `class_size`, every support has exactly that many points. Each size is tried by a local
    search on the rank of at most `steps` steps, and where that fails on a small case, by a census.

    >>> least_data(d=4, s=2, n=6).value, least_data(d=4, s=2, n=6, class_size=2).value
    (9, 12)
    """
    d, s, n = require_sparsity(d, s, n)
    search = _Search(d, s, n, steps, seed)
    step = 1 if class_size is None else require_whole("the size of a class", class_size, 1)
    lower = -(-search.lower // step) * step
    bound, most = least_signals(n, d, s), (class_size or s) * comb(n, s)
    for m in range(lower, most + 1, step):
        options = [(step,) * (m // step)] if class_size else _partitions(m, s, comb(n, s))
        is_refuted = True
        for number, classes in enumerate(islice(options, SPLITS_TRIED), 1):
            split = search.decide(classes)
            if split.system:
                return LeastData(m, lower, bound, split.system)
            is_refuted &= split.possible is False and number < SPLITS_TRIED
        lower += step * (is_refuted and m == lower)
    return LeastData(None, lower if lower <= most else None, bound, None)


def splits(
    d: int, s: int, n: int, m: int | None = None, *, steps: int = 300, seed: int = 0
) -> list[Split]:
    """Each way to split m points, by default the least data, into classes of at most s.

    More than s points in a class fix no more than s do.

    >>> for split in splits(d=3, s=2, n=3): print(split)
    3 of 2: possible (a rigid hypergraph)
    """
    d, s, n = require_sparsity(d, s, n)
    search = _Search(d, s, n, steps, seed)
    if m is None:
        m = least_data(d, s, n, steps=steps, seed=seed).value or search.lower
    options = list(islice(_partitions(require_whole("m", m, 1), s, comb(n, s)), MAX_SPLITS + 1))
    if len(options) > MAX_SPLITS:
        raise LimitError(f"{m} points have more than {MAX_SPLITS:,} splits, which is the limit")
    return list(map(search.decide, options))


def least_data_table(cases: Iterable[tuple[int, ...]], **options: Any) -> Table:
    """`least_data` for each (d, s, n) or (d, s, n, class size). The options are `sweep`'s."""
    names = "d", "s", "n", "class_size"
    grid = []
    for case in cases:
        if np.shape(case) not in ((3,), (4,)):
            raise InputError(f"a case is (d, s, n) or (d, s, n, class size), not {case!r}")
        grid.append(dict(zip(names, (*case, None), strict=False)))
    return sweep(_least_row, grid, **options)


def _least_row(rng: np.random.Generator, **case: Any) -> dict[str, Any]:
    found = least_data(**case, seed=int(rng.integers(2**32)))
    edges = found.system and edges_text(found.system)
    return {"bound": found.bound, "lower": found.lower, "value": found.value, "edges": edges}


def _partitions(total: int, largest: int, most_parts: int) -> Iterator[Sizes]:
    """The ways to write `total` as a falling sum, those with a small largest part first."""
    stack: list[tuple[Sizes, int]] = [((), total)]
    while stack:
        parts, left = stack.pop()
        if left == 0:
            yield parts
        for part in range(min(left, parts[-1] if parts else largest), 0, -1):
            if part * (most_parts - len(parts)) >= left:
                stack.append(((*parts, part), left - part))


class _Search:
    def __init__(self, d: int, s: int, n: int, steps: int, seed: int) -> None:
        self.d, self.s, self.n, self.lower = d, s, n, lower_bound(d, s, n)
        require_few_unknowns(d, n)
        self.steps, self.seed = require_whole("steps", steps, 0), require_whole("the seed", seed, 0)
        self.random, self.rng = Random(self.seed), np.random.default_rng(self.seed)

    def decide(self, classes: Sizes) -> Split:
        if reason := self._count_against(classes):
            return Split(classes, False, reason)
        system = self._climb(classes)
        if system is None and not self._is_small(classes):
            return Split(classes, None, "the search found nothing")
        if system := system or self._exhaust(classes):
            return Split(classes, True, "a rigid hypergraph", system)
        return Split(classes, False, "exhaustive census")

    def _count_against(self, classes: Sizes) -> str | None:
        s, n = self.s, self.n
        if sum(min(size, s) for size in classes) < self.lower:
            return "too few points"
        # Fewer atoms than dimensions lie in a space of their own.
        d = max(min(self.d, n), s + 1)
        if len(classes) * s < n * -(-(d - 1) // (d - s)):
            return "some atom is in too few classes"
        return None

    def _is_small(self, classes: Sizes) -> bool:
        supports, repeats = comb(self.n, self.s), map(factorial, Counter(classes).values())
        labelled = perm(supports, len(classes)) // prod(repeats)
        is_within_limits = len(classes) <= MAX_PINS and supports <= MAX_HYPEREDGES
        return is_within_limits and labelled <= MAX_EXHAUSTIVE * factorial(self.n)

    def _exhaust(self, classes: Sizes) -> System | None:
        """A rigid system among all sets of supports, with the classes on them in every order."""
        from sympy.utilities.iterables import multiset_permutations

        d, excess = self.d, len(classes) * (self.d - self.s) - (self.d - 1) * self.n
        orders = [np.array(order) for order in multiset_permutations(classes)]
        systems = (
            System.from_parts(d, shape.hypergraph.with_weights(order))
            for shape in Enumeration(d, self.n, self.s, excess=(excess, excess))
            for order in orders
        )
        found = census(systems, "rigid", keep=False, jobs=1, seed=self.seed).smallest
        return found.system if found else None

    def _climb(self, classes: Sizes) -> System | None:
        """Move to a neighbouring hypergraph whenever its rank is no lower."""
        unknowns = (self.d - 1) * self.n
        width = max(1, min(NEIGHBOURS, 10**7 // unknowns**3))
        current, rank = self._balanced(classes), -1
        candidates = [current]
        for _ in range(self.steps):
            ranks = self._ranks(np.array(candidates), classes)
            if ranks.max() >= rank:
                current, rank = candidates[ranks.argmax()], ranks.max()
            if rank == unknowns:
                return System(self.d, current, weights=classes, vertices=range(self.n))
            candidates = [self._neighbour(current) for _ in range(width)]
        return None

    def _ranks(self, members: Ints, classes: Sizes) -> Ints:
        """For each list of supports, a rank that is never above the generic one."""
        n, k = np.full(len(members), self.n), np.full(len(members), len(classes))
        # More than s points in a class add only rows.
        sizes, weights = np.full(k.sum(), self.s), np.tile(np.minimum(classes, self.s), len(k))
        batch = Batch.from_arrays(self.d, n, k, sizes, members.ravel(), weights)
        if (self.d - 1) * self.n <= LARGEST_DENSE:
            return draw_ranks(batch, self.rng)[0]
        return np.array([GenericMatrix(batch.system(i), self.rng).rank() for i in range(len(k))])

    def _balanced(self, classes: Sizes) -> Supports:
        """Distinct supports, each on the atoms least used so far, with noise where it must be."""
        uses, supports = np.zeros(self.n), dict[tuple[int, ...], None]()
        for size in classes:
            for noise in count(1):
                order = np.argsort(uses + noise * self.rng.random(self.n))
                if (support := tuple(sorted(order[: self.s].tolist()))) not in supports:
                    break
            supports[support] = None
            uses[list(support)] += 1 + (size - 1) / self.s
        return list(supports)

    def _neighbour(self, supports: Supports) -> Supports:
        """One atom of a support replaced, often in exchange with another; else the same."""
        random, changed = self.random, list(supports)
        first, second = random.randrange(len(supports)), random.randrange(len(supports))
        old, new = random.choice(supports[first]), random.choice(supports[second])
        if random.random() < 0.5:
            changed[second] = tuple(sorted({*supports[second], old} - {new}))
        else:
            new = random.randrange(self.n)
        changed[first] = tuple(sorted({*supports[first], new} - {old}))
        is_valid = len(changed[first]) == len(changed[second]) == self.s
        return changed if is_valid and len(set(changed)) == len(changed) else supports
