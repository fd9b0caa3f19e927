"""Random frameworks."""

import numpy as np

from incidence.errors import LimitError
from incidence.model import Framework, System
from incidence.model.points import unit_rows
from incidence.rigidity.frameworks.exact import ExactGeometry
from incidence.rigidity.frameworks.geometry import size_classes
from incidence.rigidity.subjects import as_system

MAX_COORDINATES = 200_000_000
# A block's pure condition has a low degree in each variable, so it seldom vanishes on this grid.
INTEGER_RANGE = 10**6


def random_framework(
    system: System, seed: int | np.random.Generator = 0, exact: bool = False
) -> Framework:
    """New positions, and new pins that are random combinations of their hyperedge's points.

    Points are uniform on the unit sphere. With `exact` they have integer coordinates instead, of
    at most six digits, and no hyperedge is degenerate. Linear time.

    >>> framework = random_framework(System(3, [("a", "b"), ("b", "c")]), exact=True)
    >>> framework.is_exact, framework.pins.shape
    (True, (2, 3))
    """
    system = as_system(system)
    if (count := (system.n_pins + system.n_vertices) * system.d) > MAX_COORDINATES:
        raise LimitError(f"{count:,} coordinates are past the limit of {MAX_COORDINATES:,}")
    rng = np.random.default_rng(seed)

    def draw(*shape: int) -> np.ndarray:
        if exact:
            return np.asarray(rng.integers(1, INTEGER_RANGE, shape) * rng.choice([-1, 1], shape))
        return rng.standard_normal(shape)

    while True:
        positions = draw(system.n_vertices, system.d)
        pins = np.zeros((system.n_pins, system.d), positions.dtype)
        for group in size_classes(system):
            for vertices in group.members[group.owners].T:
                pins[group.pins] += draw(len(vertices), 1) * positions[vertices]
        pins, positions = (x.astype(object) if exact else unit_rows(x) for x in (pins, positions))
        framework = Framework(
            System.from_parts(system.d, system.hypergraph, pins, positions, system.metadata)
        )
        if not exact or (ExactGeometry(framework).dimensions == system.hypergraph.sizes).all():
            return framework
