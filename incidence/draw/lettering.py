"""Labels beside points, each on the side where it hides the least."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import is_math_text
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import offset_copy

from incidence.draw.fonts import families
from incidence.draw.plane import Floats, directions, lengths
from incidence.draw.style import INK, any_glyphs, font_size
from incidence.errors import InputError
from incidence.text import label_text, listed

Labels = bool | Mapping[Any, str] | None

MAX_LABELED, MAX_LETTERS = 60, 41
MAX_NAMES, MAX_WEIGHED_INK = 2000, 600
# A label may stand on any of 24 sides, and a little farther out to fit into a narrow angle.
SIDES = np.tile(directions(np.linspace(0, 2 * np.pi, 24, endpoint=False)), (4, 1))
FARTHER = np.repeat([0.0, 3.0, 6.0, 10.0], 24)
# What lies behind a label that has to cover lines.
BACKING = {"boxstyle": "round,pad=0.05", "facecolor": (1, 1, 1, 0.85), "linewidth": 0}


def plain(label: object) -> str:
    r"""A user's label as text that matplotlib neither parses nor chokes on.

    >>> print(plain("$5\n"))
    \$5\n
    """
    visible = (sign if sign.isprintable() else ascii(sign)[1:-1] for sign in str(label))
    return "".join(visible).replace("$", r"\$")


def own_names(vertices: Sequence[Hashable]) -> list[str]:
    """The labels as plain text. Very long ones lose their middle, unless two would look alike.

    >>> own_names([2, "2", "a", ""])
    ['2', "'2'", 'a', "''"]
    """
    half = MAX_LETTERS // 2
    names = [
        plain(text if len(text) <= MAX_LETTERS else f"{text[:half]}…{text[-half:]}")
        for text in map(str, vertices)
    ]
    # A blank label looks like no label.
    looks = Counter(["", *(name.strip() for name in names)])
    return [
        name if looks[name.strip()] == 1 else plain(label_text(vertex))
        for vertex, name in zip(vertices, names, strict=True)
    ]


def vertex_names(vertices: Sequence[Hashable], labels: Labels) -> dict[int, str]:
    """The text for each labeled vertex number. Only a mapping's values may hold mathematics."""
    if isinstance(labels, Mapping):
        names = {place: str(labels[v]) for place, v in enumerate(vertices) if v in labels}
        if labels and vertices and not names:
            raise InputError(f"no key of labels is a vertex; they are {listed(vertices, most=5)}")
        return names
    if not isinstance(labels, bool | np.bool_ | None):
        kind = type(labels).__name__
        raise InputError(f"labels must be True, False or a mapping from vertices, not {kind}")
    if labels or (labels is None and len(vertices) <= MAX_LABELED):
        return dict(enumerate(own_names(vertices)))
    return {}


def text_extent(text: str, size: float) -> Floats:
    """The width and height of one line of matplotlib's text, in points."""
    with any_glyphs():
        measure = text_to_path.get_text_width_height_descent
        font = FontProperties(family=families(text), size=size)
        return np.array(measure(text, font, is_math_text(text))[:2])


class Lettering:
    """Keeps track of the ink on the page. `unit` is about a printer's point, in page units."""

    def __init__(self, ax: Axes, unit: float) -> None:
        self.ax, self.unit = ax, unit
        self._ink = [np.empty((0, 2))]

    def avoid(self, points: Floats) -> None:
        self._ink.append(points.reshape(-1, 2))

    def avoid_segments(self, segments: Floats) -> None:
        """Avoid the (k, 2, 2) segments, unless they are too many to leave any room."""
        if len(segments) <= 20 * MAX_LABELED:
            self.avoid(np.linspace(segments[:, 0], segments[:, 1], 60))

    def free_side(
        self, point: Floats, half_size: Floats, gap: float
    ) -> tuple[Floats, Floats, bool]:
        """For a box of this half size: the best direction, its offset, and whether it is clear."""
        self._ink = [ink := np.vstack(self._ink)]
        reach = self.unit * (2 * half_size.max() + gap + 25)
        ink = (ink[np.abs(ink[:, 0] - point[0]) < reach] - point) / self.unit
        ink = ink[self.unit * lengths(ink) < reach]
        # In a crowd no side is free, and a sample tells them apart as well.
        ink = ink[:: len(ink) // MAX_WEIGHED_INK + 1]
        offsets = SIDES * (gap + FARTHER[:, None]) + half_size * np.clip(1.5 * SIDES, -1, 1)
        distances = lengths(np.maximum(np.abs(ink - offsets[:, None]) - half_size, 0))
        nearness = np.exp(-distances / 2)
        costs = 3 * nearness.max(axis=1, initial=0) + 0.2 * nearness.sum(axis=1)
        costs += 0.5 * FARTHER - 0.01 * SIDES[:, 1]
        best = costs.argmin()
        box = np.mgrid[-1:1:15j, -1:1:3j].reshape(2, -1).T * half_size
        self.avoid(point + self.unit * (offsets[best] + box))
        return SIDES[best], offsets[best], bool((distances[best] > 0.01).all())

    def write(
        self,
        text: str,
        point: Floats,
        anchor: Floats | None = None,
        gap: float = 5.0,
        share: float = 1.0,
        color: str = INK,
    ) -> None:
        """Write beside the page point, which is at `anchor` in the coordinates of the axes."""
        size = font_size(share)
        half_size = np.maximum(text_extent(text, size) / 2 + 0.5, [0, 0.45 * size])
        side, offset, is_clear = self.free_side(point, half_size, gap)
        # Aligning by the near end keeps the label clear whatever its true width is.
        lean = int(np.trunc(1.5 * side[0]))
        x, y = offset - [lean * half_size[0], 0]
        figure = self.ax.get_figure(root=True)
        arguments: list[Any] = [*(point if anchor is None else anchor), text]
        self.ax.text(
            *arguments,
            transform=offset_copy(self.ax.transData, figure, x, y, units="points"),
            ha=("center", "left", "right")[lean],
            va="center_baseline",
            fontsize=size,
            family=families(text),
            color=color,
            bbox=None if is_clear else BACKING,
            usetex=False,
            zorder=9,
        )


def point_size(ax: Axes, extent: Floats) -> float:
    """About how many page units a printer's point takes when `extent` fills the axes."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return float((extent / np.multiply(ax.bbox.size, 72 / figure.dpi)).max()) or 0.01
