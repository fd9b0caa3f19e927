"""A fit to measured figures, whose pins lie between their vertices and are more than enough.

From a start in the middle of the pins, a descent gets nearly all of a large figure right. What is
left is a few places where a vertex lies on the wrong side of a neighbour. Each is cheap to fit anew
with the rest held still.
"""

from collections.abc import Callable

import numpy as np

from drplan.least_squares.linearization import Floats, unit
from drplan.least_squares.solver import Fit, fit
from pebblegame.arrays import Ints, offsets_of, spans
from pebblegame.hypergraph import Hypergraph

CENTRING_STEPS, DESCENT_STEPS = 20, 30
ROUNDS, IDLE_ROUNDS, PLACES, TRIES = 40, 9, 60, 12
# A pin that is missed by this share of the worst miss marks a place to mend.
PEAK = 0.1
# Noise misses no pin by this many times the median, but a fold does.
STANDS_OUT = 30
MAX_PATCH_PINS = 500


def centred_start(hypergraph: Hypergraph, pins: Floats) -> Floats:
    """Positions that put each pin near the middle of its hyperedge, by Jacobi's iteration."""
    from scipy.sparse import csr_array

    edges = np.arange(hypergraph.n_edges).repeat(hypergraph.weights)
    sizes = hypergraph.sizes[edges]
    means = csr_array(
        (
            (1 / sizes).repeat(sizes),
            hypergraph.members[hypergraph.places(edges)],
            offsets_of(sizes),
        ),
        shape=(len(edges), hypergraph.n_vertices),
    )
    shares = np.maximum(means.sum(axis=0), 1e-300)[:, None]
    positions = np.zeros((hypergraph.n_vertices, pins.shape[1]))
    for _ in range(CENTRING_STEPS):
        positions += means.T @ (pins - means @ positions) / shares
    return unit(positions)


def mended_fit(
    hypergraph: Hypergraph,
    pins: Floats,
    start: Floats,
    tolerance: float,
    rng: np.random.Generator,
    on_step: Callable[[float], object],
) -> Fit:
    """Descend and mend in turn, until the pins are met or that gains little."""
    patches, idle = _Patches(hypergraph, pins, rng, on_step), 0
    found = fit(hypergraph, pins, start, seed=rng, max_steps=DESCENT_STEPS, on_step=on_step)
    for _ in range(ROUNDS):
        is_local = found.residual > STANDS_OUT * np.median(found.distances)
        if found.residual <= tolerance or idle >= (IDLE_ROUNDS if is_local else 1):
            break
        start, cost = patches.mended(found, 1 + idle % 3), found.cost
        found = fit(hypergraph, pins, start, max_steps=DESCENT_STEPS, on_step=on_step)
        idle = idle + 1 if found.cost > 0.9 * cost else 0
    return found


class _Patches:
    def __init__(
        self,
        graph: Hypergraph,
        pins: Floats,
        rng: np.random.Generator,
        on_step: Callable[[float], object],
    ) -> None:
        self.graph, self.pins, self.rng, self.on_step = graph, pins, rng, on_step
        self.first_pins = offsets_of(graph.weights)

    def mended(self, found: Fit, reach: int) -> Floats:
        """The positions, with those within `reach` hyperedges of the worst pins fitted anew."""
        positions, graph = found.positions.copy(), self.graph
        peaks = np.argsort(-found.distances)[: 10 * PLACES]
        peaks = peaks[found.distances[peaks] > PEAK * found.residual]
        is_done, n_places = np.zeros(graph.n_vertices, np.bool_), 0
        for edge in (self.first_pins.searchsorted(peaks, "right") - 1).tolist():
            members = graph.members_of(edge)
            if n_places < PLACES and not is_done[members].all():
                free = members
                for _ in range(reach):
                    free = np.unique(graph.members[graph.places(self._edges_at(free))])
                self._mend(positions, free)
                is_done[free], n_places = True, n_places + 1
        return positions

    def _edges_at(self, vertices: Ints) -> Ints:
        starts, edges, _ = self.graph.stars
        return np.unique(edges[spans(starts[vertices], starts[vertices + 1] - starts[vertices])])

    def _mend(self, positions: Floats, free: Ints) -> None:
        graph, edges = self.graph, self._edges_at(free)
        if graph.weights[edges].sum() > MAX_PATCH_PINS:
            return
        vertices, members = np.unique(graph.members[graph.places(edges)], return_inverse=True)
        patch = Hypergraph.from_arrays(
            range(len(vertices)), offsets_of(graph.sizes[edges]), members, graph.weights[edges]
        )
        pins = self.pins[spans(self.first_pins[edges], graph.weights[edges])]
        fixed = ~np.isin(vertices, free)
        touches = np.zeros((len(vertices), len(edges)))
        touches[members, patch.owners] = 1
        touches = touches.repeat(patch.weights, axis=1)
        best = fit(patch, pins, positions[vertices], fixed=fixed, max_steps=DESCENT_STEPS)
        for _ in range(TRIES):
            self.on_step(best.cost)
            among_pins = unit(touches * self.rng.exponential(size=touches.shape) ** 2 @ pins)
            is_kept = fixed | (self.rng.random(len(vertices)) < self.rng.uniform(0, 0.8))
            start = np.where(is_kept[:, None], best.positions, among_pins)
            other = fit(patch, pins, start, fixed=fixed, max_steps=DESCENT_STEPS, rtol=1e-3)
            best = other if other.cost < 0.9 * best.cost else best
        positions[vertices] = best.positions
