"""What a script makes, and the few things that the scripts share."""

import base64
import html
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from incidence import draw
from incidence.files import atomic_write
from incidence.formats import load, save
from incidence.model import System

SYSTEMS = Path(__file__).parent / "systems"


@dataclass(frozen=True, repr=False)
class Exhibit:
    """A caption with a figure or a text, and the systems behind it by their file names."""

    caption: str
    figure: Figure | None = None
    text: str | None = None
    latex: str | None = None
    systems: dict[str, System] = field(default_factory=dict)

    def write(self, folder: Path, name: str) -> None:
        """Write `name`.txt with the caption and text, the figure, the LaTeX and the systems."""
        for suffix, content in ((".txt", str(self)), (".tex", self.latex)):
            if content is not None:
                with atomic_write(folder / (name + suffix)) as stream:
                    stream.write(f"{content}\n".encode())
        if self.figure is not None:
            for suffix in (".png", ".pdf", ".tikz"):
                draw.save(self.figure, folder / (name + suffix))
        for stem, one in self.systems.items():
            save(one, folder / f"{stem}.json")

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.caption, self.text]))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        body = f'<pre style="white-space: pre; overflow: auto">{html.escape(self.text or "")}</pre>'
        if self.figure is not None:
            self.figure.savefig(image := BytesIO(), format="png", dpi=110, bbox_inches="tight")
            data = base64.b64encode(image.getvalue()).decode()
            body = f'<img alt="" src="data:image/png;base64,{data}">'
        return f"<figure>{body}<figcaption>{html.escape(self.caption)}</figcaption></figure>"


def system(name: str) -> System:
    """One of the systems in the folder `systems`, such as "figure2"."""
    return load(SYSTEMS / f"{name}.json")


def panels(
    rows: str, size: tuple[float, float], space: str = "", **options: Any
) -> tuple[Figure, Any]:
    """A figure with axes by letter, as in `subplot_mosaic`. Those in `space` are 3D."""
    figure = Figure(figsize=size, layout="constrained")
    solid: Any = {letter: {"projection": "3d"} for letter in space}
    axes = figure.subplot_mosaic(rows, per_subplot_kw=solid, **options)
    for letter, ax in axes.items():
        ax.set_anchor("N")
        ax.set_title(f"({letter})" * (len(axes) > 1), fontsize=11)
    return figure, axes


def subscripted(one: System) -> dict[Any, str]:
    """The labels v1, v2, … as the paper sets them."""
    return {vertex: f"${str(vertex)[0]}_{{{str(vertex)[1:]}}}$" for vertex in one.vertices}


def numbered_edges(one: System) -> dict[Any, str]:
    return {edge: f"$e_{{{number}}}$" for number, edge in enumerate(one.edges, 1)}


def places(one: System) -> Any:
    """The first two affine coordinates of the system's positions, as a layout."""
    assert one.positions is not None
    return (one.positions[:, :2] / one.positions[:, -1:]).astype(float)
