"""`incidence encode`."""

import warnings
from itertools import pairwise
from typing import Annotated, Any

import typer

from incidence.cli.data import (
    DataFile,
    Decimal,
    DictionaryIndex,
    Index,
    Sparsity,
    Threads,
    Tolerance,
    Transpose,
    Variable,
    fit_summary,
    read_dictionary,
    read_signals,
)
from incidence.cli.options import Header, Json
from incidence.cli.output import note, print_json, progress
from incidence.errors import InputError, NoAnswerError
from incidence.text import counted, titled

_EXACT = {"--rtol"}
_GREEDY = {"--sparsity", "--tol", "--rtol"}
_CONVEX = {"--alpha", "--rtol", "--max-iter"}
# Each method, with the options that apply to it.
METHODS = {
    **dict.fromkeys(["omp", "ormp", "mp"], _GREEDY),
    **dict.fromkeys(["lasso", "fista", "ista"], _CONVEX),
    **dict.fromkeys(["basis-pursuit", "sparsest"], _EXACT),
}
_SHOWN = 10


def command(
    data: DataFile,
    dictionary: Annotated[
        str,
        typer.Argument(
            metavar="DICTIONARY", help="From `incidence learn`, or any matrix of atoms in rows."
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The codes: sparse in .npz or .mat, dense in .npy or .csv.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(help=f"One of {', '.join(METHODS)}. By default omp, or lasso with --alpha."),
    ] = None,
    sparsity: Sparsity = None,
    tol: Tolerance = None,
    rtol: Annotated[
        float | None,
        typer.Option(min=0, help="The residual's share of the signal; for a LASSO, the gap's."),
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The LASSO's penalty.")] = None,
    max_iter: Annotated[int | None, typer.Option(min=1, help="The LASSO's limit.")] = None,
    transpose: Transpose = False,
    variable: Variable = None,
    transpose_dictionary: Annotated[
        bool, typer.Option("--transpose-dictionary", help="The atoms are in columns.")
    ] = False,
    dictionary_variable: Annotated[
        str | None, typer.Option(help="Which array of DICTIONARY holds the atoms.")
    ] = None,
    dictionary_header: Annotated[
        bool | None,
        typer.Option(
            "--dictionary-header/--no-dictionary-header",
            help="Whether the first row of a dictionary's CSV is a header.",
        ),
    ] = None,
    dictionary_index: DictionaryIndex = None,
    dictionary_decimal: Decimal = None,
    header: Header = None,
    index: Index = None,
    decimal: Decimal = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Find a sparse code for each signal, by default as the dictionary was learned for."""
    from incidence.formats.matrices import SUFFIXES, check_output, write_matrix
    from incidence.sparse import ConvergenceWarning
    from incidence.sparse.checks import one_of

    method = method or ("omp" if alpha is None else "lasso")
    one_of(method, "--method", *METHODS)
    given = {"sparsity": sparsity, "tol": tol, "rtol": rtol, "alpha": alpha, "max_iter": max_iter}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if unused := {f"--{name.replace('_', '-')}" for name in options} - METHODS[method]:
        raise InputError(f"{min(unused)} does not apply to --method {method}")
    if METHODS[method] is _CONVEX and alpha is None:
        raise InputError(f"--method {method} needs --alpha")
    if output is not None:
        check_output(output, SUFFIXES, data, dictionary)
    stored = read_dictionary(
        dictionary,
        "header|index|decimal",
        variable=dictionary_variable,
        transpose=transpose_dictionary,
        header=dictionary_header,
        index=dictionary_index,
        decimal=dictionary_decimal,
    )
    if METHODS[method] is _GREEDY and not options:
        options = {name: stored.settings.get(name) for name in ("sparsity", "tol")}
        if all(value is None for value in options.values()):
            raise InputError("say when a code is complete, with --sparsity, --tol or --rtol")
    layout = {"header": header, "index": index, "decimal": decimal}
    signals = read_signals(data, json=json, variable=variable, transpose=transpose, **layout)
    atoms = stored.atoms
    _require_same_length(signals.shape, atoms.shape)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        codes = _encode(method, signals, atoms, options, threads)
    failures = [each.message for each in caught if isinstance(each.message, ConvergenceWarning)]
    if output is not None:
        write_matrix(output, codes, "codes")
    fit, fit_words = fit_summary(signals, atoms, codes)
    if json:
        fit.update(method=method, unfinished=failures[0].signals if failures else ())
        print_json(fit | ({"output": output} if output else {"codes": _entries(codes)}))
    else:
        read = f"{counted(len(atoms), 'atom')} of length {atoms.shape[1]:,}"
        last = ("Saved", output) if output else ("Codes", _preview(codes))
        print(titled(("Dictionary", read), ("Method", method), ("Fit", fit_words), last))
    if METHODS[method] is _EXACT and rtol is None and codes.nnz > 0.7 * signals.size:
        note("these codes are hardly sparse; if the signals are rounded, raise --rtol from 1e-9")
    if failures:
        raise NoAnswerError(str(failures[0]))


def _require_same_length(signals: tuple[int, int], atoms: tuple[int, int]) -> None:
    if signals[1] != atoms[1]:
        advice = {
            (signals[0], atoms[0]): "; check --transpose and --transpose-dictionary",
            (signals[1], atoms[0]): "; check --transpose-dictionary",
            (signals[0], atoms[1]): "; check --transpose",
        }
        raise InputError(
            f"signals of length {signals[1]} do not match atoms of length {atoms[1]}"
            + next((words for pair, words in reversed(advice.items()) if pair[0] == pair[1]), "")
        )


def _encode(method: str, signals: Any, atoms: Any, options: Any, threads: int | None) -> Any:
    from incidence import sparse

    if method == "sparsest":
        return sparse.sparsest_code(signals, atoms, **options)
    with progress("Coding", len(signals)) as update:
        options = options | {"threads": threads, "progress": update}
        if method == "basis-pursuit":
            return sparse.basis_pursuit(signals, atoms, **options)
        if method == "mp":
            return sparse.matching_pursuit(signals, atoms, options.pop("sparsity", None), **options)
        if method in ("omp", "ormp"):
            return sparse.omp(signals, atoms, order_recursive=method == "ormp", **options)
        solver: Any = "active-set" if method == "lasso" else method
        return sparse.lasso(signals, atoms, method=solver, **options)


def _entries(codes: Any) -> list[dict[str, Any]]:
    return [
        {"atoms": codes.indices[start:end].tolist(), "coefficients": codes.data[start:end].tolist()}
        for start, end in pairwise(codes.indptr.tolist())
    ]


def _preview(codes: Any) -> str:
    lines = []
    for signal, code in enumerate(_entries(codes[:_SHOWN])):
        terms = (f"{value:+.4g} d{atom}" for atom, value in zip(*code.values(), strict=True))
        lines.append(f"x{signal} ≈ {' '.join(terms) or 0}")
    if codes.shape[0] > _SHOWN:
        lines.append(f"and {codes.shape[0] - _SHOWN:,} more; save them with -o")
    return "\n".join(lines)
