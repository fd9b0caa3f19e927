"""The pure condition: the determinant of the rigidity matrix on the variety, factored."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpz_mpoly_ctx
from sympy import Mul

from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.model.subjects import as_system
from incidence.symbolic.blocks import MAX_TERMS_ON_VARIETY, Block, bracket
from incidence.symbolic.factors import SHOWN_TERMS, Factor, p_names
from incidence.symbolic.laplace import require_square
from incidence.symbolic.names import Row, pins_of, require, row_names
from incidence.symbolic.patterns import require_terms
from incidence.symbolic.wedge import permutation_sign
from incidence.text import Report, edge_text
from pebblegame.arrays import Ints
from pebblegame.hypergraph import Edge

MAX_ROWS = 20_000


@dataclass(frozen=True)
class BlockCondition:
    """An irreducible block's vertices and hyperedges, and the factors of its determinant."""

    vertices: Edge
    edges: tuple[Edge, ...]
    factors: tuple[Factor, ...]


@dataclass(frozen=True)
class PureCondition(Report):
    """det M = `constant` × the blocks' factors × `chart_factors`.

    The chart factors are the powers of D^k that come from the choice of the columns C(t). Where
    only they vanish, the framework is still infinitesimally rigid. If the determinant is zero,
    `blocks` holds a block that is to blame, and `reason` says why.
    """

    constant: int
    blocks: tuple[BlockCondition, ...] = ()
    chart_factors: tuple[Factor, ...] = ()
    reason: str | None = None

    @property
    def is_zero(self) -> bool:
        return self.constant == 0

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The factors of all blocks: the framework is special exactly where one vanishes."""
        return tuple(factor for block in self.blocks for factor in block.factors)

    @property
    def expr(self) -> Any:
        """The whole determinant, as a SymPy product."""
        powers = (f.expr**f.multiplicity for f in (*self.factors, *self.chart_factors))
        return Mul(self.constant, *powers)

    def _sympy_(self) -> Any:
        return self.expr

    def text(self, max_terms: int = SHOWN_TERMS) -> str:
        """The factors block by block; one of more than `max_terms` terms is summarised."""
        if self.is_zero:
            return f"The pure condition is identically zero: {self.reason}."
        lines = [f"The pure condition is {self.constant} times these factors."]
        sections = [(f"Block {edge_text(b.vertices)}:", b.factors) for b in self.blocks]
        if self.chart_factors:
            sections.append(("From the chart, with no bearing on rigidity:", self.chart_factors))
        for title, factors in sections:
            lines.append(title if factors else f"{title} 1")
            lines += [f"  {factor.explained(max_terms)}" for factor in factors]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text()

    def latex(self, max_terms: int = SHOWN_TERMS) -> str:
        """The product, for math mode."""
        factors = (*self.factors, *self.chart_factors)
        parts = [
            f"({text})" if factor.multiplicity == 1 else text
            for factor in factors
            for text in [factor.text(max_terms, as_latex=True)]
        ]
        constant = {1: "", -1: "-"}.get(self.constant) if parts else None
        return (str(self.constant) if constant is None else constant) + r" \cdot ".join(parts)


def diagonal_blocks(system: System) -> list[tuple[Ints, Ints]] | None:
    """The vertices and hyperedges of each irreducible block; None if the counts fail."""
    from drplan.planning.blocks import decompose
    from pebblegame.orientation import orient

    orientation = orient(system.hypergraph, system.d - 1, system.weights * system.codimensions)
    if not orientation.is_tight:
        return None
    blocks = decompose(orientation)
    return [(blocks.vertices_of(i), blocks.edges_of(i)) for i in range(len(blocks))]


def pure_condition(system: System | Framework) -> PureCondition:
    """The determinant (7) in p and b, with x = Σ bᵢpᵢ, Σ bᵢ = 1 and each D expanded.

    It is exact, so `is_zero` is a proof that no framework is infinitesimally rigid. Given pins
    play no part. The cost is exponential in the size of the largest irreducible block.

    >>> print(pure_condition(System(3, [("a",), ("b",), ("a", "c"), ("b", "c")])).factors[0])
    -b3_1_1 + 1  [zero when pin 1 of {a, c} is at a]
    """
    system = as_system(system)
    require_square(system)
    require(system.n_constraints, "rows", MAX_ROWS, "the determinant")
    if (parts := diagonal_blocks(system)) is None:
        return PureCondition(0, reason="the counts of Theorem 12(1) fail, so (4) has no term")
    blocks, refusal, n_terms = [], None, 0
    for vertices, edges in parts:
        # One block that vanishes settles the matter, however large the others are.
        try:
            blocks.append(block := Block(system, vertices, edges))
            if block.is_zero():
                zero = _described(block, ())
                reason = f"the determinant of the block {edge_text(zero.vertices)} expands to 0"
                return PureCondition(0, (zero,), reason=reason)
            if not refusal:
                n_terms += block.require_size()
                require(
                    n_terms, "or more terms before collection", MAX_TERMS_ON_VARIETY, "the blocks"
                )
        except LimitError as error:
            refusal = refusal or error
    if refusal:
        raise refusal
    require_terms(system, "the D's")
    constants, factors = (
        zip(*(block.factored() for block in blocks), strict=True) if blocks else ((), ())
    )
    return PureCondition(
        math.prod(constants) * _reordering_sign(system, blocks),
        tuple(map(_described, blocks, factors)),
        _chart_factors(system),
    )


def _described(block: Block, factors: tuple[Factor, ...]) -> BlockCondition:
    edges = tuple(map(block.system.hypergraph.edge, block.edges))
    return BlockCondition(tuple(block.labels(block.vertices)), edges, factors)


def _reordering_sign(system: System, blocks: list[Block]) -> int:
    """The sign of bringing the rows and the columns into the blocks' order."""
    place, width = {row: i for i, row in enumerate(row_names(system))}, system.d - 1
    rows = [
        place[Row(pin.edge, t + 1, pin.number)]
        for block in blocks
        for pin in block.pins
        for t in range(system.d - len(pin.vertices))
    ]
    columns = [
        (v - 1) * width + j for block in blocks for v in block.vertices for j in range(width)
    ]
    return permutation_sign(rows) * permutation_sign(columns)


def _chart_factors(system: System) -> tuple[Factor, ...]:
    factors = []
    powers = system.weights * (system.codimensions - 1) * (system.hypergraph.sizes > 1)
    for edge in np.flatnonzero(powers).tolist():
        vertices = pins_of(system, edge)[0].vertices
        ring = fmpz_mpoly_ctx.get(p_names(vertices, system.d), "lex")
        named = dict(zip(ring.names(), ring.gens(), strict=True))
        minor = bracket(vertices, range(1, len(vertices)), named)
        factors.append(Factor(minor, int(powers[edge]), None, ()))
    return tuple(factors)
