"""What the dictionary learners share as scikit-learn estimators."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from incidence.errors import InputError
from incidence.sparse import checks
from incidence.sparse.checks import Array
from incidence.sparse.greedy import omp
from incidence.sparse.measures import residual_norms, root_mean_square, row_norms
from incidence.sparse.rows import unit_rows
from incidence.sparse.starts import drawn_atoms

Renewal = Literal["split-merge", "replace", "none"]
Callback = Callable[[Any], object]
Seed = int | np.random.RandomState | np.random.Generator | None

_GROWING_SHARE = 0.7


class Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer from signals to their OMP codes in the learned `components_`."""

    n_components: int | None
    sparsity: int | None
    tol: float | None
    max_iter: int
    renewal: Renewal
    init: ArrayLike | None
    callback: Callback | None
    random_state: Seed
    threads: int | None
    sparse_output: bool
    components_: Array
    errors_: Array

    def transform(self, X: ArrayLike) -> csr_array | Array:
        """The codes of X, of shape (signals, atoms): CSR unless `sparse_output` is off."""
        check_is_fitted(self)
        codes = omp(self._signals(X, reset=False), self.components_, **self._stopping(1.0))
        return codes if self.sparse_output else codes.toarray()

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The signals that the codes X stand for."""
        check_is_fitted(self)
        codes = check_array(X, accept_sparse="csr")
        if codes.shape[1] != len(self.components_):
            raise InputError(
                f"the codes are for {codes.shape[1]} atoms, not {self._n_features_out}"
            )
        return np.asarray(codes @ self.components_)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The share of the energy of X that its codes explain: 1 is a perfect fit."""
        check_is_fitted(self)
        signals = self._signals(X, reset=False)
        codes = self._code(signals, self.components_, 1.0)
        error = root_mean_square(residual_norms(signals, self.components_, codes), 1)
        return 1 - (error and error / root_mean_square(row_norms(signals), 1)) ** 2

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _signals(self, X: ArrayLike, *, reset: bool) -> Array:
        # Values are converted and checked block by block, so that X may stay on disk.
        checks.refuse_masked(X, "signal")
        if reset:
            # A fit that fails must not leave the former atoms under the new features' names.
            self.__dict__.pop("components_", None)
        return checks.as_rows(
            validate_data(self, X, reset=reset, ensure_all_finite=False), "signal"
        )

    def _stopping(self, scale: float) -> dict[str, Any]:
        tol = None if self.tol is None else checks.size(self.tol, "tol") / scale
        sparsity = self.sparsity
        if sparsity is None and tol is None:
            sparsity = min(max(1, self.n_features_in_ // 10), self._n_features_out)
        return {"sparsity": sparsity, "tol": tol, "threads": self.threads}

    def _code(self, signals: Array, atoms: Array, scale: float, done: float = 1.0) -> csr_array:
        """Codes of signals divided by `scale`; an unfinished dictionary need not reach `tol`.

        Any atoms reach `tol` with long codes, and then learn nothing. So from a random start the
        codes grow with the share of the work that is `done`.
        """
        stopping = self._stopping(scale)
        if stopping["sparsity"] is None:
            stopping["sparsity"] = min(atoms.shape)
        if self.tol is not None and self.init is None and done < _GROWING_SHARE:
            longest = 1 + int(atoms.shape[1] * (0.05 + 0.3 * done / _GROWING_SHARE))
            stopping["sparsity"] = min(stopping["sparsity"], longest)
        return omp(signals, atoms, **stopping)

    def _check_settings(self) -> None:
        checks.whole_number(self.max_iter, "max_iter")
        checks.one_of(self.renewal, "renewal", "split-merge", "replace", "none")
        if self.tol is not None:
            checks.size(self.tol, "tol")
        if self.threads is not None:
            checks.whole_number(self.threads, "threads")
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function, not {self.callback!r}")

    def _begin(self, signals: Array, norms: Array) -> tuple[Array, np.random.Generator]:
        """Check the settings, forget any former fit, and give the first atoms, padded."""
        self._check_settings()
        rng = self.random_state
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(check_random_state(rng).randint(2**31, size=4))
        dimension = signals.shape[1]
        names = list(getattr(self, "feature_names_in_", ()))
        checks.require_same_order(names, checks.names_of(self.init))
        given = None if self.init is None else checks.signals_and_atoms(signals, self.init)[1]
        count = dimension if given is None else len(given)
        if self.n_components is not None:
            count = checks.whole_number(self.n_components, "n_components")
        if given is not None and len(given) != count:
            raise InputError(f"init has {len(given)} atoms, but n_components is {count}")
        if self.sparsity is not None:
            checks.possible_sparsity(self.sparsity, count, dimension)
        first = np.zeros((count, dimension))
        if given is None:
            usual = max(dimension // 10, 1 if self.tol is None else 4)
            sparsity = self.sparsity or min(usual, count, dimension)
            given = drawn_atoms(signals, rng.permutation(np.flatnonzero(norms)), count, sparsity)
        first[: len(given)] = given
        empty = ~first.any(axis=1)
        first[empty] = rng.standard_normal((np.count_nonzero(empty), dimension))
        units, _ = unit_rows(first, np.float64, "atom")
        atoms, _ = unit_rows(units[:, :dimension], checks.precision(signals), "atom")
        self.components_, self.errors_, self.n_iter_ = atoms[:, :dimension].copy(), np.empty(0), 0
        return atoms, rng

    def _record(self, atoms: Array, error: float) -> bool:
        """End an iteration, and say whether the callback asks to stop."""
        self.components_ = atoms[:, : self.n_features_in_].copy()
        self.errors_ = np.append(self.errors_, error)
        self.n_iter_ += 1
        answer = None if self.callback is None else self.callback(self)
        return isinstance(answer, bool | np.bool_) and bool(answer)
