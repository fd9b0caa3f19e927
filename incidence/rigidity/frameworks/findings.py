"""One framework beside the generic verdict: whether it is special, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.rigidity.frameworks.analysis import Analysis, analysis_of
from incidence.rigidity.frameworks.geometry import matrix_size
from incidence.rigidity.frameworks.rounded import DOUBLE_DIGITS, correct_digits
from incidence.rigidity.frameworks.validation import Validation, geometry_of, validation_of
from incidence.text import Report, edge_text
from pebblegame.hypergraph import Edge

# Numbers in the matrix up to which doubles, rationals and longer numbers are analysed unasked.
QUICK_DOUBLES, QUICK_EXACT, QUICK_MULTIPRECISION = 30_000_000, 3_000_000, 200_000
MAX_NAMED_UNKNOWNS = 15
MAX_NAMED_BLOCKS = 5


@dataclass(frozen=True)
class SingularBlock:
    """An irreducible block that loses rank, and its factors that vanish, if they were found."""

    vertices: Edge
    factors: tuple[str, ...] | None

    def __str__(self) -> str:
        place = f"the block {edge_text(self.vertices)}"
        if not self.factors:
            return f"The pure condition of {place} vanishes; no factor of it was singled out."
        return "\n".join(
            f"In {place}, this factor of the pure condition vanishes: {factor}."
            for factor in self.factors
        )


@dataclass(frozen=True)
class FrameworkFindings(Report):
    """The framework's own rank. It is `special` when that is under the generic rank.

    `analysis` is None if this is no framework, or for the reason in `note`, such as a limit.
    """

    validation: Validation | None
    analysis: Analysis | None
    generic_rank: int | None
    singular_blocks: tuple[SingularBlock, ...] = ()
    note: str | None = None

    @property
    def rank(self) -> int | None:
        return None if self.analysis is None else self.analysis.rank

    @property
    def dof(self) -> int | None:
        return None if self.analysis is None else self.analysis.dof

    @property
    def special(self) -> bool | None:
        if self.analysis is None or self.generic_rank is None:
            return None
        least, most = self.analysis.rank_bounds
        return None if least < self.generic_rank <= most else most < self.generic_rank

    @property
    def vanishing_factors(self) -> list[str]:
        return [factor for block in self.singular_blocks for factor in block.factors or ()]

    def to_json(self) -> dict[str, Any]:
        keys = "rank", "dof", "redundancy", "rank_bounds", "gap", "method"
        return {
            **{key: getattr(self.analysis, key, None) for key in keys},
            "special": self.special,
            "singular_blocks": [block.vertices for block in self.singular_blocks],
            "vanishing_factors": self.vanishing_factors,
            **({"valid": None} if self.validation is None else self.validation.to_json()),
            "note": self.note,
        }

    def __str__(self) -> str:
        if self.validation is not None and not self.validation:
            return f"The positions are not a realization of the pins.\n{self.validation}"
        if self.analysis is None:
            return f"The framework's rank is undecided: {self.note}."
        lines = [str(self.analysis)]
        if self.special:
            lines.append(f"It is special: the generic rank is {self.generic_rank:,}.")
        elif self.special is not None:
            lines.append("That is the generic rank.")
        return "\n".join([*lines, *map(str, self.singular_blocks[:MAX_NAMED_BLOCKS])])


def framework_findings(
    system: System, generic_rank: int | None, tolerance: float | None = None
) -> FrameworkFindings:
    """Validate and rank the system's own positions and pins, within limits that keep it quick.

    Where a minimally rigid system's framework is special, the blocks that lose rank are listed,
    and for small ones the factors of the pure condition that vanish.
    """
    if system.pins is None and system.n_edges:
        note = "there are positions but no pins; random_framework(system, positions=…) draws some"
        return FrameworkFindings(None, None, generic_rank, note=note)
    framework = Framework(system)
    digits = correct_digits(framework.coordinates) or correct_digits(framework.pins)
    limit = {None: QUICK_EXACT, DOUBLE_DIGITS: QUICK_DOUBLES}.get(digits, QUICK_MULTIPRECISION)
    validation = None
    try:
        _require_quick(system.d * int(system.weights @ (system.hypergraph.sizes + 1)), limit)
        geometry = geometry_of(framework, tolerance=tolerance)
        if not (validation := validation_of(geometry)):
            return FrameworkFindings(validation, None, generic_rank)
        _require_quick(matrix_size(system), limit)
        analysis = analysis_of(geometry, ceiling=generic_rank, quick=True)
    except LimitError as error:
        note = f"{error}; incidence.rigidity.frameworks.analyse goes further"
        return FrameworkFindings(validation, None, generic_rank, note=note)
    blocks: tuple[SingularBlock, ...] = ()
    is_square = generic_rank == system.n_unknowns == system.n_constraints
    if is_square and analysis.rigid is False:
        blocks = _singular_blocks(framework, analysis)
    return FrameworkFindings(validation, analysis, generic_rank, blocks)


def _require_quick(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(f"it takes {size:,} numbers, past the limit of {limit:,}")


def _singular_blocks(framework: Framework, analysis: Analysis) -> tuple[SingularBlock, ...]:
    system, numbers = framework.system, analysis.singular_blocks
    order = np.flatnonzero(numbers >= 0)
    order = order[np.argsort(numbers[order], kind="stable")]
    blocks: list[SingularBlock] = []
    for nodes in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        is_vertex = nodes < system.n_vertices
        vertices, edges = nodes[is_vertex], nodes[~is_vertex] - system.n_vertices
        factors = None
        if len(blocks) < MAX_NAMED_BLOCKS and len(vertices) * (system.d - 1) <= MAX_NAMED_UNKNOWNS:
            from incidence.symbolic.vanishing import named_factors

            factors = named_factors(framework, vertices, edges)
        blocks.append(SingularBlock(system.hypergraph.labels(vertices), factors))
    return tuple(blocks)
