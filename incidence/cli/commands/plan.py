"""`incidence plan`."""

from typing import Annotated

import typer

from incidence.cli.options import Dimension, Format, Header, Json, Seed, SystemFile
from incidence.cli.output import print_json
from incidence.errors import NoAnswerError
from incidence.text import titled


def command(
    file: SystemFile,
    dim: Dimension = None,
    format: Format = None,
    header: Header = None,
    method: Annotated[
        str, typer.Option(help="optimal, or theorem17 for the paper's plan.")
    ] = "optimal",
    limit: Annotated[
        int,
        typer.Option(
            min=0, help="The most subsystems of an overconstrained system to try in full."
        ),
    ] = 20_000,
    depth: Annotated[int, typer.Option(min=1, help="Levels of the tree to print.")] = 10,
    lines: Annotated[int, typer.Option(min=0, help="Lines of blocks, and of tree, to print.")] = 40,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the plan by Definition 16, node by node.")
    ] = False,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Decompose each system into irreducible blocks, and give a DR-plan of least fan-in."""
    from incidence import formats
    from incidence.realization.plan_text import plan_text
    from incidence.realization.planning import plan

    for index, system in enumerate(formats.load_all(file, dim, format=format, header=header)):
        found = plan(system, method, seed, limit=limit)
        if verify:
            from incidence.realization.plan_check import plan_faults

            if faults := plan_faults(found, system, seed + 1):
                raise NoAnswerError(f"the plan failed its check: {faults[0]}")
        if json:
            print_json({"index": index} | found.to_json() | ({"verified": True} if verify else {}))
        else:
            heading = titled(
                ("Name", system.name), ("Verified", "by Definition 16" if verify else None)
            )
            print("\n" * bool(index) + f"{heading}\n{plan_text(found, depth, lines)}".lstrip("\n"))
