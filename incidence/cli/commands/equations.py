"""`incidence equations`: the algebra of one system, printed or exported."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from incidence.cli import options
from incidence.cli.choosing import one_system
from incidence.cli.interrupts import killed_by_ctrl_c
from incidence.cli.output import note, print_json
from incidence.errors import InputError
from incidence.files import atomic_write, require_writable

Part = Literal[
    "matrices", "equations", "jacobian", "rigidity", "regrouped", "laplace", "pure", "rank"
]


def command(
    file: options.SystemFile,
    show: Annotated[
        Part | None,
        typer.Option(
            help="The matrices E, the equations (1), their Jacobian (2), the rigidity matrix (3), "
            "its regrouped form (6), the Laplace expansion (7), the pure condition, or the "
            "Jacobian's rank over Q. By default the equations."
        ),
    ] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX.")] = False,
    standalone: Annotated[
        bool, typer.Option("--standalone", help="Print a whole LaTeX document.")
    ] = False,
    on_variety: Annotated[
        bool,
        typer.Option("--on-variety", help="Write a matrix in p and b alone, pins on their spans."),
    ] = False,
    symbolic_pins: Annotated[
        bool, typer.Option("--symbolic-pins", help="Use symbols for the pins, even if given.")
    ] = False,
    max_terms: Annotated[
        int, typer.Option(min=0, help="Summarise a factor or an expansion with more terms.")
    ] = 200,
    export: Annotated[
        Literal["singular", "msolve"] | None,
        typer.Option(help="Write the polynomial system for this program."),
    ] = None,
    form: Annotated[
        Literal["span", "frame", "determinantal"] | None,
        typer.Option(
            help="What to export. span, the default, has no false solutions; frame is far quicker "
            "to solve and right for generic pins; determinantal is the paper's (1)."
        ),
    ] = None,
    characteristic: Annotated[int, typer.Option(help="Export modulo this prime.")] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this file; LaTeX if it is .tex.")
    ] = None,
    dim: options.Dimension = None,
    format: options.Format = None,
    header: options.Header = None,
    index: options.Index = None,
    json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Derive a system's equations, Jacobian, rigidity matrix or pure condition, or export it."""
    is_tex_file = output is not None and output.suffix.lower() == ".tex"
    latex = latex or standalone or (is_tex_file and not export)
    if export and (show or latex or on_variety):
        raise InputError("--export cannot be combined with --show, --latex or --on-variety")
    if not export and (form or characteristic):
        raise InputError("--form and --characteristic need --export")
    if json and (latex or output):
        raise InputError("--json cannot be combined with --latex or --output")
    if on_variety and show in (None, "equations", "matrices", "laplace"):
        raise InputError("--on-variety needs --show jacobian, rigidity or regrouped")
    if output is not None and str(output) != "-":
        require_writable(output, file)
    from incidence.formats import load_all

    system = one_system(file, load_all(file, dim, format=format, header=header), index)
    from incidence.symbolic import polynomial_system, reports

    if symbolic_pins or on_variety:
        system = system.with_pins(None)
    if export:
        exported = polynomial_system(system, form or "span", seed, symbolic_pins)
        text = (exported.to_msolve if export == "msolve" else exported.to_singular)(characteristic)
        notes = exported.notes_for(characteristic)
        if json:
            print_json({"unknowns": exported.unknowns, "notes": notes, "script": text})
            return
        # Singular's script has the notes as comments, but the one on a prime must not be missed.
        if said := notes if export == "msolve" else notes[len(exported.notes) :]:
            note(" ".join(said))
    else:
        style: reports.Style = "json" if json else "latex" if latex else "text"
        writer = reports.Writer(system, style, expand=on_variety, max_terms=max_terms, seed=seed)
        with killed_by_ctrl_c():
            written = writer.write(show or "equations")
        if json:
            print_json(written)
            return
        text = (reports.document(written) if standalone else written) + "\n"
    if output is None or str(output) == "-":
        print(text, end="")
    else:
        with atomic_write(output) as stream:
            stream.write(text.encode())
