"""Wording and display that all results share."""

import html
from collections.abc import Callable, Collection
from itertools import islice
from typing import Any

TITLE_WIDTH = 13


def rounded_up(number: float) -> str:
    """Two digits that are not below the number, so that they serve as a tolerance.

    >>> rounded_up(1.42e-6), rounded_up(0.0301)
    ('1.5e-06', '3.2e-02')
    """
    return f"{1.05 * number:.1e}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "pin"), counted(1200, "vertex", "vertices")
    ('1 pin', '1,200 vertices')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def label_text(label: Any) -> str:
    """A user's label for a terminal: quoted where it could be mistaken for something else.

    >>> print(label_text(2), label_text("2"), label_text("a"), label_text("a, b"))
    2 '2' a 'a, b'
    """
    if isinstance(label, str) and not label.isidentifier():
        return repr(label)
    return str(label)


def listed(items: Collection[Any], show: Callable[[Any], str] = label_text, most: int = 20) -> str:
    """The first `most` items, and how many are left out.

    >>> listed(range(5), most=3)
    '0, 1, 2 and 2 more'
    """
    shown = ", ".join(map(show, islice(items, most))) or "none"
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def edge_text(edge: Collection[Any]) -> str:
    """A hyperedge or vertex set, in braces."""
    return f"{{{listed(edge)}}}" if len(edge) else "{}"


class Report:
    """A result whose `__str__` is also what IPython and Jupyter show."""

    def __init_subclass__(cls) -> None:
        # IPython stops at the first class with a `__repr__`, and every dataclass has one.
        cls._repr_pretty_ = cls._repr_pretty_  # type: ignore[method-assign]

    def _repr_html_(self) -> str:
        hanging = f"padding-left: {TITLE_WIDTH}ch; text-indent: -{TITLE_WIDTH}ch"
        lines = (html.escape(line) or " " for line in str(self).splitlines())
        body = "".join(f'<div style="{hanging}">{line}</div>' for line in lines)
        return f'<pre style="white-space: pre-wrap; word-break: normal; margin: 0">{body}</pre>'

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def titled(*parts: tuple[str, object]) -> str:
    """Each part beside its title, in two columns. Parts that are None are left out."""
    return "\n".join(
        f"{title + ':' if title and not number else '':{TITLE_WIDTH}}{line}"
        for title, part in parts
        if part is not None
        for number, line in enumerate(str(part).splitlines())
    )
