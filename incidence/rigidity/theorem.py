"""What the paper's Theorem 12 says about a hypergraph. For d ≥ 4 that is not the verdict."""

from dataclasses import dataclass

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.generic import pebble_orientation
from incidence.text import Report
from pebblegame.crowding import general_position
from pebblegame.labeling import has_labeling
from pebblegame.orientation import Orientation, orient

WORDS = {True: "yes", False: "no", None: "not decided"}


@dataclass(frozen=True)
class Theorem12(Report):
    """Conditions (1) and (2), the rule of 5.2.1, and whether all three hold.

    None means not decided; `labeling` is also None when the counts fail.
    """

    counts: bool
    labeling: bool | None
    general_position: bool | None
    holds: bool | None

    def __str__(self) -> str:
        labeling = WORDS[self.labeling] if self.counts else "not asked"
        verdict = {True: "holds", False: "does not hold", None: "not decided"}[self.holds]
        return (
            f"{verdict} (counts: {WORDS[self.counts]}, labeling: {labeling}, "
            f"general position: {WORDS[self.general_position]})"
        )


def count_orientation(system: System) -> Orientation:
    """The plain (d − 1, 0) orientation of condition (1), with no cap."""
    return orient(system.hypergraph, system.d - 1, system.hypergraph.copies(system.d))


def theorem12(
    system: System | Framework, *, orientation: Orientation | None = None, independent: bool = False
) -> Theorem12:
    """Test the theorem's conditions. The `pebble_orientation` may be passed in if it is known.

    A system that is known to be `independent` is in general position with no search: its pins can
    be generic, and then no k + 1 ≤ d of them lie in the span of k vertices.

    >>> print(theorem12(System(3, [(0, 1), (1, 2), (0, 2)], weights=2)))
    holds (counts: yes, labeling: yes, general position: yes)
    """
    system = as_system(system)
    counts, labeling = system.n_constraints == system.n_unknowns, None
    if counts:
        orientation = orientation or pebble_orientation(system)
        # The cap binds only on a hyperedge with several pins.
        counts = orientation.is_tight or (
            system.n_pins > system.n_edges and count_orientation(system).is_tight
        )
        labeling = has_labeling(orientation) if counts else None
    general = independent or general_position(system.hypergraph, system.d).holds
    answers = counts, labeling, general
    holds = False if False in answers else None if None in answers else True
    return Theorem12(counts, labeling, general, holds)
