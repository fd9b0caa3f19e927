"""Each part of the derivation as text, as LaTeX and as JSON data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from incidence.model import System
from incidence.model.points import kind_of
from incidence.symbolic import determinantal
from incidence.symbolic.charts import chart
from incidence.symbolic.conditions import pure_condition
from incidence.symbolic.expressions import written
from incidence.symbolic.factors import SHOWN_TERMS, Factor
from incidence.symbolic.laplace import laplace_terms
from incidence.symbolic.names import column_names, column_set, name, require, row_names
from incidence.symbolic.patterns import count_terms
from incidence.symbolic.printing import (
    MAX_PRINTED_ENTRIES,
    NamedMatrix,
    latex_name,
    latex_text,
    polynomial_latex,
    written_latex,
)
from incidence.symbolic.simplified import count_entries, named_matrix, on_variety
from incidence.text import counted, label_text

Style = Literal["text", "latex", "json"]

MAX_PRINTED_TERMS = 100_000
# A table with longer lines of text could not be read once it is shrunk to a page.
MAX_ARRAY_LETTERS = 800

PREAMBLE = r"""\documentclass{article}
\usepackage[landscape,margin=1.5cm,footskip=0.7cm]{geometry}
\usepackage{amsmath,graphicx}
\setlength{\parindent}{0pt}
\raggedright
\renewcommand{\arraystretch}{1.4}
% A long formula runs on over several lines, and an array is shrunk to fit the page.
\def\[#1\]{\par\medskip{\baselineskip=17pt\hangindent=2em\relpenalty=9999 $#1$\par}}
\newcommand{\atmost}[2]{\ifdim#1>#2#2\else#1\fi}
\newcommand{\fitted}[1]{\resizebox*{!}{\atmost{\totalheight}{0.85\textheight}}{%
  \resizebox{\atmost{\width}{0.9\linewidth}}{!}{$#1$}}}
\begin{document}"""


def document(body: str) -> str:
    """A whole LaTeX document around what a `Writer` wrote."""
    body = body.replace(r"\begin{array}", r"\fitted{\begin{array}")
    body = body.replace(r"\end{array}", r"\end{array}}")
    return f"{PREAMBLE}\n{body}\n\\end{{document}}"


class Writer:
    """Writes parts of one system's derivation. A part is a list of lines, or a dict for JSON."""

    def __init__(
        self,
        system: System,
        style: Style = "text",
        *,
        expand: bool = False,
        max_terms: int = SHOWN_TERMS,
        seed: int = 0,
    ) -> None:
        self.system, self.style = system, style
        self.expand, self.max_terms, self.seed = expand, max_terms, seed

    def write(self, part: str) -> Any:
        """One of `PARTS` under a legend: a string, or for JSON a dict."""
        body = PARTS[part](self)
        uses_pins = part in ("matrices", "equations", "jacobian")
        notes = self._pin_notes() if uses_pins else []
        system = self.system
        if self.style == "json":
            head = {"d": system.d, "vertices": list(system.vertices), "edges": system.edges}
            return {**head, "notes": notes, **body}
        legend = [[str(system)]]
        if part != "rank":
            legend += [*self._legend(), *([note] for note in notes)]
        if self.style == "text":
            return "\n".join([*map(", ".join, legend), "", *body])
        lines = [",\n".join(map(latex_text, items)) + "\\par" for items in legend]
        return "\n".join([*lines, *(f"\\[\n{formula}\n\\]" for formula in body)])

    def _legend(self) -> list[list[str]]:
        system = self.system
        vertices = (f"p{i} = {label_text(v)}" for i, v in enumerate(system.vertices, 1))
        edges = (
            f"e{k} = {{{', '.join(map(label_text, edge))}}}"
            for k, edge in enumerate(system.edges, 1)
        )
        return [list(vertices), list(edges)]

    def _pin_notes(self) -> list[str]:
        if self.system.pins is None:
            return []
        own, notes = chart(self.system), []
        if not own.is_standard:
            notes.append(str(own))
        if kind_of(self.system.pins) != "exact":
            notes.append("Each rounded coordinate of a pin is taken as the decimal it prints as.")
        return notes

    def _require_printable(self, what: str, per_point: bool = False) -> None:
        require(count_terms(self.system, per_point), "terms", MAX_PRINTED_TERMS, what)

    def matrices(self) -> Any:
        n_entries = determinantal.count_incidence_entries(self.system)
        require(n_entries, "entries", MAX_PRINTED_ENTRIES, "the printed matrices")
        found = {
            name("E", *key): [list(map(written, row)) for row in rows]
            for key, rows in determinantal.incidence_rows(self.system).items()
        }
        if self.style == "json":
            return {"matrices": found}
        lines = []
        for key, rows in found.items():
            if self.style == "latex":
                body = polynomial_latex(r" \\ ".join(map(" & ".join, rows)))
                array = rf"\begin{{array}}{{{'c' * len(rows[0])}}}{body}\end{{array}}"
                lines.append(rf"{latex_name(key)} = \left[{array}\right]")
            else:
                lines.append(f"{key} = [[{'], ['.join(map(', '.join, rows))}]]")
        return lines

    def equations(self) -> Any:
        self._require_printable("the printed equations")
        system = self.system
        rows, sizes = row_names(system), system.hypergraph.sizes.tolist()
        columns = [column_set(sizes[row.edge - 1], row.t) for row in rows]
        found = list(zip(rows, columns, map(written, determinantal.equations(system)), strict=True))
        if self.style == "json":
            return {
                "equations": [
                    {**row._asdict(), "columns": chosen, "polynomial": f}
                    for row, chosen, f in found
                ]
            }
        lines = []
        for row, chosen, f in found:
            matrix, numbers = name("E", row.edge, row.pin), ", ".join(map(str, chosen))
            if self.style == "latex":
                lines.append(polynomial_latex(rf"\det {matrix}[\cdot, \{{{numbers}\}}] = {f} = 0"))
            else:
                lines.append(f"{row}: det {matrix}[:, {{{numbers}}}] = {f} = 0")
        return lines

    def _matrix(self, named: NamedMatrix) -> Any:
        if self.expand:
            variety = on_variety(self.system)
            named = replace(
                named, nonzero={at: x.xreplace(variety) for at, x in named.nonzero.items()}
            )
        if self.style == "json":
            return {
                "rows": list(map(str, named.rows)),
                "columns": list(map(str, named.columns)),
                "entries": [
                    [str(row), str(column), written(x)] for row, column, x in named.entries()
                ],
            }
        if self.style == "text":
            return [str(named)]
        if named.is_table and max(map(len, str(named).splitlines())) <= MAX_ARRAY_LETTERS:
            return [named.latex()]
        return [
            f"({latex_name(str(row))}, {latex_name(str(column))}) = {written_latex(entry)}"
            for row, column, entry in named.entries()
        ]

    def jacobian(self) -> Any:
        self._require_printable("the printed Jacobian", per_point=True)
        system = self.system
        names = tuple(row_names(system)), tuple(column_names(system))
        return self._matrix(
            NamedMatrix(determinantal.jacobian_entries(system), *names, system.d - 1)
        )

    def rigidity(self, regrouped: bool = False) -> Any:
        require(count_entries(self.system), "entries", MAX_PRINTED_ENTRIES, "the printed matrix")
        if self.expand:
            self._require_printable("the printed matrix", per_point=True)
        return self._matrix(named_matrix(self.system, regrouped))

    def regrouped(self) -> Any:
        return self.rigidity(regrouped=True)

    def laplace(self) -> Any:
        terms = laplace_terms(self.system)
        shown = terms[: self.max_terms]
        if self.style == "json":
            records = [
                {
                    "term": written(term.expr),
                    "maps": [{str(row): v for row, v in tails.items()} for tails in term.maps],
                    "meets_2b": term.meets_2b,
                }
                for term in shown
            ]
            return {"n_terms": len(terms), "terms": records}
        title = f"The Laplace expansion has {counted(len(terms), 'term')}"
        title += f"; the first {len(shown):,} follow." if len(shown) < len(terms) else "."
        if self.style == "latex":
            return [rf"\mbox{{{title}}}", *(term.latex() for term in shown)]
        return [title, *map(str, shown)]

    def pure(self) -> Any:
        condition = pure_condition(self.system)
        if self.style == "text":
            return [condition.text(self.max_terms)]
        if self.style == "latex":
            return [rf"\det M = {condition.latex(self.max_terms)}"]
        return {
            "is_zero": condition.is_zero,
            "reason": condition.reason,
            "constant": condition.constant,
            "blocks": [
                {"vertices": block.vertices, "factors": list(map(self._factor, block.factors))}
                for block in condition.blocks
            ],
            "chart_factors": list(map(self._factor, condition.chart_factors)),
        }

    def _factor(self, factor: Factor) -> dict[str, Any]:
        return {
            "polynomial": str(factor.polynomial) if factor.n_terms <= self.max_terms else None,
            "multiplicity": factor.multiplicity,
            **_size(factor.polynomial),
            "homogeneous": _size(factor.homogeneous),
            "meaning": factor.meaning,
        }

    def rank(self) -> Any:
        system = self.system
        rank = determinantal.jacobian_rank(system, self.seed)
        is_full = rank == min(system.n_constraints, system.n_unknowns)
        error = 0.0 if is_full else determinantal.rank_error(system)
        if self.style == "json":
            return {"rank": rank, "error_bound": error}
        sentence = (
            f"On the variety the Jacobian over Q has rank {rank:,}, with "
            f"{counted(system.n_constraints, 'row')} and {counted(system.n_unknowns, 'column')}"
        )
        sentence += "." if is_full else f" (too low with probability under {error:.1e})."
        return [rf"\mbox{{{sentence}}}" if self.style == "latex" else sentence]


def _size(polynomial: Any) -> dict[str, int]:
    return {"n_terms": len(polynomial), "degree": int(polynomial.total_degree())}


PARTS: dict[str, Callable[[Writer], Any]] = {
    "matrices": Writer.matrices,
    "equations": Writer.equations,
    "jacobian": Writer.jacobian,
    "rigidity": Writer.rigidity,
    "regrouped": Writer.regrouped,
    "laplace": Writer.laplace,
    "pure": Writer.pure,
    "rank": Writer.rank,
}
