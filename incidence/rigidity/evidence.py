"""The schema of a certificate. Vertices and hyperedges are named by their numbers, from 0."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from incidence.errors import InputError


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Every part refuses keys that it does not know."""


class Subject(Part, frozen=True):
    """The weighted hypergraph that the evidence is about. `vertices` holds the labels as text."""

    d: int
    vertices: list[str]
    edges: list[list[int]]
    weights: list[int]


class Claims(Part, frozen=True):
    """What the evidence proves; None where it proves neither yes nor no."""

    rank_at_least: int
    rank_at_most: int
    rigid: bool | None
    independent: bool | None
    minimally_rigid: bool | None
    counts: bool | None
    labeling: bool | None
    general_position: bool | None


class Copies(Part, frozen=True):
    """Copies of hyperedges with their tails, and perhaps their maps and their labels."""

    edge: list[int]
    tail: list[int]
    map: list[int] | None = None
    pin: list[int] | None = None
    row: list[int] | None = None


class OverloadedSet(Part, frozen=True):
    """Hyperedges with more copies than these vertices, and the caps at the others, can take."""

    vertices: list[int]
    edges: list[int]
    copies: int
    room: int


class ModularFramework(Part, frozen=True):
    """Homogeneous positions modulo a prime, and for each hyperedge some or all of its pins."""

    prime: int
    positions: list[list[int]]
    pins: list[list[list[int]]]


class Certificate(Part, frozen=True):
    """The evidence for a verdict.

    The rank's lower bound comes from `framework`, or for d ≤ 3 from the tails in `orientation` or
    a labeling in `maps`. Its upper bound comes from `overloaded_with_caps`. `maps` proves the
    counts and the labeling, `overloaded` refutes the counts, and `crowded` general position.
    """

    format: Literal["pinned-incidence certificate"]
    version: Literal[1]
    system: Subject
    claims: Claims
    framework: ModularFramework | None = None
    orientation: Copies | None = None
    maps: Copies | None = None
    overloaded: OverloadedSet | None = None
    overloaded_with_caps: OverloadedSet | None = None
    crowded: list[int] | None = None


def claims_of(certificate: Certificate, lower: int, unknowns: int, constraints: int) -> Claims:
    """What the parts prove, given that each is valid and that the rank is at least `lower`."""
    maps, capped = certificate.maps, certificate.overloaded_with_caps
    upper = min(unknowns, constraints - (capped.copies - capped.room if capped else 0))

    def reaches(target: int) -> bool | None:
        return True if lower == target else False if upper < target else None

    rigid, independent = reaches(unknowns), reaches(constraints)
    counts = True if maps else False if certificate.overloaded or unknowns != constraints else None
    labeled = maps is not None and maps.row is not None
    return Claims(
        rank_at_least=lower,
        rank_at_most=upper,
        rigid=rigid,
        independent=independent,
        minimally_rigid=False if False in (rigid, independent) else rigid and independent,
        counts=counts,
        labeling=True if labeled else False if counts and capped else None,
        general_position=None if certificate.crowded is None else False,
    )


def parse_certificates(text: bytes) -> list[Any]:
    """The certificates in a file: JSON values one after another, on one line each or on many."""
    try:
        records: list[Any] = msgspec.json.Decoder().decode_lines(text.decode("utf-8-sig"))
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"this is not a certificate: {error}") from None
    if not records:
        raise InputError("there is no certificate in it")
    return records
