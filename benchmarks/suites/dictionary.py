"""Dictionaries by geometry, beside scipy, K-SVD and scikit-learn."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array
from sklearn.decomposition import MiniBatchDictionaryLearning
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, duration, process, seconds, speedup
from drplan.least_squares import spectral_start
from incidence import System
from incidence.dictionary import (
    balanced_supports,
    fitted_dictionary,
    generic_dictionary,
    identifiability,
    polish,
    recovery_error,
    signals_on,
    subspace_dictionary,
)
from incidence.sparse import KSVD, atoms_recovered, planted

D, N, S = 20, 50, 3


def random_atoms(seed: int) -> np.ndarray:
    atoms = np.random.default_rng([seed, 2]).standard_normal((N, D))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def generic() -> Iterator[Row]:
    rates = []
    for m, repeats in ((10_000, 5), (100_000, 3), (1_000_000, 2)):
        X = np.random.default_rng(m).standard_normal((m, 4))
        found = generic_dictionary(X, 2)
        time = seconds(lambda X=X: generic_dictionary(X, 2).system, repeats=repeats)
        rates.append(time / m)
        yield Row(
            f"`generic_dictionary` with its system, d = 4, s = 2, {m:,} points",
            duration(time),
            "",
            f"{duration(time / m)} a point; {found.extra_atoms} atoms over the bound; "
            f"error {found.residual:.0e}",
            "under 10 s, and at most twice the time a point of 10,000",
            time < 10 and rates[-1] <= 2 * rates[0] and not found.extra_atoms,
        )


def scipy_fit(
    X: np.ndarray, supports: np.ndarray, start: np.ndarray, eliminate: bool
) -> np.ndarray:
    """scipy with an analytic sparse Jacobian, the coefficients eliminated or not."""
    m, X = len(X), X / np.linalg.norm(X, axis=1, keepdims=True)
    atom_columns = supports[:, None, :] * D + np.arange(D)[:, None]

    def split(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spans = x[: N * D].reshape(N, D)[supports]
        if len(x) > N * D:
            return spans, x[N * D :].reshape(m, S)
        return spans, np.linalg.solve(spans @ spans.mT, spans @ X[:, :, None])[:, :, 0]

    def residuals(x: np.ndarray) -> np.ndarray:
        spans, codes = split(x)
        return (np.einsum("ms,msd->md", codes, spans) - X).ravel()

    def jacobian(x: np.ndarray) -> csr_array:
        spans, codes = split(x)
        if eliminate:
            normals = np.eye(D) - spans.mT @ np.linalg.solve(spans @ spans.mT, spans)
            values = normals[:, :, None, :] * codes[:, None, :, None]
            columns = np.broadcast_to(atom_columns.mT[:, None], values.shape)
        else:
            own = N * D + np.arange(m * S).reshape(m, 1, S).repeat(D, axis=1)
            values = np.concatenate([codes[:, None].repeat(D, axis=1), spans.mT], axis=2)
            columns = np.concatenate([atom_columns, own], axis=2)
        offsets = np.arange(m * D + 1) * (values.size // (m * D))
        return csr_array((values.ravel(), columns.ravel(), offsets), shape=(m * D, len(x)))

    x = start.ravel()
    x = x if eliminate else np.append(x, split(x)[1])
    found = least_squares(residuals, x, jacobian, tr_solver="lsmr", gtol=1e-11, max_nfev=200)
    return found.x[: N * D].reshape(N, D)


def fitted() -> Iterator[Row]:
    trials = []
    for seed in range(200):
        atoms, supports = random_atoms(seed), balanced_supports(N, 70, S, seed)
        trials.append((atoms, supports, signals_on(atoms, supports, seed)))
    hits = sum(
        recovery_error(atoms, fitted_dictionary(X, supports).atoms).max() < 1e-8
        for atoms, supports, X in trials
    )
    work = "`fitted_dictionary`, 20 × 50, s = 3, 70 points"
    yield Row(work, f"{hits} of 200 recovered to 1e-8", "", f"{hits / 2:g}%", "95%", hits >= 190)

    # Only the trials that a form of scipy solves count, each with its faster form.
    ours = peer = solved = 0.0
    for atoms, supports, X in trials[:8]:
        system = System(D, supports, pins=X)
        start = spectral_start(system.hypergraph, system.pins)
        times = []
        for eliminate in (False, True):
            answers = []
            run = partial(scipy_fit, X, supports, start, eliminate)
            time = seconds(lambda run=run, answers=answers: answers.append(run()), repeats=1)
            times += [time] * int(recovery_error(atoms, answers[0]).max() < 1e-6)
        if times:
            solve = partial(fitted_dictionary, X, supports, start=start)
            assert solve().exact
            ours, peer, solved = ours + seconds(solve, repeats=3), peer + min(times), solved + 1
    work = f"the same from one start, mean of the {solved:g} of 8 trials that scipy solves"
    yield speedup(work, ours / solved, "scipy `least_squares`", peer / solved, 5)


def large_fit() -> tuple[bool, float]:
    data = planted(50_000, 64, 256, 8, snr=20)
    found = fitted_dictionary(data.signals, data.codes)
    return found.converged, float(recovery_error(data.atoms, found.atoms).max())


def large() -> Iterator[Row]:
    answers = []
    time = seconds(lambda: answers.append(large_fit()), repeats=1)
    converged, error = answers[0]
    script = "from benchmarks.suites.dictionary import large_fit; large_fit()"
    megabytes = process([sys.executable, "-c", script])[1]
    yield Row(
        "`fitted_dictionary`, 64 × 256, s = 8, 50,000 points at 20 dB",
        duration(time),
        "",
        f"{'converged' if converged else 'not converged'}; atoms within {error:.1g}; "
        f"{megabytes:,.0f} MB",
        "converges, under 2 GB",
        converged and error < 0.05 and megabytes < 2000,
    )


def pipeline() -> Iterator[Row]:
    errors, times, ours, peers = [], [], [], []
    for seed in range(10):
        atoms, rng = random_atoms(seed), np.random.default_rng(seed)
        X = signals_on(atoms, balanced_supports(N, 100, S, seed).repeat(30, axis=0), seed)
        errors.append(recovery_error(atoms, subspace_dictionary(X, S).atoms).max())
        times.append(seconds(partial(subspace_dictionary, X, S), repeats=1))
        size = np.sqrt(np.mean(X**2))
        noisy = X + 0.01 * size * rng.standard_normal(X.shape)
        noisy = rng.permutation(np.vstack([noisy, size * rng.standard_normal((750, D))]))
        # With the limit, no atom can be won by offering more than K-SVD does.
        ours.append(atoms_recovered(atoms, subspace_dictionary(noisy, S, n_atoms=N).atoms))
        peers.append(atoms_recovered(atoms, KSVD(N, S, random_state=seed).fit(noisy).components_))
    yield Row(
        "`subspace_dictionary`, 20 × 50, 30 clean points on each of 100 subspaces, 10 trials",
        duration(float(np.mean(times))),
        "",
        f"worst atom {max(errors):.0e}",
        "1e-8",
        max(errors) < 1e-8,
    )
    yield Row(
        "the same with 20% outliers and 40 dB of noise: atoms found of 50",
        f"{np.mean(ours):g}",
        f"K-SVD with split and merge: {np.mean(peers):g}",
        f"{np.mean(ours) - np.mean(peers):+.3g}",
        "as many",
        sum(ours) >= sum(peers),
    )


def polished() -> Iterator[Row]:
    before = after = 0
    times = []
    for seed in range(50):
        data = planted(1500, D, N, S, seed=seed)
        atoms = KSVD(N, S, random_state=seed).fit(data.signals).components_
        before += recovery_error(data.atoms, atoms).max() < 1e-10
        after += recovery_error(data.atoms, polish(data.signals, atoms, S).atoms).max() < 1e-10
        times.append(seconds(partial(polish, data.signals, atoms, S), repeats=1))
    yield Row(
        "K-SVD and `polish`, clean 20 × 50 test: trials with all atoms to 1e-10",
        f"{after} of 50, in {duration(float(np.mean(times)))} more",
        f"K-SVD alone: {before} of 50",
        f"{2 * after}%",
        "90%",
        after >= 45,
    )


def identified() -> Iterator[Row]:
    X = planted(1500, D, N, S).signals
    learner = MiniBatchDictionaryLearning(N, transform_n_nonzero_coefs=S, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        peer = seconds(lambda: learner.fit(X), repeats=2)
        codes = learner.transform(X)
    ours = seconds(lambda: identifiability(learner.components_, codes))
    work = "`identifiability`, 20 × 50 with 1,500 codes from scikit-learn"
    yield speedup(work, ours, "learning them with `MiniBatchDictionaryLearning`", peer, 1)


def run() -> Iterator[Row]:
    with threadpool_limits(1):
        for rows in (generic, fitted, large, pipeline, polished, identified):
            yield from rows()
