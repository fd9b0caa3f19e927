"""Sections 4 and 5 of the paper, worked out exactly for one system.

Everything is in the paper's affine chart. Vertices, hyperedges, pins and coordinates are numbered
from 1 in the symbols, so that a label never becomes a name.
"""

from incidence.symbolic.charts import Chart, chart
from incidence.symbolic.conditions import BlockCondition, PureCondition, pure_condition
from incidence.symbolic.determinantal import (
    equations,
    incidence_matrices,
    jacobian,
    jacobian_rank,
)
from incidence.symbolic.exports import PolynomialSystem
from incidence.symbolic.factors import Factor
from incidence.symbolic.formulations import polynomial_system
from incidence.symbolic.laplace import LaplaceTerm, laplace_terms
from incidence.symbolic.names import Column, Row, column_names, column_sets, row_names, variables
from incidence.symbolic.printing import NamedMatrix, latex
from incidence.symbolic.simplified import at_framework, named_matrix, on_variety, rigidity_matrix
from incidence.symbolic.vanishing import vanishing_factors

__all__ = [
    "BlockCondition",
    "Chart",
    "Column",
    "Factor",
    "LaplaceTerm",
    "NamedMatrix",
    "PolynomialSystem",
    "PureCondition",
    "Row",
    "at_framework",
    "chart",
    "column_names",
    "column_sets",
    "equations",
    "incidence_matrices",
    "jacobian",
    "jacobian_rank",
    "laplace_terms",
    "latex",
    "named_matrix",
    "on_variety",
    "polynomial_system",
    "pure_condition",
    "rigidity_matrix",
    "row_names",
    "vanishing_factors",
    "variables",
]
