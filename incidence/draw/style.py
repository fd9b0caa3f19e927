"""Colours, strokes and text that all pictures share.

The colours are Okabe and Ito's, which the colour-blind can tell apart. No picture relies on them:
whatever differs in colour also differs in shape, dash or weight.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from incidence.draw.space import filled_part
from incidence.errors import LimitError

INK, GREY, PALE = "#1a1a1a", "#808080", "#d4d4d4"
BLUE, RED, GREEN = "#0072b2", "#d55e00", "#009e73"
ORANGE, PURPLE, SKY = "#e69f00", "#cc79a7", "#56b4e9"
BAND = "#f5cf7a"
COLOURS = (BLUE, RED, GREEN, INK, PURPLE, ORANGE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P", "*")
# Empty strokes, and those in space, report sizes that would mislead the figure's layout.
UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}
# The sizes of lesser text, as shares of the font size.
MEDIUM, SMALL = 0.9, 0.8
MARGIN, TITLE_HEIGHT = 0.05, 0.3

_OWN: WeakSet[Axes] = WeakSet()


def font_size(share: float = 1.0) -> float:
    """This share of matplotlib's `font.size`, in points."""
    return share * float(rcParams["font.size"])


def line_style(number: int) -> dict[str, Any]:
    """The colour and dashes of series `number`: solid, dashed, dotted, then ever more dots."""
    dashes = [(), (4, 1.8), (1, 1.4)][number] if number < 3 else (6, 1.5, *(1, 1.5) * (number - 2))
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": (0, dashes) if dashes else "-"}


def new_axes(ax: Axes | None, size: tuple[float, float] = (4.5, 4), **options: Any) -> Axes:
    """`ax` itself, or else new axes of this size in inches, which must be `fitted` in the end."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    made: Axes = pyplot.figure(figsize=size, layout="none").add_axes((0, 0, 1, 1), **options)
    _OWN.add(made)
    return made


def fitted(ax: Axes) -> Axes:
    """The axes. If we made their figure, it now holds all their text, with room for a title.

    A layout engine would shrink the axes instead, under marks and text of a fixed size.
    """
    if ax in _OWN:
        figure: Any = ax.figure
        with any_glyphs():
            ink = figure.get_tightbbox()
        inner = ax.get_position().transformed(figure.transFigure - figure.dpi_scale_trans)
        # A room needs its whole square to be turned in.
        whole = Bbox.union([ink, inner]).padded(MARGIN)
        size = np.add(whole.size, [0, TITLE_HEIGHT * (not ax.get_title())])
        figure.set_size_inches(size)
        ax.set_position((*np.subtract(inner.min, whole.min) / size, *inner.size / size))
    return ax


@contextmanager
def any_glyphs() -> Iterator[None]:
    """Do not warn of characters that the font lacks, where the font is only measured."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def blank(ax: Axes, low: Any, high: Any) -> None:
    """Show this rectangle undistorted, with no frame."""
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()


def sample(**style: Any) -> Line2D:
    """A line or marker for a legend."""
    return Line2D([], [], **style)


def legend(ax: Axes, entries: dict[str, Any], columns: int = 3, gap: float = 0.3) -> Artist:
    """A legend under the axes, where it hides nothing."""
    return ax.legend(
        entries.values(),
        entries.keys(),
        loc="upper center",
        bbox_to_anchor=(0.5, filled_part(ax).y0 if ax.name == "3d" else 0),
        borderaxespad=gap,
        ncols=columns,
        frameon=False,
        fontsize=font_size(SMALL),
        handlelength=2.6,
        columnspacing=1.4,
    )


def require_at_most(amount: int, limit: int, what: str) -> None:
    """Refuse a picture that would be slow to make and impossible to read."""
    if amount > limit:
        raise LimitError(f"{amount:,} {what} are past this picture's limit of {limit:,}")
