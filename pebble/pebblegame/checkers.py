"""Checkers for what the finders return. They follow the definitions and search for nothing.

Each returns None for valid evidence, and otherwise a sentence on the first fault.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from pebblegame.hypergraph import Hypergraph
from pebblegame.labeling import Labeling
from pebblegame.maps import MapDecomposition, Overload


def _repeats(items: Iterable[Hashable]) -> bool:
    return any(count > 1 for count in Counter(items).values())


def orientation_fault(
    hypergraph: Hypergraph,
    k: int,
    demands: Sequence[int],
    caps: Sequence[int],
    edges: Sequence[int],
    tails: Sequence[int],
) -> str | None:
    """Whether copy i of hyperedge number `edges[i]` can have the vertex number `tails[i]`."""
    if len(edges) != len(tails):
        return "the lists of copies differ in length"
    incidences = set(zip(hypergraph.owners.tolist(), hypergraph.members.tolist(), strict=True))
    loads = Counter(zip(edges, tails, strict=True))
    if not loads.keys() <= incidences:
        return "a tail is not a vertex of its hyperedge"
    if any(count > demands[edge] for edge, count in Counter(edges).items()):
        return "a hyperedge has too many copies"
    if any(count > caps[edge] for (edge, _), count in loads.items()):
        return "a vertex is the tail of too many copies of one hyperedge"
    if any(count > k for count in Counter(tails).values()):
        return f"a vertex is the tail of more than {k} copies"
    return None


def maps_fault(maps: MapDecomposition, demands: Sequence[int]) -> str | None:
    """Whether these are k maps that together use each hyperedge's copies."""
    graph, tails, numbers = maps.hypergraph, maps.tail.tolist(), maps.map.tolist()
    if not len(numbers) == len(tails) == sum(demands) == maps.k * graph.n_vertices:
        return "the maps do not have one copy for each vertex"
    if fault := orientation_fault(graph, maps.k, demands, demands, maps.edge.tolist(), tails):
        return fault
    if not all(0 <= number < maps.k for number in numbers):
        return "a copy is in no map"
    if _repeats(zip(tails, numbers, strict=True)):
        return "a vertex is a tail twice in one map"
    return None


def labeling_fault(labeling: Labeling) -> str | None:
    """Whether the labeling is compatible with its maps and meets (2a) and (2b)."""
    graph, d = labeling.hypergraph, labeling.k + 1
    if fault := maps_fault(labeling, graph.copies(d).tolist()):
        return fault
    edges, pins, rows = labeling.edge.tolist(), labeling.pin.tolist(), labeling.row.tolist()
    if not len(edges) == len(pins) == len(rows):
        return "some copies have no label"
    maps, sizes, weights = labeling.map.tolist(), graph.sizes.tolist(), graph.weights.tolist()
    for edge, pin, row, number in zip(edges, pins, rows, maps, strict=True):
        if not (0 <= pin < weights[edge] and 0 <= row < d - sizes[edge]):
            return "a label is not a row of its hyperedge"
        if number >= sizes[edge] - 1 and number != sizes[edge] - 1 + row:
            return "a row lies in a map outside its C(t)"
    if _repeats(zip(edges, pins, rows, strict=True)):
        return "two copies have the same label"
    if _repeats(zip(edges, pins, maps, strict=True)):
        return "(2a) fails: two rows of one pin lie in one map"
    if _repeats(zip(edges, rows, labeling.tail.tolist(), strict=True)):
        return "(2b) fails: one row of two pins has the same tail"
    return None


def overload_fault(
    hypergraph: Hypergraph, k: int, demands: Sequence[int], caps: Sequence[int], claim: Overload
) -> str | None:
    """Whether the hyperedges have the claimed copies, and less room than that."""
    number_of = {frozenset(edge): number for number, edge in enumerate(hypergraph.edges)}
    edges, vertices = set(map(frozenset, claim.edges)), set(claim.vertices)
    if not (edges <= number_of.keys() and vertices <= set(hypergraph.vertices)):
        return "the overloaded set is not part of the hypergraph"
    copies = sum(demands[number_of[edge]] for edge in edges)
    room = k * len(vertices) + sum(caps[number_of[edge]] * len(edge - vertices) for edge in edges)
    if (copies, room) != (claim.copies, claim.room) or copies <= room:
        return f"the overloaded set has {copies} copies and room for {room}"
    return None


def crowding_fault(hypergraph: Hypergraph, d: int, vertices: Iterable[Hashable]) -> str | None:
    """Whether these are fewer than d vertices that span more pins than their number."""
    chosen = set(vertices)
    weighted = zip(hypergraph.edges, hypergraph.weights.tolist(), strict=True)
    pins = sum(weight for edge, weight in weighted if chosen.issuperset(edge))
    if len(chosen) >= d or pins <= len(chosen):
        return f"{len(chosen)} vertices with {pins} pins do not break general position"
    return None
