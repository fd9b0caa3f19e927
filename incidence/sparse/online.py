"""Dictionary learning from a stream of small batches."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from incidence.errors import InputError
from incidence.sparse import checks
from incidence.sparse.batches import one_blas_thread
from incidence.sparse.checks import Array
from incidence.sparse.estimator import Callback, Learner, Renewal, Seed
from incidence.sparse.measures import row_norms
from incidence.sparse.renewal import is_due, renew
from incidence.sparse.rows import padded, padded_copy
from incidence.sparse.updates import Approximation, accumulate, arrays_of, coordinate_sweep

# After t batches, batch i has the weight (i / t) ** _FORGETTING.
_FORGETTING = 16
# An atom with less than this share of the median energy has not been used for a long time.
_FORGOTTEN = 1e-6
# With fewer users to an atom, one badly coded signal looks like a reason to split it.
_LEAST_USERS = 24


class MiniBatchLearner(Learner):
    """Online learning: OMP on a batch, then one sweep of least squares over the atoms.

    Only running sums are kept of former batches, and the older count less. Memory is O(n² + nd)
    for n atoms of length d, and one batch. `fit` draws signals in proportion to their norms, and
    keeps a few numbers for each, so X may be memory-mapped; `partial_fit` takes them as they come.

    Parameters and attributes are those of `KSVD`, without `update`, except that an iteration is
    one batch of `batch_size` signals. `errors_` is of each batch before it was learned from, and
    estimates the error on all signals.

    >>> from incidence.sparse import atoms_recovered, planted
    >>> data = planted(60_000, 20, 50, 3, snr=20)
    >>> learner = MiniBatchLearner(n_components=50, sparsity=3, random_state=0)
    >>> for part in np.split(data.signals, 10):
    ...     learner = learner.partial_fit(part)
    >>> atoms_recovered(data.atoms, learner.components_)
    50
    """

    # Learners that were pickled without rounds start one.
    _round: tuple[tuple[csr_array, Array], ...] = ()
    _rounds = _uses = 0

    def __init__(
        self,
        n_components: int | None = None,
        sparsity: int | None = None,
        *,
        tol: float | None = None,
        max_iter: int = 200,
        batch_size: int = 1024,
        renewal: Renewal = "split-merge",
        init: ArrayLike | None = None,
        callback: Callback | None = None,
        random_state: Seed = None,
        threads: int | None = None,
        sparse_output: bool = True,
    ) -> None:
        self.n_components = n_components
        self.sparsity = sparsity
        self.tol = tol
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.renewal = renewal
        self.init = init
        self.callback = callback
        self.random_state = random_state
        self.threads = threads
        self.sparse_output = sparse_output

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn atoms from `max_iter` batches drawn from the rows of X."""
        signals = self._signals(X, reset=True)
        norms = row_norms(signals)
        rng = self._start(signals, norms)
        relative = norms / norms.max() if norms.any() else np.ones(len(norms))
        bounds = np.cumsum(relative)
        for _ in range(self.max_iter):
            # Evenly spaced draws repeat fewer signals than independent ones, and read in order.
            draws = (np.arange(self.batch_size) + rng.random(self.batch_size)) / self.batch_size
            picks = np.searchsorted(bounds, (1 - draws[::-1]) * bounds[-1])
            weights = relative.mean() / relative[picks]
            if self._step(signals[picks], norms[picks], weights, self.max_iter):
                break
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Go on learning, from each row of X once."""
        fresh = not self.__sklearn_is_fitted__()
        signals = self._signals(X, reset=fresh)
        norms = row_norms(signals)
        if fresh:
            self._start(signals, norms)
        self._check_settings()
        if self.n_components not in (None, len(self.components_)):
            raise InputError("n_components cannot change between calls of partial_fit")
        count = -(-len(signals) // self.batch_size)
        for first in range(count):
            part = slice(first, None, count)
            if self._step(signals[part], norms[part], np.ones(len(norms[part])), math.inf):
                break
        return self

    def _check_settings(self) -> None:
        checks.whole_number(self.batch_size, "batch_size")
        super()._check_settings()

    def _start(self, signals: Array, norms: Array) -> np.random.Generator:
        atoms, rng = self._begin(signals, norms)
        self._gram, self._moments = (
            np.zeros((len(atoms),) * 2, atoms.dtype),
            np.zeros_like(self.components_),
        )
        self._scale, self._round, self._rounds, self._uses = 0.0, (), 0, 0
        return rng

    def _step(self, batch: Array, norms: Array, weights: Array, planned: float) -> bool:
        """Learn from one batch, and say whether the callback asks to stop."""
        count, dimension = self.components_.shape
        # The sums are kept in units of the longest signal so far, so that no square overflows.
        scale = max(self._scale, float(norms.max()))
        memory = (1 - 1 / (self.n_iter_ + 1)) ** _FORGETTING * (scale and self._scale / scale) ** 2
        self._scale, scale = scale, scale or 1.0
        dtype = self.components_.dtype
        scaled = (batch / np.float64(scale)).astype(dtype, copy=False)
        done = (self.n_iter_ + 1) / planned if planned < math.inf else 1.0
        codes = self._code(scaled, self.components_, scale, done)
        roots = np.sqrt(weights).astype(dtype)
        codes.data *= np.repeat(roots, np.diff(codes.indptr))
        scaled *= roots[:, np.newaxis]
        atoms, moments = padded_copy(self.components_), padded_copy(memory * self._moments)
        gram = self._gram * dtype.type(memory)
        fit = Approximation.of(scaled, atoms, codes)
        error = scale * math.sqrt(fit.errors().mean() / dimension)
        accumulate(*arrays_of(codes), padded_copy(scaled), gram, moments)
        if self.renewal != "none" and (evidence := self._evidence(fit, planned)):
            with one_blas_thread():
                _renew(evidence, gram, moments, split=self.renewal == "split-merge")
        coordinate_sweep(atoms, gram, moments, np.arange(count), padded(1, dimension, dtype))
        self._gram, self._moments = gram, moments[:, :dimension]
        return self._record(atoms, error)

    def _evidence(self, fit: Approximation, planned: float) -> Approximation | None:
        """Gather small batches into rounds, and give a whole round when renewal is due."""
        self._round += ((fit.codes, fit.residuals),)
        self._uses += max(fit.codes.nnz, len(fit.residuals))
        if self._uses < _LEAST_USERS * len(fit.atoms):
            return None
        (codes, residuals), done = zip(*self._round, strict=True), self._rounds
        self._round, self._rounds, self._uses = (), done + 1, 0
        if not is_due(done, done + (planned - self.n_iter_) / len(codes)):
            return None
        return Approximation(fit.atoms, vstack(codes, format="csr"), np.vstack(residuals))


def _renew(fit: Approximation, gram: Array, moments: Array, *, split: bool) -> None:
    """Renew atoms by their use over all batches, and forget the past of those that move."""
    energies = np.diag(gram).astype(np.float64)
    energies[energies < _FORGOTTEN * np.median(energies)] = 0
    if energies.any():
        energies *= fit.energies().sum() / energies.sum()
    former = fit.atoms.copy()
    moved = renew(fit, energies, split=split)
    moments -= gram[:, moved] @ former[moved]
    gram[moved], gram[:, moved], moments[moved] = 0, 0, 0
