"""Collecting the evidence for a verdict."""

from typing import Any

import msgspec
import numpy as np

from incidence.formats.reading import collector_paused
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.evidence import (
    Certificate,
    Claims,
    Copies,
    ModularFramework,
    OverloadedSet,
    Subject,
    claims_of,
)
from incidence.rigidity.generic import GenericMatrix, pebble_orientation
from incidence.rigidity.rank import LAST_COMBINATORIAL_DIMENSION, best_draw
from incidence.rigidity.theorem import count_orientation
from pebblegame.crowding import general_position
from pebblegame.errors import whole
from pebblegame.hypergraph import Hypergraph
from pebblegame.labeling import Labeling, find_labeling
from pebblegame.maps import MapDecomposition, decompose, overload
from pebblegame.orientation import Orientation


@collector_paused()
def certificate(system: System | Framework, seed: int = 0) -> dict[str, Any]:
    """Evidence that `verify` can check without searching, as data that JSON can hold.

    Its "claims" say what it proves. A deficiency of rank that no count shows has no such evidence.

    >>> certificate(System(3, [(0, 1), (1, 2), (0, 2)], weights=2))["claims"]["minimally_rigid"]
    True
    """
    labeled, seed = as_system(system), whole("the seed", seed, 0)
    d, named = labeled.d, labeled.hypergraph
    graph = Hypergraph.from_arrays(
        range(named.n_vertices), named.offsets, named.members, named.weights
    )
    system = System.from_parts(d, graph)
    capped, plain = pebble_orientation(system), count_orientation(system)
    maps: object = find_labeling(graph, d, seed) if capped.is_tight else None
    if not isinstance(maps, Labeling) and plain.is_tight:
        maps = decompose(plain)
    framework = tails = None
    lower = capped.size
    if d > LAST_COMBINATORIAL_DIMENSION:
        draw, _ = best_draw(system, capped.size, seed)
        framework, lower = _framework(draw), draw.rank()
    elif not isinstance(maps, Labeling):
        edges, vertices = (np.repeat(a, capped.loads) for a in (graph.owners, graph.members))
        tails = Copies(edges.tolist(), vertices.tolist())
    parts = Certificate(
        format="pinned-incidence certificate",
        version=1,
        system=Subject(
            d, list(map(repr, named.vertices)), graph.member_lists(), graph.weights.tolist()
        ),
        claims=Claims(0, 0, None, None, None, None, None, None),
        framework=framework,
        orientation=tails,
        maps=_copies(maps) if isinstance(maps, MapDecomposition) else None,
        overloaded=_overloaded(plain, whole=False),
        overloaded_with_caps=_overloaded(capped, whole=True),
        crowded=graph.positions(general_position(graph, d).crowded).tolist() or None,
    )
    claims = claims_of(parts, lower, system.n_unknowns, system.n_constraints)
    record: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(parts, claims=claims))
    return record


def _copies(maps: MapDecomposition) -> Copies:
    labels = (maps.pin, maps.row) if isinstance(maps, Labeling) else ()
    return Copies(*(array.tolist() for array in (maps.edge, maps.tail, maps.map, *labels)))


def _overloaded(orientation: Orientation, whole: bool) -> OverloadedSet | None:
    if orientation.is_sparse:
        return None
    graph, found = orientation.hypergraph, overload(orientation, whole=whole)
    number_of = {edge: number for number, edge in enumerate(graph.edges)}
    edges = [number_of[edge] for edge in found.edges]
    return OverloadedSet(graph.positions(found.vertices).tolist(), edges, found.copies, found.room)


def _framework(draw: GenericMatrix) -> ModularFramework:
    """The draw's points, and the pins that have a row in its basis."""
    graph, prime = draw.system.hypergraph, draw.prime
    affine = draw.points.astype(np.int64) % prime
    points = np.column_stack([affine, np.ones(len(affine), np.int64)]).astype(object)
    pin_edges, needed = draw.pin_edges, draw.rows_in_basis() > 0
    coefficients = draw.coefficients.astype(np.int64).astype(object)
    pins: list[list[list[int]]] = [[] for _ in range(graph.n_edges)]
    stops = np.cumsum(graph.sizes[pin_edges])
    for edge, stop in zip(pin_edges[needed].tolist(), stops[needed].tolist(), strict=True):
        span = points[graph.members_of(edge)]
        pins[edge].append((coefficients[stop - len(span) : stop] @ span % prime).tolist())
    return ModularFramework(prime, points.tolist(), pins)
