"""Whole pins that make a system rigid and add no redundancy."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, combinations, compress, count, islice
from math import comb

import numpy as np

from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.rigidity.choice import GAVE_UP, Choice, exhausted, no_sum, too_large
from incidence.rigidity.generic import GenericMatrix, pebble_orientation
from incidence.rigidity.modular.blocks import Selection, choose_blocks, sums_to
from incidence.rigidity.modular.field import random_residues
from incidence.rigidity.modular.matrix import Factorization
from incidence.rigidity.rank import LAST_COMBINATORIAL_DIMENSION, Rank, generic_rank
from incidence.text import counted
from pebblegame.arrays import Ints, offsets_of, row_sums
from pebblegame.errors import whole
from pebblegame.hypergraph import Hypergraph

# A pin to add, as the sorted numbers of its vertices.
Candidate = tuple[int, ...]

MAX_CANDIDATES = 5000
SAMPLING_ROUNDS = 12
# With more freedom than this, pins are first added in bulk, with no dense matrix.
FEW_DEGREES = 300
BULK_ROUNDS = 40
# The part of the freedom for which a round offers pins.
FIRST_SHARE, LEAST_SHARE, SINGLE_ROW_SHARE = 0.5, 0.1, 0.8


def pins_to_add(
    system: System | Framework, sizes: Iterable[int] | int | None = None, seed: int = 0
) -> Choice:
    """Pins that make the system rigid and add no redundancy.

    Their hyperedges have the given sizes, by default those that the system has already.

    >>> print(pins_to_add(System(4, [(0, 1), (1, 2), (2, 3), (3, 0)])))
    {0, 2}, {1, 3}
    """
    system = as_system(system)
    sizes = (system.edges_by_size or [1]) if sizes is None else sizes
    given = sizes if isinstance(sizes, Iterable) else [sizes]
    allowed = {whole("a size", size, 1, InputError) for size in given}
    if not allowed or max(allowed) >= system.d:
        raise InputError(f"the sizes of new hyperedges must be from 1 to {system.d - 1}")
    return search_addition(system, allowed, generic_rank(system, seed), seed)


def search_addition(system: System, sizes: Iterable[int], rank: Rank, seed: int) -> Choice:
    """`pins_to_add`, for a system of known rank."""
    allowed = sorted((size for size in sizes if size <= system.n_vertices), reverse=True)
    found = _search(system, allowed, rank, seed)
    if isinstance(found, Choice):
        return found
    counts = sorted(Counter(found).items())
    return Choice(True, tuple((system.hypergraph.labels(edge), n) for edge, n in counts))


def _with_candidates(system: System, candidates: Sequence[Candidate]) -> System:
    """The hypergraph with a hyperedge of weight 1 appended for each candidate, unmerged."""
    graph = system.hypergraph
    sizes = np.array([len(edge) for edge in candidates], np.int64)
    extended = Hypergraph.from_arrays(
        graph.vertices,
        offsets_of(np.concatenate([graph.sizes, sizes])),
        np.concatenate([graph.members, np.fromiter(chain.from_iterable(candidates), np.int32)]),
        np.concatenate([graph.weights, np.ones_like(sizes)]),
    )
    return System.from_parts(system.d, extended)


def _search(system: System, sizes: list[int], rank: Rank, seed: int) -> list[Candidate] | Choice:
    dof = system.n_unknowns - rank.rank
    if dof == 0:
        return []
    if not sizes:
        return Choice(False, reason="there are too few vertices for such a hyperedge")
    combinatorial = system.d <= LAST_COMBINATORIAL_DIMENSION and sizes[0] == system.d - 1
    if combinatorial and (found := _by_pebbles(system)):
        return found
    codimensions = system.d - np.array(sizes)
    if not sums_to(np.repeat(codimensions, dof // codimensions), dof):
        return no_sum(codimensions, f"{counted(dof, 'degree')} of freedom", rank.error_bound)
    if sum(size * comb(system.n_vertices, size) for size in sizes) > MAX_CANDIDATES:
        return _by_sampling(system, sizes, dof, np.random.default_rng(seed))
    if refusal := too_large(system.n_unknowns, dof):
        return refusal
    candidates = _all_candidates(system, sizes)
    failure = None
    for attempt in count():
        selection = _choose(system, candidates, np.random.default_rng([seed, attempt]))
        if selection.is_basis:
            return [candidates[number] for number in np.flatnonzero(selection.chosen)]
        largest = max([*sizes, *system.edges_by_size])
        failure = exhausted(system.n_unknowns, largest, attempt + 1, rank.error_bound)
        if selection.is_basis is None or failure:
            break
    return GAVE_UP if selection.is_basis is None or failure is None else failure


def _by_pebbles(system: System) -> list[Candidate] | None:
    """Give each free pebble a new hyperedge of one constraint; None if a vertex has no partner."""
    n, free = system.n_vertices, pebble_orientation(system).free
    owners = np.repeat(np.arange(n), free).tolist()
    if system.d == 2:
        return [(vertex,) for vertex in owners]
    graph = system.hypergraph
    pairs = graph.members[graph.places(np.flatnonzero(graph.sizes == 2))].reshape(-1, 2)
    taken = set((np.sort(pairs, axis=1) @ np.array([n, 1])).tolist())
    found: list[Candidate] = []
    for vertex in owners:
        others = chain(range(vertex + 1, n), range(vertex))
        edges = ((min(vertex, other), max(vertex, other)) for other in others)
        found.extend(islice((edge for edge in edges if edge[0] * n + edge[1] not in taken), 1))
        if found:
            taken.add(found[-1][0] * n + found[-1][1])
    return found if len(found) == len(owners) else None


def _all_candidates(system: System, sizes: list[int]) -> list[Candidate]:
    """Every pin that could be independent, those that keep the weights low first."""
    graph = system.hypergraph
    present = {
        tuple(sorted(graph.members_of(edge).tolist())): weight
        for edge, weight in enumerate(graph.weights.tolist())
    }
    return [
        edge
        for weight in range(max(sizes))
        for size in reversed(sizes)
        for edge in combinations(range(graph.n_vertices), size)
        if present.get(edge, 0) <= weight < size
    ]


def _by_sampling(
    system: System, sizes: list[int], dof: int, rng: np.random.Generator
) -> list[Candidate] | Choice:
    """Choose among random pins at the vertices that carry the freedom, and go on with the rest."""
    found = _in_bulk(system, sizes, rng) if dof > FEW_DEGREES else []
    if not (left := dof - sum(system.d - len(edge) for edge in found)):
        return found
    if refusal := too_large(system.n_unknowns, left):
        return refusal
    for _ in range(SAMPLING_ROUNDS):
        current = _with_candidates(system, found)
        loose = GenericMatrix(current, rng).free_columns() // (system.d - 1)
        candidates = [
            _random_edge(int(rng.choice(loose)), loose, size, system.n_vertices, rng)
            for size in reversed(sizes)
            for _ in range(100 + 3 * len(loose) // (system.d - size))
        ]
        selection = _choose(current, candidates, rng, thorough=False)
        found += [candidates[number] for number in np.flatnonzero(selection.chosen)]
        if selection.is_basis and sum(system.d - len(edge) for edge in found) == dof:
            return found
        if not selection.chosen.any():
            # A dead end: give back some of the last choices.
            del found[-system.d :]
    return GAVE_UP


def _in_bulk(system: System, sizes: list[int], rng: np.random.Generator) -> list[Candidate]:
    """Offer pins for a part of the freedom, keep those in no circuit, and repeat."""
    found: list[Candidate] = []
    place, share, turn = _places_along(system.hypergraph), FIRST_SHARE, -1
    free = GenericMatrix(system, rng).free_columns()
    for rounds_left in reversed(range(BULK_ROUNDS)):
        loose, size = free // (system.d - 1), sizes[turn % len(sizes)]
        rows = system.d - size
        # Pins between vertices that are close keep the factorization sparse. A single row needs
        # only one vertex that moves.
        line = np.unique(loose) if rows > 1 else np.arange(system.n_vertices)
        line = line[np.argsort(place[line])]
        window = min(len(line), 2 * system.d + size)
        if len(loose) <= FEW_DEGREES or window < size:
            break
        wanted = 1 + int((share if rows > 1 else SINGLE_ROW_SHARE) * len(loose)) // rows
        anchors = rng.choice(loose, wanted, replace=False)
        starts = np.searchsorted(place[line], place[anchors])[:, None]
        steps = rng.random((len(anchors), window - 1)).argsort(axis=1)[:, : size - 1] + 1
        edges = np.sort(line[np.hstack([starts, starts + steps]) % len(line)], axis=1)
        offered = list(dict.fromkeys(map(tuple, edges.tolist())))
        draw = GenericMatrix(_with_candidates(system, found + offered), rng)
        stressed = row_sums(draw.stresses(1)[:, 0] != 0, draw.row_offsets)[-len(offered) :]
        found += compress(offered, (stressed == 0).tolist())
        if stressed.any():
            draw = GenericMatrix(_with_candidates(system, found), rng)
        free = draw.free_columns()
        if 2 * np.count_nonzero(stressed) > len(offered):
            left_at_this_pace = len(free) - rounds_left * (len(loose) - len(free))
            is_stuck = len(sizes) == 1 and share == LEAST_SHARE
            if is_stuck and too_large(system.n_unknowns, left_at_this_pace):
                break
            share, turn = max(share / 2, LEAST_SHARE), turn - 1
    return found


def _places_along(graph: Hypergraph) -> Ints:
    """Each vertex's place in an order that keeps the vertices of a hyperedge close."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    ends = graph.members, graph.members[graph.offsets[graph.owners]]
    links = csr_array((np.ones(len(graph.members)), ends), (graph.n_vertices, graph.n_vertices))
    return np.argsort(reverse_cuthill_mckee(links))


def _random_edge(
    anchor: int, loose: Ints, size: int, n_vertices: int, rng: np.random.Generator
) -> Candidate:
    edge = {anchor}
    while len(edge) < size:
        edge.add(int(rng.choice(loose) if rng.random() < 0.5 else rng.integers(n_vertices)))
    return tuple(sorted(edge))


def pins_that_fit(system: System, kept: Ints, rng: np.random.Generator) -> Ints:
    """The independent pins `kept`, and those of a sample of the others that stay independent."""
    graph, reduced = system.hypergraph, system.with_weights(kept)
    dof = system.n_unknowns - reduced.n_constraints
    if dof == 0 or too_large(system.n_unknowns, dof):
        return kept
    fixed = GenericMatrix(reduced, rng).at_rest()
    hopeful = np.flatnonzero((kept < system.weights) & ~graph.edges_within(fixed))
    sample = rng.permutation(hopeful)[:MAX_CANDIDATES]
    candidates = [tuple(graph.members_of(edge).tolist()) for edge in sample.tolist()]
    chosen = _choose(reduced, candidates, rng, thorough=False).chosen
    return kept + np.bincount(sample[chosen], minlength=system.n_edges)


def _choose(
    system: System, candidates: list[Candidate], rng: np.random.Generator, thorough: bool = True
) -> Selection:
    """The candidates' rows must be a basis for what they see of the system's flexes."""
    draw = GenericMatrix(_with_candidates(system, candidates), rng)
    own, new = np.split(np.arange(draw.matrix.n_rows), [draw.row_offsets[system.n_edges]])
    factors = Factorization(draw.matrix.rows(own))
    dof = system.n_unknowns - factors.rank
    flexes = factors.null_vectors(random_residues(rng, draw.prime, (dof, dof)))
    sizes = draw.system.codimensions[system.n_edges :]
    return choose_blocks(draw.matrix.rows(new).times(flexes), sizes, draw.prime, rng, thorough)
