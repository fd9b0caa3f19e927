"""Which factors of the pure condition vanish at a special framework."""

import math
from typing import Any

import numpy as np
from flint import fmpq_mpoly, fmpq_mpoly_ctx

from incidence.errors import InputError, LimitError
from incidence.model import Framework, System
from incidence.model.points import unit_rows
from incidence.model.subjects import as_framework
from incidence.symbolic.blocks import Block
from incidence.symbolic.charts import barycentric, chart
from incidence.symbolic.conditions import diagonal_blocks
from incidence.symbolic.factors import Factor, b_names, p_names
from incidence.symbolic.laplace import require_square
from pebblegame.arrays import Ints

# A factor vanishes at rounded coordinates if this relative change of them could make it zero.
TOLERANCE = 1e-8
WHITENINGS = 2
NAMED_TERMS = 24
# Terms before collection up to which naming a factor takes a few seconds.
QUICK_TERMS = 40_000_000


def vanishing_factors(framework: System | Framework) -> list[Factor]:
    """The factors of the pure condition, chart factors aside, that are zero at a valid framework.

    Rational coordinates are tested exactly, and others in doubles, to within 1e-8.

    >>> edges = [("a",), ("a", "b"), ("c",), ("b", "c")]
    >>> system = System(3, edges, pins=[(0, 0), (1, 0), (4, 0), (3, 0)])
    >>> framework = Framework(system, [(0, 0), (2, 0), (4, 0)])
    >>> [factor.meaning for factor in vanishing_factors(framework)]
    ['the vertices {a, b, c} lie on a line']
    """
    framework = as_framework(framework)
    system = framework.system
    require_square(system)
    blocks = [Block(system, *part) for part in diagonal_blocks(system) or ()]
    if (system.n_vertices and not blocks) or any(block.is_zero() for block in blocks):
        raise InputError("the pure condition is identically zero, so it has no factors")
    return [factor for block in blocks for factor in _vanishing(framework, block)]


def named_factors(framework: Framework, vertices: Ints, edges: Ints) -> tuple[str, ...] | None:
    """The vanishing factors of one block as text; None if the block is too large."""
    try:
        block = Block(framework.system, vertices, edges)
        block.require_size(QUICK_TERMS)
        return tuple(factor.explained(NAMED_TERMS) for factor in _vanishing(framework, block))
    except LimitError:
        return None


def _vanishing(framework: Framework, block: Block) -> list[Factor]:
    factors = block.factored()[1]
    if framework.is_exact:
        values = _exact_values(framework, block)
        ring = fmpq_mpoly_ctx.get(block.ring.names(), "lex")
        point = [values[name] for name in ring.names()]
        return [f for f in factors if fmpq_mpoly(f.homogeneous, ring)(*point) == 0]
    values = _rounded_values(framework, block)
    point = [values[name] for name in block.ring.names()]
    return [f for f in factors if _is_near_zero(f.homogeneous, np.array(point))]


def _exact_values(framework: Framework, block: Block) -> dict[str, Any]:
    """The b's and p's in a chart. The factors are the same in every chart."""
    points = framework.coordinates[np.array(block.touched) - 1]
    pins = framework.pins[[pin.place for pin in block.pins]]
    own = chart(System.from_parts(block.d, block.system.hypergraph, pins, points))
    placed = dict(zip(block.touched, own.flint_rows(points), strict=True))
    values = _named_points(block, placed)
    for pin, x in zip(block.pins, own.flint_rows(pins), strict=True):
        b = barycentric(framework, pin, [placed[v] for v in pin.vertices], x)
        values.update(zip(b_names(pin), b, strict=True))
    return values


def _rounded_values(framework: Framework, block: Block) -> dict[str, Any]:
    """As `_exact_values`, in a chart in which the points are spread out and far from infinity."""
    points = unit_rows(framework.coordinates[np.array(block.touched) - 1])
    pins = unit_rows(framework.pins[[pin.place for pin in block.pins]])
    everything = np.concatenate([points, pins])
    for _ in range(WHITENINGS):
        left, spread, _ = np.linalg.svd(everything)
        solid = left[:, : len(spread)] * (spread > TOLERANCE * spread[0])
        everything = unit_rows(np.pad(solid, ((0, 0), (0, block.d - len(spread)))))
    turns = np.linalg.qr(np.random.default_rng(0).standard_normal((50, block.d, block.d)))[0]
    turned = max(everything @ turns, key=lambda rows: np.abs(rows[:, -1]).min())
    points, pins = np.split(turned / turned[:, -1:], [len(points)])
    placed = dict(zip(block.touched, points, strict=True))
    values = _named_points(block, placed)
    for pin, x in zip(block.pins, pins, strict=True):
        b = np.linalg.lstsq(np.transpose([placed[v] for v in pin.vertices]), x)[0]
        values.update(zip(b_names(pin), b, strict=True))
    return values


def _named_points(block: Block, placed: dict[int, Any]) -> dict[str, Any]:
    coordinates = (x for point in placed.values() for x in point[:-1])
    return dict(zip(p_names(placed, block.d), coordinates, strict=True))


def _is_near_zero(polynomial: Any, point: np.ndarray) -> bool:
    """Whether the value is within what a step of the tolerance in each variable changes it by."""
    powers, factors = np.array(polynomial.monoms(), int), np.array(polynomial.coeffs(), float)
    # With no coordinate quite 0, a step in one of them only rescales the terms.
    point = np.where(np.abs(point) < 1e-20, 1e-20, point)
    ratios = 1 + TOLERANCE * np.maximum(np.abs(point), 1) / point
    exponents = np.arange(powers.max() + 1)
    terms = factors * math.prod((x**exponents)[powers[:, j]] for j, x in enumerate(point))
    change = sum(abs(terms @ (x**exponents - 1)[powers[:, j]]) for j, x in enumerate(ratios))
    return bool(abs(terms.sum()) <= change + 1e-14 * np.abs(terms).sum())
