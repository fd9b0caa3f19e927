"""`incidence learn`."""

from pathlib import Path
from typing import Annotated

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
from incidence.cli.learning import METHODS, Request, identifiability_summary, learn
from incidence.cli.options import Header, Json, Seed
from incidence.cli.output import print_json
from incidence.errors import InputError
from incidence.text import counted, titled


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
    polish: Annotated[
        bool,
        typer.Option("--polish", help="Finish with the fitted solver on the learned supports."),
    ] = False,
    supports: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="For fitted: codes, or each signal's atom numbers from 0.",
        ),
    ] = None,
    tries: Annotated[int | None, typer.Option(min=1, help="For fitted: the most descents.")] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="For subspaces: each signal's class, or -1 for none."),
    ] = None,
    noise: Annotated[
        float | None,
        typer.Option(min=0, help="For subspaces: an entry's deviation; by default estimated."),
    ] = None,
    codes: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save the signals' codes as well.")
    ] = None,
    identify: Annotated[
        bool, typer.Option(help="Say whether the supports determine the atoms.")
    ] = True,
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
    from incidence.formats.matrices import (
        SUFFIXES,
        check_output,
        split_variable,
        suffix,
        write_matrix,
    )
    from incidence.sparse.checks import one_of

    one_of(method, "--method", *METHODS)
    inputs = [path for path in (data, supports, labels) if path is not None]
    check_output(output, SUFFIXES, *inputs, *[init] if init and _holds_more(init) else [])
    for path in supports, init:
        if path == split_variable(data)[0] and suffix(data) in (".mat", ".npz"):
            raise InputError(f"{path} holds the signals; name another variable, as in {path}:NAME")
    if codes is not None:
        check_output(codes, SUFFIXES, *inputs, *[init] if init else [])
        if Path(codes).resolve() == Path(output).resolve():
            raise InputError("the codes and the dictionary need a file each")
    layout = {"header": header, "index": index, "decimal": decimal}
    signals = read_signals(data, json=json, variable=variable, transpose=transpose, **layout)
    request = Request(
        atoms, sparsity, tol, iterations, batch_size, renewal, init, seed, threads,
        polish or None, supports, tries, labels, noise, transpose, layout,
    )  # fmt: skip
    learned = learn(method, signals, request)
    settings = {"method": method, "seed": seed} | learned.settings
    save_dictionary(output, learned.atoms, settings)
    if codes is not None:
        write_matrix(codes, learned.codes, "codes")
    fit, fit_words = fit_summary(signals, learned.atoms, learned.codes)
    verdict, verdict_words = identifiability_summary(learned, seed) if identify else (None, None)
    if json:
        print_json(
            fit | settings | learned.details | {"identifiability": verdict, "output": output}
        )
    else:
        what = f"{counted(len(learned.atoms), 'atom')} by {method}, {learned.words}"
        saved = output if codes is None else f"{output} and {codes}"
        if codes is None and method == "generic":
            saved += ", without the exact codes; encode does not find them again, so pass --codes"
        parts = ("Learned", what), ("Fit", fit_words), ("Identified", verdict_words)
        print(titled(*parts, ("Saved", saved)))


def _holds_more(path: str) -> bool:
    """A dictionary may be replaced by its successor, but other variables must not go with it."""
    from incidence.formats.matrices import open_arrays, split_variable, suffix

    if path == "-" or suffix(path) not in (".mat", ".npz"):
        return False
    with open_arrays(split_variable(path)[0]) as arrays:
        return len(set(arrays) - {"version", "settings"}) > 1
