"""Printing: answers go to standard output, notes and progress to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import msgspec


def note(message: str) -> None:
    """Tell the user something that is not part of the answer."""
    print(f"incidence: {message}", file=sys.stderr)


def print_json(record: Any) -> None:
    """Print one line of JSON. Dataclasses and numpy values are converted."""
    print(msgspec.json.encode(record, enc_hook=lambda value: value.tolist()).decode())


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield `update(done, total=None)`, which moves a bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)


@cache
def announce_compilation() -> None:
    """Say once that numba is compiling, if it has to."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                note("compiling for this machine; later runs start at once")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
