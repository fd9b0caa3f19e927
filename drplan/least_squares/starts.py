"""Where a fit starts, and starts again."""

import numpy as np

from drplan.least_squares.linearization import Floats, add, assign, dot, unit
from pebblegame.arrays import Ints, Mask
from pebblegame.hypergraph import Hypergraph
from pebblegame.jit import kernel

POWER_ITERATIONS = 12
# Vertices with the same pins would otherwise start at the same point.
JITTER = 0.03


@kernel(fastmath=True)
def _power_method(
    offsets: Ints, members: Ints, weights: Ints, pins: Floats, positions: Floats, rounds: int
) -> None:
    image = np.empty(positions.shape)
    for _ in range(rounds):
        for vertex in range(len(image)):
            assign(image, vertex, 1e-9, positions, vertex)
        pin = 0
        for edge in range(len(weights)):
            for _copy in range(weights[edge]):
                squared = max(dot(pins, pin, pins, pin), 1e-300)
                for place in range(offsets[edge], offsets[edge + 1]):
                    along = dot(positions, members[place], pins, pin) / squared
                    add(image, members[place], along, pins, pin)
                pin += 1
        for vertex in range(len(image)):
            assign(positions, vertex, dot(image, vertex, image, vertex) ** -0.5, image, vertex)


def spectral_start(
    hypergraph: Hypergraph,
    pins: Floats,
    seed: int | np.random.Generator = 0,
    rounds: int = POWER_ITERATIONS,
) -> Floats:
    """Each vertex near the top singular vector of its pins, scaled to length 1.

    This is the power method from a random point, so fewer `rounds` give more varied starts.
    """
    pins = np.require(pins, np.float64, ["C", "W"])
    if pins.ndim != 2 or len(pins) != hypergraph.weights.sum():
        raise ValueError("expected a row for each pin")
    positions, noise = np.random.default_rng(seed).standard_normal(
        (2, hypergraph.n_vertices, pins.shape[1])
    )
    _power_method(
        hypergraph.offsets, hypergraph.members, hypergraph.weights, pins, positions, rounds
    )
    return unit(positions + JITTER / np.sqrt(pins.shape[1]) * noise)


def suspects(
    hypergraph: Hypergraph, distances: Floats, independence: Floats, rng: np.random.Generator
) -> Mask:
    """The vertices that a local minimum most likely has wrong: a random few of the worst."""
    edges = np.repeat(np.arange(hypergraph.n_edges), hypergraph.weights)
    errors = np.bincount(edges, distances**2, hypergraph.n_edges) / hypergraph.weights
    n, members = hypergraph.n_vertices, hypergraph.members
    degrees = np.maximum(np.bincount(members, minlength=n), 1)
    blame = np.bincount(members, errors[hypergraph.owners], n) / degrees
    chosen: Mask = blame >= rng.uniform(0.05, 0.7) * blame.max()
    chosen[members[independence[hypergraph.owners] < 0.01]] = True
    return chosen
