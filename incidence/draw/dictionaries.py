"""A dictionary as a mosaic of its atoms, and learning curves."""

from collections.abc import Mapping
from math import isqrt
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

from incidence.draw.fonts import families
from incidence.draw.lettering import plain
from incidence.draw.plane import Floats
from incidence.draw.style import (
    BLUE,
    GREY,
    PALE,
    SMALL,
    blank,
    fitted,
    font_size,
    line_style,
    new_axes,
    require_at_most,
)
from incidence.errors import InputError

MAX_ENTRIES = 20_000_000


def atoms(
    dictionary: Any,
    ax: Axes | None = None,
    *,
    shape: tuple[int, ...] | None = None,
    columns: int | None = None,
) -> Axes:
    """Draw each atom as a tile, scaled by its largest entry, with 0 as middle grey.

    `dictionary` holds the atoms as rows, or has them as `atoms` or `components_`. `shape` is
    (height, width), (height, width, 3) for colour, or (length,) for curves. By default atoms
    whose length is a square of at least 16 are square images, and others are curves.

    >>> atoms(np.eye(16)).images[0].get_array().shape
    (19, 19)
    """
    rows = np.asarray(getattr(dictionary, "components_", getattr(dictionary, "atoms", dictionary)))
    if (
        rows.ndim != 2
        or not rows.size
        or rows.dtype.kind not in "biuf"
        or not np.isfinite(rows).all()
    ):
        raise InputError("a dictionary is a finite real matrix with an atom in each row")
    require_at_most(rows.size, MAX_ENTRIES, "entries")
    count, length = rows.shape
    if shape is None:
        shape = (isqrt(length),) * 2 if isqrt(length) ** 2 == length >= 16 else (length,)
    if np.prod(shape) != length or min(shape) < 1 or shape[2:] not in ((), (3,)):
        raise InputError(f"an atom of length {length} cannot have the shape {shape}")
    if columns is not None and columns < 1:
        raise InputError("the mosaic needs at least 1 column")
    columns = columns or isqrt(count - 1) + 1
    peaks = np.abs(rows.astype(float)).max(axis=1, keepdims=True)
    tiles = (rows / np.where(peaks > 0, peaks, 1)).reshape(count, *shape)
    ax = new_axes(ax, (4.5, float(np.clip(4.5 * -(-count // columns) / columns, 1, 9))))
    (_curves if len(shape) == 1 else _images)(ax, tiles, columns)
    return fitted(ax)


def _images(ax: Axes, tiles: Floats, columns: int) -> None:
    count, height, width = tiles.shape[:3]
    rows = -(-count // columns)
    # Entries past 1 are the white gutters.
    grid = np.full((rows * columns, height + 1, width + 1, *tiles.shape[3:]), 2.0)
    grid[:count, :height, :width] = tiles
    grid = grid.reshape(rows, columns, *grid.shape[1:]).swapaxes(1, 2)
    image = grid.reshape(rows * (height + 1), columns * (width + 1), *tiles.shape[3:])[:-1, :-1]
    # Stopping short of white keeps each tile apart from its gutter.
    shades = np.minimum(0.5 + 0.45 * image, 1)
    ax.imshow(shades, cmap=colormaps["gray"], vmin=0, vmax=1, interpolation="none")
    ax.set_axis_off()


def _curves(ax: Axes, tiles: Floats, columns: int) -> None:
    rows, places = np.divmod(np.arange(len(tiles)), columns)
    origins = np.column_stack([places, -0.75 * rows])[:, None]
    across = np.broadcast_to(np.linspace(0.04, 0.88, tiles.shape[1]), tiles.shape)
    box = np.array([[0, -0.335], [0.92, -0.335], [0.92, 0.335], [0, 0.335]])
    ax.add_collection(PolyCollection(list(origins + box), facecolor="0.95", linewidth=0))
    ax.add_collection(LineCollection(list(origins + box[:2] * [1, 0]), color=GREY, linewidth=0.3))
    curves = origins + np.stack([across, 0.29 * tiles], axis=2)
    ax.add_collection(LineCollection(list(curves), color=BLUE, linewidth=min(1.2, 8 / columns)))
    blank(ax, (0, -0.75 * rows[-1] - 0.34), (columns - 0.08, 0.34))


def learning_curve(errors: Any, ax: Axes | None = None, *, floor: float | None = None) -> Axes:
    """Plot the error after each iteration, on a logarithmic scale if it falls tenfold.

    `errors` is a sequence, a fitted learner with `errors_`, or a mapping from names to either.
    `floor` marks a level, such as that of the noise.
    """
    named = errors if isinstance(errors, Mapping) else {"": errors}
    curves = [np.asarray(getattr(one, "errors_", one)) for one in named.values()]
    if not curves or any(curve.ndim != 1 or curve.dtype.kind not in "iuf" for curve in curves):
        raise InputError("a learning curve needs a sequence of errors, or a fitted learner")
    ax = new_axes(ax, (3.9, 2.5))
    lines = [
        ax.plot(
            np.arange(1, len(curve) + 1), curve, marker="o" * (len(curve) == 1), **line_style(i)
        )[0]
        for i, curve in enumerate(curves)
    ]
    entries = dict(zip(map(plain, named), lines, strict=True)) if named is errors else {}
    if floor is not None:
        entries["noise"] = ax.axhline(floor, color=PALE, linewidth=3.5, zorder=1)
    values = np.concatenate(curves)
    if len(values) and 0 < 10 * values.min() < values.max():
        ax.set_yscale("log")
    ax.set(xlabel="iteration", ylabel="root-mean-square error")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    if entries:
        font = {"family": families("".join(entries)), "size": font_size(SMALL)}
        ax.legend(entries.values(), entries.keys(), frameon=False, prop=font)
    return fitted(ax)
