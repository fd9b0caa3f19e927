"""Arguments and options that several commands share."""

from typing import Annotated

import typer

SystemFile = Annotated[
    str, typer.Argument(metavar="FILE", help="A file of systems, or - for standard input.")
]
Dimension = Annotated[
    int | None,
    typer.Option("--dim", "-d", help="d, where the file has none: points lie in P^(d-1)."),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="json, jsonl, hif, edgelist, csv, tsv, weighted-edgelist, graph6 or sparse6. "
        "By default the file's extension decides.",
    ),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header", help="Whether the first row of a text or CSV list is a header."
    ),
]
Index = Annotated[int | None, typer.Option(min=0, help="Which of several systems, counted from 0.")]
Tolerance = Annotated[
    float | None,
    typer.Option(help="For rounded numbers: the largest sine of a pin's angle to its span."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, a line for each answer.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Seed of every random choice.")]
