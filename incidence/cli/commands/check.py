"""`incidence check`."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import starmap, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from incidence.cli.options import Dimension, Format, Header, Json, Seed, Tolerance
from incidence.cli.output import print_json
from incidence.errors import InputError, NoAnswerError
from incidence.text import titled

if TYPE_CHECKING:
    from incidence.model import System
    from incidence.rigidity import Explanation


def command(
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="A file of systems, or - for standard input."),
    ] = None,
    dim: Dimension = None,
    format: Format = None,
    header: Header = None,
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Say what moves, what is dependent, and how to repair it."),
    ] = False,
    certificate: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the evidence, a line for each system.")
    ] = None,
    repair: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Explain, and save the repaired hypergraphs.")
    ] = None,
    verify: Annotated[
        str | None,
        typer.Option(metavar="CERTIFICATE", help="Check evidence instead; FILE is then optional."),
    ] = None,
    error: Annotated[
        float, typer.Option(help="The largest error probability to accept without a proof.")
    ] = 1e-12,
    tolerance: Tolerance = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Decide whether each system is minimally rigid, by its exact generic rank."""
    from incidence import formats, rigidity
    from incidence.files import atomic_write, require_writable

    if verify is not None and (explain or certificate or repair):
        raise InputError("--verify cannot be combined with --explain, --certificate or --repair")
    if file == verify == "-":
        raise InputError("only one of FILE and the certificate can be standard input")
    if repair and certificate and repair.resolve() == certificate.resolve():
        raise InputError("--certificate and --repair must be different files")
    for option, path in ("--certificate", certificate), ("--repair", repair):
        if str(path) == "-":
            raise InputError(f"{option} needs a file name; standard output holds the verdict")
        if path:
            require_writable(path, file)
    systems = None if file is None else formats.load_all(file, dim, format=format, header=header)
    if verify is not None:
        _verify(verify, systems, json)
        return
    if file is None or systems is None:
        raise InputError("give a FILE, or - for standard input")

    def answer(index: int, system: "System") -> "Explanation | None":
        verdict = rigidity.check(system, seed, error=error, tolerance=tolerance)
        reasons = rigidity.explain(verdict, seed) if explain or repair else None
        if json:
            extra = {"explanation": reasons.to_json()} if reasons else {}
            print_json({"index": index} | verdict.to_json() | extra)
        else:
            parts = titled(("Name", system.name)), str(verdict), str(reasons or "")
            print("\n" * bool(index) + "\n".join(filter(None, parts)))
        if evidence:
            evidence.write(msgspec.json.encode(rigidity.certificate(system, seed)) + b"\n")
        return reasons

    answers = starmap(answer, enumerate(systems))
    with atomic_write(certificate) if certificate else nullcontext() as evidence:
        if repair:
            formats.save(starmap(_repaired, enumerate(answers, 1)), repair)
        else:
            for _ in answers:
                pass


def _repaired(number: int, reasons: "Explanation") -> "System":
    if reasons.repair.system is None:
        raise NoAnswerError(f"no repair was found for system {number}, so nothing was saved")
    return reasons.repair.system


def _verify(path: str, systems: "Iterator[System] | None", json: bool) -> None:
    from incidence import rigidity

    text = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    try:
        certificates = rigidity.parse_certificates(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for index, (evidence, system) in enumerate(zip_longest(certificates, systems or ())):
        if systems is not None and (evidence is None or system is None):
            raise InputError(f"{path}: the numbers of certificates and of systems differ")
        result = rigidity.verify(evidence, system)
        if json:
            print_json({"index": index} | result.to_json())
        if not result:
            place = f"{path}, certificate {index + 1}" if len(certificates) > 1 else path
            raise InputError(f"{place}: {result}")
        if not json:
            print("\n" * bool(index) + str(result))
