"""Checking a certificate. Nothing here searches or draws at random."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from flint import nmod_mat

from incidence.errors import InputError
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
from incidence.rigidity.modular.field import PRIME_BITS, is_prime
from incidence.rigidity.modular.matrix import Factorization, Matrix, require_entries
from incidence.rigidity.rank import LAST_COMBINATORIAL_DIMENSION
from incidence.text import Report, titled
from pebblegame import checkers
from pebblegame.arrays import offsets_of
from pebblegame.labeling import Labeling
from pebblegame.maps import MapDecomposition, Overload

LEAST_CERTIFICATE_PRIME = 11


class _Rejected(Exception):
    pass


@dataclass(frozen=True)
class Verification(Report):
    """Whether a certificate is valid: then `claims` are proved, otherwise `reason` says why not."""

    valid: bool
    reason: str | None = None
    claims: Claims | None = None
    system: System | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.valid

    def to_json(self) -> dict[str, Any]:
        return {
            "valid": self.valid,
            "reason": self.reason,
            "claims": msgspec.to_builtins(self.claims),
        }

    def __str__(self) -> str:
        if (claims := self.claims) is None:
            return f"the certificate is rejected: {self.reason}"
        low, high = claims.rank_at_least, claims.rank_at_most
        proved = [f"rank {low:,}" if low == high else f"rank from {low:,} to {high:,}"]
        for name in ("rigid", "independent", "minimally_rigid"):
            if (answer := getattr(claims, name)) is not None:
                proved.append(("" if answer else "not ") + name.replace("_", " "))
        conditions = [
            f"{name.replace('_', ' ')}: {'yes' if answer else 'no'}"
            for name in ("counts", "labeling", "general_position")
            if (answer := getattr(claims, name)) is not None
        ]
        return titled(
            ("System", self.system),
            ("Certificate", "valid"),
            ("Proves", ", ".join(proved)),
            ("Theorem 12", ", ".join(conditions) or None),
            ("Not proved", f"that the rank is no more than {low:,}" if low < high else None),
        )


@collector_paused()
def verify(certificate: Any, system: System | Framework | None = None) -> Verification:
    """Check each part of a certificate, and that they prove exactly what it claims.

    With `system`, the certificate must also be about that weighted hypergraph.

    >>> from incidence import certificate
    >>> evidence = certificate(System(4, [(0, 1), (1, 2), (0, 2)]))
    >>> verify(evidence).valid
    True
    >>> evidence["claims"]["rigid"] = True
    >>> verify(evidence).reason
    'it claims rigid = True, and its evidence gives False'
    """
    expected = None if system is None else as_system(system)
    if not isinstance(certificate, Mapping) or "claims" not in certificate:
        return Verification(False, 'it is no certificate, which is a JSON object with "claims"')
    try:
        parts = msgspec.convert(certificate, Certificate)
        subject = _subject(parts.system)
        if expected is not None and _canonical(parts.system) != _canonical_system(expected):
            raise _Rejected("it is about another system")
        lower = _check_parts(parts, subject)
        proved = claims_of(parts, lower, subject.n_unknowns, subject.n_constraints)
        for name, claimed in msgspec.structs.asdict(parts.claims).items():
            if claimed != (shown := getattr(proved, name)):
                raise _Rejected(f"it claims {name} = {claimed}, and its evidence gives {shown}")
    except (_Rejected, InputError, OverflowError, msgspec.ValidationError) as error:
        return Verification(False, str(error))
    return Verification(True, None, proved, subject)


def _subject(record: Subject) -> System:
    n = len(record.vertices)
    system = System(record.d, record.edges, weights=record.weights, vertices=range(n))
    if system.n_edges < len(record.edges) or len(set(record.vertices)) < n:
        raise _Rejected("it lists a vertex or a hyperedge twice")
    return system


def _canonical(record: Subject) -> object:
    edges = (frozenset(map(record.vertices.__getitem__, edge)) for edge in record.edges)
    return record.d, set(record.vertices), dict(zip(edges, record.weights, strict=True))


def _canonical_system(system: System) -> object:
    labels, edges = list(map(repr, system.vertices)), system.hypergraph.member_lists()
    return _canonical(Subject(system.d, labels, edges, system.weights.tolist()))


def _require(fault: str | None) -> None:
    if fault:
        raise _Rejected(fault)


def _check_parts(parts: Certificate, system: System) -> int:
    """Reject any faulty part. Returns the lower bound on the rank that the parts prove."""
    graph, d = system.hypergraph, system.d
    demands, caps = graph.copies(d).tolist(), system.codimensions.tolist()
    for overloaded, limits in (parts.overloaded, demands), (parts.overloaded_with_caps, caps):
        if overloaded:
            claim = _overload(overloaded, system)
            _require(checkers.overload_fault(graph, d - 1, demands, limits, claim))
    if parts.crowded is not None:
        _require(checkers.crowding_fault(graph, d, parts.crowded))
    oriented = 0
    if parts.maps and _check_maps(parts.maps, system):
        oriented = system.n_unknowns
    if copies := parts.orientation:
        _require(checkers.orientation_fault(graph, d - 1, demands, caps, copies.edge, copies.tail))
        oriented = max(oriented, len(copies.edge))
    by_framework = _rank_at(parts.framework, system) if parts.framework else 0
    return max(by_framework, oriented if d <= LAST_COMBINATORIAL_DIMENSION else 0)


def _overload(record: OverloadedSet, system: System) -> Overload:
    if not all(0 <= edge < system.n_edges for edge in record.edges):
        raise _Rejected("an overloaded hyperedge is not in the system")
    edges = tuple(system.edges[edge] for edge in record.edges)
    return Overload(tuple(record.vertices), edges, record.copies, record.room)


def _check_maps(copies: Copies, system: System) -> bool:
    """Reject faulty maps or labels. Returns whether there are labels."""
    graph, k = system.hypergraph, system.d - 1
    edge, tail, maps, pin, row = (
        np.array(values or [], np.int64) for values in msgspec.structs.astuple(copies)
    )
    if copies.row is None and copies.pin is None:
        decomposition = MapDecomposition(graph, k, edge, tail, maps)
        _require(checkers.maps_fault(decomposition, graph.copies(system.d).tolist()))
        return False
    _require(checkers.labeling_fault(Labeling(graph, k, edge, tail, maps, pin, row)))
    return True


def _rank_at(framework: ModularFramework, system: System) -> int:
    """The rank at the given framework, from rows derived anew in homogeneous coordinates."""
    graph, d, prime = system.hypergraph, system.d, framework.prime
    if not (LEAST_CERTIFICATE_PRIME <= prime < 2**PRIME_BITS and is_prime(prime)):
        raise _Rejected(f"{prime} is not a prime from {LEAST_CERTIFICATE_PRIME} to 2^{PRIME_BITS}")
    points = [*framework.positions, *(pin for pins in framework.pins for pin in pins)]
    if (len(framework.positions), len(framework.pins)) != (
        graph.n_vertices,
        graph.n_edges,
    ) or not all(
        len(point) == d and min(point) >= 0 and 0 < max(point) < prime for point in points
    ):
        raise _Rejected("the framework lacks a point, or has one that is zero or out of range")
    n_pins = np.array([len(pins) for pins in framework.pins], np.int64)
    if (n_pins > graph.weights).any():
        raise _Rejected("a hyperedge has more pins than its weight")
    require_entries(int(n_pins * system.codimensions @ graph.sizes) * d)
    counts, indices, values = [], [], []
    for edge in np.flatnonzero(n_pins).tolist():
        members = graph.members_of(edge).tolist()
        span = [framework.positions[vertex] for vertex in members]
        for coefficients, normal in _rows(span, framework.pins[edge], prime, edge):
            entries = [
                (vertex * d + column, (b * entry + prime // 2) % prime - prime // 2)
                for vertex, b in zip(members, coefficients, strict=True)
                for column, entry in enumerate(normal)
                if b and entry
            ]
            counts.append(len(entries))
            indices += [index for index, _ in entries]
            values += [value for _, value in entries]
    offsets = offsets_of(np.array(counts, np.int64))
    arrays = np.array(indices, np.int32), np.array(values, np.float64)
    return Factorization(Matrix(offsets, *arrays, d * graph.n_vertices, prime)).rank


def _rows(
    span: list[list[int]], pins: list[list[int]], prime: int, edge: int
) -> list[tuple[list[int], list[int]]]:
    """Each pin's coefficients b, paired with each normal of the span."""
    kernel, n_normals = nmod_mat(span, prime).nullspace()
    if n_normals != len(span[0]) - len(span):
        raise _Rejected(f"the framework is degenerate: hyperedge {edge} has dependent points")
    reduced, rank = nmod_mat(span + pins, prime).transpose().rref()
    if rank > len(span):
        raise _Rejected(f"a pin of hyperedge {edge} is off its span")
    normals = [list(map(int, row)) for row in kernel.transpose().tolist()[:n_normals]]
    solutions = reduced.transpose().tolist()[len(span) :]
    return [(list(map(int, b[: len(span)])), normal) for b in solutions for normal in normals]
