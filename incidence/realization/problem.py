"""A system made ready for solving, and the checks that every realization passes."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from drplan.least_squares import Fit, coefficients, fit
from drplan.solving.averaging import averaged
from drplan.solving.budget import Budget, BudgetSpentError
from drplan.solving.compare import separations
from drplan.solving.linear import MIN_MARGIN, measure
from drplan.solving.monodromy import MAX_UNKNOWNS
from drplan.solving.options import SMALL_UNKNOWNS
from drplan.solving.shape import Complexes, Floats, unit
from drplan.solving.solver import DISTURBANCE, ILL_CONDITIONED, SHADOWS, SPARE_SHADOWS, Solver
from drplan.solving.stages import Constraints, Stages, pin_constraints
from incidence.errors import InputError, LimitError
from incidence.model import System
from incidence.model.extent import is_raised
from incidence.model.points import (
    MAX_DIGITS,
    Points,
    digits_of,
    kind_of,
    unit_rows,
)
from incidence.realization.frame import Frame
from incidence.realization.plan_blocks import blocks
from incidence.realization.results import Pin, Realization
from incidence.rigidity.rank import generic_rank
from pebblegame.arrays import Ints, Mask
from pebblegame.hypergraph import Hypergraph

# A larger residual is more than the rounding of doubles.
MET = 1e-12
# Pins that are missed by less may merely be rounded.
ROUNDED = 1e-3
# So many spare rows are not nearly met by chance.
MANY_SPARE = 50
PUSH = 1e-4
# Up to this many vertices, random starts are as good as one among the pins.
FEW_VERTICES = 10
MAX_COORDINATES, MAX_DIMENSION = 20_000_000, 512


def require_dense(unknowns: int, purpose: str = "listing or counting realizations") -> None:
    """Refuse a block that is too large for dense linear algebra."""
    if unknowns > MAX_UNKNOWNS:
        raise LimitError(
            f"a block has {unknowns:,} unknowns; {purpose} is limited to blocks of {MAX_UNKNOWNS}"
        )


class Problem:
    """All work is done in the coordinates of `frame`."""

    def __init__(
        self, system: System, seed: int, budget: Budget, tolerance: float, digits: int | None
    ) -> None:
        if system.pins is None and system.n_edges:
            raise InputError(
                "the system has no pins: give them in JSON, or use --random-pins or --count "
                "(in Python, random_framework or count_realizations)"
            )
        if not 1e-14 <= tolerance <= 0.1:
            raise InputError(f"the tolerance must be between 1e-14 and 0.1, not {tolerance}")
        if digits is not None and not 1 <= digits <= MAX_DIGITS:
            raise InputError(f"digits must be from 1 to {MAX_DIGITS:,}, not {digits}")
        if system.n_vertices * system.d > MAX_COORDINATES or system.d > MAX_DIMENSION:
            raise LimitError(
                f"solving is limited to d = {MAX_DIMENSION} and {MAX_COORDINATES:,} coordinates"
            )
        self.system = system if system.pins is not None else system.with_pins([])
        assert self.system.pins is not None
        self.given, self.seed, self.budget = self.system.pins, seed, budget
        self.tolerance, self.digits = tolerance, digits
        self.is_coarse = is_raised(tolerance)
        pins = unit_rows(self.given)
        self.is_real = pins.dtype.kind == "f"
        self.frame = Frame(self.system, pins, tolerance)
        self.stages = Stages.of(blocks(system, seed), system.d)
        self.is_rigid = len(self.stages.vertices) == system.n_vertices
        self.shadowed, self.disturbance = self._with_shadows(pins)
        self.pins = self.shadowed[0]
        self.solver = self.solver_for(self.stages, tolerance)
        self.closest: Fit | None = None  # of the fits to all pins that are clearly nondegenerate

    def solver_for(self, stages: Stages, tolerance: float) -> Solver:
        is_rounded = self.is_coarse or (self.is_overconstrained and self.given.dtype != object)
        errors = tolerance, self.disturbance, is_rounded
        return Solver(stages, self.shadowed, self.seed, self.budget, *errors)

    def _with_shadows(self, pins: Points) -> tuple[Points, float]:
        """The user's unit pins in the coordinates here, then disturbed copies; and by how much."""
        # Rounding is relative to each given coordinate, and to the length in the arithmetic here.
        count = SPARE_SHADOWS if self.is_overconstrained or self.is_coarse else SHADOWS
        noise = np.random.default_rng([self.seed, 3]).uniform(-1, 1, (2, 1 + count, *pins.shape))
        noise[:, 0] = 0
        shadowed = self.frame.inward(pins * (1 + DISTURBANCE * noise[0])) + DISTURBANCE * noise[1]
        if not (self.is_overconstrained or self.is_coarse):
            return shadowed, DISTURBANCE
        # These also stand for pins that are off by the tolerance, which is alike in all directions.
        seen = shadowed @ self.frame.yardstick
        sizes = np.linalg.norm(seen[0], axis=-1, keepdims=True)
        disturbance = max(DISTURBANCE, float(np.abs((seen - seen[0]) / sizes).max()) / 2)
        moves = disturbance * sizes * noise[0] @ np.linalg.inv(self.frame.yardstick)
        return shadowed[0] + moves + DISTURBANCE * noise[1], disturbance

    @cached_property
    def rank(self) -> int:
        return (
            self.system.n_unknowns if self.is_rigid else generic_rank(self.system, self.seed).rank
        )

    @property
    def dof(self) -> int:
        return self.system.n_unknowns - self.rank

    @property
    def redundancy(self) -> int:
        return self.system.n_constraints - self.rank

    @property
    def is_overconstrained(self) -> bool:
        return self.redundancy > 0

    @property
    def is_like_measurements(self) -> bool:
        """Whether there are spare affine pins, which are then likely to lie between vertices."""
        is_affine = self.frame.least_finite < np.inf
        return is_affine and self.is_overconstrained and self.system.n_vertices > FEW_VERTICES

    @property
    def may_hide_family(self) -> bool:
        """Whether least squares with spare pins, which cannot see a family, may have been used."""
        is_regular = self.solver.is_exhaustive and self.stages.largest_nonlinear() <= SMALL_UNKNOWNS
        return self.is_rigid and self.is_overconstrained and not is_regular

    @cached_property
    def constraints(self) -> Constraints:
        """One for each pin."""
        if self.is_rigid and not self.is_overconstrained:
            return self.stages.constraints
        return pin_constraints(self.system.hypergraph, np.arange(self.system.n_edges))

    def distances(self, positions: Points) -> tuple[Floats, Mask]:
        """For each (n, d) array: the distance of every pin, and whether it is nondegenerate."""
        arrays, chosen = np.ascontiguousarray(positions, complex), range(len(self.pins))
        known = self.solver.known[:1]
        distances, margins = measure(self.constraints, chosen, arrays, known)
        sound = margins >= MIN_MARGIN
        if (is_off := sound & (distances.max(axis=1, initial=0.0) > MET)).any():
            seen = (unit(points @ self.frame.yardstick) for points in (arrays[is_off], known))
            distances[is_off] = measure(self.constraints, chosen, *seen)[0]
        return distances, sound

    def check(self, positions: Points) -> tuple[Floats, Mask]:
        """For each (n, d) array: its residual, and whether it is a realization."""
        distances, sound = self.distances(positions)
        residuals = distances.max(axis=1, initial=0.0)
        return residuals, sound & (residuals <= self.tolerance)

    def errors(self, branches: Complexes) -> Floats:
        """For each branch, the largest sine from a vertex to its shadow, in the user's figure."""
        with np.errstate(invalid="ignore"):
            seen = self.frame.in_figure(branches)
            sines = separations(seen[:, 1:], seen[:, :1])
        errors: Floats = np.fmin(sines.max(axis=(1, 2), initial=0.0), 1.0)
        return errors

    def without(self, pins: Ints | None) -> tuple[Hypergraph, Floats]:
        """The hypergraph and its pins, but for those with these numbers."""
        graph = self.system.hypergraph
        if pins is None:
            return graph, self.pins
        edges = self.system.pin_offsets.searchsorted(pins, "right") - 1
        weights = graph.weights - np.bincount(edges, minlength=graph.n_edges)
        return graph.with_weights(weights), np.delete(self.pins, pins, axis=0)

    def refit(
        self,
        start: Floats | None,
        tries: int = 1,
        fixed: Mask | None = None,
        without: Ints | None = None,
    ) -> Fit:
        """Least squares on the whole system, but for the pins numbered in `without`."""
        graph, pins = self.without(without)
        independent = not self.is_overconstrained
        is_guided = start is not None and bool(start.any(axis=1).all())
        tolerance, min_independence = self.solver.fit_limits(is_guided, independent)
        found = fit(
            graph,
            pins,
            start,
            fixed=fixed,
            tries=tries,
            seed=self.solver.rng,
            tolerance=tolerance,
            min_independence=min_independence,
            independent=independent,
            on_step=self.budget.check,
        )
        if found.residual > MET:
            found = self._judged(found, graph, pins, fixed, tolerance, min_independence)
        is_whole = without is None and found.independence > 10 * found.residual
        if is_whole and (self.closest is None or found.cost < self.closest.cost):
            self.closest = found
        return found

    def _judged(
        self,
        found: Fit,
        graph: Hypergraph,
        pins: Floats,
        fixed: Mask | None,
        tolerance: float,
        min_independence: float,
    ) -> Fit:
        """Go on with a near miss in the coordinates in which the tolerance is measured."""
        frame = self.frame.yardstick
        gain = np.linalg.cond(frame)
        if gain < 1 + 1e-9 or found.cost > len(pins) * (gain * max(tolerance, ROUNDED)) ** 2:
            return found
        start = found.positions @ frame
        seen = fit(graph, unit(pins @ frame), start, fixed=fixed, on_step=self.budget.check)
        here = fit(graph, pins, seen.positions @ np.linalg.inv(frame), max_steps=0)
        exact = seen.residual <= tolerance and here.independence >= min_independence
        return replace(seen, positions=here.positions, independence=here.independence, exact=exact)

    def steadied(self, positions: Floats) -> Floats:
        """A start for a fit: these positions or, if the spare pins lead to better ones, those."""
        positions = np.nan_to_num(positions)
        if not (self.is_rigid and self.is_overconstrained):
            return positions
        distances, sound = self.distances(positions[None])
        if sound[0] and distances.max() < ILL_CONDITIONED:
            return positions
        starts = np.stack([positions, averaged(self.solver, positions)])
        distances, sound = self.distances(starts)
        best: Floats = starts[np.argmin((distances**2).mean(axis=1) + ~sound)]
        return best

    def fit_error(self, positions: Floats) -> float:
        """The error of a least-squares solution, from further fits to disturbed pins.

        What the fit's own residual could hide counts as well. If spare pins are missed, all may be
        off by the tolerance: a few spare pins show little of that in the residual. It is 1 if
        there is no time to tell.
        """
        graph, residual = self.system.hypergraph, self.check(positions[None])[0][0]
        # A disturbance far below the residual would not change the cost, and so move nothing.
        gain = max(1e-9, 0.1 * residual, self.disturbance) / self.disturbance
        is_off = self.is_overconstrained and residual > MET
        # Missed pins hold a fit between two solutions that have merged, however loose it is there.
        met = coefficients(graph, self.pins, positions) @ positions if is_off else self.pins
        # Two random moves both miss the weakest direction once in some thousands of fits.
        shadows = self.shadowed if is_off else self.shadowed[:2]
        noise, slope = max(self.tolerance if is_off else residual, self.disturbance), 0.0
        with suppress(BudgetSpentError):
            for pins in met + gain * (shadows[1:] - self.pins):
                slope = max(slope, self._moved(pins, positions)[0] / gain / self.disturbance)
                if slope * noise >= 1:
                    return 1.0
            if self.is_rigid and self.is_overconstrained:
                # Disturbed pins move no fit along a family, but a push does, and it stays there.
                distance, missed = self._moved(met, positions, PUSH)
                if missed < 100 * DISTURBANCE and distance > min(1e-10 * slope, PUSH / 100):
                    return 1.0
            return float(slope * noise)
        return 1.0

    def _moved(self, pins: Floats, positions: Floats, push: float = 0.0) -> tuple[float, float]:
        """How far from these positions a fit ends, after a random push, and its residual."""
        start = positions + np.random.default_rng([self.seed, 4]).normal(0, push, positions.shape)
        other = fit(self.system.hypergraph, pins, start, max_steps=30, on_step=self.budget.check)
        return float(self.errors(np.stack([positions, other.positions])[None])[0]), other.residual

    def conclude(self, is_empty: bool) -> bool:
        """Whether the finished search leaves no doubt.

        What is degenerate in doubles need not be so for pins that are more precise.
        """
        events, kind = self.solver.events, kind_of(self.given)
        if events["degenerate"] and kind in ("exact", "multiprecision"):
            from drplan.solving.exact import forces_dependence

            if kind != "exact" or not forces_dependence(self.solver, self.given):
                events["seemingly degenerate"] = events.pop("degenerate")
        if is_empty and self.solver.is_rounded and self.frame.is_flat():
            # What was spread out across such a figure may be nothing but rounding.
            events["undecided"] += self.solver.n_refused
        return self.solver.is_exhaustive

    def refined_error(self, error: float) -> float:
        """The error after refinement: rational pins have no rounding, and long ones less."""
        floor = 10.0 ** -min(self.digits or 16, 300)
        if (kind := kind_of(self.given)) == "multiprecision":
            error *= 10.0 ** -min(digits_of(self.given) - 16, 300)
        return floor if kind == "exact" else max(error, floor)

    def named(self, pins: Ints) -> tuple[Pin, ...]:
        """The pins with these numbers, in the user's labels."""
        offsets, graph = self.system.pin_offsets, self.system.hypergraph
        edges = offsets.searchsorted(pins, "right") - 1
        return tuple(map(Pin, map(graph.edge, edges), (pins - offsets[edges]).tolist()))

    def coarseness(self, residual: float) -> float:
        """The factor on an error: pins that are met are still no better than the user has said."""
        return self.tolerance / self.disturbance if self.is_coarse and residual <= MET else 1.0

    def realization(self, coordinates: Points, error: float, **findings: Any) -> Realization:
        system = self.system
        placed = System.from_parts(
            system.d, system.hypergraph, system.pins, coordinates, system.metadata
        )
        if not (self.digits or findings.get("certified")):
            error = min(error * self.coarseness(findings["residual"]), 1.0)
        if error > ILL_CONDITIONED:
            findings["notes"] = (
                *findings.get("notes", ()),
                "These positions meet the pins, but the pins fix them only to the estimated error.",
            )
        return Realization(placed, error=error, **findings)
