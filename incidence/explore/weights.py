"""Question 3: the most weight on the s-subsets of n points, if small sets must stay light.

The sizes are solved in rising order. Averaging over the sets of one point fewer bounds the next
size, annealing finds a witness, and an integer programme closes what gap is left.
"""

import time
from dataclasses import dataclass
from itertools import combinations
from math import comb, floor
from numbers import Real
from typing import Any

import numpy as np

from incidence.errors import InputError, LimitError
from incidence.explore.sources import require_sparsity, require_whole
from incidence.text import Report, edge_text, listed, titled
from pebblegame.arrays import Ints, offsets_of, transpose
from pebblegame.jit import kernel, wide

MAX_ENTRIES = 10_000_000
MAX_PROGRAMME_ENTRIES = 300_000
ROUNDS, MOVES_PER_SUBSET, WORK_PER_ROUND = 24, 2000, 20_000_000
# What all sizes together may still do for a witness when their time is up.
OVERTIME_WORK = 100_000_000


@dataclass(frozen=True)
class MaxWeight(Report):
    """`weights` gives each weighted subset of 0, …, n − 1 its weight, and they sum to `value`.

    No weights sum to more than `upper`, for the reason `proof`.
    """

    n: int
    value: int
    upper: int
    weights: dict[tuple[int, ...], int]
    proof: str

    @property
    def optimal(self) -> bool:
        return self.value == self.upper

    def __str__(self) -> str:
        bounds = f"{self.value}, optimal" if self.optimal else f"{self.value} to {self.upper}"
        subsets = listed(self.weights.items(), lambda item: f"{edge_text(item[0])} ×{item[1]}")
        return titled(("Weight", f"{bounds} (upper bound by {self.proof})"), ("Witness", subsets))


def max_weight(n: int, d: int, s: int, *, time_limit: float = 60.0, seed: int = 0) -> MaxWeight:
    """The largest w([n]) for which w(T) ≤ |T| − 1 whenever s ≤ |T| ≤ d, or bounds on it.

    >>> best = max_weight(n=8, d=4, s=2)
    >>> best.value, best.optimal
    (10, True)
    """
    return max_weights(n, d, s, time_limit=time_limit, seed=seed)[-1]


def max_weights(
    n: int, d: int, s: int, *, time_limit: float = 60.0, seed: int = 0
) -> list[MaxWeight]:
    """`max_weight` for each number of points from 1 to n, at the cost of the last."""
    d, s, n = require_sparsity(d, s, n)
    return heaviest(n, s, d, 1, time_limit, seed)


def heaviest(
    n: int, s: int, largest: int, slack: int, time_limit: float, seed: int
) -> list[MaxWeight]:
    """The same for the rule w(T) ≤ |T| − `slack` whenever s ≤ |T| ≤ `largest`."""
    if not (isinstance(time_limit, Real) and float(time_limit) >= 0):
        raise InputError(f"the time limit must be at least 0 seconds, not {time_limit!r}")
    time_limit = min(time_limit, 1e9)
    deadline, reserve = time.monotonic() + time_limit, time_limit / (2 * n)
    rng = np.random.default_rng(require_whole("the seed", seed, 0))
    results = [MaxWeight(k, 0, 0, {}, "definition") for k in range(1, min(n + 1, s))]
    if n < s:
        return results
    rules = _Rules(n, s, largest, slack)
    best = np.zeros(len(rules.subsets), np.int64)
    for k in range(s, n + 1):
        now = time.monotonic()
        # A bound on one size helps all later ones, which still keep some time for their witnesses.
        spare = deadline - now - reserve * (n - k)
        stop = min(deadline, now + max(reserve, spare / min(3, n + 1 - k)))
        # Each s-subset lies in k − s of the k sets of one point fewer.
        bounds = [(results[-1].upper * k // (k - s), "averaging")] if k > s else []
        upper, proof = min(bounds + [(k - slack, "definition")] * (k <= largest))
        best = rules.anneal(k, best, upper, stop, rng)
        if best.sum() < upper:
            smaller = [result.upper for result in results]
            best, bound = rules.solve(k, best, upper, smaller, stop - time.monotonic())
            upper, proof = (bound, "integer programme") if bound < upper else (upper, proof)
        used = rules.lexicographic[best[rules.lexicographic] > 0]
        subsets = map(rules.subsets.__getitem__, used.tolist())
        weights = dict(zip(subsets, best[used].tolist(), strict=True))
        results.append(MaxWeight(k, int(best.sum()), upper, weights, proof))
    return results


class _Rules:
    """Rule r says that the subsets `members[offsets[r]:offsets[r + 1]]` weigh at most `limits[r]`.

    Subsets are in colexicographic order, so those of the first k points come first.
    """

    def __init__(self, n: int, s: int, largest: int, slack: int) -> None:
        sizes = range(s, min(largest, n) + 1)
        self.s, self.sizes = s, sizes
        if self.entries(n) > MAX_ENTRIES:
            raise LimitError(f"the programme is past the limit of {MAX_ENTRIES:,} entries")
        self.subsets = sorted(combinations(range(n), s), key=lambda item: item[::-1])
        self.n, self.lexicographic = n, np.lexsort(np.array(self.subsets).T[::-1])
        # A subset's place is Σ C(its i-th point, i); larger binomials than the count never occur.
        table = [[min(comb(v, i + 1), len(self.subsets)) for i in range(s)] for v in range(n)]
        binomials, rows, tops = np.array(table), [], []
        for size in sizes:
            sets: Ints = np.fromiter(combinations(range(n), size), np.dtype((np.int32, (size,))))
            within: Ints = np.array(list(combinations(range(size), s)))
            rows.append(np.ravel(sum(binomials[sets[:, within[:, i]], i] for i in range(s))))
            tops.append(sets[:, -1])
        counts = [len(top) for top in tops]
        self.tops, self.members = np.concatenate(tops), np.concatenate(rows).astype(np.int32)
        self.limits = np.repeat(np.array(sizes, np.int32) - np.int32(slack), counts)
        self.offsets = offsets_of(np.repeat([comb(size, s) for size in sizes], counts))
        self.stars = transpose(self.offsets, self.members, len(self.subsets))[:2]

    def entries(self, k: int) -> int:
        """The size of the programme on k points."""
        return sum(comb(k, size) * comb(size, self.s) for size in self.sizes)

    def anneal(self, k: int, start: Ints, goal: int, stop: float, rng: np.random.Generator) -> Ints:
        """The best weights on k points from rounds, ever longer, that each begin at `start`."""
        best, n_subsets = start, comb(k, self.s)
        work = int(self.stars[0][1])
        longest = min(MOVES_PER_SUBSET * n_subsets, WORK_PER_ROUND // work)
        for number in range(ROUNDS):
            is_late = time.monotonic() > stop
            if best.sum() >= goal or (number and is_late):
                break
            found, moves = start.copy(), min(longest, (8 << number // 2) * n_subsets)
            if is_late:
                moves = min(moves, OVERTIME_WORK // (work * self.n))
            _anneal(
                self.offsets, self.members, *self.stars, self.limits.copy(), found,
                rng.integers(0, n_subsets, moves), rng.random(moves),
                (0.0, 0.003, 0.03)[number % 3], goal - int(start.sum()),
            )  # fmt: skip
            best = found if found.sum() > best.sum() else best
        return best

    def solve(
        self, k: int, known: Ints, upper: int, smaller: list[int], seconds: float
    ) -> tuple[Ints, int]:
        """Look for more weight than `known`. Returns the best weights and an upper bound."""
        if seconds <= 0 or self.entries(k) > MAX_PROGRAMME_ENTRIES:
            return known, upper
        from scipy.optimize import LinearConstraint
        from scipy.sparse import csr_array

        from incidence.explore.programmes import minimize

        n_subsets, value = comb(k, self.s), int(known.sum())
        inside = np.flatnonzero(self.tops < k)
        rules = csr_array((np.ones(len(self.members)), self.members, self.offsets))
        degrees = np.zeros((k, n_subsets))
        degrees[np.array(self.subsets[:n_subsets]).T, np.arange(n_subsets)] = 1
        constraints: list[Any] = [
            LinearConstraint(rules[inside][:, :n_subsets], ub=self.limits[inside]),
            LinearConstraint(np.ones(n_subsets), value + 1, upper),
            LinearConstraint(1 - degrees, ub=smaller[k - 2]),
            # Any solution can be relabelled so that its degrees fall.
            LinearConstraint(np.diff(degrees, axis=0), ub=0),
        ]
        if k > self.s + 2 and comb(k, 2) * n_subsets <= MAX_PROGRAMME_ENTRIES:
            avoiding = [(1 - u) * (1 - v) for u, v in combinations(degrees, 2)]
            constraints.append(LinearConstraint(np.array(avoiding), ub=smaller[k - 3]))
        result = minimize(-np.ones(n_subsets), constraints, seconds)
        if result.x is not None:
            known = np.pad(np.rint(result.x).astype(np.int64), (0, len(known) - n_subsets))
        optimal, infeasible = 0, 2
        if result.status in (optimal, infeasible):
            return known, int(known.sum())
        if result.mip_dual_bound is not None and -result.mip_dual_bound < upper:
            upper = max(int(known.sum()), floor(1e-6 - result.mip_dual_bound))
        return known, upper


@kernel
def _change(
    star_offsets: Ints, star_rules: Ints, room: Ints, weights: Ints, subset: int, step: int
) -> None:
    weights[subset] += step
    for entry in range(star_offsets[subset], star_offsets[subset + 1]):
        room[star_rules[entry]] -= step


@kernel
def _anneal(
    offsets: Ints,
    members: Ints,
    star_offsets: Ints,
    star_rules: Ints,
    room: Ints,
    best: Ints,
    proposals: Ints,
    chances: Any,
    risk: float,
    goal: int,
) -> None:
    """Add a unit to each proposal and take one out of each broken rule, until `goal` is gained.

    A move that takes out one unit is always made, and one that takes out two with chance `risk`.
    `room` begins as the limits, and `best` as the weights to start from.
    """
    removed, weights = np.empty(2, np.int64), np.empty(len(best), np.int64)
    for subset in range(len(best)):
        weights[subset] = 0
        if best[subset]:
            _change(star_offsets, star_rules, room, weights, subset, best[subset])
    gain = record = 0
    for move in range(len(proposals)):
        subset, n_removed, allowed = proposals[move], 0, 1 + (chances[move] < risk)
        _change(star_offsets, star_rules, room, weights, subset, wide(1))
        is_legal = True
        for entry in range(star_offsets[subset], star_offsets[subset + 1]):
            rule = star_rules[entry]
            if room[rule] >= 0:
                continue
            victim, size = -1, offsets[rule + 1] - offsets[rule]
            for turn in range(size):
                other = members[offsets[rule] + (turn + move) % size]
                if other != subset and weights[other]:
                    victim = other
                    break
            if victim < 0 or n_removed == allowed:
                is_legal = False
                break
            _change(star_offsets, star_rules, room, weights, victim, wide(-1))
            removed[n_removed] = victim
            n_removed += 1
        if not is_legal:
            _change(star_offsets, star_rules, room, weights, subset, wide(-1))
            for turn in range(n_removed):
                _change(star_offsets, star_rules, room, weights, removed[turn], wide(1))
            continue
        gain += 1 - n_removed
        if gain > record:
            record = gain
            for index in range(len(best)):
                best[index] = weights[index]
            if gain >= goal:
                return
