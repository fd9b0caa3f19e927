"""The `incidence` command: finds the subcommand, and turns errors into exit statuses."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated

import typer

from incidence.cli import commands
from incidence.cli.interrupts import reliable_interrupts
from incidence.cli.output import announce_compilation, note
from incidence.errors import NoAnswerError

NO_ANSWER, BAD_INPUT, INTERRUPTED = 1, 2, 130


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("pinned-incidence"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Rigidity, realization and dictionary learning for pinned subspace-incidence systems."""


def _application(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    # Loading only the command that was asked for keeps the start quick.
    if arguments and arguments[0] in names:
        names = [arguments[0]]
        announce_compilation()
    for name in names:
        app.command(name)(importlib.import_module(f"{commands.__name__}.{name}").command)
    return app


def _fail(message: object, status: int) -> int:
    note("error: " + " ".join(str(message).splitlines()))
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Collecting among the imported modules, at the start and at exit, took a fifth of the time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Redirected output is a file like those that we write, also where the locale is not UTF-8.
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
    try:
        try:
            with reliable_interrupts(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
                _application(arguments)(list(arguments), prog_name="incidence")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except NoAnswerError as error:
        return _fail(error, NO_ANSWER)
    except MemoryError:
        return _fail("out of memory", NO_ANSWER)
    except ValueError as error:
        return _fail(error, BAD_INPUT)
    except OSError as error:
        if error.filename is not None:
            return _fail(f"{error.filename}: {error.strerror}", BAD_INPUT)
        # Standard output is closed or full: what is still buffered must not be tried again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return NO_ANSWER if isinstance(error, BrokenPipeError) else _fail(error, NO_ANSWER)
    return 0
