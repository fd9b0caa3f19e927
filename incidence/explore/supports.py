"""Question 4: which supports of the least size fix a dictionary, and what marks them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from drplan.least_squares import jacobian
from incidence.dictionary.bounds import least_signals
from incidence.errors import LimitError
from incidence.explore.batches import edges_text, parse_edges, pins_at_vertices
from incidence.explore.enumeration import Enumeration
from incidence.explore.sources import require_few_unknowns, require_sparsity, require_whole
from incidence.explore.sweeps import sweep
from incidence.explore.tables import Table
from incidence.model import System
from incidence.model.subjects import as_system
from incidence.rigidity.rank import generic_rank

MAX_ENTRIES = 10**8


def least_supports(d: int, s: int, n: int) -> Enumeration:
    """All supports of ⌈(d − 1)n/(d − s)⌉ points that use each atom often enough to fix it.

    >>> len(list(least_supports(d=4, s=2, n=4)))
    9
    """
    d, s, n = require_sparsity(d, s, n)
    excess = least_signals(n, d, s) * (d - s) - (d - 1) * n
    return Enumeration(d, n, s, max_weight=s, excess=(excess, excess))


def marks(systems: System | Iterable[System], draws: int = 9, **options: Any) -> Table:
    """A row for each system: whether it is `locally_unique`, and the marks of its data.

    These are `largest_class`, the most pins on one subspace, `least_uses` and `most_uses` of an
    atom, and `condition`: the most by which errors in unit data grow in the atoms, to first order,
    as a median over `draws` Gaussian dictionaries and codes. The options are `sweep`'s.
    """
    require_whole("the number of draws", draws, 1)
    grid = []
    for system in map(as_system, systems if isinstance(systems, Iterable) else [systems]):
        d, n = system.d, require_whole("the number of atoms", system.n_vertices, 1)
        require_few_unknowns(d, n)
        if system.n_constraints * system.n_unknowns > MAX_ENTRIES:
            raise LimitError(f"the Jacobian is past the limit of {MAX_ENTRIES:,} entries")
        grid.append({"d": d, "n": n, "draws": draws, "edges": edges_text(system)})
    return sweep(_marks_row, grid, **options)


def _marks_row(rng: np.random.Generator, d: int, n: int, draws: int, edges: str) -> dict[str, Any]:
    system = parse_edges(d, n, edges)
    uses = pins_at_vertices(system)
    is_rigid = generic_rank(system, int(rng.integers(2**32))).rank == system.n_unknowns
    conditions = [_condition(system, rng) for _ in range(draws)] if is_rigid else [np.inf]
    return {
        "m": system.n_pins,
        "locally_unique": is_rigid,
        "largest_class": int(system.weights.max(initial=0)),
        "least_uses": min(uses),
        "most_uses": max(uses),
        "condition": float(f"{np.median(conditions):.4g}"),
    }


def _condition(system: System, rng: np.random.Generator) -> float:
    graph = system.hypergraph
    atoms = _unit(rng.standard_normal((graph.n_vertices, system.d)))
    edges = np.repeat(np.arange(graph.n_edges), graph.weights)
    members = graph.members[graph.places(edges)]
    codes = np.zeros((len(edges), graph.n_vertices))
    codes[np.repeat(np.arange(len(edges)), graph.sizes[edges]), members] = rng.normal(
        size=len(members)
    )
    matrix, _ = jacobian(graph, _unit(codes @ atoms), atoms)
    return float(1 / np.linalg.svd(matrix.toarray(), compute_uv=False)[-1])


def _unit(rows: Any) -> Any:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
