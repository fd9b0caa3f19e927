import json
import subprocess
import sys
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import mpmath
import networkx as nx
import numpy as np
import pytest

from incidence import System, check, load
from incidence.errors import InputError
from incidence.model import Framework
from incidence.rigidity.frameworks import (
    Degenerate,
    PinSpan,
    findings,
    framework_findings,
    pin_findings,
    random_framework,
    validate,
)

SPECIAL = Path(__file__).parents[2] / "examples" / "special-framework.json"


def as_multiprecision(value):
    with mpmath.workdps(40):
        return mpmath.mpf(value) / 3


KINDS = pytest.mark.parametrize("number", [Fraction, float, lambda x: 1j * x, as_multiprecision])


def converted(points, number):
    return [[number(x) for x in point] for point in points]


@KINDS
def test_validation_names_the_pin_and_the_hyperedge(number):
    pins = converted([(1, 0, 2), (0, 5, 12), (1, 1, 1)], number)
    system = System(3, [("a", "b"), ("c", "d")], pins=[pins[:2], pins[2:]])
    positions = converted([(0, 0, 1), (1, 0, 1), (1, 1, 1), (2, 2, 2)], number)
    validation = validate(Framework(system, positions))
    (off,) = validation.off_span
    assert (off.edge, off.pin, off.distance) == (("a", "b"), 1, pytest.approx(5 / 13))
    assert validation.degenerate == (Degenerate(("c", "d"), 1),)
    assert not validation


def test_exact_validation_sees_any_error_and_a_tolerance_forgives_it():
    system = System(3, [("a", "b"), ("c",)], pins=[(1, Fraction(1, 10**12)), (1, 1)])
    framework = Framework(system, [(0, 0), (2, 0), (1, 1)])
    assert not validate(framework)
    assert validate(framework, tolerance=1e-9)


def test_a_far_origin_hides_no_error():
    framework = random_framework(System(3, nx.complete_graph(5)))
    pins = framework.pins[:, :2] / framework.pins[:, 2:] + 1e6
    positions = framework.affine() + 1e6
    assert validate(Framework(framework.system.with_pins(pins), positions))
    pins[3] += 0.01
    (off,) = validate(Framework(framework.system.with_pins(pins), positions)).off_span
    assert off.edge == framework.system.edges[3]


@KINDS
def test_dependent_and_overfull_pins(number):
    pins = [
        [(1, 2, 3), (2, 4, 6)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(1, 0, 1), (0, 1, 1), (1, 1, 2)],
        [(1, 5, 1), (2, 1, 1)],
    ]
    edges = [(0, 1), (1, 2), (2, 3), (3, 0)]
    found = pin_findings(System(3, edges, pins=[converted(own, number) for own in pins]))
    assert found.dependent == (PinSpan((0, 1), 2, 1), PinSpan((2, 3), 3, 2))
    assert found.overfull == (PinSpan((1, 2), 3, 3),)
    assert "no realization" in str(found)
    assert json.loads(json.dumps(found.to_json()))["ok"] is False


@KINDS
def test_a_special_framework_names_its_vanishing_factor(number):
    system = load(SPECIAL)
    pins, positions = (converted(x, number) for x in (system.pins, system.positions))
    offsets = system.pin_offsets
    grouped = [pins[start:end] for start, end in pairwise(offsets)]
    found = framework_findings(system.with_pins(grouped).with_positions(positions), 8)
    assert (found.rank, found.dof, found.special) == (7, 1, True)
    (factor,) = found.vanishing_factors
    assert "{v1, v3, v4} lie on a line" in factor


def test_a_small_special_block_is_named_in_a_large_system():
    special = load(SPECIAL)
    rng = np.random.default_rng(0)
    labels, positions = list(special.vertices), special.positions.tolist()
    edges, pins = list(special.edges), [special.pins_of(e).tolist() for e in range(5)]
    for vertex in range(300):
        positions.append([*rng.integers(10, 10**6, 2).tolist(), 1])
        for parent in rng.choice(len(labels), 2, replace=False):
            edges.append((labels[parent], vertex))
            pins.append(np.add(positions[parent], positions[-1]).tolist())
        labels.append(vertex)
    system = System(3, edges, pins=pins, vertices=labels, positions=positions)
    found = framework_findings(system, system.n_unknowns)
    assert found.dof == 1
    assert [block.vertices for block in found.singular_blocks] == [("v3", "v4")]
    assert len(found.vanishing_factors) == 1


def test_invalid_and_oversized_frameworks_are_reported(monkeypatch):
    system = load(SPECIAL)
    invalid = framework_findings(system.with_positions([(0, 0), (6, 4), (2, 1), (6, 0)]), 8)
    assert (invalid.rank, invalid.to_json()["valid"]) == (None, False)
    assert "Pin 1 of {v1, v3} is off its span" in str(invalid)
    monkeypatch.setattr(findings, "QUICK_EXACT", 60)
    large = framework_findings(system, 8)
    assert (large.rank, large.special, large.to_json()["valid"]) == (None, None, True)
    assert "past the limit" in str(large)


def test_check_prints_the_framework_beside_the_verdict(cli):
    record = json.loads(cli("check", SPECIAL, "--json").out)
    assert (record["rank"], record["framework"]["rank"], record["pins"]["ok"]) == (8, 7, True)
    assert "special" in cli("check", SPECIAL).out


@pytest.mark.slow
def test_an_ordinary_framework_needs_no_sympy():
    program = (
        "import sys, incidence; from incidence.rigidity.frameworks import random_framework; "
        f"incidence.check(random_framework(incidence.load({str(SPECIAL)!r})).system); "
        "sys.exit('sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("exact", [False, True])
def test_positions_without_pins_are_not_passed_over_and_pins_can_be_drawn_for_them(exact):
    line = [(0, 0), (Fraction(1, 3), 0), (3, 0)]
    triangle = System(3, [(0, 1), (1, 2), (0, 2)], weights=2)
    assert "positions but no pins" in str(check(triangle.with_positions(line)))
    # Each vertex slides along the line.
    found = check(random_framework(triangle, exact=exact, positions=line)).framework
    assert (found.dof, found.special) == (3, True)
    coincident = random_framework(triangle, exact=exact, positions=[(0, 0), (0, 0), (1, 1)])
    assert not check(coincident).framework.validation
    with pytest.raises(InputError, match="integers or fractions"):
        random_framework(triangle, exact=True, positions=[(0.5, 0), (1, 0), (1, 1)])
