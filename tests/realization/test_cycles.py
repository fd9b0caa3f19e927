"""The closed form for cycles of vertices on lines."""

import numpy as np
import pytest

import incidence
from drplan.solving.stages import Stages
from incidence import System, count_realizations, realizations
from tests.realization.systems import assert_realizes, cycle, gap, planted, with_random_pins

# In d = 4 a link is a hyperedge of three vertices, one of them solved.
SPATIAL = [*((v,) for v in range(6)), *((i, 6 + i) for i in range(3))]
SPATIAL += [(3 + i, 6 + i, 6 + (i + 1) % 3) for i in range(3)]


@pytest.mark.parametrize(("d", "edges"), [(3, cycle(3)), (3, cycle(8)), (4, SPATIAL)])
def test_it_agrees_with_homotopy(monkeypatch, d, edges):
    systems = [with_random_pins(d, edges, seed) for seed in range(8)]
    systems.append(systems[0].with_pins(systems[0].pins + 1j * systems[1].pins))
    closed = [realizations(system) for system in systems]
    monkeypatch.setattr(Stages, "is_cycle", property(lambda stages: [False] * len(stages)))
    for system, found in zip(systems, closed, strict=True):
        tracked = realizations(system)
        assert found.completeness == "closed form" != tracked.completeness
        assert (found.n_complex, found.n_real) == (2, tracked.n_real)
        for one, other in zip(found.complex, tracked.complex, strict=True):
            assert gap(one.positions, other.positions) < 1e-9
            assert one.error < 1e-9


def test_the_planted_solution_is_found_within_its_error():
    system, points = planted(3, cycle(100))
    assert any(gap(one.positions, points) < one.error < 1e-6 for one in realizations(system).real)


def test_a_long_cycle_is_listed_and_counted():
    system, _ = planted(3, cycle(250))
    found, count = realizations(system), count_realizations(system)
    assert (found.n_real, found.complete, count.n_complex, count.complete) == (2, True, 2, True)
    for one in found.real:
        assert_realizes(one)
    with pytest.raises(incidence.LimitError, match="certifying"):
        realizations(system, certify=True)


def test_a_long_cycle_with_special_pins_is_not_called_complete():
    system = with_random_pins(3, cycle(250))
    pins = system.pins * np.array([1, 1, 0])
    assert not realizations(system.with_pins(pins), time_limit=0.2).complete


def test_the_hub_of_a_wheel_is_no_solution():
    wheel = [(0,), *((0, v) for v in range(1, 9)), *((v, v % 8 + 1) for v in range(1, 9))]
    assert count_realizations(System(3, wheel)).n_complex == 1
    found = realizations(with_random_pins(3, wheel))
    assert (found.n_complex, found.complete, found.notes) == (1, True, ())
