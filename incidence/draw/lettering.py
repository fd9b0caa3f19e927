"""Labels beside points, each on the side where it hides the least."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from incidence.draw.plane import Floats, directions, lengths
from incidence.draw.style import FONT_SIZE, INK, plain

Labels = bool | Mapping[Any, str] | None

MAX_LABELED = 60
# A label may stand on any of 24 sides, and a little farther out to fit into a narrow angle.
SIDES = np.tile(directions(np.linspace(0, 2 * np.pi, 24, endpoint=False)), (3, 1))
FARTHER = np.repeat([0.0, 3.0, 6.0], 24)


def vertex_names(vertices: Sequence[Hashable], labels: Labels) -> dict[int, str]:
    """The text for each labeled vertex number. Only a mapping's values may hold mathematics."""
    if isinstance(labels, Mapping):
        return {place: labels[vertex] for place, vertex in enumerate(vertices) if vertex in labels}
    if labels or (labels is None and len(vertices) <= MAX_LABELED):
        return dict(enumerate(map(plain, vertices)))
    return {}


def letters(text: str) -> float:
    """About how many letters wide the text is when it is set."""
    return len(text) / 3 if text.startswith("$") else len(text)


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

    def free_side(self, point: Floats, half_size: Floats, gap: float) -> tuple[Floats, Floats]:
        """The best direction for a box of this half size, and its centre's offset, in points."""
        ink = (np.vstack(self._ink) - point) / self.unit
        ink = ink[lengths(ink) < 2 * half_size.max() + gap + 25]
        offsets = SIDES * (gap + FARTHER[:, None]) + half_size * np.clip(1.5 * SIDES, -1, 1)
        distances = lengths(np.maximum(np.abs(ink - offsets[:, None]) - half_size, 0))
        nearness = np.exp(-distances / 2)
        costs = 3 * nearness.max(axis=1, initial=0) + 0.2 * nearness.sum(axis=1)
        costs += 0.5 * FARTHER - 0.01 * SIDES[:, 1]
        best = costs.argmin()
        box = np.mgrid[-1:1:7j, -1:1:3j].reshape(2, -1).T * half_size
        self.avoid(point + self.unit * (offsets[best] + box))
        return SIDES[best], offsets[best]

    def write(
        self,
        text: str,
        point: Floats,
        anchor: Floats | None = None,
        gap: float = 5.0,
        size: float = FONT_SIZE,
        color: str = INK,
    ) -> None:
        """Write beside the page point, which is at `anchor` in the coordinates of the axes."""
        half_size = size * np.array([0.3 * letters(text), 0.45])
        side, offset = self.free_side(point, half_size, gap)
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
            color=color,
            usetex=False,
            zorder=9,
        )


def point_size(ax: Axes, extent: Floats) -> float:
    """About how many page units a printer's point takes when `extent` fills the axes."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return float((extent / np.multiply(ax.bbox.size, 72 / figure.dpi)).max()) or 0.01
