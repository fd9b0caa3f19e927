"""`incidence census`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from incidence.cli.options import Dimension, Format, Header, Json, Seed
from incidence.cli.output import note, print_json, progress
from incidence.errors import InputError
from incidence.files import require_writable

if TYPE_CHECKING:
    from incidence.explore.records import Predicate
    from incidence.explore.sources import Space

_PREDICATE = "a Python expression in the columns, or FILE.py:FUNCTION."


def command(
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="A file of systems, or - for standard input, which is graph6 if --dim is given.",
        ),
    ] = None,
    dim: Dimension = None,
    vertices: Annotated[
        str | None,
        typer.Option("--vertices", "-n", help="Enumerate on so many vertices: 8, 4:10 or 6,8."),
    ] = None,
    sizes: Annotated[
        str | None,
        typer.Option("--sizes", "-s", help="Hyperedge sizes, written likewise.", show_default="2"),
    ] = None,
    max_weight: Annotated[
        int | None, typer.Option(help="Most pins on a hyperedge.", show_default="1")
    ] = None,
    excess: Annotated[
        str | None,
        typer.Option(help="Constraints less unknowns: 1, -2:0 or :0.", show_default="0"),
    ] = None,
    min_degree: Annotated[
        int | None, typer.Option(help="Least pins at a vertex.", show_default="enough to fix it")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="COUNT", help="Draw random tight hypergraphs instead.")
    ] = None,
    where: Annotated[str | None, typer.Option(help=f"Keep what satisfies {_PREDICATE}")] = None,
    conjecture: Annotated[
        str | None, typer.Option(help=f"Find the smallest counterexample to {_PREDICATE}")
    ] = None,
    obstructions: Annotated[
        bool, typer.Option("--obstructions", help="Name the reason for each hidden dependence.")
    ] = False,
    realizations: Annotated[
        bool, typer.Option("--realizations", help="Count the complex realizations.")
    ] = False,
    out: Annotated[
        str | None,
        typer.Option(
            "--out",
            "--output",
            "-o",
            help="Write the table as CSV, resuming a killed run; - prints it.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start anew, whatever --out holds.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(help="Write the kept systems as .jsonl, .g6 or .s6.")
    ] = None,
    witness: Annotated[
        Path | None, typer.Option(help="Write the smallest kept system or counterexample.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", help="Processes.", show_default="all cores")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    format: Format = None,
    header: Header = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Tabulate the counts, Theorem 12, the rank and the fan-in over many hypergraphs."""
    from incidence import explore, formats

    _check_outputs(file, out, save, witness, conjecture, json)
    source: Any
    if file is not None:
        if any(v is not None for v in (vertices, sizes, max_weight, excess, min_degree, sample)):
            raise InputError("give a FILE or the hypergraphs to generate, not both")
        format = format or ("graph6" if file == "-" and dim else None)
        source = explore.File(file, dim, format=format, header=header)
    else:
        source = _generated(dim, vertices, sizes, max_weight, excess, min_degree, sample)
        _check_fit(source.space, save, witness)
    wanted = {"obstruction": obstructions, "realizations": realizations}
    condition = None if where is None else _predicate(where)
    result: Any
    with progress("Systems") as update:
        options: dict[str, Any] = {
            "extras": [name for name in wanted if wanted[name]], "out": out, "keep": bool(save),
            "overwrite": overwrite, "jobs": jobs, "scheduler": scheduler, "seed": seed,
            "progress": update,
        }  # fmt: skip
        if conjecture is None:
            result = explore.census(source, condition, **options)
        else:
            result = explore.find_counterexample(
                source, _predicate(conjecture), condition, **options
            )
    if out != "-":
        print_json(result.to_json()) if json else print(result)
    if save:
        formats.save(result.systems(), save)
    if witness and (found := result.smallest if conjecture is None else result.counterexample):
        formats.save(found.system, witness)
        note(f"the witness is saved in {witness}")
    elif witness:
        note(f"there is no witness, so {witness} was not written")


def _check_outputs(
    file: str | None,
    out: str | None,
    save: Path | None,
    witness: Path | None,
    conjecture: str | None,
    json: bool,
) -> None:
    """Refuse before a long run what would fail after it."""
    from incidence.formats.dispatch import STREAMS, format_of

    paths = [Path(name).resolve() for name in (file, out, save, witness) if name and name != "-"]
    if len(set(paths)) < len(paths):
        raise InputError("FILE, --out, --save and --witness must be different files")
    for path in (Path(name) for name in (save, witness, out) if name and name != "-"):
        require_writable(path, file)
    if witness:
        format_of(witness, None)
    if save and format_of(save, None) not in STREAMS:
        raise InputError(f"{save}: --save writes .jsonl, .g6 or .s6")
    if save and conjecture is not None:
        raise InputError("with --conjecture, write the counterexamples with --out or --witness")
    if out == "-" and (save or json):
        raise InputError("--out - prints the table, and cannot be combined with --save or --json")


def _check_fit(space: "Space", *paths: Path | None) -> None:
    """Refuse before the run a format that cannot hold the hyperedges of this space."""
    from incidence import System, formats
    from incidence.formats.dispatch import format_of

    edges = [range(size) for size in space.sizes]
    for path in filter(None, paths):
        try:
            formats.dumps(System(space.d, edges, weights=space.max_weight), format_of(path, None))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _generated(
    dim: int | None,
    vertices: str | None,
    sizes: str | None,
    max_weight: int | None,
    excess: str | None,
    min_degree: int | None,
    sample: int | None,
) -> Any:
    from incidence import explore

    if dim is None or vertices is None:
        raise InputError("give --dim and --vertices, or a FILE, or - for standard input")
    weight = 1 if max_weight is None else max_weight
    space = dim, _numbers("--vertices", vertices), _numbers("--sizes", sizes or "2"), weight
    if sample is not None:
        if excess is not None or min_degree is not None:
            raise InputError("a sample is tight: --excess and --min-degree are for enumerations")
        return explore.Sample(*space, count=sample)
    if not (match := re.fullmatch(r"(?:(-?\d+)?(:))?(-?\d+)", excess or "0")):
        raise InputError(f"--excess takes a number or a range such as -2:0 or :0, not {excess!r}")
    least = match[1] if match[2] else match[3]
    limits = None if least is None else int(least), int(match[3])
    return explore.Enumeration(*space, excess=limits, min_degree=min_degree)


def _numbers(option: str, text: str) -> Iterator[int]:
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,99})(?:(?::|-|\.\.)(\d{1,99}))?\s*", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"{option} takes numbers and rising ranges such as 4:10, not {text!r}")
        yield from range(int(match[1]), int(match[2] or match[1]) + 1)


def _predicate(text: str) -> "Predicate":
    from incidence.explore.records import FileFunction, as_predicate

    if not (match := re.fullmatch(r"(.+\.py):(\w+)", text)):
        return as_predicate(text)
    # With no module behind it, the function reaches the workers by value.
    scope: dict[str, Any] = {"__name__": "__predicates__"}
    try:
        exec(compile(Path(match[1]).read_bytes(), match[1], "exec"), scope)
    except SyntaxError as error:
        raise InputError(f"{match[1]}: line {error.lineno}: {error.msg}") from None
    if match[2] not in scope:
        raise InputError(f"{match[1]} defines no {match[2]}")
    return as_predicate(FileFunction(as_predicate(scope[match[2]]).predicate, text))
