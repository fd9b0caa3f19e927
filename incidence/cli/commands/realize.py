"""`incidence realize`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from incidence.cli import INTERRUPTED, NO_ANSWER
from incidence.cli.options import Dimension, Format, Header, Json, Seed, SystemFile
from incidence.cli.output import note, print_json, progress
from incidence.errors import InputError
from incidence.text import counted, titled

if TYPE_CHECKING:
    from incidence.model import System
    from incidence.realization.results import Realization

SHOWN = 4


def command(
    file: SystemFile,
    dim: Dimension = None,
    format: Format = None,
    header: Header = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every isolated realization, the real ones first.")
    ] = False,
    count: Annotated[
        bool, typer.Option("--count", help="The generic number of realizations; needs no pins.")
    ] = False,
    random_pins: Annotated[
        bool, typer.Option("--random-pins", help="Solve for the pins of a random real framework.")
    ] = False,
    real: Annotated[bool, typer.Option("--real", help="With --all: write only real ones.")] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="With --all: print the counts, and no positions.")
    ] = False,
    certify: Annotated[
        bool, typer.Option("--certify", help="Prove that they are distinct, and which are real.")
    ] = False,
    digits: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Refine to N correct digits.")
    ] = None,
    exact: Annotated[
        bool, typer.Option(help="Give fractions where the realization is rational by its blocks.")
    ] = True,
    tolerance: Annotated[
        float, typer.Option(help="How far a pin may be from its span, for a figure of size 1.")
    ] = 1e-8,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="For each system. By default 60 for one realization, and none otherwise.",
        ),
    ] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="By default, all cores.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save them in this file, a line for each realization."),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Find the points from the pins: one real realization, all of them, or their number."""
    from incidence import formats

    if count and (every or certify or digits or output or random_pins):
        raise InputError(
            "--count cannot be combined with --all, --certify, --digits, --output or --random-pins"
        )
    if (real or summary) and not every:
        raise InputError("--real and --summary need --all")
    if output:
        _check_output(output, file)
    options: dict[str, Any] = {"seed": seed, "threads": threads}
    if time_limit is not None:
        options["time_limit"] = time_limit
    if not count:
        options |= {"tolerance": tolerance, "digits": digits, "certify": certify, "exact": exact}
    run = _Run(options, json)

    def found() -> Iterator["Realization"]:
        for index, system in enumerate(formats.load_all(file, dim, format=format, header=header)):
            if random_pins:
                from incidence.rigidity.frameworks import random_framework

                system = random_framework(system, seed).system
            if count:
                run.count(index, system)
            elif every:
                yield from run.every(index, system, real, summary)
            else:
                yield from run.one(index, system)
            if run.status == INTERRUPTED:
                return

    if output is None:
        for _ in found():
            pass
    else:
        _save(found(), output)
    raise typer.Exit(run.status)


def _check_output(path: Path, file: str) -> None:
    from incidence.files import require_writable
    from incidence.formats.dispatch import EXTENSIONS

    require_writable(path, file)
    for format, endings in EXTENSIONS.items():
        if format not in ("json", "jsonl") and path.name.lower().endswith(endings):
            raise InputError(f"{path}: realizations are saved as .json or .jsonl, not as {format}")


class _NothingToSaveError(Exception):
    """Discards the draft of the output."""


def _save(found: Iterator["Realization"], path: Path) -> None:
    """A line for each. If there is none, an old file is left alone."""
    from incidence import formats
    from incidence.files import atomic_write

    with suppress(_NothingToSaveError), atomic_write(path) as stream:
        written = 0
        for realization in found:
            written += stream.write(f"{formats.dumps(realization)}\n".encode())
        if not written:
            note(f"there is no realization to save, so {path} was not written")
            raise _NothingToSaveError


class _Run:
    """Solves and prints one system after another, and keeps the exit status."""

    def __init__(self, options: dict[str, Any], json: bool) -> None:
        self.options, self.json, self.status = options, json, 0

    def count(self, index: int, system: "System") -> None:
        from incidence.realization.counting import count_realizations

        with progress("solutions") as update:
            result = count_realizations(system, progress=update, interruptible=True, **self.options)
        self._report(index, system, result)
        self._record(result.complete, result.stopped)

    def every(self, index: int, system: "System", real: bool, summary: bool) -> list["Realization"]:
        from incidence.realization.every import realizations

        with progress("solutions") as update:
            result = realizations(system, progress=update, interruptible=True, **self.options)
        found = (result.real if real else result.complex) + list(filter(None, [result.example]))
        if self.json and not summary:
            self._print_lines(found)
            if not found or result.notes or not result.complete:
                note("\n" + str(result))
        else:
            self._report(index, system, result)
        if not self.json and not summary:
            for number, realization in enumerate(found[:SHOWN], 1):
                kind = "Real" if realization.is_real else "Complex"
                title = "Example" if realization is result.example else f"{kind} {number}"
                print(titled((title, realization.coordinates_text())))
            if len(found) > SHOWN:
                print(f"and {counted(len(found) - SHOWN, 'other')}; --json or --output gives all")
        self._record(result.complete and result.certified is not False, result.stopped)
        return found

    def one(self, index: int, system: "System") -> list["Realization"]:
        from incidence.realization.one import realize
        from incidence.realization.results import NoRealizationError

        try:
            with progress("solving") as update:
                result = realize(system, progress=update, **self.options)
        except NoRealizationError as error:
            if self.json or not error.complete:
                note(f"system {index + 1}: " * bool(index) + str(error))
            else:
                self._report(index, system, titled(("System", system), ("Answer", error)))
            self._record(error.complete)
            return []
        if self.json:
            self._print_lines([result])
        else:
            self._report(index, system, result)
        self._record(result.certified or not self.options["certify"])
        return [result]

    def _report(self, index: int, system: "System", result: Any) -> None:
        if self.json:
            name = {} if system.name is None else {"name": system.name}
            print_json({"index": index} | name | result.to_json())
        else:
            heading = titled(("Name", system.name))
            print("\n" * bool(index) + "\n".join(filter(None, [heading, str(result)])))

    def _print_lines(self, found: list["Realization"]) -> None:
        from incidence import formats

        for realization in found:
            print(formats.dumps(realization))

    def _record(self, answered: bool, stopped: str | None = None) -> None:
        status = INTERRUPTED if stopped == "interrupt" else 0 if answered else NO_ANSWER
        self.status = max(self.status, status)
