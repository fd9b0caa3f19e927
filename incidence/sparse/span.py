"""The span of the atoms, in which the coders that fit exactly do their work."""

import numpy as np

from incidence.errors import NoAnswerError
from incidence.sparse.checks import Array, precision
from incidence.text import counted, listed


def default_rtol(*arrays: Array) -> float:
    """The share of a signal's norm by which an exact fit may miss, given the rounding of inputs."""
    return 1e-5 if np.float32 in map(precision, arrays) else 1e-9


def span_coordinates(
    targets: Array, units: Array, rtol: float, first: int = 0
) -> tuple[Array, Array, Array]:
    """Unit signals and atoms in an orthonormal basis of the span, and each signal's distance.

    Signals further than `rtol` from the span have no code, and raise NoAnswerError.
    """
    _, spreads, basis = np.linalg.svd(units, full_matrices=False)
    rounding = max(units.shape) * np.finfo(float).eps
    basis = basis[spreads > spreads[0] * rounding]
    inside = targets @ basis.T
    distances = np.linalg.norm(targets - inside @ basis, axis=1)
    outside = first + np.flatnonzero(distances > max(rtol, 8 * rounding))
    if len(outside):
        raise NoAnswerError(
            f"the atoms do not span {counted(len(outside), 'signal')} "
            f"({listed(outside, str, most=5)}, counted from 0)"
        )
    return inside, units @ basis.T, distances
