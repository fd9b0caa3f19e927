"""The searches that found `systems/figure4a.json`, `figure4b.json` and `figure6.json`."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, product

import numpy as np

from incidence.model import Framework, System
from incidence.realization.planning import max_fan_in
from incidence.rigidity import check
from incidence.rigidity.frameworks import analyse

TETRAHEDRON = {"v1": (0, 0, 0), "v2": (4, 0, 6), "v3": (12, 0, 6), "v4": (6, -6, -3)}


def pinned_evenly(bare: System, positions: dict[str, tuple[int, int, int]]) -> System:
    """The graph at these positions, with its pins dividing each edge evenly."""
    pins = [
        [
            [a + Fraction(step, weight + 1) * (b - a) for a, b in zip(*ends, strict=True)]
            for step in range(1, weight + 1)
        ]
        for edge, weight in zip(bare.edges, bare.weights.tolist(), strict=True)
        for ends in [[positions[str(vertex)] for vertex in edge]]
    ]
    return bare.with_pins(pins).with_positions(positions)


def figure4() -> tuple[System, System]:
    """The first graph on four vertices that collinear pins on its first two edges make flexible.

    Any two pins are collinear, so those edges must have at least three.
    """
    edges = [(f"v{a}", f"v{b}") for a, b in ("12", "23", "34", "14", "13", "24")]
    collinear = TETRAHEDRON | {"v2": (6, 0, 3)}
    for weights in product((2, 1, 0), repeat=len(edges)):
        if min(weights[:2]) == 0 or sum(weights[:2]) < 3:
            continue
        bare = System(4, edges, weights=2).with_weights(weights)
        verdict = check(bare)
        if verdict.minimally_rigid and verdict.theorem12.holds:
            generic, special = (pinned_evenly(bare, at) for at in (TETRAHEDRON, collinear))
            if analyse(Framework(generic)).rigid and not analyse(Framework(special)).rigid:
                return generic, special
    raise LookupError("no graph on four vertices has the properties of Figure 4")


def subsystems(system: System) -> Iterator[tuple[tuple[object, ...], System]]:
    """Each edge without which the system is minimally rigid, and what is left."""
    for edge in system.edges:
        if check(rest := system.remove_pin(edge)).minimally_rigid:
            yield edge, rest


def figure6(seed: int = 0) -> System:
    """A random graph with one edge too many whose subsystems have the fan-ins 11 and 12.

    It adds six vertices to K5, the smallest rigid graph for d = 3.
    """
    rng = np.random.default_rng(seed)
    vertices = [f"v{number}" for number in range(1, 12)]
    base, rest = vertices[:5], vertices[5:]
    links, inner = list(product(base[2:], rest)), list(combinations(rest, 2))
    while True:
        edges = list(combinations(base, 2))
        for pool, size in ((links, 4), (inner, 9)):
            edges += [pool[number] for number in sorted(rng.permutation(len(pool))[:size])]
        system = System(3, edges, vertices=vertices)
        if max_fan_in(system) == 11 and {max_fan_in(one) for _, one in subsystems(system)} == {
            11,
            12,
        }:
            return system
