"""Why a system is not minimally rigid, and what to do about it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.dependence import DependentSet, dependent_pins, is_crowded
from incidence.rigidity.generic import pebble_orientation
from incidence.rigidity.obstructions import Obstruction, find_obstruction
from incidence.rigidity.pins import pins_json
from incidence.rigidity.rank import FixedPart, Rank, certainty, fixed_part
from incidence.rigidity.repairs import Repair, repair
from incidence.rigidity.theorem import count_orientation
from incidence.rigidity.verdict import Verdict
from incidence.text import Report, counted, edge_text, titled
from pebblegame.maps import overload


@dataclass(frozen=True)
class Explanation(Report):
    """The reasons behind a verdict.

    `rigid_part` holds the vertices that no flex moves, and `moving` the others; `error_bound`
    bounds the probability that this split is wrong, and is 0 for a proof. `dependent` is a
    minimal dependent set of pins, or None, and `cause` says in words why it is dependent.
    Where no count shows that, `obstruction` is the named geometric reason, if one is known.
    """

    rigid_part: tuple[Hashable, ...]
    moving: tuple[Hashable, ...]
    error_bound: float
    dependent: DependentSet | None
    cause: str | None
    obstruction: Obstruction | None
    repair: Repair

    def to_json(self) -> dict[str, Any]:
        dependent = self.dependent and {
            "pins": pins_json(self.dependent.pins),
            "constraints": self.dependent.system.n_constraints,
            "rank": self.dependent.rank,
            "by_counts": self.dependent.by_counts,
            "error_bound": self.dependent.error_bound,
            "cause": self.cause and self.cause.replace("\n", " "),
            "obstruction": self.obstruction and self.obstruction.to_json(),
        }
        return {
            "rigid_part": list(self.rigid_part),
            "moving": list(self.moving),
            "error_bound": self.error_bound,
            "dependent": dependent,
            "repair": self.repair.to_json(),
        }

    def __str__(self) -> str:
        rigid_part = _vertices(self.rigid_part) if self.moving else "all vertices"
        return titled(
            ("Rigid part", f"{rigid_part} ({certainty(self.error_bound)})"),
            ("Can move", _vertices(self.moving)),
            ("Dependent", self.dependent or "none"),
            ("Cause", self.cause),
            ("Repair", self.repair),
        )


def _vertices(labels: tuple[Hashable, ...]) -> str:
    """In braces, so that the vertex 3 is not read as three vertices."""
    return edge_text(labels) if labels else "none"


def explain(system: System | Framework | Verdict, seed: int = 0) -> Explanation:
    """Find what moves, a minimal dependent set of pins with its cause, and a repair.

    Given the verdict of `check`, it does not find that rank again where it can do without.

    >>> explanation = explain(System(3, [(0, 1), (0, 2), (0, 3)], weights=2))
    >>> explanation.rigid_part, explanation.moving
    ((0,), (1, 2, 3))
    """
    verdict = system if isinstance(system, Verdict) else None
    system = system.system if isinstance(system, Verdict) else as_system(system)
    if verdict is not None and verdict.rigid:
        part = FixedPart(np.ones(system.n_vertices, np.bool_), 0.0, Rank(verdict.rank, 0.0))
    else:
        part = fixed_part(system, seed)
    dependent = dependent_pins(system, seed) if part.rank.rank < system.n_constraints else None
    cause, obstruction = _cause(dependent.system) if dependent else (None, None)
    return Explanation(
        rigid_part=system.hypergraph.labels(np.flatnonzero(part.fixed)),
        moving=system.hypergraph.labels(np.flatnonzero(~part.fixed)),
        error_bound=part.error_bound,
        dependent=dependent,
        cause=cause,
        obstruction=obstruction,
        repair=repair(system, seed, rank=part.rank),
    )


def _cause(part: System) -> tuple[str, Obstruction | None]:
    """Why a minimal dependent system is dependent: by a count, or else by a named obstruction."""
    if count := _failed_count(part):
        return count, None
    if obstruction := find_obstruction(part):
        return f"No count shows this dependence.\n{obstruction}", obstruction
    return "No count shows this dependence, and no known obstruction.", None


def _failed_count(part: System) -> str | None:
    """The simplest count that the system breaks, in a sentence."""
    if is_crowded(part):
        return (
            f"The span of {edge_text(part.vertices)} has dimension {part.n_vertices} and holds "
            f"{part.n_pins} pins, so they cannot be in general position."
        )
    if not (plain := count_orientation(part)).is_sparse:
        found = overload(plain)
        return (
            f"The hyperedges on {edge_text(found.vertices)} give {found.copies:,} constraints for "
            f"{found.room:,} unknowns."
        )
    if not (capped := pebble_orientation(part)).is_sparse:
        found = overload(capped)
        return (
            "One hyperedge fixes at most d − s coordinates of a vertex, so the "
            f"{counted(len(found.edges), 'hyperedge')} at {edge_text(found.vertices)} have room "
            f"for {found.room:,} of their {found.copies:,} constraints."
        )
    return None
