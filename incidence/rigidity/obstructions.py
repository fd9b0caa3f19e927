"""Named geometric reasons for a dependence that the counts miss. No rank is computed here.

A vertex that moves straight towards another, the apex, stays in the span of every hyperedge that
has the apex, and costs each other pin one linear condition in place of d − s. So k vertices that
lie on only k − 1 pins without the apex can slide towards it, in every framework. A system with
more such motions than unknowns less constraints is dependent. docs/findings.md has the proof.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.text import Report, counted, edge_text, label_text, listed
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel
from pebblegame.orientation import orient

# In order of precedence: an obstruction has the first name that fits it.
FAMILIES = {
    "hinge": "two vertices slide towards each other, and take others along",
    "cone": "all other vertices slide towards one apex",
    "hanging cone": "a part slides towards an apex while the rest stays",
    "flat": "a few vertices have pins that fix their span, and still slide inside it",
    "pencil": "all hyperedges at a vertex share a line, along which it slides",
}
NOBODY = -1
# Searches that pass this many vertices share a budget, so that a long cycle takes linear time.
LONG_SEARCH = 16
LONG_STEPS, LONG_STEPS_PER_INCIDENCE = 2_000_000, 4


@dataclass(frozen=True)
class Slide:
    """One motion of `vertices` towards `apex`, or with no apex of a vertex along its hyperedges."""

    apex: Hashable | None
    vertices: tuple[Hashable, ...]

    def __str__(self) -> str:
        if self.apex is None:
            return f"{label_text(self.vertices[0])} along all its hyperedges"
        return f"{edge_text(self.vertices)} towards {label_text(self.apex)}"


@dataclass(frozen=True)
class Obstruction(Report):
    """A proof of dependence: independent `slides`, more than the `allowed` degrees of freedom."""

    name: str
    slides: tuple[Slide, ...]
    allowed: int

    def to_json(self) -> dict[str, Any]:
        slides = [{"apex": slide.apex, "vertices": list(slide.vertices)} for slide in self.slides]
        return {"name": self.name, "slides": slides, "allowed": self.allowed}

    def __str__(self) -> str:
        return (
            f"{self.name.capitalize()}: {FAMILIES[self.name]}.\n"
            f"Every framework has {counted(len(self.slides), 'motion')} where the counts allow "
            f"{self.allowed}: {listed(self.slides, str, most=8)}."
        )


def find_obstruction(system: System | Framework) -> Obstruction | None:
    """The slides of the whole system, if they prove it dependent; None proves nothing.

    It is meant for a minimal dependent set, as `explain` gives it, or for a system that passes the
    counts. The time is linear: past a thousand vertices, a large slide can be missed.

    >>> print(find_obstruction(System(4, [(hub, rim) for hub in "ab" for rim in range(5)])))
    Hinge: two vertices slide towards each other, and take others along.
    Every framework has 2 motions where the counts allow 1: {0, 1, 2, 3, 4, b} towards a, {a, 0, 1, 2, 3, 4} towards b.
    """  # noqa: E501
    system = as_system(system)
    graph, allowed = system.hypergraph, system.n_unknowns - system.n_constraints
    if allowed < 0:
        return None
    slides = _apex_slides(graph, system.d)
    slides += _lone_slides(system, slides)
    if len(slides) <= allowed:
        return None
    labelled = (
        Slide(None if apex == NOBODY else graph.vertices[apex], graph.labels(sorted(vertices)))
        for apex, vertices in slides
    )
    return Obstruction(_family(system, slides), tuple(labelled), allowed)


def _apex_slides(graph: Hypergraph, d: int) -> list[tuple[int, list[int]]]:
    matching = orient(graph, 1)
    # A vertex without a pin of its own slides in every direction; that is plain flexibility.
    if matching.free.any():
        return []
    held = np.empty(graph.n_vertices, np.int64)
    held[graph.members[matching.loads > 0]] = graph.owners[matching.loads > 0]
    found = _search(
        graph.offsets, graph.members, *graph.stars[:2], held, matching.unassigned.copy(),
        np.full((6, graph.n_vertices), NOBODY), np.full((2, graph.n_edges), NOBODY), d,
    )  # fmt: skip
    slides, start = [], 0
    while start < len(found):
        apex, size = found[start : start + 2]
        slides.append((apex, found[start + 2 : start + 2 + size]))
        start += 2 + size
    return slides


@kernel
def _search(
    offsets: Ints,
    members: Ints,
    star_offsets: Ints,
    star_edges: Ints,
    held: Ints,
    spare: Ints,
    vertex_work: Ints,
    edge_work: Ints,
    d: int,
) -> list[int]:
    """Each slide as its apex, its size and its vertices.

    Every vertex holds a pin of hyperedge `held`, which has `spare` more. For each apex in turn,
    those who hold a pin at it look for another; a search that fails has met k vertices on k − 1
    pins. A vertex slides towards at most d − 1 apexes, so that its directions are independent.
    """
    queue, came_from, seen = vertex_work[0], vertex_work[1], vertex_work[2]
    last_apex, n_apexes, homeless = vertex_work[3], vertex_work[4], vertex_work[5]
    closed_by, visited = edge_work[0], edge_work[1]
    found, undo = [0][:0], [0][:0]
    stamp, budget = 0, LONG_STEPS + LONG_STEPS_PER_INCIDENCE * len(members)
    for apex in range(len(held)):
        n_homeless = 0
        for entry in range(star_offsets[apex], star_offsets[apex + 1]):
            edge = star_edges[entry]
            closed_by[edge] = apex
            for place in range(offsets[edge], offsets[edge + 1]):
                if members[place] != apex and held[members[place]] == edge:
                    homeless[n_homeless] = members[place]
                    n_homeless += 1
        for turn in range(n_homeless):
            stamp += 1
            queue[0], came_from[homeless[turn]], seen[homeless[turn]] = homeless[turn], -1, stamp
            head, end, taker, prize = 0, 1, -1, -1
            while head < end and taker < 0 and (head < LONG_SEARCH or budget > 0):
                budget -= head >= LONG_SEARCH
                vertex = queue[head]
                head += 1
                for entry in range(star_offsets[vertex], star_offsets[vertex + 1]):
                    edge = star_edges[entry]
                    if closed_by[edge] == apex or visited[edge] == stamp:
                        continue
                    visited[edge] = stamp
                    if spare[edge]:
                        taker, prize = vertex, edge
                        break
                    for place in range(offsets[edge], offsets[edge + 1]):
                        other = members[place]
                        if held[other] == edge and seen[other] != stamp:
                            queue[end], came_from[other], seen[other] = other, vertex, stamp
                            end += 1
            has_room = taker < 0 and head == end
            while taker >= 0:
                undo.append(taker)
                undo.append(held[taker])
                spare[prize] -= 1
                spare[held[taker]] += 1
                held[taker], prize = prize, held[taker]
                taker = came_from[taker]
            for slot in range(end):
                # The count of apexes starts at −1.
                has_room &= last_apex[queue[slot]] == apex or n_apexes[queue[slot]] < d - 2
            if has_room:
                found.append(apex)
                found.append(end)
                for slot in range(end):
                    found.append(queue[slot])
                    n_apexes[queue[slot]] += last_apex[queue[slot]] != apex
                    last_apex[queue[slot]] = apex
        while len(undo):
            edge = undo.pop()
            vertex = undo.pop()
            spare[held[vertex]] += 1
            spare[edge] -= 1
            held[vertex] = edge
    return found


def _lone_slides(
    system: System, slides: list[tuple[int, list[int]]]
) -> list[tuple[int, list[int]]]:
    """Motions of one vertex in the meet of its hyperedges' spans, beyond those towards an apex."""
    graph = system.hypergraph
    bound = np.bincount(graph.members, system.codimensions[graph.owners], graph.n_vertices)
    room = system.d - 1 - bound.astype(np.int64)
    for _, vertices in slides:
        # In company, a vertex's direction might be one of those counted here.
        room[vertices] -= 1 if len(vertices) == 1 else system.d
    return [(NOBODY, [v]) for v in np.flatnonzero(room > 0).tolist() for _ in range(room[v])]


def _family(system: System, slides: list[tuple[int, list[int]]]) -> str:
    apexes = {apex for apex, _ in slides}
    towards = {(v, apex) for apex, vertices in slides for v in vertices if v in apexes}
    largest = max(len(vertices) for _, vertices in slides)
    if any((apex, vertex) in towards for vertex, apex in towards):
        return "hinge"
    if largest == system.n_vertices - 1:
        return "cone"
    if largest + 1 >= system.d:
        return "hanging cone"
    return "flat" if largest > 1 else "pencil"
