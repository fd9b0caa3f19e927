"""Text and LaTeX, with the paper's subscripts and superscripts."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy

from incidence.latex import escaped
from incidence.symbolic.expressions import written
from incidence.symbolic.names import Column, Entries, Row, require
from incidence.text import Report

if TYPE_CHECKING:
    from incidence.symbolic.laplace import LaplaceTerm

# Larger matrices are listed by their nonzero entries.
MAX_TABLE_COLUMNS, MAX_TABLE_ROWS = 30, 60
MAX_PRINTED_ENTRIES = 100_000

_NAME = re.compile(r"([pxbDrE])(\d+(?:_\d+)*)")
# How many of a symbol's numbers are superscripts.
_SUPERSCRIPTS = {"p": 0, "x": 1, "b": 2, "D": 1, "r": 1, "E": 1}


def latex_name(name: str) -> str:
    """The paper's way to write one of our symbols.

    >>> print(latex_name("b5_2_1"), latex_name("p3_2"), latex_name("D4"))
    b^{5,2}_{1} p_{3,2} D^{4}
    """
    letter, numbers = name[0], name[1:].split("_")
    above, below = numbers[: _SUPERSCRIPTS[letter]], numbers[_SUPERSCRIPTS[letter] :]
    scripts = (("^", above), ("_", below))
    return letter + "".join(f"{mark}{{{','.join(part)}}}" for mark, part in scripts if part)


def latex(expression: Any) -> str:
    """As `sympy.latex`, with our symbols written as the paper writes them."""
    if hasattr(expression, "latex"):
        return str(expression.latex())
    ours = (symbol for symbol in _symbols(expression) if _NAME.fullmatch(symbol.name))
    return str(sympy.latex(expression, symbol_names={s: latex_name(s.name) for s in ours}))


def _symbols(value: Any) -> set[Any]:
    if isinstance(value, dict):
        return _symbols([*value, *value.values()])
    if isinstance(value, list | tuple):
        return set().union(*map(_symbols, value))
    return set(getattr(value, "free_symbols", ()))


def polynomial_latex(text: str) -> str:
    r"""LaTeX for a polynomial as FLINT or `written` prints it.

    >>> print(polynomial_latex("1/3*D4**2*p1_1"))
    \frac{1}{3} (D^{4})^{2} p_{1,1}
    """
    text = re.sub(r"(\w+)\^", r"(\1)^", text.replace("**", "^"))
    text = re.sub(r"\^(\d+)", r"^{\1}", text).replace("*", " ")
    text = re.sub(r"\b(\d+)/(\d+)", r"\\frac{\1}{\2}", text)
    return _NAME.sub(lambda match: latex_name(match[0]), text)


def written_latex(expression: Any) -> str:
    return polynomial_latex(written(expression))


def latex_text(text: str) -> str:
    # The typewriter font has other signs in the places of some accents, dashes and quotes.
    return rf"\textrm{{{escaped(text)}}}"


@dataclass(frozen=True)
class NamedMatrix(Report):
    """A matrix with the names of its rows and columns. Columns come in groups of `group_size`."""

    nonzero: Entries = field(repr=False, hash=False)
    rows: tuple[Row, ...]
    columns: tuple[Column, ...]
    group_size: int

    @cached_property
    def matrix(self) -> Any:
        return sympy.ImmutableSparseMatrix(len(self.rows), len(self.columns), self.nonzero)

    @property
    def is_table(self) -> bool:
        return 0 < len(self.columns) <= MAX_TABLE_COLUMNS and len(self.rows) <= MAX_TABLE_ROWS

    def entries(self) -> list[tuple[Row, Column, Any]]:
        """The nonzero entries, row by row."""
        found = self.nonzero
        require(len(found), "entries", MAX_PRINTED_ENTRIES, "the printed matrix")
        return [(self.rows[i], self.columns[j], found[i, j]) for i, j in sorted(found)]

    def _cells(self, row: int) -> list[str]:
        places = ((row, column) for column in range(len(self.columns)))
        return [written(self.nonzero[at]) if at in self.nonzero else "0" for at in places]

    def __str__(self) -> str:
        if not self.is_table:
            return "\n".join(f"{row}, {column}: {written(x)}" for row, column, x in self.entries())
        table = [["", *map(str, self.columns)]]
        table += [[str(row), *self._cells(i)] for i, row in enumerate(self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        gaps = ["", *(" | " if j % self.group_size == 0 else "  " for j in range(len(widths) - 1))]
        return "\n".join(
            "".join(g + c.ljust(w) for g, c, w in zip(gaps, line, widths, strict=True)).rstrip()
            for line in table
        )

    def latex(self, shaded: "LaplaceTerm | None" = None) -> str:
        """An `array` for math mode. The minors of a `shaded` term are boxed, with amsmath."""
        require(len(self.rows) * len(self.columns), "entries", MAX_PRINTED_ENTRIES, "the array")
        group_of = {
            row: j for j, rows in enumerate(shaded.rows if shaded else (), 1) for row in rows
        }
        lines = [" & ".join(["", *(latex_name(str(column)) for column in self.columns)])]
        for i, row in enumerate(self.rows):
            cells = [
                rf"\boxed{{{x}}}" if group_of.get(row) == column.coordinate else x
                for column, x in zip(
                    self.columns, map(polynomial_latex, self._cells(i)), strict=True
                )
            ]
            lines.append(" & ".join([latex_name(str(row)), *cells]))
        groups = f"|{'c' * self.group_size}" * (len(self.columns) // max(self.group_size, 1))
        body = " \\\\\n".join(lines[1:])
        return f"\\begin{{array}}{{c{groups}}}\n{lines[0]} \\\\ \\hline\n{body}\n\\end{{array}}"

    def _repr_latex_(self) -> str | None:
        return f"$${self.latex()}$$" if self.is_table else None

    def _repr_html_(self) -> Any:
        # Jupyter prefers HTML to LaTeX where it is offered both.
        return None if self.is_table else super()._repr_html_()
