"""Whether one particular dictionary is locally unique, in floating point."""

from typing import Any

import numpy as np

from drplan.least_squares import fit
from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.result import directions, own_stream
from incidence.model import System

NUDGE = 1e-5
# Rounding moves a fixed atom by 1e-16 times the condition number, so this allows one of 1e7.
RETURNED = 1e-9


def loose_atoms(atoms: Floats, codes: Any, seed: int = 0) -> tuple[int, ...] | None:
    """The unit atoms that can move while every row of `codes @ atoms` stays on its support.

    The atoms are nudged at random and fitted to those rows again: the loose ones do not come back.
    None means that the second fit did not finish.
    """
    pins, lengths = directions(codes @ atoms)
    kept = lengths > 0
    pattern = codes[kept]
    pattern.data = np.ones(pattern.nnz)
    system = System.from_codes(atoms.shape[1], pattern, pins=pins[kept])
    if system.n_edges == 0:
        return tuple(range(len(atoms)))
    assert system.pins is not None
    nudged = unit(atoms + NUDGE * own_stream(seed).standard_normal(atoms.shape))
    found = fit(system.hypergraph, system.pins, nudged, max_steps=60)
    loose = np.flatnonzero(np.linalg.norm(found.positions - atoms, axis=1) > RETURNED)
    return None if len(loose) and found.residual > 1e-13 else tuple(loose.tolist())
