"""What to tell the user about branches that did not end in a regular realization."""

from drplan.solving.endpoints import Event
from drplan.solving.solver import Solver
from incidence.text import counted

_TEXTS: dict[Event, str] = {
    "degenerate": "The pins are special: {} ended where a hyperedge's vertices are dependent "
    "as far as doubles can tell, which is no realization.",
    "seemingly degenerate": "The pins look special: {} ended where a hyperedge's vertices are "
    "dependent in doubles. The pins are more precise than that, so it may be a realization.",
    "singular degenerate": "The pins are special: {} ended in a family of degenerate points, "
    "which may hide a family of realizations.",
    "nearly degenerate": "Solving block by block degenerated: on {}, a hyperedge's vertices are "
    "too nearly dependent for double precision.",
    "nearly real": "On {}, the solution is complex by so little that the pins' errors may be why.",
    "multiple": "The pins are special: {} ended at a multiple realization, or at several, real or "
    "complex, that doubles cannot tell apart. It is given once.",
    "family": "The pins are special: {} ended in a family of solutions, which are not isolated as "
    "far as doubles can tell.",
    "lost": "Even in high precision and on new routes, {} could not be followed.",
    "loose": "Errors as large as the tolerance could move {} anywhere, or make a family of it.",
    "undecided": "Whether {} can meet all pins could not be decided in double precision.",
    "unfinished": "The search stopped with {} unfinished.",
}
_SELECTED_FAMILY = (
    "The pins are special: {} ended in a family of solutions of the selected rows. The spare pins "
    "may leave isolated ones of it, which are not all sought."
)


def rows_only(misfit: float) -> str:
    """What is proved of an overconstrained system whose answer is not exact."""
    return (
        "Proved: independent rows have an exact solution here, and it misses no spare pin by more "
        f"than {1.1 * misfit + 1e-300:.1e}. That the spare pins are met exactly is not proved."
    )


def event_notes(solver: Solver, *kinds: Event) -> list[str]:
    """A sentence for each of these kinds of event that happened; by default, of all kinds."""
    events, texts = solver.events, _TEXTS.copy()
    if solver.has_spare:
        texts["family"] = _SELECTED_FAMILY
    return [
        text.format(counted(events[event], "branch", "branches"))
        for event, text in texts.items()
        if events[event] and (event in kinds or not kinds)
    ]
