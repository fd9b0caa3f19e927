"""Dictionary learning and denoising beside SPAMS and scikit-learn."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import spams
from sklearn.decomposition import MiniBatchDictionaryLearning

from benchmarks.harness import Row, duration, seconds, speedup
from benchmarks.signals import IMAGES, SKIPPED, THREADS, patches, picture
from incidence.sparse import (
    KSVD,
    MiniBatchLearner,
    atoms_recovered,
    denoise,
    omp,
    planted,
    psnr,
)
from incidence.sparse.checks import Array
from incidence.text import counted

TRIALS, PEER_TRIALS = 20, 5
# SPAMS can code with OMP or with an ℓ₁ penalty. A lower penalty is slower, and ends better.
SPAMS_MODES = {
    "OMP": {"mode": 3, "lambda1": 8},
    "penalty 30": {"lambda1": 30.0},
    "penalty 10": {"lambda1": 10.0},
}


def train_spams(signals: Array, n_atoms: int, batches: int, threads: int, **mode: float) -> Array:
    settings = {"K": n_atoms, "iter": batches, "batchsize": 512, "numThreads": threads}
    return spams.trainDL(signals.T, verbose=False, **settings, **mode).T


def train_sklearn(signals: Array, n_atoms: int, alpha: float) -> Array:
    learner = MiniBatchDictionaryLearning(n_atoms, alpha=alpha, max_iter=1, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return learner.fit(signals).components_


def race(name: str, peer: Callable[[], Array], threads: int, data: tuple[Array, Array]) -> Row:
    """The peer's time, and that of a whole fit of ours that does as well on unseen patches."""
    training, test = data

    def error(atoms: Array) -> float:
        return float(np.sqrt(np.mean((test - omp(test, atoms, 8) @ atoms) ** 2)))

    found = []
    peer_time = seconds(lambda: found.append(peer()), repeats=1, threads=threads)
    target = error(found[0])
    learner = MiniBatchLearner(256, 8, random_state=0, threads=threads)
    for batches in 4, 6, 8, 12, 16, 24, 32, 40, 48, 64, 96, 128, 192, 256:
        reached = error(learner.set_params(max_iter=batches).fit(training).components_)
        if reached <= target:
            break
    ours = seconds(partial(learner.fit, training), repeats=3, threads=threads)
    work = (
        f"256 atoms from 20,000 patches, to the test error of {name}, {counted(threads, 'thread')}"
    )
    row = speedup(work, ours, "", peer_time, 5)
    return replace(
        row,
        ours=f"{row.ours}, RMSE {reached:.3f}",
        peer=f"{duration(peer_time)}, RMSE {target:.3f}",
        met=row.met and reached <= target,
    )


def learning_rows() -> Iterator[Row]:
    data = patches()
    for threads in THREADS:
        for name, mode in SPAMS_MODES.items():
            peer = partial(train_spams, data[0], 256, 500, threads, **mode)
            yield race(f"`spams.trainDL` with {name}, 500 batches", peer, threads, data)
    # A peer that is stopped early is closer; these rows show how close.
    for name, mode in SPAMS_MODES.items():
        peer = partial(train_spams, data[0], 256, 100, 1, **mode)
        row = race(f"`spams.trainDL` with {name}, cut short at 100 batches", peer, 1, data)
        yield replace(row, goal="", met=None)
    yield race("scikit-learn's one pass", partial(train_sklearn, data[0], 256, 30), 1, data)


def recovery_rows() -> Iterator[Row]:
    def mean(learn: Callable[[Array], Array], snr: float | None, trials: int) -> float:
        sets = (planted(1500, 20, 50, 3, snr=snr, seed=100 + trial) for trial in range(trials))
        return float(np.mean([atoms_recovered(data.atoms, learn(data.signals)) for data in sets]))

    default = KSVD(50, 3, random_state=0)
    textbook = KSVD(50, 3, random_state=0, update="exact", renewal="none")
    for snr in 10, 20, 30, None:
        ours = mean(lambda signals: default.fit(signals).components_, snr, TRIALS)
        plain = mean(lambda signals: textbook.fit(signals).components_, snr, PEER_TRIALS)
        peer = mean(lambda signals: train_spams(signals, 50, 240, 1, lambda1=0.3), snr, PEER_TRIALS)
        yield Row(
            f"atoms recovered of 20 × 50, {f'{snr} dB' if snr else 'clean'}, mean of {TRIALS}",
            f"{ours:.2f}",
            f"mean of {PEER_TRIALS}: SPAMS {peer:.1f}; textbook K-SVD {plain:.1f}",
            f"{ours:.2f}",
            "49.5",
            ours >= 49.5,
        )


def denoising_rows() -> Iterator[Row]:
    for name, goal in ("barbara", 29.5), ("house", 32.1):
        clean = picture(name)
        noisy = clean + np.random.default_rng(0).normal(0, 25, clean.shape)
        start = time.process_time()
        quality = psnr(clean, denoise(noisy, 25, threads=1))
        taken = duration(time.process_time() - start)
        work = f"denoising {name.title()} at σ = 25"
        yield Row(work, taken, "", f"{quality:.2f} dB", f"{goal} dB", quality >= goal)


def run() -> Iterator[Row]:
    yield from recovery_rows()
    if IMAGES.is_dir():
        yield from learning_rows()
        yield from denoising_rows()
    else:
        yield SKIPPED
