"""Plots for the paper's open questions, each from a result of `explore` or a pandas frame."""

from collections import Counter
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter
from numpy.typing import NDArray

from incidence.draw.style import (
    BLUE,
    GREY,
    INK,
    MARKERS,
    RED,
    SMALL,
    fitted,
    font_size,
    line_style,
    new_axes,
)
from incidence.errors import InputError
from incidence.text import counted

SIZE = (5.0, 3.1)


def _columns(table: Any, *names: str) -> list[NDArray[np.float64]]:
    if missing := [name for name in names if name not in table]:
        raise InputError(f"this plot needs a table with the columns {', '.join(missing)}")
    return [np.asarray(table[name], float) for name in names]


def _tabulated(result: Any) -> Any:
    """The columns of a table, of a census, or of one or more other results of `explore`."""
    if hasattr(result, "to_pandas"):
        return result.to_pandas()
    if is_dataclass(result) or isinstance(result, list):
        rows = [
            row
            for each in (result if isinstance(result, list) else [result])
            for row in _rows(each)
        ]
        return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return result


def _rows(result: Any) -> list[dict[str, Any]]:
    if hasattr(result, "counts"):
        return [{"realizations": count} for count in Counter(result.counts).elements()]
    if hasattr(result, "generic_atoms"):
        (n, d), s = result.atoms.shape, np.count_nonzero(result.codes, axis=1).max(initial=0)
        return [
            {"d": d, "s": s, "n": n, "points": len(result.points), "generic": result.generic_atoms}
        ]
    return [result if isinstance(result, dict) else vars(result)]


def _series(ax: Axes, number: int, x: Any, y: Any, label: str) -> None:
    marker = MARKERS[number % len(MARKERS)]
    ax.plot(x, y, **line_style(number), marker=marker, markersize=4, label=label)


def _finish(ax: Axes, xlabel: str, ylabel: str, **legend: Any) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize=font_size(SMALL), handlelength=3, **legend)
    return fitted(ax)


def _cases(table: Any) -> list[tuple[str, NDArray[np.bool_]]]:
    """The name and the rows of each pair of d and s."""
    if "d" not in table:
        return [("", np.ones(len(table["n"]), np.bool_))]
    d, s = _columns(table, "d", "s")
    pairs = sorted(set(zip(s, d, strict=True)))
    return [(f"d = {b:g}, s = {a:g}", (s == a) & (d == b)) for a, b in pairs]


def class_sizes(table: Any, ax: Axes | None = None) -> Axes:
    """Question 1: the least data by size of class, from `least_data_table` for one d and s."""
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    n, size, value, bound = _columns(table, "n", "class_size", "value", "bound")
    for number, chosen in enumerate(np.unique(size)):
        _series(ax, number, n[size == chosen], value[size == chosen], f"classes of {chosen:g}")
    order = np.argsort(n)
    ax.plot(n[order], bound[order], color=GREY, linewidth=6, alpha=0.3, label="Corollary 13")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title("; ".join(name for name, _ in _cases(table)))
    return _finish(ax, "atoms n", "least data for a locally unique dictionary")


def dictionary_sizes(table: Any, ax: Axes | None = None) -> Axes:
    """Question 2: the atoms `n` that represent `points` in general position, for each d and s.

    They are shown as a share of `generic`, the atoms that as many generic points need.
    """
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    n, points, generic = _columns(table, "n", "points", "generic")
    for number, (name, rows) in enumerate(_cases(table)):
        _series(ax, number, points[rows], n[rows] / generic[rows], name)
    ax.axhline(1, color=GREY, linewidth=1)
    ax.set_ylim(0, 1.1)
    return _finish(ax, "points in general position", "atoms, as a share of Corollary 14's bound")


def weight_bounds(table: Any, ax: Axes | None = None) -> Axes:
    """Question 3: `value` against `n` for each d and s, with a bar up to `upper` if open."""
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    n, value, upper = _columns(table, "n", "value", "upper")
    for number, (name, rows) in enumerate(_cases(table)):
        _series(ax, number, n[rows], value[rows], name)
    if (is_open := upper > value).any():
        gaps = (upper - value)[is_open]
        bars = n[is_open], value[is_open], [0 * gaps, gaps]
        ax.errorbar(*bars, fmt="none", color=GREY, capsize=3, label="up to the upper bound")
    return _finish(ax, "points n", "greatest weight w([n])")


def least_data(table: Any, ax: Axes | None = None) -> Axes:
    """Question 4: the points needed beyond Corollary 13's, from `least_data_table` for one s.

    A question mark follows a number that is not proved to be least.
    """
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    d, n, value, lower, bound = _columns(table, "d", "n", "value", "lower", "bound")
    extra = value - bound
    grid = np.full((int(np.ptp(d)) + 1, int(np.ptp(n)) + 1), np.nan)
    grid[(d - d.min()).astype(int), (n - n.min()).astype(int)] = extra
    extent = n.min() - 0.5, n.max() + 0.5, d.min() - 0.5, d.max() + 0.5
    darkest = 1.8 * max(1, np.nanmax(extra))
    ax.imshow(grid, "Blues", origin="lower", extent=extent, aspect="auto", vmin=0, vmax=darkest)
    for x, y, more, is_open in zip(n, d, extra, value != lower, strict=True):
        text = f"{more:g}{'?' * bool(is_open)}"
        ax.text(x, y, text, ha="center", va="center", color=INK if more else GREY)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(f"Points needed beyond ⌈(d − 1)n/(d − s)⌉, s = {_columns(table, 's')[0][0]:g}")
    return _finish(ax, "atoms n", "dimension d")


def marks(table: Any, mark: str = "most_uses", ax: Axes | None = None) -> Axes:
    """Question 4: the condition of the rigid supports of `explore.marks`, by one of their marks.

    Above each box stands how many supports with that mark are rigid.
    """
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    values, is_rigid, condition = _columns(table, mark, "locally_unique", "condition")
    for value in np.unique(values):
        rigid = condition[(values == value) & (is_rigid > 0)]
        if len(rigid):
            ax.boxplot(
                rigid, positions=[value], widths=0.5, manage_ticks=False,
                medianprops={"color": RED}, flierprops={"marker": ".", "markeredgecolor": GREY},
            )  # fmt: skip
        share = f"{len(rigid):,} of\n{np.sum(values == value):,}"
        place = ax.get_xaxis_transform()
        ax.text(value, 1.02, share, transform=place, ha="center", fontsize=font_size(SMALL))
    ax.set(yscale="log", xlim=(values.min() - 0.6, values.max() + 0.6))
    ax.set_title("Supports of the least size that are locally unique", pad=28)
    return _finish(ax, mark.replace("_", " "), "growth of errors (median)")


def transitions(table: Any, ax: Axes | None = None) -> Axes:
    """Question 4: the share of successful trials against m, from `explore.transitions`."""
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    m, d, s, n = _columns(table, "m", "d", "s", "n")
    sizes = np.unique(m)
    names = {
        "locally_unique": "locally unique",
        "fitted": "recovered, supports known",
        "ksvd": "recovered by K-SVD",
    }
    for number, (column, name) in enumerate(names.items()):
        (success,) = _columns(table, column)
        _series(ax, number, sizes, [success[m == size].mean() for size in sizes], name)
    bound = (d[0] - 1) * n[0] / (d[0] - s[0])
    ax.axvline(bound, color=GREY, linewidth=1, label="(d − 1)n/(d − s)")
    ax.set(xscale="log", ylim=(-0.04, 1.04))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    trials = counted(int(np.sum(m == m[0])), "trial")
    ax.set_title(f"d = {d[0]:g}, s = {s[0]:g}, n = {n[0]:g}; {trials}")
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "ncols": 2}
    return _finish(ax, "data points m", "share of trials", **place)


def spectrum(table: Any, ax: Axes | None = None) -> Axes:
    """How many systems of a census have each number of `realizations`."""
    table, ax = _tabulated(table), new_axes(ax, SIZE)
    (realizations,) = _columns(table, "realizations")
    ax.bar(*np.unique(realizations[np.isfinite(realizations)], return_counts=True), color=BLUE)
    return _finish(ax, "complex realizations", "systems")
