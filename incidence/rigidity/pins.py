"""Sets of pins, named by their hyperedges. The pins of one hyperedge are interchangeable."""

import numpy as np

from incidence.model import System
from incidence.text import edge_text, listed
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Edge

Pins = tuple[tuple[Edge, int], ...]


def bare(system: System) -> System:
    """The weighted hypergraph alone, without pins, positions or metadata."""
    return System.from_parts(system.d, system.hypergraph)


def pins_from_counts(system: System, counts: Ints) -> Pins:
    """Each hyperedge with a nonzero count, and that count."""
    edges = np.flatnonzero(counts).tolist()
    return tuple((system.hypergraph.edge(edge), int(counts[edge])) for edge in edges)


def pins_text(pins: Pins) -> str:
    return listed(pins, lambda pin: edge_text(pin[0]) + (f" ×{pin[1]}" if pin[1] > 1 else ""))


def pins_json(pins: Pins) -> list[dict[str, object]]:
    return [{"vertices": list(edge), "pins": count} for edge, count in pins]


def without_isolated_vertices(system: System) -> System:
    """The hyperedges, in the same order, on the vertices that they use."""
    used = np.zeros(system.n_vertices, np.bool_)
    used[system.hypergraph.members] = True
    return System.from_parts(system.d, system.hypergraph.induced(used))
