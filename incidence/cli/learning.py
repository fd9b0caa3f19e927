"""The methods of `incidence learn`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from incidence.cli.data import read_beside
from incidence.cli.output import progress
from incidence.errors import InputError, LimitError
from incidence.text import counted

# The identifiability line is left out where its rank would take more than a few seconds.
MAX_UNKNOWNS = 5000


@dataclass(frozen=True)
class Request:
    """The options that a method may use. One that was not given is None."""

    atoms: int | None
    sparsity: int | None
    tol: float | None
    iterations: int | None
    batch_size: int | None
    renewal: str | None
    init: str | None
    seed: int
    threads: int | None
    polish: bool | None
    supports: str | None
    tries: int | None
    labels: str | None
    noise: float | None
    transposed: bool
    layout: dict[str, Any]


@dataclass(frozen=True)
class Learned:
    """A method's answer: the settings go into the file and the JSON, the details into the JSON."""

    atoms: Any
    codes: Any
    words: str
    settings: dict[str, Any]
    details: dict[str, Any] = field(default_factory=dict)
    outliers: Any = None


def _start(signals: Any, request: Request) -> Any:
    """The atoms of --init, if it is given, from rows or from columns."""
    from incidence.formats.dictionaries import load_dictionary
    from incidence.sparse.rows import directions

    if request.init is None:
        return None
    stored, length = read_beside(load_dictionary, request.init, request.layout), signals.shape[1]
    atoms = stored.atoms
    if stored.settings or len(atoms) != length:
        return atoms
    if atoms.shape[1] != length:
        return atoms.T
    if not request.transposed:
        return atoms
    # A square one may be laid out as the signals are, or as this command writes it.
    some = directions(signals[:: 1 + len(signals) // 1000], "signal")[0]
    return max(
        atoms, atoms.T, key=lambda rows: abs(directions(rows, "atom")[0] @ some.T).max(0).sum()
    )


def _stored_stopping(path: str) -> dict[str, Any]:
    """The sparsity and `tol` that a stored dictionary was learned with."""
    from incidence.formats.dictionaries import load_dictionary
    from incidence.formats.matrices import suffix

    settings = load_dictionary(path).settings if suffix(path) in (".npz", ".mat") else {}
    return {name: settings.get(name) for name in ("sparsity", "tol")}


def _alternate(estimator: str, signals: Any, request: Request, **fixed: str) -> Learned:
    from incidence import sparse

    if request.atoms is None and request.init is None:
        raise InputError("say how many atoms to learn, with --atoms")
    if request.sparsity is None and request.tol is None:
        raise InputError("say how many atoms a signal may use, with --sparsity or --tol")
    if request.batch_size is not None and estimator != "MiniBatchLearner":
        raise InputError("--batch-size is for --method minibatch")
    given = {
        "max_iter": request.iterations,
        "batch_size": request.batch_size,
        "renewal": request.renewal,
        "init": _start(signals, request),
    }
    options = fixed | {name: value for name, value in given.items() if value is not None}
    learner = getattr(sparse, estimator)(
        request.atoms,
        request.sparsity,
        tol=request.tol,
        random_state=request.seed,
        threads=request.threads,
        **options,
    )
    with progress("Learning", learner.max_iter) as update:
        learner.set_params(callback=lambda so_far: update(so_far.n_iter_)).fit(signals)
    kept = ("sparsity", "tol", "max_iter", "batch_size", "renewal")
    return Learned(
        learner.components_,
        learner.transform(signals),
        f"in {counted(learner.n_iter_, 'iteration')}",
        {name: value for name, value in learner.get_params().items() if name in kept}
        | {"errors": learner.errors_},
    )


def _polished(signals: Any, learned: Learned) -> Learned:
    from incidence.dictionary import polish

    found = polish(signals, learned.atoms, learned.settings["sparsity"])
    polished = _from_fit(found, f"{learned.words}, then polished", found.outliers)
    return replace(polished, settings=learned.settings | {"polish": True})


def _from_fit(found: Any, words: str, outliers: Any = None) -> Learned:
    """The answer of a method that ends in the fitted solver."""
    import numpy as np

    details = {"exact": found.exact, "residual": found.residual, "converged": found.converged}
    if found.exact:
        words += f"\nexact: the largest relative error is {found.residual:.1e}"
    else:
        state = "which may be a local minimum" if found.converged else "which did not converge"
        words += f"\nnot exact: a least-squares fit, {state}"
    if outliers is not None:
        details["outliers"] = np.flatnonzero(outliers)
        words += f", leaving out {counted(int(outliers.sum()), 'signal')}" * bool(outliers.any())
    sparsity = max(int(np.diff(found.codes.indptr).max()), 1)
    return Learned(found.atoms, found.codes, words, {"sparsity": sparsity}, details, outliers)


def _sparsity(request: Request) -> int:
    if request.sparsity is None:
        raise InputError("say how many atoms a signal may use, with --sparsity")
    return request.sparsity


def _generic(signals: Any, request: Request) -> Learned:
    from incidence.dictionary import generic_dictionary

    found = generic_dictionary(signals, _sparsity(request), seed=request.seed)
    details = {"bound": found.bound, "extra_atoms": found.extra_atoms, "residual": found.residual}
    return Learned(
        found.atoms, found.codes, found.comparison, {"sparsity": request.sparsity}, details
    )


def _fitted(signals: Any, request: Request) -> Learned:
    from incidence.dictionary import fitted_dictionary
    from incidence.formats.supports import read_supports

    if request.supports is None:
        raise InputError("--method fitted needs each signal's atoms, with --supports")
    start = _start(signals, request)
    n_atoms = request.atoms if start is None else len(start)
    found = fitted_dictionary(
        signals,
        read_supports(request.supports, len(signals), n_atoms, request.transposed),
        n_atoms=request.atoms,
        start=start,
        tries=request.tries,
        seed=request.seed,
    )
    how = "along the plan" if found.method == "plan" else f"in {counted(found.tries, 'descent')}"
    learned = _from_fit(found, how)
    unique = {True: "locally unique", False: "not locally unique", None: "uniqueness not decided"}
    return replace(
        learned,
        words=f"{learned.words}; {unique[found.locally_unique]}",
        details=learned.details | {"locally_unique": found.locally_unique},
    )


def _subspaces(signals: Any, request: Request) -> Learned:
    from incidence.dictionary import subspace_dictionary
    from incidence.formats.supports import read_labels

    labels = request.labels
    found = subspace_dictionary(
        signals,
        _sparsity(request),
        labels=None if labels is None else read_labels(labels, len(signals)),
        n_atoms=request.atoms,
        noise=request.noise,
        seed=request.seed,
    )
    learned = _from_fit(found, f"from {found.arrangement}", found.outliers)
    details = {"n_subspaces": len(found.arrangement), "noise": found.arrangement.noise}
    return replace(learned, details=learned.details | details)


class Method(NamedTuple):
    """A method, and the options that it reads besides those for all."""

    run: Callable[[Any, Request], Learned]
    options: tuple[str, ...]


_FOR_ALL = ("seed", "threads", "transposed", "layout")
_ALTERNATING = ("atoms", "sparsity", "tol", "iterations", "batch_size", "renewal", "init", "polish")

METHODS = {
    "ksvd": Method(partial(_alternate, "KSVD"), _ALTERNATING),
    "ksvd-exact": Method(partial(_alternate, "KSVD", update="exact"), _ALTERNATING),
    "mod": Method(partial(_alternate, "MOD"), _ALTERNATING),
    "minibatch": Method(partial(_alternate, "MiniBatchLearner"), _ALTERNATING),
    "generic": Method(_generic, ("sparsity",)),
    "fitted": Method(_fitted, ("supports", "atoms", "init", "tries")),
    "subspaces": Method(_subspaces, ("sparsity", "atoms", "labels", "noise")),
}


def learn(method: str, signals: Any, request: Request) -> Learned:
    """Run a method, and the polish if it is asked for. Options that do not apply are refused."""
    from incidence.dictionary.bounds import codimension

    if (
        request.init
        and request.sparsity is None
        and request.tol is None
        and "tol" in METHODS[method].options
    ):
        request = replace(request, **_stored_stopping(request.init))
    for name, value in vars(request).items():
        if value is not None and name not in (*METHODS[method].options, *_FOR_ALL):
            raise InputError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    if request.polish:
        if request.sparsity is None:
            raise InputError("--polish needs --sparsity")
        codimension(signals.shape[1], request.sparsity, "for --polish, the sparsity")
    learned = METHODS[method].run(signals, request)
    return _polished(signals, learned) if request.polish else learned


def identifiability_summary(learned: Learned, seed: int) -> tuple[dict[str, Any] | None, str]:
    """Whether the supports determine the atoms, as JSON keys and in words."""
    from incidence.dictionary import identifiability

    codes = learned.codes if learned.outliers is None else learned.codes[~learned.outliers]
    if learned.atoms.shape[1] < 2:
        return None, "not tested: the signals have only one coordinate"
    try:
        found = identifiability(learned.atoms.shape[1], codes, seed=seed, max_unknowns=MAX_UNKNOWNS)
    except LimitError as error:
        return None, f"not tested: {error}"
    keys = ("identifiable", "dof", "free_atoms", "signals_needed", "error_bound")
    return {key: getattr(found, key) for key in keys}, str(found)
