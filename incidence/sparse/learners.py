"""Dictionary learning on all signals at once: K-SVD and MOD."""

import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from incidence.sparse import checks
from incidence.sparse.batches import one_blas_thread
from incidence.sparse.estimator import Callback, Learner, Renewal, Seed
from incidence.sparse.measures import root_mean_square, row_norms
from incidence.sparse.renewal import is_due, renew
from incidence.sparse.updates import Approximation, optimal_directions, rank_one_sweep

# After this share of the iterations, only splits that are sure to pay are made.
_BOLD_SHARE = 0.6


class _Alternating(Learner):
    def __init__(
        self,
        n_components: int | None = None,
        sparsity: int | None = None,
        *,
        tol: float | None = None,
        max_iter: int = 80,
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
        self.renewal = renewal
        self.init = init
        self.callback = callback
        self.random_state = random_state
        self.threads = threads
        self.sparse_output = sparse_output

    def _update(self, fit: Approximation) -> None:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn atoms for the signals in the rows of X."""
        signals = self._signals(X, reset=True)
        norms = row_norms(signals)
        atoms, _ = self._begin(signals, norms)
        dimension, scale = signals.shape[1], root_mean_square(norms, 1) or 1.0
        scaled = np.empty(signals.shape, atoms.dtype)
        np.divide(signals, np.float64(scale), out=scaled)
        for iteration in range(self.max_iter):
            codes = self._code(scaled, atoms[:, :dimension], scale, (iteration + 1) / self.max_iter)
            with one_blas_thread():
                fit = Approximation.of(scaled, atoms, codes)
                self._update(fit)
            error = scale * math.sqrt(fit.errors().mean() / dimension)
            if self._record(atoms, error) or self.n_iter_ == self.max_iter:
                break
            if self.renewal != "none":
                split = self.renewal == "split-merge" and is_due(iteration, self.max_iter)
                careful = self.n_iter_ > _BOLD_SHARE * self.max_iter
                with one_blas_thread():
                    renew(fit, fit.energies(), split=split, careful=careful)
        return self


class MOD(_Alternating):
    """The method of optimal directions: OMP alternates with least squares for all atoms at once.

    Parameters and attributes are those of `KSVD`, without `update`. An iteration costs OMP, and
    O(n³) for n atoms.
    """

    def _update(self, fit: Approximation) -> None:
        optimal_directions(fit)


class KSVD(_Alternating):
    """K-SVD: OMP alternates with a rank-one refit of each atom and its coefficients.

    It seeks unit atoms D and sparse codes C with the least ‖X − CD‖², and finds a local minimum.
    An iteration costs little more than OMP. The textbook algorithm is `update="exact"` with
    `renewal="none"`.

    Parameters
    ----------
    n_components : the number of atoms; by default that of `init`, or the signals' length.
    sparsity : the most atoms in a code; by default a tenth of the length, unless `tol` is given.
    tol : the norm of a residual at which a code is complete.
    max_iter : the number of iterations.
    update : "exact" takes the top singular pair, and "approximate" one power step towards it.
    renewal : "replace" moves dead and duplicate atoms to the signals that are fitted worst.
        "split-merge" also gives up the least useful atoms to split the most overworked ones.
    init : the first atoms, in rows; by default signals drawn at random, with a direction that is
        common to them as an atom of its own if that codes better.
    callback : called with the learner after each iteration; returning True ends the fit.
    random_state : the seed.
    threads : for coding; by default as many as BLAS may use. The result does not depend on it.
    sparse_output : whether `transform` gives a CSR array or a dense one.

    Attributes
    ----------
    components_ : the atoms, in rows of length 1.
    errors_ : the root mean square of the residuals' entries after each iteration.
    n_iter_ : the number of iterations done.

    >>> from incidence.sparse import atoms_recovered, planted
    >>> data = planted(1500, 20, 50, 3, snr=20)
    >>> learner = KSVD(n_components=50, sparsity=3, random_state=0).fit(data.signals)
    >>> atoms_recovered(data.atoms, learner.components_)
    50
    """

    def __init__(
        self,
        n_components: int | None = None,
        sparsity: int | None = None,
        *,
        tol: float | None = None,
        max_iter: int = 80,
        update: Literal["approximate", "exact"] = "approximate",
        renewal: Renewal = "split-merge",
        init: ArrayLike | None = None,
        callback: Callback | None = None,
        random_state: Seed = None,
        threads: int | None = None,
        sparse_output: bool = True,
    ) -> None:
        super().__init__(
            n_components,
            sparsity,
            tol=tol,
            max_iter=max_iter,
            renewal=renewal,
            init=init,
            callback=callback,
            random_state=random_state,
            threads=threads,
            sparse_output=sparse_output,
        )
        self.update = update

    def _check_settings(self) -> None:
        checks.one_of(self.update, "update", "approximate", "exact")
        super()._check_settings()

    def _update(self, fit: Approximation) -> None:
        rank_one_sweep(fit, exact=self.update == "exact")
