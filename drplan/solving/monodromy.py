"""All solutions of a shape for random complex parameters, by monodromy.

The frameworks of a shape form one irreducible variety, so loops lead from any solution to all.
There are two sets of parameters. A route joins them by straight lines, after turning each point of
the second by a random phase, and pairs their solutions. Three routes are kept and followed from
every solution. Fresh ones, the probes, look for what those three miss, and so do paths from new
random frameworks.
"""

import math
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from drplan.solving.budget import Budget
from drplan.solving.compare import facing, first_equal, signatures
from drplan.solving.lanes import WIDTH
from drplan.solving.local import trace_terms
from drplan.solving.shape import Complexes, Floats, Shape, gaussian
from drplan.solving.tracker import CAREFUL, track
from pebblegame.arrays import Ints, Mask

# From the weakest to the strongest.
Completeness = Literal["incomplete", "stopping rule", "trace test", "closed form", "linear"]

KEPT_ROUTES = 3
SAMPLES = 24
TRACE_TOLERANCE = 1e-10
MAX_STATE_ENTRIES = 60_000_000
MAX_UNKNOWNS = 400
_CACHED_ENTRIES = 20_000_000


@dataclass(frozen=True)
class StartSet:
    """Solutions for generic parameters, and how it is known that they are all."""

    parameters: Complexes
    states: Complexes
    completeness: Completeness


_solved: OrderedDict[tuple[Shape, int], StartSet] = OrderedDict()


def weakest(*kinds: Completeness) -> Completeness:
    """The least certain way of knowing."""
    return min(kinds, key=get_args(Completeness).index, default="linear")


def forget() -> None:
    """Drop the start sets that are kept for reuse."""
    _solved.clear()


def start_set(shape: Shape, seed: int, budget: Budget, most: float = math.inf) -> StartSet:
    """The shape's start set. A complete one is kept, so each shape is solved once for a seed."""
    if (found := _solved.get((shape, seed))) is None:
        found = solve_shape(shape, np.random.default_rng([seed, 1]), budget, most)
        if found.completeness != "incomplete":
            if len(_solved) % 64 == 63 or found.states.size > _CACHED_ENTRIES // 64:
                while sum(s.states.size + 1000 for s in _solved.values()) > _CACHED_ENTRIES:
                    _solved.popitem(last=False)
            _solved[shape, seed] = found
    return found


def probes_needed(n_solutions: int) -> int:
    """How many fresh routes must find nothing new before the stopping rule ends the search.

    A route that mixes well maps n solutions, out of more, to the n known at the other end with
    probability at most 1/(n + 1).
    """
    return max(3, math.ceil(24 / math.log2(n_solutions + 1)))


def solve_shape(
    shape: Shape,
    rng: np.random.Generator,
    budget: Budget,
    most: float = math.inf,
    use_trace: bool = True,
) -> StartSet:
    """Search until completeness is known, the budget is spent, or `most` solutions are passed.

    It takes about three paths for each solution under the trace test, and six or more without.
    """
    graph = _Graph(shape, rng)
    trace = _Trace(shape, graph.parameters[0], rng)
    tested = len(shape.hyperplane_constraints) * use_trace
    most = min(most, MAX_STATE_ENTRIES // shape.layout.n_state)
    completeness: Completeness = "incomplete"
    graph.sample(WIDTH, budget)
    while not budget.spent and len(graph.states[0]) <= most and not graph.is_failing:
        n_new = graph.advance(budget)
        found = len(graph.states[0])
        budget.progress(found, None)
        exhausted = graph.fruitless >= found * probes_needed(found)
        if exhausted and graph.finds_more(budget):
            continue
        # Where some constraints cannot be tested, a part of the solutions may pass for the others.
        ready = exhausted or (tested == len(shape.constraints) and 8 * n_new < found)
        if tested and ready and trace.passes(graph.states[0]):
            completeness = "trace test"
            break
        if exhausted and not (tested and trace.refutes):
            completeness = "stopping rule"
            break
        if graph.fruitless >= 4 * found * probes_needed(found):
            break
    return StartSet(graph.parameters[0], graph.states[0], completeness)


class _Trace:
    """The trace test on a growing list of solutions."""

    def __init__(self, shape: Shape, parameters: Complexes, rng: np.random.Generator) -> None:
        self.shape, self.parameters, self.directions = shape, parameters, gaussian(rng, 2, shape.d)
        self.terms = np.empty((0, len(shape.hyperplane_constraints)), complex)
        self.passed = self.refutes = False

    def passes(self, states: Complexes) -> bool:
        """Whether every sum vanishes, and would not with any one of these solutions left out."""
        if len(new := states[len(self.terms) :]):
            terms = trace_terms(self.shape, new, self.parameters, self.directions)
            self.terms = np.vstack([self.terms, terms])
            sizes = np.abs(self.terms)
            allowed = TRACE_TOLERANCE * (sizes.sum(axis=0) + 1)
            excess = (np.abs(self.terms.sum(axis=0)) / allowed).max()
            self.passed = bool(excess < 1 and (sizes > 2 * allowed).any(axis=1).all())
            self.refutes = bool(excess > 1e4)
        return self.passed


@dataclass
class _Route:
    """Phases for the second set's points, and at each end the solutions already paired."""

    phases: Complexes
    paired: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))
    cursors: list[int] = field(default_factory=lambda: [0, 0])

    def take(self, counts: list[int], room: int) -> tuple[int, list[int]]:
        """An end, and at most `room` of its unpaired solutions."""
        side = int(counts[1] - len(self.paired[1]) > counts[0] - len(self.paired[0]))
        taken: list[int] = []
        while len(taken) < room and self.cursors[side] < counts[side]:
            if self.cursors[side] not in self.paired[side]:
                taken.append(self.cursors[side])
            self.cursors[side] += 1
        self.paired[side].update(taken)
        return side, taken


class _Graph:
    """The solutions known at both ends, and the routes."""

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.shape, self.rng = shape, rng
        states, (parameters,) = shape.random_frameworks(rng, 1)
        self.parameters = parameters, facing(gaussian(rng, *parameters.shape), parameters)
        self.states = [states, states[:0]]
        self.keys = [signatures(shape.positions(states)) for states in self.states]
        self.routes: list[_Route] = []
        self.fruitless = 0  # paths on probes since the last new solution
        self.failure_excess = 0

    @property
    def is_failing(self) -> bool:
        return self.failure_excess > 100

    def advance(self, budget: Budget) -> int:
        """Follow one batch of paths. Returns the number of new solutions."""
        routes, sides, sources = self._batch()
        arrivals, arrived = self._follow(routes, sides, sources, budget)
        n_new = 0
        for side in 0, 1:
            chosen = arrived & (sides != side)
            if chosen.any():
                n_new -= len(self.states[side])
                numbers = self._insert(side, arrivals[chosen])
                n_new += len(self.states[side])
                for route, number in zip(routes[chosen].tolist(), numbers.tolist(), strict=True):
                    if route < len(self.routes):
                        self.routes[route].paired[side].add(number)
        if not n_new:
            self.fruitless += int((arrived & (routes >= KEPT_ROUTES)).sum())
        return n_new

    def finds_more(self, budget: Budget) -> bool:
        """False once SAMPLES random frameworks have all led to known solutions."""
        known, wanted = len(self.states[0]), SAMPLES
        while wanted > 0 and len(self.states[0]) == known and not budget.spent:
            wanted -= self.sample(max(wanted, WIDTH), budget)
            if self.is_failing:
                break
        return wanted > 0 or len(self.states[0]) > known

    def sample(self, count: int, budget: Budget) -> int:
        """Bring new random frameworks to the first parameters. Returns how many arrived.

        Loops alone can be blind. On a long cycle they almost never exchange the two solutions,
        while a random framework is either one with equal chance.
        """
        states, parameters = self.shape.random_frameworks(self.rng, count)
        table, origins = np.vstack([parameters, [self.parameters[0]]]), np.arange(count)
        states, arrived = self._track(states, table, origins, np.full(count, count), budget)
        self._insert(0, states[arrived])
        return int(arrived.sum())

    def _batch(self) -> Ints:
        """Rows of routes, ends and solutions: kept routes first, and probes to fill the lanes."""
        counts = [len(states) for states in self.states]
        room, jobs, index = max(WIDTH, counts[0] // 4), list[tuple[int, int, int]](), 0
        if self.fruitless:
            room = max(room, min(self.fruitless, 4 * WIDTH))
        room += -room % WIDTH
        while len(jobs) < room and (index < KEPT_ROUTES or len(jobs) < WIDTH or self.fruitless):
            if index == len(self.routes):
                # Small turns make short paths, but mix the solutions less.
                spread = min(index * 0.6, 1)
                turns = self.rng.uniform(-0.5, 0.5, self.shape.n_parameters) * spread
                self.routes.append(_Route(np.exp(2j * np.pi * turns)))
            side, taken = self.routes[index].take(counts, room - len(jobs))
            jobs += [(index, side, source) for source in taken]
            index += 1
        return np.array(jobs).T.copy()

    def _follow(
        self, routes: Ints, sides: Ints, sources: Ints, budget: Budget
    ) -> tuple[Complexes, Mask]:
        """The ends of the paths, and which of them are regular solutions."""
        shape, back = self.shape, sides == 1
        phases = np.ones((len(self.routes), shape.n_free + shape.n_parameters), complex)
        phases[:, shape.n_free :] = [route.phases for route in self.routes]
        table = np.vstack(
            [phases[:, shape.n_free :, None] * self.parameters[1], [self.parameters[0]]]
        )
        # Turning a point turns its coefficients the other way.
        turns, base = phases[:, shape.layout.points][routes], shape.n_free * shape.d
        starts = np.empty((len(routes), shape.layout.n_state), complex)
        starts[~back], starts[back] = self.states[0][sources[~back]], self.states[1][sources[back]]
        starts[back, base:] /= turns[back]
        home = len(self.routes)
        origins, targets = np.where(back, routes, home), np.where(back, home, routes)
        states, arrived = self._track(starts, table, origins, targets, budget)
        states[~back, base:] *= turns[~back]
        return states, arrived

    def _track(
        self, starts: Complexes, table: Complexes, origins: Ints, targets: Ints, budget: Budget
    ) -> tuple[Complexes, Mask]:
        """Track, and again with care where that fails. A failed path counts as no evidence."""
        states, _, conditions = track(self.shape, starts, table, origins, targets, budget)
        if (failed := ~self._regular(states, conditions)).any():
            states[failed], _, conditions[failed] = track(
                self.shape, starts[failed], table, origins[failed], targets[failed], budget, CAREFUL
            )
            failed = ~self._regular(states, conditions)
        self.failure_excess += 2 * int(failed.sum()) - len(failed)
        return states, ~failed

    def _regular(self, states: Complexes, conditions: Floats) -> Mask:
        # A path that jumps may land on a degenerate solution, which is on another component.
        return (conditions < 1e8) & (self.shape.margins(states) > 1e-9)

    def _insert(self, side: int, states: Complexes) -> Ints:
        """Add those that are new at this end, and return the numbers of all."""
        known = len(self.states[side])
        keys = np.vstack([self.keys[side], signatures(self.shape.positions(states))])
        first = first_equal(keys)
        kept = first == np.arange(len(keys))
        kept[:known] = True
        if kept[known:].any():
            self.fruitless = 0
            del self.routes[KEPT_ROUTES:]
        self.keys[side] = keys[kept]
        self.states[side] = np.vstack([self.states[side], states[kept[known:]]])
        numbers: Ints = (np.cumsum(kept) - 1)[first[known:]]
        return numbers
