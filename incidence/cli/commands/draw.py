"""`incidence draw`."""

import warnings
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from incidence.cli.choosing import one_system
from incidence.cli.data import Decimal, DictionaryIndex, Variable, read_dictionary
from incidence.cli.interrupts import killed_by_ctrl_c
from incidence.cli.options import Dimension, Format, Header, Index, Json, Seed, Tolerance
from incidence.cli.output import note, print_json
from incidence.errors import InputError, NoAnswerError
from incidence.files import require_writable

if TYPE_CHECKING:
    from incidence.model import Framework, System


class Show(StrEnum):
    framework = "framework"
    hypergraph = "hypergraph"
    explanation = "explanation"
    flex = "flex"
    maps = "maps"
    matrix = "matrix"
    plan = "plan"
    realizations = "realizations"
    game = "game"
    atoms = "atoms"
    curve = "curve"


class Chart(StrEnum):
    auto = "auto"
    given = "given"
    best = "best"


# The options that only some pictures have.
ONLY_FOR = {
    "chart": (Show.framework, Show.flex),
    "tolerance": (Show.framework, Show.flex, Show.realizations),
    "method": (Show.plan,),
    "rows": (Show.maps,),
    "entries": (Show.matrix,),
    "frame": (Show.game,),
    "shape": (Show.atoms,),
}


def command(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A system or a dictionary, or - for standard input."),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "--out",
            "--output",
            "-o",
            help="A .png, .svg, .pdf, .tikz or .tex file; for the game, .gif, .html or .pdf.",
        ),
    ],
    show: Annotated[
        Show | None,
        typer.Option(
            metavar="PICTURE",
            help=f"{', '.join(Show)}. By default the framework, or the atoms of a dictionary.",
        ),
    ] = None,
    dim: Dimension = None,
    format: Format = None,
    header: Header = None,
    index: Index = None,
    labels: Annotated[
        bool | None,
        typer.Option("--labels/--no-labels", help="Name the vertices; by default, up to 60."),
    ] = None,
    chart: Annotated[
        Chart | None,
        typer.Option(help="Keep the given affine coordinates, or search for the best chart."),
    ] = None,
    method: Annotated[str | None, typer.Option(help="The plan: optimal or theorem17.")] = None,
    rows: Annotated[
        bool | None, typer.Option("--rows", help="Label each copy in the maps with its row.")
    ] = None,
    entries: Annotated[
        bool | None, typer.Option("--entries", help="Write out the entries of the matrix.")
    ] = None,
    frame: Annotated[
        int | None, typer.Option(help="Draw one position of the game; -1 is the last.")
    ] = None,
    shape: Annotated[
        str | None, typer.Option(help="An atom's shape, such as 8x8, 8x8x3, or 64 for curves.")
    ] = None,
    variable: Variable = None,
    transpose: Annotated[bool, typer.Option("--transpose", help="Atoms are columns.")] = False,
    dictionary_index: DictionaryIndex = None,
    decimal: Decimal = None,
    dpi: Annotated[float | None, typer.Option(help="Pixels per inch of a PNG or GIF.")] = None,
    time_limit: Annotated[
        float, typer.Option(min=0, help="Seconds to spend on solving a system with pins.")
    ] = 120,
    tolerance: Tolerance = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Draw a system, its maps, plan, matrix, flexes or realizations, or a dictionary."""
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    from incidence import draw, formats
    from incidence.draw.saving import format_of

    is_default = show is None
    if show is None:
        show = Show.framework
        if Path(file).suffix.lower() in (".npz", ".npy", ".mat"):
            show = Show.atoms
        elif out.suffix.lower() in (".gif", ".html"):
            show = Show.game
    given: dict[str, Any] = {"chart": chart, "method": method, "frame": frame, "shape": shape}
    given |= {"rows": rows, "entries": entries, "tolerance": tolerance}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name in options:
        if show not in ONLY_FOR[name]:
            raise InputError(f"--{name} goes with --show {' or '.join(ONLY_FOR[name])}")
    written = format_of(out, animated=show is Show.game and frame is None)
    require_writable(out, file)

    with warnings.catch_warnings(record=True) as caught:
        if show in (Show.atoms, Show.curve):
            layout = {"header": header, "index": dictionary_index, "decimal": decimal}
            stored = read_dictionary(
                file, "index", variable=variable, transpose=transpose, **layout
            )
            picture = _dictionary_picture(file, stored, show, shape)
        else:
            systems: Iterable[System] = formats.load_all(file, dim, format=format, header=header)
            saved = None
            if show is Show.realizations and index is None:
                systems, saved = _saved_realizations(systems)
            system = one_system(file, systems, index)
            if show is Show.framework and system.pins is None and system.positions is None:
                show = Show.hypergraph
                options.clear()
            if show is Show.realizations and system.pins is None:
                note("the system has no pins, so these are random; --seed changes them")
            if show in (Show.framework, Show.flex, Show.realizations):
                options["time_limit"] = time_limit
            try:
                subject = system if saved is None else saved
                picture = _system_picture(subject, show, labels=labels, seed=seed, **options)
            except NoAnswerError as error:
                if not is_default:
                    raise
                note(f"{error}\nincidence: drawing the hypergraph instead, without the given pins")
                show, picture = Show.hypergraph, draw.hypergraph(system, labels=labels, seed=seed)
        try:
            draw.save(picture, out, dpi=dpi)
        finally:
            pyplot.close()
    messages = dict.fromkeys(str(warning.message) for warning in caught)
    if any("missing from font" in message for message in messages):
        note("no installed font has some characters of the labels; SVG and TikZ keep them")
    for message in messages:
        if "missing from font" not in message:
            note(f"warning: {message}")
    if json:
        print_json({"out": str(out), "format": written, "show": show.value})
    else:
        print(f"wrote {out} ({show})")


def _saved_realizations(
    systems: "Iterable[System]",
) -> "tuple[list[System], list[Framework] | None]":
    """Of frameworks with the same pins, as `realize --all` saves them: the first, and the real.

    Of any other file, enough systems to tell whether it holds only one, and None.
    """
    from incidence.model import Framework

    seen: list[System] = []
    for system in systems:
        seen.append(system)
        if len(seen) > 1 and not _are_alternatives(seen[0], system):
            return seen, None
    if len(seen) < 2:
        return seen, None
    return seen[:1], [framework for framework in map(Framework, seen) if framework.is_real]


def _are_alternatives(one: "System", other: "System") -> bool:
    is_placed = all(part is not None for part in (one.pins, one.positions, other.positions))
    return is_placed and one.with_positions(None) == other.with_positions(None)


def _system_picture(system: Any, show: Show, **options: Any) -> Any:
    from incidence import draw

    if show is Show.game:
        return (draw.pebble_position if "frame" in options else draw.pebble_game)(system, **options)
    if "method" in options:
        from incidence.realization.planning import plan

        return draw.plan(plan(system, options.pop("method"), options["seed"]), **options)
    if show is Show.flex:
        # The flexes of a large framework take seconds in one call of LAPACK.
        with killed_by_ctrl_c():
            return draw.flex(system, **options)
    return getattr(draw, show)(system, **options)


def _dictionary_picture(file: str, stored: Any, show: Show, shape: str | None) -> Any:
    from incidence import draw

    if show is Show.curve:
        if "errors" not in stored.settings:
            raise InputError(f"{file} holds no learning curve")
        return draw.learning_curve(stored.settings["errors"])
    if shape is None:
        return draw.atoms(stored.atoms)
    sides = shape.lower().replace("×", "x").split("x")
    if not all(side.isdecimal() for side in sides):
        raise InputError(f"--shape must look like 8x8, not {shape!r}")
    return draw.atoms(stored.atoms, shape=tuple(map(int, sides)))
