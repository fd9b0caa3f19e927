"""Signals as a mixture of noisy subspaces and uniform outliers, fitted by likelihood.

A band around one subspace cannot tell it from a near one, nor show the noise. The likelihood can.
Only the signals' directions are modelled, so their lengths may have any distribution. Within a
subspace the directions are those of a normal vector, so they may lie in a narrow fan.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from drplan.least_squares.linearization import Floats, unit
from incidence.dictionary.arrangement import distances_to
from pebblegame.arrays import Ints

TRIAL_STEPS, STEPS = 12, 40
SPLITS_TRIED, TRIALS_PURSUED = 3, 3
# Two subspaces are one if the signals of either are within so many deviations of the other.
APART = 2.0


@dataclass(frozen=True, eq=False)
class Mixture:
    """Subspaces, with each signal's probability of being on each in a row of `members`.

    `evidence` is the log-likelihood over that of uniform directions, less the price of the
    parameters by Schwarz's criterion.
    """

    bases: list[Floats]
    members: Floats
    noise: float
    evidence: float


def mixture(signals: Floats, bases: Sequence[Floats], noise: float) -> Mixture:
    """The fit that starts from these subspaces and this noise."""
    gaps = np.array([distances_to(signals, basis) for basis in bases]) / noise
    members = np.exp(-(gaps**2) / 2)
    members /= members.sum(axis=0) + 0.01
    return _fitted(signals, np.array([*map(len, bases)]), members, TRIAL_STEPS)


def _fitted(signals: Floats, dimensions: Ints, members: Floats, steps: int) -> Mixture:
    """Expectation maximization, from the signals' probabilities."""
    count, d = signals.shape
    across, lengths = d - dimensions[:, None], np.linalg.norm(signals, axis=1)
    inside = (np.arange(d) >= across)[:, None].astype(float)
    # The ratio of the two densities on a subspace, for noise 1.
    peaks = across * np.log(lengths / np.sqrt(2)) + gammaln((d - across) / 2) - gammaln(d / 2)
    scales, power = np.log(lengths / np.median(lengths)), 0.0
    for _ in range(steps):
        sizes = members.sum(axis=1)
        spreads, axes = np.linalg.eigh(members[:, None] * signals.T @ signals)
        squares = (axes.transpose(0, 2, 1) @ signals.T) ** 2
        gaps = ((1 - inside) @ squares)[:, 0]
        freedom = max(float(across[:, 0] @ np.maximum(sizes - dimensions, 0)), 1)
        misses = (members * gaps).sum(axis=0) + 1e-34
        noise = float(np.sqrt(misses.sum() / freedom))
        # Noise that grows with a signal's length would pass for two subspaces at a small angle.
        power = _growth(misses, across[:, 0] @ members, scales, power)
        variances = np.exp(power * scales)
        variances *= (misses / variances).sum() / freedom
        # A few signals cannot show a narrow fan.
        fans = (spreads + spreads[:, -1:] / (sizes[:, None] + 1) + noise**2)[:, None]
        widths = ((inside / fans) @ squares + 1e-300) / (inside @ squares + 1e-300)
        shapes = (inside * np.log(fans)).sum(axis=2) + (d - across) * np.log(widths[:, 0])
        logs = peaks - (across * np.log(variances) + gaps / variances + shapes) / 2
        logs += np.log(sizes + 1)[:, None]
        stray = np.log(max(count - sizes.sum(), 0) + 1)
        top = np.maximum(logs.max(axis=0), stray)
        members = np.exp(np.maximum(logs - top, -100))
        totals = members.sum(axis=0) + np.exp(stray - top)
        members /= totals
    likelihood = (np.log(totals / (count + len(sizes) + 1)) + top).sum()
    parameters = dimensions @ (d - dimensions + (dimensions + 1) / 2)
    bases = [frame.T[::-1][:size] for frame, size in zip(axes, dimensions.tolist(), strict=True)]
    return Mixture(bases, members, noise, float(likelihood - parameters / 2 * np.log(count)))


def _growth(misses: Floats, counts: Floats, scales: Floats, power: float) -> float:
    """A step of Fisher's scoring for the power of the length, 0 to 2, that the variance follows."""
    centred = scales - np.average(scales, weights=counts)
    even = misses * np.exp(-power * centred)
    step = (even @ centred) / even.sum() / (np.average(centred**2, weights=counts) + 1e-6)
    return float(np.clip(power + step, 0, 2))


def _halves(signals: Floats, weights: Floats) -> Iterator[Floats]:
    """Ways to part a subspace's signals, by the quadratic forms that vary most once it is round."""
    spreads, axes = np.linalg.eigh(signals.T * weights @ signals)
    even = unit(signals @ axes / np.sqrt(np.maximum(spreads, 1e-16 * spreads[-1])))
    forms = (even[:, :, None] * even[:, None]).reshape(len(even), -1)
    forms -= np.average(forms, axis=0, weights=weights)
    for form in np.linalg.eigh(forms.T * weights @ forms)[1].T[-SPLITS_TRIED:]:
        yield np.where(forms @ form > 0, weights, 0)


def _neighbours(signals: Floats, found: Mixture) -> Iterator[tuple[Ints, Floats]]:
    """The dimensions and members with one subspace dropped, turned, or split in two."""
    dimensions = np.array([*map(len, found.bases)])
    for label, weights in enumerate(found.members):
        others, rest = np.delete(dimensions, label), np.delete(found.members, label, axis=0)
        if len(rest):
            yield others, rest / np.maximum(1 - weights, rest.sum(axis=0))
        # A narrow fan can be held at a wrong tilt by a few signals far from its axis.
        axis = found.bases[label][0]
        sines = 1 - (unit(signals) @ axis) ** 2
        core = np.where(sines < np.average(sines, weights=weights) / 2, weights, 0)
        yield np.append(others, dimensions[label]), np.vstack([rest, core])
        for half in _halves(signals, weights):
            yield (
                np.append(others, [dimensions[label]] * 2),
                np.vstack([rest, half, weights - half]),
            )


def _has_twins(signals: Floats, found: Mixture) -> bool:
    """Whether two subspaces only share out the signals of one, as those that cluster in it."""
    squares = np.array([distances_to(signals, basis) ** 2 for basis in found.bases])
    spread = found.members @ squares.T
    is_near = spread < APART**2 * spread.diagonal()[:, None]
    return bool(np.triu(is_near & is_near.T, 1).any())


def likeliest(signals: Floats, bases: Sequence[Floats], noise: float) -> Mixture:
    """Drop, turn and split subspaces for as long as that adds evidence. It is a local search."""

    def pursued(start: Mixture) -> Mixture:
        return _fitted(signals, np.array([*map(len, start.bases)]), start.members, STEPS)

    best = pursued(mixture(signals, bases, noise))
    for _ in range(2 * len(bases) + 2):
        trials = [_fitted(signals, *start, TRIAL_STEPS) for start in _neighbours(signals, best)]
        trials.sort(key=lambda trial: -trial.evidence)
        finals = (pursued(trial) for trial in trials[:TRIALS_PURSUED])
        bar = best.evidence + np.log(len(signals)) / 2
        better = next((x for x in finals if x.evidence > bar and not _has_twins(signals, x)), None)
        if better is None:
            break
        best = better
    return best
