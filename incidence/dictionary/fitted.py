"""Problem 5: the dictionary for given supports."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from drplan.least_squares import Fit, coefficients, fit
from drplan.least_squares.linearization import Floats
from incidence.dictionary.result import EXACT, Dictionary, as_rows, directions, own_stream
from incidence.dictionary.supports import Supports, one_pin_each, support_pattern
from incidence.dictionary.sweep import swept_atoms
from incidence.dictionary.uniqueness import loose_atoms
from incidence.errors import InputError, NoAnswerError
from incidence.model import System
from incidence.sparse import checks
from incidence.text import counted, listed, titled

if TYPE_CHECKING:
    from drplan.planning.blocks import Blocks

EXACT_IN_SINGLE_PRECISION = 1e-5
# By default, restarts end sooner where there is much data or each step factors a large matrix.
MIN_TRIES, MAX_TRIES, ENTRIES_FOR_RESTARTS = 2, 60, 3e5
MAX_ROUNDS = 10
MIN_STEPS, FLOPS_FOR_RESTARTS = 300, 3e10
# A plan is followed if no block has more unknowns, in a system of at most so many constraints.
MAX_BLOCK_UNKNOWNS, MAX_PLANNED_CONSTRAINTS = 12, 20_000
MAX_PLANNED_DIMENSION = 13
MAX_PLANNED_ERROR = 1e-7
MAX_PROBED_ATOMS = 60
PLAN_SECONDS = 10
# With more atoms, refining a plan's answer to meet the spare signals takes seconds.
MAX_UNSWEPT_ATOMS = 1000
# A start that is this close leaves only rounding errors to a descent.
SETTLED = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class FittedDictionary(Dictionary):
    """A dictionary on given supports.

    It is `exact` only if every signal is reproduced to the relative `tolerance`. Otherwise it is
    the best least-squares fit that `tries` descents found, and may be a local minimum.
    """

    tolerance: float
    method: str
    converged: bool
    tries: int

    @property
    def exact(self) -> bool:
        return self.residual <= self.tolerance

    @cached_property
    def loose_atoms(self) -> tuple[int, ...] | None:
        """The atoms that can move without changing the fit; None if that was not decided."""
        at_rest = self.converged or self.exact
        return loose_atoms(self.atoms, self.codes[self._inliers]) if at_rest else None

    @property
    def locally_unique(self) -> bool | None:
        """Whether no nearby dictionary gives the same approximations. A floating-point test."""
        return None if self.loose_atoms is None else not self.loose_atoms

    def __str__(self) -> str:
        if self.exact:
            quality = f"exact, by {self.method}; largest relative error {self.residual:.1e}"
        else:
            state = "which may be a local minimum" if self.converged else "which did not converge"
            quality = (
                f"NOT exact: the best of {counted(self.tries, 'descent')}, {state}\n"
                f"largest relative error {self.residual:.2g}, RMSE {self.rmse:.3g}"
            )
        unique = {True: "locally unique", None: "not decided"}.get(
            self.locally_unique,
            f"not locally unique; loose atoms: {listed(self.loose_atoms or ())}",
        )
        n_outliers = np.count_nonzero(~self._inliers)
        return titled(
            ("Dictionary", self._headline()),
            ("Outliers", counted(int(n_outliers), "signal") if n_outliers else None),
            ("Fit", quality),
            ("Uniqueness", unique),
        )


def exactness(X: ArrayLike, tolerance: float | None) -> float:
    """The relative error that counts as none, for data of this precision."""
    if tolerance is not None:
        return checks.size(tolerance, "tolerance", allow_zero=False)
    is_single = checks.precision(checks.as_rows(X, "signal")) is np.float32
    return EXACT_IN_SINGLE_PRECISION if is_single else EXACT


def codes_on(signals: Floats, pattern: Any, atoms: Floats) -> Any:
    """The least-squares codes on these supports, at any scale of the signals."""
    points, lengths = directions(signals)
    codes = coefficients(one_pin_each(pattern), points, atoms)
    codes.data *= np.repeat(lengths, np.diff(codes.indptr))
    return codes


def pinned(signals: Floats, pattern: Any) -> tuple[System, Floats]:
    """The system of the signals that constrain the atoms, and its pins, scaled into range."""
    lengths = directions(signals)[1]
    pins = signals / (lengths.max() or 1.0)
    kept = lengths > 1e-140 * lengths.max()
    system = System.from_codes(signals.shape[1], pattern[kept], pins=pins[kept])
    return system, np.empty((0, system.d)) if system.pins is None else system.pins


def _is_plainly_noisy(system: System, plan: "Blocks", tolerance: float, seed: int) -> bool:
    """Whether the first blocks with spare pins have no exact fit, where they are few.

    On noisy data `realize` would spend its time on naming the pins that disagree.
    """
    spare = np.flatnonzero(plan.redundant)
    if len(spare) == 0:
        return False
    edge = int(spare[plan.edge_block[spare].argmin()])
    needed = np.zeros(len(plan), np.bool_)
    needed[plan.block_of[system.hypergraph.members_of(edge)]] = True
    for block in range(plan.edge_block[edge], -1, -1):
        needed[plan.parents_of(block)] |= needed[block]
    part = system.subsystem(np.flatnonzero(needed[plan.block_of]).tolist())
    if part.n_vertices > MAX_PROBED_ATOMS:
        return False
    assert part.pins is not None
    points = directions(part.pins)[0]
    return not fit(part.hypergraph, points, tries=MAX_TRIES, tolerance=tolerance, seed=seed).exact


def _along_plan(system: System, tolerance: float, seed: int) -> tuple[Floats | None, bool]:
    """A realization block by block, if the blocks are small, and whether it is accurate."""
    if (
        system.d > MAX_PLANNED_DIMENSION
        or not system.n_unknowns <= system.n_constraints <= MAX_PLANNED_CONSTRAINTS
    ):
        return None, False
    from incidence.realization import realize
    from incidence.realization.plan_blocks import blocks

    plan = blocks(system, seed)
    largest = np.diff(plan.vertex_offsets).max(initial=0) * (system.d - 1)
    if len(plan.flexible_vertices) or largest > MAX_BLOCK_UNKNOWNS:
        return None, False
    if _is_plainly_noisy(system, plan, tolerance, seed):
        return None, False
    try:
        found = realize(
            system, seed=seed, tolerance=tolerance, exact=False, time_limit=PLAN_SECONDS
        )
    except NoAnswerError:
        return None, False
    return np.array(found.positions, float), found.error <= MAX_PLANNED_ERROR


def _search(
    system: System,
    pins: Floats,
    start: Floats | None,
    tries: int | None,
    tolerance: float,
    seed: int,
) -> tuple[Fit, int]:
    """The best fit, and the number of descents that it took."""
    graph = system.hypergraph
    options: dict[str, Any] = {"seed": own_stream(seed), "tolerance": tolerance}
    steps, rounds = np.inf, 1
    if tries is None:
        tries = int(np.clip(ENTRIES_FOR_RESTARTS / (pins.size + 1), MIN_TRIES, MAX_TRIES))
        steps, rounds = max(FLOPS_FOR_RESTARTS / system.n_unknowns**3, MIN_STEPS), MAX_ROUNDS
    # Pins of equal length lead to an exact fit sooner; their true lengths suit noise.
    points, positions, cost, spent = directions(pins)[0], start, np.inf, 0
    if start is not None:
        found = fit(graph, points, start, max_steps=0, tolerance=min(tolerance, SETTLED))
        if found.exact:
            return replace(found, converged=True), 1
    for _ in range(rounds):
        found = fit(graph, points, positions, tries=tries, total_steps=steps, rtol=1e-4, **options)
        spent += found.tries
        if found.exact:
            return found, spent
        # Errors in a few places only are a local minimum, which is worth more restarts.
        is_local = np.median(found.distances) < 1e-3 * found.residual
        if not (is_local and found.converged and found.cost < 0.99 * cost):
            break
        positions, cost = found.positions, found.cost
    starts = [found.positions] if start is None else [found.positions, start]
    fits = (fit(graph, pins, positions, **options) for positions in starts)
    return min(fits, key=lambda candidate: candidate.cost), spent


def fitted_dictionary(
    X: ArrayLike,
    supports: Supports,
    *,
    n_atoms: int | None = None,
    start: ArrayLike | None = None,
    tries: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> FittedDictionary:
    """Atoms such that each row of X lies in, or near, the span of its support.

    `supports` lists each signal's atom numbers, or is a matrix of codes whose zeros are kept.
    Without a `start`, a system of small blocks is solved along its DR-plan. Otherwise, or if that
    fails, ‖X − codes @ atoms‖² is minimized by up to `tries` descents, each O(s²d) a signal and
    step. `tolerance` is the relative error that counts as exact: 1e-9, or 1e-5 for float32.

    >>> from incidence.dictionary import balanced_supports, recovery_error, signals_on
    >>> atoms = np.random.default_rng(0).standard_normal((50, 20))
    >>> supports = balanced_supports(50, 70, 3)
    >>> found = fitted_dictionary(signals_on(atoms, supports), supports)
    >>> found.exact, found.locally_unique, bool(recovery_error(atoms, found.atoms).max() < 1e-10)
    (True, True, True)
    """
    signals, tolerance = as_rows(X), exactness(X, tolerance)
    first = None if start is None else as_rows(checks.signals_and_atoms(X, start)[1], "atom")
    if first is not None:
        if n_atoms not in (None, len(first)):
            raise InputError(f"the start has {counted(len(first), 'atom')}, not {n_atoms}")
        first, n_atoms = directions(first)[0], len(first)
    pattern = support_pattern(supports, n_atoms, len(signals))
    if pattern.shape[1] == 0:
        raise InputError("every support is empty, so there are no atoms to fit")
    system, pins = pinned(signals, pattern)
    if tries is not None:
        checks.whole_number(tries, "tries")

    planned = False
    if first is None and system.n_vertices > MAX_UNSWEPT_ATOMS:
        first = swept_atoms(directions(signals)[0], pattern, tolerance)
    if first is None:
        first, planned = _along_plan(system, tolerance, seed)
    found, tries = _search(system, pins, first, tries, tolerance, seed)
    return FittedDictionary(
        found.positions,
        codes_on(signals, pattern, found.positions),
        signals,
        tolerance,
        "plan" if planned and tries == 1 and found.exact else "least squares",
        found.converged,
        tries,
    )
