"""What the commands that read data matrices share."""

import re
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from incidence.cli.output import note
from incidence.errors import InputError
from incidence.text import counted

DataFile = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="Signals in rows: .npy, .npz, .mat or CSV, or - for standard input. "
        "Any file may name its variable, as in data.mat:X.",
    ),
]
Transpose = Annotated[
    bool, typer.Option("--transpose", help="The signals are in columns, as in the paper.")
]
Variable = Annotated[str | None, typer.Option(help="Which array of a .npz or .mat file to read.")]
Index = Annotated[
    bool | None,
    typer.Option("--index/--no-index", help="Whether the first column holds times or labels."),
]
DictionaryIndex = Annotated[
    bool | None,
    typer.Option(
        "--dictionary-index/--no-dictionary-index",
        help="Whether the first column of a dictionary's CSV labels the rows.",
    ),
]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark of a CSV: a point or a comma.")
]
Sparsity = Annotated[
    int | None, typer.Option("--sparsity", "-s", min=1, help="The most atoms in a code.")
]
Tolerance = Annotated[
    float | None, typer.Option("--tol", min=0, help="A code is complete at this residual norm.")
]
Threads = Annotated[
    int | None, typer.Option(min=1, help="By default all, or as OMP_NUM_THREADS says.")
]


def read_signals(path: str, *, json: bool, **options: Any) -> Any:
    """Read a matrix and show its shape before any work, so that transposed data is noticed."""
    from incidence.formats.matrices import read_matrix
    from incidence.formats.reading import InputWarning, source_name
    from incidence.text import titled

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        signals = read_matrix(path, **options)
    count, length = signals.shape
    remarks = [str(each.message).removeprefix(f"{source_name(path)}: ") for each in caught]
    if not json:
        shape = f"{counted(count, 'signal')} of length {length:,}"
        print(titled(("Read", "; ".join([shape, *remarks]))), flush=True)
    else:
        for each in caught:
            note(f"warning: {each.message}")
    if 1 < count < length / 4 and not options["transpose"]:
        note("there are far fewer rows than columns; if the columns are signals, pass --transpose")
    return signals


def read_beside(read: Callable[..., Any], path: str, layout: dict[str, Any]) -> Any:
    """Read a second file. What was said of the first one's layout settles its doubts too."""
    try:
        return read(path)
    except InputError:
        if all(value is None for value in layout.values()):
            raise
    return read(path, **layout)


def read_dictionary(path: str, prefixed: str, **options: Any) -> Any:
    """Load a dictionary. An error names the options that match `prefixed` as --dictionary-…."""
    from incidence.formats.dictionaries import load_dictionary

    try:
        return load_dictionary(path, **options)
    except InputError as error:
        message = re.sub(rf"(?<= )(--(?:no-)?)({prefixed})\b", r"\1dictionary-\2", str(error))
        raise type(error)(message) from None


def fit_summary(signals: Any, atoms: Any, codes: Any) -> tuple[dict[str, Any], str]:
    """How well the codes fit, as JSON keys and in words."""
    from incidence.sparse.measures import residual_norms, root_mean_square, row_norms

    count, length = signals.shape
    rmse = root_mean_square(residual_norms(signals, atoms, codes), length)
    relative = rmse and rmse / root_mean_square(row_norms(signals), length)
    uses = int(codes.count_nonzero())
    record = {"n_signals": count, "dimension": length, "n_atoms": len(atoms)}
    words = (
        f"RMSE {rmse:.4g}, {relative:.2%} of the signals' size, "
        f"with {uses / count:.3g} {'atom' if uses == count else 'atoms'} to a signal"
    )
    fit = {"mean_sparsity": uses / count, "rmse": rmse, "relative_error": relative}
    return record | fit, words
