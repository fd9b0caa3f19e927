"""Where to put the vertices of a bare hypergraph, and a random framework on them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph, csr_array
from scipy.spatial.distance import cdist

from incidence.draw.plane import (
    Floats,
    clutter,
    crossings,
    directions,
    lengths,
    offsets_from_sides,
    sides,
    turned,
)
from incidence.errors import InputError
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Hypergraph

Layout = Mapping[Any, Any] | ArrayLike | None

MAX_POLISHED_SIDES = 150
MAX_STRESSED_VERTICES = 700
PIVOTS = 30
CLEARANCE = 0.45


def layout(graph: Hypergraph, given: Layout = None, seed: int = 0) -> Floats:
    """An (n, 2) array of places on the page: the `given` ones, or ones with sides about 1 long.

    Each component's distances are fitted by stress majorization. Small ones are tried from many
    starts, with vertices pushed off other sides, and large ones are placed by pivot scaling.
    """
    if given is not None:
        return _checked(graph, given)
    rng, pairs, n = np.random.default_rng(seed), sides(graph), graph.n_vertices
    adjacency = csr_array((np.ones(len(pairs)), pairs.T), shape=(n, n))
    _, component = csgraph.connected_components(adjacency, directed=False)
    order = np.argsort(component, kind="stable")
    adjacency, ends = adjacency[order][:, order], np.cumsum(np.bincount(component))
    starts = int(np.clip(12_000 // max(n * len(pairs), 1), 1, 40))
    # Isomorphic components are often numbered alike, and are then laid out once.
    known: dict[bytes, Floats] = {}
    parts = []
    for end, size in zip(ends, np.bincount(component), strict=True):
        part = adjacency[end - size : end, end - size : end]
        key = part.indptr.tobytes() + part.indices.tobytes()
        if key not in known:
            known[key] = _connected(part, starts, len(pairs) <= MAX_POLISHED_SIDES, rng)
        parts.append(known[key])
    places = np.empty((n, 2))
    places[order] = np.vstack([np.empty((0, 2)), *_packed(parts)])
    return places


def _checked(graph: Hypergraph, given: Layout) -> Floats:
    if isinstance(given, Mapping):
        if missing := [vertex for vertex in graph.vertices if vertex not in given]:
            raise InputError(f"the layout has no place for vertex {missing[0]!r}")
        given = [given[vertex] for vertex in graph.vertices]
    places = np.array(given, float)
    if places.shape != (graph.n_vertices, 2) or not np.isfinite(places).all():
        raise InputError("a layout gives each vertex two finite coordinates")
    return places


def _connected(adjacency: csr_array, starts: int, polish: bool, rng: np.random.Generator) -> Floats:
    n = adjacency.shape[0]
    if n <= 2:
        return np.eye(n, 2, -1)
    if n > 4 and adjacency.nnz == n * (n - 1) // 2:
        # A complete graph is known by its regular polygon.
        return 0.3 * math.sqrt(n) * directions(np.pi / 2 - 2 * np.pi * np.arange(n) / n)
    places = _pivot_scaling(adjacency, rng)
    if n <= MAX_STRESSED_VERTICES:
        distances = csgraph.shortest_path(adjacency, directed=False, unweighted=True)
        # Chords in place of arcs bend paths, whose points would otherwise look collinear.
        bend = 0.9 / distances.max()
        distances = np.sin(bend * distances) / np.sin(bend)
        pairs = np.transpose(adjacency.nonzero())
        tries = rng.normal(size=(starts, n, 2))
        tries[0] = places
        tries = _majorize(tries, distances, pairs[:0], 60 if polish else 25)
        if polish:
            tries = _majorize(tries, distances, pairs, 40)
        places = tries[clutter(tries, pairs).argmin() if starts > 1 else 0]
    places = _upright(places - places.mean(axis=0), polish)
    width, height = np.ptp(places, axis=0)
    return np.asarray(places * [1, np.clip(0.66 * width / (height + 1e-9), 1, 2)])


def _upright(places: Floats, seek_mirror: bool) -> Floats:
    """Centred places, turned to fit a small wide box and to have any mirror along an axis."""
    across = directions(np.radians(np.arange(0, 180, 1 if seek_mirror else 5)))
    tries = places @ np.stack([across, turned(across)], axis=-1)
    costs = np.log(np.ptp(tries, axis=1) + 0.01) @ [0.2, 0.3]
    if seek_mirror:
        mirrored = [cdist(one, one * [-1, 1]).min(axis=1).mean() for one in tries]
        costs += 3 * np.minimum(mirrored, 0.08)
    best = tries[costs.argmin()]
    width, height = np.ptp(best, axis=0)
    return np.asarray(best[:, ::-1] if height > 1.15 * width else best)


def _pivot_scaling(adjacency: csr_array, rng: np.random.Generator) -> Floats:
    """Brandes and Pich's classical scaling from the distances to a few far-apart vertices."""
    n = adjacency.shape[0]
    rows, nearest = [], np.full(n, np.inf)
    for _ in range(min(PIVOTS, n)):
        rows.append(csgraph.dijkstra(adjacency, directed=False, indices=int(nearest.argmax())))
        nearest = np.minimum(nearest, rows[-1])
    squares = np.transpose(rows) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(squares, full_matrices=False)
    places = vectors[:, :2] * np.sqrt(values[:2])
    first, second = (adjacency + adjacency.T).nonzero()
    places /= lengths(places[first] - places[second]).mean()
    # Twins coincide and pivots stick out, until each vertex steps towards sides of length 1.
    places += rng.normal(scale=0.3, size=(n, 2))
    averaging = csr_array((1 / np.bincount(first)[first], (first, np.arange(len(first)))))
    for _ in range(12):
        steps = places[second] - places[first]
        places += 0.7 * (averaging @ (steps * (1 - 1 / lengths(steps))[:, None]))
    return np.asarray(places)


def _majorize(places: Floats, distances: Floats, avoided: Ints, steps: int) -> Floats:
    """Fit a batch of layouts to the distances, while the `avoided` sides repel the vertices."""
    inverse = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    laplacian = np.diag((inverse**2).sum(axis=1)) - inverse**2
    solver = np.linalg.inv(laplacian + 1 / len(laplacian))
    starts, ends = np.eye(len(laplacian))[avoided.T]
    for _ in range(steps):
        points = places[..., 0] + 1j * places[..., 1]
        pulls = inverse / (np.abs(points[:, :, None] - points[:, None]) + 1e-9)
        forces = pulls.sum(axis=2)[..., None] * places - pulls @ places
        if len(avoided):
            offsets, shares = offsets_from_sides(places, avoided)
            gaps = lengths(offsets)
            pushes = offsets * (1.5 * np.maximum(CLEARANCE - gaps, 0) / gaps)[..., None]
            at_ends = (pushes * shares[..., None]).sum(axis=1)
            forces += pushes.sum(axis=2) - ends.T @ at_ends
            forces -= starts.T @ (pushes.sum(axis=1) - at_ends)
        places = (places + solver @ forces) / 2 if len(avoided) else solver @ forces
    return places


def _packed(parts: list[Floats]) -> list[Floats]:
    """The components moved onto shelves, tallest first."""
    boxes = np.array([np.ptp(part, axis=0) + 0.8 for part in parts]).reshape(-1, 2)
    width = max(1.3 * np.sqrt(boxes.prod(axis=1).sum()), boxes[:, 0].max(initial=0))
    x = top = shelf = 0.0
    moved = list(parts)
    for number in np.argsort(-boxes[:, 1], kind="stable"):
        if x + boxes[number, 0] > width:
            x, top, shelf = 0.0, top - shelf, 0.0
        part = parts[number]
        moved[number] = part + np.array([x - part[:, 0].min(), top - part[:, 1].max()])
        x, shelf = x + boxes[number, 0], max(shelf, boxes[number, 1])
    return moved


def pin_coefficients(graph: Hypergraph, places: Floats, rng: np.random.Generator) -> csr_array:
    """Random barycentric coordinates, a row for each pin, that keep the pins clear of crossings."""
    owners = np.repeat(np.arange(graph.n_edges), graph.weights)
    sizes, weights = graph.sizes[owners], graph.weights[owners]
    ranks = np.arange(len(owners)) - np.repeat(
        np.cumsum(graph.weights) - graph.weights, graph.weights
    )
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    values = rng.uniform(1, 2, offsets[-1])
    # Several pins of a hyperedge lean towards different vertices.
    values[offsets[:-1] + ranks % sizes] += 3 * (weights > 1)
    shares = (ranks + 1 + rng.uniform(-0.12, 0.12, len(ranks))) / (weights + 1)
    pairs = sides(graph)
    if len(pairs) <= MAX_POLISHED_SIDES:
        crossed = crossings(places[pairs[:, 0]], places[pairs[:, 1]])
        at = {}
        for (first, second), row in zip(pairs.tolist(), crossed, strict=True):
            at[first, second], at[second, first] = row[row > 0], 1 - row[row > 0]
        for pin in np.flatnonzero(sizes == 2):
            options = shares[pin] + np.linspace(-0.6, 0.6, 13) / (weights[pin] + 1)
            taken = at[tuple(graph.members_of(owners[pin]).tolist())]
            room = np.abs(options[:, None] - taken).min(axis=1, initial=0.14)
            shares[pin] = options[(room - 0.1 * np.abs(options - shares[pin])).argmax()]
    values[offsets[:-1][sizes == 2]] = 1 - shares[sizes == 2]
    values[offsets[:-1][sizes == 2] + 1] = shares[sizes == 2]
    values /= np.repeat(np.add.reduceat(values, offsets[:-1]), sizes)
    columns = graph.members[graph.places(owners)]
    return csr_array((values, columns, offsets), shape=(len(owners), graph.n_vertices))
