"""From a start set to given parameters, with every path accounted for."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from drplan.solving.budget import Budget
from drplan.solving.compare import dephased, distinct, facing, first_equal, signatures
from drplan.solving.equations import in_chart, jacobian, residuals
from drplan.solving.linear import MIN_MARGIN
from drplan.solving.monodromy import StartSet
from drplan.solving.shape import Complexes, Floats, Shape, unit
from drplan.solving.tracker import CAREFUL, Ends, track
from pebblegame.arrays import Ints, Mask

# What can happen to a branch of the solutions, other than a regular realization.
Event = Literal[
    "degenerate",  # the vertices of a hyperedge are dependent
    "seemingly degenerate",  # in doubles, while the pins are more precise
    "nearly degenerate",  # too nearly to tell in double precision
    "singular degenerate",  # dependent, at a point through which a family may pass
    "nearly real",  # complex, but perhaps only through the pins' errors
    "multiple",  # an isolated realization at which paths meet
    "family",  # a realization that is not isolated
    "lost",  # a path that failed at every precision
    "loose",  # errors of the size of the tolerance could move it anywhere
    "undecided",  # too ill-conditioned to tell whether it meets all pins
    "unfinished",  # the budget was spent
]

Outcome = Event | Literal["regular"]

MAX_CONDITION = 1e7
CLEARLY_DEGENERATE = 1e-12
ROUTES = 3
_ENDGAME = 1e-5
# A solution of multiplicity m is known to about the m-th root of the precision.
_SINGULAR_ERROR = 1e-4


class Fibres(NamedTuple):
    """Isolated solutions: the target that each belongs to, and its free points."""

    owners: Ints
    positions: Complexes


def count_degenerate(margins: Floats, events: Counter[Event]) -> Mask:
    """Which margins are sound. The others are recorded."""
    sound = margins >= MIN_MARGIN
    if not sound.all():
        clear = int((margins < CLEARLY_DEGENERATE).sum())
        events.update({"degenerate": clear, "nearly degenerate": int((~sound).sum()) - clear})
    return sound


def transport(
    shape: Shape,
    start: StartSet,
    targets: Complexes,
    rng: np.random.Generator,
    budget: Budget,
    events: Counter[Event],
    routes: int = ROUTES,
) -> Fibres:
    """The solutions for each set of parameters in `targets`, by one path from each start.

    The start is random and complex, so the paths are clear of singular parameters. A target at
    which some path has no regular end of its own gets closer attention, and then new routes.
    """
    n = len(start.states)
    turned = facing(targets, start.parameters)
    if routes < ROUTES:
        turned *= np.exp(2j * np.pi * rng.random((*targets.shape[:2], 1)))
    table = np.concatenate([turned, start.parameters[None]])
    owners = np.arange(len(targets)).repeat(n)
    starts = np.tile(start.states, (len(targets), 1))
    ends = track(shape, starts, table, np.full_like(owners, len(targets)), owners, budget)
    troubled = _troubled(shape, ends, owners)
    if not troubled.any():
        sound = count_degenerate(shape.margins(ends.states), events)
        return Fibres(owners[sound], shape.positions(ends.states[sound]))
    plain = ~np.isin(owners, owners[troubled])
    plain[plain] = count_degenerate(shape.margins(ends.states[plain]), events)
    found = [Fibres(owners[plain], shape.positions(ends.states[plain]))]
    for owner in np.unique(owners[troubled]).tolist():
        own, seen = Ends(*(array[owners == owner] for array in ends)), Counter[Event]()
        positions = _mend(shape, start, turned[owner], own, budget, seen)
        # Paths that head for a family stall on every route, and the list is incomplete anyway.
        in_family = seen["family"] or seen["singular degenerate"]
        if seen["lost"] and not in_family and routes > 1 and not budget.spent:
            seen.clear()
            again = transport(shape, start, targets[owner, None], rng, budget, seen, routes - 1)
            if seen["lost"] or seen["unfinished"]:
                positions = np.concatenate([again.positions, positions])
                positions = positions[distinct(positions, _SINGULAR_ERROR)]
            else:
                positions = again.positions
        events.update(seen)
        found.append(Fibres(np.full(len(positions), owner), positions))
    return Fibres(*map(np.concatenate, zip(*found, strict=True)))


def _troubled(shape: Shape, ends: Ends, owners: Ints) -> Mask:
    """Which paths have no regular end, or share theirs: then one of them has jumped."""
    troubled = ~(ends.conditions < MAX_CONDITION)
    keys = signatures(shape.positions(ends.states))
    keys[:, 0] += 2 * shape.n_free * owners
    # Degenerate ends can differ in b alone.
    keys[:, 1] += np.abs(ends.states[:, shape.n_free * shape.d :]) @ shape.layout.slots
    keys[troubled] = np.nan
    first = first_equal(keys)
    return troubled | (np.bincount(first, minlength=len(first))[first] > 1)


def _mend(
    shape: Shape,
    start: StartSet,
    target: Complexes,
    ends: Ends,
    budget: Budget,
    events: Counter[Event],
) -> Complexes:
    """The solutions for one target: careful steps first, then more digits, then an endgame."""
    same = np.zeros(len(ends.times), np.int64)
    table = np.stack([start.parameters, target])
    for contraction in CAREFUL, CAREFUL / 30:
        again = _troubled(shape, ends, same)
        if contraction < CAREFUL:
            again &= (ends.times < 1 - _ENDGAME) | (ends.conditions < MAX_CONDITION)
        zero = same[again]
        retried = track(shape, start.states[again], table, zero, zero + 1, budget, contraction)
        for array, values in zip(ends, retried, strict=True):
            array[again] = values
    regular = ends.conditions < MAX_CONDITION
    multiple = []
    for path in np.flatnonzero(~regular):
        outcome = _finish(
            shape, start.parameters, target, ends.states[path], ends.times[path], budget
        )
        if outcome == "regular":
            regular[path] = True
            continue
        events[outcome] += 1
        if outcome == "multiple":
            multiple.append(path)
    sound = count_degenerate(shape.margins(ends.states[regular]), events)
    positions = unit(shape.positions(ends.states[regular][sound]))
    positions = positions[distinct(positions)]
    events["lost"] += int(sound.sum()) - len(positions)
    if multiple:
        merged = _merged(unit(shape.positions(ends.states[multiple])))
        positions = np.concatenate([positions, merged])
    return positions.take(distinct(positions), axis=0)


def _finish(
    shape: Shape,
    origin: Complexes,
    target: Complexes,
    state: Complexes,
    time: float,
    budget: Budget,
) -> Outcome:
    """Take a path that stalled at this time to its end, in place."""
    outcome: Outcome = "lost"
    if time >= 1 - _ENDGAME and not budget.spent:
        outcome, end = _settle(shape, state, target)
    if outcome == "lost" and not budget.spent:
        from drplan.solving.precise_path import follow

        if (near := follow(shape, state, time, origin, target, budget)) is not None:
            outcome, end = _settle(shape, near, target)
    if outcome == "lost":
        return "unfinished" if budget.spent else "lost"
    state[:] = end
    return outcome


def _merged(positions: Complexes) -> Complexes:
    """One solution for each cluster of singular ends; real, where it is so within its error."""
    positions = dephased(positions[distinct(positions, _SINGULAR_ERROR)])
    real = np.abs(positions.imag).max(axis=(1, 2)) < _SINGULAR_ERROR
    positions[real] = unit(positions[real].real)
    return positions


def _settle(shape: Shape, state: Complexes, target: Complexes) -> tuple[Outcome, Complexes]:
    """What lies at the end that this state is near, and its state."""
    state, moving = in_chart(shape, state)
    if not _project(shape, state, target, moving, np.zeros(len(moving))):
        return "lost", state
    _, values, axes = np.linalg.svd(jacobian(shape, state, target)[:, moving])
    tangent = axes[-1]
    if values[-1] > 10 / MAX_CONDITION:
        return "regular", state
    # A family of solutions meets a hyperplane across its tangent; an isolated one does not.
    for distance in 0.05, 0.01:
        moved = state.copy()
        moved[moving] += distance * tangent.conj()
        if _project(shape, moved, target, moving, tangent):
            degenerate = max(shape.margins(moved), shape.margins(state)) < _SINGULAR_ERROR
            return "singular degenerate" if degenerate else "family", state
    if shape.margins(state) < _SINGULAR_ERROR:
        return "degenerate" if shape.margins(state) < 1e-6 else "nearly degenerate", state
    return "multiple", state


def _project(
    shape: Shape, state: Complexes, target: Complexes, moving: Ints, held: Complexes | Floats
) -> bool:
    """Gauss–Newton in place, normal to `held`. Returns whether it reached a solution."""
    least, stale = np.inf, 0
    for _ in range(80):
        values = residuals(shape, state, target)
        size = np.abs(values).max()
        least, stale = (size, 0) if size < 0.9 * least else (least, stale + 1)
        if size < 1e-15 or not size < 1e3 or (stale > 5 and size < 1e-13) or stale > 8:
            break
        matrix = np.vstack([jacobian(shape, state, target)[:, moving], held])
        state[moving] -= np.linalg.lstsq(matrix, np.append(values, 0), rcond=1e-10)[0]
    return bool(size < 1e-13)
