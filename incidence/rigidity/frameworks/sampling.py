"""Random frameworks."""

from typing import Any

import numpy as np

from incidence.errors import InputError, LimitError
from incidence.model import Framework, System
from incidence.model.extent import affine_units
from incidence.model.points import kind_of, unit_rows
from incidence.model.subjects import as_system
from incidence.rigidity.frameworks.exact import ExactGeometry
from incidence.rigidity.frameworks.geometry import size_classes

MAX_COORDINATES = 200_000_000
# A block's pure condition has a low degree in each variable, so it seldom vanishes on this grid.
INTEGER_RANGE = 10**6


def random_framework(
    system: System,
    seed: int | np.random.Generator = 0,
    exact: bool = False,
    *,
    positions: Any = None,
) -> Framework:
    """New positions, and new pins that are random combinations of their hyperedge's points.

    Points are uniform on the unit sphere. With `exact` they have integer coordinates instead, of
    at most six digits, and no hyperedge is degenerate. Linear time. Given `positions`, which may
    be special or degenerate, only the pins are drawn.

    >>> framework = random_framework(System(3, [("a", "b"), ("b", "c")]), exact=True)
    >>> framework.is_exact, framework.pins.shape
    (True, (2, 3))
    """
    system = as_system(system)
    if (count := (system.n_pins + system.n_vertices) * system.d) > MAX_COORDINATES:
        raise LimitError(f"{count:,} coordinates are past the limit of {MAX_COORDINATES:,}")
    given = None if positions is None else system.with_positions(positions).positions
    if given is not None and exact and kind_of(given) != "exact":
        raise InputError("exact pins need positions that are integers or fractions")
    units = 1 if given is None or exact else affine_units(given)
    rng = np.random.default_rng(seed)

    def draw(*shape: int) -> np.ndarray:
        if exact:
            return np.asarray(rng.integers(1, INTEGER_RANGE, shape) * rng.choice([-1, 1], shape))
        return rng.standard_normal(shape)

    while True:
        if given is None:
            points = draw(system.n_vertices, system.d)
        else:
            points = given if exact else unit_rows(unit_rows(given) * units)
        pins = np.zeros((system.n_pins, system.d), points.dtype)
        for group in size_classes(system):
            for vertices in group.members[group.owners].T:
                pins[group.pins] += draw(len(vertices), 1) * points[vertices]
        pins, points = (x.astype(object) if exact else unit_rows(x / units) for x in (pins, points))
        points = points if given is None else given
        framework = Framework(
            System.from_parts(system.d, system.hypergraph, pins, points, system.metadata)
        )
        if given is not None or not exact:
            return framework
        if (ExactGeometry(framework).dimensions == system.hypergraph.sizes).all():
            return framework
