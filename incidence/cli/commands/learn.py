"""`incidence learn`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer

from incidence.cli.data import (
    DataFile,
    Decimal,
    Index,
    Sparsity,
    Threads,
    Tolerance,
    Transpose,
    Variable,
    fit_summary,
    read_signals,
)
from incidence.cli.options import Header, Json, Seed
from incidence.cli.output import print_json, progress
from incidence.errors import InputError
from incidence.text import counted, titled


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


@dataclass(frozen=True)
class Learned:
    """A method's answer: the settings go into the file and the JSON."""

    atoms: Any
    codes: Any
    words: str
    settings: dict[str, Any]


def _alternate(estimator: str, signals: Any, request: Request, **fixed: str) -> Learned:
    from incidence import sparse
    from incidence.formats.dictionaries import load_dictionary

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
        "init": request.init and load_dictionary(request.init).atoms,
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


METHODS: dict[str, Callable[[Any, Request], Learned]] = {
    "ksvd": partial(_alternate, "KSVD"),
    "ksvd-exact": partial(_alternate, "KSVD", update="exact"),
    "mod": partial(_alternate, "MOD"),
    "minibatch": partial(_alternate, "MiniBatchLearner"),
}


def command(
    data: DataFile,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The dictionary: .npz, or .npy, .mat or .csv for the atoms alone.",
        ),
    ],
    atoms: Annotated[
        int | None, typer.Option("--atoms", "-n", min=1, help="The number of atoms.")
    ] = None,
    sparsity: Sparsity = None,
    tol: Tolerance = None,
    method: Annotated[str, typer.Option(help=f"One of {', '.join(METHODS)}.")] = "ksvd",
    iterations: Annotated[
        int | None, typer.Option(min=1, help="By default 80, or 200 batches.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, help="Signals in a batch; by default 1024.")
    ] = None,
    renewal: Annotated[
        str | None,
        typer.Option(help="How idle atoms are moved: split-merge, the default, replace or none."),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="FILE", help="A dictionary to start from.")
    ] = None,
    transpose: Transpose = False,
    variable: Variable = None,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    threads: Threads = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn a dictionary in which the signals have sparse codes."""
    from incidence.formats.dictionaries import save_dictionary
    from incidence.formats.matrices import SUFFIXES, check_output
    from incidence.sparse.checks import one_of

    one_of(method, "--method", *METHODS)
    check_output(output, SUFFIXES, data)
    layout = {"header": header, "index": index, "decimal": decimal}
    signals = read_signals(data, json=json, variable=variable, transpose=transpose, **layout)
    request = Request(atoms, sparsity, tol, iterations, batch_size, renewal, init, seed, threads)
    learned = METHODS[method](signals, request)
    settings = {"method": method, "seed": seed} | learned.settings
    save_dictionary(output, learned.atoms, settings)
    fit, fit_words = fit_summary(signals, learned.atoms, learned.codes)
    if json:
        print_json(fit | settings | {"output": output})
    else:
        what = f"{counted(len(learned.atoms), 'atom')} by {method}, {learned.words}"
        print(titled(("Learned", what), ("Fit", fit_words), ("Saved", output)))
