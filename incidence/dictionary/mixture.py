"""How well noisy subspaces explain signals, so that levels of noise can be compared."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from drplan.least_squares.linearization import Floats
from incidence.dictionary.arrangement import best_subspace, distances_to

STEPS = 12


def evidence(signals: Floats, bases: Sequence[Floats], noise: float) -> tuple[float, float]:
    """The log-likelihood of the signals' directions over that of uniform ones, and the best noise.

    Expectation maximization fits a mixture of noisy subspaces of one dimension and uniform
    outliers, from the given start. Each subspace pays for its parameters as in Schwarz's criterion.
    """
    (count, d), dimension = signals.shape, len(bases[0])
    across = d - dimension
    # The ratio of the two densities on a subspace, for noise 1.
    peaks = across * np.log(np.linalg.norm(signals, axis=1) / np.sqrt(2))
    peaks += gammaln(dimension / 2) - gammaln(d / 2)
    shares = np.full((len(bases) + 1, 1), 1 / (len(bases) + 1))
    squares = np.array([distances_to(signals, basis) for basis in bases]) ** 2
    for _ in range(STEPS):
        ratios = peaks - across * np.log(noise) - squares / (2 * noise**2)
        logs = np.log(shares) + np.vstack([ratios, np.zeros(count)])
        totals = np.logaddexp.reduce(logs)
        members = np.exp(logs - totals)
        shares, members = (
            (members.sum(axis=1, keepdims=True) + 1) / (count + len(logs)),
            members[:-1],
        )
        bases = [best_subspace(signals * np.sqrt(row)[:, None], dimension)[0] for row in members]
        squares = np.array([distances_to(signals, basis) for basis in bases]) ** 2
        freedom = across * max(members.sum() - dimension * len(bases), 1)
        noise = max(float(np.sqrt(np.vdot(members, squares) / freedom)), 1e-17)
    price = (dimension * across + 1) * np.log(count)
    return float(totals.sum() - len(bases) * price), noise
