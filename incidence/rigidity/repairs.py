"""A way from any system to a minimally rigid one on the same vertices."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.addition import pins_that_fit, search_addition
from incidence.rigidity.dependence import dependent_pins
from incidence.rigidity.pins import Pins, bare, pins_from_counts, pins_json, pins_text
from incidence.rigidity.rank import Rank, generic_rank
from incidence.rigidity.removal import search_removal
from incidence.rigidity.thinning import independent_whole_pins
from incidence.text import Report, counted, listed
from pebblegame.arrays import Ints

MAX_CIRCUITS_BROKEN = 100


@dataclass(frozen=True)
class Repair(Report):
    """Pins to remove and to add, and the resulting hypergraph, proved minimally rigid.

    `system` is None if no repair was found. `notes` say why a simpler repair did not work.
    """

    remove: Pins
    add: Pins
    system: System | None = field(repr=False)
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "found": self.system is not None,
            "remove": pins_json(self.remove),
            "add": pins_json(self.add),
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        steps = [
            f"{verb} {counted(sum(n for _, n in pins), 'pin')}: {pins_text(pins)}"
            for verb, pins in (("remove", self.remove), ("add", self.add))
            if pins
        ]
        otherwise = "none was found" if self.system is None else "none is needed"
        return "\n".join([*(steps or [otherwise]), *self.notes])


def repair(system: System | Framework, seed: int = 0, *, rank: Rank | None = None) -> Repair:
    """Remove pins until the system is independent, then add pins until it is rigid.

    It keeps the rank while removing, and adds hyperedges of the sizes that the system has, where
    it finds a way to. The repair is not always the smallest. The `generic_rank` may be passed in.

    >>> print(repair(System(3, [(0, 1), (1, 2), (0, 2)], weights=[3, 2, 1])))
    remove 1 pin: {0, 1}
    add 1 pin: {0, 2}
    """
    system = bare(as_system(system))
    if system.n_vertices < system.d:
        return _pin_every_vertex(system)
    kept, notes = _independent_pins(system, rank, seed)
    reduced = system.with_weights(kept)
    own = set(system.edges_by_size) or {1}
    # A hyperedge of d − 1 vertices gives one constraint, and so fits where no other does.
    for sizes in dict.fromkeys(map(frozenset, [own, own | {system.d - 1}, range(1, system.d)])):
        addition = search_addition(reduced, sizes, Rank(reduced.n_constraints, 0.0), seed)
        if addition.possible:
            break
        notes.append(
            f"{'Adding' if (kept == system.weights).all() else 'After the removal, adding'} "
            f"only hyperedges of size {listed(sorted(sizes))} is {addition}."
        )
    if not addition.pins and reduced.n_constraints == system.n_constraints == system.n_unknowns:
        return Repair((), (), system)
    result = System(
        system.d,
        [*reduced.edges, *(edge for edge, _ in addition.pins)],
        weights=[*reduced.weights.tolist(), *(n for _, n in addition.pins)],
        vertices=system.vertices,
    )
    if not result.n_unknowns == result.n_constraints == generic_rank(result, seed).rank:
        return Repair((), (), None, tuple(notes))
    removed = pins_from_counts(system, system.weights - kept)
    return Repair(
        _less(removed, addition.pins), _less(addition.pins, removed), result, tuple(notes)
    )


def _less(pins: Pins, others: Pins) -> Pins:
    """These pins without the others, so that none is both removed and added."""
    counts = Counter({frozenset(edge): n for edge, n in others})
    return tuple((edge, left) for edge, n in pins if (left := n - counts[frozenset(edge)]) > 0)


def _independent_pins(system: System, rank: Rank | None, seed: int) -> tuple[Ints, list[str]]:
    """How many pins of each hyperedge to keep, proved independent, and why they lose rank."""
    if rank and rank.rank == system.n_constraints:
        return system.weights, []
    removal, kept = search_removal(system, seed)
    notes = [] if removal.possible else [f"Removing pins without losing rank is {removal}."]
    if kept is not None and not removal.possible:
        kept = _break_circuits(system, kept, seed)
    if kept is None:
        rng = np.random.default_rng(seed)
        kept = pins_that_fit(system, independent_whole_pins(system, rng), rng)
        if kept @ system.codimensions == (rank or generic_rank(system, seed)).rank:
            notes = []
    return kept, notes


def _pin_every_vertex(system: System) -> Repair:
    """The only minimally rigid system on n < d vertices.

    Motions out of the vertices' span take exactly n pins, and n pins give (d − 1)n constraints only
    if each is on a single vertex.
    """
    graph = system.hypergraph
    kept = (graph.sizes == 1).astype(np.int64)
    pinned = set(system.with_weights(kept).edges)
    result = System(system.d, [(vertex,) for vertex in graph.vertices], vertices=graph.vertices)
    add = tuple((edge, 1) for edge in result.edges if edge not in pinned)
    note = "With fewer than d vertices, only one pin on each single vertex is minimally rigid."
    notes = () if kept.all() else (note,)
    return Repair(pins_from_counts(system, system.weights - kept), add, result, notes)


def _break_circuits(system: System, kept: Ints, seed: int) -> Ints | None:
    """Take one pin from each dependent set that is left; None if there are too many."""
    left = system.with_weights(kept)
    if left.n_constraints - generic_rank(left, seed).rank > system.d * MAX_CIRCUITS_BROKEN:
        return None
    for _ in range(MAX_CIRCUITS_BROKEN):
        circuit = dependent_pins(system.with_weights(kept), seed)
        if circuit is None:
            return kept
        lightest = max((edge for edge, _ in circuit.pins), key=len)
        kept[system.hypergraph.find(lightest)] -= 1
    return None
