"""The first atoms of a learner that is given none."""

import numpy as np

from incidence.sparse.batches import one_blas_thread
from incidence.sparse.checks import Array, precision
from incidence.sparse.greedy import omp
from incidence.sparse.measures import residual_norms
from incidence.sparse.rows import unit_rows

_TRIAL_SIGNALS, _POWER_STEPS = 500, 8
# A direction is common if it has this share of the signals' energy.
_COMMON_SHARE = 0.25
# A lesser gain may be the luck of the draw.
_CLEAR_GAIN = 0.95


def drawn_atoms(signals: Array, order: Array, count: int, sparsity: int) -> Array:
    """At most `count` atoms, from the signals that come first in `order`.

    Signals with a large mean are nearly parallel, and learning seldom parts such atoms. So a common
    direction becomes one atom and is taken out of the others, if that codes further signals better.
    """
    drawn: Array = signals[np.sort(order[:count])]
    if len(order) <= count or sparsity < 2:
        return drawn
    atoms, trial = _units(drawn), _units(signals[np.sort(order[count:][:_TRIAL_SIGNALS])])
    with one_blas_thread():
        common = trial[0]
        for _ in range(_POWER_STEPS):
            common = trial @ common @ trial
            common /= np.linalg.norm(common)
        if np.mean((trial @ common) ** 2) < _COMMON_SHARE:
            return drawn
        parted = np.vstack([common, atoms[1:] - np.outer(atoms[1:] @ common, common)])
        before, after = (
            np.square(residual_norms(trial, start, omp(trial, start, sparsity, threads=1))).sum()
            for start in (atoms, parted)
        )
    return parted if after < _CLEAR_GAIN * before else drawn


def _units(signals: Array) -> Array:
    units, _ = unit_rows(np.ascontiguousarray(signals), precision(signals), "signal")
    return units[:, : signals.shape[1]]
