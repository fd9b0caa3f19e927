"""The pattern of the regrouped rigidity matrix, with one term of its Laplace expansion."""

from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from incidence.draw.fonts import families
from incidence.draw.lettering import Labels, point_size, vertex_names
from incidence.draw.plane import Floats
from incidence.draw.style import (
    INK,
    PALE,
    fitted,
    font_size,
    legend,
    new_axes,
    require_at_most,
    sample,
)
from incidence.errors import InputError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from pebblegame.arrays import Ints
from pebblegame.labeling import Labeling, find_labeling

if TYPE_CHECKING:
    from incidence.symbolic import LaplaceTerm, Row

MAX_SIDE, MAX_NAMED, MAX_WRITTEN_OUT = 2000, 48, 24
SHADE = "#bcdcf0"


def matrix(
    subject: System | Framework,
    ax: Axes | None = None,
    *,
    term: "Labeling | LaplaceTerm | None" = None,
    entries: bool = False,
    labels: Labels = None,
    seed: int = 0,
) -> Axes:
    """Draw the nonzero entries of the rigidity matrix, its columns grouped by coordinate.

    The minors of one Laplace term are shaded, and each row's tail is framed. By default the term
    is that of a labeling that meets Theorem 12(2), if there is one. `entries` writes them out.
    """
    from incidence import symbolic
    from incidence.symbolic.names import column_set
    from incidence.symbolic.printing import written_latex

    system = as_system(subject).with_pins(None)
    graph, n, height, width = (
        system.hypergraph,
        system.n_vertices,
        system.n_constraints,
        system.n_unknowns,
    )
    require_at_most(max(height, width), MAX_WRITTEN_OUT if entries else MAX_SIDE, "rows or columns")
    if not height:
        raise InputError("a system without hyperedges has an empty rigidity matrix")
    rows = symbolic.row_names(system)
    cells = np.array(
        [
            (n * (group - 1) + vertex, number)
            for number, row in enumerate(rows)
            for group in column_set(graph.sizes[row.edge - 1], row.t)
            for vertex in graph.members_of(row.edge - 1)
        ]
    )
    cell = np.array([0.78, 0.3]) if entries else np.full(2, min(0.26, 8 / max(height, width)))
    ax = new_axes(ax, tuple(cell * [width, height]))
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect=cell[1] / cell[0])
    size = 1 / point_size(ax, np.array([width * cell[0] / cell[1], height]))
    font = min(font_size(), 0.62 * size)

    found = find_labeling(graph, system.d, seed) if term is None else term
    key = {} if entries else {"nonzero": sample(marker="o", ms=4, color=INK, linestyle="")}
    if isinstance(found, Labeling) or term is not None:
        numbers, groups, tails = _term(system, found, rows)
        bands = _boxes(np.column_stack([n * groups - 0.5, numbers - 0.5]), (n, 1))
        ax.add_collection(PolyCollection(bands, facecolor=SHADE, linewidth=0, gid="term"))
        frames = _boxes(np.column_stack([n * groups + tails - 0.42, numbers - 0.42]), (0.84, 0.84))
        thin = min(1.0, size / 14)
        ax.add_collection(PolyCollection(frames, fc="none", ec=INK, linewidth=thin, gid="tails"))
        key["one Laplace term"] = sample(color=SHADE, linewidth=8, solid_capstyle="butt")
        key["tail"] = sample(marker="s", ms=8, mfc="none", color=INK, linestyle="")
    else:
        key["no labeling, so no term is shaded"] = sample(visible=False)
    if entries:
        named = symbolic.named_matrix(system, regrouped=True).nonzero
        for column, number in cells.tolist():
            text = f"${written_latex(named[number, column])}$"
            ax.text(column, number, text, ha="center", va="center", size=min(font, 0.46 * size))
    else:
        dot = max(0.3 * size, min(0.9 * size, 3), 1.2)
        ax.plot(*cells.T, "o", ms=dot, mew=0, color=INK, gid="nonzero")

    rules = [[(x, -0.5), (x, height - 0.5)] for x in np.arange(n, width, n) - 0.5]
    ax.add_collection(LineCollection(rules, color=INK, linewidth=0.8))
    ax.tick_params(length=0, labelsize=font, labeltop=True, labelbottom=False)
    ax.set(xticks=[], yticks=[])
    if max(height, width) <= MAX_NAMED:
        ends = np.cumsum(graph.copies(system.d))[:-1] - 0.5
        rules = [[(-0.5, y), (width - 0.5, y)] for y in ends]
        ax.add_collection(LineCollection(rules, color=PALE, linewidth=0.5, zorder=1.2))
        ax.set_yticks(range(height), [f"$e^{{{k}}}_{{{t},{l}}}$" for k, t, l in rows])
        names = vertex_names(graph.vertices, labels)
        upright = all(len(name) <= 2 or name.startswith("$") for name in names.values())
        heads = [names.get(column % n, "") for column in range(width)]
        family = families("".join(heads))
        ax.set_xticks(range(width), heads, rotation=90 * (not upright), family=family, usetex=False)
    if system.d <= MAX_NAMED:
        middles = n * np.arange(system.d - 1) + (n - 1) / 2
        ax.set_xticks(middles, [f"$C_{{{j}}}$" for j in range(1, system.d)], minor=True)
        ax.xaxis.remove_overlapping_locs = False
        ax.tick_params("x", which="minor", labeltop=False, labelbottom=True, length=0)
    legend(ax, key, gap=2.0)
    return fitted(ax)


def _boxes(corners: Floats, size: tuple[float, float]) -> list[Floats]:
    return list(corners[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size)


def _term(system: System, term: object, rows: "list[Row]") -> tuple[Ints, Ints, Ints]:
    """The rows of a term, with the column group and the tail of each."""
    from incidence.symbolic import LaplaceTerm

    if isinstance(term, Labeling) and (term.hypergraph, term.k) == (
        system.hypergraph,
        system.d - 1,
    ):
        number_of = {tuple(row): number for number, row in enumerate(rows)}
        names = np.column_stack([term.edge, term.row, term.pin]) + 1
        return np.array([number_of[tuple(name)] for name in names.tolist()]), term.map, term.tail
    if isinstance(term, LaplaceTerm) and np.shape(term.groups) == (system.d - 1, system.n_vertices):
        groups = np.repeat(np.arange(system.d - 1), system.n_vertices)
        numbers, tails = np.ravel(term.groups), np.ravel(term.tails)
        own = list(chain(*term.rows))
        if own == [rows[number] for number in numbers if number < len(rows)] and all(
            tail in system.hypergraph.members_of(row.edge - 1)
            for row, tail in zip(own, tails, strict=True)
        ):
            return numbers, groups, tails
    raise InputError("the term must be a labeling or a Laplace term of this system")
