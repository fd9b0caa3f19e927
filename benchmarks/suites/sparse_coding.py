"""OMP and the LASSO beside SPAMS and scikit-learn. Times are for a signal, with input checks.

Each library gets its own best memory order. scikit-learn is so much slower that it gets only the
first signals. `spams.omp` is the order-recursive variant, which has its own rows here.
"""

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import spams
from sklearn.decomposition import sparse_encode
from sklearn.linear_model import orthogonal_mp

from benchmarks.harness import Row, duration, seconds, speedup
from benchmarks.signals import IMAGES, SKIPPED, THREADS, patches
from incidence.sparse import MiniBatchLearner, duality_gap, lasso, omp, planted
from incidence.sparse.checks import Array
from incidence.text import counted

# Length, atoms, sparsity, signals, and the signals that scikit-learn gets.
SHAPES = [
    (20, 50, 3, 200_000, 1000),
    (64, 256, 8, 30_000, 300),
    (128, 512, 12, 10_000, 150),
    (256, 1024, 16, 5_000, 100),
]
Coder = Callable[[Array], object]


def compare(work: str, signals: Array, few: int, threads: int, goal: float, *coders: Coder) -> Row:
    """Ours, SPAMS and scikit-learn; the ratio is to the faster peer."""
    ours, peer = (
        seconds(partial(coder, signals), repeats=3, threads=threads) / len(signals)
        for coder in coders[:2]
    )
    with warnings.catch_warnings(action="ignore"):
        slow = seconds(partial(coders[2], signals[:few]), repeats=2, threads=threads) / few
    row = speedup(f"{work}, {counted(threads, 'thread')}", ours, "", min(peer, slow), goal)
    return replace(row, peer=f"SPAMS: {duration(peer)}; scikit-learn: {duration(slow)}")


def spams_omp(signals: Array, atoms: Array, most: int, tol: float, threads: int) -> object:
    return spams.omp(np.atleast_2d(signals).T, atoms.T, L=most, eps=tol**2, numThreads=threads)


def sklearn_omp(signals: Array, atoms: Array, **options: object) -> object:
    return orthogonal_mp(atoms.T, signals.T, **options)


def omp_rows() -> Iterator[Row]:
    for length, n_atoms, sparsity, count, few in SHAPES:
        data = planted(count, length, n_atoms, sparsity, snr=20)
        noise = 0.1 * sparsity**0.5
        rules = ["sparsity", "tol", "order-recursive"] if length == 64 else ["sparsity", "tol"]
        for dtype, rule, threads in product(("float64", "float32"), rules, THREADS):
            signals, atoms = data.signals.astype(dtype), data.atoms.astype(dtype)
            if rule == "tol":
                ours = partial(omp, D=atoms, tol=noise)
                most, tol, stop, name = length, noise, {"tol": noise**2}, "to the noise's norm"
            else:
                ours = partial(omp, D=atoms, sparsity=sparsity, order_recursive=rule != "sparsity")
                most, tol, stop = sparsity, 0.0, {"n_nonzero_coefs": sparsity}
                name = f"sparsity {sparsity}" + f", {rule}" * (rule != "sparsity")
            yield compare(
                f"OMP, {length} × {n_atoms}, {name}, {dtype}",
                signals,
                few,
                threads,
                3 if (length, rule) == (64, "sparsity") else 2,
                partial(ours, threads=threads),
                partial(spams_omp, atoms=atoms, most=most, tol=tol, threads=threads),
                partial(sklearn_omp, atoms=atoms, precompute=True, **stop),
            )


def one_at_a_time(coder: Coder) -> Coder:
    return lambda signals: [coder(signal) for signal in signals]


def single_rows() -> Iterator[Row]:
    for length, n_atoms, sparsity, _, _ in SHAPES:
        data = planted(200, length, n_atoms, sparsity, snr=20)
        coders = (
            partial(omp, D=data.atoms, sparsity=sparsity),
            partial(spams_omp, atoms=data.atoms, most=sparsity, tol=0.0, threads=1),
            partial(sklearn_omp, atoms=data.atoms, n_nonzero_coefs=sparsity, precompute=False),
        )
        work = f"OMP, one signal at a time, {length} × {n_atoms}"
        yield compare(work, data.signals, 50, 1, 1, *map(one_at_a_time, coders))


def batch_rows() -> Iterator[Row]:
    for (length, n_atoms, sparsity, _, _), count in product(SHAPES, (30, 100)):
        data = planted(count, length, n_atoms, sparsity, snr=20)
        coders = (
            partial(omp, D=data.atoms, sparsity=sparsity, threads=1),
            partial(spams_omp, atoms=data.atoms, most=sparsity, tol=0.0, threads=1),
            partial(sklearn_omp, atoms=data.atoms, n_nonzero_coefs=sparsity, precompute=True),
        )
        batches = 1 + 10**5 // data.atoms.size
        signals = np.tile(data.signals, (batches, 1))
        work = f"OMP, {count} signals at a time, {length} × {n_atoms}"
        yield compare(work, signals, count, 1, 2, *(in_batches(each, count) for each in coders))


def in_batches(coder: Coder, count: int) -> Coder:
    return lambda signals: [coder(signals[at : at + count]) for at in range(0, len(signals), count)]


def lasso_rows(name: str, signals: Array, atoms: Array, alpha: float) -> Iterator[Row]:
    def peer(some: Array, threads: int) -> Array:
        return spams.lasso(some.T, D=atoms.T, lambda1=alpha, numThreads=threads).T

    codes = lasso(signals, atoms, alpha)
    worst = duality_gap(signals, atoms, codes, alpha).max()
    missed = np.count_nonzero(duality_gap(signals, atoms, peer(signals, 1), alpha) > 1e-6)
    for threads in THREADS:
        row = compare(
            f"LASSO, 64 × 256, {name}, {codes.nnz / len(signals):.0f} atoms in a code",
            signals,
            100,
            threads,
            2,
            partial(lasso, D=atoms, alpha=alpha, threads=threads),
            partial(peer, threads=threads),
            partial(sparse_encode, dictionary=atoms, alpha=alpha),
        )
        yield replace(
            row,
            ours=f"{row.ours}; largest gap {worst:.0e}",
            peer=f"{row.peer}; SPAMS has {counted(missed, 'gap')} over 1e-6",
            goal="2×, gaps under 1e-6",
            met=row.met and worst < 1e-6,
        )


def million_rows() -> Iterator[Row]:
    data = planted(1_000_000, 64, 256, 8)
    tenth, whole = (
        seconds(partial(omp, data.signals[:count], data.atoms, 8, threads=1), repeats=2)
        for count in (100_000, 1_000_000)
    )
    growth = f"{whole / tenth:.1f}× the time of 100,000"
    work = "OMP, 64 × 256, a million signals"
    yield Row(work, duration(whole), "", growth, "linear: under 12×", whole < 12 * tenth)
    tracemalloc.start()
    codes = omp(data.signals, data.atoms, 8)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    size = (codes.data.nbytes + codes.indices.nbytes + codes.indptr.nbytes) / 1e6
    share = f"{peak / size:.2f}× the codes' {size:.0f} MB"
    yield Row(f"{work}, memory", f"{peak:.0f} MB", "", share, "under 1.2×", peak < 1.2 * size)


def run() -> Iterator[Row]:
    yield from omp_rows()
    yield from single_rows()
    yield from batch_rows()
    data = planted(8000, 64, 256, 8, snr=20)
    yield from lasso_rows("synthetic", data.signals, data.atoms, 0.1)
    if IMAGES.is_dir():
        training, test = patches()
        atoms = MiniBatchLearner(256, 8, max_iter=50, random_state=0).fit(training).components_
        test = test[np.ptp(test, axis=1) > 0][:8000]
        test /= np.linalg.norm(test, axis=1, keepdims=True)
        for alpha in 0.15, 0.05:
            yield from lasso_rows("image patches", test, atoms, alpha)
    else:
        yield SKIPPED
    yield from million_rows()
